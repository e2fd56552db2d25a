use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use crate::support::{BINARY, NOTHING, PAUSE, Sandbox, bio, finish};

const COPY: &str = r#"
stages:
  copy: {run: 'cat "$data" > "$out"', inputs: {data: {path: a.txt}}, outputs: {out: file}}
outputs: {out/a.txt: copy}
"#;

#[test]
fn an_edit_during_a_task_does_not_reach_it() {
    let sandbox = Sandbox::new(&COPY.replace("cat ", &format!("{PAUSE}; cat ")));
    sandbox.write("a.txt", "old");
    let run = sandbox.start_run(&[]);
    sandbox.wait_for_pause();
    sandbox.write("a.txt", "new");
    sandbox.resume();
    finish(run).succeeded();
    assert_eq!(sandbox.read("out/a.txt"), "old");
    assert_eq!(sandbox.run().ran(), ["copy"]);
    assert_eq!(sandbox.read("out/a.txt"), "new");
}

#[test]
fn an_edit_between_the_plan_and_the_task_gives_it_the_new_key() {
    let sandbox = Sandbox::new(&format!(
        r#"
stages:
  first: {{run: '{PAUSE}'}}
  copy: {{run: 'cat "$data"/* > "$out"', inputs: {{data: {{path: data}}}}, outputs: {{out: file}}}}
  each: {{run: 'cp "$data"/* "$out"', inputs: {{data: {{path: data, each: document}}}}, outputs: {{out: dir}}}}
  corpus: {{uses: read.bio, inputs: {{files: {{path: data}}}}}}
outputs: {{out/copy: copy, out/each: each, out/corpus.csv: corpus}}
"#
    ));
    sandbox.write("data/a.txt", bio(&["old"]));
    let run = sandbox.start_run(&["-j", "1"]);
    sandbox.wait_for_pause();
    sandbox.write("data/a.txt", bio(&["new"]));
    sandbox.resume();
    finish(run).succeeded();
    assert_eq!(sandbox.run().ran(), NOTHING);
    assert!(
        sandbox.files("out").values().all(|bytes| String::from_utf8_lossy(bytes).contains("new"))
    );

    sandbox.write("data/a.txt", bio(&["old"]));
    assert_eq!(sandbox.run().ran(), ["copy", "each", "corpus"]);
    assert!(
        sandbox.files("out").values().all(|bytes| String::from_utf8_lossy(bytes).contains("old"))
    );
}

#[test]
fn edits_that_keep_size_and_time_are_seen_at_any_depth() {
    let sandbox = Sandbox::new(
        r#"
stages:
  all: {run: 'cd "$data"; grep -r . | sort > "$out"', inputs: {data: {path: data}}, outputs: {out: file}}
outputs: {out/all: all}
"#,
    );
    sandbox.sh("mkdir -p data/x/y; echo 1 > data/x/y/a; echo 2 > data/b; echo 3 > older; touch -d 2001-01-01 data/x/y/a data/b older");
    // Only files that have rested this long are trusted by their stamps, and no call can set a ctime.
    std::thread::sleep(Duration::from_millis(3100));
    sandbox.run();
    for (edit, expected) in [
        ("echo 9 > data/x/y/a; touch -d 2001-01-01 data/x/y/a", "b:2\nx/y/a:9\n"),
        ("mv older data/b", "b:3\nx/y/a:9\n"),
        ("echo 4 > data/x/y/c", "b:3\nx/y/a:9\nx/y/c:4\n"),
        ("mv data/x/y/c data/x/y/d", "b:3\nx/y/a:9\nx/y/d:4\n"),
        ("rm data/x/y/a", "b:3\nx/y/d:4\n"),
    ] {
        sandbox.sh(edit);
        assert_eq!(sandbox.run().ran(), ["all"], "{edit}");
        assert_eq!(sandbox.read("out/all"), expected);
    }
}

