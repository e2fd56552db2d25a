//! The `train` stage: its parameters, and the way from its inputs to its outputs.

mod checkpoint;
mod dev;
mod examples;
mod history;
mod optimiser;
mod trainer;

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{SPANS, TOKENS},
};

use crate::{
    Seed,
    backend::{self, Backend},
    model::{DropoutRates, Head, ModelFolder, Tagger, TaggerConfig},
    text::{SHORTEST_WINDOW, Vocabulary},
};
use checkpoint::Checkpoints;
use dev::DevMetric;
use examples::Examples;
use trainer::Trainer;

/// Fine-tunes a transformer encoder, with a BIO tagging head, to find the spans of a corpus.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Train {
    /// A BERT, DistilBERT, RoBERTa, XLM-R or CamemBERT checkpoint: a name on huggingface.co, or a
    /// folder with `config.json`, `model.safetensors` and `tokenizer.json`.
    encoder: String,
    /// Decides the head's first weights, the order of the batches and dropout.
    #[serde(default = "defaults::seed")]
    seed: u64,
    /// Passes over `train`.
    #[serde(default = "defaults::epochs")]
    epochs: u32,
    /// Sentences a step, grouped by length. Each window of a long sentence counts as one.
    #[serde(default = "defaults::batch_size")]
    batch_size: u32,
    /// The encoder's peak learning rate, for AdamW.
    #[serde(default = "defaults::learning_rate")]
    learning_rate: f64,
    /// The tagging head's peak learning rate.
    #[serde(default = "defaults::head_learning_rate")]
    head_learning_rate: f64,
    /// The share of the steps over which the rates rise to their peak. They then fall linearly.
    #[serde(default = "defaults::warmup")]
    warmup: f64,
    /// AdamW's weight decay. Biases and layer norms are exempt.
    #[serde(default = "defaults::weight_decay")]
    weight_decay: f64,
    /// A gradient with a greater norm is scaled down to this. 0 turns clipping off.
    #[serde(default = "defaults::clip_norm")]
    clip_norm: f64,
    /// One dropout rate for the whole model. By default, the encoder's own rates apply.
    #[serde(default)]
    dropout: Option<f64>,
    /// The most word pieces that the model reads at once, with its two special ones. Longer
    /// sentences are read in overlapping windows. By default, the encoder's own limit.
    #[serde(default)]
    max_length: Option<usize>,
    /// The score on `dev` that chooses the epoch.
    #[serde(default)]
    dev_metric: DevMetric,
}

mod defaults {
    macro_rules! defaults {
        ($($name:ident: $type:ty = $value:expr;)+) => { $(pub fn $name() -> $type { $value })+ };
    }

    defaults! {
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

/// The uses of the seed, each with a branch of its own.
#[derive(Clone, Copy)]
enum Draw {
    Head,
    Order,
    Dropout,
}

impl Stage for Train {
    const NAME: &'static str = "train";
    const EXAMPLE: &'static str = r#"{"encoder": "FacebookAI/xlm-roberta-base"}"#;

    fn signature(&self) -> Result<Signature> {
        self.check()?;
        let labelled = || InputKind::Table(fields![TOKENS, SPANS]);
        Ok(Signature::new()
            .input("train", labelled(), "The labelled sentences to learn from.")
            .optional_input(
                "dev",
                labelled(),
                "Labelled sentences that choose the best epoch. Without them, the last is kept.",
            )
            .output("model", OutputKind::Folder, "The model of the chosen epoch, for `predict`.")
            .output(
                "history",
                OutputKind::Table(history::fields()),
                "One row an epoch: its mean training loss, and its scores on `dev` in per cent.",
            )
            .pretrained("encoder")
            .in_worker())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        self.run_on(backend::installed()?, checkpoint::interval()?, inputs, context)
    }
}

impl Train {
    /// Runs in this process.
    pub fn run_on(
        &self,
        backend: &dyn Backend,
        checkpoint_interval: Duration,
        inputs: &Inputs,
        context: &Context,
    ) -> Result<Outputs> {
        self.check()?;
        let source = inputs.folder("encoder")?;
        let mut folder = ModelFolder::open(source)?;
        if let Some(rate) = self.dropout {
            folder.config.dropout = DropoutRates::all(rate);
        }
        let max_length = self.max_length_within(folder.config.max_length())?;
        let read = |port| Examples::read(port, inputs.table(port)?, &folder.tokenizer, max_length);
        let train = read("train")?;
        let dev = inputs.has("dev").then(|| read("dev")).transpose()?;
        let config = TaggerConfig::new(train.labels(), max_length);

        // A piece of `dev` alone never has a gradient, but it must decay with the rest.
        let vocabulary = Vocabulary::of(dev.iter().chain([&train]).map(|examples| &examples.text));
        let head = Head::Random(self.seed_for(Draw::Head));
        let tagger = Tagger::load(&folder, config.tags().count(), head, backend)?
            .with_vocabulary(vocabulary, &folder)?;
        let checkpoints = Checkpoints::new(context.checkpoint_folder()?, checkpoint_interval);
        let trainer = Trainer::new(self, &train, dev.as_ref(), config.tags(), backend, context);
        let fitted = trainer.fit(tagger, checkpoints)?;

        let model = context.output_folder("model")?;
        fitted.tagger.save(&folder, fitted.unseen_factor, &model)?;
        ModelFolder::copy_description(source, &model)?;
        config.write(&model)?;
        Ok(Outputs::new().with("model", model).with("history", fitted.history.table()?))
    }

    fn seed_for(&self, draw: Draw) -> Seed {
        Seed(self.seed).child(draw as usize)
    }

    fn max_length_within(&self, limit: usize) -> Result<usize> {
        match self.max_length {
            Some(length) if length > limit => Err(Error::parameter(
                "max_length",
                format!("this encoder reads at most {limit} pieces, not {length}"),
            )
            .hint("leave `max_length` out: longer sentences are read in windows")),
            length => Ok(length.unwrap_or(limit)),
        }
    }

    fn check(&self) -> Result<()> {
        let require = |name: &str, holds: bool, range: &str| {
            let refuse = || Error::parameter(name, format!("`{name}` must be {range}"));
            holds.then_some(()).ok_or_else(refuse)
        };
        require("epochs", self.epochs > 0, "at least 1")?;
        require("batch_size", self.batch_size > 0, "at least 1")?;
        for (name, value) in [
            ("learning_rate", self.learning_rate),
            ("head_learning_rate", self.head_learning_rate),
            ("weight_decay", self.weight_decay),
            ("clip_norm", self.clip_norm),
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
