//! One pipeline on its schedule.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
};

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use termflow_cache::Digest;

use super::{
    process::{self, Program},
    record::{Folder, Record, State},
};
use crate::{
    error::{At, Diagnostic, Error, Result},
    pipeline::{Schedule, Setting, read_schedule},
    run::say,
};

/// An `on_failure` that hangs must not hold up the schedule.
const ALARM_LIMIT: SignedDuration = SignedDuration::from_mins(5);
const ERROR_LINES: usize = 25;
const ERROR_LINE_CHARACTERS: usize = 400;

pub struct Job {
    pub pipeline: PathBuf,
    settings: Vec<Setting>,
    /// Its position on the command line.
    number: usize,
    folder: Folder,
    active: Option<Active>,
    /// When it is due, as far as this scheduler knows.
    pub next: Option<Timestamp>,
    /// What was said last about its coming run, so that each change is said once.
    outlook: String,
}

/// A run, or the `on_failure` command after it.
struct Active {
    child: Child,
    lock: File,
    record: Record,
    /// Set for `on_failure`.
    deadline: Option<Timestamp>,
}

impl Job {
    /// Schedulers share a record if they give the same file the same `settings` and `out`.
    pub fn new(
        store_root: &Path,
        number: usize,
        pipeline: &Path,
        settings: &[Setting],
        out: Option<&Path>,
    ) -> Result<Self> {
        let missing = |error| {
            Error::Invalid(
                Diagnostic::io(pipeline, error).hint("give the path of a pipeline's YAML file"),
            )
        };
        let real = pipeline.canonicalize().map_err(missing)?;
        let out = out.map(|out| std::path::absolute(out).at(out)).transpose()?;
        let name = Digest::of_json(&(
            real.to_string_lossy(),
            settings,
            out.as_ref().map(|out| out.to_string_lossy()),
        ))?;
        let job = Self {
            pipeline: pipeline.to_owned(),
            settings: settings.to_vec(),
            number,
            folder: Folder::new(store_root, name),
            active: None,
            next: None,
            outlook: String::new(),
        };
        // A restart must not fail on an edit that a running scheduler would have outlived.
        let known = job.folder.load()? != Record::default();
        match job.schedule() {
            Ok(None) if !known => Err(Error::invalid(
                format!("`{}` has no `schedule`", pipeline.display()),
                r#"add `schedule: {cron: "30 2 * * *"}`"#,
            )),
            Err(error) if !known => Err(error),
            _ => Ok(job),
        }
    }

    fn schedule(&self) -> Result<Option<Schedule>> {
        read_schedule(&self.pipeline, &self.settings)
    }

    /// The record as a scheduler would see it now.
    pub fn record(&self, now: Timestamp) -> Result<Record> {
        let is_idle = self.folder.try_lock()?;
        let mut record = self.folder.load()?;
        if is_idle.is_some() {
            record.note_killed_run();
        }
        match self.schedule() {
            Ok(schedule) => record.adopt(schedule, now),
            Err(error) => self.say(format!("error: {error}")),
        }
        Ok(record)
    }

    pub fn child(&mut self) -> Option<&mut Child> {
        self.active.as_mut().map(|active| &mut active.child)
    }

    fn say(&self, line: impl std::fmt::Display) {
        say(format!("{}: {line}", self.pipeline.display()));
    }

    pub fn announce(&mut self, outlook: String) {
        if outlook != self.outlook {
            self.say(&outlook);
            self.outlook = outlook;
        }
    }

    /// Starts a run if one is due, and none is under way here or in another scheduler.
    pub fn start_if_due(&mut self, program: &Program, now: Timestamp) -> Result<()> {
        self.next = None;
        if self.active.is_some() {
            return Ok(());
        }
        let Some(lock) = self.folder.try_lock()? else { return Ok(()) };
        let stored = self.folder.load()?;
        let mut record = stored.clone();
        record.note_killed_run();
        let broken = self.schedule().map(|schedule| record.adopt(schedule, now)).err();
        let due = record.next().filter(|due| *due <= now);
        due.into_iter().for_each(|due| record.begin(due, now));
        if record != stored {
            self.folder.save(&record)?;
        }
        let Some(due) = due else {
            self.next = record.next();
            let coming = self.next.map_or("no run is to come".to_owned(), |next| {
                format!("next run at {}", record.shown(next))
            });
            self.announce(match broken {
                Some(error) => format!("{coming}, which fails unless this is mended: {error}"),
                None => coming,
            });
            return Ok(());
        };
        self.say(format!("starting the run of {}", record.shown(due)));
        match self.spawn(program, &lock, &record) {
            Ok(child) => {
                self.active = Some(Active { child, lock, record, deadline: None });
                Ok(())
            }
            Err(error) => self.fail(lock, record, &format!("error: {error}"), now),
        }
    }

