//! CoNLL-U, the format of Universal Dependencies.

use std::ops::Range;

use termflow_api::{
    Context, Result, SourceFile,
    schema::{Edge, Offset},
};

use crate::{
    files::{numbered_lines, text_of},
    reader::{Documents, Format, reader},
    sentence::{Parse, Sentence, unless_underscore},
};

reader! {
    "read.conllu",
    /// Reads CoNLL-U files: words, lemmas, universal part-of-speech tags and the basic tree.
    ///
    /// The words of a multi-word token are tokens of their own, and empty nodes are left out.
    /// `# newdoc` starts a document. `spans` is empty.
    pub struct ReadConllu {}
}

impl Format for ReadConllu {
    const EXTENSIONS: &'static [&'static str] = &["conllu", "conll"];
    const FILES: &'static str = "Files that end in `.conllu` or `.conll`.";
    const PARSED: bool = true;

    fn read(&self, file: &SourceFile, _: &Context) -> Result<Documents> {
        let text = text_of(file)?;
        let mut documents = Documents::default();
        let mut block = Block::default();
        for (number, line) in numbered_lines(&text).chain([(0, "")]) {
            if let Some(comment) = line.strip_prefix('#') {
                let (key, value) = comment.split_once('=').unwrap_or((comment, ""));
                let value = Some(value.trim()).filter(|value| !value.is_empty());
                match key.trim() {
                    "newdoc" | "newdoc id" => documents.start(value),
                    "text" => block.text = value,
                    _ => {}
                }
            } else if !line.is_empty() {
                block.add(line, file, number)?;
            } else if !block.surface.is_empty() {
                documents.push(std::mem::take(&mut block).finish(file)?);
            }
        }
        Ok(documents)
    }
}

/// A token as the text spells it: one word, or several such as French `du`.
struct Surface<'a> {
    line: usize,
    form: &'a str,
    words: Range<usize>,
    space_after: bool,
}

/// The lines of one sentence.
#[derive(Default)]
struct Block<'a> {
    text: Option<&'a str>,
    surface: Vec<Surface<'a>>,
    words: Vec<String>,
    /// The line of each word.
    lines: Vec<usize>,
    parse: Parse,
}

impl<'a> Block<'a> {
    fn add(&mut self, row: &'a str, file: &SourceFile, line: usize) -> Result<()> {
        let columns: Vec<&str> = row.split('\t').map(str::trim_ascii).collect();
        let [id, form, lemma, pos, _, _, head, label, _, misc] = columns[..] else {
            return Err(file
                .error(line, format!("10 columns expected, but {} found", columns.len()))
                .hint("CoNLL-U separates columns by tabs, and writes `_` in an empty one"));
        };
        let is_number = |digits: &str| digits.parse::<usize>().is_ok();
        if id.split_once('.').is_some_and(|(word, node)| is_number(word) && is_number(node)) {
            return Ok(());
        }
        if form.is_empty() {
            return Err(file.error(line, "the word is empty").hint("column 2 holds its form"));
        }

        let word = self.words.len();
        let covered = self.surface.last().is_some_and(|token| token.words.contains(&word));
        let (first, last) = id.split_once('-').unwrap_or((id, id));
        let is_range = first != id;
        let end = match last.parse() {
            Ok(end) if first.parse() == Ok(word + 1) && end > word && !(is_range && covered) => end,
            _ => {
                return Err(file
                    .error(line, format!("word {} expected, but the id is `{id}`", word + 1))
                    .hint("number the words from 1, and put a blank line between sentences"));
            }
        };
        if !covered {
            let space_after = !misc.split('|').any(|item| item == "SpaceAfter=No");
            self.surface.push(Surface { line, form, words: word..end, space_after });
        }
        if is_range {
            return Ok(());
        }

        if head != "_" {
            let head: usize = head.parse().ok().filter(|&head| head != end).ok_or_else(|| {
                file.error(line, format!("`{head}` cannot be the head of word {id}"))
                    .hint("column 7 holds another word's id, 0 for the root or `_` for none")
            })?;
            let edge = Edge { head: head.checked_sub(1), dependent: word, label: label.to_owned() };
            self.parse.edges.push(edge);
        }
        self.parse.lemma.push(if form == "_" {
            lemma.to_owned()
        } else {
            unless_underscore(lemma)
        });
        self.parse.pos.push(unless_underscore(pos));
        self.words.push(form.to_owned());
        self.lines.push(line);
        Ok(())
    }

    fn finish(self, file: &SourceFile) -> Result<Sentence> {
        let length = self.words.len();
        if let Some(token) = self.surface.last().filter(|token| token.words.end > length) {
            return Err(file
                .error(token.line, format!("this range is outside a sentence of {length} words"))
                .hint("a line for each of its words must follow it"));
        }
        for edge in &self.parse.edges {
            if let Some(head) = edge.head.filter(|&head| head >= length) {
                let message = format!("head {} is outside a sentence of {length} words", head + 1);
                return Err(file
                    .error(self.lines[edge.dependent], message)
                    .hint("a head is the id of a word in the same sentence, or 0 for the root"));
            }
        }

        let given = self.text.and_then(|text| Some((text.to_owned(), self.starts_in(text)?)));
        let (text, starts) = given.unwrap_or_else(|| self.spelled_out());
        let mut offsets = Vec::with_capacity(length);
        for (token, mut start) in self.surface.iter().zip(starts) {
            let words = &self.words[token.words.clone()];
            if words.len() == 1 || words.concat() == token.form {
                for word in words {
                    let end = start + word.chars().count();
                    offsets.push(Offset { start, end });
                    start = end;
                }
            } else {
                // No part of `du` is `de` or `le`, so both stand for all of it.
                let whole = Offset { start, end: start + token.form.chars().count() };
                offsets.extend(words.iter().map(|_| whole));
            }
        }
        Ok(Sentence { text, tokens: self.words, offsets, spans: Vec::new(), parse: self.parse })
    }

    /// Where each surface token starts, if `text` is these tokens and white space.
    fn starts_in(&self, text: &str) -> Option<Vec<usize>> {
        let (mut rest, mut position) = (text, 0);
        let start_of = |token: &Surface| {
            let start = position + rest.chars().take_while(|letter| letter.is_whitespace()).count();
            rest = rest.trim_start().strip_prefix(token.form)?;
            position = start + token.form.chars().count();
            Some(start)
        };
        self.surface.iter().map(start_of).collect()
    }

    /// The text that `SpaceAfter` implies, and where each surface token starts.
    fn spelled_out(&self) -> (String, Vec<usize>) {
        let (mut text, mut starts, mut position) = (String::new(), Vec::new(), 0);
        let mut gap = "";
        for token in &self.surface {
            starts.push(position + gap.len());
            position += gap.len() + token.form.chars().count();
            text.extend([gap, token.form]);
            gap = if token.space_after { " " } else { "" };
        }
        (text, starts)
    }
}
