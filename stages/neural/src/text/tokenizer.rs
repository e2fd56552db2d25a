use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, PoisonError},
};

use termflow_api::{Error, Result};
use tokenizers::EncodeOptions;

use super::Window;

/// Cuts words into a model's pieces, one word at a time, so that each word's first piece is known.
pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    /// The special pieces that open and close a window.
    ends: [u32; 2],
    unknown: u32,
    known: Mutex<HashMap<String, Vec<u32>>>,
}

/// Past this many remembered words, a tokenizer starts afresh.
const MOST_KNOWN_WORDS: usize = 1 << 20;

impl Tokenizer {
    /// A worker keeps its latest tokenizer, and the words that it has cut, for the next task.
    pub fn shared(json: String, path: &Path) -> Result<Arc<Self>> {
        static LATEST: Mutex<Option<(String, Arc<Tokenizer>)>> = Mutex::new(None);
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, tokenizer)) = latest.as_ref().filter(|(known, _)| *known == json) {
            return Ok(tokenizer.clone());
        }
        let tokenizer = Arc::new(Self::parse(&json, path)?);
        *latest = Some((json, tokenizer.clone()));
        Ok(tokenizer)
    }

    fn parse(json: &str, path: &Path) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::input(format!("this tokenizer cannot be used: {cause}")).at(path.display())
        };
        let inner =
            tokenizers::from_str(&without_space_pattern(json)).map_err(|error| refuse(&error))?;
        let ends = <[u32; 2]>::try_from(encode(&inner, "", EncodeOptions::default())?)
            .map_err(|_| refuse(&"it does not put one special token at each end of a text"))?;
        let unknown = ["[UNK]", "<unk>"].into_iter().find_map(|name| inner.token_to_id(name));
        Ok(Self { inner, ends, unknown: unknown.unwrap_or(ends[1]), known: Mutex::default() })
    }

    /// The windows of all sentences, none longer than `max_length` with its special pieces.
    pub fn windows(&self, sentences: &[Vec<String>], max_length: usize) -> Result<Vec<Window>> {
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() > MOST_KNOWN_WORDS {
            known.clear();
        }
        let mut windows = Vec::with_capacity(sentences.len());
        for (sentence, words) in sentences.iter().enumerate() {
            let (mut pieces, mut starts) = (Vec::new(), Vec::with_capacity(words.len()));
            for word in words {
                if !known.contains_key(word.as_str()) {
                    known.insert(word.clone(), self.pieces(word)?);
                }
                starts.push(pieces.len());
                pieces.extend(&known[word.as_str()]);
            }
            windows.extend(Window::cut(sentence, &pieces, &starts, self.ends, max_length));
        }
        Ok(windows)
    }

    /// At least one piece, so that the word has a place to carry its tag.
    fn pieces(&self, word: &str) -> Result<Vec<u32>> {
        // Byte-level tokenizers mark a word's start by the space before it; the others drop it.
        // A word that spells a special token, such as `[SEP]`, is ordinary text.
        let options = EncodeOptions::no_specials().with_encode_special_tokens(true);
        let pieces = match word.trim() {
            "" => Vec::new(),
            word => encode(&self.inner, &format!(" {word}"), options)?,
        };
        Ok(if pieces.is_empty() { vec![self.unknown] } else { pieces })
    }
}

/// Many SentencePiece tokenizers squeeze runs of spaces with a regular expression, which this build
/// of `tokenizers` cannot run. Within one word, a plain string does the same for a run of two.
fn without_space_pattern(json: &str) -> String {
    const PLAIN: &str = r#""String": "  ""#;
    json.replace(r#""Regex": " {2,}""#, PLAIN).replace(r#""Regex":" {2,}""#, PLAIN)
}

fn encode(inner: &tokenizers::Tokenizer, text: &str, options: EncodeOptions) -> Result<Vec<u32>> {
    let encodings = inner.encode(text, &options.without_padding().without_truncation()).wait();
    let encodings =
        encodings.map_err(|error| Error::input(format!("cannot tokenise {text:?}: {error}")))?;
    Ok(encodings.iter().flat_map(|encoding| encoding.ids()).copied().collect())
}
