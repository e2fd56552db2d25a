//! A linear layer from each word to its BIO tag.

use burn::tensor::activation::softmax;
use termflow_api::Result;

use super::{Head, Scene, scene::read};
use crate::{
    backend::Matrix,
    model::{Affine, WeightList},
    text::{Found, Mark, Tags},
};

pub struct Tagger {
    labels: Vec<String>,
    output: Affine,
}

impl Tagger {
    pub fn new(list: &mut WeightList, width: usize, labels: Vec<String>) -> Self {
        Self { output: list.linear("tags", width, Tags { labels: &labels }.count()), labels }
    }

    fn logits(&self, scene: &Scene) -> Matrix {
        scene.linear(scene.dropout(scene.words()), self.output)
    }
}

impl Head for Tagger {
    fn loss(&self, scene: &Scene, gold: &[&[Mark]]) -> Result<Matrix> {
        let (tags, windows) = (Tags { labels: &self.labels }, scene.windows.iter().zip(gold));
        let targets = windows.flat_map(|(window, spans)| tags.encode(spans, window.words.clone()));
        Ok(scene.cross_entropy(self.logits(scene), targets))
    }

    fn word_logits(&self, scene: &Scene) -> Option<Matrix> {
        Some(self.logits(scene))
    }

    /// Every tag of every word.
    fn propose(&self, scene: &Scene) -> Result<Vec<Vec<Found>>> {
        let probabilities = read(&softmax(self.logits(scene), 1))?;
        let mut rows = probabilities.chunks(Tags { labels: &self.labels }.count());
        let mut proposed = vec![Vec::new(); scene.windows.len()];
        for (window, own) in scene.windows.iter().zip(&mut proposed) {
            for (from, row) in window.words.clone().zip(&mut rows) {
                let tag = |(label, &probability)| Found { from, to: from + 1, label, probability };
                own.extend(row.iter().enumerate().map(tag));
            }
        }
        Ok(proposed)
    }
}
