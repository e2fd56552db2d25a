//! The `score.terms` stage.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Context, Error, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table, fields,
    schema::TERM, table,
};

use crate::{
    bootstrap::f1_interval,
    groups::{By, Group},
    lists::{self, Lists},
    tally::Tally,
};

const F1_LOW: Column<f64> = Column::new("f1_low");
const F1_HIGH: Column<f64> = Column::new("f1_high");
const KIND: Column<String> = Column::new("kind");
const RESAMPLES: RangeInclusive<usize> = 100..=100_000;

/// Scores a term list against a gold list, as the TermEval shared task does.
///
/// Terms are lower-cased, repeats are dropped, and whole strings are compared. A group in which
/// no term is left scores 0. The groups are those of the text that the terms came from. Where that
/// is not known, they are those of the list, in every language that `gold` has for them.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ScoreTerms {
    /// The text columns whose values make a group. A group's gold is every gold term with those
    /// values, so without `domain` here, narrow `gold` to the right domains with `where`.
    by: By,
    /// A number of resamples, such as 1000, adds `f1_low` and `f1_high`: a 95% percentile
    /// interval. What is resampled is the distinct terms of both lists together, so the interval
    /// reflects the lists' size, not the choice of documents or of a training seed.
    bootstrap: Option<usize>,
    /// Decides the resamples.
    seed: u64,
}

impl Default for ScoreTerms {
    fn default() -> Self {
        Self { by: By::default(), bootstrap: None, seed: 1 }
    }
}

impl ScoreTerms {
    fn scores(&self, lists: &[Lists]) -> Result<Table> {
        let (groups, tallies): (Vec<Group>, Vec<Tally>) =
            lists.iter().map(|one| (one.group.clone(), Tally::of(&one.right, &one.found))).unzip();
        let scores = self.by.table(&groups, &Tally::table(&tallies)?)?;
        let Some(resamples) = self.bootstrap else { return Ok(scores) };
        let (low, high) =
            tallies.iter().map(|tally| f1_interval(tally, resamples, self.seed)).unzip();
        scores.join(&table![F1_LOW => low, F1_HIGH => high]?)
    }

    fn errors(&self, lists: &[Lists]) -> Result<Table> {
        let mut rows: (Vec<String>, Vec<Group>, Vec<String>) = Default::default();
        for Lists { group, found, right } in lists {
            for (kind, terms) in [("false positive", found - right), ("miss", right - found)] {
                rows.extend(terms.into_iter().map(|term| (term, group.clone(), kind.to_owned())));
            }
        }
        let (terms, groups, kinds) = rows;
        table![TERM => terms]?.join(&self.by.table(&groups, &table![KIND => kinds]?)?)
    }
}

impl Stage for ScoreTerms {
    const NAME: &'static str = "score.terms";

    fn signature(&self) -> Result<Signature> {
        self.by.check(&[fields![TERM, KIND, F1_LOW, F1_HIGH].as_slice(), &Tally::fields()])?;
        let mut figures = Tally::fields();
        if let Some(resamples) = self.bootstrap {
            if !RESAMPLES.contains(&resamples) {
                let (least, most) = RESAMPLES.into_inner();
                let message = format!("a bootstrap takes from {least} to {most} resamples");
                return Err(Error::parameter("bootstrap", message)
                    .hint("1000 is usual; leave it out for no interval"));
            }
            figures.extend(fields![F1_LOW, F1_HIGH]);
        }
        Ok(lists::inputs(&self.by, fields![TERM])
            .output(
                "scores",
                OutputKind::Table(self.by.fields(figures)),
                "One row a group: scores in per cent, and counts of distinct terms.",
            )
            .output(
                "errors",
                OutputKind::Table([fields![TERM], self.by.fields(fields![KIND])].concat()),
                "The terms that only one list has. `kind` is `false positive` or `miss`.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let lists = lists::compared(&self.by, inputs)?;
        Ok(Outputs::new().with("scores", self.scores(&lists)?).with("errors", self.errors(&lists)?))
    }
}
