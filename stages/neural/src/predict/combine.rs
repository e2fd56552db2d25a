//! Spans from the tag probabilities of several models. No model runs, so trying a setting is cheap.

use std::collections::{BTreeMap, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
    fields,
    schema::{PREDICTED, Prediction, TOKENS},
    suggest, table,
};

use super::{TAG_SCORES, TagScores, reach};
use crate::text::Tags;

/// Added to probabilities before their logarithm is taken, so that no single one decides.
const WORD_FLOOR: f64 = 0.01;
const CUE_FLOOR: f64 = 0.02;

/// Averages the tag probabilities of one or more models, adjusts them, and finds the spans.
///
/// Each adjustment is added to the logarithms of a label's tags.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Combine {
    /// A constant for some labels. `{ASP: 1}` finds more aspects.
    #[serde(default)]
    bias: BTreeMap<String, f64>,
    /// From 0 to 1: how far a label's probability at a word moves towards its mean over that word,
    /// in any casing, here and in `evidence`.
    #[serde(default)]
    consistency: f64,
    /// Makes one label depend on another: with `{label: OP, of: ASP, weight: 2}`, an aspect needs
    /// an opinion in its sentence. The logarithm of the cue's greatest probability there counts
    /// `weight` times.
    #[serde(default)]
    cue: Option<Cue>,
    /// Lets the spans of some labels grow: with `{ASP: 1.5}`, an aspect takes in the words beside it
    /// that 1.5 more bias would make aspects too, also from spans of a label that is not listed.
    /// Such spans become one where they touch. From 0 to 50.
    #[serde(default)]
    reach: BTreeMap<String, f64>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Cue {
    label: String,
    of: String,
    weight: f64,
}

/// For each lower-cased word: its occurrences, and the sum of each label's probability at them.
type Evidence = HashMap<String, (f64, Vec<f64>)>;

/// The probability of each label, from those of a word's tags.
fn by_label(tags: &[f64]) -> impl Iterator<Item = f64> {
    tags[1..].chunks(2).map(|pair| pair[0] + pair[1])
}

fn evidence(table: &Table, names: &[String]) -> Result<Evidence> {
    let mut evidence = Evidence::new();
    for (words, scores) in table.get(TOKENS)?.iter().zip(&table.get(TAG_SCORES)?) {
        let tags = TagScores::mean([scores].into_iter(), words.len(), names)?;
        for (word, tags) in words.iter().zip(tags.chunks(names.len())) {
            let unseen = || (0.0, vec![0.0; names.len() / 2]);
            let (count, sums) = evidence.entry(word.to_lowercase()).or_insert_with(unseen);
            *count += 1.0;
            sums.iter_mut().zip(by_label(tags)).for_each(|(sum, probability)| *sum += probability);
        }
    }
    Ok(evidence)
}

fn position(labels: &[String], parameter: &str, label: &String) -> Result<usize> {
    labels.binary_search(label).map_err(|_| {
        Error::parameter(parameter, format!("the models have no label `{label}`"))
            .hint(suggest(label, labels))
    })
}

impl Combine {
    /// What is added for each label throughout a sentence with these tag probabilities.
    fn shifts(&self, labels: &[String], tags: &[f64]) -> Result<Vec<f64>> {
        let position = |parameter, label| position(labels, parameter, label);
        let mut shifts = vec![0.0; labels.len()];
        for (label, bias) in &self.bias {
            shifts[position("bias", label)?] += bias;
        }
        if let Some(Cue { label, of, weight }) = self.cue.as_ref().filter(|cue| cue.weight > 0.0) {
            let (cue, words) = (position("cue", label)?, tags.chunks(Tags { labels }.count()));
            let greatest = words.filter_map(|word| by_label(word).nth(cue)).fold(0.0, f64::max);
            shifts[position("cue", of)?] += weight * (greatest + CUE_FLOOR).ln();
        }
        Ok(shifts)
    }

    fn adjust(&self, tags: &mut [f64], shifts: &[f64], seen: Option<&(f64, Vec<f64>)>) {
        for (label, (pair, shift)) in tags[1..].chunks_mut(2).zip(shifts).enumerate() {
            let own = pair[0] + pair[1];
            let mean = seen.map_or(own, |(count, sums)| (sums[label] + own) / (count + 1.0));
            let towards_mean = ((mean + WORD_FLOOR) / (own + WORD_FLOOR)).ln();
            let factor = (shift + self.consistency * towards_mean).exp();
            pair.iter_mut().for_each(|probability| *probability *= factor);
        }
        let total = tags.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        tags.iter_mut().for_each(|probability| *probability /= total);
    }
}

impl Stage for Combine {
    const NAME: &'static str = "tags.combine";

    fn signature(&self) -> Result<Signature> {
        if self.bias.values().any(|bias| !(-50.0..=50.0).contains(bias)) {
            return Err(Error::parameter("bias", "a bias must be from -50 to 50"));
        }
        if !(0.0..=1.0).contains(&self.consistency) {
            return Err(Error::parameter("consistency", "`consistency` must be from 0 to 1"));
        }
        if self.cue.as_ref().is_some_and(|cue| !(0.0..=10.0).contains(&cue.weight)) {
            return Err(Error::parameter("cue", "a cue's `weight` must be from 0 to 10"));
        }
        if self.reach.values().any(|reach| !(0.0..=50.0).contains(reach)) {
            return Err(Error::parameter("reach", "a reach must be from 0 to 50"));
        }
        let scored = || InputKind::Table(fields![TOKENS, TAG_SCORES]);
        let port =
            if self.consistency > 0.0 { Signature::input } else { Signature::optional_input };
        let signature = Signature::new()
            .input("corpus", InputKind::Table(fields![TOKENS]), "The sentences.")
            .input(
                "scores",
                scored(),
                "The same sentences from `predict` with `tag_scores`, once for each model: `gather` \
                 the models' axes.",
            );
        let about = "For `consistency`: any sentences of the domain, from the same models.";
        Ok(port(signature, "evidence", scored(), about).output(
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
        let labels = TagScores::labels(&scores);
        let tags = Tags { labels: &labels };
        let names: Vec<String> = (0..tags.count()).map(|tag| tags.name(tag)).collect();
        let evidence = match self.consistency > 0.0 && !sentences.is_empty() {
            true => evidence(inputs.table("evidence")?, &names)?,
            false => Evidence::new(),
        };
        let spans = |(row, words): (usize, &Vec<String>)| -> Result<Vec<Prediction>> {
            let readings = scores.iter().skip(row).step_by(sentences.len());
            let mut means = TagScores::mean(readings, words.len(), &names)?;
            let shifts = self.shifts(&labels, &means)?;
            for (word, own) in words.iter().zip(means.chunks_mut(names.len())) {
                self.adjust(own, &shifts, evidence.get(&word.to_lowercase()));
            }
            let reach =
                |(label, reach): (_, &f64)| Ok((position(&labels, "reach", label)?, *reach));
            let reaches: Vec<_> = self.reach.iter().map(reach).collect::<Result<_>>()?;
            let chosen = reach::choose_tags(&Vec::from_iter(means.chunks(names.len())), &reaches);
            Ok(tags.decode(&chosen).iter().map(|one| one.span(&labels)).collect())
        };
        let predicted = sentences.iter().enumerate().map(spans).collect::<Result<_>>()?;
        Ok(Outputs::new().with("corpus", table![PREDICTED => predicted]?))
    }
}
