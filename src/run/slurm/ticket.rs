//! One attempt at a task, written down for a job and carried out by it. A ticket refers to nothing
//! but the cache, so a job needs no network, and edits to the pipeline or its data cannot reach it.

use std::{
    collections::BTreeMap,
    num::NonZeroU32,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use termflow_api::{InputKind, StageType};
use termflow_cache::{Digest, Store};

use super::{array, commands::Needs};
use crate::{
    artifact::Artifact,
    error::{At, Diagnostic, Error, Result},
    pipeline::{Action, Builtin, Command, Input, Output, Shape, Task, spec::Resources, text_of},
    run::{
        Engine, Reporter,
        attempt::{self, Attempted, Work},
        command::version::Versions,
        host::Host,
        recipe::Record,
        say,
    },
};

#[derive(Serialize, Deserialize)]
pub struct Ticket {
    /// The same for all tickets whose job would do as well as this one's.
    pub name: Digest,
    pub needs: Needs,
    id: String,
    work: Work,
    /// Each with whether it is a table.
    outputs: Vec<(String, bool)>,
    timeout: Option<Duration>,
    /// What the recipe does not tell of the action.
    rest: Rest,
}

#[derive(Serialize, Deserialize)]
enum Rest {
    Builtin {
        pretrained: Option<String>,
    },
    Command {
        environment: BTreeMap<String, Option<String>>,
        secrets: BTreeMap<String, Option<String>>,
        version: Option<String>,
        folder: PathBuf,
    },
}

#[derive(Serialize, Deserialize)]
pub enum Verdict {
    Done { key: Digest, computed: bool, seconds: f64, notes: Vec<String> },
    Failed(Diagnostic),
    Damaged(Digest),
}

impl Ticket {
    /// Brings all inputs into the store.
    pub fn new(engine: &Engine, task: &Task, mut work: Work, needs: Needs) -> Result<Self> {
        for input in work.inputs.values_mut() {
            if let Artifact::Files(tree) = input {
                *input = tree.import(&engine.store)?.into();
            }
            engine.store.fetch_all(&input.objects())?;
        }
        work.recipe = work.recipe.reading(&work.inputs)?;
        let rest = match &task.action {
            Action::Builtin(builtin) => {
                Rest::Builtin { pretrained: builtin.signature.pretrained.map(str::to_owned) }
            }
            Action::Command(command) => {
                let folder = Path::new(".").join(engine.plan.folder());
                Rest::Command {
                    environment: command.environment.clone(),
                    secrets: command.secrets.clone(),
                    version: command.version.clone(),
                    folder: std::path::absolute(&folder).at(&folder)?,
                }
            }
            Action::Export(_) => return Err(Diagnostic::system("an export is no job").into()),
        };
        let output = |output: &Output| (output.name.clone(), output.shape != Shape::Files);
        Ok(Self {
            name: Digest::of_json(&(work.recipe.key()?, work.forced))?,
            needs,
            id: task.id.clone(),
            work,
            outputs: task.outputs.iter().map(output).collect(),
            timeout: task.resources.timeout,
            rest,
        })
    }

    /// The key of its result, if another run or its job has stored one by now.
    pub(super) fn stored_result(&self, store: &Store) -> Option<Digest> {
        let key = self.work.recipe.key().ok().filter(|_| !self.work.forced)?;
        store.look_again(key);
        store.get::<Record>(key).ok()?.map(|_| key)
    }

    fn task(&self, stages: &[StageType]) -> Result<Task> {
        let recipe = &self.work.recipe;
        let action = match &self.rest {
            Rest::Builtin { pretrained } => {
                Action::Builtin(Box::new(self.builtin(stages, pretrained.as_deref())?))
            }
            Rest::Command { environment, secrets, version, .. } => Action::Command(Command {
                script: recipe.code.clone(),
                values: recipe
                    .parameters
                    .iter()
                    .map(|(name, value)| (name.clone(), text_of(value)))
                    .collect(),
                environment: environment.clone(),
                secrets: secrets.clone(),
                hidden: Default::default(),
                version: version.clone(),
                outputs: recipe.outputs.clone(),
            }),
        };
        let shape = |is_table| if is_table { Shape::Table(None) } else { Shape::Files };
        let kind = |port: &str| {
            let Action::Builtin(builtin) = &action else { return None };
            let declared = builtin.signature.inputs.iter().find(|input| input.name == port);
            let is_model = builtin.signature.pretrained == Some(port);
            declared.map(|input| input.kind.clone()).or(is_model.then_some(InputKind::Folder))
        };
        let input = |(port, artifact): (&String, &Artifact)| Input {
            kind: kind(port),
            per_document: recipe.per_document.as_ref() == Some(port),
            ..Input::new(port, Vec::new(), shape(artifact.table().is_ok()))
        };
        let output = |(name, is_table): &(String, bool)| Output {
            name: name.clone(),
            shape: shape(*is_table),
        };
        Ok(Task {
            id: self.id.clone(),
            axes: Vec::new(),
            inputs: self.work.inputs.iter().map(input).collect(),
            outputs: self.outputs.iter().map(output).collect(),
            resources: Resources {
                cpus: NonZeroU32::new(self.needs.cpus),
                gpus: Some(self.needs.gpus.into()),
                timeout: self.timeout,
                ..Resources::default()
            },
            action,
        })
    }

    fn builtin(&self, stages: &[StageType], pretrained: Option<&str>) -> Result<Builtin> {
        let recipe = &self.work.recipe;
        let kind =
            stages.iter().find(|kind| (kind.name, kind.code) == (&recipe.stage, &recipe.code));
        let kind = *kind.ok_or_else(|| {
            Diagnostic::input(
                "the node's termflow was built from other code than the one that sent the job",
            )
            .hint("run again, and do not replace termflow while jobs wait")
        })?;
        let parameters = Value::Object(recipe.parameters.clone().into_iter().collect());
        // The model's name is withheld from the parameters, but a signature may insist on one.
        let mut named = parameters.clone();
        pretrained.into_iter().for_each(|name| named[name] = name.into());
        let signature = (kind.configure)(named)?.signature()?;
        let stage = (kind.configure)(parameters.clone())?.into();
        Ok(Builtin { kind, stage, parameters, signature, query: None })
    }

    /// The key names the tool of the machine that sent the job.
    fn check_version(&self, task: &Task, store: &Store, host: &Host) -> Result<()> {
        let (Rest::Command { folder, .. }, Action::Command(command)) = (&self.rest, &task.action)
        else {
            return Ok(());
        };
        let versions = Versions::of([task].into_iter(), folder, store, &host.guards)?;
        match (versions.get(command), &self.work.recipe.version) {
            (Some(found), Some(expected)) if found != expected => Err(Diagnostic::input(format!(
                "`version` prints `{found}` on the node, but `{expected}` where the run started"
            ))
            .hint("give both the same software")
            .into()),
            _ => Ok(()),
        }
    }

    fn carry_out(self, store: &Store, stages: &[StageType]) -> Result<Verdict> {
        let (task, clock) = (self.task(stages)?, Instant::now());
        let host = Host::new(Some(self.needs.cpus));
        self.check_version(&task, store, &host)?;
        let grant = host.machine.grant(&task).now_or_never();
        let grant = grant.ok_or_else(|| Diagnostic::system("the job's resources are taken"))?;
        let node = sysinfo::System::host_name().unwrap_or_default();
        let line = Reporter::new(false, 1).start(&task.id, &format!("on node {node}"));
        let attempted = attempt::attempt(store, &host, &task, self.work, &grant, &line);
        host.close();
        let Attempted { key, computed, .. } = attempted?;
        Ok(Verdict::Done {
            key,
            computed,
            seconds: clock.elapsed().as_secs_f64(),
            notes: line.notes(),
        })
    }
}

/// Runs job `index` of the array in `folder`, and says whether it succeeded.
pub fn job(store: &Store, stages: &[StageType], folder: &Path, index: usize) -> Result<bool> {
    let judge = |ticket: Ticket| {
        ticket
            .carry_out(store, stages)
            .inspect_err(|error| say(format!("error: {error}")))
            .unwrap_or_else(|error| match error {
                Error::Store(termflow_cache::Error::Damaged(digest)) => Verdict::Damaged(digest),
                Error::Failed(failure) | Error::Invalid(failure) => Verdict::Failed(failure),
                other => Verdict::Failed(Diagnostic::input(other)),
            })
    };
    Ok(matches!(array::serve(store, folder, index, judge)?, Verdict::Done { .. }))
}
