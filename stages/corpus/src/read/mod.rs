//! The readers, and what those share whose files stand alone and name no language or domain.

pub mod acter;
pub mod aste;
pub mod bio;
pub mod conllu;
mod documents;
mod enhanced;
mod files;
pub mod hu_liu;
mod listed;
pub mod mrp;
pub mod parse_csv;
pub mod sdp;
pub mod semeval;
pub mod spacy;
pub mod wang;
mod words;

use termflow_api::{
    Context, Field, InputKind, Inputs, OutputKind, Outputs, Result, Signature, SourceFile, Table,
    fields,
    schema::{DOC, DOMAIN, SENTENCE},
};

use self::documents::Documents;
use crate::{
    columns::{Corpus, Provenance},
    rows::keyed,
};

trait Format {
    /// What it says of a sentence beyond the corpus's columns.
    type Detail: Detail;
    /// The extensions of its files; `""` stands for none.
    const EXTENSIONS: &'static [&'static str];
    /// Describes the `files` input.
    const FILES: &'static str;
    /// Whether it has `pos`, `lemma` and `edges`.
    const PARSED: bool;

    fn check_parameters(&self) -> Result<()> {
        Ok(())
    }

    fn read(
        &self,
        file: &SourceFile,
        documents: &mut Documents<Self::Detail>,
        context: &Context,
    ) -> Result<()>;
}

/// A row of a reader's second output. Its sentence's `doc`, `sentence` and `domain` come first.
trait Detail: Sized {
    /// The output's name and description.
    const PORT: Option<(&'static str, &'static str)>;

    fn columns(details: Vec<Self>) -> Result<Table>;

    fn declare(signature: Signature) -> Result<Signature> {
        let Some((port, about)) = Self::PORT else { return Ok(signature) };
        let mut fields = fields![DOC, SENTENCE, DOMAIN];
        fields.extend(Self::columns(Vec::new())?.fields().iter().map(|own| Field::clone(own)));
        Ok(signature.output(port, OutputKind::Table(fields), about))
    }

    /// Each detail comes with its row of `corpus`.
    fn outputs(corpus: &Table, details: Vec<(usize, Self)>) -> Result<Outputs> {
        let Some((port, _)) = Self::PORT else { return Ok(Outputs::new()) };
        let (rows, details): (Vec<_>, Vec<_>) = details.into_iter().unzip();
        let keys = [DOC.name, SENTENCE.name, DOMAIN.name];
        Ok(Outputs::new().with(port, keyed(corpus, &keys, &rows, &Self::columns(details)?)?))
    }
}

impl Detail for () {
    const PORT: Option<(&'static str, &'static str)> = None;

    fn columns(_: Vec<Self>) -> Result<Table> {
        Ok(Table::empty(Default::default()))
    }
}

fn signature<F: Format>(format: &F) -> Result<Signature> {
    format.check_parameters()?;
    F::Detail::declare(
        Signature::new()
            .input("files", InputKind::Files, F::FILES)
            .output("corpus", OutputKind::Table(Corpus::fields(F::PARSED)), "One row a sentence.")
            .per_document("files"),
    )
}

fn run<F: Format>(
    format: &F,
    (lang, domain, split): (&str, &str, Option<&str>),
    inputs: &Inputs,
    context: &Context,
) -> Result<Outputs> {
    let mut documents = Documents::new();
    for file in inputs.files("files")? {
        format.read(file, &mut documents, context)?;
        let split = split.or(files::split_named_by(&file.name)).unwrap_or_default();
        documents.end_file(&file.name, &Provenance { lang, domain, split });
    }
    let corpus = documents.corpus.into_table(F::PARSED)?;
    Ok(F::Detail::outputs(&corpus, documents.details)?.with("corpus", corpus))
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
            /// of them is a word of the name of the file or of its folder, and otherwise empty.
            #[serde(default)]
            split: Option<String>,
            $($own)*
        }

        const _: () = {
            use termflow_api::{Context, Inputs, Outputs, Result, Signature, Stage};
            use $crate::read::{self, Format};

            impl Stage for $name {
                const NAME: &'static str = $uses;

                fn signature(&self) -> Result<Signature> {
                    read::signature(self)
                }

                fn document_of(&self, file: &str) -> Option<String> {
                    read::files::is_data(file, Self::EXTENSIONS).then(|| file.to_owned())
                }

                fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
                    let common = (&*self.lang, &*self.domain, self.split.as_deref());
                    read::run(self, common, inputs, context)
                }
            }
        };
    };
}
use reader;
