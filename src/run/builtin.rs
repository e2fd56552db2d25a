//! Runs a built-in stage, on this thread or in a worker, whole or chunk by chunk.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
        mpsc,
    },
    time::Instant,
};

use termflow_api::{
    Context, Data, Field, InputKind, Inputs, OutputKind, Outputs, SourceFile, Table,
};
use termflow_cache::Store;

use super::{
    attempt::{Job, Produced},
    chunked::Chunked,
    host::Lease,
    locked,
    recipe::Artifacts,
    spread::spread,
};
use crate::{
    artifact::{
        Artifact, Entry, StoredTable, Tree,
        chunks::{self, Chunk, Content},
    },
    error::{Diagnostic, Result},
    pipeline::{Action, Builtin, Task},
};

/// Loads all inputs but the per-document one.
pub fn receive(
    store: &Store,
    task: &Task,
    inputs: &mut Artifacts,
    scratch: &Path,
) -> Result<Inputs> {
    let mut ports = Inputs::new();
    for input in task.inputs.iter().filter(|input| !input.per_document) {
        let Some(artifact) = inputs.get_mut(&input.port) else { continue };
        let data: Data = match &*artifact {
            Artifact::Table(table) => table.load(store)?.into(),
            Artifact::Files(tree) if input.kind == Some(InputKind::Folder) => {
                let folder = scratch.join("in").join(&input.port);
                *artifact = tree.link_to(store, &folder)?.into();
                folder.into()
            }
            Artifact::Files(tree) => {
                let (read, files) = load_files(store, task, tree)?;
                *artifact = read.into();
                files.into()
            }
        };
        ports = ports.with(&input.port, data);
    }
    Ok(ports)
}

fn load_files(store: &Store, task: &Task, tree: &Tree) -> Result<(Tree, Vec<SourceFile>)> {
    if !matches!(&task.action, Action::Builtin(builtin) if builtin.signature.reports_faults) {
        tree.files.iter().try_for_each(Entry::refuse_fault)?;
    }
    let loaded = tree.files.iter().map(|entry| entry.load(store));
    let (entries, files) = loaded.collect::<Result<(Vec<_>, Vec<_>)>>()?;
    Ok((tree.with_files(entries), files))
}

pub fn execute(
    job: &Job,
    builtin: &Builtin,
    ports: Inputs,
    worker: Option<Lease>,
) -> Result<Produced> {
    let store = job.store;
    let line = job.line.clone();
    let context =
        Arc::new(Context::new(job.scratch.to_owned(), job.claim.checkpoints(), move |event| {
            line.event(event)
        }));
    let caller = Caller { job, builtin, context, worker: worker.map(Mutex::new) };
    let Some((port, input)) = job.per_document() else {
        let outputs = caller.call(ports)?;
        return Ok(Produced { outputs, device: caller.finish()?, ..Produced::default() });
    };

    let declared = job
        .task
        .inputs
        .iter()
        .find(|input| input.per_document)
        .and_then(|input| input.kind.as_ref());
    let cut = chunks::cut(store, input, |file| job.task.document_of(file))?;
    let (chunked, done) = (Chunked::new(job), AtomicUsize::new(0));
    let compute = |position: usize, chunk: &Chunk| {
        let Some(mut missing) = chunked.look_up(position, chunk)? else { return Ok(()) };
        let data: Data = match (&chunk.content, declared) {
            (Content::Rows(table), Some(InputKind::Table(fields))) => {
                project(table, fields)?.into()
            }
            (Content::Rows(table), _) => table.clone().into(),
            (Content::Files(tree), _) => {
                let (read, files) = load_files(store, job.task, tree)?;
                missing.read_as(read)?;
                files.into()
            }
        };
        let clock = Instant::now();
        let outputs = caller.call(ports.clone().with(port, data))?;
        chunked.fill(missing, outputs, clock.elapsed())
    };
    // A worker takes one chunk at a time, and a second thread has the next one ready for it.
    let threads = if caller.worker.is_some() { 2 } else { job.host.machine.cores as usize };
    job.line.documents(0, cut.documents);
    spread(job, threads, cut.chunks, |position, chunk| {
        let chunk = chunk?;
        compute(position, &chunk)?;
        let more = chunk.documents.len();
        job.line.documents(done.fetch_add(more, Ordering::Relaxed) + more, cut.documents);
        Ok(())
    })?;
    let device = caller.finish()?;
    let mut produced = Produced { device, ..chunked.finish(cut.documents)? };
    for port in &builtin.signature.outputs {
        if let (OutputKind::Merged(fields), Some(output)) =
            (&port.kind, produced.outputs.get_mut(port.name))
        {
            let merged = builtin.stage.merge(port.name, output.table()?.load(store)?)?;
            *output = StoredTable::store(store, &project(&merged, fields)?)?.into();
        }
    }
    Ok(produced)
}

