//! One delimited file as a header and rows of text.

use std::collections::{BTreeMap, HashSet};

use csv::{ReaderBuilder, StringRecord};
use termflow_api::{Context, Error, Result, SourceFile};

use super::typing::Entry;

/// Of those that fit equally well, the last is taken.
const DELIMITERS: [u8; 3] = [b',', b';', b'\t'];
const SAMPLED_ROWS: usize = 200;
/// Follows the text as a row of its own, unless a quote is still open. Decoded text has no NUL.
const END: &str = "\0";

pub struct Sheet<'a> {
    pub file: &'a SourceFile,
    pub delimiter: u8,
    /// Each column's name and position.
    columns: Vec<(String, usize)>,
    rows: Vec<Row>,
}

struct Row {
    line: usize,
    cells: StringRecord,
}

impl Row {
    fn cell(&self, at: usize) -> &str {
        self.cells.get(at).unwrap_or_default().trim()
    }

    /// Up to its last cell that holds something.
    fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&at| !self.cell(at).is_empty()).map_or(0, |last| last + 1)
    }
}

/// The rows that hold something.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).has_headers(false).flexible(true);
    // A flexible reader of valid text in memory has no way to fail.
    let records = reader.from_reader(text.as_bytes()).into_records().map_while(Result::ok);
    let row = |cells: StringRecord| {
        // A record's position is before the blank lines that precede it.
        let line = cells.position().map_or(1, |position| {
            let ahead = text.as_bytes().get(position.byte() as usize..).unwrap_or_default();
            position.line() as usize + ahead.iter().take_while(|&&byte| byte == b'\n').count()
        });
        Row { line, cells }
    };
    records.map(row).filter(|row| row.width() > 0)
}

/// How many of the first rows `delimiter` divides into one and the same number of cells.
fn evenness(text: &str, delimiter: u8) -> usize {
    let mut counts = BTreeMap::new();
    for row in rows(text, delimiter).take(SAMPLED_ROWS).filter(|row| row.cells.len() > 1) {
        *counts.entry(row.cells.len()).or_insert(0) += 1;
    }
    counts.into_values().max().unwrap_or(0)
}

impl<'a> Sheet<'a> {
    pub fn read(file: &'a SourceFile, delimiter: Option<u8>, context: &Context) -> Result<Self> {
        let text = file.text()?.replace("\r\n", "\n").replace('\r', "\n") + "\n" + END;
        let found = || DELIMITERS.into_iter().max_by_key(|&mark| evenness(&text, mark));
        let delimiter = delimiter.or_else(found).unwrap_or(b',');
        let mut rows: Vec<Row> = rows(&text, delimiter).collect();
        if let Some(last) = rows.pop().filter(|last| last.cell(0) != END) {
            return Err(file
                .error(last.line, "a quote opens in this row and never closes")
                .hint("put the cell in quotes, and double each quote inside it"));
        }

        // A title fills the first cell alone, above rows that mostly fill several.
        let titles = rows.iter().take_while(|row| row.width() == 1).count();
        let wide = rows.iter().filter(|row| row.width() > 1).count();
        if wide > 1 && 2 * wide > rows.len() - titles {
            for title in rows.drain(..titles) {
                context.note(format!("{}:{}: skipped as a title", file.shown, title.line));
            }
        }
        if rows.is_empty() {
            let error = Error::input("the file is empty").at(&file.shown);
            return Err(error.hint("its first row must name the columns"));
        }
        let header = rows.remove(0);
        let (cells, named) = (header.cells.len(), header.width());
        if (0..named).all(|at| header.cell(at).parse::<f64>().is_ok()) {
            return Err(file
                .error(header.line, "this row holds numbers, where the columns' names should be")
                .hint("add a header, or set `delimiter`"));
        }
        // Files that were joined end to end repeat their header.
        rows.retain(|row| named == 1 || row.cells != header.cells);
        if let Some(row) = rows.iter().find(|row| row.cells.len() < named || row.width() > cells) {
            let found = row.cells.len();
            return Err(file
                .error(row.line, format!("the header has {cells} cells, and this row {found}"))
                .hint("give each row a cell for each column, and quote text with a delimiter"));
        }

        let column = |at| match header.cell(at) {
            "" if rows.iter().all(|row| row.cell(at).is_empty()) => None,
            "" => Some((format!("column_{}", at + 1), at)),
            name => Some((name.to_owned(), at)),
        };
        let columns: Vec<_> = (0..cells).filter_map(column).collect();
        let mut seen = HashSet::new();
        if let Some((name, _)) = columns.iter().find(|(name, _)| !seen.insert(name)) {
            let error = file.error(header.line, format!("two columns are named `{name}`"));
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
                line: row.line,
                text: row.cell(at),
            })
        };
        position.into_iter().flat_map(entries).collect()
    }
}
