//! The stages `score.pos` and `score.parse`, which count the words that a system has right.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Cell, Column, Context, Error, Field, InputKind, Inputs, OutputKind, Outputs, Result, Signature,
    Stage, Table, fields,
    schema::{EDGES, Edge, POS, TOKENS},
    table,
};

use crate::{
    groups::{By, Group},
    same_sentences::same_sentences,
    tally::per_cent,
};

const WORDS: Column<usize> = Column::new("words");

type ByWord<Item> = Vec<Option<Item>>;

/// A layer that says one thing of each word, and `N` ways of being right about it.
struct Metric<Item, const N: usize> {
    layer: Column<Vec<Item>>,
    scores: [Column<f64>; N],
    /// From a sentence's layer and its length: what the layer says of each word, if anything.
    by_word: fn(Vec<Item>, usize) -> Result<ByWord<Item>>,
    agree: fn(&Item, &Item) -> [bool; N],
}

impl<Item: Cell, const N: usize> Metric<Item, N> {
    fn signature(&self, by: &By) -> Result<Signature> {
        let read = fields![TOKENS, self.layer];
        let mut figures: Vec<Field> = self.scores.iter().map(|score| score.field()).collect();
        figures.push(WORDS.field());
        by.check(&[&read, &figures])?;
        Ok(Signature::new()
            .input("gold", InputKind::Table(by.fields(read.clone())), "A treebank's sentences.")
            .input("corpus", InputKind::Table(read), "The same sentences, as a system labels them.")
            .output(
                "scores",
                OutputKind::Table(by.fields(figures)),
                "One row a group: scores in per cent of its `words`.",
            ))
    }

    fn run(&self, by: &By, inputs: &Inputs) -> Result<Outputs> {
        let sentences = same_sentences(inputs, ["gold", "corpus"])?;
        let words_of = |port: &str| -> Result<Vec<Vec<Option<Item>>>> {
            let rows = inputs.table(port)?.get(self.layer)?.into_iter().zip(&sentences).zip(1..);
            let words = |((layer, tokens), row): ((_, &Vec<String>), usize)| {
                (self.by_word)(layer, tokens.len())
                    .map_err(|error| error.at(format!("row {row} of `{port}`")))
            };
            rows.map(words).collect()
        };
        let rows = words_of("gold")?.into_iter().zip(words_of("corpus")?);

        let mut groups: BTreeMap<Group, Vec<[bool; N]>> = BTreeMap::new();
        for (group, (right, found)) in by.groups(inputs.table("gold")?)?.into_iter().zip(rows) {
            let verdicts = right.into_iter().zip(found).filter_map(|(right, found)| {
                let right = right?;
                Some(found.map_or([false; N], |found| (self.agree)(&right, &found)))
            });
            groups.entry(group).or_default().extend(verdicts);
        }

        let (groups, verdicts): (Vec<Group>, Vec<Vec<[bool; N]>>) = groups.into_iter().unzip();
        let scores = self.scores.iter().enumerate().map(|(at, score)| {
            let share = |words: &Vec<[bool; N]>| {
                per_cent(words.iter().filter(|verdict| verdict[at]).count(), words.len())
            };
            score.of(verdicts.iter().map(share).collect())
        });
        let words = table![WORDS => verdicts.iter().map(Vec::len).collect()]?;
        Ok(Outputs::new().with("scores", by.table(&groups, &Table::new(scores)?.join(&words)?)?))
    }
}

/// Scores part-of-speech tags: the share of words with the gold tag. A word without a gold tag is
/// left out.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ScorePos {
    /// The text columns of `gold` whose values make a group.
    by: By,
}

const TAGGING: Metric<String, 1> = Metric {
    layer: POS,
    scores: [Column::new("accuracy")],
    by_word: tags,
    agree: |right, found| [right == found],
};

fn tags(tags: Vec<String>, words: usize) -> Result<Vec<Option<String>>> {
    if tags.len() != words {
        return Err(Error::input(format!("{} tags for {words} tokens", tags.len()))
            .hint("`pos` has one entry a token, empty where the tag is unknown"));
    }
    Ok(tags.into_iter().map(|tag| (!tag.is_empty()).then_some(tag)).collect())
}

impl Stage for ScorePos {
    const NAME: &'static str = "score.pos";

    fn signature(&self) -> Result<Signature> {
        TAGGING.signature(&self.by)
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        TAGGING.run(&self.by, inputs)
    }
}

/// Scores dependency trees over gold tokens, as the CoNLL 2018 shared task does.
///
/// `uas` is the share of words with the gold head, and `las` of those with the gold relation too.
/// Punctuation counts, and subtypes do not: `nmod:poss` equals `nmod`. A word without a gold edge
/// is left out.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ScoreParse {
    /// The text columns of `gold` whose values make a group.
    by: By,
}

const ATTACHMENT: Metric<Edge, 2> = Metric {
    layer: EDGES,
    scores: [Column::new("uas"), Column::new("las")],
    by_word: heads,
    agree: |right, found| {
        let attached = right.head == found.head;
        [attached, attached && right.label.split(':').next() == found.label.split(':').next()]
    },
};

fn heads(edges: Vec<Edge>, words: usize) -> Result<Vec<Option<Edge>>> {
    let mut heads = vec![None; words];
    for edge in edges {
        let word = edge.dependent;
        let slot = heads.get_mut(word).ok_or_else(|| {
            Error::input(format!("an edge ends at token {word}, in a sentence of {words}"))
                .hint("edges count tokens from 0")
        })?;
        if slot.replace(edge).is_some() {
            return Err(Error::input(format!("token {word} has several heads"))
                .hint("attachment scores are for trees: read the basic edges, not enhanced ones"));
        }
    }
    Ok(heads)
}

impl Stage for ScoreParse {
    const NAME: &'static str = "score.parse";

    fn signature(&self) -> Result<Signature> {
        ATTACHMENT.signature(&self.by)
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        ATTACHMENT.run(&self.by, inputs)
    }
}
