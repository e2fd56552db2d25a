//! One task of a built-in stage or a command.

use std::path::Path;

use termflow_api::InputKind;

use super::{Planner, Site, include::real_path};
use crate::pipeline::{
    Action, Input, Output, Shape, Task, actions,
    axes::task_id,
    fault::{Checked, Fault, Under, typed},
    implied, locations,
    spec::{Resources, StageSpec},
    template::{Scope, shell_word},
};

impl Planner<'_> {
    pub(super) fn task(&mut self, name: &str, stage: &StageSpec, site: &Site) -> Checked<Task> {
        let scope = site.scope();
        let mut inputs = self.inputs(site, &["stages", name, "inputs"]).under("inputs")?;
        let (action, outputs) = match &stage.run {
            None => self.builtin(name, stage, site, &mut inputs)?,
            Some(script) => {
                let (mut command, outputs) = actions::command(script, stage, &inputs, &scope)?;
                // It is started in the pipeline's folder, and its paths start at its own file.
                if let Some(version) = &mut command.version
                    && !site.file.prefix.is_empty()
                {
                    let folder = real_path(&Path::new(".").join(site.file.document.folder()));
                    *version =
                        format!("cd {}\n{version}", shell_word(folder.display().to_string()));
                }
                (Action::Command(command), outputs)
            }
        };
        let axes = site.combination.axes.clone();
        let resources = resources(stage, &scope).under("resources")?;
        let id = task_id(name, &axes);
        scope.budget.charge(id.len())?;
        Ok(Task { id, axes, action, inputs, outputs, resources })
    }

    /// A pretrained model that the stage names is added to `inputs`.
    fn builtin(
        &mut self,
        name: &str,
        stage: &StageSpec,
        site: &Site,
        inputs: &mut Vec<Input>,
    ) -> Checked<(Action, Vec<Output>)> {
        let (scope, uses) = (site.scope(), stage.uses.as_deref().unwrap_or_default());
        let (builtin, pretrained) = self.catalogue.builtin(uses, stage, &scope)?;
        if let Some(input) = inputs.iter().find(|input| input.per_document) {
            let hint = "remove it: built-in stages declare this themselves";
            return Err(Fault::new("`each` goes with `run`", hint)
                .under(&input.port)
                .under("inputs"));
        }
        let implied = implied::inputs(&builtin.signature, inputs, &self.plan.tasks);
        inputs.extend(implied);
        let outputs = actions::connect(&builtin, inputs)?;
        if let Some(port) = builtin.signature.pretrained
            && let Some(model) = named_model(port, pretrained, inputs).under("with")?
        {
            let folder = site.file.document.folder();
            let source = locations::pretrained(&model, &stage.with[port], &scope, folder);
            let part = self
                .source_part(source.under(port).under("with")?, &["stages", name, "with", port]);
            inputs.push(Input {
                kind: Some(InputKind::Folder),
                ..Input::new(port, vec![part], Shape::Files)
            });
        }
        Ok((Action::Builtin(Box::new(builtin)), outputs))
    }
}

/// A model comes by name or as an input. `None` if it is an input.
fn named_model(port: &str, name: Option<String>, inputs: &[Input]) -> Checked<Option<String>> {
    match (name, inputs.iter().any(|input| input.port == port)) {
        (Some(_), true) => {
            let message = format!("`{port}` is given under both `with` and `inputs`");
            Err(Fault::new(message, "remove one of them").under(port))
        }
        (None, false) => Err(Fault::new(
            format!("`{port}` is missing"),
            "name a model under `with`, or read one from a stage under `inputs`",
        )),
        (name, _) => Ok(name),
    }
}

fn resources(stage: &StageSpec, scope: &Scope) -> Checked<Resources> {
    let resources: Option<Resources> = scope.fill(&stage.resources).and_then(typed)?;
    let resources = resources.unwrap_or_default();
    if resources.gpus.is_some_and(|gpus| gpus < 0.0 || (gpus > 1.0 && gpus.fract() != 0.0)) {
        let message = "`gpus` is a fraction of one card, or a whole number";
        return Err(Fault::new(message, "write 0.5 or 2").under("gpus"));
    }
    Ok(resources)
}
