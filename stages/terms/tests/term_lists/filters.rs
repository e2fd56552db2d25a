use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};
use termflow_api::{Inputs, Result, Table, schema::*, table};

use crate::{fixtures::*, support::*};

fn filter(parameters: Value, terms: Table, corpus: Table) -> Result<Table> {
    run("filter.cvalue", parameters, [("terms", terms), ("corpus", corpus)])
}

fn cvalues(terms: Result<Table>) -> Vec<f64> {
    rounded(&terms.unwrap(), "cvalue")
}

const HEART: [&str; 4] =
    ["chronic heart failure", "heart failure", "heart", "congestive heart failure"];

/// `heart` occurs 14 times and `heart failure` 10.
fn cardiology() -> Table {
    corpus(
        "htfl",
        &[
            ("Chronic heart failure", 4),
            ("in congestive HEART failure .", 2),
            ("heart failure", 4),
            ("hearty sweetheart , heart", 3),
            ("a heart", 1),
            ("failure", 1),
        ],
    )
}

#[test]
fn cvalues_match_a_hand_calculation() {
    // The brackets are 4, 10 - (4 + 2) / 2, 14 - (10 + 4 + 2) / 3 and 2.
    for (parameters, expected) in [
        (json!({"shift": 0}), [6.34, 7.0, 0.0, 3.17]),
        (json!({"shift": 0.1}), [6.53, 7.49, 1.19, 3.26]),
        (json!({}), [8.0, 11.09, 8.67, 4.0]),
    ] {
        assert_eq!(cvalues(filter(parameters, list("htfl", &HEART), cardiology())), expected);
    }
}

#[test]
fn min_and_top_keep_rows_in_order_with_their_columns() {
    for (parameters, expected) in [
        (json!({"min": 8}), &HEART[..3]),
        (json!({"top": 2}), &HEART[1..3]),
        (json!({"top": 2, "min": 9}), &HEART[1..2]),
        (json!({"share": 0.5}), &HEART[1..3]),
        (json!({"share": 0.6}), &HEART[..3]),
        (json!({"min": 99}), &[]),
    ] {
        let kept = filter(parameters, list("htfl", &HEART), cardiology()).unwrap();
        assert_eq!(kept.get(TERM).unwrap(), expected);
        assert_eq!(kept.get(SCORE).unwrap(), vec![0.5; expected.len()]);
    }
}

#[test]
fn each_domain_is_counted_and_ranked_alone_with_ties_going_to_frequency_then_spelling() {
    let corpus =
        Table::concat(&[corpus("x", &[("a b b", 1)]), corpus("y", &[("b a", 1)])]).unwrap();
    let terms = Table::concat(&[list("x", &["a", "b"]), list("y", &["b", "a"])]).unwrap();
    let kept = filter(json!({"top": 1, "shift": 0}), terms, corpus).unwrap();
    assert_eq!(kept.get(TERM).unwrap(), ["b", "a"]);
}

#[test]
fn a_term_that_never_occurs_scores_zero_and_changes_no_other() {
    let terms = list("htfl", &["Heart  Failure", "acute heart failure", "", "heart failure"]);
    assert_eq!(cvalues(filter(json!({}), terms, cardiology())), [15.85, 0.0, 0.0, 15.85]);
}

#[test]
fn terms_are_matched_as_the_text_spells_them() {
    // L' | Œdème, decomposed | de and le, which share `du` | cœur
    let offsets =
        [(0, 2), (2, 8), (10, 12), (10, 12), (13, 17)].map(|(start, end)| Offset { start, end });
    let sentence = |text: &str| {
        table![LANG => strings(&[""]), DOMAIN => strings(&["x"]), TEXT => strings(&[text]), OFFSETS => vec![offsets.to_vec()]].unwrap()
    };
    let terms = list("x", &["l'œdème", "œdème du cœur", "l' œdème", "cœur"]);
    let found = filter(json!({}), terms.clone(), sentence("L'Œde\u{300}me\n\u{a0}du cœur"));
    assert_eq!(cvalues(found), [1.58, 2.0, 0.0, 0.0]);
    assert_refused(filter(json!({}), terms, sentence("short")), "a token cannot lie at 2..8");
}

