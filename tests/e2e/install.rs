//! What a new user starts from: `init`, the release archive and the examples.

use std::process::Command;

use crate::support::{BINARY, Sandbox, bio, copy_tiny_encoder, left_out, repository};

#[test]
fn init_writes_a_quickstart_that_runs() {
    let sandbox = Sandbox::new("");
    sandbox.write("new/.git/HEAD", "");
    sandbox.sh(r#"cd new; "$0" init"#);
    assert!(sandbox.read("new/quickstart.yaml").contains("$schema=pipeline.schema.json"));
    assert_eq!(sandbox.read("new/pipeline.schema.json"), sandbox.termflow(&["schema"]).stdout);

    copy_tiny_encoder(&sandbox, "encoder");
    let run = ["run", "new/quickstart.yaml", "--set", "encoder=encoder", "--set", "epochs=1"];
    sandbox.termflow(&run).succeeded();
    assert!(sandbox.read("new/results/quickstart/scores.csv").contains("\nASP spans,"));
}

#[test]
fn init_leaves_a_folder_in_use_alone() {
    let sandbox = Sandbox::new("mine");
    sandbox
        .termflow(&["init"])
        .failed(2, &["is not empty: it has `p.yaml`", "termflow init FOLDER"]);
    assert_eq!(sandbox.files("").len(), 1);
    sandbox.termflow(&["init", "a/b"]).succeeded();
    sandbox.termflow(&["check", "a/b/quickstart.yaml"]).succeeded();
}

#[test]
fn the_release_archive_works_outside_the_checkout() {
    if !repository().join(".git").exists() {
        return left_out("the release script, which needs a git checkout");
    }
    let sandbox = Sandbox::new("");
    // Compressing the real program would take seconds.
    sandbox.write("stand-in", format!("#!/bin/sh\nexec '{BINARY}' \"$@\"\n"));
    sandbox.sh("chmod +x stand-in");
    let mut release = Command::new(repository().join("scripts/release"));
    let output = release
        .args(["--binary", "stand-in", "dist"])
        .current_dir(sandbox.path(""))
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let said = sandbox.sh(
        "cd dist; sha256sum --check --quiet *.sha256; tar xf *.tar.gz; cd termflow-*/
        test -s LICENSE; test -s docs/pipelines.md; test -s completions/termflow.bash
        grep '^polars v.*: MIT' THIRD-PARTY.txt > /dev/null
        ./termflow check pipelines/quickstart.yaml; ./termflow init new; ./termflow check new/quickstart.yaml",
    );
    assert_eq!(said.matches("is valid").count(), 2);
}

#[test]
fn the_python_example_reads_and_writes_its_tables_with_pyarrow() {
    let sandbox = Sandbox::new("");
    if !sandbox.has_python_module("pyarrow", "the Python example") {
        return;
    }
    sandbox.write("data/a.txt", bio(&["acute heart/B-TERM failure/I-TERM is a common cause"]));
    sandbox.write("data/b.txt", bio(&["no term here"]));
    let pipeline = repository().join("examples/python-stage/pipeline.yaml");
    let settings = ["--set", "data=data", "--set", "width=2", "--out", "."];
    sandbox.termflow(&[&["run", pipeline.to_str().unwrap()], &settings[..]].concat()).succeeded();
    let lines = sandbox.read("results/concordance.csv");
    assert!(lines.starts_with("doc,label,before,term,after\na"), "{lines}");
    assert!(
        lines.ends_with(",TERM,acute,heart failure,is a\n") && lines.lines().count() == 2,
        "{lines}"
    );
}
