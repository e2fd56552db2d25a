//! The command line: the only part of the engine that names the subject crates.

mod arguments;
mod cache;
mod compared_rows;
mod extract;
mod graph;
mod history;
mod init;
mod job;
mod output;
mod placement;
mod reference;
mod report;
mod run;
mod schedule;
mod schema;
mod tables;

use std::{process::ExitCode, sync::OnceLock};

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use output::print;
use termflow_api::StageType;
use termflow_cache::Digest;

use crate::{
    error::{Diagnostic, Error, Result, count},
    run::say,
};

/// Those that the program adds to the built-in ones.
static ADDED_STAGES: OnceLock<Vec<StageType>> = OnceLock::new();

fn stages() -> Vec<StageType> {
    [
        termflow_corpus::stages(),
        termflow_documents::stages(),
        termflow_pivot::stages(),
        termflow_neural::stages(),
        termflow_terms::stages(),
        termflow_score::stages(),
        termflow_table::stages(),
        termflow_report::stages(),
        ADDED_STAGES.get().cloned().unwrap_or_default(),
    ]
    .concat()
}

/// The whole command line, with `added` stages beside the built-in ones. Call it once, from `main`,
/// whatever the arguments: the engine starts the same program again for workers and scheduled runs.
///
/// A stage's `code` is any text that changes whenever its results may, such as its source.
pub fn main(added: &[StageType]) -> ExitCode {
    add_stages(added).and_then(|()| dispatch(Arguments::parse())).unwrap_or_else(|error| {
        if !matches!(error, Error::ClosedOutput) {
            say(format!("error: {error}"));
        }
        ExitCode::from(error.exit_code())
    })
}

fn add_stages(added: &[StageType]) -> Result<()> {
    let mut names: Vec<&str> = stages().iter().map(|stage| stage.name).collect();
    for stage in added {
        if names.contains(&stage.name) {
            let message = format!("this program has two stages named `{}`", stage.name);
            return Err(Error::invalid(message, "give the added one another `NAME`"));
        }
        names.push(stage.name);
    }
    // The code is stored with each result, so a digest stands for it.
    let digested = |stage: &StageType| StageType {
        code: Digest::of(stage.code.as_bytes()).to_string().leak(),
        ..*stage
    };
    ADDED_STAGES.get_or_init(|| added.iter().map(digested).collect());
    Ok(())
}

fn dispatch(Arguments { cache, command }: Arguments) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => return run::run(&cache, arguments),
        Command::Schedule(arguments) => return schedule::schedule(&cache, &arguments),
        Command::Plan(arguments) => return run::plan(&cache, arguments),
        Command::Cache(command) => return cache::upkeep(&cache, command),
        Command::Report(arguments) => return report::report(&cache, arguments),
        Command::Extract(arguments) => return extract::extract(&cache, arguments),
        Command::Job(arguments) => return job::job(&cache, arguments),
        Command::Init { folder } => init::init(&folder),
        Command::Check(pipeline) => {
            let plan = pipeline.load()?;
            crate::run::Destinations::of(&plan, plan.folder(), false)?;
            let tasks = plan.tasks.iter().filter(|task| !task.is_export()).count();
            print(format!(
                "{} is valid: {}, {}",
                plan.path().display(),
                count(plan.stages.len(), "stage"),
                count(tasks, "task")
            ))
        }
        Command::Graph { pipeline, format } => print(graph::draw(&pipeline.load()?, format)),
        Command::Show { pipeline, stage, rows } => tables::show(&cache, &pipeline, &stage, &rows),
        Command::Sql { pipeline, query, rows } => tables::sql(&cache, &pipeline, &query, &rows),
        Command::Runs { pipeline, limit, json } => {
            history::runs(&cache, pipeline.as_deref(), limit, json)
        }
        Command::Diff { words } => history::diff(&cache, &words),
        Command::Accept { pipeline, stage, settings } => {
            history::accept(&cache, pipeline.as_deref(), &stage, settings)
        }
        Command::Stages { name, markdown } => {
            print(reference::describe(&stages(), name.as_deref(), markdown)?)
        }
        Command::Schema => print(format!("{:#}", schema::pipeline(&stages()))),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "termflow", &mut script);
            print(String::from_utf8_lossy(&script))
        }
        Command::Guard => Ok(crate::run::guard().map_err(Diagnostic::system)?),
        Command::Worker => Ok(termflow_neural::serve_on_flex()?),
    }
    .map(|()| ExitCode::SUCCESS)
}
