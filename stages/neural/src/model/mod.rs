//! The network, and the folders that it is read from and written to.

mod attention;
mod batch;
mod config;
mod description;
mod encoder;
mod folder;
mod network;
mod pass;
mod values;
mod weight;
mod weight_file;

pub use batch::{Batch, passes};
pub use config::{Config, DropoutRates, Family};
pub use description::{Description, EncoderUse, HeadDescription};
pub use folder::ModelFolder;
pub use network::Network;
pub use pass::{Gradients, Pass};
pub use values::{Model, Origin};
pub use weight::{Affine, Start, Weight, WeightId, WeightList};
