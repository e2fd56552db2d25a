//! Shared, damaged and full caches.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::Child,
};

use crate::support::{NOTHING, PAUSE, Sandbox, bio, files_below, finish};

fn paused() -> Sandbox {
    Sandbox::new(&format!(
        r#"
stages:
  slow: {{run: 'echo x >> "$HOME/count"; {PAUSE}; echo done > "$out"', outputs: {{out: file}}}}
outputs: {{out/slow: slow}}
"#
    ))
}

fn wait_for_line(child: &mut Child, fragment: &str) {
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains(fragment)), "no `{fragment}`");
}

#[test]
fn two_runs_at_once_compute_a_common_task_once() {
    let sandbox = paused();
    let first = sandbox.start_run(&[]);
    sandbox.wait_for_pause();
    let mut second = sandbox.start_run(&[]);
    wait_for_line(&mut second, "waiting for another run");
    sandbox.resume();
    assert_eq!(finish(first).succeeded().ran(), ["slow"]);
    assert_eq!(finish(second).succeeded().with_status("cached"), ["slow"]);
    assert_eq!(fs::read_to_string(sandbox.side("count")).unwrap(), "x\n");
    assert!(sandbox.files("out").keys().eq(["slow"]));
}

#[test]
fn gc_waits_for_a_run_and_keeps_its_results() {
    let sandbox = paused();
    let run = sandbox.start_run(&[]);
    sandbox.wait_for_pause();
    let mut gc = sandbox.start(&["cache", "gc", "--max-size", "0"]);
    wait_for_line(&mut gc, "waiting for the runs");
    sandbox.resume();
    finish(run).succeeded();
    finish(gc).succeeded();
    assert_eq!(sandbox.run().ran(), NOTHING);
}

const CHAIN: &str = r#"
params: {lang: en}
stages:
  corpus: {uses: read.bio, inputs: {files: {path: data.tar}}, with: {lang: "${lang}"}}
  copy: {run: 'cp "$rows" "$out"', inputs: {rows: {from: corpus, where: "sentence = 0"}}, outputs: {out: table}}
  gold: {uses: terms.gold, inputs: {corpus: copy}}
outputs: {out/gold.csv: gold}
"#;

fn chain() -> Sandbox {
    let sandbox = Sandbox::new(CHAIN);
    sandbox.write("data/a.txt", bio(&["heart/B failure/I", "stroke/B"]));
    sandbox.sh("tar -cf data.tar data");
    sandbox.run();
    sandbox
}

#[test]
fn gc_keeps_every_projects_latest_run_and_drops_the_rest() {
    let sandbox = chain();
    sandbox.try_run(&["--set", "lang=fr"]).succeeded();
    sandbox.write("other.yaml", CHAIN.replace("lang: en", "lang: nl"));
    sandbox.termflow(&["run", "other.yaml"]).succeeded();
    let cached = |arguments: &[&str]| {
        sandbox
            .termflow(&[&["plan", "--json"], arguments].concat())
            .succeeded()
            .with_status("cached")
            .len()
    };

    sandbox.termflow(&["cache", "gc"]).succeeded();
    assert_eq!(cached(&["p.yaml"]), 3);
    for limit in [["--older-than", "0s"], ["--max-size", "1KB"]] {
        sandbox.termflow(&[&["cache", "gc"][..], &limit].concat()).succeeded();
        assert_eq!(
            [cached(&["p.yaml"]), cached(&["p.yaml", "--set", "lang=fr"]), cached(&["other.yaml"])],
            [0, 3, 3]
        );
    }
    sandbox.termflow(&["cache", "verify"]).succeeded();
    assert!(sandbox.termflow(&["cache", "stats"]).succeeded().stdout.contains("2 pipelines"));
}

fn corrupt(file: &std::path::Path) {
    let mut bytes = fs::read(file).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    fs::write(file, bytes).unwrap();
}

#[test]
fn any_missing_or_corrupt_file_of_the_cache_is_healed() {
    let sandbox = chain();
    let expected = sandbox.read("out/gold.csv");
    let files = files_below(&sandbox.cache());
    let files: Vec<_> = files.iter().filter(|file| fs::metadata(file).unwrap().len() > 0).collect();
    assert!(files.len() > 20);
    for damage in [corrupt, |file: &std::path::Path| fs::remove_file(file).unwrap()] {
        for file in files.iter().filter(|file| file.exists()) {
            damage(file);
            fs::remove_dir_all(sandbox.path("out")).unwrap();
            sandbox.try_run(&["--force", "gold"]).succeeded();
            assert_eq!(sandbox.read("out/gold.csv"), expected, "{}", file.display());
        }
    }
}

#[test]
fn verify_finds_corruption_and_the_next_run_recomputes() {
    let sandbox = chain();
    let objects = files_below(&sandbox.cache().join("v1/objects"));
    objects.iter().for_each(|file| corrupt(file));
    let verified = sandbox.termflow(&["cache", "verify"]).failed(1, &[]);
    assert!(objects.iter().all(|file| verified.stdout.contains(file.to_str().unwrap())));
    let ended = sandbox.run();
    assert_eq!(ended.ran(), ["corpus", "copy", "gold"]);
    assert_eq!(ended.reason("gold"), "its cached result is missing or corrupt");
    sandbox.termflow(&["cache", "verify"]).succeeded();
}

#[test]
fn a_write_that_fails_halfway_leaves_no_partial_result() {
    let sandbox = Sandbox::new(
        "stages: {corpus: {uses: read.bio, inputs: {files: {path: a.txt}}}}\noutputs: {out/corpus.csv: corpus}",
    );
    sandbox.write("a.txt", bio(&["old"]));
    sandbox.run();
    let old = sandbox.files("out");
    let sentences: Vec<String> = (0..3000_u64)
        .map(|n| format!("word{} {n}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
        .collect();
    sandbox.write("a.txt", bio(&sentences.iter().map(String::as_str).collect::<Vec<_>>()));

    // A size limit fails writes as a full disk does: at the first object, a later one, and the export.
    for blocks in [0, 16, 200] {
        let script = format!(r#"trap '' XFSZ; ulimit -f {blocks}; exec "$0" run p.yaml"#);
        finish(
            sandbox.program("sh").args(["-c", &script, crate::support::BINARY]).spawn().unwrap(),
        )
        .failed(1, &["File too large"]);
        assert_eq!(sandbox.files("out"), old);
    }
    assert_eq!(sandbox.run().ran(), NOTHING);
    sandbox.termflow(&["cache", "verify"]).succeeded();
    sandbox.assert_equals_a_cold_run();
}
