//! The semantic graphs of SemEval-2015 task 18, such as DM and PSD.

use termflow_api::{Context, Result, SourceFile};

use super::{
    Documents, Format,
    files::{Splitter, lemma_of, numbered_lines, text_of, unless_underscore},
    reader,
};
use crate::sentence::{EdgeRef, Parse, ROOT_LABEL, Sentence};

reader! {
    "read.sdp",
    /// Reads semantic graphs, such as DM and PSD, in the SDP 2015 format.
    ///
    /// A top has an edge without a head, labelled `ROOT`. Frames are not read, and `spans` is empty.
    pub struct ReadSdp {}
}

/// Id, form, lemma, part of speech, top, predicate and frame.
const FIXED_COLUMNS: usize = 7;

impl Format for ReadSdp {
    type Detail = ();
    const EXTENSIONS: &'static [&'static str] = &["sdp"];
    const FILES: &'static str = "Files that end in `.sdp`.";
    const PARSED: bool = true;

    fn read(&self, file: &SourceFile, documents: &mut Documents, _: &Context) -> Result<()> {
        let text = text_of(file)?;
        let (mut rows, mut splitter) = (Vec::new(), Splitter::default());
        for (number, line) in numbered_lines(&text).chain([(0, "")]) {
            if !line.is_empty() && !line.starts_with('#') {
                rows.push((number, splitter.split(line, b'\t').clone()));
            } else if !rows.is_empty() {
                documents.push(sentence(&rows, file)?);
                rows.clear();
            }
        }
        Ok(())
    }
}

fn sentence<'a>(rows: &[(usize, Vec<&'a str>)], file: &SourceFile) -> Result<Sentence<'a>> {
    let (mut tokens, mut predicates, mut parse) = (Vec::new(), Vec::new(), Parse::default());
    for (token, (line, columns)) in rows.iter().enumerate() {
        let [id, form, lemma, pos, top @ ("+" | "-"), predicate @ ("+" | "-"), _, ..] = columns[..]
        else {
            return Err(file.error(*line, "this is not a token of SDP 2015").hint(
                "separate by tabs: id, form, lemma, tag, `+` or `-` for top and predicate, frame",
            ));
        };
        if id.parse() != Ok(token + 1) {
            return Err(file
                .error(*line, format!("token {} expected, but the id is `{id}`", token + 1))
                .hint("number the tokens from 1, and put a blank line between sentences"));
        }
        if form.is_empty() {
            return Err(file.error(*line, "the token is empty").hint("column 2 holds its form"));
        }
        tokens.push(form);
        parse.lemma.push(lemma_of(form, lemma));
        parse.pos.push(unless_underscore(pos));
        if top == "+" {
            parse.edges.push(EdgeRef { dependent: token, head: None, label: ROOT_LABEL });
        }
        if predicate == "+" {
            predicates.push(token);
        }
    }

    for (dependent, (line, columns)) in rows.iter().enumerate() {
        let arguments = &columns[FIXED_COLUMNS..];
        if arguments.len() != predicates.len() || arguments.contains(&"") {
            let filled = arguments.iter().filter(|label| !label.is_empty()).count();
            let message = format!("{filled} arguments here, for {} predicates", predicates.len());
            return Err(file
                .error(*line, message)
                .hint("after the frame comes a label or `_` for each token with `+` in column 6"));
        }
        let labelled = predicates.iter().zip(arguments).filter(|(_, label)| **label != "_");
        let edges = labelled.map(|(&head, &label)| EdgeRef { dependent, head: Some(head), label });
        parse.edges.extend(edges);
    }
    Ok(Sentence { parse, ..Sentence::joined(tokens) })
}
