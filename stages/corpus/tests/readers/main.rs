#![allow(clippy::unwrap_used)]

mod acter;
mod attach;
mod benchmark;
mod bio;
mod conllu;
mod semeval;
#[path = "../support/mod.rs"]
mod support;

use serde_json::json;
use termflow_api::{
    Result, SourceFile, Table,
    schema::{OFFSETS, TEXT},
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
