//! A model's insides, for comparing it with other implementations.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use termflow_api::Result;

use crate::{
    backend::{Backend, download},
    model::{Batch, Description, Model, ModelFolder, Network, Origin, Pass},
    text::{Sentences, Vocabulary, Window},
};

/// The windows of the sentences, end to end.
pub struct Encoded {
    pub pieces: Vec<u32>,
    /// The last layer's output, one row a piece.
    pub hidden_states: Vec<f32>,
}

/// Runs the sentences through the checkpoint in `folder`, as one batch.
pub fn encode(folder: &Path, sentences: &[Vec<String>], on: &dyn Backend) -> Result<Encoded> {
    let folder = ModelFolder::open(folder)?;
    let headless = Description { max_length: usize::MAX, ..Description::default() };
    let network = Arc::new(Network::new(folder.config.clone(), headless));
    let (model, tokenizer) = Model::with_tokenizer(&folder, network.clone(), Origin::Trained, on)?;
    let text = Sentences { words: sentences.to_vec(), layers: BTreeMap::new() };
    let windows = network.windows(&text, &tokenizer)?;
    let model = model.with_vocabulary(Vocabulary::of(&windows, &[]), &folder, on)?;
    let windows: Vec<&Window> = windows.iter().collect();
    if windows.is_empty() {
        return Ok(Encoded { pieces: Vec::new(), hidden_states: Vec::new() });
    }
    let batch = Batch::new(&model, &windows, &text, on);
    let states = network.encode(&mut Pass::inference(on, &model.values), &batch);
    Ok(Encoded {
        pieces: windows.iter().flat_map(|window| &window.pieces).copied().collect(),
        hidden_states: download(&states)?,
    })
}

/// Every weight of a trained model, by its name, with the whole embedding table.
pub fn weights(path: &Path, on: &dyn Backend) -> Result<BTreeMap<String, Vec<f32>>> {
    let folder = ModelFolder::open(path)?;
    let network = Arc::new(Network::new(folder.config.clone(), Description::read(path)?));
    let all = Vocabulary::of([], &Vec::from_iter(0..folder.config.vocabulary as u32));
    let (model, _) = Model::with_tokenizer(&folder, network, Origin::Trained, on)?;
    let model = model.with_vocabulary(all, &folder, on)?;
    model.parts(0).map(|(name, _, part)| Ok((name.to_owned(), download(&part)?))).collect()
}
