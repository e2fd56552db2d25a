use std::collections::BTreeMap;

use termflow_api::{Result, Table, schema::TOKENS};

use super::{Layer, Mark};

/// A table's words, and those of its layers that a model needs.
pub struct Sentences {
    pub words: Vec<Vec<String>>,
    pub layers: BTreeMap<Layer, Vec<Vec<Mark>>>,
}

impl Sentences {
    pub fn read(port: &str, table: &Table, layers: &[Layer]) -> Result<Self> {
        let words = table.get(TOKENS)?;
        let layers = layers.iter().map(|&layer| Ok((layer, layer.read(port, table, &words)?)));
        Ok(Self { layers: layers.collect::<Result<_>>()?, words })
    }

    /// Adds sentences that have some of the same layers.
    pub fn append(&mut self, other: Self) {
        self.words.extend(other.words);
        for (layer, marks) in other.layers {
            self.layers.entry(layer).or_default().extend(marks);
        }
    }

    pub fn layer(&self, layer: Layer) -> &[Vec<Mark>] {
        self.layers.get(&layer).map_or(&[], Vec::as_slice)
    }

    /// Empty for a sentence without that layer.
    pub fn marks(&self, layer: Layer, sentence: usize) -> &[Mark] {
        self.layer(layer).get(sentence).map_or(&[], Vec::as_slice)
    }
}
