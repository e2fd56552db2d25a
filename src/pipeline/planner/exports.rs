//! Each file of `outputs` is a task with one input.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use serde_json::{Value, json};
use termflow_table::Format;

use super::{Draft, Planner, stage_index};
use crate::pipeline::{
    Action, Shape, Task,
    fault::{Checked, Fault, Under},
    inputs::{self, Gather},
    spec::{PipelineSpec, Resources},
    template::{self, Binding, Parameters, Scope},
};

impl Planner<'_> {
    pub(super) fn add_outputs(&mut self, spec: &PipelineSpec) -> Checked<()> {
        let mut parameters = self.parameters.clone();
        if spec.outputs.keys().any(|path| path.contains("run.")) {
            let run = json!({"date": jiff::ZonedDateTime::now().date().to_string()});
            parameters.insert("run".to_owned(), Binding { value: run, from_command_line: false });
        }
        let mut paths = BTreeSet::new();
        for (path, input) in &spec.outputs {
            self.add_exports(path, input, spec, &parameters, &mut paths)?;
        }
        Ok(())
    }

    fn add_exports(
        &mut self,
        path: &str,
        input: &Value,
        spec: &PipelineSpec,
        parameters: &Parameters,
        paths: &mut BTreeSet<PathBuf>,
    ) -> Checked<()> {
        let mut links = inputs::port_links(path, input, &Scope::new(parameters, &[]))?;
        let in_path: Vec<String> =
            template::names_in(path).under(path)?.into_iter().map(str::to_owned).collect();
        for link in &mut links {
            stage_index(link, spec)?;
            let Some(upstream) =
                link.upstream.as_mut().filter(|_| link.template.get("gather").is_none())
            else {
                continue;
            };
            let tasks = &self.plan.tasks[self.plan.stages[&upstream.stage].clone()];
            let mut outputs = tasks.first().into_iter().flat_map(|task| &task.outputs);
            let output = outputs
                .find(|output| upstream.output.as_ref().is_none_or(|name| *name == output.name));
            // One file can hold a table's other axes as columns.
            if output.is_some_and(|output| output.shape != Shape::Files) {
                upstream.gather = Gather::AllBut(in_path.clone());
            }
        }
        let draft = Draft { axes: Vec::new(), links };
        let combinations = self.join(&draft)?;
        if combinations.is_empty() {
            self.plan
                .remarks
                .push(format!("`{path}` is not written: an `if` leaves its stage no task"));
        }
        for combination in combinations {
            let scope = Scope::new(parameters, &combination.axes);
            let inputs = self.inputs(&draft.links, &combination, &scope, &["outputs"])?;
            let Some(input) = inputs.first() else { continue };
            let id = scope.text(path).under(path)?;
            let file: PathBuf = Path::new(&id)
                .components()
                .filter(|part| *part != std::path::Component::CurDir)
                .collect();
            if input.shape != Shape::Files {
                Format::of_path(&file).under(path)?;
            }
            if file.file_name().is_none() {
                return Err(Fault::new(
                    "an output needs a name of its own",
                    "write a path such as `results/terms.csv`",
                )
                .under(path));
            }
            if !paths.insert(file.clone()) {
                let axis = combination.axes.iter().find(|axis| !in_path.contains(&axis.name));
                let hint = axis.map_or("rename one".to_owned(), |axis| {
                    format!("put `${{{}}}` in the path, or use `gather` or `at`", axis.name)
                });
                return Err(
                    Fault::new(format!("two results would be written to `{id}`"), hint).under(path)
                );
            }
            let action = Action::Export(file);
            self.plan.tasks.push(Task {
                id,
                axes: combination.axes,
                action,
                inputs,
                outputs: Vec::new(),
                resources: Resources::default(),
            });
        }
        Ok(())
    }
}
