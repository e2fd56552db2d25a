use std::{collections::HashSet, hash::Hash};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::schema::{Prediction, normalise_term};

use super::examples::Examples;

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DevMetric {
    /// F1 over spans, which must match in both ends and their label.
    #[default]
    Spans,
    /// F1 over the distinct lower-cased texts of the spans, whatever their labels.
    Terms,
}

/// In per cent.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Scores {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
}

impl DevMetric {
    pub fn score(self, dev: &Examples, predicted: &[Vec<Prediction>]) -> Scores {
        let gold = dev.spans.iter().enumerate().flat_map(|(row, spans)| {
            spans.iter().map(move |span| (row, span.start, span.end, &span.label))
        });
        let found = predicted.iter().enumerate().flat_map(|(row, spans)| {
            spans.iter().map(move |span| (row, span.start, span.end, &span.label))
        });
        let term = |(row, start, end, _): (usize, usize, usize, &String)| {
            normalise_term(&dev.words[row][start..end].join(" "))
        };
        match self {
            Self::Spans => compare(gold.collect(), found.collect()),
            Self::Terms => compare(gold.map(term).collect(), found.map(term).collect()),
        }
    }
}

fn compare<T: Eq + Hash>(gold: HashSet<T>, found: HashSet<T>) -> Scores {
    let correct = gold.intersection(&found).count();
    let per_cent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
    Scores {
        precision: per_cent(correct, found.len()),
        recall: per_cent(correct, gold.len()),
        f1: per_cent(2 * correct, found.len() + gold.len()),
    }
}

#[cfg(test)]
mod tests {
    use termflow_api::schema::Span;

    use super::*;
    use crate::text::Windows;

    #[test]
    fn spans_count_each_occurrence_and_terms_each_text() {
        let gold = |start| Span { start, end: start + 1, label: "term".to_owned() };
        let found = |start| Prediction {
            start,
            end: start + 1,
            label: "term".to_owned(),
            probability: 1.0,
        };
        let dev = Examples {
            words: vec![["Rotor", "rotor", "hub", "the", "ROTOR"].map(String::from).into()],
            spans: vec![vec![gold(0), gold(1), gold(2), gold(4)]],
            text: Windows { windows: Vec::new(), sentence_lengths: Vec::new() },
        };
        let score = |metric: DevMetric| {
            let scores = metric.score(&dev, &[vec![found(1), found(3)]]);
            [scores.precision, scores.recall, scores.f1]
        };
        assert_eq!(score(DevMetric::Spans), [50.0, 25.0, 100.0 / 3.0]);
        assert_eq!(score(DevMetric::Terms), [50.0, 50.0, 50.0]);
    }
}
