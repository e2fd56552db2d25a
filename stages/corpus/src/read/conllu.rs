//! CoNLL-U, the format of Universal Dependencies.

use std::{borrow::Cow, ops::Range};

use termflow_api::{Context, Result, SourceFile, schema::Offset};

use super::{
    Documents, Format,
    enhanced::Enhanced,
    files::{Splitter, lemma_of, numbered_lines, text_of, unless_underscore},
    reader,
};
use crate::sentence::{EdgeRef, Parse, Sentence};

reader! {
    "read.conllu",
    /// Reads CoNLL-U files: words, lemmas, universal part-of-speech tags, and the basic tree or
    /// the enhanced graph.
    ///
    /// The words of a multi-word token are tokens of their own, and empty nodes are left out.
    /// `# newdoc` starts a document. `spans` is empty.
    pub struct ReadConllu {
        /// Whether `edges` is the enhanced graph, from the `DEPS` column. A path through empty
        /// nodes becomes one edge, whose label joins theirs: `conj:and>nsubj`.
        #[serde(default)]
        enhanced: bool,
    }
}

impl Format for ReadConllu {
    type Detail = ();
    const EXTENSIONS: &'static [&'static str] = &["conllu", "conll"];
    const FILES: &'static str = "Files that end in `.conllu` or `.conll`.";
    const PARSED: bool = true;

    fn read(&self, file: &SourceFile, documents: &mut Documents, _: &Context) -> Result<()> {
        let text = text_of(file)?;
        let (mut block, mut splitter) = (Block::default(), Splitter::default());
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
                block.add(splitter.split(line, b'\t'), file, number)?;
            } else if !block.tokens.is_empty() {
                let graph;
                let mut sentence = block.sentence(file)?;
                if self.enhanced {
                    graph = block.enhanced(file)?;
                    sentence.parse.edges = graph.edges();
                }
                documents.push(sentence);
                block.clear();
            }
        }
        Ok(())
    }
}

/// A token as the text spells it: one word, or several such as French `du`.
struct Token<'a> {
    line: usize,
    form: &'a str,
    words: Range<usize>,
    misc: &'a str,
}

struct Word<'a> {
    line: usize,
    form: &'a str,
    lemma: &'a str,
    pos: &'a str,
    edge: Option<EdgeRef<'a>>,
    deps: &'a str,
}

/// The lines of one sentence.
#[derive(Default)]
struct Block<'a> {
    text: Option<&'a str>,
    tokens: Vec<Token<'a>>,
    words: Vec<Word<'a>>,
    /// The line, id and `DEPS` of each empty node.
    empty_nodes: Vec<(usize, &'a str, &'a str)>,
}

impl<'a> Block<'a> {
    fn clear(&mut self) {
        self.text = None;
        self.tokens.clear();
        self.words.clear();
        self.empty_nodes.clear();
    }

