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
    checked_spans::{LENGTHS, checked_spans},
    coverage::{self, Borders, borders},
    groups::{By, Group, extended},
    tally::Tally,
};

/// Scores predicted spans against the gold spans of their sentence and label.
///
/// A span that is empty, or that lies outside the sentence's `tokens`, is refused.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ScoreSpans {
    /// The text columns whose values make a group. Counts are pooled over a group's sentences.
    by: By,
    /// The labels to score, such as `[ASP]`. By default, all that a group's spans have.
    labels: Option<Vec<String>>,
    /// What is counted.
    unit: Unit,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Unit {
    /// Spans. One is correct if a gold span has the same first and last token.
    #[default]
    Span,
    /// The tokens of spans. One is correct if a gold span covers it.
    Token,
}

impl Unit {
    fn tally(self, right: &Borders, found: &Borders) -> Tally {
        match self {
            Self::Span => Tally::of(right, found),
            Self::Token => coverage::tally(right, found),
        }
    }
}

impl Stage for ScoreSpans {
    const NAME: &'static str = "score.spans";

    fn signature(&self) -> Result<Signature> {
        self.by.check(&[fields![LABEL, SPANS].as_slice(), &Tally::fields()])?;
        if self.labels.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::parameter("labels", "the list is empty")
                .hint("leave it out to score every label"));
        }
        let corpus = InputKind::Table(self.by.fields(fields![SPANS, PREDICTED]));
        Ok(Signature::new()
            .input("corpus", corpus, "Sentences with gold and predicted spans.")
            .and_if_present(LENGTHS)
            .output(
                "scores",
                OutputKind::Table(self.by.and(LABEL.name).fields(Tally::fields())),
                "One row for each group and label: scores in per cent, and counts of the unit.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let corpus = inputs.table("corpus")?;
        let (gold, predicted) =
            (checked_spans(corpus, SPANS.name)?, checked_spans(corpus, PREDICTED.name)?);
        let mut groups: BTreeMap<Group, BTreeMap<&str, Tally>> = BTreeMap::new();
        for (row, group) in self.by.groups(corpus)?.into_iter().enumerate() {
            let tallies = groups.entry(group).or_default();
            let (right, found) = (&gold[row], &predicted[row]);
            let labels: BTreeSet<&str> =
                right.iter().chain(found).map(|span| span.label.as_str()).collect();
            for label in labels {
                *tallies.entry(label).or_default() +=
                    self.unit.tally(&borders(right, label), &borders(found, label));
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
            tallies.iter().map(|(label, &tally)| (extended(group, label), tally))
        });
        let (groups, tallies): (Vec<Group>, Vec<Tally>) = rows.unzip();
        let scores = self.by.and(LABEL.name).table(&groups, &Tally::table(&tallies)?)?;
        Ok(Outputs::new().with("scores", scores))
    }
}
