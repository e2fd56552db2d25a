//! The XML of SemEval's aspect-based sentiment tasks of 2014, 2015 and 2016.

use std::ops::Range;

use roxmltree::{Document, Node};
use termflow_api::{
    Context, Error, Result, SourceFile,
    schema::{Offset, Span},
};

use super::{Documents, Format, reader, words::words};
use crate::sentence::{ASPECT_LABEL, CodePoints, Sentence, tokens_touching};

reader! {
    "read.semeval",
    /// Reads the review sentences of SemEval-2014, 2015 and 2016, with their aspect terms as spans
    /// labelled `ASP`.
    ///
    /// A token is a run of letters and digits, or one other character. The gold plays no part in
    /// that: an aspect term that starts or ends inside a word is widened to the whole word.
    pub struct ReadSemeval {}
}

impl Format for ReadSemeval {
    type Detail = ();
    const EXTENSIONS: &'static [&'static str] = &["xml", "xml.gold"];
    const FILES: &'static str = "Files that end in `.xml` or `.xml.gold`.";
    const PARSED: bool = false;

    fn read(&self, file: &SourceFile, documents: &mut Documents, context: &Context) -> Result<()> {
        let text = file.text()?;
        let xml = Document::parse(&text).map_err(|error| {
            // These errors have no position of their own.
            let line = match error {
                roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                    text.lines().count().max(1)
                }
                _ => error.pos().row as usize,
            };
            file.error(line, format!("malformed XML: {error}"))
                .hint("close every element, and write `&` as `&amp;` and `<` as `&lt;`")
        })?;
        let root = xml.root_element();
        if !matches!(root.tag_name().name(), "sentences" | "Reviews") {
            let message = format!("`<{}>` is not SemEval's root element", root.tag_name().name());
            return Err(error_at(file, root, message)
                .hint("it is `<sentences>` in 2014, and `<Reviews>` in 2015 and 2016"));
        }

        let mut widened = 0;
        for node in root.descendants() {
            if node.has_tag_name("Review") {
                documents.start(node.attribute("rid"));
            } else if node.has_tag_name("sentence") {
                let text = text_in(node, file)?;
                let sentence = sentence(node, &text, file, &mut widened)?;
                if !sentence.tokens.is_empty() {
                    documents.push(sentence);
                }
            }
        }
        if widened > 0 {
            context.note(format!("{}: aspect terms widened to whole words: {widened}", file.shown));
        }
        Ok(())
    }
}

fn error_at(file: &SourceFile, node: Node, message: impl std::fmt::Display) -> Error {
    file.error(node.document().text_pos_at(node.range().start).row as usize, message)
}

fn text_in(node: Node, file: &SourceFile) -> Result<String> {
    let text = node.children().find(|child| child.has_tag_name("text")).ok_or_else(|| {
        error_at(file, node, "this sentence has no `<text>`").hint("add it, or drop the sentence")
    })?;
    Ok(text.children().filter(Node::is_text).filter_map(|run| run.text()).collect())
}

fn sentence<'a>(
    node: Node,
    text: &'a str,
    file: &SourceFile,
    widened: &mut usize,
) -> Result<Sentence<'a>> {
    let (letters, offsets) = (CodePoints::of(text), words(text));
    let mut aspects = Vec::new();
    for child in node.descendants() {
        let term = match child.tag_name().name() {
            "aspectTerm" => child.attribute("term").or(Some("")),
            // An opinion may be about nothing that the text names.
            "Opinion" => child.attribute("target").filter(|&target| target != "NULL"),
            _ => None,
        };
        if let Some(term) = term {
            aspects.push(locate(term, child, &letters, file)?);
        }
    }
    // One target recurs under several categories.
    aspects.sort_by_key(|aspect| (aspect.start, aspect.end));
    aspects.dedup();

    let mut spans = Vec::new();
    for aspect in aspects {
        let Range { start, end } = tokens_touching(&offsets, aspect);
        let exact = offsets[start].start >= aspect.start && offsets[end - 1].end <= aspect.end;
        *widened += usize::from(!exact);
        spans.push(Span { start, end, label: ASPECT_LABEL.to_owned() });
    }
    spans.sort();
    spans.dedup();

    Ok(Sentence { spans, ..Sentence::cut(text, offsets) })
}

/// The part of the text that an annotation points at. It spells `term` and is not blank.
fn locate(term: &str, node: Node, letters: &CodePoints, file: &SourceFile) -> Result<Offset> {
    let wrong = |message: String| {
        error_at(file, node, message).hint(
            "`from` and `to` count the characters of the unescaped text from 0, `to` excluded",
        )
    };
    let number = |name: &str| {
        let value = node.attribute(name).and_then(|value| value.trim().parse::<usize>().ok());
        value.ok_or_else(|| wrong(format!("`{term}` needs a number in `{name}`")))
    };
    if term.trim().is_empty() {
        return Err(error_at(file, node, "the aspect term is missing")
            .hint("give its words in `term` (2014) or `target` (2015 and 2016)"));
    }
    let (start, end) = (number("from")?, number("to")?);
    let found = letters.get(start..end).ok_or_else(|| {
        wrong(format!("{start}..{end} is no part of a text of {} characters", letters.count()))
    })?;
    // XML turns the tabs and line breaks of an attribute into spaces.
    if !found.split_whitespace().eq(term.split_whitespace()) {
        return Err(wrong(format!("the text at {start}..{end} is `{found}`, not `{term}`")));
    }
    Ok(Offset { start, end })
}
