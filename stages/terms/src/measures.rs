//! The `terms.measures` stage, and the classic termhood measures.

use std::sync::LazyLock;

use foldhash::HashSet;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Cell, Context, Error, Field, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage,
    Table, fields,
    schema::{DOC, POS},
};

use crate::{
    list::{best_first, list_fields, number_field, pick},
    phrases::Phrases,
    reference::{ABOUT_REFERENCE, Reference, reference_port},
    survey::{Found, Survey},
    text::{Corpus, Kind, Text, Token, corpus_port},
};

/// Adds termhood measures to a term list, as columns.
///
/// Occurrences are counted on token borders, nested ones too, in the corpus's sentences of the
/// term's language and domain. A term that never occurs there scores 0 and affects no other.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Measures {
    /// The columns to add or replace. `specificity`, `weirdness` and `termhood` need `reference`.
    measures: Vec<Measure>,
    /// Added to a term's length in the C-value. 0 gives the classic measure, which scores every
    /// single word 0.
    shift: f64,
    /// How many of the best terms by C-value weigh the NC-value's context words.
    context_terms: usize,
    /// Whether context words are the nouns, adjectives and verbs of the corpus's `pos`. Otherwise
    /// they are all words but stop words.
    pos: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Measure {
    /// The number of occurrences.
    Frequency,
    /// The number of documents that hold the term.
    Documents,
    /// The frequency times `ln(all documents / documents)`.
    Tfidf,
    /// `log2(tokens + shift)` times the frequency less the mean frequency of the longer listed
    /// terms that contain it.
    Cvalue,
    /// 0.8 times the C-value, plus 0.2 times the weights of the words beside its occurrences.
    Ncvalue,
    /// The mean over its words of the log of their weirdness.
    Specificity,
    /// The whole term's share of the corpus over its share of general text, where its count is
    /// raised by 1.
    Weirdness,
    /// The squared frequency times the specificity (Vintar).
    Termhood,
}

impl Measure {
    fn field(self) -> Field {
        let name = match self {
            Self::Frequency => "frequency",
            Self::Documents => "documents",
            Self::Tfidf => "tfidf",
            Self::Cvalue => "cvalue",
            Self::Ncvalue => "ncvalue",
            Self::Specificity => "specificity",
            Self::Weirdness => "weirdness",
            Self::Termhood => "termhood",
        };
        if self.is_count() { Field::new(name, i64::data_type(), true) } else { number_field(name) }
    }

    fn is_count(self) -> bool {
        matches!(self, Self::Frequency | Self::Documents)
    }
}

impl Default for Measures {
    fn default() -> Self {
        use Measure::*;
        let measures = vec![Frequency, Documents, Tfidf, Cvalue, Ncvalue, Specificity, Termhood];
        Self { measures, shift: 1.0, context_terms: 200, pos: false }
    }
}

pub fn check_shift(shift: f64) -> Result<()> {
    if shift.is_finite() && shift >= 0.0 {
        return Ok(());
    }
    Err(Error::parameter("shift", "the shift must be 0 or more")
        .hint("0, 0.1 and 1 are the usual values"))
}

pub fn cvalues(phrases: &Phrases, shift: f64) -> Vec<f64> {
    #[derive(Clone, Default)]
    struct Containers {
        count: usize,
        frequency: usize,
        latest: Option<usize>,
    }
    let mut containers = vec![Containers::default(); phrases.terms.len()];
    for (term, frequency) in phrases.frequencies.iter().enumerate() {
        for inner in phrases.nested_in(term) {
            let longer = &mut containers[inner];
            if longer.latest.replace(term) != Some(term) {
                longer.count += 1;
                longer.frequency += frequency;
            }
        }
    }
    let cvalue = |(term, longer): (usize, &Containers)| {
        let nested = longer.frequency as f64 / longer.count.max(1) as f64;
        let length = phrases.tokens_of(term).map_or(1, |tokens| tokens.len());
        // Adding 0 turns -0 into 0.
        (length as f64 + shift).log2() * (phrases.frequencies[term] as f64 - nested) + 0.0
    };
    containers.iter().enumerate().map(cvalue).collect()
}

/// The mean of the words' values over each term. Numbers and punctuation have no say.
fn mean_over_words(text: &Text, phrases: &Phrases, by_word: &[f64]) -> Vec<f64> {
    let mean = |term| {
        let tokens = text.tokens[phrases.tokens_of(term).unwrap_or_default()].iter();
        let words =
            tokens.filter(|token| matches!(text.word_of(token).kind, Kind::Content | Kind::Stop));
        let (sum, count) =
            words.fold((0.0, 0), |(sum, count), token| (sum + by_word[token.word()], count + 1));
        sum / f64::from(count.max(1))
    };
    (0..phrases.terms.len()).map(mean).collect()
}

impl Measures {
    fn needs(&self, any: &[Measure]) -> bool {
        self.measures.iter().any(|measure| any.contains(measure))
    }

    fn needs_reference(&self) -> bool {
        self.needs(&[Measure::Specificity, Measure::Weirdness, Measure::Termhood])
    }

