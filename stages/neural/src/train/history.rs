use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Cut, Field, Result, Table,
    schema::{F1, PRECISION, RECALL},
    table,
};

const EPOCH: Column<usize> = Column::new("epoch");
const LOSS: Column<f64> = Column::new("loss");
// Null where there is no `dev`.
const DEV_PRECISION: Column<Option<f64>> = Column::new(PRECISION.name);
const DEV_RECALL: Column<Option<f64>> = Column::new(RECALL.name);
const DEV_F1: Column<Option<f64>> = Column::new(F1.name);
const CHOSEN: Column<bool> = Column::new("chosen");

pub fn fields() -> Vec<Field> {
    termflow_api::fields![EPOCH, LOSS, DEV_PRECISION, DEV_RECALL, DEV_F1, CHOSEN]
}

#[derive(Serialize, Deserialize)]
pub struct Epoch {
    pub loss: f64,
    pub dev: Option<Cut>,
}

/// The finished epochs.
#[derive(Default, Serialize, Deserialize)]
pub struct History(pub Vec<Epoch>);

impl History {
    /// The epoch with the best dev F1, counted from 1. Of equals, and so without `dev`, the last.
    pub fn chosen(&self) -> usize {
        let f1 = |epoch: &Epoch| epoch.dev.map_or(0.0, |scores| scores.f1);
        let best = (1..).zip(&self.0).max_by(|a, b| f1(a.1).total_cmp(&f1(b.1)));
        best.map_or(0, |(number, _)| number)
    }

    /// The scores on `dev` of the chosen epoch.
    pub fn best(&self) -> Option<Cut> {
        self.0.get(self.chosen().checked_sub(1)?)?.dev
    }

    pub fn table(&self) -> Result<Table> {
        let (numbers, chosen) = (1..=self.0.len(), self.chosen());
        let dev = |part: fn(Cut) -> f64| self.0.iter().map(|epoch| epoch.dev.map(part)).collect();
        table![
            EPOCH => numbers.clone().collect(),
            LOSS => self.0.iter().map(|epoch| epoch.loss).collect(),
            DEV_PRECISION => dev(|scores| scores.precision),
            DEV_RECALL => dev(|scores| scores.recall),
            DEV_F1 => dev(|scores| scores.f1),
            CHOSEN => numbers.map(|number| number == chosen).collect(),
        ]
    }
}
