//! `each: document`: a command gets the changed chunks in one call, and what it writes is divided
//! among them again.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::BufWriter,
    path::Path,
    time::Instant,
};

use termflow_api::{Table, schema::DOC};
use termflow_table::{Format, cell_texts, write_table};

use super::{Paths, Written};
use crate::{
    artifact::{
        Artifact, StoredTable, Tree,
        chunks::{self, Content},
    },
    error::{At, Diagnostic, Result},
    pipeline::{Command, shapes},
    run::{
        attempt::{Job, Produced},
        chunked::Chunked,
        recipe::Artifacts,
    },
};

/// For each document that the command gets: its chunk among the changed ones, and its rank.
type Places = HashMap<String, (usize, usize)>;

pub fn execute(
    job: &Job,
    command: &Command,
    mut paths: Paths,
    port: &str,
    input: &Artifact,
) -> Result<Produced> {
    let store = job.store;
    let cut = chunks::cut(store, input, |file| Some(file.to_owned()))?;
    let (chunked, mut changed, mut places, mut seen) =
        (Chunked::new(job), Vec::new(), Places::new(), HashSet::new());
    let folder = super::input_folder(job.scratch, port);
    let mut changed_rows = cut.chunks.enumerate().filter_map(|(position, chunk)| {
        let take = || {
            let chunk = chunk?;
            if let Some(id) = chunk.documents.iter().find(|id| !seen.insert((*id).clone())) {
                let error = Diagnostic::input(format!(
                    "the rows of document `{id}` are not next to each other"
                ));
                return Err(error.hint("in a `sql` stage, sort by `doc`, or make it unique if two sources share an id").into());
            }
            let Some(mut missing) = chunked.look_up(position, &chunk)? else { return Ok(None) };
            if let Content::Files(tree) = &chunk.content {
                missing.read_as(tree.copy_to(store, &folder)?)?;
            }
            for id in &chunk.documents {
                places.insert(id.clone(), (changed.len(), places.len()));
            }
            changed.push(missing);
            Ok(if let Content::Rows(table) = chunk.content { Some(table) } else { None })
        };
        take().transpose()
    });
    let path = match input {
        Artifact::Table(table) => {
            shapes::find(&table.fields(), DOC.name)?;
            let path = super::table_path(job.scratch, port);
            write_table(
                Format::Parquet,
                &table.fields(),
                changed_rows,
                BufWriter::new(File::create(&path).at(&path)?),
            )?;
            path.into()
        }
        Artifact::Files(tree) => {
            changed_rows.try_for_each(|rows: Result<Table>| rows.map(drop))?;
            drop(changed_rows);
            tree.with_files(Vec::new()).copy_to(store, &folder)?;
            super::listed_paths(tree, &folder, job.scratch)
        }
    };
    if changed.is_empty() {
        return chunked.finish(cut.documents);
    }

    paths.insert(port.to_owned(), path);
    let clock = Instant::now();
    let mut outputs = vec![Artifacts::new(); changed.len()];
    for (name, written) in super::call(job, command, paths)? {
        let in_output = |error: Diagnostic| error.at(format!("output `{name}`"));
        let parts: Vec<Artifact> = match written {
            Written::Table(table) => {
                let parts = divide_rows(&table, &places, changed.len()).map_err(in_output)?;
                parts
                    .iter()
                    .map(|part| Ok(StoredTable::store(store, part)?.into()))
                    .collect::<Result<_>>()?
            }
            Written::Files(tree) => {
                divide_files(tree, &places, &seen, changed.len()).map_err(in_output)?
            }
        };
        outputs
            .iter_mut()
            .zip(parts)
            .for_each(|(outputs, part)| drop(outputs.insert(name.clone(), part)));
    }
    let work = clock.elapsed().div_f64(changed.len() as f64);
    for (missing, outputs) in changed.into_iter().zip(outputs) {
        chunked.fill(missing, outputs, work)?;
    }
    chunked.finish(cut.documents)
}

/// Rows follow the input's order of documents, so that a partial rerun equals a whole one.
fn divide_rows(table: &Table, places: &Places, chunks: usize) -> Result<Vec<Table>, Diagnostic> {
    if table.rows() == 0 {
        return Ok(vec![table.clone(); chunks]);
    }
    let hint = "with `each: document`, every row has the `doc` that it came from; for files, that is the path within the input";
    let ids = table.array(DOC.name).map_err(|error| error.hint(hint))?;
    let mut rows = vec![Vec::new(); chunks];
    for (row, id) in
        cell_texts(&Table::new([(DOC.name, ids.clone())])?)?.concat().iter().enumerate()
    {
        let unknown =
            || Diagnostic::input(format!("`{id}` is not a document of the input")).hint(hint);
        let (chunk, rank) = places.get(id).ok_or_else(unknown)?;
        rows[*chunk].push((*rank, row));
    }
    let take = |mut rows: Vec<(usize, usize)>| {
        rows.sort_unstable();
        table.take(&rows.into_iter().map(|(_, row)| row).collect::<Vec<_>>())
    };
    rows.into_iter().map(take).collect()
}

/// An output file belongs to the input file of its name, with or without either's extension.
fn divide_files(
    tree: Tree,
    places: &Places,
    documents: &HashSet<String>,
    chunks: usize,
) -> Result<Vec<Artifact>, Diagnostic> {
    let stem = |name: &str| Path::new(name).with_extension("").to_string_lossy().into_owned();
    let mut by_stem: HashMap<String, Vec<&String>> = HashMap::new();
    documents.iter().for_each(|id| by_stem.entry(stem(id)).or_default().push(id));
    let mut files = vec![Vec::new(); chunks];
    for entry in tree.files {
        let exact = documents.get(&entry.name).or_else(|| documents.get(&stem(&entry.name)));
        let by_stem = || {
            if let [only] = by_stem.get(&stem(&entry.name))?.as_slice() {
                Some(*only)
            } else {
                None
            }
        };
        let Some((chunk, _)) = exact.or_else(by_stem).and_then(|id| places.get(id)) else {
            return Err(Diagnostic::input(format!("`{}` is not named after exactly one input file", entry.name))
                .hint("with `each: document`, name the result for `a/b.txt` `a/b.txt`, `a/b.EXT` or `a/b.txt.EXT`"));
        };
        files[*chunk].push(entry);
    }
    Ok(files.into_iter().map(|files| Tree::folder(files).into()).collect())
}
