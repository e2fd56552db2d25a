#![allow(clippy::unwrap_used)]

#[path = "../../corpus/tests/support/mod.rs"]
mod support;

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use support::*;
use termflow_api::{Inputs, Result, SourceFile, Table, schema::*, table};

fn task(name: &str, parameters: Value) -> Result<Task> {
    Task::new(termflow_terms::stages(), name, parameters)
}

fn tagged(domain: &str, text: &str) -> Table {
    corpus_of("read.bio", json!({"domain": domain}), &[SourceFile::new("a.txt", text)])
}

/// Each sentence as often as its number says.
fn corpus(domain: &str, sentences: &[(&str, usize)]) -> Table {
    let lines =
        |&(text, times): &(&str, usize)| (text.replace(' ', " O\n") + " O\n\n").repeat(times);
    tagged(domain, &sentences.iter().map(lines).collect::<String>())
}

fn list(domain: &str, terms: &[&str]) -> Table {
    let all = |value: &str| vec![value.to_owned(); terms.len()];
    let scores = vec![0.5; terms.len()];
    table![TERM => strings(terms), LANG => all(""), DOMAIN => all(domain), SCORE => scores].unwrap()
}

fn filter(parameters: Value, terms: Table, corpus: Table) -> Result<Table> {
    let inputs = Inputs::new().with("terms", terms).with("corpus", corpus);
    task("filter.cvalue", parameters)?.run(&inputs)?.table("terms").cloned()
}

fn cvalues(terms: Result<Table>) -> Vec<f64> {
    let values: Vec<f64> = terms.unwrap().get_named("cvalue").unwrap();
    values.iter().map(|value| (value * 100.0).round() / 100.0).collect()
}

const HEART: [&str; 4] =
    ["chronic heart failure", "heart failure", "heart", "congestive heart failure"];

/// `heart` occurs 14 times and `heart failure` 10.
fn cardiology() -> Table {
    corpus(
        "htfl",
        &[
            ("Chronic heart failure", 4),
            ("in congestive HEART failure .", 2),
            ("heart failure", 4),
            ("hearty sweetheart , heart", 3),
            ("a heart", 1),
            ("failure", 1),
        ],
    )
}

#[test]
fn cvalues_match_a_hand_calculation() {
    // The brackets are 4, 10 - (4 + 2) / 2, 14 - (10 + 4 + 2) / 3 and 2.
    for (parameters, expected) in [
        (json!({"shift": 0}), [6.34, 7.0, 0.0, 3.17]),
        (json!({"shift": 0.1}), [6.53, 7.49, 1.19, 3.26]),
        (json!({}), [8.0, 11.09, 8.67, 4.0]),
    ] {
        assert_eq!(cvalues(filter(parameters, list("htfl", &HEART), cardiology())), expected);
    }
}

#[test]
fn min_and_top_keep_rows_in_order_with_their_columns() {
    for (parameters, expected) in [
        (json!({"min": 8}), &HEART[..3]),
        (json!({"top": 2}), &HEART[1..3]),
        (json!({"top": 2, "min": 9}), &HEART[1..2]),
        (json!({"min": 99}), &[]),
    ] {
        let kept = filter(parameters, list("htfl", &HEART), cardiology()).unwrap();
        assert_eq!(kept.get(TERM).unwrap(), expected);
        assert_eq!(kept.get(SCORE).unwrap(), vec![0.5; expected.len()]);
    }
}

#[test]
fn each_domain_is_counted_and_ranked_alone_with_ties_going_to_frequency_then_spelling() {
    let corpus =
        Table::concat(&[corpus("x", &[("a b b", 1)]), corpus("y", &[("b a", 1)])]).unwrap();
    let terms = Table::concat(&[list("x", &["a", "b"]), list("y", &["b", "a"])]).unwrap();
    let kept = filter(json!({"top": 1, "shift": 0}), terms, corpus).unwrap();
    assert_eq!(kept.get(TERM).unwrap(), ["b", "a"]);
}

#[test]
fn a_term_that_never_occurs_scores_zero_and_changes_no_other() {
    let terms = list("htfl", &["Heart  Failure", "acute heart failure", "", "heart failure"]);
    assert_eq!(cvalues(filter(json!({}), terms, cardiology())), [15.85, 0.0, 0.0, 15.85]);
}

