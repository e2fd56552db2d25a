//! Distinct phrases and their occurrences in a text, on token borders.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};
use rayon::prelude::*;

use crate::text::{Sentence, Text};

const SENTENCES_A_JOB: usize = 512;

pub struct Occurrence {
    /// The phrase's position in `Phrases::terms`.
    pub term: usize,
    pub tokens: Range<usize>,
}

#[derive(Default)]
pub struct Phrases<'a> {
    pub terms: Vec<&'a str>,
    pub frequencies: Vec<usize>,
    /// Nested and overlapping ones too, by their first token and then their last.
    pub occurrences: Vec<Occurrence>,
    /// Each term's first occurrence. A list does not say how its terms divide into tokens: that does.
    first: Vec<Option<usize>>,
}

/// What a list says of a string.
#[derive(Clone, Copy, Default)]
struct Entry {
    term: Option<u32>,
    /// Whether a term starts with it and a space.
    goes_on: bool,
}

/// Normalised terms, ready to be looked for. Making one needs no text.
pub struct Lexicon<'a> {
    phrases: Phrases<'a>,
    entries: HashMap<&'a str, Entry>,
    longest: usize,
    /// Each given term's position among the distinct ones.
    positions: Vec<usize>,
}

impl<'a> Lexicon<'a> {
    pub fn of(terms: impl Iterator<Item = &'a str>) -> Self {
        let mut phrases = Phrases::default();
        // Room for the starts of phrases too, since growing the map costs more than filling it.
        let mut entries: HashMap<&str, Entry> = HashMap::with_capacity(terms.size_hint().0 * 3 / 2);
        let mut positions = Vec::new();
        for term in terms {
            let entry = entries.entry(term).or_default();
            positions
                .push(*entry.term.get_or_insert_with(|| phrases.add_term(term) as u32) as usize);
            for (space, _) in term.rmatch_indices(' ') {
                let start = entries.entry(&term[..space]).or_default();
                if std::mem::replace(&mut start.goes_on, true) {
                    break;
                }
            }
        }
        let longest = phrases.terms.iter().map(|term| term.len()).max().unwrap_or(0);
        Self { phrases, entries, longest, positions }
    }

    /// The terms' occurrences, and each given term's position among them.
    pub fn find(self, text: &Text) -> (Phrases<'a>, Vec<usize>) {
        let Self { mut phrases, entries, longest, positions } = self;
        let look_up = |run: &str| entries.get(run).copied().unwrap_or_default();
        let by_word: Vec<Entry> = text.words.iter().map(|word| look_up(&word.spelled)).collect();
        let search = |sentences: &[Sentence]| {
            let mut found = Vec::new();
            for sentence in sentences {
                for start in sentence.tokens.clone() {
                    let mut entry = by_word[text.tokens[start].word()];
                    for end in start + 1.. {
                        found.extend(entry.term.map(|term| [term, start as u32, end as u32]));
                        let stops = !entry.goes_on && text.space_follows(end - 1);
                        if stops || end == sentence.tokens.end {
                            break;
                        }
                        match text.spell(&(start..end + 1)) {
                            run if run.len() > longest => break,
                            run => entry = look_up(run),
                        }
                    }
                }
            }
            found
        };
        let found: Vec<_> = text.sentences.par_chunks(SENTENCES_A_JOB).map(search).collect();
        phrases.occurrences.reserve_exact(found.iter().map(Vec::len).sum());
        for [term, start, end] in found.into_iter().flatten().map(|at| at.map(|at| at as usize)) {
            phrases.add_occurrence(term, start..end);
        }
        (phrases, positions)
    }
}

impl<'a> Phrases<'a> {
    /// Every run of at most `max_words` tokens that `accepts` takes.
    pub fn all(text: &'a Text, max_words: usize, accepts: impl Fn(Range<usize>) -> bool) -> Self {
        let mut phrases = Self::default();
        let mut numbers = HashMap::with_capacity(text.tokens.len() / 4);
        for sentence in &text.sentences {
            for start in sentence.tokens.clone() {
                let runs = (start..sentence.tokens.end).take(max_words).map(|last| start..last + 1);
                for run in runs.filter(|run| accepts(run.clone())) {
                    let spelled = text.spell(&run);
                    let term = *numbers.entry(spelled).or_insert_with(|| phrases.add_term(spelled));
                    phrases.add_occurrence(term, run);
                }
            }
        }
        phrases
    }

    fn add_term(&mut self, term: &'a str) -> usize {
        self.terms.push(term);
        self.frequencies.push(0);
        self.first.push(None);
        self.terms.len() - 1
    }

    fn add_occurrence(&mut self, term: usize, tokens: Range<usize>) {
        self.frequencies[term] += 1;
        self.first[term].get_or_insert(self.occurrences.len());
        self.occurrences.push(Occurrence { term, tokens });
    }

    /// The tokens of a term, unless it never occurs.
    pub fn tokens_of(&self, term: usize) -> Option<Range<usize>> {
        Some(self.occurrences[self.first[term]?].tokens.clone())
    }

    /// The shorter terms within a term, once for each place that they have there.
    pub fn nested_in(&self, term: usize) -> impl Iterator<Item = usize> {
        self.first[term].into_iter().flat_map(move |at| {
            let Range { start, end } = self.occurrences[at].tokens;
            let starts = self.occurrences[..at].iter().rev();
            let starts = starts.take_while(move |other| other.tokens.start == start);
            let later = self.occurrences[at + 1..].iter();
            let later = later.take_while(move |other| other.tokens.start < end);
            starts.chain(later.filter(move |other| other.tokens.end <= end)).map(|other| other.term)
        })
    }

    /// How many documents hold each term.
    pub fn documents(&self, text: &Text) -> Vec<usize> {
        let document = |found: &Occurrence| text.sentence_of(&found.tokens).document;
        let mut places: Vec<_> =
            self.occurrences.iter().map(|found| (document(found), found.term)).collect();
        // A document's sentences need not be next to each other.
        places.sort_by_key(|&(document, _)| document);
        let (mut counts, mut latest) = (vec![0; self.terms.len()], vec![None; self.terms.len()]);
        for (document, term) in places {
            counts[term] += usize::from(latest[term].replace(document) != Some(document));
        }
        counts
    }
}
