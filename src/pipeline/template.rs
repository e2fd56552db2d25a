//! `${name}`: parameters and axes in a pipeline's values.

use std::{borrow::Cow, cell::RefCell, collections::BTreeSet, path::Path, sync::Arc};

use indexmap::IndexMap;
use serde_json::{Map, Value};
use termflow_table::sql::{self, SqlText};

use super::{
    Axis,
    fault::{Checked, Fault, Under},
    limits::{Budget, weight},
};

#[derive(Debug, Clone)]
pub struct Binding {
    pub value: Value,
    /// Where paths in it start, if it came from outside the file: from `--set`, or an includer.
    pub start: Option<Arc<Path>>,
    /// The parameters that went into it. If it reaches an `env`, they are kept out of the history.
    pub made_of: Names,
}

pub type Names = BTreeSet<String>;

pub type Parameters = IndexMap<String, Binding>;

pub struct Scope<'a> {
    pub parameters: &'a Parameters,
    pub axes: &'a [Axis],
    pub budget: Budget,
    /// What went into the values that were looked up.
    read: RefCell<Names>,
}

enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
}

impl<'a> Scope<'a> {
    pub fn new(parameters: &'a Parameters, axes: &'a [Axis]) -> Self {
        Self { parameters, axes, budget: Budget::new(), read: RefCell::default() }
    }

    /// As [`Scope::fill`], with where the value's paths start and what went into it.
    pub fn bind(&self, template: &Value) -> Checked<Binding> {
        self.read.take();
        let value = self.fill(template)?;
        Ok(Binding { value, start: self.start(template), made_of: self.read.take() })
    }

