//! The `filter.cvalue` stage.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage,
    fields,
    schema::{DOMAIN, LANG, OFFSETS, Offset, TERM, TEXT, normalise_term},
    table,
};

use crate::occurrences::{Finder, Occurrence};

const CVALUE: Column<f64> = Column::new("cvalue");

/// Gives each term its C-value, and keeps the best.
///
/// The C-value is `log2(tokens + shift)` times the term's frequency, less the mean frequency of the
/// longer listed terms that contain it. Occurrences are counted on token borders, in the corpus's
/// sentences of the term's language and domain. A term that never occurs there scores 0 and does
/// not affect the others. With neither `min` nor `top`, every term is kept.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CValueFilter {
    /// Keep the terms whose C-value is at least this.
    min: Option<f64>,
    /// Keep at most this many terms of each language and domain: the highest C-values, with ties
    /// going to the more frequent term and then to alphabetical order.
    top: Option<usize>,
    /// Added to a term's length. 0 gives the classic measure, which scores every single word 0.
    shift: f64,
}

impl Default for CValueFilter {
    fn default() -> Self {
        Self { min: None, top: None, shift: 1.0 }
    }
}

/// What the corpus says of one term.
#[derive(Clone, Default)]
struct Counts {
    frequency: usize,
    tokens: usize,
    /// The longer terms that contain it.
    containers: Vec<usize>,
}

fn count<'a>(
    terms: &[&str],
    sentences: impl Iterator<Item = (&'a str, &'a [Offset])>,
) -> Result<Vec<Counts>> {
    let mut counts = vec![Counts::default(); terms.len()];
    let mut finder = Finder::new(terms);
    for (text, offsets) in sentences {
        let found = finder.find(text, offsets)?;
        for Occurrence { term, tokens } in found {
            counts[*term].frequency += 1;
            if counts[*term].frequency > 1 {
                continue;
            }
            // A list does not say how its terms divide into tokens: their first occurrence does.
            counts[*term].tokens = tokens.len();
            let from = found.partition_point(|other| other.tokens.start < tokens.start);
            for inner in found[from..].iter().take_while(|other| other.tokens.start < tokens.end) {
                let containers = &mut counts[inner.term].containers;
                let nested = inner.tokens.end <= tokens.end && inner.term != *term;
                if nested && containers.last() != Some(term) {
                    containers.push(*term);
                }
            }
        }
    }
    Ok(counts)
}

impl CValueFilter {
    fn cvalue(&self, term: &Counts, all: &[Counts]) -> f64 {
        let nested: usize = term.containers.iter().map(|&longer| all[longer].frequency).sum();
        let alone = term.frequency as f64 - nested as f64 / term.containers.len().max(1) as f64;
        // Adding 0 turns -0 into 0, which would otherwise rank below it.
        (term.tokens.max(1) as f64 + self.shift).log2() * alone + 0.0
    }

    /// Each term's C-value, or `None` if it is filtered out. `counts` are in alphabetical order.
    fn select(&self, counts: &[Counts]) -> Vec<Option<f64>> {
        let values: Vec<f64> = counts.iter().map(|term| self.cvalue(term, counts)).collect();
        let mut ranking: Vec<usize> = (0..counts.len()).collect();
        ranking.sort_by(|&a, &b| {
            values[b].total_cmp(&values[a]).then(counts[b].frequency.cmp(&counts[a].frequency))
        });
        let mut kept = vec![None; counts.len()];
        for term in ranking.into_iter().take(self.top.unwrap_or(usize::MAX)) {
            kept[term] =
                Some(values[term]).filter(|&value| self.min.is_none_or(|min| value >= min));
        }
        kept
    }
}

fn rows_by_group<'a>(
    langs: &'a [String],
    domains: &'a [String],
) -> BTreeMap<(&'a str, &'a str), Vec<usize>> {
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (row, (lang, domain)) in langs.iter().zip(domains).enumerate() {
        groups.entry((lang.as_str(), domain.as_str())).or_default().push(row);
    }
    groups
}

impl Stage for CValueFilter {
    const NAME: &'static str = "filter.cvalue";

    fn signature(&self) -> Result<Signature> {
        if !(self.shift.is_finite() && self.shift >= 0.0) {
            return Err(Error::parameter("shift", "the shift must be 0 or more")
                .hint("0, 0.1 and 1 are the usual values"));
        }
        if self.top == Some(0) {
            return Err(Error::parameter("top", "0 would keep no term")
                .hint("leave it out to keep any number"));
        }
        let terms = InputKind::WholeTable(fields![TERM, LANG, DOMAIN]);
        let corpus = InputKind::Table(fields![LANG, DOMAIN, TEXT, OFFSETS]);
        let kept = OutputKind::Rows { of: "terms", adds: fields![CVALUE] };
        Ok(Signature::new()
            .input("terms", terms, "The candidates.")
            .input("corpus", corpus, "The sentences in which to count them.")
            .output("terms", kept, "The terms that pass, in their original order."))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let (list, corpus) = (inputs.table("terms")?, inputs.table("corpus")?);
        let spelled: Vec<String> =
            list.get(TERM)?.iter().map(|term| normalise_term(term)).collect();
        let (texts, offsets) = (corpus.get(TEXT)?, corpus.get(OFFSETS)?);
        let (corpus_langs, corpus_domains) = (corpus.get(LANG)?, corpus.get(DOMAIN)?);
        let sentences = rows_by_group(&corpus_langs, &corpus_domains);

        let mut values = vec![None; list.rows()];
        let mut unseen = 0;
        let (langs, domains) = (list.get(LANG)?, list.get(DOMAIN)?);
        for ((lang, domain), rows) in rows_by_group(&langs, &domains) {
            let sentences = sentences.get(&(lang, domain)).ok_or_else(|| {
                Error::input(format!(
                    "`corpus` has no sentence with lang = '{lang}', domain = '{domain}'"
                ))
                .hint("give it the corpus that the terms came from")
            })?;
            let mut terms: Vec<&str> = rows.iter().map(|&row| spelled[row].as_str()).collect();
            terms.sort_unstable();
            terms.dedup();
            let sentences = sentences.iter().map(|&row| (texts[row].as_str(), &offsets[row][..]));
            let counts = count(&terms, sentences)?;
            unseen += counts.iter().filter(|term| term.frequency == 0).count();
            let kept = self.select(&counts);
            for row in rows {
                values[row] = kept[terms.partition_point(|&term| term < spelled[row].as_str())];
            }
        }
        if unseen > 0 {
            context.note(format!("terms that never occur in the corpus, and so score 0: {unseen}"));
        }

        let (rows, values): (Vec<usize>, Vec<f64>) =
            values.into_iter().enumerate().filter_map(|(row, value)| Some((row, value?))).unzip();
        Ok(Outputs::new().with("terms", list.take(&rows)?.join(&table![CVALUE => values]?)?))
    }
}
