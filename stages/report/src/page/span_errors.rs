//! The predicted spans that are not gold, and the gold spans that were not predicted.

use std::collections::HashSet;

use termflow_api::{
    Result, Table,
    schema::{DOC, LABEL, OFFSETS, PREDICTED, SPANS, Span, TEXT},
};

use super::{
    concordance::Sentences,
    listing::{Column, Listing},
};
use crate::cells::texts_or_empty;

const COLUMNS: [&str; 5] = ["span", "kind", LABEL.name, "overlaps", "probability"];

/// The first `most` errors, and how many there are. `None` for a corpus without gold spans.
pub fn listing(
    corpus: &Table,
    most: usize,
    sentences: &mut Sentences,
) -> Result<Option<(Listing, usize)>> {
    let (gold, predictions) = (corpus.get(SPANS)?, corpus.get(PREDICTED)?);
    if gold.iter().all(Vec::is_empty) {
        return Ok(None);
    }
    // A system that looks only for aspects does not miss the opinions.
    let sought: HashSet<String> = predictions.iter().flatten().map(|it| it.label.clone()).collect();
    let is_sought = |span: &&Span| sought.is_empty() || sought.contains(&span.label);
    let docs = texts_or_empty(corpus, DOC.name)?;
    let (texts, offsets) = (corpus.get(TEXT)?, corpus.get(OFFSETS)?);
    let (mut rows, mut hits, mut count) = (Vec::new(), Vec::new(), 0);
    for (row, (gold, predictions)) in gold.iter().zip(predictions).enumerate() {
        let (predicted, probabilities): (Vec<Span>, Vec<f64>) = predictions
            .into_iter()
            .map(|it| (Span { start: it.start, end: it.end, label: it.label }, it.probability))
            .unzip();
        let place = |span: &Span| -> Result<_> {
            let tokens = span.within(offsets[row].len())?;
            Ok(offsets[row][tokens.start].start..offsets[row][tokens.end - 1].end)
        };
        let words = |span: &Span| -> Result<String> {
            place(span).map(|at| texts[row].chars().take(at.end).skip(at.start).collect())
        };
        let false_positives = predicted.iter().zip(probabilities);
        let false_positives = false_positives
            .map(|(span, probability)| (span, "false positive", gold, format!("{probability:.2}")));
        let misses =
            gold.iter().filter(is_sought).map(|span| (span, "miss", &predicted, String::new()));
        for (span, kind, others, probability) in false_positives.chain(misses) {
            if others.contains(span) {
                continue;
            }
            count += 1;
            if count <= most {
                let overlaps =
                    match others.iter().find(|it| it.start < span.end && span.start < it.end) {
                        Some(other) if other.label == span.label => words(other)?,
                        Some(other) => format!("{} ({})", words(other)?, other.label),
                        None => String::new(),
                    };
                rows.push([
                    words(span)?,
                    kind.to_owned(),
                    span.label.clone(),
                    overlaps,
                    probability,
                ]);
                hits.push(vec![sentences.hit(&docs[row], &texts[row], place(span)?)]);
            }
        }
    }
    let column = |(at, name): (usize, &str)| {
        Column::new(name, name == "probability", rows.iter().map(|row| row[at].clone()))
    };
    let listing = Listing::new(COLUMNS.into_iter().enumerate().map(column).collect());
    Ok(Some((listing.without_constants().with_hits(Some(hits)), count)))
}
