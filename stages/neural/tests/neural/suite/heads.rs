//! Each head learns a toy task whose answers follow from a rule.

use serde_json::{Value, json};
use termflow_api::{
    Inputs, Outputs, Stage, Table,
    schema::{EDGES, MATCHES, POS, PREDICTED, SPANS, Span, TOKENS},
    table,
};
use termflow_neural::{
    Combine, PredictParse, PredictPos, Seed, TAG_SCORES, TagScores, backend::Backend,
};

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
    let outputs = trained(
        &task,
        on,
        json!({"heads": ["spans", "tags"], "max_words": 3, "epochs": 12}),
        &inputs,
    );
    for (head, gold) in [("spans", MATCHES), ("tags", SPANS)] {
        let settings = json!({"head": head, "threshold": 0.5});
        let found = task.predict_on(on, settings, outputs.folder("model").unwrap(), &unseen);
        assert_eq!(predicted_spans(&found.unwrap()), unseen.get(gold).unwrap(), "{head}");
    }

    let scores =
        task.predict_on(on, json!({"tag_scores": true}), outputs.folder("model").unwrap(), &unseen);
    assert_eq!(scores.unwrap_err().hint.unwrap(), "add `head: tags`");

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

#[test]
fn a_cue_and_a_words_other_occurrences_shift_its_tag() {
    // Each word has its probability of `B-a` and of `B-cue`.
    let sentences: [&[(&str, f64, f64)]; 3] =
        [&[("Fan", 0.9, 0.0), ("loud", 0.0, 0.98)], &[("fan", 0.4, 0.0)], &[("box", 0.6, 0.0)]];
    let scores = |words: &[(&str, f64, f64)]| {
        let tag = |tag: &str, of: fn(f64, f64) -> f64| TagScores {
            tag: tag.to_owned(),
            probabilities: words.iter().map(|word| of(word.1, word.2)).collect(),
        };
        vec![tag("O", |a, cue| 1.0 - a - cue), tag("B-a", |a, _| a), tag("B-cue", |_, cue| cue)]
    };
    let tokens = sentences.map(|words| words.iter().map(|word| word.0.to_owned()).collect());
    let table =
        table![TOKENS => tokens.into(), TAG_SCORES => sentences.map(scores).into()].unwrap();
    let found = |settings, evidence: &[usize]| -> Vec<f64> {
        let inputs = Inputs::new().with("corpus", table.clone()).with("scores", table.clone());
        let inputs = inputs.with("evidence", table.take(evidence).unwrap());
        let stage: Combine = serde_json::from_value(settings).unwrap();
        let outputs = stage.run(&inputs, &Task::new().context()).unwrap();
        let spans = outputs.table("corpus").unwrap().get(PREDICTED).unwrap().concat();
        spans
            .iter()
            .filter(|one| one.label == "a")
            .map(|one| (one.probability * 1e3).round())
            .collect()
    };
    assert_eq!(found(json!({}), &[]), [900.0, 600.0]);
    // Without a cue in its sentence, `box` has 0.6 x 0.02 against 0.4.
    assert_eq!(found(json!({"cue": {"label": "cue", "of": "a", "weight": 1}}), &[]), [900.0]);
    let idle = json!({"cue": {"label": "absent", "of": "a", "weight": 0}});
    assert_eq!(found(idle, &[]), [900.0, 600.0]);
    // `loud` has no chance of being `a`, and `Fan` does not reach into the next sentence.
    assert_eq!(found(json!({"reach": {"a": 50}}), &[]), [900.0, 600.0]);
    // `fan` has the mean (3 x 0.9 + 0.4) / 4 = 0.775, so 0.4 x 0.785 / 0.41 = 0.766 against 0.6.
    assert_eq!(found(json!({"consistency": 1}), &[0, 0, 0]), [900.0, 561.0, 600.0]);
}
