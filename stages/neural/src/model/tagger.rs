//! A network with values for its weights.

use std::{path::Path, sync::Arc};

use burn::tensor::activation::softmax;
use termflow_api::{Error, Result, schema::Prediction};

use super::{
    batch::{Batch, passes},
    folder::{ModelFolder, WEIGHTS},
    network::{Network, PIECE_TABLE, Weight},
    pass::Pass,
    weight_file::WeightFile,
};
use crate::{
    Seed,
    backend::{Backend, Matrix, download, upload},
    text::{Tags, Vocabulary, Window, Windows},
};

/// Where the head's weights come from.
#[derive(Clone, Copy)]
pub enum Head {
    Stored,
    /// As PyTorch starts a linear layer: uniform, within the inverse root of its input's width.
    Random(Seed),
}

/// Cloning copies no weights.
#[derive(Clone)]
pub struct Tagger {
    pub network: Arc<Network>,
    /// The piece table holds one row for each piece of `vocabulary`.
    pub values: Vec<Matrix>,
    vocabulary: Arc<Vocabulary>,
}

impl Tagger {
    /// A tagger that knows no pieces yet: see [`Tagger::with_vocabulary`].
    pub fn load(folder: &ModelFolder, tags: usize, head: Head, on: &dyn Backend) -> Result<Self> {
        let network = Network::new(folder.config.clone(), tags);
        let (device, width) = (on.device(), folder.config.width);
        let value = |(id, weight): (usize, &Weight)| {
            let shape = weight.matrix_shape();
            let mut values = Vec::new();
            match head {
                _ if id == PIECE_TABLE => return Ok(Matrix::zeros([1, width], &device)),
                Head::Random(seed) if weight.in_head => {
                    let seed = seed.child(weight.shape.len());
                    let draw = |index| seed.child(index).signed_unit() / (width as f32).sqrt();
                    values.extend((0..shape[0] * shape[1]).map(draw));
                }
                _ => {
                    for name in &weight.names {
                        folder.weights.get(name, &weight.shape)?.append_all(&mut values);
                    }
                }
            }
            Ok(upload(values, shape, &device))
        };
        let values = network.weights.iter().enumerate().map(value).collect::<Result<_>>()?;
        Ok(Self { network: Arc::new(network), values, vocabulary: Arc::new(Vocabulary::of([])) })
    }

    /// Loads the embeddings of these pieces alone: a few per cent of a multilingual model's.
    pub fn with_vocabulary(mut self, vocabulary: Vocabulary, folder: &ModelFolder) -> Result<Self> {
        let (table, pieces) = (&self.network.weights[PIECE_TABLE], vocabulary.pieces());
        let stored = folder.weights.get(&table.names[0], &table.shape)?;
        let Some(&greatest) = pieces.last() else { return Ok(self) };
        let [rows, width] = table.matrix_shape();
        if greatest as usize >= rows {
            return Err(Error::input(format!(
                "the tokenizer gives piece {greatest}, but the model has only {rows} pieces"
            ))
            .hint("tokenizer.json must belong to these weights"));
        }
        let mut values = Vec::with_capacity(pieces.len() * width);
        pieces.iter().for_each(|&piece| stored.append_row(piece as usize, &mut values));
        let device = self.values[PIECE_TABLE].device();
        self.values[PIECE_TABLE] = upload(values, [pieces.len(), width], &device);
        Ok(Self { vocabulary: Arc::new(vocabulary), ..self })
    }

    /// Converts the projections to the back end's precision once, as no update will need them.
    pub fn frozen(mut self, backend: &dyn Backend) -> Self {
        for (value, weight) in self.values.iter_mut().zip(&self.network.weights) {
            if weight.projects {
                *value = value.clone().cast(backend.precision());
            }
        }
        self
    }

    pub fn batch(&self, windows: &[&Window], backend: &dyn Backend) -> Batch {
        Batch::new(windows, &self.vocabulary, &self.network.config, &backend.device())
    }

    /// The spans of each sentence.
    pub fn tag(
        &self,
        text: &Windows,
        tags: &Tags,
        on: &dyn Backend,
    ) -> Result<Vec<Vec<Prediction>>> {
        let mut sentences: Vec<Vec<(usize, f32)>> =
            text.sentence_lengths.iter().map(|&words| vec![(0, 0.0); words]).collect();
        for windows in passes(&text.windows, on.pieces_per_pass()) {
            let batch = self.batch(&windows, on);
            let logits = self.network.logits(&mut Pass::inference(on, &self.values), &batch);
            let probabilities = download(&softmax(logits, 1))?;
            if probabilities.iter().any(|probability| probability.is_nan()) {
                return Err(Error::input("the model's output is not a number")
                    .hint("train it again with a lower `learning_rate`"));
            }
            let words = windows
                .iter()
                .flat_map(|window| window.words.clone().map(|word| (window.sentence, word)));
            for ((sentence, word), row) in words.zip(probabilities.chunks(tags.count())) {
                let likeliest = row.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
                sentences[sentence][word] = likeliest.unwrap_or_default();
            }
        }
        Ok(sentences.iter().map(|words| tags.decode(words)).collect())
    }

    /// Writes every weight under its checkpoint name. Pieces outside the vocabulary get the
    /// embeddings of `source` times `unseen_factor`.
    pub fn save(&self, source: &ModelFolder, unseen_factor: f32, folder: &Path) -> Result<()> {
        let mut tensors = Vec::new();
        for (id, (weight, value)) in self.network.weights.iter().zip(&self.values).enumerate() {
            let values = download(value)?;
            if id == PIECE_TABLE {
                let (name, width) = (weight.names[0].as_str(), source.config.width);
                let mut table = Vec::new();
                source.weights.get(name, &weight.shape)?.append_all(&mut table);
                table.iter_mut().for_each(|value| *value *= unseen_factor);
                for (&piece, row) in self.vocabulary.pieces().iter().zip(values.chunks(width)) {
                    table[piece as usize * width..][..width].copy_from_slice(row);
                }
                tensors.push((name, weight.shape.clone(), table));
                continue;
            }
            for (name, part) in
                weight.names.iter().zip(values.chunks(weight.shape.iter().product()))
            {
                tensors.push((name, weight.shape.clone(), part.to_vec()));
            }
        }
        WeightFile::write(&folder.join(WEIGHTS), &tensors)
    }
}
