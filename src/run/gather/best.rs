//! Makes a `best` choice, once the scores are known.

use termflow_api::Cell;
use termflow_cache::Store;
use termflow_table::ColumnType;

use super::{Held, Steps, mask};
use crate::{
    artifact::{Artifact, StoredTable},
    error::{Diagnostic, Result},
    pipeline::{Candidate, Choice, Contest, Part, shapes},
};

/// For each contest, each candidate's result. `None` cannot win.
type Results = Vec<Vec<Option<f64>>>;

impl Steps<'_> {
    /// The members of a part that its `best` keeps, which without one is all of them.
    pub(super) fn winners<'p>(
        &mut self,
        part: &'p Part,
        artifacts: &'p [Artifact],
    ) -> Result<Vec<Held<'p>>> {
        let Some(choice) = &part.choice else {
            return Ok(part.members.iter().zip(artifacts).collect());
        };
        let results = self.results(choice, &artifacts[part.members.len()..])?;
        let mut winners = Vec::new();
        for (contest, results) in choice.contests.iter().zip(results) {
            let (winner, account) = decide(choice, contest, &results)?;
            self.chosen.push(account);
            winners.push((&part.members[winner.member], &artifacts[winner.member]));
        }
        Ok(winners)
    }

    fn results(&mut self, choice: &Choice, scores: &[Artifact]) -> Result<Results> {
        let (store, table) = (self.store, self.gather(&choice.scores, scores)?);
        let rows = scores.iter().map(|scores| Ok(scores.table()?.rows));
        let rows = rows.collect::<Result<Vec<usize>>>()?;
        let groups: Vec<Vec<&Vec<usize>>> = (choice.contests.iter())
            .map(|contest| contest.candidates.iter().map(|candidate| &candidate.scores).collect())
            .collect();
        let condition = choice.scores.filter.as_ref().map(|predicate| predicate.canonical());
        let what = ("best", table.fingerprint(), &rows, &choice.column, condition, &groups);
        self.cached(
            what,
            |_| Vec::new(),
            || {
                let values = values(store, choice, &table, &rows)?;
                let result = |group: &&Vec<usize>| mean(group.iter().flat_map(|&at| &values[at]));
                Ok(groups.iter().map(|contest| contest.iter().map(result).collect()).collect())
            },
        )
    }
}

/// The values that pass `where`, for each of the tables of `rows` rows that `table` is made of.
fn values(
    store: &Store,
    choice: &Choice,
    table: &StoredTable,
    rows: &[usize],
) -> Result<Vec<Vec<Option<f64>>>> {
    let name = choice.column.as_str();
    shapes::find(&table.fields(), name)?;
    let column =
        ColumnType::Number.conform(name, table.project([name]).load(store)?.array(name)?)?;
    let cells: Vec<Option<f64>> = Cell::from_array(&column).unwrap_or_default();
    let mask = choice.scores.filter.as_ref().map(|predicate| mask(store, predicate, table));
    let mask = mask.transpose()?;
    let passes = |(row, _): &(usize, _)| mask.as_ref().is_none_or(|mask| mask.value(*row));
    let mut cells = cells.into_iter().enumerate();
    let passing =
        |&rows: &usize| cells.by_ref().take(rows).filter(passes).map(|(_, cell)| cell).collect();
    Ok(rows.iter().map(passing).collect())
}

fn mean<'a>(values: impl Iterator<Item = &'a Option<f64>>) -> Option<f64> {
    let mut values: Vec<f64> = values.copied().collect::<Option<_>>()?;
    // The same scores in another order must tie, and rounding would part them.
    values.sort_by(f64::total_cmp);
    Some(values.iter().sum::<f64>() / values.len() as f64).filter(|mean| mean.is_finite())
}

/// The winner, and a line that says why.
fn decide<'a>(
    choice: &Choice,
    contest: &'a Contest,
    results: &[Option<f64>],
) -> Result<(&'a Candidate, String)> {
    let Choice { by, lowest, .. } = choice;
    let scored = || {
        contest.candidates.iter().zip(results).filter_map(|(one, result)| Some((one, (*result)?)))
    };
    let beats = |new: f64, old: f64| if *lowest { new < old } else { new > old };
    let best = scored().reduce(|old, new| if beats(new.1, old.1) { new } else { old });
    let (winner, result) = best.ok_or_else(|| {
        Diagnostic::input(format!("`best` has no `{by}` for any candidate of `{}`", contest.name))
            .hint("a candidate needs a row that passes `where`, and no null or NaN among those")
    })?;

    let (extreme, compared) = (if *lowest { "lowest" } else { "highest" }, scored().count());
    let mut account = format!(
        "{}: {}, whose {by} of {result:.4} is the {extreme} of {compared}",
        contest.name, winner.values
    );
    if scored().filter(|(_, other)| *other == result).count() > 1 {
        account += ", and the first of a tie";
    }
    if compared < results.len() {
        account += &format!("; {} had no result", results.len() - compared);
    }
    Ok((winner, account))
}
