//! A linear layer from each word to its part of speech.

use termflow_api::Result;

use super::{Head, Scene, scene::likeliest};
use crate::{
    backend::Matrix,
    model::{Affine, WeightList},
    text::{Found, Mark, Window},
};

pub struct WordTagger {
    labels: Vec<String>,
    output: Affine,
}

impl WordTagger {
    pub fn new(list: &mut WeightList, width: usize, labels: Vec<String>) -> Self {
        Self { output: list.linear("pos", width, labels.len()), labels }
    }

    /// The tagged words, counted within the window, with their tags.
    fn tagged(&self, window: &Window, gold: &[Mark]) -> Vec<(usize, usize)> {
        let tagged = |mark: &Mark| {
            Some((mark.from - window.words.start, self.labels.binary_search(&mark.label).ok()?))
        };
        gold.iter().filter(|mark| window.words.contains(&mark.from)).filter_map(tagged).collect()
    }

    fn logits(&self, scene: &Scene) -> Matrix {
        scene.linear(scene.dropout(scene.words()), self.output)
    }
}

impl Head for WordTagger {
    fn examples(&self, window: &Window, gold: &[Mark]) -> usize {
        self.tagged(window, gold).len()
    }

    fn loss(&self, scene: &Scene, gold: &[&[Mark]]) -> Result<Matrix> {
        let tagged = scene.first_words().zip(gold).flat_map(|((window, first), gold)| {
            self.tagged(window, gold).into_iter().map(move |(word, tag)| (first + word, tag))
        });
        let (rows, tags): (Vec<usize>, Vec<usize>) = tagged.unzip();
        Ok(scene.cross_entropy(scene.rows(self.logits(scene), rows), tags))
    }

    fn propose(&self, scene: &Scene) -> Result<Vec<Vec<Found>>> {
        let mut tags = likeliest(self.logits(scene))?.into_iter();
        let tag = |(from, (label, probability))| Found { from, to: from + 1, label, probability };
        let own = |window: &&Window| window.words.clone().zip(&mut tags).map(tag).collect();
        Ok(scene.windows.iter().map(own).collect())
    }
}
