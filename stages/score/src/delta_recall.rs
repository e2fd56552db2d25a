//! The `score.delta_recall` stage.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Context, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{PREDICTED, RECALL, SPANS, TOKENS},
    table,
};

use crate::{
    checked_spans::checked_spans,
    coverage::{self, borders},
    groups::{By, Group},
    same_sentences::same_sentences,
    tally::{GOLD, Tally},
};

const UNITED_RECALL: Column<f64> = Column::new("united_recall");
const DELTA_RECALL: Column<f64> = Column::new("delta_recall");

/// Measures the recall, in tokens, that a model would gain by adding another system's predictions
/// to its own. Only the sentences in which that system predicts something count.
///
/// With `pivot.apply` as the other system, this is pivot-ΔR (Klein et al. 2022): the lower it is,
/// the more of what path patterns can find is found by the model.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct DeltaRecall {
    /// The text columns of `corpus` whose values make a group.
    by: By,
    /// The label of the spans that count.
    label: String,
}

impl Default for DeltaRecall {
    fn default() -> Self {
        Self { by: By::default(), label: "ASP".to_owned() }
    }
}

impl Stage for DeltaRecall {
    const NAME: &'static str = "score.delta_recall";

    fn signature(&self) -> Result<Signature> {
        let read = fields![TOKENS, SPANS, PREDICTED];
        let figures = fields![RECALL, UNITED_RECALL, DELTA_RECALL, GOLD];
        self.by.check(&[&read, &figures])?;
        Ok(Signature::new()
            .input(
                "corpus",
                InputKind::Table(self.by.fields(read)),
                "Sentences with gold spans and the model's predictions.",
            )
            .input(
                "other",
                InputKind::Table(fields![TOKENS, PREDICTED]),
                "The same sentences with the other system's predictions.",
            )
            .output(
                "scores",
                OutputKind::Table(self.by.fields(figures)),
                "One row a group: the model's recall, that of both, and the difference, in per \
                 cent of the `gold` tokens.",
            ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        same_sentences(inputs, ["corpus", "other"])?;
        let corpus = inputs.table("corpus")?;
        let gold = checked_spans(corpus, SPANS.name)?;
        let own = checked_spans(corpus, PREDICTED.name)?;
        let other = checked_spans(inputs.table("other")?, PREDICTED.name)?;

        let mut groups: BTreeMap<Group, (Tally, Tally)> = BTreeMap::new();
        for (row, group) in self.by.groups(corpus)?.into_iter().enumerate() {
            let (alone, united) = groups.entry(group).or_default();
            let [right, own, other] =
                [&gold, &own, &other].map(|spans| borders(&spans[row], &self.label));
            if !other.is_empty() {
                *alone += coverage::tally(&right, &own);
                *united += coverage::tally(&right, &(&own | &other));
            }
        }
        if groups.values().all(|(alone, _)| alone.gold == 0) {
            context.note(format!("no sentence has `{}` in both gold and `other`", self.label));
        }

        let each = || groups.values();
        let figures = table![
            RECALL => each().map(|(alone, _)| alone.recall()).collect(),
            UNITED_RECALL => each().map(|(_, united)| united.recall()).collect(),
            DELTA_RECALL => each().map(|(alone, united)| united.recall() - alone.recall()).collect(),
            GOLD => each().map(|(alone, _)| alone.gold).collect(),
        ]?;
        let scores = self.by.table(&Vec::from_iter(groups.into_keys()), &figures)?;
        Ok(Outputs::new().with("scores", scores))
    }
}
