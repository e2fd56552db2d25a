//! Tables as files for people and other programs.

use std::{io::Write, path::Path, sync::Arc};

use arrow_array::{Array, ArrayRef, Float64Array, cast::AsArray};
use arrow_json::writer::{
    Encoder, EncoderFactory, EncoderOptions, JsonArray, JsonFormat, LineDelimited, NullableEncoder,
    WriterBuilder, make_encoder,
};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields};
use serde::Serialize;
use termflow_api::{Error, Result, Table, suggest};

use crate::{formulas::kept_as_text, parquet_file, workbook::to_workbook};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Format {
    Csv,
    Tsv,
    Json,
    JsonLines,
    Parquet,
    Xlsx,
}

impl Format {
    const BY_NAME: [(&str, Format); 6] = [
        ("csv", Self::Csv),
        ("tsv", Self::Tsv),
        ("json", Self::Json),
        ("jsonl", Self::JsonLines),
        ("parquet", Self::Parquet),
        ("xlsx", Self::Xlsx),
    ];

    pub fn of_path(path: &Path) -> Result<Self> {
        path.extension().unwrap_or_default().to_string_lossy().parse()
    }
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let known = Self::BY_NAME.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
        known.map(|&(_, format)| format).ok_or_else(|| {
            Error::input(format!("the ending `.{name}` is no format for a table"))
                .hint(suggest(name, Self::BY_NAME.map(|(name, _)| name)))
        })
    }
}

/// Writes batches, which all have `fields`, as one file.
pub fn write_table<E: From<Error>>(
    format: Format,
    fields: &Fields,
    batches: impl IntoIterator<Item = Result<Table, E>>,
    mut sink: impl Write + Send,
) -> Result<(), E> {
    let batches = batches.into_iter();
    match format {
        Format::Csv => write_delimited(b',', fields, batches, sink),
        Format::Tsv => write_delimited(b'\t', fields, batches, sink),
        Format::Json => write_json::<JsonArray, E>(batches, sink),
        Format::JsonLines => write_json::<LineDelimited, E>(batches, sink),
        Format::Parquet => {
            let mut writer = parquet_file::writer(fields, sink)?;
            for batch in batches {
                writer.write(batch?.batch()).map_err(Error::system)?;
            }
            writer.finish().map_err(Error::system)?;
            Ok(writer.inner_mut().flush().map_err(Error::system)?)
        }
        Format::Xlsx => {
            let bytes = to_workbook(fields, batches)?;
            Ok(sink.write_all(&bytes).and_then(|()| sink.flush()).map_err(Error::system)?)
        }
    }
}

fn write_json<F: JsonFormat, E: From<Error>>(
    batches: impl Iterator<Item = Result<Table, E>>,
    sink: impl Write,
) -> Result<(), E> {
    let mut writer = WriterBuilder::new()
        .with_explicit_nulls(true)
        .with_encoder_factory(Arc::new(AllNumbers))
        .build::<_, F>(sink);
    for batch in batches {
        writer.write(batch?.batch()).map_err(Error::from)?;
    }
    writer.finish().map_err(Error::from)?;
    Ok(writer.into_inner().flush().map_err(Error::system)?)
}

fn write_delimited<E: From<Error>>(
    delimiter: u8,
    fields: &Fields,
    batches: impl Iterator<Item = Result<Table, E>>,
    sink: impl Write,
) -> Result<(), E> {
    let mut writer = csv::WriterBuilder::new().delimiter(delimiter).from_writer(sink);
    let mut write_row = |cells: &mut dyn Iterator<Item = &str>| {
        for cell in cells {
            writer.write_field(kept_as_text(cell).as_bytes()).map_err(Error::system)?;
        }
        writer.write_record(None::<&[u8]>).map_err(Error::system)
    };
    write_row(&mut fields.iter().map(|field| field.name().as_str()))?;
    for batch in batches {
        let batch = batch?;
        let columns = cell_texts(&batch)?;
        for row in 0..batch.rows() {
            write_row(&mut columns.iter().map(|column| column[row].as_str()))?;
        }
    }
    Ok(writer.flush().map_err(Error::system)?)
}

/// JSON has no spelling for infinity and NaN, and arrow would write null. They are written as the
/// texts that Python's `float` and JavaScript's `Number` read.
#[derive(Debug)]
struct AllNumbers;

struct NumberEncoder<'a>(&'a Float64Array);

impl EncoderFactory for AllNumbers {
    fn make_default_encoder<'a>(
        &self,
        _: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let numbers = array.as_primitive_opt().map(NumberEncoder);
        Ok(numbers.map(|numbers| NullableEncoder::new(Box::new(numbers), array.nulls().cloned())))
    }
}

impl Encoder for NumberEncoder<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        let value = match self.0.value(row) {
            f64::INFINITY => "Infinity".into(),
            f64::NEG_INFINITY => "-Infinity".into(),
            number if number.is_nan() => "NaN".into(),
            number => serde_json::Value::from(number),
        };
        // Writing to memory cannot fail.
        let _ = serde_json::to_writer(out, &value);
    }
}

/// Each column's cells as text: a null is empty, and lists and structs are JSON.
pub fn cell_texts(table: &Table) -> Result<Vec<Vec<String>>> {
    table
        .fields()
        .iter()
        .zip(table.batch().columns())
        .map(|(field, array)| column_texts(field, array))
        .collect()
}

pub(crate) fn column_texts(field: &FieldRef, array: &ArrayRef) -> Result<Vec<String>> {
    if !array.data_type().is_nested() {
        let texts = arrow_cast::cast(array, &DataType::LargeUtf8)?;
        return Ok(texts
            .as_string::<i64>()
            .iter()
            .map(|text| text.unwrap_or_default().to_owned())
            .collect());
    }
    let options = EncoderOptions::default()
        .with_explicit_nulls(true)
        .with_encoder_factory(Arc::new(AllNumbers));
    let mut encoder = make_encoder(field, array, &options)?;
    let json = |row| {
        let mut bytes = Vec::new();
        if array.is_valid(row) {
            encoder.encode(row, &mut bytes);
        }
        String::from_utf8(bytes).map_err(Error::system)
    };
    (0..array.len()).map(json).collect()
}
