//! Agreement with transformers and PyTorch, whose results `fixtures/generate.py` wrote down.

use std::fs;

use serde::Deserialize;
use serde_json::Value;
use termflow_neural::{backend::Backend, inspect};

use super::support::*;

type Triple = (usize, usize, String);

#[derive(Deserialize)]
struct Given {
    sentences: Vec<Vec<String>>,
    training: Vec<(Vec<String>, Vec<Triple>)>,
    settings: Value,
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

/// The greatest differences from PyTorch: in a step's loss, and in a trained weight.
pub fn training_differences(backend: &dyn Backend) -> (f32, f32) {
    let Given { training, settings, .. } = given();
    let spans = |spans: Vec<Triple>| spans.iter().map(|at| span(at.0, at.1, &at.2)).collect();
    let train = corpus(training.into_iter().map(|(words, at)| (words, spans(at))).collect());
    let task = Task::new();
    let outputs = task.train_on(backend, settings, &training_inputs(train)).unwrap();

    let mut expected = tensors(&fixture("expected/trained.safetensors"));
    let losses: Vec<f64> = outputs.table("history").unwrap().get_named("loss").unwrap();
    let losses: Vec<f32> = losses.into_iter().map(|loss| loss as f32).collect();
    let in_loss = greatest_difference(&losses, &expected.remove("loss").unwrap());

    let trained = tensors(&outputs.folder("model").unwrap().join("model.safetensors"));
    assert!(trained.keys().eq(expected.keys()));
    // Softmax ignores a key's bias, so its gradient is rounding noise, which Adam magnifies.
    let compared = expected.iter().filter(|(name, _)| !name.ends_with("key.bias"));
    let differences = compared.map(|(name, values)| greatest_difference(&trained[name], values));
    (in_loss, differences.max_by(f32::total_cmp).unwrap())
}

pub fn assert_training_matches(backend: &dyn Backend) {
    let (in_loss, in_weights) = training_differences(backend);
    // A weight moves by about 4e-3 a step.
    assert!(in_loss < 1e-5 && in_weights < 2e-5, "{in_loss} {in_weights}");
}

#[test]
fn pieces_and_hidden_states_match_transformers() {
    assert_hidden_states_match(&crate::backend(), 1e-4);
}

#[test]
fn training_matches_pytorch() {
    assert_training_matches(&crate::backend());
}
