//! The `write.tbx` stage.

use std::io;

use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Data, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
    fields,
    schema::{DOMAIN, FREQUENCY, LANG, SCORE, TERM},
};

use crate::{
    describe::is_acronym,
    list::{DOCUMENTS, EXAMPLES, VARIANTS, numbers, optional},
};

/// Writes a term list as TBX, which translation and terminology tools import.
///
/// Each row is one entry. If the list has them, `domain` becomes its subject field, `variants`
/// further terms, and `examples` contexts; `score`, `frequency` and `documents` go into a note.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct WriteTbx {
    /// `3` for TBX-Basic of ISO 30042:2019, or `2008` for the older form, which is the only one
    /// that some tools read.
    version: u32,
}

impl Default for WriteTbx {
    fn default() -> Self {
        Self { version: 3 }
    }
}

/// What the two versions name differently.
struct Dialect {
    root: &'static str,
    attributes: &'static [(&'static str, &'static str)],
    header: &'static str,
    entry: &'static str,
    language: &'static str,
    term: &'static str,
}

const VERSION_3: Dialect = Dialect {
    root: "tbx",
    attributes: &[("type", "TBX-Basic"), ("style", "dca"), ("xmlns", "urn:iso:std:iso:30042:ed-2")],
    header: "tbxHeader",
    entry: "conceptEntry",
    language: "langSec",
    term: "termSec",
};

const VERSION_2008: Dialect = Dialect {
    root: "martif",
    attributes: &[("type", "TBX")],
    header: "martifHeader",
    entry: "termEntry",
    language: "langSet",
    term: "tig",
};

struct Entry {
    term: String,
    lang: String,
    domain: String,
    variants: Vec<String>,
    examples: Vec<String>,
    note: String,
}

fn entries(list: &Table) -> Result<Vec<Entry>> {
    let mut notes = vec![Vec::new(); list.rows()];
    for (name, decimals) in [(SCORE.name, 3), (FREQUENCY.name, 0), (DOCUMENTS.name, 0)] {
        let values = if list.has(name) { numbers(list, name)? } else { Vec::new() };
        for (note, value) in notes.iter_mut().zip(values) {
            note.push(format!("{name} {value:.decimals$}"));
        }
    }
    let mut domains = optional(list, DOMAIN)?.into_iter().flatten();
    let mut variants = optional(list, VARIANTS)?.into_iter().flatten();
    let mut examples = optional(list, EXAMPLES)?.into_iter().flatten();
    let entry = |((term, lang), note): ((String, String), Vec<String>)| Entry {
        term,
        lang: if lang.is_empty() { "und".to_owned() } else { legal(&lang).replace('_', "-") },
        domain: domains.next().unwrap_or_default(),
        variants: variants.next().unwrap_or_default(),
        examples: examples.next().unwrap_or_default(),
        note: note.join(", "),
    };
    Ok(list.get(TERM)?.into_iter().zip(list.get(LANG)?).zip(notes).map(entry).collect())
}

/// Without the characters that XML cannot hold, even escaped.
fn legal(text: &str) -> String {
    let is_legal =
        |letter: &char| !letter.is_control() && !['\u{fffe}', '\u{ffff}'].contains(letter);
    let spaced = text.chars().map(|letter| if "\t\n\r".contains(letter) { ' ' } else { letter });
    spaced.filter(is_legal).collect()
}

type Xml = Writer<Vec<u8>>;

fn nest(
    xml: &mut Xml,
    name: &str,
    attributes: &[(&str, &str)],
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let element = xml.create_element(name).with_attributes(attributes.iter().copied());
    element.write_inner_content(content).map(drop)
}

/// An element of text, unless there is none.
fn leaf(xml: &mut Xml, name: &str, kind: Option<&str>, text: &str) -> io::Result<()> {
    if text.is_empty() && name != "term" {
        return Ok(());
    }
    let element = xml.create_element(name).with_attributes(kind.map(|kind| ("type", kind)));
    element.write_text_content(BytesText::new(&legal(text))).map(drop)
}

impl Dialect {
    fn write_terms(&self, xml: &mut Xml, entry: &Entry) -> io::Result<()> {
        let has_acronym = entry.variants.iter().chain([&entry.term]).any(|form| is_acronym(form));
        let has_long_form =
            entry.variants.iter().chain([&entry.term]).any(|form| !is_acronym(form));
        let kind = |form: &str, otherwise| match has_acronym && has_long_form {
            true if is_acronym(form) => "acronym",
            true => "fullForm",
            false => otherwise,
        };
        nest(xml, self.term, &[], |xml| {
            leaf(xml, "term", None, &entry.term)?;
            leaf(xml, "termNote", Some("termType"), kind(&entry.term, ""))?;
            for example in &entry.examples {
                leaf(xml, "descrip", Some("context"), example)?;
            }
            leaf(xml, "note", None, &entry.note)
        })?;
        entry.variants.iter().try_for_each(|variant| {
            nest(xml, self.term, &[], |xml| {
                leaf(xml, "term", None, variant)?;
                leaf(xml, "termNote", Some("termType"), kind(variant, "variant"))
            })
        })
    }

    fn write_entries(&self, xml: &mut Xml, entries: &[Entry]) -> io::Result<()> {
        (1..).zip(entries).try_for_each(|(number, entry): (usize, _)| {
            nest(xml, self.entry, &[("id", &format!("c{number}"))], |xml| {
                leaf(xml, "descrip", Some("subjectField"), &entry.domain)?;
                let attributes = [("xml:lang", &*entry.lang)];
                nest(xml, self.language, &attributes, |xml| self.write_terms(xml, entry))
            })
        })
    }

    fn write(&self, entries: &[Entry]) -> io::Result<Vec<u8>> {
        let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let lang = entries.first().map_or("und", |entry| &entry.lang);
        nest(&mut xml, self.root, &[self.attributes, &[("xml:lang", lang)]].concat(), |xml| {
            let source = |xml: &mut Xml| leaf(xml, "p", None, "Terms extracted by termflow");
            nest(xml, self.header, &[], |xml| {
                nest(xml, "fileDesc", &[], |xml| nest(xml, "sourceDesc", &[], source))
            })?;
            nest(xml, "text", &[], |xml| {
                nest(xml, "body", &[], |xml| self.write_entries(xml, entries))
            })
        })?;
        xml.get_mut().push(b'\n');
        Ok(xml.into_inner())
    }
}

impl WriteTbx {
    fn dialect(&self) -> Result<Dialect> {
        match self.version {
            3 => Ok(VERSION_3),
            2008 => Ok(VERSION_2008),
            other => {
                Err(Error::parameter("version", format!("there is no TBX version {other} here"))
                    .hint("write 3, or 2008 for version 2"))
            }
        }
    }
}

impl Stage for WriteTbx {
    const NAME: &'static str = "write.tbx";

    fn signature(&self) -> Result<Signature> {
        self.dialect()?;
        let list = InputKind::WholeTable(fields![TERM, LANG]);
        Ok(Signature::new().input("terms", list, "A term list, as from `terms.describe`.").output(
            "tbx",
            OutputKind::File,
            "The TBX file.",
        ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let file =
            self.dialect()?.write(&entries(inputs.table("terms")?)?).map_err(Error::system)?;
        Ok(Outputs::new().with("tbx", Data::Bytes(file)))
    }
}