    fn ncvalues(&self, text: &Text, phrases: &Phrases, cvalues: &[f64]) -> Vec<f64> {
        let is_context = |token: &&Token| match self.pos {
            true => b"NAV".contains(&token.tag),
            false => text.word_of(token).kind == Kind::Content,
        };
        let beside = || {
            phrases.occurrences.iter().flat_map(|found| {
                let words = text.neighbours(&found.tokens).into_iter().flatten().filter(is_context);
                words.map(|token| (found.term, token.word()))
            })
        };
        // Only those that reach the last place are sorted.
        let mut seen: Vec<usize> =
            (0..cvalues.len()).filter(|&at| phrases.frequencies[at] > 0).collect();
        if seen.len() > self.context_terms {
            let falling = |a: &usize, b: &usize| cvalues[*b].total_cmp(&cvalues[*a]);
            let least = cvalues[*seen.select_nth_unstable_by(self.context_terms - 1, falling).1];
            seen.retain(|&term| cvalues[term] >= least);
        }
        let ranking = best_first(
            &pick(cvalues, &seen),
            &pick(&phrases.frequencies, &seen),
            &pick(&phrases.terms, &seen),
        );
        let best: HashSet<usize> =
            ranking.iter().take(self.context_terms).map(|&at| seen[at]).collect();
        let pairs: HashSet<_> = beside().filter(|(term, _)| best.contains(term)).collect();
        let mut terms_beside = vec![0.0; text.words.len()];
        pairs.into_iter().for_each(|(_, word)| terms_beside[word] += 1.0);

        let mut values: Vec<f64> = cvalues.iter().map(|cvalue| 0.8 * cvalue).collect();
        for (term, word) in beside() {
            values[term] += 0.2 * terms_beside[word] / best.len() as f64;
        }
        values
    }

    /// For each measure, its value for each term.
    fn measure(&self, found: &Found, reference: &Reference) -> Result<Vec<Vec<f64>>> {
        let &Found { text, phrases, .. } = found;
        let general =
            self.needs_reference().then(|| reference.require(text.group.lang)).transpose()?;
        let documents = LazyLock::new(|| phrases.documents(text));
        let cvalues = LazyLock::new(|| cvalues(phrases, self.shift));
        let specificities = LazyLock::new(|| {
            general.map_or_else(Vec::new, |general| {
                mean_over_words(text, phrases, &general.specificities(text))
            })
        });
        let each = |value: &dyn Fn(usize, f64) -> f64| -> Vec<f64> {
            let seen = |(term, &count)| if count > 0 { value(term, count as f64) } else { 0.0 };
            phrases.frequencies.iter().enumerate().map(seen).collect()
        };
        let column = |measure: &Measure| match measure {
            Measure::Frequency => each(&|_, frequency| frequency),
            Measure::Documents => each(&|term, _| documents[term] as f64),
            Measure::Tfidf => each(&|term, frequency| {
                frequency * (text.documents as f64 / documents[term] as f64).ln()
            }),
            Measure::Cvalue => cvalues.to_vec(),
            Measure::Ncvalue => self.ncvalues(text, phrases, &cvalues),
            Measure::Specificity => specificities.to_vec(),
            Measure::Weirdness => each(&|term, _| {
                let share = general.map_or(1.0, |list| list.phrase_share(phrases.terms[term]));
                text.weirdness(phrases.frequencies[term], share)
            }),
            Measure::Termhood => each(&|term, frequency| frequency.powi(2) * specificities[term]),
        };
        Ok(self.measures.par_iter().map(column).collect())
    }
}

impl Stage for Measures {
    const NAME: &'static str = "terms.measures";

    fn signature(&self) -> Result<Signature> {
        check_shift(self.shift)?;
        let is_repeat = |at: usize| self.measures[..at].contains(&self.measures[at]);
        if self.measures.is_empty() || (0..self.measures.len()).any(is_repeat) {
            return Err(Error::parameter("measures", "the list is empty, or has a measure twice")
                .hint("name each measure that you want once"));
        }
        if self.context_terms == 0 {
            return Err(Error::parameter("context_terms", "0 terms have no context")
                .hint("a few hundred is usual"));
        }
        let mut layers = Vec::new();
        if self.needs(&[Measure::Documents, Measure::Tfidf]) {
            layers.extend(fields![DOC]);
        }
        if self.pos {
            layers.extend(fields![POS]);
        }
        let signature = Signature::new()
            .input("terms", InputKind::Table(list_fields(Vec::new())), "The candidates.")
            .input("corpus", corpus_port(layers), "The sentences in which to count them.");
        let port =
            if self.needs_reference() { Signature::input } else { Signature::optional_input };
        let adds = self.measures.iter().map(|measure| measure.field()).collect();
        Ok(port(signature, "reference", reference_port(), ABOUT_REFERENCE).output(
            "terms",
            OutputKind::Layer { of: "terms", adds },
            "The list with its measures.",
        ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let corpus = Corpus::read(inputs.table("corpus")?)?;
        let reference = Reference::read(inputs, &corpus)?;
        let measure = |found: &Found| self.measure(found, &reference);
        let survey = Survey::of(inputs.table("terms")?, &corpus, context, measure)?;
        let column = |(at, measure): (usize, &Measure)| {
            let array = if measure.is_count() {
                Cell::to_array(survey.by_row(|columns, term| columns[at][term] as i64))
            } else {
                Cell::to_array(survey.by_row(|columns, term| columns[at][term]))
            };
            (measure.field().name().clone(), array)
        };
        let columns: Vec<_> = self.measures.par_iter().enumerate().map(column).collect();
        Ok(Outputs::new().with("terms", Table::new(columns)?))
    }
}
