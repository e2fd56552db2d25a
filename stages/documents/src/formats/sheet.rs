//! Rows of cells: where the header is, and which column holds the text.

use std::collections::HashSet;

use rayon::prelude::*;
use termflow_api::{Error, Result, schema::normalise_term, suggest};
pub use termflow_table::delimited::Row;

use super::{html, plain, survey};
use crate::block::{Content, Document};

/// In lower case, without spaces and underscores.
const TEXT_NAMES: [&str; 17] = [
    "text",
    "review",
    "reviews",
    "reviewtext",
    "reviewbody",
    "body",
    "content",
    "comment",
    "comments",
    "feedback",
    "sentence",
    "abstract",
    "texte",
    "avis",
    "commentaire",
    "tekst",
    "recensie",
];
/// Reviews that were scraped from a site often keep its HTML.
const MARKUP: [&str; 5] = ["<br", "</", "&amp;", "&quot;", "&#"];
/// How far down a header may lie, under a title and notes.
pub const HEADER_ROWS: usize = 20;
const SAMPLE_ROWS: usize = 1000;
const HINT: &str =
    "name or number the text's column with --text-column, or `text_column` in a pipeline";

pub fn position(row: &Row, name: &str) -> Option<usize> {
    row.cells.iter().position(|cell| normalise_term(cell) == normalise_term(name))
}

pub struct Sheet {
    /// The header, if there is one, is among the first `header_rows`.
    rows: Vec<Row>,
    header_rows: usize,
    /// Other names for the header's columns.
    second_header: Option<Row>,
    /// What the rows' numbers count.
    unit: &'static str,
}

impl Sheet {
    pub fn new(header: Vec<String>, mut rows: Vec<Row>) -> Self {
        rows.insert(0, Row { number: 0, cells: header });
        Self { rows, header_rows: 1, second_header: None, unit: "row" }
    }

    pub fn with_unknown_header(unit: &'static str, mut rows: Vec<Row>) -> Self {
        rows.retain(|row| row.filled() > 0);
        if let Some(second) = survey::take_second_header(&mut rows) {
            return Self { rows, header_rows: 1, second_header: Some(second), unit };
        }
        let mut sheet = Self { rows, header_rows: HEADER_ROWS, second_header: None, unit };
        sheet.rows.drain(..sheet.titles());
        sheet
    }

    /// How many rows stand above what is plainly the header. `Reviews;May 2024` would pass for one.
    fn titles(&self) -> usize {
        let full = self.first_full_row();
        let is_short = |row: &Row| row.cells.iter().all(|cell| is_like_name(cell));
        match self.rows.get(full..).unwrap_or_default() {
            [row, ..] if is_like_header(row) => full,
            [row, next, ..] if is_short(row) && is_like_header(next) && names_text(next) => {
                full + 1
            }
            _ => 0,
        }
    }

    /// One document for each row's text.
    pub fn content(self, text_column: Option<&str>) -> Result<Content> {
        if self.rows.iter().all(|row| row.filled() == 0) {
            return Ok(Content::default());
        }
        let (header, column) = match text_column {
            Some(name) if let Some(found) = self.numbered(name) => found,
            Some(name) => self.named(name).map(|(header, column)| (Some(header), column))?,
            None => self.detected()?,
        };
        let rows = &self.rows[header.map_or(0, |header| header + 1)..];
        let header = header.map(|header| &self.rows[header]);
        let width = header.unwrap_or(&self.rows[self.first_full_row()]).cells.len();
        let overflows = |row: &&Row| (width..row.cells.len()).any(|at| !row.cell(at).is_empty());
        if let Some(row) = rows.iter().find(overflows) {
            let message = format!("it has {} cells, and the header has {width}", row.cells.len());
            return Err(Error::input(message)
                .at(format!("{} {}", self.unit, row.number))
                .hint("put quotes around a cell that holds the separator"));
        }

        let name = header.map(|header| header.cell(column));
        let document = |row: &Row| {
            let text = row.cells.get(column).filter(|_| Some(row.cell(column)) != name)?;
            let is_markup = MARKUP.iter().any(|sign| text.contains(sign));
            let blocks = if is_markup { html::blocks(text) } else { plain::blocks(text) };
            Some(Document { suffix: format!("#{}", row.number), blocks })
        };
        let choice = name.map_or(format!("column {}", column + 1), |it| format!("column `{it}`"));
        let documents = rows.par_iter().filter_map(document).collect();
        Ok(Content { documents, choices: vec![choice], gaps: Vec::new() })
    }

    fn top(&self) -> impl Iterator<Item = (usize, &Row)> {
        self.rows.iter().take(self.header_rows).enumerate()
    }

    /// The header, if there is one, and the column at a position from 1. Programs also name columns
    /// by numbers, and such a name wins if text stands below it.
    fn numbered(&self, number: &str) -> Option<(Option<usize>, usize)> {
        let full = self.first_full_row();
        let (row, sample) = (&self.rows[full], &self.rows[..self.rows.len().min(SAMPLE_ROWS)]);
        let column = number.parse::<usize>().ok()?.checked_sub(1)?;
        let is_name = position(row, number).is_some_and(|named| prose_words(sample, named) > 0);
        let has_header = self.header_rows == 1 || is_like_header(row) || names_column(row, column);
        (!is_name && column < row.cells.len()).then_some((has_header.then_some(full), column))
    }

