//! Rules for choosing among findings, which stages of several subjects must agree on.

use std::{cmp::Reverse, collections::BTreeMap, ops::Range};

use serde::{Deserialize, Serialize};

/// The items, in the order of their ranges, that overlap no longer or earlier one that is kept.
pub fn longest_first<T>(mut items: Vec<T>, range: impl Fn(&T) -> Range<usize>) -> Vec<T> {
    items.sort_by_key(|item| (Reverse(range(item).len()), range(item).start));
    let mut kept = BTreeMap::new();
    for item in items {
        let Range { start, end } = range(&item);
        let before = kept.range(..(end, 0)).next_back();
        if before.is_none_or(|(&(_, its_end), _)| its_end <= start) {
            kept.insert((start, end), item);
        }
    }
    kept.into_values().collect()
}

/// A threshold and what it scores, in per cent.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Cut {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    /// The least score of what counts as found.
    pub threshold: f64,
}

impl Cut {
    /// The one with the best F1, and of equals the highest, given each finding's score and whether
    /// it is among the `gold` right ones. `None` if nothing was found.
    pub fn best(mut found: Vec<(f64, bool)>, gold: usize) -> Option<Self> {
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        let per_cent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
        let (mut kept, mut correct) = (0, 0);
        let cuts = found.chunk_by(|a, b| a.0 == b.0).map(|tied| {
            kept += tied.len();
            correct += tied.iter().filter(|(_, right)| *right).count();
            Self {
                precision: per_cent(correct, kept),
                recall: per_cent(correct, gold),
                f1: per_cent(2 * correct, kept + gold),
                // Turns -0 into 0.
                threshold: tied[0].0 + 0.0,
            }
        });
        cuts.reduce(|best, cut| if cut.f1 > best.f1 { cut } else { best })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longer_range_stays_and_then_the_earlier() {
        let ranges = vec![8..9, 2..4, 1..3, 0..1, 2..3, 4..8, 5..6, 3..4];
        assert_eq!(longest_first(ranges, Range::clone), [0..1, 1..3, 3..4, 4..8, 8..9]);
    }

    #[test]
    fn the_cut_with_the_best_f1_falls_between_ties() {
        // With 3 gold items, the cuts give F1 2/4, 4/6, 4/7 and 4/8. Parting the tie would give 4/5.
        let found = vec![(0.25, false), (0.75, true), (0.5, true), (0.5, false), (0.125, false)];
        let score = 200.0 / 3.0;
        let expected = Cut { precision: score, recall: score, f1: score, threshold: 0.5 };
        assert_eq!(Cut::best(found, 3), Some(expected));
    }
}