    fn binding(&self, name: &str) -> Option<&'a Binding> {
        let axis = self.axes.iter().find(|axis| axis.name == name);
        axis.map(|axis| &axis.binding).or_else(|| self.parameters.get(name))
    }

    fn look_up(&self, reference: &str) -> Checked<&'a Value> {
        let mut steps = reference.split('.');
        let name = steps.next().unwrap_or_default();
        let known = || self.axes.iter().map(|axis| &axis.name).chain(self.parameters.keys());
        let binding =
            self.binding(name).ok_or_else(|| Fault::unknown("parameter or axis", name, known()))?;
        self.budget.charge(binding.made_of.len() * Budget::VALUE_BYTES)?;
        self.read.borrow_mut().extend(binding.made_of.iter().cloned());
        let mut value = &binding.value;
        for step in steps {
            value = step_into(value, name, step)?;
        }
        self.budget.charge(weight(value))?;
        Ok(value)
    }

    /// Where the path or source in `template` starts, if it begins with a value from outside the file.
    pub fn start(&self, template: &Value) -> Option<Arc<Path>> {
        let Some(text) = template.as_str() else {
            let inner = ["source", "path", "git"].iter().find_map(|key| template.get(key));
            return self.start(inner.or(template.get(0))?);
        };
        let leading = text.strip_prefix("${")?.split_once('}');
        let (name, _) = leading.filter(|(_, rest)| rest.is_empty() || rest.starts_with('/'))?;
        self.binding(name.trim().split('.').next()?)?.start.clone()
    }

    /// Fills in a value. A `${name}` that is a whole value keeps its type; a null drops its key.
    pub fn fill(&self, template: &Value) -> Checked<Value> {
        self.fill_with_sql(template, &[])
    }

    /// As [`Scope::fill`], for a map in which `sql_keys` hold SQL. `a.b` is a key of a key.
    pub fn fill_with_sql(&self, template: &Value, sql_keys: &[&str]) -> Checked<Value> {
        self.budget.charge(Budget::VALUE_BYTES + template.as_str().map_or(0, str::len))?;
        match template {
            Value::String(text) => match pieces(text)?.as_slice() {
                [Piece::Name(name)] => self.look_up(name).cloned(),
                _ => self.text(text).map(Value::from),
            },
            Value::Array(items) => {
                items.iter().enumerate().map(|(index, item)| self.fill(item).under(index)).collect()
            }
            Value::Object(entries) => {
                let mut filled = Map::new();
                for (key, value) in entries {
                    self.budget.charge(key.len())?;
                    let value = if sql_keys.contains(&key.as_str()) {
                        self.sql(value)
                    } else {
                        let below = sql_keys
                            .iter()
                            .filter_map(|sql| sql.strip_prefix(key.as_str())?.strip_prefix('.'));
                        self.fill_with_sql(value, &below.collect::<Vec<_>>())
                    }
                    .under(key)?;
                    if !value.is_null() {
                        filled.insert(key.clone(), value);
                    }
                }
                Ok(filled.into())
            }
            other => Ok(other.clone()),
        }
    }

    pub fn text(&self, template: &str) -> Checked<String> {
        self.spliced(template, |text| text)
    }

    /// As [`Scope::text`], but an axis stays as it is written.
    pub fn text_without_axes(&self, template: &str) -> Checked<String> {
        let is_axis = |reference: &str| {
            self.axes.iter().any(|axis| reference.split('.').next() == Some(&axis.name))
        };
        let piece = |piece| match piece {
            Piece::Text(text) => Ok(text.to_owned()),
            Piece::Name(name) if is_axis(name) => Ok(format!("${{{name}}}")),
            Piece::Name(name) => self.scalar_text(name),
        };
        pieces(template)?.into_iter().map(piece).collect()
    }

    /// Fills in a shell command, in which each value is one word.
    pub fn shell(&self, template: &str) -> Checked<String> {
        self.spliced(template, shell_word)
    }

    fn spliced(&self, template: &str, quote: impl Fn(String) -> String) -> Checked<String> {
        let spliced = |piece| match piece {
            Piece::Text(text) => Ok(Cow::Borrowed(text)),
            Piece::Name(name) => Ok(Cow::Owned(quote(self.scalar_text(name)?))),
        };
        pieces(template)?.into_iter().map(spliced).collect()
    }

    fn scalar_text(&self, name: &str) -> Checked<String> {
        match (self.look_up(name)?, self.axes.iter().find(|axis| axis.name == name)) {
            (_, Some(axis)) => Ok(axis.label_text.clone()),
            (Value::Null, _) => Err(Fault::new(
                format!("`{name}` has no value"),
                format!("give it one with `--set {name}=...`"),
            )),
            (Value::Array(_) | Value::Object(_), _) => Err(Fault::new(
                format!("`{name}` is a list or a map, so it cannot be part of a text"),
                format!("use it as a whole value, or name one of its keys: `${{{name}.key}}`"),
            )),
            (value, _) => Ok(text_of(value)),
        }
    }

    /// Gives a [`SqlText`], in which values stay apart from the text and so never become code. A
    /// parameter that is the whole value is the SQL itself.
    pub fn sql(&self, template: &Value) -> Checked<Value> {
        /// What SQL takes once it is split into tokens, for each of its bytes.
        const TOKEN_BYTES: usize = 16;
        let Some(text) = template.as_str() else { return Ok(template.clone()) };
        let pieces = pieces(text)?;
        let filled = match pieces.as_slice() {
            [Piece::Name(name)] => self.look_up(name)?.clone(),
            pieces if pieces.iter().all(|piece| matches!(piece, Piece::Text(_))) => {
                self.text(text)?.into()
            }
            pieces => {
                let pieces =
                    pieces.iter().map(|piece| self.sql_piece(piece)).collect::<Checked<_>>()?;
                serde_json::to_value(SqlText::Pieces(pieces))
                    .map_err(|error| Fault::new(error, "this is a bug in termflow"))?
            }
        };
        self.budget.charge(TOKEN_BYTES * filled.as_str().unwrap_or(text).len())?;
        Ok(filled)
    }

    fn sql_piece(&self, piece: &Piece) -> Checked<sql::Piece> {
        Ok(match *piece {
            Piece::Text(text) => sql::Piece::Sql(text.to_owned()),
            Piece::Name(name) => {
                let value = match self.look_up(name)? {
                    list @ Value::Array(_) => scalars(list).into(),
                    map @ Value::Object(_) => super::axes::label_of(map),
                    scalar => scalar.clone(),
                };
                sql::Piece::Bound {
                    name: name.to_owned(),
                    value,
                    text: self.scalar_text(name).ok(),
                }
            }
        })
    }
}

