//! A matrix's axes: their values, their product, and the `if` that keeps some combinations.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use indexmap::IndexMap;
use serde_json::{Map, Value};
use termflow_api::{Cell, Table};
use termflow_table::{
    ColumnType,
    sql::{Predicate, SqlText},
};

use super::{
    fault::{Checked, Fault, Under, check_name, typed},
    limits::Budget,
    template::{Binding, Parameters, Scope, text_of},
};
use crate::urls::{hide_secrets, public_name};

pub const MAX_TASKS: usize = 100_000;

/// One value of one axis.
pub type Axis = Arc<AxisValue>;

#[derive(Debug)]
pub struct AxisValue {
    pub name: String,
    /// The scalar that stands for the value in ids and columns.
    pub label: Value,
    pub label_text: String,
    /// Equal for values that are joined.
    pub key: String,
    pub binding: Binding,
}

pub fn label_of(value: &Value) -> Value {
    let joined = |items: &mut dyn Iterator<Item = &Value>| {
        items.map(|item| text_of(&label_of(item))).collect::<Vec<_>>().join("+").into()
    };
    match value {
        Value::Array(items) => joined(&mut items.iter()),
        Value::Object(entries) => {
            entries.get("name").map_or_else(|| joined(&mut entries.values()), label_of)
        }
        // Ids and columns reach logs, the history and reports.
        Value::String(text) if text.contains(['@', '?']) => {
            let is_url = text
                .split_once("://")
                .is_some_and(|(scheme, _)| scheme.chars().all(char::is_alphanumeric));
            if is_url { public_name(text) } else { hide_secrets(text) }.into()
        }
        scalar => scalar.clone(),
    }
}

/// What values are compared by: their label, in which `1.0` is `1`.
pub fn key_of(value: &Value) -> String {
    match value {
        Value::Array(items) => items.iter().map(key_of).collect::<Vec<_>>().join("+"),
        Value::Object(entries) if let Some(name) = entries.get("name") => key_of(name),
        Value::Object(entries) => entries.values().map(key_of).collect::<Vec<_>>().join("+"),
        // Adding zero turns -0 into 0.
        Value::Number(number)
            if number.is_f64()
                && let Some(number) = number.as_f64() =>
        {
            (number + 0.0).to_string()
        }
        other => text_of(&label_of(other)),
    }
}

/// `seed=1,lang=en`
pub fn describe(axes: &[Axis]) -> String {
    axes.iter()
        .map(|axis| format!("{}={}", axis.name, axis.label_text))
        .collect::<Vec<_>>()
        .join(",")
}

/// The keys of those of `names` that `axes` has, in that order.
pub fn keys(axes: &[Axis], names: &[String]) -> Vec<String> {
    names.iter().filter_map(|name| find(axes, name)).map(|axis| axis.key.clone()).collect()
}

pub fn find<'a>(axes: &'a [Axis], name: &str) -> Option<&'a Axis> {
    axes.iter().find(|axis| axis.name == name)
}

/// `model[seed=1]`
pub fn task_id(stage: &str, axes: &[Axis]) -> String {
    if axes.is_empty() { stage.to_owned() } else { format!("{stage}[{}]", describe(axes)) }
}

pub fn check_task_count(tasks: usize) -> Checked<()> {
    if tasks <= MAX_TASKS {
        return Ok(());
    }
    Err(Fault::new(
        "the pipeline has more than the limit of 100,000 tasks",
        "shorten an axis, or split the pipeline",
    ))
}

/// Every combination of a matrix, the last axis varying fastest.
pub fn product(matrix: &Map<String, Value>, parameters: &Parameters) -> Checked<Vec<Vec<Axis>>> {
    let mut axes = Vec::new();
    for (name, template) in matrix {
        check_name(name)?;
        axes.push(values(name, template, &Scope::new(parameters, &[])).under(name)?);
    }
    check_task_count(axes.iter().map(Vec::len).fold(1, usize::saturating_mul))?;
    Ok(axes.iter().fold(vec![Vec::new()], |combinations, values| {
        let extend =
            |known: &Vec<Axis>, value: &Axis| known.iter().chain([value]).cloned().collect();
        combinations
            .iter()
            .flat_map(|known| values.iter().map(move |value| extend(known, value)))
            .collect()
    }))
}

