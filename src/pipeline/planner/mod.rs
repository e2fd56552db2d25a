//! Expands stages into tasks, upstream stages first.

mod exports;

use std::{collections::BTreeSet, path::Path};

use indexmap::IndexMap;
use serde_json::json;
use termflow_api::{InputKind, StageType, suggest};

use super::{
    Action, Axis, Input, Member, Origin, Part, Plan, Setting, Shape, Task,
    actions::{self, Catalogue},
    axes::{self, check_task_count, describe},
    document::Document,
    fault::{Checked, Fault, Under, typed},
    inputs::{self, Combination, Joiner, Link},
    locations, order, parameters,
    shapes::{self, Predicates},
    spec::{InputSpec, PipelineSpec, Resources, StageSpec},
    template::{Parameters, Scope},
};
use crate::{
    error::{Error, Result},
    sources::Source,
};

pub fn load(path: &Path, settings: &[Setting], stages: &[StageType]) -> Result<Plan> {
    let (document, value) = Document::read(path)?;
    let value = if value.is_null() { json!({}) } else { value };
    let spec: PipelineSpec =
        typed(value).map_err(|fault| Error::Invalid(document.locate(fault)))?;
    let settings = parameters::parse_settings(settings, &spec.params)?;
    let parameters = parameters::bind(&spec.params, settings)
        .under("params")
        .map_err(|fault| Error::Invalid(document.locate(fault)))?;
    let plan = Plan {
        document,
        parameters: parameters
            .iter()
            .map(|(name, bound)| (name.clone(), bound.value.clone()))
            .collect(),
        sources: IndexMap::new(),
        tasks: Vec::new(),
        remarks: Vec::new(),
        stages: IndexMap::new(),
    };
    let catalogue = Catalogue::new(stages);
    let mut planner = Planner {
        plan,
        catalogue,
        parameters: &parameters,
        joiner: Joiner::default(),
        predicates: Predicates::default(),
    };
    match planner.expand(&spec) {
        Ok(()) => Ok(planner.plan),
        Err(fault) => Err(Error::Invalid(planner.plan.document.locate(fault))),
    }
}

/// One combination of a stage's own axes, with the inputs that it has there.
struct Draft {
    axes: Vec<Axis>,
    links: Vec<Link>,
}

struct Planner<'a> {
    plan: Plan,
    parameters: &'a Parameters,
    catalogue: Catalogue<'a>,
    joiner: Joiner,
    predicates: Predicates,
}

