//! What `extract` tells the user: what became of the files, and the top of the list.

use std::collections::{BTreeMap, BTreeSet};

use termflow_api::{
    Table,
    schema::{LANG, TERM},
};
use termflow_documents::files::{DETAIL, DOCUMENT_COUNT, FILE, LANGS, READ, STATUS, TOKEN_COUNT};

use crate::{
    artifact::Preview,
    cli::output::previewed,
    error::{Diagnostic, Result, count},
    run::say,
};

/// Names every file that was not read in full, and returns the languages of the rest.
pub fn account_for(files: &Table) -> Result<BTreeSet<String>> {
    let (names, statuses, details) = (files.get(FILE)?, files.get(STATUS)?, files.get(DETAIL)?);
    let mut problems: BTreeMap<&str, usize> = BTreeMap::new();
    for ((name, status), detail) in names.iter().zip(&statuses).zip(&details) {
        if status != READ {
            *problems.entry(status).or_default() += 1;
        }
        if !detail.is_empty() {
            say(format!("{status} {name}: {detail}").replace(char::is_control, " "));
        }
    }
    let documents = files.get(DOCUMENT_COUNT)?;
    let read = documents.iter().filter(|documents| **documents > 0).count();
    if read == 0 {
        let hint = "`termflow extract --help` lists the formats";
        return Err(Diagnostic::input("no file gave any text").hint(hint).into());
    }
    let langs: BTreeSet<String> = files.get(LANGS)?.into_iter().flatten().collect();
    let problems = problems.iter().map(|(status, files)| format!("; {files} {status}"));
    say(format!(
        "read {read} of {}: {}, {} ({}){}",
        count(names.len(), "file"),
        count(documents.iter().sum(), "document"),
        count(files.get(TOKEN_COUNT)?.iter().sum(), "token"),
        Vec::from_iter(langs.iter().map(String::as_str)).join(", "),
        problems.collect::<String>()
    ));
    Ok(langs)
}

/// The first rows of each language, in the columns that fit a terminal, and how many those are.
pub fn top(terms: &Table, rows: usize) -> Result<(String, usize)> {
    let langs = terms.get(LANG)?;
    let mut taken: BTreeMap<&str, usize> = BTreeMap::new();
    let is_early = |row: &usize| {
        let place = taken.entry(&langs[*row]).or_default();
        *place += 1;
        *place <= rows
    };
    let terms = terms.take(&(0..langs.len()).filter(is_early).collect::<Vec<_>>())?;
    let lang = (taken.len() > 1).then_some(LANG.name);
    let names = [TERM.name].into_iter().chain(lang).chain(["score", "frequency", "documents"]);
    let mut columns =
        names.map(|name| Ok((name, terms.array(name)?.clone()))).collect::<Result<Vec<_>>>()?;
    let variants = terms.get_named::<Vec<String>>("variants")?;
    let variants: Vec<String> = variants.iter().map(|forms| forms.join(", ")).collect();
    if variants.iter().any(|forms| !forms.is_empty()) {
        columns.push(("variants", termflow_api::Cell::to_array(variants)));
    }
    Ok((previewed(&Preview::of(&Table::new(columns)?)?), terms.rows()))
}
