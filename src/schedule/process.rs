//! Each repeated run is a process of its own, so that no crash or leak in it reaches the next.

use std::{
    env,
    os::unix::process::CommandExt,
    path::PathBuf,
    process::{Child, Command},
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group, set_parent_process_death_signal};
use tokio::{
    runtime::Runtime,
    signal::unix::{self, SignalKind},
    sync::mpsc::Receiver,
};

use crate::error::{Diagnostic, Result};

/// Holds a child's number, and tells it to do one run rather than repeat runs itself.
pub const CHILD_VARIABLE: &str = "TERMFLOW_CHILD";

/// This program. Its path is taken once: after an upgrade, the kernel's has ` (deleted)` added.
pub struct Program(PathBuf);

impl Program {
    pub fn current() -> Result<Self> {
        Ok(Self(env::current_exe().map_err(Diagnostic::system)?))
    }

    pub fn command(&self) -> Command {
        in_own_group(Command::new(&self.0))
    }

    /// The call that started this process, with all of its options, as child `number`.
    pub fn again(&self, number: usize) -> Command {
        let mut command = self.command();
        command.args(env::args_os().skip(1)).env(CHILD_VARIABLE, number.to_string());
        command
    }
}

/// Ctrl-C then reaches only the parent, which passes it on once.
pub fn in_own_group(mut command: Command) -> Command {
    command.process_group(0);
    command
}

/// Makes a child share its parent's SIGKILL, so that it leaves no orphan.
pub fn end_with_parent() -> Result<()> {
    Ok(set_parent_process_death_signal(Some(Signal::KILL)).map_err(Diagnostic::system)?)
}

/// A group that is already gone needs no signal.
pub fn send(child: &Child, signal: Signal) {
    let _ = kill_process_group(Pid::from_child(child), signal);
}

pub enum Wake<T> {
    /// SIGINT, SIGTERM, or the end of the messages.
    Stop,
    Message(T),
    /// A child ended, or the time is up.
    Other,
}

pub struct Waiter {
    interrupt: unix::Signal,
    terminate: unix::Signal,
    child: unix::Signal,
    runtime: Runtime,
}

impl Waiter {
    pub fn new() -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Diagnostic::system)?;
        let listen =
            |kind| runtime.block_on(async { unix::signal(kind) }).map_err(Diagnostic::system);
        let (interrupt, terminate) =
            (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        Ok(Self { interrupt, terminate, child: listen(SignalKind::child())?, runtime })
    }

    pub fn wait<T>(&mut self, messages: Option<&mut Receiver<T>>, limit: Duration) -> Wake<T> {
        let message = async { Some(messages?.recv().await.map_or(Wake::Stop, Wake::Message)) };
        self.runtime.block_on(async {
            tokio::select! {
                biased;
                _ = self.interrupt.recv() => Wake::Stop,
                _ = self.terminate.recv() => Wake::Stop,
                _ = self.child.recv() => Wake::Other,
                Some(wake) = message => wake,
                () = tokio::time::sleep(limit) => Wake::Other,
            }
        })
    }

    /// Waits for a child to end. Returns whether it is time to stop instead.
    pub fn stops(&mut self) -> bool {
        matches!(self.wait::<()>(None, Duration::from_secs(1)), Wake::Stop)
    }

    /// Asks `children` to end, and waits for them. A further signal to stop kills them.
    pub fn wind_up(&mut self, mut children: Vec<&mut Child>) {
        let mut signal = Some(Signal::TERM);
        loop {
            children.retain_mut(|child| matches!(child.try_wait(), Ok(None)));
            if children.is_empty() {
                return;
            }
            if let Some(signal) = signal {
                children.iter().for_each(|child| send(child, signal));
            }
            signal = self.stops().then_some(Signal::KILL);
        }
    }
}
