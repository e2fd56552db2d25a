//! The parameters of `train`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Error, Result};

use super::dev::DevMetric;
use crate::{
    heads::HeadKind,
    model::EncoderUse,
    text::{Layer, SHORTEST_WINDOW},
};

/// Trains heads on a transformer encoder: to find spans, tag parts of speech or parse.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Train {
    /// A BERT, DistilBERT, RoBERTa, XLM-R or CamemBERT checkpoint: a name on huggingface.co, or a
    /// folder with `config.json`, `model.safetensors` and `tokenizer.json`. It is required unless
    /// the input `encoder` is given.
    pub(super) encoder: Option<String>,
    /// What the model learns. The heads' losses are added up, and `dev` scores the first.
    #[serde(default = "defaults::heads")]
    pub(super) heads: Vec<HeadKind>,
    /// Labels that the `tags` head has even if no span of `train` does, as when another model made
    /// those spans. With any, `train` may have no span at all.
    #[serde(default)]
    pub(super) tag_labels: Vec<String>,
    /// What becomes of the encoder.
    #[serde(default)]
    pub(super) encoder_use: EncoderUse,
    /// Gives each layer SA-EXAL's extra attention head, which follows the sentence's `edges`.
    #[serde(default)]
    pub(super) syntax_head: bool,
    /// The longest n-gram that the `spans` and `pairs` heads score.
    #[serde(default = "defaults::max_words")]
    pub(super) max_words: usize,
    /// Decides the heads' first weights, the order of the batches and dropout.
    #[serde(default = "defaults::seed")]
    pub(super) seed: u64,
    /// Passes over `train`.
    #[serde(default = "defaults::epochs")]
    pub(super) epochs: u32,
    /// Sentences a step. Each window of a long sentence counts as one, as does each pair.
    #[serde(default = "defaults::batch_size")]
    pub(super) batch_size: u32,
    /// Whether a batch holds sentences of similar length. That is faster on a CPU.
    #[serde(default = "defaults::group_by_length")]
    pub(super) group_by_length: bool,
    /// The encoder's peak learning rate, for AdamW.
    #[serde(default = "defaults::learning_rate")]
    pub(super) learning_rate: f64,
    /// The heads' peak learning rate.
    #[serde(default = "defaults::head_learning_rate")]
    pub(super) head_learning_rate: f64,
    /// The share of the steps over which the rates rise to their peak. They then fall linearly.
    #[serde(default = "defaults::warmup")]
    pub(super) warmup: f64,
    /// AdamW's weight decay. Biases and layer norms are exempt.
    #[serde(default = "defaults::weight_decay")]
    pub(super) weight_decay: f64,
    /// A gradient with a greater norm is scaled down to this. 0 turns clipping off.
    #[serde(default = "defaults::clip_norm")]
    pub(super) clip_norm: f64,
    /// One dropout rate for the whole model. By default, the encoder's own rates apply.
    #[serde(default)]
    pub(super) dropout: Option<f64>,
    /// The most word pieces that the model reads at once, with its two special ones. Longer
    /// sentences are read in overlapping windows. By default, the encoder's own limit.
    #[serde(default)]
    pub(super) max_length: Option<usize>,
    /// The score on `dev` that chooses the epoch.
    #[serde(default)]
    pub(super) dev_metric: DevMetric,
    /// The labels that count in that score, such as `[ASP]`. By default, all.
    #[serde(default)]
    pub(super) dev_labels: Option<Vec<String>>,
    /// With `unlabelled`: the weight of the loss that pulls the shares of its tags towards those
    /// of `train`.
    #[serde(default = "defaults::prior_weight")]
    pub(super) prior_weight: f64,
    /// With `unlabelled`: the weight of the entropy of its words' tags.
    #[serde(default = "defaults::entropy_weight")]
    pub(super) entropy_weight: f64,
    /// What the training data is, for the model's folder to carry.
    #[serde(default)]
    pub(super) data: String,
    /// The licence that the data and the encoder leave the model under, for its folder to carry.
    #[serde(default)]
    pub(super) licence: String,
}

mod defaults {
    use super::HeadKind;

    macro_rules! defaults {
        ($($name:ident: $type:ty = $value:expr;)+) => { $(pub fn $name() -> $type { $value })+ };
    }

