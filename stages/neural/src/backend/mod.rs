//! What a device must offer beyond burn's plain tensor operations.

#[cfg(feature = "flex")]
mod flex;
#[cfg(feature = "flex")]
mod gelu;
pub mod host;

use std::sync::OnceLock;

use burn::tensor::{DType, Device, FloatDType, Int, Tensor, TensorData};
use termflow_api::{Error, Result};

use crate::Seed;
#[cfg(feature = "flex")]
pub use flex::Flex;

/// Activations have one row a piece. A bias or a norm's scale is a single row.
pub type Matrix = Tensor<2>;
pub(crate) type Indices = Tensor<1, Int>;

/// A device, and the operations that would be many slow passes over memory if composed of burn's.
/// Arguments are f32, except those of `gelu`, which are in [`Backend::precision`].
pub trait Backend: Send + Sync {
    /// How the user is told where a task ran, such as `flex cpu f32`.
    fn name(&self) -> String;
    fn device(&self) -> Device;
    /// The type in which the encoder multiplies matrices.
    fn precision(&self) -> FloatDType;
    /// The most pieces, with attention's padding, to run at once. It bounds memory.
    fn pieces_per_pass(&self) -> usize;

    fn gelu(&self, input: Matrix) -> Matrix;
    fn gelu_backward(&self, input: Matrix, gradient: Matrix) -> Matrix;
    fn layer_norm(&self, input: Matrix, scale: Matrix, shift: Matrix, epsilon: f64) -> Matrix;
    fn layer_norm_backward(
        &self,
        input: Matrix,
        scale: Matrix,
        epsilon: f64,
        gradient: Matrix,
    ) -> NormGradients;
    /// Zero with probability `rate`, else `1 / (1 - rate)`.
    fn dropout_mask(&self, shape: [usize; 2], rate: f64, seed: Seed) -> Matrix;
    /// One row and one column.
    fn sum_of_squares(&self, values: Matrix) -> Matrix;
    /// Applies `gradient` times `clip`, which is one number that stays on the device.
    fn adamw(&self, state: AdamwState, gradient: Matrix, clip: Matrix, step: Adamw) -> AdamwState;
}

pub struct NormGradients {
    pub input: Matrix,
    pub scale: Matrix,
    pub shift: Matrix,
}

/// A weight with the running means of its gradient and of its squared gradient.
pub struct AdamwState {
    pub weight: Matrix,
    pub mean: Matrix,
    pub square: Matrix,
}

/// One AdamW step: `weight = weight * decay - size * mean / (sqrt(square) + epsilon)`.
#[derive(Debug, Clone, Copy)]
pub struct Adamw {
    pub decay: f64,
    pub size: f64,
    pub epsilon: f64,
}

impl Adamw {
    pub const BETA_1: f64 = 0.9;
    pub const BETA_2: f64 = 0.999;
    const EPSILON: f64 = 1e-8;

    /// Step number `step`, counted from 0, with both bias corrections folded into the constants.
    pub(crate) fn new(step: usize, learning_rate: f64, weight_decay: f64) -> Self {
        let taken = step as f64 + 1.0;
        let root_correction = (1.0 - Self::BETA_2.powf(taken)).sqrt();
        Self {
            decay: 1.0 - learning_rate * weight_decay,
            size: learning_rate * root_correction / (1.0 - Self::BETA_1.powf(taken)),
            epsilon: Self::EPSILON * root_correction,
        }
    }
}

static INSTALLED: OnceLock<Box<dyn Backend>> = OnceLock::new();

pub(crate) fn install(backend: Box<dyn Backend>) -> &'static dyn Backend {
    INSTALLED.get_or_init(|| backend).as_ref()
}

/// The back end of this worker.
pub(crate) fn installed() -> Result<&'static dyn Backend> {
    let backend = INSTALLED.get().map(Box::as_ref);
    backend.ok_or_else(|| Error::system("neural stages run only in a worker process"))
}

pub(crate) fn upload(values: Vec<f32>, shape: [usize; 2], device: &Device) -> Matrix {
    Tensor::from_data(TensorData::new(values, shape), (device, DType::F32))
}

pub(crate) fn upload_indices(indices: impl IntoIterator<Item = usize>, device: &Device) -> Indices {
    let indices: Vec<i64> = indices.into_iter().map(|index| index as i64).collect();
    let shape = [indices.len()];
    Tensor::from_data(TensorData::new(indices, shape), (device, DType::I64))
}

/// The values, row by row. This waits for the device.
pub(crate) fn download(matrix: &Matrix) -> Result<Vec<f32>> {
    matrix.clone().try_into_vec_as().map_err(Error::system)
}
