//! Self-attention over packed windows, from plain operations on padded ones.

use burn::tensor::{FloatDType, Tensor, activation::softmax};

use crate::{
    Seed,
    backend::{Attention, Backend, Derivative, Heads, Indices, Matrix},
};

/// `[windows * heads, longest window, _]`.
type Padded = Tensor<3>;

/// Moves between packed rows and one padded matrix for each window and head. Each move is a single
/// row selection, which pads and transposes at once.
pub struct PaddedAttention<'a> {
    backend: &'a dyn Backend,
    windows: usize,
    heads: Heads,
    longest: usize,
    /// For the query, key and value together.
    three: Moves,
    one: Moves,
    /// What the product of a query and a key is multiplied by: one number, or one for each pair.
    factors: Padded,
    /// 0 for a piece and minus infinity for padding: `[windows, 1, longest]`.
    key_bias: Tensor<3>,
    /// 1 for a piece and 0 for padding: `[windows * heads, longest, 1]`.
    is_piece: Padded,
}

/// For a packed matrix whose rows hold some parts, each of all heads.
struct Moves {
    /// The packed row of each padded one.
    pad: Indices,
    /// The padded row of each packed one.
    pack: Indices,
}

impl<'a> PaddedAttention<'a> {
    /// `factors` has a square of the longest length for each window, and needs a single head.
    /// Without it, products are divided by the root of the heads' width.
    pub fn new(
        backend: &'a dyn Backend,
        lengths: &[usize],
        heads: Heads,
        factors: Option<Vec<f32>>,
    ) -> Self {
        let (windows, longest) = (lengths.len(), lengths.iter().copied().max().unwrap_or(0));
        let matrices = windows * heads.count;
        let flags = |length: usize, [piece, padding]: [f32; 2]| {
            (0..longest).map(move |at| if at < length { piece } else { padding })
        };
        let key_bias = lengths.iter().flat_map(|&length| flags(length, [0.0, -f32::INFINITY]));
        let is_piece = (0..matrices).flat_map(|at| flags(lengths[at / heads.count], [1.0, 0.0]));
        let is_piece = backend.upload(is_piece.collect(), [matrices, longest]);
        let factors = match factors {
            Some(all) => backend
                .upload(all, [windows * longest, longest])
                .reshape([windows, longest, longest]),
            None => backend.upload(vec![(heads.width as f32).sqrt().recip()], [1, 1]).unsqueeze(),
        };
        Self {
            backend,
            windows,
            heads,
            longest,
            three: Moves::new(backend, lengths, longest, heads.count, 3),
            one: Moves::new(backend, lengths, longest, heads.count, 1),
            factors,
            key_bias: backend.upload(key_bias.collect(), [windows, longest]).unsqueeze_dim(1),
            is_piece: is_piece.cast(backend.precision()).unsqueeze_dim(2),
        }
    }

    /// The parts follow each other.
    fn pad(&self, packed: Matrix, moves: &Moves) -> Padded {
        let (width, longest) = (self.heads.width as i32, self.longest as i32);
        packed.reshape([-1, width]).select(0, moves.pad.clone()).reshape([-1, longest, width])
    }

    fn pack(&self, padded: Padded, moves: &Moves) -> Matrix {
        let [matrices, _, width] = padded.dims();
        let rows = padded.reshape([-1, width as i32]).select(0, moves.pack.clone());
        rows.reshape([-1, (matrices / self.windows * width) as i32])
    }
}

impl Moves {
    fn new(
        on: &dyn Backend,
        lengths: &[usize],
        longest: usize,
        heads: usize,
        parts: usize,
    ) -> Self {
        let padded =
            |part, window, head| ((part * lengths.len() + window) * heads + head) * longest;
        let (mut pad, mut pack) = (vec![0; padded(parts, 0, 0)], Vec::new());
        for (window, &length) in lengths.iter().enumerate() {
            for at in 0..length {
                for column in 0..parts * heads {
                    let first = padded(column / heads, window, column % heads);
                    // Padding repeats the last piece: any finite values will do.
                    let until = if at + 1 == length { longest } else { at + 1 };
                    pad[first + at..first + until].fill(pack.len() as i64);
                    pack.push((first + at) as i64);
                }
            }
        }
        Self { pad: on.upload_indices(pad), pack: on.upload_indices(pack) }
    }
}

impl Attention for PaddedAttention<'_> {
    /// Softmax runs in f32.
    fn attend(&self, projected: Matrix, rate: f64, seed: Seed) -> (Matrix, Derivative<'_>) {
        let Self { windows, heads, longest, .. } = *self;
        let (precision, matrices) = (self.backend.precision(), windows * heads.count);
        let square = [matrices, longest, longest];
        let padded = self.pad(projected, &self.three);
        let [query, key, value] =
            [0, 1, 2].map(|part| padded.clone().narrow(0, part * matrices, matrices));

        let products = query.clone().matmul(key.clone().transpose()).cast(FloatDType::F32);
        let scores =
            (products * self.factors.clone()).reshape([windows, heads.count * longest, longest]);
        let weights: Padded = softmax(scores + self.key_bias.clone(), 2).reshape(square);
        let mut kept = weights.clone();
        if rate > 0.0 {
            let mask = self.backend.dropout_mask([matrices * longest, longest], rate, seed);
            kept = mask.reshape(square) * kept;
        }
        let rounded = kept.clone().cast(precision);
        let output = self.pack(rounded.clone().matmul(value.clone()), &self.one);

        let derivative = move |gradient| {
            let gradient = self.pad(gradient, &self.one) * self.is_piece.clone();
            let of_value = rounded.transpose().matmul(gradient.clone());
            // `kept` is the weights times the mask, so this is the weights times their gradient.
            let weighted = gradient.matmul(value.transpose()).cast(FloatDType::F32) * kept;
            let expected = weights * weighted.clone().sum_dim(2);
            let of_products = ((weighted - expected) * self.factors.clone()).cast(precision);
            let of_query = of_products.clone().matmul(key);
            let of_key = of_products.transpose().matmul(query);
            self.pack(Padded::cat(vec![of_query, of_key, of_value], 0), &self.three)
        };
        (output, Box::new(derivative))
    }
}
