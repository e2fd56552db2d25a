use serde_json::json;
use termflow_api::{SourceFile, schema::*};

use crate::{cut_tokens, read, support::*, untidy};

const TAGGED: &str = "Crème\tB-ASP\nbrûlée\tI-ASP\nrocks\tI-OP\n\n#\tO\nhf\tB\nhf\tB\n";

#[test]
fn tags_become_spans() {
    let corpus = read("read.bio", "a/train.txt", TAGGED).unwrap();
    assert_eq!(corpus.get(TEXT).unwrap(), ["Crème brûlée rocks", "# hf hf"]);
    assert_eq!(cut_tokens(&corpus), corpus.get(TOKENS).unwrap());
    assert_eq!(
        corpus.get(SPANS).unwrap(),
        [[span(0, 2, "ASP"), span(2, 3, "OP")], [span(1, 2, "TERM"), span(2, 3, "TERM")]]
    );
    assert_eq!(corpus.get(DOC).unwrap(), ["a/train.txt"; 2]);
    assert_eq!(corpus.get(SENTENCE).unwrap(), [0, 1]);
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let clean = read("read.bio", "a.txt", TAGGED).unwrap();
    let variants = [
        untidy(TAGGED),
        TAGGED.replace('\t', "  "),
        TAGGED.replace('\t', " NN "),
        TAGGED.replace('\n', "\r"),
    ];
    for text in variants {
        assert_eq!(read("read.bio", "a.txt", &text).unwrap(), clean, "{text:?}");
    }
    assert_eq!(read("read.bio", "a.txt", "").unwrap().rows(), 0);
}

#[test]
fn docstart_divides_documents() {
    let text = "-DOCSTART- -X- O\n\na O\n\nb O\n-DOCSTART-\nc O";
    let corpus = read("read.bio", "eng.testa", text).unwrap();
    assert_eq!(corpus.get(DOC).unwrap(), ["eng.testa#1", "eng.testa#1", "eng.testa#2"]);
    assert_eq!(corpus.get(SENTENCE).unwrap(), [0, 1, 0]);
}

#[test]
fn parameters_and_file_names_say_where_sentences_belong() {
    let names = ["Dev.txt", "contest.txt", "en-train.tsv", "test", "train-dev.txt"];
    let mut files = names.map(|name| SourceFile::new(name, "a B")).to_vec();
    let others = ["README.txt", "LICENSE", "x/labels.txt", ".git/HEAD", "__MACOSX/a.txt", "a.py"];
    files.extend(others.map(|name| SourceFile::new(name, "not data")));

    let corpus = corpus_of("read.bio", json!({}), &files);
    assert_eq!(corpus.get(SPLIT).unwrap(), ["dev", "", "train", "test", ""]);

    let parameters = json!({"lang": "en", "domain": "toys", "split": "all", "label": "ASP"});
    let corpus = corpus_of("read.bio", parameters, &files[..1]);
    assert_eq!(
        [LANG, DOMAIN, SPLIT].map(|column| corpus.get(column).unwrap()),
        [["en"], ["toys"], ["all"]]
    );
    assert_eq!(corpus.get(SPANS).unwrap(), [[span(0, 1, "ASP")]]);
}

#[test]
fn malformed_lines_are_refused() {
    for (text, message) in [
        ("a\tO\n\nb\n", "a.txt:3: `b` is not a token followed by its tag"),
        ("\tO\n", "a.txt:1: `O` is not a token"),
        ("a\tS-ASP\n", "a.txt:1: `S-ASP` is not a BIO tag"),
        ("a\tB-\n", "a.txt:1: `B-` is not a BIO tag"),
        ("a O\nheart failure B\n", "a.txt:2: 3 columns here, but 2 on line 1"),
    ] {
        assert_refused(read("read.bio", "a.txt", text), message);
    }
}
