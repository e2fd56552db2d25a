use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};
use termflow_api::{Column, Table, schema::*, table};
use termflow_report::{Page, Step};

use crate::{Image, MARKUP, columns, run, words};

fn report(tables: &[(&str, Table)]) -> String {
    run("report", json!({}), tables).unwrap()
}

fn between<'a>(page: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    page.split(start).skip(1).map(|rest| rest.split(end).next().unwrap()).collect()
}

fn images(page: &str) -> Vec<Image> {
    between(page, "<svg", "</svg>")
        .iter()
        .map(|it| Image::new(&format!("<svg{it}</svg>")))
        .collect()
}

/// The rows of the plain tables, with their cells divided by `|`.
fn rows(page: &str) -> Vec<String> {
    let text = |row: &str| {
        let row = row.replace("</td>", "|").replace("</th>", "|");
        row.split('<').map(|piece| piece.split_once('>').map_or("", |it| it.1)).collect()
    };
    between(page, "<tr>", "</tr>").into_iter().map(text).collect()
}

/// The page's first searchable list, and the marked sentences of each of its rows.
fn listing(page: &str) -> (Value, Vec<Vec<String>>) {
    let data = between(page, r#"<script type="application/json">"#, "</script>");
    let listing: Value = serde_json::from_str(data[0]).unwrap();
    let sentences: Vec<(String, String)> = serde_json::from_str(data.last().unwrap()).unwrap();
    let hits: Vec<Vec<[usize; 3]>> = serde_json::from_value(listing["hits"].clone()).unwrap();
    let marked = |&[sentence, start, end]: &[usize; 3]| {
        let mut points: Vec<char> = sentences[sentence].1.chars().collect();
        points.insert(end, ']');
        points.insert(start, '[');
        points.into_iter().collect()
    };
    (listing, hits.iter().map(|hits| hits.iter().map(marked).collect()).collect())
}

fn corpus(langs: &str, sentences: &[&str]) -> Table {
    let offsets = |text: &&str| {
        let mut end = 0;
        let offset = |word: &str| {
            let start = if end == 0 { 0 } else { end + 1 };
            end = start + word.chars().count();
            Offset { start, end }
        };
        text.split(' ').map(offset).collect()
    };
    table![
        DOC => vec!["d".to_owned(); sentences.len()],
        SENTENCE => (0..sentences.len()).collect(),
        LANG => words(langs),
        TEXT => sentences.iter().map(|&text| text.to_owned()).collect(),
        TOKENS => sentences.iter().map(|text| words(text)).collect(),
        OFFSETS => sentences.iter().map(offsets).collect(),
    ]
    .unwrap()
}

#[test]
fn scores_are_averaged_over_seeds_and_nothing_else() {
    let scores = |splits| {
        columns(&[
            ("rate", "0.00002 0.00002 0.00002 0.5"),
            ("seed", "1 2 1 1"),
            ("split", splits),
            ("f1", "40.0 42.0 47.0 10.0"),
        ])
    };
    // The deviation of 40, 42 and 47 is the root of (9 + 1 + 16) / 2.
    let numbered = rows(&report(&[("scores", scores("1 1 2 1"))]));
    assert_eq!(numbered, ["rate|f1|runs|", "0.00002|43.00 ± 3.61|3|", "0.5|10.00|1|"]);
    let named = rows(&report(&[("scores", scores("dev dev test dev"))]));
    assert_eq!(named[1..3], ["0.00002|dev|41.00 ± 1.41|2|", "0.00002|test|47.00|1|"]);
    // Here something unnamed tells the rows apart, so a mean would mix it up with the seeds.
    let unclear = columns(&[("seed", "1 1 2 2"), ("f1", "1.5 2.5 3.5 4.5")]);
    assert_eq!(rows(&report(&[("scores", unclear)])).len(), 5);
}

#[test]
fn patterns_give_their_cumulative_coverage() {
    let page = report(&[("p", columns(&[("pattern", "b a c"), ("count", "3 6 1")]))]);
    assert_eq!(images(&page)[0].heights("0", "100"), [60.0, 90.0, 100.0]);
}

#[test]
fn transfers_give_a_heat_map_for_each_setting() {
    let page = report(&[(
        "t",
        columns(&[
            ("pair", "ab ba ab ba"),
            ("parser", "dm dm ud ud"),
            ("source", "a b a b"),
            ("target", "b a b a"),
            ("f1", "1.5 2.5 3.5 4.5"),
        ]),
    )]);
    assert_eq!(between(&page, "<option>", "<"), ["parser: dm", "parser: ud"]);
    assert!(images(&page)[1].texts().ends_with(&["3.5", "4.5"]));
}

#[test]
fn histories_and_types_give_curves_and_bars() {
    let history = [("seed", "1 1 2 2"), ("epoch", "1 2 1 2"), ("loss", "50.0 20.0 70.0 20.0")];
    let types = [("label", "Common Specific"), ("recall", "30.0 60.0"), ("gold", "10 20")];
    let page = report(&[("history", columns(&history)), ("types", columns(&types))]);
    let [loss, recall] = &images(&page)[..] else { panic!("not two plots") };
    assert_eq!(loss.heights("20", "60"), [60.0, 20.0]);
    assert!(recall.texts().contains(&"Specific") && page.contains("Recall by term type"));
}

#[test]
fn a_concordance_has_whole_words_of_the_terms_language() {
    let text = corpus("en en fr", &["😀 İ Heart Failure", "hearts and heart and heart", "heart"]);
    let terms = ["heart failure", "heart", "art", MARKUP].map(str::to_owned).to_vec();
    let terms = table![TERM => terms, LANG => words("en en en en")].unwrap();
    let (listing, hits) = listing(&report(&[("corpus", text), ("terms", terms)]));
    let heart = vec!["😀 İ [Heart] Failure", "hearts and [heart] and heart"];
    assert_eq!(hits, [vec!["😀 İ [Heart Failure]"], heart, vec![], vec![]]);
    assert_eq!(listing["columns"][0]["cells"][3], MARKUP);
}

#[test]
fn span_errors_are_shown_in_their_sentences() {
    let gold = |start, end| Span { start, end, label: "ASP".to_owned() };
    let found = |start, end| Prediction { start, end, label: "ASP".to_owned(), probability: 0.75 };
    let layers = table![
        SPANS => vec![vec![gold(0, 2), gold(3, 4), Span { label: "OP".to_owned(), ..gold(2, 3) }]],
        PREDICTED => vec![vec![found(0, 1), found(3, 4)]],
    ];
    let tagged = corpus("en", &["battery life and screen"]).join(&layers.unwrap()).unwrap();
    let (listing, hits) = listing(&report(&[("tagged", tagged)]));
    assert_eq!(hits, [["[battery] life and screen"], ["[battery life] and screen"]]);
    assert_eq!(listing["columns"][1]["cells"], json!(["false positive", "miss"]));
    assert_eq!(listing["columns"][2]["cells"], json!(["battery life", "battery"]));
}

#[test]
fn a_pairs_path_is_drawn_in_its_sentence() {
    let edge = |head, dependent, label: &str| Edge { head, dependent, label: label.to_owned() };
    let edges =
        [(Some(1), 0, "det"), (Some(2), 1, "nsubj"), (None, 2, "root"), (Some(2), 3, "acomp")];
    let edges = table![EDGES => vec![edges.map(|it| edge(it.0, it.1, it.2)).to_vec()]].unwrap();
    let parsed = corpus("en", &["the <b> is good"]).join(&edges).unwrap();
    let pairs = table![
        DOC => words("d"),
        SENTENCE => vec![0],
        PATTERN => vec![r#"["OT", "acomp^-1", "*", "nsubj", "AT"]"#.to_owned()],
        Column::<usize>::new("opinion_token") => vec![3],
        Column::<usize>::new("aspect_token") => vec![1],
    ];
    let page = report(&[("parsed", parsed), ("pairs", pairs.unwrap())]);
    let on_path = between(&page, "arc on-path", "</text>");
    let labels: Vec<_> = on_path.iter().map(|arc| arc.rsplit('>').next().unwrap()).collect();
    assert_eq!(labels, ["nsubj", "acomp"]);
    assert!(images(&page)[0].texts().ends_with(&["the", "<b>", "is", "good"]));
}

#[test]
fn a_familiar_name_for_other_content_is_only_listed() {
    let odd = ["text", "tokens", "offsets", "spans", "predicted"].map(|name| (name, "7"));
    assert_eq!(rows(&report(&[("odd", columns(&odd))]))[1], "7|7|7|7|7|");
}

#[test]
fn any_graph_of_stages_is_laid_out_from_left_to_right_without_overlap() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    for size in 1..40 {
        let step = |index: usize| {
            let reads = (0..index).filter(|_| random.random_range(0..index) < 2).collect();
            Step { name: MARKUP.to_owned(), uses: "sql".to_owned(), reads, tasks: Vec::new() }
        };
        let page = Page { steps: (0..size).map(step).collect(), ..Page::default() };
        let html = page.html().unwrap();
        let corner = |text: &str| words(text).iter().map(|it| it.parse().unwrap()).collect();
        let corners: Vec<Vec<f64>> =
            between(&html, "translate(", ")").into_iter().map(corner).collect();
        let [width, height] = ["width", "height"].map(|it| images(&html)[0].numbers("rect", it)[0]);
        for (index, (step, own)) in page.steps.iter().zip(&corners).enumerate() {
            assert!(step.reads.iter().all(|&from| corners[from][0] + width < own[0]));
            let apart =
                |it: &Vec<f64>| (it[0] - own[0]).abs() > width || (it[1] - own[1]).abs() > height;
            assert!(corners[..index].iter().all(apart));
        }
    }
}
