use std::collections::HashSet;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::json;
use termflow_api::{Inputs, Outputs, SourceFile, Table, schema::*, table};

use crate::{edges, read, support::*, tabbed};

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
    let inputs = inputs("a O\n\nb O\na O");
    let message = "no parse for 1 of 2 sentences, the first being sentence 1 of `a.txt`: b a";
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

/// Sentences with spaces between their tokens.
fn sentences(lines: &[&str]) -> Table {
    let tagged: Vec<_> = lines.iter().map(|line| line.replace(' ', " O\n") + " O\n").collect();
    read("read.bio", "a.txt", &tagged.join("\n")).unwrap()
}

/// Sentences of `word/head`, counted from 1. A word's tag is its capitals, and its label itself.
fn trees(lines: &[&str]) -> Table {
    let mut text = String::new();
    for line in lines {
        for (word, id) in line.split(' ').zip(1..) {
            let (form, head) = word.rsplit_once('/').unwrap();
            text += &format!("{id} {form} {form} {} _ _ {head} {form} _ _\n", form.to_uppercase());
        }
        text.push('\n');
    }
    read("read.conllu", "a.conllu", &tabbed(&text)).unwrap()
}

fn attach(corpus: Table, parses: Table) -> Outputs {
    let inputs = Inputs::new().with("corpus", corpus).with("parses", parses);
    reader("parse.attach", json!({"unmatched": "empty"})).run(&inputs).unwrap()
}

fn edges_of(outputs: &Outputs) -> Vec<String> {
    edges(outputs.table("corpus").unwrap())
}

/// Exact, aligned and unmatched sentences, and lost tokens and edges.
fn counts(outputs: &Outputs) -> [usize; 5] {
    ["exact", "aligned", "unmatched", "lost_tokens", "lost_edges"]
        .map(|name| outputs.table("alignment").unwrap().get_named(name).unwrap()[0])
}

#[test]
fn escapes_quotes_dashes_and_accents_make_no_difference() {
    let parses = trees(&["``/2 CAFE\u{301}/0 ''/2 -LRB-/5 --/2 -rrb-/5 .../2"]);
    let outputs = attach(sentences(&["“ Café \" ( – ) …"]), parses.clone());
    assert_eq!(edges_of(&outputs), edges(&parses));
    assert_eq!(counts(&outputs), [0, 1, 0, 0, 0]);
    assert_eq!(outputs.table("unaligned").unwrap().rows(), 0);

    let outputs = attach(sentences(&["ok - -"]), trees(&["ok/0 --/1"]));
    assert_eq!(edges_of(&outputs), [">0:ok 0>1:-- 1>2:goeswith"]);
}

#[test]
fn words_are_merged_under_their_head_and_split_around_their_longest_piece() {
    let parses = trees(&["well/3 -/3 made/4 chef's/5 pie/0"]);
    let outputs = attach(sentences(&["well-made chef ' s pie"]), parses);
    assert_eq!(edges_of(&outputs), ["1>0:made 4>1:chef's 1>2:goeswith 1>3:goeswith >4:pie"]);
    let corpus = outputs.table("corpus").unwrap();
    assert_eq!(corpus.get(POS).unwrap(), [["MADE", "CHEF'S", "", "CHEF'S", "PIE"]]);
    assert_eq!(corpus.get(LEMMA).unwrap(), [["made", "chef's", "", "", "pie"]]);
}

#[test]
fn a_merged_token_keeps_one_head_in_a_tree_and_all_in_a_graph() {
    let outputs = attach(sentences(&["don't go"]), trees(&["do/3 n't/3 go/0"]));
    assert_eq!(edges_of(&outputs), ["1>0:do >1:go"]);
    assert_eq!(counts(&outputs), [0, 1, 0, 0, 1]);

    let graph = "TOKEN,LABEL,HEAD,DEP_REL,POS\ndo,O,2,a,_\nn't,O,2~0,b~c,_\ngo,O,2,ROOT,_";
    let outputs = attach(sentences(&["don't go"]), read("read.parse_csv", "a.csv", graph).unwrap());
    assert_eq!(edges_of(&outputs), ["1>0:a 1>0:b >1:ROOT"]);
}

#[test]
fn a_contraction_is_found_by_its_spelling_in_the_text() {
    let text = "1-2 du _ _ _ _ _ _ _ _\n1 de de ADP _ _ 3 case _ _\n2 le le DET _ _ 3 det _ _\n\
        3 thé thé NOUN _ _ 0 root _ _";
    let contracted = read("read.conllu", "a.conllu", &tabbed(text)).unwrap();
    assert_eq!(edges_of(&attach(sentences(&["du thé"]), contracted.clone())), ["1>0:case >1:root"]);
    let outputs = attach(contracted, trees(&["du/2 thé/0"]));
    assert_eq!(edges_of(&outputs), ["2>0:du 0>1:goeswith >2:thé"]);
}

