//! Keeps a spreadsheet from running the text of a CSV or TSV cell as a formula.
//!
//! An apostrophe goes wherever a spreadsheet could start a cell with `=`, `+`, `-` or `@`. That is
//! also after a `;`, a tab or a line break inside the text: in much of the world a spreadsheet
//! splits a CSV file at `;`, and then does not see the quotes around the cell.

use std::borrow::Cow;

const BORDERS: [char; 4] = [';', '\t', '\n', '\r'];

/// Whether the part of `cell` from `at` on needs an apostrophe. One that has some already gets
/// another, so that taking one away always gives the text back.
fn is_like_formula(cell: &str, at: usize) -> bool {
    let part = cell[at..].trim_start_matches(['\'', '"', ' ']);
    let is_harmless = at == 0 && (part.len() < 2 || part.parse::<f64>().is_ok());
    part.starts_with(['=', '+', '-', '@']) && !is_harmless
}

fn changed<'a>(cell: &'a str, change: impl Fn(&'a str) -> [&'a str; 2]) -> Cow<'a, str> {
    let mut at = 0;
    let part = |part: &'a str| {
        at += part.len();
        if is_like_formula(cell, at - part.len()) { change(part) } else { ["", part] }
    };
    if cell.contains(['=', '+', '-', '@']) {
        cell.split_inclusive(BORDERS).flat_map(part).collect()
    } else {
        cell.into()
    }
}

pub fn kept_as_text(cell: &str) -> Cow<'_, str> {
    changed(cell, |part| ["'", part])
}

/// Undoes the apostrophes with which an export keeps a spreadsheet from running a cell.
pub fn without_guard(cell: &str) -> Cow<'_, str> {
    changed(cell, |part| ["", part.strip_prefix('\'').unwrap_or(part)])
}
