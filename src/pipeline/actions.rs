//! What a task does: a built-in stage with its parameters, or a command with its variables.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexMap;
use serde_json::{Map, Value};
use termflow_api::{ErrorKind, Fields, InputKind, OutputKind, StageType};
use termflow_table::sql::Query;

use super::{
    Builtin, Command, Input, Output, Part, Shape,
    fault::{Checked, Fault, Under, check_name, misplaced, reworded, typed},
    limits::weight,
    shapes,
    spec::{OutputSpec, StageSpec, one_or_many},
    template::{Binding, Scope, text_of},
};
use crate::error::Diagnostic;

pub struct Catalogue<'a> {
    stages: &'a [StageType],
    schemas: HashMap<&'static str, Value>,
}

impl<'a> Catalogue<'a> {
    pub fn new(stages: &'a [StageType]) -> Self {
        Self { stages, schemas: HashMap::new() }
    }

    /// The configured stage, and the pretrained model that it names.
    pub fn builtin(
        &mut self,
        uses: &str,
        spec: &StageSpec,
        scope: &Scope,
    ) -> Checked<(Builtin, Option<String>)> {
        misplaced(&spec.command_keys(), "`run`, not with `uses`")?;
        let name = scope.text(uses).under("uses")?;
        let unknown = || {
            Fault::unknown("built-in stage", &name, self.stages.iter().map(|stage| stage.name))
                .under("uses")
        };
        let kind = *self.stages.iter().find(|stage| stage.name == name).ok_or_else(unknown)?;

        let properties =
            self.schemas.entry(kind.name).or_insert_with(kind.schema)["properties"].as_object();
        let is_sql = |(name, schema): (&'_ String, &Value)| {
            (schema["format"] == "sql").then(|| name.clone())
        };
        let sql_keys: Vec<String> = properties.into_iter().flatten().filter_map(is_sql).collect();
        let with = scope
            .fill_with_sql(&spec.with, &sql_keys.iter().map(String::as_str).collect::<Vec<_>>())
            .and_then(map)
            .under("with")?;

        check_axes_are_passed(spec, properties, &with)?;
        let mut stage = (kind.configure)(with.into()).map_err(in_with)?;
        let signature = stage.signature().map_err(in_with)?;
        let mut parameters = stage.parameters()?;
        let pretrained = signature.pretrained.and_then(|name| parameters.get_mut(name));
        let pretrained = pretrained.map(|name| std::mem::replace(name, "".into()));
        if pretrained.is_some() {
            stage = (kind.configure)(parameters.clone()).map_err(in_with)?;
        }
        let pretrained = pretrained.filter(|name| !name.is_null()).map(|name| text_of(&name));
        parameters.sort_all_objects();
        let query = sql_keys
            .first()
            .and_then(|key| Query::parse(&typed(parameters[key].clone()).ok()?).ok());
        Ok((Builtin { kind, stage: stage.into(), parameters, signature, query }, pretrained))
    }
}

/// `matrix: {seed: [1, 2]}` alone would train once and report that run twice.
pub fn check_axes_are_passed(
    spec: &StageSpec,
    parameters: Option<&Map<String, Value>>,
    with: &Map<String, Value>,
) -> Checked<()> {
    let is_used = |axis: &String| {
        let reference = format!("${{{axis}");
        with.contains_key(axis)
            || spec
                .inputs
                .values()
                .chain([&spec.with])
                .any(|value| value.to_string().contains(&reference))
    };
    match spec
        .matrix
        .keys()
        .find(|axis| parameters.is_some_and(|known| known.contains_key(*axis)) && !is_used(axis))
    {
        None => Ok(()),
        Some(axis) => {
            let message = format!(
                "the axis `{axis}` does not reach the parameter of that name, so its tasks would be equal"
            );
            Err(Fault::new(message, format!("add `with: {{{axis}: \"${{{axis}}}\"}}`"))
                .under(axis)
                .under("matrix"))
        }
    }
}

pub fn map(value: Value) -> Checked<Map<String, Value>> {
    typed::<Option<_>>(value).map(Option::unwrap_or_default)
}

fn in_with(diagnostic: Diagnostic) -> Fault {
    let key =
        if let ErrorKind::Parameter(name) = &diagnostic.kind { Some(name.clone()) } else { None };
    key.into_iter()
        .filter(|key| !key.is_empty())
        .fold(Fault::from(reworded(diagnostic)), Fault::under)
        .under("with")
}