    fn named(&self, name: &str) -> Result<(usize, usize)> {
        let headers = self.top().chain(self.second_header.iter().map(|row| (0, row)));
        let found = headers.filter_map(|(index, row)| Some((index, position(row, name)?)));
        // A title may have the column's name too, but it has no neighbours.
        found.min_by_key(|(index, _)| self.rows[*index].filled() == 1).ok_or_else(|| {
            let names = self.rows[self.first_full_row()].cells.iter().map(|cell| cell.trim());
            Error::input(format!("it has no column `{name}`")).hint(suggest(name, names))
        })
    }

    /// A title fills few cells, and a header all but perhaps that of pandas' index.
    fn first_full_row(&self) -> usize {
        let mut widths: Vec<usize> =
            self.top().map(|(_, row)| row.filled()).filter(|it| *it > 1).collect();
        widths.sort_unstable();
        let usual = widths.get(widths.len() / 2).copied().unwrap_or_default();
        let is_full = |row: &Row| row.filled() + usize::from(row.cell(0).is_empty()) >= usual;
        self.top().find(|(_, row)| is_full(row)).map_or(0, |(index, _)| index)
    }

    /// The header, if there is one, and the column.
    fn detected(&self) -> Result<(Option<usize>, usize)> {
        let full = self.first_full_row();
        let is_single = self.top().all(|(_, row)| row.filled() <= 1);
        let is_header = |(index, row): &(usize, &Row)| {
            (is_single || (*index <= full && row.filled() > 1)) && names_text(row)
        };
        let first = self.top().find(is_header).map_or(full, |(index, _)| index);
        let header = &self.rows[first];
        if ["term", "score", "frequency"].iter().all(|name| position(header, name).is_some()) {
            return Err(Error::input("it is a term list, not a document").hint("keep it elsewhere"));
        }

        let sample = &self.rows[first + 1..self.rows.len().min(first + 1 + SAMPLE_ROWS)];
        let sample = if sample.is_empty() { &self.rows[first..] } else { sample };
        let words: Vec<usize> = (0..header.cells.len()).map(|it| prose_words(sample, it)).collect();
        let columns = || (0..words.len()).filter(|&column| words[column] > 0);
        let mut fitting: Vec<usize> =
            columns().filter(|&it| is_text_name(header.cell(it))).collect();
        let is_named = !fitting.is_empty() || (self.rows.len() == 1 && is_header(&(0, header)));
        if fitting.is_empty() {
            fitting = columns().collect();
        }
        let most = fitting.iter().map(|&column| words[column]).max().unwrap_or_default();
        fitting.retain(|&column| words[column] * 2 > most);
        match fitting[..] {
            [] if is_named => Ok((Some(first), 0)),
            [] => Err(Error::input("no column holds running text").hint(HINT)),
            [column] => {
                // Reading a long name as text costs less than dropping a first row as a name.
                // A survey names its column by a question, which hardly any answer is.
                let is_question = |row: &Row| row.cell(column).ends_with('?');
                let asks = is_question(header)
                    && header.filled() > 1
                    && 10 * sample.iter().filter(|row| is_question(row)).count() < sample.len();
                let is_name = asks || names_column(header, column);
                Ok(((is_name || self.header_rows == 1).then_some(first), column))
            }
            _ => {
                let names: Vec<&str> = fitting.iter().map(|&column| header.cell(column)).collect();
                let message = format!("the text could be in `{}`", names.join("` or `"));
                Err(Error::input(message).hint(HINT))
            }
        }
    }
}

fn is_text_name(cell: &str) -> bool {
    TEXT_NAMES.contains(&cell.trim().to_lowercase().replace([' ', '_', '.'], "").as_str())
}

fn names_text(row: &Row) -> bool {
    row.cells.iter().any(|cell| is_text_name(cell))
}

/// Whether a row's cell is its column's name. In `5,Great product` it is a short review.
fn names_column(row: &Row, column: usize) -> bool {
    let is_number =
        |cell: &str| cell.contains(char::is_numeric) && !cell.contains(char::is_alphabetic);
    let (own, has_number) = (row.cell(column), row.cells.iter().any(|cell| is_number(cell)));
    is_like_name(own) && (!has_number || is_number(own) || is_text_name(own))
}

/// Several names or questions, and no number.
fn is_like_header(row: &Row) -> bool {
    let has_number = |cell: &str| cell.split(' ').any(|word| word.starts_with(char::is_numeric));
    let fits = |cell: &str| cell.ends_with('?') || (is_like_name(cell) && !has_number(cell));
    row.filled() > 1 && row.cells.iter().all(|cell| fits(cell.trim()))
}

pub fn is_like_name(cell: &str) -> bool {
    cell.split_whitespace().count() <= 3 && !cell.ends_with(['.', '!'])
}

/// The words in a column's distinct cells of several words: ids, dates and categories have few.
fn prose_words(rows: &[Row], column: usize) -> usize {
    let cells: HashSet<&str> = rows.iter().map(|row| row.cell(column)).collect();
    let words =
        |cell: &str| cell.split_whitespace().filter(|it| it.contains(char::is_alphabetic)).count();
    cells.into_iter().map(words).filter(|words| *words > 1).sum()
}
