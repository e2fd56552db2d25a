//! Spans from the tag probabilities of several models. No model runs, so trying a bias is cheap.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage,
    fields,
    schema::{PREDICTED, Prediction, TOKENS},
    struct_cell, suggest, table,
};

use crate::text::{Found, Tags};

pub const TAG_SCORES: Column<Vec<TagScores>> = Column::new("tag_scores");

struct_cell! {
    /// The probability of one tag at each word of a sentence.
    pub struct TagScores {
        pub tag: String,
        pub probabilities: Vec<f64>,
    }
}

impl TagScores {
    /// From every tag of every word, in that order.
    pub fn of(proposed: &[Found], tags: &Tags) -> Vec<Self> {
        let scores = |tag| {
            let own = proposed.iter().skip(tag).step_by(tags.count());
            Self {
                tag: tags.name(tag),
                probabilities: own.map(|one| one.probability.into()).collect(),
            }
        };
        (0..tags.count()).map(scores).collect()
    }
}

/// Averages the tag probabilities of one or more models, shifts them by a bias, and finds the spans.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Combine {
    /// For some labels, a number that is added to the logarithms of their tags' probabilities.
    /// `{ASP: 1}` finds more aspects.
    #[serde(default)]
    bias: BTreeMap<String, f64>,
}

impl Stage for Combine {
    const NAME: &'static str = "tags.combine";

    fn signature(&self) -> Result<Signature> {
        if self.bias.values().any(|bias| !(-50.0..=50.0).contains(bias)) {
            return Err(Error::parameter("bias", "a bias must be from -50 to 50"));
        }
        Ok(Signature::new()
            .input("corpus", InputKind::Table(fields![TOKENS]), "The sentences.")
            .input(
                "scores",
                InputKind::Table(fields![TOKENS, TAG_SCORES]),
                "The same sentences from `predict` with `tag_scores`, once for each model: `gather` \
                 the models' axes.",
            )
            .output(
                "corpus",
                OutputKind::Layer { of: "corpus", adds: fields![PREDICTED] },
                "The corpus with the spans found.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let (sentences, scored) = (inputs.table("corpus")?.get(TOKENS)?, inputs.table("scores")?);
        let (copies, scores) = (scored.get(TOKENS)?, scored.get(TAG_SCORES)?);
        let repeated = copies.chunks(sentences.len().max(1)).all(|copy| copy == sentences);
        if !repeated || copies.is_empty() != sentences.is_empty() {
            return Err(Error::input(
                "`scores` is not the sentences of `corpus`, once for each model",
            )
            .hint("give both inputs the same `where`"));
        }
        let names = scores.iter().flatten().filter_map(|one| one.tag.strip_prefix("B-"));
        let labels: Vec<String> =
            BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect();
        if let Some(label) =
            self.bias.keys().find(|one| !labels.contains(one) && !copies.is_empty())
        {
            return Err(Error::parameter("bias", format!("the models have no label `{label}`"))
                .hint(suggest(label, &labels)));
        }
        let tags = Tags { labels: &labels };
        let factor = |tag| {
            tags.meaning(tag)
                .and_then(|(_, label)| self.bias.get(label))
                .map_or(1.0, |bias| bias.exp())
        };
        let known: BTreeMap<String, (usize, f64)> =
            (0..tags.count()).map(|tag| (tags.name(tag), (tag, factor(tag)))).collect();

        let spans = |(row, words): (usize, &Vec<String>)| -> Result<Vec<Prediction>> {
            let mut sums = vec![vec![0.0; tags.count()]; words.len()];
            for one in scores.iter().skip(row).step_by(sentences.len()).flatten() {
                let tag = known.get(&one.tag).filter(|_| one.probabilities.len() == words.len());
                let unfit = || {
                    Error::input(format!("the scores of `{}` do not fit row {}", one.tag, row + 1))
                };
                let &(tag, factor) = tag.ok_or_else(unfit)?;
                sums.iter_mut()
                    .zip(&one.probabilities)
                    .for_each(|(word, share)| word[tag] += share * factor);
            }
            let proposed = sums.iter().enumerate().flat_map(|(from, word)| {
                let total = word.iter().sum::<f64>().max(f64::MIN_POSITIVE);
                let found = move |(label, sum): (usize, &f64)| Found {
                    from,
                    to: from + 1,
                    label,
                    probability: (sum / total) as f32,
                };
                word.iter().enumerate().map(found)
            });
            Ok(tags.decode(&Vec::from_iter(proposed)).iter().map(|one| one.span(&labels)).collect())
        };
        let predicted = sentences.iter().enumerate().map(spans).collect::<Result<_>>()?;
        Ok(Outputs::new().with("corpus", table![PREDICTED => predicted]?))
    }
}
