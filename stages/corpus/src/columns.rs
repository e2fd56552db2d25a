//! Sentences into a table. They go straight into Arrow's buffers, so a token allocates nothing.

use std::sync::Arc;

use arrow_buffer::OffsetBuffer;
use termflow_api::{
    Cell, Field, Result, Table,
    arrow_array::{
        Array, ArrayRef, LargeListArray, StructArray,
        builder::{ArrayBuilder, Int64Builder, LargeStringBuilder},
    },
    fields,
    schema::{
        DOC, DOMAIN, EDGES, LANG, LEMMA, OFFSETS, POS, SENTENCE, SPANS, SPLIT, Span, TEXT, TOKENS,
    },
};

use crate::sentence::{Parse, Sentence};

/// What holds for all sentences of a document.
pub struct Provenance<'a> {
    pub lang: &'a str,
    pub domain: &'a str,
    pub split: &'a str,
}

/// The columns of a corpus table. Sentences come first, and are then told their documents.
#[derive(Default)]
pub struct Corpus {
    doc: LargeStringBuilder,
    sentence: Vec<usize>,
    lang: LargeStringBuilder,
    domain: LargeStringBuilder,
    split: LargeStringBuilder,
    text: LargeStringBuilder,
    tokens: TextLists,
    starts: Vec<i64>,
    ends: Vec<i64>,
    spans: Vec<Vec<Span>>,
    parses: Parses,
}

impl Corpus {
    pub fn fields(parsed: bool) -> Vec<Field> {
        let mut fields = fields![DOC, SENTENCE, LANG, DOMAIN, SPLIT, TEXT, TOKENS, OFFSETS, SPANS];
        if parsed {
            fields.extend(Parses::fields());
        }
        fields
    }

    pub fn rows(&self) -> usize {
        self.text.len()
    }

    pub fn push(&mut self, sentence: Sentence) {
        self.text.append_value(&sentence.text);
        self.tokens.push(&sentence.tokens);
        self.starts.extend(sentence.offsets.iter().map(|offset| offset.start as i64));
        self.ends.extend(sentence.offsets.iter().map(|offset| offset.end as i64));
        self.spans.push(sentence.spans);
        self.parses.push(sentence.parse);
    }

    /// Makes a document of the next `sentences` that have none.
    pub fn assign(&mut self, sentences: usize, doc: &str, provenance: &Provenance) {
        self.sentence.extend(0..sentences);
        self.doc.append_value_n(doc, sentences);
        self.lang.append_value_n(provenance.lang, sentences);
        self.domain.append_value_n(provenance.domain, sentences);
        self.split.append_value_n(provenance.split, sentences);
    }

    pub fn into_table(mut self, parsed: bool) -> Result<Table> {
        let offsets =
            structs([("start", i64::to_array(self.starts)), ("end", i64::to_array(self.ends))]);
        let offsets = lists(&self.tokens.lengths, offsets?)?;
        let corpus = Table::new([
            (DOC.name, array(&mut self.doc)),
            SENTENCE.of(self.sentence),
            (LANG.name, array(&mut self.lang)),
            (DOMAIN.name, array(&mut self.domain)),
            (SPLIT.name, array(&mut self.split)),
            (TEXT.name, array(&mut self.text)),
            (TOKENS.name, self.tokens.finish()?),
            (OFFSETS.name, offsets),
            SPANS.of(self.spans),
        ])?;
        if parsed { corpus.join(&self.parses.into_table()?) } else { Ok(corpus) }
    }
}

/// The columns that a parser adds.
#[derive(Default)]
pub struct Parses {
    pos: TextLists,
    lemma: TextLists,
    edge_counts: Vec<usize>,
    heads: Int64Builder,
    dependents: Vec<i64>,
    labels: LargeStringBuilder,
}

impl Parses {
    pub fn fields() -> Vec<Field> {
        fields![POS, LEMMA, EDGES]
    }

    pub fn push(&mut self, mut parse: Parse) {
        self.pos.push(&parse.pos);
        self.lemma.push(&parse.lemma);
        // Files list the edges of a graph in no fixed order.
        parse.edges.sort_unstable();
        self.edge_counts.push(parse.edges.len());
        for edge in parse.edges {
            self.heads.append_option(edge.head.map(|head| head as i64));
            self.dependents.push(edge.dependent as i64);
            self.labels.append_value(edge.label);
        }
    }

    pub fn into_table(mut self) -> Result<Table> {
        let edges = structs([
            ("head", array(&mut self.heads)),
            ("dependent", i64::to_array(self.dependents)),
            ("label", array(&mut self.labels)),
        ])?;
        Table::new([
            (POS.name, self.pos.finish()?),
            (LEMMA.name, self.lemma.finish()?),
            (EDGES.name, lists(&self.edge_counts, edges)?),
        ])
    }
}

#[derive(Default)]
struct TextLists {
    lengths: Vec<usize>,
    items: LargeStringBuilder,
}

impl TextLists {
    fn push(&mut self, items: &[&str]) {
        self.lengths.push(items.len());
        for item in items {
            self.items.append_value(item);
        }
    }

    fn finish(mut self) -> Result<ArrayRef> {
        lists(&self.lengths, array(&mut self.items))
    }
}

fn array(builder: &mut dyn ArrayBuilder) -> ArrayRef {
    builder.finish()
}

fn structs<const N: usize>(members: [(&str, ArrayRef); N]) -> Result<ArrayRef> {
    Ok(Arc::new(StructArray::from(Table::new(members)?.batch().clone())))
}

fn lists(lengths: &[usize], items: ArrayRef) -> Result<ArrayRef> {
    let item = Arc::new(Field::new_list_field(items.data_type().clone(), true));
    let offsets = OffsetBuffer::from_lengths(lengths.iter().copied());
    Ok(Arc::new(LargeListArray::try_new(item, offsets, items, None)?))
}
