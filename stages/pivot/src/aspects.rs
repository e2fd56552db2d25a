//! The `pivot.aspects` stage.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashSet},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Context, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table, fields,
    schema::{COUNT, OFFSETS, Span, TEXT, term_at},
    table,
};

use crate::{
    pairing::{ASPECT_LABEL, MAX_LENGTH, OPINION_LABEL, Pairing, keep_nearest},
    pattern_set::{HowMany, PatternSet},
    patterns::{ASPECT, OPINION},
    sentence::{Layer, Sentences},
};

const OPINIONS: Column<String> = Column::new("opinions");
const EXAMPLES: Column<Vec<String>> = Column::new("examples");

/// Sums up reviews: each aspect with its count, the opinion terms linked to it, and examples.
///
/// An opinion term is linked to an aspect term if the shortest path between them has one of the
/// given patterns or, without any, at most `max_length` edges, unless both have a nearer partner.
/// Terms are cut from the text and lower-cased.
/// Negation is not tracked: `not good` counts as `good` unless the span covers both.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Aspects {
    /// The layer that holds the aspect and opinion terms.
    terms_from: Layer,
    /// The label of the spans that are opinion terms.
    opinion: String,
    /// The label of the spans that are aspect terms.
    aspect: String,
    /// With `patterns`: how many of the commonest to use, or `all`.
    k: HowMany,
    /// Without `patterns`: the most edges between linked terms.
    max_length: usize,
    /// The most example sentences for an aspect. Those in which it has an opinion come first.
    examples: usize,
}

impl Default for Aspects {
    fn default() -> Self {
        Self {
            terms_from: Layer::Predicted,
            opinion: OPINION_LABEL.into(),
            aspect: ASPECT_LABEL.into(),
            k: HowMany::ALL,
            max_length: MAX_LENGTH,
            examples: 3,
        }
    }
}

/// One occurrence of an aspect.
struct Mention<'a> {
    text: &'a str,
    opinions: Vec<String>,
}

impl Aspects {
    fn pairing(&self) -> Pairing<'_> {
        Pairing { opinion: &self.opinion, aspect: &self.aspect, max_length: self.max_length }
    }

    /// Each aspect with its mentions, the commonest first.
    fn mentions<'a>(
        &self,
        corpus: &Table,
        texts: &'a [String],
        patterns: Option<&PatternSet>,
    ) -> Result<Vec<(String, Vec<Mention<'a>>)>> {
        let max_length = patterns.map_or(self.max_length, |patterns| patterns.longest);
        let pairing = Pairing { max_length, ..self.pairing() };
        let offsets = corpus.get(OFFSETS)?;
        let mut mentions: BTreeMap<String, Vec<Mention>> = BTreeMap::new();
        Sentences::read(corpus, self.terms_from)?.map(|sentence| {
            let text = texts[sentence.row].as_str();
            let term = |span: &Span| term_at(text, &offsets[sentence.row], span.start..span.end);
            let mut pairs = pairing.pairs(sentence)?;
            pairs.retain(|pair| patterns.is_none_or(|patterns| patterns.contains(&pair.path)));
            keep_nearest(&mut pairs);
            for aspect in sentence.terms(&self.aspect)? {
                let linked = pairs.iter().filter(|pair| pair.aspect == aspect);
                let opinions = linked.map(|pair| term(pair.opinion)).collect::<Result<_>>()?;
                mentions.entry(term(aspect)?).or_default().push(Mention { text, opinions });
            }
            Ok(())
        })?;
        let mut ranked = Vec::from_iter(mentions);
        ranked.sort_by_key(|(_, mentions)| Reverse(mentions.len()));
        Ok(ranked)
    }

    fn examples_of(&self, mentions: &[Mention]) -> Vec<String> {
        let (with_opinion, without): (Vec<_>, Vec<_>) =
            mentions.iter().partition(|mention| !mention.opinions.is_empty());
        let mut seen = HashSet::new();
        let texts = with_opinion.into_iter().chain(without).map(|mention| mention.text);
        texts.filter(|text| seen.insert(*text)).take(self.examples).map(str::to_owned).collect()
    }
}

/// With their counts, the commonest first.
fn opinions_of<'a>(mentions: &'a [Mention]) -> Vec<(&'a str, usize)> {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for opinion in mentions.iter().flat_map(|mention| &mention.opinions) {
        *counts.entry(opinion).or_default() += 1;
    }
    let mut ranked = Vec::from_iter(counts);
    ranked.sort_by_key(|&(_, count)| Reverse(count));
    ranked
}

fn listed(opinions: &[(&str, usize)]) -> String {
    let entries = opinions.iter().map(|(opinion, count)| format!("{opinion} ({count})"));
    entries.collect::<Vec<_>>().join(", ")
}

impl Stage for Aspects {
    const NAME: &'static str = "pivot.aspects";

    fn signature(&self) -> Result<Signature> {
        self.pairing().check()?;
        Ok(Signature::new()
            .input(
                "corpus",
                self.terms_from.input(fields![TEXT, OFFSETS]),
                "Parsed sentences with aspect and opinion terms.",
            )
            .optional_input(
                "patterns",
                PatternSet::input(),
                "The patterns that make a link, in the formalism of the parses.",
            )
            .output(
                "aspects",
                OutputKind::Table(fields![ASPECT, COUNT, OPINIONS, EXAMPLES]),
                "One row an aspect, the commonest first. `opinions` reads `great (3), slow (1)`.",
            )
            .output(
                "opinions",
                OutputKind::Table(fields![ASPECT, OPINION, COUNT]),
                "One row for each aspect and opinion term that is linked to it.",
            ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let patterns = inputs
            .has("patterns")
            .then(|| PatternSet::commonest(inputs.table("patterns")?, self.k))
            .transpose()?;
        let corpus = inputs.table("corpus")?;
        let texts = corpus.get(TEXT)?;
        let ranked = self.mentions(corpus, &texts, patterns.as_ref())?;
        let opinions: Vec<_> = ranked.iter().map(|(_, mentions)| opinions_of(mentions)).collect();

        let aspects = table![
            ASPECT => ranked.iter().map(|(aspect, _)| aspect.clone()).collect(),
            COUNT => ranked.iter().map(|(_, mentions)| mentions.len()).collect(),
            OPINIONS => opinions.iter().map(|opinions| listed(opinions)).collect(),
            EXAMPLES => ranked.iter().map(|(_, mentions)| self.examples_of(mentions)).collect(),
        ]?;
        let links = ranked.iter().zip(&opinions).flat_map(|((aspect, _), opinions)| {
            opinions.iter().map(|&(opinion, count)| (aspect.clone(), opinion.to_owned(), count))
        });
        let (linked, terms, counts) = links.collect();
        let opinions = table![ASPECT => linked, OPINION => terms, COUNT => counts]?;
        Ok(Outputs::new().with("aspects", aspects).with("opinions", opinions))
    }
}
