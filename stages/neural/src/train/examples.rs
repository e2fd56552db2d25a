use std::collections::BTreeSet;

use termflow_api::{
    Context, Error, Result, Table,
    schema::{SPANS, Span, TOKENS},
};

use crate::{
    Seed,
    text::{Tags, Tokenizer, Window, Windows, without_overlaps},
};

/// Labelled sentences, checked and cut into windows.
pub struct Examples {
    pub words: Vec<Vec<String>>,
    /// Each sentence's distinct spans.
    pub spans: Vec<Vec<Span>>,
    pub text: Windows,
}

impl Examples {
    pub fn read(
        port: &str,
        table: &Table,
        tokenizer: &Tokenizer,
        max_length: usize,
    ) -> Result<Self> {
        if table.rows() == 0 {
            return Err(Error::input(format!("`{port}` has no sentences"))
                .hint("check the input's `where`, if it has one"));
        }
        let (words, mut spans) = (table.get(TOKENS)?, table.get(SPANS)?);
        for (row, (words, spans)) in words.iter().zip(&mut spans).enumerate() {
            for span in spans.iter() {
                let place = || format!("`{port}`, row {}", row + 1);
                span.within(words.len()).map_err(|error| error.at(place()))?;
            }
            spans.sort();
            spans.dedup();
        }
        if spans.iter().all(Vec::is_empty) {
            return Err(Error::input(format!("no sentence of `{port}` has a span"))
                .hint("training learns from, and chooses its epoch by, the gold `spans` column"));
        }
        Ok(Self { text: tokenizer.windows(&words, max_length)?, words, spans })
    }

    pub fn labels(&self) -> Vec<String> {
        let labels: BTreeSet<&String> =
            self.spans.iter().flatten().map(|span| &span.label).collect();
        labels.into_iter().cloned().collect()
    }

    /// The tag of each word of each sentence.
    pub fn targets(&self, tags: &Tags, context: &Context) -> Vec<Vec<usize>> {
        let mut dropped = 0;
        let encode = |(spans, words): (&Vec<Span>, &Vec<String>)| {
            let kept = without_overlaps(spans);
            dropped += spans.len() - kept.len();
            tags.encode(&kept, words.len())
        };
        let targets = self.spans.iter().zip(&self.words).map(encode).collect();
        if dropped > 0 {
            context.note(format!(
                "spans left out of training, because each overlaps a longer or earlier one: {dropped}"
            ));
        }
        targets
    }

    /// One epoch's batches. Windows are sorted by length only within pools of a shuffled order, so
    /// a batch has similar lengths but other members each epoch.
    pub fn batches(&self, size: usize, seed: Seed) -> Vec<Vec<&Window>> {
        const MOST_BATCHES_A_POOL: usize = 50;
        let mut windows: Vec<&Window> = self.text.windows.iter().collect();
        seed.child(0).shuffle(&mut windows);
        let pool = size * (windows.len() / size / 4).clamp(1, MOST_BATCHES_A_POOL);
        windows.chunks_mut(pool).for_each(|pool| pool.sort_by_key(|window| window.pieces.len()));
        let mut batches: Vec<Vec<&Window>> = windows.chunks(size).map(<[_]>::to_vec).collect();
        seed.child(1).shuffle(&mut batches);
        batches
    }
}
