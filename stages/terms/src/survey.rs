//! Looks for the terms of a list in their corpus, group by group.

use rayon::prelude::*;
use termflow_api::{Context, Result, Table};

use crate::{
    list::{groups, spellings},
    phrases::{Lexicon, Phrases},
    text::{Corpus, Text},
};

/// One group of a list, found in its text.
pub struct Found<'a> {
    pub text: &'a Text<'a>,
    pub phrases: &'a Phrases<'a>,
    /// The group's rows in the list, and the term of `phrases` that each one spells.
    pub rows: &'a [usize],
    pub terms: &'a [usize],
}

/// A result for each group of a list.
pub struct Survey<R> {
    pub results: Vec<R>,
    /// Each row's group and term.
    places: Vec<(usize, usize)>,
}

impl<R: Send> Survey<R> {
    pub fn of(
        list: &Table,
        corpus: &Corpus,
        context: &Context,
        work: impl Fn(&Found) -> Result<R> + Sync,
    ) -> Result<Self> {
        let (spelled, groups) = rayon::join(|| spellings(list), || groups(list));
        let (spelled, groups) = (spelled?, groups?);
        let surveyed: Vec<Result<_>> = groups
            .par_iter()
            .map(|(&group, rows)| {
                let lexicon = || Lexicon::of(rows.iter().map(|&row| &*spelled[row]));
                let (text, lexicon) = rayon::join(|| corpus.text(group), lexicon);
                let text = &text?;
                let (phrases, terms) = lexicon.find(text);
                let result = work(&Found { text, phrases: &phrases, rows, terms: &terms })?;
                let unseen = phrases.frequencies.iter().filter(|&&count| count == 0).count();
                Ok((result, terms, unseen))
            })
            .collect();

        let mut survey = Self { results: Vec::new(), places: vec![(0, 0); list.rows()] };
        let mut all_unseen = 0;
        for (rows, surveyed) in groups.values().zip(surveyed) {
            let (result, terms, unseen) = surveyed?;
            for (&row, term) in rows.iter().zip(terms) {
                survey.places[row] = (survey.results.len(), term);
            }
            survey.results.push(result);
            all_unseen += unseen;
        }
        if all_unseen > 0 {
            context.note(format!("terms that never occur in the corpus: {all_unseen}"));
        }
        Ok(survey)
    }

    /// A value for each row of the list, from its group's result and its term.
    pub fn by_row<T>(&self, value: impl Fn(&R, usize) -> T) -> Vec<T> {
        self.places.iter().map(|&(group, term)| value(&self.results[group], term)).collect()
    }
}
