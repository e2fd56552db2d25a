//! One run through the network. Each operation computes its output and, in training, leaves its
//! derivative on a tape. Unlike burn's autodiff, the tape has one entry for a whole fused operation,
//! and keeps only what that derivative reads.

use burn::tensor::{FloatDType, IndexingUpdateOp};

use super::network::{Affine, WeightId};
use crate::{
    Seed,
    backend::{Backend, Indices, Matrix},
};

/// Takes the gradient of an operation's output, adds to its weights', and returns its input's.
type Derivative<'a> = Box<dyn FnOnce(Matrix, &mut Gradients) -> Matrix + 'a>;

/// The gradient of each weight, in f32, summed over the passes of a step.
pub struct Gradients(Vec<Option<Matrix>>);

impl Gradients {
    pub fn new(weights: usize) -> Self {
        Self(vec![None; weights])
    }

    fn add(&mut self, weight: WeightId, gradient: Matrix) {
        let gradient = gradient.cast(FloatDType::F32);
        let sum = &mut self.0[weight];
        *sum = Some(match sum.take() {
            Some(sum) => sum + gradient,
            None => gradient,
        });
    }

    /// In the order of `weights`; zero for one that no pass used.
    pub fn finish(self, weights: &[Matrix]) -> Vec<Matrix> {
        let sums = self.0.into_iter().zip(weights);
        sums.map(|(sum, weight)| sum.unwrap_or_else(|| weight.zeros_like())).collect()
    }
}

pub struct Pass<'a> {
    pub(super) backend: &'a dyn Backend,
    weights: &'a [Matrix],
    /// Where the next dropout mask comes from; `None` outside training.
    seed: Option<Seed>,
    tape: Vec<Derivative<'a>>,
}

impl<'a> Pass<'a> {
    pub fn inference(backend: &'a dyn Backend, weights: &'a [Matrix]) -> Self {
        Self { backend, weights, seed: None, tape: Vec::new() }
    }

    pub fn training(backend: &'a dyn Backend, weights: &'a [Matrix], seed: Seed) -> Self {
        Self { backend, weights, seed: Some(seed), tape: Vec::new() }
    }

    /// Takes the gradient of the last output back to every weight.
    pub fn backward(self, gradient: Matrix, gradients: &mut Gradients) {
        rewind(self.tape, gradient, gradients);
    }

    pub(super) fn record(
        &mut self,
        derivative: impl FnOnce(Matrix, &mut Gradients) -> Matrix + 'a,
    ) {
        if self.seed.is_some() {
            self.tape.push(Box::new(derivative));
        }
    }

    /// Rows of an embedding table, added to `sum` if there is one.
    pub(super) fn embed(&mut self, sum: Option<Matrix>, table: WeightId, rows: &Indices) -> Matrix {
        let (values, rows) = (&self.weights[table], rows.clone());
        let embedded = values.clone().select(0, rows.clone());
        self.record(move |gradient, gradients| {
            gradients.add(table, scatter(gradient.clone(), rows, values.dims()));
            gradient
        });
        sum.into_iter().fold(embedded, |embedded, sum| embedded + sum)
    }

    pub(super) fn select(&mut self, input: Matrix, rows: &Indices) -> Matrix {
        let (shape, rows) = (input.dims(), rows.clone());
        let output = input.select(0, rows.clone());
        self.record(move |gradient, _| scatter(gradient, rows, shape));
        output
    }

    pub(super) fn cast(&mut self, input: Matrix, to: FloatDType) -> Matrix {
        let from = FloatDType::from(input.dtype());
        self.record(move |gradient, _| gradient.cast(from));
        input.cast(to)
    }

    /// Computes in the precision of `input`. Transposes are views: no weight is copied.
    pub(super) fn linear(&mut self, input: Matrix, layer: Affine) -> Matrix {
        let precision = FloatDType::from(input.dtype());
        let [weight, bias] =
            [layer.weight, layer.bias].map(|id| self.weights[id].clone().cast(precision));
        let output = input.clone().matmul(weight.clone().transpose()) + bias;
        self.record(move |gradient, gradients| {
            gradients.add(layer.bias, gradient.clone().sum_dim(0));
            gradients.add(layer.weight, gradient.clone().transpose().matmul(input));
            gradient.matmul(weight)
        });
        output
    }

    pub(super) fn gelu(&mut self, input: Matrix) -> Matrix {
        let (backend, saved) = (self.backend, input.clone());
        self.record(move |gradient, _| backend.gelu_backward(saved, gradient));
        backend.gelu(input)
    }

    pub(super) fn layer_norm(&mut self, input: Matrix, norm: Affine, epsilon: f64) -> Matrix {
        let (backend, saved) = (self.backend, input.clone());
        let (scale, shift) = (&self.weights[norm.weight], &self.weights[norm.bias]);
        self.record(move |gradient, gradients| {
            let of = backend.layer_norm_backward(saved, scale.clone(), epsilon, gradient);
            gradients.add(norm.weight, of.scale);
            gradients.add(norm.bias, of.shift);
            of.input
        });
        backend.layer_norm(input, scale.clone(), shift.clone(), epsilon)
    }

    pub(super) fn dropout(&mut self, input: Matrix, rate: f64) -> Matrix {
        let Some(mask) = self.dropout_mask(input.dims(), rate) else { return input };
        let output = input * mask.clone();
        self.record(move |gradient, _| mask * gradient);
        output
    }

    /// `None` where nothing is dropped.
    pub(super) fn dropout_mask(&mut self, shape: [usize; 2], rate: f64) -> Option<Matrix> {
        let seed = self.seed.filter(|_| rate > 0.0)?;
        self.seed = Some(seed.child(0));
        Some(self.backend.dropout_mask(shape, rate, seed.child(1)))
    }

    /// `input + branch(input)`.
    pub(super) fn residual(
        &mut self,
        input: Matrix,
        branch: impl FnOnce(&mut Self, Matrix) -> Matrix,
    ) -> Matrix {
        let start = self.tape.len();
        let output = branch(self, input.clone()) + input;
        let branch = self.tape.split_off(start);
        self.record(move |gradient, gradients| {
            rewind(branch, gradient.clone(), gradients) + gradient
        });
        output
    }
}

fn rewind(tape: Vec<Derivative>, gradient: Matrix, gradients: &mut Gradients) -> Matrix {
    tape.into_iter().rev().fold(gradient, |gradient, derivative| derivative(gradient, gradients))
}

/// The derivative of selecting `rows` from a matrix of `shape`.
fn scatter(gradient: Matrix, rows: Indices, shape: [usize; 2]) -> Matrix {
    let zeros = Matrix::zeros(shape, (&gradient.device(), gradient.dtype()));
    zeros.select_assign(0, rows, gradient, IndexingUpdateOp::Add)
}
