//! GELU without branches or library calls, so that loops over it compile to SIMD.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, LN_2, LOG2_E};

#[inline(always)]
pub fn value(x: f32) -> f32 {
    x * normal(x).0
}

#[inline(always)]
pub fn slope(x: f32) -> f32 {
    let (cumulative, density) = normal(x);
    cumulative + x * density
}

/// The standard normal's distribution function (Abramowitz and Stegun 7.1.26) and its density.
#[inline(always)]
fn normal(x: f32) -> (f32, f32) {
    let bell = exp_of_negative(-0.5 * x * x);
    let t = 1.0 / (1.0 + 0.327_591_1 * FRAC_1_SQRT_2 * x.abs());
    let series = horner(t, [1.061_405_4, -1.453_152_1, 1.421_413_8, -0.284_496_72, 0.254_829_6]);
    let tail = 0.5 * t * series * bell;
    (if x < 0.0 { tail } else { 1.0 - tail }, 0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2 * bell)
}

#[inline(always)]
fn exp_of_negative(x: f32) -> f32 {
    // Adding this rounds to an integer, which lands in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    // The floor keeps later products clear of subnormal numbers, which some CPUs are slow at.
    let x = if x < -40.0 { -40.0 } else { x };
    let shifted = x * LOG2_E + ROUNDER;
    let rest = x - (shifted - ROUNDER) * LN_2;
    let power_of_two = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    power_of_two * horner(rest, [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0])
}

#[inline(always)]
fn horner<const N: usize>(x: f32, highest_first: [f32; N]) -> f32 {
    highest_first[1..].iter().fold(highest_first[0], |sum, coefficient| sum * x + coefficient)
}

#[cfg(test)]
mod tests {
    #[test]
    fn follows_the_normal_table() {
        // x, the distribution function and the density.
        for (x, cumulative, density) in [
            (-30.0, 0.0, 0.0),
            (-2.0, 0.022_750_132, 0.053_990_967),
            (0.0, 0.5, 0.398_942_3),
            (1.0, 0.841_344_8, 0.241_970_72),
            (30.0, 1.0, 0.0),
        ] {
            assert!((super::value(x) - x * cumulative).abs() < 5e-7, "{x}");
            assert!((super::slope(x) - (cumulative + x * density)).abs() < 5e-7, "{x}");
        }
    }
}
