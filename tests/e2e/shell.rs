//! What a command's shell counts as a failure, what it finds, and what it leaves running.

use std::{fs, path::Path};

use crate::support::{NOTHING, PAUSE, Sandbox, finish, wait_until};

fn command(script: &str, more: &str) -> Sandbox {
    let run = serde_json::Value::from(script);
    Sandbox::new(&format!(
        "stages:\n  a: {{run: {run}, outputs: {{o: file}}, {more}}}\noutputs: {{out/a: a}}"
    ))
}

#[test]
fn a_program_that_fails_in_a_pipe_fails_its_task() {
    for script in [
        "{ echo half; exit 3; } | sort > $o",
        "echo a | false | cat > $o\necho more",
        "x=$(false | sort); : > $o",
        "for x in $(false | sort); do :; done; : > $o",
        "f() { false | cat; }; f > $o",
        "(false | cat) > $o && echo done",
        "false | cat || true\nfalse | cat > $o",
        "cat missing | sort > $o && echo done || echo failed",
    ] {
        let sandbox = command(script, "");
        sandbox.try_run(&[]).failed(1, &["a program in a pipe ended with status"]);
        assert!(sandbox.files("out").is_empty(), "{script}");
    }
}

#[test]
fn other_pipes_behave_as_in_sh() {
    for script in [
        "yes | head -n 2 > $o && echo more >> $o",
        "if yes | grep -q y; then echo found; fi > $o",
        "echo\ngrep z /dev/null | wc -l > $o || true",
        "{ grep z /dev/null || true; } | wc -l > $o",
        "yes | grep -q y && echo found > $o || echo none > $o",
        "x=$(yes | head -n 1) || x=none; echo $x > $o",
        "grep y /dev/null | grep z || echo none > $o\necho | cat",
        "for i in 1 2; do\nn=$(grep z /dev/null | wc -l) || true\ndone\necho $n > $o",
        "set +e; false | cat; echo $? $# > $o",
        r#"echo "a\tb" {1,2} | cat > $o"#,
    ] {
        let sandbox = command(script, "");
        sandbox.run();
        assert_eq!(
            sandbox.read("out/a"),
            sandbox.sh(&format!("o=plain; {{ {script}\n}} > /dev/null; cat plain")),
            "{script}"
        );
    }
}

#[test]
fn the_programs_and_modules_that_a_command_finds_are_in_its_key() {
    let mut sandbox = command(
        "echo | xargs tool > $o; python3 -c 'import words.list' >> $o",
        "env: [PYTHONPATH]",
    );
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    sandbox
        .variables
        .extend([("PATH", path), ("PYTHONPATH", sandbox.path("lib").display().to_string())]);
    sandbox.write("bin/tool", "#!/bin/sh\necho tool 1; helper");
    sandbox.write("bin/helper", "#!/usr/bin/env python3\nimport beside");
    sandbox.write("bin/beside.py", "print('beside 1')");
    sandbox.write("bin/unrelated", "");
    sandbox.write("lib/words/list.py", "print('module 1')");
    sandbox.sh("chmod +x bin/*");
    sandbox.run();
    sandbox.write("bin/unrelated", "changed");
    sandbox.write("lib/results.csv", "no module");
    assert_eq!(sandbox.run().ran(), NOTHING);
    for (file, word, reason) in [
        ("bin/tool", "tool", "the program `tool` changed"),
        ("bin/beside.py", "beside", "the program `helper` changed"),
        ("lib/words/list.py", "module", "a module on `PYTHONPATH` changed"),
    ] {
        sandbox.edit(file, " 1", " 2");
        assert_eq!(sandbox.run().reason("a"), reason);
        assert!(sandbox.read("out/a").contains(&format!("{word} 2")));
    }

    sandbox.edit("p.yaml", "echo |", &format!("{}; echo |", PAUSE.replace('"', "")));
    let run = sandbox.start_run(&[]);
    sandbox.wait_for_pause();
    sandbox.edit("bin/tool", " 2", " 3");
    sandbox.resume();
    finish(run).failed(1, &["tool: this file changed during the run"]);
}

#[test]
fn so_is_what_a_script_reaches_by_another_way() {
    let mut sandbox = command(
        r#"sh "$script" > $o; PATH=$HOME/more:$PATH; second >> $o"#,
        "inputs: {script: {path: w.sh}}",
    );
    sandbox.variables.insert("PATH", format!("{}:/usr/bin:/bin", sandbox.path("bin").display()));
    sandbox.write("w.sh", "first");
    sandbox.write("bin/first", "#!/bin/sh\n. \"$(dirname \"$0\")/lib/common.sh\"");
    sandbox.write("bin/lib/common.sh", "echo 1");
    let second = sandbox.side("more/second").display().to_string();
    sandbox.sh(&format!(
        "mkdir $(dirname {second}); echo 'echo 1' > {second}; chmod +x bin/first {second}"
    ));
    sandbox.run();
    sandbox.write("bin/lib/common.sh", "echo 2");
    assert_eq!(sandbox.run().reason("a"), "the program `first` changed");
    fs::write(second, "echo 3").unwrap();
    assert_eq!(sandbox.run().reason("a"), "the program `second` changed");
    assert_eq!(sandbox.read("out/a"), "2\n3\n");
}

#[test]
fn no_descendant_outlives_its_task() {
    let escape = r#"(env -i setsid sh -c 'echo $$ > "$0"; exec sleep 600' "$HOME/pid" &); until [ -s "$HOME/pid" ]; do sleep 0.02; done; : > $o"#;
    for (ending, signal) in
        [("true", None), ("false", None), ("sleep 600", Some("TERM")), ("sleep 600", Some("KILL"))]
    {
        let sandbox = command(&format!("{escape}; {ending}"), "");
        let run = sandbox.start_run(&[]);
        wait_until(|| fs::metadata(sandbox.side("pid")).is_ok_and(|file| file.len() > 0));
        signal
            .into_iter()
            .for_each(|signal| drop(sandbox.sh(&format!("kill -{signal} {}", run.id()))));
        finish(run);
        let process = format!("/proc/{}", fs::read_to_string(sandbox.side("pid")).unwrap().trim());
        wait_until(|| !Path::new(&process).exists());
    }
}

#[test]
fn a_version_obeys_the_timeout() {
    let sandbox = command(": > $o", "version: sleep 600, resources: {timeout: 200ms}");
    sandbox.try_run(&[]).failed(1, &["`version` timed out after 200ms"]);
}

#[test]
fn a_command_gathers_more_files_than_a_variable_holds() {
    let values: Vec<String> = (0..1200).map(|n| format!("a-value-that-is-so-long-that-even-the-short-paths-pass-the-limit-of-one-variable-which-is-128-KiB-{n}")).collect();
    let sandbox = Sandbox::new(&format!(
        r#"
stages:
  each: {{uses: write.bio, matrix: {{n: [{}]}}, inputs: {{corpus: corpus}}}}
  corpus: {{uses: read.bio, inputs: {{files: {{path: a.txt}}}}}}
  all:
    run: cat $parts | grep -c rotor > "$o"; xargs cat < "$parts_list" | grep -c rotor >> "$o"
    inputs: {{parts: {{from: each, gather: true}}}}
    outputs: {{o: file}}
outputs: {{out/all: all}}
"#,
        values.join(",")
    ));
    sandbox.write("a.txt", "rotor\tB\n");
    sandbox.run();
    assert_eq!(sandbox.read("out/all"), "1200\n1200\n");
}