#[test]
fn bad_parameters_and_a_foreign_corpus_are_refused() {
    assert_refused(task("filter.cvalue", json!({"shift": -1})), "the shift must be 0 or more");
    assert_refused(task("filter.cvalue", json!({"top": 0})), "0 would keep no term");
    assert_refused(task("filter.best", json!({"share": 50})), "a share is above 0");
    assert_refused(
        filter(json!({}), list("wind", &["a"]), cardiology()),
        "`corpus` has no sentence",
    );
    assert_eq!(filter(json!({}), list("wind", &[]), cardiology()).unwrap().rows(), 0);
}

#[test]
fn gold_spans_become_a_list() {
    let inputs = Inputs::new()
        .with("corpus", tagged("x", "Hot B-OP\nice B-ASP\ntea I-ASP\n\nIce B-ASP\nTea I-ASP"));
    let gold = |parameters| task("terms.gold", parameters)?.run(&inputs)?.table("terms").cloned();
    let all = gold(json!({})).unwrap();
    assert_eq!(all.get(TERM).unwrap(), ["ice tea", "hot"]);
    assert_eq!(all.get(FREQUENCY).unwrap(), [2, 1]);
    assert_eq!(gold(json!({"labels": ["OP"]})).unwrap().get(TERM).unwrap(), ["hot"]);
    assert_refused(gold(json!({"labels": ["asp"]})), "no span has the label `asp`");
    assert_refused(gold(json!({"labels": []})), "the list is empty");
}

#[test]
fn cvalues_on_acter_equal_those_of_trying_every_run_of_tokens() {
    let Some(files) = data_set("acter", |name| name.starts_with("fr/htfl/")) else { return };
    let corpus = corpus_of("read.acter", json!({}), &files);
    let gold =
        task("terms.gold", json!({})).unwrap().run(&Inputs::new().with("corpus", corpus.clone()));
    let terms = gold.unwrap().table("terms").unwrap().clone();
    let spelled = terms.get(TERM).unwrap();
    let longest =
        corpus.get(SPANS).unwrap().concat().iter().map(|span| span.end - span.start).max().unwrap();

    let mut frequency: HashMap<&str, f64> =
        spelled.iter().map(|term| (term.as_str(), 0.0)).collect();
    let mut length = HashMap::new();
    let mut containers: HashMap<String, BTreeSet<String>> = HashMap::new();
    for (text, offsets) in corpus.get(TEXT).unwrap().iter().zip(corpus.get(OFFSETS).unwrap()) {
        let runs = |from: usize, to: usize| {
            (from..to).flat_map(move |start| {
                (start + 1..=to.min(start + longest)).map(move |end| start..end)
            })
        };
        for run in runs(0, offsets.len()) {
            let term = term_at(text, &offsets, run.clone()).unwrap();
            let Some(count) = frequency.get_mut(term.as_str()) else { continue };
            *count += 1.0;
            if *count == 1.0 {
                length.insert(term.clone(), run.len() as f64);
                for inner in runs(run.start, run.end).filter(|inner| *inner != run) {
                    let inner = term_at(text, &offsets, inner).unwrap();
                    containers.entry(inner).or_default().insert(term.clone());
                }
            }
        }
    }

    let found: Vec<f64> = filter(json!({}), terms, corpus).unwrap().get_named("cvalue").unwrap();
    assert_eq!(found.len(), spelled.len());
    for (term, found) in spelled.iter().zip(found) {
        let nested = containers.get(term).map_or(0.0, |longer| {
            longer.iter().map(|term| frequency[term.as_str()]).sum::<f64>() / longer.len() as f64
        });
        let expected = (length[term] + 1.0).log2() * (frequency[term.as_str()] - nested);
        assert!((found - expected).abs() < 1e-9, "{term}: {found}, not {expected}");
    }
}

