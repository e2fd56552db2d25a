//! How each task stands now, and what the history says of its result.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::Range,
};

use termflow_report::{State, Step, TaskRun};

use crate::{
    error::Result,
    history::{History, Status, TaskLog},
    pipeline::{Action, Task},
    run::Report,
    urls::hide_secrets,
};

/// How far back to look for the run that computed a result.
const MAX_RUNS: usize = 200;

pub fn steps(cached: &Report, history: &History) -> Result<Vec<Step>> {
    let plan = &cached.engine.plan;
    let last = history.last_run()?;
    let last_number = last.as_ref().map(|run| run.number);
    let failed =
        last.iter().flat_map(|run| &run.tasks).filter(|task| task.status == Status::Failed);
    let failures: HashMap<&str, &str> = failed.map(|task| (&*task.id, &*task.reason)).collect();

    // Tasks with equal keys run once, so the id tells which of them did the work.
    let wanted = cached.log.tasks.iter().filter_map(|task| task.key);
    let (mut wanted, mut computed): (HashSet<_>, HashMap<_, _>) =
        (wanted.collect(), HashMap::new());
    for number in history.numbers()?.into_iter().rev().take(MAX_RUNS) {
        if wanted.is_empty() {
            break;
        }
        for task in history.run(number)?.into_iter().flat_map(|run| run.tasks) {
            if let (Status::Ran, Some(key)) = (task.status, task.key)
                && wanted.remove(&key)
            {
                computed.insert((task.id.clone(), key), (number, task));
            }
        }
    }

    let task_run = |now: &TaskLog| {
        let then = now.key.and_then(|key| computed.get(&(now.id.clone(), key)));
        let (state, cause) = match (now.status, then, failures.get(&*now.id)) {
            (Status::Cached, Some((run, then)), _) if Some(*run) == last_number => {
                (State::Ran, &*then.reason)
            }
            (Status::Cached, Some((_, then)), _) if now.reason.is_empty() => {
                (State::Cached, &*then.reason)
            }
            (Status::Cached, ..) => (State::Cached, &*now.reason),
            (Status::Failed, ..) => (State::Failed, &*now.reason),
            (_, _, Some(failure)) => (State::Failed, *failure),
            _ => (State::OutOfDate, &*now.reason),
        };
        let remarks = [cause].into_iter().chain(now.chosen.iter().map(String::as_str));
        TaskRun {
            id: now.id.clone(),
            state,
            cause: hide_secrets(
                &remarks.filter(|it| !it.is_empty()).collect::<Vec<_>>().join("; "),
            ),
            computed: then.map(|(run, then)| (*run, then.seconds)),
            device: now.device.clone(),
        }
    };
    // An `if` may leave a stage without tasks.
    let mut stages = plan.stages.clone();
    stages.retain(|_, range| !Range::is_empty(range));
    let step = |(name, range): (&String, &Range<usize>)| {
        let tasks = &plan.tasks[range.clone()];
        let upstream = tasks.iter().flat_map(Task::upstream);
        let reads = upstream.filter_map(|task| stages.get_index_of(plan.tasks[task].stage()));
        let uses = match tasks.first().map(|task| &task.action) {
            Some(Action::Builtin(builtin)) => builtin.kind.name,
            _ => "run",
        };
        let outcomes = cached.outcomes[range.clone()].iter().flatten();
        Step {
            name: name.clone(),
            uses: uses.to_owned(),
            reads: reads.collect::<BTreeSet<_>>().into_iter().collect(),
            tasks: outcomes.map(|outcome| task_run(&outcome.log)).collect(),
        }
    };
    Ok(stages.iter().map(step).collect())
}
