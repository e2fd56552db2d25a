use std::collections::BTreeSet;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, SourceFile, Stage,
    Table,
};

use crate::{
    block::Document,
    corpus::{self, Segmented},
    files::{self, DETAIL, FILE, Outcome, READ, STATUS},
    formats::{self, Format},
    text::{self, language},
};

/// Reads your own documents, and splits them into sentences and words.
///
/// A text, Markdown, HTML, DOCX or PDF file is one document. In a CSV, TSV, spreadsheet, JSON Lines
/// or Parquet file, each row's text is one. See [extract.md](extract.md#what-it-reads).
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadDocuments {
    /// The language of all documents, such as `en`. By default, each one's is detected.
    #[serde(default)]
    lang: Option<String>,
    /// The `domain` of every sentence.
    #[serde(default)]
    domain: String,
    /// The column of a table that holds the text, by its name or its position from 1. By default it is the one with a name such as
    /// `text` or `review`, or else the one with by far the most words.
    #[serde(default)]
    text_column: Option<String>,
    /// Goes before each file's name in `doc` and `file`, to tell two sources apart.
    #[serde(default)]
    prefix: String,
    /// Leaves `positions` empty, which saves time where nothing slices the input.
    #[serde(default)]
    skip_positions: bool,
    /// What a file that cannot be read in full leads to, besides its row in `files`.
    #[serde(default)]
    if_unreadable: IfUnreadable,
}

#[derive(Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum IfUnreadable {
    /// Every run names it, and goes on.
    #[default]
    Warn,
    /// The task fails.
    Fail,
    /// Nothing more.
    List,
}

impl Stage for ReadDocuments {
    const NAME: &'static str = "read.documents";

    fn signature(&self) -> Result<Signature> {
        if let Some(lang) = self.lang.as_deref().filter(|lang| !language::is_code(lang)) {
            return Err(Error::parameter("lang", format!("`{lang}` is no language code"))
                .hint("write two small letters, such as `en`, `fr` or `nl`"));
        }
        Ok(Signature::new()
            .input("files", InputKind::Files, "Documents. Hidden files and folders are left out.")
            .output(
                "corpus",
                OutputKind::Table(corpus::fields()),
                "One row a sentence. `positions` place its tokens in the file or the cell.",
            )
            .output(
                "files",
                OutputKind::Table(files::fields()),
                "One row a file: `read`, `partial`, `empty`, `unsupported` or `unreadable`, and why.",
            )
            .per_document("files")
            .reporting_faults()
.warning_of("files"))
    }

    fn document_of(&self, file: &str) -> Option<String> {
        (!file.split('/').any(|part| part.starts_with('.'))).then(|| file.to_owned())
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let sources = inputs.files("files")?;
        let (outcomes, documents): (Vec<Outcome>, Vec<Vec<Segmented>>) =
            sources.par_iter().map(|file| self.read(file)).unzip();
        let mut unread = sources.iter().zip(&outcomes).filter(|(_, it)| it.status != READ);
        if let (Some((file, outcome)), IfUnreadable::Fail) = (unread.next(), &self.if_unreadable) {
            return Err(Error::input(&outcome.detail).at(&file.shown));
        }
        let corpus = corpus::table(documents.into_iter().flatten().collect(), &self.domain)?;
        Ok(Outputs::new().with("corpus", corpus).with("files", files::table(&outcomes)?))
    }

    fn warnings(&self, files: &Table) -> Result<Vec<String>> {
        let rows = files.get(FILE)?.into_iter().zip(files.get(STATUS)?).zip(files.get(DETAIL)?);
        let unread = rows
            .filter(|((_, status), _)| self.if_unreadable == IfUnreadable::Warn && status != READ);
        Ok(unread.map(|((file, _), detail)| format!("{file}: {detail}")).collect())
    }
}

impl ReadDocuments {
    fn read(&self, source: &SourceFile) -> (Outcome, Vec<Segmented>) {
        let file = format!("{}{}", self.prefix, source.name);
        let unread = |status, detail| {
            (Outcome { file: file.clone(), status, detail, ..Outcome::default() }, Vec::new())
        };
        if let Some(fault) = &source.fault {
            return unread("unreadable", fault.clone());
        }
        let format = match Format::of(&source.name) {
            Ok(format) => format,
            Err(error) => return unread("unsupported", formats::describe(&error)),
        };
        let mut content = match format.read(&source.bytes, self.text_column.as_deref()) {
            Ok(content) => content,
            Err(error) => return unread("unreadable", formats::describe(&error)),
        };
        content.documents.retain(|document| !document.blocks.is_empty());
        if content.documents.is_empty() {
            return unread("empty", "it holds no text".to_owned());
        }

        let documents = self.segment(&file, content.documents);
        let langs: BTreeSet<&String> = documents.iter().map(|document| &document.lang).collect();
        let sentences = documents.iter().flat_map(|document| &document.sentences);
        let outcome = Outcome {
            file,
            status: if content.gaps.is_empty() { READ } else { "partial" },
            detail: [content.gaps, content.choices].concat().join("; "),
            langs: langs.into_iter().cloned().collect(),
            documents: documents.len(),
            tokens: sentences.map(|sentence| sentence.offsets.len()).sum(),
        };
        (outcome, documents)
    }

    fn segment(&self, file: &str, documents: Vec<Document>) -> Vec<Segmented> {
        let of_file = self.lang.as_deref().unwrap_or_else(|| language::of_file(&documents));
        let detect_rows = self.lang.is_none() && documents.len() > 1;
        let segment = |Document { suffix, mut blocks }| {
            if self.skip_positions {
                blocks.iter_mut().for_each(|block| block.anchors.clear());
            }
            let lang = if detect_rows { language::of_row(&blocks, of_file) } else { of_file };
            let sentences = blocks.into_par_iter().flat_map_iter(|it| text::sentences(&it, lang));
            Segmented {
                id: format!("{file}{suffix}"),
                lang: lang.to_owned(),
                sentences: sentences.collect(),
            }
        };
        documents.into_par_iter().map(segment).collect()
    }
}
