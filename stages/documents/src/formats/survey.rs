//! Survey exports, whose header has several rows.

use super::sheet::{Row, position};

/// Leaves one header row, and returns the second, by which a user may also name a column.
///
/// Qualtrics writes ids, then questions and, except in a workbook, a row of JSON. SurveyMonkey
/// writes questions, then the kind or the part of each.
pub fn take_second_header(rows: &mut Vec<Row>) -> Option<Row> {
    let has_json = rows.get(2).is_some_and(|row| row.cell(0).starts_with(r#"{"ImportId":"#));
    let [first, second, ..] = &rows[..] else { return None };
    let is_qualtrics =
        position(first, "StartDate").is_some_and(|at| second.cell(at) == "Start Date");
    if !(has_json || is_qualtrics || position(second, "Open-Ended Response").is_some()) {
        return None;
    }
    let second = rows.drain(1..2 + usize::from(has_json)).next()?;
    // A question stands above only the first of its columns.
    for (name, part) in rows[0].cells.iter_mut().zip(&second.cells) {
        if name.trim().is_empty() {
            name.clone_from(part);
        }
    }
    Some(second)
}