#[test]
fn terms_are_matched_as_the_text_spells_them() {
    // L' | Œdème, decomposed | de and le, which share `du` | cœur
    let offsets =
        [(0, 2), (2, 8), (10, 12), (10, 12), (13, 17)].map(|(start, end)| Offset { start, end });
    let sentence = |text: &str| {
        table![LANG => strings(&[""]), DOMAIN => strings(&["x"]), TEXT => strings(&[text]), OFFSETS => vec![offsets.to_vec()]].unwrap()
    };
    let terms = list("x", &["l'œdème", "œdème du cœur", "l' œdème", "cœur"]);
    let found = filter(json!({}), terms.clone(), sentence("L'Œde\u{300}me\n\u{a0}du cœur"));
    assert_eq!(cvalues(found), [1.58, 2.0, 0.0, 0.0]);
    assert_refused(filter(json!({}), terms, sentence("short")), "a token cannot lie at 2..8");
}

#[test]
fn bad_parameters_and_a_foreign_corpus_are_refused() {
    assert_refused(task("filter.cvalue", json!({"shift": -1})), "the shift must be 0 or more");
    assert_refused(task("filter.cvalue", json!({"top": 0})), "0 would keep no term");
    assert_refused(
        filter(json!({}), list("wind", &["a"]), cardiology()),
        "`corpus` has no sentence",
    );
    assert_eq!(filter(json!({}), list("wind", &[]), cardiology()).unwrap().rows(), 0);
}

#[test]
fn gold_spans_become_a_list() {
    let inputs = Inputs::new()
        .with("corpus", tagged("x", "Hot B-OP\nice B-ASP\ntea I-ASP\n\nIce B-ASP\nTea I-ASP"));
    let gold = |parameters| task("terms.gold", parameters)?.run(&inputs)?.table("terms").cloned();
    let all = gold(json!({})).unwrap();
    assert_eq!(all.get(TERM).unwrap(), ["ice tea", "hot"]);
    assert_eq!(all.get(FREQUENCY).unwrap(), [2, 1]);
    assert_eq!(gold(json!({"labels": ["OP"]})).unwrap().get(TERM).unwrap(), ["hot"]);
    assert_refused(gold(json!({"labels": ["asp"]})), "no span has the label `asp`");
    assert_refused(gold(json!({"labels": []})), "the list is empty");
}

#[test]
fn cvalues_on_acter_equal_those_of_trying_every_run_of_tokens() {
    let Some(files) = data_set("acter", |name| name.starts_with("fr/htfl/")) else { return };
    let corpus = corpus_of("read.acter", json!({}), &files);
    let gold =
        task("terms.gold", json!({})).unwrap().run(&Inputs::new().with("corpus", corpus.clone()));
    let terms = gold.unwrap().table("terms").unwrap().clone();
    let spelled = terms.get(TERM).unwrap();
    let longest =
        corpus.get(SPANS).unwrap().concat().iter().map(|span| span.end - span.start).max().unwrap();

    let mut frequency: HashMap<&str, f64> =
        spelled.iter().map(|term| (term.as_str(), 0.0)).collect();
    let mut length = HashMap::new();
    let mut containers: HashMap<String, BTreeSet<String>> = HashMap::new();
    for (text, offsets) in corpus.get(TEXT).unwrap().iter().zip(corpus.get(OFFSETS).unwrap()) {
        let runs = |from: usize, to: usize| {
            (from..to).flat_map(move |start| {
                (start + 1..=to.min(start + longest)).map(move |end| start..end)
            })
        };
        for run in runs(0, offsets.len()) {
            let term = term_at(text, &offsets, run.clone()).unwrap();
            let Some(count) = frequency.get_mut(term.as_str()) else { continue };
            *count += 1.0;
            if *count == 1.0 {
                length.insert(term.clone(), run.len() as f64);
                for inner in runs(run.start, run.end).filter(|inner| *inner != run) {
                    let inner = term_at(text, &offsets, inner).unwrap();
                    containers.entry(inner).or_default().insert(term.clone());
                }
            }
        }
    }

    let found: Vec<f64> = filter(json!({}), terms, corpus).unwrap().get_named("cvalue").unwrap();
    assert_eq!(found.len(), spelled.len());
    for (term, found) in spelled.iter().zip(found) {
        let nested = containers.get(term).map_or(0.0, |longer| {
            longer.iter().map(|term| frequency[term.as_str()]).sum::<f64>() / longer.len() as f64
        });
        let expected = (length[term] + 1.0).log2() * (frequency[term.as_str()] - nested);
        assert!((found - expected).abs() < 1e-9, "{term}: {found}, not {expected}");
    }
}
