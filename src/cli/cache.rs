//! `cache stats`, `verify`, `gc`, `push` and `pull`.

use std::{path::PathBuf, process::ExitCode, time::Duration};

use bytesize::ByteSize;
use termflow_cache::{Access, Exchanged, Retention, Store};

use super::{
    arguments::{CacheArgument, PipelineArguments},
    output::print,
    placement::RemoteArguments,
};
use crate::{
    error::{At, Diagnostic, Error, Result, count},
    history::History,
    run::{self, Mode, Options, say},
};

const DEFAULT_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(clap::Subcommand)]
pub enum CacheCommand {
    /// Print where the cache is and what it holds
    Stats,
    /// Check every stored file, and remove what is damaged so that it is computed again
    Verify,
    /// Remove old results, logs and history. The results of each pipeline's latest run always stay
    Gc {
        /// Remove the least recently used results until this fits, such as 20GB
        #[arg(long, value_name = "SIZE")]
        max_size: Option<bytesize::ByteSize>,
        /// Remove results that were last used longer ago than this [default: 30d, without --max-size]
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
        older_than: Option<std::time::Duration>,
    },
    /// Upload a pipeline's latest results to a shared cache
    Push {
        /// [default: the one that ran last in this folder]
        #[arg(value_hint = clap::ValueHint::FilePath)]
        pipeline: Option<PathBuf>,
        /// Replace what the shared cache has of them, which mends corrupt files
        #[arg(long)]
        force: bool,
        #[command(flatten)]
        remote: RemoteArguments,
    },
    /// Download a pipeline's results from a shared cache, models too, for use without it
    #[command(mut_arg("pipeline", |path| path.required(false).help("[default: everything there]")))]
    Pull {
        #[command(flatten)]
        pipeline: Option<PipelineArguments>,
        #[command(flatten)]
        remote: RemoteArguments,
    },
}

pub fn upkeep(cache: &CacheArgument, command: CacheCommand) -> Result<ExitCode> {
    match command {
        CacheCommand::Stats => {
            let store = cache.open(Access::Shared)?;
            let stats = store.stats()?;
            let held = [
                count(stats.records, "record"),
                count(stats.objects, "object"),
                count(stats.projects, "pipeline"),
            ];
            print(format!(
                "{}\n{}: {}",
                store.root().display(),
                size(stats.bytes),
                held.join(", ")
            ))?;
        }
        CacheCommand::Verify => {
            let verified = cache.open(Access::Shared)?.verify()?;
            verified
                .damaged
                .iter()
                .try_for_each(|path| print(format!("damaged: {}", path.display())))?;
            let checked = count(verified.checked, "file");
            if !verified.damaged.is_empty() {
                print(format!(
                    "{} of {checked} damaged and removed; the next run computes them again",
                    verified.damaged.len()
                ))?;
                return Ok(ExitCode::FAILURE);
            }
            print(format!("{checked} checked, all whole"))?;
        }
        CacheCommand::Gc { max_size, older_than } => {
            let max_age = older_than.or(max_size.is_none().then_some(DEFAULT_AGE));
            let collected = cache
                .open(Access::Exclusive)?
                .collect(Retention { max_age, max_bytes: max_size.map(|size| size.0) })?;
            let over = max_size.is_some_and(|size| collected.kept_bytes > size.0);
            let why = if over { ", which pipelines' latest runs use" } else { "" };
            print(format!(
                "freed {}; kept {}{why}",
                size(collected.freed_bytes),
                size(collected.kept_bytes)
            ))?;
        }
        CacheCommand::Push { pipeline, force, remote } => {
            return push(&connect(cache, &remote)?, pipeline, force);
        }
        CacheCommand::Pull { pipeline: None, remote } => {
            let store = connect(cache, &remote)?;
            let keys = store.remote().map(|remote| remote.keys()).unwrap_or_default();
            if keys.is_empty() {
                let error = Diagnostic::input("no result was found at this remote");
                return Err(error.hint("check its URL, or push to it first").into());
            }
            return conclude(&store, "pulled", &store.pull(keys)?);
        }
        CacheCommand::Pull { pipeline: Some(pipeline), remote } => {
            let plan = pipeline.load()?;
            let options = Options::new(&plan, Mode::Plan, None);
            let report = run::run(connect(cache, &remote)?, plan, options)?;
            let store = &report.engine.store;
            let mut pulled = store.pull(report.shareable()?)?;
            // Finding the keys has already brought most records, so all count as pulled.
            pulled.copied += std::mem::take(&mut pulled.present);
            let absent = report.log.tasks.iter().filter(|task| task.key.is_none()).count();
            let code = conclude(store, "pulled", &pulled)?;
            if absent > 0 {
                say(format!("error: no result was found for {}", count(absent, "task")));
            }
            return Ok(if absent > 0 { ExitCode::FAILURE } else { code });
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn connect(cache: &CacheArgument, remote: &RemoteArguments) -> Result<Store> {
    let remote = remote.require()?.on_warning(|warning| say(format!("error: {warning}")));
    Ok(cache.open(Access::Shared)?.with_remote(remote))
}

fn push(store: &Store, pipeline: Option<PathBuf>, force: bool) -> Result<ExitCode> {
    let history = match pipeline {
        Some(path) => Some(History::of(store, &path)?),
        None => History::latest_in(store, &std::env::current_dir().at(".".as_ref())?)?,
    };
    let state = history.map(|history| history.state()).transpose()?.unwrap_or_default();
    if state.tasks.is_empty() {
        return Err(Error::invalid("there is no run to push", "run a pipeline, and name its file"));
    }
    let keys = state.tasks.values().map(|latest| latest.key).chain(state.sources);
    conclude(store, "pushed", &store.push(run::shareable(store, keys)?, force)?)
}

fn conclude(store: &Store, verb: &str, exchanged: &Exchanged) -> Result<ExitCode> {
    print(run::summary(store, verb, exchanged))?;
    let failed = exchanged.left_out > 0 || store.remote().is_some_and(|remote| remote.has_failed());
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}
