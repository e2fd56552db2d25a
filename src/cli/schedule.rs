//! `schedule`: the scheduler, its listing, and each run that it starts.

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::ValueHint;
use jiff::Timestamp;
use termflow_cache::Access;

use super::{
    arguments::{CacheArgument, Execution, setting},
    output::{aligned, print},
    run::{Printing, execute},
};
use crate::{
    error::{Diagnostic, Result},
    history::History,
    pipeline::{self, Setting},
    run::{Mode, Options, say},
    schedule::{self, Clock, Job, Limit},
};

const COMING_RUNS: usize = 3;
/// How much of a pipeline's history a size limit leaves.
const KEPT_RUNS: usize = 1000;

#[derive(clap::Args)]
pub struct Arguments {
    /// Pipeline files, each with a `schedule`
    #[arg(required = true, value_name = "PIPELINE", value_hint = ValueHint::FilePath)]
    pipelines: Vec<PathBuf>,
    /// Print past and coming runs, and start none
    #[arg(long)]
    list: bool,
    /// How many past runs to list
    #[arg(short = 'n', long, default_value_t = 10, requires = "list")]
    limit: usize,
    /// Replace a parameter of every pipeline. The value is YAML, and a path starts at the current folder
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    settings: Vec<Setting>,
    /// After each run, remove the least recently used results until the cache fits, such as 20GB
    #[arg(long, value_name = "SIZE")]
    max_size: Option<bytesize::ByteSize>,
    #[command(flatten)]
    execution: Execution,
    /// Start at this time, and take each later one from standard input
    #[arg(long, hide = true)]
    test_clock: Option<Timestamp>,
}

pub fn schedule(cache: &CacheArgument, arguments: &Arguments) -> Result<ExitCode> {
    if let Some(number) = arguments.execution.child {
        return fire(cache, arguments, number);
    }
    let root = cache.open(Access::Shared)?.root().to_owned();
    let job = |(number, pipeline): (usize, &PathBuf)| {
        Job::new(&root, number, pipeline, &arguments.settings, arguments.execution.out.as_deref())
    };
    let jobs = arguments.pipelines.iter().enumerate().map(job).collect::<Result<Vec<_>>>()?;
    let clock = arguments.test_clock.map_or(Clock::System, Clock::driven);
    if arguments.list {
        list(&jobs, clock.now(), arguments.limit)?;
    } else {
        arguments.pipelines.iter().for_each(|pipeline| rehearse(arguments, pipeline));
        let folder = root.parent().unwrap_or(&root);
        let limit = arguments.max_size.map(|size| Limit::new(folder.to_owned(), size.0));
        schedule::serve(jobs, clock, limit)?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Says now, and not at the first run, what is wrong with the stages or the placement. That does not
/// stop the scheduler: a folder or a cluster may be back by then.
fn rehearse(arguments: &Arguments, path: &Path) {
    let plan = pipeline::load_scheduled(path, &arguments.settings, &super::stages());
    let placement = &arguments.execution.placement;
    if let Err(error) = plan.and_then(|plan| placement.apply(Options::new(&plan, Mode::Run, None)))
    {
        say(format!("{}: a run would fail now: {error}", path.display()));
    }
}

/// One run, in the process that the scheduler started for it.
fn fire(cache: &CacheArgument, arguments: &Arguments, number: usize) -> Result<ExitCode> {
    schedule::end_with_parent()?;
    let path =
        arguments.pipelines.get(number).ok_or_else(|| Diagnostic::system("no such pipeline"))?;
    let plan = pipeline::load_scheduled(path, &arguments.settings, &super::stages())?;
    if arguments.max_size.is_some() {
        History::of(&cache.open(Access::Shared)?, path)?.keep_latest(KEPT_RUNS - 1)?;
    }
    let options =
        Options { settings: arguments.settings.clone(), ..Options::new(&plan, Mode::Run, None) };
    execute(cache, plan, options, &arguments.execution, Printing::Nothing)
}

fn list(jobs: &[Job], now: Timestamp, limit: usize) -> Result<()> {
    let mut rows = Vec::new();
    for job in jobs {
        let record = job.record(now)?;
        let mut row = |due: Timestamp, state: &str, seconds: String, summary: &str| {
            let pipeline = job.pipeline.display().to_string();
            rows.push(vec![
                pipeline,
                record.shown(due),
                state.to_owned(),
                seconds,
                summary.to_owned(),
            ]);
        };
        for firing in record.firings.iter().skip(record.firings.len().saturating_sub(limit)) {
            let seconds = firing
                .ended
                .map(|ended| format!("{:.2}", ended.duration_since(firing.started).as_secs_f64()));
            let state = format!("{:?}", firing.state).to_lowercase();
            row(firing.due, &state, seconds.unwrap_or_default(), &firing.summary);
        }
        let after = |due: &Timestamp| record.schedule.as_ref()?.next_after(now.max(*due));
        for due in std::iter::successors(record.next(), after).take(COMING_RUNS) {
            row(due, if due <= now { "overdue" } else { "coming" }, String::new(), "");
        }
    }
    print(aligned(&["pipeline", "due", "state", "seconds", "summary"], rows))
}
