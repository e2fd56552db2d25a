//! The list of a network's weights. Their values, gradients and moments are lists beside it.

use crate::Seed;

/// A position in the list.
pub type WeightId = usize;

/// A linear layer or a layer norm.
#[derive(Clone, Copy)]
pub struct Affine {
    pub weight: WeightId,
    pub bias: WeightId,
}

/// A weight's values before training.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Start {
    Pretrained,
    Constant(f32),
    Normal {
        deviation: f32,
    },
    /// As PyTorch starts a linear layer: within the inverse root of its input's width.
    Uniform {
        inputs: usize,
    },
}

impl Start {
    /// `None` if the checkpoint has it.
    pub(super) fn value(self, seed: Seed) -> Option<f32> {
        match self {
            Self::Pretrained => None,
            Self::Constant(value) => Some(value),
            Self::Normal { deviation } => Some(seed.normal() * deviation),
            Self::Uniform { inputs } => Some((2.0 * seed.unit() - 1.0) / (inputs as f32).sqrt()),
        }
    }
}

/// Where a weight lies in a checkpoint, and how training treats it.
pub struct Weight {
    /// The checkpoint's tensors that are joined to make it.
    pub names: Vec<String>,
    /// The shape of each of them.
    pub shape: Vec<usize>,
    pub start: Start,
    /// Whether it belongs to a linear layer of the encoder, which runs in the back end's precision.
    pub projects: bool,
}

impl Weight {
    /// Biases and norms do not decay, as in BERT's own training.
    pub fn decays(&self) -> bool {
        self.shape.len() == 2
    }

    /// The shape of one of its tensors as a matrix, and the dimension along which they are joined.
    pub(super) fn part(&self) -> ([usize; 2], usize) {
        self.shape.get(1).map_or(([1, self.shape[0]], 1), |&columns| ([self.shape[0], columns], 0))
    }
}

#[derive(Default)]
pub struct WeightList(pub Vec<Weight>);

impl WeightList {
    pub fn add(&mut self, names: Vec<String>, shape: &[usize], start: Start) -> WeightId {
        self.0.push(Weight { names, shape: shape.to_vec(), start, projects: false });
        self.0.len() - 1
    }

    /// `starts` are the weight's and the bias's.
    pub fn affine(&mut self, modules: &[String], shape: &[usize], starts: [Start; 2]) -> Affine {
        let names = |suffix| modules.iter().map(|module| format!("{module}.{suffix}")).collect();
        Affine {
            weight: self.add(names("weight"), shape, starts[0]),
            bias: self.add(names("bias"), &shape[..1], starts[1]),
        }
    }

    /// A new linear layer of a head.
    pub fn linear(&mut self, name: &str, inputs: usize, outputs: usize) -> Affine {
        self.affine(&[name.to_owned()], &[outputs, inputs], [Start::Uniform { inputs }; 2])
    }
}
