use std::{
    any::Any,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// How far a long task has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub step: u64,
    pub steps: u64,
    pub loss: Option<f64>,
    pub tokens_per_second: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Event {
    Progress(Progress),
    /// A line that the user should see, such as a dev score or a count of what was skipped.
    Note(String),
}

/// What a running task can use besides its inputs. All chunks of a task share one.
pub struct Context {
    scratch: PathBuf,
    checkpoints: PathBuf,
    report: Box<dyn Fn(Event) + Send + Sync>,
    prepared: Mutex<Option<Arc<dyn Any + Send + Sync>>>,
}

impl Context {
    pub fn new(
        scratch: PathBuf,
        checkpoints: PathBuf,
        report: impl Fn(Event) + Send + Sync + 'static,
    ) -> Self {
        Self { scratch, checkpoints, report: Box::new(report), prepared: Mutex::new(None) }
    }

    /// A new folder for a `Folder` output.
    pub fn output_folder(&self, port: &str) -> Result<PathBuf> {
        created(&self.scratch.join(port))
    }

    /// A folder that outlives a crash: the next attempt at the same key finds what was left there.
    /// Write a checkpoint under another name, sync it, then rename it.
    pub fn checkpoint_folder(&self) -> Result<PathBuf> {
        created(&self.checkpoints)
    }

    pub fn progress(&self, progress: Progress) {
        (self.report)(Event::Progress(progress));
    }

    pub fn note(&self, note: impl Into<String>) {
        (self.report)(Event::Note(note.into()));
    }

    /// Prepares one value, such as a loaded model, for all chunks of the task.
    pub fn once<T: Any + Send + Sync>(
        &self,
        prepare: impl FnOnce() -> Result<T>,
    ) -> Result<Arc<T>> {
        let mut prepared = self.prepared.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = prepared.clone().and_then(|value| value.downcast().ok()) {
            return Ok(value);
        }
        let value = Arc::new(prepare()?);
        *prepared = Some(value.clone());
        Ok(value)
    }
}

fn created(folder: &Path) -> Result<PathBuf> {
    std::fs::create_dir_all(folder).map_err(|error| Error::io(folder, error))?;
    Ok(folder.to_owned())
}
