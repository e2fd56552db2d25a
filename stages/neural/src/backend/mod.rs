//! What a device must offer beyond burn's plain tensor operations.

#[cfg(feature = "flex")]
mod flex;
#[cfg(feature = "flex")]
mod gelu;
pub mod host;
pub mod plain;

use std::sync::OnceLock;

use burn::tensor::{DType, Device, FloatDType, Int, Tensor, TensorData};
use termflow_api::{Error, Result};

use crate::Seed;
#[cfg(feature = "flex")]
pub use flex::Flex;

/// Activations have one row a piece. A bias or a norm's scale is a single row.
pub type Matrix = Tensor<2>;
pub type Indices = Tensor<1, Int>;
/// Turns the gradient of an operation's output into that of its input.
pub type Derivative<'a> = Box<dyn FnOnce(Matrix) -> Matrix + 'a>;

/// A device, and the operations that would be many slow passes over memory, or many kernel
/// launches, if composed of burn's. Values are f32, or in [`Backend::precision`] where that is said.
pub trait Backend: Send + Sync {
    /// How the user is told where a task ran, such as `flex cpu f32`.
    fn name(&self) -> String;
    fn device(&self) -> Device;
    /// The type in which the encoder multiplies matrices.
    fn precision(&self) -> FloatDType;

    /// The most pieces, with attention's padding, to run at once. It bounds memory.
    fn pieces_per_pass(&self) -> usize {
        host::PIECES_PER_PASS
    }

    /// Reading the loss waits for the device, so one that works ahead is seldom asked.
    fn steps_between_reads(&self) -> usize {
        1
    }

    fn upload(&self, values: Vec<f32>, shape: [usize; 2]) -> Matrix {
        Tensor::from_data(TensorData::new(values, shape), (&self.device(), DType::F32))
    }

    fn upload_indices(&self, indices: Vec<i64>) -> Indices {
        let shape = [indices.len()];
        Tensor::from_data(TensorData::new(indices, shape), (&self.device(), DType::I64))
    }

    /// A weight from a file, in the type that it has there.
    fn upload_stored(&self, bytes: &[u8], stored: FloatDType, shape: [usize; 2]) -> Matrix;

    /// For a device whose dropout draws from one stream, and ignores each operation's own seed.
    fn begin_pass(&self, _seed: Seed) {}

    /// `input * transposed weight + bias`, all in the precision.
    fn linear(&self, input: Matrix, weight: Matrix, bias: Matrix) -> Matrix {
        input.matmul(weight.transpose()) + bias
    }

    /// The gradients of a linear layer's weight and bias, from arguments in the precision. The
    /// weight's may stay in it, if this back end's optimiser reads that.
    fn linear_gradients(&self, input: Matrix, gradient: Matrix) -> [Matrix; 2] {
        plain::linear_gradients(input, gradient)
    }

    /// `term` may be in the precision.
    fn add(&self, sum: Matrix, term: Matrix) -> Matrix {
        plain::add(sum, term)
    }

    /// Zero with probability `rate`, else `1 / (1 - rate)`.
    fn dropout_mask(&self, shape: [usize; 2], rate: f64, seed: Seed) -> Matrix;

    /// The input, the output and the gradients may each be in f32 or in the precision.
    fn dropout(&self, input: Matrix, rate: f64, seed: Seed) -> (Matrix, Derivative<'static>) {
        let mask = self.dropout_mask(input.dims(), rate, seed);
        plain::masked(input, mask)
    }

    /// A kernel that attends within packed windows of these lengths, if the device has one.
    fn fused_attention(&self, _lengths: &[usize], _heads: Heads) -> Option<Box<dyn Attention>> {
        None
    }

    /// In the precision, as is its derivative.
    fn gelu(&self, input: Matrix) -> Matrix;
    fn gelu_backward(&self, input: Matrix, gradient: Matrix) -> Matrix;

    /// Also gives whatever statistics of the rows [`Backend::layer_norm_backward`] wants back.
    fn layer_norm(&self, input: Matrix, norm: &Norm) -> (Matrix, Vec<Matrix>);
    fn layer_norm_backward(
        &self,
        input: Matrix,
        norm: &Norm,
        statistics: Vec<Matrix>,
        gradient: Matrix,
    ) -> NormGradients;

    /// Over all the matrices, as one row and one column.
    fn sum_of_squares(&self, matrices: &[Matrix]) -> Matrix;

    /// Applies each gradient over `divisor`, which is one number that stays on the device.
    fn adamw(
        &self,
        updates: Vec<(AdamwState, Matrix)>,
        divisor: Matrix,
        step: Adamw,
    ) -> Vec<AdamwState>;
}

#[derive(Debug, Clone, Copy)]
pub struct Heads {
    pub count: usize,
    pub width: usize,
}

/// Self-attention within each window of one batch, in the precision.
pub trait Attention {
    /// `projected` holds each piece's query, key and value side by side.
    fn attend(&self, projected: Matrix, rate: f64, seed: Seed) -> (Matrix, Derivative<'_>);
}

pub struct Norm<'a> {
    pub scale: &'a Matrix,
    pub shift: &'a Matrix,
    pub epsilon: f64,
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
    /// Its copy in a precision below f32, if it has one. An update renews it.
    pub rounded: Option<Matrix>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Adamw {
    /// Counted from 1.
    pub step: usize,
    pub learning_rate: f64,
    pub weight_decay: f64,
}

impl Adamw {
    pub const BETA_1: f64 = 0.9;
    pub const BETA_2: f64 = 0.999;
    pub const EPSILON: f64 = 1e-8;

    /// What the step multiplies a weight by, whatever its gradient.
    pub(crate) fn decay(self) -> f32 {
        (1.0 - self.learning_rate * self.weight_decay) as f32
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

impl dyn Backend + '_ {
    pub(crate) fn indices(&self, indices: impl IntoIterator<Item = usize>) -> Indices {
        self.upload_indices(indices.into_iter().map(|index| index as i64).collect())
    }
}

/// The values, row by row. This waits for the device.
pub(crate) fn download(matrix: &Matrix) -> Result<Vec<f32>> {
    matrix.clone().without_autodiff().try_into_vec_as().map_err(Error::system)
}
