//! The `score.compare` stage.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use statrs::{
    distribution::{ContinuousCDF, StudentsT},
    statistics::Statistics,
};
use termflow_api::{
    Cell, Column, Context, Error, Field, InputKind, Inputs, OutputKind, Outputs, Result, Signature,
    Stage, Table, fields, suggest, table,
};

use crate::groups::{By, Group, extended};

const RUNS: Column<usize> = Column::new("runs");
const MEAN: Column<f64> = Column::new("mean");
const DEVIATION: Column<Option<f64>> = Column::new("deviation");
const PAIRS: Column<usize> = Column::new("pairs");
const DIFFERENCE: Column<Option<f64>> = Column::new("difference");
const P: Column<Option<f64>> = Column::new("p");

/// Compares each variant of an experiment with a baseline, by a two-sided paired t-test.
///
/// A variant's run is paired with the baseline's run that has the same values in `pair_by`. `p` is
/// not corrected for the number of variants, and runs that share test data are not independent,
/// so read it as a guide.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compare {
    /// The variant that the others are compared with.
    baseline: String,
    /// The columns that tell a variant's runs apart, such as `[split, seed]`.
    pair_by: Vec<String>,
    /// The text column that names the variant.
    #[serde(default = "variant_column")]
    variant: String,
    /// The column to compare.
    #[serde(default = "score_column")]
    score: String,
    /// The text columns whose values make a group. Each group has its own comparison.
    #[serde(default = "By::none")]
    by: By,
}

fn variant_column() -> String {
    "variant".to_owned()
}

fn score_column() -> String {
    "f1".to_owned()
}

/// A variant's scores, by their values in `pair_by`.
type Runs = BTreeMap<Vec<String>, f64>;

impl Compare {
    fn runs(&self, table: &Table) -> Result<BTreeMap<Group, BTreeMap<String, Runs>>> {
        let keys: Vec<_> =
            self.pair_by.iter().map(|name| table.labels(name)).collect::<Result<_>>()?;
        let variants = table.get_named::<String>(&self.variant)?;
        let scores = table.get_named::<f64>(&self.score)?;
        let mut groups: BTreeMap<Group, BTreeMap<String, Runs>> = BTreeMap::new();
        for (row, group) in self.by.groups(table)?.into_iter().enumerate() {
            let key: Vec<String> = keys.iter().map(|column| column[row].clone()).collect();
            let runs = groups.entry(group).or_default().entry(variants[row].clone()).or_default();
            if runs.insert(key.clone(), scores[row]).is_some() {
                let (columns, values) = (self.pair_by.join(", "), key.join(", "));
                let variant = &variants[row];
                return Err(Error::input(format!(
                    "`{variant}` has several rows where ({columns}) is ({values})"
                ))
                .hint("add the column in which they differ to `pair_by` or `by`"));
            }
        }
        Ok(groups)
    }
}

fn deviation(values: &[f64]) -> Option<f64> {
    (values.len() > 1).then(|| values.std_dev())
}

/// `None` where the differences do not vary, which leaves the test undefined.
fn two_sided_p(differences: &[f64]) -> Option<f64> {
    let pairs = differences.len() as f64;
    let t = differences.mean() / deviation(differences)? * pairs.sqrt();
    let distribution = StudentsT::new(0.0, 1.0, pairs - 1.0).ok().filter(|_| t.is_finite())?;
    Some(2.0 * distribution.sf(t.abs()))
}

impl Stage for Compare {
    const NAME: &'static str = "score.compare";
    const EXAMPLE: &'static str = r#"{"baseline": "bert", "pair_by": ["seed"]}"#;

    fn signature(&self) -> Result<Signature> {
        let figures = fields![RUNS, MEAN, DEVIATION, PAIRS, DIFFERENCE, P];
        let score = Field::new(&self.score, f64::data_type(), true);
        let variant = Field::new(&self.variant, String::data_type(), true);
        if figures.iter().chain([&score]).any(|field| *field.name() == self.variant) {
            return Err(Error::parameter("variant", format!("`{}` holds figures", self.variant))
                .hint("name the column of the axis whose values are compared"));
        }
        if self.pair_by.contains(&self.variant) {
            return Err(Error::parameter("pair_by", "runs cannot be paired by their variant")
                .hint("list the other axes, such as `[split, seed]`"));
        }
        let read = vec![variant, score];
        self.by.check(&[&read, &figures])?;
        Ok(Signature::new()
            .input(
                "scores",
                InputKind::WholeTable(self.by.fields(read)),
                "One row a run: scores gathered over their axes.",
            )
            .output(
                "comparison",
                OutputKind::Table(self.by.and(&self.variant).fields(figures)),
                "One row for each group and variant: the `mean` and sample `deviation` of its \
                 `runs`; then its mean `difference` from the baseline over the `pairs` of runs \
                 that both have, and `p`. A figure is null where there are too few runs for it.",
            ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let groups = self.runs(inputs.table("scores")?)?;
        let known: BTreeSet<&String> = groups.values().flat_map(BTreeMap::keys).collect();
        // A grid that is narrowed to other variants still has means.
        if !known.contains(&self.baseline) {
            let hint = suggest(&self.baseline, known);
            context
                .note(format!("nothing is compared, since no run is `{}`: {hint}", self.baseline));
        }

        let mut rows: (Vec<Group>, Vec<Vec<f64>>, Vec<Vec<f64>>) = Default::default();
        for (group, variants) in &groups {
            for (variant, runs) in variants {
                let baseline = variants.get(&self.baseline).filter(|_| *variant != self.baseline);
                let differences =
                    runs.iter().filter_map(|(key, score)| Some(score - baseline?.get(key)?));
                let scores = runs.values().copied().collect();
                rows.extend([(extended(group, variant), scores, differences.collect())]);
            }
        }
        let (keys, scores, differences) = rows;
        let figures = table![
            RUNS => scores.iter().map(Vec::len).collect(),
            MEAN => scores.iter().map(|all| all.mean()).collect(),
            DEVIATION => scores.iter().map(|all| deviation(all)).collect(),
            PAIRS => differences.iter().map(Vec::len).collect(),
            DIFFERENCE => differences.iter().map(|all| (!all.is_empty()).then(|| all.mean())).collect(),
            P => differences.iter().map(|all| two_sided_p(all)).collect(),
        ]?;
        Ok(Outputs::new().with("comparison", self.by.and(&self.variant).table(&keys, &figures)?))
    }
}
