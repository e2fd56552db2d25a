//! `job`: what a Slurm job runs.

use std::{path::PathBuf, process::ExitCode};

use termflow_cache::Access;

use super::arguments::CacheArgument;
use crate::{error::Result, run};

#[derive(clap::Args)]
pub struct Arguments {
    /// The job array's folder in the cache
    array: PathBuf,
    #[arg(long, env = "SLURM_ARRAY_TASK_ID")]
    index: usize,
}

pub fn job(cache: &CacheArgument, arguments: Arguments) -> Result<ExitCode> {
    let store = cache.open(Access::Shared)?;
    let done = run::job(&store, &super::stages(), &arguments.array, arguments.index)?;
    Ok(if done { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
