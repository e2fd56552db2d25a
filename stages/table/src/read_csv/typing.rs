//! A column's type, from the text of its cells.

use arrow_array::ArrayRef;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Cell, Result};

use super::sheet::Sheet;
use crate::export::without_guard;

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

impl Entry<'_> {
    fn is_missing(&self) -> bool {
        MISSING.iter().any(|missing| missing.eq_ignore_ascii_case(self.text))
    }

    /// Its text as Rust reads numbers, unless it is a word or a code such as `007`.
    fn numeral(&self, decimal: Option<Decimal>) -> Option<String> {
        let text = self.text.replace('\u{2212}', "-");
        let numeral = match (text.trim_start_matches(['-', '+']).as_bytes(), decimal) {
            ([b'0', b'0'..=b'9', ..], _) => return None,
            (_, Some(Decimal::Comma)) if text.contains('.') => return None,
            (_, Some(Decimal::Comma)) => text.replace(',', "."),
            (_, None) if self.sheet.delimiter == b';' => text.replace(',', "."),
            _ => text,
        };
        numeral.contains(|c: char| c.is_ascii_digit()).then_some(numeral)
    }

    /// `1,234` is a thousand times `1,234` elsewhere.
    fn could_group_thousands(&self) -> bool {
        let digits = self.text.trim_start_matches(['-', '+', '\u{2212}']);
        digits.split_once(',').is_some_and(|(before, after)| {
            (1..=3).contains(&before.len()) && before != "0" && after.len() == 3
        })
    }
}

pub fn texts(entries: &[Entry]) -> ArrayRef {
    let text =
        |entry: &Entry| (!entry.text.is_empty()).then(|| without_guard(entry.text).to_owned());
    Cell::to_array(entries.iter().map(text).collect())
}

pub fn typed(entries: &[Entry], decimal: Option<Decimal>) -> Result<ArrayRef> {
    if entries.iter().all(Entry::is_missing) {
        return Ok(texts(entries));
    }
    let boolean = |entry: &Entry| entry.text.to_ascii_lowercase().parse::<bool>().ok();
    let integer = |entry: &Entry| entry.numeral(decimal)?.parse::<i64>().ok();
    if let Some(array) = parsed(entries, boolean).or_else(|| parsed(entries, integer)) {
        return Ok(array);
    }
    let number = |entry: &Entry| {
        let numeral = entry.numeral(decimal)?;
        // An identifier too long for an integer would lose digits.
        let fits = numeral.contains(['.', 'e', 'E']) || numeral.parse::<i64>().is_ok();
        numeral.parse::<f64>().ok().filter(|number| fits && number.is_finite())
    };
    let Some(numbers) = parsed(entries, number) else { return Ok(texts(entries)) };
    let with_comma = || entries.iter().filter(|entry| entry.text.contains(','));
    match with_comma().next() {
        Some(Entry { sheet, line, text })
            if decimal.is_none() && with_comma().all(Entry::could_group_thousands) =>
        {
            Err(sheet
                .file
                .error(*line, format!("the comma of `{text}` could mark decimals or thousands"))
                .hint("set `decimal: comma`, or save the numbers without thousands separators"))
        }
        _ => Ok(numbers),
    }
}

/// The column, if every cell that is not missing parses.
fn parsed<T>(entries: &[Entry], parse: impl Fn(&Entry) -> Option<T>) -> Option<ArrayRef>
where
    Option<T>: Cell,
{
    let cell = |entry: &Entry| if entry.is_missing() { Some(None) } else { parse(entry).map(Some) };
    entries.iter().map(cell).collect::<Option<Vec<Option<T>>>>().map(Cell::to_array)
}
