//! Each head learns a toy task whose answers follow from a rule.

use serde_json::{Value, json};
use termflow_api::{
    Inputs, Outputs, Stage, Table,
    schema::{EDGES, MATCHES, POS, PREDICTED, SPANS, Span, TOKENS},
    table,
};
use termflow_neural::{Combine, PredictParse, PredictPos, Seed, backend::Backend, inspect};

use super::support::*;

/// The toy corpus, in which `turbine` is also a thing within `wind turbine`.
fn nested(sentences: usize, seed: u64) -> Table {
    let corpus = toy_corpus(sentences, 3, seed);
    let with_inner = |outer: Span| {
        let inner =
            (outer.end - outer.start == 2).then(|| span(outer.start + 1, outer.end, "thing"));
        std::iter::once(outer).chain(inner)
    };
    let spans = corpus.get(SPANS).unwrap().into_iter();
    let matches = spans.map(|all| all.into_iter().flat_map(with_inner).collect()).collect();
    corpus.join(&table![MATCHES => matches].unwrap()).unwrap()
}

/// A noun, a verb and a noun. Each noun may have an adjective before it.
fn parsed(sentences: usize, seed: u64) -> Table {
    let (mut tokens, mut tags, mut trees) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..sentences {
        let draw = |branch| (Seed(seed).child(index).child(branch).0 % 2) as usize;
        let verb = 1 + draw(0);
        let mut rows = vec![
            (["food", "service"][draw(2)], "NOUN", verb, "subject"),
            ("is", "VERB", verb, "root"),
        ];
        rows.splice(0..0, (verb == 2).then_some(("good", "ADJ", 1, "modifier")));
        rows.extend((draw(1) == 1).then_some(("bad", "ADJ", verb + 2, "modifier")));
        rows.push((["life", "price"][draw(3)], "NOUN", verb, "object"));
        tokens.push(rows.iter().map(|row| row.0.to_owned()).collect());
        tags.push(rows.iter().map(|row| row.1.to_owned()).collect());
        trees.push(rows.iter().enumerate().map(|(word, row)| edge(row.2, word, row.3)).collect());
    }
    table![TOKENS => tokens, POS => tags, EDGES => trees].unwrap()
}

fn trained(task: &Task, on: &dyn Backend, changes: Value, inputs: &Inputs) -> Outputs {
    let settings = with(with(toy_settings(), json!({"dropout": 0.0})), changes);
    task.train_on(on, settings, inputs).unwrap()
}

pub fn assert_ngram_heads_find_nested_terms(on: &dyn Backend) {
    let unseen = nested(10, 3);
    let inputs = training_inputs(nested(80, 1)).with("dev", nested(20, 2));
    let task = Task::new();
    let outputs = trained(&task, on, json!({"heads": ["spans", "tags"], "max_words": 3}), &inputs);
    for (head, gold) in [("spans", MATCHES), ("tags", SPANS)] {
        let settings = json!({"head": head, "threshold": 0.5});
        let found = task.predict_on(on, settings, outputs.folder("model").unwrap(), &unseen);
        assert_eq!(predicted_spans(&found.unwrap()), unseen.get(gold).unwrap(), "{head}");
    }

    let task = Task::new();
    let inputs = training_inputs(nested(80, 1));
    let outputs = trained(&task, on, json!({"heads": ["pairs"], "max_words": 2}), &inputs);
    let found = task.predict_on(on, json!({}), outputs.folder("model").unwrap(), &unseen).unwrap();
    let (found, gold) = (predicted_spans(&found), unseen.get(MATCHES).unwrap());
    let right = found
        .iter()
        .zip(&gold)
        .flat_map(|(found, gold)| found.iter().filter(|one| gold.contains(one)));
    let f1 = 2.0 * right.count() as f64 / (found.concat().len() + gold.concat().len()) as f64;
    assert!(f1 > 0.9, "{f1}");
}

/// `rotor` is a span only between `the` and `is`, which embeddings alone cannot tell.
pub fn assert_the_lstm_reads_both_ways(on: &dyn Backend) {
    let sentence = |index: usize| {
        let [before, after] = [["the", "a"][index % 2], ["is", "was"][index / 2 % 2]];
        let start = index / 4 % 3;
        let text =
            format!("{}{before} rotor {after}{}", "and ".repeat(start), " good".repeat(index / 12));
        (
            words(&text),
            Vec::from_iter(index.is_multiple_of(4).then(|| span(start + 1, start + 2, "a"))),
        )
    };
    let table = corpus((0..24).map(sentence).collect());
    for encoder_use in ["none", "frozen"] {
        let task = Task::new();
        let settings = json!({"heads": ["crf"], "encoder_use": encoder_use, "epochs": 25, "head_learning_rate": 0.01});
        let outputs = trained(&task, on, settings, &training_inputs(table.clone()));
        let found = task.predict_on(on, json!({}), outputs.folder("model").unwrap(), &table);
        assert_eq!(predicted_spans(&found.unwrap()), table.get(SPANS).unwrap(), "{encoder_use}");
    }
}

