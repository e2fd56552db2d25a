//! The `pivot.links` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{Edge, LINKS},
    table,
};

use crate::{
    pairing::{ASPECT_LABEL, MAX_LENGTH, OPINION_LABEL, Pair, Pairing},
    sentence::{Layer, Sentence, Sentences},
};

/// Links each opinion term to the aspect term that is nearest in the parse, the earliest on a tie.
/// These are the examples of `train`'s heads `link_target` and `link_label`: the auxiliary tasks
/// ASP and PATT of Klein et al. (2022).
///
/// Paths and their patterns are those of the stage `patterns`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Links {
    /// The label of the spans that are opinion terms.
    opinion: String,
    /// The label of the spans that are aspect terms.
    aspect: String,
    /// The most edges that the path of a link may have.
    max_length: usize,
}

impl Default for Links {
    fn default() -> Self {
        Self { opinion: OPINION_LABEL.into(), aspect: ASPECT_LABEL.into(), max_length: MAX_LENGTH }
    }
}

impl Links {
    fn pairing(&self) -> Pairing<'_> {
        Pairing { opinion: &self.opinion, aspect: &self.aspect, max_length: self.max_length }
    }

    fn links(&self, sentence: &Sentence) -> Result<Vec<Edge>> {
        let nearest = |pairs: &[Pair]| {
            let path = &pairs.iter().min_by_key(|pair| pair.path.length())?.path;
            Some(Edge { head: Some(path.from), dependent: path.to, label: path.pattern() })
        };
        let pairs = self.pairing().pairs(sentence)?;
        Ok(pairs.chunk_by(|a, b| a.opinion == b.opinion).filter_map(nearest).collect())
    }
}

impl Stage for Links {
    const NAME: &'static str = "pivot.links";

    fn signature(&self) -> Result<Signature> {
        self.pairing().check()?;
        Ok(Signature::new()
            .input("corpus", Layer::Spans.input(Vec::new()), "Parsed sentences with gold spans.")
            .output(
                "corpus",
                OutputKind::Layer { of: "corpus", adds: fields![LINKS] },
                "The corpus with its links. `head` is the opinion token that starts the path, \
                 `dependent` the aspect token that ends it, and `label` its pattern.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let sentences = Sentences::read(inputs.table("corpus")?, Layer::Spans)?;
        let links = sentences.map(|sentence| self.links(sentence))?;
        Ok(Outputs::new().with("corpus", table![LINKS => links]?))
    }
}
