//! From words and their labels to what the network reads, and back.

mod layer;
mod sentences;
mod tags;
mod tokenizer;
mod window;

pub use layer::{Found, Layer, Mark};
pub use sentences::Sentences;
pub use tags::{Tags, without_overlaps};
pub use tokenizer::Tokenizer;
pub use window::{SHORTEST_WINDOW, Vocabulary, Window};
