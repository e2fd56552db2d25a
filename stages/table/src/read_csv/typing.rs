//! A column's type, from the text of its cells.

use arrow_array::ArrayRef;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Cell, Context, Result};

use super::sheet::Sheet;
use crate::without_guard;

/// How R, pandas, databases and Excel spell a missing number.
const MISSING: [&str; 6] = ["", "NA", "N/A", "#N/A", "NaN", "null"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Decimal {
    Point,
    Comma,
}

/// A cell, and where it stands.
pub struct Entry<'a> {
    pub sheet: &'a Sheet<'a>,
    pub line: usize,
    pub text: &'a str,
}

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(cell))
}

impl Entry<'_> {
    /// Its text as Rust reads numbers, unless it is a code such as `007`. Spaces, or the mark that
    /// is not the decimal one, may group thousands.
    fn numeral(&self, decimal: Decimal) -> Option<String> {
        let (mark, other) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
        let text = self.text.replace('\u{2212}', "-");
        let (whole, rest) = text.split_at(text.find(mark).unwrap_or(text.len()));
        let groups: Vec<&str> = whole.split([other, ' ', '\u{a0}', '\u{202f}']).collect();
        let (first, later) = (groups[0].trim_start_matches(['-', '+']), &groups[1..]);
        let is_code = matches!(first.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let can_lead = later.is_empty() || (1..=3).contains(&first.len()) && first != "0";
        (!is_code && can_lead && later.iter().all(|group| group.len() == 3))
            .then(|| groups.concat() + &rest.replacen(mark, ".", 1))
    }

    fn number(&self, decimal: Decimal) -> Option<f64> {
        let numeral = self.numeral(decimal)?;
        // An identifier too long for an integer would lose digits.
        let fits = numeral.contains(['.', 'e', 'E']) || numeral.parse::<i64>().is_ok();
        numeral.parse::<f64>().ok().filter(|number| fits && number.is_finite())
    }
}

pub fn texts(entries: &[Entry]) -> ArrayRef {
    let text =
        |entry: &Entry| (!entry.text.is_empty()).then(|| without_guard(entry.text).into_owned());
    Cell::to_array(entries.iter().map(text).collect())
}

pub fn typed(entries: &[Entry], decimal: Option<Decimal>, context: &Context) -> Result<ArrayRef> {
    let filled: Vec<&Entry> = entries.iter().filter(|entry| !is_missing(entry.text)).collect();
    if filled.is_empty() {
        return Ok(texts(entries));
    }
    let decimal = decimal.map_or_else(|| decimal_of(&filled), Ok)?;
    let array = parsed(entries, |entry| entry.text.to_ascii_lowercase().parse::<bool>().ok())
        .or_else(|| parsed(entries, |entry| entry.numeral(decimal)?.parse::<i64>().ok()))
        .or_else(|| parsed(entries, |entry| entry.number(decimal)));
    Ok(array.unwrap_or_else(|| {
        let words: Vec<_> = filled.iter().filter(|entry| entry.number(decimal).is_none()).collect();
        if let Some(Entry { sheet, line, text }) =
            words.first().filter(|_| 2 * words.len() < filled.len())
        {
            let place = &sheet.file.shown;
            context.note(format!("{place}:{line}: `{text}` is no number, so its column is text"));
        }
        texts(entries)
    }))
}

/// Spreadsheets save with semicolons where decimals follow a comma, so both marks are possible there.
fn decimal_of(filled: &[&Entry]) -> Result<Decimal> {
    let all_fit = |decimal| filled.iter().all(|entry| entry.number(decimal).is_some());
    let has_semicolons = filled.iter().any(|entry| entry.sheet.delimiter == b';');
    let is_marked =
        |entry: &&&Entry| entry.text.contains(',') || has_semicolons && entry.text.contains('.');
    match filled.iter().find(is_marked).filter(|_| all_fit(Decimal::Comma)) {
        Some(Entry { sheet, line, text }) if all_fit(Decimal::Point) => Err(sheet
            .file
            .error(*line, format!("the mark in `{text}` could be for decimals or thousands"))
            .hint("set `decimal` to `point` or `comma`")),
        Some(_) if has_semicolons => Ok(Decimal::Comma),
        _ => Ok(Decimal::Point),
    }
}

/// The column, if every cell that is not missing parses.
fn parsed<T>(entries: &[Entry], parse: impl Fn(&Entry) -> Option<T>) -> Option<ArrayRef>
where
    Option<T>: Cell,
{
    let cell =
        |entry: &Entry| if is_missing(entry.text) { Some(None) } else { parse(entry).map(Some) };
    entries.iter().map(cell).collect::<Option<Vec<Option<T>>>>().map(Cell::to_array)
}
