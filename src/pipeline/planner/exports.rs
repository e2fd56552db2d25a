//! Each file of `outputs` is a task with one input.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Component, Path, PathBuf},
};

use indexmap::IndexMap;
use serde_json::json;
use termflow_table::Format;

use super::{Call, Draft, File, Planner, Site};
use crate::pipeline::{
    Action, Shape, Task,
    fault::{Checked, Fault, Under},
    links::{Gather, Link, Target, port_links},
    spec::Resources,
    template::{self, Binding},
};

/// Each path's links.
type Exports<'a> = IndexMap<&'a String, Vec<Link>>;

/// The pipeline's one call as `outputs` sees it, which is with `${run.date}`.
pub fn call(file: &File) -> Call {
    let mut parameters = file.calls[0].parameters.clone();
    if file.spec.outputs.keys().any(|path| path.contains("run.")) {
        let run = json!({"date": jiff::ZonedDateTime::now().date().to_string()});
        parameters.insert(
            "run".to_owned(),
            Binding { value: run, start: None, made_of: BTreeSet::new() },
        );
    }
    Call { axes: Vec::new(), parameters, inputs: HashMap::new() }
}

pub fn links<'a>(file: &'a File, call: &Call) -> Checked<Exports<'a>> {
    let mut exports = Exports::new();
    for (path, input) in &file.spec.outputs {
        exports.insert(path, file.route(port_links(path, input, &call.scope(&[]))?, call)?);
    }
    Ok(exports)
}

impl Planner<'_> {
    pub(super) fn add_exports(
        &mut self,
        file: &File,
        call: &Call,
        exports: Exports,
    ) -> Checked<()> {
        let mut written = BTreeSet::new();
        for (path, mut links) in exports {
            let in_path: Vec<String> =
                template::names_in(path).under(path)?.into_iter().map(str::to_owned).collect();
            links.iter_mut().for_each(|link| self.fold_into_columns(file, link, &in_path));
            let draft = Draft { call, axes: Vec::new(), links };
            let sites = self.join(file, &draft)?;
            if sites.is_empty() {
                let remark = format!("`{path}` is not written: an `if` leaves its stage no task");
                self.plan.remarks.push(remark);
            }
            for site in sites {
                let inputs = self.inputs(&site, &["outputs"])?;
                let Some(input) = inputs.first() else { continue };
                let id = site.scope().text(path).under(path)?;
                let target = destination(&id, &input.shape).under(path)?;
                if !written.insert(target.clone()) {
                    return Err(clash(&id, &site, &in_path).under(path));
                }
                if in_path
                    .iter()
                    .any(|name| site.scope().axes.iter().any(|axis| axis.name == *name))
                {
                    let family = site.scope().text_without_axes(path).under(path)?;
                    self.plan.export_families.entry(family).or_default().insert(target.clone());
                }
                self.plan.tasks.push(Task {
                    id,
                    axes: site.combination.axes,
                    action: Action::Export(target),
                    inputs,
                    outputs: Vec::new(),
                    resources: Resources::default(),
                });
            }
        }
        Ok(())
    }

    /// One file can hold, as columns, those axes of a table that its path does not name.
    fn fold_into_columns(&self, file: &File, link: &mut Link, in_path: &[String]) {
        let Target::Stage(upstream) = &mut link.target else { return };
        let is_table = file.stage(&self.plan, &upstream.from).is_ok_and(|stage| {
            let shape =
                |task: usize| Some(&stage.tasks[task].outputs[stage.output_of(task).ok()?].shape);
            stage.range.clone().next().and_then(shape).is_some_and(|shape| *shape != Shape::Files)
        });
        if is_table && link.template.get("gather").is_none() {
            upstream.gather = Gather::AllBut(in_path.to_vec());
        }
        if let Some(best) = &mut upstream.best {
            best.columns.get_or_insert(is_table);
        }
    }
}

fn destination(id: &str, shape: &Shape) -> Checked<PathBuf> {
    let path: PathBuf =
        Path::new(id).components().filter(|part| *part != Component::CurDir).collect();
    if *shape != Shape::Files {
        Format::of_path(&path)?;
    }
    if path.file_name().is_none() {
        let hint = "write a path such as `results/terms.csv`";
        return Err(Fault::new("an output needs a name of its own", hint));
    }
    Ok(path)
}

fn clash(id: &str, site: &Site, in_path: &[String]) -> Fault {
    let axis = site.combination.axes.iter().find(|axis| !in_path.contains(&axis.name));
    let hint = axis.map_or("rename one".to_owned(), |axis| {
        format!("put `${{{}}}` in the path, or use `gather`, `at` or `best`", axis.name)
    });
    Fault::new(format!("two results would be written to `{id}`"), hint)
}
