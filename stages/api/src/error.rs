use std::{fmt, io, path::Path};

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The user's data is wrong.
    Input,
    /// The named `with` parameter is wrong; the engine points at its line in the pipeline.
    Parameter(String),
    /// The machine or a library failed.
    System,
}

/// A failure in the user's terms: where, why and what to do about it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    /// `file` or `file:line`.
    pub place: Option<String>,
    pub hint: Option<String>,
}

impl Error {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: message.to_string(), place: None, hint: None }
    }

    pub fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub fn parameter(name: &str, message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Parameter(name.to_owned()), message)
    }

    pub fn system(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::System, message)
    }

    pub fn io(path: &Path, error: io::Error) -> Self {
        Self::system(error).at(path.display())
    }

    pub fn at(self, place: impl fmt::Display) -> Self {
        Self { place: Some(place.to_string()), ..self }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(f, "{place}: ")?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n  hint: {hint}"))
    }
}

impl std::error::Error for Error {}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::system(error)
    }
}

/// A hint for an unknown name: the near miss if there is one, else the choices.
pub fn suggest<S: AsRef<str>>(unknown: &str, choices: impl IntoIterator<Item = S>) -> String {
    const LISTED: usize = 20;
    let choices: Vec<S> = choices.into_iter().collect();
    let distance =
        |choice: &str| strsim::damerau_levenshtein(&unknown.to_lowercase(), &choice.to_lowercase());
    let nearest = choices.iter().map(|choice| (distance(choice.as_ref()), choice.as_ref())).min();
    match nearest {
        None => "there are none to choose from".to_owned(),
        Some((edits, choice)) if edits <= unknown.len().div_ceil(3).min(3) => {
            format!("did you mean `{choice}`?")
        }
        Some(_) => {
            let listed: Vec<String> = choices
                .iter()
                .take(LISTED)
                .map(|choice| format!("`{}`", choice.as_ref()))
                .collect();
            format!(
                "choose from {}{}",
                listed.join(", "),
                if choices.len() > LISTED { ", ..." } else { "" }
            )
        }
    }
}
