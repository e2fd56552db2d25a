use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use termflow_api::{Data, Inputs, Result, SourceFile, Table, schema::*, table};

use crate::{read, support::*, tabbed};

fn write(format: &str, parameters: Value, corpus: &Table) -> Result<String> {
    let inputs = Inputs::new().with("corpus", corpus.clone());
    let file = reader(&format!("write.{format}"), parameters).run(&inputs)?.0.remove("file");
    let Some(Data::Bytes(bytes)) = file else { panic!("no file") };
    Ok(String::from_utf8(bytes).unwrap())
}

#[track_caller]
fn assert_round_trip(format: &str, parameters: Value, corpus: &Table, columns: &[&str]) {
    let text = write(format, parameters.clone(), corpus).unwrap();
    let file = SourceFile::new(&format!("a.{format}"), text);
    let back = corpus_of(&format!("read.{format}"), parameters, &[file]);
    assert_eq!(back.rows(), corpus.rows());
    for column in columns {
        let (ours, theirs) = (back.array(column).unwrap(), corpus.array(column).unwrap());
        for row in 0..corpus.rows() {
            assert_eq!(&ours.slice(row, 1), &theirs.slice(row, 1), "{format}: {column}, row {row}");
        }
    }
}

const BIO_KEEPS: &[&str] = &["sentence", "tokens", "spans"];
const CONLLU_KEEPS: &[&str] = &["sentence", "text", "tokens", "offsets", "pos", "lemma", "edges"];
const SDP_KEEPS: &[&str] = &["tokens", "pos", "lemma", "edges"];
const MRP_KEEPS: &[&str] = &["text", "tokens", "offsets", "pos", "lemma", "edges"];

fn random_sentence(random: &mut ChaCha8Rng, doc: usize, position: usize, graph: bool) -> Table {
    const WORDS: [&str; 12] =
        ["a", "#", "é", "🍵", "10 000", "1-2", "O", "\"", "\\", "=", "a|b:c", "a\u{a0}b"];
    let length = random.random_range(1..8);
    let mut draw = |choices: &[&str]| -> Vec<String> {
        (0..length).map(|_| choices.choose(random).unwrap().to_string()).collect()
    };
    let (tokens, gaps) = (draw(&WORDS), draw(&["", " ", " ", "  "]));
    let (pos, lemma) = (draw(&["", "NOUN", "$"]), draw(&["", "be", "#", "New York"]));
    let (labels, tags) = (draw(&["obj", "nmod:of", "ARG1", "-"]), draw(&["", "B", "I", "I-A-B"]));

    let (mut text, mut offsets, mut edges) = (String::new(), Vec::new(), Vec::new());
    for dependent in 0..length {
        text += if dependent > 0 { &gaps[dependent] } else { "" };
        let start = text.chars().count();
        text += &tokens[dependent];
        offsets.push(Offset { start, end: text.chars().count() });

        let heads = std::iter::once(None).chain((0..length).map(Some));
        let heads =
            heads.filter(|&head| (graph || head != Some(dependent)) && random.random_bool(0.3));
        edges.extend(heads.take(if graph { length } else { 1 }).map(|head| {
            let label = head.map_or("ROOT", |head| &labels[head]).to_owned();
            Edge { head, dependent, label }
        }));
    }
    let spans = spans_from_bio(tags.iter().map(|tag| {
        (!tag.is_empty()).then(|| (tag == "B", tag.strip_prefix("I-").unwrap_or("ASP")))
    }));
    table![
        DOC => vec![format!("doc = {doc}")], SENTENCE => vec![position], TEXT => vec![text],
        TOKENS => vec![tokens], OFFSETS => vec![offsets], SPANS => vec![spans],
        POS => vec![pos], LEMMA => vec![lemma], EDGES => vec![edges],
    ]
    .unwrap()
}

#[test]
fn random_corpora_come_back_as_they_were() {
    for seed in 0..100 {
        let (random, graph) = (&mut ChaCha8Rng::seed_from_u64(seed), seed % 2 == 0);
        let mut sentences = Vec::new();
        for doc in 0..random.random_range(1..4) {
            for position in 0..random.random_range(1..4) {
                sentences.push(random_sentence(random, doc, position, graph));
            }
        }
        let corpus = Table::concat(&sentences).unwrap();
        assert_round_trip("bio", json!({}), &corpus, BIO_KEEPS);
        assert_round_trip("conllu", json!({"enhanced": graph}), &corpus, CONLLU_KEEPS);
        assert_round_trip("sdp", json!({}), &corpus, SDP_KEEPS);
        assert_round_trip("mrp", json!({}), &corpus, MRP_KEEPS);
    }
}

