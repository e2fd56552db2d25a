//! The column in which `predict` hands every tag's probability to `tags.combine`.

use std::collections::BTreeSet;

use termflow_api::{Column, Error, Result, struct_cell};

use crate::text::{Found, Tags};

pub const TAG_SCORES: Column<Vec<TagScores>> = Column::new("tag_scores");

struct_cell! {
    /// The probability of one tag at each word of a sentence.
    pub struct TagScores {
        pub tag: String,
        pub probabilities: Vec<f64>,
    }
}

impl TagScores {
    /// From every tag of every word, in that order.
    pub fn of(proposed: &[Found], tags: &Tags) -> Vec<Self> {
        let scores = |tag| {
            let own = proposed.iter().skip(tag).step_by(tags.count());
            Self {
                tag: tags.name(tag),
                probabilities: own.map(|one| one.probability.into()).collect(),
            }
        };
        (0..tags.count()).map(scores).collect()
    }

    /// The labels that some sentences have tags for, in alphabetical order.
    pub(super) fn labels(sentences: &[Vec<Self>]) -> Vec<String> {
        let names = sentences.iter().flatten().filter_map(|one| one.tag.strip_prefix("B-"));
        BTreeSet::from_iter(names).into_iter().map(str::to_owned).collect()
    }

    /// The mean over some readings of one sentence: for each word, each tag's probability in turn.
    pub(super) fn mean<'a>(
        readings: impl ExactSizeIterator<Item = &'a Vec<Self>>,
        words: usize,
        names: &[String],
    ) -> Result<Vec<f64>> {
        let (mut means, share) = (vec![0.0; words * names.len()], 1.0 / readings.len() as f64);
        for Self { tag, probabilities } in readings.flatten() {
            let known =
                names.iter().position(|name| name == tag).filter(|_| probabilities.len() == words);
            let unfit = || Error::input(format!("the scores of `{tag}` do not fit their sentence"));
            let own = means.iter_mut().skip(known.ok_or_else(unfit)?).step_by(names.len());
            own.zip(probabilities).for_each(|(mean, probability)| *mean += share * probability);
        }
        Ok(means)
    }
}
