//! Takes a task that is not cached to its outcome: from a shared cache, as a Slurm job, or on a
//! thread once it has its share of the machine.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use termflow_cache::Digest;
use tokio::{sync::Semaphore, task::spawn_blocking};

use super::{
    Engine, Mode, Outcome, locked, sharing,
    slurm::{self, Jobs, Ticket},
    task::Ready,
};
use crate::{
    artifact::Artifact,
    error::{Diagnostic, Error, Result},
    history::Status,
    pipeline::TaskIndex,
};

/// How many tasks may filter tables, explain themselves or export at once.
const CHORES: usize = 4;
/// How many tasks may ask a shared cache at once.
const LOOK_UPS: usize = 16;

/// The artifacts of each input's parts' members.
pub type Members = Vec<Vec<Vec<Artifact>>>;

pub struct Launcher {
    engine: Arc<Engine>,
    stopping: AtomicBool,
    chores: Semaphore,
    look_ups: Semaphore,
    jobs: Option<Jobs>,
    /// Tasks with equal keys take turns, so that all but the first are hits.
    turns: Mutex<HashMap<Digest, Arc<tokio::sync::Mutex<()>>>>,
}

impl Launcher {
    pub fn new(engine: &Arc<Engine>) -> Self {
        Self {
            engine: engine.clone(),
            stopping: AtomicBool::new(false),
            chores: Semaphore::new(CHORES),
            look_ups: Semaphore::new(LOOK_UPS),
            jobs: engine.options.slurm.as_ref().map(|slurm| Jobs::start(engine, slurm)),
            turns: Mutex::default(),
        }
    }

    /// Ends the pass's dealings with Slurm.
    pub fn close(&self, cancel_jobs: bool) {
        self.jobs.iter().for_each(|jobs| jobs.close(cancel_jobs));
    }

    /// Tasks that are running go on: stopping them would throw their work away.
    pub fn note_failure(&self) {
        if !self.engine.options.keep_going {
            self.stopping.store(true, Ordering::Relaxed);
            self.jobs.iter().for_each(Jobs::stop);
        }
    }

    async fn on_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Engine) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let engine = self.engine.clone();
        spawn_blocking(move || work(&engine)).await.map_err(Diagnostic::system)?
    }

    pub async fn prepare_and_finish(
        &self,
        index: TaskIndex,
        members: Members,
        forced: bool,
    ) -> Result<Outcome> {
        let chore = self.chores.acquire().await;
        let ready =
            self.on_thread(move |engine| Ready::new(engine, index, &members, forced)).await?;
        drop(chore);
        match ready.cached(&self.engine)? {
            Some(outcome) => Ok(outcome),
            None => self.finish(index, ready).await,
        }
    }

    /// The task's result, if a shared cache has it.
    async fn borrow(&self, ready: &Ready) -> Result<Option<Outcome>> {
        let (engine, key) = (&*self.engine, ready.key);
        if engine.store.remote().is_none() || ready.forced || ready.task(engine).is_export() {
            return Ok(None);
        }
        let _look_up = self.look_ups.acquire().await;
        if !self.on_thread(move |engine| sharing::borrow(&engine.store, key)).await? {
            return Ok(None);
        }
        let mut outcome = ready.cached(engine)?;
        outcome.iter_mut().for_each(|outcome| outcome.log.reason = sharing::BORROWED.to_owned());
        Ok(outcome)
    }

    pub async fn finish(&self, index: TaskIndex, ready: Ready) -> Result<Outcome> {
        let (engine, task) = (&*self.engine, &self.engine.plan.tasks[index]);
        if let Some(outcome) = self.borrow(&ready).await? {
            return Ok(outcome);
        }
        if engine.options.mode != Mode::Run || task.is_export() {
            let _chore = self.chores.acquire().await;
            let chore = move |engine: &Engine| {
                if engine.options.mode == Mode::Run {
                    ready.export(engine)
                } else {
                    ready.dry_run(engine)
                }
            };
            return self.on_thread(chore).await;
        }

        let turn = locked(&self.turns).entry(ready.key).or_default().clone();
        let _turn = match turn.try_lock() {
            Ok(turn) => turn,
            Err(_) => {
                let turn = turn.lock().await;
                if let Some(outcome) = ready.cached(engine)? {
                    return Ok(outcome);
                }
                turn
            }
        };
        let outcome = match self.jobs.as_ref().filter(|_| slurm::is_heavy(task)) {
            Some(jobs) => self.as_job(jobs, ready).await?,
            None => self.here(ready).await?,
        };
        Ok(outcome.unwrap_or_else(|| {
            Outcome::new(task, Status::Skipped, "another task failed; --keep-going runs the rest")
        }))
    }

    /// `None` if the run is stopping.
    async fn as_job(&self, jobs: &Jobs, ready: Ready) -> Result<Option<Outcome>> {
        let (ready, chore) = (Arc::new(ready), self.chores.acquire().await);
        let (held, needs) = (ready.clone(), jobs.needs(ready.task(&self.engine)));
        let prepare = move |engine: &Engine| {
            let ticket = Ticket::new(engine, held.task(engine), held.work(engine), needs)?;
            Ok((ticket, held.reason(engine)?))
        };
        let (ticket, reason) = self.on_thread(prepare).await?;
        drop(chore);
        jobs.execute(&self.engine, &ready, ticket, &reason).await
    }

    /// `None` if the run is stopping.
    async fn here(&self, ready: Ready) -> Result<Option<Outcome>> {
        let grant = Arc::new(self.engine.host.machine.grant(ready.task(&self.engine)).await);
        if self.stopping.load(Ordering::Relaxed) {
            return Ok(None);
        }
        let held = grant.clone();
        let result = self.on_thread(move |engine| ready.execute(engine, &held)).await;
        // Before the grant passes to the next task.
        if result
            .as_ref()
            .is_err_and(|error| !matches!(error, Error::Store(termflow_cache::Error::Damaged(_))))
        {
            self.note_failure();
        }
        result.map(Some)
    }
}