#[test]
fn treebanks_come_back_as_they_were() {
    for (archive, part, enhanced) in [
        ("ud-fr", "gsd-ud-test", false),
        ("ud-en", "ewt-ud-dev", false),
        ("ud-nl", "lassysmall-ud-test", true),
    ] {
        let Some(files) = data_set(archive, |name| name.contains(part)) else { continue };
        let corpus = corpus_of("read.conllu", json!({"enhanced": enhanced}), &files);
        assert_round_trip("conllu", json!({"enhanced": enhanced}), &corpus, CONLLU_KEEPS);
    }
}

#[test]
fn real_graphs_and_spans_come_back_as_they_were() {
    let Some(gold) = data_set("sdp-samples", |_| true) else { return };
    let wanted = |name: &str| name.ends_with("restaurants_in_domain_1/dev.csv");
    let Some(parsed) = data_set("absa-benchmark", wanted) else { return };
    let parsed = corpus_of("read.parse_csv", json!({}), &parsed);
    assert_round_trip("bio", json!({}), &parsed, BIO_KEEPS);
    assert_round_trip("conllu", json!({"enhanced": true}), &parsed, CONLLU_KEEPS);
    assert_round_trip("mrp", json!({}), &parsed, MRP_KEEPS);
    for stage in ["read.sdp", "read.mrp"] {
        let corpus = corpus_of(stage, json!({}), &gold);
        assert_round_trip("sdp", json!({}), &corpus, SDP_KEEPS);
        assert_round_trip("mrp", json!({}), &corpus, MRP_KEEPS);
    }
}

const CONLLU: &str = "\
# sent_id = 1
# text = du thé!
1-2 du _ _ _ _ _ _ _ _
1 de de ADP _ _ 3 case _ _
2 le _ _ _ _ _ _ _ _
3 thé thé NOUN _ _ 0 root _ SpaceAfter=No
4 ! ! PUNCT _ _ 3 punct _ _

";

#[test]
fn files_are_laid_out_as_their_formats_say() {
    let corpus = read("read.conllu", "a.conllu", &tabbed(CONLLU)).unwrap();
    let conllu = format!("# newdoc id = a.conllu\n{}", tabbed(CONLLU));
    assert_eq!(write("conllu", json!({}), &corpus).unwrap(), conllu);
    let sdp = "#SDP 2015\n#1\n1 de de ADP - - _ case\n2 le _ _ - - _ _\n\
        3 thé thé NOUN + + _ _\n4 ! ! PUNCT - - _ punct\n\n";
    assert_eq!(write("sdp", json!({}), &corpus).unwrap(), tabbed(sdp));

    let mrp = write("mrp", json!({"framework": "dm"}), &corpus).unwrap();
    let mrp: Value = serde_json::from_str(&mrp).unwrap();
    // `du` spells neither of its words, so the text is the words.
    assert_eq!(mrp["input"], "de le thé !");
    assert_eq!((&mrp["framework"], &mrp["tops"]), (&json!("dm"), &json!([2])));
    assert_eq!(mrp["nodes"][1], json!({"id": 1, "anchors": [{"from": 3, "to": 5}]}));
    assert_eq!(mrp["edges"][0], json!({"source": 2, "target": 0, "label": "case"}));

    let unparsed = read("read.bio", "a.txt", "Hi B").unwrap();
    let conllu = write("conllu", json!({}), &unparsed).unwrap();
    assert!(conllu.ends_with(&tabbed("# text = Hi\n1 Hi _ _ _ _ _ _ _ _\n\n")));
    assert_eq!(write("bio", json!({}), &unparsed).unwrap(), "Hi\tB-TERM\n\n");
    assert_eq!(write("bio", json!({}), &unparsed.take(&[]).unwrap()).unwrap(), "");
}

#[test]
fn what_a_format_cannot_hold_is_refused() {
    let graph = "TOKEN,LABEL,HEAD,DEP_REL,POS\na,O,1~1,x~y,_\nb,O,1,ROOT,_";
    let corpus = read("read.parse_csv", "a.csv", graph).unwrap();
    let place = "sentence 0 of `a.csv`: ";
    let refused = |format: &str, corpus: &Table, message: &str| {
        assert_refused(write(format, json!({}), corpus), &format!("{place}{message}"));
    };
    refused("conllu", &corpus, "a word has several heads");
    refused("sdp", &corpus, "two edges lead from `b` to `a`");
    for (token, message) in [
        ("a\tb", "\"a\\tb\" cannot stand in a column"),
        ("", "it has no tokens, or a blank one"),
        ("-DOCSTART-", "the token `-DOCSTART-` would start a document"),
    ] {
        let tokens = table![TOKENS => vec![strings(&[token, "b"])]].unwrap();
        refused("bio", &corpus.join(&tokens).unwrap(), message);
    }

    let spans = table![SPANS => vec![vec![span(0, 1, "OP"), span(0, 2, "ASP")]]].unwrap();
    let nested = corpus.join(&spans).unwrap();
    refused("bio", &nested, "its spans overlap");
    assert_eq!(
        write("bio", json!({"overlaps": "longest"}), &nested).unwrap(),
        "a\tB-ASP\nb\tI-ASP\n\n"
    );
}
