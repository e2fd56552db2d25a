//! The XML of SemEval's aspect-based sentiment tasks of 2014, 2015 and 2016.

use roxmltree::{Document, Node};
use termflow_api::{
    Context, Error, Result, SourceFile,
    schema::{Offset, Span},
};
use unicode_normalization::char::is_combining_mark;

use crate::{
    reader::{Documents, Format, reader},
    sentence::Sentence,
};

reader! {
    "read.semeval",
    /// Reads the review sentences of SemEval-2014, 2015 and 2016, with their aspect terms as spans
    /// labelled `ASP`.
    ///
    /// A token is a run of letters and digits, or one other character. The gold plays no part in
    /// that: an aspect term that starts or ends inside a word is widened to the whole word.
    pub struct ReadSemeval {}
}

const ASPECT_LABEL: &str = "ASP";

impl Format for ReadSemeval {
    const EXTENSIONS: &'static [&'static str] = &["xml", "xml.gold"];
    const FILES: &'static str = "Files that end in `.xml` or `.xml.gold`.";
    const PARSED: bool = false;

    fn read(&self, file: &SourceFile, context: &Context) -> Result<Documents> {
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

        let mut documents = Documents::default();
        let mut widened = 0;
        for node in root.descendants() {
            if node.has_tag_name("Review") {
                documents.start(node.attribute("rid"));
            } else if node.has_tag_name("sentence") {
                let sentence = sentence(node, file, &mut widened)?;
                if !sentence.tokens.is_empty() {
                    documents.push(sentence);
                }
            }
        }
        if widened > 0 {
            context.note(format!("{}: aspect terms widened to whole words: {widened}", file.shown));
        }
        Ok(documents)
    }
}

fn error_at(file: &SourceFile, node: Node, message: impl std::fmt::Display) -> Error {
    file.error(node.document().text_pos_at(node.range().start).row as usize, message)
}

fn sentence(node: Node, file: &SourceFile, widened: &mut usize) -> Result<Sentence> {
    let text = node.children().find(|child| child.has_tag_name("text")).ok_or_else(|| {
        error_at(file, node, "this sentence has no `<text>`").hint("add it, or drop the sentence")
    })?;
    let text: String = text.children().filter(Node::is_text).filter_map(|run| run.text()).collect();
    let letters: Vec<char> = text.chars().collect();
    let offsets = tokenise(&letters);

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
        let start = offsets.partition_point(|token| token.end <= aspect.start);
        let end = offsets.partition_point(|token| token.start < aspect.end);
        let exact = offsets[start].start >= aspect.start && offsets[end - 1].end <= aspect.end;
        *widened += usize::from(!exact);
        spans.push(Span { start, end, label: ASPECT_LABEL.to_owned() });
    }
    spans.sort();
    spans.dedup();

    let tokens = offsets.iter().map(|at| letters[at.start..at.end].iter().collect()).collect();
    Ok(Sentence { text, tokens, offsets, spans, ..Sentence::default() })
}

/// The part of the text that an annotation points at. It spells `term` and is not blank.
fn locate(term: &str, node: Node, letters: &[char], file: &SourceFile) -> Result<Offset> {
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
    let found = letters.get(start..end).map(String::from_iter).ok_or_else(|| {
        wrong(format!("{start}..{end} is no part of a text of {} characters", letters.len()))
    })?;
    // XML turns the tabs and line breaks of an attribute into spaces.
    if !found.split_whitespace().eq(term.split_whitespace()) {
        return Err(wrong(format!("the text at {start}..{end} is `{found}`, not `{term}`")));
    }
    Ok(Offset { start, end })
}

fn tokenise(letters: &[char]) -> Vec<Offset> {
    let mut tokens: Vec<Offset> = Vec::new();
    for (at, &letter) in letters.iter().enumerate().filter(|(_, letter)| !letter.is_whitespace()) {
        let continues = |token: &Offset| {
            let in_word = letter.is_alphanumeric() && letters[token.start].is_alphanumeric();
            token.end == at && (in_word || is_combining_mark(letter))
        };
        match tokens.last_mut() {
            Some(token) if continues(token) => token.end += 1,
            _ => tokens.push(Offset { start: at, end: at + 1 }),
        }
    }
    tokens
}
