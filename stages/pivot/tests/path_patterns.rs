#![allow(clippy::unwrap_used)]

#[path = "../../corpus/tests/support/mod.rs"]
mod support;

use std::collections::HashSet;

use serde_json::{Value, json};
use support::*;
use termflow_api::{Inputs, Outputs, Result, Table, schema::*, table};

fn task(parameters: Value) -> Result<Task> {
    Task::new(termflow_pivot::stages(), "patterns", parameters)
}

/// One sentence of the tokens `A` to `F`. An edge is a head, a label and a dependent.
fn run(parameters: Value, spans: &[Span], edges: &[(usize, &str, usize)]) -> Result<Outputs> {
    let edge = |&(head, label, dependent): &(usize, &str, usize)| Edge {
        head: Some(head),
        dependent,
        label: label.to_owned(),
    };
    let root = Edge { head: None, dependent: 0, label: "root".to_owned() };
    let corpus = table![
        DOC => strings(&["doc"]),
        SENTENCE => vec![4],
        DOMAIN => strings(&["toys"]),
        TOKENS => vec![strings(&["A", "B", "C", "D", "E", "F"])],
        SPANS => vec![spans.to_vec()],
        EDGES => vec![edges.iter().map(edge).chain([root]).collect()],
    ]?;
    task(parameters)?.run(&Inputs::new().with("corpus", corpus))
}

fn patterns(parameters: Value, spans: &[Span], edges: &[(usize, &str, usize)]) -> Vec<String> {
    run(parameters, spans, edges).unwrap().table("pairs").unwrap().get(PATTERN).unwrap()
}

