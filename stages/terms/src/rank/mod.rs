//! Rankers: models that turn a term's features into the probability that it is a term.

mod learnt;
mod logistic;
mod statistical;

use std::collections::BTreeMap;

use forust_ml::GradientBooster;
pub use learnt::{Apply, Fit};
use logistic::Logistic;
use serde::{Deserialize, Serialize};
pub use statistical::Statistical;
use termflow_api::{Error, Result};

use crate::text::language;

const FORMAT: u32 = 1;

/// The file that `rank.fit` writes.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ranker {
    format: u32,
    features: Vec<String>,
    languages: BTreeMap<String, Model>,
    /// For any other language.
    pooled: Model,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Model {
    Logistic(Logistic),
    Trees(Box<GradientBooster>),
}

fn sigmoid(logit: f64) -> f64 {
    1.0 / (1.0 + (-logit).exp())
}

impl Model {
    fn probability(&self, features: &[f64]) -> f64 {
        sigmoid(match self {
            Self::Logistic(model) => model.logit(features),
            Self::Trees(model) => model.trees.iter().fold(model.base_score, |logit, tree| {
                logit + tree.predict_row_from_row_slice(features, &f64::NAN)
            }),
        })
    }

    /// Whether it reads no more than `features` values, and every walk down a tree ends.
    fn fits(&self, features: usize) -> bool {
        match self {
            Self::Logistic(model) => model.weights.len() == features,
            Self::Trees(model) => model.trees.iter().map(|tree| &tree.nodes).all(|nodes| {
                let mut splits = nodes.iter().enumerate().filter(|(_, node)| !node.is_leaf);
                !nodes.is_empty()
                    && splits.all(|(at, node)| {
                        let children = [node.left_child, node.right_child];
                        node.split_feature < features
                            && children.iter().all(|child| (at + 1..nodes.len()).contains(child))
                    })
            }),
        }
    }
}

impl Ranker {
    fn parse(json: &str, shown: &str) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| {
            Error::input(format!("this is no ranker: {cause}"))
                .at(shown)
                .hint("give the output of `rank.fit`")
        };
        let ranker: Self = serde_json::from_str(json).map_err(|error| refuse(&error))?;
        if ranker.format != FORMAT {
            return Err(refuse(&format!("its format is {}, not {FORMAT}", ranker.format)));
        }
        let fits = |model: &Model| model.fits(ranker.features.len());
        if !(fits(&ranker.pooled) && ranker.languages.values().all(fits)) {
            return Err(refuse(&"a model does not match its features"));
        }
        Ok(ranker)
    }

    fn model(&self, lang: &str) -> &Model {
        self.languages.get(&language(lang)).unwrap_or(&self.pooled)
    }
}
