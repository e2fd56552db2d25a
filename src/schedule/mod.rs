//! Repeats runs: on a pipeline's `schedule`, or whenever its inputs change.

mod job;
mod process;
mod record;
mod watch;

use std::{
    io,
    path::PathBuf,
    process::{Child, Stdio},
    time::Duration,
};

use jiff::Timestamp;
pub use job::Job;
pub use process::{CHILD_VARIABLE, end_with_parent};
use process::{Program, Waiter, Wake};
use tokio::sync::mpsc::{self, Receiver};
pub use watch::watch;

use crate::{error::Result, run::say};

/// The longest sleep. It bounds how late an edit, a dead scheduler or a step of the clock is noticed.
const PATIENCE: Duration = Duration::from_secs(5);

pub enum Clock {
    System,
    /// For tests: each line of standard input is the time, and is answered on standard output with
    /// the number of children that are running. The end of the input stops the scheduler.
    Driven {
        now: Timestamp,
        times: Receiver<Timestamp>,
    },
}

impl Clock {
    pub fn driven(now: Timestamp) -> Self {
        let (sender, times) = mpsc::channel(1);
        std::thread::spawn(move || {
            let mut times = io::stdin().lines().map_while(|line| line.ok()?.parse().ok());
            times.try_for_each(|time| sender.blocking_send(time))
        });
        Self::Driven { now, times }
    }

    pub fn now(&self) -> Timestamp {
        match self {
            Self::System => Timestamp::now(),
            Self::Driven { now, .. } => *now,
        }
    }

    fn wait(&mut self, waiter: &mut Waiter, until: Option<Timestamp>) -> Wake<Timestamp> {
        let left =
            until.map(|until| self.now().duration_until(until).try_into().unwrap_or_default());
        let Self::Driven { now, times } = self else {
            return waiter.wait(None, left.map_or(PATIENCE, |left| PATIENCE.min(left)));
        };
        let wake = waiter.wait(Some(times), PATIENCE);
        if let Wake::Message(time) = wake {
            *now = time;
        }
        wake
    }
}

/// Keeps a cache within a size, by `cache gc` in a process of its own: that waits for all runs to end.
pub struct Limit {
    cache: PathBuf,
    bytes: u64,
    wanted: bool,
    child: Option<Child>,
}

impl Limit {
    pub fn new(cache: PathBuf, bytes: u64) -> Self {
        Self { cache, bytes, wanted: false, child: None }
    }

    fn advance(&mut self, program: &Program, a_run_ended: bool) {
        self.wanted |= a_run_ended;
        self.child.take_if(|child| !matches!(child.try_wait(), Ok(None)));
        if self.child.is_none() && std::mem::take(&mut self.wanted) {
            let mut command = program.command();
            command
                .args(["cache", "gc", "--max-size", &self.bytes.to_string(), "--cache"])
                .arg(&self.cache);
            let child = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn();
            self.child = child
                .inspect_err(|error| say(format!("error: cannot clean the cache: {error}")))
                .ok();
        }
    }
}

/// Runs each job when it is due, until a signal says to stop.
pub fn serve(mut jobs: Vec<Job>, mut clock: Clock, mut limit: Option<Limit>) -> Result<()> {
    let (program, mut waiter) = (Program::current()?, Waiter::new()?);
    let mut wake = Wake::Other;
    while !matches!(wake, Wake::Stop) {
        let (now, mut a_run_ended) = (clock.now(), false);
        for job in &mut jobs {
            let advanced = job.reap(now, false).and_then(|ended| {
                a_run_ended |= ended;
                job.start_if_due(&program, now)
            });
            // A full disk or a lost mount may pass.
            if let Err(error) = advanced {
                job.announce(format!("error: {error}"));
            }
        }
        limit.iter_mut().for_each(|limit| limit.advance(&program, a_run_ended));
        if let Wake::Message(_) = wake {
            println!("{}", children(&mut jobs, &mut limit).len());
        }
        wake = clock.wait(&mut waiter, jobs.iter().filter_map(|job| job.next).min());
    }
    waiter.wind_up(children(&mut jobs, &mut limit));
    jobs.iter_mut().try_for_each(|job| job.reap(clock.now(), true).map(drop))
}

fn children<'a>(jobs: &'a mut [Job], limit: &'a mut Option<Limit>) -> Vec<&'a mut Child> {
    let cleaning = limit.as_mut().and_then(|limit| limit.child.as_mut());
    jobs.iter_mut().filter_map(Job::child).chain(cleaning).collect()
}
