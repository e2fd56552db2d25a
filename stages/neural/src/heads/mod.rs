//! What a model computes from its encoder's output. Heads are small, so they are written on burn's
//! own autodiff, and their gradient is handed to the encoder's tape.

mod crf;
mod lattice;
mod links;
pub mod pairs;
mod parse;
mod pos;
mod scene;
mod spans;
mod tags;
mod tree;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::Result;

pub use scene::Scene;

use crate::{
    backend::Matrix,
    model::{HeadDescription, WeightList},
    text::{Found, Layer, Mark, Tags, Window},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HeadKind {
    /// A BIO tag for each word. Learns from `spans`.
    Tags,
    /// BIO tags from a biLSTM and a CRF. Learns from `spans`.
    Crf,
    /// A score for every n-gram, nested ones too, from one pass. Learns from `matches`.
    Spans,
    /// A score for every n-gram, from one pass over the sentence and that n-gram each. Learns from
    /// `matches`, and takes no other head.
    Pairs,
    /// A part-of-speech tag for each word. Learns from `pos`.
    Pos,
    /// A dependency tree, from biaffine scores. Learns from `edges`.
    Parse,
    /// Auxiliary: which token a link leads to (ASP). Learns from `links`.
    LinkTarget,
    /// Auxiliary: a link's label (PATT). Learns from `links`.
    LinkLabel,
}

pub trait Head: Send + Sync {
    /// The window's weight in the mean that is a batch's loss.
    fn examples(&self, window: &Window, _gold: &[Mark]) -> usize {
        window.words.len()
    }

    /// The sum of the losses, given the gold of each window's sentence. There is an example.
    fn loss(&self, scene: &Scene, gold: &[&[Mark]]) -> Result<Matrix>;

    /// One row of logits a word, for a head that tags words independently.
    fn word_logits(&self, _scene: &Scene) -> Option<Matrix> {
        None
    }

    /// For each window. A head of BIO tags proposes tags, and [`HeadDescription::join`] makes spans.
    fn propose(&self, scene: &Scene) -> Result<Vec<Vec<Found>>> {
        Ok(vec![Vec::new(); scene.windows.len()])
    }
}

/// Heads that score n-grams propose none below this probability.
pub const LOWEST_THRESHOLD: f64 = 0.01;

impl HeadKind {
    pub fn layer(self) -> Layer {
        match self {
            Self::Tags | Self::Crf => Layer::Spans,
            Self::Spans | Self::Pairs => Layer::Matches,
            Self::Pos => Layer::Pos,
            Self::Parse => Layer::Edges,
            Self::LinkTarget | Self::LinkLabel => Layer::Links,
        }
    }

    pub fn finds_spans(self) -> bool {
        matches!(self.layer(), Layer::Spans | Layer::Matches)
    }

    /// Whether a threshold decides what it finds.
    pub fn scores_ngrams(self) -> bool {
        self.layer() == Layer::Matches
    }

    /// As a pipeline spells it.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }

    /// An untrained head for this gold.
    pub fn describe(self, gold: &[Vec<Mark>], declared: &[String]) -> HeadDescription {
        let mut counts = BTreeMap::from_iter(declared.iter().map(|label| (label.as_str(), 0)));
        gold.iter().flatten().for_each(|mark| *counts.entry(&mark.label).or_default() += 1);
        if self == Self::LinkLabel {
            counts.retain(|_, count| *count >= links::FEWEST_OF_A_LABEL);
            counts.insert(links::OTHER_LABEL, 0);
        }
        let labels = counts.into_keys().map(str::to_owned).collect();
        HeadDescription {
            kind: self,
            labels,
            threshold: if self.scores_ngrams() { 0.5 } else { 0.0 },
        }
    }
}

impl HeadDescription {
    /// Adds the head's weights, for an encoder of this width.
    pub fn add(&self, list: &mut WeightList, width: usize, max_words: usize) -> Box<dyn Head> {
        let labels = self.labels.clone();
        match self.kind {
            HeadKind::Tags => Box::new(tags::Tagger::new(list, width, labels)),
            HeadKind::Crf => Box::new(crf::LstmCrf::new(list, width, labels)),
            HeadKind::Spans => Box::new(spans::SpanScorer::new(list, width, labels, max_words)),
            HeadKind::Pairs => Box::new(pairs::PairClassifier::new(list, width, labels)),
            HeadKind::Pos => Box::new(pos::WordTagger::new(list, width, labels)),
            HeadKind::Parse => Box::new(parse::Parser::new(list, width, labels)),
            HeadKind::LinkTarget => Box::new(links::Target::new(list, width)),
            HeadKind::LinkLabel => Box::new(links::Label::new(list, width, labels)),
        }
    }

    /// What the head's proposals for a whole sentence come to.
    pub fn join(&self, proposed: &[Found]) -> Vec<Found> {
        match self.kind.layer() {
            Layer::Spans => Tags { labels: &self.labels }.decode(proposed),
            _ => proposed.to_vec(),
        }
    }
}
