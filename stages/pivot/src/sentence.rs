//! A corpus as the stages here see it: each sentence's terms and parse.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Error, Field, InputKind, Result, Table,
    arrow_array::cast::AsArray,
    fields,
    schema::{DOC, EDGES, Edge, PREDICTED, SENTENCE, SPANS, Span, TOKENS},
};

use crate::graph::Graph;

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    /// The gold spans.
    Spans,
    /// The spans that a model found.
    Predicted,
}

impl Layer {
    fn field(self) -> Field {
        match self {
            Self::Spans => SPANS.field(),
            Self::Predicted => PREDICTED.field(),
        }
    }

    /// The columns that [`Sentences::read`] needs, and `others`.
    pub fn input(self, others: Vec<Field>) -> InputKind {
        InputKind::Table(
            [fields![DOC, SENTENCE, TOKENS, EDGES], vec![self.field()], others].concat(),
        )
    }
}

pub struct Sentence {
    pub row: usize,
    tokens: usize,
    spans: Vec<Span>,
    edges: Vec<Edge>,
}

impl Sentence {
    /// The distinct spans with this label, in order. They lie within the sentence.
    pub fn terms(&self, label: &str) -> Result<Vec<&Span>> {
        let mut terms: Vec<&Span> = self.spans.iter().filter(|span| span.label == label).collect();
        terms.sort();
        terms.dedup();
        terms.iter().try_for_each(|span| span.within(self.tokens).map(drop))?;
        Ok(terms)
    }

    pub fn graph(&self) -> Result<Graph<'_>> {
        Graph::new(self.tokens, &self.edges)
    }
}

pub struct Sentences<'a> {
    corpus: &'a Table,
    sentences: Vec<Sentence>,
}

impl<'a> Sentences<'a> {
    pub fn read(corpus: &'a Table, layer: Layer) -> Result<Self> {
        let tokens = corpus.array(TOKENS.name)?.as_list_opt::<i64>();
        let lengths =
            tokens.ok_or_else(|| Error::system("`tokens` is no list"))?.offsets().lengths();
        let spans = corpus.get_named::<Vec<Span>>(layer.field().name())?;
        let rows = lengths.zip(spans).zip(corpus.get(EDGES)?).enumerate();
        let sentences =
            rows.map(|(row, ((tokens, spans), edges))| Sentence { row, tokens, spans, edges });
        Ok(Self { corpus, sentences: sentences.collect() })
    }

    /// One result a sentence. An error names its sentence.
    pub fn map<'s, T>(&'s self, mut each: impl FnMut(&'s Sentence) -> Result<T>) -> Result<Vec<T>> {
        let placed = |sentence: &'s Sentence| {
            each(sentence).or_else(|error| {
                let (docs, positions) = (self.corpus.get(DOC)?, self.corpus.get(SENTENCE)?);
                let row = sentence.row;
                Err(error.at(format!("sentence {} of `{}`", positions[row], docs[row])))
            })
        };
        self.sentences.iter().map(placed).collect()
    }
}
