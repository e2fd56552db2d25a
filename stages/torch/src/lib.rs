//! The libtorch back end of termflow's neural stages.

mod bridge;

use burn::tensor::{Device, FloatDType};
use tch::{Kind, Tensor};
use termflow_neural::{
    Seed,
    backend::{Adamw, AdamwState, Backend, Matrix, NormGradients, host},
};

use bridge::{Exclusive, matrix, tensor, with_values};

/// A base model keeps 4 to 9 GB of activations for these, the more the longer its windows.
const PIECES_PER_GPU_PASS: usize = 8192;

#[derive(Debug, Clone, Copy)]
pub struct Torch {
    pub device: tch::Device,
    /// Whether the encoder multiplies in bf16. Weights and the optimiser stay in f32.
    pub bf16: bool,
    /// Whether the optimiser and dropout use termflow's own kernels where the device is the CPU.
    /// They take one pass over memory, where libtorch's operations take many.
    pub host_kernels: bool,
}

impl Torch {
    /// CUDA if there is a GPU, else the CPU; bf16 where the hardware has it.
    pub fn best() -> Self {
        let device = tch::Device::cuda_if_available();
        Self { device, bf16: device.is_cuda() || cpu_has_bf16(), host_kernels: true }
    }

    fn on_host(&self) -> bool {
        self.host_kernels && !self.device.is_cuda()
    }
}

#[cfg(target_arch = "x86_64")]
fn cpu_has_bf16() -> bool {
    is_x86_feature_detected!("avx512bf16")
}

#[cfg(not(target_arch = "x86_64"))]
fn cpu_has_bf16() -> bool {
    false
}

impl Backend for Torch {
    fn name(&self) -> String {
        let device = if self.device.is_cuda() { "cuda" } else { "cpu" };
        format!("torch {device} {}", if self.bf16 { "bf16" } else { "f32" })
    }

    fn device(&self) -> Device {
        bridge::device(self.device)
    }

    fn precision(&self) -> FloatDType {
        if self.bf16 { FloatDType::BF16 } else { FloatDType::F32 }
    }

    fn pieces_per_pass(&self) -> usize {
        if self.device.is_cuda() { PIECES_PER_GPU_PASS } else { host::PIECES_PER_PASS }
    }

    fn gelu(&self, input: Matrix) -> Matrix {
        matrix(tensor(input).gelu("none"))
    }

    fn gelu_backward(&self, input: Matrix, gradient: Matrix) -> Matrix {
        matrix(tensor(input).gelu_backward(&tensor(gradient), "none"))
    }

    fn layer_norm(&self, input: Matrix, scale: Matrix, shift: Matrix, epsilon: f64) -> Matrix {
        let [scale, shift] = [scale, shift].map(|row| tensor(row).view(-1));
        let width = scale.size();
        matrix(tensor(input).native_layer_norm(width, Some(scale), Some(shift), epsilon).0)
    }

    // tch does not expose libtorch's own kernel for this.
    fn layer_norm_backward(
        &self,
        input: Matrix,
        scale: Matrix,
        epsilon: f64,
        gradient: Matrix,
    ) -> NormGradients {
        let width = input.dims()[1] as i64;
        let [input, scale, gradient] = [input, scale, gradient].map(tensor);
        let (standard, _, factor) = input.native_layer_norm([width], None::<Tensor>, None, epsilon);
        let product = &gradient * &standard;
        let negative_mean = (&scale * (-1.0 / width as f64)).view(-1);
        let [shifted, along] =
            [&gradient, &product].map(|rows| rows.mv(&negative_mean).unsqueeze(1));
        let mut of_input = shifted.addcmul(&gradient, &scale).addcmul_(&standard, &along);
        of_input *= factor;
        let [scale, shift] =
            [product, gradient].map(|rows| matrix(rows.sum_dim_intlist(0, true, Kind::Float)));
        NormGradients { input: matrix(of_input), scale, shift }
    }

    fn dropout_mask(&self, shape: [usize; 2], rate: f64, seed: Seed) -> Matrix {
        let mut mask = Tensor::empty(shape.map(|size| size as i64), (Kind::Float, self.device));
        if self.on_host() {
            let mut mask = Exclusive::of(matrix(mask));
            host::fill_dropout_mask(mask.values(), rate, seed);
            return mask.into_matrix();
        }
        tch::manual_seed(seed.0.cast_signed());
        matrix(mask.bernoulli_float_(1.0 - rate).g_div_scalar_(1.0 - rate))
    }

    fn sum_of_squares(&self, values: Matrix) -> Matrix {
        let sum = if self.on_host() {
            Tensor::from(with_values(values, host::sum_of_squares))
        } else {
            let flat = tensor(values).reshape(-1);
            flat.dot(&flat)
        };
        matrix(sum.view([1, 1]))
    }

    fn adamw(&self, state: AdamwState, gradient: Matrix, clip: Matrix, step: Adamw) -> AdamwState {
        let mut state = [state.weight, state.mean, state.square].map(Exclusive::of);
        if self.on_host() {
            let clip = with_values(clip, |clip| clip[0]);
            let values = state.each_mut().map(Exclusive::values);
            with_values(gradient, |gradient| host::adamw(values, gradient, clip, step));
        } else {
            let [weight, mean, square] = state.each_mut().map(Exclusive::tensor);
            let mut gradient = tensor(gradient) * tensor(clip);
            let _ = mean.lerp_(&gradient, 1.0 - Adamw::BETA_1);
            let _ = square.lerp_(&gradient.square_(), 1.0 - Adamw::BETA_2);
            let divisor = square.sqrt().g_add_scalar_(step.epsilon).g_mul_scalar_(-1.0 / step.size);
            let _ = weight.g_mul_scalar_(step.decay).addcdiv_(mean, &divisor);
        }
        let [weight, mean, square] = state.map(Exclusive::into_matrix);
        AdamwState { weight, mean, square }
    }
}
