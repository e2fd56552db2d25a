//! Tells a title above the header from a header that names only its first column.

use super::typing::is_missing;
use crate::delimited::Row;

/// What columns are often called.
const NAMES: [&str; 14] = [
    "count",
    "definition",
    "doc",
    "domain",
    "frequency",
    "id",
    "label",
    "lang",
    "language",
    "name",
    "score",
    "term",
    "text",
    "word",
];

/// How many of the rows, none of which is empty, are a title. `None` if that cannot be told.
///
/// A title fills the first cell alone, above rows that mostly fill several. So does the header in
/// `term,` over `rotor,` and `blade,checked`, so it takes more to call it a title.
pub fn length(rows: &[Row]) -> Option<usize> {
    let (title, rest) = rows.split_at(rows.iter().take_while(|row| row.width() == 1).count());
    let ([first, ..], [header, body @ ..]) = (title, rest) else { return Some(0) };
    let columns = || (0..header.width()).filter(|&at| !header.cell(at).is_empty());
    let is_known = |cell: &str| NAMES.contains(&cell.to_lowercase().trim_end_matches('s'));
    let is_number = |cell: &str| cell.replace(',', ".").parse::<f64>().is_ok();
    let values = |at| body.iter().map(move |row| row.cell(at)).filter(|cell| !is_missing(cell));

    let is_wide = 2 * rest.iter().filter(|row| row.width() > 1).count() > rest.len();
    let is_whole_header = title.len() == 1 && first.cells.len() >= header.width();
    let could_name = |at| !is_missing(header.cell(at)) && !is_number(header.cell(at));
    // A header comes again where files were joined, but a name does not recur as a value.
    let recurs =
        |at| body.iter().any(|row| row.cell(at) == header.cell(at) && row.cells != header.cells);
    let is_set_apart = title.last().is_some_and(|last| header.number > last.number + 1);
    let names_known = columns().filter(|&at| is_known(header.cell(at))).count();
    if body.is_empty()
        || !is_wide
        || !columns().any(could_name)
        || is_known(first.cell(0)) && names_known < 2 && !is_set_apart
    {
        return Some(0);
    }
    let are_names = columns().all(|at| could_name(at) && !recurs(at));
    let heads_numbers = columns()
        .any(|at| could_name(at) && values(at).next().is_some() && values(at).all(is_number));
    let is_prose = first.cell(0).split_whitespace().count() > 2
        || first.cell(0).starts_with('#')
        || first.cell(0).starts_with("sep=");
    if heads_numbers
        || are_names && (is_prose || is_set_apart || names_known > 0)
        || is_prose && is_set_apart
    {
        return Some(title.len());
    }
    (!(are_names && is_whole_header)).then_some(0)
}
