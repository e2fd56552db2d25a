//! Joins parses to a corpus.

use std::collections::{HashMap, HashSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
    fields,
    schema::{DOC, EDGES, LEMMA, POS, SENTENCE, TOKENS},
};

use crate::sentence::Parse;

/// Gives each sentence of a corpus the parse that has the same tokens.
///
/// The two tables may be in any order, and parses of other sentences are ignored. Where several
/// parses have the same tokens, the first is used.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AttachParses {
    /// What becomes of a sentence that has no parse.
    #[serde(default)]
    unmatched: Unmatched,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Unmatched {
    /// The task fails and names the sentence.
    #[default]
    Error,
    /// It gets no edges, and empty tags and lemmas. Such sentences are counted in a note.
    Empty,
}

impl Stage for AttachParses {
    const NAME: &'static str = "parse.attach";

    fn signature(&self) -> Result<Signature> {
        let parses = InputKind::Table(fields![TOKENS, POS, LEMMA, EDGES]);
        let parsed = OutputKind::Layer { of: "corpus", adds: Parse::fields() };
        Ok(Signature::new()
            .input("corpus", InputKind::Table(fields![DOC, SENTENCE, TOKENS]), "The sentences.")
            .input("parses", parses, "Their parses, as from `read.conllu` or `read.parse_csv`.")
            .output("corpus", parsed, "The corpus with its parses."))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let (corpus, parses) = (inputs.table("corpus")?, inputs.table("parses")?);
        let (sentences, parsed) = (corpus.get(TOKENS)?, parses.get(TOKENS)?);
        let mut parse_of = HashMap::new();
        let mut disputed = HashSet::new();
        for (tokens, parse) in parsed.iter().zip(checked_parses(parses, &parsed)?) {
            if *parse_of.entry(tokens).or_insert_with(|| parse.clone()) != parse {
                disputed.insert(tokens);
            }
        }

        let total = sentences.len();
        let unmatched: Vec<usize> =
            (0..total).filter(|&row| !parse_of.contains_key(&sentences[row])).collect();
        if let Some(&row) = unmatched.first() {
            let summary = format!(
                "no parse for {} of {total} sentences, the first being sentence {} of `{}`: {}",
                unmatched.len(),
                corpus.get(SENTENCE)?[row],
                corpus.get(DOC)?[row],
                sentences[row].join(" "),
            );
            if self.unmatched == Unmatched::Error {
                return Err(Error::input(summary).hint(
                    "give the parser the corpus's own tokens, or set `unmatched: empty` to go on",
                ));
            }
            context.note(summary);
        }
        let ambiguous = sentences.iter().filter(|tokens| disputed.contains(tokens)).count();
        if ambiguous > 0 {
            context.note(format!(
                "differing parses for {ambiguous} of {total} sentences: each got its first"
            ));
        }

        let attach = |tokens: &Vec<String>| {
            parse_of.get(tokens).cloned().unwrap_or_else(|| {
                let unknown = vec![String::new(); tokens.len()];
                Parse { pos: unknown.clone(), lemma: unknown, edges: Vec::new() }
            })
        };
        Ok(Outputs::new().with("corpus", Parse::table(sentences.iter().map(attach).collect())?))
    }
}

/// The table may come from a user's own program.
fn checked_parses(table: &Table, sentences: &[Vec<String>]) -> Result<Vec<Parse>> {
    let rows = table.get(POS)?.into_iter().zip(table.get(LEMMA)?).zip(table.get(EDGES)?);
    let parses = rows.map(|((pos, lemma), edges)| Parse { pos, lemma, edges });
    let check = |(parse, tokens): (Parse, &Vec<String>)| {
        let length = tokens.len();
        let inside =
            parse.edges.iter().all(|edge| edge.dependent.max(edge.head.unwrap_or(0)) < length);
        if inside && parse.pos.len() == length && parse.lemma.len() == length {
            return Ok(parse);
        }
        Err(Error::input(format!("a parse does not fit its tokens: {}", tokens.join(" ")))
            .hint("`pos` and `lemma` need one entry a token, and `edges` count tokens from 0"))
    };
    parses.zip(sentences).map(check).collect()
}
