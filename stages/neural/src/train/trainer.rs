//! The training loop.

use std::{mem::take, time::Instant};

use termflow_api::{Context, Error, Progress, Result};

use super::{
    Draw, Train,
    checkpoint::{Checkpoints, Position, State},
    dev::Dev,
    examples::Examples,
    history::{Epoch, History},
    objective::{Objective, word_count},
    optimiser::{Copies, Moments, Schedule},
};
use crate::{
    backend::{Backend, Matrix, download},
    model::Model,
};

pub struct Trainer<'a> {
    settings: &'a Train,
    train: &'a Examples,
    dev: Option<&'a Dev<'a>>,
    steps_per_epoch: usize,
    schedule: Schedule<'a>,
    backend: &'a dyn Backend,
    context: &'a Context,
}

pub struct Fitted {
    /// As it was after the chosen epoch.
    pub model: Model,
    /// How far the embeddings that it never loaded had decayed by then.
    pub unseen_factor: f32,
    pub history: History,
}

impl<'a> Trainer<'a> {
    pub fn new(
        settings: &'a Train,
        train: &'a Examples,
        dev: Option<&'a Dev<'a>>,
        backend: &'a dyn Backend,
        context: &'a Context,
    ) -> Self {
        let steps_per_epoch = train.labelled.len().div_ceil(settings.batch_size as usize);
        let schedule = Schedule { settings, steps: steps_per_epoch * settings.epochs as usize };
        Self { settings, train, dev, steps_per_epoch, schedule, backend, context }
    }

    pub fn fit(&self, model: Model, mut checkpoints: Checkpoints) -> Result<Fitted> {
        let objective = Objective::new(self.settings, self.train, &model.network, self.backend);
        let mut state = self.start(model, &checkpoints);
        let mut copies = Copies::of(&state.model, self.backend.precision());
        let (started, mut words) = (Instant::now(), 0);
        for epoch in state.position.history.0.len()..self.settings.epochs as usize {
            let batches = self.train.batches(self.settings, epoch);
            let remaining = &batches[state.position.step - epoch * self.steps_per_epoch..];
            for stretch in remaining.chunks(self.backend.steps_between_reads()) {
                let mut measures = Vec::new();
                for batch in stretch {
                    let State { position: Position { step, .. }, model, moments, .. } = &mut state;
                    let seed = self.settings.seed_for(Draw::Dropout).child(*step);
                    let (loss, gradients) =
                        objective.evaluate(&copies.rounded(model), batch, seed)?;
                    let Self { schedule, backend, .. } = self;
                    let norm =
                        moments.update(model, &mut copies, gradients, schedule, *step, *backend);
                    measures.extend([loss, norm]);
                    *step += 1;
                    words += word_count(batch.iter().copied());
                }
                let loss = read_losses(measures, &mut state.position)?;
                checkpoints.save_if_due(&state)?;
                self.context.progress(Progress {
                    step: state.position.step as u64,
                    steps: self.schedule.steps as u64,
                    loss: Some(loss),
                    tokens_per_second: Some(words as f64 / started.elapsed().as_secs_f64()),
                });
            }
            self.finish_epoch(&mut state, &copies)?;
        }
        let State { position: Position { history, .. }, mut model, best, .. } = state;
        if !best.is_empty() {
            model.values = best;
        }
        let unseen_factor = self.schedule.unseen_factor(history.chosen() * self.steps_per_epoch);
        Ok(Fitted { model, unseen_factor, history })
    }

    fn start(&self, model: Model, checkpoints: &Checkpoints) -> State {
        if let Some(state) = checkpoints.load(&model, self.backend) {
            let (step, steps) = (state.position.step, self.schedule.steps);
            self.context.note(format!("resumed from a checkpoint at step {step} of {steps}"));
            return state;
        }
        if checkpoints.exists() {
            self.context.note("the checkpoint is damaged, so training starts again");
        }
        let moments = Moments::zeros(&model);
        State { position: Position::default(), model, moments, best: Vec::new() }
    }

    fn finish_epoch(&self, state: &mut State, copies: &Copies) -> Result<()> {
        let State { position: Position { epoch_loss, history, .. }, model, best, .. } = state;
        let loss = take(epoch_loss) / self.steps_per_epoch as f64;
        let dev =
            self.dev.map(|dev| dev.score(&copies.rounded(model), self.backend)).transpose()?;
        history.0.push(Epoch { loss, dev });
        let epoch = history.0.len();
        let mut note = format!("epoch {epoch} of {}: loss {loss:.4}", self.settings.epochs);
        if let Some(dev) = dev {
            note += &format!(
                ", dev precision {:.1}, recall {:.1}, F1 {:.1}",
                dev.precision, dev.recall, dev.f1
            );
            if history.chosen() == epoch {
                best.clone_from(&model.values);
            }
        }
        self.context.note(note);
        Ok(())
    }
}

/// Waits for the loss and the gradient's norm of the latest steps, and gives their mean loss.
fn read_losses(measures: Vec<Matrix>, position: &mut Position) -> Result<f64> {
    let measures = download(&Matrix::cat(measures, 0))?;
    let steps = measures.len() / 2;
    if let Some(at) = measures.iter().position(|value| !value.is_finite()) {
        return Err(Error::input(format!(
            "training diverged: the loss or its gradient is not finite at step {}",
            position.step - steps + at / 2 + 1
        ))
        .hint("lower `learning_rate` and `head_learning_rate`"));
    }
    let sum: f64 = measures.iter().step_by(2).map(|&loss| f64::from(loss)).sum();
    position.epoch_loss += sum;
    Ok(sum / steps as f64)
}
