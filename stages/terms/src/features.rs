//! The `terms.features` stage: what a corpus says of a term, as numbers for a ranker.

use std::ops::Range;

use foldhash::HashMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Cell, Context, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
};

use crate::{
    list::{list_fields, number_field},
    phrases::Phrases,
    reference::{ABOUT_REFERENCE, General, Reference, reference_port},
    survey::Survey,
    text::{Case, Corpus, Kind, Text, Token, Word, corpus_port},
};

/// A column's name, and its value for a term.
type Feature = (&'static str, fn(&Term) -> f64);

/// `docs/terms.md` explains each. After a change, refit the weights with `pipelines/ranking.yaml`.
pub const FEATURES: [Feature; 24] = [
    ("log_frequency", |term| term.seen.count.ln()),
    ("words", |term| term.tokens.len() as f64),
    ("stop_words", |term| term.words().filter(|word| word.kind == Kind::Stop).count() as f64),
    ("left_bounded", |term| term.seen.left / term.seen.count),
    ("right_bounded", |term| term.seen.right / term.seen.count),
    ("after_article", |term| term.seen.after_article / term.seen.count),
    ("capitalised", |term| term.seen.capitalised / term.seen.count),
    ("cohesion", |term| term.seen.count.ln() - term.least(|word| word.log_count)),
    ("first_length", |term| term.first.log_length),
    ("last_length", |term| term.last.log_length),
    ("first_closes", |term| term.first.closes),
    ("last_opens", |term| term.last.opens),
    ("last_closes", |term| term.last.closes),
    ("capitals", |term| term.greatest(|word| word.capitals)),
    ("digits", |term| f64::from(term.words().any(|word| word.has_digit))),
    ("hyphens", |term| f64::from(term.words().any(|word| word.has_hyphen))),
    ("symbols", |term| f64::from(term.words().any(|word| word.has_symbol))),
    ("least_specificity", |term| term.least(|word| word.specificity)),
    ("greatest_specificity", |term| term.greatest(|word| word.specificity)),
    ("first_specificity", |term| term.first.specificity),
    ("last_specificity", |term| term.last.specificity),
    ("first_general", |term| term.first.log_general),
    ("last_general", |term| term.last.log_general),
    ("unlisted", |term| term.greatest(|word| f64::from(word.is_unlisted))),
];

/// How many occurrences a word or a term has, and how many of them are of each kind.
#[derive(Clone, Default)]
struct Seen {
    count: f64,
    /// With no content word on that side.
    left: f64,
    right: f64,
    after_article: f64,
    capitalised: f64,
}

impl Seen {
    fn add(&mut self, text: &Text, tokens: &Range<usize>) {
        let [before, after] = text.neighbours(tokens).map(|token| Some(text.word_of(token?)));
        let bounds = |word: Option<&Word>| word.is_none_or(|word| word.kind != Kind::Content);
        let is_high = |at: usize| text.tokens[at].case != Case::Lower;
        self.count += 1.0;
        self.left += f64::from(bounds(before));
        self.right += f64::from(bounds(after));
        self.after_article += f64::from(before.is_some_and(|word| word.is_article));
        self.capitalised +=
            f64::from(before.is_some() && is_high(tokens.start) && is_high(tokens.end - 1));
    }
}

struct WordFacts {
    kind: Kind,
    log_count: f64,
    log_length: f64,
    opens: f64,
    closes: f64,
    capitals: f64,
    has_digit: bool,
    has_hyphen: bool,
    has_symbol: bool,
    specificity: f64,
    log_general: f64,
    is_unlisted: bool,
}

fn last_two_letters(word: &Word) -> &str {
    &word.spelled[word.spelled.char_indices().rev().nth(1).map_or(0, |(at, _)| at)..]
}

fn word_facts(text: &Text, general: Option<&General>) -> Vec<WordFacts> {
    let mut seen = vec![Seen::default(); text.words.len()];
    for (at, token) in text.tokens.iter().enumerate() {
        seen[token.word()].add(text, &(at..at + 1));
    }
    // A rare word is taken to behave like others with its ending, which hints at its word class.
    let mut endings: HashMap<&str, Seen> = HashMap::default();
    for (word, seen) in text.words.iter().zip(&seen) {
        let undecided = Seen { count: 1.0, left: 0.5, right: 0.5, ..Seen::default() };
        let alike = endings.entry(last_two_letters(word)).or_insert(undecided);
        alike.count += 1.0;
        alike.left += seen.left / seen.count;
        alike.right += seen.right / seen.count;
    }
    let facts = |(word, seen): (&Word, &Seen)| {
        let (spelled, alike) = (&word.spelled, &endings[last_two_letters(word)]);
        let smoothed = |own: f64, like: f64| (own + 2.0 * like / alike.count) / (seen.count + 2.0);
        let is_symbol = |letter: char| !letter.is_alphanumeric() && !"-'’".contains(letter);
        let share = general.map(|general| general.word_share(spelled));
        WordFacts {
            kind: word.kind,
            log_count: seen.count.ln(),
            log_length: (spelled.chars().count() as f64).ln(),
            opens: smoothed(seen.left, alike.left),
            closes: smoothed(seen.right, alike.right),
            capitals: word.count_in(Case::Capitals) as f64 / seen.count,
            has_digit: spelled.contains(char::is_numeric),
            has_hyphen: spelled.contains('-'),
            has_symbol: spelled.ends_with('-') || spelled.contains(is_symbol),
            specificity: share.map_or(0.0, |share| text.weirdness(word.count, share).ln()),
            log_general: share.map_or(0.0, f64::ln),
            is_unlisted: general.is_some_and(|general| share == Some(general.unlisted_share())),
        }
    };
    text.words.iter().zip(&seen).map(facts).collect()
}

pub struct Term<'a> {
    seen: &'a Seen,
    tokens: &'a [Token],
    facts: &'a [WordFacts],
    first: &'a WordFacts,
    last: &'a WordFacts,
}

