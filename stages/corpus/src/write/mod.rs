//! The writers. Each gives one file, and refuses what its format cannot hold.

pub mod bio;
pub mod conllu;
pub mod mrp;
pub mod sdp;

use termflow_api::{
    Data, Error, InputKind, OutputKind, Outputs, Result, Signature, Table, fields,
    schema::{DOC, SENTENCE, TOKENS},
};

use crate::{
    rows::{Rows, name_of},
    sentence::Sentence,
};

/// For formats in which a parse, or any layer of it, may be absent.
fn parsed_signature(file: &'static str) -> Signature {
    let about = "The sentences. `text`, `offsets`, `pos`, `lemma` and `edges` are used if present.";
    Signature::new()
        .input("corpus", InputKind::WholeTable(fields![DOC, SENTENCE, TOKENS]), about)
        .output("file", OutputKind::File, file)
}

/// Has `write` append each row's sentence to `header`. An error names its sentence.
fn write_sentences(
    corpus: &Table,
    header: &str,
    mut write: impl FnMut(&mut String, usize, Sentence) -> Result<()>,
) -> Result<Outputs> {
    let (rows, mut file) = (Rows::of(corpus)?, header.to_owned());
    for row in 0..corpus.rows() {
        let sentence = Sentence { parse: rows.parse(row), ..rows.words(row) };
        let blank = |token: &&str| token.trim().is_empty();
        let written = if sentence.tokens.is_empty() || sentence.tokens.iter().any(blank) {
            Err(Error::input("it has no tokens, or a blank one").hint("drop it with `where`"))
        } else {
            write(&mut file, row, sentence)
        };
        if let Err(error) = written {
            return Err(error.at(name_of(corpus, row)?));
        }
    }
    Ok(Outputs::new().with("file", Data::Bytes(file.into_bytes())))
}

/// Appends a line of cells with tabs between them, and `_` for an empty one.
fn write_row<'a>(file: &mut String, cells: impl IntoIterator<Item = &'a str>) -> Result<()> {
    for cell in cells {
        if cell.contains(['\t', '\n', '\r', '\0']) || cell.trim_ascii() != cell {
            return Err(Error::input(format!("{cell:?} cannot stand in a column"))
                .hint("it may hold no tab or line break, and no space at its ends"));
        }
        file.extend([if cell.is_empty() { "_" } else { cell }, "\t"]);
    }
    file.pop();
    file.push('\n');
    Ok(())
}

/// A reader would take an empty label or `_` for the lack of an edge or a label.
fn edge_label(label: &str) -> Result<&str> {
    if matches!(label, "" | "_") {
        return Err(Error::input("an edge has no label").hint("give it one, such as `dep`"));
    }
    Ok(label)
}
