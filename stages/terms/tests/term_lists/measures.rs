//! The worked examples have a corpus of 50,000 tokens in 190 documents, and a general corpus of a
//! million tokens.

use serde_json::json;
use termflow_api::{Table, schema::*};

use crate::{fixtures::*, support::*};

fn cardiology() -> Table {
    // `heart failure` occurs twice in each of 5 documents. With 4 of `heart`, that is 30 tokens.
    let mut texts = vec!["chronic heart failure\nchronic heart failure"; 2];
    texts.push("congestive heart failure\ncongestive heart failure");
    texts.extend(["heart failure\nheart failure"; 2]);
    texts.extend(["heart"; 4]);
    texts.extend(["."; 180]);
    let filler = ".\n".repeat(50_000 - 30 - 180);
    texts.push(&filler);
    documents("en", &texts)
}

#[test]
fn measures_match_the_worked_examples() {
    let general = "heart\t139\nfailure\t49\nheart failure\t4\nthe\t999812\n";
    let terms =
        ["heart failure", "heart", "chronic heart failure", "congestive heart failure", "x"];
    let inputs = [
        ("terms", scored("en", "x", &terms.map(|term| (term, 1.0)))),
        ("corpus", cardiology()),
        ("reference", frequencies("en.tsv", general).unwrap()),
    ];
    let all = ["frequency", "documents", "tfidf", "cvalue", "specificity", "weirdness", "termhood"];
    let measured = run("terms.measures", json!({"measures": all}), inputs).unwrap();
    assert_eq!(measured.get(FREQUENCY).unwrap(), [10, 14, 4, 2, 0]);
    assert_eq!(measured.get_named::<usize>("documents").unwrap(), [5, 9, 2, 1, 0]);
    assert_eq!(rounded(&measured, "cvalue"), [11.09, 8.67, 8.0, 4.0, 0.0]);
    assert_eq!(rounded(&measured, "weirdness")[..2], [40.0, 2.0]);
    for (column, expected) in [("tfidf", 36.38), ("specificity", 1.04), ("termhood", 103.97)] {
        let values = rounded(&measured, column);
        assert_eq!((values[0], values[4]), (expected, 0.0), "{column}");
    }
}

#[test]
fn the_ncvalue_matches_the_worked_example() {
    // `heart failure` has a C-value of 10 - (4 + 2) / 2. Of the 10 terms, `treat` stands beside 4
    // and `severe` beside 2. Numbers, punctuation and stop words are no context.
    let text = "severe heart failure 1\n".repeat(4)
        + "treat heart failure 2\nof heart failure 2\nsevere heart failure\ntreat heart failure\n\
           heart failure treat\nheart failure\ntreat b\ntreat c , e , f , g , h , j";
    let terms = "heart failure,heart failure 1,heart failure 2,b,c,e,f,g,h,j".split(',');
    let terms = scored("en", "x", &terms.map(|term| (term, 1.0)).collect::<Vec<_>>());
    let with = json!({"measures": ["cvalue", "ncvalue"], "shift": 0, "context_terms": 10});
    let inputs = [("terms", terms), ("corpus", documents("en", &[&text]))];
    let measured = run("terms.measures", with, inputs).unwrap();
    assert_eq!((rounded(&measured, "cvalue")[0], rounded(&measured, "ncvalue")[0]), (7.0, 6.04));
}

#[test]
fn with_tags_only_nouns_adjectives_and_verbs_are_context() {
    let ncvalue = |pos| {
        let corpus = with_pos("en", "rarely/ADV failure/NOUN kills/VERB");
        let inputs = [("terms", scored("en", "x", &[("failure", 1.0)])), ("corpus", corpus)];
        let with = json!({"measures": ["ncvalue"], "pos": pos});
        rounded(&run("terms.measures", with, inputs).unwrap(), "ncvalue")[0]
    };
    assert_eq!([ncvalue(true), ncvalue(false)], [1.0, 1.2]);
}

#[test]
fn a_reference_in_another_language_is_refused() {
    let inputs = [
        ("terms", scored("en", "x", &[("heart", 1.0)])),
        ("corpus", documents("en", &["heart"])),
        ("reference", frequencies("fr_50k.txt", "de 5").unwrap()),
    ];
    assert_refused(run("terms.measures", json!({}), inputs), "`reference` has no words with lang");
    assert_refused(task("terms.measures", json!({"measures": []})), "the list is empty");
}
