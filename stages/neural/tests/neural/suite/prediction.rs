use serde_json::json;
use termflow_api::{
    Stage, Table,
    schema::{DOMAIN, FREQUENCY, LANG, PREDICTED, SCORE, SPANS, TERM},
    table,
};
use termflow_neural::Predict;

use super::support::*;

#[test]
fn every_word_of_a_long_sentence_is_learnt_and_labelled() {
    // Sentences of about 300 pieces, where the fixture has 64 positions.
    let (train, unseen) = (toy_corpus(6, 150, 1), toy_corpus(2, 150, 2));
    for max_length in [json!(null), json!(16)] {
        let task = Task::new();
        let settings = with(toy_settings(), json!({"max_length": max_length, "epochs": 12}));
        let trained = task.train(settings, &training_inputs(train.clone())).unwrap();
        let predicted = task.predict(json!({}), trained.folder("model").unwrap(), &unseen).unwrap();
        assert_eq!(predicted_spans(&predicted), unseen.get(SPANS).unwrap(), "{max_length}");
    }
}

#[test]
fn huge_words_and_words_without_pieces_get_labels() {
    let sentence = ["the", &"x-".repeat(100), "good", "\u{200b}", "and", ""].map(String::from);
    let spans = vec![span(1, 2, "long"), span(3, 4, "blank"), span(5, 6, "blank")];
    let table = corpus(vec![(sentence.into(), spans.clone()), (Vec::new(), Vec::new())]);
    let task = Task::new();
    let settings = with(toy_settings(), json!({"epochs": 40}));
    let trained = task.train(settings, &training_inputs(table.clone())).unwrap();
    let predicted = task.predict(json!({}), trained.folder("model").unwrap(), &table).unwrap();
    assert_eq!(predicted_spans(&predicted), [spans, Vec::new()]);
}

#[test]
fn terms_sum_up_the_predicted_spans() {
    let task = Task::new();
    let trained = task.train(toy_settings(), &training_inputs(toy_corpus(80, 4, 1))).unwrap();
    let predict = |settings, texts: &[&str]| {
        let table = corpus(texts.iter().map(|text| (words(text), Vec::new())).collect());
        task.predict(settings, trained.folder("model").unwrap(), &table)
    };
    let texts = ["the Wind Turbine is very good", "heart and wind turbine"];

    let outputs = predict(json!({"labels": ["thing"]}), &texts).unwrap();
    let spans = outputs.table("corpus").unwrap().get(PREDICTED).unwrap().concat();
    assert_eq!(spans.len(), 3);
    let expected = table![
        TERM => vec!["wind turbine".to_owned()],
        LANG => vec!["en".to_owned()],
        DOMAIN => vec!["toy".to_owned()],
        FREQUENCY => vec![2],
        SCORE => vec![spans[0].probability.max(spans[2].probability)],
    ];
    assert_eq!(outputs.table("terms").unwrap(), &expected.unwrap());
    assert_eq!(predict(json!({}), &texts).unwrap().table("terms").unwrap().rows(), 2);

    let nothing = predict(json!({}), &[]).unwrap();
    assert_eq!(nothing.table("corpus").unwrap(), &table![PREDICTED => Vec::new()].unwrap());
    assert_eq!(nothing.table("terms").unwrap(), &terms(&[]));

    let error = predict(json!({"labels": ["thin"]}), &texts).unwrap_err();
    assert_eq!(error.hint.unwrap(), "did you mean `thing`?");
}

fn terms(rows: &[(&str, &str, usize, f64)]) -> Table {
    table![
        TERM => rows.iter().map(|row| row.0.to_owned()).collect(),
        LANG => rows.iter().map(|row| row.1.to_owned()).collect(),
        DOMAIN => vec!["toy".to_owned(); rows.len()],
        FREQUENCY => rows.iter().map(|row| row.2).collect(),
        SCORE => rows.iter().map(|row| row.3).collect(),
    ]
    .unwrap()
}

#[test]
fn chunks_merge_into_one_ranked_list() {
    let stage: Predict = serde_json::from_value(json!({})).unwrap();
    let chunks = terms(&[
        ("a", "nl", 1, 1.0),
        ("c", "en", 1, 0.5),
        ("b", "en", 1, 0.5),
        ("d", "en", 2, 0.5),
        ("e", "en", 1, 0.75),
        ("d", "en", 3, 0.25),
    ]);
    let expected = terms(&[
        ("e", "en", 1, 0.75),
        ("d", "en", 5, 0.5),
        ("b", "en", 1, 0.5),
        ("c", "en", 1, 0.5),
        ("a", "nl", 1, 1.0),
    ]);
    assert_eq!(stage.merge("terms", chunks).unwrap(), expected);
}
