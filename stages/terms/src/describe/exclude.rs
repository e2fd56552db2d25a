//! Files of phrases to leave out.

use std::path::Path;

use termflow_api::{Error, Result, SourceFile, schema::normalise_term};

const DELIMITERS: [u8; 3] = [b'\t', b';', b','];
/// A title and notes may stand above the header.
const HEADER_ROWS: usize = 20;
const OTHER_FORMATS: [&str; 10] =
    ["docx", "json", "jsonl", "ods", "parquet", "pdf", "tbx", "xls", "xlsx", "xml"];
const HINT: &str = "give one phrase a line, or a CSV or TSV file with a `term` column";

/// Each row's line and cells.
type Rows = Vec<(usize, Vec<String>)>;

fn rows(text: &str, delimiter: u8) -> Result<Rows> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(delimiter).has_headers(false).flexible(true);
    let row = |record: csv::Result<csv::StringRecord>| {
        let record = record.map_err(Error::input)?;
        let line = record.position().map_or(1, |position| position.line() as usize);
        Ok((line, record.iter().map(normalise_term).collect()))
    };
    reader.from_reader(text.as_bytes()).records().map(row).collect()
}

/// Undoes the apostrophe with which an export keeps a spreadsheet from running a cell.
fn unguarded(cell: &str) -> String {
    let guarded = cell.strip_prefix('\'').filter(|rest| rest.starts_with(['=', '+', '-', '@']));
    guarded.unwrap_or(cell).to_owned()
}

fn term_column(rows: &Rows) -> Option<Vec<String>> {
    let position = |cells: &[String]| cells.iter().position(|cell| cell == "term");
    let mut headers = rows.iter().enumerate().take(HEADER_ROWS);
    // Further down in a single column, `term` is a phrase like any other.
    let (header, column) = headers.find_map(|(at, (_, cells))| {
        Some((at, position(cells).filter(|_| at == 0 || cells.len() > 1)?))
    })?;
    let cells = rows[header + 1..].iter().filter_map(|(_, cells)| cells.get(column));
    Some(cells.map(|cell| unguarded(cell)).collect())
}

/// The file's phrases, in `normalise_term`'s form.
pub fn phrases(file: &SourceFile) -> Result<Vec<String>> {
    let extension = Path::new(&file.name).extension().unwrap_or_default().to_string_lossy();
    let extension = extension.to_lowercase();
    if OTHER_FORMATS.contains(&&*extension) {
        return Err(Error::input(format!("phrases cannot be excluded by a `.{extension}` file"))
            .at(&file.shown)
            .hint(HINT));
    }
    let text = file.text()?.replace("\r\n", "\n").replace('\r', "\n");
    let readings: Vec<Rows> =
        DELIMITERS.iter().map(|&delimiter| rows(&text, delimiter)).collect::<Result<_>>()?;
    if let Some(terms) = readings.iter().find_map(term_column) {
        return Ok(terms);
    }
    // A phrase of a plain list may hold commas, but no tab.
    let tables = &readings[..if ["csv", "tsv"].contains(&&*extension) { 3 } else { 1 }];
    let is_wide = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count() > 1;
    if let Some((line, _)) = tables.iter().flatten().find(|(_, cells)| is_wide(cells)) {
        return Err(file.error(*line, "there are several columns, and none is `term`").hint(HINT));
    }
    let phrase = |line: &str| {
        let line = line.trim().trim_end_matches([',', ';']);
        let quoted = line.strip_prefix('"').and_then(|line| line.strip_suffix('"'));
        unguarded(&normalise_term(&quoted.map_or(line.to_owned(), |own| own.replace("\"\"", "\""))))
    };
    Ok(text.lines().map(phrase).collect())
}
