//! `run --watch`. A file event only prompts a look at the files that the pipeline reads, so its own
//! outputs, the cache and files outside a `glob` start no run.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    process::Stdio,
    time::{Duration, Instant},
};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc::{self, Sender};

use super::process::{Program, Waiter, Wake};
use crate::{
    error::{Diagnostic, Result},
    pipeline::Plan,
    run::say,
    sources::{self, Location, Stamp},
};

/// Network file systems send no events, and a file that is still missing has no watch.
const LOOK_ANYWAY: Duration = Duration::from_secs(10);
/// Editors and `cp -r` write in bursts.
const QUIET: Duration = Duration::from_millis(200);
const LONGEST_BURST: Duration = Duration::from_secs(2);

/// What a pipeline reads, as it is now.
#[derive(Default, PartialEq)]
struct Survey {
    /// Each with whether all below it matters too.
    folders: BTreeSet<(PathBuf, bool)>,
    files: BTreeSet<(PathBuf, Stamp)>,
    errors: Vec<String>,
}

impl Survey {
    fn after(last: &Self, pipeline: &Path, plan: Result<Plan>, cache: &Path) -> Self {
        let mut survey = Self::default();
        survey.add(pipeline, &[], cache);
        match plan {
            Err(error) => {
                survey.errors.push(error.to_string());
                // The mistake may lie in any file that was read before.
                survey
                    .folders
                    .extend(last.folders.iter().filter(|(folder, _)| folder.is_dir()).cloned());
            }
            Ok(plan) => {
                plan.included_files().for_each(|file| survey.add(file, &[], cache));
                for source in plan.sources.keys() {
                    if let Location::Path(path) = &source.location {
                        survey.add(path, &source.globs, cache);
                    }
                }
            }
        }
        survey
    }

    fn add(&mut self, path: &Path, globs: &[Vec<String>], cache: &Path) {
        // An editor replaces a file by a rename, which only its folder's watch outlives.
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        self.folders.insert((Path::new(".").join(folder), path.is_dir()));
        match sources::stamps_of(path, globs, cache) {
            Ok(files) => self.files.extend(files),
            Err(error) => self.errors.push(error.to_string()),
        }
    }

    fn watcher(&self, events: Sender<()>) -> notify::Result<RecommendedWatcher> {
        let mut watcher =
            notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
                if !event.is_ok_and(|event| event.kind.is_access()) {
                    // A full channel has said it already.
                    let _ = events.try_send(());
                }
            })?;
        for (folder, below) in &self.folders {
            let mode = if *below { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
            watcher.watch(folder, mode)?;
        }
        Ok(watcher)
    }
}

/// Runs this call as a child, and again after each change, until a signal says to stop.
pub fn watch(
    pipeline: &Path,
    cache: &Path,
    load: impl Fn() -> Result<Plan>,
    quiet: bool,
) -> Result<()> {
    let (program, mut waiter) = (Program::current()?, Waiter::new()?);
    let (sender, mut events) = mpsc::channel(1);
    let (mut last, mut rounds, mut _watcher) = (Survey::default(), 0, None);
    loop {
        let survey = Survey::after(&last, pipeline, load(), cache);
        if survey == last {
            let (mut patience, mut burst) = (LOOK_ANYWAY, None);
            while burst.is_none_or(|start: Instant| start.elapsed() < LONGEST_BURST) {
                match waiter.wait(Some(&mut events), patience) {
                    Wake::Stop => return Ok(()),
                    Wake::Other => break,
                    Wake::Message(()) => {
                        (patience, burst) = (QUIET, burst.or(Some(Instant::now())))
                    }
                }
            }
            continue;
        }
        if survey.folders != last.folders {
            let slow =
                |error: &_| say(format!("note: changes may take 10 s to be noticed: {error}"));
            _watcher = survey.watcher(sender.clone()).inspect_err(slow).ok();
        }
        last = survey;

        let mut child =
            program.again(rounds).stdin(Stdio::null()).spawn().map_err(Diagnostic::system)?;
        while child.try_wait().map_err(Diagnostic::system)?.is_none() {
            if waiter.stops() {
                waiter.wind_up(vec![&mut child]);
                return Ok(());
            }
        }
        rounds += 1;
        if !quiet {
            say("watching for changes; Ctrl-C ends this");
        }
    }
}
