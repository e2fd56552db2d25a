//! Progress on standard error: bars on a terminal, plain lines elsewhere.

use std::{
    collections::HashSet,
    io::{self, IsTerminal, Write},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use indicatif::{HumanDuration, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressStyle};
use termflow_api::{Event, Progress};

use super::locked;
use crate::{error::Error, history::TaskLog};

/// How often a log file hears from a long task.
const PLAIN_INTERVAL: Duration = Duration::from_secs(30);

/// Writes a line to standard error in one piece. Nobody could be told if that failed.
pub fn say(line: impl std::fmt::Display) {
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

#[derive(Clone)]
pub struct Reporter {
    bars: Option<(MultiProgress, ProgressBar)>,
    quiet: bool,
    finished: Arc<AtomicBool>,
    /// The lines that are said only once, however many tasks have them.
    said: Arc<Mutex<HashSet<String>>>,
}

impl Reporter {
    pub fn new(running: bool, tasks: usize) -> Self {
        let bars = (running && io::stderr().is_terminal())
            .then(MultiProgress::new)
            .filter(|bars| !bars.is_hidden())
            .map(|bars| {
                let total = bars.add(
                    ProgressBar::new(tasks as u64)
                        .with_style(style("{pos} of {len} tasks, {elapsed}")),
                );
                total.enable_steady_tick(Duration::from_secs(1));
                (bars, total)
            });
        Self { bars, quiet: false, finished: Arc::default(), said: Arc::default() }
    }

    /// A `quiet` one says only what went wrong, or what the user must know.
    pub fn of_run(quiet: bool, running: bool, tasks: usize) -> Self {
        Self { quiet, ..Self::new(running && !quiet, tasks) }
    }

    pub fn progress(&self, line: String) {
        if !self.quiet {
            self.line(line);
        }
    }

    pub fn line(&self, line: String) {
        match &self.bars {
            _ if self.finished.load(Ordering::Relaxed) => {}
            Some((bars, _)) => bars.suspend(|| say(line)),
            None => say(line),
        }
    }

    pub fn start(&self, id: &str, reason: &str) -> Arc<TaskLine> {
        self.progress(format!("run    {id}: {reason}"));
        let bar = self.bars.as_ref().map(|(bars, total)| {
            let bar = ProgressBar::no_length()
                .with_style(style("{spinner} {prefix} {elapsed}"))
                .with_prefix(id.to_owned());
            let bar = bars.insert_before(total, bar);
            bar.enable_steady_tick(Duration::from_millis(200));
            bar
        });
        let pace = Pace { documents: None, first: None, printed: Instant::now() };
        Arc::new(TaskLine {
            reporter: self.clone(),
            id: id.to_owned(),
            bar,
            pace: Mutex::new(pace),
            notes: Mutex::default(),
        })
    }

    pub fn progress_once(&self, line: String) {
        if locked(&self.said).insert(line.clone()) {
            self.progress(line);
        }
    }

    /// Also a quiet run shows these. A file's name must not steer the terminal.
    pub fn warn(&self, stage: &str, warning: &str) {
        let line = format!("warn   {stage}: {warning}").replace(char::is_control, " ");
        if locked(&self.said).insert(line.clone()) {
            self.line(line);
        }
    }

    pub fn failed(&self, id: &str, error: &Error) {
        self.line(format!("error  {id}: {error}"));
    }

    pub fn settled(&self) {
        self.bars.iter().for_each(|(_, total)| total.inc(1));
    }

    /// Clears the bars. Tasks that were interrupted say no more.
    pub fn finish(&self) {
        self.finished.store(true, Ordering::Relaxed);
        if let Some((bars, _)) = &self.bars {
            let _ = bars.clear();
            bars.set_draw_target(ProgressDrawTarget::hidden());
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("=> ")
}

/// One running task's progress.
pub struct TaskLine {
    reporter: Reporter,
    id: String,
    bar: Option<ProgressBar>,
    pace: Mutex<Pace>,
    notes: Mutex<Vec<String>>,
}

struct Pace {
    /// Done and in all. These replace a stage's own steps, which start again with each chunk.
    documents: Option<Progress>,
    /// The first report, from which the time left is estimated: a resumed task does not start at 0.
    first: Option<(Instant, u64)>,
    printed: Instant,
}

impl TaskLine {
    pub fn note(&self, note: impl std::fmt::Display) {
        self.print(&note);
        locked(&self.notes).push(note.to_string());
    }

    /// The notes so far, which a job hands to the run that sent it.
    pub fn notes(&self) -> Vec<String> {
        locked(&self.notes).clone()
    }

    fn print(&self, text: impl std::fmt::Display) {
        self.reporter.progress(format!("       {}: {text}", self.id));
    }

    pub fn event(&self, event: Event) {
        match event {
            Event::Note(note) => self.note(note),
            Event::Progress(progress) => {
                let mut pace = locked(&self.pace);
                let progress = match &mut pace.documents {
                    Some(documents) => {
                        documents.tokens_per_second = progress.tokens_per_second;
                        documents.clone()
                    }
                    None => progress,
                };
                self.show(&mut pace, &progress);
            }
        }
    }

    pub fn documents(&self, done: usize, all: usize) {
        let mut pace = locked(&self.pace);
        let progress = Progress {
            step: done as u64,
            steps: all as u64,
            ..pace.documents.take().unwrap_or_default()
        };
        pace.documents = Some(progress.clone());
        self.show(&mut pace, &progress);
    }

    fn show(&self, pace: &mut Pace, progress: &Progress) {
        let (since, first) = *pace.first.get_or_insert((Instant::now(), progress.step));
        let unit = if pace.documents.is_some() { "documents" } else { "steps" };
        let mut parts = vec![format!("{}/{} {unit}", progress.step, progress.steps)];
        parts.extend(progress.loss.map(|loss| format!("loss {loss:.3}")));
        parts.extend(progress.tokens_per_second.map(|rate| format!("{rate:.0} tokens/s")));
        if progress.step > first {
            let left = progress.steps.saturating_sub(progress.step) as f64
                / (progress.step - first) as f64;
            parts.push(format!("{:#} left", HumanDuration(since.elapsed().mul_f64(left))));
        }
        if let Some(bar) = &self.bar {
            if bar.length().is_none() {
                bar.set_style(style("{spinner} {prefix} [{bar:10}] {wide_msg}"));
            }
            bar.set_length(progress.steps);
            bar.set_position(progress.step);
            bar.set_message(parts.join(", "));
        } else if pace.printed.elapsed() >= PLAIN_INTERVAL {
            pace.printed = Instant::now();
            self.print(parts.join(", "));
        }
    }

    pub fn done(&self, log: &TaskLog) {
        let device = log.device.as_ref().map(|device| format!(" on {device}")).unwrap_or_default();
        self.reporter.progress(format!("done   {}: {:.2} s{device}", self.id, log.seconds));
    }
}

impl Drop for TaskLine {
    fn drop(&mut self) {
        if let Some((bar, (bars, _))) = self.bar.as_ref().zip(self.reporter.bars.as_ref()) {
            bar.finish_and_clear();
            bars.remove(bar);
        }
    }
}