pub fn assert_words_get_tags_and_trees(on: &dyn Backend) {
    let (task, unseen) = (Task::new(), parsed(12, 2));
    let inputs = training_inputs(parsed(48, 1)).with("dev", parsed(8, 3));
    let outputs = trained(
        &task,
        on,
        json!({"heads": ["parse", "pos"], "head_learning_rate": 0.004}),
        &inputs,
    );
    let scores: Vec<f64> = outputs.table("history").unwrap().get_named("f1").unwrap();
    assert_eq!(scores.last(), Some(&100.0));
    let inputs = Inputs::new().with("model", outputs.folder("model").unwrap().to_owned());
    let inputs = inputs.with("corpus", unseen.clone());
    let tagged = PredictPos::run_on(on, &inputs, &task.context()).unwrap();
    assert_eq!(tagged.table("corpus").unwrap().get(POS), unseen.get(POS));
    let trees = PredictParse::run_on(on, &inputs, &task.context()).unwrap();
    assert_eq!(trees.table("corpus").unwrap().get(EDGES), unseen.get(EDGES));

    let refusal =
        task.predict_on(on, json!({}), inputs.folder("model").unwrap(), &unseen).unwrap_err();
    assert_eq!(refusal.hint.unwrap(), "it was trained with `heads: [parse, pos]`");
}

#[test]
fn ngram_heads_find_nested_terms() {
    assert_ngram_heads_find_nested_terms(&crate::backend());
}

#[test]
fn the_lstm_reads_both_ways() {
    assert_the_lstm_reads_both_ways(&crate::backend());
}

#[test]
fn words_get_tags_and_trees() {
    assert_words_get_tags_and_trees(&crate::backend());
}

#[test]
fn masked_words_teach_the_mask_and_not_their_own_embedding() {
    let (task, on) = (Task::new(), &crate::backend());
    let inputs = training_inputs(corpus(vec![(words("the heart"), vec![span(1, 2, "a")])]));
    let outputs = trained(&task, on, json!({"mask_spans": 1, "weight_decay": 0}), &inputs);
    let name = "embeddings.word_embeddings.weight";
    let after = &inspect::weights(outputs.folder("model").unwrap(), on).unwrap()[name];
    let before = &tensors(&fixture("bert/model.safetensors"))[&format!("bert.{name}")];
    let rows = before.chunks(16).zip(after.chunks(16)).enumerate();
    let changed: Vec<u32> = rows.filter(|(_, (a, b))| a != b).map(|(row, _)| row as u32).collect();
    let the = inspect::encode(&fixture("bert"), &[words("the")], on).unwrap().pieces[1];
    // [CLS], [SEP] and [MASK].
    assert_eq!(changed, [2, 3, 4, the]);
}

#[test]
fn combining_one_model_changes_nothing_until_a_bias_does() {
    let (task, table) = (Task::new(), toy_corpus(16, 4, 1));
    let outputs = trained(&task, &crate::backend(), json!({}), &training_inputs(table.clone()));
    let found = task
        .predict(json!({"tag_scores": true}), outputs.folder("model").unwrap(), &table)
        .unwrap();
    let scored = table.join(found.table("corpus").unwrap()).unwrap();
    let combine = |settings, scores: &[Table]| {
        let inputs = Inputs::new().with("corpus", table.clone());
        let stage: Combine = serde_json::from_value(settings).unwrap();
        stage.run(&inputs.with("scores", Table::concat(scores).unwrap()), &task.context())
    };
    let twice = [scored.clone(), scored.clone()];
    assert_eq!(predicted_spans(&combine(json!({}), &twice).unwrap()), predicted_spans(&found));
    let biased = combine(json!({"bias": {"organ": 50}}), &twice).unwrap();
    let spans = biased.table("corpus").unwrap().get(PREDICTED).unwrap().concat();
    let covered: usize =
        spans.iter().filter(|one| one.label == "organ").map(|one| one.end - one.start).sum();
    assert_eq!(covered, table.get(TOKENS).unwrap().concat().len());
    assert!(combine(json!({}), &[scored.take(&[0, 1]).unwrap()]).is_err());
}
