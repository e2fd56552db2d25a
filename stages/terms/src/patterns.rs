//! Nominal patterns: regular expressions over one letter for each token's part of speech.

use std::collections::BTreeMap;

use regex::bytes::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Error, Result};

use crate::text::{Text, language};

const LETTERS: &str = "NAVPDRMCX";
const DEFAULTS: [(&str, &str); 3] = [
    ("en", "[ANV]* N (P D? [AN]* N)? | A"),
    ("fr", "A? N [ANV]* (P D? A? N [AV]*){0,2} | A"),
    ("nl", "[AV]* N+ (P D? [AV]* N+)? | A"),
];

/// The letter of a word's Universal POS tag.
pub fn letter_of(tag: &str, word: &str, lang: &str) -> u8 {
    match tag {
        _ if lang == "fr" && ["du", "des", "au", "aux"].contains(&word) => b'P',
        "NOUN" | "PROPN" => b'N',
        "ADJ" => b'A',
        "VERB" => b'V',
        "ADP" => b'P',
        "DET" => b'D',
        "ADV" => b'R',
        "NUM" => b'M',
        "CCONJ" => b'C',
        _ => b'X',
    }
}

/// The patterns that replace or add to the default ones, by language.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Patterns(BTreeMap<String, String>);

fn compile(pattern: &str) -> Result<Regex> {
    let refuse = |cause: &str| {
        Error::parameter("patterns", format!("`{pattern}` {cause}"))
            .hint(format!("write a regular expression over {LETTERS}, such as `[AN]* N`"))
    };
    if pattern.contains(|letter: char| letter.is_alphabetic() && !LETTERS.contains(letter)) {
        return Err(refuse("has a letter that stands for no part of speech"));
    }
    Regex::new(&format!("(?x)^(?:{pattern})$")).map_err(|_| refuse("is no regular expression"))
}

impl Patterns {
    pub fn is_default(&self) -> bool {
        self.0.is_empty()
    }

    pub fn check(&self) -> Result<()> {
        self.0.values().try_for_each(|pattern| compile(pattern).map(drop))
    }

    /// Tells whether a run of a tagged text's tokens fits the pattern of its language.
    pub fn matcher(&self, text: &Text) -> Result<impl Fn(std::ops::Range<usize>) -> bool + use<>> {
        let lang = text.group.lang;
        let mut all = self.0.iter().map(|(lang, pattern)| (&**lang, &**pattern)).chain(DEFAULTS);
        let (_, pattern) =
            all.find(|(own, _)| language(own) == language(lang)).ok_or_else(|| {
                Error::parameter("patterns", format!("there is no pattern for lang = '{lang}'"))
                    .hint(format!("add one: `patterns: {{'{lang}': '[AN]* N'}}`"))
            })?;
        let letters: Vec<u8> = text.tokens.iter().map(|token| token.tag).collect();
        if !letters.is_empty() && letters.iter().all(|&letter| letter == b'X') {
            return Err(Error::input(format!(
                "`pos` has no Universal POS tags where {}",
                text.group
            ))
            .hint("patterns need tags such as NOUN and ADJ, as `predict.pos` gives"));
        }
        let pattern = compile(pattern)?;
        Ok(move |tokens| pattern.is_match(&letters[tokens]))
    }
}
