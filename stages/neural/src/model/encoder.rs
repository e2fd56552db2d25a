//! The transformer encoder: which weights it has, and what it computes.

use super::{
    Affine, Batch, Config, Family, Pass, Start, WeightId, WeightList,
    description::{Description, EncoderUse},
};
use crate::backend::Matrix;

/// The piece embeddings come first.
pub const PIECE_TABLE: WeightId = 0;
/// The width of SA-EXAL's extra attention head.
pub const SYNTAX_WIDTH: usize = 64;

struct AttentionWeights {
    query_key_value: Affine,
    output: Affine,
}

struct Layer {
    attention: AttentionWeights,
    syntax: Option<AttentionWeights>,
    attention_norm: Affine,
    expand: Affine,
    contract: Affine,
    output_norm: Affine,
}

/// All that follows the piece embeddings.
pub struct Encoder {
    positions: WeightId,
    token_types: Option<WeightId>,
    embedding_norm: Affine,
    layers: Vec<Layer>,
}

impl Encoder {
    /// Adds the piece table and, unless the model does without one, an encoder.
    pub fn add(list: &mut WeightList, config: &Config, model: &Description) -> Option<Self> {
        let mut table = |name, rows, start| {
            list.add(vec![format!("embeddings.{name}.weight")], &[rows, config.width], start)
        };
        if model.encoder_use == EncoderUse::None {
            table("word_embeddings", config.vocabulary, Start::Constant(0.0));
            return None;
        }
        let mut table = |name, rows| table(name, rows, Start::Pretrained);
        table("word_embeddings", config.vocabulary);
        let positions = table("position_embeddings", config.positions);
        let token_types =
            (config.token_types > 0).then(|| table("token_type_embeddings", config.token_types));
        let norm = ["embeddings.LayerNorm".to_owned()];
        let embedding_norm = list.affine(&norm, &[config.width], [Start::Pretrained; 2]);
        let layers =
            (0..config.layers).map(|index| layer(list, config, index, model.syntax_head)).collect();
        Some(Self { positions, token_types, embedding_norm, layers })
    }

    /// The last hidden state of each piece. The residual stream and the norms stay in f32.
    pub fn encode<'a>(
        &self,
        pass: &mut Pass<'a>,
        mut state: Matrix,
        batch: &'a Batch,
        config: &Config,
    ) -> Matrix {
        let Config { norm_epsilon, dropout, .. } = *config;
        if let Some(table) = self.token_types {
            state = pass.embed(table, &batch.token_types) + state;
        }
        state = pass.embed(self.positions, &batch.positions) + state;
        state = pass.layer_norm(state, self.embedding_norm, norm_epsilon);
        state = pass.dropout(state, dropout.hidden);
        for layer in &self.layers {
            let attend = |pass: &mut Pass<'a>, mut x, weights: &AttentionWeights, attention| {
                x = pass.linear(x, weights.query_key_value);
                x = pass.attention(x, attention, dropout.attention);
                pass.linear(x, weights.output)
            };
            state = pass.residual(state, dropout.attention_output, |pass, x| {
                let ordinary =
                    |pass: &mut Pass<'a>, x| attend(pass, x, &layer.attention, batch.attention());
                match layer.syntax.as_ref().zip(batch.syntax()) {
                    Some((weights, syntax)) => {
                        pass.both(x, ordinary, |pass, x| attend(pass, x, weights, syntax))
                    }
                    None => ordinary(pass, x),
                }
            });
            state = pass.layer_norm(state, layer.attention_norm, norm_epsilon);
            state = pass.residual(state, dropout.hidden, |pass, mut x| {
                x = pass.linear(x, layer.expand);
                x = pass.gelu(x);
                pass.linear(x, layer.contract)
            });
            state = pass.layer_norm(state, layer.output_norm, norm_epsilon);
        }
        state
    }
}

fn layer(list: &mut WeightList, config: &Config, index: usize, syntax_head: bool) -> Layer {
    let Config { width, inner_width, .. } = *config;
    // Each module has BERT's name, then DistilBERT's.
    let mut affine = |modules: &[[&str; 2]], shape: &[usize], starts| {
        let name = |[bert, distilbert]: &[&str; 2]| match config.family {
            Family::Bert | Family::Roberta => format!("encoder.layer.{index}.{bert}"),
            Family::DistilBert => format!("transformer.layer.{index}.{distilbert}"),
        };
        let affine = list.affine(&modules.iter().map(name).collect::<Vec<_>>(), shape, starts);
        list.0[affine.weight..].iter_mut().for_each(|weight| weight.projects = shape.len() == 2);
        affine
    };
    let normal = Start::Normal { deviation: 0.02 };
    let syntax = syntax_head.then(|| AttentionWeights {
        query_key_value: affine(&[["syntax.input"; 2]], &[3 * SYNTAX_WIDTH, width], [normal; 2]),
        output: affine(
            &[["syntax.output"; 2]],
            &[width, SYNTAX_WIDTH],
            [normal, Start::Constant(0.0)],
        ),
    });
    let mut affine =
        |modules: &[[&str; 2]], shape: &[usize]| affine(modules, shape, [Start::Pretrained; 2]);
    let query_key_value = [
        ["attention.self.query", "attention.q_lin"],
        ["attention.self.key", "attention.k_lin"],
        ["attention.self.value", "attention.v_lin"],
    ];
    let square = [width, width];
    Layer {
        attention: AttentionWeights {
            query_key_value: affine(&query_key_value, &square),
            output: affine(&[["attention.output.dense", "attention.out_lin"]], &square),
        },
        syntax,
        attention_norm: affine(&[["attention.output.LayerNorm", "sa_layer_norm"]], &[width]),
        expand: affine(&[["intermediate.dense", "ffn.lin1"]], &[inner_width, width]),
        contract: affine(&[["output.dense", "ffn.lin2"]], &[width, inner_width]),
        output_norm: affine(&[["output.LayerNorm", "output_layer_norm"]], &[width]),
    }
}
