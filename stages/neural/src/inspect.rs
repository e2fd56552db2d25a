//! What the encoder makes of some sentences, for comparing it with other implementations.

use std::path::Path;

use termflow_api::Result;

use crate::{
    Seed,
    backend::{Backend, download},
    model::{Head, ModelFolder, Pass, Tagger},
    text::{Vocabulary, Window},
};

/// The windows of the sentences, end to end.
pub struct Encoded {
    pub pieces: Vec<u32>,
    /// The last layer's output, one row a piece.
    pub hidden_states: Vec<f32>,
}

/// Runs the sentences through the checkpoint in `folder`, as one batch.
pub fn encode(folder: &Path, sentences: &[Vec<String>], backend: &dyn Backend) -> Result<Encoded> {
    let folder = ModelFolder::open(folder)?;
    let text = folder.tokenizer.windows(sentences, folder.config.max_length())?;
    let tagger = Tagger::load(&folder, 1, Head::Random(Seed(0)), backend)?;
    let tagger = tagger.frozen(backend).with_vocabulary(Vocabulary::of([&text]), &folder)?;
    let windows: Vec<&Window> = text.windows.iter().collect();
    if windows.is_empty() {
        return Ok(Encoded { pieces: Vec::new(), hidden_states: Vec::new() });
    }
    let batch = tagger.batch(&windows, backend);
    let states = tagger.network.encode(&mut Pass::inference(backend, &tagger.values), &batch);
    Ok(Encoded {
        pieces: windows.iter().flat_map(|window| &window.pieces).copied().collect(),
        hidden_states: download(&states)?,
    })
}
