//! Scoring the first head on `dev`.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Cut, Inputs, Result, schema::normalise_term};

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

    pub fn score(&self, model: &Model, backend: &dyn Backend) -> Result<Cut> {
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
        let judged = found
            .iter()
            .map(|(item, &probability)| (rank(probability).into(), gold.contains(item)));
        let nothing_right = Cut { precision: 0.0, recall: 0.0, f1: 0.0, threshold: head.threshold };
        let best = Cut::best(judged.collect(), gold.len());
        Ok(best.filter(|cut| cut.f1 > 0.0).unwrap_or(nothing_right))
    }
}