#[test]
fn a_pair_records_its_terms_and_its_path() {
    // The battery life is great
    let spans = [span(1, 3, "ASP"), span(4, 5, "OP")];
    let outputs =
        run(json!({}), &spans, &[(2, "compound", 1), (3, "nsubj", 2), (3, "acomp", 4)]).unwrap();
    let pairs = outputs.table("pairs").unwrap();
    assert_eq!(pairs.get(PATTERN).unwrap(), [r#"["OT", "acomp^-1", "*", "nsubj", "AT"]"#]);
    assert_eq!(
        ["opinion", "aspect"].map(|name| pairs.get_named::<String>(name).unwrap()),
        [["e"], ["b c"]]
    );
    let numbers = ["sentence", "length", "opinion_token", "aspect_token"];
    assert_eq!(numbers.map(|name| pairs.get_named::<usize>(name).unwrap()), [[4], [2], [4], [2]]);
}

#[test]
fn an_opinion_pairs_with_every_aspect_in_reach() {
    let spans = [span(0, 1, "OP"), span(1, 2, "ASP"), span(3, 4, "ASP"), span(5, 6, "ASP")];
    let chain = [(0, "a", 1), (1, "b", 2), (3, "c", 2)];
    assert_eq!(patterns(json!({}), &spans, &chain), [r#"["OT", "a", "AT"]"#]);
    assert_eq!(
        patterns(json!({"max_length": 9}), &spans, &chain),
        [r#"["OT", "a", "AT"]"#, r#"["OT", "a", "*", "b", "*", "c^-1", "AT"]"#]
    );
    let swapped = json!({"opinion": "ASP", "aspect": "OP"});
    assert_eq!(patterns(swapped, &spans, &chain), [r#"["OT", "a^-1", "AT"]"#]);
    assert_eq!(patterns(json!({}), &[span(0, 1, "OP"), span(0, 2, "ASP")], &chain), [""; 0]);
}

#[test]
fn ties_are_settled_whatever_the_order_of_the_edges() {
    let spans = [span(0, 2, "OP"), span(4, 6, "ASP")];
    for (edges, expected) in [
        (&[(0, "far", 2), (2, "far", 4), (1, "near", 5)][..], r#"["OT", "near", "AT"]"#),
        (&[(1, "a", 4), (0, "first", 5)], r#"["OT", "first", "AT"]"#),
        (&[(0, "a", 5), (0, "first", 4)], r#"["OT", "first", "AT"]"#),
        (
            &[(0, "a", 3), (3, "a", 4), (2, "low", 0), (2, "z", 4)],
            r#"["OT", "low^-1", "*", "z", "AT"]"#,
        ),
        (&[(4, "a", 0), (0, "down", 4)], r#"["OT", "down", "AT"]"#),
    ] {
        let reversed: Vec<_> = edges.iter().copied().rev().collect();
        assert_eq!(patterns(json!({}), &spans, edges), [expected]);
        assert_eq!(patterns(json!({}), &spans, &reversed), [expected]);
    }
}

#[test]
fn chunks_merge_into_a_ranked_table() {
    let counts = |patterns: &[&str], domains: &[&str], counts: &[usize]| {
        table![PATTERN => strings(patterns), DOMAIN => strings(domains), COUNT => counts.to_vec()]
            .unwrap()
    };
    let stage = task(json!({})).unwrap().stage;
    let chunks = counts(&["a", "c", "b", "a", "c"], &["y", "x", "x", "x", "x"], &[9, 1, 2, 2, 2]);
    let merged = counts(&["c", "a", "b", "a"], &["x", "x", "x", "y"], &[3, 2, 2, 9]);
    assert_eq!(stage.merge("patterns", chunks).unwrap(), merged);
    assert_eq!(
        stage.merge("patterns", Table::concat(&[]).unwrap()).unwrap(),
        counts(&[], &[], &[])
    );
}

#[test]
fn bad_parameters_and_positions_are_refused() {
    assert_refused(task(json!({"max_length": 0})), "a path has at least one edge");
    assert_refused(task(json!({"opinion": "ASP"})), "`ASP` cannot label both");
    let spans = [span(0, 1, "OP"), span(1, 2, "ASP")];
    assert_refused(run(json!({}), &spans, &[(6, "a", 0)]), "sentence 4 of `doc`: the edge from 6");
    assert_refused(run(json!({}), &[span(5, 7, "OP")], &[]), "sentence 4 of `doc`: the span 5..7");
}

/// The per cent of `target`'s pairs whose pattern occurs in `source`.
fn overlap(source: &Table, target: &Table) -> f64 {
    let known: HashSet<String> = source.get(PATTERN).unwrap().into_iter().collect();
    let counts = target.get(COUNT).unwrap();
    let rows = target.get(PATTERN).unwrap().into_iter().zip(&counts);
    let shared: usize = rows.filter(|(pattern, _)| known.contains(pattern)).map(|row| row.1).sum();
    100.0 * shared as f64 / counts.iter().sum::<usize>() as f64
}

/// The figures of Klein et al.'s pair counts and Table 5, from an independent implementation that
/// has none of their code's faults.
#[test]
fn the_benchmark_gives_the_reference_pairs_and_pattern_overlaps() {
    let wanted = |name: &str| name.starts_with("data/csv/") && name.contains("_in_domain_1/");
    let Some(files) = data_set("absa-benchmark", wanted) else { return };
    for (formalism, pairs, overlaps) in [
        ("spacy", [4606, 1716, 1572], Some([89.7, 87.8, 97.4, 96.9, 95.3, 92.7])),
        ("ud", [6611, 2201, 2024], Some([93.3, 94.1, 96.7, 96.0, 95.9, 93.2])),
        ("dm", [5725, 1886, 1825], Some([97.8, 97.9, 97.9, 97.3, 97.4, 97.1])),
        ("psd", [5040, 1813, 1625], Some([93.9, 95.6, 95.3, 97.1, 93.2, 90.5])),
        ("eud_pp", [6992, 2326, 2135], None),
    ] {
        let tables = ["restaurants", "laptops", "device"].map(|domain| {
            let files = named(&files, &format!("/{formalism}/{domain}"));
            let inputs =
                Inputs::new().with("corpus", corpus_of("read.parse_csv", json!({}), &files));
            task(json!({})).unwrap().run(&inputs).unwrap().table("patterns").unwrap().clone()
        });
        let found = tables.each_ref().map(|table| table.get(COUNT).unwrap().iter().sum::<usize>());
        assert_eq!(found, pairs, "{formalism}");
        if let Some(expected) = overlaps {
            let found = [(0, 1), (0, 2), (1, 0), (1, 2), (2, 0), (2, 1)].map(|(source, target)| {
                (overlap(&tables[source], &tables[target]) * 10.0).round() / 10.0
            });
            assert_eq!(found, expected, "{formalism}");
        }
    }
}
