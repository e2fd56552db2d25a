use serde_json::{Value, json};
use termflow_api::{Result, SourceFile, Table, schema::*, table};

use crate::{fixtures::*, support::*};

const TEXTS: [&str; 2] = [
    "Heart failure ( HF ) is treated with beta-blockers and an ICD .\nHF recurs .",
    "Beta blocker use in heart failure\nHeart failure needs beta-blockers\nThe operator saw an operation",
];
const TERMS: [(&str, f64); 8] = [
    ("hf", 0.9),
    ("beta blocker", 0.8),
    ("heart failure", 0.7),
    ("beta-blockers", 0.6),
    ("icd", 0.5),
    ("heart", 0.4),
    ("operator", 0.3),
    ("operation", 0.2),
];

fn describe(parameters: Value, exclude: &[(&str, &str)]) -> Result<Table> {
    let files: Vec<_> = exclude.iter().map(|&(name, text)| SourceFile::new(name, text)).collect();
    let inputs = ports([("terms", scored("en", "x", &TERMS)), ("corpus", documents("en", &TEXTS))]);
    task("terms.describe", parameters)?.run(&inputs.with("exclude", files))?.table("terms").cloned()
}

fn lists(table: &Table, column: &str) -> Vec<Vec<String>> {
    table.get_named(column).unwrap()
}

#[test]
fn variants_are_grouped_under_their_most_frequent_form() {
    let rows = describe(json!({}), &[]).unwrap();
    assert_eq!(
        rows.get(TERM).unwrap(),
        ["heart failure", "beta-blockers", "ICD", "heart", "operator", "operation"]
    );
    assert_eq!(lists(&rows, "variants")[..3], [vec!["HF"], vec!["Beta blocker"], vec![]]);
    assert_eq!(rounded(&rows, "score")[..3], [0.9, 0.8, 0.5]);
    assert_eq!(rows.get(FREQUENCY).unwrap()[..3], [5, 3, 1]);
    assert_eq!(rows.get_named::<usize>("documents").unwrap()[..3], [2, 2, 1]);
    let first_lines = TEXTS.map(|text| text.lines().next().unwrap());
    assert_eq!(lists(&rows, "examples")[0], first_lines);

    let forms = describe(json!({"group": false, "top": 3}), &[]).unwrap();
    assert_eq!(forms.get(TERM).unwrap(), ["HF", "Beta blocker", "heart failure"]);
}

#[test]
fn inflections_are_grouped_and_other_words_are_not() {
    for (lang, same, other) in [
        ("en", ["therapy", "therapies"], "therapist"),
        ("en", ["new", "New"], "news"),
        ("fr", ["canal rénal", "canaux rénaux"], "canaux"),
        ("fr", ["rénal", "rénales"], "rein"),
        ("nl", ["hartklep", "hartkleppen"], "hart"),
        ("de", ["turbine", "turbinen"], "turbulenz"),
    ] {
        let terms = scored(lang, "x", &[(same[0], 1.0), (same[1], 1.0), (other, 0.5)]);
        let corpus = documents(lang, &[same[0], same[1], other]);
        let rows =
            run("terms.describe", json!({}), [("terms", terms), ("corpus", corpus)]).unwrap();
        assert_eq!((rows.rows(), rows.get(FREQUENCY).unwrap()[0]), (2, 2), "{same:?}");
    }
}

#[test]
fn excluded_phrases_go_whole_and_with_their_variants_before_the_cut() {
    for file in [
        ("seen.txt", "\u{feff}Heart  Failure\r\n\r\nbetablocker\r\n1,2-diol\r\nterm"),
        ("seen.txt", "1. heart failure\n• beta blocker"),
        ("seen.txt", "heart failure\nfailure, heart\nbeta blocker"),
        ("seen.csv", "term,score\nHF,0.9\n\"beta-blockers\",0.8\n"),
        ("seen.csv", "Reviewed terms;\n;\nscore;Term\n0,9;heart failure\n0,8;beta blocker\n"),
        ("seen.csv", "heart failure\n\"1,2-diol\"\nbeta blocker"),
        ("seen.tsv", "lang\tterm\nen\theart failure\nen\tbeta blocker"),
    ] {
        let rows = describe(json!({"top": 2}), &[file]).unwrap();
        assert_eq!(rows.get(TERM).unwrap(), ["ICD", "heart"], "{file:?}");
    }
    let rows = describe(json!({"top": 2, "group": false}), &[("a.txt", "hf\nheart")]).unwrap();
    assert_eq!(rows.get(TERM).unwrap(), ["Beta blocker", "heart failure"]);
    assert_refused(describe(json!({}), &[("a.csv", "word,n\na,1")]), "a.csv:1: there are several");
    assert_refused(
        describe(json!({}), &[("a.jsonl", "{}")]),
        "a.jsonl: phrases cannot be excluded",
    );
}

