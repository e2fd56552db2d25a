//! Sentences out of a table, which may come from a user's own program.

use termflow_api::{
    Cell, Column, Error, Result, Table,
    schema::{DOC, EDGES, Edge, LEMMA, OFFSETS, Offset, POS, SENTENCE, TEXT, TOKENS},
};

use crate::sentence::{EdgeRef, Parse, Sentence};

/// The tokens of a table, with the text and those layers of a parse that it has.
pub struct Rows {
    pub tokens: Vec<Vec<String>>,
    text: Option<(Vec<String>, Vec<Vec<Offset>>)>,
    pos: Option<Vec<Vec<String>>>,
    lemma: Option<Vec<Vec<String>>>,
    edges: Option<Vec<Vec<Edge>>>,
}

impl Rows {
    pub fn of(table: &Table) -> Result<Self> {
        let rows = Self {
            tokens: table.get(TOKENS)?,
            text: optional(table, TEXT)?.zip(optional(table, OFFSETS)?),
            pos: optional(table, POS)?,
            lemma: optional(table, LEMMA)?,
            edges: optional(table, EDGES)?,
        };
        (0..rows.tokens.len()).try_for_each(|row| rows.check(row))?;
        Ok(rows)
    }

    fn check(&self, row: usize) -> Result<()> {
        let length = self.tokens[row].len();
        let misfit = |what: &str, hint: &str| {
            let tokens = self.tokens[row].join(" ");
            Err(Error::input(format!("{what} does not fit its tokens: {tokens}")).hint(hint))
        };
        let inside = |edge: &Edge| edge.dependent.max(edge.head.unwrap_or(0)) < length;
        let mut layers = self.pos.iter().chain(&self.lemma);
        if !self.edges(row).iter().all(inside) || layers.any(|layer| layer[row].len() != length) {
            let hint = "`pos` and `lemma` need one entry a token, and `edges` count tokens from 0";
            return misfit("a parse", hint);
        }
        if self.text.as_ref().is_some_and(|(_, offsets)| offsets[row].len() != length) {
            return misfit("a text", "`offsets` needs one entry a token");
        }
        Ok(())
    }

    pub fn edges(&self, row: usize) -> &[Edge] {
        self.edges.as_ref().map_or(&[], |edges| &edges[row])
    }

    pub fn parse(&self, row: usize) -> Parse<'_> {
        let [pos, lemma] = [&self.pos, &self.lemma].map(|layer| match layer {
            Some(layer) => borrowed(&layer[row]),
            None => vec![""; self.tokens[row].len()],
        });
        let mut edges: Vec<EdgeRef> = (self.edges(row).iter())
            .map(|edge| EdgeRef { dependent: edge.dependent, head: edge.head, label: &edge.label })
            .collect();
        edges.sort_unstable();
        Parse { pos, lemma, edges }
    }

    /// The sentence without its parse.
    pub fn words(&self, row: usize) -> Sentence<'_> {
        let tokens = borrowed(&self.tokens[row]);
        let Some((text, offsets)) = &self.text else { return Sentence::joined(tokens) };
        let (text, offsets) = (text[row].as_str().into(), offsets[row].clone());
        Sentence { text, tokens, offsets, ..Sentence::default() }
    }
}

fn optional<T: Cell>(table: &Table, column: Column<T>) -> Result<Option<Vec<T>>> {
    table.has(column.name).then(|| table.get(column)).transpose()
}

fn borrowed(cells: &[String]) -> Vec<&str> {
    cells.iter().map(String::as_str).collect()
}

/// How a message names a row of a corpus.
pub fn name_of(corpus: &Table, row: usize) -> Result<String> {
    Ok(format!("sentence {} of `{}`", corpus.get(SENTENCE)?[row], corpus.get(DOC)?[row]))
}

/// The `keys` of some rows of a corpus, followed by what `details` says of each.
pub fn keyed(corpus: &Table, keys: &[&str], rows: &[usize], details: &Table) -> Result<Table> {
    let keys = keys.iter().map(|&key| Ok((key, corpus.array(key)?.clone())));
    Table::new(keys.collect::<Result<Vec<_>>>()?)?.take(rows)?.join(details)
}
