//! Which columns of a table say what was measured, which count repeats, and which are measures.

use termflow_api::{Field, Result, Table};

use crate::cells::{groups, is_numeric, texts};

/// A table's main measure is the first of these that it has.
const SCORES: [&str; 6] = ["f1", "las", "accuracy", "recall", "precision", "uas"];
/// What scores are computed from.
const COUNTS: [&str; 3] = ["correct", "predicted", "gold"];
const REPEATS: [&str; 6] = ["seed", "fold", "run", "repeat", "replicate", "trial"];

/// Whether a column of numbers is named like `f1` or `paper_f1`.
pub fn is_score(field: &Field) -> bool {
    field.data_type().is_numeric() && field.name().split('_').any(|word| SCORES.contains(&word))
}

/// Whether this value of an axis only counts repeats of one experiment. A numbered `split` does,
/// but `train` and `test` must never be averaged.
pub fn is_repeat(axis: &str, value: &str) -> bool {
    let counts = REPEATS.contains(&axis) || axis == "split" || axis.ends_with("_seed");
    counts && value.parse::<i64>().is_ok()
}

#[derive(Default)]
pub struct Roles {
    pub keys: Vec<String>,
    pub repeats: Vec<String>,
    pub measures: Vec<String>,
    /// Whether keys and repeats tell all rows apart, so that a mean is one over repeats alone.
    pub is_tidy: bool,
}

impl Roles {
    pub fn of(table: &Table, axes: &[String]) -> Result<Self> {
        let (mut roles, mut numeric) = (Self::default(), Vec::new());
        for field in table.fields().iter().filter(|field| !field.data_type().is_nested()) {
            let name = field.name();
            if is_repeat(name, "0")
                && texts(table, name)?.iter().all(|value| is_repeat(name, value))
            {
                roles.repeats.push(name.clone());
            } else if axes.contains(name) || !is_numeric(table, name) {
                roles.keys.push(name.clone());
            } else {
                numeric.push(field);
            }
        }
        // A number such as `k` is a key if the rows cannot be told apart without it.
        let mut distinct = groups(table, roles.keys.iter().chain(&roles.repeats))?.len();
        for (at, field) in numeric.iter().enumerate() {
            let name = field.name();
            let is_only_measure = at + 1 == numeric.len() && roles.measures.is_empty();
            let is_measure = is_only_measure || is_score(field) || COUNTS.contains(&name.as_str());
            let mut with_it = distinct;
            if distinct < table.rows() && !is_measure {
                with_it =
                    groups(table, roles.keys.iter().chain(&roles.repeats).chain([name]))?.len();
            }
            if with_it > distinct { &mut roles.keys } else { &mut roles.measures }
                .push(name.clone());
            distinct = with_it;
        }
        roles.keys.sort_by_key(|key| table.fields().find(key).map(|(at, _)| at));
        roles.is_tidy = distinct == table.rows();
        Ok(roles)
    }

    pub fn main_measure(&self) -> Option<&String> {
        let named = |score: &&str| {
            let exact = self.measures.iter().find(|name| name == score);
            exact.or_else(|| self.measures.iter().find(|name| name.contains(score)))
        };
        SCORES.iter().find_map(named).or(self.measures.first())
    }
}