/// Checks a built-in stage's inputs against its ports, and works out its outputs' columns.
pub fn connect(builtin: &Builtin, inputs: &mut [Input]) -> Checked<Vec<Output>> {
    let (name, signature) = (builtin.kind.name, &builtin.signature);
    for input in inputs.iter_mut() {
        let port = signature.inputs.iter().find(|port| port.name == input.port);
        input.if_present = port.map_or(&[], |port| port.if_present);
        let kind = match port {
            Some(port) => Ok(port.kind.clone()),
            None if signature.any_tables.is_some() => Ok(queried(builtin, &input.shape)),
            None => Err(Fault::unknown(
                &format!("input of `{name}` named"),
                &input.port,
                signature.inputs.iter().map(|port| port.name),
            )),
        };
        let checked = kind.and_then(|kind| {
            shapes::check_port(&kind, &input.shape)?;
            if kind == InputKind::Folder && input.parts.iter().map(Part::results).sum::<usize>() > 1
            {
                return Err(Fault::new(
                    "this input takes one folder, not a list",
                    "pick one with `at`, or let the axis flow on",
                ));
            }
            Ok(kind)
        });
        input.kind = Some(checked.under(&input.port).under("inputs")?);
        if let (
            Some(InputKind::Table(needed) | InputKind::WholeTable(needed)),
            Shape::Table(Some(fields)),
        ) = (&input.kind, &mut input.shape)
        {
            *fields = shapes::with_layer(fields, needed)?;
        }
        input.per_document = signature.per_document == Some(&input.port);
    }
    if let Some(port) = signature
        .inputs
        .iter()
        .find(|port| !port.optional && inputs.iter().all(|input| input.port != port.name))
    {
        return Err(Fault::new(format!("`{name}` needs the input `{}`", port.name), port.about)
            .under("inputs"));
    }

    let fields_of =
        |input: &Input| if let Shape::Table(fields) = &input.shape { fields.clone() } else { None };
    let shape = |kind: &OutputKind| match kind {
        OutputKind::Folder | OutputKind::File => Ok(Shape::Files),
        OutputKind::Table(fields) | OutputKind::Merged(fields) => {
            Ok(Shape::Table(Some(fields.clone().into())))
        }
        OutputKind::Layer { of, adds } | OutputKind::Rows { of, adds } => {
            let base = inputs.iter().find(|input| input.port == *of).and_then(fields_of);
            base.map(|fields| shapes::with_layer(&fields, adds)).transpose().map(Shape::Table)
        }
        OutputKind::Inferred => {
            let tables: Option<BTreeMap<String, Fields>> =
                inputs.iter().map(|input| Some((input.port.clone(), fields_of(input)?))).collect();
            Ok(Shape::Table(
                tables
                    .map(|tables| builtin.stage.infer(&tables))
                    .transpose()
                    .map_err(in_with)?
                    .flatten(),
            ))
        }
    };
    signature
        .outputs
        .iter()
        .map(|port| Ok(Output { name: port.name.to_owned(), shape: shape(&port.kind)? }))
        .collect()
}

/// A query depends only on the columns that it names.
fn queried(builtin: &Builtin, shape: &Shape) -> InputKind {
    match (&builtin.query, shape) {
        (Some(query), Shape::Table(Some(fields))) => InputKind::Table(
            query.columns_read(fields).iter().map(|field| (**field).clone()).collect(),
        ),
        _ => InputKind::WholeTable(Vec::new()),
    }
}

