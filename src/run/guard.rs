//! The process between the engine and each of its children, which sees that no descendant outlives
//! its task.
//!
//! It is a subreaper (see prctl(2)), so it becomes the parent of every orphan below it, whatever
//! group or session that has made for itself. Its standard error is a socket to the engine. The
//! kernel closes the other end however the engine ends, so even SIGKILL leaves nothing running.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    os::{
        fd::AsFd,
        unix::{net::UnixStream, process::CommandExt},
    },
    path::PathBuf,
    process::Command,
    sync::{Arc, Mutex, mpsc},
    thread,
};

use rustix::process::{Pid, Signal, WaitOptions, getpid, kill_process, set_child_subreaper, wait};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::{locked, masked::Masked};

/// A program to run. The guard answers with its raw status, or with why it could not start.
#[derive(Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    /// All that it sees.
    pub variables: Vec<(OsString, OsString)>,
    pub folder: Option<OsString>,
    /// The file that its output is added to.
    pub log: OsString,
    /// Texts that must not reach the log.
    pub secrets: Vec<String>,
    /// It talks to the engine through the guard's standard input and output. The guard then ends
    /// with it, so that the engine sees them close.
    pub converses: bool,
}

pub type Answer = Result<i32, String>;

enum Child {
    None,
    Running(Pid),
    /// The engine has hung up.
    Unwanted,
}

pub fn serve() -> io::Result<()> {
    set_child_subreaper(Some(getpid()))?;
    // So that `pkill -9 termflow` spares it, and it can clean up.
    let _ = fs::write("/proc/self/comm", "task-guard");
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::default())?;
    }
    let mut engine = UnixStream::from(io::stderr().as_fd().try_clone_to_owned()?);
    let (child, (launches, requested)) = (Arc::new(Mutex::new(Child::None)), mpsc::channel());
    let (requests, watched) = (BufReader::new(engine.try_clone()?), child.clone());
    thread::spawn(move || {
        for launch in
            requests.lines().map_while(|line| serde_json::from_str::<Launch>(&line.ok()?).ok())
        {
            let _ = launches.send(launch);
        }
        if let Child::Running(pid) = std::mem::replace(&mut *locked(&watched), Child::Unwanted) {
            let _ = kill_process(pid, Signal::KILL);
        }
    });
    for launch in requested {
        let answer: Answer = run(&launch, &child).map_err(|error| error.to_string());
        engine.write_all(format!("{}\n", serde_json::to_string(&answer)?).as_bytes())?;
        if launch.converses {
            break;
        }
    }
    Ok(())
}

fn run(launch: &Launch, child: &Mutex<Child>) -> io::Result<i32> {
    let mut command = Command::new(&launch.program);
    command.args(&launch.arguments).env_clear().envs(launch.variables.iter().cloned());
    // In a group of its own, a script's `kill 0` does not reach the guard.
    command
        .current_dir(launch.folder.as_ref().map_or(PathBuf::from("."), PathBuf::from))
        .process_group(0);
    let log = File::options().append(true).create(true).open(&launch.log)?;
    let (output, copier) = if launch.secrets.is_empty() {
        (log.into(), None)
    } else {
        let ((mut printed, output), mut log) = (io::pipe()?, Masked::new(log, &launch.secrets));
        (
            std::os::fd::OwnedFd::from(output),
            Some(thread::spawn(move || {
                io::copy(&mut printed, &mut log).and_then(|_| log.finish())
            })),
        )
    };
    if !launch.converses {
        command.stdout(output.try_clone()?);
    }
    command.stderr(output);

    let pid = {
        let mut child = locked(child);
        if matches!(*child, Child::Unwanted) {
            return Err(io::ErrorKind::Interrupted.into());
        }
        let pid = Pid::from_child(&command.spawn()?);
        *child = Child::Running(pid);
        pid
    };
    // It holds the pipe's end open.
    drop(command);
    let status = loop {
        match wait(WaitOptions::empty()) {
            Ok(Some((ended, status))) if ended == pid => break status.as_raw(),
            Ok(_) | Err(rustix::io::Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    };
    if let running @ Child::Running(_) = &mut *locked(child) {
        *running = Child::None;
    }
    if kill_descendants()
        && let Some(Ok(copied)) = copier.map(thread::JoinHandle::join)
    {
        copied?;
    }
    Ok(status)
}

/// Each one that is killed hands its own children over. False if one may not be killed.
fn kill_descendants() -> bool {
    loop {
        match wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => {
                if children().filter(|&child| kill_process(child, Signal::KILL).is_ok()).count()
                    == 0
                {
                    return false;
                }
                let _ = wait(WaitOptions::empty());
            }
            Err(_) => return true,
        }
    }
}

fn children() -> impl Iterator<Item = Pid> {
    let own = std::process::id().to_string();
    fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(move |entry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let status = fs::read(entry.path().join("stat")).ok()?;
        // The name, which may hold anything, is followed by the state and the parent.
        (String::from_utf8_lossy(&status).rsplit_once(") ")?.1.split(' ').nth(1)? == own)
            .then_some(pid)
    })
}
