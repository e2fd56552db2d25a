//! Brings a plan up to date: keys, the scheduler and the executors.

mod account;
mod attempt;
mod attributes;
mod builtin;
mod chunked;
mod command;
mod explain;
mod export;
mod gather;
mod guard;
mod host;
mod launcher;
mod machine;
mod masked;
mod process;
mod progress;
mod recipe;
mod report;
mod scheduler;
mod sharing;
mod signals;
mod slurm;
mod spread;
mod task;
mod worker;

use std::{
    collections::{HashMap, HashSet},
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Instant,
};

pub use explain::between_keys;
pub use export::Destinations;
pub use guard::serve as guard;
pub use progress::{Reporter, say};
pub use report::Report;
pub use sharing::{shareable, summary};
pub use slurm::{Slurm, job};
pub use task::Outcome;
use termflow_cache::{Digest, Remote, Store};

use crate::{
    artifact::Artifact,
    error::{Error, Result},
    history::{Ending, History, State, Status},
    pipeline::{Origin, Plan, Setting, Task, TaskIndex},
    sources::{Location, Network, Resolver, Stamps},
};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Mode {
    Run,
    /// Looks up what it can, and runs and downloads nothing.
    Plan,
    /// As `Plan`, but these tasks keep their latest result.
    Accept(HashSet<TaskIndex>),
}

pub struct Options {
    pub mode: Mode,
    /// For each task, whether to bring it up to date.
    pub needed: Vec<bool>,
    pub forced: HashSet<TaskIndex>,
    pub jobs: Option<u32>,
    pub keep_going: bool,
    pub refresh: bool,
    /// Reports no progress.
    pub quiet: bool,
    /// Where exports go.
    pub out: PathBuf,
    /// The stages know their own outputs and pass them over, so those may lie in a source's folder.
    pub outputs_in_sources: bool,
    pub settings: Vec<Setting>,
    /// Where heavy tasks go.
    pub slurm: Option<Slurm>,
    /// A shared cache to take results from.
    pub remote: Option<Remote>,
    /// Whether to upload the run's results to it.
    pub push: bool,
}

impl Options {
    /// For bringing `targets`, or else everything, up to date.
    pub fn new(plan: &Plan, mode: Mode, targets: Option<&[TaskIndex]>) -> Self {
        Self {
            mode,
            needed: targets
                .map_or_else(|| vec![true; plan.tasks.len()], |targets| plan.needed_for(targets)),
            forced: HashSet::new(),
            jobs: None,
            keep_going: true,
            refresh: false,
            quiet: false,
            out: plan.folder().to_owned(),
            outputs_in_sources: false,
            settings: Vec::new(),
            slurm: None,
            remote: None,
            push: false,
        }
    }
}

/// What the tasks of a run share.
pub struct Engine {
    pub store: Store,
    pub plan: Plan,
    options: Options,
    reporter: Reporter,
    /// As it was when the run started.
    state: State,
    stamps: Stamps,
    versions: command::version::Versions,
    /// By task id, what commands find by a search path.
    code: HashMap<String, Vec<command::programs::Code>>,
    destinations: Destinations,
    host: host::Host,
}

