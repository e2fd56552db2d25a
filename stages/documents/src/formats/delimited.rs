//! CSV and TSV. Prose is full of commas, quotes and spaces, which mislead a general sniffer, so the
//! delimiter is the one of four that gives rows of one width.

use std::{collections::BTreeMap, io::Read};

use termflow_api::{Error, Result};

use super::sheet::{Row, Sheet, is_like_name};

const DELIMITERS: [u8; 4] = *b"\t;,|";
/// Stands for a file of one column. As a last line, it also shows whether a quote was left open.
const UNUSED: u8 = 0x1f;
const SAMPLE_ROWS: usize = 200;

pub fn sheet(text: &str) -> Result<Sheet> {
    let mut rows = rows(text, delimiter(text)).collect::<Result<Vec<_>>>()?;
    match rows.pop() {
        Some(last) if last.cells.iter().any(|cell| cell.len() > 1) => {
            Err(Error::input("a quote is not closed")
                .at(format!("line {}", last.number))
                .hint("close it, and write a quote inside a cell twice"))
        }
        _ => Ok(Sheet::with_unknown_header("line", rows)),
    }
}

fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Result<Row>> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(delimiter)
        .has_headers(false)
        .flexible(true)
        .from_reader(text.as_bytes().chain(&[b'\n', UNUSED][..]));
    reader.into_records().map(|record| {
        let record = record.map_err(Error::input)?;
        // A record's position lies before the line ends that the parser skipped.
        let number = record.position().map_or(0, |at| {
            let rest = text.as_bytes().get(at.byte() as usize..).unwrap_or_default();
            let skipped = rest.iter().take_while(|byte| b"\r\n".contains(byte));
            at.line() as usize + skipped.filter(|byte| **byte == b'\n').count()
        });
        Ok(Row { number, cells: record.iter().map(str::to_owned).collect() })
    })
}

fn delimiter(text: &str) -> u8 {
    let fit = |delimiter: u8| {
        let rows: Vec<Row> = rows(text, delimiter).take(SAMPLE_ROWS).flatten().collect();
        let mut widths: BTreeMap<usize, usize> = BTreeMap::new();
        rows.iter().for_each(|row| *widths.entry(row.cells.len()).or_default() += 1);
        let first = rows.first().map_or(0, |row| row.cells.len());
        let (&width, &fitting) =
            widths.range(2..).max_by_key(|(it, rows)| (**rows, **it == first))?;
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
