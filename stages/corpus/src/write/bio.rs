use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, fields,
    longest_first,
    schema::{DOC, SENTENCE, SPANS, Span, TOKENS},
};

use super::{write_row, write_sentences};
use crate::read::bio::DOCUMENT_START;

/// Writes a corpus with one token and its BIO tag a line, as `read.bio` reads it.
///
/// If there are several documents, each starts with a `-DOCSTART-` line.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct WriteBio {
    /// The column that holds the spans, such as `predicted`.
    spans: String,
    /// What becomes of spans that share a token, which tags cannot express.
    overlaps: Overlaps,
}

impl Default for WriteBio {
    fn default() -> Self {
        Self { spans: SPANS.name.to_owned(), overlaps: Overlaps::Error }
    }
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Overlaps {
    /// The task fails and names the sentence.
    Error,
    /// The longest is kept, or else the earliest. The others are counted in a note.
    Longest,
}

impl Stage for WriteBio {
    const NAME: &'static str = "write.bio";

    fn signature(&self) -> Result<Signature> {
        let mut columns = fields![DOC, SENTENCE, TOKENS];
        if columns.iter().any(|column| *column.name() == self.spans) {
            return Err(Error::parameter("spans", format!("`{}` holds no spans", self.spans))
                .hint("name a column such as `spans` or `predicted`"));
        }
        columns.push(SPANS.field().with_name(&self.spans));
        Ok(Signature::new()
            .input("corpus", InputKind::Table(columns), "The sentences and their spans.")
            .output("file", OutputKind::File, "Tokens and tags, separated by tabs."))
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let corpus = inputs.table("corpus")?;
        let (docs, mut spans) = (corpus.get(DOC)?, corpus.get_named::<Vec<Span>>(&self.spans)?);
        let several = docs.iter().any(|doc| *doc != docs[0]);
        let mut dropped = 0;
        let outputs = write_sentences(corpus, "", |file, row, sentence| {
            if several && docs[..row].last() != Some(&docs[row]) {
                file.extend([DOCUMENT_START, "\tO\n\n"]);
            }
            let spans = std::mem::take(&mut spans[row]);
            let tags = self.tags(spans, sentence.tokens.len(), &mut dropped)?;
            for (&token, tag) in sentence.tokens.iter().zip(&tags) {
                if token.starts_with(DOCUMENT_START) {
                    return Err(Error::input(format!(
                        "the token `{token}` would start a document"
                    ))
                    .hint("drop the sentence with `where`"));
                }
                write_row(file, [token, tag.as_deref().unwrap_or("O")])?;
            }
            file.push('\n');
            Ok(())
        })?;
        if dropped > 0 {
            context.note(format!("spans left out because they overlap another: {dropped}"));
        }
        Ok(outputs)
    }
}

impl WriteBio {
    fn tags(
        &self,
        mut spans: Vec<Span>,
        tokens: usize,
        dropped: &mut usize,
    ) -> Result<Vec<Option<String>>> {
        spans.iter().try_for_each(|span| span.within(tokens).map(drop))?;
        spans.sort();
        spans.dedup();
        let (given, kept) = (spans.len(), longest_first(spans, |span| span.start..span.end));
        if kept.len() < given && self.overlaps == Overlaps::Error {
            return Err(Error::input("its spans overlap, and a token has only one tag")
                .hint("set `overlaps: longest` to keep the longest"));
        }
        *dropped += given - kept.len();

        let mut tags = vec![None; tokens];
        for Span { start, end, label } in kept {
            if label.is_empty() || label.contains(char::is_whitespace) {
                return Err(Error::input(format!("the label {label:?} cannot be part of a tag"))
                    .hint("a label is one word, such as `ASP`"));
            }
            tags[start] = Some(format!("B-{label}"));
            tags[start + 1..end].fill(Some(format!("I-{label}")));
        }
        Ok(tags)
    }
}
