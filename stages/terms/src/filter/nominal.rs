//! The `filter.patterns` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Context, Inputs, Outputs, Result, Signature, Stage, fields, schema::POS};

use super::{filter_signature, passing};
use crate::{
    patterns::Patterns,
    survey::Survey,
    text::{Corpus, corpus_port},
};

/// Keeps the terms whose parts of speech fit a nominal pattern in at least one occurrence.
///
/// A pattern is a regular expression with one letter a token: `N` noun or proper noun, `A`
/// adjective, `V` verb, `P` preposition, `D` determiner, `R` adverb, `M` numeral, `C` conjunction
/// and `X` anything else. French `du`, `des`, `au` and `aux` are `P`. Besides a lone `A`, the
/// defaults take `[ANV]* N (P D? [AN]* N)?` in English, `A? N [ANV]* (P D? A? N [AV]*){0,2}` in
/// French and `[AV]* N+ (P D? [AV]* N+)?` in Dutch.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PatternFilter {
    /// Patterns by language, which replace or add to the defaults: `{de: "A* N+"}`.
    patterns: Patterns,
}

impl Stage for PatternFilter {
    const NAME: &'static str = "filter.patterns";

    fn signature(&self) -> Result<Signature> {
        self.patterns.check()?;
        let (corpus, about) = (corpus_port(fields![POS]), "Sentences with Universal POS tags.");
        Ok(filter_signature(Vec::new(), Vec::new()).input("corpus", corpus, about))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let (list, corpus) = (inputs.table("terms")?, Corpus::read(inputs.table("corpus")?)?);
        let survey = Survey::of(list, &corpus, context, |found| {
            let fits = self.patterns.matcher(found.text)?;
            let mut nominal = vec![false; found.phrases.terms.len()];
            for occurrence in &found.phrases.occurrences {
                nominal[occurrence.term] |= fits(occurrence.tokens.clone());
            }
            Ok(nominal)
        })?;
        let passes = survey.by_row(|nominal, term| nominal[term]);
        Ok(Outputs::new().with("terms", passing(list, &passes)?))
    }
}
