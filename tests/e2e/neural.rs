//! Training and prediction through the engine and its worker.

use std::fs;

use rustix::process::Signal;

use crate::{
    kills::signal,
    support::{
        NOTHING, Sandbox, bio, copy_tiny_encoder, data_set, files_below, finish, repository,
        wait_until,
    },
};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(
        r#"
params: {epochs: 2, min: 0}
stages:
  corpus: {uses: read.bio, inputs: {files: {path: data}}}
  model:
    uses: train
    inputs: {train: {from: corpus, where: "split = 'train'"}}
    with: {encoder: encoder, epochs: "${epochs}", batch_size: 1}
  predicted:
    uses: predict
    inputs: {model: model, corpus: {from: corpus, where: "split = 'test'"}}
  terms: {uses: filter.cvalue, inputs: {terms: predicted.terms, corpus: predicted}, with: {min: "${min}"}}
  scores: {uses: score.spans, inputs: {corpus: predicted}}
outputs: {out/model: model, out/predicted.jsonl: predicted}
"#,
    );
    copy_tiny_encoder(&sandbox, "encoder");
    sandbox.write("data/train.txt", bio(&["the heart/B rate/I", "a valve/B", "no term"]));
    sandbox.write("data/test.txt", bio(&["the valve/B"]));
    sandbox
}

