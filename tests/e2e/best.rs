//! `best` picks an axis's value by a result.

use crate::support::{NOTHING, Sandbox};

/// Means of `f1` for ASP, by hand:
///
/// | lang | lr | seed 1 | seed 2 | both |
/// |------|----|--------|--------|------|
/// | en   | 1  | 50     | 4      | 34.7 |
/// | en   | 2  | 40     | 30     | 35   |
/// | fr   | 1  | 70     | 60     | 65   |
/// | fr   | 2  | 20     | 60     | 40   |
const GRID: &str = r#"params: {label: ASP}
stages:
  measured:
    uses: sql
    with:
      query: |
        select * from (values
          ('en', 1, 1, 'ASP', 45.0), ('en', 1, 1, 'ASP', 55.0), ('en', 1, 2, 'ASP', 4.0),
          ('en', 2, 1, 'ASP', 40.0), ('en', 2, 2, 'ASP', 30.0), ('en', 2, 1, 'OP', 99.0),
          ('fr', 1, 1, 'ASP', 70.0), ('fr', 1, 2, 'ASP', 60.0),
          ('fr', 2, 1, 'ASP', 20.0), ('fr', 2, 2, 'ASP', 60.0)
        ) t(l, r, s, label, f1)
  dev:
    uses: sql
    matrix: {lang: [en, fr], lr: [1, 2], seed: [1, 2]}
    inputs: {all: {from: measured, where: "l = ${lang} and r = ${lr} and s = ${seed}"}}
    with: {query: 'select label, f1 from "all"'}
  test:
    uses: sql
    matrix: {lang: [en, fr], lr: [1, 2], seed: [1, 2]}
    with: {query: "select '${lang}-${lr}-${seed}' as made"}
  picked:
    uses: sql
    inputs:
      rows:
        from: test
        best: {over: [lr], by: dev.f1, where: "label = ${label}"}
    with: {query: 'select * from "rows"'}
"#;

