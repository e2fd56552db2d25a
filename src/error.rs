use std::{io, path::Path};

/// A place, a cause and a hint.
pub use termflow_api::Error as Diagnostic;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The pipeline or the call is wrong.
    #[error(transparent)]
    Invalid(Diagnostic),
    #[error(transparent)]
    Failed(#[from] Diagnostic),
    #[error("{0}\n  hint: {hint}", hint = store_hint(.0))]
    Store(#[from] termflow_cache::Error),
    /// A command such as pandas chooses columns and types from the documents that it is given.
    #[error("the columns or types of `{0}` depend on which documents are in the call")]
    ChunksDiffer(String),
    /// Standard output was closed, as `head` does.
    #[error("the output was closed")]
    ClosedOutput,
}

impl Error {
    pub fn invalid(message: impl std::fmt::Display, hint: impl Into<String>) -> Self {
        Self::Invalid(Diagnostic::input(message).hint(hint))
    }

    pub fn exit_code(&self) -> u8 {
        match self {
            Self::ClosedOutput => 0,
            Self::Failed(_) | Self::Store(_) | Self::ChunksDiffer(_) => 1,
            Self::Invalid(_) => 2,
        }
    }
}

fn store_hint(error: &termflow_cache::Error) -> &'static str {
    match error {
        termflow_cache::Error::Damaged(_) => "`termflow run` computes it again",
        termflow_cache::Error::Io { source, .. } if source.kind() == io::ErrorKind::StorageFull => {
            "free some space, for instance with `termflow cache gc --max-size 10GB`, and run again"
        }
        _ => "check the cache's folder, or choose another with --cache",
    }
}

/// Names the file that an I/O error is about.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| Diagnostic::io(path, error).into())
    }
}

/// "1 task", "2 tasks".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// "a, b and 3 more"
pub fn listed(names: &[String], most: usize) -> String {
    let more = names.len().saturating_sub(most);
    names[..names.len() - more].join(", ")
        + &if more > 0 { format!(" and {more} more") } else { String::new() }
}
