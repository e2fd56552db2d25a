//! How well the parses fitted, as tables and notes.

use termflow_api::{
    Column, Field, Result, Table, fields,
    schema::{DOC, SENTENCE, TEXT},
    table,
};

use crate::rows::keyed;

const SENTENCES: Column<usize> = Column::new("sentences");
const EXACT: Column<usize> = Column::new("exact");
const ALIGNED: Column<usize> = Column::new("aligned");
const UNMATCHED: Column<usize> = Column::new("unmatched");
const DISPUTED: Column<usize> = Column::new("disputed");
const LOST_TOKENS: Column<usize> = Column::new("lost_tokens");
const LOST_EDGES: Column<usize> = Column::new("lost_edges");
const MATCHED: Column<bool> = Column::new("matched");
const MISSING: Column<Vec<String>> = Column::new("missing");

/// A sentence that has no parse, or only a part of one.
pub struct Loss {
    pub row: usize,
    pub matched: bool,
    /// The tokens that the parser did not have.
    pub missing: Vec<String>,
    pub edges: usize,
}

#[derive(Default)]
pub struct Tally {
    pub exact: usize,
    pub aligned: usize,
    pub disputed: usize,
    pub losses: Vec<Loss>,
}

impl Tally {
    pub fn count_fields() -> Vec<Field> {
        fields![SENTENCES, EXACT, ALIGNED, UNMATCHED, DISPUTED, LOST_TOKENS, LOST_EDGES]
    }

    pub fn loss_fields() -> Vec<Field> {
        fields![DOC, SENTENCE, TEXT, MATCHED, MISSING, LOST_EDGES]
    }

    pub fn unmatched(&self) -> Vec<usize> {
        self.losses.iter().filter(|loss| !loss.matched).map(|loss| loss.row).collect()
    }

    fn sentences(&self) -> usize {
        self.exact + self.aligned + self.unmatched().len()
    }

    /// The tokens and the edges that were lost in sentences that have a parse.
    fn lost(&self) -> (usize, usize) {
        let partial = || self.losses.iter().filter(|loss| loss.matched);
        (partial().map(|loss| loss.missing.len()).sum(), partial().map(|loss| loss.edges).sum())
    }

    pub fn notes(&self) -> Vec<String> {
        let (Self { aligned, disputed, .. }, total) = (self, self.sentences());
        let (tokens, edges) = self.lost();
        let mut notes = Vec::new();
        if *aligned > 0 {
            notes.push(format!(
                "other tokens in the parses of {aligned} of {total} sentences: aligned by \
                 characters, but for {tokens} tokens and {edges} edges"
            ));
        }
        if *disputed > 0 {
            notes.push(format!(
                "differing parses for {disputed} of {total} sentences: each got its first"
            ));
        }
        notes
    }

    pub fn counts(&self) -> Result<Table> {
        let (tokens, edges) = self.lost();
        table![
            SENTENCES => vec![self.sentences()],
            EXACT => vec![self.exact],
            ALIGNED => vec![self.aligned],
            UNMATCHED => vec![self.unmatched().len()],
            DISPUTED => vec![self.disputed],
            LOST_TOKENS => vec![tokens],
            LOST_EDGES => vec![edges],
        ]
    }

    pub fn into_losses(self, corpus: &Table) -> Result<Table> {
        let (rows, matched, missing, edges): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = (self.losses)
            .into_iter()
            .map(|loss| (loss.row, loss.matched, loss.missing, loss.edges))
            .collect();
        let details = table![MATCHED => matched, MISSING => missing, LOST_EDGES => edges]?;
        keyed(corpus, &[DOC.name, SENTENCE.name, TEXT.name], &rows, &details)
    }
}
