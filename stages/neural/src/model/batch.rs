//! Windows packed end to end on the device. Only attention sees any padding.

use super::{Model, attention::PaddedAttention, encoder::SYNTAX_WIDTH};
use crate::{
    backend::{Attention, Backend, Heads, Indices},
    text::{Layer, Mark, Sentences, Window},
};

pub struct Batch<'a> {
    /// For each piece, its rows in the embedding tables.
    pub(super) pieces: Indices,
    pub(super) positions: Indices,
    pub(super) token_types: Indices,
    attention: Box<dyn Attention + 'a>,
    syntax: Option<PaddedAttention<'a>>,
}

impl<'a> Batch<'a> {
    pub fn new(model: &Model, windows: &[&Window], text: &Sentences, on: &'a dyn Backend) -> Self {
        let config = &model.network.config;
        let lengths: Vec<usize> = windows.iter().map(|window| window.pieces.len()).collect();
        let pieces = windows.iter().flat_map(|window| &window.pieces);
        let positions = lengths.iter().flat_map(|&length| (config.first_position..).take(length));
        let token_types = windows.iter().flat_map(|window| {
            let second = window.second.filter(|_| config.token_types > 1).unwrap_or(usize::MAX);
            (0..window.pieces.len()).map(move |at| usize::from(at >= second))
        });
        let heads = Heads { count: config.heads, width: config.width / config.heads };
        let attention: Box<dyn Attention> = match on.fused_attention(&lengths, heads) {
            Some(fused) => fused,
            None => Box::new(PaddedAttention::new(on, &lengths, heads, None)),
        };
        let syntax = model.network.description.syntax_head.then(|| {
            let longest = lengths.iter().copied().max().unwrap_or(0);
            let edges = |window: &Window| text.marks(Layer::Edges, window.sentence);
            let factors = windows.iter().flat_map(|&one| parse_factors(one, edges(one), longest));
            let head = Heads { count: 1, width: SYNTAX_WIDTH };
            PaddedAttention::new(on, &lengths, head, Some(factors.collect()))
        });
        Self {
            pieces: on.indices(pieces.map(|&piece| model.vocabulary.row(piece))),
            positions: on.indices(positions),
            token_types: on.indices(token_types),
            attention,
            syntax,
        }
    }

    pub(super) fn attention(&self) -> &dyn Attention {
        self.attention.as_ref()
    }

    pub(super) fn syntax(&self) -> Option<&dyn Attention> {
        self.syntax.as_ref().map(|syntax| syntax as &dyn Attention)
    }
}

/// SA-EXAL's parse matrix, times 64. Every piece of a word marks the first piece of each of its
/// heads. A word that has none marks the opening piece and every word's first.
fn parse_factors(window: &Window, edges: &[Mark], longest: usize) -> Vec<f32> {
    let mut factors = vec![0.0; longest * longest];
    for word in window.words.clone() {
        let heads = edges.iter().filter(|edge| edge.to == word);
        let mut marked: Vec<usize> = heads.filter_map(|edge| window.start_of(edge.from)).collect();
        if marked.is_empty() {
            marked = [&[0], window.starts.as_slice()].concat();
        }
        for piece in window.pieces_of(word..word + 1) {
            marked.iter().for_each(|head| factors[piece * longest + head] = SYNTAX_WIDTH as f32);
        }
    }
    factors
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
