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
    text::{Case, Corpus, Kind, Text, Token, corpus_port},
};

/// A column's name, and its value for a term.
type Feature = (&'static str, fn(&Term) -> f64);

pub const FEATURES: [Feature; 40] = [
    ("log_frequency", |term| term.seen.count.ln()),
    ("words", |term| term.tokens.len() as f64),
    ("single_word", |term| f64::from(term.tokens.len() == 1)),
    ("stop_words", |term| term.words().filter(|word| word.kind == Kind::Stop).count() as f64),
    ("left_bounded", |term| term.seen.left / term.seen.count),
    ("right_bounded", |term| term.seen.right / term.seen.count),
    ("both_bounded", |term| term.seen.both / term.seen.count),
    ("ever_bounded", |term| term.seen.both.ln_1p()),
    ("after_article", |term| term.seen.after_article / term.seen.count),
    ("capitalised", |term| term.seen.capitalised / term.seen.count),
    ("in_prose", |term| term.seen.prose / term.seen.count),
    ("cohesion", |term| term.seen.count.ln() - term.least(|word| word.log_count)),
    ("first_count", |term| term.first.log_count),
    ("last_count", |term| term.last.log_count),
    ("first_length", |term| term.first.log_length),
    ("last_length", |term| term.last.log_length),
    ("least_length", |term| term.least(|word| word.log_length)),
    ("first_opens", |term| term.first.opens),
    ("first_closes", |term| term.first.closes),
    ("last_opens", |term| term.last.opens),
    ("last_closes", |term| term.last.closes),
    ("first_after_article", |term| term.first.after_article),
    ("last_after_article", |term| term.last.after_article),
    ("least_after_article", |term| term.least(|word| word.after_article)),
    ("capitals", |term| term.greatest(|word| word.capitals)),
    ("digits", |term| f64::from(term.words().any(|word| word.has_digit))),
    ("hyphens", |term| f64::from(term.words().any(|word| word.has_hyphen))),
    ("symbols", |term| f64::from(term.words().any(|word| word.has_symbol))),
    ("first_ending", |term| term.first.ending),
    ("last_ending", |term| term.last.ending),
    ("first_family", |term| term.first.family),
    ("last_family", |term| term.last.family),
    ("least_specificity", |term| term.least(|word| word.specificity)),
    ("greatest_specificity", |term| term.greatest(|word| word.specificity)),
    ("first_specificity", |term| term.first.specificity),
    ("last_specificity", |term| term.last.specificity),
    ("first_general", |term| term.first.general),
    ("last_general", |term| term.last.general),
    ("greatest_general", |term| term.greatest(|word| word.general)),
    ("unlisted", |term| f64::from(term.least(|word| word.general) < -18.5)),
];

/// Sums over the occurrences of a word or a term.
#[derive(Clone, Default)]
struct Seen {
    count: f64,
    /// Those with no content word on that side.
    left: f64,
    right: f64,
    both: f64,
    after_article: f64,
    capitalised: f64,
    prose: f64,
}

impl Seen {
    fn add(&mut self, text: &Text, tokens: &Range<usize>, prose: &[f64]) {
        let neighbours = text.neighbours(tokens).map(|token| Some(text.word_of(token?)));
        let [left, right] =
            neighbours.map(|word| word.is_none_or(|word| word.kind != Kind::Content));
        let is_high = |at: usize| text.tokens[at].case != Case::Lower;
        self.count += 1.0;
        self.left += f64::from(left);
        self.right += f64::from(right);
        self.both += f64::from(left && right);
        self.after_article += f64::from(neighbours[0].is_some_and(|word| word.is_article));
        self.capitalised +=
            f64::from(neighbours[0].is_some() && is_high(tokens.start) && is_high(tokens.end - 1));
        self.prose += prose[tokens.start];
    }
}

struct WordFacts {
    kind: Kind,
    log_count: f64,
    log_length: f64,
    opens: f64,
    closes: f64,
    after_article: f64,
    capitals: f64,
    has_digit: bool,
    has_hyphen: bool,
    has_symbol: bool,
    ending: f64,
    family: f64,
    specificity: f64,
    general: f64,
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

fn ending(word: &str) -> &str {
    &word[word.char_indices().rev().nth(1).map_or(0, |(at, _)| at)..]
}

fn beginning(word: &str) -> &str {
    &word[..word.char_indices().nth(5).map_or(word.len(), |(at, _)| at)]
}

impl<'a> Evidence<'a> {
    pub fn gather(text: &'a Text, phrases: &'a Phrases, general: Option<&General>) -> Self {
        let mut prose = Vec::new();
        for sentence in &text.sentences {
            let tokens = &text.tokens[sentence.tokens.clone()];
            let stops =
                tokens.iter().filter(|token| text.word_of(token).kind == Kind::Stop).count();
            prose.extend(std::iter::repeat_n(
                (stops as f64 / tokens.len() as f64).min(0.3),
                tokens.len(),
            ));
        }
        let mut terms = vec![Seen::default(); phrases.terms.len()];
        for found in &phrases.occurrences {
            terms[found.term].add(text, &found.tokens, &prose);
        }
        let mut seen = vec![Seen::default(); text.words.len()];
        for (at, token) in text.tokens.iter().enumerate() {
            seen[token.word()].add(text, &(at..at + 1), &prose);
        }
        let mut endings: HashMap<&str, [f64; 4]> = HashMap::default();
        let mut families: HashMap<&str, f64> = HashMap::default();
        for (word, seen) in text.words.iter().zip(&seen) {
            let sums = endings.entry(ending(&word.spelled)).or_insert([1.0, 0.5, 0.5, 0.15]);
            for (sum, part) in
                sums.iter_mut().zip([seen.count, seen.left, seen.right, seen.after_article])
            {
                *sum += part / seen.count;
            }
            *families.entry(beginning(&word.spelled)).or_default() += 1.0;
        }
        let facts = |(word, seen): (&crate::text::Word, &Seen)| {
            let [alike, left, right, after_article] = endings[ending(&word.spelled)];
            let smoothed = |own: f64, prior: f64| (own + 2.0 * prior / alike) / (seen.count + 2.0);
            let share = general.map(|general| general.word_share(&word.spelled));
            WordFacts {
                kind: word.kind,
                log_count: seen.count.ln(),
                log_length: (word.spelled.chars().count() as f64).ln(),
                opens: smoothed(seen.left, left),
                closes: smoothed(seen.right, right),
                after_article: smoothed(seen.after_article, after_article),
                capitals: word.count_in(Case::Capitals) as f64 / seen.count,
                has_digit: word.spelled.contains(char::is_numeric),
                has_hyphen: word.spelled.contains('-'),
                has_symbol: word.spelled.ends_with('-')
                    || word.spelled.contains(|c: char| !c.is_alphanumeric() && !"-'’".contains(c)),
                ending: after_article / alike,
                family: families[beginning(&word.spelled)].ln(),
                specificity: share
                    .map_or(0.0, |share| (seen.count / text.tokens.len() as f64 / share).ln()),
                general: share.map_or(0.0, f64::ln),
            }
        };
        Self { text, phrases, words: text.words.iter().zip(&seen).map(facts).collect(), terms }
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
