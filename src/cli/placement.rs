//! The options of `run` that say where tasks run and which cache they share.

use std::{env, num::NonZeroUsize};

use termflow_cache::{Credentials, Remote};

use crate::{
    error::{Error, Result},
    run::{Options, Slurm},
};

const DEFAULT_MAX_JOBS: usize = 1000;

#[derive(clap::Args, Clone, Default)]
pub struct PlacementArguments {
    /// Where neural stages run, and those that ask for `cpus`, `memory` or `gpus`
    #[arg(long, value_enum, default_value = "local", help_heading = "Cluster")]
    executor: Executor,
    /// Slurm's partition for the jobs
    #[arg(long, env = "SBATCH_PARTITION", value_name = "NAME", help_heading = "Cluster")]
    partition: Option<String>,
    /// Slurm's account for the jobs
    #[arg(long, env = "SBATCH_ACCOUNT", value_name = "NAME", help_heading = "Cluster")]
    account: Option<String>,
    /// The most jobs to have in Slurm's queue at once [default: 1000]
    #[arg(long, value_name = "N", help_heading = "Cluster")]
    max_jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    remote: RemoteArguments,
    /// Upload this run's results to the remote when it ends
    #[arg(long, help_heading = "Shared cache")]
    push: bool,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Executor {
    #[default]
    Local,
    Slurm,
}

#[derive(clap::Args, Clone, Default)]
pub struct RemoteArguments {
    /// A shared cache: s3://BUCKET/FOLDER, gs://BUCKET/FOLDER or file:///FOLDER
    #[arg(
        long,
        env = "TERMFLOW_REMOTE",
        hide_env_values = true,
        value_name = "URL",
        help_heading = "Shared cache"
    )]
    remote: Option<String>,
    /// Without credentials in the environment, ask the cloud's instance metadata service
    #[arg(long, help_heading = "Shared cache")]
    instance_credentials: bool,
}

impl PlacementArguments {
    pub fn apply(&self, options: Options) -> Result<Options> {
        let remote = if self.push { Some(self.remote.require()?) } else { self.remote.open()? };
        let max_jobs = self.max_jobs.map_or(DEFAULT_MAX_JOBS, usize::from);
        let connect = || Slurm::connect(self.partition.clone(), self.account.clone(), max_jobs);
        let slurm = (self.executor == Executor::Slurm).then(connect).transpose()?;
        Ok(Options { remote, push: self.push, slurm, ..options })
    }
}

impl RemoteArguments {
    fn open(&self) -> Result<Option<Remote>> {
        let Some(url) = self.remote.as_ref().filter(|url| !url.is_empty()) else { return Ok(None) };
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let remote = Remote::open(url, Credentials::new(variables, self.instance_credentials));
        remote.map(Some).map_err(|refusal| Error::invalid(refusal.message, refusal.hint))
    }

    pub fn require(&self) -> Result<Remote> {
        self.open()?.ok_or_else(|| {
            Error::invalid("no shared cache is named", "give --remote URL, or set TERMFLOW_REMOTE")
        })
    }
}
