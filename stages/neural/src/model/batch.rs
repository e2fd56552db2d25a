//! Windows packed end to end on the device. Only attention sees any padding.

use burn::tensor::Device;

use super::{attention::Padding, config::Config};
use crate::{
    backend::{Indices, upload_indices},
    text::{Vocabulary, Window},
};

pub struct Batch {
    /// For each piece, its rows in the embedding tables.
    pub pieces: Indices,
    pub positions: Indices,
    pub token_types: Indices,
    /// The row of each labelled word's first piece.
    pub word_starts: Indices,
    pub padding: Padding,
}

impl Batch {
    pub fn new(
        windows: &[&Window],
        vocabulary: &Vocabulary,
        config: &Config,
        device: &Device,
    ) -> Self {
        let lengths: Vec<usize> = windows.iter().map(|window| window.pieces.len()).collect();
        let pieces = windows.iter().flat_map(|window| &window.pieces);
        let positions = lengths.iter().flat_map(|&length| (config.first_position..).take(length));
        let (mut word_starts, mut rows) = (Vec::new(), 0);
        for window in windows {
            word_starts.extend(window.starts.iter().map(|start| rows + start));
            rows += window.pieces.len();
        }
        Self {
            pieces: upload_indices(pieces.map(|&piece| vocabulary.row(piece)), device),
            positions: upload_indices(positions, device),
            token_types: upload_indices(vec![0; rows], device),
            word_starts: upload_indices(word_starts, device),
            padding: Padding::new(&lengths, config.heads, device),
        }
    }
}

/// Groups windows of similar length, with at most `limit` pieces a group once they are padded.
pub fn passes<'a>(
    windows: impl IntoIterator<Item = &'a Window>,
    limit: usize,
) -> Vec<Vec<&'a Window>> {
    let mut windows: Vec<&Window> = windows.into_iter().collect();
    windows.sort_by_key(|window| window.pieces.len());
    let mut passes: Vec<Vec<&Window>> = Vec::new();
    for window in windows {
        match passes.last_mut() {
            Some(pass) if (pass.len() + 1) * window.pieces.len() <= limit => pass.push(window),
            _ => passes.push(vec![window]),
        }
    }
    passes
}
