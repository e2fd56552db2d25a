//! The `rank.fit` and `rank.apply` stages.

use std::collections::BTreeMap;

use forust_ml::{GradientBooster, Matrix};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Data, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
    fields,
    schema::{LANG, SCORE},
    table,
};

use super::{FORMAT, Logistic, Model, Ranker};
use crate::{
    features::FEATURES,
    list::{Gold, groups, list_fields, number_field, numbers, pick, spellings, texts},
    text::language,
};

/// Learns to tell terms from other candidates by their feature columns.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Fit {
    /// The columns of numbers to learn from. By default, those that `terms.features` adds.
    features: Option<Vec<String>>,
    /// Columns to learn from as well, such as a neural model's `score`.
    extra_features: Vec<String>,
    /// The kind of model.
    model: Kind,
    /// Whether each language gets a model of its own. Other languages get one of all together.
    per_language: bool,
    /// The penalty on the squared weights of standardised features, or of the trees' leaves.
    l2: f64,
    /// The number of trees.
    trees: usize,
    /// The most splits from a tree's root to a leaf.
    depth: usize,
    /// The share of each tree's correction that is applied.
    learning_rate: f64,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// Logistic regression.
    Logistic,
    /// Gradient-boosted trees, by XGBoost's algorithm.
    Trees,
}

impl Default for Fit {
    fn default() -> Self {
        Self {
            features: None,
            extra_features: Vec::new(),
            model: Kind::Logistic,
            per_language: false,
            l2: 1.0,
            trees: 100,
            depth: 4,
            learning_rate: 0.1,
        }
    }
}

fn columns(list: &Table, names: &[String]) -> Result<Vec<Vec<f64>>> {
    names.iter().map(|name| numbers(list, name)).collect()
}

impl Fit {
    fn names(&self) -> Vec<String> {
        let standard = || FEATURES.iter().map(|&(name, _)| name.to_owned()).collect();
        [self.features.clone().unwrap_or_else(standard), self.extra_features.clone()].concat()
    }

    fn check(&self) -> Result<()> {
        let names = self.names();
        if names.is_empty() || (0..names.len()).any(|at| names[..at].contains(&names[at])) {
            return Err(Error::parameter("features", "the list is empty, or has a column twice")
                .hint("name each column once, here or in `extra_features`"));
        }
        let ranges = [
            ("l2", self.l2, 1e-6, 1e9),
            ("trees", self.trees as f64, 1.0, 1e4),
            ("depth", self.depth as f64, 1.0, 16.0),
            ("learning_rate", self.learning_rate, 1e-4, 1.0),
        ];
        match ranges.into_iter().find(|(_, value, least, most)| !(least..=most).contains(&value)) {
            None => Ok(()),
            Some((name, value, least, most)) => {
                Err(Error::parameter(name, format!("{value} is out of range"))
                    .hint(format!("give a value from {least} to {most}")))
            }
        }
    }

    /// Fits on some `rows`, which `which` names in errors.
    fn fit(&self, all: &[Vec<f64>], labels: &[f64], rows: &[usize], which: &str) -> Result<Model> {
        let columns: Vec<Vec<f64>> = all.iter().map(|column| pick(column, rows)).collect();
        let labels = pick(labels, rows);
        if !(labels.contains(&0.0) && labels.contains(&1.0)) {
            return Err(Error::input(format!("`gold` has all or none of {which}"))
                .hint("a ranker learns from both right and wrong candidates"));
        }
        if let Kind::Logistic = self.model {
            return Ok(Model::Logistic(Logistic::fit(&columns, &labels, self.l2)));
        }
        let mut model = GradientBooster::default()
            .set_iterations(self.trees)
            .set_max_depth(self.depth)
            .set_learning_rate(self.learning_rate as f32)
            .set_l2(self.l2 as f32)
            .set_parallel(false);
        let cells = columns.concat();
        let matrix = Matrix::new(&cells, rows.len(), columns.len());
        model.fit_unweighted(&matrix, &labels, None).map_err(Error::system)?;
        Ok(Model::Trees(Box::new(model)))
    }
}

impl Stage for Fit {
    const NAME: &'static str = "rank.fit";

    fn signature(&self) -> Result<Signature> {
        self.check()?;
        let features = self.names().iter().map(|name| number_field(name)).collect();
        let list = |others| InputKind::Table(list_fields(others));
        Ok(Signature::new()
            .input("terms", list(features), "Candidates of labelled domains, with their features.")
            .input(
                "gold",
                list(Vec::new()),
                "The right terms of those domains. Others are ignored.",
            )
            .output("ranker", OutputKind::File, "The model as JSON, for `rank.apply`."))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let (list, gold) = (inputs.table("terms")?, Gold::read(inputs.table("gold")?)?);
        let (features, spelled) = (self.names(), spellings(list)?);
        let mut labels = vec![0.0; list.rows()];
        let mut by_language: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (group, rows) in groups(list)? {
            let right = gold.of(group)?;
            rows.iter().for_each(|&row| labels[row] = f64::from(right.contains(&spelled[row])));
            by_language.entry(language(group.lang)).or_default().extend(rows);
        }
        let columns = columns(list, &features)?;
        let all: Vec<usize> = (0..list.rows()).collect();
        let pooled = self.fit(&columns, &labels, &all, "the candidates")?;
        let mut languages = BTreeMap::new();
        if self.per_language && by_language.len() > 1 {
            for (lang, rows) in by_language {
                let which = format!("the candidates with lang = '{lang}'");
                languages.insert(lang, self.fit(&columns, &labels, &rows, &which)?);
            }
        }
        let ranker = Ranker { format: FORMAT, features, languages, pooled };
        let json = serde_json::to_string_pretty(&ranker).map_err(Error::system)? + "\n";
        Ok(Outputs::new().with("ranker", Data::Bytes(json.into_bytes())))
    }
}

/// Scores a term list with a ranker from `rank.fit`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Apply {}

impl Stage for Apply {
    const NAME: &'static str = "rank.apply";

    fn signature(&self) -> Result<Signature> {
        let list = InputKind::WholeTable(list_fields(Vec::new()));
        Ok(Signature::new()
            .input("ranker", InputKind::Files, "A ranker from `rank.fit`.")
            .input("terms", list, "Candidates with the ranker's feature columns.")
            .output(
                "terms",
                OutputKind::Layer { of: "terms", adds: fields![SCORE] },
                "The list in its original order, with the probability that each is a term.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let [file] = inputs.files("ranker")? else {
            return Err(
                Error::input("`ranker` is not one file").hint("give the output of `rank.fit`")
            );
        };
        let (ranker, list) = (Ranker::parse(&file.text()?, &file.shown)?, inputs.table("terms")?);
        let columns = columns(list, &ranker.features)?;
        let score = |(row, lang): (usize, &str)| {
            let features: Vec<f64> = columns.iter().map(|column| column[row]).collect();
            ranker.model(lang).probability(&features)
        };
        let scores = texts(list, LANG)?.into_iter().enumerate().map(score).collect();
        Ok(Outputs::new().with("terms", table![SCORE => scores]?))
    }
}
