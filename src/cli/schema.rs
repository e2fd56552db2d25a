//! `schema`: the JSON Schema of a pipeline file, with each built-in stage's parameters.

use serde_json::{Value, json};
use termflow_api::StageType;

use crate::pipeline::spec::PipelineSpec;

pub fn pipeline(stages: &[StageType]) -> Value {
    let generator = schemars::generate::SchemaSettings::draft07().into_generator();
    let mut schema = generator.into_root_schema_for::<PipelineSpec>().to_value();
    schema["title"] = "termflow pipeline".into();
    let definitions = &mut schema["definitions"];
    allow_templates(&mut definitions["Resources"]);
    allow_templates(&mut definitions["InputSpec"]);
    allow_templates(&mut definitions["BestSpec"]);

    let stage = &mut definitions["StageSpec"];
    let names: Vec<&str> = stages.iter().map(|stage| stage.name).collect();
    stage["properties"]["uses"] = or_template(
        json!({"enum": names, "description": stage["properties"]["uses"]["description"]}),
    );
    let parameters = |stage: &StageType| {
        let mut with = (stage.schema)();
        with.as_object_mut()
            .into_iter()
            .for_each(|with| with.retain(|key, _| key != "$schema" && key != "title"));
        allow_templates(&mut with);
        json!({"if": {"properties": {"uses": {"const": stage.name}}, "required": ["uses"]}, "then": {"properties": {"with": or_template(with)}}})
    };
    stage["allOf"] = stages.iter().map(parameters).collect();
    schema
}

/// Any property may be a `${name}` instead.
fn allow_templates(object: &mut Value) {
    let properties = object.get_mut("properties").and_then(Value::as_object_mut);
    properties
        .into_iter()
        .flatten()
        .for_each(|(_, property)| *property = or_template(property.take()));
}

fn or_template(mut schema: Value) -> Value {
    let description = schema.as_object_mut().and_then(|schema| schema.shift_remove("description"));
    let mut either = json!({"anyOf": [schema, {"type": "string", "pattern": "\\$\\{"}]});
    description.into_iter().for_each(|description| either["description"] = description);
    either
}
