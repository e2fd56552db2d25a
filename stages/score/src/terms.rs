//! The `score.terms` stage.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
    fields,
    schema::{TERM, normalise_term},
};

use crate::{
    groups::{By, Group},
    tally::Tally,
};

/// Scores a term list against a gold list, as the TermEval shared task does.
///
/// Terms are lower-cased, repeats are dropped, and whole strings are compared. The groups that are
/// scored are those of `corpus` if it is given, else those of `terms`, and those of `gold` if
/// `terms` is empty.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ScoreTerms {
    /// The text columns whose values make a group. A group's gold is every gold term with those
    /// values, so without `domain` here, narrow `gold` to the right domains with `where`.
    by: By,
}

/// Runs of spaces stay: ACTER lists `heart  failure` beside `heart failure`, and published recall
/// counts both.
fn comparable(term: &str) -> String {
    term.trim().split(' ').map(normalise_term).collect::<Vec<_>>().join(" ")
}

impl ScoreTerms {
    fn lists(&self, table: &Table) -> Result<BTreeMap<Group, HashSet<String>>> {
        let mut lists: BTreeMap<Group, HashSet<String>> = BTreeMap::new();
        for (group, term) in self.by.groups(table)?.into_iter().zip(table.get(TERM)?) {
            lists.entry(group).or_default().insert(comparable(&term));
        }
        Ok(lists)
    }
}

impl Stage for ScoreTerms {
    const NAME: &'static str = "score.terms";

    fn signature(&self) -> Result<Signature> {
        self.by.check(&[TERM.name])?;
        let list = InputKind::Table(self.by.fields(fields![TERM]));
        Ok(Signature::new()
            .input("terms", list.clone(), "The extracted terms.")
            .input("gold", list, "The right terms.")
            .optional_input(
                "corpus",
                InputKind::Table(self.by.fields(Vec::new())),
                "The text that the terms came from, so that a group without any term scores 0.",
            )
            .output(
                "scores",
                OutputKind::Table(self.by.fields(Tally::fields())),
                "One row a group: scores in per cent, and counts of distinct terms.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let predicted = self.lists(inputs.table("terms")?)?;
        let gold = self.lists(inputs.table("gold")?)?;
        let Some(example) = gold.keys().next() else {
            return Err(Error::input("`gold` holds no terms")
                .hint("check its source, and any `where` on it"));
        };

        let mut groups = BTreeSet::new();
        if inputs.has("corpus") {
            groups.extend(self.by.groups(inputs.table("corpus")?)?);
        }
        if groups.is_empty() {
            groups.extend(if predicted.is_empty() { &gold } else { &predicted }.keys().cloned());
        }

        let nothing = HashSet::new();
        let score = |group: Group| {
            let right = gold.get(&group).ok_or_else(|| {
                Error::input(format!("`gold` has no terms where {}", self.by.describe(&group))).hint(
                    format!(
                        "it has some where {}; narrow the other inputs with `where`, or change `by`",
                        self.by.describe(example)
                    ),
                )
            })?;
            let found = predicted.get(&group).unwrap_or(&nothing);
            let correct = found.intersection(right).count();
            Ok((group, Tally { correct, predicted: found.len(), gold: right.len() }))
        };
        let rows = groups.into_iter().map(score).collect::<Result<Vec<_>>>()?;
        Ok(Outputs::new().with("scores", self.by.scores(rows)?))
    }
}
