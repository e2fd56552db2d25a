//! Workers that serve many tasks, and the folders that they are lent.

use std::{fs, os::unix::fs::MetadataExt};

use crate::{
    kills::is_alive,
    support::{BINARY, Sandbox, bio, copy_tiny_encoder, files_below, wait_until},
};

pub const GRID: &str = r#"
stages:
  corpus: {uses: read.bio, inputs: {files: {path: data.txt}}}
  model:
    uses: train
    matrix: {seed: [1, 2, 3]}
    inputs: {train: corpus}
    with: {encoder: encoder, epochs: 1, seed: "${seed}"}
    resources: {cpus: 1}
  predicted: {uses: predict, inputs: {model: model, corpus: corpus}, resources: {cpus: 1}}
outputs: {"out/model-${seed}": model, "out/${seed}.jsonl": predicted}
"#;

pub fn grid() -> Sandbox {
    let sandbox = Sandbox::new(GRID);
    copy_tiny_encoder(&sandbox, "encoder");
    sandbox.write("data.txt", bio(&["the heart/B rate/I", "a valve/B", "no term"]));
    sandbox
}

/// The grid, with a worker that notes its process id and runs `first` before it starts.
fn watched_grid(first: &str) -> Sandbox {
    let mut sandbox = grid();
    let script = format!("#!/bin/sh\necho $$ >> \"$HOME/pids\"\n{first}\nexec {BINARY} \"$@\"\n");
    sandbox.write("worker", script);
    sandbox.sh(r#"cp worker "$HOME/worker"; chmod +x "$HOME/worker""#);
    sandbox.variables.insert("TERMFLOW_WORKER", sandbox.side("worker").display().to_string());
    sandbox
}

fn workers(sandbox: &Sandbox) -> Vec<String> {
    fs::read_to_string(sandbox.side("pids")).unwrap().lines().map(str::to_owned).collect()
}

#[test]
fn one_worker_serves_a_grid_as_a_worker_for_each_task_would() {
    let sandbox = watched_grid("");
    assert_eq!(sandbox.try_run(&["-j", "1"]).succeeded().ran().len(), 7);
    assert_eq!(workers(&sandbox).len(), 1);
    wait_until(|| !is_alive(&workers(&sandbox)[0]));
    sandbox.run();
    assert_eq!(workers(&sandbox).len(), 1, "a run with nothing to do starts none");

    let apart = sandbox.cold_copy();
    for task in ["model", "predicted"] {
        for seed in 1..=3 {
            apart.try_run(&[&format!("{task}[seed={seed}]")]).succeeded();
        }
    }
    assert_eq!(workers(&apart).len(), 6);
    assert!(apart.files("out") == sandbox.files("out"));
    assert_ne!(sandbox.files("out/model-1"), sandbox.files("out/model-2"));
}

#[test]
fn tasks_that_share_cards_start_one_worker_for_each_share() {
    let mut sandbox = watched_grid(r#"echo "$CUDA_VISIBLE_DEVICES" >> "$HOME/cards""#);
    sandbox.edit("p.yaml", "{cpus: 1}", "{gpus: 0.5}");
    sandbox.edit("p.yaml", "[1, 2, 3]", "[1, 2, 3, 4, 5, 6]");
    sandbox.variables.insert("CUDA_VISIBLE_DEVICES", "4,7".to_owned());
    assert_eq!(sandbox.try_run(&["-j", "8"]).succeeded().ran().len(), 13);
    assert_eq!(sandbox.sh(r#"sort "$HOME/cards" | xargs"#).trim(), "4 4 7 7");
}

#[test]
fn a_worker_that_failed_or_timed_out_is_replaced() {
    let sandbox = watched_grid("");
    sandbox.edit("p.yaml", "uses: predict,", "uses: predict, with: {labels: [NONE]},");
    sandbox.try_run(&["-j", "1", "-k"]).failed(1, &["no label `NONE`"]);
    assert_eq!(workers(&sandbox).len(), 3);

    for (first, failure) in [("exec sleep 600", "timed out"), ("exit 3", "exit status: 3")] {
        // The worker that is started ahead of its task may end before that begins.
        let sandbox = watched_grid(&format!(
            r#"[ "$(wc -l < "$HOME/pids")" -gt 2 ] || {{ echo no card >&2; {first}; }}"#
        ));
        sandbox.edit("p.yaml", "{cpus: 1}\n", "{cpus: 1, timeout: 3s, retries: 9}\n");
        let ended = sandbox.try_run(&["-j", "1", "model[seed=1]"]).succeeded();
        assert!(ended.stderr.contains(failure), "{}", ended.stderr);
    }
    watched_grid("echo no card >&2; exit 3").try_run(&[]).failed(1, &["| no card"]);
}

#[test]
fn an_idle_worker_makes_way_for_a_command() {
    let sandbox = watched_grid("");
    let between = r#"  alone:
    run: if kill -0 "$(cat "$HOME/pids")"; then exit 1; fi; cp "$rows" "$out"
    inputs: {models: {from: model, gather: true}, rows: corpus}
    outputs: {out: table}
  predicted:"#;
    sandbox.edit("p.yaml", "  predicted:", between);
    sandbox.edit("p.yaml", "corpus: corpus}", "corpus: alone}");
    sandbox.try_run(&["-j", "1"]).succeeded();
    assert_eq!(workers(&sandbox).len(), 2);
}

#[test]
fn nothing_outside_the_cache_is_a_link_into_it() {
    let sandbox = grid();
    let spoil = r#"  spoil: {run: 'for file in "$model"/*; do echo x >> "$file"; done', inputs: {model: model}}
outputs:"#;
    sandbox.edit("p.yaml", "outputs:", spoil);
    sandbox.run();
    for file in files_below(&sandbox.path("")).iter().chain(&files_below(&sandbox.cache())) {
        assert_eq!(fs::metadata(file).unwrap().nlink(), 1, "{}", file.display());
    }
    sandbox.termflow(&["cache", "verify"]).succeeded();
}

#[test]
fn a_corrupt_model_or_encoder_in_the_cache_is_never_lent() {
    let sandbox = grid();
    sandbox.run();
    let expected = sandbox.files("out");
    for file in files_below(&sandbox.cache().join("v1/objects")) {
        let mut bytes = fs::read(&file).unwrap();
        if bytes.get(8) == Some(&b'{') && bytes.windows(12).any(|word| word == b"data_offsets") {
            let last = bytes.len() - 2;
            bytes[last] ^= 0x40;
            fs::write(file, bytes).unwrap();
        }
    }
    let ended = sandbox.try_run(&["--force", "predicted"]).succeeded();
    assert_eq!(ended.ran().len(), 6, "{}", ended.stderr);
    assert!(sandbox.files("out") == expected);
}
