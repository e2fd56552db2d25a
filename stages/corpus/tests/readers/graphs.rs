//! SDP and MRP.

use serde_json::json;
use termflow_api::{Table, schema::*};

use crate::{cut_tokens, edges, read, support::*, tabbed, total, untidy};

const SDP: &str = "\
#SDP 2015
#20001
1 The the DT - + q _ _
2 tea tea NN - - n BV ARG1
3 is _ VBZ - - _ _ _
4 hot hot JJ + + a _ _

#20002
1 # # _ - - _
";

#[test]
fn sdp_columns_belong_to_the_predicates_in_order() {
    let corpus = read("read.sdp", "a.sdp", &tabbed(SDP)).unwrap();
    assert_eq!(corpus.get(TEXT).unwrap(), ["The tea is hot", "#"]);
    assert_eq!(corpus.get(LEMMA).unwrap()[0], ["the", "tea", "", "hot"]);
    assert_eq!(corpus.get(POS).unwrap()[0], ["DT", "NN", "VBZ", "JJ"]);
    assert_eq!(edges(&corpus), ["0>1:BV 3>1:ARG1 >3:ROOT", ""]);
    assert_eq!(read("read.sdp", "a.sdp", &untidy(&tabbed(SDP))).unwrap(), corpus);

    for (from, to, message) in [
        ("BV ARG1", "BV", "a.sdp:4: 1 arguments here, for 2 predicates"),
        ("BV ARG1", " ARG1", "a.sdp:4: 1 arguments here"),
        ("NN - -", "NN no -", "a.sdp:4: this is not a token of SDP 2015"),
        ("3 is", "5 is", "a.sdp:5: token 3 expected, but the id is `5`"),
    ] {
        assert_refused(read("read.sdp", "a.sdp", &tabbed(&SDP.replace(from, to))), message);
    }
}

fn mrp() -> String {
    let graph = json!({
        "id": "1", "flavor": 0, "input": "Thé 🍵 is hot!", "tops": [7],
        "nodes": [
            {"id": 7, "label": "hot", "anchors": [{"from": 9, "to": 12}],
             "properties": ["frame", "pos"], "values": ["a", "JJ"]},
            {"id": 3, "label": "thé", "anchors": [{"from": 0, "to": 3}]},
        ],
        "edges": [{"source": 7, "target": 3, "label": "ARG1"}],
    });
    format!("{{\"input\": \"No graph\", \"tops\": null}}\n\n{graph}\n")
}

#[test]
fn mrp_nodes_and_the_text_between_them_are_tokens() {
    let corpus = read("read.mrp", "a.mrp", &mrp()).unwrap();
    assert_eq!(cut_tokens(&corpus), [&["No", "graph"][..], &["Thé", "🍵", "is", "hot", "!"]]);
    assert_eq!(corpus.get(TOKENS).unwrap(), cut_tokens(&corpus));
    assert_eq!(corpus.get(LEMMA).unwrap()[1], ["thé", "", "", "hot", ""]);
    assert_eq!(corpus.get(POS).unwrap()[1], ["", "", "", "JJ", ""]);
    assert_eq!(edges(&corpus), ["", "3>0:ARG1 >3:ROOT"]);
    assert_eq!(read("read.mrp", "a.mrp", &untidy(&mrp())).unwrap(), corpus);

    for (from, to, message) in [
        (r#""flavor":0"#, r#""flavor":2"#, "a.mrp:3: this graph has flavor 2"),
        (r#""to":12"#, r#""to":14"#, "a.mrp:3: node 7 lies at 9..14"),
        (r#""from":9"#, r#""from":2"#, "a.mrp:3: node 7 overlaps another"),
        (r#""target":3"#, r#""target":4"#, "a.mrp:3: there is no node 4"),
        (r#""id":3"#, r#""id":7"#, "a.mrp:3: two nodes have the id 7"),
        (r#""input":"Th"#, r#""text":"Th"#, "a.mrp:3: missing field `input`"),
    ] {
        assert_refused(read("read.mrp", "a.mrp", &mrp().replace(from, to)), message);
    }
}

/// Edges and tops, counted in Python.
#[test]
fn both_formats_hold_the_same_gold_graphs() {
    let Some(files) = data_set("sdp-samples", |_| true) else { return };
    for (framework, expected) in [("dm/", 1478 + 88), ("psd/", 1257 + 97)] {
        for stage in ["read.sdp", "read.mrp"] {
            let corpus = corpus_of(stage, json!({}), &named(&files, framework));
            assert_eq!((corpus.rows(), total(corpus.get(EDGES).unwrap())), (89, expected));
        }
    }
}

#[test]
fn the_benchmarks_mrp_files_have_the_tokens_of_its_labels() {
    let Some(files) = data_set("absa-benchmark", |name| name.contains("/restaurants15/")) else {
        return;
    };
    let tokens = |corpus: Table| corpus.get(TOKENS).unwrap();
    let tagged = tokens(corpus_of("read.bio", json!({}), &files));
    for framework in ["/dm/", "/psd/"] {
        assert_eq!(tokens(corpus_of("read.mrp", json!({}), &named(&files, framework))), tagged);
    }
}
