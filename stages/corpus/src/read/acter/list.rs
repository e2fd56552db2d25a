//! ACTER's gold term lists.

use termflow_api::{
    Field, Result, SourceFile, Table, fields,
    schema::{DOMAIN, LABEL, LANG, TERM},
    table,
};
use unicode_normalization::UnicodeNormalization;

use crate::{
    columns::Provenance,
    read::files::{filled_lines, text_of},
};

const LABELS: [&str; 4] = ["Specific_Term", "Common_Term", "OOD_Term", "Named_Entity"];

/// Every entry keeps its row and its spacing, so list sizes and scores compare with published ones.
#[derive(Default)]
pub struct TermList {
    term: Vec<String>,
    lang: Vec<String>,
    domain: Vec<String>,
    label: Vec<String>,
}

impl TermList {
    pub fn fields() -> Vec<Field> {
        fields![TERM, LANG, DOMAIN, LABEL]
    }

    pub fn add(
        &mut self,
        file: &SourceFile,
        provenance: &Provenance,
        spell: fn(&str) -> String,
    ) -> Result<()> {
        for (number, line) in filled_lines(&text_of(file)?) {
            let [term, label] = line.split('\t').map(str::trim).collect::<Vec<_>>()[..] else {
                return Err(file
                    .error(number, format!("`{line}` is not a term followed by its label"))
                    .hint("write the term, one tab, and a label such as `Specific_Term`"));
            };
            if !LABELS.contains(&label) {
                return Err(file
                    .error(number, format!("`{label}` is not one of ACTER's labels"))
                    .hint(format!(
                        "write the term, a tab, and one of {}, without quotes",
                        LABELS.join(", ")
                    )));
            }
            self.term.push(spell(term));
            self.lang.push(provenance.lang.to_owned());
            self.domain.push(provenance.domain.to_owned());
            self.label.push(label.to_owned());
        }
        Ok(())
    }

    pub fn into_table(self) -> Result<Table> {
        table![TERM => self.term, LANG => self.lang, DOMAIN => self.domain, LABEL => self.label]
    }
}

/// A term of version 1.3 as version 1.5 spells it, by the rules in section 5.6 of ACTER's README.
/// They leave en dashes alone.
pub fn modernise(term: &str) -> String {
    let mut term: String = term.nfc().collect();
    for pair in [",,", "''", "‘’", "’’"] {
        term = term.replace(pair, "\"");
    }
    term.replace(['\u{2212}', '\u{2010}'], "-")
        .replace(['“', '”', '„'], "\"")
        .replace(['`', '´', '’', '‘'], "'")
        // What lower-casing made of `İ`, which became `I`.
        .replace("i\u{307}", "i")
}