#[test]
fn phrases_on_one_line_are_refused_rather_than_ignored() {
    for line in ["heart, ICD", "heart;ICD;", "\"heart\", \"ICD\""] {
        let refused = describe(json!({}), &[("a.txt", &format!("\n{line}\n"))]);
        assert_refused(refused, "a.txt:2: this line seems to list several phrases");
    }
    for line in ["\"failure, heart\"", "1,2-diol", "N,N-dimethyl", ""] {
        assert_eq!(describe(json!({}), &[("a.txt", line)]).unwrap().rows(), 6, "{line}");
    }
}

#[test]
fn an_excluded_singular_takes_a_plural_that_stands_alone() {
    let corpus = documents("en", &["The tyres and the rims ."]);
    let inputs =
        ports([("terms", scored("en", "x", &[("tyres", 0.9), ("rims", 0.8)])), ("corpus", corpus)]);
    let inputs = inputs.with("exclude", vec![SourceFile::new("a.txt", "tyre")]);
    let outputs = task("terms.describe", json!({})).unwrap().run(&inputs).unwrap();
    assert_eq!(outputs.table("terms").unwrap().get(TERM).unwrap(), ["rims"]);
}

#[test]
fn a_long_sentence_is_cut_around_the_term() {
    let corpus = documents("en", &[&format!("{}valve{}", "x ".repeat(99), " y".repeat(99))]);
    let inputs = [("terms", scored("en", "x", &[("valve", 1.0)])), ("corpus", corpus)];
    let rows = run("terms.describe", json!({}), inputs).unwrap();
    assert_eq!(
        lists(&rows, "examples"),
        [[format!("… {}valve{} …", "x ".repeat(30), " y".repeat(30))]]
    );
}

/// The file without its indentation.
fn tbx(version: u32, terms: Table) -> String {
    let file = file_from("write.tbx", json!({"version": version}), &ports([("terms", terms)]));
    file.unwrap().lines().map(str::trim).collect()
}

#[test]
fn tbx_version_3_has_one_concept_a_row() {
    let expected = concat!(
        r#"<?xml version="1.0" encoding="UTF-8"?>"#,
        r#"<tbx type="TBX-Basic" style="dca" xmlns="urn:iso:std:iso:30042:ed-2" xml:lang="en">"#,
        "<tbxHeader><fileDesc><sourceDesc><p>Terms extracted by termflow</p></sourceDesc></fileDesc>",
        r#"</tbxHeader><text><body><conceptEntry id="c1"><descrip type="subjectField">x</descrip>"#,
        r#"<langSec xml:lang="en"><termSec><term>heart failure</term>"#,
        r#"<termNote type="termType">fullForm</termNote><descrip type="context">"#,
        "Heart failure ( HF ) is treated with beta-blockers and an ICD .</descrip>",
        "<note>score 0.900, frequency 5, documents 2</note></termSec>",
        r#"<termSec><term>HF</term><termNote type="termType">acronym</termNote></termSec>"#,
        "</langSec></conceptEntry></body></text></tbx>",
    );
    assert_eq!(tbx(3, describe(json!({"top": 1, "examples": 1}), &[]).unwrap()), expected);
}

#[test]
fn tbx_2008_has_the_older_names_and_text_stays_text() {
    let terms = table![TERM => strings(&["<a> & b\u{1}"]), LANG => strings(&[""])].unwrap();
    let file = tbx(2008, terms);
    assert!(file.contains(r#"<martif type="TBX" xml:lang="und"><martifHeader>"#), "{file}");
    let entry = concat!(
        r#"<termEntry id="c1"><langSet xml:lang="und">"#,
        "<tig><term>&lt;a&gt; &amp; b</term></tig></langSet></termEntry>"
    );
    assert!(file.contains(entry), "{file}");
    assert_refused(task("write.tbx", json!({"version": 2})), "there is no TBX version 2");
}
