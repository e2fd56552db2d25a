//! The `score.spans` stage.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{LABEL, PREDICTED, SPANS},
    suggest,
};

use crate::{
    groups::{By, Group},
    tally::Tally,
};

/// Scores predicted spans against gold spans. A prediction is correct if a gold span of its
/// sentence has the same first token, last token and label.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ScoreSpans {
    /// The text columns whose values make a group. Counts are pooled over a group's sentences.
    by: By,
    /// The labels to score, such as `[ASP]`. By default, all that a group's spans have.
    labels: Option<Vec<String>>,
}

impl Stage for ScoreSpans {
    const NAME: &'static str = "score.spans";

    fn signature(&self) -> Result<Signature> {
        self.by.check(&[LABEL.name, SPANS.name])?;
        if self.labels.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::parameter("labels", "the list is empty")
                .hint("leave it out to score every label"));
        }
        let corpus = InputKind::Table(self.by.fields(fields![SPANS, PREDICTED]));
        Ok(Signature::new()
            .input("corpus", corpus, "Sentences with gold and predicted spans.")
            .output(
                "scores",
                OutputKind::Table(self.by.and(LABEL.name).fields(Tally::fields())),
                "One row for each group and label: scores in per cent, and counts of spans.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let corpus = inputs.table("corpus")?;
        let (gold, predicted) = (corpus.get(SPANS)?, corpus.get(PREDICTED)?);
        let mut groups: BTreeMap<Group, BTreeMap<&str, Tally>> = BTreeMap::new();
        for (row, group) in self.by.groups(corpus)?.into_iter().enumerate() {
            let tallies = groups.entry(group).or_default();
            let right: BTreeSet<_> =
                gold[row].iter().map(|span| (span.label.as_str(), span.start, span.end)).collect();
            let found: BTreeSet<_> = predicted[row]
                .iter()
                .map(|span| (span.label.as_str(), span.start, span.end))
                .collect();
            for span in right.union(&found) {
                let (is_right, is_found) = (right.contains(span), found.contains(span));
                let tally = tallies.entry(span.0).or_default();
                tally.gold += usize::from(is_right);
                tally.predicted += usize::from(is_found);
                tally.correct += usize::from(is_right && is_found);
            }
        }

        if let Some(labels) = &self.labels {
            let present: BTreeSet<&str> =
                groups.values().flat_map(BTreeMap::keys).copied().collect();
            if let Some(label) = labels.iter().find(|label| !present.contains(label.as_str())) {
                return Err(Error::parameter("labels", format!("no span has the label `{label}`"))
                    .hint(suggest(label, present)));
            }
            for tallies in groups.values_mut() {
                let tally = |label: &str| tallies.get(label).copied().unwrap_or_default();
                *tallies = labels.iter().map(|label| (label.as_str(), tally(label))).collect();
            }
        }

        let rows = groups.iter().flat_map(|(group, tallies)| {
            tallies
                .iter()
                .map(|(&label, &tally)| ([&group[..], &[label.to_owned()]].concat(), tally))
        });
        Ok(Outputs::new().with("scores", self.by.and(LABEL.name).scores(rows)?))
    }
}
