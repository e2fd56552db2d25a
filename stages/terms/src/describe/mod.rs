//! The `terms.describe` stage.

mod acronyms;
mod exclude;
mod inflection;
mod usage;

use std::{cmp::Reverse, ops::Range};

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Field, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
    fields,
    schema::{DOC, FREQUENCY, SCORE},
    table,
};

pub use self::acronyms::is_acronym;
use self::inflection::Forms;
use crate::{
    list::{
        DOCUMENTS, EXAMPLES, VARIANTS, best_first, check_top, concat, list_fields, list_table,
        numbers, pick,
    },
    survey::{Found, Survey},
    text::{Corpus, corpus_port},
};

/// Makes a scored term list fit to read: usual casing, variants, counts and example sentences.
///
/// A row stands for a group of the list's terms. Its `term` is their most frequent form, its score
/// their best, and its counts cover them all.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Describe {
    /// Whether to group inflections, hyphenated and joined spellings, and the acronyms that the
    /// text defines, as in `heart failure (HF)`. Otherwise each form has a row.
    group: bool,
    /// Keep at most this many rows of each language and domain, after grouping and excluding.
    top: Option<usize>,
    /// The most example sentences a row.
    examples: usize,
}

impl Default for Describe {
    fn default() -> Self {
        Self { group: true, top: None, examples: 2 }
    }
}

fn output_fields() -> Vec<Field> {
    list_fields(fields![SCORE, FREQUENCY, DOCUMENTS, VARIANTS, EXAMPLES])
}

impl Describe {
    /// The terms of each row, the most frequent first. An excluded form takes its row with it.
    fn rows(&self, found: &Found, excluded: &[String]) -> Vec<Vec<usize>> {
        let &Found { text, phrases, .. } = found;
        let forms = self.group.then(|| Forms::of(text, excluded));
        let key = |term: &str| forms.as_ref().map_or(term.to_owned(), |forms| forms.key(term));
        let defined = if self.group { acronyms::long_forms(text, key) } else { HashMap::default() };
        let concept = |term: &str| {
            let key = key(term);
            defined.get(&key).cloned().unwrap_or(key)
        };
        let excluded: HashSet<String> = excluded.iter().map(|term| concept(term)).collect();
        let mut rows: HashMap<String, Vec<usize>> = HashMap::default();
        rows.reserve(phrases.terms.len());
        for (term, spelled) in phrases.terms.iter().enumerate() {
            rows.entry(concept(spelled)).or_default().push(term);
        }
        rows.retain(|concept, _| !excluded.contains(concept));
        let mut rows: Vec<Vec<usize>> = rows.into_values().collect();
        for row in &mut rows {
            row.sort_by_key(|&term| (Reverse(phrases.frequencies[term]), phrases.terms[term]));
        }
        rows
    }

    fn describe(&self, found: &Found, scores: &[f64], excluded: &[String]) -> Result<Table> {
        let &Found { text, phrases, .. } = found;
        let mut by_term = vec![f64::MIN; phrases.terms.len()];
        for (&row, &term) in found.rows.iter().zip(found.terms) {
            by_term[term] = by_term[term].max(scores[row]);
        }
        let rows = self.rows(found, excluded);
        let best =
            |row: &Vec<usize>| row.iter().map(|&term| by_term[term]).fold(f64::MIN, f64::max);
        let total = |row: &Vec<usize>| row.iter().map(|&term| phrases.frequencies[term]).sum();
        let scores: Vec<f64> = rows.iter().map(best).collect();
        let frequencies: Vec<usize> = rows.iter().map(total).collect();
        let heads: Vec<&str> = rows.iter().map(|row| phrases.terms[row[0]]).collect();
        let mut order = best_first(&scores, &frequencies, &heads);
        order.truncate(self.top.unwrap_or(usize::MAX));
        let rows = pick(&rows, &order);

        let mut places: HashMap<usize, Vec<Range<usize>>> =
            rows.iter().flatten().map(|&term| (term, Vec::new())).collect();
        for occurrence in &phrases.occurrences {
            if let Some(places) = places.get_mut(&occurrence.term) {
                places.push(occurrence.tokens.clone());
            }
        }
        let written = |term: &usize| {
            usage::usual_form(text, &places[term]).unwrap_or(phrases.terms[*term].to_owned())
        };
        let (mut variants, mut documents, mut examples) = (Vec::new(), Vec::new(), Vec::new());
        for row in &rows {
            let all: Vec<&Range<usize>> = row.iter().flat_map(|term| &places[term]).collect();
            let holders = all.iter().map(|tokens| text.sentence_of(tokens).document);
            variants.push(row[1..].iter().map(written).collect());
            documents.push(holders.collect::<HashSet<_>>().len());
            examples.push(usage::examples(text, all, self.examples));
        }
        let columns = table![
            SCORE => pick(&scores, &order),
            FREQUENCY => pick(&frequencies, &order),
            DOCUMENTS => documents,
            VARIANTS => variants,
            EXAMPLES => examples,
        ]?;
        list_table(text.group, rows.iter().map(|row| written(&row[0])).collect(), &columns)
    }
}

impl Stage for Describe {
    const NAME: &'static str = "terms.describe";

    fn signature(&self) -> Result<Signature> {
        check_top(self.top)?;
        let list = InputKind::Table(list_fields(fields![SCORE]));
        Ok(Signature::new()
            .input("terms", list, "Scored terms, as from `rank.statistical` or `predict`.")
            .input("corpus", corpus_port(fields![DOC]), "The sentences that they came from.")
            .optional_input(
                "exclude",
                InputKind::Files,
                "Whole phrases to leave out, with their groups: one a line, or a CSV or TSV file \
                 with a `term` column, such as an earlier output.",
            )
            .output(
                "terms",
                OutputKind::Table(output_fields()),
                "The rows of each language and domain, best first. `variants` has the other forms.",
            ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let mut excluded = Vec::new();
        for file in inputs.files("exclude").unwrap_or_default() {
            excluded.extend(exclude::phrases(file)?);
        }
        let (list, corpus) = (inputs.table("terms")?, Corpus::read(inputs.table("corpus")?)?);
        let scores = numbers(list, SCORE.name)?;
        let describe = |found: &Found| self.describe(found, &scores, &excluded);
        let lists = Survey::of(list, &corpus, context, describe)?.results;
        Ok(Outputs::new().with("terms", concat(&lists, output_fields())?))
    }
}
