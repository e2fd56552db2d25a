//! The aspect benchmark: its CSV format, and its real files.

use serde_json::json;
use termflow_api::{Inputs, Table, schema::*};

use crate::{read, support::*, total, untidy};

const GRAPHS: &str = r#"TOKEN,LABEL,HEAD,HEAD_WORD,DEP_REL,POS,SUB_TOKENS,AUX_TASK
tea,B-ASP,2~1,"hot~,",ARG1~mwe,NN,,AT-Head
",",O,_,_,_,_,,O
hot,B-OP,2,hot,ROOT,JJ,,"0###[""OT"", ""ARG1"", ""ASP""]"
_,_,_,_,_,_,_
_,_,_,_,_,_,_

_,O,_,_,_,_,,O
~,O,0,_,dep,_,,O
"#;

#[test]
fn rows_become_graphs() {
    let corpus = read("read.parse_csv", "a.csv", GRAPHS).unwrap();
    assert_eq!(corpus.get(TOKENS).unwrap(), [&["tea", ",", "hot"][..], &["_", "~"]]);
    assert_eq!(corpus.get(SPANS).unwrap()[0], [span(0, 1, "ASP"), span(2, 3, "OP")]);
    assert_eq!(corpus.get(POS).unwrap()[0], ["NN", "", "JJ"]);
    let edges = corpus.get(EDGES).unwrap();
    let graph: Vec<_> =
        edges[0].iter().map(|edge| (edge.head, edge.dependent, &*edge.label)).collect();
    assert_eq!(graph, [(Some(1), 0, "mwe"), (Some(2), 0, "ARG1"), (None, 2, "ROOT")]);
    assert_eq!(read("read.parse_csv", "a.csv", &untidy(GRAPHS)).unwrap(), corpus);
}

#[test]
fn malformed_rows_are_refused() {
    for (from, to, message) in [
        ("DEP_REL", "REL", "a.csv:1: the header has no column `DEP_REL`"),
        ("2~1", "3~1", "a.csv:2: head 3 is outside a sentence of 3 tokens"),
        ("2~1", "2", "a.csv:2: the heads `2` do not fit the labels `ARG1~mwe`"),
        ("2~1", "2~x", "a.csv:2: the heads `2~x` do not fit"),
        ("\",\",O", ",,O", "a.csv:3: 9 fields here, but 8 in the header"),
        ("\n_,O", "\n_,X", "a.csv:8: `X` is not a BIO tag"),
    ] {
        assert_refused(read("read.parse_csv", "a.csv", &GRAPHS.replace(from, to)), message);
    }
}

/// Sentences, tokens, aspect terms and opinion terms.
fn size(corpus: &Table) -> [usize; 4] {
    let spans = corpus.get(SPANS).unwrap().concat();
    let labelled = |label: &str| spans.iter().filter(|span| span.label == label).count();
    [corpus.rows(), total(corpus.get(TOKENS).unwrap()), labelled("ASP"), labelled("OP")]
}

#[test]
fn every_domain_has_its_published_size_and_a_parse_for_each_sentence() {
    let wanted = |name: &str| name.starts_with("data/conll/") || name.starts_with("data/csv/dm/");
    let Some(files) = data_set("absa-benchmark", wanted) else { return };
    for (domain, expected) in [
        ("restaurants", [5844, 88_723, 6139, 6191]),
        ("laptops", [3848, 63_146, 2834, 3167]),
        ("device", [3836, 70_918, 2351, 1669]),
    ] {
        let tagged = corpus_of(
            "read.bio",
            json!({}),
            &named(&files, &format!("conll/domains_all/{domain}")),
        );
        assert_eq!(size(&tagged), expected);
        for part in [format!("dm/{domain}_in_domain_1"), format!("dm/domains_all/{domain}")] {
            let parses = corpus_of("read.parse_csv", json!({}), &named(&files, &part));
            assert_eq!(size(&parses), expected, "{part}");
            let inputs = Inputs::new().with("corpus", tagged.clone()).with("parses", parses);
            let attached = reader("parse.attach", json!({})).run(&inputs).unwrap();
            assert_eq!(attached.table("corpus").unwrap().rows(), expected[0]);
        }
    }
    // All lines that are not blank, counted with awk.
    let all = corpus_of(
        "read.bio",
        json!({}),
        &files.into_iter().filter(|file| file.name.contains("/conll/")).collect::<Vec<_>>(),
    );
    assert_eq!(total(all.get(TOKENS).unwrap()), 2_795_724);
}
