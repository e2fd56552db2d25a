//! The results of a per-document task's chunks, each cached under a key of its own.

use std::{collections::BTreeMap, sync::Mutex, time::Duration};

use termflow_cache::Digest;

use super::{
    attempt::{Job, Produced},
    locked,
    recipe::{self, Artifacts},
    sharing,
};
use crate::{
    artifact::{
        Artifact, Entry, Fingerprint, StoredTable, Tree,
        chunks::{Chunk, Content},
    },
    error::{Diagnostic, Error, Result, count},
    pipeline::Action,
};

pub struct Chunked<'a> {
    job: &'a Job<'a>,
    done: Mutex<Done>,
}

#[derive(Default)]
struct Done {
    /// By the chunks' positions.
    results: BTreeMap<usize, (Digest, Artifacts)>,
    files_read: Vec<Entry>,
    computed_documents: usize,
}

/// A chunk that is not cached.
pub struct Missing {
    position: usize,
    fingerprint: Fingerprint,
    files: Vec<Entry>,
    documents: usize,
}

impl Missing {
    /// Takes note of what was really read: a user's file may have changed since the plan.
    pub fn read_as(&mut self, tree: Tree) -> Result<()> {
        self.fingerprint = Fingerprint::Files(tree.digest()?);
        self.files = tree.files;
        Ok(())
    }
}

impl<'a> Chunked<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, done: Mutex::default() }
    }

    /// Takes a chunk's result from the cache, or else returns what to [`Chunked::fill`].
    pub fn look_up(&self, position: usize, chunk: &Chunk) -> Result<Option<Missing>> {
        let fingerprint = chunk.content.fingerprint()?;
        let key = self.job.recipe.chunk_key(fingerprint.clone())?;
        let cached = if self.job.forced { None } else { self.cached(key)? };
        let Some(outputs) = cached else {
            let documents = chunk.documents.len();
            return Ok(Some(Missing { position, fingerprint, files: Vec::new(), documents }));
        };
        let mut done = locked(&self.done);
        if let Content::Files(tree) = &chunk.content {
            done.files_read.extend(tree.files.iter().cloned());
        }
        done.results.insert(position, (key, outputs));
        Ok(None)
    }

    fn cached(&self, key: Digest) -> Result<Option<Artifacts>> {
        let Job { store, task, .. } = self.job;
        // A light stage computes a chunk sooner than a remote answers.
        let is_slow = task.in_worker() || matches!(task.action, Action::Command(_));
        match store.get(key)? {
            None if is_slow => Ok(store.borrow(key, sharing::tables)?),
            cached => Ok(cached),
        }
    }

    /// Stores a chunk's result, under the key of what was really read.
    pub fn fill(&self, chunk: Missing, outputs: Artifacts, work: Duration) -> Result<()> {
        let key = self.job.recipe.chunk_key(chunk.fingerprint)?;
        self.job.store.publish(
            key,
            &outputs,
            &recipe::links(&outputs),
            recipe::durability(work),
        )?;
        let mut done = locked(&self.done);
        done.results.insert(chunk.position, (key, outputs));
        done.files_read.extend(chunk.files);
        done.computed_documents += chunk.documents;
        Ok(())
    }

    /// Each output's chunks, one after another.
    pub fn finish(self, documents: usize) -> Result<Produced> {
        let (store, done) = (self.job.store, std::mem::take(&mut *locked(&self.done)));
        let (chunks, results): (Vec<Digest>, Vec<Artifacts>) = done.results.into_values().unzip();
        if done.computed_documents < documents {
            self.job.line.note(format!(
                "computed {} of {}",
                done.computed_documents,
                count(documents, "document")
            ));
        }
        let mut outputs = Artifacts::new();
        for output in &self.job.task.outputs {
            let parts: Vec<&Artifact> =
                results.iter().filter_map(|result| result.get(&output.name)).collect();
            let whole = match parts.first() {
                Some(Artifact::Table(_)) => {
                    let mut tables =
                        parts.into_iter().map(Artifact::table).collect::<Result<Vec<_>>>()?;
                    // A program often gives the columns of an empty table no proper types.
                    if tables.iter().any(|table| table.rows > 0) {
                        tables.retain(|table| table.rows > 0);
                    } else {
                        tables.truncate(1);
                    }
                    if !self.job.forced
                        && tables.iter().any(|table| table.fields() != tables[0].fields())
                    {
                        return Err(Error::ChunksDiffer(output.name.clone()));
                    }
                    StoredTable::union(store, &tables)?.into()
                }
                Some(Artifact::Files(_)) => {
                    let trees =
                        parts.into_iter().map(Artifact::tree).collect::<Result<Vec<_>>>()?;
                    Tree::folder(trees.into_iter().flat_map(|tree| tree.files.clone()).collect())
                        .into()
                }
                None => {
                    return Err(
                        Diagnostic::system(format!("no chunk gave `{}`", output.name)).into()
                    );
                }
            };
            outputs.insert(output.name.clone(), whole);
        }
        let source = self.job.per_document().and_then(|(_, input)| input.tree().ok());
        let files_read = source.map(|tree| tree.with_files(done.files_read).into());
        Ok(Produced { outputs, device: None, chunks, files_read })
    }
}