impl Planner<'_> {
    fn expand(&mut self, spec: &PipelineSpec) -> Checked<()> {
        let (mut drafts, mut upstream, mut total) = (Vec::new(), Vec::new(), 0);
        for (name, stage) in &spec.stages {
            let own = self.drafts(name, stage).under(name).under("stages")?;
            total += own.len();
            check_task_count(total).under(name).under("stages")?;
            let links = own.iter().flat_map(|draft| &draft.links);
            let indices = links
                .filter_map(|link| stage_index(link, spec).transpose())
                .collect::<Checked<BTreeSet<usize>>>();
            upstream.push(indices.under("inputs").under(name).under("stages")?);
            drafts.push(own);
        }
        let stages: Vec<(&String, &StageSpec)> = spec.stages.iter().collect();
        for index in order::upstream_first(&upstream, |index| stages[index].0).under("stages")? {
            let (name, stage) = stages[index];
            self.add_stage(name, stage, &drafts[index]).under(name).under("stages")?;
        }

        self.add_outputs(spec).under("outputs")
    }

    fn drafts(&self, name: &str, stage: &StageSpec) -> Checked<Vec<Draft>> {
        if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-') {
            return Err(Fault::new(
                "this is not a valid name for a stage",
                "use letters, digits, `_` and `-`",
            ));
        }
        let draft = |axes: Vec<Axis>| {
            let links = inputs::links(&stage.inputs, &Scope::new(self.parameters, &axes))
                .under("inputs")?;
            Ok(Draft { axes, links })
        };
        axes::product(&stage.matrix, self.parameters)
            .under("matrix")?
            .into_iter()
            .map(draft)
            .collect()
    }

    fn join(&mut self, draft: &Draft) -> Checked<Vec<Combination>> {
        let mut combinations = vec![Combination { axes: draft.axes.clone(), groups: Vec::new() }];
        for link in &draft.links {
            let Some(upstream) = &link.upstream else { continue };
            let range = self.plan.stages[&upstream.stage].clone();
            combinations =
                link.place(self.joiner.join(combinations, upstream, &self.plan.tasks, range))?;
        }
        Ok(combinations)
    }

    fn add_stage(&mut self, name: &str, stage: &StageSpec, drafts: &[Draft]) -> Checked<()> {
        let first = self.plan.tasks.len();
        let mut candidates = Vec::new();
        let mut unmatched = Vec::new();
        for draft in drafts {
            let before = candidates.len();
            candidates.extend(
                self.join(draft)
                    .under("inputs")?
                    .into_iter()
                    .map(|combination| (draft, combination)),
            );
            check_task_count(first + candidates.len())?;
            unmatched.extend((candidates.len() == before).then_some(draft));
        }
        if let (Some(draft), false) = (unmatched.first(), candidates.is_empty()) {
            let more = if unmatched.len() > 1 {
                format!(" and {} more", unmatched.len() - 1)
            } else {
                String::new()
            };
            self.plan.remarks.push(format!(
                "`{name}` has no task for [{}]{more}: its inputs have none",
                describe(&draft.axes)
            ));
        }
        let mut upstream =
            drafts.iter().flat_map(|draft| &draft.links).filter_map(|link| link.upstream.as_ref());
        if candidates.is_empty()
            && upstream.all(|upstream| !self.plan.stages[&upstream.stage].is_empty())
        {
            let hint = "axes of one name are joined on equal values: rename one to multiply them";
            return Err(Fault::new(
                "no task is left, since its axes and its inputs' have no value in common",
                hint,
            ));
        }
        align_axes(candidates.iter_mut().map(|(_, combination)| &mut combination.axes))
            .under("inputs")?;

        let axes: Vec<&[Axis]> =
            candidates.iter().map(|(_, combination)| combination.axes.as_slice()).collect();
        let passes = axes::passing(&stage.condition, &axes, self.parameters).under("if")?;
        for ((draft, combination), _) in
            candidates.into_iter().zip(passes).filter(|(_, passes)| *passes)
        {
            let task = self.task(name, stage, &draft.links, combination)?;
            self.plan.tasks.push(task);
        }
        self.plan.stages.insert(name.to_owned(), first..self.plan.tasks.len());
        Ok(())
    }

    fn task(
        &mut self,
        name: &str,
        stage: &StageSpec,
        links: &[Link],
        combination: Combination,
    ) -> Checked<Task> {
        let scope = Scope::new(self.parameters, &combination.axes);
        let mut inputs = self
            .inputs(links, &combination, &scope, &["stages", name, "inputs"])
            .under("inputs")?;
        let (action, outputs) = match (&stage.uses, &stage.run) {
            (Some(uses), None) => {
                let (builtin, pretrained) = self.catalogue.builtin(uses, stage, &scope)?;
                if let Some(input) = inputs.iter().find(|input| input.per_document) {
                    let fault = Fault::new(
                        "`each` goes with `run`",
                        "remove it: built-in stages declare this themselves",
                    );
                    return Err(fault.under(&input.port).under("inputs"));
                }
                let outputs = actions::connect(&builtin, &mut inputs)?;
                if let Some((port, model)) = builtin.signature.pretrained.zip(pretrained) {
                    let source = locations::pretrained(
                        &model,
                        &stage.with[port],
                        &scope,
                        self.plan.folder(),
                    );
                    let parts = vec![self.source_part(
                        source.under(port).under("with")?,
                        &["stages", name, "with", port],
                    )];
                    let kind = Some(InputKind::Folder);
                    inputs.push(Input {
                        port: port.to_owned(),
                        parts,
                        shape: Shape::Files,
                        kind,
                        per_document: false,
                    });
                }
                (Action::Builtin(Box::new(builtin)), outputs)
            }
            (None, Some(script)) => {
                let (command, outputs) = actions::command(script, stage, &inputs, &scope)?;
                (Action::Command(command), outputs)
            }
            _ => {
                return Err(Fault::new(
                    "a stage has either `uses` or `run`",
                    "`termflow stages` lists what `uses` takes",
                ));
            }
        };
        let resources: Option<Resources> =
            scope.fill(&stage.resources).and_then(typed).under("resources")?;
        let resources = resources.unwrap_or_default();
        if resources.gpus.is_some_and(|gpus| gpus < 0.0 || (gpus > 1.0 && gpus.fract() != 0.0)) {
            return Err(Fault::new(
                "`gpus` is a fraction of one card, or a whole number",
                "write 0.5 or 2",
            )
            .under("gpus")
            .under("resources"));
        }
        let id = if combination.axes.is_empty() {
            name.to_owned()
        } else {
            format!("{name}[{}]", describe(&combination.axes))
        };
        Ok(Task { id, axes: combination.axes, action, inputs, outputs, resources })
    }

    fn inputs(
        &mut self,
        links: &[Link],
        combination: &Combination,
        scope: &Scope,
        keys: &[&str],
    ) -> Checked<Vec<Input>> {
        let mut groups = combination.groups.iter();
        let mut inputs = Vec::new();
        for links in links.chunk_by(|a, b| a.port == b.port) {
            let port = &links[0].port;
            let (mut parts, mut shapes, mut per_document) = (Vec::new(), Vec::new(), false);
            for link in links {
                let spec: InputSpec =
                    link.place(scope.fill_with_sql(&link.template, &["where"]).and_then(typed))?;
                if !link.place(spec.has_origin(&link.template))? {
                    continue;
                }
                per_document |= spec.each.is_some();
                let mut part = match link
                    .upstream
                    .as_ref()
                    .and_then(|upstream| Some((upstream, groups.next()?)))
                {
                    Some((upstream, group)) => {
                        Part::of(link.place(upstream.members(group, &spec.at, &self.plan.tasks))?)
                    }
                    None => {
                        let source = link.place(locations::source(
                            &spec,
                            &link.template,
                            scope,
                            self.plan.folder(),
                        ))?;
                        self.source_part(source, &[keys, &[port]].concat())
                    }
                };
                shapes.push(link.place(shapes::narrow(
                    &mut part,
                    spec,
                    &self.plan.tasks,
                    &mut self.predicates,
                ))?);
                parts.push(part);
            }
            if !parts.is_empty() {
                let shape = shapes::union(shapes.iter()).under(port)?;
                inputs.push(Input { port: port.clone(), parts, shape, kind: None, per_document });
            }
        }
        Ok(inputs)
    }

    fn source_part(&mut self, source: Source, keys: &[&str]) -> Part {
        let entry = self.plan.sources.entry(source);
        let origin = Origin::Source(entry.index());
        entry.or_insert_with(|| keys.iter().map(ToString::to_string).collect());
        Part::of(vec![Member { origin, axes: Vec::new() }])
    }
}

