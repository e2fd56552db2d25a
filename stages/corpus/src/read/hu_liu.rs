//! The customer reviews of Hu and Liu (2004).

use termflow_api::{Context, Error, Result, SourceFile};

use super::{
    Documents, Format,
    files::{filled_lines, placed, text_of},
    listed::{Finder, Listed},
    reader,
};
use crate::sentence::{ASPECT_LABEL, Sentence};

reader! {
    "read.hu_liu",
    /// Reads the customer reviews of Hu and Liu (2004), with their product features as spans
    /// labelled `ASP`.
    ///
    /// Features have no offsets: each marks the runs of tokens that spell it. A review is a
    /// document, and its title is not read.
    pub struct ReadHuLiu {}
}

const LAYOUT: &str = "write a line as `zoom[+2], size[-1][u]##the sentence`, or `[t]the title`";

impl Format for ReadHuLiu {
    type Detail = Listed;
    const EXTENSIONS: &'static [&'static str] = &["txt"];
    const FILES: &'static str = "Files that end in `.txt`.";
    const PARSED: bool = false;

    fn read(
        &self,
        file: &SourceFile,
        into: &mut Documents<Listed>,
        context: &Context,
    ) -> Result<()> {
        let mut finder = Finder::default();
        for (number, line) in filled_lines(&text_of(file)?) {
            // The banner's last line may run into the first title.
            let is_title = line.trim_start_matches('*').starts_with("[t]");
            if is_title {
                into.start(None);
            }
            let (marks, text) = match line.split_once("##") {
                Some((_, text)) if is_title => ("", text),
                Some(parts) => parts,
                None if is_title || line.starts_with('*') => continue,
                None => line.split_once("]#").ok_or_else(|| {
                    file.error(number, "this line has no `##` before its sentence").hint(LAYOUT)
                })?,
            };
            let mut listed = features(marks).map_err(|error| placed(error, file, number))?;
            let mut sentence = Sentence::joined(text.split_whitespace().collect());
            if !sentence.tokens.is_empty() {
                sentence.spans = finder.spans(&sentence.tokens, &mut listed);
                into.push_with(sentence, listed);
            } else if !listed.is_empty() {
                return Err(file.error(number, "these features have no sentence").hint(LAYOUT));
            }
        }
        finder.report(file, context);
        Ok(())
    }
}

/// The published files leave out commas and mix up brackets, so whatever follows an opening
/// bracket is a tag, and anything else is a feature.
fn features(marks: &str) -> Result<Vec<Listed>> {
    const OPENING: [char; 2] = ['[', '{'];
    const SEPARATORS: [char; 5] = ['[', '{', ']', '}', ','];
    let (mut listed, mut is_tag) = (Vec::new(), false);
    for piece in marks.split_inclusive(SEPARATORS) {
        match (piece.trim_end_matches(SEPARATORS).trim(), listed.last_mut()) {
            ("", _) => {}
            (feature, _) if !is_tag => listed.push(Listed::new(feature, ASPECT_LABEL, "")),
            ("u" | "p", Some(feature)) => feature.implicit = true,
            (tag, Some(feature)) => {
                if !tag.starts_with(char::is_alphabetic) {
                    tag.clone_into(&mut feature.polarity);
                }
            }
            (tag, None) => {
                return Err(Error::input(format!("`[{tag}]` follows no feature")).hint(LAYOUT));
            }
        }
        is_tag = piece.ends_with(OPENING);
    }
    Ok(listed)
}
