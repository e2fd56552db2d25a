use serde::{Deserialize, Serialize};
use termflow_api::{DataType, Table};
use termflow_table::cell_texts;

use crate::error::Result;

/// A table as text for people, with its numbers rounded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Preview {
    pub fn of(table: &Table) -> Result<Self> {
        let mut columns = cell_texts(table)?;
        for (cells, _) in columns
            .iter_mut()
            .zip(table.fields())
            .filter(|(_, field)| *field.data_type() == DataType::Float64)
        {
            cells
                .iter_mut()
                .for_each(|cell| *cell = cell.parse().map_or_else(|_| cell.clone(), rounded));
        }
        Ok(Self {
            columns: table.columns().map(|(name, _)| name.to_owned()).collect(),
            rows: (0..table.rows())
                .map(|row| columns.iter().map(|cells| cells[row].clone()).collect())
                .collect(),
        })
    }
}

/// Two decimals, without turning a learning rate into 0.00.
fn rounded(number: f64) -> String {
    match number.abs() {
        size if size >= 0.1 || size == 0.0 => format!("{number:.2}"),
        size if size >= 0.001 => format!("{number:.4}"),
        _ => format!("{number:.1e}"),
    }
}
