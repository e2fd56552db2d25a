//! A network with values for its weights.

use std::{path::Path, sync::Arc};

use burn::tensor::{FloatDType, TensorData};
use rayon::prelude::*;
use termflow_api::{Error, Result};

use super::{
    Batch, Description, ModelFolder, Network, Pass, Start, Weight, WeightId,
    encoder::PIECE_TABLE,
    folder::{TRAINED, TRAINED_PIECES},
    passes,
    weight_file::WeightFile,
};
use crate::{
    Seed,
    backend::{Backend, Matrix},
    heads::{Scene, pairs},
    text::{Found, Sentences, Tokenizer, Vocabulary, Window},
};

/// Where the weights that no checkpoint has come from.
#[derive(Clone, Copy)]
pub enum Origin {
    /// The folder has them, and nothing will be trained.
    Trained,
    Drawn(Seed),
}

/// Cloning copies no weights.
#[derive(Clone)]
pub struct Model {
    pub network: Arc<Network>,
    /// The piece table holds one row for each piece of `vocabulary`.
    pub values: Vec<Matrix>,
    pub(super) vocabulary: Arc<Vocabulary>,
    origin: Origin,
}

impl Model {
    /// A model that knows no pieces yet: see [`Model::with_vocabulary`]. A large tokenizer takes
    /// as long to read as the weights, so both are read at once.
    pub fn with_tokenizer(
        folder: &ModelFolder,
        network: Arc<Network>,
        origin: Origin,
        on: &dyn Backend,
    ) -> Result<(Self, Arc<Tokenizer>)> {
        std::thread::scope(|scope| {
            let tokenizer = scope.spawn(|| folder.tokenizer());
            let model = Self::load(folder, network, origin, on);
            let tokenizer =
                tokenizer.join().map_err(|_| Error::input("this tokenizer cannot be used"))??;
            Ok((model?, tokenizer))
        })
    }

    fn load(
        folder: &ModelFolder,
        network: Arc<Network>,
        origin: Origin,
        on: &dyn Backend,
    ) -> Result<Self> {
        let value = |(id, weight): (usize, &Weight)| {
            if id == PIECE_TABLE {
                return Ok(Matrix::zeros([1, folder.config.width], &on.device()));
            }
            let (shape, joined) = weight.part();
            let part = |name: &String| match origin {
                Origin::Drawn(seed) if weight.start != Start::Pretrained => {
                    let seed = seed.named(name);
                    let draws = (0..shape[0] * shape[1]).map(|index| seed.child(index));
                    Ok(on
                        .upload(draws.filter_map(|seed| weight.start.value(seed)).collect(), shape))
                }
                _ => {
                    let stored = folder.get(name, &weight.shape)?;
                    let rounded = weight.projects && matches!(origin, Origin::Trained);
                    let precision = if rounded { on.precision() } else { FloatDType::F32 };
                    Ok(on.upload_stored(stored.bytes, stored.precision, shape).cast(precision))
                }
            };
            let mut parts = weight.names.iter().map(part).collect::<Result<Vec<_>>>()?;
            Ok(if parts.len() == 1 { parts.remove(0) } else { Matrix::cat(parts, joined) })
        };
        // Collected in two steps, so that the error is that of the first weight.
        let values: Vec<Result<Matrix>> =
            network.weights.par_iter().enumerate().map(value).collect();
        let values = values.into_iter().collect::<Result<_>>()?;
        Ok(Self { network, values, vocabulary: Arc::new(Vocabulary::of([], &[])), origin })
    }

