//! What a release stored opens whole. `tests/released/write` made each archive with that release.

use std::fs;

use termflow_cache::{Access, Digest, Durability, Links, Store};

use crate::support::{Sandbox, files_below, repository};

/// The release's project, cache and remote. The history is filed under the pipeline's path, so it
/// moves with the project.
fn unpacked() -> Sandbox {
    let sandbox = Sandbox::new("");
    let archive = repository().join("tests/released/7344aba.tar.xz");
    sandbox
        .sh(&format!("tar -xf '{}' --no-same-owner -C ..; mv out ../side/out", archive.display()));
    let folder = |pipeline: &str| {
        sandbox.cache().join(format!("v1/projects/{:.32}", Digest::of(pipeline.as_bytes())))
    };
    let pipeline = sandbox.path("p.yaml").canonicalize().unwrap();
    fs::rename(folder("/tmp/termflow-release/project/p.yaml"), folder(pipeline.to_str().unwrap()))
        .unwrap();
    sandbox
}

#[track_caller]
fn assert_as_released(sandbox: &Sandbox, file: &str) {
    let released = fs::read_to_string(sandbox.side(&format!("out/{file}"))).unwrap();
    // A last digit may differ from one processor to another.
    let numbers = regex::Regex::new(r"\d\.\d+").unwrap();
    let parts = |text: &str| -> (String, Vec<f64>) {
        (
            numbers.replace_all(text, "N").into_owned(),
            numbers.find_iter(text).map(|number| number.as_str().parse().unwrap()).collect(),
        )
    };
    let (now, then) = (parts(&sandbox.read(&format!("out/{file}"))), parts(&released));
    assert_eq!(now.0, then.0);
    assert!(now.1.iter().zip(&then.1).all(|(a, b)| (a - b).abs() < 1e-4), "{file}");
}

#[test]
fn its_cache_history_and_lock_file_open() {
    let sandbox = unpacked();
    assert!(sandbox.termflow(&["cache", "verify"]).succeeded().stdout.contains("all whole"));
    let runs = sandbox.termflow(&["runs", "p.yaml"]).succeeded().stdout;
    assert!(["12 ran", "12 cached", "tool=tool"].iter().all(|part| runs.contains(part)), "{runs}");

    // Without the repository, only the lock file and the cache can supply it.
    let lock = sandbox.read("termflow.lock");
    sandbox.sh("rm -rf tool/.git");
    let ended = sandbox.try_run(&["words", "pinned", "corpus"]).succeeded();
    assert_eq!(ended.with_status("cached"), ["words", "pinned"]);
    assert_eq!(ended.reason("corpus"), "the code of `read.bio` changed");
    assert_eq!(sandbox.read("termflow.lock"), lock);

    // A built-in stage's old result is still there to keep.
    sandbox.termflow(&["accept", "p.yaml", "model"]).succeeded();
    assert!(!sandbox.run().ran().contains(&"model".to_owned()));
    ["words.txt", "pinned.txt", "tagged.jsonl", "ranked.csv"]
        .into_iter()
        .for_each(|file| assert_as_released(&sandbox, file));
    assert!(
        sandbox
            .termflow(&["diff", "p.yaml", "1", "5"])
            .succeeded()
            .stdout
            .contains("the code of `predict` changed")
    );
}

#[test]
fn its_remote_opens() {
    let sandbox = unpacked();
    fs::remove_dir_all(sandbox.cache()).unwrap();
    let url = format!("file://{}", sandbox.path("../remote").canonicalize().unwrap().display());
    let ended = sandbox.try_run(&["words", "--remote", &url]).succeeded();
    assert_eq!(ended.reason("words"), "from the shared cache");
    let pulled = sandbox.termflow(&["cache", "pull", "--remote", &url]).succeeded().stdout;
    assert!(pulled.starts_with("pulled") && !pulled.contains("left out"), "{pulled}");
    sandbox.termflow(&["cache", "verify"]).succeeded();
}

#[test]
fn its_model_and_rankers_give_what_they_gave() {
    let sandbox = unpacked();
    fs::remove_dir_all(sandbox.cache()).unwrap();
    sandbox.edit("p.yaml", "{model: model, corpus", "{model: {path: ../side/out/model}, corpus");
    let stored = r#"matrix: {model: [logistic, trees]}, inputs: {ranker: {path: "../side/out/ranker-${model}.json"}"#;
    sandbox.edit("p.yaml", "inputs: {ranker: ranker", stored);
    sandbox.run();
    ["tagged.jsonl", "ranked.csv"].into_iter().for_each(|file| assert_as_released(&sandbox, file));
}

#[test]
fn a_query_of_a_url_that_it_recorded_is_not_pushed() {
    let sandbox = unpacked();
    let url = format!("file://{}", sandbox.side("remote").display());
    sandbox.termflow(&["cache", "push", "p.yaml", "--remote", &url]).succeeded();
    let records = files_below(&sandbox.side("remote/v1/records"))
        .into_iter()
        .map(|file| fs::read_to_string(file).unwrap());
    let records: String = records.collect();
    assert!(records.contains("example.org/list") && !records.contains("page=2"));
}

#[test]
fn files_that_it_exported_to_a_folder_are_named_once_they_are_stale() {
    let sandbox = Sandbox::new(
        r#"{stages: {s: {run: 'echo a > "$o/a"', outputs: {o: dir}}}, outputs: {out: s}}"#,
    );
    sandbox.write("out/b", "stale");
    // The record holds an absolute path, so the archive's would not be found here.
    let folder = sandbox.path("out").canonicalize().unwrap();
    let key = Digest::of_json(&("folder", folder.to_str(), ())).unwrap();
    let store = Store::open(&sandbox.cache(), Access::Shared, || ()).unwrap();
    store.publish(key, &["a", "b"], &Links::default(), Durability::Lazy).unwrap();
    drop(store);
    sandbox.try_run(&[]).failed(0, &["not by this run: out/b\n"]);
    assert_eq!(sandbox.read("out/b"), "stale");
}
