//! The `terms.ensemble` stage.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Context, Error, Field, Implied, InputKind, Inputs, OutputKind, Outputs, Result,
    Signature, Stage, Table, fields, schema::SCORE, suggest, table,
};

use crate::list::{best_first, concat, groups, list_fields, list_table, numbers, pick, spellings};

const VOTES: Column<f64> = Column::new("votes");

/// Averages the scores of several term lists. A term that a list lacks counts 0 there.
///
/// The lists arrive as one table, by `gather`, and its axis columns tell them apart. An empty
/// list counts too.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Ensemble {
    /// The columns whose values make a list.
    over: Vec<String>,
    /// The weight of each list, by its value in a column of `over`: `{head: {spans: 0.7, tags:
    /// 0.3}}`. The weights of several columns multiply. By default, all lists weigh the same.
    weights: BTreeMap<String, BTreeMap<String, f64>>,
}

impl Default for Ensemble {
    fn default() -> Self {
        Self { over: vec!["seed".to_owned()], weights: BTreeMap::new() }
    }
}

fn output_fields() -> Vec<Field> {
    list_fields(fields![SCORE, VOTES])
}

impl Ensemble {
    /// Each row's values of `over`.
    fn lists(&self, table: &Table) -> Result<Vec<Vec<String>>> {
        let columns: Vec<_> =
            self.over.iter().map(|name| table.labels(name)).collect::<Result<_>>()?;
        Ok((0..table.rows())
            .map(|row| columns.iter().map(|column| column[row].clone()).collect())
            .collect())
    }

    fn weight(&self, list: &[String]) -> Result<f64> {
        let factor = |(column, value): (&String, &String)| {
            let Some(weights) = self.weights.get(column) else { return Ok(1.0) };
            weights.get(value).copied().ok_or_else(|| {
                Error::parameter("weights", format!("`{column}` has no weight for `{value}`"))
                    .hint(suggest(value, weights.keys()))
            })
        };
        self.over.iter().zip(list).map(factor).product()
    }
}

impl Stage for Ensemble {
    const NAME: &'static str = "terms.ensemble";

    fn signature(&self) -> Result<Signature> {
        if self.over.is_empty() {
            return Err(Error::parameter("over", "the list is empty")
                .hint("name the gathered axes, such as `[seed]`"));
        }
        if let Some(column) = self.weights.keys().find(|column| !self.over.contains(column)) {
            return Err(Error::parameter("weights", format!("`{column}` is not in `over`"))
                .hint(suggest(column, &self.over)));
        }
        if self.weights.values().flat_map(BTreeMap::values).any(|&weight| weight < 0.0) {
            return Err(Error::parameter("weights", "a weight is below 0")
                .hint("0 leaves a list out of the mean"));
        }
        let lists = InputKind::WholeTable(list_fields(fields![SCORE]));
        Ok(Signature::new().input("terms", lists, "Gathered term lists.")
            .optional_input("lists", InputKind::WholeTable(Vec::new()), "One row a list, with the columns of `over`. By default, each result that `terms` gathers.")
            .or_implied(Implied::Gathered("terms"))
            .output(
            "terms",
            OutputKind::Table(output_fields()),
            "The terms of each language and domain, best first. `votes` is the weighted share of \
             the lists that have the term.",
        ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let table = inputs.table("terms")?;
        let (scores, spelled) = (numbers(table, SCORE.name)?, spellings(table)?);
        let lists = self.lists(table)?;
        let declared =
            inputs.table("lists").ok().filter(|lists| self.over.iter().all(|name| lists.has(name)));
        let declared = declared.map(|lists| self.lists(lists)).transpose()?.unwrap_or_default();
        let distinct = lists.iter().chain(&declared).collect::<BTreeSet<_>>().into_iter();
        let weights: BTreeMap<_, _> =
            distinct.map(|list| Ok((list, self.weight(list)?))).collect::<Result<_>>()?;
        let total: f64 = weights.values().sum();

        let mut means = Vec::new();
        for (group, rows) in groups(table)? {
            let mut sums: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
            let mut seen = HashSet::default();
            for row in rows.into_iter().filter(|&row| weights[&lists[row]] > 0.0) {
                if !seen.insert((&spelled[row], &lists[row])) {
                    return Err(Error::input(format!("one list has `{}` twice", spelled[row]))
                        .hint("name every gathered axis in `over`"));
                }
                let (score, votes) = sums.entry(&spelled[row]).or_default();
                *score += weights[&lists[row]] * scores[row];
                *votes += weights[&lists[row]];
            }
            let terms: Vec<&str> = sums.keys().copied().collect();
            let (scores, votes): (Vec<f64>, Vec<f64>) =
                sums.values().map(|(score, votes)| (score / total, votes / total)).unzip();
            let order = best_first(&scores, &vec![0; terms.len()], &terms);
            let terms = order.iter().map(|&at| terms[at].to_owned()).collect();
            let columns = table![SCORE => pick(&scores, &order), VOTES => pick(&votes, &order)]?;
            means.push(list_table(group, terms, &columns)?);
        }
        Ok(Outputs::new().with("terms", concat(&means, output_fields())?))
    }
}
