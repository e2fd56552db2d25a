//! Runs stages as the engine does, and opens the public data sets. Other crates' tests share it.
#![allow(dead_code)]

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
};

use serde_json::Value;
use termflow_api::{
    Configured, Context, Error, Event, InputKind, Inputs, OutputKind, Outputs, Result, SourceFile,
    StageType, Table, schema::Span,
};

pub struct Task {
    pub stage: Box<dyn Configured>,
    notes: Arc<Mutex<Vec<String>>>,
}

impl Task {
    pub fn new(stages: Vec<StageType>, name: &str, parameters: Value) -> Result<Self> {
        let stage = stages.iter().find(|stage| stage.name == name).unwrap();
        let stage = (stage.configure)(parameters)?;
        stage.signature()?;
        Ok(Self { stage, notes: Arc::default() })
    }

    pub fn notes(&self) -> Vec<String> {
        self.notes.lock().unwrap().clone()
    }

    /// Passes only the declared columns in, and checks those that come out.
    pub fn run(&self, inputs: &Inputs) -> Result<Outputs> {
        let signature = self.stage.signature()?;
        let mut declared = inputs.clone();
        for port in signature.inputs.iter().filter(|port| inputs.has(port.name)) {
            if let InputKind::Table(fields) = &port.kind {
                let table = inputs.table(port.name)?;
                let columns = fields
                    .iter()
                    .map(|field| (field.name(), table.array(field.name()).unwrap().clone()));
                declared = declared.with(port.name, Table::new(columns)?);
            }
        }

        let notes = self.notes.clone();
        let context = Context::new(PathBuf::new(), PathBuf::new(), move |event| {
            if let Event::Note(note) = event {
                notes.lock().unwrap().push(note);
            }
        });
        let outputs = self.stage.run(&declared, &context)?;
        for port in signature.outputs.iter().filter(|port| port.kind != OutputKind::File) {
            let found: Vec<_> =
                outputs.table(port.name)?.fields().iter().map(|field| (**field).clone()).collect();
            match &port.kind {
                OutputKind::Table(fields) | OutputKind::Layer { adds: fields, .. } => {
                    assert_eq!(&found, fields)
                }
                OutputKind::Rows { adds, .. } => assert!(found.ends_with(adds)),
                _ => {}
            }
        }
        Ok(outputs)
    }

    /// Selects files by `document_of`, and reads them in chunks.
    pub fn read(&self, files: &[SourceFile]) -> Result<Outputs> {
        let mut documents: BTreeMap<String, Vec<SourceFile>> = BTreeMap::new();
        for file in files {
            if let Some(document) = self.stage.document_of(&file.name) {
                documents.entry(document).or_default().push(file.clone());
            }
        }
        let documents: Vec<_> = documents.into_values().collect();
        let chunks = documents
            .chunks(16)
            .map(|chunk| self.run(&Inputs::new().with("files", chunk.concat())));
        let chunks = chunks.collect::<Result<Vec<_>>>()?;
        let mut outputs = Outputs::new();
        for port in self.stage.signature()?.outputs {
            let tables: Vec<Table> =
                chunks.iter().map(|chunk| chunk.table(port.name).unwrap().clone()).collect();
            outputs = outputs.with(port.name, Table::concat(&tables)?);
        }
        Ok(outputs)
    }
}

pub fn reader(name: &str, parameters: Value) -> Task {
    Task::new(termflow_corpus::stages(), name, parameters).unwrap()
}

pub fn corpus_of(name: &str, parameters: Value, files: &[SourceFile]) -> Table {
    reader(name, parameters).read(files).unwrap().table("corpus").unwrap().clone()
}

pub fn span(start: usize, end: usize, label: &str) -> Span {
    Span { start, end, label: label.to_owned() }
}

pub fn strings(cells: &[&str]) -> Vec<String> {
    cells.iter().map(|&cell| cell.to_owned()).collect()
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, start: &str) {
    let error = result.err().unwrap();
    assert!(error.to_string().starts_with(start), "{error}");
    assert!(error.hint.is_some(), "no hint for: {error}");
}

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

/// The wanted files of a data set, or `None` if its archive is absent.
pub fn data_set(name: &str, wanted: impl Fn(&str) -> bool) -> Option<Vec<SourceFile>> {
    let path = format!("../shared/data/{name}.tar.xz");
    let Ok(archive) = File::open(repository().join(&path)) else {
        // The harness would hide what `println!` prints.
        let note = format!("left out: a test that reads {path}\n");
        std::io::Write::write_all(&mut std::io::stderr(), note.as_bytes()).unwrap();
        return None;
    };
    let mut files = Vec::new();
    for entry in tar::Archive::new(liblzma::read::XzDecoder::new(archive)).entries().unwrap() {
        let mut entry = entry.unwrap();
        let path = entry.path().unwrap().to_str().unwrap().to_owned();
        let inner = path.split_once('/').map_or("", |(_, inner)| inner);
        if entry.header().entry_type().is_file() && wanted(inner) {
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes).unwrap();
            files.push(SourceFile::new(inner, bytes));
        }
    }
    Some(files)
}

pub fn named(files: &[SourceFile], part: &str) -> Vec<SourceFile> {
    files.iter().filter(|file| file.name.contains(part)).cloned().collect()
}
