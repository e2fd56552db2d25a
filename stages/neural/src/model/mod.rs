//! The network, and the folders that it is read from and written to.

mod attention;
mod batch;
mod config;
mod folder;
mod network;
mod pass;
mod tagger;
mod weight_file;

pub use batch::passes;
pub use config::DropoutRates;
pub use folder::{ModelFolder, TaggerConfig};
pub use network::Weight;
pub use pass::{Gradients, Pass};
pub use tagger::{Head, Tagger};
