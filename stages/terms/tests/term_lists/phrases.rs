use serde_json::json;
use termflow_api::{Table, schema::*, table};

use crate::{fixtures::*, support::*};

fn places(corpus: &Table, layer: &str) -> Vec<Vec<(usize, usize)>> {
    let sentences: Vec<Vec<Span>> = corpus.get_named(layer).unwrap();
    assert!(sentences.iter().flatten().all(|span| span.label == "TERM"));
    sentences.iter().map(|spans| spans.iter().map(|it| (it.start, it.end)).collect()).collect()
}

#[test]
fn matches_are_nested_and_spans_are_the_longest_first() {
    let sentences = [
        corpus("x", &[("Acute heart failure risk score", 1), ("hearty", 1)]),
        corpus("y", &[("heart", 1)]),
    ];
    let terms = list("x", &["heart", "acute heart", "Heart failure", "failure risk score"]);
    let inputs = ports([("corpus", Table::concat(&sentences).unwrap()), ("terms", terms)]);
    let stage = task("terms.match", json!({"spans": true})).unwrap();
    let outputs = stage.run(&inputs).unwrap();
    let layer = outputs.table("corpus").unwrap();
    assert_eq!(places(layer, "matches"), [vec![(0, 2), (1, 2), (1, 3), (2, 5)], vec![], vec![]]);
    assert_eq!(places(layer, "spans"), [vec![(0, 2), (2, 5)], vec![], vec![]]);
    assert!(stage.notes()[0].contains("domain = 'y'"));
}

#[test]
fn a_match_covers_all_tokens_that_spell_it() {
    // l' | axe | de and le, which share `du` | cœur
    let offsets =
        [(0, 2), (2, 5), (6, 8), (6, 8), (9, 13)].map(|(start, end)| Offset { start, end });
    let own = table![TEXT => strings(&["l'axe du cœur"]), OFFSETS => vec![offsets.to_vec()]];
    let sentence = corpus("x", &[("a", 1)]).join(&own.unwrap()).unwrap();
    let inputs = ports([("corpus", sentence), ("terms", list("x", &["l'axe du", "cœur"]))]);
    let outputs = task("terms.match", json!({})).unwrap().run(&inputs).unwrap();
    assert_eq!(places(outputs.table("corpus").unwrap(), "matches"), [[(0, 4), (4, 5)]]);
}

fn candidates(parameters: serde_json::Value, corpus: Table) -> Vec<String> {
    run("terms.candidates", parameters, [("corpus", corpus)]).unwrap().get(TERM).unwrap()
}

#[test]
fn ngrams_have_content_words_at_their_ends_and_cross_no_punctuation() {
    let corpus = || documents("en", &["The quality of life , in 2020\nLife needs vitamin D"]);
    assert_eq!(
        candidates(json!({"max_words": 3}), corpus()),
        [
            "life",
            "d",
            "life needs",
            "life needs vitamin",
            "needs",
            "needs vitamin",
            "needs vitamin d",
            "quality",
            "quality of life",
            "vitamin",
            "vitamin d"
        ]
    );
    assert_eq!(candidates(json!({"min_frequency": 2}), corpus()), ["life"]);
    assert_refused(task("terms.candidates", json!({"max_words": 0})), "a candidate has 1 to 20");
}

#[test]
fn a_language_without_a_stop_list_takes_its_commonest_short_words() {
    let corpus = documents("xx", &[&"ka sydan ka vika\n".repeat(5)]);
    assert_eq!(candidates(json!({}), corpus), ["sydan", "sydan ka vika", "vika"]);
}

#[test]
fn pattern_candidates_include_nested_matches() {
    let corpus = with_pos("nl", "chronisch/ADJ hartfalen/NOUN komt/VERB voor/ADP");
    assert_eq!(
        candidates(json!({"by": "patterns"}), corpus),
        ["chronisch", "chronisch hartfalen", "hartfalen"]
    );
}