    fn spawn(&self, program: &Program, lock: &File, record: &Record) -> Result<Child> {
        let path = self.folder.log();
        let log = File::create(&path).at(&path)?;
        let mut command = program.again(self.number);
        // With a share in the lock, the run cannot be overlapped even in the moment of a kill.
        command.stdin(lock.try_clone().at(&path)?).stdout(Stdio::null()).stderr(log);
        // `${run.date}` is the schedule's date.
        command.envs(
            record.schedule.iter().flat_map(|schedule| &schedule.timezone).map(|zone| ("TZ", zone)),
        );
        command.spawn().at(command.get_program().as_ref())
    }

    /// Records a run that has ended, and returns whether there was one.
    pub fn reap(&mut self, now: Timestamp, stopping: bool) -> Result<bool> {
        let Some(mut active) = self.active.take() else { return Ok(false) };
        let Some(status) = active.child.try_wait().map_err(Diagnostic::system)? else {
            if active.deadline.is_some_and(|deadline| deadline <= now) {
                process::send(&active.child, Signal::KILL);
            }
            self.active = Some(active);
            return Ok(false);
        };
        let Active { lock, mut record, deadline, .. } = active;
        if deadline.is_some() {
            if !status.success() {
                self.say(format!("`on_failure` ended with {status}"));
            }
            return Ok(false);
        }
        if status.success() || stopping {
            let state = if status.success() { State::Done } else { State::Interrupted };
            let summary = log_lines(&self.folder.log()).last().unwrap_or_default();
            self.say(&summary);
            record.end(state, &summary, now);
            self.folder.save(&record)?;
        } else {
            self.fail(lock, record, &error_in(&self.folder.log(), status), now)?;
        }
        Ok(true)
    }

    fn fail(&mut self, lock: File, mut record: Record, error: &str, now: Timestamp) -> Result<()> {
        self.say(error);
        record.end(State::Failed, error.lines().next().unwrap_or_default(), now);
        // A full disk may be the very cause, and must not keep the alarm from sounding.
        let saved = self.folder.save(&record);
        let _ = fs::rename(self.folder.log(), self.folder.failure_log());
        if let Some(script) =
            record.schedule.as_ref().and_then(|schedule| schedule.on_failure.as_ref())
        {
            let folder = Path::new(".").join(self.pipeline.parent().unwrap_or(Path::new("")));
            let mut shell = process::in_own_group(Command::new("/bin/sh"));
            shell.args(["-ec", script]).current_dir(&folder).stdin(Stdio::null());
            shell.env("TERMFLOW_PIPELINE", std::path::absolute(&self.pipeline).at(&self.pipeline)?);
            shell.env("TERMFLOW_ERROR", error).env("TERMFLOW_LOG", self.folder.failure_log());
            let child = shell.spawn().at(&folder)?;
            self.active =
                Some(Active { child, lock, record, deadline: now.checked_add(ALARM_LIMIT).ok() });
        }
        saved
    }
}

/// Cut short and without NUL, since they go into the record and into a variable.
fn log_lines(log: &Path) -> impl Iterator<Item = String> + use<> {
    let lines = File::open(log).into_iter().flat_map(|file| BufReader::new(file).lines());
    let cut =
        |line: String| line.chars().filter(|&c| c != '\0').take(ERROR_LINE_CHARACTERS).collect();
    lines.map_while(Result::ok).map(cut)
}

/// A run's first error, with its indented details.
fn error_in(log: &Path, status: ExitStatus) -> String {
    let mut lines = log_lines(log).skip_while(|line| !line.starts_with("error"));
    let first = lines.next().unwrap_or_else(|| format!("error: the run ended with {status}"));
    let details = lines.take_while(|line| line.starts_with("  ")).take(ERROR_LINES);
    [first].into_iter().chain(details).collect::<Vec<_>>().join("\n")
}