pub fn command(
    script: &str,
    spec: &StageSpec,
    inputs: &[Input],
    scope: &Scope,
) -> Checked<(Command, Vec<Output>)> {
    let declared: Option<IndexMap<String, OutputSpec>> =
        scope.fill(&spec.outputs).and_then(typed).under("outputs")?;
    let declared = declared.unwrap_or_default();
    let with = scope.fill(&spec.with).and_then(map).under("with")?;
    let Binding { value: env, made_of: hidden, .. } = scope.bind(&spec.env).under("env")?;
    let environment = environment(env).under("env")?;
    let secrets = scope.fill(&spec.secrets).and_then(secrets).under("secrets")?;
    scope.budget.charge(script.len()).under("run")?;

    let mut values: BTreeMap<String, String> = BTreeMap::new();
    for (name, value) in
        scope.axes.iter().map(|axis| (&axis.name, &axis.binding.value)).chain(&with)
    {
        scope.budget.charge(weight(value)).under("with")?;
        let mut value = value.clone();
        value.sort_all_objects();
        values.insert(name.clone(), if value.is_null() { String::new() } else { text_of(&value) });
    }

    let mut names = HashSet::new();
    let sections = (values.keys().map(|name| ("with", name)))
        .chain(inputs.iter().map(|input| ("inputs", &input.port)))
        .chain(declared.keys().map(|name| ("outputs", name)))
        .chain(environment.keys().map(|name| ("env", name)))
        .chain(secrets.keys().map(|name| ("secrets", name)));
    for (section, name) in sections {
        check_name(name).under(section)?;
        if !names.insert(name) {
            let hint = "inputs, outputs, `with` values, axes, `env` and `secrets` are all variables of the command: rename one";
            return Err(Fault::new(format!("`{name}` has two meanings"), hint)
                .under(name)
                .under(section));
        }
    }
    if let Some(name) =
        scope.parameters.keys().find(|name| !names.contains(name) && only_reads(script, name))
    {
        let hint = format!(
            "`run` is not rewritten: pass the value as `with: {{{name}: \"${{{name}}}\"}}`"
        );
        return Err(Fault::new(
            format!("the parameter `{name}` would be empty in this command"),
            hint,
        )
        .under("run"));
    }
    check_each(inputs, &declared)?;

    let output = |(name, spec): (&String, &OutputSpec)| Output {
        name: name.clone(),
        shape: if *spec == OutputSpec::Table { Shape::Table(None) } else { Shape::Files },
    };
    let outputs = declared.iter().map(output).collect();
    let version =
        spec.version.as_deref().map(|version| scope.shell(version)).transpose().under("version")?;
    Ok((
        Command {
            script: script.to_owned(),
            values,
            environment,
            secrets,
            hidden,
            version,
            outputs: declared.into_iter().collect(),
        },
        outputs,
    ))
}

/// Whether a script uses `$name` and nowhere mentions it otherwise, as setting it would.
fn only_reads(script: &str, name: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mentions =
        script.match_indices(name).map(|(at, _)| (&script[..at], &script[at + name.len()..]));
    let mut mentions = mentions
        .filter(|(before, after)| !before.ends_with(in_word) && !after.starts_with(in_word));
    let reads = |before: &str| before.ends_with('$') || before.ends_with("${");
    let sets = |before: &str, after: &str| {
        let is_option = before.ends_with('-');
        let command = before.rsplit([';', '\n', '|']).next().unwrap_or_default();
        !is_option
            && !reads(before)
            && (after.starts_with('=')
                || command.split_whitespace().any(|word| word == "for" || word == "read"))
    };
    mentions.clone().any(|(before, _)| reads(before))
        && !mentions.any(|(before, after)| sets(before, after))
}

fn environment(declared: Value) -> Checked<BTreeMap<String, Option<String>>> {
    let mut environment = BTreeMap::new();
    for item in one_or_many(declared) {
        match item {
            Value::Object(values) => environment
                .extend(values.into_iter().map(|(name, value)| (name, Some(text_of(&value))))),
            name => {
                let name: String = typed(name)?;
                check_name(&name)?;
                environment.insert(name.clone(), std::env::var(name).ok());
            }
        }
    }
    Ok(environment)
}

/// Only names are taken: a value in the pipeline's file would be no secret.
fn secrets(declared: Value) -> Checked<BTreeMap<String, Option<String>>> {
    let names = one_or_many(declared);
    if !names.iter().all(Value::is_string) {
        return Err(Fault::new(
            "`secrets` lists the names of variables",
            "write `secrets: [API_TOKEN]`, and set it where you start termflow",
        ));
    }
    environment(names.into())
}

fn check_each(inputs: &[Input], outputs: &IndexMap<String, OutputSpec>) -> Checked<()> {
    let mut chunked = inputs.iter().filter(|input| input.per_document);
    let Some(input) = chunked.next() else { return Ok(()) };
    if let Some(second) = chunked.next() {
        return Err(Fault::new("only one input can have `each`", "remove it here")
            .under(&second.port)
            .under("inputs"));
    }
    if let Shape::Table(Some(fields)) = &input.shape {
        shapes::find(fields, "doc").under(&input.port).under("inputs")?;
    }
    let divisible = |spec: &OutputSpec| {
        *spec == OutputSpec::Table || (*spec == OutputSpec::Dir && input.shape == Shape::Files)
    };
    match outputs.iter().find(|(_, spec)| !divisible(spec)) {
        None => Ok(()),
        Some((name, _)) => Err(Fault::new(
            "with `each: document`, an output must divide into documents",
            "write a `table` with a `doc` column or, from files, a `dir` of files named after them",
        )
        .under(name)
        .under("outputs")),
    }
}
