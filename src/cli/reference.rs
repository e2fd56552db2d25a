//! `stages`: the reference, generated from the stages' own types.

use serde_json::Value;
use termflow_api::{Field, InputKind, InputPort, OutputKind, OutputPort, StageType, suggest};

use super::output::aligned;
use crate::{
    error::{Diagnostic, Error, Result},
    pipeline::text_of,
};

pub fn describe(stages: &[StageType], name: Option<&str>, markdown: bool) -> Result<String> {
    if let Some(name) = name {
        let unknown = || {
            Error::invalid(
                format!("no built-in stage `{name}`"),
                suggest(name, stages.iter().map(|stage| stage.name)),
            )
        };
        return entry(stages.iter().find(|stage| stage.name == name).ok_or_else(unknown)?, false);
    }
    let summary = |stage: &StageType| {
        one_line(about(&(stage.schema)()).split("\n\n").next().unwrap_or_default())
    };
    if !markdown {
        return Ok(aligned(
            &["stage", "does"],
            stages.iter().map(|stage| vec![stage.name.to_owned(), summary(stage)]).collect(),
        ));
    }
    let link = |stage: &StageType| format!("[`{}`](#{})", stage.name, stage.name.replace('.', ""));
    let mut sections = vec![
        "# Built-in stages\n\nThis page is the output of `termflow stages --markdown`.".to_owned(),
        table(
            &["Stage", "Does"],
            stages.iter().map(|stage| vec![link(stage), summary(stage)]).collect(),
            true,
        ),
    ];
    for stage in stages {
        sections.push(format!("## {}", entry(stage, true)?));
    }
    Ok(sections.join("\n\n"))
}

fn entry(stage: &StageType, markdown: bool) -> Result<String> {
    let schema = (stage.schema)();
    let signature =
        (stage.configure)(serde_json::from_str(stage.example).map_err(Diagnostic::system)?)?
            .signature()?;
    let mut inputs: Vec<Vec<String>> = signature.inputs.iter().map(input).collect();
    inputs.extend(
        signature
            .any_tables
            .map(|about| vec!["any name".to_owned(), "a table".to_owned(), about.to_owned()]),
    );
    let parameter = |(name, property): (&String, &Value)| {
        let required = schema["required"]
            .as_array()
            .is_some_and(|required| required.contains(&name.as_str().into()));
        let default = match &property["default"] {
            _ if required => "required".to_owned(),
            Value::Null => "none".to_owned(),
            Value::String(text) if text.is_empty() => "empty".to_owned(),
            value => format!("`{}`", text_of(value)),
        };
        let choices = variants(property)
            .into_iter()
            .filter(|variant| !about(variant).is_empty() && variant["const"].is_string());
        let choices =
            choices.map(|variant| format!("`{}`: {}", text_of(&variant["const"]), about(variant)));
        let meaning =
            [about(property).to_owned()].into_iter().chain(choices).collect::<Vec<_>>().join(" ");
        vec![format!("`{name}`"), type_of(property), default, one_line(&meaning)]
    };
    let parameters =
        schema["properties"].as_object().into_iter().flatten().map(parameter).collect();

    let traits = [
        signature
            .per_document
            .map(|port| format!("It reruns only for the changed documents of `{port}`.")),
        signature
            .in_worker
            .then(|| "It runs in a worker process, on a GPU where there is one.".to_owned()),
    ];
    let sections = [
        format!("`{}`", stage.name),
        about(&schema).to_owned(),
        traits.into_iter().flatten().collect::<Vec<_>>().join(" "),
        table(&["Input", "Takes", "Meaning"], inputs, markdown),
        table(&["Parameter", "Type", "Default", "Meaning"], parameters, markdown),
        table(
            &["Output", "Gives", "Meaning"],
            signature.outputs.iter().map(output).collect(),
            markdown,
        ),
    ];
    Ok(sections.into_iter().filter(|section| !section.is_empty()).collect::<Vec<_>>().join("\n\n"))
}

fn input(port: &InputPort) -> Vec<String> {
    let takes = match &port.kind {
        InputKind::Table(fields) => format!("a table: {}", names(fields)),
        InputKind::WholeTable(fields) => format!("a whole table, with {}", names(fields)),
        InputKind::Files => "files".to_owned(),
        InputKind::Folder => "a folder".to_owned(),
    };
    vec![
        format!("`{}`{}", port.name, if port.optional { " (optional)" } else { "" }),
        takes,
        port.about.to_owned(),
    ]
}

fn output(port: &OutputPort) -> Vec<String> {
    let gives = match &port.kind {
        OutputKind::Table(fields) | OutputKind::Merged(fields) => {
            format!("a table: {}", names(fields))
        }
        OutputKind::Layer { of, adds } => format!("`{of}`, with {} added", names(adds)),
        OutputKind::Rows { of, adds } if adds.is_empty() => format!("rows of `{of}`"),
        OutputKind::Rows { of, adds } => format!("rows of `{of}`, with {} added", names(adds)),
        OutputKind::Inferred => "a table".to_owned(),
        OutputKind::Folder => "a folder".to_owned(),
        OutputKind::File => "a file".to_owned(),
    };
    vec![format!("`{}`", port.name), gives, port.about.to_owned()]
}

fn names(fields: &[Field]) -> String {
    fields.iter().map(|field| format!("`{}`", field.name())).collect::<Vec<_>>().join(", ")
}

fn about(schema: &Value) -> &str {
    schema["description"].as_str().unwrap_or_default()
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The alternatives that a schema allows.
fn variants(schema: &Value) -> Vec<&Value> {
    let nested = ["oneOf", "anyOf", "allOf"].iter().find_map(|key| schema[key].as_array());
    nested.map_or_else(|| vec![schema], |nested| nested.iter().flat_map(variants).collect())
}

fn type_of(schema: &Value) -> String {
    let name = |variant: &Value| -> Vec<String> {
        let values = variant["enum"]
            .as_array()
            .into_iter()
            .flatten()
            .chain(variant.get("const"))
            .filter(|value| !value.is_null());
        let values: Vec<String> = values.map(|value| format!("`{}`", text_of(value))).collect();
        match variant["type"].get(0).unwrap_or(&variant["type"]).as_str() {
            _ if !values.is_empty() => values,
            Some("null") | None => Vec::new(),
            Some("array") => vec![format!("list of {}", type_of(&variant["items"]))],
            Some("string") => vec!["text".to_owned()],
            Some(other) => vec![other.to_owned()],
        }
    };
    variants(schema).into_iter().flat_map(name).collect::<Vec<_>>().join(" or ")
}

fn table(header: &[&str], rows: Vec<Vec<String>>, markdown: bool) -> String {
    if rows.is_empty() {
        return String::new();
    }
    if !markdown {
        // Long meanings read better on lines of their own than in a column.
        let item = |row: &Vec<String>| match row.as_slice() {
            [name, facts @ .., meaning] => format!(
                "  {name}: {}\n      {meaning}",
                facts.join("; default: ").replace("default: required", "required")
            ),
            _ => String::new(),
        };
        return format!("{}s\n{}", header[0], rows.iter().map(item).collect::<Vec<_>>().join("\n"));
    }
    let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
    let body =
        rows.into_iter().map(|row| line(row.iter().map(|cell| cell.replace('|', "\\|")).collect()));
    let head = [
        line(header.iter().map(ToString::to_string).collect()),
        format!("|{}", "---|".repeat(header.len())),
    ];
    head.into_iter().chain(body).collect::<Vec<_>>().join("\n")
}
