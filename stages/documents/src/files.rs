//! The `files` table: what became of each file.

use termflow_api::{Column, Field, Result, Table, fields, table};

pub const FILE: Column<String> = Column::new("file");
/// `read`, `partial`, `empty`, `unsupported` or `unreadable`.
pub const STATUS: Column<String> = Column::new("status");
pub const DETAIL: Column<String> = Column::new("detail");
pub const LANGS: Column<Vec<String>> = Column::new("langs");
pub const DOCUMENT_COUNT: Column<usize> = Column::new("documents");
pub const TOKEN_COUNT: Column<usize> = Column::new("tokens");

/// The status of a file that was read in full.
pub const READ: &str = "read";

#[derive(Default)]
pub(crate) struct Outcome {
    pub file: String,
    pub status: &'static str,
    pub detail: String,
    pub langs: Vec<String>,
    pub documents: usize,
    pub tokens: usize,
}

pub(crate) fn fields() -> Vec<Field> {
    fields![FILE, STATUS, DETAIL, LANGS, DOCUMENT_COUNT, TOKEN_COUNT]
}

pub(crate) fn table(outcomes: &[Outcome]) -> Result<Table> {
    table![
        FILE => outcomes.iter().map(|outcome| outcome.file.clone()).collect(),
        STATUS => outcomes.iter().map(|outcome| outcome.status.to_owned()).collect(),
        DETAIL => outcomes.iter().map(|outcome| outcome.detail.clone()).collect(),
        LANGS => outcomes.iter().map(|outcome| outcome.langs.clone()).collect(),
        DOCUMENT_COUNT => outcomes.iter().map(|outcome| outcome.documents).collect(),
        TOKEN_COUNT => outcomes.iter().map(|outcome| outcome.tokens).collect(),
    ]
}
