//! One pass over the plan. A task starts when those it reads from are settled; a cache hit is
//! settled on the spot, and the rest go to the [`Launcher`].

use std::{
    collections::{HashSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use termflow_cache::Digest;
use tokio::{
    signal::unix::{SignalKind, signal},
    task::JoinSet,
};

use super::{
    Engine, Mode, Outcome, gather,
    launcher::{Launcher, Members},
    task::{self, Ready},
};
use crate::{
    artifact::Artifact,
    error::{Diagnostic, Error, Result},
    history::Status,
    pipeline::{Origin, Task, TaskIndex},
};

/// After this long a wait, starting a worker again costs little by comparison.
const MAX_IDLE: Duration = Duration::from_secs(30);

pub struct Pass {
    pub outcomes: Vec<Option<Outcome>>,
    /// Objects that were found damaged. The tasks that read them are skipped.
    pub damaged: Vec<Digest>,
    pub interrupted: bool,
}

struct Scheduler<'a> {
    launcher: Arc<Launcher>,
    engine: &'a Engine,
    sources: Vec<Option<Artifact>>,
    forced: &'a HashSet<TaskIndex>,
    /// For each task, how many of its inputs' tasks are unsettled.
    waiting: Vec<usize>,
    downstream: Vec<Vec<TaskIndex>>,
    ready: VecDeque<TaskIndex>,
    /// How many unsettled tasks could use a worker.
    worker_tasks: usize,
    running: JoinSet<(TaskIndex, Result<Outcome>)>,
    pass: Pass,
}

pub fn pass(
    engine: &Arc<Engine>,
    sources: Vec<Option<Artifact>>,
    forced: &HashSet<TaskIndex>,
) -> Result<Pass> {
    let tasks = &engine.plan.tasks;
    let launcher = Arc::new(Launcher::new(engine));
    let mut scheduler = Scheduler {
        launcher: launcher.clone(),
        engine,
        sources,
        forced,
        waiting: vec![0; tasks.len()],
        downstream: vec![Vec::new(); tasks.len()],
        ready: VecDeque::new(),
        worker_tasks: 0,
        running: JoinSet::new(),
        pass: Pass { outcomes: vec![None; tasks.len()], damaged: Vec::new(), interrupted: false },
    };
    for (index, task) in tasks.iter().enumerate().filter(|(index, _)| engine.options.needed[*index])
    {
        for upstream in task.upstream() {
            scheduler.waiting[index] += 1;
            scheduler.downstream[upstream].push(index);
        }
        scheduler.ready.extend((scheduler.waiting[index] == 0).then_some(index));
        scheduler.worker_tasks += usize::from(task.in_worker());
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(Diagnostic::system)?;
    let pass = runtime.block_on(scheduler.run());
    // After an interruption, stages may still be computing on threads that cannot be stopped.
    runtime.shutdown_background();
    launcher.close(false);
    pass
}

impl Scheduler<'_> {
    async fn run(mut self) -> Result<Pass> {
        // `plan` and `show` have nothing to wind up, and keep the default of ending at once.
        let listen = |kind| {
            (self.engine.options.mode == Mode::Run)
                .then(|| signal(kind))
                .transpose()
                .map_err(Diagnostic::system)
        };
        let mut signals = listen(SignalKind::interrupt())?.zip(listen(SignalKind::terminate())?);
        if signals.is_some() {
            super::signals::end_at_once(false);
        }
        let mut upkeep = tokio::time::interval(Duration::from_secs(5));
        loop {
            while let Some(index) = self.ready.pop_front() {
                if let Some(result) = self.start(index).transpose() {
                    self.settle(index, result);
                }
            }
            let interruption = async {
                let (interrupt, terminate) = signals.as_mut()?;
                tokio::select! { received = interrupt.recv() => received, received = terminate.recv() => received }
            };
            tokio::select! {
                biased;
                Some(()) = interruption => return Ok(self.interrupt()),
                finished = self.running.join_next() => match finished {
                    None => return Ok(self.pass),
                    Some(finished) => {
                        let (index, result) = finished.map_err(Diagnostic::system)?;
                        self.settle(index, result);
                    }
                },
                _ = upkeep.tick() => self.engine.host.end_workers_idle_for(MAX_IDLE),
            }
        }
    }

    /// Returns the outcome if it is known at once.
    fn start(&mut self, index: TaskIndex) -> Result<Option<Outcome>> {
        let (engine, task) = (self.engine, &self.engine.plan.tasks[index]);
        let members = match self.members(task) {
            Ok(members) => members,
            Err(missing) if engine.options.mode == Mode::Run => {
                return Ok(Some(Outcome::new(
                    task,
                    Status::Skipped,
                    format!("it needs {missing}"),
                )));
            }
            Err(missing) => return task::undecided(engine, task, &missing).map(Some),
        };
        let (launcher, forced) = (self.launcher.clone(), self.forced.contains(&index));
        if task.inputs.iter().any(gather::reads_tables) {
            self.running.spawn(async move {
                (index, launcher.prepare_and_finish(index, members, forced).await)
            });
            return Ok(None);
        }
        let ready = Ready::new(engine, index, &members, forced)?;
        let cached = ready.cached(engine)?;
        if cached.is_none() {
            self.running.spawn(async move { (index, launcher.finish(index, ready).await) });
        }
        Ok(cached)
    }

    /// Fails with the name of what is not there.
    fn members(&self, task: &Task) -> Result<Members, String> {
        let artifact = |origin| match origin {
            Origin::Source(source) => {
                self.sources[source].clone().ok_or_else(|| "a download".to_owned())
            }
            Origin::Output { task, output } => {
                let outputs =
                    self.pass.outcomes[task].as_ref().and_then(|outcome| outcome.outputs.as_ref());
                outputs
                    .map(|outputs| outputs[output].clone())
                    .ok_or_else(|| format!("`{}`", self.engine.plan.tasks[task].id))
            }
        };
        let part = |part: &crate::pipeline::Part| part.origins().map(artifact).collect();
        task.inputs.iter().map(|input| input.parts.iter().map(part).collect()).collect()
    }

    fn settle(&mut self, index: TaskIndex, result: Result<Outcome>) {
        let task = &self.engine.plan.tasks[index];
        let outcome = result.unwrap_or_else(|error| match error {
            Error::Store(termflow_cache::Error::Damaged(digest)) => {
                self.pass.damaged.push(digest);
                Outcome::new(task, Status::Skipped, "an input was damaged in the cache")
            }
            error => {
                self.launcher.note_failure();
                self.engine.reporter.failed(&task.id, &error);
                Outcome::new(
                    task,
                    Status::Failed,
                    error.to_string().lines().next().unwrap_or_default(),
                )
            }
        });
        if !task.is_export() {
            self.engine.reporter.settled();
        }
        self.worker_tasks -= usize::from(task.in_worker());
        if task.in_worker() && self.worker_tasks == 0 {
            self.engine.host.end_workers_idle_for(Duration::ZERO);
        }
        self.pass.outcomes[index] = Some(outcome);
        for &next in &self.downstream[index] {
            self.waiting[next] -= 1;
            self.ready.extend((self.waiting[next] == 0).then_some(next));
        }
    }

    fn interrupt(mut self) -> Pass {
        self.engine.host.close();
        self.launcher.close(true);
        self.engine.reporter.finish();
        for (index, task) in self
            .engine
            .plan
            .tasks
            .iter()
            .enumerate()
            .filter(|(index, _)| self.engine.options.needed[*index])
        {
            self.pass.outcomes[index]
                .get_or_insert_with(|| Outcome::new(task, Status::Skipped, "interrupted"));
        }
        Pass { interrupted: true, ..self.pass }
    }
}
