//! The `filter.threshold` stage.

use std::collections::BTreeMap;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Context, Cut, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage,
    fields,
    schema::{F1, LANG, PRECISION, RECALL, SCORE},
    table,
};

use super::{filter_signature, passing};
use crate::list::{Gold, groups, list_fields, numbers, spellings};

const THRESHOLD: Column<f64> = Column::new("threshold");

/// Finds the `score` threshold with the best F1 on labelled lists, and applies it to others.
///
/// Counts are pooled over the languages and domains of `dev` that share a threshold. A term passes
/// if its score is at least the threshold. Among equal F1s, the highest threshold wins.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ThresholdFilter {
    /// Whether each language has a threshold of its own. One that `dev` lacks gets that of all
    /// languages together.
    per_language: bool,
}

impl Default for ThresholdFilter {
    fn default() -> Self {
        Self { per_language: true }
    }
}

/// One group of `dev`.
struct Labelled<'a> {
    lang: &'a str,
    /// Each distinct term's score, and whether it is right.
    terms: Vec<(f64, bool)>,
    gold: usize,
}

fn best_cut<'a>(groups: impl Iterator<Item = &'a Labelled<'a>> + Clone) -> Option<Cut> {
    let gold: usize = groups.clone().map(|group| group.gold).sum();
    Cut::best(groups.flat_map(|group| &group.terms).copied().collect(), gold)
}

fn labelled(inputs: &Inputs) -> Result<Vec<Labelled<'_>>> {
    let (dev, gold) = (inputs.table("dev")?, Gold::read(inputs.table("gold")?)?);
    let (scores, spelled) = (numbers(dev, SCORE.name)?, spellings(dev)?);
    let mut labelled = Vec::new();
    for (group, rows) in groups(dev)? {
        let mut best: HashMap<&str, f64> = HashMap::default();
        for row in rows {
            let score = best.entry(&spelled[row]).or_insert(scores[row]);
            *score = score.max(scores[row]);
        }
        let right = gold.of(group)?;
        let terms = best.into_iter().map(|(term, score)| (score, right.contains(term))).collect();
        labelled.push(Labelled { lang: group.lang, terms, gold: right.len() });
    }
    Ok(labelled)
}

impl Stage for ThresholdFilter {
    const NAME: &'static str = "filter.threshold";

    fn signature(&self) -> Result<Signature> {
        let list = |others| InputKind::Table(list_fields(others));
        Ok(filter_signature(fields![SCORE], Vec::new())
            .input(
                "dev",
                list(fields![SCORE]),
                "Terms of labelled domains, scored in the same way.",
            )
            .input(
                "gold",
                list(Vec::new()),
                "The right terms of those domains. Others are ignored.",
            )
            .output(
                "thresholds",
                OutputKind::Table(fields![LANG, THRESHOLD, PRECISION, RECALL, F1]),
                "For each language of `terms`, its threshold and what that scores on `dev`.",
            ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let (list, labelled) = (inputs.table("terms")?, labelled(inputs)?);
        let pooled = best_cut(labelled.iter()).ok_or_else(|| {
            Error::input("`dev` holds no terms").hint("check its source, and any `where` on it")
        })?;
        let (scores, tuned) = (numbers(list, SCORE.name)?, groups(inputs.table("dev")?)?);
        let mut cuts = BTreeMap::new();
        let mut passes = vec![false; list.rows()];
        for (group, rows) in groups(list)? {
            if tuned.contains_key(&group) {
                context.note(format!("`dev` has {group} too, so scores there are no test"));
            }
            let own = labelled.iter().filter(|dev| self.per_language && dev.lang == group.lang);
            let cut = *cuts.entry(group.lang).or_insert_with(|| best_cut(own).unwrap_or(pooled));
            rows.into_iter().for_each(|row| passes[row] = scores[row] >= cut.threshold);
        }
        let thresholds = table![
            LANG => cuts.keys().map(|&lang| lang.to_owned()).collect(),
            THRESHOLD => cuts.values().map(|cut| cut.threshold).collect(),
            PRECISION => cuts.values().map(|cut| cut.precision).collect(),
            RECALL => cuts.values().map(|cut| cut.recall).collect(),
            F1 => cuts.values().map(|cut| cut.f1).collect(),
        ]?;
        Ok(Outputs::new().with("terms", passing(list, &passes)?).with("thresholds", thresholds))
    }
}