#[test]
fn any_column_of_numbers_ranks_a_list() {
    let counts = table![FREQUENCY => vec![1, 3, 2, 9]].unwrap();
    let terms = scored("en", "x", &[("a", 0.9), ("b", 0.5), ("c", 0.5), ("d", 0.1)]);
    let best = |parameters| {
        let kept = run("filter.best", parameters, [("terms", terms.join(&counts).unwrap())]);
        kept.unwrap().get(TERM).unwrap()
    };
    assert_eq!(best(json!({"share": 0.5})), ["a", "b"]);
    assert_eq!(best(json!({"min": 0.5})), ["a", "b", "c"]);
    assert_eq!(best(json!({"by": "frequency", "top": 2})), ["b", "d"]);
}

#[test]
fn patterns_keep_nominal_terms() {
    let kept = |lang, parameters, sentence, terms: &[&str]| {
        let terms: Vec<_> = terms.iter().map(|&term| (term, 1.0)).collect();
        let inputs = [("terms", scored(lang, "x", &terms)), ("corpus", with_pos(lang, sentence))];
        run("filter.patterns", parameters, inputs).map(|kept| kept.get(TERM).unwrap())
    };
    let english = "reduced/VERB quality/NOUN of/ADP life/NOUN is/AUX chronic/ADJ";
    let terms =
        ["reduced quality of life", "quality of", "reduced", "chronic", "life is", "absent"];
    assert_eq!(kept("en", json!({}), english, &terms).unwrap(), [terms[0], terms[3]]);
    let verbs = json!({"patterns": {"en": "V | N P"}});
    assert_eq!(kept("en", verbs, english, &terms).unwrap(), terms[1..3]);

    let french = "taux/NOUN des/DET marqueurs/NOUN cardiaques/ADJ";
    let terms = ["taux des marqueurs cardiaques", "des marqueurs"];
    assert_eq!(kept("fr", json!({}), french, &terms).unwrap(), terms[..1]);
    assert_refused(kept("de", json!({}), french, &terms), "there is no pattern for lang = 'de'");
    assert_refused(kept("en", json!({}), "taux/NN", &terms), "`pos` has no Universal POS tags");
    assert_refused(
        task("filter.patterns", json!({"patterns": {"en": "ADJ"}})),
        "`ADJ` has a letter",
    );
    assert_refused(
        task("filter.patterns", json!({"patterns": {"en": "(N"}})),
        "`(N` is no regular",
    );
}

#[test]
fn the_threshold_has_the_best_f1_on_dev() {
    // English F1 by threshold: 2/4, 2/5, 4/6 and 4/7. French: 2/3 and 2/4. Together, 0.9 gives
    // 4/7 and 0.4 gives 6/10.
    let dev = [
        scored("en", "dev", &[("a", 0.9), ("x", 0.8), ("b", 0.4), ("y", 0.1)]),
        scored("fr", "dev", &[("a", 0.95), ("x", 0.5)]),
    ];
    let gold = [
        scored("en", "dev", &[("a", 1.0), ("b", 1.0), ("c", 1.0)]),
        scored("fr", "dev", &[("a", 1.0), ("b", 1.0)]),
        scored("en", "test", &[("low", 1.0)]),
    ];
    let test = ["en", "fr", "nl"].map(|lang| scored(lang, "test", &[("low", 0.3), (lang, 0.4)]));
    let all = |tables: &[Table]| Table::concat(tables).unwrap();
    let inputs = Inputs::new().with("terms", all(&test)).with("dev", all(&dev));
    let cut = |parameters, gold| {
        task("filter.threshold", parameters)?.run(&inputs.clone().with("gold", all(gold)))
    };

    let outputs = cut(json!({}), &gold).unwrap();
    assert_eq!(outputs.table("terms").unwrap().get(TERM).unwrap(), ["en", "nl"]);
    let thresholds = outputs.table("thresholds").unwrap();
    assert_eq!(rounded(thresholds, "threshold"), [0.4, 0.95, 0.4]);
    assert_eq!(rounded(thresholds, "f1"), [66.67, 66.67, 60.0]);
    assert_eq!(rounded(thresholds, "precision"), [66.67, 100.0, 60.0]);
    let pooled = cut(json!({"per_language": false}), &gold).unwrap();
    assert_eq!(pooled.table("terms").unwrap().get(TERM).unwrap(), ["en", "fr", "nl"]);
    assert_refused(cut(json!({}), &gold[..1]), "`gold` has no terms with lang = 'fr'");
}
