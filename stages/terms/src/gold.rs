//! The `terms.gold` stage.

use std::{
    cmp::Reverse,
    collections::{BTreeSet, HashMap},
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{DOMAIN, FREQUENCY, LANG, OFFSETS, SPANS, TERM, TEXT, term_at},
    suggest, table,
};

/// Lists the distinct terms that a corpus's gold spans spell, so that any labelled corpus can be
/// scored with `score.terms`.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct GoldTerms {
    /// The span labels to list, such as `[ASP]`. By default, all.
    #[serde(default)]
    labels: Option<Vec<String>>,
}

impl Stage for GoldTerms {
    const NAME: &'static str = "terms.gold";

    fn signature(&self) -> Result<Signature> {
        if self.labels.as_ref().is_some_and(Vec::is_empty) {
            return Err(Error::parameter("labels", "the list is empty")
                .hint("leave it out to list the spans of every label"));
        }
        let corpus = InputKind::Table(fields![LANG, DOMAIN, TEXT, OFFSETS, SPANS]);
        Ok(Signature::new().input("corpus", corpus, "Sentences with gold spans.").output(
            "terms",
            OutputKind::Table(fields![TERM, LANG, DOMAIN, FREQUENCY]),
            "The terms of each language and domain, the most often labelled first.",
        ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let corpus = inputs.table("corpus")?;
        let (langs, domains) = (corpus.get(LANG)?, corpus.get(DOMAIN)?);
        let (texts, offsets, spans) = (corpus.get(TEXT)?, corpus.get(OFFSETS)?, corpus.get(SPANS)?);

        let present: BTreeSet<&String> = spans.iter().flatten().map(|span| &span.label).collect();
        if let Some(label) = self.labels.iter().flatten().find(|label| !present.contains(label)) {
            return Err(Error::parameter("labels", format!("no span has the label `{label}`"))
                .hint(suggest(label, present)));
        }

        let wanted = |label: &String| self.labels.as_ref().is_none_or(|all| all.contains(label));
        let mut frequencies: HashMap<(&str, &str, String), usize> = HashMap::new();
        for row in 0..corpus.rows() {
            // Tokens that carry two labels are one occurrence.
            let chosen = spans[row].iter().filter(|span| wanted(&span.label));
            let places =
                chosen.map(|span| span.within(offsets[row].len()).map(|at| (at.start, at.end)));
            for (start, end) in places.collect::<Result<BTreeSet<_>>>()? {
                let term = term_at(&texts[row], &offsets[row], start..end)?;
                *frequencies.entry((&langs[row], &domains[row], term)).or_default() += 1;
            }
        }

        let mut rows: Vec<_> = frequencies
            .into_iter()
            .map(|((lang, domain, term), frequency)| (lang, domain, Reverse(frequency), term))
            .collect();
        rows.sort_unstable();
        let (langs, domains, frequencies, terms): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = rows
            .into_iter()
            .map(|(lang, domain, frequency, term)| {
                (lang.to_owned(), domain.to_owned(), frequency.0, term)
            })
            .collect();
        let terms =
            table![TERM => terms, LANG => langs, DOMAIN => domains, FREQUENCY => frequencies]?;
        Ok(Outputs::new().with("terms", terms))
    }
}
