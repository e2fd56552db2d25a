//! Self-attention over packed windows.

use burn::tensor::{Device, FloatDType, Tensor, activation::softmax};

use super::pass::Pass;
use crate::backend::{Indices, Matrix, upload, upload_indices};

/// `[windows * heads, longest window, _]`.
type Padded = Tensor<3>;

/// Moves between packed rows and one padded matrix for each window and head. Each move is a single
/// row selection, which pads and transposes at once.
pub struct Padding {
    windows: usize,
    heads: usize,
    longest: usize,
    /// For the query, key and value thirds of the projection, the packed row of each padded one.
    thirds: [Indices; 3],
    /// The same for a matrix of one third's width.
    whole: Indices,
    /// The padded row of each packed one.
    packed: Indices,
    /// 0 for a piece and minus infinity for padding: `[windows, 1, longest]`.
    key_bias: Tensor<3>,
    /// 1 for a piece and 0 for padding: `[windows * heads, longest, 1]`.
    is_piece: Padded,
}

impl Padding {
    pub fn new(lengths: &[usize], heads: usize, device: &Device) -> Self {
        let (windows, longest) = (lengths.len(), lengths.iter().copied().max().unwrap_or(0));
        let (mut slots, mut packed) = (Vec::new(), Vec::new());
        let (mut key_bias, mut is_piece) = (Vec::new(), Vec::new());
        let mut first = 0;
        for (window, &length) in lengths.iter().enumerate() {
            for head in 0..heads {
                // Padding repeats the last piece: any finite values will do.
                slots.extend((0..longest).map(|at| (first + at.min(length - 1), head)));
                is_piece.extend((0..longest).map(|at| f32::from(at < length)));
            }
            for at in 0..length {
                packed.extend((0..heads).map(|head| (window * heads + head) * longest + at));
            }
            key_bias.extend((0..longest).map(|at| if at < length { 0.0 } else { -f32::INFINITY }));
            first += length;
        }
        let rows = |part: usize, parts: usize| {
            let rows = slots.iter().map(|(piece, head)| (piece * parts + part) * heads + head);
            upload_indices(rows, device)
        };
        Self {
            windows,
            heads,
            longest,
            thirds: [0, 1, 2].map(|part| rows(part, 3)),
            whole: rows(0, 1),
            packed: upload_indices(packed, device),
            key_bias: upload(key_bias, [windows, longest], device).unsqueeze_dim(1),
            is_piece: upload(is_piece, [windows * heads, longest], device).unsqueeze_dim(2),
        }
    }

    fn pad(&self, packed: Matrix, rows: &Indices, head_width: usize) -> Padded {
        let [pieces, width] = packed.dims();
        let by_head = packed.reshape([pieces * width / head_width, head_width]);
        let shape = [self.windows * self.heads, self.longest, head_width];
        by_head.select(0, rows.clone()).reshape(shape)
    }

    fn pack(&self, padded: Padded) -> Matrix {
        let [matrices, longest, head_width] = padded.dims();
        let rows = padded.reshape([matrices * longest, head_width]).select(0, self.packed.clone());
        let pieces = rows.dims()[0] / self.heads;
        rows.reshape([pieces, self.heads * head_width])
    }
}

impl<'a> Pass<'a> {
    /// `projected` holds each piece's query, key and value side by side. Softmax runs in f32.
    pub(super) fn attention(
        &mut self,
        projected: Matrix,
        padding: &'a Padding,
        rate: f64,
    ) -> Matrix {
        let Padding { windows, heads, longest, .. } = *padding;
        let precision = FloatDType::from(projected.dtype());
        let head_width = projected.dims()[1] / (3 * heads);
        let scale = (head_width as f64).sqrt().recip();
        let square = [windows * heads, longest, longest];
        let [query, key, value] =
            padding.thirds.each_ref().map(|rows| padding.pad(projected.clone(), rows, head_width));

        let scores = query.clone().matmul(key.clone().transpose()).cast(FloatDType::F32) * scale;
        let scores = scores.reshape([windows, heads * longest, longest]) + padding.key_bias.clone();
        let weights: Padded = softmax(scores, 2).reshape(square);
        let mask = self.dropout_mask([windows * heads * longest, longest], rate);
        let kept = mask.into_iter().fold(weights.clone(), |all, mask| mask.reshape(square) * all);
        let output = padding.pack(kept.clone().cast(precision).matmul(value.clone()));

        self.record(move |gradient, _| {
            let gradient = padding.pad(gradient, &padding.whole, head_width)
                * padding.is_piece.clone().cast(precision);
            let of_value = kept.clone().cast(precision).transpose().matmul(gradient.clone());
            // `kept` is the weights times the mask, so this is the weights times their gradient.
            let weighted = gradient.matmul(value.transpose()).cast(FloatDType::F32) * kept;
            let expected = weights * weighted.clone().sum_dim(2);
            let of_scores = ((weighted - expected) * scale).cast(precision);
            let of_query = of_scores.clone().matmul(key);
            let of_key = of_scores.transpose().matmul(query);
            Matrix::cat([of_query, of_key, of_value].map(|part| padding.pack(part)).into(), 1)
        });
        output
    }
}
