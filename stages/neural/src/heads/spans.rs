//! Scores every n-gram of a sentence from one pass of the encoder.

use std::ops::Range;

use burn::tensor::activation::{gelu, log_sigmoid, sigmoid};
use termflow_api::Result;

use super::{Head, LOWEST_THRESHOLD, Scene, scene::read};
use crate::{
    backend::Matrix,
    model::{Affine, Start, WeightId, WeightList},
    text::{Found, Mark},
};

const HIDDEN: usize = 256;
/// Few n-grams are terms, and a head that starts from that knowledge leaves the encoder in peace.
const FIRST_LOGIT: f32 = -3.0;

pub struct SpanScorer {
    labels: Vec<String>,
    max_words: usize,
    first: Affine,
    last: Affine,
    mean: Affine,
    lengths: WeightId,
    output: Affine,
}

/// N-grams, each with the position of its window, and one logit for each n-gram and label.
pub(super) struct Scored<'a> {
    pub ngrams: Vec<(usize, Range<usize>)>,
    pub labels: &'a [String],
    pub logits: Matrix,
}

impl SpanScorer {
    pub fn new(list: &mut WeightList, width: usize, labels: Vec<String>, max_words: usize) -> Self {
        let starts = [Start::Uniform { inputs: HIDDEN }, Start::Constant(FIRST_LOGIT)];
        let lengths = vec!["spans.lengths.weight".to_owned()];
        Self {
            first: list.linear("spans.first", width, HIDDEN),
            last: list.linear("spans.last", width, HIDDEN),
            mean: list.linear("spans.mean", width, HIDDEN),
            lengths: list.add(lengths, &[max_words, HIDDEN], Start::Constant(0.0)),
            output: list.affine(&["spans.output".to_owned()], &[labels.len(), HIDDEN], starts),
            labels,
            max_words,
        }
    }

    fn score(&self, scene: &Scene) -> Scored<'_> {
        let (mut ngrams, mut rows) = (Vec::new(), Vec::new());
        for (index, (window, first)) in scene.first_words().enumerate() {
            for run in window.runs(self.max_words) {
                rows.push((first + run.start - window.words.start, run.len()));
                ngrams.push((index, run));
            }
        }
        let words = scene.dropout(scene.words());
        let [first, last, mean] =
            [self.first, self.last, self.mean].map(|layer| scene.linear(words.clone(), layer));
        let at_first = |of| scene.rows(of, rows.iter().map(|(first, _)| *first));
        let at_last = |of| scene.rows(of, rows.iter().map(|(first, length)| first + length - 1));
        let through = mean.clone().cumsum(0);
        let sum = at_last(through.clone()) - at_first(through - mean);
        let shares = rows.iter().map(|(_, length)| (*length as f32).recip()).collect();
        let mean = sum * scene.backend.upload(shares, [rows.len(), 1]);
        let lengths = scene.weights[self.lengths].clone();
        let length = scene.rows(lengths, rows.iter().map(|(_, length)| length - 1));
        let hidden = gelu(at_first(first) + at_last(last) + mean + length);
        Scored { ngrams, labels: &self.labels, logits: scene.linear(hidden, self.output) }
    }
}

impl Head for SpanScorer {
    fn loss(&self, scene: &Scene, gold: &[&[Mark]]) -> Result<Matrix> {
        Ok(self.score(scene).loss(scene, gold))
    }

    fn propose(&self, scene: &Scene) -> Result<Vec<Vec<Found>>> {
        self.score(scene).propose(scene)
    }
}

impl Scored<'_> {
    /// The sum of the binary cross-entropies.
    pub fn loss(self, scene: &Scene, gold: &[&[Mark]]) -> Matrix {
        let signs = self.ngrams.iter().flat_map(|(window, run)| {
            self.labels.iter().map(move |label| {
                let is = |mark: &Mark| (mark.from..mark.to) == *run && mark.label == *label;
                if gold[*window].iter().any(is) { 1.0 } else { -1.0 }
            })
        });
        let signs = scene.backend.upload(signs.collect(), self.logits.dims());
        log_sigmoid(self.logits * signs).sum().neg().unsqueeze()
    }

    pub fn propose(self, scene: &Scene) -> Result<Vec<Vec<Found>>> {
        let probabilities = read(&sigmoid(self.logits))?;
        let mut proposed = vec![Vec::new(); scene.windows.len()];
        for ((window, run), row) in self.ngrams.iter().zip(probabilities.chunks(self.labels.len()))
        {
            let found =
                |(label, &probability)| Found { from: run.start, to: run.end, label, probability };
            let found = row.iter().enumerate().map(found);
            proposed[*window]
                .extend(found.filter(|one| one.probability >= LOWEST_THRESHOLD as f32));
        }
        Ok(proposed)
    }
}
