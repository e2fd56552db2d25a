#![allow(clippy::unwrap_used)]

mod formats;
#[path = "../../../corpus/tests/support/mod.rs"]
mod support;
mod tables;
mod text;

use serde_json::{Value, json};
use support::Task;
use termflow_api::{
    Column, Outputs, SourceFile,
    schema::{Offset, TOKENS},
};
use termflow_documents::files::{DETAIL, STATUS};

const POSITIONS: Column<Vec<Offset>> = Column::new("positions");

struct Read(Outputs);

fn task(parameters: Value) -> Task {
    Task::new(termflow_documents::stages(), "read.documents", parameters).unwrap()
}

fn read_with(parameters: Value, name: &str, bytes: impl Into<Vec<u8>>) -> Read {
    Read(task(parameters).read(&[SourceFile::new(name, bytes)]).unwrap())
}

fn read(name: &str, bytes: impl Into<Vec<u8>>) -> Read {
    read_with(json!({}), name, bytes)
}

fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(support::repository().join("stages/documents/tests/fixtures").join(name)).unwrap()
}

impl Read {
    fn column<T: termflow_api::Cell>(&self, column: Column<T>) -> Vec<T> {
        self.0.table("corpus").unwrap().get(column).unwrap()
    }

    /// With a space between tokens.
    fn sentences(&self) -> Vec<String> {
        self.column(TOKENS).iter().map(|tokens| tokens.join(" ")).collect()
    }

    /// The input at each token's position.
    fn slices(&self, input: &str) -> Vec<String> {
        let slice = |it: &Offset| input.chars().take(it.end).skip(it.start).collect();
        self.column(POSITIONS).iter().flatten().map(slice).collect()
    }

    fn outcome(&self) -> String {
        let files = self.0.table("files").unwrap();
        format!("{}: {}", files.get(STATUS).unwrap()[0], files.get(DETAIL).unwrap()[0])
    }

    #[track_caller]
    fn assert_outcome(&self, start: &str) {
        assert!(self.outcome().starts_with(start), "{}", self.outcome());
    }
}
