//! The `filter.best` and `filter.cvalue` stages.

use foldhash::HashSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Context, Error, Inputs, Outputs, Result, Signature, Stage, Table, fields,
    schema::{FREQUENCY, SCORE},
    table,
};

use super::{filter_signature, passing};
use crate::{
    list::{best_first, check_top, groups, number_field, numbers, optional, pick, spellings},
    measures::{check_shift, cvalues},
    survey::Survey,
    text::{Corpus, corpus_port},
};

const CVALUE: Column<f64> = Column::new("cvalue");

/// Keeps the terms with the highest values in a column, such as a score or a measure.
///
/// Each language and domain is ranked alone. Ties go to the greater `frequency`, if the list has
/// that column, and then to alphabetical order.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct BestFilter {
    /// The column to rank by.
    by: String,
    /// Keep the terms whose value is at least this.
    min: Option<f64>,
    /// Keep at most this many terms of each language and domain.
    top: Option<usize>,
    /// Keep at most this share of them, rounded up: 0.5 is the first half.
    share: Option<f64>,
}

impl Default for BestFilter {
    fn default() -> Self {
        Self { by: SCORE.name.to_owned(), min: None, top: None, share: None }
    }
}

impl BestFilter {
    fn check(&self) -> Result<()> {
        if self.share.is_some_and(|share| !(share > 0.0 && share <= 1.0)) {
            return Err(Error::parameter("share", "a share is above 0 and at most 1")
                .hint("0.5 keeps the first half"));
        }
        check_top(self.top)
    }

    fn keep(&self, list: &Table, frequencies: &[usize]) -> Result<Table> {
        let (values, spelled) = (numbers(list, &self.by)?, spellings(list)?);
        let mut passes = vec![false; list.rows()];
        for rows in groups(list)?.values() {
            let terms: Vec<&str> = rows.iter().map(|&row| &*spelled[row]).collect();
            let distinct = terms.iter().collect::<HashSet<_>>().len() as f64;
            // Without the allowance, 7% of 100 would round up to 8.
            let shared = (distinct * self.share.unwrap_or(1.0) - 1e-9).ceil() as usize;
            let most = shared.min(self.top.unwrap_or(usize::MAX));
            let mut kept = HashSet::default();
            for at in best_first(&pick(&values, rows), &pick(frequencies, rows), &terms) {
                if kept.len() < most {
                    kept.insert(terms[at]);
                }
                let is_high = self.min.is_none_or(|min| values[rows[at]] >= min);
                passes[rows[at]] = is_high && kept.contains(terms[at]);
            }
        }
        passing(list, &passes)
    }
}

impl Stage for BestFilter {
    const NAME: &'static str = "filter.best";

    fn signature(&self) -> Result<Signature> {
        self.check()?;
        Ok(filter_signature(vec![number_field(&self.by)], Vec::new()))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let list = inputs.table("terms")?;
        // Ranking by `frequency` makes it a column of numbers, and leaves it no tie to break.
        let frequencies = if self.by == FREQUENCY.name { None } else { optional(list, FREQUENCY)? };
        let frequencies = frequencies.unwrap_or_else(|| vec![0; list.rows()]);
        Ok(Outputs::new().with("terms", self.keep(list, &frequencies)?))
    }
}

/// Gives each term its C-value, and keeps the best: `terms.measures` and `filter.best` in one step.
///
/// The C-value is `log2(tokens + shift)` times the term's frequency, less the mean frequency of the
/// longer listed terms that contain it. A term that never occurs in the corpus scores 0 and does
/// not affect the others. With no limit, every term is kept.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CValueFilter {
    /// Keep the terms whose C-value is at least this.
    min: Option<f64>,
    /// Keep at most this many terms of each language and domain: the highest C-values, with ties
    /// going to the more frequent term and then to alphabetical order.
    top: Option<usize>,
    /// Keep at most this share of them, rounded up: 0.5 is the first half.
    share: Option<f64>,
    /// Added to a term's length. 0 gives the classic measure, which scores every single word 0.
    shift: f64,
}

impl Default for CValueFilter {
    fn default() -> Self {
        Self { min: None, top: None, share: None, shift: 1.0 }
    }
}

impl CValueFilter {
    fn best(&self) -> BestFilter {
        BestFilter { by: CVALUE.name.to_owned(), min: self.min, top: self.top, share: self.share }
    }
}

impl Stage for CValueFilter {
    const NAME: &'static str = "filter.cvalue";

    fn signature(&self) -> Result<Signature> {
        check_shift(self.shift)?;
        self.best().check()?;
        let about = "The sentences in which to count them.";
        Ok(filter_signature(Vec::new(), fields![CVALUE]).input(
            "corpus",
            corpus_port(Vec::new()),
            about,
        ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let (list, corpus) = (inputs.table("terms")?, Corpus::read(inputs.table("corpus")?)?);
        let survey = Survey::of(list, &corpus, context, |found| {
            Ok((cvalues(found.phrases, self.shift), found.phrases.frequencies.clone()))
        })?;
        let list =
            list.join(&table![CVALUE => survey.by_row(|(values, _), term| values[term])]?)?;
        let frequencies = survey.by_row(|(_, frequencies), term| frequencies[term]);
        Ok(Outputs::new().with("terms", self.best().keep(&list, &frequencies)?))
    }
}
