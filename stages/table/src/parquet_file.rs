use std::{io::Write, sync::Arc};

use arrow_array::{RecordBatch, RecordBatchReader};
use arrow_schema::{Fields, Schema};
use parquet::{
    arrow::{
        ArrowWriter,
        arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder},
        arrow_writer::ArrowWriterOptions,
    },
    basic::{Compression, ZstdLevel},
    file::properties::{EnabledStatistics, WriterProperties},
};
use termflow_api::{Error, Result, Table};

use crate::normalise;

/// Bounds the memory that writing a large table takes.
const ROW_GROUP_ROWS: usize = 1 << 16;

/// Writes plain Parquet types, with no Arrow schema attached, so that every reader agrees on them.
pub(crate) fn writer<W: Write + Send>(fields: &Fields, sink: W) -> Result<ArrowWriter<W>> {
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_statistics_enabled(EnabledStatistics::None)
        .set_max_row_group_row_count(Some(ROW_GROUP_ROWS))
        .build();
    let options =
        ArrowWriterOptions::new().with_properties(properties).with_skip_arrow_metadata(true);
    ArrowWriter::try_new_with_options(sink, Arc::new(Schema::new(fields.clone())), options)
        .map_err(Error::system)
}

pub fn to_parquet(table: &Table) -> Result<Vec<u8>> {
    let mut writer = writer(table.fields(), Vec::new())?;
    writer.write(table.batch()).and_then(|()| writer.into_inner()).map_err(Error::system)
}

/// Reads a Parquet file of any origin.
pub fn read_parquet(bytes: Vec<u8>) -> Result<Table> {
    let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let reader =
        ParquetRecordBatchReaderBuilder::try_new_with_options(bytes::Bytes::from(bytes), options)
            .and_then(|builder| builder.with_batch_size(ROW_GROUP_ROWS).build())
            .map_err(|error| {
                Error::input(format!("this is not a readable Parquet file ({error})"))
            })?;
    let fields = reader.schema().fields().clone();
    // pandas saves its row numbers once rows were dropped. They are no data, and vary by call.
    let is_data = |index: &usize| !fields[*index].name().starts_with("__index_level_");
    let kept: Vec<usize> = (0..fields.len()).filter(is_data).collect();
    let empty = Table::empty(fields.clone()).batch().clone();
    let table = |batch: Result<RecordBatch, _>| {
        normalise(&batch.map_err(Error::input)?.project(&kept)?.into())
    };
    let batches = reader.map(table).collect::<Result<Vec<_>>>()?;
    if batches.is_empty() { table(Ok(empty)) } else { Table::concat(&batches) }
}
