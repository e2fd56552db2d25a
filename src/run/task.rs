//! One task, from its inputs to its outcome.

use std::{sync::Arc, time::Instant};

use termflow_api::{ErrorKind, OutputKind};
use termflow_cache::Digest;

use super::{
    Engine, Mode,
    attempt::{self, Attempted, Work},
    explain, export,
    gather::{self, Steps},
    machine::Grant,
    progress::TaskLine,
    recipe::{Artifacts, Recipe, Record},
};
use crate::{
    artifact::{Artifact, Preview},
    error::{Diagnostic, Error, Result, listed},
    history::{Status, TaskLog},
    pipeline::{Action, Task, TaskIndex},
};

const SKIPPED_FILES_NAMED: usize = 10;

#[derive(Clone)]
pub struct Outcome {
    /// Its `key` is that of the record which holds the result.
    pub log: TaskLog,
    /// The task's own key, which differs from the record's after `accept`.
    pub own_key: Option<Digest>,
    pub steps: Vec<Digest>,
    /// In the order of the task's outputs.
    pub outputs: Option<Arc<[Artifact]>>,
    /// An exported table, if it is small.
    pub preview: Option<Preview>,
}

impl Outcome {
    pub fn new(task: &Task, status: Status, reason: impl Into<String>) -> Self {
        let log = TaskLog {
            id: task.id.clone(),
            status,
            reason: reason.into(),
            seconds: 0.0,
            device: None,
            key: None,
            chosen: Vec::new(),
        };
        Self { log, own_key: None, steps: Vec::new(), outputs: None, preview: None }
    }
}

/// A task whose inputs are known.
pub struct Ready {
    index: TaskIndex,
    pub forced: bool,
    /// With all of their columns, for layers to be joined to.
    whole: Artifacts,
    /// As the task receives them.
    inputs: Artifacts,
    recipe: Recipe,
    pub key: Digest,
    steps: Vec<Digest>,
    chosen: Vec<String>,
}

impl Ready {
    /// `members` holds the artifacts of each input's parts' members.
    pub fn new(
        engine: &Engine,
        index: TaskIndex,
        members: &[Vec<Vec<Artifact>>],
        forced: bool,
    ) -> Result<Self> {
        let task = &engine.plan.tasks[index];
        let (mut steps, mut whole, mut inputs) =
            (Steps::new(&engine.store), Artifacts::new(), Artifacts::new());
        for (input, members) in task.inputs.iter().zip(members) {
            let artifact = steps.input(task, input, members).map_err(|error| match error {
                Error::Failed(diagnostic) if !task.is_export() => {
                    let keys = ["stages", task.stage(), "inputs", &input.port].map(str::to_owned);
                    Error::Failed(engine.plan.locate(&keys, diagnostic))
                }
                other => other,
            })?;
            let received = match &artifact {
                // Chunk borders follow from `doc`, and a batch's neighbours can move a last digit.
                Artifact::Table(table) if input.kind.is_some() => {
                    gather::declared(input, table, input.per_document).into()
                }
                other => other.clone(),
            };
            whole.insert(input.port.clone(), artifact);
            inputs.insert(input.port.clone(), received);
        }
        let recipe = Recipe::new(engine, task, &inputs)?;
        steps
            .chosen
            .iter()
            .for_each(|choice| engine.reporter.progress_once(format!("best   {choice}")));
        if !steps.skipped.is_empty() && engine.options.mode == Mode::Run {
            let (stage, files) = (task.stage(), listed(&steps.skipped, SKIPPED_FILES_NAMED));
            engine.reporter.progress_once(format!("skip   {stage}: it does not read {files}"));
        }
        let (key, chosen) = (recipe.key()?, steps.chosen);
        Ok(Self { index, forced, whole, inputs, key, recipe, steps: steps.used, chosen })
    }

