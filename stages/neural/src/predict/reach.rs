//! Tags chosen by two thresholds. In a new domain a tagger is sure of a term's head and doubts its
//! modifiers, so a bias that finds whole terms also finds many that are none.

use crate::text::Found;

/// Each word's tag, from the probabilities of `O` and of every label's `B` and `I`. A word takes its
/// likeliest, unless it lies within the reach of a span. `reaches` has labels by their positions.
pub fn choose_tags(words: &[&[f64]], reaches: &[(usize, f64)]) -> Vec<Found> {
    let likeliest = |(from, tags): (usize, &&[f64])| {
        let label = (0..tags.len()).max_by(|&a, &b| tags[a].total_cmp(&tags[b])).unwrap_or(0);
        Found { from, to: from + 1, label, probability: tags[label] as f32 }
    };
    let mut chosen: Vec<Found> = words.iter().enumerate().map(likeliest).collect();
    let label_of = |word: &Found| word.label.checked_sub(1).map(|tag| tag / 2);
    let grows = |word: &Found| reaches.iter().any(|(label, _)| label_of(word) == Some(*label));
    for &(label, reach) in reaches {
        let (begin, inside) = (1 + 2 * label, 2 + 2 * label);
        let has_label = |word: &Found| label_of(word) == Some(label);
        let is_near = |word: &Found| {
            let tags = words[word.from];
            let would_win = tags[begin].max(tags[inside]) * reach.exp() > tags[word.label];
            has_label(word) || (would_win && !grows(word))
        };
        let runs = chosen.chunk_by_mut(|a, b| is_near(a) && is_near(b));
        for word in runs.filter(|run| run.iter().any(has_label)).flatten() {
            // With no `B`, the run is one span.
            word.label = inside;
            word.probability = (words[word.from][begin] + words[word.from][inside]) as f32;
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::Tags;

    /// Each word has its probability of `B-a` and of `B-b`.
    fn spans(words: &[(f64, f64)], reaches: &[(usize, f64)]) -> Vec<(usize, usize, usize)> {
        let words = Vec::from_iter(words.iter().map(|&(a, b)| [1.0 - a - b, a, 0.0, b, 0.0]));
        let chosen = choose_tags(&Vec::from_iter(words.iter().map(|tags| &tags[..])), reaches);
        let found = Tags { labels: &["a".into(), "b".into()] }.decode(&chosen);
        found.iter().map(|one| (one.from, one.to, one.label)).collect()
    }

    #[test]
    fn a_span_grows_over_doubtful_words_and_none_starts_at_one() {
        // 0.3 against 0.7 needs a reach of ln(7/3) = 0.85, and 0.1 against 0.9 one of 2.2.
        let words = [0.3, 0.3, 0.9, 0.6, 0.1, 0.3].map(|a| (a, 0.0));
        assert_eq!(spans(&words, &[]), [(2, 3, 0), (3, 4, 0)]);
        assert_eq!(spans(&words, &[(0, 0.8)]), [(2, 4, 0)]);
        assert_eq!(spans(&words, &[(0, 0.9)]), [(0, 4, 0)]);
        assert_eq!(spans(&words, &[(0, 2.3)]), [(0, 6, 0)]);
    }

    #[test]
    fn a_span_takes_no_word_from_a_label_that_grows_too() {
        let words = [(0.4, 0.6), (0.9, 0.0)];
        assert_eq!(spans(&words, &[(0, 1.0)]), [(0, 2, 0)]);
        assert_eq!(spans(&words, &[(0, 1.0), (1, 0.0)]), [(0, 1, 1), (1, 2, 0)]);
    }
}