fn values(name: &str, template: &Value, scope: &Scope) -> Checked<Vec<Axis>> {
    let Binding { value, made_of, .. } = scope.bind(template)?;
    let values = super::spec::one_or_many(value);
    if values.is_empty() {
        return Err(Fault::new(
            "an axis needs a value",
            "list its values; to leave a stage out, use `if: false`",
        ));
    }
    let (mut seen, mut spelt) = (HashSet::new(), HashSet::new());
    let axis = |(index, value): (usize, Value)| {
        let label = label_of(&value);
        let label_text = text_of(&label);
        let key = key_of(&value);
        if !seen.insert(key.clone()) || !spelt.insert(label_text.clone()) {
            return Err(Fault::new(
                format!("the axis has `{label_text}` twice"),
                "give each value a `name` of its own",
            ));
        }
        let binding = Binding {
            value,
            start: scope.start(template.get(index).unwrap_or(template)),
            made_of: made_of.clone(),
        };
        Ok(Arc::new(AxisValue { name: name.to_owned(), label, label_text, key, binding }))
    };
    values.into_iter().enumerate().map(axis).collect()
}

/// The narrowest type that holds all of some labels.
pub fn label_type<'a>(labels: impl Iterator<Item = &'a Value> + Clone) -> ColumnType {
    let all = |is: fn(&Value) -> bool| labels.clone().all(|label| label.is_null() || is(label));
    match () {
        () if all(Value::is_string) => ColumnType::Text,
        () if all(Value::is_i64) => ColumnType::Integer,
        () if all(Value::is_number) => ColumnType::Number,
        () if all(Value::is_boolean) => ColumnType::Boolean,
        () => ColumnType::Text,
    }
}

pub fn label_array<'a>(
    kind: &ColumnType,
    labels: impl Iterator<Item = &'a Value>,
) -> arrow_array::ArrayRef {
    match kind {
        ColumnType::Integer => Cell::to_array(labels.map(Value::as_i64).collect()),
        ColumnType::Number => Cell::to_array(labels.map(Value::as_f64).collect()),
        ColumnType::Boolean => Cell::to_array(labels.map(Value::as_bool).collect()),
        _ => {
            Cell::to_array(labels.map(|label| (!label.is_null()).then(|| text_of(label))).collect())
        }
    }
}

/// Which combinations pass an `if`. Those that share its text are decided in one query.
pub fn passing(
    condition: &Value,
    combinations: &[&[Axis]],
    parameters: &Parameters,
) -> Checked<Vec<bool>> {
    let mut passes = vec![true; combinations.len()];
    let mut by_text: IndexMap<SqlText, Vec<usize>> = IndexMap::new();
    for (index, axes) in combinations.iter().enumerate() {
        match Scope::new(parameters, axes).sql(condition)? {
            Value::Null => {}
            Value::Bool(answer) => passes[index] = answer,
            other => by_text.entry(typed(other)?).or_default().push(index),
        }
    }
    for (text, indices) in by_text {
        let predicate = Predicate::parse(&text)?;
        let constant = |(name, bound): (_, &Binding)| (name, label_of(&bound.value));
        // The others only serve the hint to an unknown name.
        let (read, unread): (Vec<_>, Vec<_>) =
            parameters.iter().partition(|(name, _)| predicate.reads(name));
        let constants: Vec<(&String, Value)> = read.into_iter().map(constant).collect();
        Budget::new().charge(
            constants
                .iter()
                .map(|(_, label)| label.as_str().map_or(8, str::len) * indices.len())
                .sum(),
        )?;
        let mut columns: HashMap<&str, Vec<&Value>> = HashMap::new();
        for axis in indices.iter().flat_map(|&index| combinations[index]) {
            columns.entry(&axis.name).or_default().push(&axis.label);
        }
        for (name, label) in &constants {
            columns.entry(name).or_insert_with(|| vec![label; indices.len()]);
        }
        let column = |(name, labels): (&str, Vec<&Value>)| {
            (name.to_owned(), label_array(&label_type(labels.iter().copied()), labels.into_iter()))
        };
        let table = Table::new(columns.into_iter().map(column))?;
        let others = unread
            .iter()
            .filter(|(name, _)| !table.has(name))
            .map(|(name, _)| Arc::new(ColumnType::Text.field(name)));
        predicate.check(&table.fields().iter().cloned().chain(others).collect())?;
        let mask = predicate.mask(&table, indices.len())?;
        for (index, answer) in indices.into_iter().zip(mask.values()) {
            passes[index] = answer;
        }
    }
    Ok(passes)
}
