//! Documents as a corpus table.

use std::sync::Arc;

use termflow_api::{
    Column, Field, Result, Table,
    arrow_array::builder::{LargeListBuilder, LargeStringBuilder},
    fields,
    schema::{DOC, DOMAIN, LANG, OFFSETS, Offset, SENTENCE, SPLIT, TEXT, TOKENS},
};

use crate::text::Sentence;

/// Where each token lies in the input, in code points.
const POSITIONS: Column<Vec<Offset>> = Column::new("positions");

pub struct Segmented {
    pub id: String,
    pub lang: String,
    pub sentences: Vec<Sentence>,
}

pub fn fields() -> Vec<Field> {
    fields![DOC, SENTENCE, LANG, DOMAIN, SPLIT, TEXT, TOKENS, OFFSETS, POSITIONS]
}

/// Text goes straight into Arrow's buffers: a string for each token would double the time.
pub fn table(documents: Vec<Segmented>, domain: &str) -> Result<Table> {
    let mut texts: [LargeStringBuilder; 5] = Default::default();
    let mut tokens = LargeListBuilder::new(LargeStringBuilder::new());
    let (mut numbers, mut offsets, mut positions) = (Vec::new(), Vec::new(), Vec::new());
    for Segmented { id, lang, sentences } in documents {
        for (number, sentence) in sentences.into_iter().enumerate() {
            for (column, cell) in texts.iter_mut().zip([&id, &lang, domain, "", &sentence.text]) {
                column.append_value(cell);
            }
            tokens.append_value(sentence.tokens().map(Some));
            numbers.push(number);
            offsets.push(sentence.offsets);
            positions.push(sentence.positions);
        }
    }
    let [doc, lang, domain, split, text] = texts.map(|mut column| Arc::new(column.finish()) as _);
    Table::new([
        (DOC.name, doc),
        SENTENCE.of(numbers),
        (LANG.name, lang),
        (DOMAIN.name, domain),
        (SPLIT.name, split),
        (TEXT.name, text),
        (TOKENS.name, Arc::new(tokens.finish()) as _),
        OFFSETS.of(offsets),
        POSITIONS.of(positions),
    ])
}
