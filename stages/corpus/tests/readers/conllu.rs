use serde_json::json;
use termflow_api::schema::*;

use crate::{cut_tokens, read, support::*, total, untidy};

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

fn tabbed(text: &str) -> String {
    let line =
        |line: &str| if line.starts_with('#') { line.to_owned() } else { line.replace(' ', "\t") };
    text.split('\n').map(line).collect::<Vec<_>>().join("\n")
}

#[test]
fn words_keep_their_place_in_the_text() {
    let corpus = read("read.conllu", "a.conllu", &tabbed(TREES)).unwrap();
    assert_eq!(corpus.get(DOC).unwrap(), ["a.conllu#menu", "a.conllu#menu#2"]);
    assert_eq!(corpus.get(TEXT).unwrap(), ["Goût  du thé.", "Don't!"]);
    assert_eq!(corpus.get(TOKENS).unwrap()[0], ["Goût", "de", "le", "thé", "."]);
    assert_eq!(cut_tokens(&corpus), [&["Goût", "du", "du", "thé", "."][..], &["Do", "n't", "!"]]);
    assert_eq!(corpus.get(LEMMA).unwrap(), [&["goût", "de", "le", "thé", "."][..], &[""; 3]]);
    assert_eq!(corpus.get(POS).unwrap()[0], ["NOUN", "ADP", "DET", "NOUN", "PUNCT"]);

    let edges = corpus.get(EDGES).unwrap();
    let tree: Vec<_> =
        edges[0].iter().map(|edge| (edge.head, edge.dependent, &*edge.label)).collect();
    assert_eq!(
        tree,
        [
            (None, 0, "root"),
            (Some(3), 1, "case"),
            (Some(3), 2, "det"),
            (Some(0), 3, "nmod"),
            (Some(0), 4, "punct")
        ]
    );
    assert_eq!(edges[1], []);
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
