//! What a head sees, and the operations that heads share.

use std::cell::Cell;

use burn::tensor::activation::{log_softmax, softmax};
use termflow_api::{Error, Result};

use crate::{
    Seed,
    backend::{Backend, Matrix, download},
    model::Affine,
    text::Window,
};

/// The score of what cannot be chosen. Minus infinity would make gradients NaN.
pub(super) const IMPOSSIBLE: f32 = -1e9;

pub struct Scene<'a> {
    pub(super) backend: &'a dyn Backend,
    pub(super) weights: &'a [Matrix],
    pub(super) windows: &'a [&'a Window],
    /// The encoder's output, one row a piece.
    pieces: Matrix,
    /// The first row of each window.
    pub(super) first_rows: Vec<usize>,
    /// The rate, and where the next mask comes from. `None` outside training.
    dropout: Cell<Option<(f64, Seed)>>,
}

impl<'a> Scene<'a> {
    pub fn new(
        backend: &'a dyn Backend,
        weights: &'a [Matrix],
        windows: &'a [&'a Window],
        pieces: Matrix,
        dropout: Option<(f64, Seed)>,
    ) -> Self {
        let mut rows = 0;
        let first_row = |window: &&Window| {
            rows += window.pieces.len();
            rows - window.pieces.len()
        };
        let first_rows = windows.iter().map(first_row).collect();
        Self { backend, weights, windows, pieces, first_rows, dropout: Cell::new(dropout) }
    }

    pub(super) fn pieces(&self) -> Matrix {
        self.pieces.clone()
    }

    pub(super) fn rows(&self, of: Matrix, rows: impl IntoIterator<Item = usize>) -> Matrix {
        of.select(0, self.backend.indices(rows))
    }

    /// One row a word: that of its first piece.
    pub(super) fn words(&self) -> Matrix {
        let windows = self.windows.iter().zip(&self.first_rows);
        let rows =
            windows.flat_map(|(window, first)| window.starts.iter().map(move |at| first + at));
        self.rows(self.pieces(), rows)
    }

    /// Each window, with the row of its first word in [`Scene::words`].
    pub(super) fn first_words(&self) -> impl Iterator<Item = (&'a Window, usize)> + use<'a> {
        self.windows.iter().scan(0, |rows, &window| {
            *rows += window.words.len();
            Some((window, *rows - window.words.len()))
        })
    }

    pub(super) fn linear(&self, input: Matrix, layer: Affine) -> Matrix {
        let [weight, bias] = [layer.weight, layer.bias].map(|id| self.weights[id].clone());
        input.matmul(weight.transpose()) + bias
    }

    pub(super) fn dropout(&self, input: Matrix) -> Matrix {
        let Some((rate, seed)) = self.dropout.get().filter(|(rate, _)| *rate > 0.0) else {
            return input;
        };
        self.dropout.set(Some((rate, seed.child(0))));
        let mask = self.backend.dropout_mask(input.dims(), rate, seed.child(1));
        input * mask
    }

    /// Summed over the rows.
    pub(super) fn cross_entropy(
        &self,
        logits: Matrix,
        targets: impl IntoIterator<Item = usize>,
    ) -> Matrix {
        let targets = self.backend.indices(targets).unsqueeze_dim(1);
        log_softmax(logits, 1).gather(1, targets).sum_dim(0).neg()
    }
}

/// The values of a head's output, row by row.
pub(super) fn read(output: &Matrix) -> Result<Vec<f32>> {
    let values = download(output)?;
    if values.iter().any(|value| value.is_nan()) {
        return Err(Error::input("the model's output is not a number")
            .hint("train it again with a lower `learning_rate`"));
    }
    Ok(values)
}

/// Each row's likeliest column, and its probability.
pub(super) fn likeliest(logits: Matrix) -> Result<Vec<(usize, f32)>> {
    let columns = logits.dims()[1];
    let best = |row: &[f32]| row.iter().copied().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
    Ok(read(&softmax(logits, 1))?.chunks(columns).filter_map(best).collect())
}
