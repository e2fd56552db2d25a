//! The `terms.candidates` stage.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{FREQUENCY, POS},
    table,
};

use crate::{
    list::{best_first, concat, list_fields, list_table, pick},
    patterns::Patterns,
    phrases::Phrases,
    text::{Corpus, Kind, Text, corpus_port},
};

pub const MAX_WORDS: usize = 4;
const WORD_LIMIT: usize = 20;

/// Lists the phrases of a corpus that could be terms, nested ones too.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Candidates {
    /// What makes a phrase a candidate.
    by: Method,
    /// The most tokens that a candidate may have, up to 20.
    max_words: usize,
    /// Leave out candidates that occur less often. About half of a text's terms occur once.
    min_frequency: usize,
    /// For `by: patterns`: patterns by language, as in `filter.patterns`.
    patterns: Patterns,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// It crosses no punctuation, and neither starts nor ends with a stop word or a number.
    Ngrams,
    /// Its tags in the corpus's `pos` fit a nominal pattern.
    Patterns,
}

impl Default for Candidates {
    fn default() -> Self {
        let patterns = Patterns::default();
        Self { by: Method::Ngrams, max_words: MAX_WORDS, min_frequency: 1, patterns }
    }
}

pub fn ngrams<'a>(text: &'a Text, max_words: usize) -> Phrases<'a> {
    let mut kinds: Vec<Kind> = text.tokens.iter().map(|token| text.word_of(token).kind).collect();
    // The `ca` of `can't` is no calcium.
    for (at, token) in text.tokens.iter().enumerate().skip(1) {
        if matches!(text.word_of(token).spelled.as_str(), "n't" | "n’t") {
            kinds[at - 1] = Kind::Stop;
        }
    }
    // Some tokenisers split `beta-blocker` and `d'éjection` in three.
    let joins = |at: usize| {
        ["-", "'", "’"].contains(&text.spell(&(at..at + 1)))
            && !text.space_follows(at - 1)
            && !text.space_follows(at)
    };
    Phrases::all(text, max_words, |Range { start, end }| {
        kinds[start] == Kind::Content
            && kinds[end - 1] == Kind::Content
            && (start + 1..end - 1).all(|at| kinds[at] != Kind::Mark || joins(at))
    })
}

impl Stage for Candidates {
    const NAME: &'static str = "terms.candidates";

    fn signature(&self) -> Result<Signature> {
        if !(1..=WORD_LIMIT).contains(&self.max_words) {
            return Err(Error::parameter("max_words", "a candidate has 1 to 20 tokens")
                .hint("4 covers most terms"));
        }
        if self.by != Method::Patterns && !self.patterns.is_default() {
            return Err(
                Error::parameter("patterns", "n-grams need no patterns").hint("add `by: patterns`")
            );
        }
        self.patterns.check()?;
        let tags = if self.by == Method::Patterns { fields![POS] } else { Vec::new() };
        Ok(Signature::new().input("corpus", corpus_port(tags), "The sentences.").output(
            "terms",
            OutputKind::Table(list_fields(fields![FREQUENCY])),
            "The candidates of each language and domain, the most frequent first.",
        ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let lists = Corpus::read(inputs.table("corpus")?)?.each(|text| {
            let Phrases { terms, frequencies, .. } = match self.by {
                Method::Ngrams => ngrams(text, self.max_words),
                Method::Patterns => {
                    Phrases::all(text, self.max_words, self.patterns.matcher(text)?)
                }
            };
            let mut order = best_first(&vec![0.0; terms.len()], &frequencies, &terms);
            order.retain(|&term| frequencies[term] >= self.min_frequency);
            let terms = order.iter().map(|&term| terms[term].to_owned()).collect();
            list_table(text.group, terms, &table![FREQUENCY => pick(&frequencies, &order)]?)
        })?;
        Ok(Outputs::new().with("terms", concat(&lists, list_fields(fields![FREQUENCY]))?))
    }
}
