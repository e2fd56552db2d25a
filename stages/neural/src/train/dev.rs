//! Scoring the first head on `dev`.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Inputs, Result, schema::normalise_term};

use super::{Train, examples};
use crate::{
    backend::Backend,
    model::{Model, Network},
    text::{Sentences, Tokenizer, Window},
};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DevMetric {
    /// F1 over spans, which must match in both ends and their label. For `pos` that is the
    /// accuracy, and for `parse` the labelled attachment score.
    #[default]
    Spans,
    /// F1 over the distinct lower-cased texts of the spans, whatever their labels.
    Terms,
}

/// In per cent.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Scores {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
    /// The least probability of what was counted as found.
    pub threshold: f64,
}

pub struct Dev<'a> {
    settings: &'a Train,
    text: Sentences,
    pub windows: Vec<Window>,
}

#[derive(PartialEq, Eq, Hash)]
enum Item<'a> {
    Span([usize; 3], &'a String),
    Term(String),
}

impl<'a> Dev<'a> {
    pub fn read(
        settings: &'a Train,
        inputs: &Inputs,
        network: &Network,
        tokenizer: &Tokenizer,
    ) -> Result<Self> {
        network.description.heads[0].check_labels("dev_labels", settings.dev_labels.as_deref())?;
        let text = examples::labelled("dev", inputs, settings, 1)?;
        Ok(Self { settings, windows: network.windows(&text, tokenizer)?, text })
    }

    /// `None` for a label that does not count.
    fn item<'b>(&self, place: [usize; 3], label: &'b String) -> Option<Item<'b>> {
        let [sentence, from, to] = place;
        let counts = self.settings.dev_labels.as_ref().is_none_or(|all| all.contains(label));
        counts.then(|| match self.settings.dev_metric {
            DevMetric::Spans => Item::Span(place, label),
            DevMetric::Terms => {
                Item::Term(normalise_term(&self.text.words[sentence][from..to].join(" ")))
            }
        })
    }

    pub fn score(&self, model: &Model, backend: &dyn Backend) -> Result<Scores> {
        let head = &model.network.description.heads[0];
        let (mut gold, mut found) = (HashSet::new(), HashMap::new());
        let proposals = model.propose(0, &self.text, &self.windows, backend)?;
        for (sentence, proposed) in proposals.iter().enumerate() {
            let marks = self.text.marks(head.kind.layer(), sentence).iter();
            gold.extend(
                marks.filter_map(|mark| self.item([sentence, mark.from, mark.to], &mark.label)),
            );
            for one in head.join(proposed) {
                if let Some(item) = self.item([sentence, one.from, one.to], &head.labels[one.label])
                {
                    let greatest: &mut f32 = found.entry(item).or_default();
                    *greatest = greatest.max(one.probability);
                }
            }
        }
        // Without a threshold, all that is found counts alike.
        let rank = |probability| if head.kind.scores_ngrams() { probability } else { 0.0 };
        let judged =
            found.iter().map(|(item, &probability)| (rank(probability), gold.contains(item)));
        Ok(best_cut(judged.collect(), gold.len(), head.threshold))
    }
}

/// The scores at the threshold with the best F1, given each finding's probability and whether it is
/// right. `fallback` is the threshold if nothing is.
fn best_cut(mut found: Vec<(f32, bool)>, gold: usize, fallback: f64) -> Scores {
    found.sort_by(|a, b| b.0.total_cmp(&a.0));
    let per_cent = |part: usize, whole: usize| 100.0 * part as f64 / whole.max(1) as f64;
    let mut best = Scores { precision: 0.0, recall: 0.0, f1: 0.0, threshold: fallback };
    let (mut kept, mut correct) = (0, 0);
    for ties in found.chunk_by(|a, b| a.0 == b.0) {
        kept += ties.len();
        correct += ties.iter().filter(|(_, right)| *right).count();
        let f1 = per_cent(2 * correct, kept + gold);
        if f1 > best.f1 {
            let (precision, recall) = (per_cent(correct, kept), per_cent(correct, gold));
            best = Scores { precision, recall, f1, threshold: ties[0].0.into() };
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_cut_with_the_best_f1_falls_between_ties() {
        // With 3 gold items, the cuts give F1 2/4, 4/6, 4/7 and 4/8. Parting the tie would give 4/5.
        let found = vec![(0.25, false), (0.75, true), (0.5, true), (0.5, false), (0.125, false)];
        let two_thirds = 200.0 / 3.0;
        let expected =
            Scores { precision: two_thirds, recall: two_thirds, f1: two_thirds, threshold: 0.5 };
        assert_eq!(best_cut(found, 3, 0.9), expected);
        assert_eq!(best_cut(vec![(0.5, false)], 3, 0.9).threshold, 0.9);
    }
}
