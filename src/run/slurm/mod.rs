//! Sends heavy tasks to a Slurm cluster that shares the cache's file system.

mod array;
mod commands;
mod dispatcher;
mod ticket;

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    thread::{self, JoinHandle},
};

pub use commands::Slurm;
use commands::{Listed, Needs};
use dispatcher::{Dispatcher, Message, News, Request};
use ticket::Verdict;
pub use ticket::{Ticket, job};

use super::{
    Engine, Outcome,
    attempt::Attempted,
    locked,
    process::with_log,
    task::{Ready, Retries},
};
use crate::{
    error::{Diagnostic, Result},
    pipeline::Task,
};

/// How often a job is sent again, beyond `retries`, when the cluster and not the task ended it.
const RESUBMISSIONS: u32 = 3;

/// Neural stages, and those that say what they need.
pub fn is_heavy(task: &Task) -> bool {
    let resources = &task.resources;
    task.in_worker()
        || resources.cpus.is_some()
        || resources.memory.is_some()
        || resources.gpus.is_some_and(|gpus| gpus > 0.0)
}

/// The jobs of one pass over the plan.
pub struct Jobs {
    slurm: Slurm,
    messages: mpsc::Sender<Message>,
    dispatcher: Mutex<Option<JoinHandle<()>>>,
    stopping: AtomicBool,
}

/// Why a job gave no result.
enum Setback {
    /// The cluster's doing.
    Interrupted(Diagnostic),
    Failed(crate::error::Error),
}

impl Jobs {
    pub fn start(engine: &Arc<Engine>, slurm: &Slurm) -> Self {
        if !engine.plan.tasks.iter().any(is_heavy) {
            let rule = "only neural stages and those with `cpus`, `memory` or `gpus` become jobs";
            engine.reporter.line(format!("slurm  all tasks run here: {rule}"));
        }
        let (messages, receiver) = mpsc::channel();
        let dispatcher = Dispatcher::new(engine.clone(), slurm.clone());
        let dispatcher = Mutex::new(Some(thread::spawn(|| dispatcher.run(receiver))));
        Self { slurm: slurm.clone(), messages, dispatcher, stopping: AtomicBool::new(false) }
    }

    fn send(&self, message: Message) {
        // A dispatcher that has ended has no jobs.
        let _ = self.messages.send(message);
    }

    /// Withdraws the jobs that have not started.
    pub fn stop(&self) {
        self.stopping.store(true, Ordering::Relaxed);
        self.send(Message::Stop);
    }

    /// Returns once Slurm has been told, if jobs are to be cancelled.
    pub fn close(&self, cancel: bool) {
        self.send(if cancel { Message::Cancel } else { Message::Finish });
        locked(&self.dispatcher).take().map(JoinHandle::join);
    }

    pub fn needs(&self, task: &Task) -> Needs {
        self.slurm.needs(task)
    }

    /// `None` if the job was withdrawn.
    pub async fn execute(
        &self,
        engine: &Engine,
        ready: &Ready,
        ticket: Ticket,
        reason: &str,
    ) -> Result<Option<Outcome>> {
        let (task, ticket) = (ready.task(engine), Arc::new(ticket));
        let (mut retries, mut resubmissions) = (Retries::of(task), RESUBMISSIONS);
        // A task gets its line when its job starts: hundreds may be waiting.
        let line = OnceLock::new();
        let line = || line.get_or_init(|| ready.announce(engine, reason));
        loop {
            let (news, mut heard) = tokio::sync::mpsc::unbounded_channel();
            self.send(Message::Submit(Request { ticket: ticket.clone(), news }));
            let (job, verdict, log) = loop {
                match heard.recv().await {
                    Some(News::Running { job, log }) => {
                        line().note(format!("job {job} is running; log: {}", log.display()));
                    }
                    Some(News::Ended { job, verdict, log }) => break (job, verdict, log),
                    Some(News::Stored(key)) => {
                        let done =
                            Verdict::Done { key, computed: false, seconds: 0.0, notes: Vec::new() };
                        break (None, Some(done), PathBuf::new());
                    }
                    Some(News::Refused(error)) => return Err(error),
                    None => return Ok(None),
                }
            };
            if let Some(Verdict::Done { key, computed, seconds, notes }) = verdict {
                notes.iter().for_each(|note| line().note(note));
                engine.store.look_again(key);
                let record = engine.store.get(key)?;
                let record =
                    record.ok_or_else(|| Diagnostic::system("the job's result has gone"))?;
                let attempted = Attempted { key, record, computed };
                return ready.conclude(engine, line(), reason, attempted, seconds).map(Some);
            }
            let error = match setback(job, verdict, &log) {
                Setback::Interrupted(_) if self.stopping.load(Ordering::Relaxed) => {
                    return Ok(None);
                }
                Setback::Interrupted(cause) if resubmissions > 0 => {
                    resubmissions -= 1;
                    line().note(format!("{}; trying again", cause.message));
                    continue;
                }
                Setback::Interrupted(cause) => cause.into(),
                Setback::Failed(error) => error,
            };
            retries.spend_on(error, line())?;
        }
    }
}

fn setback(job: Option<Listed>, verdict: Option<Verdict>, log: &Path) -> Setback {
    let name = job.as_ref().map_or("its job".to_owned(), |job| format!("job {}", job.id));
    let cause = |what: &str| Diagnostic::system(format!("{name} {what}"));
    let failure = match (job.as_ref().map(|job| job.state.as_str()), verdict) {
        (Some("PREEMPTED"), _) => return Setback::Interrupted(cause("was pre-empted")),
        (Some("CANCELLED"), _) | (None, None) => {
            return Setback::Interrupted(cause("was cancelled"));
        }
        (Some("NODE_FAIL" | "BOOT_FAIL"), _) => {
            return Setback::Interrupted(cause("lost its node"));
        }
        (Some("TIMEOUT" | "DEADLINE"), _) => {
            let cause = cause("reached Slurm's time limit");
            return Setback::Interrupted(cause.hint("raise `timeout` under `resources`"));
        }
        (Some("OUT_OF_MEMORY"), _) => {
            cause("ran out of memory").hint("raise `memory` under `resources`")
        }
        (_, Some(Verdict::Damaged(digest))) => {
            return Setback::Failed(termflow_cache::Error::Damaged(digest).into());
        }
        (_, Some(Verdict::Failed(failure))) => failure,
        _ => {
            let hint =
                "the nodes must see termflow and the cache at the same paths as this machine";
            with_log(cause("ended without a result").hint(hint), log)
        }
    };
    Setback::Failed(failure.into())
}
