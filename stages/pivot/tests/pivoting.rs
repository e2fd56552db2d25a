#![allow(clippy::unwrap_used)]

#[path = "../../corpus/tests/support/mod.rs"]
mod support;

use serde_json::{Value, json};
use support::*;
use termflow_api::{Inputs, Outputs, Result, Table, schema::*, table};

const AMOD: &str = r#"["OT", "amod^-1", "AT"]"#;
const COPULA: &str = r#"["OT", "acomp^-1", "*", "nsubj", "AT"]"#;
const SISTER: &str = r#"["OT", "amod^-1", "*", "amod", "AT"]"#;

/// Words, of which `word/LABEL` is a term, and edges of a head, a label and a dependent.
type Parsed<'a> = (&'a str, &'a [(usize, &'a str, usize)]);

/// The terms are in both `spans` and `predicted`.
fn corpus(sentences: &[Parsed]) -> Table {
    let row = |(position, &(marked, edges)): (usize, &Parsed)| {
        let (mut tokens, mut offsets, mut spans, mut start) = (vec![], vec![], vec![], 0);
        for (at, word) in marked.split(' ').enumerate() {
            let (word, label) = word.split_once('/').unwrap_or((word, ""));
            spans.extend((!label.is_empty()).then(|| span(at, at + 1, label)));
            tokens.push(word.to_owned());
            offsets.push(Offset { start, end: start + word.len() });
            start += word.len() + 1;
        }
        let predicted = spans.iter().cloned().map(|Span { start, end, label }| Prediction {
            start,
            end,
            label,
            probability: 0.5,
        });
        table![
            DOC => strings(&["doc"]),
            SENTENCE => vec![position],
            TEXT => vec![tokens.join(" ")],
            TOKENS => vec![tokens],
            OFFSETS => vec![offsets],
            PREDICTED => vec![predicted.collect()],
            SPANS => vec![spans],
            EDGES => vec![edges.iter().map(|&(head, label, to)| edge(head, label, to)).collect()],
        ]
        .unwrap()
    };
    Table::concat(&sentences.iter().enumerate().map(row).collect::<Vec<_>>()).unwrap()
}

fn edge(head: usize, label: &str, dependent: usize) -> Edge {
    Edge { head: Some(head), dependent, label: label.to_owned() }
}

fn patterns(rows: &[(&str, usize)]) -> Table {
    let (patterns, counts): (Vec<_>, Vec<_>) = rows.iter().copied().unzip();
    table![PATTERN => strings(&patterns), COUNT => counts].unwrap()
}

fn run(name: &str, parameters: Value, inputs: &Inputs) -> Result<Outputs> {
    Task::new(termflow_pivot::stages(), name, parameters)?.run(inputs)
}

fn links(corpus: Table) -> Vec<Vec<Edge>> {
    let linked = run("pivot.links", json!({}), &Inputs::new().with("corpus", corpus)).unwrap();
    linked.table("corpus").unwrap().get(LINKS).unwrap()
}

#[test]
fn an_opinion_links_to_its_nearest_aspect_and_the_earliest_on_a_tie() {
    let found = links(corpus(&[
        ("a/ASP b c/OP d/ASP", &[(1, "nsubj", 0), (1, "acomp", 2), (3, "amod", 2)]),
        ("a/ASP b/OP c/ASP d/OP", &[(2, "z", 1), (0, "amod", 1), (2, "amod", 3)]),
        ("a/ASP b c d/OP", &[(0, "x", 1), (1, "x", 2), (2, "x", 3)]),
    ]));
    assert_eq!(found, [vec![edge(2, AMOD, 3)], vec![edge(1, AMOD, 0), edge(3, AMOD, 2)], vec![]]);
}

/// The totals are those of the benchmark's own `AUX_TASK` column, whose makers dropped the terms
/// that end a sentence.
#[test]
fn the_benchmark_gives_as_many_links_as_its_authors_made() {
    let wanted = |name: &str| name.starts_with("data/csv/") && name.contains("_in_domain_1/");
    let Some(files) = data_set("absa-benchmark", wanted) else { return };
    for (formalism, total) in [("spacy", 6608), ("ud", 7886), ("dm", 7308), ("psd", 7197)] {
        let corpus =
            corpus_of("read.parse_csv", json!({}), &named(&files, &format!("/{formalism}/")));
        let mut spans = corpus.get(SPANS).unwrap();
        for (spans, tokens) in spans.iter_mut().zip(corpus.get(TOKENS).unwrap()) {
            spans.retain(|span| span.end < tokens.len());
        }
        let links = links(corpus.join(&table![SPANS => spans].unwrap()).unwrap());
        assert_eq!(links.concat().len(), total, "{formalism}");
    }
}

const REVIEW: Parsed = (
    "cheap/OP hot soup and bread are good/OP",
    &[(2, "amod", 0), (2, "amod", 1), (5, "nsubj", 2), (5, "nsubj", 4), (5, "acomp", 6)],
);

