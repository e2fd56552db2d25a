//! The rule that pairs opinion terms with aspect terms: they are near each other in the parse.

use std::collections::BTreeMap;

use termflow_api::{Error, Result, schema::Span};

use crate::{
    graph::{Path, shortest_path},
    sentence::Sentence,
};

pub const OPINION_LABEL: &str = "OP";
pub const ASPECT_LABEL: &str = "ASP";
pub const MAX_LENGTH: usize = 2;

pub struct Pairing<'a> {
    pub opinion: &'a str,
    pub aspect: &'a str,
    pub max_length: usize,
}

pub struct Pair<'a> {
    pub row: usize,
    pub opinion: &'a Span,
    pub aspect: &'a Span,
    pub path: Path<'a>,
}

/// Drops a pair if both of its terms have a nearer partner: `awful` and `bike` in `nice bike, awful
/// app`, but not `great` and `service` in `great food and service`.
pub fn keep_nearest(pairs: &mut Vec<Pair>) {
    let mut nearest: BTreeMap<&Span, usize> = BTreeMap::new();
    for pair in pairs.iter() {
        for term in [pair.opinion, pair.aspect] {
            let least = nearest.entry(term).or_insert(usize::MAX);
            *least = pair.path.length().min(*least);
        }
    }
    pairs.retain(|pair| pair.path.length() <= nearest[pair.opinion].max(nearest[pair.aspect]));
}

pub fn check_labels(opinion: &str, aspect: &str) -> Result<()> {
    if opinion == aspect {
        let message = format!("`{aspect}` cannot label both opinions and aspects");
        return Err(Error::parameter("aspect", message).hint("the defaults are `OP` and `ASP`"));
    }
    Ok(())
}

impl Pairing<'_> {
    pub fn check(&self) -> Result<()> {
        if self.max_length == 0 {
            return Err(Error::parameter("max_length", "a path has at least one edge")
                .hint("the paper uses 2"));
        }
        check_labels(self.opinion, self.aspect)
    }

    /// In the order of their opinion terms, then of their aspect terms.
    pub fn pairs<'s>(&self, sentence: &'s Sentence) -> Result<Vec<Pair<'s>>> {
        let (opinions, aspects) = (sentence.terms(self.opinion)?, sentence.terms(self.aspect)?);
        if opinions.is_empty() || aspects.is_empty() {
            return Ok(Vec::new());
        }

        let graph = sentence.graph()?;
        let mut pairs = Vec::new();
        for opinion in opinions {
            let sources: Vec<_> = (opinion.start..opinion.end)
                .map(|from| graph.reach(from, self.max_length))
                .collect();
            for &aspect in &aspects {
                if aspect.end <= opinion.start || opinion.end <= aspect.start {
                    let path = shortest_path(&sources, aspect.start..aspect.end);
                    pairs.extend(path.map(|path| Pair {
                        row: sentence.row,
                        opinion,
                        aspect,
                        path,
                    }));
                }
            }
        }
        Ok(pairs)
    }
}
