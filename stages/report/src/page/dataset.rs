//! A table to show, and what its columns say that it is.

use termflow_api::{
    Fields, Table,
    schema::{
        COUNT, DOC, DOMAIN, EDGES, LANG, OFFSETS, PATTERN, PREDICTED, SENTENCE, SPANS, TERM, TEXT,
        TOKENS,
    },
};

use super::roles::is_score;

/// All that the page reads of a corpus that gives other tables their context.
pub const CORPUS_COLUMNS: [&str; 8] = [
    DOC.name,
    SENTENCE.name,
    LANG.name,
    DOMAIN.name,
    TEXT.name,
    TOKENS.name,
    OFFSETS.name,
    EDGES.name,
];

pub struct Dataset {
    pub name: String,
    pub table: Table,
    /// The rows of the whole table, of which `table` may be the first.
    pub rows: usize,
    /// The columns that are known to be axes.
    pub axes: Vec<String>,
    /// The text that its terms or pairs came from.
    pub corpora: Vec<Table>,
    /// What the pipeline is for, rather than a step on the way.
    pub is_result: bool,
    /// A remark beside its name.
    pub note: Option<String>,
}

impl Dataset {
    /// The most rows that the page lists of one table.
    pub const MAX_ROWS: usize = 200_000;

    pub fn new(name: &str, table: Table) -> Self {
        let (name, rows) = (name.to_owned(), table.rows());
        Self {
            name,
            table,
            rows,
            axes: Vec::new(),
            corpora: Vec::new(),
            is_result: true,
            note: None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Sentences, which are shown only as the context of other tables.
    Corpus,
    /// A corpus with both gold and predicted spans.
    Predictions,
    Terms,
    /// False positives and misses of a term list.
    TermErrors,
    /// Opinion and aspect terms with the path between them.
    Pairs,
    Patterns,
    /// A training run's epochs.
    History,
    Scores,
    Other,
}

impl Kind {
    pub fn of(fields: &Fields) -> Self {
        let has = |names: &[&str]| names.iter().all(|name| fields.find(name).is_some());
        let is_corpus = has(&[TEXT.name, TOKENS.name, OFFSETS.name]);
        match () {
            _ if is_corpus && has(&[SPANS.name, PREDICTED.name]) => Self::Predictions,
            _ if is_corpus => Self::Corpus,
            _ if has(&[TERM.name, "kind"]) => Self::TermErrors,
            _ if has(&[TERM.name]) => Self::Terms,
            _ if has(&[DOC.name, SENTENCE.name, PATTERN.name, "opinion_token", "aspect_token"]) => {
                Self::Pairs
            }
            _ if has(&[PATTERN.name, COUNT.name]) => Self::Patterns,
            _ if has(&["epoch", "loss"]) => Self::History,
            _ if fields.iter().any(|field| is_score(field)) => Self::Scores,
            _ => Self::Other,
        }
    }

    pub fn is_corpus(self) -> bool {
        matches!(self, Self::Corpus | Self::Predictions)
    }

    /// Whether its rows are shown with their sentences, and so make sense only task by task.
    pub fn has_context(self) -> bool {
        matches!(self, Self::Predictions | Self::Terms | Self::TermErrors | Self::Pairs)
    }
}