    defaults! {
        heads: Vec<HeadKind> = vec![HeadKind::Tags];
        max_words: usize = 7;
        group_by_length: bool = true;
        prior_weight: f64 = 0.5;
        entropy_weight: f64 = 0.05;
        seed: u64 = 1;
        epochs: u32 = 3;
        batch_size: u32 = 32;
        learning_rate: f64 = 2e-5;
        head_learning_rate: f64 = 5e-4;
        warmup: f64 = 0.1;
        weight_decay: f64 = 0.01;
        clip_norm: f64 = 1.0;
    }
}

impl Train {
    /// The labels that a head has whatever its gold.
    pub(super) fn declared_labels(&self, head: HeadKind) -> &[String] {
        if head == HeadKind::Tags { &self.tag_labels } else { &[] }
    }

    /// The columns that the encoder reads beside the words.
    pub(super) fn context_layers(&self) -> Vec<Layer> {
        Vec::from_iter(self.syntax_head.then_some(Layer::Edges))
    }

    /// Those, and the gold of the first `heads` heads.
    pub(super) fn layers(&self, heads: usize) -> Vec<Layer> {
        let mut layers = self.context_layers();
        layers.extend(self.heads.iter().take(heads).map(|head| head.layer()));
        layers.sort();
        layers.dedup();
        layers
    }

    pub(super) fn max_length_within(&self, limit: usize) -> Result<usize> {
        match self.max_length {
            Some(length) if length > limit => Err(Error::parameter(
                "max_length",
                format!("this encoder reads at most {limit} pieces, not {length}"),
            )
            .hint("leave `max_length` out: longer sentences are read in windows")),
            length => Ok(length.unwrap_or(limit)),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let require = |name: &str, holds: bool, range: &str| {
            let refuse = || Error::parameter(name, format!("`{name}` must be {range}"));
            holds.then_some(()).ok_or_else(refuse)
        };
        let heads = &self.heads;
        let repeats = (1..heads.len()).any(|at| heads[..at].contains(&heads[at]));
        require("heads", !heads.is_empty() && !repeats, "one or more different heads")?;
        require("heads", heads[0].layer() != Layer::Links, "led by a head that is not auxiliary")?;
        let pairs = heads.contains(&HeadKind::Pairs);
        require("heads", !pairs || heads.len() == 1, "`[pairs]` alone, or without `pairs`")?;
        let tags = self.tag_labels.is_empty() || heads.contains(&HeadKind::Tags);
        require("tag_labels", tags, "left out unless there is a `tags` head")?;
        let fine_tunes = self.encoder_use == EncoderUse::FineTune;
        let syntax = !self.syntax_head || (fine_tunes && !pairs);
        require("syntax_head", syntax, "off with `pairs`, and unless the encoder is fine-tuned")?;
        let predicts = !self.syntax_head || heads.iter().any(|head| head.finds_spans());
        require("syntax_head", predicts, "off unless a head finds spans")?;
        let encodes = self.encoder_use != EncoderUse::None;
        require("encoder_use", encodes || !pairs, "`fine_tune` or `frozen` with `pairs`")?;
        require("max_words", (1..=64).contains(&self.max_words), "from 1 to 64")?;
        let terms = matches!(self.dev_metric, DevMetric::Terms);
        require("dev_metric", !terms || heads[0].finds_spans(), "`spans` for this first head")?;
        let dev_labels = self.dev_labels.as_ref().is_none_or(|all| !all.is_empty());
        require("dev_labels", dev_labels, "one or more labels")?;
        require("epochs", self.epochs > 0, "at least 1")?;
        require("batch_size", self.batch_size > 0, "at least 1")?;
        for (name, value) in [
            ("learning_rate", self.learning_rate),
            ("head_learning_rate", self.head_learning_rate),
            ("weight_decay", self.weight_decay),
            ("clip_norm", self.clip_norm),
            ("prior_weight", self.prior_weight),
            ("entropy_weight", self.entropy_weight),
        ] {
            require(name, value.is_finite() && value >= 0.0, "0 or more")?;
        }
        require("warmup", (0.0..=1.0).contains(&self.warmup), "a share of the steps, from 0 to 1")?;
        let dropout = self.dropout.is_none_or(|rate| (0.0..1.0).contains(&rate));
        require("dropout", dropout, "at least 0 and below 1")?;
        let max_length = self.max_length.is_none_or(|length| length >= SHORTEST_WINDOW);
        require("max_length", max_length, &format!("at least {SHORTEST_WINDOW}"))
    }
}
