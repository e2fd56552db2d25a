use std::{num::NonZeroU32, path::PathBuf};

use clap::{Args, Parser, Subcommand, ValueEnum, ValueHint};
use termflow_cache::{Access, Store};
use termflow_table::Format;

use super::{cache::CacheCommand, extract, job, placement::PlacementArguments, report, schedule};
use crate::{
    error::{Error, Result},
    pipeline::{self, Plan, Setting},
    run::say,
    schedule::CHILD_VARIABLE,
};

/// Runs term-extraction experiments declared in YAML, and never repeats work that it has done.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit status: 0 done, 1 a task failed, 2 the pipeline or the call is wrong."
)]
pub struct Arguments {
    #[command(flatten)]
    pub cache: CacheArgument,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Bring a pipeline's outputs up to date
    Run(RunArguments),
    /// Write the quickstart and its sample corpus into an empty folder
    Init {
        #[arg(default_value = ".", value_hint = ValueHint::DirPath)]
        folder: PathBuf,
    },
    /// Run pipelines on their `schedule`, or list their past and coming runs
    Schedule(schedule::Arguments),
    /// Say what would run, and why
    Plan(Selection),
    /// Validate a pipeline without running it
    Check(PipelineArguments),
    /// Print the stages as a graph
    Graph {
        #[command(flatten)]
        pipeline: PipelineArguments,
        #[arg(long, value_enum, default_value = "mermaid")]
        format: GraphFormat,
    },
    /// Print a stage's cached output
    Show {
        #[command(flatten)]
        pipeline: PipelineArguments,
        /// `stage`, `stage.output`, or one task: `stage[seed=1]`
        stage: String,
        #[command(flatten)]
        rows: RowArguments,
    },
    /// Query cached tables, each named `stage` or `stage.output`
    Sql {
        #[command(flatten)]
        pipeline: PipelineArguments,
        /// One `select` statement
        query: String,
        #[command(flatten)]
        rows: RowArguments,
    },
    /// List a pipeline's past runs
    Runs {
        /// [default: the one that ran last in this folder]
        #[arg(value_hint = ValueHint::FilePath)]
        pipeline: Option<PathBuf>,
        /// How many of the latest runs to list
        #[arg(short = 'n', long, default_value_t = 20)]
        limit: usize,
        /// Print them in full, as JSON
        #[arg(long)]
        json: bool,
    },
    /// Say what differs between two runs
    #[command(override_usage = "termflow diff [OPTIONS] [PIPELINE] <A> <B>")]
    Diff {
        /// Two numbers from `runs`, after the pipeline unless it is the one that ran last in this folder
        #[arg(required = true, num_args = 2..=3, value_name = "RUN")]
        words: Vec<String>,
    },
    /// Keep a stage's latest result after a change that does not affect it
    #[command(allow_missing_positional = true)]
    Accept {
        /// [default: the one that ran last in this folder]
        #[arg(value_hint = ValueHint::FilePath)]
        pipeline: Option<PathBuf>,
        /// A stage, or one task
        stage: String,
        /// Replace a parameter [default: as in the last run]
        #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
        settings: Vec<Setting>,
    },
    /// Write a pipeline's results as one HTML file
    Report(report::Arguments),
    /// List the terms of your documents
    Extract(extract::Arguments),
    /// Look after the cache
    #[command(subcommand)]
    Cache(CacheCommand),
    /// List the built-in stages, or describe one
    Stages {
        name: Option<String>,
        /// Print the whole reference, as Markdown
        #[arg(long, conflicts_with = "name")]
        markdown: bool,
    },
    /// Print the JSON Schema of pipeline files, for editors
    Schema,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    Guard,
    #[command(hide = true)]
    Job(job::Arguments),
}

#[derive(Args)]
pub struct CacheArgument {
    /// The cache [default: termflow, in the user's cache folder]
    #[arg(long, global = true, env = "TERMFLOW_CACHE", value_name = "DIR", value_hint = ValueHint::DirPath)]
    cache: Option<PathBuf>,
}

impl CacheArgument {
    pub fn open(&self, access: Access) -> Result<Store> {
        let folder = self.cache.clone().or_else(|| Some(dirs::cache_dir()?.join("termflow")));
        let folder = folder.ok_or_else(|| {
            Error::invalid("this user has no cache folder", "give one with --cache")
        })?;
        let other =
            if access == Access::Shared { "a clean-up" } else { "the runs that use the cache" };
        Ok(Store::open(&folder, access, || say(format!("waiting for {other} to end")))?)
    }
}

#[derive(Args)]
pub struct PipelineArguments {
    /// The pipeline's YAML file
    #[arg(value_hint = ValueHint::FilePath)]
    pub pipeline: PathBuf,
    /// Replace a parameter. The value is YAML, and a path starts at the current folder
    #[arg(long = "set", value_name = "NAME=VALUE", value_parser = setting)]
    pub settings: Vec<Setting>,
}

impl PipelineArguments {
    pub fn load(&self) -> Result<Plan> {
        let plan = pipeline::load(&self.pipeline, &self.settings, &super::stages())?;
        plan.remarks.iter().for_each(|remark| say(format!("note: {remark}")));
        Ok(plan)
    }
}

#[derive(Args)]
pub struct Selection {
    #[command(flatten)]
    pub pipeline: PipelineArguments,
    /// Only these stages or tasks, and what they need
    #[arg(value_name = "STAGE")]
    pub stages: Vec<String>,
    /// Run this stage even if it is cached
    #[arg(long, value_name = "STAGE")]
    pub force: Vec<String>,
    /// Print each task's id, status, reason and seconds as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct RunArguments {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub execution: Execution,
    /// Run again whenever the pipeline or a local file that it reads changes
    #[arg(long)]
    pub watch: bool,
    /// Print errors and warnings, but no progress, notes or results
    #[arg(short, long)]
    pub quiet: bool,
}

/// The options that `run` and `schedule` share.
#[derive(Args)]
pub struct Execution {
    /// Where `outputs` go [default: beside the pipeline]
    #[arg(long, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub out: Option<PathBuf>,
    /// How many cores to fill with tasks [default: all]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroU32>,
    /// After a failure, still run the tasks that do not depend on it
    #[arg(short, long)]
    pub keep_going: bool,
    /// Look up hub models, branches and unpinned URLs again, and move their pins in termflow.lock
    #[arg(long)]
    pub refresh: bool,
    #[command(flatten)]
    pub placement: PlacementArguments,
    /// Set for each run that `schedule` or `--watch` starts.
    #[arg(long, hide = true, env = CHILD_VARIABLE)]
    pub child: Option<usize>,
}

#[derive(Args)]
pub struct RowArguments {
    /// The most rows to print [default: 40, or all with --format]
    #[arg(short = 'n', long)]
    pub limit: Option<usize>,
    /// csv, tsv, json, jsonl, parquet or xlsx, in full precision
    #[arg(long)]
    pub format: Option<Format>,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum GraphFormat {
    Mermaid,
    Dot,
}

pub fn setting(text: &str) -> Result<Setting, &'static str> {
    let (name, value) = text.split_once('=').ok_or("write NAME=VALUE")?;
    Ok(Setting { name: name.trim().to_owned(), value: value.to_owned() })
}
