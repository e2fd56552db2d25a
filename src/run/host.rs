//! This machine during a run: its resources, its child processes, and the workers that wait for
//! their next task, since starting libtorch and CUDA takes longer than many tasks do.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use termflow_api::{Inputs, Outputs};
use termflow_cache::Store;

use super::{
    attempt::Job,
    locked,
    machine::{Machine, Share},
    process::Guards,
    worker::Worker,
};
use crate::{
    error::{Diagnostic, Result},
    pipeline::{Action, Builtin, Task},
};

pub struct Host {
    pub machine: Machine,
    pub guards: Guards,
    idle: Arc<Mutex<Vec<Idle>>>,
}

struct Idle {
    worker: Worker,
    /// That of its last task. Allocators keep what a task freed, so it may still fill this.
    share: Share,
    since: Instant,
}

impl Idle {
    /// Whether it may hold memory that a task with `share` is owed. Tasks with equal shares leave
    /// room for each other, and there are never more workers for them than ran at once.
    fn crowds(&self, share: &Share) -> bool {
        let same_device = self.share.cards == share.cards
            || self.share.cards.iter().any(|card| share.cards.contains(card));
        self.share != *share && (same_device || share.memory.is_some())
    }
}

impl Host {
    pub fn new(jobs: Option<u32>) -> Self {
        Self { machine: Machine::new(jobs), guards: Guards::default(), idle: Arc::default() }
    }

    /// Starts a worker for as many of `tasks` as fit at once, while sources are still being hashed.
    pub fn start_workers<'a>(&self, store: &Store, tasks: impl Iterator<Item = &'a Task>) {
        let grants: Vec<_> =
            tasks.map_while(|task| self.machine.grant(task).now_or_never()).collect();
        for share in grants.into_iter().map(|grant| grant.share) {
            // The task that needs the worker reports why it cannot start.
            if let Ok(worker) = Worker::start(store, &self.guards, &share) {
                locked(&self.idle).push(Idle { worker, share, since: Instant::now() });
            }
        }
    }

    /// Ends the idle workers that are in a task's way, and gives it one if it needs one.
    pub fn prepare_for(&self, store: &Store, task: &Task, share: &Share) -> Result<Option<Lease>> {
        let is_command = matches!(task.action, Action::Command(_));
        if !task.in_worker() && !is_command && share.memory.is_none() {
            return Ok(None);
        }
        let mut idle = locked(&self.idle);
        idle.retain_mut(|idle| idle.worker.is_alive());
        let suits = |idle: &Idle| task.in_worker() && idle.share.variables() == share.variables();
        let kept = idle.iter().rposition(suits).map(|position| idle.remove(position).worker);
        let crowding: Vec<Idle> = idle
            .extract_if(.., |idle| idle.crowds(share) || (is_command && idle.share == *share))
            .collect();
        drop(idle);
        // Their memory is free once they have ended, which this waits for.
        drop(crowding);
        let worker = match kept {
            Some(worker) => worker,
            None if task.in_worker() => Worker::start(store, &self.guards, share)?,
            None => return Ok(None),
        };
        Ok(Some(Lease { worker: Ok(worker), share: share.clone(), idle: self.idle.clone() }))
    }

    /// Does not wait for them: freeing a card can take a second.
    pub fn end_workers_idle_for(&self, time: Duration) {
        let ended: Vec<Idle> =
            locked(&self.idle).extract_if(.., |idle| idle.since.elapsed() >= time).collect();
        if !ended.is_empty() {
            thread::spawn(move || drop(ended));
        }
    }

    /// Kills every child now, and lets no more start.
    pub fn close(&self) {
        self.guards.close();
        self.end_workers_idle_for(Duration::ZERO);
    }
}

/// A task's worker. It goes on to another task only if nothing went wrong.
pub struct Lease {
    /// Or else the failure that ended it.
    worker: Result<Worker, Diagnostic>,
    share: Share,
    idle: Arc<Mutex<Vec<Idle>>>,
}

impl Lease {
    pub fn call(
        &mut self,
        job: &Job,
        builtin: &Builtin,
        inputs: &Inputs,
    ) -> Result<Outputs, Diagnostic> {
        let outputs = self.worker()?.call(job, builtin, inputs);
        outputs.inspect_err(|failure| self.worker = Err(failure.clone()))
    }

    /// Returns the device, if the task computed anything.
    pub fn finish(&mut self, job: &Job) -> Result<Option<String>> {
        self.worker()?.end_task(job)
    }

    fn worker(&mut self) -> Result<&mut Worker, Diagnostic> {
        self.worker.as_mut().map_err(|failure| failure.clone())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let worker = std::mem::replace(&mut self.worker, Err(Diagnostic::system("the task ended")));
        if let Some(worker) = worker.ok().filter(|worker| !worker.is_in_a_task()) {
            let share = self.share.clone();
            locked(&self.idle).push(Idle { worker, share, since: Instant::now() });
        }
    }
}
