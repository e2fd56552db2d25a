//! Workbooks, JSON and Parquet as sheets.

use std::io::Cursor;

use calamine::{Reader, SheetVisible};
use serde_json::{Deserializer, Value};
use termflow_api::{Error, Result};
use termflow_table::{cell_texts, read_parquet};

use super::{
    damaged, describe,
    sheet::{Row, Sheet},
};
use crate::block::Content;

/// The longest visible sheet, and those with the same text column. The rest are notes and totals.
pub fn workbook(bytes: &[u8], text_column: Option<&str>) -> Result<Content> {
    let mut workbook = calamine::open_workbook_auto_from_rs(Cursor::new(bytes))
        .map_err(|it| damaged("spreadsheet", it))?;
    let visible =
        workbook.sheets_metadata().iter().filter(|it| it.visible == SheetVisible::Visible);
    let mut sheets = Vec::new();
    for name in visible.map(|sheet| sheet.name.clone()).collect::<Vec<_>>() {
        let cells = workbook.worksheet_range(&name).map_err(|it| damaged("spreadsheet", it))?;
        let first = cells.start().map_or(0, |(row, _)| row as usize) + 1;
        let rows = (first..).zip(cells.rows()).map(|(number, cells)| Row {
            number,
            cells: cells.iter().map(ToString::to_string).collect(),
        });
        sheets.push((name, Sheet::with_unknown_header("row", rows.collect()).content(text_column)));
    }

    let readable = sheets.iter().rev().filter_map(|(_, sheet)| sheet.as_ref().ok());
    let choices = readable.max_by_key(|sheet| sheet.documents.len()).map(|it| it.choices.clone());
    let mut whole = Content { choices: choices.unwrap_or_default(), ..Content::default() };
    for (name, sheet) in sheets {
        match sheet {
            Ok(sheet) if sheet.documents.is_empty() || sheet.choices == whole.choices => {
                for mut document in sheet.documents {
                    document.suffix.insert_str(1, &format!("{name}:"));
                    whole.documents.push(document);
                }
            }
            Ok(_) => whole.gaps.push(format!("sheet `{name}` lacks the text's column")),
            Err(error) => whole.gaps.push(format!("sheet `{name}`: {}", describe(&error))),
        }
    }
    if whole.documents.is_empty() && !whole.gaps.is_empty() {
        return Err(Error::input(whole.gaps.join("; ")));
    }
    Ok(whole)
}

/// Objects, one after another or in an array. A nested key is the column `outer.inner`.
pub fn json(text: &str) -> Result<Sheet> {
    let (mut header, mut rows) = (Vec::new(), Vec::new());
    for value in Deserializer::from_str(text).into_iter() {
        let records = match value {
            Ok(Value::Array(records)) => records,
            Ok(record) => vec![record],
            Err(error) => {
                return Err(Error::input(format!("this is not JSON: {error}"))
                    .hint("write one object a line"));
            }
        };
        for record in records {
            let mut cells = Vec::new();
            spread(record, "", &mut header, &mut cells);
            rows.push(Row { number: rows.len() + 1, cells });
        }
    }
    Ok(Sheet::new(header, rows))
}

/// Puts each string of `value` in the cell of its key.
fn spread(value: Value, key: &str, header: &mut Vec<String>, cells: &mut Vec<String>) {
    /// Objects that are keyed by ids would otherwise give a column each.
    const MAX_COLUMNS: usize = 1000;
    match value {
        Value::Object(entries) => {
            for (inner, value) in entries {
                let key = if key.is_empty() { inner } else { format!("{key}.{inner}") };
                spread(value, &key, header, cells);
            }
        }
        Value::String(text) => {
            let column = header.iter().position(|known| known == key).unwrap_or(header.len());
            if column < MAX_COLUMNS {
                header.extend((column == header.len()).then(|| key.to_owned()));
                cells.resize(cells.len().max(column + 1), String::new());
                cells[column] = text;
            }
        }
        Value::Number(number) => spread(number.to_string().into(), key, header, cells),
        _ => {}
    }
}

pub fn parquet(bytes: &[u8]) -> Result<Sheet> {
    let table = read_parquet(bytes.to_vec())?;
    let row = |number| Row { number, cells: Vec::new() };
    let mut rows: Vec<Row> = (1..=table.rows()).map(row).collect();
    for (field, cells) in table.fields().iter().zip(cell_texts(&table)?) {
        for (row, cell) in rows.iter_mut().zip(cells) {
            row.cells.push(if field.data_type().is_nested() { String::new() } else { cell });
        }
    }
    Ok(Sheet::new(table.columns().map(|(name, _)| name.to_owned()).collect(), rows))
}
