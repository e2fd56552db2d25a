//! burn's pure-Rust back end, with fused kernels over its buffers.

use burn::{
    backend::{self, flex::FlexTensor},
    tensor::{DType, Device, FloatDType, TensorData, bf16, f16},
};
use rayon::prelude::*;

use super::{
    Adamw, AdamwState, Backend, Matrix, Norm, NormGradients, gelu,
    host::{self, BLOCK, sum_over},
};
use crate::Seed;

const ROWS_PER_BLOCK: usize = 32;

pub struct Flex;

impl Backend for Flex {
    fn name(&self) -> String {
        "flex cpu f32".to_owned()
    }

    fn device(&self) -> Device {
        Device::flex()
    }

    fn precision(&self) -> FloatDType {
        FloatDType::F32
    }

    fn upload_stored(&self, bytes: &[u8], stored: FloatDType, shape: [usize; 2]) -> Matrix {
        // Bytes alone would not be aligned for wider values.
        let data = match stored {
            FloatDType::F16 => TensorData::new(values_of(bytes, f16::from_le_bytes), shape),
            FloatDType::BF16 => TensorData::new(values_of(bytes, bf16::from_le_bytes), shape),
            _ => TensorData::new(values_of(bytes, f32::from_le_bytes), shape),
        };
        Matrix::from_data(data, (&self.device(), DType::from(stored)))
    }

    fn gelu(&self, input: Matrix) -> Matrix {
        let mut buffer = Buffer::of(input);
        buffer.values_mut().par_chunks_mut(BLOCK).for_each(|block| {
            block.iter_mut().for_each(|value| *value = gelu::value(*value));
        });
        buffer.into_matrix()
    }

    fn gelu_backward(&self, input: Matrix, gradient: Matrix) -> Matrix {
        let (input, mut gradient) = (Buffer::of(input), Buffer::of(gradient));
        let blocks = gradient.values_mut().par_chunks_mut(BLOCK);
        blocks.zip(input.values().par_chunks(BLOCK)).for_each(|(gradient, input)| {
            gradient.iter_mut().zip(input).for_each(|(value, &at)| *value *= gelu::slope(at));
        });
        gradient.into_matrix()
    }

    fn layer_norm(&self, input: Matrix, norm: &Norm) -> (Matrix, Vec<Matrix>) {
        let epsilon = norm.epsilon;
        let [mut buffer, scale, shift] =
            [input, norm.scale.clone(), norm.shift.clone()].map(Buffer::of);
        let (scale, shift) = (scale.values(), shift.values());
        let rows = buffer.values_mut().par_chunks_mut(scale.len());
        rows.with_min_len(ROWS_PER_BLOCK).for_each(|row| {
            standardise(row, epsilon);
            for ((value, scale), shift) in row.iter_mut().zip(scale).zip(shift) {
                *value = *value * scale + shift;
            }
        });
        (buffer.into_matrix(), Vec::new())
    }

    fn layer_norm_backward(
        &self,
        input: Matrix,
        norm: &Norm,
        _statistics: Vec<Matrix>,
        gradient: Matrix,
    ) -> NormGradients {
        let (scale, epsilon) = (norm.scale.clone(), norm.epsilon);
        let shift = gradient.clone().sum_dim(0);
        let [mut input, scale, mut gradient] = [input, scale, gradient].map(Buffer::of);
        let (scale, width) = (scale.values(), scale.values().len());
        let block = width * ROWS_PER_BLOCK;
        let blocks = input.values_mut().par_chunks_mut(block);
        let blocks = blocks.zip(gradient.values_mut().par_chunks_mut(block));
        let scale_by_block: Vec<Vec<f32>> = blocks
            .map(|(inputs, gradients)| {
                let mut of_scale = vec![0.0; width];
                for (input, gradient) in inputs.chunks_mut(width).zip(gradients.chunks_mut(width)) {
                    norm_row_backward(input, scale, epsilon, gradient, &mut of_scale);
                }
                of_scale
            })
            .collect();
        let scale = self.upload(scale_by_block.concat(), [scale_by_block.len(), width]);
        NormGradients { input: gradient.into_matrix(), scale: scale.sum_dim(0), shift }
    }

    fn dropout_mask(&self, shape: [usize; 2], rate: f64, seed: Seed) -> Matrix {
        let mut mask = vec![0.0; shape[0] * shape[1]];
        host::fill_dropout_mask(&mut mask, rate, seed);
        self.upload(mask, shape)
    }

    fn sum_of_squares(&self, matrices: &[Matrix]) -> Matrix {
        let sum = |matrix: &Matrix| host::sum_of_squares(Buffer::of(matrix.clone()).values());
        self.upload(vec![matrices.iter().map(sum).sum()], [1, 1])
    }

    fn adamw(
        &self,
        updates: Vec<(AdamwState, Matrix)>,
        divisor: Matrix,
        step: Adamw,
    ) -> Vec<AdamwState> {
        let clip = Buffer::of(divisor).values()[0].recip();
        let update = |(state, gradient): (AdamwState, Matrix)| {
            let mut buffers = [state.weight, state.mean, state.square].map(Buffer::of);
            let values = buffers.each_mut().map(Buffer::values_mut);
            host::adamw(values, &mut [], Buffer::of(gradient).values(), clip, step);
            let [weight, mean, square] = buffers.map(Buffer::into_matrix);
            AdamwState { weight, mean, square, rounded: None }
        };
        updates.into_iter().map(update).collect()
    }
}

fn values_of<T, const N: usize>(bytes: &[u8], read: impl Fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().copied().map(read).collect()
}

/// Gives `row` mean 0 and variance 1, and returns the factor that took.
fn standardise(row: &mut [f32], epsilon: f64) -> f32 {
    let width = row.len() as f32;
    let mean = sum_over(row, row, |value, _| value) / width;
    let variance = sum_over(row, row, |value, _| (value - mean) * (value - mean)) / width;
    let factor = (variance + epsilon as f32).sqrt().recip();
    row.iter_mut().for_each(|value| *value = (*value - mean) * factor);
    factor
}

/// Turns the output's `gradient` into the input's, and adds the scale's to `of_scale`.
fn norm_row_backward(
    input: &mut [f32],
    scale: &[f32],
    epsilon: f64,
    gradient: &mut [f32],
    of_scale: &mut [f32],
) {
    let factor = standardise(input, epsilon);
    for (((gradient, standard), scale), of_scale) in
        gradient.iter_mut().zip(&*input).zip(scale).zip(of_scale)
    {
        *of_scale += *gradient * standard;
        *gradient *= scale;
    }
    let width = input.len() as f32;
    let mean = sum_over(gradient, input, |gradient, _| gradient) / width;
    let along = sum_over(gradient, input, |gradient, standard| gradient * standard) / width;
    for (gradient, standard) in gradient.iter_mut().zip(&*input) {
        *gradient = (*gradient - mean - standard * along) * factor;
    }
}

/// A matrix's values, row by row. Writing copies them first if another tensor shares them.
struct Buffer(FlexTensor);

impl Buffer {
    fn of(matrix: Matrix) -> Self {
        let tensor = matrix.try_into_primitive::<backend::Flex>();
        Self(tensor.expect("a back end is given its own tensors").to_contiguous())
    }

    fn values(&self) -> &[f32] {
        &self.0.storage()[..self.0.layout().num_elements()]
    }

    fn values_mut(&mut self) -> &mut [f32] {
        let length = self.0.layout().num_elements();
        &mut self.0.storage_mut()[..length]
    }

    fn into_matrix(self) -> Matrix {
        Matrix::from_primitive::<backend::Flex>(self.0)
    }
}
