//! Kernels over plain memory, for any back end that runs on the CPU. Work is cut into blocks of a
//! fixed size, so results do not depend on the number of threads.

use burn::tensor::bf16;
use rayon::prelude::*;

use super::Adamw;
use crate::Seed;

pub(super) const BLOCK: usize = 1 << 14;

/// Enough for a matrix product to run at full speed. A base model keeps 1 to 3 GB for these.
pub const PIECES_PER_PASS: usize = 2048;

/// A type in which a gradient may come.
pub trait Value: Copy + Sync {
    fn widened(self) -> f32;
}

impl Value for f32 {
    #[inline]
    fn widened(self) -> f32 {
        self
    }
}

impl Value for bf16 {
    /// `bf16::to_f32` branches on NaN, which keeps a loop from SIMD.
    #[inline]
    fn widened(self) -> f32 {
        f32::from_bits(u32::from(self.to_bits()) << 16)
    }
}

/// One pass over the arrays, since memory sets its speed. The gradient counts `clip` times, and
/// `rounded`, unless it is empty, gets the new weights.
pub fn adamw(
    [weight, mean, square]: [&mut [f32]; 3],
    rounded: &mut [bf16],
    gradient: &[impl Value],
    clip: f32,
    step: Adamw,
) {
    // Both bias corrections fold into the constants.
    let correction = |beta: f64| 1.0 - beta.powf(step.step as f64);
    let root_correction = correction(Adamw::BETA_2).sqrt();
    let size = (step.learning_rate * root_correction / correction(Adamw::BETA_1)) as f32;
    let (decay, epsilon) = (step.decay(), (Adamw::EPSILON * root_correction) as f32);
    let [mean_rate, square_rate] = [Adamw::BETA_1, Adamw::BETA_2].map(|beta| (1.0 - beta) as f32);
    let mut copies: Vec<&mut [bf16]> = rounded.chunks_mut(BLOCK).collect();
    copies.resize_with(weight.len().div_ceil(BLOCK), Default::default);
    let [weight, mean, square] = [weight, mean, square].map(|all| all.par_chunks_mut(BLOCK));
    let blocks = (weight, mean, square, gradient.par_chunks(BLOCK), copies).into_par_iter();
    blocks.for_each(move |(weight, mean, square, gradient, copy)| {
        for (((weight, mean), square), gradient) in
            weight.iter_mut().zip(mean).zip(square).zip(gradient)
        {
            let gradient = gradient.widened() * clip;
            *mean += mean_rate * (gradient - *mean);
            *square += square_rate * (gradient * gradient - *square);
            *weight = *weight * decay - size * *mean / (square.sqrt() + epsilon);
        }
        copy.iter_mut().zip(weight).for_each(|(copy, weight)| *copy = bf16::from_f32(*weight));
    });
}

pub fn sum_of_squares(values: &[impl Value]) -> f32 {
    let blocks = values.par_chunks(BLOCK).map(|block| sum_over(block, block, |a, b| a * b));
    blocks.collect::<Vec<f32>>().into_iter().map(f64::from).sum::<f64>() as f32
}

/// The sum of `term` over pairs, kept in separate lanes so that the compiler may use SIMD.
#[inline]
pub(super) fn sum_over<T: Value>(left: &[T], right: &[T], term: impl Fn(f32, f32) -> f32) -> f32 {
    const LANES: usize = 16;
    let term = |left: T, right: T| term(left.widened(), right.widened());
    let (left, left_rest) = left.as_chunks::<LANES>();
    let (right, right_rest) = right.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            lanes[lane] += term(left[lane], right[lane]);
        }
    }
    let rest = left_rest.iter().zip(right_rest).map(|(&left, &right)| term(left, right));
    lanes.into_iter().chain(rest).sum()
}

/// See [`Backend::dropout_mask`](super::Backend::dropout_mask). One 64-bit draw decides four values.
pub fn fill_dropout_mask(mask: &mut [f32], rate: f64, seed: Seed) {
    const DRAWS: usize = 64;
    let threshold = (rate * 65536.0).round() as u16;
    let kept = (1.0 / (1.0 - rate)) as f32;
    for (block, values) in mask.chunks_mut(4 * DRAWS).enumerate() {
        let draws: [u64; DRAWS] = std::array::from_fn(|draw| seed.child(block * DRAWS + draw).0);
        for (value, &draw) in values.iter_mut().zip(bytemuck::cast_slice::<u64, u16>(&draws)) {
            *value = if draw >= threshold { kept } else { 0.0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mask_drops_its_rate_and_keeps_the_mean() {
        let mut mask = vec![f32::NAN; 100_003];
        fill_dropout_mask(&mut mask, 0.2, Seed(7));
        let dropped = mask.iter().filter(|&&value| value == 0.0).count();
        // Four standard deviations of a binomial count.
        assert!(dropped.abs_diff(20_000) < 506, "{dropped}");
        assert!(mask.iter().all(|&value| value == 0.0 || value == 1.25));
    }
}
