//! `run` and `plan`.

use std::process::ExitCode;

use serde_json::json;
use termflow_cache::Access;

use super::{
    arguments::{CacheArgument, PipelineArguments, RunArguments, Selection},
    output::{aligned, previewed, print},
};
use crate::{
    error::Result,
    history::{Ending, RunLog, Status, TaskLog},
    pipeline::{Plan, TaskIndex},
    run::{self, Mode, Options, say},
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

pub fn run(cache: &CacheArgument, arguments: RunArguments) -> Result<ExitCode> {
    let (plan, options) = select(&arguments.selection, Mode::Run)?;
    let options = Options {
        jobs: arguments.jobs.map(u32::from),
        keep_going: arguments.keep_going,
        refresh: arguments.refresh,
        out: arguments.out.unwrap_or(options.out),
        ..options
    };
    let options = arguments.placement.apply(options)?;
    let out = options.out.clone();
    let report = run::run(cache.open(Access::Shared)?, plan, options)?;
    report.engine.store.clean_up();
    let log = &report.log;
    let ending = if log.ending == Ending::Interrupted { "interrupted: " } else { "" };
    say(format!("{ending}{} in {:.2} s", tally(&log.tasks), log.seconds));
    let printed = if arguments.selection.json {
        print_json(log)
    } else {
        let table = |(path, preview): (&String, _)| {
            format!("{}\n{}", out.join(path).display(), previewed(preview))
        };
        let tables: Vec<String> = log.results.iter().map(table).collect();
        if tables.is_empty() || log.ending == Ending::Interrupted {
            Ok(())
        } else {
            print(tables.join("\n\n"))
        }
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
