//! One sentence, borrowed from the file or the table that holds it.

use std::{borrow::Cow, ops::Range};

use termflow_api::schema::{Offset, Span};

pub const ASPECT_LABEL: &str = "ASP";
pub const OPINION_LABEL: &str = "OP";
/// The label of a root's edge, in formats that give it none.
pub const ROOT_LABEL: &str = "ROOT";

#[derive(Debug, Default)]
pub struct Sentence<'a> {
    pub text: Cow<'a, str>,
    pub tokens: Vec<&'a str>,
    pub offsets: Vec<Offset>,
    pub spans: Vec<Span>,
    pub parse: Parse<'a>,
}

/// What a parser says of a sentence. `pos` and `lemma` have an entry a token, empty where unknown.
#[derive(Debug, Default, PartialEq)]
pub struct Parse<'a> {
    pub pos: Vec<&'a str>,
    pub lemma: Vec<&'a str>,
    pub edges: Vec<EdgeRef<'a>>,
}

/// A borrowed [`Edge`](termflow_api::schema::Edge). Tables list edges in this type's order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct EdgeRef<'a> {
    pub dependent: usize,
    pub head: Option<usize>,
    pub label: &'a str,
}

/// A token as the text spells it: one word, or several such as French `du`.
pub struct Surface<'a> {
    pub form: &'a str,
    pub words: Range<usize>,
}

impl<'a> Sentence<'a> {
    /// A sentence whose text is its tokens with a space between them.
    pub fn joined(tokens: Vec<&'a str>) -> Self {
        let text = tokens.join(" ");
        let (ascii, mut next) = (text.is_ascii(), 0);
        let place = |token: &&str| {
            let length = if ascii { token.len() } else { token.chars().count() };
            let offset = Offset { start: next, end: next + length };
            next = offset.end + 1;
            offset
        };
        let offsets = tokens.iter().map(place).collect();
        Self { text: text.into(), tokens, offsets, ..Self::default() }
    }

    /// A sentence whose tokens are these parts of its text.
    pub fn cut(text: &'a str, offsets: Vec<Offset>) -> Self {
        let letters = CodePoints::of(text);
        let tokens = offsets.iter().map(|at| letters.get(at.start..at.end).unwrap_or_default());
        Self { text: text.into(), tokens: tokens.collect(), offsets, ..Self::default() }
    }

    /// Words that have the same offsets are one token of the text.
    pub fn surface(&self) -> Vec<Surface<'_>> {
        let (mut surface, mut letters, mut next) = (Vec::new(), None, 0);
        for run in self.offsets.chunk_by(|one, other| one == other) {
            let words = next..next + run.len();
            next = words.end;
            let whole = match run {
                [at, _, ..] => {
                    letters.get_or_insert_with(|| CodePoints::of(&self.text)).get(at.start..at.end)
                }
                _ => None,
            };
            match whole.filter(|form| !form.trim().is_empty()) {
                Some(form) => surface.push(Surface { form, words }),
                None => surface.extend(
                    words.map(|word| Surface { form: self.tokens[word], words: word..word + 1 }),
                ),
            }
        }
        surface
    }
}

impl Parse<'_> {
    /// Nothing is known of these tokens.
    pub fn blank(tokens: usize) -> Self {
        Self { pos: vec![""; tokens], lemma: vec![""; tokens], edges: Vec::new() }
    }

    /// Whether no token has two heads. The edges must be in order.
    pub fn is_forest(&self) -> bool {
        self.edges.is_sorted_by(|edge, next| edge.dependent < next.dependent)
    }
}

/// A text that is sliced by code points, as offsets count.
pub struct CodePoints<'a> {
    text: &'a str,
    borders: Vec<usize>,
}

impl<'a> CodePoints<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { text, borders: text.char_indices().map(|(at, _)| at).chain([text.len()]).collect() }
    }

    pub fn count(&self) -> usize {
        self.borders.len() - 1
    }

    /// Whether `range` lies in the text and holds white space at most.
    pub fn is_blank(&self, range: Range<usize>) -> bool {
        self.get(range).is_some_and(|part| part.trim().is_empty())
    }

    pub fn get(&self, range: Range<usize>) -> Option<&'a str> {
        self.text.get(*self.borders.get(range.start)?..*self.borders.get(range.end)?)
    }
}

/// The tokens that share a character with `part` of their text.
pub fn tokens_touching(offsets: &[Offset], part: Offset) -> Range<usize> {
    offsets.partition_point(|token| token.end <= part.start)
        ..offsets.partition_point(|token| token.start < part.end)
}
