//! Subqueries as values. One runs once, however many rows of the outer query ask it.

use std::collections::BTreeMap;

use polars::prelude::{BooleanChunked, IdxSize, Int64Chunked, IntoSeries, Series};

use super::{
    Frame, Runner,
    rows::{self, Groups, Rows},
};
use crate::sql::{
    error::{Outcome, invalid},
    plan::{Question, Subquery},
    types::Type,
};

impl Runner {
    pub(super) fn subquery(
        &self,
        subquery: &Subquery,
        mut args: Frame,
        kind: &Type,
    ) -> Outcome<Series> {
        if args.height == 0 {
            return Ok(Series::new_empty("".into(), &kind.physical()));
        }
        let sought = if let Question::Has(count) = subquery.asks { count } else { 0 };
        let outer = Frame { columns: args.columns.split_off(sought), height: args.height };
        let askers = Groups::of(&outer.columns, outer.height)?;

        // `owners` says which group of askers each row of the answer is for.
        let (answer, owners): (Frame, Rows) = if outer.columns.is_empty() {
            let answer = self.run_once(&subquery.plan)?;
            let owners = vec![0; answer.height];
            (answer, owners)
        } else {
            let count = askers.firsts.len();
            let numbers =
                Int64Chunked::from_vec("".into(), (0..count as i64).collect()).into_series();
            let outer = Frame { columns: vec![numbers], height: count }
                .with(outer.take(&askers.firsts)?.columns);
            let mut answer = self.run(&subquery.plan, Some(&outer))?;
            let owners = answer.columns.split_off(answer.columns.len() - 1);
            (answer, owners[0].i64()?.into_no_null_iter().map(|id| id as IdxSize).collect())
        };

        let answers: Vec<Option<bool>> = match subquery.asks {
            Question::Value => return only_value(&answer.columns[0], &owners, &askers),
            Question::Exists => {
                let answered = rows::marked(&owners, askers.firsts.len());
                askers.ids.iter().map(|&id| Some(answered[id as usize])).collect()
            }
            Question::Has(_) => membership(
                &args.with([rows::numbers(askers.ids)]),
                &answer.with([rows::numbers(owners)]),
            )?,
        };
        Ok(answers.into_iter().collect::<BooleanChunked>().into_series())
    }
}

fn only_value(values: &Series, owners: &[IdxSize], askers: &Groups) -> Outcome<Series> {
    let mut places = vec![None; askers.firsts.len()];
    for (place, &owner) in owners.iter().enumerate() {
        if places[owner as usize].replace(place).is_some() {
            return Err(invalid(
                "a subquery that stands for one value gave several rows",
                "add an aggregate, or `order by ... limit 1`",
            ));
        }
    }
    rows::take_or_null(values, askers.ids.iter().map(|&id| places[id as usize]))
}

/// SQL's `in`: true if a row is equal, and null if one could be, for all that its nulls tell.
fn membership(sought: &Frame, known: &Frame) -> Outcome<Vec<Option<bool>>> {
    let mut answers = vec![Some(false); sought.height];
    let known_kinds = by_nulls(known);
    for (sought_has, sought_rows) in by_nulls(sought) {
        for (known_has, known_rows) in &known_kinds {
            let compared: Vec<usize> =
                (0..known_has.len()).filter(|&at| sought_has[at] && known_has[at]).collect();
            let keys = |frame: &Frame, picked: &Rows| {
                Frame {
                    columns: compared.iter().map(|&at| frame.columns[at].clone()).collect(),
                    height: frame.height,
                }
                .take(picked)
            };
            let found = rows::has_match(&keys(sought, &sought_rows)?, &keys(known, known_rows)?)?;
            for (&row, _) in sought_rows.iter().zip(found).filter(|(_, found)| *found) {
                let answer = &mut answers[row as usize];
                *answer =
                    (compared.len() == known_has.len() || *answer == Some(true)).then_some(true);
            }
        }
    }
    Ok(answers)
}

/// The rows of a frame, by which of its columns have a value.
fn by_nulls(frame: &Frame) -> BTreeMap<Vec<bool>, Rows> {
    let present: Vec<Vec<bool>> = frame
        .columns
        .iter()
        .map(|column| column.is_not_null().iter().flatten().collect())
        .collect();
    let (mut kinds, mut has) = (BTreeMap::<Vec<bool>, Rows>::new(), Vec::new());
    for row in 0..frame.height {
        has.clear();
        has.extend(present.iter().map(|column| column[row]));
        match kinds.get_mut(&has) {
            Some(rows) => rows.push(row as IdxSize),
            None => drop(kinds.insert(has.clone(), vec![row as IdxSize])),
        }
    }
    kinds
}
