//! Operations of a [`Backend`](super::Backend) as burn's own compose them, for devices that have
//! nothing faster.

use burn::tensor::FloatDType;

use super::{Derivative, Matrix};

pub fn linear_gradients(input: Matrix, gradient: Matrix) -> [Matrix; 2] {
    let of_weight = gradient.clone().transpose().matmul(input);
    [of_weight, gradient.sum_dim(0)].map(|gradient| gradient.cast(FloatDType::F32))
}

pub fn add(sum: Matrix, term: Matrix) -> Matrix {
    term.cast(FloatDType::F32) + sum
}

pub fn masked(input: Matrix, mask: Matrix) -> (Matrix, Derivative<'static>) {
    let output = input.cast(FloatDType::F32) * mask.clone();
    (output, Box::new(move |gradient| mask * gradient.cast(FloatDType::F32)))
}
