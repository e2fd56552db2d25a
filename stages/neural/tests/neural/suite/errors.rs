use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;
use termflow_api::{ErrorKind, Outputs, Result};

use super::support::*;

#[track_caller]
fn assert_refused(result: Result<Outputs>, expected: &str) {
    let error = result.unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[test]
fn bad_parameters_are_named_before_anything_runs() {
    for (stage, name, value) in [
        ("train", "epochs", json!(0)),
        ("train", "batch_size", json!(0)),
        ("train", "learning_rate", json!(-1)),
        ("train", "warmup", json!(100)),
        ("train", "dropout", json!(1)),
        ("train", "max_length", json!(2)),
        ("train", "dev_metric", json!("loss")),
        ("train", "heads", json!([])),
        ("train", "heads", json!(["tags", "tags"])),
        ("train", "heads", json!(["pairs", "tags"])),
        ("train", "heads", json!(["link_label", "tags"])),
        ("train", "max_words", json!(0)),
        ("predict", "labels", json!([])),
        ("predict", "head", json!("pos")),
        ("predict", "threshold", json!(50)),
        ("tags.combine", "consistency", json!(2)),
        ("tags.combine", "bias", json!({"a": 1e9})),
        ("tags.combine", "reach", json!({"a": -1})),
    ] {
        let stage = termflow_neural::stages().into_iter().find(|one| one.name == stage).unwrap();
        let signature = |settings| (stage.configure)(settings)?.signature();
        let example: Value = serde_json::from_str(stage.example).unwrap();
        signature(example.clone()).unwrap();
        let error = signature(with(example, json!({name: value}))).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Parameter(name.to_owned()));
    }
}

#[test]
fn unusable_training_data_is_refused() {
    let good = || training_inputs(toy_corpus(8, 3, 1));
    let one = |spans| corpus(vec![(words("the rotor"), spans)]);
    for (port, table, expected) in [
        ("train", corpus(Vec::new()), "`train` has no sentences"),
        ("dev", corpus(Vec::new()), "`dev` has no sentences"),
        ("train", one(Vec::new()), "no sentence of `train` has any `spans`"),
        ("train", one(vec![span(1, 3, "a")]), "`train`, row 1: the span 1..3 does not fit"),
        ("dev", one(vec![span(1, 1, "a")]), "`dev`, row 1: the span 1..1 does not fit"),
    ] {
        assert_refused(Task::new().train(json!({}), &good().with(port, table)), expected);
    }
    assert_refused(Task::new().train(json!({"max_length": 65}), &good()), "at most 64 pieces");
    let diverged = Task::new().train(json!({"learning_rate": 1e30}), &good());
    assert_refused(diverged, "hint: lower `learning_rate`");
}

#[test]
fn declared_labels_need_no_span_in_train() {
    let unmarked = || corpus(vec![(words("the rotor"), Vec::new())]);
    let (task, declared) = (Task::new(), json!({"tag_labels": ["b", "a"]}));
    let trained = task.train(declared.clone(), &training_inputs(unmarked())).unwrap();
    let description = fs::read(trained.folder("model").unwrap().join("tagger.json")).unwrap();
    let description: Value = serde_json::from_slice(&description).unwrap();
    assert_eq!(description["heads"][0]["labels"], json!(["a", "b"]));

    let inputs = training_inputs(unmarked()).with("dev", unmarked());
    assert_refused(Task::new().train(declared, &inputs), "no sentence of `dev` has any `spans`");
    let crf = json!({"tag_labels": ["a"], "heads": ["crf"]});
    assert_refused(Task::new().train(crf, &inputs), "unless there is a `tags` head");
}

#[test]
fn unusable_checkpoints_are_refused() {
    let original = |name| fs::read(fixture("bert").join(name)).unwrap();
    let config = |changes| {
        let config = serde_json::from_slice(&original("config.json")).unwrap();
        ("config.json", with(config, changes).to_string().into_bytes())
    };
    let foreign_tokenizer = fs::read(fixture("roberta/tokenizer.json")).unwrap();
    for ((file, bytes), expected) in [
        (config(json!({"model_type": "gpt2"})), "the model type `gpt2` is not supported"),
        (config(json!({"hidden_act": "relu"})), "the activation `relu` is not supported"),
        (config(json!({"position_embedding_type": "relative_key"})), "`relative_key` is not"),
        (config(json!({"num_attention_heads": 3})), "not a multiple"),
        (
            config(json!({"num_hidden_layers": 3})),
            "layer.2.attention.self.query.weight` is missing",
        ),
        (config(json!({"intermediate_size": 32})), "has the shape [24, 16], not [32, 16]"),
        (("tokenizer.json", b"{".to_vec()), "this tokenizer cannot be used"),
        (("tokenizer.json", foreign_tokenizer), "tokenizer.json must belong to these weights"),
        (("model.safetensors", original("model.safetensors")[..9000].to_vec()), "not a complete"),
        (("model.safetensors", Vec::new()), "not a complete"),
    ] {
        let encoder = TempDir::new().unwrap();
        for name in ["config.json", "tokenizer.json", "model.safetensors"] {
            fs::write(encoder.path().join(name), original(name)).unwrap();
        }
        fs::write(encoder.path().join(file), bytes).unwrap();
        let inputs =
            training_inputs(toy_corpus(8, 3, 1)).with("encoder", encoder.path().to_owned());
        assert_refused(Task::new().train(json!({}), &inputs), expected);
    }
}

#[test]
fn predict_refuses_a_later_format_and_an_untrained_encoder() {
    let (task, table) = (Task::new(), toy_corpus(8, 3, 1));
    let trained = task.train(json!({}), &training_inputs(table.clone())).unwrap();
    let model = trained.folder("model").unwrap();
    fs::write(model.join("tagger.json"), r#"{"format_version": 2}"#).unwrap();
    assert_refused(task.predict(json!({}), model, &table), "has format version 2");
    assert_refused(task.predict(json!({}), &fixture("bert"), &table), "the output of `train`");
}
