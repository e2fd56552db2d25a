//! Splits CSV and its like into rows that know their lines.

use std::{collections::BTreeMap, io::Read};

use csv::ReaderBuilder;
use termflow_api::Error;

/// Enough to judge a delimiter by.
const SAMPLED_ROWS: usize = 200;
/// Follows the text as a row of its own, unless a quote is still open.
const END: &str = "\n\0";

pub struct Row {
    /// From 1, as an editor or a spreadsheet counts.
    pub number: usize,
    pub cells: Vec<String>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell.trim())
    }

    /// Up to its last cell that holds something.
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&at| !self.cell(at).is_empty()).map_or(0, |last| last + 1)
    }

    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.trim().is_empty()).count()
    }
}

fn split<'a>(text: &'a str, end: &'a str, delimiter: u8) -> impl Iterator<Item = Row> + 'a {
    let mut builder = ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).has_headers(false).flexible(true);
    // A flexible reader of valid text in memory has no way to fail.
    let records = reader.from_reader(text.as_bytes().chain(end.as_bytes())).into_records();
    records.map_while(Result::ok).map(|record| {
        // A record's position lies before the line ends that the parser skipped.
        let number = record.position().map_or(1, |at| {
            let rest = text.as_bytes().get(at.byte() as usize..).unwrap_or_default();
            let skipped = rest.iter().take_while(|byte| b"\r\n".contains(byte));
            at.line() as usize + skipped.filter(|byte| **byte == b'\n').count()
        });
        Row { number, cells: record.iter().map(str::to_owned).collect() }
    })
}

/// All rows. `place` names a line in an error.
pub fn rows(text: &str, delimiter: u8, place: impl Fn(usize) -> String) -> Result<Vec<Row>, Error> {
    let mut rows: Vec<Row> = split(text, END, delimiter).collect();
    match rows.pop().filter(|last| last.cells != [&END[1..]]) {
        Some(last) => Err(Error::input("a quote opens in this row and never closes")
            .at(place(last.number))
            .hint("put the cell in quotes, and double each quote inside it")),
        None => Ok(rows),
    }
}

/// The first rows that hold something.
pub fn sample(text: &str, delimiter: u8) -> Vec<Row> {
    split(text, "", delimiter).filter(|row| row.width() > 0).take(SAMPLED_ROWS).collect()
}

/// For each number of cells from 2, how many rows have it.
pub fn widths(rows: &[Row]) -> BTreeMap<usize, usize> {
    let mut widths = BTreeMap::new();
    let divided = rows.iter().filter(|row| row.cells.len() > 1);
    divided.for_each(|row| *widths.entry(row.cells.len()).or_default() += 1);
    widths
}
