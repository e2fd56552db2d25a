//! The binary classifier of Hazem et al. (2022), which reads a sentence and one of its n-grams as a
//! pair of texts. Such a pair is a window whose `words` are the n-gram.

use std::ops::Range;

use termflow_api::Result;

use super::{Head, Scene, spans::Scored};
use crate::{
    Seed,
    backend::Matrix,
    model::{Affine, Family, Network, WeightList},
    text::{Found, Layer, Mark, SHORTEST_WINDOW, Sentences, Window},
};

/// The pieces of a window that are kept free for the n-gram and its special pieces.
pub fn room(max_length: usize) -> usize {
    (max_length / 2).min(32).min(max_length - SHORTEST_WINDOW)
}

fn pair(window: &Window, words: Range<usize>, network: &Network) -> Window {
    let mut pieces = window.pieces.clone();
    let (second, close) = (pieces.len(), pieces[pieces.len() - 1]);
    // RoBERTa separates its texts by two closing pieces.
    pieces.extend((network.config.family == Family::Roberta).then_some(close));
    pieces.extend(&window.pieces[window.pieces_of(words.clone())]);
    pieces.truncate(network.description.max_length.min(network.config.max_length()) - 1);
    pieces.push(close);
    let (sentence, starts) = (window.sentence, Vec::new());
    Window { sentence, pieces, words, starts, end: 0, second: Some(second) }
}

/// A pair for every n-gram.
pub fn all(windows: &[Window], network: &Network) -> Vec<Window> {
    let runs = |window: &Window| window.runs(network.description.max_words);
    windows.iter().flat_map(|one| runs(one).map(move |run| pair(one, run, network))).collect()
}

/// A pair for each gold n-gram, and for as many others of the same sentence, drawn at random.
pub fn balanced(
    windows: &[Window],
    text: &Sentences,
    network: &Network,
    seed: Seed,
) -> Vec<Window> {
    let mut pairs = Vec::new();
    for (index, window) in windows.iter().enumerate() {
        let gold = text.marks(Layer::Matches, window.sentence);
        let (terms, mut others): (Vec<_>, Vec<_>) = window
            .runs(network.description.max_words)
            .partition(|run| gold.iter().any(|mark| (mark.from..mark.to) == *run));
        seed.child(index).shuffle(&mut others);
        others.truncate(terms.len());
        pairs.extend(terms.into_iter().chain(others).map(|run| pair(window, run, network)));
    }
    pairs
}

pub struct PairClassifier {
    labels: Vec<String>,
    pooler: Affine,
    output: Affine,
}

impl PairClassifier {
    pub fn new(list: &mut WeightList, width: usize, labels: Vec<String>) -> Self {
        let pooler = list.linear("pairs.pooler", width, width);
        Self { pooler, output: list.linear("pairs.output", width, labels.len()), labels }
    }

    fn score(&self, scene: &Scene) -> Scored<'_> {
        let opening = scene.rows(scene.pieces(), scene.first_rows.iter().copied());
        let pooled = scene.dropout(scene.linear(opening, self.pooler).tanh());
        let ngrams = scene.windows.iter().map(|pair| pair.words.clone()).enumerate().collect();
        Scored { ngrams, labels: &self.labels, logits: scene.linear(pooled, self.output) }
    }
}

impl Head for PairClassifier {
    fn examples(&self, _: &Window, _: &[Mark]) -> usize {
        1
    }

    fn loss(&self, scene: &Scene, gold: &[&[Mark]]) -> Result<Matrix> {
        Ok(self.score(scene).loss(scene, gold))
    }

    fn propose(&self, scene: &Scene) -> Result<Vec<Vec<Found>>> {
        self.score(scene).propose(scene)
    }
}