#[test]
fn what_cannot_be_aligned_is_counted_and_listed() {
    let corpus = sentences(&["ok", "hot ; ready !", "Great", "bye"]);
    let parses = trees(&["ok/0", "Great/2 food/0", "hot/0 -/3 ready/1 !/1"]);
    let task = reader("parse.attach", json!({"unmatched": "empty"}));
    let outputs = task.run(&Inputs::new().with("corpus", corpus).with("parses", parses)).unwrap();
    assert_eq!(edges_of(&outputs), [">0:ok", ">0:hot 0>2:ready 0>3:!", "", ""]);
    assert_eq!(counts(&outputs), [1, 1, 2, 1, 1]);
    assert!(
        task.notes()[1]
            .ends_with("1 of 4 sentences: aligned by characters, but for 1 tokens and 1 edges")
    );

    let unaligned = outputs.table("unaligned").unwrap();
    assert_eq!(unaligned.get(SENTENCE).unwrap(), [1, 2, 3]);
    assert_eq!(unaligned.get_named::<bool>("matched").unwrap(), [true, false, false]);
    assert_eq!(unaligned.get_named::<Vec<String>>("missing").unwrap(), [[";"], ["Great"], ["bye"]]);
}

#[test]
fn the_parser_may_draw_other_borders_between_sentences() {
    let parses = trees(&["unused/0", "Best/0 ./1", "Sushi/0", "Go/0 ./1 Eat/1 it/3"]);
    let outputs = attach(sentences(&["Best . Sushi", "Go .", "Eat it"]), parses.clone());
    assert_eq!(edges_of(&outputs), [">0:Best 0>1:. >2:Sushi", ">0:Go 0>1:.", "0>1:it"]);
    // The edge from `Go` to `Eat` is lost to both sentences.
    assert_eq!(counts(&outputs), [0, 3, 0, 0, 2]);
    let alone = attach(sentences(&["Go .", "Eat it"]), parses.clone());
    assert_eq!(edges_of(&alone), [">0:Go 0>1:.", "0>1:it"]);
    // The start of a longer parse is not a parse.
    assert_eq!(counts(&attach(sentences(&["Sushi", "Go", "Bye"]), parses)), [1, 0, 2, 0, 0]);
}

#[test]
fn a_tree_stays_a_tree_however_its_text_is_cut() {
    let random = &mut ChaCha8Rng::seed_from_u64(5);
    for _ in 0..300 {
        let text: String =
            (0..24).map(|_| ['a', 'é', '1', '.'][random.random_range(0..4)]).collect();
        let [ours, theirs] = [(); 2].map(|()| {
            let pieces = text.split_inclusive(|_| random.random_bool(0.4));
            pieces.collect::<Vec<_>>()
        });
        // Each word hangs on one that came earlier in a random order.
        let mut order: Vec<usize> = (1..=theirs.len()).collect();
        rand::seq::SliceRandom::shuffle(&mut order[..], random);
        let mut words = vec![String::new(); theirs.len()];
        for (rank, &id) in order.iter().enumerate() {
            let head = if rank == 0 { 0 } else { order[random.random_range(0..rank)] };
            words[id - 1] = format!("{}/{head}", theirs[id - 1]);
        }

        let outputs = attach(sentences(&[&ours.join(" ")]), trees(&[&words.join(" ")]));
        let edges = outputs.table("corpus").unwrap().get(EDGES).unwrap().remove(0);
        assert!(edges.iter().map(|edge| edge.dependent).eq(0..ours.len()), "{ours:?} {words:?}");
        assert_eq!(edges.iter().filter(|edge| edge.head.is_none()).count(), 1);
        for token in 0..ours.len() {
            let path = std::iter::successors(Some(token), |&below| edges[below].head);
            assert!(path.take(25).count() <= ours.len(), "a cycle in {edges:?}");
        }
    }
}

/// The MRP files spell the text as it was typed, and the SDP files with typographic quotes.
#[test]
fn gold_graphs_survive_the_move_between_two_real_tokenisations() {
    let Some(files) = data_set("sdp-samples", |_| true) else { return };
    for framework in ["dm/", "psd/"] {
        let [sdp, mrp] = ["read.sdp", "read.mrp"]
            .map(|stage| corpus_of(stage, json!({}), &named(&files, framework)));
        let outputs = attach(sdp.clone(), mrp);
        let mut moved = outputs.table("corpus").unwrap().get(EDGES).unwrap();
        moved.iter_mut().for_each(|edges| edges.retain(|edge| edge.label != "goeswith"));
        assert_eq!(moved, sdp.get(EDGES).unwrap());
    }
}

/// Counted in Python, by comparing token lists, and then lower-cased letters and digits.
#[test]
fn aste_finds_the_parses_of_the_benchmark() {
    let parsed = |name: &str| name.contains("csv/ud/laptops_in_domain_1/");
    let Some(parses) = data_set("absa-benchmark", parsed) else { return };
    let Some(aste) = data_set("aste-v2", |name| name.contains("14lap/")) else { return };
    let parses = corpus_of("read.parse_csv", json!({}), &parses);
    let outputs = attach(corpus_of("read.aste", json!({}), &aste), parses);
    assert_eq!(counts(&outputs)[..3], [1350, 88, 15]);
}
