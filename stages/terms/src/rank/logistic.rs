//! Logistic regression by Newton's method, which needs no learning rate and no seed.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sigmoid;

const MAX_STEPS: usize = 50;
/// Sums are taken over blocks of a fixed size, so that they are the same at any thread count.
const BLOCK_ROWS: usize = 8192;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Logistic {
    bias: f64,
    pub weights: Vec<f64>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Logistic {
    pub fn logit(&self, features: &[f64]) -> f64 {
        self.bias + dot(&self.weights, features)
    }

    /// Minimises the log loss plus `l2 / 2` times the squared weights of the standardised columns.
    pub fn fit(columns: &[Vec<f64>], labels: &[f64], l2: f64) -> Self {
        let count = labels.len() as f64;
        let scale = |column: &Vec<f64>| {
            let mean = column.iter().sum::<f64>() / count;
            let variance = column.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / count;
            // A constant column becomes 0, whatever rounding has left of its variance.
            let is_constant = column.iter().all(|&value| value == column[0]);
            (mean, if is_constant { f64::INFINITY } else { variance.sqrt() })
        };
        let scales: Vec<(f64, f64)> = columns.iter().map(scale).collect();
        let mut rows = Vec::with_capacity(labels.len() * (columns.len() + 1));
        for row in 0..labels.len() {
            let cells = columns.iter().zip(&scales);
            rows.extend(cells.map(|(column, (mean, spread))| (column[row] - mean) / spread));
            rows.push(1.0);
        }

        let mut weights = Problem { rows, labels, width: columns.len() + 1, l2 }.solve();
        let mut bias = weights.pop().unwrap_or_default();
        for (weight, (mean, spread)) in weights.iter_mut().zip(scales) {
            *weight /= spread;
            bias -= *weight * mean;
        }
        Self { bias, weights }
    }
}

struct Problem<'a> {
    /// One row after another. The last cell of each is 1, for the bias, which is not penalised.
    rows: Vec<f64>,
    labels: &'a [f64],
    width: usize,
    l2: f64,
}

impl Problem<'_> {
    fn solve(&self) -> Vec<f64> {
        let mut weights = vec![0.0; self.width];
        let mut loss = self.loss(&weights);
        for _ in 0..MAX_STEPS {
            let step = self.newton_step(&weights);
            // A full step can overshoot where a feature has outliers.
            let mut tries = (0..20).map(|halvings| {
                let moved =
                    weights.iter().zip(&step).map(|(at, by)| at - by * 0.5f64.powi(halvings));
                let moved: Vec<f64> = moved.collect();
                (self.loss(&moved), moved)
            });
            let Some((lower, moved)) = tries.find(|(next, _)| *next < loss) else { break };
            let gain = loss - lower;
            (loss, weights) = (lower, moved);
            if gain < 1e-9 * loss {
                break;
            }
        }
        weights
    }

    /// The element-wise sum of what `add` makes of each row and its label.
    fn sum(&self, length: usize, add: impl Fn(&mut [f64], &[f64], f64) + Sync) -> Vec<f64> {
        let blocks = self.rows.par_chunks(BLOCK_ROWS * self.width);
        let blocks = blocks.zip(self.labels.par_chunks(BLOCK_ROWS)).map(|(rows, labels)| {
            let mut sums = vec![0.0; length];
            rows.chunks(self.width)
                .zip(labels)
                .for_each(|(row, &label)| add(&mut sums, row, label));
            sums
        });
        let blocks: Vec<Vec<f64>> = blocks.collect();
        (0..length).map(|at| blocks.iter().map(|sums| sums[at]).sum()).collect()
    }

    fn loss(&self, weights: &[f64]) -> f64 {
        let loss = self.sum(1, |sum, row, label| {
            let logit = dot(weights, row);
            sum[0] += logit.max(0.0) + (-logit.abs()).exp().ln_1p() - label * logit;
        });
        let penalised = &weights[..self.width - 1];
        loss[0] + self.l2 / 2.0 * dot(penalised, penalised)
    }

    /// Solves `hessian * step = gradient` by elimination. The Hessian is positive definite, so no
    /// pivot is 0.
    fn newton_step(&self, weights: &[f64]) -> Vec<f64> {
        let width = self.width;
        // Each line holds a row of the Hessian's upper triangle, and then the gradient's element.
        let sums = self.sum(width * (width + 1), |sums, row, label| {
            let probability = sigmoid(dot(weights, row));
            for (at, line) in sums.chunks_mut(width + 1).enumerate() {
                let factor = probability * (1.0 - probability) * row[at];
                line[at..].iter_mut().zip(&row[at..]).for_each(|(sum, cell)| *sum += factor * cell);
                line[width] += (probability - label) * row[at];
            }
        });
        let mut lines: Vec<Vec<f64>> = sums.chunks(width + 1).map(<[f64]>::to_vec).collect();
        for (at, line) in lines.iter_mut().enumerate().take(width - 1) {
            line[at] += self.l2;
            line[width] += self.l2 * weights[at];
        }
        for at in 0..width {
            let pivot = lines[at].clone();
            for (below, line) in lines.iter_mut().enumerate().skip(at + 1) {
                let factor = pivot[below] / pivot[at];
                line.iter_mut().zip(&pivot).skip(below).for_each(|(cell, by)| *cell -= factor * by);
            }
        }
        let mut step = vec![0.0; width];
        for (at, line) in lines.iter().enumerate().rev() {
            step[at] = (line[width] - dot(&line[at + 1..width], &step[at + 1..])) / line[at];
        }
        step
    }
}
