//! `${name}`: parameters and axes in a pipeline's values.

use std::{borrow::Cow, path::Path, sync::Arc};

use indexmap::IndexMap;
use serde_json::{Map, Value};

use super::{
    Axis,
    document::Budget,
    fault::{Checked, Fault, Under},
};

#[derive(Debug, Clone)]
pub struct Binding {
    pub value: Value,
    /// Where paths in it start, if it came from outside the file: from `--set`, or an includer.
    pub start: Option<Arc<Path>>,
}

pub type Parameters = IndexMap<String, Binding>;

pub struct Scope<'a> {
    pub parameters: &'a Parameters,
    pub axes: &'a [Axis],
    budget: Budget,
}

enum Piece<'a> {
    Text(&'a str),
    Name(&'a str),
}

impl<'a> Scope<'a> {
    pub fn new(parameters: &'a Parameters, axes: &'a [Axis]) -> Self {
        Self { parameters, axes, budget: Budget::new() }
    }

    fn binding(&self, name: &str) -> Option<&'a Binding> {
        let axis = self.axes.iter().find(|axis| axis.name == name);
        axis.map(|axis| &axis.binding).or_else(|| self.parameters.get(name))
    }

    fn look_up(&self, reference: &str) -> Checked<&'a Value> {
        let mut steps = reference.split('.');
        let name = steps.next().unwrap_or_default();
        let known = || self.axes.iter().map(|axis| &axis.name).chain(self.parameters.keys());
        let mut value = &self
            .binding(name)
            .ok_or_else(|| Fault::unknown("parameter or axis", name, known()))?
            .value;
        for step in steps {
            value = step_into(value, name, step)?;
        }
        self.budget
            .spend(weight(value))
            .map_err(|message| Fault::new(message, "use fewer or smaller parameters"))?;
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

    /// Fills in SQL, where values become literals and so never code. A parameter that is the whole
    /// value is the SQL itself.
    pub fn sql(&self, template: &Value) -> Checked<Value> {
        let Some(text) = template.as_str() else { return Ok(template.clone()) };
        let pieces = pieces(text)?;
        if let [Piece::Name(name)] = pieces.as_slice() {
            return self.look_up(name).cloned();
        }
        let mut sql = String::new();
        for (index, piece) in pieces.iter().enumerate() {
            match (piece, open_until(&sql)) {
                (Piece::Text(text), _) => sql.push_str(text),
                (Piece::Name(name), Some(quote @ ("'" | "\"" | "`"))) => {
                    sql.push_str(&self.scalar_text(name)?.replace(quote, &quote.repeat(2)));
                }
                (Piece::Name(_), Some(_comment)) => {}
                (Piece::Name(name), None) => {
                    let closes = matches!(pieces.get(index + 1), Some(Piece::Text(next)) if next.trim_start().starts_with(')'));
                    let in_brackets = closes && sql.trim_end().ends_with('(');
                    sql.push_str(&match self.look_up(name)? {
                        list @ Value::Array(_) if !in_brackets => format!("({})", literal(list)),
                        value => literal(value),
                    });
                }
            }
        }
        Ok(sql.into())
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

fn literal(value: &Value) -> String {
    match value {
        Value::Array(items) if items.is_empty() => "null".to_owned(),
        Value::Array(items) => items.iter().map(literal).collect::<Vec<_>>().join(", "),
        Value::Object(_) => literal(&super::axes::label_of(value)),
        Value::String(text) => format!("'{}'", text.replace('\'', "''")),
        // After a minus, a bare sign would start a comment.
        Value::Number(number) if number.as_f64().is_some_and(f64::is_sign_negative) => {
            format!("({number})")
        }
        other => other.to_string(),
    }
}

/// If `sql` ends inside quotes or a comment, what would close that.
fn open_until(mut sql: &str) -> Option<&'static str> {
    const PAIRS: [(&str, &str); 5] =
        [("'", "'"), ("\"", "\""), ("`", "`"), ("--", "\n"), ("/*", "*/")];
    loop {
        let (at, open, close) =
            PAIRS.iter().filter_map(|&(open, close)| Some((sql.find(open)?, open, close))).min()?;
        match sql[at + open.len()..].split_once(close) {
            Some((_, rest)) => sql = rest,
            None => return Some(close),
        }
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

fn weight(value: &Value) -> usize {
    Budget::VALUE_BYTES
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(entries) => {
                entries.iter().map(|(key, value)| key.len() + weight(value)).sum()
            }
            _ => 0,
        }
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
            .map(|(name, value)| (name.to_owned(), Binding { value, start: None }))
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
    fn values_never_become_sql_or_shell_code() {
        let parameters = parameters();
        let scope = Scope::new(&parameters, &[]);
        for (template, expected) in [
            ("a = ${name}", "a = 'o''k'"),
            ("a like '${name}%'", "a like 'o''k%'"),
            ("a in ${list}", "a in ('a', 1)"),
            ("a in (${list})", "a in ('a', 1)"),
            ("a-${n}", "a-(-2)"),
            ("-- don't ${name}\na = ${name}", "-- don't \na = 'o''k'"),
        ] {
            assert_eq!(scope.sql(&json!(template)).unwrap(), expected);
        }
        assert_eq!(scope.shell("tool ${name}").unwrap(), r"tool 'o'\''k'");
    }
}
