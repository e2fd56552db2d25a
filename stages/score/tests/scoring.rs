#![allow(clippy::unwrap_used)]

#[path = "../../corpus/tests/support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::*;
use termflow_api::{Column, Inputs, Result, Table, schema::*, table};

fn score(name: &str, parameters: Value, inputs: &Inputs) -> Result<Table> {
    Task::new(termflow_score::stages(), name, parameters)?.run(inputs)?.table("scores").cloned()
}

/// Each row's precision, recall and F1, to one decimal.
fn figures(scores: &Table) -> Vec<[f64; 3]> {
    let columns = [PRECISION, RECALL, F1].map(|column| scores.get(column).unwrap());
    (0..scores.rows())
        .map(|row| columns.each_ref().map(|all| (all[row] * 10.0).round() / 10.0))
        .collect()
}

fn counts(scores: &Table) -> [Vec<usize>; 3] {
    ["correct", "predicted", "gold"].map(|name| scores.get_named(name).unwrap())
}

/// A list from `domain:term` entries.
fn list(entries: &[&str]) -> Table {
    let split = entries.iter().map(|entry| entry.split_once(':').unwrap());
    let (domains, terms): (Vec<_>, Vec<_>) = split.unzip();
    let langs = vec!["en".to_owned(); entries.len()];
    table![TERM => strings(&terms), LANG => langs, DOMAIN => strings(&domains)].unwrap()
}

fn lists(predicted: &[&str]) -> Inputs {
    let gold = ["htfl:heart failure", "htfl:patient", "htfl:patients", "htfl:hf", "wind:study"];
    Inputs::new().with("terms", list(predicted)).with("gold", list(&gold))
}

#[test]
fn distinct_lower_cased_terms_are_compared_within_their_group() {
    let inputs =
        lists(&["htfl:Heart failure", "htfl:heart failure", "htfl:patients ", "htfl:study"]);
    let scores = score("score.terms", json!({}), &inputs).unwrap();
    assert_eq!(scores.get(DOMAIN).unwrap(), ["htfl"]);
    assert_eq!(figures(&scores), [[66.7, 50.0, 57.1]]);
    assert_eq!(counts(&scores), [[2], [3], [4]]);
    for by in [json!(["lang"]), json!([])] {
        assert_eq!(
            counts(&score("score.terms", json!({"by": by}), &inputs).unwrap()),
            [[3], [3], [5]]
        );
    }
}

#[test]
fn finding_nothing_scores_a_visible_zero() {
    let scores = score("score.terms", json!({}), &lists(&[])).unwrap();
    assert_eq!(figures(&scores), [[0.0; 3]; 2]);

    let inputs = lists(&["wind:study"]).with("corpus", list(&["wind:", "htfl:", "wind:"]));
    assert_eq!(figures(&score("score.terms", json!({}), &inputs).unwrap()), [[0.0; 3], [100.0; 3]]);

    let inputs = lists(&[]).with("corpus", list(&["wind:"]));
    assert_eq!(score("score.terms", json!({}), &inputs).unwrap().get(DOMAIN).unwrap(), ["wind"]);
}

#[test]
fn missing_gold_and_impossible_groupings_are_refused() {
    let inputs = lists(&["equi:trot"]);
    let message = "`gold` has no terms where lang = 'en' and domain = 'equi'";
    assert_refused(score("score.terms", json!({}), &inputs), message);
    assert_refused(
        score("score.terms", json!({"by": ["f1"]}), &inputs),
        "scores cannot be grouped",
    );
    assert_refused(
        score("score.terms", json!({}), &inputs.with("gold", list(&[]))),
        "`gold` holds no",
    );
}

#[test]
fn errors_name_the_false_positives_and_the_misses() {
    let inputs = lists(&["htfl:Heart failure", "htfl:patients", "htfl:Study"]);
    let task = Task::new(termflow_score::stages(), "score.terms", json!({})).unwrap();
    let expected = table![
        TERM => strings(&["study", "hf", "patient"]),
        LANG => strings(&["en"; 3]),
        DOMAIN => strings(&["htfl"; 3]),
        Column::new("kind") => strings(&["false positive", "miss", "miss"]),
    ];
    assert_eq!(task.run(&inputs).unwrap().table("errors").unwrap(), &expected.unwrap());
}

/// Of 1,000 terms 500 are hits. The central 95% of that binomial distribution is 469 to 531 hits,
/// and F1 is 2 * hits / (hits + 1000).
#[test]
fn the_bootstrap_interval_is_that_of_the_binomial_distribution() {
    let numbered = |numbers: std::ops::Range<usize>| {
        let entries: Vec<String> = numbers.map(|number| format!("htfl:{number}")).collect();
        list(&entries.iter().map(String::as_str).collect::<Vec<_>>())
    };
    let inputs = Inputs::new().with("terms", numbered(0..700)).with("gold", numbered(200..1000));
    let interval = |seed: u64| {
        let scores =
            score("score.terms", json!({"bootstrap": 1000, "seed": seed}), &inputs).unwrap();
        ["f1_low", "f1_high"].map(|name| scores.get_named::<f64>(name).unwrap()[0])
    };
    let [low, high] = interval(1);
    assert!((low - 63.85).abs() < 0.35 && (high - 69.37).abs() < 0.35, "{low} to {high}");
    assert_eq!(interval(1), [low, high]);
    assert_ne!(interval(2), [low, high]);
    assert_refused(score("score.terms", json!({"bootstrap": 5}), &inputs), "a bootstrap takes");
}

