//! The `patterns` stage.

use std::{cmp::Reverse, collections::BTreeMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Column, Context, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table, fields,
    schema::{COUNT, DOC, DOMAIN, PATTERN, SENTENCE, Span, TOKENS, normalise_term},
    table,
};

use crate::{
    pairing::{ASPECT_LABEL, MAX_LENGTH, OPINION_LABEL, Pair, Pairing, keep_nearest},
    sentence::{Layer, Sentences},
};

pub const OPINION: Column<String> = Column::new("opinion");
pub const ASPECT: Column<String> = Column::new("aspect");
const LENGTH: Column<usize> = Column::new("length");
const OPINION_SPAN: Column<Span> = Column::new("opinion_span");
const ASPECT_SPAN: Column<Span> = Column::new("aspect_span");
const OPINION_TOKEN: Column<usize> = Column::new("opinion_token");
const ASPECT_TOKEN: Column<usize> = Column::new("aspect_token");

/// Pairs each opinion term with the aspect terms near it in the parse, and counts the patterns of
/// the paths between them (Klein et al. 2022).
///
/// A pattern lists the edge labels from the opinion term to the aspect term, with `^-1` on a step
/// from a dependent to its head: `["OT", "acomp^-1", "*", "nsubj", "AT"]`. The path is the
/// shortest between any of their tokens. Ties go to the earliest opinion token, then the earliest
/// aspect token, the earliest tokens on the way, a step from head to dependent, and the first
/// label in alphabetical order. Terms that share a token are not a pair.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Patterns {
    /// The label of the spans that are opinion terms.
    opinion: String,
    /// The label of the spans that are aspect terms.
    aspect: String,
    /// The most edges that the path of a pair may have.
    max_length: usize,
    /// Drops a pair if both of its terms have a nearer partner, as `pivot.aspects` does.
    nearest: bool,
}

impl Default for Patterns {
    fn default() -> Self {
        Self {
            opinion: OPINION_LABEL.into(),
            aspect: ASPECT_LABEL.into(),
            max_length: MAX_LENGTH,
            nearest: false,
        }
    }
}

impl Patterns {
    fn pairing(&self) -> Pairing<'_> {
        Pairing { opinion: &self.opinion, aspect: &self.aspect, max_length: self.max_length }
    }
}

impl Stage for Patterns {
    const NAME: &'static str = "patterns";

    fn signature(&self) -> Result<Signature> {
        self.pairing().check()?;
        let pairs = fields![
            DOC,
            SENTENCE,
            DOMAIN,
            OPINION,
            ASPECT,
            PATTERN,
            LENGTH,
            OPINION_SPAN,
            ASPECT_SPAN,
            OPINION_TOKEN,
            ASPECT_TOKEN
        ];
        Ok(Signature::new()
            .input("corpus", Layer::Spans.input(fields![DOMAIN]), "Parsed sentences with gold spans.")
            .output(
                "patterns",
                OutputKind::Merged(fields![PATTERN, DOMAIN, COUNT]),
                "How many pairs of each domain have each pattern, the commonest first.",
            )
            .output(
                "pairs",
                OutputKind::Table(pairs),
                "One row a pair. Its path has `length` edges, from `opinion_token` to `aspect_token`.",
            )
            .per_document("corpus"))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let corpus = inputs.table("corpus")?;
        let (docs, positions) = (corpus.get(DOC)?, corpus.get(SENTENCE)?);
        let (domains, tokens) = (corpus.get(DOMAIN)?, corpus.get(TOKENS)?);
        let sentences = Sentences::read(corpus, Layer::Spans)?;
        let pairs = sentences.map(|sentence| {
            let mut pairs = self.pairing().pairs(sentence)?;
            if self.nearest {
                keep_nearest(&mut pairs);
            }
            Ok(pairs)
        })?;
        let pairs: Vec<Pair> = pairs.into_iter().flatten().collect();

        let words =
            |row: usize, span: &Span| normalise_term(&tokens[row][span.start..span.end].join(" "));
        let each = || pairs.iter();
        let pairs = table![
            DOC => each().map(|pair| docs[pair.row].clone()).collect(),
            SENTENCE => each().map(|pair| positions[pair.row]).collect(),
            DOMAIN => each().map(|pair| domains[pair.row].clone()).collect(),
            OPINION => each().map(|pair| words(pair.row, pair.opinion)).collect(),
            ASPECT => each().map(|pair| words(pair.row, pair.aspect)).collect(),
            PATTERN => each().map(|pair| pair.path.pattern()).collect(),
            LENGTH => each().map(|pair| pair.path.length()).collect(),
            OPINION_SPAN => each().map(|pair| pair.opinion.clone()).collect(),
            ASPECT_SPAN => each().map(|pair| pair.aspect.clone()).collect(),
            OPINION_TOKEN => each().map(|pair| pair.path.from).collect(),
            ASPECT_TOKEN => each().map(|pair| pair.path.to).collect(),
        ]?;
        let patterns = tally(&pairs, vec![1; pairs.rows()])?;
        Ok(Outputs::new().with("patterns", patterns).with("pairs", pairs))
    }

    fn merge(&self, _: &str, chunks: Table) -> Result<Table> {
        // No chunks at all make a table without columns.
        if chunks.rows() == 0 {
            return Ok(Table::empty(fields![PATTERN, DOMAIN, COUNT].into()));
        }
        tally(&chunks, chunks.get(COUNT)?)
    }
}

/// Sums the rows' `counts` by domain and pattern.
fn tally(rows: &Table, counts: Vec<usize>) -> Result<Table> {
    let mut totals: BTreeMap<(String, String), usize> = BTreeMap::new();
    for (key, count) in rows.get(DOMAIN)?.into_iter().zip(rows.get(PATTERN)?).zip(counts) {
        *totals.entry(key).or_default() += count;
    }
    let mut ranked: Vec<_> = totals
        .into_iter()
        .map(|((domain, pattern), sum)| (domain, Reverse(sum), pattern))
        .collect();
    ranked.sort_unstable();
    let (domains, counts, patterns): (Vec<_>, Vec<_>, Vec<_>) =
        ranked.into_iter().map(|(domain, Reverse(sum), pattern)| (domain, sum, pattern)).collect();
    table![PATTERN => patterns, DOMAIN => domains, COUNT => counts]
}
