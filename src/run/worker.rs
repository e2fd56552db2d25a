//! The engine's side of the worker call.

use std::{
    collections::BTreeMap,
    env,
    fs::{self, File},
    io::{self, BufRead, BufReader, Lines, Write},
    path::PathBuf,
    process::ChildStdout,
};

use termflow_api::{
    Inputs, Outputs,
    worker::{Call, Parcels, Reply},
};
use termflow_cache::Store;

use super::{
    attempt::Job,
    guard::Launch,
    machine::Share,
    process::{Guards, Process, Watchdog, with_log},
};
use crate::{
    error::{At, Diagnostic, Result},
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

pub struct Worker {
    program: PathBuf,
    process: Process,
    replies: Lines<BufReader<ChildStdout>>,
    /// Its standard error since its last task.
    log: PathBuf,
    /// What it said first, which is read when a task needs it.
    ready: Option<Ready>,
    /// Whether its present task has called it.
    called: bool,
}

struct Ready {
    device: String,
    code: BTreeMap<String, String>,
}

impl Worker {
    /// Returns before the worker is ready.
    pub fn start(store: &Store, guards: &Guards, share: &Share) -> Result<Self> {
        let program =
            tuned_worker().map_or_else(env::current_exe, Ok).map_err(Diagnostic::system)?;
        let log = store.temporary_path()?;
        File::create_new(&log).at(&log)?;
        let own = share.variables().into_iter().map(|(name, value)| (name.into(), value.into()));
        let mut process = guards.start(&Launch {
            program: program.clone().into(),
            arguments: vec!["worker".into()],
            variables: env::vars_os().chain(own).collect(),
            log: log.clone().into(),
            converses: true,
            ..Launch::default()
        })?;
        let stdout = process.guard().and_then(|guard| guard.stdout.take());
        let stdout = stdout.ok_or_else(|| Diagnostic::system("the worker has no output"))?;
        let replies = BufReader::new(stdout).lines();
        Ok(Self { program, process, replies, log, ready: None, called: false })
    }

    pub fn is_alive(&mut self) -> bool {
        self.process.guard().is_some_and(|guard| matches!(guard.try_wait(), Ok(None)))
    }

    /// After an error, the worker is not to be used again.
    pub fn call(
        &mut self,
        job: &Job,
        builtin: &Builtin,
        inputs: &Inputs,
    ) -> Result<Outputs, Diagnostic> {
        let mut watchdog = self.process.watch(job.deadline);
        let outputs = match self.converse(job, builtin, inputs).transpose() {
            None => return Err(self.ended(job, &mut watchdog)),
            _ if watchdog.stop() => Err(job.timed_out()),
            Some(outputs) => outputs,
        };
        // The failure matters more than a log that could not be saved.
        outputs.inspect_err(|_| drop(self.save_log(job)))
    }

    /// `None` if the worker ended.
    fn converse(
        &mut self,
        job: &Job,
        builtin: &Builtin,
        inputs: &Inputs,
    ) -> Result<Option<Outputs>, Diagnostic> {
        let call = Call {
            stage: builtin.kind.name.to_owned(),
            parameters: builtin.parameters.clone(),
            inputs: Parcels::pack(inputs, job.scratch, "input")?,
            scratch: job.scratch.to_owned(),
            checkpoints: job.claim.checkpoints(),
        };
        if self.ready.is_none()
            && let Some(Reply::Ready { device, code }) = self.reply()
        {
            self.ready = Some(Ready { device, code });
        }
        let Some(Ready { device, code }) = &self.ready else { return Ok(None) };
        if code.get(builtin.kind.name).is_none_or(|code| code != builtin.kind.code) {
            let program = self.program.display();
            return Err(Diagnostic::input(format!(
                "`{program}` was built from other code than this termflow"
            ))
            .hint(
                "rebuild it with `stages/torch/install`, or do without it: TERMFLOW_WORKER=flex",
            ));
        }
        if !std::mem::replace(&mut self.called, true) {
            job.line.note(format!("on {device}"));
        }
        if !self.send(Some(&call))? {
            return Ok(None);
        }
        while let Some(reply) = self.reply() {
            match reply {
                Reply::Event(event) => job.line.event(event),
                Reply::Finished(outputs) => return outputs?.unpack().map(Some),
                Reply::Ready { .. } => {}
            }
        }
        Ok(None)
    }

    /// Whether the worker still listens.
    fn send(&mut self, call: Option<&Call>) -> Result<bool, Diagnostic> {
        let line = serde_json::to_string(&call).map_err(Diagnostic::system)?;
        let stdin = self.process.guard().and_then(|guard| guard.stdin.as_mut());
        Ok(stdin.is_some_and(|stdin| writeln!(stdin, "{line}").is_ok()))
    }

    fn reply(&mut self) -> Option<Reply> {
        // Native libraries sometimes print to standard output.
        self.replies
            .by_ref()
            .map_while(Result::ok)
            .find_map(|line| serde_json::from_str(&line).ok())
    }

    fn ended(&mut self, job: &Job, watchdog: &mut Watchdog) -> Diagnostic {
        let failure = self.process.wait(watchdog, "the worker", || job.timed_out()).err();
        let failure =
            failure.unwrap_or_else(|| Diagnostic::system("the worker ended without a result"));
        match self.save_log(job) {
            Ok(()) => with_log(failure, job.claim.log_path()),
            Err(_) => failure,
        }
    }

    /// Moves what it has printed to the task's log.
    fn save_log(&self, job: &Job) -> Result<()> {
        let mut printed = File::options().read(true).write(true).open(&self.log).at(&self.log)?;
        if printed.metadata().at(&self.log)?.len() == 0 {
            // An earlier attempt may have left one.
            let _ = fs::remove_file(job.claim.log_path());
            return Ok(());
        }
        io::copy(&mut printed, &mut job.claim.create_log()?).at(job.claim.log_path())?;
        printed.set_len(0).at(&self.log)
    }

    /// Makes the worker forget its task. Returns the device, if the task computed anything.
    pub fn end_task(&mut self, job: &Job) -> Result<Option<String>> {
        if !std::mem::take(&mut self.called) {
            return Ok(None);
        }
        self.send(None)?;
        self.save_log(job)?;
        Ok(self.ready.as_ref().map(|ready| ready.device.clone()))
    }

    pub fn is_in_a_task(&self) -> bool {
        self.called
    }
}