#[test]
fn a_write_through_a_mapping_is_seen() {
    let sandbox = Sandbox::new(COPY);
    sandbox.write("a.txt", "AAAA");
    sandbox.write(
        "write.py",
        r#"
import mmap, subprocess, sys, time
with open("a.txt", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
    mapped[:] = b"BBBB"
    time.sleep(3.1)
    subprocess.run([sys.argv[1], "run", "p.yaml"], check=True)
    mapped[:] = b"CCCC"
"#,
    );
    sandbox.sh(r#"python3 write.py "$0""#);
    sandbox.run();
    assert_eq!(sandbox.read("out/a.txt"), "CCCC");
}

#[test]
fn a_source_that_goes_during_the_run_fails_those_that_read_it() {
    let sandbox = Sandbox::new(&format!(
        r#"
stages:
  first: {{run: '{PAUSE}'}}
  copy: {{run: 'cat "$data"/* > "$out"', inputs: {{data: {{path: data}}}}, outputs: {{out: file}}}}
  corpus: {{uses: read.bio, inputs: {{files: {{path: data}}}}}}
"#
    ));
    ["data/a.txt", "data/b.txt"].into_iter().for_each(|file| sandbox.write(file, bio(&["word"])));
    let run = sandbox.start_run(&["-j", "1", "--keep-going"]);
    sandbox.wait_for_pause();
    fs::remove_file(sandbox.path("data/b.txt")).unwrap();
    sandbox.resume();
    let ended = finish(run).failed(1, &["b.txt: this file went away during the run"]);
    assert_eq!(ended.with_status("failed"), ["copy", "corpus"]);
}

#[test]
fn variables_and_tool_versions_are_in_the_key() {
    let mut sandbox =
        Sandbox::new("stages: {a: {run: 'true', env: [TOKEN], version: cat tool.version}}");
    sandbox.write("tool.version", "1.0\n");
    sandbox.run();
    sandbox.variables.insert("OTHER", "x".to_owned());
    assert_eq!(sandbox.run().ran(), NOTHING);
    sandbox.variables.insert("TOKEN", "hunter2".to_owned());
    assert_eq!(sandbox.run().reason("a"), "variable `TOKEN` changed");
    assert_eq!(sandbox.sh(r#"grep -rl hunter2 "$TERMFLOW_CACHE" || true"#), "");
    sandbox.write("tool.version", "1.1\n");
    assert_eq!(sandbox.run().reason("a"), "`version` 1.0 -> 1.1");
    sandbox.edit("p.yaml", "'true'", "':'");
    assert_eq!(sandbox.run().reason("a"), "the command changed");
}

#[test]
fn a_python_script_comes_with_the_modules_that_it_imports() {
    let mut sandbox = Sandbox::new(
        r#"
stages:
  script: {run: 'python3 "$script" > "$out"', inputs: {script: {path: code/main.py}}, env: [PYENV_ROOT], outputs: {out: file}}
outputs: {out/sum: script}
"#,
    );
    // A version manager's `python3` looks for its versions in the real home folder.
    sandbox.variables.insert("HOME", std::env::var("HOME").unwrap_or_default());
    sandbox.write("code/main.py", "import os, first as f\ndef g():\n    from pack.inner import c\n    return c\nprint(f.a + g())\n");
    sandbox.write("code/first.py", "from second import (\n  b as a,\n)\n");
    sandbox.write("code/second.py", "b = 1\n");
    sandbox.write("code/pack/__init__.py", "");
    sandbox.write("code/pack/inner.py", "from .sibling import c\n");
    sandbox.write("code/pack/sibling.py", "c = 10\n");
    sandbox.run();
    for (file, text, sum) in
        [("second.py", "b = 2\n", "12\n"), ("pack/sibling.py", "c = 20\n", "22\n")]
    {
        sandbox.write(&format!("code/{file}"), text);
        assert!(sandbox.run().reason("script").contains(file));
        assert_eq!(sandbox.read("out/sum"), sum);
    }
    sandbox.write("code/unrelated.py", "x = 1\n");
    sandbox.write("code/pack/__pycache__/inner.pyc", "x");
    assert_eq!(sandbox.run().ran(), NOTHING);
}

#[test]
fn a_build_with_other_stage_code_reruns_only_that_stage() {
    let sandbox = Sandbox::new(
        "stages: {corpus: {uses: read.bio, inputs: {files: {path: a.txt}}}, gold: {uses: terms.gold, inputs: {corpus: corpus}}}",
    );
    sandbox.write("a.txt", bio(&["a/B"]));
    sandbox.run();
    // Another digest in a copy of the binary is what an edit and a rebuild come to.
    let code = termflow_corpus::stages()[0].code;
    let binary = fs::read(BINARY).unwrap();
    let patched =
        regex::bytes::Regex::new(code).unwrap().replace_all(&binary, "0".repeat(64).as_bytes());
    fs::write(sandbox.side("patched"), patched).unwrap();
    // Copied by another process, so that no thread of this one holds it open for writing.
    let script = r#"cp "$HOME/patched" "$HOME/termflow"; chmod +x "$HOME/termflow"; "$HOME/termflow" run p.yaml --json"#;
    let ended = finish(sandbox.program("sh").args(["-ec", script]).spawn().unwrap()).succeeded();
    assert_eq!(ended.ran(), ["corpus"]);
    assert_eq!(ended.reason("corpus"), "the code of `read.bio` changed");
}

#[test]
fn a_command_cannot_damage_its_inputs() {
    let sandbox = Sandbox::new(&COPY.replace(
        "outputs: {out/",
        r#"  vandal: {run: 'echo x >> "$a"; echo x > "$b"', inputs: {a: copy, b: {path: a.txt}}}
outputs: {out/"#,
    ));
    sandbox.write("a.txt", "whole");
    sandbox.run();
    assert_eq!(sandbox.read("a.txt"), "whole");
    assert_eq!(sandbox.termflow(&["show", "p.yaml", "copy"]).succeeded().stdout, "whole");
    sandbox.termflow(&["cache", "verify"]).succeeded();
}

#[test]
fn an_edited_export_is_saved_and_never_reaches_the_cache() {
    let sandbox = Sandbox::new(COPY);
    sandbox.write("a.txt", "one");
    sandbox.write("out/a.txt", "here before");
    sandbox.run();
    sandbox.sh("printf ' edited' >> out/a.txt");
    sandbox.termflow(&["cache", "verify"]).succeeded();
    let ended = sandbox.run();
    assert!(
        ended.ran().is_empty() && ended.stderr.contains("saved as out/a.edited-2.txt"),
        "{}",
        ended.stderr
    );
    sandbox.write("a.txt", "two");
    sandbox.run();
    let files = ["a.edited-1.txt", "a.edited-2.txt", "a.txt"];
    assert!(sandbox.files("out").keys().eq(files));
    assert_eq!(
        files.map(|file| sandbox.read(&format!("out/{file}"))),
        ["here before", "one edited", "two"]
    );
}

#[test]
fn an_exported_folder_loses_stale_files_and_keeps_the_users() {
    let sandbox = Sandbox::new(
        r#"
stages:
  copy: {run: 'cp -r "$data"/. "$out"', inputs: {data: {path: data}}, outputs: {out: dir}}
outputs: {out: copy}
"#,
    );
    sandbox.sh("mkdir -p data/deep; echo 1 > data/kept; echo 2 > data/deep/stale; echo 3 > data/edited; chmod +x data/kept");
    sandbox.run();
    sandbox.sh("rm -r data/deep data/edited; echo mine > out/notes; echo more >> out/edited");
    sandbox.run();
    assert!(sandbox.files("out").keys().eq(["edited.edited-1", "kept", "notes"]));
    assert_ne!(fs::metadata(sandbox.path("out/kept")).unwrap().permissions().mode() & 0o100, 0);
}