fn stage_index(link: &Link, spec: &PipelineSpec) -> Checked<Option<usize>> {
    let Some(upstream) = &link.upstream else { return Ok(None) };
    let unknown = || {
        let written = link.template["from"].as_str().unwrap_or_default();
        let hint = suggest(&upstream.stage, spec.stages.keys());
        let for_file = format!("{hint}; for a file, write `{{path: {written}}}`");
        Fault::new(
            format!("no stage `{}`", upstream.stage),
            if written.contains(['/', '.']) { for_file } else { hint },
        )
    };
    link.place(spec.stages.get_index_of(&upstream.stage).map(Some).ok_or_else(unknown))
}

/// Gives all tasks of a stage their axes in one order. They can differ where `from` holds an axis.
fn align_axes<'a>(mut tasks: impl Iterator<Item = &'a mut Vec<Axis>>) -> Checked<()> {
    let Some(first) = tasks.next() else { return Ok(()) };
    tasks.try_for_each(|axes| {
        axes.sort_by_key(|axis| first.iter().position(|known| known.name == axis.name));
        if axes.iter().map(|axis| &axis.name).eq(first.iter().map(|axis| &axis.name)) {
            return Ok(());
        }
        let message = format!(
            "its tasks would have different axes: [{}] and [{}]",
            describe(first),
            describe(axes)
        );
        Err(Fault::new(message, "remove the extra axis with `gather` or `at`"))
    })
}
