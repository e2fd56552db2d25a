//! Agreement with transformers and PyTorch, whose results `fixtures/generate.py` wrote down.

use std::fs;

use serde::Deserialize;
use serde_json::Value;
use termflow_api::{
    Table,
    schema::{EDGES, LINKS, SPANS, TOKENS},
    table,
};
use termflow_neural::{backend::Backend, inspect};

use super::support::*;

type Triple = (usize, usize, String);

#[derive(Deserialize)]
struct Given {
    sentences: Vec<Vec<String>>,
    training: Vec<Sentence>,
    unlabelled: Vec<Sentence>,
    settings: Value,
}

#[derive(Deserialize)]
struct Sentence {
    words: Vec<String>,
    spans: Vec<Triple>,
    edges: Vec<Triple>,
    links: Vec<Triple>,
}

fn table_of(sentences: &[Sentence]) -> Table {
    let spans = |one: &Sentence| one.spans.iter().map(|at| span(at.0, at.1, &at.2)).collect();
    let edges = |all: &[Triple]| all.iter().map(|at| edge(at.0, at.1, &at.2)).collect();
    table![
        TOKENS => sentences.iter().map(|one| one.words.clone()).collect(),
        SPANS => sentences.iter().map(spans).collect(),
        EDGES => sentences.iter().map(|one| edges(&one.edges)).collect(),
        LINKS => sentences.iter().map(|one| edges(&one.links)).collect(),
    ]
    .unwrap()
}

fn given() -> Given {
    serde_json::from_slice(&fs::read(fixture("expected/inputs.json")).unwrap()).unwrap()
}

pub fn assert_hidden_states_match(backend: &dyn Backend, tolerance: f32) {
    for family in ["bert", "distilbert", "roberta", "xlm-roberta", "camembert"] {
        let expected = tensors(&fixture(&format!("expected/{family}.safetensors")));
        let encoded = inspect::encode(&fixture(family), &given().sentences, backend).unwrap();
        let pieces: Vec<u32> = expected["pieces"].iter().map(|&piece| piece as u32).collect();
        assert_eq!(encoded.pieces, pieces, "{family}");
        let difference = greatest_difference(&encoded.hidden_states, &expected["hidden_states"]);
        assert!(difference < tolerance, "{family}: {difference}");
    }
}

/// The greatest differences from PyTorch: in a step's loss, and in a trained weight. The `composed`
/// recipe has the syntax head, both auxiliary tasks and unlabelled sentences.
pub fn training_differences(backend: &dyn Backend, recipe: &str) -> (f32, f32) {
    let Given { training, unlabelled, settings, .. } = given();
    let mut inputs = training_inputs(table_of(&training));
    if recipe == "composed" {
        inputs = inputs.with("unlabelled", table_of(&unlabelled));
    }
    let task = Task::new();
    let outputs = task.train_on(backend, settings[recipe].clone(), &inputs).unwrap();

    let mut expected = tensors(&fixture(&format!("expected/{recipe}.safetensors")));
    let losses: Vec<f64> = outputs.table("history").unwrap().get_named("loss").unwrap();
    let losses: Vec<f32> = losses.into_iter().map(|loss| loss as f32).collect();
    let in_loss = greatest_difference(&losses, &expected.remove("loss").unwrap());

    let trained = inspect::weights(outputs.folder("model").unwrap(), backend).unwrap();
    assert!(trained.keys().eq(expected.keys()));
    // Softmax ignores a key's bias, so its gradient is rounding noise, which Adam magnifies.
    let compared = expected.iter().filter(|(name, _)| !name.ends_with("key.bias"));
    let differences = compared.map(|(name, values)| greatest_difference(&trained[name], values));
    (in_loss, differences.max_by(f32::total_cmp).unwrap())
}

pub fn assert_training_matches(backend: &dyn Backend) {
    // A weight moves by about 4e-3 a step.
    for (recipe, tolerance) in [("plain", 2e-5), ("composed", 2e-4)] {
        let (in_loss, in_weights) = training_differences(backend, recipe);
        assert!(
            in_loss < tolerance / 2.0 && in_weights < tolerance,
            "{recipe}: {in_loss} {in_weights}"
        );
    }
}

#[test]
fn pieces_and_hidden_states_match_transformers() {
    assert_hidden_states_match(&crate::backend(), 1e-4);
}

#[test]
fn training_matches_pytorch() {
    assert_training_matches(&crate::backend());
}
