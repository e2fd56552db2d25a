//! The `rank.statistical` stage.

use std::collections::BTreeSet;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, Field, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{FREQUENCY, SCORE},
    table,
};

use super::Ranker;
use crate::{
    candidates::{MAX_WORDS, ngrams},
    features::{Evidence, FEATURES},
    list::{best_first, check_top, concat, list_fields, list_table, pick},
    reference::{ABOUT_REFERENCE, Reference, reference_port},
    text::{Corpus, corpus_port},
};

/// Finds and ranks the terms of a corpus without a neural model.
///
/// It is `terms.candidates`, `terms.features` and a logistic regression in one step. The weights
/// were fitted on ACTER's corruption, dressage and wind energy texts (CC BY-NC-SA 4.0), for English,
/// French and Dutch. Other languages get weights fitted on all three. A language that `reference`
/// lacks is ranked, less well, by weights that need none.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Statistical {
    /// Keep at most this many terms of each language and domain. By default, every candidate.
    top: Option<usize>,
    /// Whether names of people, places and products rank as terms. Without them, the weights are
    /// those fitted on ACTER's lists without named entities.
    names: bool,
}

impl Default for Statistical {
    fn default() -> Self {
        Self { top: None, names: true }
    }
}

/// With a reference, and without. `pipelines/ranking.yaml` writes these files.
const WITH_NAMES: [&str; 2] =
    [include_str!("weights/reference.json"), include_str!("weights/alone.json")];
const WITHOUT_NAMES: [&str; 2] =
    [include_str!("weights/reference-no-names.json"), include_str!("weights/alone-no-names.json")];

fn shipped(json: &str) -> Result<Ranker> {
    let ranker = Ranker::parse(json, "the built-in weights")?;
    if !ranker.features.iter().eq(FEATURES.iter().map(|(name, _)| name)) {
        return Err(Error::system("the built-in weights were fitted on other features"));
    }
    Ok(ranker)
}

fn output_fields() -> Vec<Field> {
    list_fields(fields![FREQUENCY, SCORE])
}

impl Stage for Statistical {
    const NAME: &'static str = "rank.statistical";

    fn signature(&self) -> Result<Signature> {
        check_top(self.top)?;
        Ok(Signature::new()
            .input("corpus", corpus_port(Vec::new()), "The sentences.")
            .optional_input("reference", reference_port(), ABOUT_REFERENCE)
            .output(
                "terms",
                OutputKind::Table(output_fields()),
                "The terms of each language and domain, best first, with scores from 0 to 1.",
            ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        // An unattended run would replace its last good list by an empty one.
        if inputs.table("corpus")?.rows() == 0 {
            return Err(Error::input("the corpus has no sentence")
                .hint("the `files` output of `read.documents` says what became of each file"));
        }
        let corpus = Corpus::read(inputs.table("corpus")?)?;
        let reference = Reference::read(inputs, &corpus)?;
        let [informed, alone] = if self.names { WITH_NAMES } else { WITHOUT_NAMES }.map(shipped);
        let (informed, alone) = (informed?, alone?);
        let langs: BTreeSet<&str> = corpus.groups.keys().map(|group| group.lang).collect();
        for lang in langs.into_iter().filter(|lang| reference.find(lang).is_none()) {
            context.note(format!(
                "no general-language frequency list for '{lang}', so common words rank higher: \
                 on ACTER that costs 5 to 15 points of F1"
            ));
        }

        let lists = corpus.each(|text| {
            let general = reference.find(text.group.lang);
            let model = if general.is_some() { &informed } else { &alone }.model(text.group.lang);
            let phrases = ngrams(text, MAX_WORDS);
            let evidence = Evidence::gather(text, &phrases, general);
            let terms = (0..phrases.terms.len()).into_par_iter();
            let scores: Vec<f64> =
                terms.map(|term| model.probability(&evidence.features(term))).collect();
            let mut order = best_first(&scores, &phrases.frequencies, &phrases.terms);
            order.truncate(self.top.unwrap_or(usize::MAX));
            let terms = order.iter().map(|&term| phrases.terms[term].to_owned()).collect();
            let frequencies = pick(&phrases.frequencies, &order);
            let columns = table![FREQUENCY => frequencies, SCORE => pick(&scores, &order)]?;
            list_table(text.group, terms, &columns)
        })?;
        Ok(Outputs::new().with("terms", concat(&lists, output_fields())?))
    }
}
