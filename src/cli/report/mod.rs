//! `report`. It shows the results that are up to date, and computes none.

mod results;
mod tasks;

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
    process::ExitCode,
};

use clap::ValueHint;
use termflow_cache::Access;
use termflow_report::{Page, State};

use super::{
    arguments::{CacheArgument, PipelineArguments},
    output::print,
};
use crate::{
    error::{At, Error, Result, count},
    history::{History, RunLog},
    run::{self, Mode, say},
};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    pipeline: PipelineArguments,
    /// The file to write [default: NAME.html in the current folder, for NAME.yaml]
    #[arg(short, long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    out: Option<PathBuf>,
}

pub fn report(cache: &CacheArgument, Arguments { pipeline, out }: Arguments) -> Result<ExitCode> {
    let plan = pipeline.load()?;
    let title = plan.path().file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let out = out.unwrap_or_else(|| format!("{title}.html").into());
    check_replaceable(&out)?;

    let options = super::run::options(&plan, &pipeline, Mode::Plan, None);
    let cached = run::run(cache.open(Access::Shared)?, plan, options)?;
    let history = History::of(&cached.engine.store, cached.engine.plan.path())?;
    let steps = tasks::steps(&cached, &history)?;
    let states = || steps.iter().flat_map(|step| &step.tasks).map(|task| task.state);
    let behind = states().filter(|&state| state >= State::OutOfDate).count();
    let warning = (behind > 0).then(|| {
        format!("No up-to-date result for {behind} of {}.", count(states().count(), "task"))
    });
    let page = Page {
        title,
        summary: history.last_run()?.as_ref().map(summary),
        datasets: results::datasets(&cached)?,
        pictures: results::pictures(&cached)?,
        warning,
        steps,
    };

    out.parent().map_or(Ok(()), fs::create_dir_all).at(&out)?;
    fs::write(&out, page.html()?).at(&out)?;
    if let Some(warning) = page.warning {
        say(format!("{warning} `termflow run` the pipeline first, with the same --set."));
    }
    print(out.display()).map(|()| ExitCode::SUCCESS)
}

fn summary(run: &RunLog) -> String {
    let started = run.started.to_zoned_datetime(jiff::tz::TimeZone::system());
    format!(
        "Run {} started on {} and took {:.1} s",
        run.number,
        started.strftime("%F at %R"),
        run.seconds
    )
}

/// Only an earlier report is overwritten.
fn check_replaceable(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    if path.is_file() {
        let file = File::open(path).at(path)?;
        file.take(Page::START.len() as u64).read_to_end(&mut start).at(path)?;
    }
    if Page::START.as_bytes().starts_with(&start) && !path.is_dir() {
        return Ok(());
    }
    let message = format!("`{}` exists, and is no report", path.display());
    Err(Error::invalid(message, "name another file with --out"))
}