/// A value as an id, a path or an environment variable spells it.
pub fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn shell_word(text: String) -> String {
    let plain = |c: char| c.is_alphanumeric() || "_-./".contains(c);
    if text.chars().all(plain) { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// The items of a list and of the lists inside it. A map goes by its name.
fn scalars(value: &Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(scalars).collect(),
        Value::Object(_) => vec![super::axes::label_of(value)],
        scalar => vec![scalar.clone()],
    }
}

/// A key of a map, or an item of a list.
fn step_into<'a>(value: &'a Value, name: &str, step: &str) -> Checked<&'a Value> {
    let missing = |hint: String| Fault::new(format!("`{name}` has no `{step}`"), hint);
    match value {
        Value::Object(entries) => entries
            .get(step)
            .ok_or_else(|| Fault::unknown(&format!("key in `{name}` named"), step, entries.keys())),
        Value::Array(items) => step
            .parse()
            .ok()
            .and_then(|at: usize| items.get(at))
            .ok_or_else(|| missing(format!("it is a list of {}, numbered from 0", items.len()))),
        single => Err(missing(format!("{single} is neither a list nor a map"))),
    }
}

/// The names that a template refers to, without their keys.
pub fn names_in(template: &str) -> Checked<Vec<&str>> {
    let name = |piece| if let Piece::Name(name) = piece { name.split('.').next() } else { None };
    Ok(pieces(template)?.into_iter().filter_map(name).collect())
}

fn pieces(mut template: &str) -> Checked<Vec<Piece<'_>>> {
    let mut pieces = Vec::new();
    while let Some((before, after)) = template.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            pieces.extend([Piece::Text(before), Piece::Text("${")]);
            template = after;
            continue;
        }
        let unclosed = || {
            Fault::new(
                "`${` is not closed",
                "write `${name}`, or `$${` for the characters themselves",
            )
        };
        let (name, rest) = after.split_once('}').ok_or_else(unclosed)?;
        pieces.extend((!before.is_empty()).then_some(Piece::Text(before)));
        pieces.push(Piece::Name(name.trim()));
        template = rest;
    }
    pieces.extend((!template.is_empty()).then_some(Piece::Text(template)));
    Ok(pieces)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parameters() -> Parameters {
        let values = [
            ("name", json!("o'k")),
            ("n", json!(-2)),
            ("list", json!(["a", 1])),
            ("none", Value::Null),
        ];
        values
            .into_iter()
            .map(|(name, value)| {
                (name.to_owned(), Binding { value, start: None, made_of: Names::new() })
            })
            .collect()
    }

    #[test]
    fn whole_values_keep_their_type_and_nulls_drop_their_key() {
        let filled = Scope::new(&parameters(), &[])
            .fill(&json!({"a": "${n}", "b": "${none}", "c": "x${n}$${n}"}));
        assert_eq!(filled.unwrap(), json!({"a": -2, "c": "x-2${n}"}));
    }

    #[test]
    fn a_number_picks_an_item_of_a_list() {
        let parameters = parameters();
        let fill = |template| Scope::new(&parameters, &[]).fill(&json!(template));
        assert_eq!(fill("${list.1}").unwrap(), json!(1));
        for (template, hint) in [("${list.2}", "a list of 2"), ("${n.0}", "neither a list")] {
            assert!(format!("{:?}", fill(template).unwrap_err()).contains(hint));
        }
    }

    #[test]
    fn a_value_is_one_word_to_the_shell() {
        assert_eq!(Scope::new(&parameters(), &[]).shell("tool ${name}").unwrap(), r"tool 'o'\''k'");
    }
}
