use std::cmp::Reverse;

use termflow_api::schema::{Prediction, Span, spans_from_bio};

/// The BIO tags over some labels: 0 is `O`, then come `B` and `I` of each label in turn.
pub struct Tags<'a> {
    pub labels: &'a [String],
}

impl Tags<'_> {
    pub fn count(&self) -> usize {
        1 + 2 * self.labels.len()
    }

    /// The tag of each word. The spans fit the sentence and do not overlap.
    pub fn encode(&self, spans: &[&Span], words: usize) -> Vec<usize> {
        let mut tags = vec![0; words];
        for span in spans {
            if let Some(label) = self.labels.iter().position(|label| *label == span.label) {
                tags[span.start..span.end].fill(2 + 2 * label);
                tags[span.start] = 1 + 2 * label;
            }
        }
        tags
    }

    /// The spans, from each word's likeliest tag and its probability.
    pub fn decode(&self, words: &[(usize, f32)]) -> Vec<Prediction> {
        let bio = words.iter().map(|&(tag, _)| {
            let index = tag.checked_sub(1)?;
            Some((index % 2 == 0, self.labels[index / 2].as_str()))
        });
        let predict = |Span { start, end, label }| {
            let sum: f64 = words[start..end].iter().map(|word| f64::from(word.1)).sum();
            Prediction { start, end, label, probability: sum / (end - start) as f64 }
        };
        spans_from_bio(bio).into_iter().map(predict).collect()
    }
}

/// The spans that BIO tags can hold. Of two that overlap, the longer stays, or else the earlier.
pub fn without_overlaps(spans: &[Span]) -> Vec<&Span> {
    let mut longest_first: Vec<&Span> = spans.iter().collect();
    longest_first.sort_by_key(|&span| (Reverse(span.end - span.start), span));
    let mut kept: Vec<&Span> = Vec::new();
    for span in longest_first {
        if kept.iter().all(|other| other.end <= span.start || span.end <= other.start) {
            kept.push(span);
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_become_tags_and_tags_spans() {
        let span = |start, end, label: &str| Span { start, end, label: label.to_owned() };
        let tags = Tags { labels: &["a".to_owned(), "b".to_owned()] };
        let spans = [span(0, 1, "a"), span(2, 3, "a"), span(1, 3, "b"), span(2, 4, "a")];
        assert_eq!(tags.encode(&without_overlaps(&spans), 4), [1, 3, 4, 0]);
        assert_eq!(
            tags.decode(&[(0, 1.0), (3, 0.5), (4, 1.0)]),
            [Prediction { start: 1, end: 3, label: "b".to_owned(), probability: 0.75 }]
        );
    }
}
