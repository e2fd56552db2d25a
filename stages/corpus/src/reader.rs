//! What the readers share whose files stand alone and name no language, domain or split.

use std::collections::HashSet;

use termflow_api::{Context, Result, SourceFile};

use crate::sentence::{Corpus, Provenance, Sentence};

pub trait Format {
    /// The extensions of its files; `""` stands for none.
    const EXTENSIONS: &'static [&'static str];
    /// Describes the `files` input.
    const FILES: &'static str;
    /// Whether it has `pos`, `lemma` and `edges`.
    const PARSED: bool;

    fn check_parameters(&self) -> Result<()> {
        Ok(())
    }

    fn read(&self, file: &SourceFile, context: &Context) -> Result<Documents>;
}

#[derive(Default)]
struct Document {
    name: Option<String>,
    sentences: Vec<Sentence>,
}

/// The documents of one file. Sentences before the first border form a document too.
#[derive(Default)]
pub struct Documents(Vec<Document>);

impl Documents {
    pub fn start(&mut self, name: Option<&str>) {
        self.0.push(Document { name: name.map(str::to_owned), sentences: Vec::new() });
    }

    pub fn push(&mut self, sentence: Sentence) {
        match self.0.last_mut() {
            Some(document) => document.sentences.push(sentence),
            None => self.0.push(Document { name: None, sentences: vec![sentence] }),
        }
    }

    pub fn into_sentences(self) -> Vec<Sentence> {
        self.0.into_iter().flat_map(|document| document.sentences).collect()
    }

    /// Ids start with the file's name, which makes them unique across a source.
    pub fn add_to(mut self, corpus: &mut Corpus, file: &str, provenance: &Provenance) {
        self.0.retain(|document| !document.sentences.is_empty());
        let alone = self.0.len() == 1;
        let mut taken = HashSet::new();
        for (number, document) in (1..).zip(self.0) {
            let mut id = match document.name {
                Some(name) => format!("{file}#{name}"),
                None if alone => file.to_owned(),
                None => format!("{file}#{number}"),
            };
            // Joined outputs of a parser often repeat one name.
            while !taken.insert(id.clone()) {
                id = format!("{id}#{number}");
            }
            corpus.add(&id, provenance, document.sentences);
        }
    }
}

/// Declares a [`Format`]'s stage, with the common parameters before its own. A macro, because
/// `#[serde(flatten)]` cannot be combined with `deny_unknown_fields`.
macro_rules! reader {
    ($uses:literal, $(#[$about:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$about])*
        #[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields)]
        pub struct $name {
            /// The `lang` of every sentence, such as `en`.
            #[serde(default)]
            lang: String,
            /// The `domain` of every sentence, such as `laptops`.
            #[serde(default)]
            domain: String,
            /// The `split` of every sentence. By default it is `train`, `dev` or `test` where one
            /// of them is a word of the file's name, and otherwise empty.
            #[serde(default)]
            split: Option<String>,
            $($own)*
        }

        const _: () = {
            use termflow_api::{
                Context, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage,
            };
            use $crate::{files, reader::Format, sentence::{Corpus, Provenance}};

            impl Stage for $name {
                const NAME: &'static str = $uses;

                fn signature(&self) -> Result<Signature> {
                    self.check_parameters()?;
                    let corpus = OutputKind::Table(Corpus::fields(Self::PARSED));
                    Ok(Signature::new()
                        .input("files", InputKind::Files, Self::FILES)
                        .output("corpus", corpus, "One row a sentence.")
                        .per_document("files"))
                }

                fn document_of(&self, file: &str) -> Option<String> {
                    files::is_data(file, Self::EXTENSIONS).then(|| file.to_owned())
                }

                fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
                    let mut corpus = Corpus::default();
                    for file in inputs.files("files")? {
                        let split = self.split.as_deref().or(files::split_named_by(&file.name));
                        let provenance = Provenance {
                            lang: &self.lang,
                            domain: &self.domain,
                            split: split.unwrap_or_default(),
                        };
                        self.read(file, context)?.add_to(&mut corpus, &file.name, &provenance);
                    }
                    Ok(Outputs::new().with("corpus", corpus.into_table(Self::PARSED)?))
                }
            }
        };
    };
}
pub(crate) use reader;
