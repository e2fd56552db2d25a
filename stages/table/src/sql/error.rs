//! Why a query has no answer.

use std::fmt::Display;

use polars::prelude::PolarsError;
use sqlparser::{parser::ParserError, tokenizer::TokenizerError};
use termflow_api::Error;

pub type Outcome<T> = Result<T, SqlError>;

#[derive(Debug)]
pub enum SqlError {
    /// SQL that other engines may run, and whose meaning here is not known to be theirs.
    Unsupported(String),
    Syntax(ParserError),
    /// A mistake in the query, or a value that it cannot compute.
    Invalid(Error),
    Polars(PolarsError),
}

pub fn unsupported(construct: impl Display) -> SqlError {
    const SHOWN: usize = 100;
    let text = construct.to_string();
    SqlError::Unsupported(match text.char_indices().nth(SHOWN) {
        Some((end, _)) => format!("{}...`", &text[..end]),
        None => text,
    })
}

/// Refuses the first of some constructs that is present.
pub fn refuse<const N: usize>(constructs: [(bool, &str); N]) -> Outcome<()> {
    constructs
        .iter()
        .find(|(present, _)| *present)
        .map_or(Ok(()), |(_, name)| Err(unsupported(name)))
}

pub fn invalid(message: impl Display, hint: impl Into<String>) -> SqlError {
    SqlError::Invalid(Error::input(message).hint(hint))
}

impl From<SqlError> for Error {
    fn from(error: SqlError) -> Self {
        match error {
            SqlError::Unsupported(construct) => {
                Error::input(format!("{construct} is not supported"))
                    .hint("docs/sql.md lists the SQL that is supported")
            }
            SqlError::Syntax(ParserError::RecursionLimitExceeded) => {
                Error::input("this SQL is nested too deeply").hint("name its parts with `with`")
            }
            SqlError::Syntax(ParserError::ParserError(why) | ParserError::TokenizerError(why)) => {
                Error::input(format!("this is not valid SQL: {why}")).hint(
                    "if another engine takes it, see docs/sql.md for the SQL that is supported",
                )
            }
            SqlError::Invalid(error) => error,
            // Further lines hold polars' plan.
            SqlError::Polars(error) => Error::input(format!(
                "polars cannot run this query: {}",
                error.to_string().lines().next().unwrap_or_default()
            )),
        }
    }
}

impl From<Error> for SqlError {
    fn from(error: Error) -> Self {
        Self::Invalid(error)
    }
}

impl From<PolarsError> for SqlError {
    fn from(error: PolarsError) -> Self {
        Self::Polars(error)
    }
}

impl From<ParserError> for SqlError {
    fn from(error: ParserError) -> Self {
        Self::Syntax(error)
    }
}

impl From<TokenizerError> for SqlError {
    fn from(error: TokenizerError) -> Self {
        Self::Syntax(error.into())
    }
}
