//! Runs that are killed or interrupted.

use std::{
    fs,
    process::Child,
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Sandbox, bio, files_below, finish, wait_until};

pub fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

/// A zombie counts as gone: not every container's first process reaps.
pub fn is_alive(pid: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", pid.trim()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn no_process_outlives_the_run_however_it_ends() {
    for (how, code) in [(Signal::KILL, None), (Signal::INT, Some(130)), (Signal::TERM, Some(130))] {
        let sandbox = Sandbox::new(
            r#"
stages:
  quick: {run: 'echo > "$out"', outputs: {out: file}}
  slow:
    run: |
      echo half > "$out"
      [ -e "$HOME/pid" ] || { (trap '' INT TERM; exec sleep 600) & echo $! > "$HOME/draft"; mv "$HOME/draft" "$HOME/pid"; wait; }
      echo whole > "$out"
    inputs: {quick: quick}
    outputs: {out: file}
outputs: {out/slow: slow}
"#,
        );
        let run = sandbox.start_run(&[]);
        wait_until(|| sandbox.side("pid").exists());
        let grandchild = fs::read_to_string(sandbox.side("pid")).unwrap();
        signal(&run, how);
        assert_eq!(finish(run).code, code);
        wait_until(|| !is_alive(&grandchild));
        assert!(sandbox.files("out").is_empty());

        assert_eq!(sandbox.run().ran(), ["slow"]);
        assert_eq!(sandbox.read("out/slow"), "whole\n");
        assert!(files_below(&sandbox.cache().join("v1/tmp")).is_empty());
    }
}

#[test]
fn after_two_hundred_kills_every_run_equals_a_clean_one() {
    let sandbox = Sandbox::new(
        r#"
stages:
  corpus: {uses: read.bio, inputs: {files: {path: data}}}
  copy: {run: 'cp "$rows" "$out"', inputs: {rows: {from: corpus, each: document}}, outputs: {out: table}}
  gold: {uses: terms.gold, matrix: {n: [0, 1]}, inputs: {corpus: {from: copy, where: "sentence = ${n}"}}}
  parts:
    run: for part in 1 2 3; do cat "$data"/* >> "$out/$part"; sleep 0.002; done
    inputs: {data: {path: data}}
    outputs: {out: dir}
outputs: {out/gold.csv: gold, out/copy.parquet: copy, out/parts: parts}
"#,
    );
    let write_data = |sandbox: &Sandbox, version: usize| {
        (0..6).for_each(|file| {
            sandbox.write(
                &format!("data/{file}.txt"),
                bio(&[&format!("a{version}/B {file}"), "b/B c/I"]),
            )
        });
    };
    let mut clean = Vec::new();
    let mut duration = Duration::MAX;
    for version in 0..3 {
        let cold = sandbox.cold_copy();
        write_data(&cold, version);
        let start = Instant::now();
        cold.run();
        duration = duration.min(start.elapsed());
        clean.push(cold.files("out"));
    }

    let mut random = ChaCha8Rng::seed_from_u64(3);
    let mut kills = 0;
    for round in 0.. {
        // The cache forgets results, but not which exported files are termflow's own.
        let _ = fs::remove_dir_all(sandbox.cache().join("v1/objects"));
        write_data(&sandbox, round % 3);
        for _ in 0..2 {
            let run = sandbox.start_run(&[]);
            std::thread::sleep(duration.mul_f64(random.random()));
            signal(&run, Signal::KILL);
            match finish(run).code {
                None => kills += 1,
                // Aim earlier, should the machine have become quicker.
                Some(0) => duration = duration.mul_f64(0.99),
                failure => panic!("{failure:?}"),
            }
            for (name, bytes) in
                sandbox.files("out").iter().filter(|(name, _)| !name.ends_with('~'))
            {
                assert!(
                    clean.iter().any(|version| version.get(name) == Some(bytes)),
                    "{name} is partial"
                );
            }
        }
        sandbox.run();
        assert!(
            sandbox.files("out") == clean[round % 3],
            "round {round}: {:?}",
            sandbox.files("out").keys()
        );
        if kills >= 200 {
            break;
        }
    }
    // Records whose objects this test took away are damaged, but no object is.
    assert!(!sandbox.termflow(&["cache", "verify"]).stdout.contains("/objects/"));
}