pub fn run(mut store: Store, plan: Plan, mut options: Options) -> Result<Report> {
    let (started, clock) = (jiff::Timestamp::now(), Instant::now());
    if let Some(remote) = options.remote.take() {
        store = store.with_remote(remote.on_warning(|warning| say(format!("remote {warning}"))));
    }
    let history = History::of(&store, plan.path())?;
    let (state, stamps) = (history.state()?, Stamps::load(&history.project)?);
    let needed =
        plan.tasks.iter().zip(&options.needed).filter(|(_, needed)| **needed).map(|(task, _)| task);
    let host = host::Host::new(options.jobs);
    let engine = Arc::new(Engine {
        destinations: match options.mode {
            Mode::Run => Destinations::of(&plan, &options.out, options.outputs_in_sources)?,
            _ => Destinations::default(),
        },
        versions: command::version::Versions::of(
            needed.clone(),
            plan.folder(),
            &store,
            &host.guards,
        )?,
        code: command::programs::of(&plan, needed.clone(), &stamps, store.root())?,
        reporter: Reporter::of_run(
            options.quiet,
            options.mode == Mode::Run,
            needed.filter(|task| !task.is_export()).count(),
        ),
        host,
        store,
        plan,
        options,
        state,
        stamps,
    });

    engine.host.start_workers(&engine.store, engine.likely_to_run());
    let passes = engine.passes();
    engine.host.close();
    let (pass, sources) = passes?;
    engine.reporter.finish();
    let history = History::of(&engine.store, engine.plan.path())?;
    let mut log = engine.log(&pass, started, history.pipeline.clone())?;
    log.seconds = clock.elapsed().as_secs_f64();
    let accepts = log.tasks.iter().any(|task| task.status == Status::Accepted);
    if engine.options.mode == Mode::Run || accepts {
        let change = |state: &mut State| engine.update(state, &pass.outcomes, &sources);
        let mut changed = engine.state.clone();
        change(&mut changed);
        let recorded = history.record(&mut log, (changed != engine.state).then_some(change));
        // On a full disk, the task that failed has already said so.
        if log.ending != Ending::Failed {
            recorded?;
        }
    }
    if engine.options.mode == Mode::Run && log.ending == Ending::Done {
        export::leftovers::account(&engine, &history.project)?.into_iter().for_each(say);
    }
    // Stamps only save time.
    let _ = engine.stamps.save(&history.project);
    let report = Report { engine, outcomes: pass.outcomes, log, sources };
    if report.engine.options.mode == Mode::Run && !pass.interrupted {
        signals::end_at_once(true);
        sharing::conclude(&report)?;
    }
    Ok(report)
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Engine {
    fn code_of(&self, task: &Task) -> &[command::programs::Code] {
        self.code.get(&task.id).map_or(&[], Vec::as_slice)
    }

    /// A guess that needs no keys, and so no sources.
    fn likely_to_run(&self) -> impl Iterator<Item = &Task> {
        let Options { mode, needed, forced, .. } = &self.options;
        let likely = move |(index, task): &(TaskIndex, &Task)| {
            *mode == Mode::Run
                && self.options.slurm.is_none()
                && needed[*index]
                && task.in_worker()
                && (forced.contains(index) || !self.state.tasks.contains_key(&task.id))
        };
        self.plan.tasks.iter().enumerate().filter(likely).map(|(_, task)| task)
    }

    /// A damaged object is removed when it is read, which turns the record of whatever made it into
    /// a miss. So healing is one more pass over the plan, in which all else is a hit.
    fn passes(self: &Arc<Self>) -> Result<(scheduler::Pass, Vec<Digest>)> {
        let mut damaged = HashSet::new();
        let mut earlier: Vec<Option<Outcome>> = vec![None; self.plan.tasks.len()];
        loop {
            let (sources, used) = match self.resolve_sources(damaged.is_empty()) {
                Err(Error::Store(termflow_cache::Error::Damaged(digest)))
                    if damaged.insert(digest) =>
                {
                    continue;
                }
                resolved => resolved?,
            };
            let ran = |index: &TaskIndex| {
                earlier[*index].as_ref().is_some_and(|outcome| outcome.log.status == Status::Ran)
            };
            let forced = self.options.forced.iter().copied().filter(|index| !ran(index)).collect();
            let mut pass = scheduler::pass(self, sources, &forced)?;
            for (outcome, earlier) in pass.outcomes.iter_mut().zip(earlier) {
                if let (Some(outcome), Some(earlier)) = (outcome, earlier)
                    && (outcome.log.status, earlier.log.status) == (Status::Cached, Status::Ran)
                {
                    outcome.log = earlier.log;
                }
            }
            if pass.interrupted || pass.damaged.is_empty() {
                return Ok((pass, used));
            }
            if let Some(again) = pass.damaged.iter().find(|digest| damaged.contains(*digest)) {
                return Err(termflow_cache::Error::Damaged(*again).into());
            }
            damaged.extend(pass.damaged);
            earlier = pass.outcomes;
        }
    }

    /// The sources that needed tasks read, and the records that hold them.
    fn resolve_sources(&self, first_pass: bool) -> Result<(Vec<Option<Artifact>>, Vec<Digest>)> {
        let network = match self.options.mode {
            Mode::Run if self.options.refresh && first_pass => Network::Refresh,
            Mode::Run => Network::IfMissing,
            _ => Network::Off,
        };
        let announce = |message| self.reporter.progress(message);
        let mut resolver =
            Resolver::new(&self.store, &self.stamps, self.plan.folder(), network, &announce);
        let mut needed = vec![false; self.plan.sources.len()];
        for (task, _) in
            self.plan.tasks.iter().zip(&self.options.needed).filter(|(_, needed)| **needed)
        {
            task.origins().for_each(|origin| {
                if let Origin::Source(source) = origin {
                    needed[source] = true;
                }
            });
        }
        let mut sources = Vec::new();
        for ((source, keys), needed) in self.plan.sources.iter().zip(needed) {
            let resolve = || match &source.location {
                // Its digests suffice to find the results that were made from it.
                Location::Hub { .. } => self.store.borrowing(|| resolver.resolve(source)),
                Location::Path(path) => {
                    attributes::refresh(path);
                    resolver.resolve(source)
                }
                _ => resolver.resolve(source),
            };
            sources.push(match needed.then(resolve).transpose() {
                Err(Error::Invalid(diagnostic)) => {
                    return Err(Error::Invalid(self.plan.locate(keys, diagnostic)));
                }
                Err(Error::Failed(diagnostic)) => {
                    return Err(Error::Failed(self.plan.locate(keys, diagnostic)));
                }
                resolved => resolved?.flatten(),
            });
        }
        Ok((sources, resolver.used))
    }
}
