//! `cache stats`, `cache verify` and `cache gc`.

use std::{process::ExitCode, time::Duration};

use bytesize::ByteSize;
use termflow_cache::{Access, Retention};

use super::{arguments::CacheArgument, output::print};
use crate::error::{Result, count};

const DEFAULT_AGE: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(clap::Subcommand)]
pub enum CacheCommand {
    /// Print where the cache is and what it holds
    Stats,
    /// Check every stored file, and remove what is damaged so that it is computed again
    Verify,
    /// Remove old results. Those of each pipeline's latest run always stay
    Gc {
        /// Remove the least recently used results until this fits, such as 20GB
        #[arg(long, value_name = "SIZE")]
        max_size: Option<bytesize::ByteSize>,
        /// Remove results that were last used longer ago than this [default: 30d, without --max-size]
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration)]
        older_than: Option<std::time::Duration>,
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
    }
    Ok(ExitCode::SUCCESS)
}

fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}
