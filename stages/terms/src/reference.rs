//! General-language frequencies, and how much commoner a text's words are.

use std::collections::BTreeMap;

use foldhash::HashMap;
use termflow_api::{
    Column, Error, Field, InputKind, Inputs, Result, fields,
    schema::{COUNT, LANG},
};

use crate::{
    list::texts,
    text::{Corpus, Text, Word, language},
};

pub const WORD: Column<String> = Column::new("word");
pub const ABOUT_REFERENCE: &str = "General-language frequencies, from `read.frequencies`.";

pub fn reference_fields() -> Vec<Field> {
    fields![WORD, LANG, COUNT]
}

pub fn reference_port() -> InputKind {
    InputKind::Table(reference_fields())
}

/// The lists that a corpus's languages need.
pub struct Reference<'a>(BTreeMap<String, General<'a>>);

#[derive(Default)]
pub struct General<'a> {
    counts: HashMap<&'a str, f64>,
    /// The size of the general corpus. Listed phrases do not add to it.
    tokens: f64,
}

impl<'a> Reference<'a> {
    /// The `reference` input, or no list at all if it is not connected.
    pub fn read(inputs: &'a Inputs, corpus: &Corpus) -> Result<Self> {
        let mut lists: BTreeMap<String, General> = BTreeMap::new();
        let Ok(table) = inputs.table("reference") else { return Ok(Self(lists)) };
        let (words, langs, counts) = (texts(table, WORD)?, texts(table, LANG)?, table.get(COUNT)?);
        let mut entries = words.into_iter().zip(counts);
        for run in langs.chunk_by(|a, b| a == b) {
            let (lang, entries) = (language(run[0]), entries.by_ref().take(run.len()));
            if !lang.is_empty() && corpus.groups.keys().all(|group| language(group.lang) != lang) {
                entries.for_each(drop);
                continue;
            }
            let list = lists.entry(lang).or_default();
            list.counts.reserve(run.len());
            for (word, count) in entries {
                *list.counts.entry(word).or_default() += count as f64;
                list.tokens += if word.contains(' ') { 0.0 } else { count as f64 };
            }
        }
        lists.retain(|_, list| list.tokens > 0.0);
        Ok(Self(lists))
    }

    pub fn find(&self, lang: &str) -> Option<&General<'a>> {
        self.0.get(&language(lang)).or_else(|| self.0.get(""))
    }

    pub fn require(&self, lang: &str) -> Result<&General<'a>> {
        self.find(lang).ok_or_else(|| {
            Error::input(format!("`reference` has no words with lang = '{lang}'"))
                .hint("add a list for that language, or set `lang` where the lists are read")
        })
    }
}

impl General<'_> {
    /// The share of general text that a phrase makes up. Adding 1 keeps an unseen one above 0.
    pub fn phrase_share(&self, phrase: &str) -> f64 {
        (self.counts.get(phrase).unwrap_or(&0.0) + 1.0) / self.tokens
    }

    pub fn unlisted_share(&self) -> f64 {
        1.0 / self.tokens
    }

    /// Lists tend to split at hyphens and elisions, so an unlisted token counts as its rarest part.
    pub fn word_share(&self, word: &str) -> f64 {
        if self.counts.contains_key(word) {
            return self.phrase_share(word);
        }
        let folded = word.replace('’', "'").replace('ß', "ss");
        let parts = folded.split(['-', '‐', '‑', '–', '/', '.', '\'']);
        let parts = parts.filter(|part| part.contains(char::is_alphabetic));
        let rarest = parts.map(|part| self.phrase_share(part)).reduce(f64::min);
        rarest.unwrap_or(0.0).max(self.phrase_share(&folded))
    }

    /// For each word of a text, the log of its share there over its share of general text.
    pub fn specificities(&self, text: &Text) -> Vec<f64> {
        let weirdness = |word: &Word| text.weirdness(word.count, self.word_share(&word.spelled));
        text.words.iter().map(|word| weirdness(word).ln()).collect()
    }
}
