//! `runs`, `diff` and `accept`.

use crate::support::{NOTHING, Sandbox};

#[test]
fn runs_and_diff_show_parameters_reasons_and_scores() {
    let sandbox = Sandbox::new(
        r#"
params: {epochs: 2}
stages:
  model: {run: 'true', with: {epochs: "${epochs}"}}
  scores: {uses: sql, with: {query: "select 'en' as lang, 50.25 + ${epochs} as f1"}}
outputs: {out/scores.csv: scores}
"#,
    );
    assert_eq!(
        sandbox.termflow(&["run", "p.yaml"]).succeeded().stdout,
        "out/scores.csv\nlang     f1\nen    52.25\n"
    );
    assert_eq!(
        sandbox.try_run(&["--set", "epochs=3"]).succeeded().reason("model"),
        "`epochs` 2 -> 3"
    );

    let runs = sandbox.termflow(&["runs"]).succeeded().stdout;
    let last = runs.lines().last().unwrap();
    assert!(
        ["done", "2 ran", "epochs=3", "53.25"].iter().all(|part| last.contains(part)),
        "{runs}"
    );
    let diff = sandbox.termflow(&["diff", "p.yaml", "1", "2"]).succeeded().stdout;
    let lines: Vec<String> =
        diff.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
    for line in [
        "parameter epochs 2 -> 3",
        "result out/scores.csv: en: f1 52.25 -> 53.25",
        "task model `epochs` 2 -> 3",
    ] {
        assert!(lines.contains(&line.to_owned()), "{diff}");
    }
    sandbox.termflow(&["diff", "1", "9"]).failed(2, &["no run `9`"]);
}

#[test]
fn accept_keeps_an_old_result_for_this_pipeline_and_records_it() {
    let sandbox = Sandbox::new(
        r#"
stages:
  slow: {run: 'sh "$script" > "$out"', inputs: {script: {path: a.sh}}, outputs: {out: file}}
  after: {run: 'cp "$slow" "$out"', inputs: {slow: slow}, outputs: {out: file}}
outputs: {out/a: after}
"#,
    );
    sandbox.write("a.sh", "echo old");
    sandbox.termflow(&["accept", "p.yaml", "slow"]).failed(1, &["no result to keep"]);
    sandbox.run();
    sandbox.write("a.sh", "echo new");
    sandbox.termflow(&["accept", "slow"]).succeeded();
    sandbox.termflow(&["cache", "gc", "--max-size", "0"]).succeeded();
    let ended = sandbox.run();
    assert_eq!(ended.ran(), NOTHING);
    assert_eq!(ended.reason("slow"), "an older result was accepted");
    assert_eq!(sandbox.read("out/a"), "old\n");
    assert!(sandbox.termflow(&["runs"]).succeeded().stdout.contains("1 accepted"));

    sandbox.write("other.yaml", sandbox.read("p.yaml"));
    assert_eq!(
        sandbox.termflow(&["plan", "other.yaml", "--json"]).succeeded().with_status("cached"),
        NOTHING
    );
    sandbox.try_run(&["--force", "slow"]).succeeded();
    assert_eq!(sandbox.read("out/a"), "new\n");
}
