//! Where terms occur, in sentences that the page holds once for all of its tables.

use std::ops::Range;

use foldhash::{HashMap, fast::RandomState};
use indexmap::IndexSet;
use rayon::prelude::*;
use serde::Serialize;
use termflow_api::{
    Result, Table,
    schema::{DOC, DOMAIN, LANG, OFFSETS, Offset, TERM, TEXT, TOKENS, normalise_term},
};

use crate::cells::{texts, texts_or_empty};

/// A long list gets fewer sentences a term, to keep the file small.
const HITS_A_LIST: usize = 100_000;
const HITS_A_TERM: (usize, usize) = (2, 6);
/// The sentences that are prepared as one job, and searched before their hits are kept.
const BATCH: usize = 4096;

/// A sentence of the page, and a range of its code points.
#[derive(Serialize)]
pub struct Hit(usize, usize, usize);

#[derive(Default, Serialize)]
#[serde(transparent)]
pub struct Sentences {
    /// Each with its document.
    shown: IndexSet<(String, String), RandomState>,
    /// Many lists are about one corpus, which is prepared once.
    #[serde(skip)]
    prepared: Vec<(Table, Vec<Vec<Sentence>>)>,
}

/// Rows of a list, each with its code points in one sentence.
type Found = Vec<(usize, Range<usize>)>;

/// What a list says of a string.
#[derive(Default)]
struct Entry {
    /// The rows that spell it.
    rows: Vec<usize>,
    /// Whether a term starts with it and a space.
    goes_on: bool,
}

impl Sentences {
    pub fn hit(&mut self, doc: &str, text: &str, at: Range<usize>) -> Hit {
        Hit(self.show(doc, text), at.start, at.end)
    }

    /// The sentence's number on the page.
    fn show(&mut self, doc: &str, text: &str) -> usize {
        self.shown.insert_full((doc.to_owned(), text.to_owned())).0
    }

    /// The first occurrences of each term, as whole tokens, in its own language and domain.
    pub fn concordances(&mut self, terms: &Table, corpora: &[Table]) -> Result<Vec<Vec<Hit>>> {
        let spelled =
            Vec::from_iter(texts(terms, TERM.name)?.iter().map(|one| normalise_term(one)));
        let mut entries: HashMap<&str, Entry> = HashMap::default();
        for (row, term) in spelled.iter().enumerate().filter(|(_, term)| !term.is_empty()) {
            entries.entry(term).or_default().rows.push(row);
            for (space, _) in term.match_indices(' ') {
                entries.entry(&term[..space]).or_default().goes_on = true;
            }
        }
        let longest = spelled.iter().map(String::len).max().unwrap_or(0);
        let most = (HITS_A_LIST / terms.rows().max(1)).clamp(HITS_A_TERM.0, HITS_A_TERM.1);
        let (places, mut hits) = (places_of(terms)?, Vec::new());
        hits.resize_with(terms.rows(), Vec::<Hit>::new);

        let mut prepared = std::mem::take(&mut self.prepared);
        for corpus in corpora {
            if prepared.iter().all(|(known, _)| known != corpus) {
                prepared.push((corpus.clone(), Sentence::batches(corpus)?));
            }
            let own = prepared.iter().find(|(known, _)| known == corpus);
            for batch in own.into_iter().flat_map(|(_, batches)| batches) {
                let search = |sentence: &Sentence| {
                    let wanted =
                        |row: usize| hits[row].len() < most && agree(&places[row], &sentence.place);
                    sentence.find(&entries, longest, wanted)
                };
                let found: Vec<_> = batch.par_iter().map(search).collect();
                for (sentence, found) in batch.iter().zip(found) {
                    self.keep(sentence, found, &mut hits, most);
                }
            }
        }
        self.prepared = prepared;
        Ok(hits)
    }

    /// Gives each row that has fewer than `most` hits its first occurrence in the sentence.
    fn keep(&mut self, sentence: &Sentence, found: Found, hits: &mut [Vec<Hit>], most: usize) {
        let mut number = None;
        for (row, at) in found {
            if hits[row].len() < most {
                let number =
                    *number.get_or_insert_with(|| self.show(&sentence.doc, &sentence.text));
                if hits[row].iter().all(|known| known.0 != number) {
                    hits[row].push(Hit(number, at.start, at.end));
                }
            }
        }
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

struct Sentence {
    doc: String,
    text: String,
    place: [String; 2],
    /// The text in the form in which terms are compared.
    spelled: String,
    /// Each token's bytes in `spelled`, and its place in `text`.
    tokens: Vec<(Range<usize>, Offset)>,
}

impl Sentence {
    fn batches(corpus: &Table) -> Result<Vec<Vec<Self>>> {
        let batch = |start: usize| {
            Self::all(&corpus.batch().slice(start, BATCH.min(corpus.rows() - start)).into())
        };
        (0..corpus.rows()).into_par_iter().step_by(BATCH).map(batch).collect()
    }

    fn all(corpus: &Table) -> Result<Vec<Self>> {
        let rows = texts_or_empty(corpus, DOC.name)?.into_iter().zip(corpus.get(TEXT)?);
        let words = corpus.get(TOKENS)?.into_iter().zip(corpus.get(OFFSETS)?);
        let mut sentences = Vec::new();
        for (((doc, text), place), (words, offsets)) in rows.zip(places_of(corpus)?).zip(words) {
            let (mut spelled, mut tokens, mut end) = (String::new(), Vec::new(), 0);
            for (word, offset) in words.iter().zip(offsets) {
                spelled.extend((offset.start > end).then_some(' '));
                let start = spelled.len();
                spelled += &normalise_term(word);
                tokens.push((start..spelled.len(), offset));
                end = offset.end;
            }
            sentences.push(Self { doc, text, place, spelled, tokens });
        }
        Ok(sentences)
    }

    /// Each wanted row that whole tokens spell, with their code points in `text`.
    fn find(
        &self,
        entries: &HashMap<&str, Entry>,
        longest: usize,
        wanted: impl Fn(usize) -> bool,
    ) -> Found {
        let mut found = Vec::new();
        for (start, (first, from)) in self.tokens.iter().enumerate() {
            let runs = self.tokens[start..].iter();
            for (last, to) in runs.take_while(|(last, _)| last.end - first.start <= longest) {
                let entry = entries.get(&self.spelled[first.start..last.end]);
                let rows = entry.into_iter().flat_map(|entry| &entry.rows);
                found
                    .extend(rows.filter(|row| wanted(**row)).map(|&row| (row, from.start..to.end)));
                if self.spelled[last.end..].starts_with(' ') && entry.is_none_or(|one| !one.goes_on)
                {
                    break;
                }
            }
        }
        found
    }
}
