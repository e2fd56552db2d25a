//! What a run gives its caller.

use std::sync::Arc;

use termflow_cache::Digest;

use super::{Engine, Outcome, gather, shareable};
use crate::{
    artifact::{Artifact, StoredTable},
    error::Result,
    history::RunLog,
    pipeline::{Member, Origin, Part, TaskIndex},
};

pub struct Report {
    pub engine: Arc<Engine>,
    /// By task; `None` for one that was not needed.
    pub outcomes: Vec<Option<Outcome>>,
    pub log: RunLog,
    /// The records of the sources that were fetched or unpacked.
    pub(super) sources: Vec<Digest>,
}

impl Report {
    /// The keys of its results that a shared cache may hold.
    pub fn shareable(&self) -> Result<Vec<Digest>> {
        let tasks = self.log.tasks.iter().filter_map(|task| task.key);
        shareable(&self.engine.store, tasks.chain(self.sources.iter().copied()))
    }

    /// One output of some tasks as one table, with their axes as columns.
    pub fn gathered(&self, tasks: &[TaskIndex], output: usize) -> Result<StoredTable> {
        let plan = &self.engine.plan;
        let member = |&task: &TaskIndex| Member {
            origin: Origin::Output { task, output },
            axes: plan.tasks[task].axes.clone(),
        };
        let artifacts = tasks
            .iter()
            .map(|&task| self.output(task, output).cloned())
            .collect::<Result<Vec<_>>>()?;
        gather::Steps::new(&self.engine.store)
            .gather(&Part::of(tasks.iter().map(member).collect()), &artifacts)
    }

    pub fn output(&self, task: TaskIndex, output: usize) -> Result<&Artifact> {
        let outcome = self.outcomes[task].as_ref();
        outcome.and_then(|outcome| outcome.outputs.as_ref()?.get(output)).ok_or_else(|| {
            let reason = outcome.map_or("", |outcome| &outcome.log.reason);
            let message =
                format!("`{}` is not up to date: {reason}", self.engine.plan.tasks[task].id);
            crate::error::Diagnostic::input(message)
                .hint("`termflow run` it first, with the same --set")
                .into()
        })
    }
}
