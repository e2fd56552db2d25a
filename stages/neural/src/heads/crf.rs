//! The biLSTM-CRF of Hazem et al. (2022), with its sizes.

use burn::tensor::{
    Tensor,
    activation::{relu, sigmoid},
};
use termflow_api::Result;

use super::{Head, Scene, lattice::Lattice, scene::read};
use crate::{
    backend::{Matrix, download},
    model::{Affine, Start, WeightId, WeightList},
    text::{Found, Mark, Tags},
};

const UNITS: usize = 150;
const HIDDEN: usize = 100;
/// Input, forget, output and candidate.
const GATES: usize = 4 * UNITS;

pub struct LstmCrf {
    labels: Vec<String>,
    /// The forward direction's gates, then the backward one's.
    input: Affine,
    recurrent: WeightId,
    hidden: Affine,
    emissions: Affine,
    /// See [`Lattice::transitions`].
    transitions: WeightId,
}

impl LstmCrf {
    pub fn new(list: &mut WeightList, width: usize, labels: Vec<String>) -> Self {
        let tags = Tags { labels: &labels }.count();
        let named = |name: &str| vec![format!("crf.{name}.weight")];
        Self {
            input: list.linear("crf.input", width, 2 * GATES),
            recurrent: list.add(
                named("recurrent"),
                &[2 * UNITS, GATES],
                Start::Uniform { inputs: UNITS },
            ),
            hidden: list.linear("crf.hidden", 2 * UNITS, HIDDEN),
            emissions: list.linear("crf.emissions", HIDDEN, tags),
            transitions: list.add(
                named("transitions"),
                &[tags + 1, tags + 1],
                Start::Constant(0.0),
            ),
            labels,
        }
    }

    /// Both directions advance together. Each reads its window from its own end, so padding always
    /// comes last and needs no mask.
    fn lstm(&self, scene: &Scene) -> Matrix {
        let windows: Vec<(usize, usize)> =
            scene.first_words().map(|(window, first)| (first, window.words.len())).collect();
        let (count, steps) = (windows.len(), windows.iter().map(|one| one.1).max().unwrap_or(0));
        let word_at = |step: usize, direction: usize, (first, length): (usize, usize)| {
            let step = step.min(length - 1);
            first + if direction == 0 { step } else { length - 1 - step }
        };
        let order = (0..steps * 2 * count).map(|at| {
            let (step, direction) = (at / (2 * count), at / count % 2);
            2 * word_at(step, direction, windows[at % count]) + direction
        });
        let order = scene.backend.indices(order);
        let inputs =
            scene.linear(scene.dropout(scene.words()), self.input).reshape([-1, GATES as i32]);
        let recurrent = scene.weights[self.recurrent].clone().reshape([2, UNITS, GATES]);

        let mut outputs: Vec<Tensor<3>> = Vec::with_capacity(steps);
        let mut memory: Option<Tensor<3>> = None;
        for step in 0..steps {
            let rows = order.clone().narrow(0, step * 2 * count, 2 * count);
            let mut gates = inputs.clone().select(0, rows).reshape([2, count, GATES]);
            if let Some(previous) = outputs.last() {
                gates = gates + previous.clone().matmul(recurrent.clone());
            }
            let opened = sigmoid(gates.clone().narrow(2, 0, 3 * UNITS));
            let [input, forget, output] =
                [0, 1, 2].map(|gate| opened.clone().narrow(2, gate * UNITS, UNITS));
            let written = input * gates.narrow(2, 3 * UNITS, UNITS).tanh();
            let kept = memory
                .into_iter()
                .fold(written, |written, memory| written + forget.clone() * memory);
            outputs.push(output * kept.clone().tanh());
            memory = Some(kept);
        }
        let rows = windows.iter().enumerate().flat_map(|(window, &(_, length))| {
            let row = move |step: usize, direction: usize| (step * 2 + direction) * count + window;
            (0..length).flat_map(move |word| [row(word, 0), row(length - 1 - word, 1)])
        });
        let outputs = Tensor::cat(outputs, 0).reshape([-1, UNITS as i32]);
        scene.rows(outputs, rows).reshape([-1, 2 * UNITS as i32])
    }

    fn emissions(&self, scene: &Scene) -> Matrix {
        scene.linear(relu(scene.linear(self.lstm(scene), self.hidden)), self.emissions)
    }

    fn lattices<'a>(
        &self,
        scene: &Scene,
        emissions: &'a [f32],
        transitions: &'a [f32],
    ) -> Vec<Lattice<'a>> {
        let tags = Tags { labels: &self.labels }.count();
        let own = |first: usize, words: usize| &emissions[first * tags..][..words * tags];
        let windows = scene.first_words().map(|(window, first)| own(first, window.words.len()));
        windows.map(|emissions| Lattice { tags, emissions, transitions }).collect()
    }
}

impl Head for LstmCrf {
    fn loss(&self, scene: &Scene, gold: &[&[Mark]]) -> Result<Matrix> {
        let (emissions, transitions) =
            (self.emissions(scene), scene.weights[self.transitions].clone());
        let values = [download(&emissions)?, download(&transitions)?];
        let (mut of_emissions, mut of_transitions) = (Vec::new(), vec![0.0; values[1].len()]);
        let mut loss = 0.0;
        let lattices = self.lattices(scene, &values[0], &values[1]);
        for ((lattice, window), spans) in lattices.iter().zip(scene.windows).zip(gold) {
            let path = Tags { labels: &self.labels }.encode(spans, window.words.clone());
            loss += lattice.loss(&path, &mut of_emissions, &mut of_transitions);
        }
        // The lattices gave the gradients, so autodiff gets a linear function that has them.
        let along = |scores: Matrix, gradient| {
            let gradient = scene.backend.upload(gradient, scores.dims());
            (scores * gradient).sum().unsqueeze::<2>()
        };
        let linear = along(emissions, of_emissions) + along(transitions, of_transitions);
        Ok(linear.clone() - linear.without_autodiff() + loss)
    }

    /// Each word's tag on the best path.
    fn propose(&self, scene: &Scene) -> Result<Vec<Vec<Found>>> {
        let values = [read(&self.emissions(scene))?, read(&scene.weights[self.transitions])?];
        let lattices = self.lattices(scene, &values[0], &values[1]);
        let tag = |(from, (label, probability))| Found { from, to: from + 1, label, probability };
        let windows = scene.windows.iter().zip(lattices);
        Ok(windows
            .map(|(window, lattice)| window.words.clone().zip(lattice.best()).map(tag).collect())
            .collect())
    }
}
