use std::ops::Range;

use termflow_api::{
    longest_first,
    schema::{Span, spans_from_bio},
};

use super::{Found, Mark};

/// The BIO tags over some sorted labels: 0 is `O`, then come `B` and `I` of each label in turn.
pub struct Tags<'a> {
    pub labels: &'a [String],
}

impl Tags<'_> {
    pub fn count(&self) -> usize {
        1 + 2 * self.labels.len()
    }

    /// Whether the tag is a `B`, and its label. `None` for `O`.
    pub fn meaning(&self, tag: usize) -> Option<(bool, &str)> {
        let index = tag.checked_sub(1)?;
        Some((index % 2 == 0, self.labels[index / 2].as_str()))
    }

    pub fn name(&self, tag: usize) -> String {
        let name = |(begins, label)| format!("{}-{label}", if begins { 'B' } else { 'I' });
        self.meaning(tag).map_or_else(|| "O".to_owned(), name)
    }

    /// The tag of each of `words`. The spans do not overlap.
    pub fn encode(&self, spans: &[Mark], words: Range<usize>) -> Vec<usize> {
        let mut tags = vec![0; words.len()];
        for span in spans {
            let Ok(label) = self.labels.binary_search(&span.label) else { continue };
            for word in span.from.max(words.start)..span.to.min(words.end) {
                tags[word - words.start] = 1 + 2 * label + usize::from(word > span.from);
            }
        }
        tags
    }

    /// The spans of a sentence, from the tags proposed for each word in turn. A word takes its
    /// likeliest, and a span's probability is the mean of its words'.
    pub fn decode(&self, proposed: &[Found]) -> Vec<Found> {
        let words: Vec<&Found> = proposed
            .chunk_by(|a, b| a.from == b.from)
            .filter_map(|tags| tags.iter().max_by(|a, b| a.probability.total_cmp(&b.probability)))
            .collect();
        let span = |Span { start, end, .. }| {
            let sum: f32 = words[start..end].iter().map(|word| word.probability).sum();
            let label = (words[start].label - 1) / 2;
            Found { from: start, to: end, label, probability: sum / (end - start) as f32 }
        };
        let bio = words.iter().map(|word| self.meaning(word.label));
        spans_from_bio(bio).into_iter().map(span).collect()
    }
}

/// The spans that BIO tags can hold. Of two that overlap, the longer stays, or else the earlier.
pub fn without_overlaps(spans: Vec<Mark>) -> Vec<Mark> {
    longest_first(spans, |span| span.from..span.to)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_become_tags_and_tags_spans() {
        let span = |from, to, label: &str| Mark { from, to, label: label.to_owned() };
        let tags = Tags { labels: &["a".to_owned(), "b".to_owned()] };
        let spans = vec![span(0, 1, "a"), span(2, 3, "a"), span(1, 3, "b"), span(2, 4, "a")];
        let spans = without_overlaps(spans);
        assert_eq!(tags.encode(&spans, 0..4), [1, 3, 4, 0]);
        assert_eq!(tags.encode(&spans, 2..4), [4, 0]);

        let found = |from, to, label, probability| Found { from, to, label, probability };
        let words = [(0, 0, 1.0), (1, 0, 0.25), (1, 3, 0.5), (2, 4, 1.0)];
        let words = words.map(|(word, tag, probability)| found(word, word + 1, tag, probability));
        assert_eq!(tags.decode(&words), [found(1, 3, 1, 0.75)]);
    }
}
