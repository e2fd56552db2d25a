//! From words and spans to what the network reads and writes, and back.

mod tags;
mod tokenizer;
mod window;

pub use tags::{Tags, without_overlaps};
pub use tokenizer::Tokenizer;
pub use window::{SHORTEST_WINDOW, Vocabulary, Window, Windows};