fn pivoted(parameters: Value, rows: &[(&str, usize)], corpus: Table) -> Result<Table> {
    let inputs = Inputs::new().with("patterns", patterns(rows)).with("corpus", corpus);
    run("pivot.apply", parameters, &inputs)?.table("corpus").cloned()
}

fn first_tokens(table: &Table) -> Vec<usize> {
    table.get(PREDICTED).unwrap().concat().iter().map(|span| span.start).collect()
}

#[test]
fn the_commonest_patterns_are_followed_along_every_matching_edge() {
    let rows = [(COPULA, 3), (AMOD, 2), (SISTER, 1), (AMOD, 2)];
    for (k, tokens) in [(json!(1), &[2][..]), (json!(2), &[2, 4]), (json!("all"), &[0, 1, 2, 4])] {
        let found = pivoted(json!({"k": k}), &rows, corpus(&[REVIEW])).unwrap();
        assert_eq!(first_tokens(&found), tokens, "{k}");
    }
    let tied = pivoted(json!({"k": 1}), &[(AMOD, 1), (COPULA, 1)], corpus(&[REVIEW])).unwrap();
    assert_eq!(first_tokens(&tied), [2, 4]);
}

#[test]
fn pivoting_may_start_from_predicted_opinions() {
    let unlabelled = corpus(&[REVIEW]).join(&table![SPANS => vec![vec![]]].unwrap()).unwrap();
    assert_eq!(
        first_tokens(&pivoted(json!({}), &[(SISTER, 1)], unlabelled.clone()).unwrap()),
        [0; 0]
    );

    let parameters = json!({"opinions_from": "predicted"});
    let found = pivoted(parameters, &[(SISTER, 1)], unlabelled).unwrap();
    assert_eq!(first_tokens(&found), [0, 1]);
}

#[test]
fn malformed_patterns_and_counts_of_them_are_refused() {
    for pattern in
        ["amod", r#"["OT", "AT"]"#, r#"["OT", "a", "b", "c", "AT"]"#, r#"["AT", "a", "OT"]"#]
    {
        let refusal = format!("`{pattern}` is not a path pattern");
        assert_refused(pivoted(json!({}), &[(pattern, 1)], corpus(&[REVIEW])), &refusal);
    }
    for k in [json!(0), json!("every")] {
        let error = pivoted(json!({"k": k}), &[], corpus(&[REVIEW])).unwrap_err();
        assert!(error.message.contains("a number from 1, or `all`"), "{error}");
    }
}

#[test]
fn an_opinion_stays_with_its_own_aspect() {
    let reviews = corpus(&[
        ("nice/OP bike/ASP awful/OP app/ASP", &[(1, "amod", 0), (1, "conj", 3), (3, "amod", 2)]),
        ("great/OP food/ASP service/ASP", &[(1, "amod", 0), (1, "conj", 2)]),
    ]);
    let outputs = run("pivot.aspects", json!({}), &Inputs::new().with("corpus", reviews)).unwrap();
    let column = |name| outputs.table("opinions").unwrap().get_named::<String>(name).unwrap();
    assert_eq!(column("aspect"), ["app", "bike", "food", "service"]);
    assert_eq!(column("opinion"), ["awful", "nice", "great", "great"]);
}

#[test]
fn aspects_are_summed_up_with_their_opinions_and_examples() {
    let reviews = corpus(&[
        ("the soup/ASP", &[]),
        ("Soup/ASP is hot/OP", &[(1, "nsubj", 0), (1, "acomp", 2)]),
        ("hot/OP cheap/OP soup/ASP", &[(2, "amod", 0), (2, "amod", 1)]),
        ("Soup/ASP is hot/OP", &[(1, "nsubj", 0), (1, "acomp", 2)]),
        ("bread/ASP and nice/OP", &[]),
    ]);
    let inputs = Inputs::new().with("corpus", reviews);
    let outputs = run("pivot.aspects", json!({"examples": 2}), &inputs).unwrap();
    let (aspects, opinions) =
        (outputs.table("aspects").unwrap(), outputs.table("opinions").unwrap());
    assert_eq!(aspects.get_named::<String>("aspect").unwrap(), ["soup", "bread"]);
    assert_eq!(aspects.get(COUNT).unwrap(), [4, 1]);
    assert_eq!(aspects.get_named::<String>("opinions").unwrap(), ["hot (3), cheap (1)", ""]);
    assert_eq!(
        aspects.get_named::<Vec<String>>("examples").unwrap(),
        [vec!["Soup is hot", "hot cheap soup"], vec!["bread and nice"]]
    );
    assert_eq!(opinions.get_named::<String>("opinion").unwrap(), ["hot", "cheap"]);
    assert_eq!(opinions.get(COUNT).unwrap(), [3, 1]);

    let inputs = inputs.with("patterns", patterns(&[(COPULA, 2), (AMOD, 1)]));
    let outputs = run("pivot.aspects", json!({"k": 1}), &inputs).unwrap();
    let aspects = outputs.table("aspects").unwrap();
    assert_eq!(aspects.get_named::<String>("opinions").unwrap(), ["hot (2)", ""]);
}
