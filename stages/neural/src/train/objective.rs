//! The loss of a batch, and its gradient.

use burn::tensor::activation::log_softmax;
use termflow_api::Result;

use super::{Train, examples::Examples};
use crate::{
    Seed,
    backend::{Backend, Matrix},
    heads::{HeadKind, Scene},
    model::{Batch, Gradients, Model, Network, Pass, passes},
    text::{Layer, Mark, Tags, Window},
};

pub struct Objective<'a> {
    settings: &'a Train,
    train: &'a Examples,
    backend: &'a dyn Backend,
    /// The position of the `tags` head, and each tag's share of the labelled words.
    prior: Option<(usize, Matrix)>,
}

/// What a whole batch holds, so that each of its passes gets its share of a mean.
struct Totals {
    examples: Vec<usize>,
    unlabelled_words: usize,
}

impl<'a> Objective<'a> {
    pub fn new(
        settings: &'a Train,
        train: &'a Examples,
        network: &Network,
        on: &'a dyn Backend,
    ) -> Self {
        let prior = settings.heads.iter().position(|&kind| kind == HeadKind::Tags).map(|head| {
            let tags = Tags { labels: &network.description.heads[head].labels };
            let mut counts = vec![0_usize; tags.count()];
            for window in &train.labelled {
                let spans = train.text.marks(Layer::Spans, window.sentence);
                tags.encode(spans, window.words.clone())
                    .into_iter()
                    .for_each(|tag| counts[tag] += 1);
            }
            let words = counts.iter().sum::<usize>() as f32;
            let shares = counts.iter().map(|&count| count as f32 / words).collect();
            (head, on.upload(shares, [1, tags.count()]))
        });
        Self { settings, train, backend: on, prior }
    }

    /// The sum of the heads' mean losses, and the gradients of the trained weights. `model` is
    /// rounded. A large batch takes several passes.
    pub fn evaluate(
        &self,
        model: &Model,
        batch: &[&Window],
        seed: Seed,
    ) -> Result<(Matrix, Vec<Matrix>)> {
        let network = &model.network;
        let (labelled, unlabelled): (Vec<&Window>, Vec<&Window>) =
            batch.iter().copied().partition(|window| self.train.is_labelled(window));
        let totals = Totals {
            examples: (0..network.heads.len())
                .map(|head| self.examples(network, head, &labelled))
                .collect(),
            unlabelled_words: word_count(unlabelled),
        };
        let mut loss = Matrix::zeros([1, 1], &self.backend.device());
        let mut gradients = Gradients::new(model.values.len());
        let passes = passes(batch.iter().copied(), self.backend.pieces_per_pass());
        for (index, mut windows) in passes.into_iter().enumerate() {
            windows.sort_by_key(|window| !self.train.is_labelled(window));
            if let Some(part) =
                self.pass(model, &windows, &totals, seed.child(index), &mut gradients)?
            {
                loss = loss + part;
            }
        }
        Ok((loss, gradients.finish(&model.values, network.first_trained)))
    }

    fn gold(&self, head: usize, window: &Window) -> &[Mark] {
        self.train.text.marks(self.settings.heads[head].layer(), window.sentence)
    }

    fn examples(&self, network: &Network, head: usize, windows: &[&Window]) -> usize {
        windows
            .iter()
            .map(|window| network.heads[head].examples(window, self.gold(head, window)))
            .sum()
    }

    /// The labelled windows come first. `None` if they hold nothing to learn from.
    fn pass(
        &self,
        model: &Model,
        windows: &[&Window],
        totals: &Totals,
        seed: Seed,
        gradients: &mut Gradients,
    ) -> Result<Option<Matrix>> {
        let (network, backend) = (&model.network, self.backend);
        backend.begin_pass(seed);
        let batch = Batch::new(model, windows, &self.train.text, backend);
        let frozen = network.first_trained > 0;
        let mut pass = match frozen {
            true => Pass::inference(backend, &model.values),
            false => Pass::training(backend, &model.values, seed.child(0)),
        };
        let tracked = |matrix: Matrix| matrix.autodiff().require_grad();
        let pieces = network.encode(&mut pass, &batch);
        let pieces = if frozen { pieces } else { tracked(pieces) };
        let mut weights = model.values[..network.first_of_heads].to_vec();
        weights.extend(model.values[network.first_of_heads..].iter().cloned().map(tracked));

        let (labelled, unlabelled) =
            windows.split_at(windows.partition_point(|window| self.train.is_labelled(window)));
        let rows = |windows: &[&Window]| windows.iter().map(|one| one.pieces.len()).sum::<usize>();
        let scene = |part: &'_ [&Window], first: usize| {
            let whole = part.len() == windows.len();
            let pieces =
                if whole { pieces.clone() } else { pieces.clone().narrow(0, first, rows(part)) };
            (pieces, Some((network.config.dropout.head, seed.child(1).child(first))))
        };
        let mut losses = Vec::new();
        if !labelled.is_empty() {
            let (pieces, dropout) = scene(labelled, 0);
            let scene = Scene::new(backend, &weights, labelled, pieces, dropout);
            for (index, head) in network.heads.iter().enumerate() {
                if self.examples(network, index, labelled) > 0 {
                    let gold: Vec<&[Mark]> =
                        labelled.iter().map(|one| self.gold(index, one)).collect();
                    losses.push(head.loss(&scene, &gold)? / totals.examples[index] as f64);
                }
            }
        }
        if let Some((head, shares)) = self.prior.as_ref().filter(|_| !unlabelled.is_empty()) {
            let (pieces, dropout) = scene(unlabelled, rows(labelled));
            let scene = Scene::new(backend, &weights, unlabelled, pieces, dropout);
            let share =
                word_count(unlabelled.iter().copied()) as f64 / totals.unlabelled_words as f64;
            let logits = network.heads[*head].word_logits(&scene);
            losses.extend(logits.map(|logits| self.adaptation(logits, shares) * share));
        }

        let Some(loss) = losses.into_iter().reduce(|sum, loss| sum + loss) else { return Ok(None) };
        let mut found = loss.backward();
        for (id, weight) in weights.iter().enumerate().skip(network.first_of_heads) {
            weight.grad_remove(&mut found).into_iter().for_each(|one| gradients.add(id, one));
        }
        if let Some(gradient) = pieces.grad_remove(&mut found) {
            pass.backward(gradient, gradients);
        }
        Ok(Some(loss.without_autodiff()))
    }

    /// The divergence of the words' mean tag distribution from `shares`, and their mean entropy.
    fn adaptation(&self, logits: Matrix, shares: &Matrix) -> Matrix {
        const TINY: f64 = 1e-9;
        let logarithms = log_softmax(logits, 1);
        let probabilities = logarithms.clone().exp();
        let ratios =
            (shares.clone() + TINY).log() - (probabilities.clone().mean_dim(0) + TINY).log();
        let divergence = (ratios * shares.clone()).sum_dim(1);
        let negative_entropy = (probabilities * logarithms).sum_dim(1).mean_dim(0);
        divergence * self.settings.prior_weight - negative_entropy * self.settings.entropy_weight
    }
}

pub fn word_count<'a>(windows: impl IntoIterator<Item = &'a Window>) -> usize {
    windows.into_iter().map(|window| window.words.len()).sum()
}
