//! From counts to precision, recall and F1.

use termflow_api::{
    Column, Field, Result, Table, fields,
    schema::{F1, PRECISION, RECALL},
    table,
};

const CORRECT: Column<usize> = Column::new("correct");
const PREDICTED: Column<usize> = Column::new("predicted");
const GOLD: Column<usize> = Column::new("gold");

#[derive(Debug, Clone, Copy, Default)]
pub struct Tally {
    pub correct: usize,
    pub predicted: usize,
    pub gold: usize,
}

/// A share of nothing is 0.
fn per_cent(part: usize, whole: usize) -> f64 {
    if whole == 0 { 0.0 } else { 100.0 * part as f64 / whole as f64 }
}

impl Tally {
    pub fn fields() -> Vec<Field> {
        fields![PRECISION, RECALL, F1, CORRECT, PREDICTED, GOLD]
    }

    pub fn table(tallies: &[Self]) -> Result<Table> {
        let each = || tallies.iter();
        table![
            PRECISION => each().map(|tally| per_cent(tally.correct, tally.predicted)).collect(),
            RECALL => each().map(|tally| per_cent(tally.correct, tally.gold)).collect(),
            F1 => each().map(|tally| per_cent(2 * tally.correct, tally.predicted + tally.gold)).collect(),
            CORRECT => each().map(|tally| tally.correct).collect(),
            PREDICTED => each().map(|tally| tally.predicted).collect(),
            GOLD => each().map(|tally| tally.gold).collect(),
        ]
    }
}
