//! Every public file of a supported format reads. Its size is counted from its lines, apart from
//! the reader. ACTER, SemEval and Wang's lists have such tests beside their others.

use serde_json::json;
use termflow_api::{SourceFile, arrow_array::cast::AsArray, schema::TOKENS};

use crate::support::*;

/// Whether a line is one more token, or one more sentence.
enum Count {
    Tokens(fn(&str) -> bool),
    Sentences(fn(&str) -> bool),
}

fn check(files: &[SourceFile], stage: &str, count: Count) -> usize {
    let task = reader(stage, json!({}));
    let mut checked = 0;
    for file in files.iter().filter(|file| task.stage.document_of(&file.name).is_some()) {
        let outputs = task.read(std::slice::from_ref(file)).unwrap();
        let tokens = outputs.table("corpus").unwrap().array(TOKENS.name).unwrap().clone();
        let (found, counts) = match count {
            Count::Tokens(counts) => (tokens.as_list::<i64>().values().len(), counts),
            Count::Sentences(counts) => (tokens.len(), counts),
        };
        let lines = str::from_utf8(&file.bytes).unwrap().lines();
        assert_eq!(found, lines.filter(|line| counts(line)).count(), "{}", file.name);
        checked += 1;
    }
    checked
}

const TAGGED: Count = Count::Tokens(|line| line.contains('\t'));
const CSV: Count =
    Count::Tokens(|line| !line.starts_with("_,_,") && !line.starts_with("TOKEN,LABEL"));
const NUMBERED: Count =
    Count::Tokens(|line| line.split('\t').next().is_some_and(|id| id.parse::<usize>().is_ok()));
const LINES: Count = Count::Sentences(|line| !line.trim().is_empty());

#[test]
fn of_the_benchmark() {
    let Some(files) = data_set("absa-benchmark", |_| true) else { return };
    assert_eq!(check(&named(&files, "/conll/"), "read.bio", TAGGED), 94);
    assert_eq!(check(&files, "read.parse_csv", CSV), 66);
    assert_eq!(check(&files, "read.mrp", LINES), 2);
    assert_eq!(check(&named(&files, "addsenti"), "read.wang", LINES), 1);
}

#[test]
fn of_the_benchmarks_splits() {
    let Some(files) = data_set("absa-splits", |_| true) else { return };
    assert_eq!(check(&files, "read.parse_csv", CSV), 216);
}

#[test]
fn of_the_treebanks() {
    for (archive, expected) in [("ud-en", 3), ("ud-fr", 5), ("ud-nl", 4)] {
        let Some(files) = data_set(archive, |_| true) else { continue };
        assert_eq!(check(&files, "read.conllu", NUMBERED), expected);
        if archive != "ud-fr" {
            reader("read.conllu", json!({"enhanced": true})).read(&files).unwrap();
        }
    }
}

#[test]
fn of_acters_token_labels() {
    let Some(files) = data_set("acter", |name| name.contains("_seq_terms")) else { return };
    assert!(check(&files, "read.bio", TAGGED) > 0);
}

#[test]
fn of_the_small_sets() {
    for (archive, part, stage, count, expected) in [
        ("aste-v2", "", "read.aste", LINES, 12),
        ("hu-liu-2004", "", "read.hu_liu", Count::Sentences(|line| line.contains('#')), 5),
        ("sdp-samples", "", "read.sdp", NUMBERED, 2),
        ("sdp-samples", "", "read.mrp", LINES, 2),
        ("wang-opinions", "/sentence_", "read.wang", LINES, 4),
        ("wang-opinions", "/addsenti_", "read.wang", LINES, 2),
    ] {
        let Some(files) = data_set(archive, |name| name.contains(part)) else { continue };
        assert_eq!(check(&files, stage, count), expected, "{archive}");
    }
}
