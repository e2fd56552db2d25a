//! `tagger.json`: what a trained model is, beyond its encoder's own configuration.

use std::{fs, path::Path};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Error, Result, suggest};

use super::folder::read;
use crate::{heads::HeadKind, text::SHORTEST_WINDOW};

pub(super) const FILE: &str = "tagger.json";
const FORMAT_VERSION: u64 = 1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EncoderUse {
    /// All of its weights are trained.
    #[default]
    FineTune,
    /// It gives features, and only the heads are trained.
    Frozen,
    /// It lends only its tokenizer. The heads read embeddings that are learnt from nothing.
    None,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct HeadDescription {
    pub kind: HeadKind,
    /// In alphabetical order.
    pub labels: Vec<String>,
    /// The least probability of what the head reports.
    pub threshold: f64,
}

impl HeadDescription {
    /// Refuses a label that a parameter lists and the head lacks.
    pub fn check_labels(&self, parameter: &str, listed: Option<&[String]>) -> Result<()> {
        match listed.unwrap_or_default().iter().find(|label| !self.labels.contains(label)) {
            Some(label) => {
                Err(Error::parameter(parameter, format!("the model has no label `{label}`"))
                    .hint(suggest(label, &self.labels)))
            }
            None => Ok(()),
        }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Description {
    pub heads: Vec<HeadDescription>,
    pub encoder_use: EncoderUse,
    pub syntax_head: bool,
    pub max_length: usize,
    pub max_words: usize,
    /// How far training decayed the embeddings of the pieces that it never met.
    pub unseen_factor: f32,
    pub training_sentences: usize,
    pub data: String,
    pub licence: String,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format_version: u64,
    #[serde(flatten)]
    content: T,
}

impl Description {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let json =
            read(&path).map_err(|error| error.hint("`model` takes the output of `train`"))?;
        let invalid = |error| Error::input(error).at(path.display());
        let Versioned::<serde_json::Value> { format_version, content } =
            serde_json::from_str(&json).map_err(invalid)?;
        if format_version != FORMAT_VERSION {
            return Err(Error::input(format!(
                "this model has format version {format_version}, and this termflow reads version \
                 {FORMAT_VERSION}"
            ))
            .at(path.display())
            .hint("update termflow, or train the model again"));
        }
        let description: Self = serde_json::from_value(content).map_err(invalid)?;
        match description.fault() {
            Some(fault) => Err(Error::input(fault).at(path.display())),
            None => Ok(description),
        }
    }

    fn fault(&self) -> Option<&'static str> {
        if self.max_length < SHORTEST_WINDOW || self.max_words == 0 {
            Some("`max_length` or `max_words` leaves no room for text")
        } else if self.heads.iter().any(|head| head.labels.is_empty()) {
            Some("a head has no labels")
        } else {
            None
        }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let versioned = Versioned { format_version: FORMAT_VERSION, content: self };
        let json = serde_json::to_string_pretty(&versioned).map_err(Error::system)?;
        let path = folder.join(FILE);
        fs::write(&path, json + "\n").map_err(|error| Error::io(&path, error))
    }
}