    /// Loads the embeddings of these pieces alone: a few per cent of a multilingual model's.
    pub fn with_vocabulary(
        mut self,
        vocabulary: Vocabulary,
        folder: &ModelFolder,
        on: &dyn Backend,
    ) -> Result<Self> {
        let (table, pieces) = (&self.network.weights[PIECE_TABLE], vocabulary.pieces());
        let Some(&greatest) = pieces.last() else { return Ok(self) };
        let ([rows, width], _) = table.part();
        if greatest as usize >= rows {
            return Err(Error::input(format!(
                "the tokenizer gives piece {greatest}, but the model has only {rows} pieces"
            ))
            .hint("tokenizer.json must belong to these weights"));
        }
        let values = match (self.origin, table.start) {
            (Origin::Drawn(_), Start::Constant(value)) => vec![value; pieces.len() * width],
            _ => folder.embeddings(table, pieces)?,
        };
        self.values[PIECE_TABLE] = on.upload(values, [pieces.len(), width]);
        Ok(Self { vocabulary: Arc::new(vocabulary), ..self })
    }

    /// The model as it computes: with the projections in the back end's precision.
    pub fn rounded(mut self, backend: &dyn Backend) -> Self {
        for (value, weight) in self.values.iter_mut().zip(&self.network.weights) {
            if weight.projects {
                *value = value.clone().cast(backend.precision());
            }
        }
        self
    }

    /// What a head of a rounded model proposes for each sentence, in the order of its words.
    pub fn propose(
        &self,
        head: usize,
        text: &Sentences,
        windows: &[Window],
        on: &dyn Backend,
    ) -> Result<Vec<Vec<Found>>> {
        // A sentence has many pairs, so only those of a few are made at a time.
        const WINDOWS_TO_PAIR: usize = 512;
        let mut found = vec![Vec::new(); text.words.len()];
        let mut read = |windows: &[Window]| {
            for windows in passes(windows, on.pieces_per_pass()) {
                let batch = Batch::new(self, &windows, text, on);
                let pieces = self.network.encode(&mut Pass::inference(on, &self.values), &batch);
                let scene = Scene::new(on, &self.values, &windows, pieces, None);
                for (window, own) in windows.iter().zip(self.network.heads[head].propose(&scene)?) {
                    found[window.sentence].extend(own);
                }
            }
            Ok::<_, Error>(())
        };
        if self.network.reads_pairs() {
            let all = |windows| pairs::all(windows, &self.network);
            windows.chunks(WINDOWS_TO_PAIR).try_for_each(|windows| read(&all(windows)))?;
        } else {
            read(windows)?;
        }
        found
            .iter_mut()
            .for_each(|own| own.sort_by_key(|one: &Found| (one.from, one.to, one.label)));
        Ok(found)
    }

    /// The weights from `first` on as a checkpoint holds them: name, shape and values.
    pub fn parts(&self, first: WeightId) -> impl Iterator<Item = (&str, Vec<usize>, Matrix)> {
        let weights = self.network.weights.iter().zip(&self.values).enumerate().skip(first);
        weights.flat_map(|(id, (weight, value))| {
            let shape =
                if id == PIECE_TABLE { value.dims().to_vec() } else { weight.shape.clone() };
            let parts = value.clone().chunk(weight.names.len(), weight.part().1);
            weight
                .names
                .iter()
                .zip(parts)
                .map(move |(name, part)| (name.as_str(), shape.clone(), part))
        })
    }

    /// Writes a rounded model that started from `source`.
    pub fn save(
        &self,
        description: &Description,
        source: &ModelFolder,
        folder: &Path,
    ) -> Result<()> {
        let first = if source.trained.is_some() { 0 } else { self.network.first_trained };
        let pieces = if first == 0 { self.vocabulary.pieces() } else { &[] };
        let listed = TensorData::new(pieces.to_vec(), [pieces.len()]);
        let mut tensors = vec![(TRAINED_PIECES, vec![pieces.len()], listed)];
        for (name, shape, part) in self.parts(first) {
            tensors.push((name, shape, part.try_into_data().map_err(Error::system)?));
        }
        WeightFile::write(&folder.join(TRAINED), &tensors)?;
        source.share_with(folder, self.network.weights[PIECE_TABLE].start == Start::Pretrained)?;
        description.write(folder)
    }
}
