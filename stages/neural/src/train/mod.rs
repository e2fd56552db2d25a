//! The `train` stage: the way from its inputs to its outputs.

mod checkpoint;
mod dev;
mod examples;
mod history;
mod objective;
mod optimiser;
mod settings;
mod trainer;

use std::{sync::Arc, time::Duration};

use termflow_api::{
    Context, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, schema::TOKENS,
};

use crate::{
    Seed,
    backend::{self, Backend},
    model::{Description, DropoutRates, Model, ModelFolder, Network, Origin},
    text::{Layer, Vocabulary},
};
use checkpoint::Checkpoints;
use dev::Dev;
use examples::Examples;
pub use settings::Train;
use trainer::Trainer;

/// The uses of the seed, each with a branch of its own.
#[derive(Clone, Copy)]
enum Draw {
    Weights,
    Order,
    Dropout,
    Negatives,
    Unlabelled,
}

impl Stage for Train {
    const NAME: &'static str = "train";
    const EXAMPLE: &'static str = r#"{"encoder": "FacebookAI/xlm-roberta-base"}"#;

    fn signature(&self) -> Result<Signature> {
        self.check()?;
        let table = |heads| {
            let layers = self.layers(heads).into_iter().map(Layer::field);
            InputKind::Table([TOKENS.field()].into_iter().chain(layers).collect())
        };
        Ok(Signature::new()
            .input(
                "train",
                table(self.heads.len()),
                "The sentences to learn from, with the column of each head.",
            )
            .optional_input(
                "dev",
                table(1),
                "Labelled sentences that choose the best epoch, and the threshold of a `spans` or \
                 `pairs` head that comes first. Without them, the last epoch is kept.",
            )
            .optional_input(
                "unlabelled",
                table(0),
                "Sentences of another domain, to which the `tags` head adapts.",
            )
            .optional_input(
                "encoder",
                InputKind::Folder,
                "In place of the parameter: a checkpoint that a stage made, or a model from \
                 `train`, whose encoder is trained further under new heads.",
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
        let mut folder = ModelFolder::open(inputs.folder("encoder")?)?;
        if let Some(rate) = self.dropout {
            folder.config.dropout = DropoutRates::all(rate);
        }
        let labelled = examples::labelled("train", inputs, self, self.heads.len())?;
        let mut description = Description {
            heads: Vec::from_iter(self.heads.iter().map(|head| {
                head.describe(labelled.layer(head.layer()), self.declared_labels(*head))
            })),
            encoder_use: self.encoder_use,
            syntax_head: self.syntax_head,
            max_length: self.max_length_within(folder.config.max_length())?,
            max_words: self.max_words,
            unseen_factor: folder.unseen_factor(),
            training_sentences: labelled.words.len(),
            data: self.data.clone(),
            licence: self.licence.clone(),
        };
        let network = Arc::new(Network::new(folder.config.clone(), description.clone()));
        let origin = Origin::Drawn(self.seed_for(Draw::Weights));
        let (model, tokenizer) = Model::with_tokenizer(&folder, network.clone(), origin, backend)?;
        let train = Examples::new(self, labelled, inputs, &network, &tokenizer, context)?;
        let dev = inputs.has("dev").then(|| Dev::read(self, inputs, &network, &tokenizer));
        let dev = dev.transpose()?;

        // A piece of `dev` alone never has a gradient, but it must decay with the rest.
        let windows = train.windows().chain(dev.iter().flat_map(|dev| &dev.windows));
        let vocabulary = Vocabulary::of(windows, folder.trained_pieces());
        let model = model.with_vocabulary(vocabulary, &folder, backend)?;
        let checkpoints = Checkpoints::new(context.checkpoint_folder()?, checkpoint_interval);
        let fitted =
            Trainer::new(self, &train, dev.as_ref(), backend, context).fit(model, checkpoints)?;

        description.unseen_factor *= fitted.unseen_factor;
        if let Some(best) = fitted.history.best() {
            description.heads[0].threshold = best.threshold;
        }
        let output = context.output_folder("model")?;
        fitted.model.rounded(backend).save(&description, &folder, &output)?;
        Ok(Outputs::new().with("model", output).with("history", fitted.history.table()?))
    }

    fn seed_for(&self, draw: Draw) -> Seed {
        Seed(self.seed).child(draw as usize)
    }
}
