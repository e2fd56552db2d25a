//! What goes into a stage and what comes out.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use crate::{Error, Result, Table, decode_text};

/// One file of a source, as it was when the task read it.
#[derive(Debug, Clone)]
pub struct SourceFile {
    /// Its path within the source, with `/`. It is part of the task's key.
    pub name: String,
    /// How errors name it. Results must not depend on this.
    pub shown: String,
    pub bytes: Vec<u8>,
    /// Why it could not be opened, for a stage that is
    /// [`reporting_faults`](crate::Signature::reporting_faults). It then has no bytes.
    pub fault: Option<String>,
}

impl SourceFile {
    pub fn new(name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.to_owned(), shown: name.to_owned(), bytes: bytes.into(), fault: None }
    }

    pub fn text(&self) -> Result<String> {
        decode_text(&self.bytes, &self.shown)
    }

    /// An error at a line of this file, counted from 1.
    pub fn error(&self, line: usize, message: impl std::fmt::Display) -> Error {
        Error::input(message).at(format!("{}:{line}", self.shown))
    }
}

#[derive(Debug, Clone)]
pub enum Data {
    Table(Table),
    /// In the order of their names.
    Files(Vec<SourceFile>),
    Folder(PathBuf),
    /// The content of a `File` output.
    Bytes(Vec<u8>),
}

impl From<Table> for Data {
    fn from(table: Table) -> Self {
        Self::Table(table)
    }
}

impl From<Vec<SourceFile>> for Data {
    fn from(files: Vec<SourceFile>) -> Self {
        Self::Files(files)
    }
}

impl From<PathBuf> for Data {
    fn from(folder: PathBuf) -> Self {
        Self::Folder(folder)
    }
}

/// Data by port name.
#[derive(Debug, Clone, Default)]
pub struct Ports(pub BTreeMap<String, Data>);

pub type Inputs = Ports;
pub type Outputs = Ports;

impl Ports {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn with(mut self, port: &str, data: impl Into<Data>) -> Self {
        self.0.insert(port.to_owned(), data.into());
        self
    }

    /// Whether an optional port is connected.
    pub fn has(&self, port: &str) -> bool {
        self.0.contains_key(port)
    }

    pub fn table(&self, port: &str) -> Result<&Table> {
        match self.0.get(port) {
            Some(Data::Table(table)) => Ok(table),
            _ => Err(absent(port, "table")),
        }
    }

    pub fn files(&self, port: &str) -> Result<&[SourceFile]> {
        match self.0.get(port) {
            Some(Data::Files(files)) => Ok(files),
            _ => Err(absent(port, "files")),
        }
    }

    pub fn folder(&self, port: &str) -> Result<&Path> {
        match self.0.get(port) {
            Some(Data::Folder(folder)) => Ok(folder),
            _ => Err(absent(port, "folder")),
        }
    }
}

fn absent(port: &str, kind: &str) -> Error {
    Error::system(format!("port `{port}` holds no {kind}"))
}
