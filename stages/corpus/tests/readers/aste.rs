use serde_json::json;
use termflow_api::{SourceFile, schema::*};

use crate::{read, support::*, untidy};

const TRIPLETS: &str = "\
Slow fan .####[([1], [0], 'NEG')]
Long , cheap battery life ####[([3, 4], [0], 'POS'), ([3, 4], [2], 'NEU')]
# 1####[]
";

#[test]
fn triplets_become_spans_and_pairs() {
    let task = reader("read.aste", json!({"domain": "laptops"}));
    let files = ["a.txt", "dev_triplets.txt"].map(|name| SourceFile::new(name, TRIPLETS));
    let outputs = task.read(&files).unwrap();
    let (corpus, pairs) = (outputs.table("corpus").unwrap(), outputs.table("pairs").unwrap());
    assert_eq!(corpus.get(TEXT).unwrap()[..3], ["Slow fan .", "Long , cheap battery life", "# 1"]);
    let spans = [span(0, 1, "OP"), span(2, 3, "OP"), span(3, 5, "ASP")];
    assert_eq!(corpus.get(SPANS).unwrap()[1], spans);

    assert_eq!(pairs.get(DOC).unwrap()[2..4], ["a.txt", "dev_triplets.txt"]);
    assert_eq!(pairs.get(SENTENCE).unwrap(), [0, 1, 1, 0, 1, 1]);
    assert_eq!(pairs.get(DOMAIN).unwrap(), ["laptops"; 6]);
    assert_eq!(pairs.get_named::<Span>("opinion_span").unwrap()[1..3], spans[..2]);
    assert_eq!(pairs.get_named::<Span>("aspect_span").unwrap()[2], spans[2]);
    assert_eq!(pairs.get_named::<String>("polarity").unwrap()[..3], ["NEG", "POS", "NEU"]);
    assert_eq!(read("read.aste", "a.txt", &untidy(TRIPLETS)), read("read.aste", "a.txt", TRIPLETS));
}

#[test]
fn malformed_lines_are_refused() {
    for (from, to, message) in [
        (".####", ".##", "a.txt:1: this is not a sentence followed by `####`"),
        ("'NEG')]", "'NEG')", "a.txt:1: `[([1], [0], 'NEG')` is not a list of triplets"),
        ("[1]", "[3]", "a.txt:1: [3] is no run of this sentence's 3 tokens"),
        ("[1]", "[]", "a.txt:1: [] is no run"),
        ("[3, 4]", "[2, 4]", "a.txt:2: [2, 4] is no run"),
        ("NEU", "OK", "a.txt:2: `OK` is not a polarity"),
    ] {
        assert_refused(read("read.aste", "a.txt", &TRIPLETS.replace(from, to)), message);
    }
}

#[test]
fn the_release_has_its_size() {
    let Some(files) = data_set("aste-v2", |_| true) else { return };
    let outputs = reader("read.aste", json!({})).read(&files).unwrap();
    assert_eq!(["corpus", "pairs"].map(|port| outputs.table(port).unwrap().rows()), [5989, 10_252]);
}
