use std::collections::HashSet;

use serde_json::json;
use termflow_api::{Inputs, SourceFile, Table, schema::*, table};

use crate::{read, support::*};

fn inputs(tagged: &str) -> Inputs {
    let word = |form: &str, pos: &str| format!("1\t{form}\t{form}\t{pos}\t_\t_\t0\troot\t_\t_\n\n");
    let parses = [word("b", "NOUN"), word("unused", "X"), word("a", "DET"), word("b", "VERB")];
    Inputs::new()
        .with("corpus", read("read.bio", "a.txt", tagged).unwrap())
        .with("parses", read("read.conllu", "a.conllu", &parses.concat()).unwrap())
}

#[test]
fn sentences_get_the_first_parse_with_their_tokens() {
    let task = reader("parse.attach", json!({}));
    let outputs = task.run(&inputs("a O\n\nb O\n\nb B")).unwrap();
    assert_eq!(outputs.table("corpus").unwrap().get(POS).unwrap(), [["DET"], ["NOUN"], ["NOUN"]]);
    assert_eq!(task.notes(), ["differing parses for 2 of 3 sentences: each got its first"]);
}

#[test]
fn a_sentence_without_a_parse_is_never_passed_over_in_silence() {
    let inputs = inputs("a O\n\na O\nb O");
    let message = "no parse for 1 of 2 sentences, the first being sentence 1 of `a.txt`: a b";
    assert_refused(reader("parse.attach", json!({})).run(&inputs), message);

    let task = reader("parse.attach", json!({"unmatched": "empty"}));
    let outputs = task.run(&inputs).unwrap();
    assert_eq!(outputs.table("corpus").unwrap().get(EDGES).unwrap()[1], []);
    assert_eq!(outputs.table("corpus").unwrap().get(POS).unwrap()[1], ["", ""]);
    assert_eq!(task.notes(), [message]);
}

#[test]
fn a_parse_must_fit_its_tokens() {
    let one = || vec![strings(&["a"])];
    let edges = vec![vec![Edge { head: Some(1), dependent: 0, label: "dep".to_owned() }]];
    let parses = table![TOKENS => one(), POS => one(), LEMMA => one(), EDGES => edges].unwrap();
    let result = reader("parse.attach", json!({})).run(&inputs("a O").with("parses", parses));
    assert_refused(result, "a parse does not fit its tokens: a");
}

fn sample(stage: &str, name: &str) -> Table {
    let text = std::fs::read(repository().join("pipelines/sample").join(name)).unwrap();
    corpus_of(stage, json!({}), &[SourceFile::new(name, text)])
}

#[test]
fn the_sample_has_a_tree_for_every_sentence_and_repeats_none() {
    let mut seen = HashSet::new();
    for (split, size) in [("train", 300), ("dev", 50), ("test", 60)] {
        let corpus = sample("read.bio", &format!("bio/{split}.txt"));
        assert_eq!(corpus.rows(), size);
        assert!(corpus.get(TEXT).unwrap().into_iter().all(|text| seen.insert(text)));
        let parses = sample("read.conllu", &format!("parses/{split}.conllu"));
        let inputs = Inputs::new().with("corpus", corpus).with("parses", parses);
        let outputs = reader("parse.attach", json!({})).run(&inputs).unwrap();
        for edges in outputs.table("corpus").unwrap().get(EDGES).unwrap() {
            assert_eq!(edges.iter().filter(|edge| edge.head.is_none()).count(), 1);
        }
    }
}
