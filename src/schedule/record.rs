//! What schedulers remember of one pipeline. It lies in the cache, where all of them find it.

use std::{
    collections::VecDeque,
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use termflow_cache::Digest;

use crate::{
    error::{At, Diagnostic, Result},
    pipeline::Schedule,
};

const KEPT_FIRINGS: usize = 100;
/// A clock that goes back by more than this was wrong, and is not waited for.
const MAX_CLOCK_STEP: SignedDuration = SignedDuration::from_hours(3);

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The last one that could be read, which stays in force while the file is broken.
    pub schedule: Option<Schedule>,
    /// Nothing up to this moment is still due.
    settled: Timestamp,
    /// Oldest first.
    pub firings: VecDeque<Firing>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Firing {
    pub due: Timestamp,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub state: State,
    /// The tally of its tasks, or the first line of its error.
    pub summary: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Running,
    Done,
    Failed,
    Interrupted,
}

impl Record {
    /// Takes the schedule that the file has now. New times count from `now`, so none lies in the past.
    pub fn adopt(&mut self, schedule: Option<Schedule>, now: Timestamp) {
        let same = self
            .schedule
            .as_ref()
            .zip(schedule.as_ref())
            .is_some_and(|(old, new)| old.has_times_of(new));
        if (schedule.is_some() && !same) || self.settled.duration_since(now) > MAX_CLOCK_STEP {
            self.settled = now;
        }
        self.schedule = schedule;
    }

    /// For one who holds the lock: a run that is still marked as running was killed.
    pub fn note_killed_run(&mut self) {
        if let Some(last) = self.firings.back_mut().filter(|last| last.state == State::Running) {
            last.state = State::Interrupted;
        }
    }

    /// When the next run is due, which may be past. An interrupted one is due again.
    pub fn next(&self) -> Option<Timestamp> {
        let schedule = self.schedule.as_ref()?;
        let unfinished = self.firings.back().filter(|last| last.state == State::Interrupted);
        unfinished.map(|last| last.due).or_else(|| schedule.next_after(self.settled))
    }

    /// This one run stands for all that were due by `now`.
    pub fn begin(&mut self, due: Timestamp, now: Timestamp) {
        self.settled = self.settled.max(now);
        if self.firings.len() >= KEPT_FIRINGS {
            self.firings.pop_front();
        }
        let state = State::Running;
        self.firings.push_back(Firing {
            due,
            started: now,
            ended: None,
            state,
            summary: String::new(),
        });
    }

    pub fn end(&mut self, state: State, summary: &str, now: Timestamp) {
        if let Some(last) = self.firings.back_mut() {
            (last.state, last.summary, last.ended) = (state, summary.to_owned(), Some(now));
        }
    }

    /// A moment as the schedule's clock shows it.
    pub fn shown(&self, time: Timestamp) -> String {
        let system = || time.to_zoned_datetime(jiff::tz::TimeZone::system());
        let local = self.schedule.as_ref().map_or_else(system, |schedule| schedule.local(time));
        local.strftime("%F %T %Z").to_string()
    }
}

/// The folder of one record, with its lock and its logs. It is used without the store's own lock,
/// which an idle scheduler must not hold against clean-up.
pub struct Folder(PathBuf);

impl Folder {
    pub fn new(store_root: &Path, name: Digest) -> Self {
        Self(store_root.join(format!("schedules/{name:.32}")))
    }

    pub fn log(&self) -> PathBuf {
        self.0.join("latest.log")
    }

    pub fn failure_log(&self) -> PathBuf {
        self.0.join("failed.log")
    }

    fn record(&self) -> PathBuf {
        self.0.join("record.json")
    }

    /// The sole right to change the record and to run the pipeline, unless another has it.
    pub fn try_lock(&self) -> Result<Option<File>> {
        let path = self.0.join("lock");
        fs::create_dir_all(&self.0).at(&self.0)?;
        let file = File::options().read(true).append(true).create(true).open(&path).at(&path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).at(&path),
        }
    }

    /// A record that is missing or damaged starts anew.
    pub fn load(&self) -> Result<Record> {
        match fs::read(self.record()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Record::default()),
            bytes => Ok(serde_json::from_slice(&bytes.at(&self.record())?).unwrap_or_default()),
        }
    }

    pub fn save(&self, record: &Record) -> Result<()> {
        let bytes = serde_json::to_vec(record).map_err(Diagnostic::system)?;
        let draft = self.0.join("record.json~");
        File::create(&draft)
            .and_then(|mut file| file.write_all(&bytes).and_then(|()| file.sync_all()))
            .and_then(|()| fs::rename(&draft, self.record()))
            .at(&self.record())
    }
}
