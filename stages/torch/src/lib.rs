//! The libtorch back end of termflow's neural stages.

mod attention;
mod bridge;
mod operator;
mod optimiser;

use burn::tensor::{Device, FloatDType};
use tch::{Kind, Tensor};
use termflow_neural::{
    Seed,
    backend::{
        Adamw, AdamwState, Attention, Backend, Derivative, Heads, Indices, Matrix, Norm,
        NormGradients, host, plain,
    },
};

use attention::Flash;
use bridge::{Exclusive, matrix, tensor};
use operator::Argument;

/// A base model keeps 6 GB of activations for these.
const PIECES_PER_GPU_PASS: usize = 16384;
const GPU_STEPS_BETWEEN_READS: usize = 64;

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

    /// From pinned memory, a copy to a GPU joins its queue instead of waiting for it to empty.
    fn send(&self, tensor: Tensor) -> Tensor {
        if !self.device.is_cuda() {
            return tensor;
        }
        let [pinned] =
            operator::call(c"aten::_pin_memory", &[Argument::Tensor(&tensor), Argument::None]);
        pinned.to_device_(self.device, tensor.kind(), true, false)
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

    fn steps_between_reads(&self) -> usize {
        if self.device.is_cuda() { GPU_STEPS_BETWEEN_READS } else { 1 }
    }

    fn upload(&self, values: Vec<f32>, shape: [usize; 2]) -> Matrix {
        matrix(self.send(Tensor::from_slice(&values).view(sizes(shape))))
    }

    fn upload_indices(&self, indices: Vec<i64>) -> Indices {
        bridge::indices(self.send(Tensor::from_slice(&indices)))
    }

    fn upload_stored(&self, bytes: &[u8], stored: FloatDType, shape: [usize; 2]) -> Matrix {
        let kind = match stored {
            FloatDType::F16 => Kind::Half,
            FloatDType::BF16 => Kind::BFloat16,
            _ => Kind::Float,
        };
        matrix(Tensor::from_data_size(bytes, &sizes(shape), kind).to(self.device))
    }

    fn begin_pass(&self, seed: Seed) {
        if !self.on_host() {
            tch::manual_seed(seed.0.cast_signed());
        }
    }

    fn linear(&self, input: Matrix, weight: Matrix, bias: Matrix) -> Matrix {
        matrix(tensor(bias).view(-1).addmm(&tensor(input), &tensor(weight).tr()))
    }

    fn linear_gradients(&self, input: Matrix, gradient: Matrix) -> [Matrix; 2] {
        if self.on_host() {
            // Widening the weight's would write twice its size, for the optimiser to read twice.
            let of_weight = gradient.clone().transpose().matmul(input);
            return [of_weight, gradient.sum_dim(0).cast(FloatDType::F32)];
        }
        if !(self.device.is_cuda() && self.bf16) {
            return plain::linear_gradients(input, gradient);
        }
        let gradient = tensor(gradient);
        let of_weight = gradient.tr().mm_dtype(&tensor(input), Kind::Float);
        [of_weight, gradient.sum_dim_intlist(0, true, Kind::Float)].map(matrix)
    }

    fn add(&self, sum: Matrix, term: Matrix) -> Matrix {
        if self.on_host() { plain::add(sum, term) } else { matrix(tensor(sum) + tensor(term)) }
    }

    fn dropout_mask(&self, shape: [usize; 2], rate: f64, seed: Seed) -> Matrix {
        let mut mask = Tensor::empty(sizes(shape), (Kind::Float, self.device));
        if self.on_host() {
            let mut mask = Exclusive::of(matrix(mask));
            host::fill_dropout_mask(mask.values(), rate, seed);
            return mask.into_matrix();
        }
        matrix(mask.bernoulli_float_(1.0 - rate).g_div_scalar_(1.0 - rate))
    }

    fn dropout(&self, input: Matrix, rate: f64, seed: Seed) -> (Matrix, Derivative<'static>) {
        if self.on_host() {
            let mask = self.dropout_mask(input.dims(), rate, seed);
            return plain::masked(input, mask);
        }
        let (output, kept) = tensor(input).native_dropout(rate, true);
        let factor = (1.0 - rate).recip();
        let derivative = move |gradient| {
            matrix(Tensor::native_dropout_backward(&tensor(gradient), &kept, factor))
        };
        (matrix(output), Box::new(derivative))
    }

    fn fused_attention(&self, lengths: &[usize], heads: Heads) -> Option<Box<dyn Attention>> {
        let fits = self.device.is_cuda() && self.bf16 && Flash::takes(heads);
        fits.then(|| Box::new(Flash::new(lengths, heads, |borders| self.send(borders))) as _)
    }

    fn gelu(&self, input: Matrix) -> Matrix {
        matrix(tensor(input).gelu("none"))
    }

    fn gelu_backward(&self, input: Matrix, gradient: Matrix) -> Matrix {
        matrix(tensor(input).gelu_backward(&tensor(gradient), "none"))
    }

    fn layer_norm(&self, input: Matrix, norm: &Norm) -> (Matrix, Vec<Matrix>) {
        let [scale, shift] = [norm.scale, norm.shift].map(vector);
        let (output, mean, factor) =
            tensor(input).native_layer_norm(scale.size(), Some(scale), Some(shift), norm.epsilon);
        (matrix(output), vec![matrix(mean), matrix(factor)])
    }

    fn layer_norm_backward(
        &self,
        input: Matrix,
        norm: &Norm,
        statistics: Vec<Matrix>,
        gradient: Matrix,
    ) -> NormGradients {
        let [scale, shift] = [norm.scale, norm.shift].map(vector);
        let statistics: Vec<Tensor> = statistics.into_iter().map(tensor).collect();
        let [input, scale, shift] = operator::call(
            c"aten::native_layer_norm_backward",
            &[
                Argument::Tensor(&tensor(gradient)),
                Argument::Tensor(&tensor(input)),
                Argument::List(scale.size().into_iter().map(Argument::Int).collect()),
                Argument::Tensor(&statistics[0]),
                Argument::Tensor(&statistics[1]),
                Argument::Some(&Argument::Tensor(&scale)),
                Argument::Some(&Argument::Tensor(&shift)),
                Argument::List(vec![Argument::Bool(true); 3]),
            ],
        );
        let [scale, shift] = [scale, shift].map(|row| matrix(row.view([1, -1])));
        NormGradients { input: matrix(input), scale, shift }
    }

    fn sum_of_squares(&self, matrices: &[Matrix]) -> Matrix {
        if self.on_host() {
            return self.upload(vec![matrices.iter().map(optimiser::sum_of_squares).sum()], [1, 1]);
        }
        // A copy costs a GPU less than a launch for each matrix.
        let all = Tensor::cat(&Vec::from_iter(matrices.iter().map(vector)), 0);
        matrix(all.dot(&all).view([1, 1]))
    }

    fn adamw(
        &self,
        updates: Vec<(AdamwState, Matrix)>,
        divisor: Matrix,
        step: Adamw,
    ) -> Vec<AdamwState> {
        let update = if self.on_host() { optimiser::on_host } else { optimiser::fused };
        update(updates, divisor, step)
    }
}

fn sizes(shape: [usize; 2]) -> [i64; 2] {
    shape.map(|size| size as i64)
}

fn vector(matrix: &Matrix) -> Tensor {
    tensor(matrix.clone()).reshape(-1)
}
