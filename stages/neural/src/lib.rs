//! The `train` and `predict` stages: a transformer encoder with a BIO tagging head.
//!
//! `text` turns words into windows of pieces, `model` runs them through the network, and `train`
//! fits it. All of that is written once, on burn tensors; a [`Backend`](backend::Backend) adds a
//! device and the few fused operations that make it fast.

pub mod backend;
pub mod inspect;
mod model;
mod predict;
mod seed;
mod text;
mod train;

use termflow_api::{Result, StageType};

pub use predict::Predict;
pub use seed::Seed;
pub use train::Train;

pub fn stages() -> Vec<StageType> {
    const CODE: &str = env!("TERMFLOW_CODE");
    vec![StageType::of::<Train>(CODE), StageType::of::<Predict>(CODE)]
}

/// Makes this process a worker that runs the stages on `backend`.
pub fn serve_on(backend: impl backend::Backend + 'static) -> Result<()> {
    backend::host::keep_freed_memory();
    let backend = backend::install(Box::new(backend));
    termflow_api::worker::serve(&stages(), &backend.name())
}

#[cfg(feature = "flex")]
pub fn serve_on_flex() -> Result<()> {
    serve_on(backend::Flex)
}
