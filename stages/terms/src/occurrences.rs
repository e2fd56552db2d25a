//! Finds the terms of a list in sentences, on token borders, as `term_at` would spell them.

use std::ops::Range;

use termflow_api::{
    Error, Result,
    schema::{Offset, normalise_term},
};

pub struct Occurrence {
    /// The term's position in the list.
    pub term: usize,
    pub tokens: Range<usize>,
}

/// Holds the buffers that sentences share.
pub struct Finder<'a> {
    terms: &'a [&'a str],
    /// Where the terms that start with each pair of bytes begin, which shortens every search.
    buckets: Vec<usize>,
    /// The sentence in `normalise_term`'s form.
    spelled: String,
    /// Each token's bytes in `spelled`.
    tokens: Vec<Range<usize>>,
    /// The byte at which each character of the original text starts, and then its length.
    bytes: Vec<usize>,
    found: Vec<Occurrence>,
}

const BUCKETS: usize = 1 << 16;

/// Sorted strings have ascending buckets.
fn bucket(text: &str) -> usize {
    let byte = |at: usize| text.as_bytes().get(at).copied().unwrap_or(0);
    usize::from(u16::from_be_bytes([byte(0), byte(1)]))
}

impl<'a> Finder<'a> {
    /// `terms` are normalised, sorted and distinct.
    pub fn new(terms: &'a [&'a str]) -> Self {
        let mut buckets = Vec::with_capacity(BUCKETS + 1);
        for (position, term) in terms.iter().enumerate() {
            buckets.resize(bucket(term) + 1, position);
        }
        buckets.resize(BUCKETS + 1, terms.len());
        let (tokens, bytes, found) = Default::default();
        Self { terms, buckets, spelled: String::new(), tokens, bytes, found }
    }

    /// All occurrences, nested and overlapping ones too, by their first token and then their last.
    pub fn find(&mut self, text: &str, offsets: &[Offset]) -> Result<&[Occurrence]> {
        self.spell(text, offsets)?;
        self.found.clear();
        for (first, start) in self.tokens.iter().enumerate() {
            for (last, end) in self.tokens.iter().enumerate().skip(first) {
                let run = &self.spelled[start.start..end.end];
                let (from, to) = (self.buckets[bucket(run)], self.buckets[bucket(run) + 1]);
                let term = from + self.terms[from..to].partition_point(|&term| term < run);
                // If any term starts with the run, the first that is not before it does.
                match self.terms.get(term) {
                    Some(&next) if next == run => {
                        self.found.push(Occurrence { term, tokens: first..last + 1 });
                    }
                    Some(next) if next.starts_with(run) => {}
                    _ => break,
                }
            }
        }
        Ok(&self.found)
    }

    fn spell(&mut self, text: &str, offsets: &[Offset]) -> Result<()> {
        self.spelled.clear();
        self.tokens.clear();
        self.bytes.clear();
        self.bytes.extend(text.char_indices().map(|(at, _)| at).chain([text.len()]));
        let mut previous = Offset { start: 0, end: 0 };
        for &offset in offsets {
            // The words of a contraction such as French `du` share its characters: it counts once.
            if offset == previous {
                continue;
            }
            if !(previous.end <= offset.start && offset.start <= offset.end)
                || offset.end >= self.bytes.len()
            {
                let Offset { start, end } = offset;
                return Err(Error::input(format!(
                    "a token cannot lie at {start}..{end} of: {text}"
                ))
                .hint("`offsets` count the characters of `text` from 0, in ascending order"));
            }
            let [gap, start, end] =
                [previous.end, offset.start, offset.end].map(|at| self.bytes[at]);
            let token = text[start..end].trim();
            let start = end - text[start..end].trim_start().len();
            append(&mut self.spelled, &text[gap..start]);
            if !token.is_empty() {
                let begins = self.spelled.len();
                append(&mut self.spelled, token);
                self.tokens.push(begins..self.spelled.len());
            }
            append(&mut self.spelled, &text[start + token.len()..end]);
            previous = offset;
        }
        Ok(())
    }
}

/// Adds a piece of text in `normalise_term`'s form, keeping one space for any at its ends.
fn append(spelled: &mut String, piece: &str) {
    if piece.bytes().all(|byte| byte.is_ascii_graphic()) {
        let start = spelled.len();
        spelled.push_str(piece);
        spelled[start..].make_ascii_lowercase();
        return;
    }
    let space = |spelled: &mut String| spelled.extend((!spelled.ends_with(' ')).then_some(' '));
    if piece.starts_with(char::is_whitespace) {
        space(spelled);
    }
    if !piece.trim_start().is_empty() {
        spelled.push_str(&normalise_term(piece));
    }
    if piece.ends_with(char::is_whitespace) {
        space(spelled);
    }
}
