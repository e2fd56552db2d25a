//! Finds a corpus's sentences among parses that have other tokens.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    ops::Range,
};

use super::marks::{Mark, letters, marks_of};
use crate::rows::Rows;

/// The parses that hold a sentence.
pub struct Location {
    pub rows: Range<usize>,
    /// How many of the first one's letters belong to earlier sentences.
    pub skipped: usize,
}

struct Spelling {
    characters: String,
    letters: String,
}

fn spellings(rows: &Rows) -> Vec<Spelling> {
    let spelling = |marks: Vec<Mark>| Spelling {
        characters: marks.iter().map(|mark| mark.character).collect(),
        letters: letters(&marks).collect(),
    };
    (0..rows.tokens.len()).map(|row| spelling(marks_of(&rows.words(row)))).collect()
}

/// One parse with the sentence's characters is best, and then one with its letters. Failing
/// that, the parser may have drawn other borders between sentences.
pub fn locate(corpus: &Rows, parses: &Rows) -> Vec<Option<Location>> {
    let (sentences, parses) = (spellings(corpus), spellings(parses));
    let index = Index::new(&parses);
    // Where in the stream the previous sentence ended.
    let mut cursor = 0;
    let mut locations = Vec::with_capacity(sentences.len());
    for (row, Spelling { characters, letters }) in sentences.iter().enumerate() {
        let whole = (index.by_characters.get(characters.as_str()))
            .or_else(|| index.by_letters.get(letters.as_str())?.first());
        let mut start = None;
        if !letters.is_empty() {
            let mut later = sentences[row + 1..].iter().map(|next| next.letters.as_str());
            let next = later.find(|next| !next.is_empty());
            let fits = |start: &usize| index.holds(*start, letters, next);
            start = (Some(cursor).filter(fits))
                .or_else(|| whole.map(|&row| index.starts[row]))
                .or_else(|| index.openings(letters).find(fits));
            cursor = start.map_or(cursor, |start| start + letters.len());
        }
        locations.push(match whole {
            Some(&row) => Some(Location { rows: row..row + 1, skipped: 0 }),
            None => start.map(|start| index.location(start..cursor)),
        });
    }
    locations
}

#[derive(Default)]
struct Index<'a> {
    by_characters: HashMap<&'a str, usize>,
    by_letters: BTreeMap<&'a str, Vec<usize>>,
    lengths: BTreeSet<usize>,
    /// The letters of all parses, one after another.
    stream: String,
    /// Where in the stream each parse starts, and the last one ends.
    starts: Vec<usize>,
}

impl<'a> Index<'a> {
    fn new(parses: &'a [Spelling]) -> Self {
        let mut index = Self { starts: vec![0], ..Self::default() };
        for (row, Spelling { characters, letters }) in parses.iter().enumerate() {
            index.by_characters.entry(characters).or_insert(row);
            if !letters.is_empty() {
                index.by_letters.entry(letters).or_default().push(row);
                index.lengths.insert(letters.len());
            }
            index.stream.push_str(letters);
            index.starts.push(index.stream.len());
        }
        index
    }

    /// Whether a sentence lies at `start`. Unless a parse ends with it, the next sentence must
    /// follow: `Great` is no part of the parse of `Great food`.
    fn holds(&self, start: usize, letters: &str, next: Option<&str>) -> bool {
        self.stream[start..].strip_prefix(letters).is_some_and(|rest| {
            self.starts.binary_search(&(start + letters.len())).is_ok()
                || next.is_some_and(|next| rest.starts_with(next))
        })
    }

    /// Where the parses start that a sentence begins with, or that begin with it.
    fn openings<'s>(&'s self, letters: &'a str) -> impl Iterator<Item = usize> + use<'a, 's> {
        let prefixes = self.lengths.range(..letters.len()).filter_map(|&end| letters.get(..end));
        let shorter = prefixes.filter_map(|prefix| self.by_letters.get(prefix));
        let later = self.by_letters.range(letters..);
        let longer = later.map_while(move |(own, rows)| own.starts_with(letters).then_some(rows));
        let rows = shorter.chain(longer).flatten();
        rows.map(|&row| self.starts[row])
    }

    fn location(&self, part: Range<usize>) -> Location {
        let first = self.starts.partition_point(|&start| start <= part.start) - 1;
        let end = self.starts.partition_point(|&start| start < part.end);
        let skipped = self.stream[self.starts[first]..part.start].chars().count();
        Location { rows: first..end, skipped }
    }
}
