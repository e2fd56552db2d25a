//! Tables as data: their types and digests, Parquet, exported files and SQL.

mod column_type;
mod conform;
pub mod delimited;
mod digest;
mod export;
mod formulas;
mod parquet_file;
mod read_csv;
pub mod sql;
mod stages;
mod workbook;

pub use column_type::{ColumnType, normalise};
pub use digest::ColumnHasher;
pub use export::{Format, cell_texts, write_table};
pub use formulas::without_guard;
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
