//! Expands stages into tasks, upstream stages first.

mod exports;
mod file;
mod include;
mod inputs;
mod sites;
mod task;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, VecDeque},
    path::Path,
    sync::Arc,
};

use file::{Call, File};
use indexmap::IndexMap;
use sites::{Draft, Site};
use termflow_api::StageType;

use super::{
    Action, Plan, Schedule, Setting, Task,
    actions::Catalogue,
    axes::check_task_count,
    document::Document,
    fault::{Checked, Fault, Under, check_declared},
    join::Joiner,
    limits::Budget,
    links::{Link, first_step},
    order, parameters,
    shapes::Predicates,
    spec::StageSpec,
    template::names_in,
};
use crate::error::{Error, Result};

pub fn load(path: &Path, settings: &[Setting], stages: &[StageType]) -> Result<Plan> {
    plan(&open(path, settings, false)?.0, stages)
}

/// As [`load`], with the defaults that the pipeline's `schedule` sets.
pub fn load_scheduled(path: &Path, settings: &[Setting], stages: &[StageType]) -> Result<Plan> {
    plan(&open(path, settings, true)?.0, stages)
}

/// A pipeline's `schedule`, whatever the state of its stages.
pub fn read_schedule(path: &Path, settings: &[Setting]) -> Result<Option<Schedule>> {
    Ok(open(path, settings, true)?.1)
}

fn open(path: &Path, settings: &[Setting], scheduled: bool) -> Result<(File, Option<Schedule>)> {
    Budget::start_pipeline();
    let (document, mut spec) = Document::read(path).map_err(Error::Invalid)?;
    let invalid = |fault| Error::Invalid(document.locate(fault));
    let settings = parameters::parse_settings(settings, &spec.params)?;
    if let Some(schedule) = &spec.schedule {
        let known = check_declared(schedule.set.keys(), &spec.params, "parameter");
        known.under("set").under("schedule").map_err(invalid)?;
        if scheduled {
            spec.params.extend(schedule.set.clone());
        }
    }
    let parameters = parameters::bind(&spec, settings).map_err(invalid)?;
    let schedule = spec.schedule.as_ref().map(|schedule| Schedule::of(schedule, &parameters));
    let schedule = schedule.transpose().under("schedule").map_err(invalid)?;
    let file = File {
        document: Arc::new(document),
        spec,
        prefix: String::new(),
        lineage: vec![include::real_path(path)],
        calls: vec![Call { axes: Vec::new(), parameters, inputs: HashMap::new() }],
    };
    Ok((file, schedule))
}

fn plan(file: &File, stages: &[StageType]) -> Result<Plan> {
    let parameters = file.calls.iter().flat_map(|call| &call.parameters);
    let plan = Plan {
        document: file.document.clone(),
        includes: IndexMap::new(),
        parameters: parameters
            .clone()
            .map(|(name, bound)| (name.clone(), bound.value.clone()))
            .collect(),
        hidden: BTreeSet::new(),
        export_families: BTreeMap::new(),
        sources: IndexMap::new(),
        tasks: Vec::new(),
        remarks: Vec::new(),
        stages: IndexMap::new(),
    };
    let mut planner = Planner {
        plan,
        catalogue: Catalogue::new(stages),
        joiner: Joiner::default(),
        predicates: Predicates::default(),
    };
    planner.add_pipeline(file).map_err(|fault| Error::Invalid(file.document.locate(fault)))?;
    let mut plan = planner.plan;
    let command = |task: &'_ Task| {
        if let Action::Command(command) = &task.action {
            command.hidden.clone()
        } else {
            BTreeSet::new()
        }
    };
    let hidden: BTreeSet<String> = plan.tasks.iter().flat_map(command).chain(plan.hidden).collect();
    plan.hidden = parameters
        .filter(|(_, bound)| !bound.made_of.is_disjoint(&hidden))
        .map(|(name, _)| name.clone())
        .collect();
    Ok(plan)
}

struct Planner<'a> {
    plan: Plan,
    catalogue: Catalogue<'a>,
    joiner: Joiner,
    predicates: Predicates,
}

