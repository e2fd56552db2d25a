//! Cuts an input into chunks of documents. Borders follow from the documents' ids, not from their
//! positions, so adding or removing one leaves the other chunks as they were.

use std::{collections::BTreeMap, ops::Range};

use termflow_api::{Table, schema::DOC};
use termflow_cache::{Digest, Store};
use termflow_table::cell_texts;

use super::{Artifact, Entry, Fingerprint, StoredTable, Tree, fingerprint_of};
use crate::error::Result;

const MEAN_DOCUMENTS: u64 = 16;
const MAX_DOCUMENTS: usize = 48;

pub struct Chunk {
    pub documents: Vec<String>,
    pub content: Content,
}

pub enum Content {
    Rows(Table),
    Files(Tree),
}

impl Content {
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        match self {
            Self::Rows(table) => fingerprint_of(table),
            Self::Files(tree) => tree.digest().map(Fingerprint::Files),
        }
    }
}

pub struct Chunks<'a> {
    pub documents: usize,
    /// At least one, so that an empty input gives an empty output with the right columns.
    pub chunks: Box<dyn ExactSizeIterator<Item = Result<Chunk>> + Send + 'a>,
}

pub fn cut<'a>(
    store: &'a Store,
    input: &'a Artifact,
    document_of: impl Fn(&str) -> Option<String>,
) -> Result<Chunks<'a>> {
    match input {
        Artifact::Table(table) => {
            let mut reader = table.reader(store);
            Ok(chunks_of(row_runs(store, table)?, move |rows| {
                reader.take(rows.iter().sum()).map(Content::Rows)
            }))
        }
        Artifact::Files(tree) => {
            let files = |files: &[Vec<&Entry>]| {
                Ok(Content::Files(tree.with_files(files.concat().into_iter().cloned().collect())))
            };
            Ok(chunks_of(file_groups(tree, document_of).into_iter().collect(), files))
        }
    }
}

fn chunks_of<'a, T: Send + 'a>(
    documents: Vec<(String, T)>,
    mut content: impl FnMut(&[T]) -> Result<Content> + Send + 'a,
) -> Chunks<'a> {
    let (ids, parts): (Vec<String>, Vec<T>) = documents.into_iter().unzip();
    let (documents, ranges) = (ids.len(), borders(&ids));
    let chunk = move |range: Range<usize>| {
        Ok(Chunk { documents: ids[range.clone()].to_vec(), content: content(&parts[range])? })
    };
    Chunks { documents, chunks: Box::new(ranges.into_iter().map(chunk)) }
}

pub fn file_groups(
    tree: &Tree,
    document_of: impl Fn(&str) -> Option<String>,
) -> BTreeMap<String, Vec<&Entry>> {
    let mut groups: BTreeMap<String, Vec<&Entry>> = BTreeMap::new();
    for entry in &tree.files {
        groups
            .entry(document_of(&entry.name).unwrap_or_else(|| entry.name.clone()))
            .or_default()
            .push(entry);
    }
    groups
}

/// Each run of rows with one `doc`, and its length. A table without that column is one document.
pub fn row_runs(store: &Store, table: &StoredTable) -> Result<Vec<(String, usize)>> {
    if table.column(DOC.name).is_none() {
        return Ok(vec![(String::new(), table.rows)]);
    }
    let mut runs: Vec<(String, usize)> = Vec::new();
    for batch in table.project([DOC.name]).batches(store) {
        for id in cell_texts(&batch?)?.into_iter().flatten() {
            match runs.last_mut() {
                Some((last, rows)) if *last == id => *rows += 1,
                _ => runs.push((id, 1)),
            }
        }
    }
    Ok(runs)
}

/// One id in 16 starts a chunk. A longer stretch than 48 is split again at its lowest hash, so one
/// change reaches at most the two chunks beside it.
fn borders(ids: &[String]) -> Vec<Range<usize>> {
    let hash = |id: &String| {
        Digest::of(id.as_bytes()).0[..8].iter().fold(0, |hash, &byte| hash << 8 | u64::from(byte))
    };
    let hashes: Vec<u64> = ids.iter().map(hash).collect();
    let mut starts: Vec<usize> =
        (1..ids.len()).filter(|&index| hashes[index] < u64::MAX / MEAN_DOCUMENTS).collect();
    starts.insert(0, 0);
    starts.push(ids.len());

    let mut open: Vec<Range<usize>> =
        starts.windows(2).rev().map(|pair| pair[0]..pair[1]).collect();
    let mut chunks = Vec::new();
    while let Some(range) = open.pop() {
        // Ids repeat where documents' rows are interleaved; the middle one keeps splits even.
        let middle = range.start.midpoint(range.end);
        let lowest = (range.start + 1..range.end)
            .min_by_key(|&index| (hashes[index], index.abs_diff(middle)));
        match lowest.filter(|_| range.len() > MAX_DOCUMENTS) {
            Some(border) => open.extend([border..range.end, range.start..border]),
            None => chunks.push(range),
        }
    }
    chunks
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn chunks(ids: &[String]) -> HashSet<&[String]> {
        borders(ids).into_iter().map(|range| &ids[range]).collect()
    }

    #[test]
    fn chunks_cover_the_documents_in_order_within_the_size_limits() {
        let ids: Vec<String> = (0..10_000).map(|n| format!("doc{n}")).collect();
        let ranges = borders(&ids);
        assert!(ranges.iter().cloned().flatten().eq(0..10_000));
        assert!(ranges.iter().all(|range| (1..=MAX_DOCUMENTS).contains(&range.len())));
        assert!((13..=18).contains(&(10_000 / ranges.len())));
        assert_eq!(borders(&[]).len(), 1);
    }

    #[test]
    fn adding_or_removing_any_document_changes_at_most_two_chunks() {
        let all: Vec<String> = (0..600).map(|n| format!("doc{n}")).collect();
        let with = chunks(&all);
        for removed in 0..all.len() {
            let rest = [&all[..removed], &all[removed + 1..]].concat();
            let without = chunks(&rest);
            for changed in [with.difference(&without), without.difference(&with)] {
                assert!(changed.map(|chunk| chunk.len()).sum::<usize>() <= 2 * MAX_DOCUMENTS);
            }
        }
    }
}
