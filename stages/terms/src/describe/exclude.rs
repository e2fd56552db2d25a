//! Files of phrases to leave out.

use std::{io::Cursor, path::Path};

use calamine::Reader;
use termflow_api::{Error, Result, SourceFile, schema::normalise_term};

const DELIMITERS: [u8; 3] = [b'\t', b';', b','];
/// A title and notes may stand above the header.
const HEADER_ROWS: usize = 20;
const WORKBOOKS: [&str; 3] = ["ods", "xls", "xlsx"];
const OTHER_FORMATS: [&str; 7] = ["docx", "json", "jsonl", "parquet", "pdf", "tbx", "xml"];
const HINT: &str = "give one phrase a line, or a spreadsheet, CSV or TSV file with a `term` column";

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

/// The `term` columns of all sheets that have one.
fn workbook_terms(file: &SourceFile) -> Result<Vec<String>> {
    let refuse = |cause: String| Error::input(cause).at(&file.shown).hint(HINT);
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&file.bytes))
        .map_err(|error| refuse(format!("this is not a readable workbook ({error})")))?;
    let cells =
        |row: &[calamine::Data]| row.iter().map(|cell| normalise_term(&cell.to_string())).collect();
    let sheets = workbook.worksheets().into_iter();
    let columns =
        sheets.filter_map(|(_, sheet)| term_column(&(1..).zip(sheet.rows().map(cells)).collect()));
    let terms = columns.reduce(|all, more| [all, more].concat());
    terms.ok_or_else(|| refuse("no sheet has a `term` column".to_owned()))
}

/// The file's phrases, in `normalise_term`'s form.
pub fn phrases(file: &SourceFile) -> Result<Vec<String>> {
    let extension = Path::new(&file.name).extension().unwrap_or_default().to_string_lossy();
    let extension = extension.to_lowercase();
    if WORKBOOKS.contains(&&*extension) {
        return workbook_terms(file);
    }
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
