//! The engine's side of the worker call.

use std::{
    env,
    io::{BufRead, BufReader, Lines, Write},
    path::PathBuf,
    process::{ChildStdout, Command, Stdio},
};

use termflow_api::{
    Inputs, Outputs,
    worker::{Call, Parcels, Reply},
};

use super::{attempt::Job, process::Process};
use crate::{
    error::{Diagnostic, Error, Result},
    pipeline::Builtin,
};

const TUNED_WORKER: &str = "termflow-torch";

/// The tuned worker, if it is installed and wanted. Otherwise this program is its own worker.
pub fn tuned_worker() -> Option<PathBuf> {
    if let Some(chosen) = env::var_os("TERMFLOW_WORKER").filter(|chosen| !chosen.is_empty()) {
        return (chosen != "flex").then(|| chosen.into());
    }
    let beside = env::current_exe().ok().map(|program| program.with_file_name(TUNED_WORKER));
    let path = env::var_os("PATH").unwrap_or_default();
    beside
        .into_iter()
        .chain(env::split_paths(&path).map(|folder| folder.join(TUNED_WORKER)))
        .find(|worker| worker.is_file())
}

pub struct Worker<'a> {
    job: &'a Job<'a>,
    builtin: &'a Builtin,
    process: Process<'a>,
    replies: Lines<BufReader<ChildStdout>>,
    device: String,
}

impl<'a> Worker<'a> {
    pub fn start(job: &'a Job<'a>, builtin: &'a Builtin) -> Result<Self> {
        let program =
            tuned_worker().map_or_else(env::current_exe, Ok).map_err(Diagnostic::system)?;
        let mut command = Command::new(&program);
        command
            .arg("worker")
            .envs(job.grant.variables())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        let mut process = Process::start(job, command, false)?;
        let stdout = process
            .child
            .stdout
            .take()
            .ok_or_else(|| Diagnostic::system("the worker has no output"))?;
        let mut worker = Self {
            job,
            builtin,
            process,
            replies: BufReader::new(stdout).lines(),
            device: String::new(),
        };
        match worker.reply()? {
            Reply::Ready { device, code }
                if code.get(builtin.kind.name).is_some_and(|code| code == builtin.kind.code) =>
            {
                job.line.note(format!("on {device}"));
                Ok(Self { device, ..worker })
            }
            _ => Err(Diagnostic::input(format!(
                "`{}` was built from other code than this termflow",
                program.display()
            ))
            .hint("rebuild it with `stages/torch/install`, or do without it: TERMFLOW_WORKER=flex")
            .into()),
        }
    }

    pub fn call(&mut self, inputs: &Inputs) -> Result<Outputs> {
        let call = Call {
            stage: self.builtin.kind.name.to_owned(),
            parameters: self.builtin.parameters.clone(),
            inputs: Parcels::pack(inputs, self.job.scratch, "input")?,
            scratch: self.job.scratch.to_owned(),
            checkpoints: self.job.claim.checkpoints(),
        };
        let line = serde_json::to_string(&call).map_err(Diagnostic::system)?;
        if self.process.child.stdin.as_mut().is_none_or(|stdin| writeln!(stdin, "{line}").is_err())
        {
            return Err(self.ended());
        }
        loop {
            match self.reply()? {
                Reply::Event(event) => self.job.line.event(event),
                Reply::Finished(outputs) => return Ok(outputs?.unpack()?),
                Reply::Ready { .. } => {}
            }
        }
    }

    fn reply(&mut self) -> Result<Reply> {
        // Native libraries sometimes print to standard output.
        let reply = self
            .replies
            .by_ref()
            .map_while(Result::ok)
            .find_map(|line| serde_json::from_str(&line).ok());
        reply.ok_or_else(|| self.ended())
    }

    fn ended(&mut self) -> Error {
        self.process
            .wait("the worker")
            .err()
            .unwrap_or_else(|| Diagnostic::system("the worker ended without a result").into())
    }

    /// Returns the device that it ran on.
    pub fn finish(mut self) -> Result<String> {
        self.process.wait("the worker")?;
        Ok(self.device)
    }
}
