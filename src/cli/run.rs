//! `run` and `plan`.

use std::process::ExitCode;

use serde_json::json;
use termflow_cache::Access;

use super::{
    arguments::{CacheArgument, Execution, PipelineArguments, RunArguments, Selection},
    output::{aligned, previewed, print},
};
use crate::{
    error::Result,
    history::{Ending, RunLog, Status, TaskLog},
    pipeline::{self, Plan, TaskIndex},
    run::{self, Mode, Options, say},
    schedule,
};

/// The options for bringing `targets`, or else everything, up to date.
pub fn options(
    plan: &Plan,
    arguments: &PipelineArguments,
    mode: Mode,
    targets: Option<&[TaskIndex]>,
) -> Options {
    Options { settings: arguments.settings.clone(), ..Options::new(plan, mode, targets) }
}

fn select(selection: &Selection, mode: Mode) -> Result<(Plan, Options)> {
    let plan = selection.pipeline.load()?;
    let targets =
        (!selection.stages.is_empty()).then(|| plan.all_named(&selection.stages)).transpose()?;
    let forced = plan.all_named(&selection.force)?.into_iter().collect();
    let options =
        Options { forced, ..options(&plan, &selection.pipeline, mode, targets.as_deref()) };
    Ok((plan, options))
}

/// What a run writes to standard output.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Printing {
    /// Its small exported tables.
    Tables,
    Json,
    Nothing,
}

pub fn run(cache: &CacheArgument, mut arguments: RunArguments) -> Result<ExitCode> {
    match arguments.execution.child.filter(|_| arguments.watch) {
        None if arguments.watch => return watch(cache, &arguments),
        None => {}
        Some(round) => {
            schedule::end_with_parent()?;
            if round > 0 {
                arguments.selection.force.clear();
                arguments.execution.refresh = false;
            }
        }
    }
    let (plan, options) = select(&arguments.selection, Mode::Run)?;
    let printing = match (arguments.selection.json, arguments.quiet) {
        (true, _) => Printing::Json,
        (false, true) => Printing::Nothing,
        (false, false) => Printing::Tables,
    };
    execute(
        cache,
        plan,
        Options { quiet: arguments.quiet, ..options },
        &arguments.execution,
        printing,
    )
}

fn watch(cache: &CacheArgument, arguments: &RunArguments) -> Result<ExitCode> {
    let PipelineArguments { pipeline, settings } = &arguments.selection.pipeline;
    let load = || pipeline::load(pipeline, settings, &super::stages());
    // A mistake within the file can be mended while this watches, but not one in its name.
    if !pipeline.is_file() {
        load()?;
    }
    let root = cache.open(Access::Shared)?.root().to_owned();
    schedule::watch(pipeline, &root, load, arguments.quiet)?;
    exit_code(Ending::Interrupted, Ok(()))
}

pub fn execute(
    cache: &CacheArgument,
    plan: Plan,
    options: Options,
    execution: &Execution,
    printing: Printing,
) -> Result<ExitCode> {
    let options = Options {
        jobs: execution.jobs.map(u32::from),
        keep_going: execution.keep_going,
        refresh: execution.refresh,
        out: execution.out.clone().unwrap_or(options.out),
        ..options
    };
    let options = execution.placement.apply(options)?;
    let (out, quiet) = (options.out.clone(), options.quiet);
    let report = run::run(cache.open(Access::Shared)?, plan, options)?;
    report.engine.store.clean_up();
    let log = &report.log;
    let ending = if log.ending == Ending::Interrupted { "interrupted: " } else { "" };
    if !quiet || log.ending != Ending::Done {
        say(format!("{ending}{} in {:.2} s", tally(&log.tasks), log.seconds));
    }
    let table = |(path, preview): (&String, _)| {
        format!("{}\n{}", out.join(path).display(), previewed(preview))
    };
    let printed = match printing {
        Printing::Json => print_json(log),
        Printing::Tables if !log.results.is_empty() && log.ending != Ending::Interrupted => {
            print(log.results.iter().map(table).collect::<Vec<_>>().join("\n\n"))
        }
        Printing::Tables | Printing::Nothing => Ok(()),
    };
    let ending = log.ending;
    // The process is about to end, and freeing a large plan piece by piece takes a while.
    std::mem::forget(report);
    exit_code(ending, printed)
}

pub fn plan(cache: &CacheArgument, selection: Selection) -> Result<ExitCode> {
    let (plan, options) = select(&selection, Mode::Plan)?;
    let log = run::run(cache.open(Access::Shared)?, plan, options)?.log;
    let row = |task: &TaskLog| vec![task.id.clone(), task.status.to_string(), task.reason.clone()];
    let printed = if selection.json {
        print_json(&log)
    } else {
        print(aligned(&["task", "status", "reason"], log.tasks.iter().map(row).collect()))
    };
    exit_code(log.ending, printed)
}

/// A closed pipe must not hide a failure.
fn exit_code(ending: Ending, printed: Result<()>) -> Result<ExitCode> {
    match ending {
        Ending::Failed => Ok(ExitCode::FAILURE),
        Ending::Interrupted => Ok(ExitCode::from(130)),
        Ending::Done | Ending::Accepted => printed.map(|()| ExitCode::SUCCESS),
    }
}

fn print_json(log: &RunLog) -> Result<()> {
    let task = |task: &TaskLog| {
        let mut entry = json!({"id": task.id, "status": task.status, "reason": task.reason, "seconds": task.seconds});
        if !task.chosen.is_empty() {
            entry["chosen"] = task.chosen.clone().into();
        }
        entry
    };
    print(json!({"tasks": log.tasks.iter().map(task).collect::<Vec<_>>()}))
}

/// "2 ran, 5 cached"
pub fn tally(tasks: &[TaskLog]) -> String {
    let counts = [Status::Ran, Status::Cached, Status::Accepted, Status::Failed, Status::Skipped]
        .map(|status| (tasks.iter().filter(|task| task.status == status).count(), status));
    let shown = counts.iter().filter(|(number, status)| *number > 0 || *status == Status::Ran);
    shown.map(|(number, status)| format!("{number} {status}")).collect::<Vec<_>>().join(", ")
}
