//! The columns that heads learn from, all read into one form.

use termflow_api::{
    Error, Field, Result, Table,
    schema::{EDGES, Edge, LINKS, MATCHES, POS, Prediction, SPANS, Span},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    Spans,
    Matches,
    Pos,
    Edges,
    Links,
}

/// Two positions in a sentence, with a label: where a span or a tagged word starts and ends, or the
/// head and the dependent of an edge. A root is its own head.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mark {
    pub from: usize,
    pub to: usize,
    pub label: String,
}

/// A [`Mark`] that a head proposes. Its label is a position among that head's.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Found {
    pub from: usize,
    pub to: usize,
    pub label: usize,
    pub probability: f32,
}

impl Found {
    pub fn span(&self, labels: &[String]) -> Prediction {
        let (label, probability) = (labels[self.label].clone(), self.probability.into());
        Prediction { start: self.from, end: self.to, label, probability }
    }
}

impl Layer {
    pub fn field(self) -> Field {
        match self {
            Self::Spans => SPANS.field(),
            Self::Matches => MATCHES.field(),
            Self::Pos => POS.field(),
            Self::Edges => EDGES.field(),
            Self::Links => LINKS.field(),
        }
    }

    /// Each sentence's distinct marks in order, checked against its words.
    pub fn read(self, port: &str, table: &Table, words: &[Vec<String>]) -> Result<Vec<Vec<Mark>>> {
        fn rows<T>(
            port: &str,
            cells: Vec<Vec<T>>,
            words: &[Vec<String>],
            mark: fn(usize, T, usize) -> Result<Mark>,
        ) -> Result<Vec<Vec<Mark>>> {
            let row = |(row, (cells, words)): (usize, (Vec<T>, &Vec<String>))| {
                let marks = (0..).zip(cells).map(|(at, cell)| mark(at, cell, words.len()));
                let marks: Result<Vec<Mark>> = marks.collect();
                let mut marks = marks.map_err(|error| error.at(format!("`{port}`, row {row}")))?;
                marks.sort();
                marks.dedup();
                Ok(marks)
            };
            (1..).zip(cells.into_iter().zip(words)).map(row).collect()
        }
        match self {
            Self::Spans => rows(port, table.get(SPANS)?, words, span),
            Self::Matches => rows(port, table.get(MATCHES)?, words, span),
            Self::Edges => rows(port, table.get(EDGES)?, words, edge),
            Self::Links => rows(port, table.get(LINKS)?, words, edge),
            Self::Pos => {
                let mut tagged = rows(port, table.get(POS)?, words, tag)?;
                tagged.iter_mut().for_each(|marks| marks.retain(|mark| !mark.label.is_empty()));
                Ok(tagged)
            }
        }
    }
}

fn span(_: usize, span: Span, words: usize) -> Result<Mark> {
    let within = span.within(words)?;
    Ok(Mark { from: within.start, to: within.end, label: span.label })
}

fn tag(word: usize, label: String, words: usize) -> Result<Mark> {
    if word >= words {
        return Err(Error::input(format!(
            "`pos` has more tags than the sentence's {words} tokens"
        )));
    }
    Ok(Mark { from: word, to: word + 1, label })
}

fn edge(_: usize, Edge { head, dependent, label }: Edge, words: usize) -> Result<Mark> {
    let head = head.unwrap_or(dependent);
    if head.max(dependent) >= words {
        return Err(Error::input(format!(
            "the edge from {head} to {dependent} does not fit a sentence of {words} tokens"
        ))
        .hint("edges count tokens from 0"));
    }
    Ok(Mark { from: head, to: dependent, label })
}
