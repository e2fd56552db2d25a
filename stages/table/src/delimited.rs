//! Splits CSV and its like into rows that know their lines.
//!
//! The csv crate is not used for this, since it drops a quote that is part of a cell's text, as in
//! `"N-end rule" ligase`, and lets one that opens a cell swallow the rows up to the next.

use std::collections::BTreeMap;

use termflow_api::Error;

/// Enough to judge a delimiter by.
const SAMPLED_ROWS: usize = 200;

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

#[derive(Clone, Copy, PartialEq)]
enum Quotes {
    /// The cell does not start with one.
    None,
    /// They enclose the whole cell, and those inside it are doubled.
    Around,
    /// It starts with one, which closes before the cell ends, so all are part of its text.
    InText,
    NeverClosed,
}

/// A cell as it is written.
struct Written<'a> {
    /// Without the quotes around it.
    text: &'a str,
    quotes: Quotes,
    line: usize,
    ends_row: bool,
}

fn cells(text: &str, delimiter: u8, quoted: bool) -> impl Iterator<Item = Written<'_>> {
    let (mut rest, mut line) = (Some(text), 1);
    let ends_cell = move |byte: u8| byte == delimiter || byte == b'\n' || byte == b'\r';
    std::iter::from_fn(move || {
        let cell = rest?;
        let plain = |quotes| {
            let (text, after) =
                cell.split_at(cell.bytes().position(ends_cell).unwrap_or(cell.len()));
            (text, quotes, after)
        };
        let (text, quotes, after) = match cell.strip_prefix('"').filter(|_| quoted).map(closed) {
            None => plain(Quotes::None),
            Some(None) => plain(Quotes::NeverClosed),
            Some(Some((text, after))) => {
                match after.trim_start_matches(|c| c == ' ' && delimiter != b' ') {
                    after if after.bytes().next().is_none_or(ends_cell) => {
                        (text, Quotes::Around, after)
                    }
                    _ => plain(Quotes::InText),
                }
            }
        };
        let written =
            Written { text, quotes, line, ends_row: after.bytes().next() != Some(delimiter) };
        line += usize::from(written.ends_row)
            + if quotes == Quotes::Around { text.matches('\n').count() } else { 0 };
        rest = after.strip_prefix("\r\n").or(after.get(1..));
        Some(written)
    })
}

/// What stands before the first quote that is not doubled, and what follows it.
fn closed(text: &str) -> Option<(&str, &str)> {
    let mut from = 0;
    loop {
        let at = from + text[from..].find('"')?;
        if !text[at + 1..].starts_with('"') {
            return Some((&text[..at], &text[at + 1..]));
        }
        from = at + 2;
    }
}

/// Empty lines give no row.
fn split(text: &str, delimiter: u8, quoted: bool) -> impl Iterator<Item = Row> {
    let mut cells = cells(text, delimiter, quoted).peekable();
    let rows = std::iter::from_fn(move || {
        let mut row = Row { number: cells.peek()?.line, cells: Vec::new() };
        for Written { text, quotes, ends_row, .. } in cells.by_ref() {
            row.cells.push(if quotes == Quotes::Around {
                text.replace("\"\"", "\"")
            } else {
                text.to_owned()
            });
            if ends_row {
                break;
            }
        }
        Some(row)
    });
    rows.filter(|row| row.cells != [""])
}

/// All rows. `quoted` says whether a cell may stand in quotes, if that is known. `place` names a
/// line in an error.
pub fn rows(
    text: &str,
    delimiter: u8,
    quoted: Option<bool>,
    place: impl Fn(usize) -> String,
) -> Result<Vec<Row>, Error> {
    let quoted = match quoted {
        None if delimiter == b'\t' => tabs_are_quoted(text).map_err(|line| {
            Error::input("a quote here could be text, or open a cell of several lines")
                .at(place(line))
                .hint("save the file as CSV or, in `read.csv`, set `quote` to true or false")
        })?,
        given => given.unwrap_or(true),
    };
    if quoted
        && text.contains('"')
        && let Some(open) =
            cells(text, delimiter, true).find(|cell| cell.quotes == Quotes::NeverClosed)
    {
        return Err(Error::input("a quote opens in this row and never closes")
            .at(place(open.line))
            .hint("put the cell in quotes, and double each quote inside it"));
    }
    Ok(split(text, delimiter, quoted).collect())
}

/// Most programs write TSV with no quoting, so that a quote is text. Spreadsheets, pandas and R
/// quote as in CSV. The error is the line of a quote that reads both ways.
fn tabs_are_quoted(text: &str) -> Result<bool, usize> {
    if !text.contains('"') {
        return Ok(false);
    }
    let all = || cells(text, b'\t', true);
    let enclosed = || all().filter(|cell| cell.quotes == Quotes::Around);
    // R quotes every name and text.
    if all()
        .take_while(|cell| cell.line == 1)
        .all(|cell| cell.quotes == Quotes::Around && !cell.text.contains(['\t', '\n']))
    {
        return Ok(true);
    }
    // A program that quotes leaves no quote bare, and has a reason for some cell.
    let has_bare_quote = all().any(|cell| cell.quotes != Quotes::Around && cell.text.contains('"'));
    if has_bare_quote && !enclosed().any(|cell| cell.text.contains("\"\""))
        || !enclosed().any(|cell| cell.text.contains(['\t', '\n', '\r', '"', ',', ';']))
    {
        return Ok(false);
    }
    let even_width = |quoted| {
        let mut widths = split(text, b'\t', quoted).map(|row| row.cells.len());
        widths.next().filter(|first| widths.all(|width| width == *first))
    };
    let spanning = enclosed().find(|cell| cell.text.contains(['\t', '\n']));
    match (spanning, even_width(false)) {
        (None, _) => Ok(true),
        // Each line is a whole row, which the text of a cell would be only by chance.
        (Some(_), Some(2..)) => Ok(false),
        (Some(cell), Some(_))
            if !cell.text.contains("\"\"")
                && cell.text.split_whitespace().count() <= 3 * cell.text.lines().count() =>
        {
            Err(cell.line)
        }
        _ => match enclosed().find(|cell| {
            cell.text.contains('\t') && cell.text.lines().skip(1).any(|line| line.contains('\t'))
        }) {
            Some(cell) => Err(cell.line),
            None => Ok(true),
        },
    }
}

/// The first rows that hold something.
pub fn sample(text: &str, delimiter: u8) -> Vec<Row> {
    split(text, delimiter, true).filter(|row| row.width() > 0).take(SAMPLED_ROWS).collect()
}

/// For each number of cells from 2, how many rows have it.
pub fn widths(rows: &[Row]) -> BTreeMap<usize, usize> {
    let mut widths = BTreeMap::new();
    let divided = rows.iter().filter(|row| row.cells.len() > 1);
    divided.for_each(|row| *widths.entry(row.cells.len()).or_default() += 1);
    widths
}
