use std::collections::BTreeMap;

use arrow_schema::Fields;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{Context, Error, Inputs, Outputs, Result, Signature, Table};

/// A built-in stage. The implementing type is its `with` parameters: its doc comments, and those
/// of its fields, become the stage reference and the JSON Schema.
///
/// Outputs must follow from the parameters and the inputs alone, in a definite row order.
pub trait Stage: Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static {
    /// What `uses` says.
    const NAME: &'static str;
    /// Values, in JSON, for the parameters that have no default: the reference needs a signature.
    const EXAMPLE: &'static str = "{}";

    /// The ports for these parameters. Reject bad values here, with [`Error::parameter`], so that
    /// nothing runs for a wrong pipeline.
    fn signature(&self) -> Result<Signature>;

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs>;

    /// For `Files` inputs: the document that a file belongs to, or `None` if the stage ignores it.
    /// A document's files are in one chunk, and chunks come in the order of these names.
    fn document_of(&self, file: &str) -> Option<String> {
        Some(file.to_owned())
    }

    /// Turns the concatenated chunks of a `Merged` output into the final table.
    fn merge(&self, _output: &str, chunks: Table) -> Result<Table> {
        Ok(chunks)
    }

    /// What the user must hear of on every run, from the output that [`Signature::warning_of`] names.
    fn warnings(&self, _output: &Table) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The columns of an `Inferred` output, where those of the input tables tell.
    fn infer(&self, _inputs: &BTreeMap<String, Fields>) -> Result<Option<Fields>> {
        Ok(None)
    }
}

/// A [`Stage`] with its parameters, whatever its type.
pub trait Configured: Send + Sync {
    /// The parameters with defaults filled in.
    fn parameters(&self) -> Result<Value>;
    fn signature(&self) -> Result<Signature>;
    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs>;
    fn document_of(&self, file: &str) -> Option<String>;
    fn merge(&self, output: &str, chunks: Table) -> Result<Table>;
    fn warnings(&self, output: &Table) -> Result<Vec<String>>;
    fn infer(&self, inputs: &BTreeMap<String, Fields>) -> Result<Option<Fields>>;
}

struct Erased<S>(S);

impl<S: Stage> Configured for Erased<S> {
    fn parameters(&self) -> Result<Value> {
        serde_json::to_value(&self.0).map_err(Error::system)
    }
    fn signature(&self) -> Result<Signature> {
        self.0.signature()
    }
    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        self.0.run(inputs, context)
    }
    fn document_of(&self, file: &str) -> Option<String> {
        self.0.document_of(file)
    }
    fn merge(&self, output: &str, chunks: Table) -> Result<Table> {
        self.0.merge(output, chunks)
    }
    fn warnings(&self, output: &Table) -> Result<Vec<String>> {
        self.0.warnings(output)
    }
    fn infer(&self, inputs: &BTreeMap<String, Fields>) -> Result<Option<Fields>> {
        self.0.infer(inputs)
    }
}

/// An entry in the list of stages that a program offers.
#[derive(Clone, Copy)]
pub struct StageType {
    pub name: &'static str,
    /// The digest of the stage's code: `env!("TERMFLOW_CODE")` in its crate.
    pub code: &'static str,
    pub example: &'static str,
    /// The JSON Schema of its parameters.
    pub schema: fn() -> Value,
    pub configure: fn(Value) -> Result<Box<dyn Configured>>,
}

impl StageType {
    pub fn of<S: Stage>(code: &'static str) -> Self {
        Self {
            name: S::NAME,
            code,
            example: S::EXAMPLE,
            schema: schema::<S>,
            configure: configure::<S>,
        }
    }
}

fn schema<S: Stage>() -> Value {
    let settings = schemars::generate::SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<S>().to_value()
}

fn configure<S: Stage>(parameters: Value) -> Result<Box<dyn Configured>> {
    let stage: S = serde_path_to_error::deserialize(parameters).map_err(|error| {
        let name = error.path().iter().next().map(ToString::to_string).unwrap_or_default();
        Error::parameter(&name, error.inner())
    })?;
    Ok(Box::new(Erased(stage)))
}
