//! What the engine and the stages agree on: the [`Stage`] trait, ports, table schemas and the
//! worker call. A stage knows nothing of the cache, and the engine nothing of language.

mod column;
mod context;
mod data;
mod error;
pub mod schema;
mod select;
mod signature;
mod stage;
mod table;
mod text;
pub mod worker;

pub use column::{Cell, Column, list_of};
pub use context::{Context, Event, Progress};
pub use data::{Data, Inputs, Outputs, Ports, SourceFile};
pub use error::{Error, ErrorKind, Result, suggest};
pub use select::{Cut, longest_first};
pub use signature::{Implied, InputKind, InputPort, OutputKind, OutputPort, Signature};
pub use stage::{Configured, Stage, StageType};
pub use table::Table;
pub use text::decode_text;

pub use arrow_array;
pub use arrow_schema::{DataType, Field, Fields};
