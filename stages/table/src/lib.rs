//! Tables as data: their types and digests, Parquet, exported files and SQL.

mod bridge;
mod column_type;
mod conform;
pub mod delimited;
mod digest;
mod export;
mod mentions;
mod parquet_file;
mod read_csv;
mod row_order;
pub mod sql;
mod stages;
mod standard;
mod workbook;

pub use column_type::{ColumnType, normalise};
pub use digest::ColumnHasher;
pub use export::{Format, cell_texts, without_guard, write_table};
pub use parquet_file::{read_parquet, to_parquet};
use termflow_api::StageType;

/// The digest of this crate's code, for the keys of the engine's own table steps.
pub const CODE: &str = env!("TERMFLOW_CODE");

pub fn stages() -> Vec<StageType> {
    vec![
        StageType::of::<read_csv::ReadCsv>(CODE),
        StageType::of::<stages::ReadParquet>(CODE),
        StageType::of::<stages::Sql>(CODE),
    ]
}
