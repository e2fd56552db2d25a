//! Child processes that cannot outlive their task, with their logs and time limits. Each runs below
//! a [guard](super::guard), which ends it and its descendants when its socket closes.

use std::{
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write},
    net::Shutdown,
    os::{
        fd::OwnedFd,
        unix::{
            net::UnixStream,
            process::{CommandExt, ExitStatusExt},
        },
    },
    path::Path,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Mutex, Weak, mpsc},
    thread::{self, JoinHandle},
    time::Instant,
};

use super::{
    guard::{Answer, Launch},
    locked,
};
use crate::{
    error::{At, Diagnostic, Result},
    pipeline::Task,
};

/// This program, even if its file has been replaced since it started.
const THIS_PROGRAM: &str = "/proc/self/exe";
const SHOWN_LOG_LINES: usize = 20;

#[derive(Default, Clone)]
pub struct Guards(Arc<Mutex<Pool>>);

#[derive(Default)]
struct Pool {
    /// Guards are reused, so that a task costs one process and not two.
    idle: Vec<Guard>,
    sockets: Vec<Weak<UnixStream>>,
    closed: bool,
}

struct Guard {
    process: Child,
    socket: Arc<UnixStream>,
}

impl Drop for Guard {
    /// Returns once all below it have ended.
    fn drop(&mut self) {
        hang_up(&self.socket);
        let _ = self.process.wait();
    }
}

/// The guard can still answer. One that is already gone needs no telling.
fn hang_up(socket: &UnixStream) {
    let _ = socket.shutdown(Shutdown::Write);
}

impl Guards {
    pub fn start(&self, launch: &Launch) -> Result<Process> {
        let guard = self.guard(launch.converses).at(THIS_PROGRAM.as_ref())?;
        let request = serde_json::to_string(launch).map_err(Diagnostic::system)? + "\n";
        (&*guard.socket).write_all(request.as_bytes()).at(launch.program.as_ref())?;
        let program = launch.program.display().to_string();
        Ok(Process { guard: Some(guard), program, pool: (!launch.converses).then(|| self.clone()) })
    }

    fn guard(&self, converses: bool) -> io::Result<Guard> {
        let mut pool = locked(&self.0);
        if pool.closed {
            return Err(io::ErrorKind::Interrupted.into());
        }
        if !converses && let Some(guard) = pool.idle.pop() {
            return Ok(guard);
        }
        let (socket, theirs) = UnixStream::pair()?;
        let stream = || if converses { Stdio::piped() } else { Stdio::null() };
        let mut command = Command::new(THIS_PROGRAM);
        // In a group of its own, Ctrl-C reaches only the engine.
        command.arg0("task-guard").arg("guard").process_group(0);
        let process =
            command.stdin(stream()).stdout(stream()).stderr(OwnedFd::from(theirs)).spawn()?;
        let socket = Arc::new(socket);
        pool.sockets.retain(|socket| socket.strong_count() > 0);
        pool.sockets.push(Arc::downgrade(&socket));
        Ok(Guard { process, socket })
    }

    /// Has every child killed now, and lets no more start.
    pub fn close(&self) {
        let mut pool = locked(&self.0);
        pool.closed = true;
        pool.sockets
            .drain(..)
            .filter_map(|socket| socket.upgrade())
            .for_each(|socket| hang_up(&socket));
        pool.idle.clear();
    }
}

/// Dropping it kills it.
pub struct Process {
    /// `None` once it is back in the pool.
    guard: Option<Guard>,
    program: String,
    /// Where the guard goes if it can serve again.
    pool: Option<Guards>,
}

/// Kills a process at a deadline. Dropping the sender ends the thread, which tells whether it did.
pub struct Watchdog(Option<(mpsc::Sender<()>, JoinHandle<bool>)>);

impl Process {
    /// Its standard input and output are those of a child that converses, and it ends with that.
    pub fn guard(&mut self) -> Option<&mut Child> {
        self.guard.as_mut().map(|guard| &mut guard.process)
    }

    pub fn watch(&self, deadline: Option<Instant>) -> Watchdog {
        Watchdog(deadline.zip(self.guard.as_ref()).map(|(deadline, guard)| {
            let ((sender, receiver), socket) = (mpsc::channel(), guard.socket.clone());
            let watch = move || {
                let late = receiver
                    .recv_timeout(deadline.saturating_duration_since(Instant::now()))
                    == Err(mpsc::RecvTimeoutError::Timeout);
                if late {
                    hang_up(&socket);
                }
                late
            };
            (sender, thread::spawn(watch))
        }))
    }

    /// `who` names the process in an error, and `late` is the error for a deadline that has passed.
    pub fn wait(
        &mut self,
        watchdog: &mut Watchdog,
        who: &str,
        late: impl FnOnce() -> Diagnostic,
    ) -> Result<(), Diagnostic> {
        let mut line = String::new();
        if let Some(guard) = &self.guard {
            // A guard that was killed gives no answer.
            let _ = BufReader::new(&*guard.socket).read_line(&mut line);
        }
        if watchdog.stop() {
            return Err(late());
        }
        let status = match serde_json::from_str::<Answer>(&line) {
            Ok(Ok(status)) => ExitStatus::from_raw(status),
            Ok(Err(cause)) => return Err(Diagnostic::system(cause).at(&self.program)),
            Err(_) => {
                return Err(Diagnostic::system(format!(
                    "{who} was lost, since its guard was killed"
                )));
            }
        };
        if let Some(Guards(pool)) = &self.pool {
            locked(pool).idle.extend(self.guard.take());
        }
        match (status.code(), status.signal()) {
            (Some(0), _) => Ok(()),
            (Some(137), _) | (_, Some(9)) => Err(Diagnostic::system(format!(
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

pub fn timed_out(task: &Task) -> Diagnostic {
    let limit = humantime::format_duration(task.resources.timeout.unwrap_or_default());
    Diagnostic::system(format!("timed out after {limit}")).hint("raise `timeout` under `resources`")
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
