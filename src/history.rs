//! What the cache remembers of one pipeline: its runs, and each task's latest key.

use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use termflow_cache::{Digest, Project, Store};

use crate::{
    artifact::Preview,
    error::{At, Result},
    pipeline::Setting,
};

const STATE: &str = "state";
const RUNS: &str = Project::RUNS;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// By task id.
    pub tasks: BTreeMap<String, Latest>,
    /// The records of the sources that were fetched or unpacked.
    pub sources: Vec<Digest>,
    /// For a key that was accepted, the key whose result stands in. This is kept per pipeline: one
    /// user's judgement must not reach others who share the cache.
    pub accepted: BTreeMap<Digest, Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Latest {
    /// The record that held the task's result.
    pub key: Digest,
    /// The records of the engine's own steps for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ran,
    Cached,
    Failed,
    Skipped,
    /// Only from `accept`.
    Accepted,
    /// Only in a plan: it would run.
    Run,
    /// Only in a plan: it runs if a task before it gives new content.
    Maybe,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskLog {
    pub id: String,
    pub status: Status,
    pub reason: String,
    pub seconds: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Digest>,
    /// What each `best` of its inputs chose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chosen: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RunLog {
    /// Counts this pipeline's runs from 1.
    pub number: usize,
    pub started: jiff::Timestamp,
    pub seconds: f64,
    pub ending: Ending,
    pub pipeline: PathBuf,
    /// The folder that it was started in.
    pub folder: PathBuf,
    pub settings: Vec<Setting>,
    pub parameters: Map<String, Value>,
    pub tasks: Vec<TaskLog>,
    /// The small tables that it exported, by path.
    pub results: BTreeMap<String, Preview>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Done,
    Failed,
    Interrupted,
    Accepted,
}

pub struct History<'a> {
    pub project: Project<'a>,
    pub pipeline: PathBuf,
}

impl<'a> History<'a> {
    pub fn of(store: &'a Store, pipeline: &Path) -> Result<Self> {
        let pipeline = pipeline.canonicalize().at(pipeline)?;
        Ok(Self { project: store.project(&pipeline), pipeline })
    }

    /// That of the pipeline that ran last, among those in `folder` or started from there.
    pub fn latest_in(store: &'a Store, folder: &Path) -> Result<Option<Self>> {
        let mut found = Vec::new();
        for project in store.projects()? {
            let history = Self { project, pipeline: PathBuf::new() };
            if let Some(run) = history
                .last_run()?
                .filter(|run| run.folder == folder || run.pipeline.starts_with(folder))
            {
                found.push((run.started, Self { pipeline: run.pipeline, ..history }));
            }
        }
        Ok(found.into_iter().max_by_key(|(started, _)| *started).map(|(_, history)| history))
    }

    pub fn state(&self) -> Result<State> {
        Ok(self.project.load(STATE)?.unwrap_or_default())
    }

    /// Numbers and stores a run, and applies what it changed to the state as it is by now.
    pub fn record(&self, run: &mut RunLog, change: Option<impl FnOnce(&mut State)>) -> Result<()> {
        let _lock = self.project.lock()?;
        if let Some(change) = change {
            let mut state = self.state()?;
            change(&mut state);
            let tasks =
                state.tasks.values().flat_map(|latest| latest.steps.iter().chain([&latest.key]));
            self.project.keep(&self.pipeline, tasks.chain(&state.sources).copied().collect())?;
            self.project.save(STATE, &state)?;
        }
        run.number = self.numbers()?.last().map_or(1, |last| last + 1);
        Ok(self.project.save(&format!("{RUNS}/{}", run.number), run)?)
    }

    /// Forgets all runs but the latest `runs`.
    pub fn keep_latest(&self, runs: usize) -> Result<()> {
        let mut older = self.numbers()?.into_iter().rev().skip(runs);
        Ok(older.try_for_each(|number| self.project.remove(&format!("{RUNS}/{number}")))?)
    }

    /// Oldest first.
    pub fn numbers(&self) -> Result<Vec<usize>> {
        let mut numbers: Vec<usize> =
            self.project.list(RUNS)?.iter().filter_map(|name| name.parse().ok()).collect();
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub fn run(&self, number: usize) -> Result<Option<RunLog>> {
        Ok(self.project.load(&format!("{RUNS}/{number}"))?)
    }

    pub fn last_run(&self) -> Result<Option<RunLog>> {
        self.numbers()?.last().map_or(Ok(None), |&last| self.run(last))
    }
}
