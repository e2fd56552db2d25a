//! The command line: the only part of the engine that names the subject crates.

mod arguments;
mod cache;
mod extract;
mod graph;
mod history;
mod job;
mod output;
mod placement;
mod reference;
mod report;
mod run;
mod schema;
mod tables;

use std::process::ExitCode;

use arguments::{Arguments, Command};
use clap::{CommandFactory, Parser};
use output::print;
use termflow_api::StageType;

use crate::{
    error::{Error, Result, count},
    run::say,
};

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
    ]
    .concat()
}

pub fn main() -> ExitCode {
    dispatch(Arguments::parse()).unwrap_or_else(|error| {
        if !matches!(error, Error::ClosedOutput) {
            say(format!("error: {error}"));
        }
        ExitCode::from(error.exit_code())
    })
}

fn dispatch(Arguments { cache, command }: Arguments) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => return run::run(&cache, arguments),
        Command::Plan(arguments) => return run::plan(&cache, arguments),
        Command::Cache(command) => return cache::upkeep(&cache, command),
        Command::Report(arguments) => return report::report(&cache, arguments),
        Command::Extract(arguments) => return extract::extract(&cache, arguments),
        Command::Job(arguments) => return job::job(&cache, arguments),
        Command::Check(pipeline) => {
            let plan = pipeline.load()?;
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
        Command::Worker => Ok(termflow_neural::serve_on_flex()?),
    }
    .map(|()| ExitCode::SUCCESS)
}
