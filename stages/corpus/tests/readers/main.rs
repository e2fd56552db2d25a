#![allow(clippy::unwrap_used)]

mod acter;
mod aste;
mod attach;
mod benchmark;
mod bio;
mod conllu;
mod every_file;
mod graphs;
mod listed;
mod semeval;
mod spacy;
#[path = "../support/mod.rs"]
mod support;
mod writers;

use serde_json::json;
use termflow_api::{
    Result, SourceFile, Table,
    schema::{EDGES, Edge, OFFSETS, TEXT},
};

fn read(stage: &str, name: &str, text: &str) -> Result<Table> {
    support::reader(stage, json!({})).read(&[SourceFile::new(name, text)])?.table("corpus").cloned()
}

/// As another editor might save it.
fn untidy(text: &str) -> String {
    format!("\u{feff}{}", text.trim_end().replace("\n\n", "\n\n\n").replace('\n', "  \r\n"))
}

/// What each token's offsets cut from its sentence's text.
fn cut_tokens(corpus: &Table) -> Vec<Vec<String>> {
    let sentences = corpus.get(TEXT).unwrap().into_iter().zip(corpus.get(OFFSETS).unwrap());
    sentences
        .map(|(text, offsets)| {
            let letters: Vec<char> = text.chars().collect();
            offsets.iter().map(|at| letters[at.start..at.end].iter().collect()).collect()
        })
        .collect()
}

fn total<T>(lists: Vec<Vec<T>>) -> usize {
    lists.iter().map(Vec::len).sum()
}

/// Each sentence's edges, as `head>dependent:label` with spaces between them. A root has no head.
fn edges(corpus: &Table) -> Vec<String> {
    let spell = |edge: &Edge| {
        let head = edge.head.map(|head| head.to_string()).unwrap_or_default();
        format!("{head}>{}:{}", edge.dependent, edge.label)
    };
    let sentences = corpus.get(EDGES).unwrap().into_iter();
    sentences.map(|edges| edges.iter().map(spell).collect::<Vec<_>>().join(" ")).collect()
}

/// Tabs for the spaces of every line that is no comment.
fn tabbed(text: &str) -> String {
    let line =
        |line: &str| if line.starts_with('#') { line.to_owned() } else { line.replace(' ', "\t") };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}
