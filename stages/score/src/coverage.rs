//! Counts the tokens that spans cover.

use std::collections::BTreeSet;

use termflow_api::schema::Span;

use crate::tally::Tally;

/// The start and end of some spans.
pub type Borders = BTreeSet<(usize, usize)>;

pub fn borders(spans: &[Span], label: &str) -> Borders {
    spans.iter().filter(|span| span.label == label).map(|span| (span.start, span.end)).collect()
}

fn covered<'a>(in_order: impl Iterator<Item = &'a (usize, usize)>) -> usize {
    let (mut tokens, mut reached) = (0, 0);
    for &(start, end) in in_order {
        tokens += end.saturating_sub(start.max(reached));
        reached = reached.max(end);
    }
    tokens
}

/// A token counts once, however many spans cover it.
pub fn tally(right: &Borders, found: &Borders) -> Tally {
    let (gold, predicted) = (covered(right.iter()), covered(found.iter()));
    Tally {
        correct: (gold + predicted).saturating_sub(covered(right.union(found))),
        predicted,
        gold,
    }
}
