//! The `pivot.apply` stage.

use std::num::NonZeroUsize;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{PREDICTED, Prediction},
    table,
};

use crate::{
    pairing::{ASPECT_LABEL, OPINION_LABEL, check_labels},
    pattern_set::{HowMany, PatternSet},
    sentence::{Layer, Sentence, Sentences},
};

/// Finds aspect terms by deterministic relational pivoting (Klein et al. 2022): it follows the
/// commonest path patterns from every token of every opinion term, along all edges that match.
///
/// Each token at which a pattern ends is one prediction, even if it lies in an opinion term. The
/// paper scores these with `score.spans` and `unit: token`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Apply {
    /// How many of the commonest patterns to follow, or `all`. The counts of one pattern are
    /// summed, and ties go to the first in alphabetical order.
    k: HowMany,
    /// The layer that holds the opinion terms.
    opinions_from: Layer,
    /// The label of the spans that are opinion terms.
    opinion: String,
    /// The label of the predictions.
    aspect: String,
}

impl Default for Apply {
    fn default() -> Self {
        Self {
            k: HowMany::Top(const { NonZeroUsize::new(10).expect("it is not 0") }),
            opinions_from: Layer::Spans,
            opinion: OPINION_LABEL.into(),
            aspect: ASPECT_LABEL.into(),
        }
    }
}

impl Apply {
    fn pivot(&self, sentence: &Sentence, patterns: &PatternSet) -> Result<Vec<Prediction>> {
        let opinions = sentence.terms(&self.opinion)?;
        if opinions.is_empty() {
            return Ok(Vec::new());
        }
        let starts = opinions.iter().flat_map(|span| span.start..span.end);
        let prediction = |start: usize| Prediction {
            start,
            end: start + 1,
            label: self.aspect.clone(),
            probability: 1.0,
        };
        Ok(patterns.follow(&sentence.graph()?, starts).into_iter().map(prediction).collect())
    }
}

impl Stage for Apply {
    const NAME: &'static str = "pivot.apply";

    fn signature(&self) -> Result<Signature> {
        check_labels(&self.opinion, &self.aspect)?;
        Ok(Signature::new()
            .input("patterns", PatternSet::input(), "The source domain's patterns.")
            .input(
                "corpus",
                self.opinions_from.input(Vec::new()),
                "Sentences with opinion terms, parsed in the formalism of the patterns.",
            )
            .output(
                "corpus",
                OutputKind::Layer { of: "corpus", adds: fields![PREDICTED] },
                "The corpus with its predictions: spans of one token, with probability 1.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let patterns = PatternSet::commonest(inputs.table("patterns")?, self.k)?;
        let sentences = Sentences::read(inputs.table("corpus")?, self.opinions_from)?;
        let predictions = sentences.map(|sentence| self.pivot(sentence, &patterns))?;
        Ok(Outputs::new().with("corpus", table![PREDICTED => predictions]?))
    }
}
