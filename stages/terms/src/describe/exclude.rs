//! Files of phrases to leave out.

use std::{io::Cursor, path::Path};

use calamine::Reader;
use termflow_api::{Error, Result, SourceFile, schema::normalise_term};
use termflow_table::{
    delimited::{Row, rows, sample},
    without_guard,
};

const DELIMITERS: [u8; 3] = *b"\t;,";
/// A title and notes may stand above the header.
const HEADER_ROWS: usize = 20;
const WORKBOOKS: [&str; 3] = ["ods", "xls", "xlsx"];
const OTHER_FORMATS: [&str; 7] = ["docx", "json", "jsonl", "parquet", "pdf", "tbx", "xml"];
const HINT: &str = "give one phrase a line, or a spreadsheet, CSV or TSV file with a `term` column";

fn term_column(rows: &[Row]) -> Option<Vec<String>> {
    let position = |row: &Row| row.cells.iter().position(|cell| normalise_term(cell) == "term");
    let mut headers = rows.iter().enumerate().take(HEADER_ROWS);
    // Further down in a single column, `term` is a phrase like any other.
    let (header, column) = headers.find_map(|(at, row)| {
        Some((at, position(row).filter(|_| at == 0 || row.cells.len() > 1)?))
    })?;
    Some(rows[header + 1..].iter().map(|row| row.cell(column).to_owned()).collect())
}

/// The `term` columns of all sheets that have one.
fn workbook_terms(file: &SourceFile) -> Result<Vec<String>> {
    let refuse = |cause: String| Error::input(cause).at(&file.shown).hint(HINT);
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(&file.bytes))
        .map_err(|error| refuse(format!("this is not a readable workbook ({error})")))?;
    let row = |(number, cells): (usize, &[calamine::Data])| Row {
        number,
        cells: cells.iter().map(ToString::to_string).collect(),
    };
    let sheets = workbook.worksheets().into_iter();
    let columns = sheets
        .filter_map(|(_, sheet)| term_column(&Vec::from_iter((1..).zip(sheet.rows()).map(row))));
    let terms = columns.reduce(|all, more| [all, more].concat());
    terms.ok_or_else(|| refuse("no sheet has a `term` column".to_owned()))
}

/// The file's phrases, in `normalise_term`'s form.
pub fn phrases(file: &SourceFile) -> Result<Vec<String>> {
    // Word types curly apostrophes, which `read.documents` straightens and other readers do not.
    let spellings = |typed: &String| {
        let phrase = normalise_term(&without_guard(typed));
        [phrase.replace('’', "'"), phrase]
    };
    Ok(typed(file)?.iter().flat_map(spellings).collect())
}

/// `* valve` and `2. valve` are items of a list.
fn without_list_mark(line: &str) -> &str {
    let is_mark = |mark: &str| {
        let number = mark.strip_suffix(['.', ')']).and_then(|number| number.parse::<u32>().ok());
        number.is_some() || ["-", "*", "•", "–"].contains(&mark)
    };
    line.split_once(' ').filter(|(mark, _)| is_mark(mark)).map_or(line, |(_, item)| item)
}

/// A plain list's line, without its list mark and the separator that ends it.
fn item(line: &str) -> &str {
    without_list_mark(line.trim()).trim_end_matches([',', ';'])
}

fn within_quotes(item: &str) -> Option<&str> {
    item.strip_prefix('"')?.strip_suffix('"')
}

/// `valve, rim` may be one phrase or two, but `1,2-diol` is one.
fn may_be_several(item: &str) -> bool {
    let parts = Vec::from_iter(item.split([',', ';']));
    let is_word = |part: &&str| part.matches(char::is_alphabetic).count() > 1;
    let is_quoted = within_quotes(item).is_some_and(|own| !own.contains('"'));
    !is_quoted && parts.len() > 1 && parts.iter().all(is_word)
}

fn typed(file: &SourceFile) -> Result<Vec<String>> {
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
    let split = |delimiter| rows(&text, delimiter, None, |line| format!("{}:{line}", file.shown));
    let has_header = |delimiter: &u8| term_column(&sample(&text, *delimiter)).is_some();
    if let Some(delimiter) = DELIMITERS.into_iter().find(has_header) {
        let mut rows = split(delimiter)?;
        rows.retain(|row| row.filled() > 0);
        return Ok(term_column(&rows).unwrap_or_default());
    }
    // A phrase of a plain list may hold commas, but no tab.
    let delimiters = &DELIMITERS[..if ["csv", "tsv"].contains(&&*extension) { 3 } else { 1 }];
    let mut rows = delimiters.iter().flat_map(|&delimiter| split(delimiter).unwrap_or_default());
    if let Some(row) = rows.find(|row| row.filled() > 1) {
        let message = "there are several columns, and none is `term`";
        return Err(file.error(row.number, message).hint(HINT));
    }
    let mut filled = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    if let Some((number, _)) = filled.clone().next()
        && filled.all(|(_, line)| may_be_several(item(line)))
    {
        let hint = "give one phrase a line, and put quotes around one that holds a comma";
        return Err(file.error(number, "this line seems to list several phrases").hint(hint));
    }
    let phrase =
        |item: &str| within_quotes(item).map_or(item.to_owned(), |own| own.replace("\"\"", "\""));
    Ok(text.lines().map(item).map(phrase).collect())
}
