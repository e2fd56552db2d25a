//! What flows between tasks, as descriptions of content that lies in the cache or in a source.

pub mod chunks;
mod preview;
mod resident;
mod table;
mod tree;

use std::sync::Arc;

pub use preview::Preview;
use serde::{Deserialize, Serialize};
pub use table::{StoredColumn, StoredTable, fingerprint_of};
use termflow_cache::{Digest, Object};
pub use tree::{Entry, Tree, Whereabouts, has_gone};

use crate::error::{Diagnostic, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Artifact {
    Table(Arc<StoredTable>),
    Files(Arc<Tree>),
}

/// An artifact's identity: its content, whatever the way it is stored.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fingerprint {
    Table { rows: usize, columns: Vec<(String, Digest)> },
    Files(Digest),
}

impl Artifact {
    pub fn fingerprint(&self) -> Result<Fingerprint> {
        match self {
            Self::Table(table) => Ok(table.fingerprint()),
            Self::Files(tree) => tree.digest().map(Fingerprint::Files),
        }
    }

    pub fn objects(&self) -> Vec<Object> {
        match self {
            Self::Table(table) => table.objects().collect(),
            Self::Files(tree) => tree.files.iter().map(|entry| entry.object).collect(),
        }
    }

    pub fn table(&self) -> Result<&StoredTable> {
        match self {
            Self::Table(table) => Ok(table),
            Self::Files(_) => Err(Diagnostic::system("expected a table, found files").into()),
        }
    }

    pub fn tree(&self) -> Result<&Tree> {
        match self {
            Self::Files(tree) => Ok(tree),
            Self::Table(_) => Err(Diagnostic::system("expected files, found a table").into()),
        }
    }
}

impl From<StoredTable> for Artifact {
    fn from(table: StoredTable) -> Self {
        Self::Table(Arc::new(table))
    }
}

impl From<Tree> for Artifact {
    fn from(tree: Tree) -> Self {
        Self::Files(Arc::new(tree))
    }
}
