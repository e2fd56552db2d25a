//! AdamW with gradient clipping and a linear schedule, as PyTorch computes them.

use std::mem::take;

use burn::tensor::FloatDType;

use super::Train;
use crate::{
    backend::{Adamw, AdamwState, Backend, Matrix},
    model::{EncoderUse, Model},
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

    fn adamw(&self, step: usize, in_head: bool, decays: bool) -> Adamw {
        let Train { learning_rate, head_learning_rate, weight_decay, encoder_use, .. } =
            *self.settings;
        let pretrained = !in_head && encoder_use != EncoderUse::None;
        let peak = if pretrained { learning_rate } else { head_learning_rate };
        let weight_decay = if decays { weight_decay } else { 0.0 };
        Adamw { step: step + 1, learning_rate: peak * self.share(step), weight_decay }
    }

    /// What the first `steps` steps make of an embedding that never has a gradient: AdamW only
    /// decays it. The factors are rounded as the kernels round them.
    pub fn unseen_factor(&self, steps: usize) -> f32 {
        let steps = if self.settings.encoder_use == EncoderUse::Frozen { 0 } else { steps };
        (0..steps).map(|step| f64::from(self.adamw(step, false, true).decay())).product::<f64>()
            as f32
    }
}

/// The projections in a precision below f32, beside the weights that the optimiser updates.
pub struct Copies(Vec<Option<Matrix>>);

impl Copies {
    pub fn of(model: &Model, precision: FloatDType) -> Self {
        let weights = model.values.iter().zip(&model.network.weights);
        let copies = weights.map(|(value, weight)| {
            let is_rounded = weight.projects && precision != FloatDType::F32;
            is_rounded.then(|| value.clone().cast(precision))
        });
        Self(copies.collect())
    }

    pub fn rounded(&self, model: &Model) -> Model {
        let mut rounded = model.clone();
        for (value, copy) in rounded.values.iter_mut().zip(&self.0) {
            copy.iter().for_each(|copy| value.clone_from(copy));
        }
        rounded
    }
}

/// The running means of each trained weight's gradient, and of its square.
pub struct Moments {
    pub means: Vec<Matrix>,
    pub squares: Vec<Matrix>,
}

impl Moments {
    pub fn zeros(model: &Model) -> Self {
        let trained = &model.values[model.network.first_trained..];
        let zeros = || trained.iter().map(Matrix::zeros_like).collect();
        Self { means: zeros(), squares: zeros() }
    }

    /// Updates the weights and their copies in place, and returns the gradient's norm without waiting for it.
    pub fn update(
        &mut self,
        model: &mut Model,
        copies: &mut Copies,
        gradients: Vec<Matrix>,
        schedule: &Schedule,
        step: usize,
        backend: &dyn Backend,
    ) -> Matrix {
        let norm = backend.sum_of_squares(&gradients).sqrt();
        let divisor = match schedule.settings.clip_norm {
            0.0 => norm.ones_like(),
            limit => ((norm.clone() + 1e-6) / limit).clamp_min(1.0),
        };
        let network = &model.network;
        let moments = take(&mut self.means).into_iter().zip(take(&mut self.squares));
        let first = network.first_trained;
        let weights = model.values.drain(first..).zip(copies.0.drain(first..));
        let state =
            |((weight, rounded), (mean, square))| AdamwState { weight, mean, square, rounded };
        let states = weights.zip(moments).map(state);

        // Weights that take the same step are updated in one call.
        let mut groups: Vec<(Adamw, Vec<usize>, Vec<_>)> = Vec::new();
        for (id, update) in (first..).zip(states.zip(gradients)) {
            let adamw =
                schedule.adamw(step, id >= network.first_of_heads, network.weights[id].decays());
            match groups.iter_mut().find(|group| group.0 == adamw) {
                Some((_, ids, updates)) => {
                    ids.push(id);
                    updates.push(update);
                }
                None => groups.push((adamw, vec![id], vec![update])),
            }
        }
        let mut updated = Vec::new();
        for (adamw, ids, updates) in groups {
            updated.extend(ids.into_iter().zip(backend.adamw(updates, divisor.clone(), adamw)));
        }
        updated.sort_by_key(|(id, _)| *id);
        for (_, state) in updated {
            model.values.push(state.weight);
            copies.0.push(state.rounded);
            self.means.push(state.mean);
            self.squares.push(state.square);
        }
        norm
    }
}
