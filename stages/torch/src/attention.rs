//! FlashAttention over packed windows: no padding, and one launch a layer.

use tch::Tensor;
use termflow_neural::{
    Seed,
    backend::{Attention, Derivative, Heads, Matrix},
};

use crate::{
    bridge::{matrix, tensor},
    operator::{self, Argument},
};

pub struct Flash {
    /// The first row of each window, and the end of the last.
    borders: Tensor,
    longest: i64,
    heads: [i64; 2],
}

impl Flash {
    pub fn takes(heads: Heads) -> bool {
        heads.width.is_multiple_of(8) && heads.width <= 128
    }

    pub fn new(lengths: &[usize], heads: Heads, send: impl FnOnce(Tensor) -> Tensor) -> Self {
        let mut borders = vec![0];
        lengths.iter().for_each(|&length| borders.push(borders[borders.len() - 1] + length as i32));
        Self {
            borders: send(Tensor::from_slice(&borders)),
            longest: lengths.iter().copied().max().unwrap_or(0) as i64,
            heads: [heads.count as i64, heads.width as i64],
        }
    }
}

impl Attention for Flash {
    fn attend(&self, projected: Matrix, rate: f64, _: Seed) -> (Matrix, Derivative<'_>) {
        let (Self { borders, longest, .. }, [heads, width]) = (self, self.heads);
        let parts = tensor(projected).view([-1, 3, heads, width]).unbind(1);
        let own_borders = Argument::Tensor(borders);
        let mut arguments: Vec<Argument> = parts.iter().map(Argument::Tensor).collect();
        arguments.extend([
            Argument::Some(&own_borders),
            Argument::Some(&own_borders),
            Argument::Int(*longest),
            Argument::Int(*longest),
            Argument::Float(rate),
            Argument::Bool(false),
            Argument::Bool(false),
        ]);
        // The scale, a sliding window's two sides, used keys and position biases.
        arguments.extend(vec![Argument::None; 5]);
        let [output, log_sum_exp, random_state, unused, _] =
            operator::call(c"aten::_flash_attention_forward", &arguments);
        let output = matrix(output.view([-1, heads * width]));

        // As a matrix, so that burn knows that its memory is shared.
        let saved = output.clone();
        let derivative = move |gradient: Matrix| {
            let [gradient, output] =
                [gradient, saved].map(|all| tensor(all).reshape([-1, heads, width]));
            let (of_query, of_key, of_value) = Tensor::internal_flash_attention_backward(
                &gradient,
                &parts[0],
                &parts[1],
                &parts[2],
                &output,
                &log_sum_exp,
                borders,
                borders,
                *longest,
                *longest,
                rate,
                false,
                &random_state,
                &unused,
                None,
                None,
                None,
            );
            matrix(Tensor::stack(&[of_query, of_key, of_value], 1).view([-1, 3 * heads * width]))
        };
        (output, Box::new(derivative))
    }
}
