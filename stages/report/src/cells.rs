//! Columns of any type as labels, numbers and groups.

use indexmap::IndexMap;
use termflow_api::{Cell, DataType, Error, Result, Table};
use termflow_table::cell_texts;

/// The difference of two numbers below this is finite.
pub const LARGEST: f64 = 1e150;

pub fn is_numeric(table: &Table, column: &str) -> bool {
    table.array(column).is_ok_and(|array| array.data_type().is_numeric())
}

pub fn without(table: &Table, column: &str) -> Result<Table> {
    let kept = table.columns().filter(|(name, _)| *name != column);
    Table::new(kept.map(|(name, array)| (name, array.clone())))
}

/// Cells as a person reads them, with numbers in full.
pub fn texts(table: &Table, column: &str) -> Result<Vec<String>> {
    let array = table.array(column)?;
    if let Some(lists) = <Vec<String>>::from_array(array) {
        return Ok(lists.iter().map(|items| items.join(" · ")).collect());
    }
    let mut cells = cell_texts(&Table::new([(column, array.clone())])?)?.pop().unwrap_or_default();
    if *array.data_type() == DataType::Float64 {
        for cell in &mut cells {
            cell.truncate(cell.strip_suffix(".0").map_or(cell.len(), str::len));
        }
    }
    Ok(cells)
}

/// As [`texts`], but empty for a column that the table lacks.
pub fn texts_or_empty(table: &Table, column: &str) -> Result<Vec<String>> {
    if table.has(column) { texts(table, column) } else { Ok(vec![String::new(); table.rows()]) }
}

/// `None` for a null, and for what cannot be drawn or averaged.
pub fn numbers(table: &Table, column: &str) -> Result<Vec<Option<f64>>> {
    let array = table.array(column)?;
    let integers = || <Option<i64>>::from_array(array);
    let widened = |cell: Option<i64>| cell.map(|integer| integer as f64);
    let cells = <Option<f64>>::from_array(array)
        .or_else(|| Some(integers()?.into_iter().map(widened).collect()))
        .ok_or_else(|| {
            let found = Table::type_name(array.data_type());
            Error::input(format!("column `{column}` holds {found}, not numbers"))
        })?;
    Ok(cells.into_iter().map(|cell| cell.filter(|number| number.abs() < LARGEST)).collect())
}

/// The rows that share their values of `columns`, in the order in which they first appear.
pub fn groups(
    table: &Table,
    columns: impl IntoIterator<Item = impl AsRef<str>>,
) -> Result<IndexMap<Vec<String>, Vec<usize>>> {
    let columns = columns.into_iter().map(|column| texts(table, column.as_ref()));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    let mut groups: IndexMap<Vec<String>, Vec<usize>> = IndexMap::new();
    for row in 0..table.rows() {
        groups
            .entry(columns.iter().map(|cells| cells[row].clone()).collect())
            .or_default()
            .push(row);
    }
    Ok(groups)
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub mean: f64,
    /// The sample standard deviation, which needs two values.
    pub deviation: Option<f64>,
}

impl Spread {
    pub fn of(cells: &[Option<f64>], rows: &[usize]) -> Option<Self> {
        let values = || rows.iter().filter_map(|&row| cells[row]);
        let count = values().count() as f64;
        let mean = values().sum::<f64>() / count;
        let squares: f64 = values().map(|value| (value - mean).powi(2)).sum();
        let deviation = (count > 1.0).then(|| (squares / (count - 1.0)).sqrt());
        (count > 0.0).then_some(Self { mean, deviation })
    }
}

/// The least and the greatest.
pub fn extent(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let pairs = values.into_iter().map(|value| (value, value));
    pairs.reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
}

/// The decimals that suit a column: none for counts, and more for shares than for percentages.
pub fn decimals(cells: &[Option<f64>], of_percentages: usize) -> usize {
    match cells.iter().flatten() {
        values if values.clone().all(|value| value.fract() == 0.0) => 0,
        values if values.clone().all(|value| value.abs() <= 1.0) => of_percentages + 1,
        _ => of_percentages,
    }
}

/// Rounds, without turning a learning rate or a p-value into zero.
pub fn rounded(number: f64, decimals: usize) -> String {
    let (size, least) = (number.abs(), 10f64.powi(-(decimals.max(3) as i32)));
    if size != 0.0 && !(least..1e15).contains(&size) {
        format!("{number:.1e}")
    } else {
        format!("{number:.decimals$}")
    }
}

/// One line of at most `most` characters, none of which XML forbids.
pub fn shortened(text: &str, most: usize) -> String {
    let text = text.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), " ");
    if text.chars().count() <= most {
        text
    } else {
        text.chars().take(most - 1).chain(['…']).collect()
    }
}

/// A generous guess, in pixels: the reader's fonts are unknown.
pub fn text_width(text: &str, font_size: f64) -> f64 {
    let em = |c: char| match c {
        '\u{2e80}'.. => 1.0,
        _ if c.is_uppercase() || "mw".contains(c) => 0.8,
        _ => 0.58,
    };
    text.chars().map(em).sum::<f64>() * font_size
}

/// "1 row", "50,000 rows".
pub fn counted(number: usize, noun: &str) -> String {
    let mut digits = number.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    format!("{digits} {noun}{}", if number == 1 { "" } else { "s" })
}