    fn add(&mut self, columns: &[&'a str], file: &SourceFile, line: usize) -> Result<()> {
        let [id, form, lemma, pos, _, _, head, label, deps, misc] = columns[..] else {
            return Err(file
                .error(line, format!("10 columns expected, but {} found", columns.len()))
                .hint("CoNLL-U separates columns by tabs, and writes `_` in an empty one"));
        };
        let number = |digits: &str| digits.parse::<usize>().ok();
        let pair = |separator: char| {
            id.split_once(separator).and_then(|(first, last)| number(first).zip(number(last)))
        };
        let own = number(id);
        if own.is_none() && pair('.').is_some() {
            self.empty_nodes.push((line, id, deps));
            return Ok(());
        }
        if form.is_empty() {
            return Err(file.error(line, "the word is empty").hint("column 2 holds its form"));
        }

        let word = self.words.len();
        let covered = self.tokens.last().is_some_and(|token| token.words.contains(&word));
        let end = match own.zip(own).or_else(|| pair('-').filter(|_| !covered)) {
            Some((first, last)) if first == word + 1 && last >= first => last,
            _ => {
                return Err(file
                    .error(line, format!("word {} expected, but the id is `{id}`", word + 1))
                    .hint("number the words from 1, and put a blank line between sentences"));
            }
        };
        if !covered {
            self.tokens.push(Token { line, form, words: word..end, misc });
        }
        if own.is_none() {
            return Ok(());
        }

        let edge = match number(head) {
            Some(head) if head != end => {
                Some(EdgeRef { dependent: word, head: head.checked_sub(1), label })
            }
            _ if head == "_" => None,
            _ => {
                return Err(file
                    .error(line, format!("`{head}` cannot be the head of word {id}"))
                    .hint("column 7 holds another word's id, 0 for the root or `_` for none"));
            }
        };
        let (lemma, pos) = (lemma_of(form, lemma), unless_underscore(pos));
        self.words.push(Word { line, form, lemma, pos, edge, deps });
        Ok(())
    }

    fn sentence(&self, file: &SourceFile) -> Result<Sentence<'a>> {
        let length = self.words.len();
        if let Some(token) = self.tokens.last().filter(|token| token.words.end > length) {
            return Err(file
                .error(token.line, format!("this range is outside a sentence of {length} words"))
                .hint("a line for each of its words must follow it"));
        }
        let mut edges = Vec::with_capacity(length);
        for word in &self.words {
            if let Some(head) = word.edge.and_then(|edge| edge.head).filter(|&head| head >= length)
            {
                let message = format!("head {} is outside a sentence of {length} words", head + 1);
                return Err(file
                    .error(word.line, message)
                    .hint("a head is the id of a word in the same sentence, or 0 for the root"));
            }
            edges.extend(word.edge);
        }

        let given = self.text.and_then(|text| Some((text.into(), self.offsets_in(text)?)));
        let (text, offsets) = given.unwrap_or_else(|| self.spelled_out());
        let column = |cell: fn(&Word<'a>) -> &'a str| self.words.iter().map(cell).collect();
        let parse = Parse { pos: column(|word| word.pos), lemma: column(|word| word.lemma), edges };
        Ok(Sentence { text, tokens: column(|word| word.form), offsets, spans: Vec::new(), parse })
    }

    fn enhanced(&self, file: &SourceFile) -> Result<Enhanced<'a>> {
        let attached = self.words.iter().find(|word| word.edge.is_some());
        if let Some(word) = attached.filter(|_| self.words.iter().all(|word| word.deps == "_")) {
            return Err(file
                .error(word.line, "this sentence has a tree but no enhanced graph")
                .hint("column 9 holds it; leave `enhanced` out to read the tree"));
        }
        let words: Vec<_> = self.words.iter().map(|word| (word.line, word.deps)).collect();
        Enhanced::new(&words, &self.empty_nodes, file)
    }

    /// Where each word lies, if `text` is the tokens and white space.
    fn offsets_in(&self, text: &str) -> Option<Vec<Offset>> {
        let (mut rest, mut position) = (text, 0);
        let mut offsets = Vec::with_capacity(self.words.len());
        for token in &self.tokens {
            let start = position + rest.chars().take_while(|letter| letter.is_whitespace()).count();
            rest = rest.trim_start().strip_prefix(token.form)?;
            position = self.place(token, start, &mut offsets);
        }
        Some(offsets)
    }

    /// The text that `SpaceAfter` implies, and where each word lies.
    fn spelled_out(&self) -> (Cow<'a, str>, Vec<Offset>) {
        let (mut text, mut position, mut gap) = (String::new(), 0, "");
        let mut offsets = Vec::with_capacity(self.words.len());
        for token in &self.tokens {
            position = self.place(token, position + gap.len(), &mut offsets);
            text.extend([gap, token.form]);
            gap = if token.misc.split('|').any(|item| item == "SpaceAfter=No") { "" } else { " " };
        }
        (text.into(), offsets)
    }

    /// Adds the offsets of the words of a token that lies at `start`, and gives its end.
    fn place(&self, token: &Token, mut start: usize, offsets: &mut Vec<Offset>) -> usize {
        let whole = Offset { start, end: start + token.form.chars().count() };
        let words = &self.words[token.words.clone()];
        if words.len() > 1 && words.iter().flat_map(|word| word.form.bytes()).eq(token.form.bytes())
        {
            for word in words {
                let end = start + word.form.chars().count();
                offsets.push(Offset { start, end });
                start = end;
            }
        } else {
            // No part of `du` is `de` or `le`, so both stand for all of it.
            offsets.extend(words.iter().map(|_| whole));
        }
        whole.end
    }
}
