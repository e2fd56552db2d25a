//! AdamW, by termflow's kernel on a CPU and by libtorch's on a GPU.

use burn::tensor::{DType, bf16};
use tch::{Kind, Tensor};
use termflow_neural::backend::{Adamw, AdamwState, Matrix, host};

use crate::{
    bridge::{Exclusive, tensor, with_values},
    operator::{self, Argument},
};

/// An [`AdamwState`] that can be written to in place.
struct Owned {
    /// The weight, the mean and the square.
    parts: [Exclusive; 3],
    rounded: Option<Exclusive>,
}

impl Owned {
    fn of(state: AdamwState) -> Self {
        let parts = [state.weight, state.mean, state.square].map(Exclusive::of);
        Self { parts, rounded: state.rounded.map(Exclusive::of) }
    }

    fn into_state(self) -> AdamwState {
        let [weight, mean, square] = self.parts.map(Exclusive::into_matrix);
        AdamwState { weight, mean, square, rounded: self.rounded.map(Exclusive::into_matrix) }
    }
}

/// For a matrix on the CPU.
pub fn sum_of_squares(matrix: &Matrix) -> f32 {
    match matrix.dtype() {
        DType::BF16 => with_values::<bf16, _>(matrix.clone(), host::sum_of_squares),
        _ => with_values::<f32, _>(matrix.clone(), host::sum_of_squares),
    }
}

pub fn on_host(
    updates: Vec<(AdamwState, Matrix)>,
    divisor: Matrix,
    step: Adamw,
) -> Vec<AdamwState> {
    let clip = with_values(divisor, |divisor: &[f32]| divisor[0].recip());
    let update = |(state, gradient): (AdamwState, Matrix)| {
        let mut state = Owned::of(state);
        let parts = state.parts.each_mut().map(Exclusive::values);
        let rounded = state.rounded.as_mut().map(Exclusive::values).unwrap_or_default();
        match gradient.dtype() {
            DType::BF16 => with_values(gradient, |values: &[bf16]| {
                host::adamw(parts, rounded, values, clip, step);
            }),
            _ => with_values(gradient, |values: &[f32]| {
                host::adamw(parts, rounded, values, clip, step);
            }),
        }
        state.into_state()
    };
    updates.into_iter().map(update).collect()
}

/// One call for all the weights, and one for their copies.
pub fn fused(updates: Vec<(AdamwState, Matrix)>, divisor: Matrix, step: Adamw) -> Vec<AdamwState> {
    let own = |(state, gradient)| (Owned::of(state), Exclusive::of(gradient));
    let (states, gradients): (Vec<Owned>, Vec<Exclusive>) = updates.into_iter().map(own).unzip();
    let part = |part: usize| Argument::tensors(states.iter().map(|own| own.parts[part].tensor()));
    let divisor = tensor(divisor);
    let number = Tensor::full([0; 0], step.step as f64, (Kind::Float, divisor.device()));
    let [] = operator::call(
        c"aten::_fused_adamw_",
        &[
            part(0),
            Argument::tensors(gradients.iter().map(Exclusive::tensor)),
            part(1),
            part(2),
            Argument::tensors([]),
            Argument::tensors(states.iter().map(|_| &number)),
            Argument::Float(step.learning_rate),
            Argument::Float(Adamw::BETA_1),
            Argument::Float(Adamw::BETA_2),
            Argument::Float(step.weight_decay),
            Argument::Float(Adamw::EPSILON),
            Argument::Bool(false),
            Argument::Bool(false),
            Argument::Some(&Argument::Tensor(&divisor)),
            Argument::None,
        ],
    );
    let (copies, weights): (Vec<&Tensor>, Vec<&Tensor>) = states
        .iter()
        .filter_map(|own| Some((own.rounded.as_ref()?.tensor(), own.parts[0].tensor())))
        .unzip();
    if !copies.is_empty() {
        let lists = [Argument::tensors(copies), Argument::tensors(weights), Argument::Bool(false)];
        let [] = operator::call(c"aten::_foreach_copy_", &lists);
    }
    states.into_iter().map(Owned::into_state).collect()
}
