//! What training reads, and the batches that it is dealt into.

use termflow_api::{Context, Error, Inputs, Result};

use super::{Draw, Train};
use crate::{
    Seed,
    heads::{HeadKind, pairs},
    model::Network,
    text::{Layer, Sentences, Tokenizer, Window, without_overlaps},
};

pub struct Examples {
    /// The labelled sentences, then the unlabelled ones.
    pub text: Sentences,
    labelled_sentences: usize,
    pub labelled: Vec<Window>,
    unlabelled: Vec<Window>,
}

fn read(port: &str, inputs: &Inputs, layers: &[Layer]) -> Result<Sentences> {
    let text = Sentences::read(port, inputs.table(port)?, layers)?;
    if text.words.iter().all(Vec::is_empty) {
        return Err(Error::input(format!("`{port}` has no sentences"))
            .hint("check the input's `where`, if it has one"));
    }
    Ok(text)
}

/// An input that has gold for the first `heads` heads.
pub fn labelled(port: &str, inputs: &Inputs, settings: &Train, heads: usize) -> Result<Sentences> {
    let text = read(port, inputs, &settings.layers(heads))?;
    for head in &settings.heads[..heads] {
        let may_be_empty = port == "train" && !settings.declared_labels(*head).is_empty();
        if !may_be_empty && text.layer(head.layer()).iter().all(Vec::is_empty) {
            let column = head.layer().field();
            return Err(Error::input(format!(
                "no sentence of `{port}` has any `{}`",
                column.name()
            ))
            .hint(format!("the `{}` head takes its gold from that column", head.name())));
        }
    }
    Ok(text)
}

impl Examples {
    pub fn new(
        settings: &Train,
        mut text: Sentences,
        inputs: &Inputs,
        network: &Network,
        tokenizer: &Tokenizer,
        context: &Context,
    ) -> Result<Self> {
        if let Some(sentences) = text.layers.get_mut(&Layer::Spans) {
            let count = |sentences: &[Vec<_>]| sentences.iter().map(Vec::len).sum::<usize>();
            let before = count(sentences);
            *sentences = sentences.drain(..).map(without_overlaps).collect();
            if let dropped @ 1.. = before - count(sentences) {
                context.note(format!(
                    "spans left out of training, because each overlaps a longer or earlier one: {dropped}"
                ));
            }
        }
        let labelled_sentences = text.words.len();
        if inputs.has("unlabelled") {
            if !settings.heads.contains(&HeadKind::Tags) {
                return Err(Error::parameter(
                    "heads",
                    "only the `tags` head learns from `unlabelled`",
                )
                .hint("add that head, or remove the input"));
            }
            text.append(read("unlabelled", inputs, &settings.context_layers())?);
        }
        let (mut labelled, unlabelled): (Vec<Window>, _) = network
            .windows(&text, tokenizer)?
            .into_iter()
            .partition(|window| window.sentence < labelled_sentences);
        if network.reads_pairs() {
            labelled =
                pairs::balanced(&labelled, &text, network, settings.seed_for(Draw::Negatives));
        }
        if labelled.is_empty() {
            return Err(Error::parameter(
                "max_words",
                "every gold n-gram is longer than `max_words`",
            ));
        }
        Ok(Self { text, labelled_sentences, labelled, unlabelled })
    }

    pub fn windows(&self) -> impl Iterator<Item = &Window> {
        self.labelled.iter().chain(&self.unlabelled)
    }

    pub fn is_labelled(&self, window: &Window) -> bool {
        window.sentence < self.labelled_sentences
    }

    /// One epoch's batches. Each has as many unlabelled windows as labelled ones, if there are any.
    pub fn batches(&self, settings: &Train, epoch: usize) -> Vec<Vec<&Window>> {
        let seed = |draw| settings.seed_for(draw).child(epoch);
        let mut unlabelled: Vec<&Window> = self.unlabelled.iter().collect();
        seed(Draw::Unlabelled).shuffle(&mut unlabelled);
        let mut unlabelled = unlabelled.into_iter().cycle();
        let mut batches = self.dealt(settings, seed(Draw::Order));
        batches.iter_mut().for_each(|batch| batch.extend(unlabelled.by_ref().take(batch.len())));
        batches
    }

    /// Windows are sorted by length only within pools of a shuffled order, so a batch has similar
    /// lengths but other members each epoch.
    fn dealt(&self, settings: &Train, seed: Seed) -> Vec<Vec<&Window>> {
        const MOST_BATCHES_A_POOL: usize = 50;
        let size = settings.batch_size as usize;
        let mut windows: Vec<&Window> = self.labelled.iter().collect();
        seed.child(0).shuffle(&mut windows);
        if settings.group_by_length {
            let pool = size * (windows.len() / size / 4).clamp(1, MOST_BATCHES_A_POOL);
            windows
                .chunks_mut(pool)
                .for_each(|pool| pool.sort_by_key(|window| window.pieces.len()));
        }
        let mut batches: Vec<Vec<&Window>> = windows.chunks(size).map(<[_]>::to_vec).collect();
        seed.child(1).shuffle(&mut batches);
        batches
    }
}
