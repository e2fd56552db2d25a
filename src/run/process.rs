//! Child processes that cannot outlive the run, with their logs and time limits.
//!
//! Each child joins the process group of a guard: a shell that waits for a pipe from this process to
//! close, and then kills its group. The kernel closes the pipe however this process ends, so even
//! SIGKILL leaves no orphan, and there is no moment at which a child is unguarded.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{Read, Seek, SeekFrom},
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{Mutex, MutexGuard, PoisonError, mpsc},
    thread::{self, JoinHandle},
    time::Instant,
};

use rustix::process::{Pid, Signal, kill_process_group};

use super::attempt::Job;
use crate::error::{At, Diagnostic, Result};

pub const SHELL: &str = "/bin/sh";
const SHOWN_LOG_LINES: usize = 20;

#[derive(Default)]
pub struct Groups(Mutex<Pool>);

#[derive(Default)]
struct Pool {
    /// Guards are reused, so that a task costs one process and not two.
    idle: Vec<Child>,
    all: HashSet<Pid>,
    closed: bool,
}

impl Groups {
    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn guard(&self) -> std::io::Result<Child> {
        let mut pool = self.pool();
        if pool.closed {
            return Err(std::io::ErrorKind::Interrupted.into());
        }
        if let Some(guard) = pool.idle.pop() {
            return Ok(guard);
        }
        let mut command = Command::new(SHELL);
        command.args(["-c", "trap '' HUP INT TERM; read -r _; kill -9 0"]).process_group(0);
        let guard =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        pool.all.insert(Pid::from_child(&guard));
        Ok(guard)
    }

    /// Kills every child now, and lets no more start.
    pub fn close(&self) {
        let mut pool = self.pool();
        pool.closed = true;
        pool.all.drain().for_each(kill);
    }
}

/// A group that is already gone needs no killing.
fn kill(group: Pid) {
    let _ = kill_process_group(group, Signal::KILL);
}

pub struct Process<'a> {
    job: &'a Job<'a>,
    pub child: Child,
    /// `None` once it is back in the pool.
    guard: Option<Child>,
    /// Dropping the sender ends the thread, which tells whether it had to kill.
    watchdog: Option<(mpsc::Sender<()>, JoinHandle<bool>)>,
}

impl<'a> Process<'a> {
    /// Standard error goes to the task's log, and standard output too if `log_output`.
    pub fn start(job: &'a Job<'a>, mut command: Command, log_output: bool) -> Result<Self> {
        let log = job.claim.create_log()?;
        if log_output {
            command.stdout(log.try_clone().at(job.claim.log_path())?);
        }
        let guard = job.engine.groups.guard().at(SHELL.as_ref())?;
        let group = Pid::from_child(&guard);
        let child = command
            .stderr(log)
            .process_group(group.as_raw_pid())
            .spawn()
            .at(command.get_program().as_ref())?;
        let watchdog = job.deadline.map(|deadline| {
            let (sender, receiver) = mpsc::channel();
            let watch = move || {
                let late = receiver
                    .recv_timeout(deadline.saturating_duration_since(Instant::now()))
                    == Err(mpsc::RecvTimeoutError::Timeout);
                if late {
                    kill(group);
                }
                late
            };
            (sender, thread::spawn(watch))
        });
        Ok(Self { job, child, guard: Some(guard), watchdog })
    }

    /// `who` names the process in an error.
    pub fn wait(&mut self, who: &str) -> Result<()> {
        let status = self.child.wait().map_err(Diagnostic::system)?;
        let log = self.job.claim.log_path();
        let failure = match (self.stop_watchdog(), status.code(), status.signal()) {
            (true, ..) => self.job.timed_out(),
            (_, Some(0), _) => {
                self.job.engine.groups.pool().idle.extend(self.guard.take());
                if fs::metadata(log).is_ok_and(|log| log.len() == 0) {
                    fs::remove_file(log).at(log)?;
                }
                return Ok(());
            }
            (_, Some(137), _) | (_, _, Some(9)) => Diagnostic::system(format!(
                "{who} was killed, perhaps for lack of memory"
            ))
            .hint("reserve `memory` under `resources`, lower -j or the batch size, and run again"),
            _ => Diagnostic::system(format!("{who} ended with {status}")),
        };
        Err(with_log(failure, log).into())
    }

    fn stop_watchdog(&mut self) -> bool {
        self.watchdog.take().is_some_and(|(sender, thread)| {
            drop(sender);
            thread.join().unwrap_or(false)
        })
    }
}

impl Drop for Process<'_> {
    /// Whatever did not end well takes its whole group with it.
    fn drop(&mut self) {
        self.stop_watchdog();
        if let Some(mut guard) = self.guard.take() {
            let group = Pid::from_child(&guard);
            self.job.engine.groups.pool().all.remove(&group);
            kill(group);
            let _ = (self.child.kill(), self.child.wait(), guard.wait());
        }
    }
}

/// Adds the end of the log, and where the rest is.
pub fn with_log(mut failure: Diagnostic, log: &Path) -> Diagnostic {
    let mut bytes = Vec::new();
    let read = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(8192)))?;
        file.read_to_end(&mut bytes)
    });
    if read.is_ok_and(|length| length > 0) {
        let text = String::from_utf8_lossy(&bytes);
        if failure.hint.is_none() && (text.contains("No such file") || text.contains("not found")) {
            failure.hint = Some("a command starts in an empty folder: declare each file that it needs under `inputs`".to_owned());
        }
        let lines: Vec<&str> = text.lines().collect();
        lines[lines.len().saturating_sub(SHOWN_LOG_LINES)..]
            .iter()
            .for_each(|line| failure.message += &format!("\n  | {line}"));
        failure.message += &format!("\n  log: {}", log.display());
    }
    failure
}
