//! CSV and TSV. Prose is full of commas, quotes and spaces, which mislead a general sniffer, so the
//! delimiter is the one of four that gives rows of one width.

use termflow_api::Result;
use termflow_table::delimited::{rows, sample, widths};

use super::sheet::{Sheet, is_like_name, position};

const DELIMITERS: [u8; 4] = *b"\t;,|";
/// Stands for a file of one column.
const UNUSED: u8 = 0x1f;

pub fn sheet(text: &str) -> Result<Sheet> {
    let rows = rows(text, delimiter(text), None, |line| format!("line {line}"))?;
    Ok(Sheet::with_unknown_header("line", rows))
}

/// Whether the first line has cells between tabs, of which one is `name`.
pub fn has_tabbed_header(text: &str, name: &str) -> bool {
    let first = sample(text.lines().next().unwrap_or_default(), b'\t');
    first.first().is_some_and(|row| row.cells.len() > 1 && position(row, name).is_some())
}

fn delimiter(text: &str) -> u8 {
    let fit = |delimiter: u8| {
        let rows = sample(text, delimiter);
        let first = rows.first().map_or(0, |row| row.cells.len());
        let (width, fitting) =
            widths(&rows).into_iter().max_by_key(|&(width, rows)| (rows, width == first))?;
        // People put a space after a comma, and programs do not.
        let followers = || rows.iter().flat_map(|row| row.cells.iter().skip(1));
        let typed = followers().filter(|cell| cell.starts_with(' ')).count();
        let could_be_header = first > 1 && rows[0].cells.iter().all(|cell| is_like_name(cell));
        let is_prose = !could_be_header && typed * 4 > followers().count() * 3;
        let is_regular = width == first || fitting * 3 >= rows.len();
        (is_regular && !is_prose).then_some(fitting)
    };
    let fits =
        DELIMITERS.into_iter().rev().filter_map(|delimiter| Some((fit(delimiter)?, delimiter)));
    fits.max_by_key(|(fitting, _)| *fitting).map_or(UNUSED, |(_, delimiter)| delimiter)
}
