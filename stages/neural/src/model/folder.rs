//! A model on disk: a Hugging Face checkpoint, to which training adds `tagger.json`.

use std::{fs, path::Path};

use serde::{Deserialize, Serialize};
use termflow_api::{Error, Result, decode_text};

use super::{config::Config, weight_file::WeightFile};
use crate::text::{SHORTEST_WINDOW, Tags, Tokenizer};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const TAGGER: &str = "tagger.json";
pub(super) const WEIGHTS: &str = "model.safetensors";
const FORMAT_VERSION: u64 = 1;

pub struct ModelFolder {
    pub config: Config,
    pub tokenizer: Tokenizer,
    pub(super) weights: WeightFile,
}

impl ModelFolder {
    pub fn open(folder: &Path) -> Result<Self> {
        let (config, tokenizer) = (folder.join(CONFIG), folder.join(TOKENIZER));
        Ok(Self {
            config: Config::parse(&read(&config)?).map_err(|error| error.at(config.display()))?,
            tokenizer: Tokenizer::parse(&read(&tokenizer)?, &tokenizer)?,
            weights: WeightFile::open(&folder.join(WEIGHTS))?,
        })
    }

    /// Copies the files that training leaves as they are.
    pub fn copy_description(from: &Path, to: &Path) -> Result<()> {
        [CONFIG, TOKENIZER]
            .into_iter()
            .try_for_each(|name| write(&to.join(name), &read(&from.join(name))?))
    }
}

#[derive(Serialize, Deserialize)]
pub struct TaggerConfig {
    format_version: u64,
    pub labels: Vec<String>,
    pub max_length: usize,
}

impl TaggerConfig {
    pub fn new(labels: Vec<String>, max_length: usize) -> Self {
        Self { format_version: FORMAT_VERSION, labels, max_length }
    }

    pub fn tags(&self) -> Tags<'_> {
        Tags { labels: &self.labels }
    }

    pub fn read(folder: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format_version: u64,
        }
        let path = folder.join(TAGGER);
        let json =
            read(&path).map_err(|error| error.hint("`model` takes the output of `train`"))?;
        let invalid = |error| Error::input(error).at(path.display());
        let Versioned { format_version } = serde_json::from_str(&json).map_err(invalid)?;
        if format_version != FORMAT_VERSION {
            return Err(Error::input(format!(
                "this model has format version {format_version}, and this termflow reads version \
                 {FORMAT_VERSION}"
            ))
            .at(path.display())
            .hint("update termflow, or train the model again"));
        }
        let config: Self = serde_json::from_str(&json).map_err(invalid)?;
        if config.max_length < SHORTEST_WINDOW {
            return Err(Error::input("`max_length` leaves no room for text").at(path.display()));
        }
        Ok(config)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let json = serde_json::to_string_pretty(self).map_err(Error::system)?;
        write(&folder.join(TAGGER), &(json + "\n"))
    }
}

fn read(path: &Path) -> Result<String> {
    let bytes = fs::read(path).map_err(|error| Error::input(error).at(path.display()))?;
    decode_text(&bytes, &path.display().to_string())
}

fn write(path: &Path, text: &str) -> Result<()> {
    fs::write(path, text).map_err(|error| Error::io(path, error))
}
