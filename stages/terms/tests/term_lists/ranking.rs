use serde_json::{Value, json};
use termflow_api::{Cell, Inputs, Result, SourceFile, Table, schema::*};

use crate::{fixtures::*, support::*};

fn with_column<T: Cell>(table: Table, name: &str, cells: Vec<T>) -> Table {
    table.join(&Table::new([(name, T::to_array(cells))]).unwrap()).unwrap()
}

/// Candidates with a feature `x` and a constant one, and the list of those that are right.
fn labelled(lang: &str, rows: &[(f64, bool)]) -> (Table, Table) {
    let names: Vec<String> = (0..rows.len()).map(|row| format!("t{row}")).collect();
    let all: Vec<_> = names.iter().map(|name| (name.as_str(), 0.0)).collect();
    let right: Vec<_> = all.iter().zip(rows).filter(|(_, row)| row.1).map(|it| *it.0).collect();
    let terms = with_column(scored(lang, "x", &all), "x", rows.iter().map(|row| row.0).collect());
    (with_column(terms, "constant", vec![0.1; rows.len()]), scored(lang, "x", &right))
}

fn fit(mut parameters: Value, (terms, gold): (Table, Table)) -> Result<String> {
    parameters["features"] = json!(["x", "constant"]);
    file_from("rank.fit", parameters, &ports([("terms", terms), ("gold", gold)]))
}

fn apply(ranker: &str, terms: Table) -> Result<Table> {
    let inputs = ports([("terms", terms)]).with("ranker", vec![SourceFile::new("r.json", ranker)]);
    task("rank.apply", json!({}))?.run(&inputs)?.table("terms").cloned()
}

fn scores_at(ranker: &str, lang: &str, values: &[f64]) -> Vec<f64> {
    let rows: Vec<_> = values.iter().map(|&value| (value, false)).collect();
    rounded(&apply(ranker, labelled(lang, &rows).0).unwrap(), "score")
}

/// At each value of `x`, 100 candidates of which some are right.
fn shares(right_at: &[(f64, usize)]) -> Vec<(f64, bool)> {
    right_at.iter().flat_map(|&(x, right)| (0..100).map(move |at| (x, at < right))).collect()
}

#[test]
fn logistic_regression_recovers_each_languages_odds() {
    // Odds of 1/4 and 1 at 10 and 20 are 4 at 30.
    let (en, fr) = (shares(&[(10.0, 20), (20.0, 50)]), shares(&[(10.0, 60), (20.0, 10)]));
    let (en, fr) = (labelled("en", &en), labelled("fr", &fr));
    let both = (Table::concat(&[en.0, fr.0]).unwrap(), Table::concat(&[en.1, fr.1]).unwrap());
    let ranker = fit(json!({"l2": 1e-6, "per_language": true}), both).unwrap();
    assert_eq!(scores_at(&ranker, "en", &[10.0, 20.0, 30.0]), [0.2, 0.5, 0.8]);
    assert_eq!(scores_at(&ranker, "fr", &[10.0, 20.0]), [0.6, 0.1]);
    assert_eq!(scores_at(&ranker, "de", &[10.0, 20.0]), [0.4, 0.3]);
}

#[test]
fn trees_learn_what_no_line_can() {
    let rows = shares(&[(1.0, 10), (2.0, 90), (3.0, 20)]);
    let ranker = fit(json!({"model": "trees"}), labelled("en", &rows)).unwrap();
    assert_eq!(scores_at(&ranker, "en", &[1.0, 2.0, 3.0]), [0.1, 0.9, 0.2]);

    let looping = ranker.replace("\"left_child\": 1,", "\"left_child\": 0,");
    assert_refused(apply(&looping, labelled("en", &rows).0), "r.json: this is no ranker");
}

#[test]
fn a_ranker_needs_both_classes_finite_features_and_its_columns() {
    let refused = |rows: &[_]| fit(json!({}), labelled("en", rows));
    assert_refused(refused(&[(1.0, true)]), "`gold` has all or none of the candidates");
    assert_refused(refused(&[(f64::NAN, true), (1.0, false)]), "column `x` holds NaN");
    assert_refused(task("rank.fit", json!({"depth": 0})), "0 is out of range");
    let ranker = refused(&[(1.0, true), (0.0, false)]).unwrap();
    assert_refused(apply(&ranker, list("x", &["a"])), "no column `x`");
}

