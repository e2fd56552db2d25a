use serde_json::json;
use termflow_api::{SourceFile, schema::*};

use crate::{cut_tokens, edges, read, support::*, untidy};

/// From spaCy 3.8's `Doc.to_json`, with line breaks added.
const DOC_JSON: &str = r#"{"text": "Cr\u00e8me  br\u00fbl\u00e9e \ud83c\udf6e rocks.\nBuy it",
"ents": [{"start": 0, "end": 13, "label": "DISH"}],
"sents": [{"start": 0, "end": 23}, {"start": 23, "end": 29}], "tokens": [
{"id": 0, "start": 0, "end": 5, "pos": "NOUN", "lemma": "cr\u00e8me", "dep": "compound", "head": 2},
{"id": 1, "start": 6, "end": 7, "pos": "SPACE", "lemma": " ", "dep": "dep", "head": 0},
{"id": 2, "start": 7, "end": 13, "pos": "NOUN", "lemma": "br\u00fbl\u00e9e", "dep": "nsubj", "head": 4},
{"id": 3, "start": 14, "end": 15, "pos": "SYM", "lemma": "\ud83c\udf6e", "dep": "dep", "head": 2},
{"id": 4, "start": 16, "end": 21, "pos": "VERB", "lemma": "rock", "dep": "ROOT", "head": 4},
{"id": 5, "start": 21, "end": 22, "pos": "PUNCT", "lemma": ".", "dep": "punct", "head": 4},
{"id": 6, "start": 22, "end": 23, "pos": "SPACE", "lemma": "\n", "dep": "dep", "head": 5},
{"id": 7, "start": 23, "end": 26, "pos": "VERB", "lemma": "buy", "dep": "ROOT", "head": 7},
{"id": 8, "start": 27, "end": 29, "pos": "PRON", "lemma": "it", "dep": "dobj", "head": 7}],
"spans": {"sc": [{"start": 27, "end": 29, "label": "ASP", "kb_id": ""}]}}"#;

#[test]
fn a_document_is_cut_into_its_sentences() {
    let corpus = read("read.spacy", "a.json", DOC_JSON).unwrap();
    assert_eq!(corpus.get(TEXT).unwrap(), ["Crème  brûlée 🍮 rocks.", "Buy it"]);
    assert_eq!(cut_tokens(&corpus), [&["Crème", "brûlée", "🍮", "rocks", "."][..], &["Buy", "it"]]);
    assert_eq!(corpus.get(POS).unwrap()[1], ["VERB", "PRON"]);
    assert_eq!(corpus.get(LEMMA).unwrap()[1], ["buy", "it"]);
    assert_eq!(
        edges(&corpus),
        ["1>0:compound 3>1:nsubj 1>2:dep >3:ROOT 3>4:punct", ">0:ROOT 0>1:dobj"]
    );
    assert_eq!(corpus.get(SPANS).unwrap(), [vec![span(0, 2, "DISH")], vec![]]);
    assert_eq!(read("read.spacy", "a.json", &untidy(DOC_JSON)).unwrap(), corpus);

    let files = [SourceFile::new("a.json", DOC_JSON)];
    let corpus = corpus_of("read.spacy", json!({"span_group": "sc"}), &files);
    assert_eq!(corpus.get(SPANS).unwrap(), [vec![], vec![span(1, 2, "ASP")]]);
}

#[test]
fn a_word_that_hangs_on_white_space_passes_to_the_word_above() {
    let text = DOC_JSON.replace(r#""dep", "head": 2"#, r#""dep", "head": 1"#);
    assert!(edges(&read("read.spacy", "a.json", &text).unwrap())[0].contains(" 0>2:dep "));
}

#[test]
fn documents_come_in_a_list_or_one_a_line_and_may_lack_annotations() {
    let bare = r#"{"text": "Hi", "tokens": [{"id": 0, "start": 0, "end": 2, "tag": "UH"}]}"#;
    let corpus = read("read.spacy", "a.json", &format!("{bare}\n{DOC_JSON}\n")).unwrap();
    assert_eq!(corpus.get(DOC).unwrap(), ["a.json#1", "a.json#2", "a.json#2"]);
    assert_eq!((&*corpus.get(POS).unwrap()[0][0], &*edges(&corpus)[0]), ("UH", ""));
    assert_eq!(read("read.spacy", "a.json", &format!(" [{bare}, {DOC_JSON}]")).unwrap(), corpus);
}

#[test]
fn malformed_documents_are_refused() {
    for (from, to, message) in [
        (r#""dobj", "head": 7"#, r#""dobj", "head": 4"#, "a.json:1: the head of token 8 is 4"),
        (r#""dobj", "head": 7"#, r#""dobj", "head": 9"#, "a.json:1: the head of token 8 is 9"),
        (r#""start": 14"#, r#""start": 12"#, "a.json:1: the token at 12..15 does not fit"),
        ("Buy it", "Buy items", "a.json:1: the text goes on after its last token"),
        (r#"13, "label""#, r#"99, "label""#, "a.json:1: the span at 0..99 does not fit"),
        (r#""start": 16, "#, "", "a.json:8: missing field `start`"),
    ] {
        assert_refused(read("read.spacy", "a.json", &DOC_JSON.replace(from, to)), message);
    }
}
