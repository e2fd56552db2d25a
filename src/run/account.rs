//! What a run leaves in its pipeline's history.

use std::{collections::BTreeMap, path::PathBuf};

use termflow_cache::Digest;

use super::{Engine, Mode, Outcome, scheduler};
use crate::{
    error::{At, Result},
    history::{Ending, Latest, RunLog, State, Status},
    pipeline::{Action, Setting},
    sources::without_secrets,
};

impl Engine {
    pub(super) fn log(
        &self,
        pass: &scheduler::Pass,
        started: jiff::Timestamp,
        pipeline: PathBuf,
    ) -> Result<RunLog> {
        let outcomes = || {
            self.plan
                .tasks
                .iter()
                .zip(&pass.outcomes)
                .filter_map(|(task, outcome)| Some((task, outcome.as_ref()?)))
        };
        let ending = match self.options.mode {
            _ if pass.interrupted => Ending::Interrupted,
            _ if outcomes().any(|(_, outcome)| outcome.log.status == Status::Failed) => {
                Ending::Failed
            }
            Mode::Accept(_) => Ending::Accepted,
            _ => Ending::Done,
        };
        let setting = |setting: &Setting| Setting {
            name: setting.name.clone(),
            value: hide_secrets(&setting.value),
        };
        let parameters =
            serde_json::to_string(&self.plan.parameters).map_err(termflow_cache::Error::from)?;
        Ok(RunLog {
            number: 0,
            started,
            seconds: 0.0,
            ending,
            pipeline,
            folder: std::env::current_dir().at(".".as_ref())?,
            settings: self.options.settings.iter().map(setting).collect(),
            parameters: serde_json::from_str(&hide_secrets(&parameters))
                .map_err(termflow_cache::Error::from)?,
            tasks: outcomes()
                .filter(|(task, _)| !task.is_export())
                .map(|(_, outcome)| outcome.log.clone())
                .collect(),
            results: outcomes()
                .filter_map(|(task, outcome)| Some((task.id.clone(), outcome.preview.clone()?)))
                .collect(),
        })
    }

    /// A task that failed or was not asked for keeps its earlier entry.
    pub(super) fn update(
        &self,
        state: &mut State,
        outcomes: &[Option<Outcome>],
        sources: &[Digest],
    ) {
        let mut tasks = BTreeMap::new();
        for (task, outcome) in self.plan.tasks.iter().zip(outcomes) {
            // An export's path could also be a stage's name.
            let id = if matches!(task.action, Action::Export(_)) {
                format!("outputs: {}", task.id)
            } else {
                task.id.clone()
            };
            let fresh = outcome.as_ref().and_then(|outcome| {
                Some(Latest { key: outcome.log.key?, steps: outcome.steps.clone() })
            });
            let latest = fresh.or_else(|| state.tasks.remove(&id));
            tasks.extend(latest.map(|latest| (id, latest)));
            match outcome
                .as_ref()
                .map(|outcome| (outcome.log.status, outcome.own_key, outcome.log.key))
            {
                Some((Status::Accepted, Some(own), Some(kept))) => state.accepted.insert(own, kept),
                Some((Status::Ran, Some(own), _)) => state.accepted.remove(&own),
                _ => None,
            };
        }
        state.tasks = tasks;
        let complete = outcomes
            .iter()
            .all(|outcome| outcome.as_ref().is_some_and(|outcome| outcome.log.key.is_some()));
        if complete {
            state.sources.clear();
        }
        state.sources.extend(sources);
        state.sources.sort_unstable();
        state.sources.dedup();
    }
}

/// Text with the passwords and queries of its URLs removed.
pub fn hide_secrets(text: &str) -> String {
    let ends_word = |c: char| c.is_whitespace() || "\"'\\,{}[]".contains(c);
    let word = |word: &str| {
        let bare = word.trim_end_matches(ends_word);
        format!("{}{}", without_secrets(bare), &word[bare.len()..])
    };
    text.split_inclusive(ends_word).map(word).collect()
}
