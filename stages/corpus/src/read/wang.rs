//! The opinion and aspect lists of Wang et al. (2016, 2017) and Wang and Pan (2018).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, SourceFile, Stage,
    fields,
    schema::{DOC, DOMAIN, SENTENCE, SPANS, TOKENS},
    table,
};

use super::{
    Detail, Documents, Format,
    files::{filled_lines, is_data, text_of},
    listed::{Finder, Listed},
    reader,
    words::{spaced, words},
};
use crate::sentence::{ASPECT_LABEL, OPINION_LABEL, Sentence};

const EXTENSIONS: &[&str] = &["txt", ""];
/// What stands for no term.
const NO_TERMS: [&str; 2] = ["NIL", "NULL"];

reader! {
    "read.wang",
    /// Reads the files of Wang et al. that have a sentence a line, with its opinion terms after
    /// `##`. They become spans labelled `OP`.
    ///
    /// Terms have no offsets: each marks the runs of tokens that spell it. For the files without
    /// sentences, see `read.wang_terms`.
    pub struct ReadWang {
        /// Whether white space alone separates tokens, as in `addsenti_device`. Otherwise a token
        /// is a run of letters and digits, or one other character.
        #[serde(default)]
        tokenised: bool,
    }
}

impl Format for ReadWang {
    type Detail = Listed;
    const EXTENSIONS: &'static [&'static str] = EXTENSIONS;
    const FILES: &'static str = "Files that end in `.txt` or have no extension.";
    const PARSED: bool = false;

    fn read(
        &self,
        file: &SourceFile,
        into: &mut Documents<Listed>,
        context: &Context,
    ) -> Result<()> {
        let mut finder = Finder::default();
        for (number, line) in filled_lines(&text_of(file)?) {
            let (text, list) = line.rsplit_once("##").unwrap_or((line, ""));
            let text = text.trim();
            if text.is_empty() || NO_TERMS.contains(&line) {
                return Err(file.error(number, format!("`{line}` has no sentence")).hint(
                    "leave lists of terms out with `glob`, and add them with `read.wang_terms`",
                ));
            }
            let offsets = if self.tokenised { spaced(text) } else { words(text) };
            let (mut sentence, mut listed) = (Sentence::cut(text, offsets), opinions(list));
            sentence.spans = finder.spans(&sentence.tokens, &mut listed);
            into.push_with(sentence, listed);
        }
        finder.report(file, context);
        Ok(())
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !NO_TERMS.contains(item))
}

/// `good +1, slow -1`. A few terms have `+!` or nothing after them.
fn opinions(list: &str) -> Vec<Listed> {
    let is_polarity = |word: &str| matches!(word, "+1" | "-1" | "0" | "+!" | "-!");
    let opinion = |item: &str| {
        let scored =
            item.rsplit_once(char::is_whitespace).filter(|(_, polarity)| is_polarity(polarity));
        let (term, polarity) = scored.unwrap_or((item, ""));
        Listed::new(term, OPINION_LABEL, polarity)
    };
    items(list).map(opinion).filter(|listed| !listed.term.is_empty()).collect()
}

/// `screen:positive,fan:negative`, or the terms alone.
fn aspects(list: &str) -> Vec<Listed> {
    let is_polarity = |word: &str| matches!(word, "positive" | "negative" | "neutral" | "conflict");
    let aspect = |item: &str| {
        let scored = item.rsplit_once(':').filter(|(_, polarity)| is_polarity(polarity.trim()));
        let (term, polarity) = scored.unwrap_or((item, ""));
        Listed::new(term, ASPECT_LABEL, polarity.trim())
    };
    items(list).map(aspect).filter(|listed| !listed.term.is_empty()).collect()
}

/// Adds to a corpus's spans the terms of Wang et al.'s files that have no sentences. Each file has
/// one line for each sentence of the corpus, in its order.
///
/// A file whose terms end in `+1` or `-1` lists opinion terms (`OP`), and any other aspect terms
/// (`ASP`). Each term marks the runs of tokens that spell it.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadWangTerms {}

impl Stage for ReadWangTerms {
    const NAME: &'static str = "read.wang_terms";

    fn signature(&self) -> Result<Signature> {
        let corpus = InputKind::Table(fields![DOC, SENTENCE, DOMAIN, TOKENS, SPANS]);
        let marked = OutputKind::Layer { of: "corpus", adds: fields![SPANS] };
        Listed::declare(
            Signature::new()
                .input("corpus", corpus, "The sentences, as from `read.semeval` or `read.wang`.")
                .input("files", InputKind::Files, ReadWang::FILES)
                .output("corpus", marked, "The corpus, with its own spans and the new ones."),
        )
    }

    fn document_of(&self, file: &str) -> Option<String> {
        is_data(file, EXTENSIONS).then(|| file.to_owned())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let corpus = inputs.table("corpus")?;
        let (tokens, mut spans) = (corpus.get(TOKENS)?, corpus.get(SPANS)?);
        let mut details = Vec::new();
        for file in inputs.files("files")? {
            let lists = lists(file)?;
            if lists.len() != tokens.len() {
                let (lines, sentences) = (lists.len(), tokens.len());
                let message =
                    format!("{lines} lines of terms, for a corpus of {sentences} sentences");
                return Err(Error::input(message).at(&file.shown).hint(
                    "lines go by position: give the one file, in the same release, that they annotate",
                ));
            }
            let mut finder = Finder::default();
            for (row, mut listed) in lists.into_iter().enumerate() {
                spans[row].extend(finder.spans(&tokens[row], &mut listed));
                details.extend(listed.into_iter().map(|term| (row, term)));
            }
            if 2 * finder.missing > finder.sought {
                let Finder { missing, sought } = finder;
                let message = format!("{missing} of {sought} terms are not in their sentence");
                return Err(Error::input(message).at(&file.shown).hint(
                    "lines go by position: these annotate other sentences, or another order",
                ));
            }
            finder.report(file, context);
        }
        for spans in &mut spans {
            spans.sort();
            spans.dedup();
        }
        Ok(Listed::outputs(corpus, details)?.with("corpus", table![SPANS => spans]?))
    }
}

/// The terms on each line.
fn lists(file: &SourceFile) -> Result<Vec<Vec<Listed>>> {
    let text = text_of(file)?;
    if let Some((number, _)) = filled_lines(&text).find(|(_, line)| line.contains("##")) {
        return Err(file.error(number, "this line has a sentence").hint("use `read.wang`"));
    }
    let read = |list: fn(&str) -> Vec<Listed>| -> Vec<_> {
        filled_lines(&text).map(|(_, line)| list(line)).collect()
    };
    let as_opinions = read(opinions);
    let signed = as_opinions.iter().flatten().any(|term| term.polarity.starts_with(['+', '-']));
    Ok(if signed { as_opinions } else { read(aspects) })
}
