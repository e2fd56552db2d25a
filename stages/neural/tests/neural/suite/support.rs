use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex},
    time::Duration,
};

use safetensors::SafeTensors;
use serde_json::{Value, json};
use tempfile::TempDir;
use termflow_api::{
    Context, Event, Inputs, Outputs, Result, Table,
    schema::{DOMAIN, Edge, LANG, OFFSETS, Offset, PREDICTED, SPANS, Span, TEXT, TOKENS},
    table,
};
use termflow_neural::{Predict, Seed, Train, backend::Backend};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../neural/tests/fixtures").join(name)
}

pub fn tensors(path: &Path) -> BTreeMap<String, Vec<f32>> {
    let bytes = fs::read(path).unwrap();
    let floats = |data: &[u8]| data.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let file = SafeTensors::deserialize(&bytes).unwrap();
    file.iter().map(|(name, tensor)| (name.to_owned(), floats(tensor.data()))).collect()
}

/// NaN if either side has one.
pub fn greatest_difference(left: &[f32], right: &[f32]) -> f32 {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap()
}

pub fn span(start: usize, end: usize, label: &str) -> Span {
    Span { start, end, label: label.to_owned() }
}

/// A root is its own head.
pub fn edge(head: usize, dependent: usize, label: &str) -> Edge {
    Edge { head: (head != dependent).then_some(head), dependent, label: label.to_owned() }
}

pub fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

pub fn corpus(sentences: Vec<(Vec<String>, Vec<Span>)>) -> Table {
    let (tokens, spans): (Vec<Vec<String>>, _) = sentences.into_iter().unzip();
    let offsets = |words: &Vec<String>| {
        let mut next = 0;
        let offset = |word: &String| {
            let start = next;
            next += word.chars().count() + 1;
            Offset { start, end: next - 1 }
        };
        words.iter().map(offset).collect()
    };
    table![
        TEXT => tokens.iter().map(|words| words.join(" ")).collect(),
        OFFSETS => tokens.iter().map(offsets).collect(),
        LANG => vec!["en".to_owned(); tokens.len()],
        DOMAIN => vec!["toy".to_owned(); tokens.len()],
        TOKENS => tokens,
        SPANS => spans,
    ]
    .unwrap()
}

/// Sentences in which `wind turbine` and `Rotors` are things, and `heart` is an organ.
pub fn toy_corpus(sentences: usize, phrases: usize, seed: u64) -> Table {
    let choices = [
        ("wind turbine", "thing"),
        ("Rotors", "thing"),
        ("heart", "organ"),
        ("the", ""),
        ("is very", ""),
        ("good", ""),
        ("and", ""),
    ];
    let sentence = |index: usize| {
        let (mut tokens, mut spans) = (Vec::new(), Vec::new());
        for phrase in 0..phrases + index % 3 {
            let draw = Seed(seed).child(index).child(phrase).0 as usize;
            let (text, label) = choices[draw % choices.len()];
            let start = tokens.len();
            tokens.extend(words(text));
            spans.extend((!label.is_empty()).then(|| span(start, tokens.len(), label)));
        }
        (tokens, spans)
    };
    corpus((0..sentences).map(sentence).collect())
}

pub fn toy_settings() -> Value {
    json!({"epochs": 6, "batch_size": 8, "learning_rate": 0.01, "head_learning_rate": 0.02})
}

pub fn with(mut settings: Value, changes: Value) -> Value {
    settings.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    settings
}

pub fn training_inputs(train: Table) -> Inputs {
    Inputs::new().with("encoder", fixture("bert")).with("train", train)
}

pub fn predicted_spans(outputs: &Outputs) -> Vec<Vec<Span>> {
    let sentences = outputs.table("corpus").unwrap().get(PREDICTED).unwrap().into_iter();
    sentences
        .map(|found| found.iter().map(|at| span(at.start, at.end, &at.label)).collect())
        .collect()
}

/// The folders of one task, and what it has reported.
pub struct Task {
    pub folder: TempDir,
    pub events: Arc<Mutex<Vec<Event>>>,
    pub checkpoint_interval: Duration,
    /// The step after which the task dies.
    pub crash_at: Option<u64>,
}

impl Task {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            events: Arc::default(),
            checkpoint_interval: Duration::MAX,
            crash_at: None,
        }
    }

    pub fn checkpoints(&self) -> PathBuf {
        self.folder.path().join("checkpoints")
    }

    pub fn context(&self) -> Context {
        let (events, crash_at) = (self.events.clone(), self.crash_at);
        Context::new(self.folder.path().join("scratch"), self.checkpoints(), move |event| {
            if matches!(&event, Event::Progress(progress) if Some(progress.step) == crash_at) {
                std::panic::resume_unwind(Box::new("a crash"));
            }
            events.lock().unwrap().push(event);
        })
    }

    pub fn notes(&self) -> String {
        let note = |event: &Event| match event {
            Event::Note(note) => format!("{note}\n"),
            Event::Progress(_) => String::new(),
        };
        self.events.lock().unwrap().iter().map(note).collect()
    }

    pub fn train(&self, settings: Value, inputs: &Inputs) -> Result<Outputs> {
        self.train_on(&crate::backend(), settings, inputs)
    }

    pub fn train_on(&self, on: &dyn Backend, settings: Value, inputs: &Inputs) -> Result<Outputs> {
        let stage: Train = serde_json::from_value(with(settings, json!({"encoder": ""}))).unwrap();
        stage.run_on(on, self.checkpoint_interval, inputs, &self.context())
    }

    pub fn predict(&self, settings: Value, model: &Path, corpus: &Table) -> Result<Outputs> {
        self.predict_on(&crate::backend(), settings, model, corpus)
    }

    pub fn predict_on(
        &self,
        on: &dyn Backend,
        settings: Value,
        model: &Path,
        corpus: &Table,
    ) -> Result<Outputs> {
        let stage: Predict = serde_json::from_value(settings).unwrap();
        let inputs = Inputs::new().with("model", model.to_owned()).with("corpus", corpus.clone());
        stage.run_on(on, &inputs, &self.context())
    }
}
