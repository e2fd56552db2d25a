//! One delimited file as a header and rows of text.

use std::collections::HashSet;

use termflow_api::{Context, Error, Result, SourceFile};

use super::{ReadCsv, title, typing::Entry};
use crate::delimited::{self, Row};

/// Of those that fit equally well, the last is taken.
const DELIMITERS: [u8; 3] = *b",;\t";

pub struct Sheet<'a> {
    pub file: &'a SourceFile,
    pub delimiter: u8,
    /// Each column's name and position.
    columns: Vec<(String, usize)>,
    rows: Vec<Row>,
}

/// How many of the first rows `delimiter` divides into one and the same number of cells.
fn evenness(text: &str, delimiter: u8) -> usize {
    delimited::widths(&delimited::sample(text, delimiter)).into_values().max().unwrap_or(0)
}

/// Whether the header is one cell, and the delimiter is only punctuation in some of the rows.
fn is_one_column(rows: &[Row]) -> bool {
    rows.first().is_some_and(|header| header.cells.len() == 1)
        && 2 * rows.iter().filter(|row| row.cells.len() > 1).count() <= rows.len()
        && title::length(rows) == Some(0)
}

impl<'a> Sheet<'a> {
    pub fn read(file: &'a SourceFile, settings: &ReadCsv, context: &Context) -> Result<Self> {
        let text = file.text()?.replace("\r\n", "\n").replace('\r', "\n");
        let found = || DELIMITERS.into_iter().max_by_key(|&mark| evenness(&text, mark));
        let mut delimiter =
            settings.delimiter.map(|mark| mark as u8).or_else(found).unwrap_or(b',');
        let split = |delimiter| {
            let place = |line| format!("{}:{line}", file.shown);
            let mut rows = delimited::rows(&text, delimiter, settings.quote, place)?;
            rows.retain(|row| row.width() > 0);
            Ok::<_, Error>(rows)
        };
        let mut rows = split(delimiter)?;
        if settings.delimiter.is_none() && delimiter != b'\t' && is_one_column(&rows) {
            delimiter = b'\t';
            rows = split(delimiter)?;
        }

        let titles = title::length(&rows).ok_or_else(|| {
            file.error(
                rows[0].number,
                "this row could be a title, or a header that names one column",
            )
            .hint("leave an empty row below a title, or give each column a name")
        })?;
        for title in rows.drain(..titles) {
            context.note(format!("{}:{}: skipped as a title", file.shown, title.number));
        }
        if rows.is_empty() {
            let error = Error::input("the file is empty").at(&file.shown);
            return Err(error.hint("its first row must name the columns"));
        }
        let header = rows.remove(0);
        let (cells, named) = (header.cells.len(), header.width());
        if (0..named).all(|at| header.cell(at).parse::<f64>().is_ok()) {
            return Err(file
                .error(header.number, "this row holds numbers, where the columns' names should be")
                .hint("add a header, or set `delimiter`"));
        }
        // Files that were joined end to end repeat their header.
        rows.retain(|row| named == 1 || row.cells != header.cells);
        if let Some(row) = rows.iter().find(|row| row.cells.len() < named || row.width() > cells) {
            let found = row.cells.len();
            return Err(file
                .error(row.number, format!("the header has {cells} cells, and this row {found}"))
                .hint("give each row a cell for each column, quote text that holds the delimiter, or set `delimiter`"));
        }

        let column = |at| match header.cell(at) {
            "" if rows.iter().all(|row| row.cell(at).is_empty()) => None,
            "" => Some((format!("column_{}", at + 1), at)),
            name => Some((name.to_owned(), at)),
        };
        let columns: Vec<_> = (0..cells).filter_map(column).collect();
        let mut seen = HashSet::new();
        if let Some((name, _)) = columns.iter().find(|(name, _)| !seen.insert(name)) {
            let error = file.error(header.number, format!("two columns are named `{name}`"));
            return Err(error.hint("rename one"));
        }
        Ok(Self { file, delimiter, columns, rows })
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.columns.iter().map(|(name, _)| name)
    }

    pub fn column(&self, name: &str) -> Vec<Entry<'_>> {
        let position = self.columns.iter().find(|(known, _)| known == name);
        let entries = |&(_, at): &(String, usize)| {
            self.rows.iter().map(move |row| Entry {
                sheet: self,
                line: row.number,
                text: row.cell(at),
            })
        };
        position.into_iter().flat_map(entries).collect()
    }
}
