//! A table as an Excel workbook of one sheet.

use arrow_array::{
    Array, ArrayRef,
    cast::AsArray,
    types::{Float64Type, Int64Type},
};
use arrow_schema::{DataType, FieldRef, Fields};
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};
use termflow_api::{Cell, Error, Result, Table};

use crate::export::column_texts;

/// Without the header.
const MAX_ROWS: usize = 1_048_575;
const MAX_COLUMNS: usize = 16_384;
/// Excel keeps 15 digits of a number.
const MAX_EXACT_INTEGER: u64 = 999_999_999_999_999;
const MAX_COLUMN_PIXELS: u32 = 480;
const ROWS_THAT_SET_WIDTHS: u32 = 1000;
/// Items may be sentences, with commas and semicolons of their own.
const BETWEEN_ITEMS: &str = " | ";

pub(crate) fn to_workbook<E: From<Error>>(
    fields: &Fields,
    batches: impl Iterator<Item = Result<Table, E>>,
) -> Result<Vec<u8>, E> {
    if fields.len() > MAX_COLUMNS {
        return Err(too_large("the table has more than Excel's limit of 16,384 columns").into());
    }
    let (mut tables, mut rows) = (Vec::new(), 0);
    for batch in batches {
        let batch = batch?;
        rows += batch.rows();
        if rows > MAX_ROWS {
            return Err(too_large("the table has more than Excel's limit of 1,048,575 rows").into());
        }
        tables.push(batch);
    }

    let (mut sheet, mut first_row) = (Worksheet::new(), 1);
    for table in tables {
        for (column, (field, array)) in (0..).zip(fields.iter().zip(table.batch().columns())) {
            write_cells(&mut sheet, first_row, column, field, array)?;
        }
        first_row += table.rows() as u32;
    }
    Ok(finish(sheet, fields, rows as u32).map_err(Error::system)?)
}

fn too_large(message: impl std::fmt::Display) -> Error {
    Error::input(message).hint("export it as .csv or .parquet, or narrow it first")
}

fn write_cells(
    sheet: &mut Worksheet,
    first_row: u32,
    column: u16,
    field: &FieldRef,
    array: &ArrayRef,
) -> Result<()> {
    let texts = match <Vec<String>>::from_array(array) {
        Some(lists) => lists.iter().map(|items| items.join(BETWEEN_ITEMS)).collect(),
        None => column_texts(field, array)?,
    };
    for (at, text) in texts.into_iter().enumerate().filter(|(at, _)| array.is_valid(*at)) {
        let row = first_row + at as u32;
        let written = match array.data_type() {
            DataType::Boolean => sheet.write_boolean(row, column, array.as_boolean().value(at)),
            DataType::Float64 => {
                sheet.write_number(row, column, array.as_primitive::<Float64Type>().value(at))
            }
            DataType::Int64
                if let integer = array.as_primitive::<Int64Type>().value(at)
                    && integer.unsigned_abs() <= MAX_EXACT_INTEGER =>
            {
                sheet.write_number(row, column, integer as f64)
            }
            // A string cell is never run as a formula.
            _ => sheet.write_string(row, column, text),
        };
        written.map_err(|error| match error {
            XlsxError::MaxStringLengthExceeded => too_large(format!(
                "row {row} of column `{}` has more than Excel's limit of 32,767 characters",
                field.name()
            )),
            other => Error::system(other),
        })?;
    }
    Ok(())
}

fn finish(mut sheet: Worksheet, fields: &Fields, rows: u32) -> Result<Vec<u8>, XlsxError> {
    let bold = Format::new().set_bold();
    for (column, field) in (0..).zip(fields) {
        sheet.write_string_with_format(0, column, field.name(), &bold)?;
    }
    sheet.set_freeze_panes(1, 0)?.autofilter(0, 0, rows, fields.len().saturating_sub(1) as u16)?;
    sheet.set_autofit_max_row(ROWS_THAT_SET_WIDTHS).set_autofit_max_width(MAX_COLUMN_PIXELS);
    sheet.autofit();

    // With today's date, the same table would give other bytes each time.
    let created = ExcelDateTime::from_ymd(2000, 1, 1)?;
    let mut workbook = Workbook::new();
    workbook.set_properties(&DocProperties::new().set_creation_datetime(&created));
    workbook.push_worksheet(sheet);
    workbook.save_to_buffer()
}
