//! A pipeline's `params`, their `choices`, and the `--set` values that replace them.

use std::{collections::HashMap, path::Path};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use termflow_api::suggest;

use super::{
    axes::key_of,
    document,
    fault::{Checked, Fault, Under, check_name},
    limits::{Budget, check_depth, weight},
    spec::{PipelineSpec, one_or_many},
    template::{Binding, Names, Parameters, Scope},
};
use crate::error::{Error, Result};

/// A `--set name=value`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub name: String,
    pub value: String,
}

pub fn parse_settings(
    settings: &[Setting],
    declared: &Map<String, Value>,
) -> Result<HashMap<String, Binding>> {
    let parse = |Setting { name, value }: &Setting| {
        let unknown = || {
            Error::invalid(format!("--set: no parameter `{name}`"), suggest(name, declared.keys()))
        };
        let default = declared.get(name).ok_or_else(unknown)?;
        // Where text is expected, `1.10` and `a #b` are text, which YAML would not leave alone.
        let is_text = !value.starts_with(['[', '{', '"', '\'']) && value != "null";
        // `--set seeds=1,2` for a list.
        let list = format!("[{value}]");
        let (value, is_text) = if default.is_array() && is_text && value.contains(',') {
            (&list, false)
        } else {
            (value, is_text)
        };
        let parsed = match document::parse(value, &format!("--set {name}")) {
            Ok(scalar @ (Value::Number(_) | Value::Bool(_))) if !default.is_string() => scalar,
            _ if is_text => value.as_str().into(),
            parsed => parsed.map_err(Error::Invalid)?,
        };
        // One item for a list is a list of one.
        let is_item = default.is_array() && !(parsed.is_array() || parsed.is_null());
        let parsed = if is_item { Value::Array(vec![parsed]) } else { parsed };
        Ok((
            name.clone(),
            Binding { value: parsed, start: Some(Path::new("").into()), made_of: Names::new() },
        ))
    };
    settings.iter().map(parse).collect()
}

pub fn bind(spec: &PipelineSpec, given: HashMap<String, Binding>) -> Checked<Parameters> {
    let parameters = fill_in(&spec.params, given).under("params")?;
    for (name, choices) in &spec.choices {
        check_choice(name, choices, &parameters).under(name).under("choices")?;
    }
    Ok(parameters)
}

/// Values are compared as an axis would name them, so `[corp, equi]` is `corp+equi`.
fn check_choice(name: &str, choices: &Value, parameters: &Parameters) -> Checked<()> {
    let names = |value: Value| -> Vec<String> { one_or_many(value).iter().map(key_of).collect() };
    let choices = names(Scope::new(parameters, &[]).fill(choices)?);
    let unknown = || Fault::unknown("parameter", name, parameters.keys());
    let value = &parameters.get(name).ok_or_else(unknown)?.value;
    match names(value.clone()).iter().find(|item| !value.is_null() && !choices.contains(item)) {
        Some(item) => {
            Err(Fault::new(format!("`{name}` cannot be `{item}`"), suggest(item, choices)))
        }
        None => Ok(()),
    }
}

/// A parameter's default may use those above it.
fn fill_in(
    declared: &Map<String, Value>,
    mut given: HashMap<String, Binding>,
) -> Checked<Parameters> {
    let (mut parameters, budget) = (Parameters::new(), Budget::new());
    for (name, default) in declared {
        check_name(name)?;
        let bound = || Scope::new(&parameters, &[]).bind(default);
        let mut binding = given.remove(name).map_or_else(bound, Ok).under(name)?;
        budget
            .charge(weight(&binding.value))
            .and_then(|()| check_depth(&binding.value))
            .under(name)?;
        binding.made_of.insert(name.clone());
        parameters.insert(name.clone(), binding);
    }
    Ok(parameters)
}
