//! One run through the encoder. Each operation computes its output and, in training, leaves its
//! derivative on a tape. Unlike burn's autodiff, the tape has one entry for a whole fused operation,
//! and keeps only what that derivative reads.

use burn::tensor::{FloatDType, IndexingUpdateOp};

use super::{Affine, WeightId};
use crate::{
    Seed,
    backend::{Attention, Backend, Indices, Matrix, Norm, plain},
};

/// Takes the gradient of an operation's output, adds to its weights', and returns its input's.
type Entry<'a> = Box<dyn FnOnce(Matrix, &mut Gradients) -> Matrix + 'a>;

/// The gradient of each weight, summed in f32 over the passes of a step.
pub struct Gradients(Vec<Option<Matrix>>);

impl Gradients {
    pub fn new(weights: usize) -> Self {
        Self(vec![None; weights])
    }

    pub fn add(&mut self, weight: WeightId, gradient: Matrix) {
        let sum = &mut self.0[weight];
        *sum = Some(match sum.take() {
            Some(sum) => plain::add(sum.cast(FloatDType::F32), gradient),
            None => gradient,
        });
    }

    /// Those of `weights[first..]`; zero for one that no pass used.
    pub fn finish(self, weights: &[Matrix], first: WeightId) -> Vec<Matrix> {
        let sums = self.0.into_iter().zip(weights).skip(first);
        let zeros = |weight: &Matrix| weight.zeros_like().cast(FloatDType::F32);
        sums.map(|(sum, weight)| sum.unwrap_or_else(|| zeros(weight))).collect()
    }
}

pub struct Pass<'a> {
    backend: &'a dyn Backend,
    weights: &'a [Matrix],
    /// Where the next dropout mask comes from; `None` outside training.
    seed: Option<Seed>,
    tape: Vec<Entry<'a>>,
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

    fn record(&mut self, entry: impl FnOnce(Matrix, &mut Gradients) -> Matrix + 'a) {
        if self.seed.is_some() {
            self.tape.push(Box::new(entry));
        }
    }

    /// The seed of the next dropout, if anything is dropped.
    fn draw(&mut self, rate: f64) -> Option<Seed> {
        let seed = self.seed.filter(|_| rate > 0.0)?;
        self.seed = Some(seed.child(0));
        Some(seed.child(1))
    }

    /// Rows of an embedding table. The gradient passes on, so that such rows can be added up.
    pub(super) fn embed(&mut self, table: WeightId, rows: &'a Indices) -> Matrix {
        let values = &self.weights[table];
        self.record(move |gradient, gradients| {
            let (zeros, add) = (values.zeros_like(), IndexingUpdateOp::Add);
            gradients.add(table, zeros.select_assign(0, rows.clone(), gradient.clone(), add));
            gradient
        });
        values.clone().select(0, rows.clone())
    }

    /// Transposes are views: no weight is copied.
    pub(super) fn linear(&mut self, input: Matrix, layer: Affine) -> Matrix {
        let (backend, weight) = (self.backend, &self.weights[layer.weight]);
        let output =
            backend.linear(input.clone(), weight.clone(), self.weights[layer.bias].clone());
        self.record(move |gradient, gradients| {
            let [of_weight, of_bias] = backend.linear_gradients(input, gradient.clone());
            gradients.add(layer.weight, of_weight);
            gradients.add(layer.bias, of_bias);
            gradient.matmul(weight.clone())
        });
        output
    }

    pub(super) fn attention(
        &mut self,
        input: Matrix,
        kind: &'a dyn Attention,
        rate: f64,
    ) -> Matrix {
        let (rate, seed) = self.draw(rate).map_or((0.0, Seed(0)), |seed| (rate, seed));
        let (output, derivative) = kind.attend(input, rate, seed);
        self.record(move |gradient, _| derivative(gradient));
        output
    }

    pub(super) fn gelu(&mut self, input: Matrix) -> Matrix {
        let (backend, saved) = (self.backend, input.clone());
        self.record(move |gradient, _| backend.gelu_backward(saved, gradient));
        backend.gelu(input)
    }

    pub(super) fn layer_norm(&mut self, input: Matrix, layer: Affine, epsilon: f64) -> Matrix {
        let (backend, saved) = (self.backend, self.seed.map(|_| input.clone()));
        let (scale, shift) = (&self.weights[layer.weight], &self.weights[layer.bias]);
        let norm = Norm { scale, shift, epsilon };
        let (output, statistics) = backend.layer_norm(input, &norm);
        if let Some(input) = saved {
            self.record(move |gradient, gradients| {
                let of = backend.layer_norm_backward(input, &norm, statistics, gradient);
                gradients.add(layer.weight, of.scale);
                gradients.add(layer.bias, of.shift);
                of.input
            });
        }
        output
    }

    pub(super) fn dropout(&mut self, input: Matrix, rate: f64) -> Matrix {
        let Some(seed) = self.draw(rate) else { return input };
        let (output, derivative) = self.backend.dropout(input, rate, seed);
        self.record(move |gradient, _| derivative(gradient));
        output
    }

    /// `input + dropout(branch(input))`, with the branch in the back end's precision.
    pub(super) fn residual(
        &mut self,
        input: Matrix,
        rate: f64,
        branch: impl FnOnce(&mut Self, Matrix) -> Matrix,
    ) -> Matrix {
        let (backend, precision) = (self.backend, self.backend.precision());
        let (output, tape) = self.apart(|pass| {
            let output = branch(pass, input.clone().cast(precision));
            pass.record(move |gradient, _| gradient.cast(precision));
            pass.dropout(output, rate)
        });
        self.record(move |gradient, gradients| {
            let of_branch = rewind(tape, gradient.clone(), gradients);
            backend.add(gradient, of_branch)
        });
        backend.add(input, output)
    }

    /// `first(input) + second(input)`.
    pub(super) fn both(
        &mut self,
        input: Matrix,
        first: impl FnOnce(&mut Self, Matrix) -> Matrix,
        second: impl FnOnce(&mut Self, Matrix) -> Matrix,
    ) -> Matrix {
        let (first, first_tape) = self.apart(|pass| first(pass, input.clone()));
        let (second, second_tape) = self.apart(|pass| second(pass, input));
        self.record(move |gradient, gradients| {
            rewind(first_tape, gradient.clone(), gradients)
                + rewind(second_tape, gradient, gradients)
        });
        first + second
    }

    /// Runs a branch on a tape of its own.
    fn apart(&mut self, branch: impl FnOnce(&mut Self) -> Matrix) -> (Matrix, Vec<Entry<'a>>) {
        let start = self.tape.len();
        let output = branch(self);
        (output, self.tape.split_off(start))
    }
}

fn rewind(tape: Vec<Entry>, gradient: Matrix, gradients: &mut Gradients) -> Matrix {
    tape.into_iter().rev().fold(gradient, |gradient, derivative| derivative(gradient, gradients))
}
