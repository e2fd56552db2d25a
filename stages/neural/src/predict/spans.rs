use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
    fields,
    schema::{DOMAIN, EDGES, LANG, OFFSETS, PREDICTED, Prediction, TEXT, TOKENS},
};

use super::{
    Predictor, Wanted,
    tag_scores::{TAG_SCORES, TagScores},
    term_list::TermList,
};
use crate::{
    backend::{self, Backend},
    heads::{HeadKind, LOWEST_THRESHOLD},
    text::{Found, Tags},
};

/// Labels a corpus with a model from `train`, and lists the terms that it finds.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Predict {
    /// The span labels that go into `terms`. By default, all do. `predicted` always has them all.
    #[serde(default)]
    labels: Option<Vec<String>>,
    /// `tags`, `crf`, `spans` or `pairs`. By default, whichever came first in the model's `heads`.
    #[serde(default)]
    #[schemars(with = "Option<String>")]
    head: Option<HeadKind>,
    /// The least probability of a span, from 0.01. By default, the model's own.
    #[serde(default)]
    threshold: Option<f64>,
    /// Reads the corpus's `edges`, as a model with a syntax head needs.
    #[serde(default)]
    syntax_head: bool,
    /// Also adds `tag_scores`, the probability of each word's every tag, for `tags.combine`.
    #[serde(default)]
    tag_scores: bool,
}

impl Stage for Predict {
    const NAME: &'static str = "predict";

    fn signature(&self) -> Result<Signature> {
        self.check()?;
        let mut reads = fields![TOKENS, TEXT, OFFSETS, LANG, DOMAIN];
        reads.extend(self.syntax_head.then(|| EDGES.field()));
        let mut adds = fields![PREDICTED];
        adds.extend(self.tag_scores.then(|| TAG_SCORES.field()));
        Ok(Signature::new()
            .input("model", InputKind::Folder, "A model from `train`.")
            .input("corpus", InputKind::Table(reads), "The sentences to label.")
            .output(
                "corpus",
                OutputKind::Layer { of: "corpus", adds },
                "The corpus with the spans found. From BIO tags, a span's probability is the mean \
                 of its tags'. The spans of `spans` and `pairs` may overlap.",
            )
            .output(
                "terms",
                OutputKind::Merged(TermList::fields()),
                "The distinct terms of each language and domain, best first. `frequency` counts \
                 predicted occurrences, and `score` is their greatest probability.",
            )
            .per_document("corpus")
            .in_worker())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        self.run_on(backend::installed()?, inputs, context)
    }

    fn merge(&self, _output: &str, chunks: Table) -> Result<Table> {
        TermList::merged(&chunks)?.into_table()
    }
}

impl Predict {
    fn check(&self) -> Result<()> {
        if self.labels.as_ref().is_some_and(Vec::is_empty) {
            Err(Error::parameter("labels", "an empty list would leave no terms")
                .hint("leave `labels` out to list the spans of every label"))
        } else if self.head.is_some_and(|head| !head.finds_spans()) {
            Err(Error::parameter("head", "this head finds no spans")
                .hint("`predict.pos` and `predict.parse` apply the `pos` and `parse` heads"))
        } else if self.tag_scores && self.head.is_some_and(|head| head != HeadKind::Tags) {
            Err(Error::parameter("tag_scores", "only the `tags` head gives `tag_scores`"))
        } else if self.threshold.is_some_and(|least| !(LOWEST_THRESHOLD..=1.0).contains(&least)) {
            Err(Error::parameter(
                "threshold",
                format!("`threshold` must be from {LOWEST_THRESHOLD} to 1"),
            ))
        } else {
            Ok(())
        }
    }

    /// Runs one chunk in this process.
    pub fn run_on(&self, on: &dyn Backend, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let wanted = Wanted { head: self.head, syntax_head: self.syntax_head };
        let predictor = Predictor::of(wanted, on, inputs, context)?;
        let head = predictor.head();
        if self.tag_scores && head.kind != HeadKind::Tags {
            let message =
                format!("the model's first head, `{}`, gives no `tag_scores`", head.kind.name());
            return Err(Error::parameter("tag_scores", message).hint("add `head: tags`"));
        }
        head.check_labels("labels", self.labels.as_deref())?;
        let threshold = self.threshold.unwrap_or(head.threshold) as f32;
        let proposals = predictor.propose(inputs, on)?;
        let spans = |proposed: &Vec<Found>| {
            let kept = head.join(proposed).into_iter().filter(|one| one.probability >= threshold);
            kept.map(|one| one.span(&head.labels)).collect()
        };
        let predicted: Vec<Vec<Prediction>> = proposals.iter().map(spans).collect();
        let terms = TermList::of(inputs.table("corpus")?, &predicted, self.labels.as_deref())?;
        let mut columns = vec![PREDICTED.of(predicted)];
        if self.tag_scores {
            let tags = Tags { labels: &head.labels };
            columns.push(
                TAG_SCORES.of(proposals.iter().map(|all| TagScores::of(all, &tags)).collect()),
            );
        }
        Ok(Outputs::new().with("corpus", Table::new(columns)?).with("terms", terms.into_table()?))
    }
}
