//! The `pivot.apply` stage.

use std::{collections::BTreeSet, num::NonZeroUsize};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{PREDICTED, Prediction, SPANS, Span},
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
    /// Also replaces `spans`, to train on: by the opinion terms, and the predictions outside them.
    spans: bool,
}

impl Default for Apply {
    fn default() -> Self {
        Self {
            k: HowMany::Top(const { NonZeroUsize::new(10).expect("it is not 0") }),
            opinions_from: Layer::Spans,
            opinion: OPINION_LABEL.into(),
            aspect: ASPECT_LABEL.into(),
            spans: false,
        }
    }
}

struct Pivoted<'a> {
    opinions: Vec<&'a Span>,
    aspect_tokens: BTreeSet<usize>,
}

impl Apply {
    fn pivot<'s>(&self, sentence: &'s Sentence, patterns: &PatternSet) -> Result<Pivoted<'s>> {
        let opinions = sentence.terms(&self.opinion)?;
        if opinions.is_empty() {
            return Ok(Pivoted { opinions, aspect_tokens: BTreeSet::new() });
        }
        let starts = opinions.iter().flat_map(|span| span.start..span.end);
        Ok(Pivoted { aspect_tokens: patterns.follow(&sentence.graph()?, starts), opinions })
    }

    fn predictions(&self, pivoted: &Pivoted) -> Vec<Prediction> {
        let prediction = |&start: &usize| Prediction {
            start,
            end: start + 1,
            label: self.aspect.clone(),
            probability: 1.0,
        };
        pivoted.aspect_tokens.iter().map(prediction).collect()
    }

    fn training_spans(&self, Pivoted { opinions, aspect_tokens }: &Pivoted) -> Vec<Span> {
        let outside =
            |token: &&usize| !opinions.iter().any(|span| (span.start..span.end).contains(token));
        let aspect = |&start: &usize| Span { start, end: start + 1, label: self.aspect.clone() };
        let mut spans: Vec<Span> = aspect_tokens.iter().filter(outside).map(aspect).collect();
        spans.extend(opinions.iter().copied().cloned());
        spans.sort();
        spans
    }
}

impl Stage for Apply {
    const NAME: &'static str = "pivot.apply";

    fn signature(&self) -> Result<Signature> {
        check_labels(&self.opinion, &self.aspect)?;
        let adds = if self.spans { fields![PREDICTED, SPANS] } else { fields![PREDICTED] };
        Ok(Signature::new()
            .input("patterns", PatternSet::input(), "The source domain's patterns.")
            .input(
                "corpus",
                self.opinions_from.input(Vec::new()),
                "Sentences with opinion terms, parsed in the formalism of the patterns.",
            )
            .output(
                "corpus",
                OutputKind::Layer { of: "corpus", adds },
                "The corpus with its predictions: spans of one token, with probability 1.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let patterns = PatternSet::commonest(inputs.table("patterns")?, self.k)?;
        let sentences = Sentences::read(inputs.table("corpus")?, self.opinions_from)?;
        let pivoted = sentences.map(|sentence| self.pivot(sentence, &patterns))?;
        let predictions = pivoted.iter().map(|one| self.predictions(one)).collect();
        let mut layers = table![PREDICTED => predictions]?;
        if self.spans {
            let spans = pivoted.iter().map(|one| self.training_spans(one)).collect();
            layers = layers.join(&table![SPANS => spans]?)?;
        }
        Ok(Outputs::new().with("corpus", layers))
    }
}
