//! The `terms.match` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table, fields,
    longest_first,
    schema::{MATCHES, SPANS, Span},
};

use crate::{
    list::{groups, list_fields, spellings},
    phrases::Lexicon,
    text::{Corpus, corpus_port},
};

/// Marks every occurrence of a list's terms in a corpus, with the label `TERM`.
///
/// A term is looked for in the sentences of its language and domain, on token borders and in any
/// casing.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct MatchTerms {
    /// Also replace `spans` by matches that do not overlap, the longest first and then the
    /// earliest: labels for a tagger to learn from.
    spans: bool,
}

fn without_overlaps(matches: &[Span]) -> Vec<Span> {
    longest_first(matches.to_vec(), |span| span.start..span.end)
}

impl Stage for MatchTerms {
    const NAME: &'static str = "terms.match";

    fn signature(&self) -> Result<Signature> {
        let adds = if self.spans { fields![MATCHES, SPANS] } else { fields![MATCHES] };
        Ok(Signature::new()
            .input("corpus", corpus_port(Vec::new()), "The sentences to mark.")
            .input("terms", InputKind::Table(list_fields(Vec::new())), "The terms to look for.")
            .output(
                "corpus",
                OutputKind::Layer { of: "corpus", adds },
                "The corpus with every occurrence, nested and overlapping ones too.",
            ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let (sentences, list) = (inputs.table("corpus")?, inputs.table("terms")?);
        let (corpus, spelled, listed) = (Corpus::read(sentences)?, spellings(list)?, groups(list)?);
        for group in corpus.groups.keys().filter(|group| !listed.contains_key(group)) {
            context.note(format!("`terms` has none with {group}, so nothing matches there"));
        }
        let found = corpus.each(|text| {
            let rows = listed.iter().find(|(group, _)| **group == text.group);
            let rows = rows.map_or(&[][..], |(_, rows)| rows);
            let (phrases, _) = Lexicon::of(rows.iter().map(|&row| &*spelled[row])).find(text);
            let place = |tokens| (text.sentence_of(&tokens).row, text.positions(&tokens));
            Ok(phrases.occurrences.into_iter().map(|found| place(found.tokens)).collect::<Vec<_>>())
        })?;

        let mut matches = vec![Vec::new(); sentences.rows()];
        for (row, tokens) in found.into_iter().flatten() {
            matches[row].push(Span { start: tokens.start, end: tokens.end, label: "TERM".into() });
        }
        let spans =
            self.spans.then(|| SPANS.of(matches.iter().map(|all| without_overlaps(all)).collect()));
        let layer = Table::new([MATCHES.of(matches)].into_iter().chain(spans))?;
        Ok(Outputs::new().with("corpus", layer))
    }
}
