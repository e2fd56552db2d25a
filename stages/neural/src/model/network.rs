//! The encoder and its tagging head: which weights they have, and what they compute.

use burn::tensor::FloatDType;

use super::{
    batch::Batch,
    config::{Config, Family},
    pass::Pass,
};
use crate::backend::Matrix;

/// A position in [`Network::weights`], and in every list that runs alongside it.
pub type WeightId = usize;

/// The piece embeddings come first.
pub const PIECE_TABLE: WeightId = 0;

/// Where a weight lies in a checkpoint, and how training treats it.
pub struct Weight {
    /// The checkpoint's tensors that are joined to make it.
    pub(super) names: Vec<String>,
    /// The shape of each of them.
    pub(super) shape: Vec<usize>,
    /// Whether the encoder multiplies by it, in the back end's precision.
    pub(super) projects: bool,
    pub in_head: bool,
}

impl Weight {
    /// Biases and norms do not decay, as in BERT's own training.
    pub fn decays(&self) -> bool {
        self.shape.len() == 2
    }

    pub(super) fn matrix_shape(&self) -> [usize; 2] {
        let first = self.names.len() * self.shape[0];
        self.shape.get(1).map_or([1, first], |&columns| [first, columns])
    }
}

/// A linear layer or a layer norm.
#[derive(Clone, Copy)]
pub struct Affine {
    pub weight: WeightId,
    pub bias: WeightId,
}

struct Layer {
    query_key_value: Affine,
    attention_output: Affine,
    attention_norm: Affine,
    expand: Affine,
    contract: Affine,
    output_norm: Affine,
}

pub struct Network {
    pub config: Config,
    pub weights: Vec<Weight>,
    positions: WeightId,
    token_types: Option<WeightId>,
    embedding_norm: Affine,
    layers: Vec<Layer>,
    head: Affine,
}

impl Network {
    pub fn new(config: Config, tags: usize) -> Self {
        let mut list = WeightList(Vec::new());
        let width = config.width;
        let mut table =
            |name, rows| list.add(&[format!("embeddings.{name}")], "weight", &[rows, width]);
        table("word_embeddings", config.vocabulary);
        let positions = table("position_embeddings", config.positions);
        let token_types =
            (config.token_types > 0).then(|| table("token_type_embeddings", config.token_types));
        let embedding_norm = list.affine(&["embeddings.LayerNorm".to_owned()], &[width]);
        let layers = (0..config.layers).map(|index| list.layer(&config, index)).collect();
        let head = list.affine(&["classifier".to_owned()], &[tags, width]);
        list.0[head.weight..].iter_mut().for_each(|weight| weight.in_head = true);
        Self { config, weights: list.0, positions, token_types, embedding_norm, layers, head }
    }

    /// The last hidden state of each piece. The residual stream and the norms stay in f32.
    pub fn encode<'a>(&self, pass: &mut Pass<'a>, batch: &'a Batch) -> Matrix {
        let Config { norm_epsilon, dropout, .. } = self.config;
        let precision = pass.backend.precision();
        let mut state = pass.embed(None, PIECE_TABLE, &batch.pieces);
        if let Some(table) = self.token_types {
            state = pass.embed(Some(state), table, &batch.token_types);
        }
        state = pass.embed(Some(state), self.positions, &batch.positions);
        state = pass.layer_norm(state, self.embedding_norm, norm_epsilon);
        state = pass.dropout(state, dropout.hidden);
        for layer in &self.layers {
            state = pass.residual(state, |pass, mut x| {
                x = pass.cast(x, precision);
                x = pass.linear(x, layer.query_key_value);
                x = pass.attention(x, &batch.padding, dropout.attention);
                x = pass.linear(x, layer.attention_output);
                x = pass.cast(x, FloatDType::F32);
                pass.dropout(x, dropout.attention_output)
            });
            state = pass.layer_norm(state, layer.attention_norm, norm_epsilon);
            state = pass.residual(state, |pass, mut x| {
                x = pass.cast(x, precision);
                x = pass.linear(x, layer.expand);
                x = pass.gelu(x);
                x = pass.linear(x, layer.contract);
                x = pass.cast(x, FloatDType::F32);
                pass.dropout(x, dropout.hidden)
            });
            state = pass.layer_norm(state, layer.output_norm, norm_epsilon);
        }
        state
    }

    /// One row for each labelled word, and one column a tag.
    pub fn logits<'a>(&self, pass: &mut Pass<'a>, batch: &'a Batch) -> Matrix {
        let pieces = self.encode(pass, batch);
        let words = pass.select(pieces, &batch.word_starts);
        let words = pass.dropout(words, self.config.dropout.head);
        pass.linear(words, self.head)
    }
}

struct WeightList(Vec<Weight>);

impl WeightList {
    fn add(&mut self, modules: &[String], suffix: &str, shape: &[usize]) -> WeightId {
        let names = modules.iter().map(|module| format!("{module}.{suffix}")).collect();
        self.0.push(Weight { names, shape: shape.to_vec(), projects: false, in_head: false });
        self.0.len() - 1
    }

    fn affine(&mut self, modules: &[String], shape: &[usize]) -> Affine {
        Affine {
            weight: self.add(modules, "weight", shape),
            bias: self.add(modules, "bias", &shape[..1]),
        }
    }

    fn layer(&mut self, config: &Config, index: usize) -> Layer {
        let Config { width, inner_width, .. } = *config;
        // Each module has BERT's name, then DistilBERT's.
        let mut affine = |modules: &[[&str; 2]], shape: &[usize]| {
            let name = |[bert, distilbert]: &[&str; 2]| match config.family {
                Family::Bert | Family::Roberta => format!("encoder.layer.{index}.{bert}"),
                Family::DistilBert => format!("transformer.layer.{index}.{distilbert}"),
            };
            let affine = self.affine(&modules.iter().map(name).collect::<Vec<_>>(), shape);
            self.0[affine.weight].projects = shape.len() == 2;
            affine
        };
        let query_key_value = [
            ["attention.self.query", "attention.q_lin"],
            ["attention.self.key", "attention.k_lin"],
            ["attention.self.value", "attention.v_lin"],
        ];
        let square = [width, width];
        Layer {
            query_key_value: affine(&query_key_value, &square),
            attention_output: affine(&[["attention.output.dense", "attention.out_lin"]], &square),
            attention_norm: affine(&[["attention.output.LayerNorm", "sa_layer_norm"]], &[width]),
            expand: affine(&[["intermediate.dense", "ffn.lin1"]], &[inner_width, width]),
            contract: affine(&[["output.dense", "ffn.lin2"]], &[width, inner_width]),
            output_norm: affine(&[["output.LayerNorm", "output_layer_norm"]], &[width]),
        }
    }
}
