//! A corpus as the stages here see it: each sentence's terms and parse.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Cell, Error, Field, InputKind, Result, Table,
    arrow_array::{Array, cast::AsArray},
    fields,
    schema::{DOC, EDGES, PREDICTED, SENTENCE, SPANS, Span, TOKENS},
};

use crate::graph::{EdgeRef, Graph};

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

pub struct Sentence<'a> {
    pub row: usize,
    tokens: usize,
    spans: Vec<Span>,
    edges: Vec<EdgeRef<'a>>,
}

impl Sentence<'_> {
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
    sentences: Vec<Sentence<'a>>,
}

impl<'a> Sentences<'a> {
    pub fn read(corpus: &'a Table, layer: Layer) -> Result<Self> {
        let tokens = corpus.array(TOKENS.name)?.as_list_opt::<i64>();
        let lengths =
            tokens.ok_or_else(|| Error::system("`tokens` is no list"))?.offsets().lengths();
        let spans = corpus.get_named::<Vec<Span>>(layer.field().name())?;
        let edges = borrowed_edges(corpus.array(EDGES.name)?).ok_or_else(|| {
            Error::input("column `edges` has a missing value or a negative position")
                .hint("only a root's `head` may be null; give a sentence without a parse no edges")
        })?;
        let rows = lengths.zip(spans).zip(edges).enumerate();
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

/// Copying every label would take longer than pivoting does.
fn borrowed_edges(column: &dyn Array) -> Option<Vec<Vec<EdgeRef<'_>>>> {
    let lists = column.as_list_opt::<i64>().filter(|lists| lists.null_count() == 0)?;
    let edges = lists.values().as_struct_opt()?;
    let heads = <Option<usize>>::from_array(edges.column_by_name("head")?)?;
    let dependents = <Option<usize>>::from_array(edges.column_by_name("dependent")?)?;
    let labels = edges.column_by_name("label")?.as_string_opt::<i64>()?;
    let edge = |at: usize| {
        let label = (edges.is_valid(at) && labels.is_valid(at)).then(|| labels.value(at))?;
        Some(EdgeRef { head: heads[at], dependent: dependents[at]?, label })
    };
    let of_sentence = |borders: &[i64]| {
        let positions = borders[0] as usize..borders[1] as usize;
        let mut own = Vec::with_capacity(positions.len());
        for at in positions {
            own.push(edge(at)?);
        }
        Some(own)
    };
    lists.value_offsets().windows(2).map(of_sentence).collect()
}
