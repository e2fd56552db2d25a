use serde_json::json;
use termflow_api::schema::*;

use crate::{cut_tokens, read, support::*, untidy};

const REVIEWS: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<Reviews><Review rid="7"><sentences>
<sentence id="7:0"><text>Café's mac &amp; cheese, fine chips</text><Opinions>
<Opinion target="chip" from="26" to="30"/>
<Opinion target="mac &amp; cheese" category="FOOD#PRICES" from="7" to="19"/>
<Opinion target="mac &amp; cheese" category="FOOD#QUALITY" from="7" to="19"/>
<Opinion target="NULL" from="0" to="0"/>
</Opinions></sentence>
<sentence id="7:1"><text>Go!</text></sentence>
</sentences></Review></Reviews>
"#;

#[test]
fn targets_become_spans_over_tokens_that_ignore_them() {
    let task = reader("read.semeval", json!({}));
    let outputs = task.read(&[termflow_api::SourceFile::new("a.xml.gold", REVIEWS)]).unwrap();
    let corpus = outputs.table("corpus").unwrap();
    let tokens = corpus.get(TOKENS).unwrap();
    assert_eq!(tokens[0], ["Café", "'", "s", "mac", "&", "cheese", ",", "fine", "chips"]);
    assert_eq!(cut_tokens(corpus), tokens);
    assert_eq!(corpus.get(SPANS).unwrap(), [vec![span(3, 6, "ASP"), span(8, 9, "ASP")], vec![]]);
    assert_eq!(corpus.get(DOC).unwrap(), ["a.xml.gold#7"; 2]);
    assert_eq!(task.notes(), ["a.xml.gold: aspect terms widened to whole words: 1"]);
    assert_eq!(&read("read.semeval", "a.xml.gold", &untidy(REVIEWS)).unwrap(), corpus);
}

#[test]
fn wrong_annotations_are_refused() {
    for (from, to, message) in [
        (r#"from="26""#, r#"from="27""#, "a.xml:4: the text at 27..30 is `hip`, not `chip`"),
        (r#"to="30""#, r#"to="99""#, "a.xml:4: 26..99 is no part of a text of 31 characters"),
        (r#"to="30""#, r#"to="2""#, "a.xml:4: 26..2 is no part"),
        (r#"to="30""#, "", "a.xml:4: `chip` needs a number in `to`"),
        (r#""chip""#, r#""""#, "a.xml:4: the aspect term is missing"),
        ("<text>Go!</text>", "", "a.xml:9: this sentence has no `<text>`"),
        ("Go!", "R & B", "a.xml:9: malformed XML"),
        ("</Reviews>", "", "a.xml:10: malformed XML"),
        ("Reviews", "html", "a.xml:2: `<html>` is not SemEval's root"),
    ] {
        assert_refused(read("read.semeval", "a.xml", &REVIEWS.replace(from, to)), message);
    }
}

/// Aspect terms are the distinct `from` and `to` of each sentence, counted with Python's ElementTree.
#[test]
fn the_task_files_have_their_published_sizes() {
    let Some(files) = data_set("semeval-absa", |_| true) else { return };
    for (name, split, sentences, aspects) in [
        ("Restaurants_Train_v2", "train", 3041, 3693),
        ("Restaurants_Test_Gold", "test", 800, 1134),
        ("Laptop_Train_v2", "train", 3045, 2358),
        ("Laptops_Test_Gold", "test", 800, 654),
        ("ABSA-15_Restaurants_Train", "train", 1315, 1199),
        ("ABSA15_Restaurants_Test", "test", 685, 542),
        ("ABSA16_Restaurants_Train", "train", 2000, 1743),
        ("EN_REST_SB1_TEST", "test", 676, 612),
    ] {
        let corpus = corpus_of("read.semeval", json!({}), &named(&files, name));
        let found = (corpus.rows(), crate::total(corpus.get(SPANS).unwrap()));
        assert_eq!(found, (sentences, aspects), "{name}");
        assert_eq!(corpus.get(SPLIT).unwrap()[0], split);
    }
}
