//! The commands that look without computing.

use std::fs;

use crate::support::{Sandbox, bio, files_below, repository};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(
        r#"
stages:
  gold: {uses: terms.gold, inputs: {corpus: corpus}}
  corpus: {uses: read.bio, inputs: {files: {path: a.txt}}, with: {lang: en}}
  note: {run: 'echo "$n" > "$out"', matrix: {n: [1, 2]}, outputs: {out: file}}
"#,
    );
    sandbox.write("a.txt", bio(&["heart/B failure/I and stroke/B", "stroke/B"]));
    sandbox
}

#[test]
fn plan_says_what_would_run_and_runs_nothing() {
    let sandbox = sandbox();
    let plan = || sandbox.termflow(&["plan", "p.yaml", "--json"]).succeeded();
    assert_eq!(plan().with_status("run").len(), 4);
    assert_eq!(sandbox.try_run(&["gold"]).succeeded().ran(), ["corpus", "gold"]);
    assert_eq!(plan().with_status("cached"), ["corpus", "gold"]);
    sandbox.edit("p.yaml", "lang: en", "lang: fr");
    assert_eq!(plan().reason("corpus"), "`lang` en -> fr");
    assert_eq!(plan().with_status("maybe"), ["gold"]);
}

#[test]
fn show_and_sql_print_only_current_results() {
    let sandbox = sandbox();
    sandbox.run();
    let shown = sandbox
        .termflow(&["sql", "p.yaml", "select term, frequency from gold.terms order by term"])
        .succeeded();
    assert_eq!(
        shown.stdout,
        "term           frequency\nheart failure          1\nstroke                 2\n"
    );
    assert_eq!(sandbox.termflow(&["show", "p.yaml", "note[n=2]"]).succeeded().stdout, "2\n");
    let first =
        sandbox.termflow(&["show", "p.yaml", "corpus", "-n", "1", "--format", "jsonl"]).succeeded();
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&first.stdout).unwrap()["text"],
        "heart failure and stroke"
    );

    sandbox.write("a.txt", bio(&["other/B"]));
    sandbox.termflow(&["show", "p.yaml", "gold"]).failed(1, &["`gold` is not up to date"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = sandbox();
    sandbox.write("a.txt", bio(&["a long/B enough sentence"; 20_000]));
    sandbox.run();
    for format in ["--format csv", "-n 20000"] {
        let script = format!(
            r#"("$0" show p.yaml corpus {format} 2> err; echo $? >> err) | head -n 1 > /dev/null; cat err"#
        );
        assert_eq!(sandbox.sh(&script), "0\n");
    }
}

#[test]
fn graph_draws_the_stages() {
    let sandbox = sandbox();
    let expected = "flowchart TD\n  s0[\"corpus<br>read.bio\"]\n  s1[\"gold<br>terms.gold\"]\n  s2[\"note<br>run<br>2 tasks\"]\n  s0 --> s1\n";
    assert_eq!(sandbox.termflow(&["graph", "p.yaml"]).succeeded().stdout, expected);
    assert!(
        sandbox
            .termflow(&["graph", "p.yaml", "--format", "dot"])
            .succeeded()
            .stdout
            .contains("s0 -> s1;")
    );
}

#[test]
fn the_reference_is_generated_from_the_code() {
    let sandbox = sandbox();
    assert!(
        sandbox
            .termflow(&["stages", "train"])
            .succeeded()
            .stdout
            .contains("`epochs`: integer; default: `3`")
    );
    sandbox.termflow(&["stages", "trian"]).failed(2, &["did you mean `train`?"]);
    assert!(sandbox.termflow(&["completions", "bash"]).succeeded().stdout.contains("--keep-going"));
    for (arguments, file) in [
        (&["stages", "--markdown"][..], "docs/stages.md"),
        (&["schema"], "docs/pipeline.schema.json"),
    ] {
        let committed = fs::read_to_string(repository().join(file)).unwrap_or_default();
        let current = sandbox.termflow(arguments).succeeded().stdout;
        assert!(
            current == committed,
            "{file} is out of date: termflow {} > {file}",
            arguments.join(" ")
        );
    }
}

#[test]
fn shipped_pipelines_are_valid() {
    let pipelines = files_below(&repository().join("pipelines"));
    let pipelines: Vec<_> = pipelines
        .iter()
        .filter(|path| path.extension().is_some_and(|ending| ending == "yaml"))
        .collect();
    assert!(pipelines.len() >= 2);
    for pipeline in pipelines {
        let ended = sandbox().termflow(&["check", pipeline.to_str().unwrap()]);
        // A file that only serves as an include is checked by those that include it.
        if !ended.stderr.contains("has no default and is not given")
            || ended.stderr.contains("through ")
        {
            ended.succeeded();
        }
    }
}
