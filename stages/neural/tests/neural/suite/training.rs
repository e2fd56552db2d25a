use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    time::Duration,
};

use serde_json::{Value, json};
use termflow_api::{
    Event, Inputs, Outputs, Table,
    schema::{EDGES, SPANS, TOKENS},
    table,
};
use termflow_neural::{backend::Backend, inspect};

use super::support::*;

fn weights(outputs: &Outputs) -> Vec<u8> {
    fs::read(outputs.folder("model").unwrap().join("trained.safetensors")).unwrap()
}

fn result(task: &Task, settings: Value, inputs: &Inputs) -> (Vec<u8>, Table) {
    let outputs = task.train(settings, inputs).unwrap();
    (weights(&outputs), outputs.table("history").unwrap().clone())
}

/// Its labels contradict the toy corpus, so the more a model learns, the worse it scores.
fn contrary_dev() -> Table {
    let wrong = |text| (words(text), vec![span(0, 1, "organ"), span(1, 2, "thing")]);
    corpus(["the good", "and the", "good and", "is very", "food price"].map(wrong).into())
}

pub fn assert_learns_the_toy_task(backend: &dyn Backend) {
    let (task, unseen) = (Task::new(), toy_corpus(20, 4, 3));
    let inputs = training_inputs(toy_corpus(80, 4, 1)).with("dev", toy_corpus(20, 4, 2));
    let outputs = task.train_on(backend, toy_settings(), &inputs).unwrap();
    let f1: Vec<f64> = outputs.table("history").unwrap().get_named("f1").unwrap();
    assert_eq!(f1.last(), Some(&100.0), "{f1:?}");
    let model = outputs.folder("model").unwrap();
    let predicted = task.predict_on(backend, json!({}), model, &unseen).unwrap();
    assert_eq!(predicted_spans(&predicted), unseen.get(SPANS).unwrap());
}

#[test]
fn learns_a_toy_task() {
    assert_learns_the_toy_task(&crate::backend());
}

#[test]
fn reports_each_step_and_epoch_and_keeps_the_last_without_dev() {
    let task = Task::new();
    let settings = with(toy_settings(), json!({"epochs": 2}));
    let (_, history) = result(&task, settings, &training_inputs(toy_corpus(20, 3, 1)));
    let columns: Vec<&str> = history.columns().map(|(name, _)| name).collect();
    assert_eq!(columns, ["epoch", "loss", "precision", "recall", "f1", "chosen"]);
    assert_eq!(history.get_named::<bool>("chosen").unwrap(), [false, true]);
    assert_eq!(history.get_named::<Option<f64>>("f1").unwrap(), [None, None]);
    let step = |event: &Event| match event {
        Event::Progress(progress) => format!("{}/{}", progress.step, progress.steps),
        Event::Note(note) => note[..7].to_owned(),
    };
    let events: Vec<String> = task.events.lock().unwrap().iter().map(step).collect();
    assert_eq!(events, ["1/6", "2/6", "3/6", "epoch 1", "4/6", "5/6", "6/6", "epoch 2"]);
}

#[test]
fn the_seed_alone_decides_the_result() {
    let inputs = training_inputs(toy_corpus(20, 4, 1));
    let run = |seed| result(&Task::new(), with(toy_settings(), json!({"seed": seed})), &inputs);
    assert!(run(1) == run(1));
    assert!(run(1).0 != run(2).0);
}

#[test]
fn the_saved_model_is_the_best_on_dev() {
    let (task, dev) = (Task::new(), contrary_dev());
    let inputs = training_inputs(toy_corpus(16, 4, 1)).with("dev", dev.clone());
    let outputs = task.train(with(toy_settings(), json!({"epochs": 12})), &inputs).unwrap();
    let history = outputs.table("history").unwrap();
    let chosen = history.get_named::<bool>("chosen").unwrap().iter().position(|&is| is).unwrap();
    let f1: Vec<f64> = history.get_named("f1").unwrap();
    assert!(f1[chosen] > f1[11] && f1.iter().all(|&other| other <= f1[chosen]), "{f1:?}");

    let predicted = task.predict(json!({}), outputs.folder("model").unwrap(), &dev).unwrap();
    let (found, gold) = (predicted_spans(&predicted), dev.get(SPANS).unwrap());
    let correct = found.concat().iter().filter(|span| gold[0].contains(span)).count();
    assert_eq!(200.0 * correct as f64 / (found.concat().len() + 10) as f64, f1[chosen]);
}