#[test]
fn recall_is_given_for_each_type_of_the_scored_groups() {
    let inputs = lists(&["htfl:HF", "htfl:heart failure", "htfl:patients", "htfl:study"]);
    let types = strings(&["Specific", "Common", "Common", "Specific", "Common"]);
    let gold = inputs.table("gold").unwrap().join(&table![LABEL => types].unwrap()).unwrap();
    let inputs = inputs.with("gold", gold);
    let scores = score("score.types", json!({}), &inputs).unwrap();
    assert_eq!(scores.get(LABEL).unwrap(), ["Common", "Specific"]);
    assert_eq!(scores.get(RECALL).unwrap(), [50.0, 100.0]);
}

fn sentences() -> Inputs {
    let found = |start, end, label: &str| Prediction {
        start,
        end,
        label: label.to_owned(),
        probability: 0.9,
    };
    let corpus = table![
        LANG => strings(&["en"; 3]),
        DOMAIN => strings(&["x", "x", "y"]),
        SPANS => vec![
            vec![span(0, 2, "ASP"), span(3, 4, "OP")],
            vec![span(0, 1, "ASP"), span(2, 4, "ASP")],
            vec![span(0, 1, "OP")],
        ],
        PREDICTED => vec![
            vec![found(0, 2, "ASP"), found(0, 2, "ASP"), found(3, 4, "ASP"), found(0, 1, "ASP")],
            vec![found(2, 3, "ASP")],
            vec![found(0, 1, "OP")],
        ],
    ];
    Inputs::new().with("corpus", corpus.unwrap())
}

#[test]
fn a_span_must_match_in_sentence_borders_and_label() {
    let scores = score("score.spans", json!({}), &sentences()).unwrap();
    assert_eq!(scores.get(DOMAIN).unwrap(), ["x", "x", "y"]);
    assert_eq!(scores.get(LABEL).unwrap(), ["ASP", "OP", "OP"]);
    assert_eq!(counts(&scores), [[1, 0, 1], [4, 0, 1], [3, 1, 1]]);
    assert_eq!(figures(&scores), [[25.0, 33.3, 28.6], [0.0; 3], [100.0; 3]]);
}

#[test]
fn a_token_counts_once_if_a_span_of_its_label_covers_it() {
    let scores = score("score.spans", json!({"unit": "token"}), &sentences()).unwrap();
    assert_eq!(counts(&scores), [[3, 0, 1], [4, 0, 1], [5, 1, 1]]);
}

#[test]
fn delta_recall_counts_the_sentences_in_which_the_other_system_predicts() {
    let tokens = table![TOKENS => vec![strings(&["a", "b", "c", "d"]); 3]].unwrap();
    let found = |start| Prediction { start, end: start + 1, label: "ASP".into(), probability: 1.0 };
    let other = table![PREDICTED => vec![vec![], vec![found(0), found(1), found(2)], vec![]]];
    let inputs = Inputs::new()
        .with("corpus", sentences().table("corpus").unwrap().join(&tokens).unwrap())
        .with("other", tokens.join(&other.unwrap()).unwrap());
    let scores = score("score.delta_recall", json!({"by": []}), &inputs).unwrap();
    // Of the second sentence's gold tokens 0, 2 and 3, the model has 2, and the other adds 0.
    let figures = ["recall", "united_recall", "delta_recall"]
        .map(|name| scores.get_named::<f64>(name).unwrap()[0].round());
    assert_eq!(figures, [33.0, 67.0, 33.0]);
}

#[test]
fn labels_and_by_choose_the_rows() {
    let scores = |parameters| score("score.spans", parameters, &sentences());
    assert_eq!(counts(&scores(json!({"labels": ["ASP"]})).unwrap()), [[1, 0], [4, 0], [3, 0]]);
    assert_eq!(counts(&scores(json!({"labels": ["OP"], "by": []})).unwrap()), [[1], [1], [2]]);
    assert_refused(scores(json!({"labels": ["APS"]})), "no span has the label `APS`");
    assert_refused(scores(json!({"by": ["label"]})), "scores cannot be grouped by `label`");
}

/// ACTER's gold spans, scored as if a system had found them. The expected figures, for English,
/// French and Dutch, come from an independent implementation.
#[test]
fn acter_gold_spans_reach_the_known_ceilings() {
    let Some(files) = data_set("acter", |name| name.contains("/htfl/")) else { return };
    let ceilings = |named_entities: bool, lists: &str, entries: [usize; 3]| {
        let parameters = json!({"named_entities": named_entities, "lists": lists});
        let acter = reader("read.acter", parameters).read(&files).unwrap();
        let found = Task::new(termflow_terms::stages(), "terms.gold", json!({}))
            .unwrap()
            .run(&acter)
            .unwrap();
        let inputs = found.with("gold", acter.table("terms").unwrap().clone());
        let scores = score("score.terms", json!({}), &inputs).unwrap();
        assert_eq!(counts(&scores)[2], entries);
        figures(&scores)
    };
    assert_eq!(
        ceilings(true, "tokenised", [2556, 2357, 2215]),
        [[89.7, 93.3, 91.4], [95.8, 91.6, 93.7], [90.9, 95.4, 93.1]]
    );
    assert_eq!(
        ceilings(false, "tokenised", [2339, 2214, 2047]),
        [[88.8, 93.2, 90.9], [95.8, 91.4, 93.5], [91.4, 95.2, 93.3]]
    );
    // Cutting terms from the text must do as well as joining tokens: with apostrophes and brackets
    // re-attached in the first row, and with spaces alone in the second.
    for (found, floors) in [
        (ceilings(true, "plain", [2581, 2374, 2254]), [89.2, 93.0, 92.1]),
        (ceilings(false, "plain", [2361, 2228, 2074]), [88.8, 90.4, 92.6]),
    ] {
        println!("{found:?}");
        assert!(found.iter().zip(floors).all(|(row, floor)| row[2] >= floor), "{found:?}");
    }
}