    pub fn task<'a>(&self, engine: &'a Engine) -> &'a Task {
        &engine.plan.tasks[self.index]
    }

    pub fn cached(&self, engine: &Engine) -> Result<Option<Outcome>> {
        if self.forced || self.task(engine).is_export() {
            return Ok(None);
        }
        if let Some(record) = engine.store.get(self.key)? {
            return self.outcome(engine, Status::Cached, "", self.key, &record).map(Some);
        }
        let Some(&kept) = engine.state.accepted.get(&self.key) else { return Ok(None) };
        let record = engine.store.get(kept)?;
        record
            .map(|record| {
                self.outcome(engine, Status::Cached, "an older result was accepted", kept, &record)
            })
            .transpose()
    }

    fn outcome(
        &self,
        engine: &Engine,
        status: Status,
        reason: &str,
        key: Digest,
        record: &Record,
    ) -> Result<Outcome> {
        let task = self.task(engine);
        let mut outputs = Vec::new();
        for (at, output) in task.outputs.iter().enumerate() {
            let stored = record.outputs.get(&output.name);
            let stored = stored.ok_or_else(|| {
                Diagnostic::input(format!("its result has no output `{}`", output.name))
            })?;
            let port = if let Action::Builtin(builtin) = &task.action {
                builtin.signature.outputs.get(at)
            } else {
                None
            };
            outputs.push(match port.map(|port| &port.kind) {
                Some(OutputKind::Layer { of, .. }) if let Some(base) = self.whole.get(*of) => {
                    base.table()?.join(stored.table()?)?.into()
                }
                _ => stored.clone(),
            });
        }
        let mut steps = Steps::new(&engine.store);
        if let (Action::Builtin(builtin), Mode::Run) = (&task.action, &engine.options.mode)
            && let Some(output) =
                builtin.signature.warns_of.and_then(|name| record.outputs.get(name))
        {
            steps
                .warnings(builtin, output.table()?)?
                .iter()
                .for_each(|warning| engine.reporter.warn(task.stage(), warning));
        }
        let mut outcome = Outcome {
            own_key: Some(self.key),
            steps: [self.steps.clone(), steps.used].concat(),
            outputs: Some(outputs.into()),
            ..Outcome::new(task, status, reason)
        };
        (outcome.log.key, outcome.log.device) = (Some(key), record.device.clone());
        outcome.log.chosen.clone_from(&self.chosen);
        Ok(outcome)
    }

    pub fn reason(&self, engine: &Engine) -> Result<String> {
        if self.forced {
            Ok("--force".to_owned())
        } else {
            explain::reason(engine, self.task(engine), &self.recipe, Some(&self.listed(engine)))
        }
    }

    /// The inputs with `doc`, by which changes are counted, even where the task does not read it.
    fn listed(&self, engine: &Engine) -> Artifacts {
        let listed = |input: &crate::pipeline::Input| match self.whole.get(&input.port)? {
            Artifact::Table(table) => {
                Some((input.port.clone(), gather::declared(input, table, true).into()))
            }
            files => Some((input.port.clone(), files.clone())),
        };
        self.task(engine).inputs.iter().filter_map(listed).collect()
    }

    /// What a miss comes to when nothing may run.
    pub fn dry_run(&self, engine: &Engine) -> Result<Outcome> {
        let task = self.task(engine);
        if task.is_export() {
            return Ok(Outcome::new(task, Status::Skipped, ""));
        }
        let reason = self.reason(engine)?;
        let accepts =
            matches!(&engine.options.mode, Mode::Accept(tasks) if tasks.contains(&self.index));
        match engine.state.tasks.get(&task.id).filter(|_| accepts) {
            Some(latest) if let Some(record) = engine.store.get(latest.key)? => {
                self.outcome(engine, Status::Accepted, &reason, latest.key, &record)
            }
            _ => Ok(Outcome::new(task, Status::Run, reason)),
        }
    }

    pub fn export(&self, engine: &Engine) -> Result<Outcome> {
        let task = self.task(engine);
        let mut outcome = Outcome::new(task, Status::Cached, "");
        if let (Action::Export(path), Some(artifact)) = (&task.action, self.inputs.values().next())
        {
            let exported =
                export::export(engine, &task.id, artifact, &engine.options.out.join(path))?;
            outcome.preview = exported.preview;
            (outcome.log.key, outcome.steps) =
                (Some(self.key), [self.steps.clone(), exported.records].concat());
        }
        Ok(outcome)
    }

    pub fn work(&self, engine: &Engine) -> Work {
        let (recipe, inputs) = (self.recipe.clone(), self.inputs.clone());
        Work {
            recipe,
            inputs,
            listed: self.listed(engine),
            code: engine.code_of(self.task(engine)).to_vec(),
            forced: self.forced,
        }
    }

    /// Tells the user that the task starts.
    pub fn announce(&self, engine: &Engine, reason: &str) -> Arc<TaskLine> {
        let line = engine.reporter.start(&self.task(engine).id, reason);
        for (port, _) in self.inputs.iter().filter(|(_, input)| is_empty_table(input)) {
            line.note(format!("its input `{port}` has no rows"));
        }
        line
    }

    /// Computes the task on this machine.
    pub fn execute(&self, engine: &Engine, grant: &Grant) -> Result<Outcome> {
        let (task, clock) = (self.task(engine), Instant::now());
        let reason = self.reason(engine)?;
        let (line, mut retries) = (self.announce(engine, &reason), Retries::of(task));
        let attempted = loop {
            match attempt::attempt(
                &engine.store,
                &engine.host,
                task,
                self.work(engine),
                grant,
                &line,
            ) {
                Ok(attempted) => break attempted,
                Err(error) => retries.spend_on(error, &line)?,
            }
        };
        self.conclude(engine, &line, &reason, attempted, clock.elapsed().as_secs_f64())
    }

    pub fn conclude(
        &self,
        engine: &Engine,
        line: &TaskLine,
        reason: &str,
        Attempted { key, record, computed }: Attempted,
        seconds: f64,
    ) -> Result<Outcome> {
        let (status, reason) = if computed {
            (Status::Ran, reason)
        } else {
            (Status::Cached, "another run computed it")
        };
        let mut outcome = self.outcome(engine, status, reason, key, &record)?;
        outcome.log.seconds = seconds;
        // A further output, such as a list of what went wrong, may well be empty.
        if let Some(first) = self.task(engine).outputs.first()
            && record.outputs.get(&first.name).is_some_and(is_empty_table)
        {
            line.note(format!("its output `{}` has no rows", first.name));
        }
        line.done(&outcome.log);
        Ok(outcome)
    }
}

/// How many further attempts a task has.
pub struct Retries(u32);

impl Retries {
    pub fn of(task: &Task) -> Self {
        Self(task.resources.retries)
    }

    /// Returns the error if it is final.
    pub fn spend_on(&mut self, error: Error, line: &TaskLine) -> Result<()> {
        match error {
            // A built-in stage would refuse the same data again.
            Error::Failed(failure) if self.0 > 0 && failure.kind == ErrorKind::System => {
                self.0 -= 1;
                let cause = failure.message.lines().next().unwrap_or_default();
                line.note(format!("{cause}; trying again"));
                Ok(())
            }
            error => Err(error),
        }
    }
}

fn is_empty_table(artifact: &Artifact) -> bool {
    matches!(artifact, Artifact::Table(table) if table.rows == 0)
}

/// What a plan says of a task whose inputs are not known yet.
pub fn undecided(engine: &Engine, task: &Task, waits_for: &str) -> Result<Outcome> {
    let own = explain::reason(engine, task, &Recipe::new(engine, task, &Artifacts::new())?, None)?;
    Ok(if own.is_empty() {
        Outcome::new(task, Status::Maybe, format!("if {waits_for} changes"))
    } else {
        Outcome::new(task, Status::Run, own)
    })
}