/// Exactly these columns. Types must be equal, not just convertible: later checks rely on them.
fn project(table: &Table, fields: &[Field]) -> Result<Table, Diagnostic> {
    let column = |field: &Field| match table.array(field.name())? {
        array if array.data_type() == field.data_type() => {
            Ok((field.name().clone(), array.clone()))
        }
        _ => Err(Diagnostic::system(format!("column `{}` lacks its declared type", field.name()))),
    };
    Table::new(fields.iter().map(column).collect::<Result<Vec<_>, Diagnostic>>()?)
}

struct Caller<'a> {
    job: &'a Job<'a>,
    builtin: &'a Builtin,
    context: Arc<Context>,
    worker: Option<Mutex<Lease>>,
}

impl Caller<'_> {
    fn call(&self, inputs: Inputs) -> Result<Artifacts> {
        let mut outputs = match &self.worker {
            Some(worker) => locked(worker).call(self.job, self.builtin, &inputs)?,
            None => self.call_here(inputs)?,
        };
        let store = self.job.store;
        let mut stored = Artifacts::new();
        for port in &self.builtin.signature.outputs {
            let artifact = match (outputs.0.remove(port.name), &port.kind) {
                (Some(Data::Folder(folder)), OutputKind::Folder) => {
                    Tree::take_folder(store, &folder, self.job.scratch)?.into()
                }
                (Some(Data::Bytes(bytes)), OutputKind::File) => {
                    Tree::file(Entry::stored(port.name.to_owned(), store.put(&bytes)?, 0)).into()
                }
                (
                    Some(Data::Table(table)),
                    OutputKind::Table(fields) | OutputKind::Layer { adds: fields, .. },
                ) => StoredTable::store(store, &project(&table, fields)?)?.into(),
                (Some(Data::Table(table)), _) => StoredTable::store(store, &table)?.into(),
                _ => {
                    return Err(Diagnostic::system(format!(
                        "the stage did not give its output `{}`",
                        port.name
                    ))
                    .into());
                }
            };
            stored.insert(port.name.to_owned(), artifact);
        }
        Ok(stored)
    }

    fn call_here(&self, inputs: Inputs) -> Result<Outputs, Diagnostic> {
        let (stage, context) = (self.builtin.stage.clone(), self.context.clone());
        let run = move || {
            catch_unwind(AssertUnwindSafe(|| stage.run(&inputs, &context))).unwrap_or_else(|_| {
                Err(Diagnostic::system("the stage crashed")
                    .hint("this is a bug in termflow: please report it"))
            })
        };
        let Some(deadline) = self.job.deadline else { return run() };
        // A thread cannot be killed, so one that overruns is left behind and its result ignored.
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(run()).is_ok());
        receiver
            .recv_timeout(deadline.saturating_duration_since(Instant::now()))
            .map_err(|_| self.job.timed_out())?
    }

    /// Frees the worker, if there is one, and names its device.
    fn finish(self) -> Result<Option<String>> {
        self.worker.map_or(Ok(None), |worker| locked(&worker).finish(self.job))
    }
}
