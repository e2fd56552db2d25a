//! A mistake in a pipeline, with the keys that lead to it. [`Document`](super::document::Document)
//! turns those into a line.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use termflow_api::suggest;

use crate::error::Diagnostic;

pub type Checked<T> = Result<T, Fault>;

#[derive(Debug)]
pub struct Fault {
    pub path: Vec<String>,
    pub diagnostic: Box<Diagnostic>,
    /// The diagnostic has its line already, and `path` leads to what refers to that.
    pub placed: bool,
}

impl Fault {
    pub fn new(message: impl std::fmt::Display, hint: impl Into<String>) -> Self {
        Diagnostic::input(message).hint(hint).into()
    }

    pub fn unknown<S: AsRef<str>>(
        what: &str,
        name: &str,
        choices: impl IntoIterator<Item = S>,
    ) -> Self {
        Self::new(format!("no {what} `{name}`"), suggest(name, choices))
    }

    pub fn placed(diagnostic: Diagnostic) -> Self {
        Self { placed: true, ..diagnostic.into() }
    }

    pub fn under(mut self, key: impl ToString) -> Self {
        self.path.insert(0, key.to_string());
        self
    }
}

impl From<Diagnostic> for Fault {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { path: Vec::new(), diagnostic: Box::new(diagnostic), placed: false }
    }
}

pub trait Under<T> {
    /// Says that the fault lies below `key`.
    fn under(self, key: impl ToString) -> Checked<T>;
}

impl<T, E: Into<Fault>> Under<T> for Result<T, E> {
    fn under(self, key: impl ToString) -> Checked<T> {
        self.map_err(|fault| fault.into().under(key))
    }
}

pub fn typed<T: DeserializeOwned>(value: Value) -> Checked<T> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let key = |segment: &serde_path_to_error::Segment| match segment {
            serde_path_to_error::Segment::Seq { index } => index.to_string(),
            other => other.to_string(),
        };
        let diagnostic = reworded(Diagnostic::input(error.inner()));
        Fault { path: error.path().iter().map(key).collect(), ..diagnostic.into() }
    })
}

/// Puts serde's messages in a pipeline author's words.
pub fn reworded(diagnostic: Diagnostic) -> Diagnostic {
    let message = diagnostic.message.as_str();
    let mut quoted = message.split('`').skip(1).step_by(2);
    let name = quoted.next().unwrap_or_default();
    if message.starts_with("unknown field") {
        return Diagnostic::input(format!("unknown key `{name}`")).hint(suggest(name, quoted));
    }
    if message.starts_with("unknown variant") {
        return Diagnostic::input(format!("unknown value `{name}`")).hint(suggest(name, quoted));
    }
    if message.starts_with("missing field") {
        return Diagnostic::input(format!("`{name}` is missing"))
            .hint(format!("add `{name}: ...`"));
    }
    let mismatch =
        message.strip_prefix("invalid type: ").or_else(|| message.strip_prefix("invalid value: "));
    let Some((found, expected)) = mismatch.and_then(|rest| rest.rsplit_once(", expected ")) else {
        return diagnostic;
    };
    let expected = match expected {
        "usize" | "u64" | "u32" => "a whole number, 0 or more",
        "i64" | "i32" => "a whole number",
        "f64" | "f32" => "a number",
        "a boolean" => "`true` or `false`",
        "a string" => "text",
        "a sequence" => "a list",
        other if other.starts_with("a nonzero") => "a whole number, 1 or more",
        other if other.starts_with("struct") => "a map",
        other => other,
    };
    let hint = match expected {
        _ if found == "sequence" => {
            "give one value; to run with several, make them an axis of `matrix`".to_owned()
        }
        "text" => "put the value in quotes".to_owned(),
        "a list" => "write a list as `[a, b]`".to_owned(),
        "a map" => "write `key: value`, with a space after the colon".to_owned(),
        other => format!("write {other}, without quotes"),
    };
    let found = found.replacen("sequence", "a list", 1).replacen("floating point", "number", 1);
    Diagnostic::input(format!("expected {expected}, found {found}")).hint(hint)
}

/// Refuses the first of `keys` that is given, since it belongs to `owner`.
pub fn misplaced(keys: &[(&str, bool)], owner: &str) -> Checked<()> {
    match keys.iter().find(|(_, given)| *given) {
        Some((key, _)) => {
            Err(Fault::new(format!("`{key}` goes with {owner}"), "remove it").under(key))
        }
        None => Ok(()),
    }
}

/// Refuses a key that `declared` lacks. `what` says what such a key is.
pub fn check_declared<'a>(
    mut given: impl Iterator<Item = &'a String>,
    declared: &Map<String, Value>,
    what: &str,
) -> Checked<()> {
    match given.find(|key| !declared.contains_key(*key)) {
        Some(key) => Err(Fault::unknown(&format!("{what} named"), key, declared.keys()).under(key)),
        None => Ok(()),
    }
}

/// Parameters, axes and ports become shell variables and SQL names.
pub fn check_name(name: &str) -> Checked<()> {
    let word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if name.starts_with(|c: char| word(c) && !c.is_ascii_digit()) && name.chars().all(word) {
        return Ok(());
    }
    Err(Fault::new(
        format!("`{name}` is not a valid name"),
        "use letters, digits and `_`, starting with a letter",
    )
    .under(name))
}
