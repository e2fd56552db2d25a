//! The columns that stages share. Positions count from 0 and ranges exclude their end.

use std::ops::Range;

use crate::{Column, Error, Result, struct_cell};

// A corpus has one row a sentence. `lang`, `domain` and `split` are empty where unknown.
pub const DOC: Column<String> = Column::new("doc");
/// The sentence's position in its document.
pub const SENTENCE: Column<usize> = Column::new("sentence");
pub const LANG: Column<String> = Column::new("lang");
pub const DOMAIN: Column<String> = Column::new("domain");
pub const SPLIT: Column<String> = Column::new("split");
pub const TEXT: Column<String> = Column::new("text");
pub const TOKENS: Column<Vec<String>> = Column::new("tokens");
pub const OFFSETS: Column<Vec<Offset>> = Column::new("offsets");
pub const SPANS: Column<Vec<Span>> = Column::new("spans");
pub const PREDICTED: Column<Vec<Prediction>> = Column::new("predicted");
pub const POS: Column<Vec<String>> = Column::new("pos");
pub const LEMMA: Column<Vec<String>> = Column::new("lemma");
pub const EDGES: Column<Vec<Edge>> = Column::new("edges");
/// Labelled ties between two tokens, such as from an opinion term to its aspect term.
pub const LINKS: Column<Vec<Edge>> = Column::new("links");
/// Every occurrence of a listed term, nested ones too.
pub const MATCHES: Column<Vec<Span>> = Column::new("matches");

// A term list has one row a distinct term of a language and domain.
pub const TERM: Column<String> = Column::new("term");
pub const FREQUENCY: Column<usize> = Column::new("frequency");
pub const SCORE: Column<f64> = Column::new("score");
pub const LABEL: Column<String> = Column::new("label");

// A pattern table has one row a path pattern of a domain.
pub const PATTERN: Column<String> = Column::new("pattern");
pub const COUNT: Column<usize> = Column::new("count");

// A score table has one row an evaluation, in per cent.
pub const PRECISION: Column<f64> = Column::new("precision");
pub const RECALL: Column<f64> = Column::new("recall");
pub const F1: Column<f64> = Column::new("f1");

struct_cell! {
    /// Where a token lies in its sentence's `text`, in Unicode code points.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Offset {
        pub start: usize,
        pub end: usize,
    }
}

struct_cell! {
    /// A labelled run of tokens.
    #[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub struct Span {
        pub start: usize,
        pub end: usize,
        pub label: String,
    }
}

struct_cell! {
    /// A span that a model found.
    #[derive(Debug, Clone, PartialEq)]
    pub struct Prediction {
        pub start: usize,
        pub end: usize,
        pub label: String,
        pub probability: f64,
    }
}

struct_cell! {
    /// An edge of a tree or graph over a sentence's tokens.
    #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Edge {
        /// `None` marks the dependent as a root or top.
        pub head: Option<usize>,
        pub dependent: usize,
        pub label: String,
    }
}

impl Span {
    /// The span's tokens, checked against the length of its sentence.
    pub fn within(&self, tokens: usize) -> Result<Range<usize>> {
        if self.start < self.end && self.end <= tokens {
            return Ok(self.start..self.end);
        }
        Err(Error::input(format!(
            "the span {}..{} does not fit a sentence of {tokens} tokens",
            self.start, self.end
        ))
        .hint("spans count tokens from 0 and exclude their end"))
    }
}

/// The spans of a BIO sequence. A tag is `None` for `O`, else whether it is a `B`, and its label.
/// An `I` after `O` or after another label starts a span, as in CoNLL scoring.
pub fn spans_from_bio<'a>(tags: impl IntoIterator<Item = Option<(bool, &'a str)>>) -> Vec<Span> {
    let mut spans: Vec<Span> = Vec::new();
    for (position, tag) in tags.into_iter().enumerate() {
        let Some((begins, label)) = tag else { continue };
        match spans.last_mut() {
            Some(open) if !begins && open.end == position && open.label == label => open.end += 1,
            _ => spans.push(Span { start: position, end: position + 1, label: label.to_owned() }),
        }
    }
    spans
}

/// The term that some tokens spell: their part of the original text, in [`normalise_term`]'s form.
pub fn term_at(text: &str, offsets: &[Offset], tokens: Range<usize>) -> Result<String> {
    let covered =
        offsets.get(tokens).and_then(|covered| Some((covered.first()?.start, covered.last()?.end)));
    let (start, end) =
        covered.ok_or_else(|| Error::input("`offsets` needs one entry for each token"))?;
    Ok(normalise_term(&text.chars().take(end).skip(start).collect::<String>()))
}

/// The form in which terms are listed and compared: lower case, NFC and single spaces.
pub fn normalise_term(term: &str) -> String {
    // Most calls are for one plain word.
    if term.bytes().all(|byte| byte.is_ascii_graphic()) {
        return term.to_ascii_lowercase();
    }
    let spaced = term.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    if spaced.is_ascii() {
        spaced
    } else {
        unicode_normalization::UnicodeNormalization::nfc(spaced.as_str()).collect()
    }
}
