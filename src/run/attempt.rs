//! One attempt at a task: copy its inputs, claim the key of what was copied, compute, publish.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Instant,
};

use serde::{Deserialize, Serialize};
use termflow_cache::{Claim, Digest, Durability, Store};

use super::{
    builtin,
    command::{self, programs::Code},
    host::Host,
    machine::{Grant, Share},
    progress::TaskLine,
    recipe::{self, Artifacts, Recipe, Record},
};
use crate::{
    artifact::Artifact,
    error::{At, Diagnostic, Error, Result},
    pipeline::{Action, Task},
};

/// What a task is to compute, as far as the plan knows its inputs.
#[derive(Clone, Serialize, Deserialize)]
pub struct Work {
    pub recipe: Recipe,
    pub inputs: Artifacts,
    /// The inputs with `doc`, by which a later run counts changes.
    pub listed: Artifacts,
    /// What a command finds by a search path.
    pub code: Vec<Code>,
    pub forced: bool,
}

/// What an executor works with.
pub struct Job<'a> {
    pub store: &'a Store,
    pub host: &'a Host,
    pub task: &'a Task,
    pub share: &'a Share,
    pub line: &'a Arc<TaskLine>,
    /// A private folder, removed afterwards.
    pub scratch: &'a Path,
    pub claim: &'a Claim,
    pub recipe: &'a Recipe,
    pub inputs: &'a Artifacts,
    pub code: &'a [Code],
    /// Cached chunks are computed again too.
    pub forced: bool,
    pub deadline: Option<Instant>,
}

#[derive(Default)]
pub struct Produced {
    pub outputs: Artifacts,
    pub device: Option<String>,
    /// The keys of the chunks that the outputs are made of.
    pub chunks: Vec<Digest>,
    /// The per-document files as they were when their chunks were read.
    pub files_read: Option<Artifact>,
}

pub struct Attempted {
    pub key: Digest,
    pub record: Record,
    /// False if another run got there first.
    pub computed: bool,
}

/// An executor that has received its inputs.
type Execute<'a> = Box<dyn FnOnce(&Job) -> Result<Produced> + 'a>;

struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        // The store sweeps up what this cannot remove.
        let _ = fs::remove_dir_all(&self.0);
    }
}

pub fn attempt(
    store: &Store,
    host: &Host,
    task: &Task,
    work: Work,
    grant: &Grant,
    line: &Arc<TaskLine>,
) -> Result<Attempted> {
    match compute(store, host, task, work.clone(), grant, line) {
        Err(difference @ Error::ChunksDiffer(_)) if !work.forced => {
            line.note(format!("{difference}, so all are computed; fixed types would avoid that"));
            compute(store, host, task, Work { forced: true, ..work }, grant, line)
        }
        attempted => attempted,
    }
}

fn compute(
    store: &Store,
    host: &Host,
    task: &Task,
    Work { recipe, mut inputs, mut listed, code, forced }: Work,
    grant: &Grant,
    line: &Arc<TaskLine>,
) -> Result<Attempted> {
    // A new worker loads its libraries while the inputs are received.
    let worker = host.prepare_for(store, task, &grant.share)?;
    let scratch = Scratch(store.temporary_path()?);
    fs::create_dir(&scratch.0).at(&scratch.0)?;

    // Receiving replaces each input by what was really read, so the key is taken after it.
    let execute: Execute = match &task.action {
        Action::Builtin(stage) => {
            let ports = builtin::receive(store, task, &mut inputs, &scratch.0)?;
            Box::new(move |job| builtin::execute(job, stage, ports, worker))
        }
        Action::Command(stage) => {
            let paths = command::receive(store, task, &mut inputs, &scratch.0)?;
            Box::new(move |job| command::execute(job, stage, paths))
        }
        Action::Export(_) => {
            return Err(Diagnostic::system("an export has nothing to compute").into());
        }
    };
    let mut recipe = recipe.reading(&inputs)?;
    let mut key = recipe.key()?;
    let claim = store
        .claim(key, || line.note("waiting for another run, which computes the same result"))?;
    if forced {
        claim.clear_checkpoints();
    } else if let Some(record) = store.get(key)? {
        return Ok(Attempted { key, record, computed: false });
    }

    let clock = Instant::now();
    let deadline = task.resources.timeout.and_then(|timeout| clock.checked_add(timeout));
    let job = Job {
        store,
        host,
        task,
        share: &grant.share,
        line,
        scratch: &scratch.0,
        claim: &claim,
        recipe: &recipe,
        inputs: &inputs,
        code: &code,
        forced,
        deadline,
    };
    let produced = execute(&job)?;
    if let Some((port, files)) = recipe.per_document.clone().zip(produced.files_read) {
        inputs.insert(port, files);
        recipe = recipe.reading(&inputs)?;
        key = recipe.key()?;
    }

    listed.extend(inputs.into_iter().filter(|(_, input)| input.tree().is_ok()));
    let listings = recipe::store_listings(store, &listed)?;
    let mut links = recipe::links(&produced.outputs);
    links.objects.extend(listings.values());
    // Chunks were synced one by one where they were worth it.
    let durability = if produced.chunks.is_empty() {
        recipe::durability(clock.elapsed())
    } else {
        Durability::Lazy
    };
    links.records = produced.chunks;
    let record = Record {
        recipe: recipe.public(task),
        outputs: produced.outputs,
        listings,
        device: produced.device,
    };
    if durability == Durability::Synced {
        // Waiting for the disk to take a model needs neither cores nor a card.
        grant.release();
    }
    store.publish(key, &record, &links, durability)?;
    claim.clear_checkpoints();
    Ok(Attempted { key, record, computed: true })
}

impl Job<'_> {
    pub fn timed_out(&self) -> Diagnostic {
        super::process::timed_out(self.task)
    }

    /// The per-document input's port and content.
    pub fn per_document(&self) -> Option<(&String, &Artifact)> {
        self.inputs.get_key_value(self.recipe.per_document.as_ref()?)
    }
}