impl Term<'_> {
    fn words(&self) -> impl Iterator<Item = &WordFacts> {
        self.tokens.iter().map(|token| &self.facts[token.word()])
    }

    fn content(&self) -> impl Iterator<Item = &WordFacts> {
        self.words().filter(|word| word.kind == Kind::Content)
    }

    fn least(&self, value: fn(&WordFacts) -> f64) -> f64 {
        self.content().map(value).reduce(f64::min).unwrap_or(value(self.first))
    }

    fn greatest(&self, value: fn(&WordFacts) -> f64) -> f64 {
        self.content().map(value).reduce(f64::max).unwrap_or(value(self.first))
    }
}

/// What a text says of its words and of some phrases.
pub struct Evidence<'a> {
    text: &'a Text<'a>,
    phrases: &'a Phrases<'a>,
    words: Vec<WordFacts>,
    terms: Vec<Seen>,
}

impl<'a> Evidence<'a> {
    pub fn gather(text: &'a Text, phrases: &'a Phrases, general: Option<&General>) -> Self {
        let mut terms = vec![Seen::default(); phrases.terms.len()];
        for found in &phrases.occurrences {
            terms[found.term].add(text, &found.tokens);
        }
        Self { text, phrases, words: word_facts(text, general), terms }
    }

    /// The values of [`FEATURES`], which are all 0 for a term that never occurs.
    pub fn features(&self, term: usize) -> [f64; FEATURES.len()] {
        let Some(tokens) = self.phrases.tokens_of(term) else { return [0.0; FEATURES.len()] };
        let [first, last] =
            [tokens.start, tokens.end - 1].map(|at| &self.words[self.text.tokens[at].word()]);
        let (seen, tokens) = (&self.terms[term], &self.text.tokens[tokens]);
        let term = Term { seen, tokens, facts: &self.words, first, last };
        FEATURES.map(|(_, value)| value(&term))
    }
}

/// Adds the features of `rank.statistical` to a term list, as columns for `rank.fit`.
///
/// They describe a term's frequency and shape, what stands beside it and its words, and how
/// specific those words are. All are 0 for a term that never occurs in the corpus.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Features {}

impl Stage for Features {
    const NAME: &'static str = "terms.features";

    fn signature(&self) -> Result<Signature> {
        let adds = FEATURES.iter().map(|(name, _)| number_field(name)).collect();
        Ok(Signature::new()
            .input("terms", InputKind::Table(list_fields(Vec::new())), "The candidates.")
            .input("corpus", corpus_port(Vec::new()), "The sentences in which to count them.")
            .optional_input("reference", reference_port(), ABOUT_REFERENCE)
            .output(
                "terms",
                OutputKind::Layer { of: "terms", adds },
                "The list with its features. Without `reference`, those that need it are 0.",
            ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let corpus = Corpus::read(inputs.table("corpus")?)?;
        let reference = Reference::read(inputs, &corpus)?;
        let survey = Survey::of(inputs.table("terms")?, &corpus, context, |found| {
            let general = inputs.has("reference").then(|| reference.require(found.text.group.lang));
            let evidence = Evidence::gather(found.text, found.phrases, general.transpose()?);
            Ok((0..found.phrases.terms.len()).map(|term| evidence.features(term)).collect())
        })?;
        let column = |(at, &(name, _)): (usize, &Feature)| {
            (
                name,
                f64::to_array(
                    survey.by_row(|rows: &Vec<[f64; FEATURES.len()]>, term| rows[term][at]),
                ),
            )
        };
        Ok(Outputs::new().with("terms", Table::new(FEATURES.iter().enumerate().map(column))?))
    }
}