#[test]
fn only_what_reads_a_change_reruns() {
    let sandbox = sandbox();
    assert!(sandbox.run().stderr.contains(" s on flex cpu"));
    assert!(sandbox.termflow(&["runs"]).succeeded().stdout.contains("flex cpu"));
    assert_eq!(sandbox.try_run(&["--set", "min=1"]).succeeded().ran(), ["terms"]);

    sandbox.write("data/test.txt", bio(&["the/B valve/I"]));
    assert_eq!(sandbox.run().ran(), ["corpus", "scores"]);
    assert!(sandbox.read("out/predicted.jsonl").contains(r#""spans":[{"start":0,"end":2,"#));

    sandbox.write("data/test.txt", bio(&["the heart/B"]));
    assert_eq!(sandbox.run().ran(), ["corpus", "predicted", "terms", "scores"]);
    sandbox.assert_equals_a_cold_run();

    sandbox.sh("mv encoder moved");
    sandbox.edit("p.yaml", "encoder: encoder,", "encoder: moved, seed: 1, learning_rate: 0.00002,");
    assert_eq!(sandbox.run().ran(), NOTHING);
    assert_eq!(
        sandbox.try_run(&["--set", "epochs=3"]).succeeded().reason("model"),
        "`epochs` 2 -> 3"
    );

    let mut weights = fs::read(sandbox.path("moved/model.safetensors")).unwrap();
    let last = weights.len() - 4;
    weights[last] ^= 1;
    sandbox.write("moved/model.safetensors", weights);
    let ended = sandbox.try_run(&["--set", "epochs=3"]).succeeded();
    assert_eq!(ended.reason("model"), "`encoder`: 1 of 3 files changed (model.safetensors)");
}

#[test]
fn training_resumes_after_the_run_or_its_worker_is_killed() {
    for kill_worker in [false, true] {
        let mut sandbox = sandbox();
        sandbox.edit("p.yaml", "epochs: 2", "epochs: 100");
        sandbox.variables.insert("TERMFLOW_CHECKPOINT_SECONDS", "0".to_owned());
        sandbox.write(
            "worker",
            format!("#!/bin/sh\necho $$ > \"$HOME/pid\"\nexec {} \"$@\"\n", crate::support::BINARY),
        );
        sandbox.sh(r#"cp worker "$HOME/worker"; chmod +x "$HOME/worker""#);
        sandbox.variables.insert("TERMFLOW_WORKER", sandbox.side("worker").display().to_string());

        let mut run = sandbox.start_run(&[]);
        let stderr = std::io::BufReader::new(run.stderr.as_mut().unwrap());
        assert!(
            std::io::BufRead::lines(stderr)
                .any(|line| line.unwrap().to_lowercase().contains("epoch 2"))
        );
        let worker = fs::read_to_string(sandbox.side("pid")).unwrap();
        if kill_worker {
            sandbox.sh(&format!("kill -9 {worker}"));
            finish(run).failed(1, &["the worker was killed, perhaps for lack of memory"]);
        } else {
            signal(&run, Signal::KILL);
            finish(run);
        }
        wait_until(|| !crate::kills::is_alive(&worker));
        assert!(sandbox.files("out").is_empty());

        sandbox.variables.clear();
        let resumed = sandbox.run().stderr;
        assert!(resumed.to_lowercase().contains("resum"), "{resumed}");
        assert!(files_below(&sandbox.cache().join("v1/work")).is_empty());
        sandbox.assert_equals_a_cold_run();
    }
}

#[test]
fn predictions_can_be_the_labels_of_another_training() {
    let sandbox = sandbox();
    let silver = r#"  silver: {uses: sql, inputs: {t: predicted}, with: {query: "select tokens, predicted as spans from t"}}
  again: {uses: train, inputs: {train: silver}, with: {encoder: encoder}}
outputs:"#;
    sandbox.edit("p.yaml", "outputs:", silver);
    sandbox.edit(
        "p.yaml",
        "batch_size: 1",
        "batch_size: 1, head_learning_rate: 0.05, learning_rate: 0.01",
    );
    sandbox.write("data/test.txt", sandbox.read("data/train.txt"));
    assert!(
        sandbox.try_run(&["--set", "epochs=20"]).succeeded().ran().contains(&"again".to_owned())
    );
}

#[test]
fn a_training_goes_on_from_another_stages_model() {
    let sandbox = sandbox();
    let again = r#"  again:
    uses: train
    inputs: {train: {from: corpus, where: "split = 'train'"}, encoder: model}
    with: {seed: 2}
outputs: {out/again: again, "#;
    sandbox.edit("p.yaml", "outputs: {", again);
    sandbox.run();
    let weights = || fs::read(sandbox.path("out/again/trained.safetensors")).unwrap();
    let before = weights();
    sandbox.try_run(&["--set", "epochs=3"]).succeeded();
    assert!(weights() != before, "the second training ignores the first");

    sandbox.edit("p.yaml", "{seed: 2}", "{encoder: encoder}");
    sandbox.try_run(&[]).failed(2, &["`encoder` is given under both `with` and `inputs`"]);
    sandbox.edit("p.yaml", "{encoder: encoder, epochs", "{epochs");
    sandbox.try_run(&[]).failed(2, &["`encoder` is missing"]);
}

#[test]
fn a_worker_built_from_other_code_is_refused() {
    let mut sandbox = sandbox();
    sandbox.write("old", r#"echo '{"Ready": {"device": "cpu", "code": {"train": "other"}}}'"#);
    sandbox.sh(
        "mkdir bin; (echo '#!/bin/sh'; cat old) > bin/termflow-torch; chmod +x bin/termflow-torch",
    );
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    sandbox.variables.extend([("TERMFLOW_WORKER", String::new()), ("PATH", path)]);
    sandbox.try_run(&[]).failed(1, &["built from other code", "stages/torch/install"]);
}

/// Downloads all-MiniLM-L6-v2, 90 MB, unless Hugging Face's cache has it.
#[test]
fn the_quickstart_learns_and_its_second_run_needs_no_network() {
    let mut sandbox = Sandbox::new("");
    sandbox.variables.insert("HOME", std::env::var("HOME").unwrap_or_default());
    let pipeline = repository().join("pipelines/quickstart.yaml");
    let arguments = ["run", pipeline.to_str().unwrap(), "--out", "."];
    let first = sandbox.termflow(&arguments).succeeded();
    let scores = sandbox.read("results/quickstart/scores.csv");
    assert_eq!(scores.lines().count(), 4);
    for row in scores.lines().skip(1) {
        // Tagging at random would score under 15.
        assert!(row.rsplit(',').next().unwrap().parse::<f64>().unwrap() > 60.0, "{scores}");
    }
    assert!(first.stdout.contains("aspect list"));

    let hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    hub.set_nonblocking(true).unwrap();
    sandbox.variables.insert("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap()));
    let second = sandbox.termflow(&arguments).succeeded();
    assert!(
        second.stderr.starts_with("0 ran, 11 cached") && second.stdout == first.stdout,
        "{}",
        second.stderr
    );
    assert!(hub.accept().is_err());
}

#[test]
fn the_termeval_pipeline_reads_acter_from_its_archive() {
    let Some(acter) = data_set("acter") else { return };
    let sandbox =
        Sandbox::new(&fs::read_to_string(repository().join("pipelines/termeval.yaml")).unwrap());
    let set = format!("acter={}", acter.display());
    sandbox.try_run(&["corpus", "--set", &set]).succeeded();
    let query = "select lang, count(*) from corpus.terms where domain = 'htfl' group by lang";
    let sizes = sandbox
        .termflow(&["sql", "p.yaml", query, "--set", &set, "--format", "csv"])
        .succeeded()
        .stdout;
    // The sizes of ACTER 1.5's lists with named entities.
    assert!(sizes.ends_with("en,2581\nfr,2374\nnl,2254\n"), "{sizes}");
}