#[test]
fn a_resumed_run_equals_an_uninterrupted_one() {
    let inputs = training_inputs(toy_corpus(16, 4, 1)).with("dev", contrary_dev());
    let expected = result(&Task::new(), toy_settings(), &inputs);
    // Within the first epoch, at its end, after the best epoch, at the very end, and torn.
    for (step, torn) in [(1, false), (2, false), (11, false), (12, false), (5, true)] {
        let mut task =
            Task { checkpoint_interval: Duration::ZERO, crash_at: Some(step), ..Task::new() };
        assert!(catch_unwind(AssertUnwindSafe(|| task.train(toy_settings(), &inputs))).is_err());
        if torn {
            let path = task.checkpoints().join("checkpoint");
            let mut bytes = fs::read(&path).unwrap();
            bytes[5000] ^= 1;
            fs::write(path, bytes).unwrap();
        }
        (task.crash_at, task.checkpoint_interval) = (None, Duration::MAX);
        assert!(result(&task, toy_settings(), &inputs) == expected, "step {step}");
        let note = if torn { "damaged".to_owned() } else { format!("at step {step} of 12") };
        assert!(task.notes().contains(&note), "{}", task.notes());
    }
}

fn losses(on: &dyn Backend, settings: Value, train: Table) -> Vec<f64> {
    let outputs = Task::new().train_on(on, settings, &training_inputs(train)).unwrap();
    outputs.table("history").unwrap().get_named("loss").unwrap()
}

pub fn assert_passes_add_up(backend: &dyn Backend, tolerance: f64) {
    // Copies of a batch leave its mean loss and gradient as they are.
    let few = toy_corpus(6, 12, 1);
    let many = Table::concat(&vec![few.clone(); 40]).unwrap();
    let settings = with(toy_settings(), json!({"epochs": 3, "batch_size": 240, "dropout": 0.0}));
    let [few, many] = [few, many].map(|train| losses(backend, settings.clone(), train));
    assert!(few.iter().zip(&many).all(|(a, b)| (a - b).abs() < tolerance), "{few:?} {many:?}");
}

#[test]
fn a_batch_too_large_for_one_pass_gives_the_same_step() {
    assert_passes_add_up(&crate::backend(), 1e-4);
}

pub fn assert_learns_around_an_empty_batch(backend: &dyn Backend) {
    let train = table![
        TOKENS => vec![words("the food is good"), words("the price")],
        EDGES => vec![[1, 3, 3, 3].into_iter().zip(0..).map(|(head, word)| edge(head, word, "a")).collect(), vec![]],
    ];
    let settings = json!({"heads": ["parse"], "epochs": 6, "batch_size": 1, "dropout": 0.0});
    let losses = losses(backend, settings, train.unwrap());
    assert!(losses[5] < losses[0], "{losses:?}");
}

#[test]
fn a_batch_with_nothing_to_learn_does_no_harm() {
    assert_learns_around_an_empty_batch(&crate::backend());
}

#[test]
fn overlapping_spans_are_counted_and_the_longer_is_learnt() {
    let run = |spans| {
        let task = Task::new();
        let inputs = training_inputs(corpus(vec![(words("the wind turbine"), spans)]));
        (result(&task, toy_settings(), &inputs).0, task.notes())
    };
    let (clean, _) = run(vec![span(1, 3, "a")]);
    let (nested, notes) = run(vec![span(2, 3, "a"), span(1, 3, "a"), span(1, 3, "a")]);
    assert!(nested == clean);
    assert!(notes.contains("overlaps a longer or earlier one: 1\n"), "{notes}");
}

#[test]
fn a_trained_model_can_be_the_next_encoder() {
    let (first, inputs) = (Task::new(), training_inputs(toy_corpus(16, 4, 1)));
    let trained = first.train(toy_settings(), &inputs).unwrap();
    // Other words, so that the first training's embeddings must be carried over unseen.
    let inputs = training_inputs(corpus(vec![(words("food price"), vec![span(0, 1, "a")])]));
    let inputs = inputs.with("encoder", trained.folder("model").unwrap().to_owned());
    let second = Task::new();
    let again = second.train(with(toy_settings(), json!({"learning_rate": 0})), &inputs).unwrap();
    let [before, after] = [&trained, &again].map(|outputs| {
        let mut all =
            inspect::weights(outputs.folder("model").unwrap(), &crate::backend()).unwrap();
        all.retain(|name, _| !name.starts_with("tags"));
        all
    });
    assert!(before == after);
}
