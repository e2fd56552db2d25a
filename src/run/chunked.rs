//! The results of a per-document task's chunks, each cached under a key of its own.

use std::time::Duration;

use termflow_cache::Digest;

use super::{
    attempt::{Job, Produced},
    recipe::{self, Artifacts},
};
use crate::{
    artifact::{
        Artifact, Entry, StoredTable, Tree,
        chunks::{Chunk, Content},
    },
    error::{Diagnostic, Error, Result, count},
};

pub struct Chunked<'a> {
    job: &'a Job<'a>,
    /// One for each chunk so far; `None` until it is computed.
    results: Vec<Option<(Digest, Artifacts)>>,
    files_read: Vec<Entry>,
    computed_documents: usize,
}

impl<'a> Chunked<'a> {
    pub fn new(job: &'a Job<'a>) -> Self {
        Self { job, results: Vec::new(), files_read: Vec::new(), computed_documents: 0 }
    }

    /// Takes the next chunk. If it is not cached, returns the position to [`Chunked::fill`].
    pub fn look_up(&mut self, chunk: &Chunk) -> Result<Option<usize>> {
        let key = self.job.recipe.chunk_key(chunk.content.fingerprint()?)?;
        let cached: Option<Artifacts> =
            if self.job.forced { None } else { self.job.engine.store.get(key)? };
        let missing = cached.is_none().then_some(self.results.len());
        if let (Content::Files(tree), None) = (&chunk.content, missing) {
            self.files_read.extend(tree.files.iter().cloned());
        }
        self.results.push(cached.map(|outputs| (key, outputs)));
        Ok(missing)
    }

    /// Stores a chunk's result, under the key of what was really read.
    pub fn fill(
        &mut self,
        position: usize,
        read: Read,
        outputs: Artifacts,
        work: Duration,
    ) -> Result<()> {
        let key = self.job.recipe.chunk_key(read.fingerprint)?;
        self.job.engine.store.publish(
            key,
            &outputs,
            &recipe::links(&outputs),
            recipe::durability(work),
        )?;
        self.results[position] = Some((key, outputs));
        self.files_read.extend(read.files);
        self.computed_documents += read.documents;
        Ok(())
    }

    /// Each output's chunks, one after another.
    pub fn finish(self, documents: usize) -> Result<Produced> {
        let store = &self.job.engine.store;
        let (chunks, results): (Vec<Digest>, Vec<Artifacts>) =
            self.results.into_iter().flatten().unzip();
        if self.computed_documents < documents {
            self.job.line.note(format!(
                "computed {} of {}",
                self.computed_documents,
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
        let files_read = source.map(|tree| tree.with_files(self.files_read).into());
        Ok(Produced { outputs, device: None, chunks, files_read })
    }
}

/// What a chunk held when it was read: a user's file may have changed since the plan.
pub struct Read {
    fingerprint: crate::artifact::Fingerprint,
    files: Vec<Entry>,
    documents: usize,
}

impl Read {
    pub fn of(chunk: &Chunk) -> Result<Self> {
        let files =
            if let Content::Files(tree) = &chunk.content { tree.files.clone() } else { Vec::new() };
        Ok(Self {
            fingerprint: chunk.content.fingerprint()?,
            files,
            documents: chunk.documents.len(),
        })
    }
}