fn picked(more: &str) -> Vec<String> {
    let sandbox = Sandbox::new(&GRID.replace(r#"${label}"}"#, &format!(r#"${{label}}"{more}"#)));
    sandbox.run();
    sandbox.query("select made from picked")
}

#[test]
fn each_combination_of_the_other_axes_has_its_own_choice() {
    // fr with seed 2 is a tie, which goes to the first.
    assert_eq!(picked("}"), ["en-1-1", "en-2-2", "fr-1-1", "fr-1-2"]);
    assert_eq!(picked(", lowest: true}"), ["en-2-1", "en-1-2", "fr-2-1", "fr-1-2"]);
}

#[test]
fn pooled_axes_share_one_choice() {
    assert_eq!(picked(", pool: seed}"), ["en-2-1", "en-2-2", "fr-1-1", "fr-1-2"]);
    // Over all rows, lr 1 has 234 / 5 and lr 2 has 150 / 4.
    assert_eq!(picked(", pool: [lang, seed]}"), ["en-1-1", "en-1-2", "fr-1-1", "fr-1-2"]);
}

#[test]
fn winners_are_gathered_and_filtered_and_at_narrows_the_scores() {
    assert_eq!(picked("}\n        gather: true\n        where: seed = 2"), ["en-2-2", "fr-1-2"]);
    assert_eq!(picked("}\n        at: {seed: 2}"), ["en-2-2", "fr-1-2"]);
}

#[test]
fn the_choice_is_told_on_cached_runs_too_and_exported() {
    let exports = r#"outputs:
  out/best.csv: {from: test, best: {over: [lr, seed], by: dev.f1}}
  out/${lang}.csv: {from: test, best: {over: [lr, seed], by: dev.f1, columns: false}}
"#;
    let sandbox = Sandbox::new(&format!("{GRID}{exports}"));
    sandbox.run();
    // With its OP row, en-2-1 has (40 + 99) / 2.
    assert_eq!(sandbox.read("out/best.csv"), "lang,lr,seed,made\nen,2,1,en-2-1\nfr,1,1,fr-1-1\n");
    assert_eq!(sandbox.read("out/fr.csv"), "made\nfr-1-1\n");

    let again = sandbox.run();
    assert_eq!(again.ran(), NOTHING);
    let told = "test[lang=en,seed=1]: lr=1, whose dev.f1 of 50.0000 is the highest of 2";
    assert!(again.stderr.contains(told) && again.stdout.contains(told), "{}", again.stderr);
    assert!(again.stderr.contains("60.0000 is the highest of 2, and the first of a tie"));
    assert_eq!(again.stderr.matches("test[lang=en]: lr=2,seed=1, whose dev.f1").count(), 1);
}

#[test]
fn a_reader_reruns_only_if_the_chosen_content_changes() {
    let sandbox = Sandbox::new(GRID);
    let readers = || {
        let mut ran = sandbox.run().ran();
        ran.retain(|id| id.starts_with("picked"));
        ran
    };
    assert_eq!(readers().len(), 4);
    sandbox.edit("p.yaml", "70.0", "71.0");
    assert_eq!(readers(), NOTHING);
    sandbox.edit("p.yaml", "71.0", "19.0");
    assert_eq!(readers(), ["picked[lang=fr,seed=1]"]);
}

#[test]
fn files_are_chosen_by_scores_with_further_axes() {
    let more = r#"  model: {run: 'echo "$lr" > "$out"', matrix: {lr: [2, 1]}, outputs: {out: file}}
  used:
    run: cp "$model" "$out"
    matrix: {lang: [en, fr]}
    inputs: {model: {from: model, best: {over: lr, by: dev.f1, where: "label = 'ASP' and seed = 2"}}}
    outputs: {out: file}
outputs:
  out/${lang}: used
  out/overall: {from: model, best: {over: lr, by: dev.table.f1, where: "label = 'ASP'"}}
"#;
    let sandbox = Sandbox::new(&format!("{GRID}{more}"));
    sandbox.run();
    // The tie for fr follows the order of the scores, not of the models.
    assert_eq!(
        ["out/en", "out/fr", "out/overall"].map(|name| sandbox.read(name)),
        ["2\n", "1\n", "1\n"]
    );
}

#[test]
fn a_candidate_without_a_full_result_cannot_win() {
    let sandbox = Sandbox::new(GRID);
    let spoilt = "case when f1 = 55 then (f1 - f1) / 0.0 else nullif(f1, 70.0) end as f1";
    sandbox.edit("p.yaml", "label, f1 from", &format!("label, {spoilt} from"));
    assert!(sandbox.run().stderr.contains("is the highest of 1; 1 had no result"));
    assert_eq!(sandbox.query("select made from picked where seed = 1"), ["en-2-1", "fr-2-1"]);
    sandbox
        .try_run(&["--set", "label=none"])
        .failed(1, &["p.yaml:25: ", "no `dev.f1` for any candidate"]);
}

#[test]
fn mistakes_are_found_before_anything_runs() {
    for (right, wrong, cause, hint) in [
        ("over: [lr]", "over: [lrr]", "no axis of `test` named `lrr`", "did you mean `lr`?"),
        ("over: [lr]", "over: []", "`over` needs an axis", "over: [lr]"),
        ("over: [lr], ", "", "`over` is missing", "add"),
        ("dev.f1", "f1", "names a stage and one of its columns", "by: dev_scores.f1"),
        ("dev.f1", "dev.f2", "no column `f2`", "did you mean `f1`?"),
        ("dev.f1", "dev.label", "holds text, not number", "a column of numbers"),
        ("dev.f1", "measured.f1", "no axis of `measured` named `lr`", "none to choose from"),
        ("dev.f1", "dev.f1, pool: sed", "no axis of `dev` named `sed`", "`seed`"),
        ("dev.f1", "dev.f1, pool: lr", "both chosen and averaged", "remove"),
        ("dev.f1", "dev.f1, lowst: true", "unknown key `lowst`", "`lowest`"),
        ("label = $", "lable = $", "no column `lable`", "`label`"),
    ] {
        Sandbox::new(&GRID.replace(right, wrong))
            .termflow(&["check", "p.yaml"])
            .failed(2, &["p.yaml:27: ", cause, hint]);
    }
}
