//! Where terms occur, in sentences that the page holds once for all of its tables.

use std::ops::Range;

use aho_corasick::AhoCorasick;
use indexmap::{IndexMap, IndexSet};
use serde::Serialize;
use termflow_api::{
    Error, Result, Table,
    schema::{DOC, DOMAIN, LANG, OFFSETS, Offset, TERM, TEXT, TOKENS, normalise_term},
};

use crate::cells::{texts, texts_or_empty};

/// A long list gets fewer sentences a term, to keep the file small.
const HITS_A_LIST: usize = 100_000;
const HITS_A_TERM: (usize, usize) = (2, 6);

/// A sentence of the page, and a range of its code points.
#[derive(Serialize)]
pub struct Hit(usize, usize, usize);

/// Each with its document.
#[derive(Default, Serialize)]
pub struct Sentences(IndexSet<(String, String)>);

impl Sentences {
    pub fn hit(&mut self, doc: &str, text: &str, at: Range<usize>) -> Hit {
        Hit(self.0.insert_full((doc.to_owned(), text.to_owned())).0, at.start, at.end)
    }

    /// The first occurrences of each term, as whole tokens, in its own language and domain.
    pub fn concordances(&mut self, terms: &Table, corpora: &[Table]) -> Result<Vec<Vec<Hit>>> {
        let mut rows_of: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (row, term) in texts(terms, TERM.name)?.iter().enumerate() {
            rows_of.entry(normalise_term(term)).or_default().push(row);
        }
        rows_of.swap_remove("");
        let searcher = AhoCorasick::new(rows_of.keys()).map_err(Error::system)?;
        let most = (HITS_A_LIST / terms.rows().max(1)).clamp(HITS_A_TERM.0, HITS_A_TERM.1);
        let (places, mut hits) = (places_of(terms)?, Vec::new());
        hits.resize_with(terms.rows(), Vec::<Hit>::new);

        for corpus in corpora {
            let (docs, texts) = (texts_or_empty(corpus, DOC.name)?, corpus.get(TEXT)?);
            let (tokens, offsets) = (corpus.get(TOKENS)?, corpus.get(OFFSETS)?);
            for (sentence, place) in places_of(corpus)?.iter().enumerate() {
                let spelling = Spelling::of(&tokens[sentence], &offsets[sentence]);
                for found in searcher.find_overlapping_iter(&spelling.text) {
                    let Some(at) = spelling.in_sentence(found.range()) else { continue };
                    for &row in &rows_of[found.pattern().as_usize()] {
                        if hits[row].len() < most && agree(&places[row], place) {
                            let hit = self.hit(&docs[sentence], &texts[sentence], at.clone());
                            if hits[row].iter().all(|known| known.0 != hit.0) {
                                hits[row].push(hit);
                            }
                        }
                    }
                }
            }
        }
        Ok(hits)
    }
}

/// Each row's language and domain.
fn places_of(table: &Table) -> Result<Vec<[String; 2]>> {
    let (langs, domains) = (texts_or_empty(table, LANG.name)?, texts_or_empty(table, DOMAIN.name)?);
    Ok(langs.into_iter().zip(domains).map(Into::into).collect())
}

fn agree(a: &[String; 2], b: &[String; 2]) -> bool {
    a.iter().zip(b).all(|(a, b)| a.is_empty() || b.is_empty() || a == b)
}

/// A sentence in the form in which terms are compared.
struct Spelling<'a> {
    text: String,
    /// Each token's bytes in `text`.
    tokens: Vec<Range<usize>>,
    offsets: &'a [Offset],
}

impl<'a> Spelling<'a> {
    fn of(words: &[String], offsets: &'a [Offset]) -> Self {
        let (mut text, mut tokens, mut end) = (String::new(), Vec::new(), 0);
        for (word, offset) in words.iter().zip(offsets) {
            text.extend((offset.start > end).then_some(' '));
            let start = text.len();
            text += &normalise_term(word);
            tokens.push(start..text.len());
            end = offset.end;
        }
        Self { text, tokens, offsets }
    }

    /// The sentence's code points for some bytes of `text`, if they are whole tokens.
    fn in_sentence(&self, bytes: Range<usize>) -> Option<Range<usize>> {
        let first = self.tokens.binary_search_by_key(&bytes.start, |token| token.start).ok()?;
        let last = self.tokens.binary_search_by_key(&bytes.end, |token| token.end).ok()?;
        Some(self.offsets[first].start..self.offsets[last].end)
    }
}
