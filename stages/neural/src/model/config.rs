//! A checkpoint's `config.json`, as Hugging Face transformers writes it.

use serde::Deserialize;
use termflow_api::{Error, Result};

use crate::text::SHORTEST_WINDOW;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Family {
    Bert,
    DistilBert,
    /// With XLM-R and CamemBERT, which differ only in their tokenizers.
    Roberta,
}

#[derive(Debug, Clone, Copy)]
pub struct DropoutRates {
    /// After the embeddings and each feed-forward block.
    pub hidden: f64,
    pub attention: f64,
    pub attention_output: f64,
    pub head: f64,
}

impl DropoutRates {
    pub fn all(rate: f64) -> Self {
        Self { hidden: rate, attention: rate, attention_output: rate, head: rate }
    }
}

#[derive(Debug, Clone)]
pub struct Config {
    pub family: Family,
    pub vocabulary: usize,
    pub width: usize,
    pub inner_width: usize,
    pub layers: usize,
    pub heads: usize,
    pub positions: usize,
    /// The row of the position table that a window's first piece takes.
    pub first_position: usize,
    /// The rows of the token type table; 0 where there is none.
    pub token_types: usize,
    pub norm_epsilon: f64,
    pub dropout: DropoutRates,
}

#[derive(Deserialize)]
struct Kind {
    model_type: String,
}

/// The aliases are DistilBERT's names.
#[derive(Deserialize)]
struct Fields {
    vocab_size: u32,
    #[serde(alias = "dim")]
    hidden_size: u16,
    #[serde(alias = "hidden_dim")]
    intermediate_size: u32,
    #[serde(alias = "n_layers")]
    num_hidden_layers: u16,
    #[serde(alias = "n_heads")]
    num_attention_heads: u16,
    max_position_embeddings: u32,
    type_vocab_size: Option<u16>,
    pad_token_id: Option<u32>,
    layer_norm_eps: Option<f64>,
    hidden_act: Option<String>,
    activation: Option<String>,
    hidden_dropout_prob: Option<f64>,
    dropout: Option<f64>,
    attention_probs_dropout_prob: Option<f64>,
    attention_dropout: Option<f64>,
    classifier_dropout: Option<f64>,
    position_embedding_type: Option<String>,
    sinusoidal_pos_embds: Option<bool>,
    is_decoder: Option<bool>,
}

impl Config {
    pub fn parse(json: &str) -> Result<Self> {
        let Kind { model_type } = serde_json::from_str(json).map_err(Error::input)?;
        let family = match model_type.as_str() {
            "bert" => Family::Bert,
            "distilbert" => Family::DistilBert,
            "roberta" | "xlm-roberta" | "camembert" => Family::Roberta,
            other => return Err(unsupported(&format!("the model type `{other}`"))),
        };
        let fields: Fields = serde_json::from_str(json).map_err(Error::input)?;
        fields.refuse_variants()?;

        let distilled = family == Family::DistilBert;
        let (hidden, attention) = if distilled {
            (fields.dropout, fields.attention_dropout)
        } else {
            (fields.hidden_dropout_prob, fields.attention_probs_dropout_prob)
        };
        let hidden = hidden.unwrap_or(0.1);
        let config = Self {
            family,
            vocabulary: fields.vocab_size as usize,
            width: fields.hidden_size.into(),
            inner_width: fields.intermediate_size as usize,
            layers: fields.num_hidden_layers.into(),
            heads: fields.num_attention_heads.into(),
            positions: fields.max_position_embeddings as usize,
            first_position: match family {
                Family::Roberta => fields.pad_token_id.unwrap_or(1) as usize + 1,
                Family::Bert | Family::DistilBert => 0,
            },
            token_types: if distilled { 0 } else { fields.type_vocab_size.unwrap_or(2).into() },
            norm_epsilon: fields.layer_norm_eps.filter(|_| !distilled).unwrap_or(1e-12),
            dropout: DropoutRates {
                hidden,
                attention: attention.unwrap_or(0.1),
                attention_output: if distilled { 0.0 } else { hidden },
                head: fields.classifier_dropout.unwrap_or(hidden),
            },
        };
        config.check()?;
        Ok(config)
    }

    /// The most pieces that a window may have.
    pub fn max_length(&self) -> usize {
        self.positions.saturating_sub(self.first_position)
    }

    fn check(&self) -> Result<()> {
        let rates = [self.dropout.hidden, self.dropout.attention, self.dropout.head];
        let fault = if [self.vocabulary, self.width, self.inner_width, self.heads].contains(&0) {
            "one of the model's sizes is 0"
        } else if !self.width.is_multiple_of(self.heads) {
            "the hidden size is not a multiple of the number of attention heads"
        } else if self.max_length() < SHORTEST_WINDOW {
            "`max_position_embeddings` leaves no room for text"
        } else if !rates.iter().all(|rate| (0.0..1.0).contains(rate)) {
            "a dropout rate is not at least 0 and below 1"
        } else {
            return Ok(());
        };
        Err(Error::input(fault))
    }
}

impl Fields {
    fn refuse_variants(&self) -> Result<()> {
        let activation = self.activation.as_ref().or(self.hidden_act.as_ref());
        if let Some(other) = activation.filter(|name| *name != "gelu") {
            Err(unsupported(&format!("the activation `{other}`")))
        } else if let Some(other) =
            self.position_embedding_type.as_ref().filter(|name| *name != "absolute")
        {
            Err(unsupported(&format!("the position embedding type `{other}`")))
        } else if self.sinusoidal_pos_embds == Some(true) {
            Err(unsupported("a sinusoidal position embedding"))
        } else if self.is_decoder == Some(true) {
            Err(unsupported("a decoder"))
        } else {
            Ok(())
        }
    }
}

fn unsupported(what: &str) -> Error {
    Error::input(format!("{what} is not supported")).hint(
        "use a BERT, DistilBERT, RoBERTa, XLM-R or CamemBERT encoder with the `gelu` activation \
         and learned absolute positions",
    )
}
