use serde_json::json;
use termflow_api::{SourceFile, schema::*};

use crate::{cut_tokens, edges, read, support::*, tabbed, total, untidy};

const TREES: &str = "\
# newdoc id = menu
# text = Goût  du thé.
1 Goût goût NOUN _ _ 0 root _ _
2-3 du _ _ _ _ _ _ _ _
2 de de ADP _ _ 4 case _ _
3 le le DET _ _ 4 det _ _
4 thé thé NOUN _ _ 1 nmod _ SpaceAfter=No
4.1 est être AUX _ _ _ _ 1:cop _
5 . . PUNCT _ _ 1 punct _ _

# newdoc id = menu
1-2 Don't _ _ _ _ _ _ _ Lang=en|SpaceAfter=No
1 Do _ _ _ _ _ _ _ _
2 n't _ _ _ _ _ _ _ _
3 ! _ _ _ _ _ _ _ _
";

#[test]
fn words_keep_their_place_in_the_text() {
    let corpus = read("read.conllu", "a.conllu", &tabbed(TREES)).unwrap();
    assert_eq!(corpus.get(DOC).unwrap(), ["a.conllu#menu", "a.conllu#menu#2"]);
    assert_eq!(corpus.get(TEXT).unwrap(), ["Goût  du thé.", "Don't!"]);
    assert_eq!(corpus.get(TOKENS).unwrap()[0], ["Goût", "de", "le", "thé", "."]);
    assert_eq!(cut_tokens(&corpus), [&["Goût", "du", "du", "thé", "."][..], &["Do", "n't", "!"]]);
    assert_eq!(corpus.get(LEMMA).unwrap(), [&["goût", "de", "le", "thé", "."][..], &[""; 3]]);
    assert_eq!(corpus.get(POS).unwrap()[0], ["NOUN", "ADP", "DET", "NOUN", "PUNCT"]);

    assert_eq!(edges(&corpus), [">0:root 3>1:case 3>2:det 0>3:nmod 0>4:punct", ""]);
    assert_eq!(read("read.conllu", "a.conllu", &untidy(&tabbed(TREES))).unwrap(), corpus);
}

#[test]
fn a_text_comment_that_differs_from_the_words_is_ignored() {
    let corpus =
        read("read.conllu", "a.conllu", &tabbed(&TREES.replace("Goût  du", "Un"))).unwrap();
    assert_eq!(corpus.get(TEXT).unwrap()[0], "Goût du thé.");
}

#[test]
fn malformed_lines_are_refused() {
    for (from, to, message) in [
        ("1 nmod", "6 nmod", "a.conllu:7: head 6 is outside a sentence of 5 words"),
        ("1 nmod", "4 nmod", "a.conllu:7: `4` cannot be the head of word 4"),
        ("1 nmod", "-1 nmod", "a.conllu:7: `-1` cannot be the head"),
        ("4 case _ _", "4 case", "a.conllu:5: 10 columns expected, but 8 found"),
        ("\n\n", "\n", "a.conllu:11: word 6 expected, but the id is `1-2`"),
        ("1-2", "1-9", "a.conllu:12: this range is outside"),
        ("2-3", "2-1", "a.conllu:4: word 2 expected"),
    ] {
        assert_refused(read("read.conllu", "a.conllu", &tabbed(&TREES.replace(from, to))), message);
    }
}

#[test]
fn treebanks_have_their_published_sizes() {
    for (archive, part, split, words) in [
        ("ud-en", "ewt-ud-train", "train", 204_577),
        ("ud-fr", "sequoia-ud-dev", "dev", 9_999),
        ("ud-nl", "alpino-ud-test", "test", 11_046),
    ] {
        let Some(files) = data_set(archive, |name| name.contains(part)) else { continue };
        let corpus = corpus_of("read.conllu", json!({}), &files);
        assert_eq!(total(corpus.get(TOKENS).unwrap()), words);
        assert_eq!(total(corpus.get(EDGES).unwrap()), words);
        assert_eq!(corpus.get(SPLIT).unwrap()[0], split);
        let text = files[0].text().unwrap();
        let comments = text.lines().filter_map(|line| line.strip_prefix("# text = "));
        assert!(comments.map(str::trim).eq(corpus.get(TEXT).unwrap()));
    }
}

const GAPPED: &str = "\
1 I _ _ _ _ 2 nsubj 2:nsubj _
2 won _ _ _ _ 0 root 0:root _
3 you _ _ _ _ 2 conj 3.1:nsubj _
3.1 won _ _ _ _ _ _ 2:conj:and|3.1:loop _
4 too _ _ _ _ 3 orphan 2:advmod|3.1:advmod _
";

#[test]
fn the_enhanced_graph_leads_through_empty_nodes() {
    let task = reader("read.conllu", json!({"enhanced": true}));
    let read = |text: &str| task.read(&[SourceFile::new("a.conllu", tabbed(text))]);
    assert_eq!(
        edges(read(GAPPED).unwrap().table("corpus").unwrap()),
        ["1>0:nsubj >1:root 1>2:conj:and>nsubj 1>3:advmod 1>3:conj:and>advmod"]
    );
    for (to, item) in [("5:nsubj", "5:nsubj"), ("3.2:nsubj", "3.2:nsubj"), ("2:a|2", "2")] {
        let message = format!("a.conllu:1: `{item}` is not a head in this sentence");
        assert_refused(read(&GAPPED.replace("2:nsubj", to)), &message);
    }
    assert_refused(read(TREES), "a.conllu:3: this sentence has a tree but no enhanced graph");
}

/// Column 9 of the words has 11,535 entries whose head is a word, and 13 whose head is an empty node.
#[test]
fn a_treebank_keeps_all_its_enhanced_edges() {
    let Some(files) = data_set("ud-nl", |name| name.contains("alpino-ud-test")) else { return };
    let edges = corpus_of("read.conllu", json!({"enhanced": true}), &files).get(EDGES).unwrap();
    let (through, direct): (Vec<_>, Vec<_>) =
        edges.iter().flatten().partition(|edge| edge.label.contains('>'));
    assert_eq!(direct.len(), 11_535);
    assert!(through.len() >= 13);
}
