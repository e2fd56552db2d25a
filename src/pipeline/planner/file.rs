//! One file of a pipeline: the one that is run, or one that it includes.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use termflow_api::suggest;

use crate::pipeline::{
    Axis, Input, Plan,
    document::Document,
    fault::{Checked, Fault, Under, check_name},
    join::Stage,
    links::{self, Link, Target, first_step},
    spec::PipelineSpec,
    template::{Parameters, Scope},
};

pub struct File {
    pub document: Arc<Document>,
    pub spec: PipelineSpec,
    /// What its stages' names start with: nothing, or `round.`.
    pub prefix: String,
    /// Its real path, after those of the files that include it.
    pub lineage: Vec<PathBuf>,
    /// One for each combination of the including stage's axes.
    pub calls: Vec<Call>,
}

/// One use of a file.
pub struct Call {
    /// Its includers' axes. The file's tasks carry them first, but the file does not see them.
    pub axes: Vec<Axis>,
    pub parameters: Parameters,
    pub inputs: HashMap<String, Input>,
}

impl Call {
    /// For a task of this call, given all of its axes.
    pub fn scope<'a>(&'a self, axes: &'a [Axis]) -> Scope<'a> {
        Scope::new(&self.parameters, &axes[self.axes.len()..])
    }
}

impl File {
    /// The name that one of its stages or inputs has in the plan.
    pub fn full_name(&self, name: &str) -> String {
        format!("{}{name}", self.prefix)
    }

    pub fn check_inputs(&self) -> Checked<()> {
        for name in self.spec.inputs.keys() {
            check_name(name)?;
            if self.spec.stages.contains_key(name) {
                let message = format!("`{name}` is both an input and a stage");
                return Err(Fault::new(message, "rename one").under(name));
            }
        }
        Ok(())
    }

    /// Gives a fault in the default of an input its line.
    pub fn in_default<T>(&self, result: Checked<T>) -> Checked<T> {
        result.under("inputs").map_err(|fault| Fault::placed(self.document.locate(fault)))
    }

    /// Tells links to the file's inputs from those to its stages, and checks that each is there.
    pub fn route(&self, mut links: Vec<Link>, call: &Call) -> Checked<Vec<Link>> {
        for link in &mut links {
            match &link.target {
                Target::Stage(upstream) if self.spec.inputs.contains_key(&upstream.from) => {
                    link.target = link.place(self.supply(&upstream.from, call))?;
                }
                _ => self.check_stages(link, self.spec.inputs.keys())?,
            }
        }
        Ok(links)
    }

    fn supply(&self, name: &str, call: &Call) -> Checked<Target> {
        let default = &self.spec.inputs[name];
        if call.inputs.contains_key(name) {
            return Ok(Target::Given(name.to_owned()));
        }
        if default.is_null() {
            let hint =
                "give it under `inputs` of a stage that includes this file, or give it a default";
            return Err(Fault::new(
                format!("the input `{name}` has no default and is not given"),
                hint,
            ));
        }
        let links = links::port_links(name, default, &call.scope(&call.axes)).and_then(|links| {
            links.iter().try_for_each(|link| self.check_stages(link, [].into_iter()))?;
            Ok(links)
        });
        self.in_default(links).map(Target::Default)
    }

    /// `others` are further names that the hint may offer.
    fn check_stages<'a>(
        &'a self,
        link: &Link,
        others: impl Iterator<Item = &'a String>,
    ) -> Checked<()> {
        let is_unknown = |written: &&str| !self.spec.stages.contains_key(first_step(written).0);
        let Some(written) = link.reads().into_iter().find(is_unknown) else { return Ok(()) };
        let (name, _) = first_step(written);
        let mut hint = suggest(name, self.spec.stages.keys().chain(others));
        if self.spec.inputs.contains_key(name) {
            hint =
                "an input of the file has no outputs, and cannot be named in `by` or in a default"
                    .to_owned();
        } else if written.contains(['/', '.']) {
            hint += &format!("; for a file, write `{{path: {written}}}`");
        }
        link.place(Err(Fault::new(format!("no stage `{name}`"), hint)))
    }

    /// The stage and output that `written` names, followed through includes.
    pub fn stage<'a>(&self, plan: &'a Plan, written: &str) -> Checked<Stage<'a>> {
        let (step, mut rest) = first_step(written);
        let mut name = self.full_name(step);
        while let Some(Some(included)) = plan.includes.get(&name) {
            let choices = || included.stages.iter().map(|stage| format!("{name}.{stage}"));
            let Some((step, further)) = rest.map(first_step) else {
                let message = format!("`{name}` is an include: name one of its stages");
                return Err(Fault::new(message, suggest("", choices())));
            };
            let inner = format!("{name}.{step}");
            if !included.stages.iter().any(|stage| stage == step) {
                return Err(Fault::unknown("stage", &inner, choices()));
            }
            (name, rest) = (inner, further);
        }
        Ok(Stage {
            // Only an include that an `if` left out has no entry.
            range: plan.stages.get(&name).cloned().unwrap_or_default(),
            name,
            output: rest.map(str::to_owned),
            tasks: &plan.tasks,
            hidden: self.calls.first().map_or(0, |call| call.axes.len()),
        })
    }
}
