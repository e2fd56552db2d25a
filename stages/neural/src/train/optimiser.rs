//! AdamW with gradient clipping and a linear schedule, as PyTorch computes them.

use std::mem::take;

use super::Train;
use crate::{
    backend::{Adamw, AdamwState, Backend, Matrix},
    model::{Tagger, Weight},
};

pub struct Schedule<'a> {
    pub settings: &'a Train,
    pub steps: usize,
}

impl Schedule<'_> {
    /// The share of the peak rates that applies at `step`, counted from 0. It is never 0.
    fn share(&self, step: usize) -> f64 {
        let warmup = (self.settings.warmup * self.steps as f64).round() as usize;
        if step < warmup {
            (step + 1) as f64 / warmup as f64
        } else {
            (self.steps - step) as f64 / (self.steps - warmup) as f64
        }
    }

    fn adamw(&self, step: usize, weight: &Weight) -> Adamw {
        let Train { learning_rate, head_learning_rate, weight_decay, .. } = *self.settings;
        let peak = if weight.in_head { head_learning_rate } else { learning_rate };
        Adamw::new(step, peak * self.share(step), if weight.decays() { weight_decay } else { 0.0 })
    }

    /// What the first `steps` steps make of an embedding that never has a gradient: AdamW only
    /// decays it. The factors are rounded as the kernels round them.
    pub fn unseen_factor(&self, steps: usize) -> f32 {
        let Train { learning_rate, weight_decay, .. } = *self.settings;
        let decay = |step| Adamw::new(step, learning_rate * self.share(step), weight_decay).decay;
        (0..steps).map(|step| f64::from(decay(step) as f32)).product::<f64>() as f32
    }
}

/// The running means of each weight's gradient, and of its square.
pub struct Moments {
    pub means: Vec<Matrix>,
    pub squares: Vec<Matrix>,
}

impl Moments {
    pub fn zeros(weights: &[Matrix]) -> Self {
        let zeros = || weights.iter().map(Matrix::zeros_like).collect();
        Self { means: zeros(), squares: zeros() }
    }

    /// Updates the weights in place, and returns the gradient's norm without waiting for it.
    pub fn update(
        &mut self,
        tagger: &mut Tagger,
        gradients: Vec<Matrix>,
        schedule: &Schedule,
        step: usize,
        backend: &dyn Backend,
    ) -> Matrix {
        let sums = gradients.iter().map(|gradient| backend.sum_of_squares(gradient.clone()));
        let norm = Matrix::cat(sums.collect(), 0).sum_dim(0).sqrt();
        let clip = match schedule.settings.clip_norm {
            0.0 => norm.ones_like(),
            limit => ((norm.clone() + 1e-6).recip() * limit).clamp_max(1.0),
        };
        let moments = take(&mut self.means).into_iter().zip(take(&mut self.squares));
        let states = take(&mut tagger.values).into_iter().zip(moments);
        for (((weight, (mean, square)), gradient), role) in
            states.zip(gradients).zip(&tagger.network.weights)
        {
            let state = AdamwState { weight, mean, square };
            let state = backend.adamw(state, gradient, clip.clone(), schedule.adamw(step, role));
            tagger.values.push(state.weight);
            self.means.push(state.mean);
            self.squares.push(state.square);
        }
        norm
    }
}
