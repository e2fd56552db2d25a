//! Survey exports, whose header has several rows.

use super::sheet::{HEADER_ROWS, Row, position};

/// Leaves one header row at the top, and returns the second, by which a user may also name a column.
///
/// Qualtrics writes ids, then questions and, except in a workbook, a row of JSON. SurveyMonkey
/// writes questions, then the kind or the part of each.
pub fn take_second_header(rows: &mut Vec<Row>) -> Option<Row> {
    let is_json = |row: &Row| row.cells.iter().any(|cell| cell.starts_with(r#"{"ImportId":"#));
    let starts_header = |rest: &[Row]| {
        let [first, second, ..] = rest else { return false };
        rest.get(2).is_some_and(is_json)
            || position(first, "StartDate").is_some_and(|at| second.cell(at) == "Start Date")
            || position(second, "Open-Ended Response").is_some()
    };
    let titles = (0..rows.len().min(HEADER_ROWS)).find(|&at| starts_header(&rows[at..]))?;
    rows.drain(..titles);
    let end = if rows.get(2).is_some_and(is_json) { 3 } else { 2 };
    let second = rows.drain(1..end).next()?;
    // A question stands above only the first of its columns.
    for (name, part) in rows[0].cells.iter_mut().zip(&second.cells) {
        if name.trim().is_empty() {
            name.clone_from(part);
        }
    }
    Some(second)
}
