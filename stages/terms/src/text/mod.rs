//! The sentences of one language and domain as a single run of interned tokens.

mod spelling;
mod words;

use std::{collections::BTreeMap, ops::Range};

use foldhash::HashMap;
use rayon::prelude::*;
use termflow_api::{
    Error, Field, InputKind, Result, Table, fields,
    schema::{DOC, DOMAIN, LANG, OFFSETS, Offset, POS, TEXT},
};

use crate::{
    list::{Group, groups, optional, texts},
    patterns::letter_of,
};
pub use words::{Kind, Word, language};

/// The port of a [`Corpus`], which also reads `doc` and `pos` if they are among `others`.
pub fn corpus_port(others: Vec<Field>) -> InputKind {
    InputKind::Table([fields![LANG, DOMAIN, TEXT, OFFSETS], others].concat())
}

pub struct Corpus<'a> {
    pub groups: BTreeMap<Group<'a>, Vec<usize>>,
    texts: Vec<&'a str>,
    offsets: Vec<Vec<Offset>>,
    docs: Option<Vec<&'a str>>,
    tags: Option<Vec<Vec<String>>>,
}

pub struct Text<'a> {
    pub group: Group<'a>,
    pub tokens: Vec<Token>,
    pub sentences: Vec<Sentence<'a>>,
    pub words: Vec<Word>,
    pub documents: usize,
    /// All sentences in `normalise_term`'s form, so that any term is a slice of it.
    spelled: String,
}

pub struct Sentence<'a> {
    /// Its row in the corpus.
    pub row: usize,
    pub document: usize,
    pub tokens: Range<usize>,
    written: &'a str,
}

pub struct Token {
    /// Its bytes in `Text::spelled`, and in its sentence as written.
    spelled: Range<u32>,
    written: Range<u32>,
    /// The corpus's tokens that it stands for: the words of French `du` share their characters.
    positions: Range<u32>,
    word: u32,
    sentence: u32,
    pub case: Case,
    /// The letter of its part of speech, or 0 without `pos`.
    pub tag: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Case {
    Lower,
    /// A capital, and then none.
    Title,
    /// A lone capital, or one after the first character, as in `D`, `ACE` and `mRNA`.
    Capitals,
}

impl Token {
    pub fn word(&self) -> usize {
        self.word as usize
    }

    /// The bytes from this token to `last`, in one of the two spellings.
    fn through(&self, last: &Self, bytes: impl Fn(&Self) -> &Range<u32>) -> Range<usize> {
        bytes(self).start as usize..bytes(last).end as usize
    }
}

impl<'a> Corpus<'a> {
    pub fn read(table: &'a Table) -> Result<Self> {
        Ok(Self {
            groups: groups(table)?,
            texts: texts(table, TEXT)?,
            offsets: table.get(OFFSETS)?,
            docs: table.has(DOC.name).then(|| texts(table, DOC)).transpose()?,
            tags: optional(table, POS)?,
        })
    }

    /// Works on the groups in parallel, and gives their results in order.
    pub fn each<R: Send>(&self, work: impl Fn(&Text) -> Result<R> + Sync) -> Result<Vec<R>> {
        let results: Vec<_> =
            self.groups.par_iter().map(|(&group, _)| work(&self.text(group)?)).collect();
        results.into_iter().collect()
    }

    pub fn text<'b>(&'b self, group: Group<'b>) -> Result<Text<'b>> {
        let groups: &BTreeMap<Group<'b>, _> = &self.groups;
        let rows = groups.get(&group).ok_or_else(|| {
            Error::input(format!("`corpus` has no sentence with {group}"))
                .hint("give it the corpus that the terms came from")
        })?;
        let mut speller = spelling::Speller::default();
        speller.tokens.reserve(rows.iter().map(|&row| self.offsets[row].len()).sum());
        let mut documents = HashMap::default();
        let mut sentences = Vec::with_capacity(rows.len());
        for &row in rows {
            let tokens = speller.add(self.texts[row], &self.offsets[row], sentences.len())?;
            let next = documents.len();
            let name = self.docs.as_ref().map(|docs| docs[row]);
            let document = *documents.entry(name).or_insert(next);
            sentences.push(Sentence { row, document, tokens, written: self.texts[row] });
        }
        let spelling::Speller { spelled, mut tokens, .. } = speller;
        let words = words::intern(&spelled, &mut tokens, group.lang);
        let mut text =
            Text { group, tokens, sentences, words, documents: documents.len(), spelled };
        self.tag(&mut text)?;
        Ok(text)
    }

    fn tag(&self, text: &mut Text) -> Result<()> {
        let Some(tags) = &self.tags else { return Ok(()) };
        let lang = language(text.group.lang);
        for Sentence { row, tokens, written, .. } in &text.sentences {
            let tags = &tags[*row];
            if tags.len() != self.offsets[*row].len() || tags.iter().any(String::is_empty) {
                return Err(Error::input(format!("`pos` lacks a tag for a token of: {written}"))
                    .hint("tag the corpus with `predict.pos`"));
            }
            for token in &mut text.tokens[tokens.clone()] {
                let word = &text.words[token.word()].spelled;
                token.tag = letter_of(&tags[token.positions.start as usize], word, &lang);
            }
        }
        Ok(())
    }
}

/// Runs of `tokens` are never empty, and lie within one sentence.
impl Text<'_> {
    fn ends(&self, tokens: &Range<usize>) -> (&Token, &Token) {
        (&self.tokens[tokens.start], &self.tokens[tokens.end - 1])
    }

    /// The term that some tokens spell.
    pub fn spell(&self, tokens: &Range<usize>) -> &str {
        let (first, last) = self.ends(tokens);
        &self.spelled[first.through(last, |token| &token.spelled)]
    }

    /// Some tokens as their sentence has them.
    pub fn written(&self, tokens: &Range<usize>) -> &str {
        let (first, last) = self.ends(tokens);
        &self.sentence_of(tokens).written[first.through(last, |token| &token.written)]
    }

    /// Where some tokens lie among those of their corpus row.
    pub fn positions(&self, tokens: &Range<usize>) -> Range<usize> {
        let (first, last) = self.ends(tokens);
        first.through(last, |token| &token.positions)
    }

    pub fn sentence_of(&self, tokens: &Range<usize>) -> &Sentence<'_> {
        &self.sentences[self.tokens[tokens.start].sentence as usize]
    }

    pub fn word_of(&self, token: &Token) -> &Word {
        &self.words[token.word()]
    }

    /// The share of the text that `count` occurrences make up, over their share of general text.
    pub fn weirdness(&self, count: usize, general_share: f64) -> f64 {
        count as f64 / self.tokens.len() as f64 / general_share
    }

    pub fn space_follows(&self, token: usize) -> bool {
        self.spelled.as_bytes().get(self.tokens[token].spelled.end as usize) == Some(&b' ')
    }

    /// The tokens of the same sentence before and after some tokens.
    pub fn neighbours(&self, tokens: &Range<usize>) -> [Option<&Token>; 2] {
        let sentence = self.tokens[tokens.start].sentence;
        [tokens.start.checked_sub(1), Some(tokens.end)]
            .map(|at| self.tokens.get(at?).filter(|token| token.sentence == sentence))
    }
}
