#![allow(clippy::unwrap_used)]

#[path = "../../corpus/tests/support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::*;
use termflow_api::{Column, Inputs, Result, Table, schema::*, table};

/// One sentence. Each word is `form/tag/head/relation`, with `-` as the head of a root.
fn sentence(words: &str) -> Table {
    let words: Vec<Vec<&str>> = words.split(' ').map(|word| word.split('/').collect()).collect();
    let part = |at: usize| vec![words.iter().map(|word| word[at].to_owned()).collect()];
    let edges = words.iter().enumerate().flat_map(|(dependent, word)| {
        let edge = move |pair: &[&str]| Edge {
            head: pair[0].parse().ok(),
            dependent,
            label: pair[1].into(),
        };
        word[2..].chunks(2).map(edge)
    });
    table![TOKENS => part(0), POS => part(1), EDGES => vec![edges.collect()]].unwrap()
}

const GOLD: &str =
    "My/PRON/1/nmod:poss dog/NOUN/2/nsubj barks/VERB/-/root a/DET/4/det lot/NOUN/2/obl";

fn against_gold(name: &str, predicted: &str) -> Result<Table> {
    let inputs = Inputs::new().with("gold", sentence(GOLD)).with("corpus", sentence(predicted));
    let task = Task::new(termflow_score::stages(), name, json!({"by": []}))?;
    task.run(&inputs)?.table("scores").cloned()
}

#[test]
fn words_are_scored_by_tag_head_and_universal_relation() {
    let predicted = "My/DET/1/nmod dog/NOUN/2/obj barks/VERB/-/root a/DET/2/det lot/NOUN";
    let figure =
        |stage, name| against_gold(stage, predicted).unwrap().get_named::<f64>(name).unwrap();
    assert_eq!(figure("score.pos", "accuracy"), [80.0]);
    assert_eq!(figure("score.parse", "uas"), [60.0]);
    assert_eq!(figure("score.parse", "las"), [40.0]);
}

#[test]
fn other_sentences_and_graphs_are_refused() {
    assert_refused(against_gold("score.pos", "Hi/INTJ"), "row 1 is `My dog barks a lot` in `gold`");
    let graph = GOLD.replace("4/det", "4/det/2/dep");
    assert_refused(against_gold("score.parse", &graph), "row 1 of `corpus`: token 3 has several");
}

/// Each variant's runs have the seeds 0, 1, 2 and so on, and come last to first.
fn compared(parameters: Value, variants: &[(&str, &[f64])]) -> Result<(Table, Vec<String>)> {
    let rows = variants.iter().flat_map(|&(variant, scores)| {
        scores.iter().enumerate().rev().map(move |(seed, &f1)| (variant.to_owned(), seed, f1))
    });
    let (variants, seeds, scores): (Vec<String>, Vec<usize>, _) = rows.collect();
    let scores =
        table![Column::new("variant") => variants, Column::new("seed") => seeds, F1 => scores]?;
    let task = Task::new(termflow_score::stages(), "score.compare", parameters)?;
    let outputs = task.run(&Inputs::new().with("scores", scores))?;
    Ok((outputs.table("comparison")?.clone(), task.notes()))
}

fn rounded(table: &Table, name: &str) -> Vec<Option<f64>> {
    let cells = table.get_named::<Option<f64>>(name).unwrap();
    cells.into_iter().map(|cell| Some((cell? * 1e4).round() / 1e4)).collect()
}

/// Student's (1908) hours of sleep under two drugs: t is 4.062 with 9 degrees of freedom. For two
/// pairs, the differences 1 and 3 give t = 2, and p = 1 - 2 atan(2) / π.
#[test]
fn the_paired_test_gives_the_textbook_values() {
    let variants: [(&str, &[f64]); 4] = [
        ("a", &[0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]),
        ("b", &[1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]),
        ("c", &[1.7, 1.4]),
        ("d", &[0.2]),
    ];
    let (table, _) = compared(json!({"baseline": "a", "pair_by": ["seed"]}), &variants).unwrap();
    assert_eq!(rounded(&table, "mean"), [0.75, 2.33, 1.55, 0.2].map(Some));
    assert_eq!(rounded(&table, "deviation"), [Some(1.789), Some(2.0022), Some(0.2121), None]);
    assert_eq!(table.get_named::<usize>("pairs").unwrap(), [0, 10, 2, 1]);
    assert_eq!(rounded(&table, "difference"), [None, Some(1.58), Some(2.0), Some(-0.5)]);
    assert_eq!(rounded(&table, "p"), [None, Some(0.0028), Some(0.2952), None]);
}

#[test]
fn a_missing_baseline_is_noted_and_runs_that_cannot_be_told_apart_are_refused() {
    let variants: [(&str, &[f64]); 1] = [("bert", &[1.0, 2.0])];
    let (table, notes) =
        compared(json!({"baseline": "bret", "pair_by": ["seed"]}), &variants).unwrap();
    assert_eq!(rounded(&table, "p"), [None]);
    assert!(notes[0].ends_with("did you mean `bert`?"), "{notes:?}");
    assert_refused(
        compared(json!({"baseline": "bert", "pair_by": []}), &variants),
        "`bert` has several rows",
    );
}
