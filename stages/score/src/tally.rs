//! From counts to precision, recall and F1.

use std::{collections::BTreeSet, ops::AddAssign};

use termflow_api::{
    Column, Field, Result, Table, fields,
    schema::{F1, PRECISION, RECALL},
    table,
};

pub const CORRECT: Column<usize> = Column::new("correct");
const PREDICTED: Column<usize> = Column::new("predicted");
pub const GOLD: Column<usize> = Column::new("gold");

#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub correct: usize,
    pub predicted: usize,
    pub gold: usize,
}

/// A share of nothing is 0.
pub fn per_cent(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { 100.0 * part as f64 / whole as f64 }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.correct = self.correct.saturating_add(other.correct);
        self.predicted = self.predicted.saturating_add(other.predicted);
        self.gold = self.gold.saturating_add(other.gold);
    }
}

impl Tally {
    pub fn of<T: Ord>(right: &BTreeSet<T>, found: &BTreeSet<T>) -> Self {
        Self {
            correct: right.intersection(found).count(),
            predicted: found.len(),
            gold: right.len(),
        }
    }

    pub fn recall(&self) -> f64 {
        per_cent(self.correct, self.gold)
    }

    pub fn f1(&self) -> f64 {
        2.0 * per_cent(self.correct, self.predicted.saturating_add(self.gold))
    }

    pub fn fields() -> Vec<Field> {
        fields![PRECISION, RECALL, F1, CORRECT, PREDICTED, GOLD]
    }

    pub fn table(tallies: &[Self]) -> Result<Table> {
        let each = || tallies.iter();
        table![
            PRECISION => each().map(|tally| per_cent(tally.correct, tally.predicted)).collect(),
            RECALL => each().map(Self::recall).collect(),
            F1 => each().map(Self::f1).collect(),
            CORRECT => each().map(|tally| tally.correct).collect(),
            PREDICTED => each().map(|tally| tally.predicted).collect(),
            GOLD => each().map(|tally| tally.gold).collect(),
        ]
    }
}
