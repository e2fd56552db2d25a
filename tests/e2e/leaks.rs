//! Secrets stay out of what is stored, and the cache keeps nothing longer or more openly than asked.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{NOTHING, Sandbox};

/// The files of the cache, the remote and the report that hold `madeup`.
fn leaking(sandbox: &Sandbox) -> String {
    sandbox.sh(r#"grep -rl madeup "$TERMFLOW_CACHE" "$HOME" p.html || true"#)
}

#[test]
fn a_secret_reaches_its_command_and_nothing_else() {
    let mut sandbox = Sandbox::new(
        r#"
stages:
  a:
    run: 'echo "calling with $TOKEN" >&2; test "${#TOKEN}" = 8; echo ok > "$o"'
    version: echo "client for $TOKEN"
    secrets: [TOKEN]
    outputs: {o: file}
"#,
    );
    sandbox.variables.insert("TOKEN", "madeup-too-long".to_owned());
    let failed = sandbox.try_run(&[]).failed(1, &["calling with ***"]);
    assert!(!failed.stderr.contains("madeup"));
    sandbox.variables.insert("TOKEN", "madeup-1".to_owned());
    assert_eq!(sandbox.run().ran(), ["a"]);
    sandbox.variables.insert("TOKEN", "madeup-2".to_owned());
    assert_eq!(sandbox.run().ran(), NOTHING);
    assert_eq!(leaking(&sandbox), "");
    sandbox.edit("p.yaml", "[TOKEN]", "{TOKEN: x}");
    sandbox.try_run(&[]).failed(2, &["`secrets` lists the names"]);
}

#[test]
fn values_of_env_and_secrets_of_urls_are_in_no_history_record_report_or_remote() {
    let sandbox = Sandbox::new(
        r#"
params: {token: none, header: "Bearer ${token}", pin: 0, urls: [], seed: 1, unused: none}
stages:
  a:
    run: ': https://me:madeup@example.invalid/c; echo ok > "$o"'
    version: echo "$HEADER"
    env: {HEADER: "${header}"}
    with: {urls: "${urls}", first: "${urls.0}", seed: "${seed}"}
    outputs: {o: file}
  b: {include: part.yaml, with: {code: "${pin}"}}
  dropped: {run: 'true', if: seed > 1, env: {KEY: "${unused}"}}
"#,
    );
    sandbox.write(
        "part.yaml",
        "params: {code: 0}\nstages: {c: {run: 'true', env: {PIN: \"${code}\"}}}",
    );
    let remote = format!("file://{}", sandbox.side("remote").display());
    for url in [
        "https://me:madeup@example.invalid/a?key=madeup",
        "https://me:made,up/madeup@example.invalid/a?ids=1,2&key=madeup",
    ] {
        let urls = format!(r#"urls=["{url}","https://example.invalid/b?madeup"]"#);
        let settings = [
            "--set",
            "token=madeup",
            "--set",
            "pin=4711",
            "--set",
            "seed=1",
            "--set",
            &urls,
            "--set",
            "unused=madeup",
        ];
        let ended = sandbox
            .try_run(&[&settings[..], &["--remote", &remote, "--push"]].concat())
            .succeeded();
        assert!(ended.ran().contains(&"a".to_owned()) && !ended.stderr.contains("madeup"));
        sandbox.termflow(&[&["report", "p.yaml"], &settings[..]].concat()).succeeded();
    }
    assert_eq!(leaking(&sandbox), "");
    let runs = sandbox.termflow(&["runs", "--json"]).succeeded().stdout;
    assert!(runs.contains(r#""seed":1"#) && runs.contains(r#""pin":"hidden-"#), "{runs}");
    sandbox
        .termflow(&["accept", "a"])
        .failed(2, &["does not hold the last run's value of `token`"]);
}

#[test]
fn the_cache_is_private_unless_its_folder_is_shared() {
    let sandbox = Sandbox::new("stages: {a: {run: 'true'}}");
    let mode = |path: &str| fs::metadata(sandbox.path(path)).unwrap().permissions().mode() & 0o7777;
    sandbox.sh(r#"umask 022; mkdir -p old/v1; mkdir -m 2775 lab; mkdir -m 1777 scratch
                  for cache in new old lab scratch; do "$0" run p.yaml --cache $cache; done"#);
    assert_eq!(
        ["new", "new/v1", "old/v1", "lab/v1", "scratch/v1"].map(mode),
        [0o700, 0o700, 0o700, 0o2770, 0o700]
    );
}

#[test]
fn gc_frees_old_extractions_logs_and_history() {
    let sandbox = Sandbox::new("stages: {a: {run: 'yes progress | head -c 3000000'}}");
    let size = || {
        sandbox
            .sh(r#"find "$TERMFLOW_CACHE" -type f -printf '%s\n'"#)
            .lines()
            .map(|size| size.parse::<u64>().unwrap())
            .sum::<u64>()
    };
    let runs =
        || sandbox.termflow(&["runs", "p.yaml"]).succeeded().stdout.matches(" done ").count();
    let gc =
        |limit: &[&str]| drop(sandbox.termflow(&[&["cache", "gc"], limit].concat()).succeeded());
    let extract = || {
        sandbox.write("docs/a.txt", "The patient has a confidential heart failure diagnosis.");
        sandbox.termflow(&["extract", "docs", "--no-reference"]).succeeded();
    };
    let has_extraction = || {
        !sandbox
            .sh(r#"find "$TERMFLOW_CACHE"/v1/extract "$TERMFLOW_CACHE"/v1/objects -type f"#)
            .is_empty()
    };
    (0..3).for_each(|_| drop(sandbox.run()));
    extract();
    gc(&[]);
    assert!(size() > 3_000_000 && runs() == 3 && has_extraction());
    gc(&["--max-size", "1MB"]);
    assert!(size() < 1_000_000 && runs() == 3 && has_extraction());
    for limit in [["--older-than", "0s"], ["--max-size", "1"]] {
        extract();
        gc(&limit);
        assert!(runs() == 1 && !has_extraction());
    }
    assert_eq!(sandbox.run().ran(), NOTHING);
}