#[test]
fn an_ensemble_counts_a_missing_term_as_zero() {
    let member = |head: &str, seed: i64, terms: &[(&str, f64)]| {
        let list = with_column(scored("en", "x", terms), "seed", vec![seed; terms.len()]);
        with_column(list, "head", vec![head.to_owned(); terms.len()])
    };
    let lists = Table::concat(&[
        member("spans", 1, &[("a", 0.2), ("b", 0.9)]),
        member("spans", 2, &[("a", 0.4)]),
        member("tags", 1, &[("A", 0.6), ("c", 0.3)]),
    ]);
    let mean = |parameters| run("terms.ensemble", parameters, [("terms", lists.clone().unwrap())]);
    let plain = mean(json!({"over": ["head", "seed"]})).unwrap();
    assert_eq!(plain.get(TERM).unwrap(), ["a", "b", "c"]);
    assert_eq!(rounded(&plain, "score"), [0.4, 0.3, 0.1]);
    assert_eq!(rounded(&plain, "votes"), [1.0, 0.33, 0.33]);

    let weigh = |weights| mean(json!({"over": ["head", "seed"], "weights": {"head": weights}}));
    let weighted = weigh(json!({"spans": 1, "tags": 8})).unwrap();
    assert_eq!(weighted.get(TERM).unwrap(), ["a", "c", "b"]);
    assert_eq!(rounded(&weighted, "score"), [0.54, 0.24, 0.09]);
    assert_refused(weigh(json!({"spans": 1})), "`head` has no weight for `tags`");
    assert_refused(mean(json!({})), "one list has `a` twice");
}

const ABSTRACT: &str = "Patients with heart failure often have a reduced ejection fraction .\n\
    The ejection fraction is measured by echocardiography .\n\
    We found that heart failure was common , and that echocardiography helped .";

#[test]
fn features_match_a_hand_calculation() {
    let terms = scored("en", "x", &[("ejection fraction", 1.0), ("absent", 1.0)]);
    let inputs = [("terms", terms), ("corpus", documents("en", &[ABSTRACT]))];
    let features = run("terms.features", json!({}), inputs).unwrap();
    for (name, expected) in [
        ("log_frequency", 0.69),
        ("left_bounded", 0.5),
        ("right_bounded", 1.0),
        ("last_length", 2.08),
    ] {
        assert_eq!(rounded(&features, name), [expected, 0.0], "{name}");
    }
}

#[test]
fn without_a_reference_terms_still_outrank_fragments_and_a_note_says_so() {
    for lang in ["en", "de"] {
        let stage = task("rank.statistical", json!({})).unwrap();
        let outputs = stage.run(&ports([("corpus", documents(lang, &[ABSTRACT]))])).unwrap();
        let terms = outputs.table("terms").unwrap().get(TERM).unwrap();
        let place = |term| terms.iter().position(|own| own == term).unwrap();
        assert!(place("echocardiography") < place("failure was common"), "{terms:?}");
        assert!(stage.notes()[0].contains("points of F1"));
    }
    let nothing = documents("en", &[ABSTRACT]).take(&[]).unwrap();
    let outputs =
        task("rank.statistical", json!({})).unwrap().run(&Inputs::new().with("corpus", nothing));
    assert_refused(outputs, "the corpus has no sentence");
}

#[test]
fn the_statistical_ranking_is_candidates_features_and_the_shipped_ranker() {
    let corpus = documents("en", &[ABSTRACT]);
    let general = frequencies("en.txt", "the 9000000\ncommon 9000\nheart 900").unwrap();
    let candidates = run("terms.candidates", json!({}), [("corpus", corpus.clone())]).unwrap();
    let inputs =
        [("terms", candidates.clone()), ("corpus", corpus.clone()), ("reference", general.clone())];
    let features = candidates.join(&run("terms.features", json!({}), inputs).unwrap()).unwrap();
    let scores = apply(include_str!("../../src/rank/weights/reference.json"), features).unwrap();
    let mut expected: Vec<_> =
        scores.get(SCORE).unwrap().into_iter().zip(candidates.get(TERM).unwrap()).collect();
    expected.sort_by(|a, b| b.0.total_cmp(&a.0));

    let inputs = [("corpus", corpus), ("reference", general)];
    let ranked = run("rank.statistical", json!({"top": 5}), inputs).unwrap();
    let found = ranked.get(SCORE).unwrap().into_iter().zip(ranked.get(TERM).unwrap());
    assert_eq!(found.collect::<Vec<_>>(), expected[..5]);
}
