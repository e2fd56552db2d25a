//! An encoder with heads on it.

use termflow_api::Result;

use super::{
    Batch, Config, Description, EncoderUse, Pass, Weight, WeightId, WeightList,
    encoder::{Encoder, PIECE_TABLE},
};
use crate::{
    backend::Matrix,
    heads::{Head, HeadKind, pairs},
    text::{Sentences, Tokenizer, Window},
};

pub struct Network {
    pub config: Config,
    pub description: Description,
    pub weights: Vec<Weight>,
    /// In the order of the description's.
    pub heads: Vec<Box<dyn Head>>,
    /// The weights from here on are the heads'.
    pub first_of_heads: WeightId,
    /// Training changes the weights from here on.
    pub first_trained: WeightId,
    encoder: Option<Encoder>,
}

impl Network {
    pub fn new(config: Config, description: Description) -> Self {
        let mut list = WeightList::default();
        let encoder = Encoder::add(&mut list, &config, &description);
        let first_of_heads = list.0.len();
        let heads = description.heads.iter();
        let heads = heads.map(|head| head.add(&mut list, config.width, description.max_words));
        let heads = heads.collect();
        let frozen = description.encoder_use == EncoderUse::Frozen;
        let first_trained = if frozen { first_of_heads } else { 0 };
        Self { config, description, weights: list.0, heads, first_of_heads, first_trained, encoder }
    }

    /// Whether it reads a sentence once for each of its n-grams.
    pub fn reads_pairs(&self) -> bool {
        self.description.heads.iter().any(|head| head.kind == HeadKind::Pairs)
    }

    /// The sentences' windows, with room for an n-gram where it reads pairs.
    pub fn windows(&self, sentences: &Sentences, tokenizer: &Tokenizer) -> Result<Vec<Window>> {
        let longest = self.description.max_length.min(self.config.max_length());
        let room = if self.reads_pairs() { pairs::room(longest) } else { 0 };
        tokenizer.windows(&sentences.words, longest - room)
    }

    /// One row a piece.
    pub fn encode<'a>(&self, pass: &mut Pass<'a>, batch: &'a Batch) -> Matrix {
        let embedded = pass.embed(PIECE_TABLE, &batch.pieces);
        match &self.encoder {
            Some(encoder) => encoder.encode(pass, embedded, batch, &self.config),
            None => embedded,
        }
    }
}
