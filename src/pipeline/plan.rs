//! A checked pipeline: tasks with nothing left to substitute, each after those it reads from.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use indexmap::IndexMap;
use serde_json::{Map, Value};
use termflow_api::{Configured, Fields, InputKind, Signature, StageType, suggest};
use termflow_table::{
    ColumnType,
    sql::{Predicate, Query},
};

pub use super::axes::{describe, label_array};
use super::{
    Axis,
    axes::label_type,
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
    pub(super) document: Document,
    pub parameters: Map<String, Value>,
    /// Each with the keys that lead to its first mention.
    pub sources: IndexMap<Source, Vec<String>>,
    /// The stages' tasks, then the exports.
    pub tasks: Vec<Task>,
    /// What the pipeline declares but leaves undone, which its author may not have meant.
    pub remarks: Vec<String>,
    /// Each stage's tasks.
    pub stages: IndexMap<String, std::ops::Range<TaskIndex>>,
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

pub struct Input {
    pub port: String,
    pub parts: Vec<Part>,
    pub shape: Shape,
    /// What a built-in stage declares; `None` takes everything.
    pub kind: Option<InputKind>,
    /// The task runs on chunks of this input's documents.
    pub per_document: bool,
}

/// One item of an input's list. Its members are gathered, then filtered, then projected.
#[derive(Default)]
pub struct Part {
    pub members: Vec<Member>,
    /// The gathered axes, as the columns that they become.
    pub folded: Vec<(String, ColumnType)>,
    pub filter: Option<Arc<Predicate>>,
    pub columns: Option<Vec<String>>,
}

pub struct Member {
    pub origin: Origin,
    /// Its values of the gathered axes.
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Source(usize),
    Output { task: TaskIndex, output: usize },
}

impl Part {
    pub fn of(members: Vec<Member>) -> Self {
        let axes = members.first().map_or(&[][..], |first| &first.axes).iter().enumerate();
        let column = |(at, axis): (usize, &Axis)| {
            (axis.name.clone(), label_type(members.iter().map(|member| &member.axes[at].label)))
        };
        Self { folded: axes.map(column).collect(), members, ..Self::default() }
    }
}

impl Task {
    pub fn origins(&self) -> impl Iterator<Item = Origin> {
        self.inputs
            .iter()
            .flat_map(|input| &input.parts)
            .flat_map(|part| &part.members)
            .map(|member| member.origin)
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
    pub fn path(&self) -> &std::path::Path {
        &self.document.path
    }

    pub fn folder(&self) -> &std::path::Path {
        self.document.folder()
    }

    /// Places a diagnostic at the line that `keys` lead to.
    pub fn locate(&self, keys: &[String], diagnostic: Diagnostic) -> Diagnostic {
        let message = diagnostic
            .place
            .iter()
            .chain([&diagnostic.message])
            .cloned()
            .collect::<Vec<_>>()
            .join(": ");
        let diagnostic = Diagnostic { message, ..diagnostic };
        self.document.locate(Fault { path: keys.to_vec(), diagnostic: Box::new(diagnostic) })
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
            None => {
                Err(Error::invalid(format!("no stage `{name}`"), suggest(name, self.stages.keys())))
            }
        }
    }

    pub fn all_named(&self, names: &[String]) -> Result<Vec<TaskIndex>> {
        Ok(names.iter().map(|name| self.named(name)).collect::<Result<Vec<_>>>()?.concat())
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
