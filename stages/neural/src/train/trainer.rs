//! The training loop.

use std::time::Instant;

use burn::tensor::activation::log_softmax;
use termflow_api::{Context, Error, Progress, Result};

use super::{
    Draw, Train,
    checkpoint::{Checkpoints, Position, State},
    examples::Examples,
    history::{Epoch, History},
    optimiser::{Moments, Schedule},
};
use crate::{
    backend::{Backend, Matrix, download, upload},
    model::{Gradients, Pass, Tagger, passes},
    text::{Tags, Window},
};

pub struct Trainer<'a> {
    settings: &'a Train,
    train: &'a Examples,
    dev: Option<&'a Examples>,
    tags: Tags<'a>,
    /// The tag of each word of `train`.
    targets: Vec<Vec<usize>>,
    steps_per_epoch: usize,
    schedule: Schedule<'a>,
    backend: &'a dyn Backend,
    context: &'a Context,
}

pub struct Fitted {
    /// As it was after the chosen epoch.
    pub tagger: Tagger,
    /// How far the embeddings that it never loaded had decayed by then.
    pub unseen_factor: f32,
    pub history: History,
}

impl<'a> Trainer<'a> {
    pub fn new(
        settings: &'a Train,
        train: &'a Examples,
        dev: Option<&'a Examples>,
        tags: Tags<'a>,
        backend: &'a dyn Backend,
        context: &'a Context,
    ) -> Self {
        let targets = train.targets(&tags, context);
        let steps_per_epoch = train.text.windows.len().div_ceil(settings.batch_size as usize);
        let schedule = Schedule { settings, steps: steps_per_epoch * settings.epochs as usize };
        Self { settings, train, dev, tags, targets, steps_per_epoch, schedule, backend, context }
    }

    pub fn fit(&self, tagger: Tagger, mut checkpoints: Checkpoints) -> Result<Fitted> {
        let mut state = self.start(tagger, &checkpoints);
        let (started, mut words) = (Instant::now(), 0);
        for epoch in state.position.history.0.len()..self.settings.epochs as usize {
            let order = self.settings.seed_for(Draw::Order).child(epoch);
            let batches = self.train.batches(self.settings.batch_size as usize, order);
            for batch in batches.iter().skip(state.position.step - epoch * self.steps_per_epoch) {
                let loss = self.step(&mut state, batch)?;
                checkpoints.save_if_due(&state)?;
                words += word_count(batch);
                self.context.progress(Progress {
                    step: state.position.step as u64,
                    steps: self.schedule.steps as u64,
                    loss: Some(loss),
                    tokens_per_second: Some(words as f64 / started.elapsed().as_secs_f64()),
                });
            }
            self.finish_epoch(&mut state)?;
        }
        let State { position: Position { history, .. }, mut tagger, best, .. } = state;
        if !best.is_empty() {
            tagger.values = best;
        }
        let unseen_factor = self.schedule.unseen_factor(history.chosen() * self.steps_per_epoch);
        Ok(Fitted { tagger, unseen_factor, history })
    }

    fn start(&self, tagger: Tagger, checkpoints: &Checkpoints) -> State {
        if let Some(state) = checkpoints.load(&tagger) {
            let (step, steps) = (state.position.step, self.schedule.steps);
            self.context.note(format!("resumed from a checkpoint at step {step} of {steps}"));
            return state;
        }
        if checkpoints.exists() {
            self.context.note("the checkpoint is damaged, so training starts again");
        }
        let moments = Moments::zeros(&tagger.values);
        State { position: Position::default(), tagger, moments, best: Vec::new() }
    }

    /// Returns the batch's loss. Reading it, at the very end, is the only wait for a result.
    fn step(&self, state: &mut State, batch: &[&Window]) -> Result<f64> {
        let State { position, tagger, moments, .. } = state;
        let (loss, gradients) = self.loss_and_gradients(tagger, batch, position.step);
        let norm = moments.update(tagger, gradients, &self.schedule, position.step, self.backend);
        let measures = download(&Matrix::cat(vec![loss, norm], 0))?;
        position.step += 1;
        if !measures.iter().all(|value| value.is_finite()) {
            return Err(Error::input(format!(
                "training diverged: the loss or its gradient is not finite at step {}",
                position.step
            ))
            .hint("lower `learning_rate` and `head_learning_rate`"));
        }
        let loss = f64::from(measures[0]);
        position.epoch_loss += loss;
        Ok(loss)
    }

    /// The mean cross-entropy over the batch's words. A large batch takes several passes.
    fn loss_and_gradients(
        &self,
        tagger: &Tagger,
        batch: &[&Window],
        step: usize,
    ) -> (Matrix, Vec<Matrix>) {
        let seed = self.settings.seed_for(Draw::Dropout).child(step);
        let per_word = 1.0 / word_count(batch) as f64;
        let mut loss = Matrix::zeros([1, 1], &self.backend.device());
        let mut gradients = Gradients::new(tagger.values.len());
        let passes = passes(batch.iter().copied(), self.backend.pieces_per_pass());
        for (index, windows) in passes.iter().enumerate() {
            let (packed, targets) = (tagger.batch(windows, self.backend), self.one_hot(windows));
            let mut pass = Pass::training(self.backend, &tagger.values, seed.child(index));
            let logarithms = log_softmax(tagger.network.logits(&mut pass, &packed), 1);
            loss = loss - (logarithms.clone() * targets.clone()).sum_dim(1).sum_dim(0) * per_word;
            pass.backward((logarithms.exp() - targets) * per_word, &mut gradients);
        }
        (loss, gradients.finish(&tagger.values))
    }

    fn one_hot(&self, windows: &[&Window]) -> Matrix {
        let count = self.tags.count();
        let targets =
            windows.iter().flat_map(|window| &self.targets[window.sentence][window.words.clone()]);
        let rows = targets.flat_map(|&target| (0..count).map(move |tag| f32::from(tag == target)));
        upload(rows.collect(), [word_count(windows), count], &self.backend.device())
    }

    fn finish_epoch(&self, state: &mut State) -> Result<()> {
        let State { position: Position { epoch_loss, history, .. }, tagger, best, .. } = state;
        let loss = std::mem::take(epoch_loss) / self.steps_per_epoch as f64;
        let score = |dev: &Examples| {
            let frozen = tagger.clone().frozen(self.backend);
            let predicted = frozen.tag(&dev.text, &self.tags, self.backend);
            predicted.map(|predicted| self.settings.dev_metric.score(dev, &predicted))
        };
        let dev = self.dev.map(score).transpose()?;
        history.0.push(Epoch { loss, dev });
        let epoch = history.0.len();
        let mut note = format!("epoch {epoch} of {}: loss {loss:.4}", self.settings.epochs);
        if let Some(dev) = dev {
            note += &format!(
                ", dev precision {:.1}, recall {:.1}, F1 {:.1}",
                dev.precision, dev.recall, dev.f1
            );
            if history.chosen() == epoch {
                best.clone_from(&tagger.values);
            }
        }
        self.context.note(note);
        Ok(())
    }
}

fn word_count(windows: &[&Window]) -> usize {
    windows.iter().map(|window| window.words.len()).sum()
}
