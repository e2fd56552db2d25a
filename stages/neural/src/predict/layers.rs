//! The stages that give each word a part of speech, or a head.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Cell, Column, Context, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage,
    fields,
    schema::{EDGES, Edge, POS, TOKENS},
    table,
};

use super::{Predictor, Wanted};
use crate::{
    backend::{self, Backend},
    heads::HeadKind,
    text::Found,
};

/// A column with one item a word, and the head that fills it.
struct WordLayer<T> {
    head: HeadKind,
    column: Column<Vec<T>>,
    item: fn(Found, String) -> T,
}

impl<T: Cell> WordLayer<T> {
    fn signature(&self, about: &'static str) -> Signature {
        Signature::new()
            .input("model", InputKind::Folder, "A model from `train` that has the head.")
            .input("corpus", InputKind::Table(fields![TOKENS]), "The sentences.")
            .output("corpus", OutputKind::Layer { of: "corpus", adds: fields![self.column] }, about)
            .per_document("corpus")
            .in_worker()
    }

    fn run(&self, on: &dyn Backend, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let wanted = Wanted { head: Some(self.head), syntax_head: false };
        let predictor = Predictor::of(wanted, on, inputs, context)?;
        let item = |found: Found| (self.item)(found, predictor.head().labels[found.label].clone());
        let items = |mut found: Vec<Found>| {
            found.sort_by_key(|one| one.to);
            found.into_iter().map(item).collect()
        };
        let cells = predictor.propose(inputs, on)?.into_iter().map(items).collect();
        Ok(Outputs::new().with("corpus", table![self.column => cells]?))
    }
}

/// Tags each word with its part of speech, by a model that has the `pos` head.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PredictPos {}

impl PredictPos {
    const LAYER: WordLayer<String> =
        WordLayer { head: HeadKind::Pos, column: POS, item: |_, tag| tag };

    /// Runs one chunk in this process.
    pub fn run_on(on: &dyn Backend, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        Self::LAYER.run(on, inputs, context)
    }
}

impl Stage for PredictPos {
    const NAME: &'static str = "predict.pos";

    fn signature(&self) -> Result<Signature> {
        Ok(Self::LAYER.signature("The corpus with its parts of speech."))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        Self::run_on(backend::installed()?, inputs, context)
    }
}

/// Gives each sentence a dependency tree, by a model that has the `parse` head.
///
/// A sentence that is too long for one window gets one tree for each.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PredictParse {}

impl PredictParse {
    const LAYER: WordLayer<Edge> = WordLayer {
        head: HeadKind::Parse,
        column: EDGES,
        item: |Found { from, to, .. }, label| Edge {
            head: (from != to).then_some(from),
            dependent: to,
            label,
        },
    };

    /// Runs one chunk in this process.
    pub fn run_on(on: &dyn Backend, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        Self::LAYER.run(on, inputs, context)
    }
}

impl Stage for PredictParse {
    const NAME: &'static str = "predict.parse";

    fn signature(&self) -> Result<Signature> {
        Ok(Self::LAYER.signature("The corpus with its trees."))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        Self::run_on(backend::installed()?, inputs, context)
    }
}
