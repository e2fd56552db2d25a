//! A model on disk: a Hugging Face checkpoint, or the output of `train`. That holds the checkpoint
//! unchanged, which the cache then stores once for all runs, and beside it what training changed.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use termflow_api::{Error, Result, decode_text};

use super::{
    Config, Description, Weight, description,
    weight_file::{Stored, WeightFile},
};
use crate::text::Tokenizer;

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const CHECKPOINT: &str = "model.safetensors";
/// Not under a checkpoint's name, or other programs would take it for the trained model.
const PRETRAINED: &str = "pretrained.safetensors";
pub(super) const TRAINED: &str = "trained.safetensors";
/// In `TRAINED`, the sorted pieces whose embeddings it holds.
pub(super) const TRAINED_PIECES: &str = "pieces";

pub struct ModelFolder {
    path: PathBuf,
    pub config: Config,
    /// `None` for a model without an encoder.
    pretrained: Option<WeightFile>,
    pub(super) trained: Option<Trained>,
}

pub(super) struct Trained {
    weights: WeightFile,
    pieces: Vec<u32>,
    unseen_factor: f32,
}

impl ModelFolder {
    pub fn open(folder: &Path) -> Result<Self> {
        let path = folder.join(CONFIG);
        if !path.is_file() {
            return Err(Error::input(format!("the model's folder has no `{CONFIG}`"))
                .hint("give the whole folder of a checkpoint, or of a model from `train`"));
        }
        let config = Config::parse(&read(&path)?).map_err(|error| error.at(path.display()))?;
        let open = |name| WeightFile::open(&folder.join(name));
        let (pretrained, trained) = if folder.join(description::FILE).exists() {
            let (unseen_factor, weights) =
                (Description::read(folder)?.unseen_factor, open(TRAINED)?);
            let trained =
                Trained { pieces: weights.pieces(TRAINED_PIECES)?, weights, unseen_factor };
            (folder.join(PRETRAINED).exists().then(|| open(PRETRAINED)).transpose()?, Some(trained))
        } else {
            (Some(open(CHECKPOINT)?), None)
        };
        Ok(Self { path: folder.to_owned(), config, pretrained, trained })
    }

    pub fn tokenizer(&self) -> Result<Arc<Tokenizer>> {
        let path = self.path.join(TOKENIZER);
        Tokenizer::shared(read(&path)?, &path)
    }

    /// The pieces whose embeddings an earlier training changed.
    pub fn trained_pieces(&self) -> &[u32] {
        self.trained.as_ref().map_or(&[], |trained| &trained.pieces)
    }

    pub fn unseen_factor(&self) -> f32 {
        self.trained.as_ref().map_or(1.0, |trained| trained.unseen_factor)
    }

    /// The latest values of a tensor.
    pub(super) fn get(&self, name: &str, shape: &[usize]) -> Result<Stored<'_>> {
        let trained = self.trained.as_ref().map(|trained| &trained.weights);
        let file = trained.filter(|file| file.has(name)).or(self.pretrained.as_ref()).or(trained);
        file.ok_or_else(|| Error::system("a model without weights"))?.get(name, shape)
    }

    /// The latest embeddings of some pieces, row by row.
    pub(super) fn embeddings(&self, table: &Weight, pieces: &[u32]) -> Result<Vec<f32>> {
        let (name, width, known) = (&table.names[0], self.config.width, self.trained_pieces());
        let pretrained = self.pretrained.as_ref().map(|file| file.get(name, &table.shape));
        let trained = self.trained.as_ref().filter(|_| !known.is_empty());
        let trained = trained.map(|trained| trained.weights.get(name, &[known.len(), width]));
        let (pretrained, trained) = (pretrained.transpose()?, trained.transpose()?);
        let (mut values, factor) = (Vec::with_capacity(pieces.len() * width), self.unseen_factor());
        for piece in pieces {
            let first = values.len();
            match (trained.as_ref().zip(known.binary_search(piece).ok()), &pretrained) {
                (Some((trained, row)), _) => trained.append_row(row, &mut values),
                (None, Some(pretrained)) => {
                    pretrained.append_row(*piece as usize, &mut values);
                    values[first..].iter_mut().for_each(|value| *value *= factor);
                }
                (None, None) => values.resize(first + width, 0.0),
            }
        }
        Ok(values)
    }

    /// Gives a new model the files that training leaves as they are.
    pub(super) fn share_with(&self, folder: &Path, with_weights: bool) -> Result<()> {
        let weights = self.pretrained.as_ref().filter(|_| with_weights);
        let weights = weights.map(|file| (file.path.clone(), PRETRAINED));
        for (from, name) in
            [CONFIG, TOKENIZER].map(|name| (self.path.join(name), name)).into_iter().chain(weights)
        {
            let to = folder.join(name);
            fs::hard_link(&from, &to)
                .or_else(|error| match error.kind() {
                    // Copying over a link would empty the original.
                    std::io::ErrorKind::AlreadyExists => Err(error),
                    _ => fs::copy(&from, &to).map(drop),
                })
                .map_err(|error| Error::io(&to, error))?;
        }
        Ok(())
    }
}

pub(super) fn read(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| Error::input(error).at(path.display()))?;
    decode_text(&bytes, &path.display().to_string())
}
