//! Joins parses to a corpus.

mod locate;
mod marks;
mod project;
mod tally;

use std::{cell::LazyCell, collections::HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    schema::{DOC, EDGES, LEMMA, OFFSETS, POS, SENTENCE, TEXT, TOKENS},
};

use self::{
    locate::locate,
    project::{Projected, project},
    tally::{Loss, Tally},
};
use crate::{
    columns::Parses,
    rows::{Rows, name_of},
    sentence::Parse,
};

/// Gives each sentence of a corpus its parse, also where the parser made other tokens.
///
/// A sentence gets the first parse that has its tokens. Otherwise it is found by its letters and
/// digits, and the parse is moved to the corpus's tokens by their characters. The two tables may be
/// in any order, and parses of other sentences are ignored.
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
    /// It gets no edges, and empty tags and lemmas. The output `unaligned` lists such sentences.
    Empty,
}

impl Stage for AttachParses {
    const NAME: &'static str = "parse.attach";

    fn signature(&self) -> Result<Signature> {
        let corpus = InputKind::Table(fields![DOC, SENTENCE, TEXT, TOKENS, OFFSETS]);
        // `text` and `offsets` are used where they exist, but a user's parser need not give them.
        let parses = InputKind::WholeTable(fields![TOKENS, POS, LEMMA, EDGES]);
        let parsed = OutputKind::Layer { of: "corpus", adds: Parses::fields() };
        Ok(Signature::new()
            .input("corpus", corpus, "The sentences.")
            .input("parses", parses, "Their parses, as from `read.conllu` or `read.parse_csv`.")
            .output("corpus", parsed, "The corpus with its parses.")
            .output(
                "alignment",
                OutputKind::Table(Tally::count_fields()),
                "One row that counts the sentences by how they found a parse, and what was lost.",
            )
            .output(
                "unaligned",
                OutputKind::Table(Tally::loss_fields()),
                "One row a sentence that has no parse, or lost tokens or edges of it.",
            ))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let corpus = inputs.table("corpus")?;
        let sentences = Rows::of(corpus)?;
        let (attached, tally) = attach(&sentences, &Rows::of(inputs.table("parses")?)?);

        let unmatched = tally.unmatched();
        if let Some(&row) = unmatched.first() {
            let summary = format!(
                "no parse for {} of {} sentences, the first being {}: {}",
                unmatched.len(),
                corpus.rows(),
                name_of(corpus, row)?,
                sentences.tokens[row].join(" "),
            );
            if self.unmatched == Unmatched::Error {
                return Err(Error::input(summary).hint(
                    "parse the corpus's own text, or set `unmatched: empty` to go on and list them",
                ));
            }
            context.note(summary);
        }
        for note in tally.notes() {
            context.note(note);
        }
        Ok(Outputs::new()
            .with("corpus", attached.into_table()?)
            .with("alignment", tally.counts()?)
            .with("unaligned", tally.into_losses(corpus)?))
    }
}

fn attach(corpus: &Rows, parses: &Rows) -> (Parses, Tally) {
    // The first parse with some tokens, and whether a later one differs from it.
    let mut by_tokens: HashMap<&[String], (usize, bool)> = HashMap::new();
    for (row, tokens) in parses.tokens.iter().enumerate() {
        let (first, disputed) = by_tokens.entry(tokens).or_insert((row, false));
        *disputed |= *first != row && parses.parse(*first) != parses.parse(row);
    }
    let locations = LazyCell::new(|| locate(corpus, parses));
    let trees = LazyCell::new(|| (0..parses.tokens.len()).all(|row| parses.parse(row).is_forest()));

    let (mut attached, mut tally) = (Parses::default(), Tally::default());
    for (row, tokens) in corpus.tokens.iter().enumerate() {
        if let Some(&(first, disputed)) = by_tokens.get(tokens.as_slice()) {
            tally.exact += 1;
            tally.disputed += usize::from(disputed);
            attached.push(parses.parse(first));
        } else if let Some(location) = &locations[row] {
            let Projected { parse, unaligned, lost_edges } =
                project(parses, location, &corpus.words(row), *trees);
            tally.aligned += 1;
            if !unaligned.is_empty() || lost_edges > 0 {
                let missing = unaligned.iter().map(|&token| tokens[token].clone()).collect();
                tally.losses.push(Loss { row, matched: true, missing, edges: lost_edges });
            }
            attached.push(parse);
        } else {
            tally.losses.push(Loss { row, matched: false, missing: tokens.clone(), edges: 0 });
            attached.push(Parse::blank(tokens.len()));
        }
    }
    (attached, tally)
}
