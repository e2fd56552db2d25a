//! What spaCy's `Doc.to_json` gives.

use std::{collections::HashMap, iter::successors, ops::Range};

use serde::Deserialize;
use termflow_api::{
    Context, Error, Result, SourceFile,
    schema::{Offset, Span},
};

use super::{Documents, Format, files::json_values, reader};
use crate::sentence::{CodePoints, EdgeRef, Parse, ROOT_LABEL, Sentence, tokens_touching};

reader! {
    "read.spacy",
    /// Reads documents that spaCy's `Doc.to_json` wrote: sentences, tags, lemmas, the tree, and
    /// entities as spans.
    ///
    /// A file holds one document, a list of them, or one a line. Tokens of white space are left out.
    pub struct ReadSpacy {
        /// The span group that gives `spans`, such as `sc`, in place of the entities.
        #[serde(default)]
        span_group: Option<String>,
    }
}

#[derive(Deserialize)]
struct Doc {
    text: String,
    tokens: Vec<Token>,
    #[serde(default)]
    sents: Vec<Part>,
    #[serde(default)]
    ents: Vec<Part>,
    #[serde(default)]
    spans: HashMap<String, Vec<Part>>,
}

#[derive(Deserialize)]
struct Part {
    start: usize,
    end: usize,
    #[serde(default)]
    label: String,
}

/// Annotations are there only if the pipeline made them.
#[derive(Deserialize)]
struct Token {
    start: usize,
    end: usize,
    #[serde(default)]
    pos: String,
    #[serde(default)]
    tag: String,
    #[serde(default)]
    lemma: String,
    #[serde(default)]
    dep: String,
    /// A position in the document. A root has its own.
    head: Option<usize>,
}

impl Format for ReadSpacy {
    type Detail = ();
    const EXTENSIONS: &'static [&'static str] = &["json", "jsonl"];
    const FILES: &'static str = "Files that end in `.json` or `.jsonl`.";
    const PARSED: bool = true;

    fn read(&self, file: &SourceFile, documents: &mut Documents, context: &Context) -> Result<()> {
        let text = file.text()?;
        let hint = "write each document with `json.dumps(doc.to_json())`";
        let mut has_group = false;
        let mut add = |doc: Doc| {
            let spans = match &self.span_group {
                Some(group) => doc.spans.get(group),
                None => Some(&doc.ents),
            };
            has_group |= spans.is_some();
            doc.add_to(documents, spans.map_or(&[], Vec::as_slice))
        };
        if text.trim_start().starts_with('[') {
            json_values(file, &text, hint, |docs: Vec<Doc>| {
                docs.into_iter().zip(1..).try_for_each(|(doc, number)| {
                    add(doc).map_err(|error| Error {
                        message: format!("document {number}: {}", error.message),
                        ..error
                    })
                })
            })?;
        } else {
            json_values(file, &text, hint, add)?;
        }
        if let Some(group) = self.span_group.as_ref().filter(|_| !has_group) {
            context.note(format!("{}: no document has the span group `{group}`", file.shown));
        }
        Ok(())
    }
}

impl Doc {
    fn add_to(&self, documents: &mut Documents, spans: &[Part]) -> Result<()> {
        let letters = CodePoints::of(&self.text);
        let misplaced = |what: &str, start: usize, end: usize| {
            Error::input(format!("the {what} at {start}..{end} does not fit the text"))
                .hint("`start` and `end` count the characters of `text`, and tokens are in order")
        };
        if let Some(span) = spans.iter().find(|span| letters.get(span.start..span.end).is_none()) {
            return Err(misplaced("span", span.start, span.end));
        }
        // spaCy's tokens cover all but white space, so anything left over shows an edited text.
        let (mut words, mut end) = (Vec::new(), 0);
        for (position, token) in self.tokens.iter().enumerate() {
            let form =
                letters.get(token.start..token.end).filter(|_| letters.is_blank(end..token.start));
            if !form.ok_or_else(|| misplaced("token", token.start, token.end))?.trim().is_empty() {
                words.push(position);
            }
            end = token.end;
        }
        if !letters.is_blank(end..letters.count()) {
            return Err(Error::input(format!("the text goes on after its last token, at {end}"))
                .hint("parse the text again after changing it"));
        }

        documents.start(None);
        let sentence_of =
            |word: usize| self.sents.partition_point(|sent| sent.start <= self.tokens[word].start);
        for own in words.chunk_by(|&one, &next| sentence_of(one) == sentence_of(next)) {
            let tokens = || own.iter().map(|&word| &self.tokens[word]);
            let within = self.tokens[own[0]].start..self.tokens[own[own.len() - 1]].end;
            let offsets = tokens().map(|token| shifted(token.start..token.end, &within)).collect();
            let text = letters.get(within.clone()).unwrap_or_default();
            let mut sentence = Sentence::cut(text, offsets);
            for span in spans {
                if span.start < within.end && within.start < span.end {
                    let part = shifted(span.start..span.end, &within);
                    let Range { start, end } = tokens_touching(&sentence.offsets, part);
                    let label = span.label.clone();
                    sentence.spans.extend((start < end).then_some(Span { start, end, label }));
                }
            }
            sentence.spans.sort();
            sentence.spans.dedup();

            let edges = (0..own.len()).filter_map(|word| self.edge(word, own, &words).transpose());
            sentence.parse = Parse {
                pos: tokens().map(Token::part_of_speech).collect(),
                lemma: tokens().map(|token| token.lemma.as_str()).collect(),
                edges: edges.collect::<Result<_>>()?,
            };
            documents.push(sentence);
        }
        Ok(())
    }

    /// The edge to a word of the sentence `own`. `words` are those of the whole document.
    fn edge(
        &self,
        dependent: usize,
        own: &[usize],
        words: &[usize],
    ) -> Result<Option<EdgeRef<'_>>> {
        let (word, count) = (own[dependent], self.tokens.len());
        let token = &self.tokens[word];
        if token.head.is_none() || token.dep.is_empty() {
            return Ok(None);
        }
        // What hangs on white space passes to the nearest word above it.
        let up = |&below: &usize| self.tokens.get(below)?.head.filter(|&head| head != below);
        let mut above = successors(up(&word), up).take(count);
        let Some(head) = above.find(|head| *head >= count || words.binary_search(head).is_ok())
        else {
            let label = if token.head == Some(word) { &token.dep } else { ROOT_LABEL };
            return Ok(Some(EdgeRef { dependent, head: None, label }));
        };
        let head = own.binary_search(&head).map_err(|_| {
            Error::input(format!("the head of token {word} is {head}, outside its sentence"))
                .hint("`head` is the `id` of a token in the same entry of `sents`")
        })?;
        Ok(Some(EdgeRef { dependent, head: Some(head), label: &token.dep }))
    }
}

impl Token {
    fn part_of_speech(&self) -> &str {
        if self.pos.is_empty() { &self.tag } else { &self.pos }
    }
}

/// A part of the document, as a part of the sentence `within`, which it overlaps.
fn shifted(part: Range<usize>, within: &Range<usize>) -> Offset {
    Offset { start: part.start.saturating_sub(within.start), end: part.end - within.start }
}
