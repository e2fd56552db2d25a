//! Users' files to sentences and words. [`formats`] turns a file into blocks of text, and [`text`]
//! turns a block into sentences, whatever format it came from.

mod block;
mod corpus;
pub mod files;
mod formats;
mod read;
mod text;

use termflow_api::StageType;
pub use text::language::is_code as is_language_code;

pub fn stages() -> Vec<StageType> {
    vec![StageType::of::<read::ReadDocuments>(env!("TERMFLOW_CODE"))]
}
