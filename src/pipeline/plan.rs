//! A checked pipeline: tasks with nothing left to substitute, each after those it reads from.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexMap;
use serde_json::{Map, Value};
use termflow_api::{Configured, Fields, Signature, StageType, suggest};
use termflow_table::sql::Query;

pub use super::axes::{describe, label_array};
use super::{
    Axis, Input, Origin, Part,
    document::Document,
    fault::Fault,
    spec::{OutputSpec, Resources},
};
use crate::{
    error::{Diagnostic, Error, Result},
    sources::Source,
};

pub type TaskIndex = usize;

pub struct Plan {
    pub(super) document: Arc<Document>,
    /// By the name of the including stage. `None` where an `if` leaves the file unread.
    pub(super) includes: IndexMap<String, Option<Included>>,
    pub parameters: Map<String, Value>,
    /// Those whose value reaches a command's `env`, or is made of one that does.
    pub hidden: BTreeSet<String>,
    /// For each path of `outputs` that names axes: the path with only its parameters filled in, and
    /// the files that it stands for.
    pub export_families: BTreeMap<String, BTreeSet<PathBuf>>,
    /// Each with the keys that lead to its first mention.
    pub sources: IndexMap<Source, Vec<String>>,
    /// The stages' tasks, then the exports.
    pub tasks: Vec<Task>,
    /// What the pipeline declares but leaves undone, which its author may not have meant.
    pub remarks: Vec<String>,
    /// Each stage's tasks. A stage of an included file is named `include.stage`.
    pub stages: IndexMap<String, Range<TaskIndex>>,
}

pub(super) struct Included {
    pub document: Arc<Document>,
    /// All of the file's stages, of which the plan has those that are read.
    pub stages: Vec<String>,
}

pub struct Task {
    /// `model[seed=1]`, or an export's path.
    pub id: String,
    pub axes: Vec<Axis>,
    pub action: Action,
    pub inputs: Vec<Input>,
    pub outputs: Vec<Output>,
    pub resources: Resources,
}

pub enum Action {
    Builtin(Box<Builtin>),
    Command(Command),
    /// Writes its one input to this path.
    Export(PathBuf),
}

pub struct Builtin {
    pub kind: StageType,
    pub stage: Arc<dyn Configured>,
    /// With defaults filled in.
    pub parameters: Value,
    pub signature: Signature,
    /// Its parameter that holds SQL, if it has one.
    pub query: Option<Query>,
}

pub struct Command {
    pub script: String,
    /// Its axes and `with` values.
    pub values: BTreeMap<String, String>,
    /// Its `env`. A variable that is passed on may be unset.
    pub environment: BTreeMap<String, Option<String>>,
    /// As `environment`, for its `secrets`.
    pub secrets: BTreeMap<String, Option<String>>,
    /// The parameters that went into its `env`.
    pub hidden: BTreeSet<String>,
    pub version: Option<String>,
    pub outputs: BTreeMap<String, OutputSpec>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Shape {
    /// `None` where only running tells the columns.
    Table(Option<Fields>),
    Files,
}

pub struct Output {
    pub name: String,
    pub shape: Shape,
}

impl Task {
    pub fn origins(&self) -> impl Iterator<Item = Origin> {
        self.inputs.iter().flat_map(|input| &input.parts).flat_map(Part::origins)
    }

    /// The tasks that it reads from, with repeats.
    pub fn upstream(&self) -> impl Iterator<Item = TaskIndex> {
        self.origins().filter_map(|origin| match origin {
            Origin::Output { task, .. } => Some(task),
            Origin::Source(_) => None,
        })
    }

    /// The name of its stage.
    pub fn stage(&self) -> &str {
        self.id.split('[').next().unwrap_or_default()
    }

    /// The values of a command's `env` and `secrets`.
    pub fn hidden_values(&self) -> impl Iterator<Item = &String> {
        let command =
            if let Action::Command(command) = &self.action { Some(command) } else { None };
        command
            .into_iter()
            .flat_map(|command| command.environment.values().chain(command.secrets.values()))
            .flatten()
    }

    pub fn is_export(&self) -> bool {
        matches!(self.action, Action::Export(_))
    }

    pub fn in_worker(&self) -> bool {
        matches!(&self.action, Action::Builtin(builtin) if builtin.signature.in_worker)
    }

