//! Resources, failures and retries.

use std::fs;

use crate::{
    kills::is_alive,
    support::{Sandbox, wait_until},
};

/// Each task ends only once `$meet` of them have started.
const MEET: &str =
    r#"touch "$HOME/$n"; until [ "$(ls "$HOME" | wc -l)" -ge "$meet" ]; do sleep 0.02; done"#;

#[test]
fn independent_tasks_run_at_once() {
    let stage = format!(
        "{{run: '{MEET}', matrix: {{n: [1, 2, 3]}}, with: {{meet: 3}}, resources: {{timeout: 2m}}}}"
    );
    assert_eq!(
        Sandbox::new(&format!("stages: {{a: {stage}}}"))
            .try_run(&["-j", "3"])
            .succeeded()
            .ran()
            .len(),
        3
    );
}

#[test]
fn tasks_that_do_not_fit_together_take_turns() {
    for resources in ["cpus: 3", "cpus: 99", "memory: 900TB", "gpus: 0.6"] {
        let run = r#"mkdir "$HOME/alone"; sleep 0.05; rmdir "$HOME/alone""#;
        let mut sandbox = Sandbox::new(&format!(
            "stages: {{a: {{run: '{run}', matrix: {{n: [1, 2, 3]}}, resources: {{{resources}}}}}}}"
        ));
        sandbox.variables.insert("CUDA_VISIBLE_DEVICES", "0".to_owned());
        assert_eq!(sandbox.try_run(&["-j", "4"]).succeeded().ran().len(), 3, "{resources}");
    }
}

#[test]
fn each_task_gets_its_own_gpu_or_its_share_of_one() {
    for (gpus, tasks, expected) in
        [("1", "1, 2", "4 7"), ("0.5", "1, 2, 3, 4", "4 4 7 7"), ("2", "1", "4,7"), ("0", "1", "")]
    {
        let mut sandbox = Sandbox::new(&format!(
            r#"
stages:
  a:
    run: {MEET}; echo "$CUDA_VISIBLE_DEVICES" > "$out"
    matrix: {{n: [{tasks}]}}
    with: {{meet: {}}}
    outputs: {{out: file}}
    resources: {{gpus: {gpus}, timeout: 2m}}
outputs: {{"out/${{n}}": a}}
"#,
            tasks.split(',').count()
        ));
        sandbox.variables.insert("CUDA_VISIBLE_DEVICES", "4,7".to_owned());
        sandbox.try_run(&["-j", "4"]).succeeded();
        assert_eq!(sandbox.sh("sort out/* | xargs").trim(), expected);
    }
}

#[test]
fn a_failure_shows_its_log_and_stops_the_run_unless_it_keeps_going() {
    let sandbox = Sandbox::new(
        r#"
stages:
  bad: {run: 'seq 1000; false; echo > "$out"', outputs: {out: file}}
  after: {run: 'true', inputs: {bad: bad}}
  other: {run: 'true'}
"#,
    );
    let ended = sandbox.try_run(&["-j", "1"]).failed(1, &["exit status: 1", "| 1000\n"]);
    assert!(!ended.stderr.contains("| 500\n"));
    let log = ended.stderr.split_once("log: ").unwrap().1.lines().next().unwrap();
    assert_eq!(fs::read_to_string(log).unwrap().lines().count(), 1000);
    assert_eq!(
        [ended.with_status("failed"), ended.with_status("skipped")],
        [vec!["bad"], vec!["after", "other"]]
    );

    let ended = sandbox.try_run(&["-j", "1", "--keep-going"]).failed(1, &[]);
    assert_eq!([ended.ran(), ended.with_status("skipped")], [["other"], ["after"]]);
}

#[test]
fn an_output_that_was_not_written_is_a_failure() {
    let sandbox = Sandbox::new(
        r#"stages: {a: {run: 'true', outputs: {out: file}}, b: {run: 'echo a,b > "$t"', outputs: {t: table}}}"#,
    );
    sandbox
        .try_run(&["-k"])
        .failed(1, &["did not write its output `out`", "not a readable Parquet file"]);
}

#[test]
fn retries_start_from_clean_inputs() {
    let pipeline = r#"
stages:
  flaky:
    run: echo x >> "$data"; echo >> "$HOME/tries"; [ "$(wc -l < "$HOME/tries")" -ge 3 ]; cp "$data" "$out"
    inputs: {data: {path: a.txt}}
    outputs: {out: file}
    resources: {retries: 2}
outputs: {out/a: flaky}
"#;
    let sandbox = Sandbox::new(pipeline);
    sandbox.write("a.txt", "a\n");
    sandbox.run();
    assert_eq!(sandbox.read("out/a"), "a\nx\n");
    let fewer = sandbox.cold_copy();
    fewer.edit("p.yaml", "retries: 2", "retries: 1");
    fewer.try_run(&[]).failed(1, &["trying again"]);
}

#[test]
fn a_timeout_kills_the_command_and_its_children() {
    let sandbox = Sandbox::new(
        r#"stages: {a: {run: 'sleep 600 & echo $! > "$HOME/pid"; wait', resources: {timeout: 2s}}}"#,
    );
    sandbox.try_run(&[]).failed(1, &["timed out after 2s"]);
    wait_until(|| !is_alive(&fs::read_to_string(sandbox.side("pid")).unwrap()));
}
