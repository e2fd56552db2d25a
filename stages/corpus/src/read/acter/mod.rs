//! ACTER, the corpus of the TermEval shared task.

mod align;
mod list;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, SourceFile, Stage,
};

use self::list::TermList;
use super::{
    bio::{Item, TERM_LABEL, read_tagged},
    files::{base_name, is_hidden, text_of},
};
use crate::columns::{Corpus, Provenance};

/// Reads ACTER 1.5: its annotated texts, with spans labelled `TERM`, and its gold term lists.
///
/// `lang` and `domain` come from the file names, and `split` is empty. Given ACTER 1.3, which has
/// no token labels, it reads the lists alone and spells them as version 1.5 spells its texts.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ReadActer {
    /// Whether named entities count as terms, in both the spans and the lists.
    named_entities: bool,
    /// Which gold lists to read. `text` follows suit, so that terms cut from it are spelled alike.
    lists: Lists,
}

impl Default for ReadActer {
    fn default() -> Self {
        Self { named_entities: true, lists: Lists::Plain }
    }
}

#[derive(PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Lists {
    /// Terms as the original texts spell them (`l'aldostérone`). Most published figures use these.
    Plain,
    /// Terms with a space between their tokens (`l' aldostérone`).
    Tokenised,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Tags,
    Text,
    List,
    /// A list of version 1.3.
    OldList,
}

/// A text such as `htfl_en_001`, or the list `htfl_en_terms`.
struct Document<'a> {
    domain: &'a str,
    lang: &'a str,
    number: &'a str,
}

impl Document<'_> {
    fn id(&self) -> String {
        format!("{}_{}_{}", self.domain, self.lang, self.number)
    }
}

impl ReadActer {
    /// Goes by a file's name and nearest folders, so the source may start at any level of the tree.
    fn identify<'a>(&self, path: &'a str) -> Option<(Document<'a>, Role)> {
        let (stem, extension) = base_name(path).rsplit_once('.').filter(|_| !is_hidden(path))?;
        let (domain, rest) = stem.split_once('_')?;
        let (lang, rest) = rest.split_once('_')?;
        let folder = |up: usize| path.rsplit('/').nth(up);
        let plain = self.lists == Lists::Plain;
        let terms = if self.named_entities { "terms_nes" } else { "terms" };

        let (number, role) = match (extension, rest.strip_suffix(terms)) {
            ("txt", _) if plain && folder(1) == Some("texts") => (rest, Role::Text),
            ("ann", Some("")) if plain => ("terms", Role::OldList),
            ("tsv", Some("")) if plain => ("terms", Role::List),
            ("tsv", Some("tokenised_")) if !plain => ("terms", Role::List),
            ("tsv", Some(start)) if folder(2) != Some("io_annotations") => {
                (start.strip_suffix("_seq_")?, Role::Tags)
            }
            _ => return None,
        };
        Some((Document { domain, lang, number }, role))
    }

    /// A document's token labels, and its original text where that is needed.
    fn sources<'a>(
        &self,
        id: &str,
        files: &[(Role, &'a SourceFile)],
    ) -> Result<(&'a SourceFile, Option<&'a SourceFile>)> {
        match *files {
            [(Role::Tags, tags)] if self.lists == Lists::Tokenised => Ok((tags, None)),
            [(Role::Tags, tags), (Role::Text, text)] => Ok((tags, Some(text))),
            [(role, file)] => {
                let absent = if role == Role::Tags { "original text" } else { "IOB annotation" };
                Err(Error::input(format!("the {absent} of `{id}` is missing")).at(&file.shown).hint(
                    "give a folder that holds both `texts` and `annotations`, such as ACTER's root",
                ))
            }
            _ => {
                let names: Vec<&str> = files.iter().map(|(_, file)| file.shown.as_str()).collect();
                Err(Error::input(format!("`{id}` is there more than once: {}", names.join(", ")))
                    .hint("give a folder that holds one copy of one version of ACTER"))
            }
        }
    }
}

/// Gives the number of sentences that it added.
fn add_sentences(
    corpus: &mut Corpus,
    (tags, original): (&SourceFile, Option<&SourceFile>),
    context: &Context,
) -> Result<usize> {
    let (tagged, mut sentences) = (text_of(tags)?, Vec::new());
    read_tagged(tags, &tagged, TERM_LABEL, |item| {
        if let Item::Sentence(sentence) = item {
            sentences.push(sentence);
        }
    })?;
    let total = sentences.len();
    if let Some(original) = original {
        let lost = align::restore_text(&mut sentences, &text_of(original)?);
        if lost > 0 {
            context.note(format!(
                "{}: {lost} of {total} sentences not found; their text is their joined tokens",
                original.shown
            ));
        }
    }
    for sentence in sentences {
        corpus.push(sentence);
    }
    Ok(total)
}

impl Stage for ReadActer {
    const NAME: &'static str = "read.acter";

    fn signature(&self) -> Result<Signature> {
        let (corpus, terms) = (Corpus::fields(false), TermList::fields());
        Ok(Signature::new()
            .input("files", InputKind::Files, "ACTER's repository, or a language or domain of it.")
            .output("corpus", OutputKind::Table(corpus), "One row a sentence.")
            .output("terms", OutputKind::Table(terms), "One row an entry of a gold list.")
            .per_document("files"))
    }

    fn document_of(&self, file: &str) -> Option<String> {
        self.identify(file).map(|(document, _)| document.id())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let mut documents: BTreeMap<String, (Document, Vec<_>)> = BTreeMap::new();
        for file in inputs.files("files")? {
            if let Some((document, role)) = self.identify(&file.name) {
                documents
                    .entry(document.id())
                    .or_insert((document, Vec::new()))
                    .1
                    .push((role, file));
            }
        }

        let (mut corpus, mut terms) = (Corpus::default(), TermList::default());
        for (id, (Document { domain, lang, .. }, mut files)) in documents {
            let provenance = Provenance { lang, domain, split: "" };
            files.sort_by_key(|(role, _)| *role);
            match files[..] {
                [(Role::List, file)] => terms.add(file, &provenance, str::to_owned)?,
                [(Role::OldList, file)] => terms.add(file, &provenance, list::modernise)?,
                _ => {
                    let added = add_sentences(&mut corpus, self.sources(&id, &files)?, context)?;
                    corpus.assign(added, &id, &provenance);
                }
            }
        }
        Ok(Outputs::new()
            .with("corpus", corpus.into_table(false)?)
            .with("terms", terms.into_table()?))
    }
}
