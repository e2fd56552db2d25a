//! Distinct phrases and their occurrences in a text, on token borders.

use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use crate::text::Text;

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
    term: Option<usize>,
    /// Whether a term starts with it and a space.
    goes_on: bool,
}

impl<'a> Phrases<'a> {
    /// Finds normalised `terms`, and gives each one's position among the distinct ones.
    pub fn listed(text: &Text, terms: impl Iterator<Item = &'a str>) -> (Self, Vec<usize>) {
        let mut phrases = Self::default();
        let mut entries: HashMap<&str, Entry> = HashMap::with_capacity(terms.size_hint().0);
        let mut positions = Vec::new();
        for term in terms {
            let entry = entries.entry(term).or_default();
            positions.push(*entry.term.get_or_insert_with(|| phrases.add_term(term)));
            for (space, _) in term.rmatch_indices(' ') {
                let start = entries.entry(&term[..space]).or_default();
                if std::mem::replace(&mut start.goes_on, true) {
                    break;
                }
            }
        }
        let longest = phrases.terms.iter().map(|term| term.len()).max().unwrap_or(0);
        let look_up = |run: &str| entries.get(run).copied().unwrap_or_default();
        let by_word: Vec<Entry> = text.words.iter().map(|word| look_up(&word.spelled)).collect();

        for sentence in &text.sentences {
            for start in sentence.tokens.clone() {
                let mut entry = by_word[text.tokens[start].word()];
                for end in start + 1.. {
                    if let Some(term) = entry.term {
                        phrases.add_occurrence(term, start..end);
                    }
                    if end == sentence.tokens.end || (!entry.goes_on && text.space_follows(end - 1))
                    {
                        break;
                    }
                    match text.spell(&(start..end + 1)) {
                        run if run.len() > longest => break,
                        run => entry = look_up(run),
                    }
                }
            }
        }
        (phrases, positions)
    }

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
