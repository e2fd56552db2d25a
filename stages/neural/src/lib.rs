//! The stages that train and apply a transformer encoder with heads on it.
//!
//! `text` turns words into windows of pieces, `model` runs them through the encoder, `heads` make
//! something of its output, and `train` fits both. All of that is written once, on burn tensors; a
//! [`Backend`](backend::Backend) adds a device and the few fused operations that make it fast.

pub mod backend;
mod heads;
pub mod inspect;
mod model;
mod predict;
mod seed;
mod text;
mod train;

use termflow_api::{Result, StageType};

pub use predict::{Combine, Predict, PredictParse, PredictPos, TAG_SCORES, TagScores};
pub use seed::Seed;
pub use train::Train;

pub fn stages() -> Vec<StageType> {
    const CODE: &str = env!("TERMFLOW_CODE");
    vec![
        StageType::of::<Train>(CODE),
        StageType::of::<Predict>(CODE),
        StageType::of::<PredictPos>(CODE),
        StageType::of::<PredictParse>(CODE),
        StageType::of::<Combine>(CODE),
    ]
}

/// Makes this process a worker that runs the stages on `backend`.
pub fn serve_on(backend: impl backend::Backend + 'static) -> Result<()> {
    let backend = backend::install(Box::new(backend));
    termflow_api::worker::serve(&stages(), &backend.name())
}

#[cfg(feature = "flex")]
pub fn serve_on_flex() -> Result<()> {
    serve_on(backend::Flex)
}
