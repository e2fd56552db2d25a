//! Token-per-line files with BIO tags.

use termflow_api::{Context, Error, Result, SourceFile, schema::spans_from_bio};

use super::{
    Documents, Format,
    files::{Splitter, numbered_lines, placed, text_of},
    reader,
};
use crate::sentence::Sentence;

/// How the line that starts a document begins.
pub const DOCUMENT_START: &str = "-DOCSTART-";
/// The label of spans whose tags name none.
pub const TERM_LABEL: &str = "TERM";

reader! {
    "read.bio",
    /// Reads files with one token a line and a blank line between sentences.
    ///
    /// The token is the first column and its tag the last, separated by tabs or spaces. A tag is
    /// `O`, `B`, `I`, `B-LABEL` or `I-LABEL`. A `-DOCSTART-` line starts a document.
    pub struct ReadBio {
        /// The label of spans that are tagged with a bare `B` and `I`.
        #[serde(default = "term_label")]
        label: String,
    }
}

fn term_label() -> String {
    TERM_LABEL.to_owned()
}

impl Format for ReadBio {
    type Detail = ();
    const EXTENSIONS: &'static [&'static str] = &[
        "txt", "tsv", "conll", "bio", "iob", "iob2", "train", "dev", "test", "testa", "testb", "",
    ];
    const FILES: &'static str = "Files that end in `.txt`, `.tsv`, `.conll`, `.bio`, `.iob`, \
        `.iob2`, `.train`, `.dev`, `.test`, `.testa` or `.testb`, or have no extension.";
    const PARSED: bool = false;

    fn check_parameters(&self) -> Result<()> {
        if self.label.trim().is_empty() {
            return Err(Error::parameter("label", "the label is empty")
                .hint(format!("leave it out for `{TERM_LABEL}`")));
        }
        Ok(())
    }

    fn read(&self, file: &SourceFile, documents: &mut Documents, _: &Context) -> Result<()> {
        read_tagged(file, &text_of(file)?, &self.label, |item| match item {
            Item::DocumentStart => documents.start(None),
            Item::Sentence(sentence) => documents.push(sentence),
        })
    }
}

pub enum Item<'a> {
    DocumentStart,
    Sentence(Sentence<'a>),
}

/// `None` for `O`, else whether it is a `B`, and its label.
pub type Tag<'a> = Option<(bool, &'a str)>;

pub fn parse_tag<'a>(tag: &'a str, bare_label: &'a str) -> Result<Tag<'a>> {
    if tag == "O" {
        return Ok(None);
    }
    match tag.split_once('-').unwrap_or((tag, bare_label)) {
        (prefix @ ("B" | "I"), label) if !label.is_empty() && !label.contains(' ') => {
            Ok(Some((prefix == "B", label)))
        }
        (prefix, _) => Err(Error::input(format!("`{tag}` is not a BIO tag")).hint(match prefix {
            "S" | "U" | "E" | "L" => "write `B` for `S` and `U`, and `I` for `E` and `L`",
            _ => "a tag is `O`, `B`, `I`, `B-LABEL` or `I-LABEL`",
        })),
    }
}

pub fn read_tagged<'a>(
    file: &SourceFile,
    text: &'a str,
    bare_label: &'a str,
    mut visit: impl FnMut(Item<'a>),
) -> Result<()> {
    let (mut tokens, mut tags, mut splitter) = (Vec::new(), Vec::new(), Splitter::default());
    let mut first_row = None;
    for (number, line) in numbered_lines(text).chain([(0, "")]) {
        let starts_document = line.starts_with(DOCUMENT_START);
        if line.is_empty() || starts_document {
            if !tokens.is_empty() {
                let spans = spans_from_bio(tags.drain(..));
                visit(Item::Sentence(Sentence { spans, ..Sentence::joined(tokens.clone()) }));
                tokens.clear();
            }
            if starts_document {
                visit(Item::DocumentStart);
            }
            continue;
        }

        // Where tabs separate the columns, a token may hold a space.
        let mut columns = splitter.split(line, b'\t');
        if columns.len() == 1 {
            columns = splitter.split(line, b' ');
        }
        columns.retain(|cell| !cell.is_empty());
        let [token, .., tag] = columns[..] else {
            return Err(file
                .error(number, format!("`{line}` is not a token followed by its tag"))
                .hint("write the token, a tab or a space, and the tag"));
        };
        tags.push(parse_tag(tag, bare_label).map_err(|error| placed(error, file, number))?);
        tokens.push(token);

        // Otherwise `heart failure B` would lose a word unnoticed.
        let (first, width) = *first_row.get_or_insert((number, columns.len()));
        if columns.len() != width {
            let message = format!("{} columns here, but {width} on line {first}", columns.len());
            return Err(file
                .error(number, message)
                .hint("write one token a line; separate the columns by tabs if it holds a space"));
        }
    }
    Ok(())
}
