//! Small corpora and lists, and shorthands for running stages on them.

use std::path::PathBuf;

use serde_json::{Value, json};
use termflow_api::{Context, Data, Inputs, Result, SourceFile, Table, schema::*, table};

use crate::support::*;

pub fn task(name: &str, parameters: Value) -> Result<Task> {
    Task::new(termflow_terms::stages(), name, parameters)
}

pub fn tagged(domain: &str, text: &str) -> Table {
    corpus_of("read.bio", json!({"domain": domain}), &[SourceFile::new("a.txt", text)])
}

/// Each sentence as often as its number says.
pub fn corpus(domain: &str, sentences: &[(&str, usize)]) -> Table {
    let lines =
        |&(text, times): &(&str, usize)| (text.replace(' ', " O\n") + " O\n\n").repeat(times);
    tagged(domain, &sentences.iter().map(lines).collect::<String>())
}

pub fn list(domain: &str, terms: &[&str]) -> Table {
    let all = |value: &str| vec![value.to_owned(); terms.len()];
    let scores = vec![0.5; terms.len()];
    table![TERM => strings(terms), LANG => all(""), DOMAIN => all(domain), SCORE => scores].unwrap()
}

pub fn scored(lang: &str, domain: &str, terms: &[(&str, f64)]) -> Table {
    let (terms, scores): (Vec<&str>, Vec<f64>) = terms.iter().copied().unzip();
    let own = table![LANG => vec![lang.to_owned(); terms.len()], SCORE => scores].unwrap();
    list(domain, &terms).join(&own).unwrap()
}

/// Documents of the domain `x`, with a sentence on each line and spaces between tokens.
pub fn documents(lang: &str, documents: &[&str]) -> Table {
    let file = |(number, text): (usize, &&str)| {
        let lines = text.lines().map(|line| line.replace(' ', " O\n") + " O\n\n");
        SourceFile::new(&format!("{number:03}.txt"), lines.collect::<String>())
    };
    let files: Vec<_> = documents.iter().enumerate().map(file).collect();
    corpus_of("read.bio", json!({"lang": lang, "domain": "x"}), &files)
}

/// One sentence of `word/TAG` pairs.
pub fn with_pos(lang: &str, sentence: &str) -> Table {
    let (words, tags): (Vec<&str>, Vec<&str>) =
        sentence.split(' ').map(|pair| pair.split_once('/').unwrap()).unzip();
    documents(lang, &[&words.join(" ")])
        .join(&table![POS => vec![strings(&tags)]].unwrap())
        .unwrap()
}

pub fn frequencies(name: &str, content: impl Into<Vec<u8>>) -> Result<Table> {
    let inputs = Inputs::new().with("files", vec![SourceFile::new(name, content)]);
    task("read.frequencies", json!({}))?.run(&inputs)?.table("frequencies").cloned()
}

pub fn ports<const N: usize>(tables: [(&str, Table); N]) -> Inputs {
    tables.into_iter().fold(Inputs::new(), |inputs, (port, table)| inputs.with(port, table))
}

/// A stage's `terms`.
pub fn run<const N: usize>(name: &str, with: Value, tables: [(&str, Table); N]) -> Result<Table> {
    task(name, with)?.run(&ports(tables))?.table("terms").cloned()
}

/// The text of a stage's only output, which is a file.
pub fn file_from(name: &str, parameters: Value, inputs: &Inputs) -> Result<String> {
    let context = Context::new(PathBuf::new(), PathBuf::new(), drop);
    match task(name, parameters)?.stage.run(inputs, &context)?.0.pop_first() {
        Some((_, Data::Bytes(bytes))) => Ok(String::from_utf8(bytes).unwrap()),
        other => panic!("{other:?}"),
    }
}

pub fn rounded(table: &Table, column: &str) -> Vec<f64> {
    let values: Vec<f64> = table.get_named(column).unwrap();
    values.iter().map(|value| (value * 100.0).round() / 100.0).collect()
}
