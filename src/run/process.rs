//! Child processes that cannot outlive the run, with their logs and time limits.
//!
//! Each child joins the process group of a guard: a shell that waits for a pipe from this process to
//! close, and then kills its group. The kernel closes the pipe however this process ends, so even
//! SIGKILL leaves no orphan, and there is no moment at which a child is unguarded.

use std::{
    collections::HashSet,
    fs::File,
    io::{Read, Seek, SeekFrom},
    os::unix::process::{CommandExt, ExitStatusExt},
    path::Path,
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex, mpsc},
    thread::{self, JoinHandle},
    time::Instant,
};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{attempt::Job, locked};
use crate::error::{At, Diagnostic, Result};

pub const SHELL: &str = "/bin/sh";
const SHOWN_LOG_LINES: usize = 20;

#[derive(Default, Clone)]
pub struct Groups(Arc<Mutex<Pool>>);

#[derive(Default)]
struct Pool {
    /// Guards are reused, so that a task costs one process and not two.
    idle: Vec<Child>,
    all: HashSet<Pid>,
    closed: bool,
}

impl Groups {
    pub fn start(&self, mut command: Command) -> Result<Process> {
        let guard = self.guard().at(SHELL.as_ref())?;
        let group = Pid::from_child(&guard);
        match command.process_group(group.as_raw_pid()).spawn() {
            Ok(child) => Ok(Process { child, group, guard: Some(guard), groups: self.clone() }),
            Err(error) => {
                locked(&self.0).idle.push(guard);
                Err(error).at(command.get_program().as_ref())
            }
        }
    }

    fn guard(&self) -> std::io::Result<Child> {
        let mut pool = locked(&self.0);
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
        let mut pool = locked(&self.0);
        pool.closed = true;
        pool.all.drain().for_each(kill);
        pool.idle.drain(..).for_each(|mut guard| drop(guard.wait()));
    }
}

/// A group that is already gone needs no killing.
fn kill(group: Pid) {
    let _ = kill_process_group(group, Signal::KILL);
}

pub struct Process {
    pub child: Child,
    group: Pid,
    /// `None` once it is back in the pool.
    guard: Option<Child>,
    groups: Groups,
}

/// Kills a process at a deadline. Dropping the sender ends the thread, which tells whether it did.
pub struct Watchdog(Option<(mpsc::Sender<()>, JoinHandle<bool>)>);

impl Process {
    pub fn watch(&self, deadline: Option<Instant>) -> Watchdog {
        let group = self.group;
        Watchdog(deadline.map(|deadline| {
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
        }))
    }

    /// `who` names the process in an error.
    pub fn wait(
        &mut self,
        job: &Job,
        watchdog: &mut Watchdog,
        who: &str,
    ) -> Result<(), Diagnostic> {
        let status = self.child.wait().map_err(Diagnostic::system)?;
        match (watchdog.stop(), status.code(), status.signal()) {
            (true, ..) => Err(job.timed_out()),
            (_, Some(0), _) => {
                locked(&self.groups.0).idle.extend(self.guard.take());
                Ok(())
            }
            (_, Some(137), _) | (_, _, Some(9)) => Err(Diagnostic::system(format!(
                "{who} was killed, perhaps for lack of memory"
            ))
            .hint("reserve `memory` under `resources`, lower -j or the batch size, and run again")),
            _ => Err(Diagnostic::system(format!("{who} ended with {status}"))),
        }
    }
}

impl Watchdog {
    /// Whether it had to kill.
    pub fn stop(&mut self) -> bool {
        self.0.take().is_some_and(|(sender, thread)| {
            drop(sender);
            thread.join().unwrap_or(false)
        })
    }
}

impl Drop for Process {
    /// Whatever did not end well takes its whole group with it.
    fn drop(&mut self) {
        if let Some(mut guard) = self.guard.take() {
            locked(&self.groups.0).all.remove(&self.group);
            kill(self.group);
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