    /// The document that a file of one of its inputs belongs to.
    pub fn document_of(&self, file: &str) -> Option<String> {
        match &self.action {
            Action::Builtin(builtin) => builtin.stage.document_of(file),
            _ => Some(file.to_owned()),
        }
    }
}

impl Plan {
    pub fn path(&self) -> &Path {
        &self.document.path
    }

    pub fn folder(&self) -> &Path {
        self.document.folder()
    }

    pub fn included_files(&self) -> impl Iterator<Item = &Path> {
        self.includes.values().flatten().map(|included| included.document.path.as_path())
    }

    /// Places a diagnostic at the line that `keys` lead to. The second key may lie in an included
    /// file: `["stages", "round.model"]`.
    pub fn locate(&self, keys: &[String], diagnostic: Diagnostic) -> Diagnostic {
        let message = diagnostic
            .place
            .iter()
            .chain([&diagnostic.message])
            .cloned()
            .collect::<Vec<_>>()
            .join(": ");
        let diagnostic = Diagnostic { message, ..diagnostic };
        let (mut document, mut path) = (&self.document, keys.to_vec());
        if let [section, name, ..] = keys
            && section != "outputs"
            && let Some((include, inner)) = name.rsplit_once('.')
            && let Some(Some(included)) = self.includes.get(include)
        {
            (document, path[1]) = (&included.document, inner.to_owned());
        }
        document.locate(Fault { path, ..diagnostic.into() })
    }

    /// The tasks that a name on the command line means: those of a stage, or the one with that id.
    pub fn named(&self, name: &str) -> Result<Vec<TaskIndex>> {
        let by_id =
            || self.tasks.iter().position(|task| task.id == name).map(|index| index..index + 1);
        match self.stages.get(name).cloned().or_else(by_id) {
            Some(tasks) => Ok(tasks.collect()),
            None if name.contains('[') => Err(Error::invalid(
                format!("no task `{name}`"),
                suggest(name, self.tasks.iter().map(|task| &task.id)),
            )),
            None => Err(self.no_stage(name)),
        }
    }

    fn no_stage(&self, name: &str) -> Error {
        let (include, inner) = name.rsplit_once('.').unwrap_or(("", name));
        let rule = "of an included file, the pipeline has only the stages that it reads";
        match self.includes.get(include) {
            _ if self.includes.contains_key(name) => Error::invalid(
                format!("`{name}` is an include, and {rule}"),
                suggest("", self.stages_within(name).map(|(stage, _)| stage)),
            ),
            Some(Some(included)) if included.stages.iter().any(|stage| stage == inner) => {
                Error::invalid(format!("nothing reads `{name}`: {rule}"), "add it to `outputs`")
            }
            _ => Error::invalid(format!("no stage `{name}`"), suggest(name, self.stages.keys())),
        }
    }

    fn stages_within(&self, include: &str) -> impl Iterator<Item = (&String, &Range<TaskIndex>)> {
        let prefix = format!("{include}.");
        self.stages.iter().filter(move |(stage, _)| stage.starts_with(&prefix))
    }

    /// As [`Plan::named`], where an include stands for all of its stages.
    pub fn all_named(&self, names: &[String]) -> Result<Vec<TaskIndex>> {
        let mut tasks = Vec::new();
        for name in names {
            if self.includes.contains_key(name) {
                tasks.extend(self.stages_within(name).flat_map(|(_, tasks)| tasks.clone()));
            } else {
                tasks.extend(self.named(name)?);
            }
        }
        Ok(tasks)
    }

    /// For each task, whether `targets` need it, or it exports what they give.
    pub fn needed_for(&self, targets: &[TaskIndex]) -> Vec<bool> {
        let mut needed = vec![false; self.tasks.len()];
        targets.iter().for_each(|&target| needed[target] = true);
        for (index, task) in self.tasks.iter().enumerate().rev() {
            if needed[index] {
                task.upstream().for_each(|upstream| needed[upstream] = true);
            }
        }
        for (index, task) in self.tasks.iter().enumerate().filter(|(_, task)| task.is_export()) {
            needed[index] |= task.upstream().all(|upstream| needed[upstream]);
        }
        needed
    }
}