impl Planner<'_> {
    fn add_pipeline(&mut self, file: &File) -> Checked<()> {
        let call = exports::call(file);
        let exports = exports::links(file, &call).under("outputs")?;
        let reads = exports.values().flatten().flat_map(Link::reads).map(str::to_owned).collect();
        self.add_stages(file, &reads, true)?;
        self.add_exports(file, &call, exports).under("outputs")
    }

    /// Adds the `whole` file, or else the stages that `reads` names and those that they need.
    fn add_stages(&mut self, file: &File, reads: &BTreeSet<String>, whole: bool) -> Checked<()> {
        file.check_inputs().under("inputs")?;
        let stages: Vec<(&String, &StageSpec)> = file.spec.stages.iter().collect();
        // For each stage, the names within it that are read, which matter if it is an include.
        let mut inner = vec![BTreeSet::new(); stages.len()];
        let mut note = |read: &str| {
            let (stage, rest) = first_step(read);
            let index = file.spec.stages.get_index_of(stage)?;
            inner[index].insert(rest.unwrap_or_default().to_owned());
            Some(index)
        };
        let mut wanted: VecDeque<usize> = (0..stages.len()).filter(|_| whole).collect();
        wanted.extend(reads.iter().filter_map(|read| note(read)));

        let (mut drafts, mut total) = (HashMap::new(), self.plan.tasks.len());
        let mut upstream = vec![BTreeSet::new(); stages.len()];
        while let Some(index) = wanted.pop_front() {
            if drafts.contains_key(&index) {
                continue;
            }
            let (name, stage) = stages[index];
            let own = check_stage(name, stage).and_then(|()| Draft::all(file, stage));
            let own = own.under(name).under("stages")?;
            total += own.len();
            check_task_count(total).under(name).under("stages")?;
            let links = own.iter().flat_map(|draft| &draft.links);
            upstream[index] = links.flat_map(Link::reads).filter_map(&mut note).collect();
            wanted.extend(&upstream[index]);
            drafts.insert(index, own);
        }

        for index in order::upstream_first(&upstream, |index| stages[index].0).under("stages")? {
            let (Some(drafts), (name, stage)) = (drafts.get(&index), stages[index]) else {
                continue;
            };
            self.add_stage(file, name, stage, drafts, &inner[index]).under(name).under("stages")?;
        }
        Ok(())
    }

    fn add_stage(
        &mut self,
        file: &File,
        name: &str,
        stage: &StageSpec,
        drafts: &[Draft],
        reads: &BTreeSet<String>,
    ) -> Checked<()> {
        // Also where `if` leaves the stage without a task.
        let values =
            stage.env.as_object().into_iter().flat_map(|env| env.values()).chain([&stage.env]);
        let env: Vec<&str> =
            values.filter_map(|value| names_in(value.as_str()?).ok()).flatten().collect();
        for call in &file.calls {
            let bound = env.iter().filter_map(|name| call.parameters.get(*name));
            self.plan.hidden.extend(bound.flat_map(|bound| bound.made_of.iter().cloned()));
        }
        let name = file.full_name(name);
        let sites = self.sites(file, &name, stage, drafts)?;
        if let Some(path) = &stage.include {
            return self.add_include(&name, stage, path, &sites, reads);
        }
        let first = self.plan.tasks.len();
        for site in &sites {
            let task = self.task(&name, stage, site)?;
            self.plan.tasks.push(task);
        }
        self.plan.stages.insert(name, first..self.plan.tasks.len());
        Ok(())
    }
}

fn check_stage(name: &str, stage: &StageSpec) -> Checked<()> {
    if name.is_empty() || !name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-') {
        let hint = "use letters, digits, `_` and `-`";
        return Err(Fault::new("this is not a valid name for a stage", hint));
    }
    if [&stage.uses, &stage.run, &stage.include].into_iter().flatten().count() != 1 {
        let hint = "`termflow stages` lists what `uses` takes";
        return Err(Fault::new("a stage has one of `uses`, `run` and `include`", hint));
    }
    Ok(())
}
