//! The stages that apply a trained model.

mod combine;
mod layers;
mod reach;
mod spans;
mod tag_scores;
mod term_list;

use std::{path::Path, sync::Arc};

use termflow_api::{Context, Error, Inputs, Result};

pub use combine::Combine;
pub use layers::{PredictParse, PredictPos};
pub use spans::Predict;
pub use tag_scores::{TAG_SCORES, TagScores};

use crate::{
    backend::Backend,
    heads::HeadKind,
    model::{Description, HeadDescription, Model, ModelFolder, Network, Origin},
    text::{Found, Layer, Sentences, Tokenizer, Vocabulary},
};

/// One head of a model, loaded once for all the chunks of a task.
struct Predictor {
    folder: ModelFolder,
    tokenizer: Arc<Tokenizer>,
    model: Model,
    head: usize,
}

/// What a stage asks of a model.
struct Wanted {
    /// `None` for the first head that finds spans.
    head: Option<HeadKind>,
    /// Whether the stage reads `edges`.
    syntax_head: bool,
}

impl Predictor {
    fn of(
        wanted: Wanted,
        on: &dyn Backend,
        inputs: &Inputs,
        context: &Context,
    ) -> Result<Arc<Self>> {
        context.once(|| Self::load(inputs.folder("model")?, wanted, on))
    }

    fn load(path: &Path, wanted: Wanted, backend: &dyn Backend) -> Result<Self> {
        let description = Description::read(path)?;
        if description.syntax_head && !wanted.syntax_head {
            return Err(Error::input("this model has a syntax head, so it needs a parsed corpus")
                .hint("use `predict` with `syntax_head: true`"));
        }
        let kinds = || description.heads.iter().map(|head| head.kind);
        let fits = |kind: HeadKind| wanted.head.map_or(kind.finds_spans(), |head| head == kind);
        let head = kinds().position(fits).ok_or_else(|| {
            let name =
                wanted.head.map_or("that finds spans".into(), |head| format!("`{}`", head.name()));
            let known: Vec<String> = kinds().map(HeadKind::name).collect();
            Error::input(format!("the model has no head {name}"))
                .hint(format!("it was trained with `heads: [{}]`", known.join(", ")))
        })?;
        let folder = ModelFolder::open(path)?;
        let network = Arc::new(Network::new(folder.config.clone(), description));
        let (model, tokenizer) = Model::with_tokenizer(&folder, network, Origin::Trained, backend)?;
        Ok(Self { folder, tokenizer, model, head })
    }

    fn head(&self) -> &HeadDescription {
        &self.model.network.description.heads[self.head]
    }

    /// For each sentence of the input `corpus`.
    fn propose(&self, inputs: &Inputs, on: &dyn Backend) -> Result<Vec<Vec<Found>>> {
        let network = &self.model.network;
        let layers = Vec::from_iter(network.description.syntax_head.then_some(Layer::Edges));
        let text = Sentences::read("corpus", inputs.table("corpus")?, &layers)?;
        let windows = network.windows(&text, &self.tokenizer)?;
        let model =
            self.model.clone().with_vocabulary(Vocabulary::of(&windows, &[]), &self.folder, on)?;
        model.propose(self.head, &text, &windows, on)
    }
}
