//! What a run leaves in its pipeline's history.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use serde_json::Value;
use termflow_cache::Digest;

use super::{Engine, Mode, Outcome, scheduler};
use crate::{
    error::{At, Result},
    history::{Ending, Latest, RunLog, State, Status, TaskLog},
    pipeline::{Action, Setting, Task, text_of},
    urls::{hide_secrets, hide_secrets_in, stand_in},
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
        let values: BTreeSet<&String> =
            self.plan.tasks.iter().flat_map(Task::hidden_values).collect();
        let public = |name: &String, text: &str| {
            if self.plan.hidden.contains(name) {
                stand_in(text)
            } else {
                hide_secrets(&hide_values(text, values.iter().copied()))
            }
        };
        let setting = |Setting { name, value }: &Setting| Setting {
            name: name.clone(),
            value: public(name, value),
        };
        let parameter = |(name, value): (&String, &Value)| {
            let mut value = value.clone();
            hide_secrets_in(&mut value);
            let (text, shown) = (text_of(&self.plan.parameters[name]), text_of(&value));
            let is_plain = !self.plan.hidden.contains(name)
                && hide_values(&shown, values.iter().copied()) == shown;
            (name.clone(), if is_plain { value } else { public(name, &text).into() })
        };
        Ok(RunLog {
            number: 0,
            started,
            seconds: 0.0,
            ending,
            pipeline,
            folder: std::env::current_dir().at(".".as_ref())?,
            settings: self.options.settings.iter().map(setting).collect(),
            parameters: self.plan.parameters.iter().map(parameter).collect(),
            tasks: outcomes()
                .filter(|(task, _)| !task.is_export())
                .map(|(_, outcome)| TaskLog {
                    reason: hide_secrets(&outcome.log.reason),
                    ..outcome.log.clone()
                })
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

/// Text without the values of variables. Short ones, such as the `1` of `DEBUG=1`, occur by chance.
pub fn hide_values<'a>(text: &str, values: impl Iterator<Item = &'a String>) -> String {
    const MIN_BYTES: usize = 6;
    let shown = values.filter(|value| value.len() >= MIN_BYTES && text.contains(*value));
    shown.fold(text.to_owned(), |text, value| text.replace(value, &stand_in(value)))
}
