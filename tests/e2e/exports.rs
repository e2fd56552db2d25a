//! What `outputs` may replace, remove and leave behind.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::{Sandbox, finish};

const PERCENT: &str = r#"
params: {from: data/t.csv, to: out/t.csv, glob: "**"}
stages:
  t: {uses: read.csv, inputs: {files: {path: "${from}", glob: "${glob}"}}}
  percent: {uses: sql, inputs: {t: t}, with: {query: "select term, score * 100 as score from t"}}
outputs: {"${to}": percent}
"#;

fn percent() -> Sandbox {
    let sandbox = Sandbox::new(PERCENT);
    sandbox.write("data/t.csv", "term,score\nrotor,0.5\n");
    sandbox
}

fn set<'a>(settings: &[&'a str]) -> Vec<&'a str> {
    settings.iter().flat_map(|setting| ["--set", setting]).collect()
}

#[test]
fn an_output_neither_replaces_nor_feeds_a_source() {
    let sandbox = percent();
    sandbox.sh("ln -s data alias; ln -s data/t.csv link.csv");
    sandbox.sh("mkdir links far; ln -s ../data/t.csv ../new.csv ../far links");
    for settings in [
        &["to=data/t.csv"][..],
        &["to=out/../alias/t.csv"],
        &["to=link.csv"],
        &["from=data", "to=data/t.csv"],
        &["from=alias", "to=data/new/more.csv"],
        &["from=links", "to=data/t.csv"],
        &["from=links", "to=new.csv"],
        &["from=links", "to=far/more.csv"],
    ] {
        sandbox.try_run(&set(settings)).failed(2, &["that this pipeline reads"]);
    }
    sandbox.try_run(&["--set", "to=t.csv", "--out", "data"]).failed(2, &["would replace"]);
    assert!(sandbox.files("data").into_values().eq([b"term,score\nrotor,0.5\n"]));
    // The source does not reach these.
    sandbox.try_run(&set(&["from=data", "to=data/t.jsonl"])).succeeded();
    sandbox.try_run(&set(&["from=data", "glob=t.*", "to=data/percent.csv"])).succeeded();

    sandbox.write("p.yaml", r#"{stages: {a: {run: 'echo new > "$o/t.csv"', inputs: {t: {path: data/t.csv}}, outputs: {o: dir}}}, outputs: {data: a}}"#);
    sandbox.try_run(&[]).failed(1, &["would replace"]);
    assert!(sandbox.read("data/t.csv").contains("rotor"));
}

#[test]
fn a_file_is_one_file_however_its_path_is_spelt() {
    let sandbox = percent();
    sandbox.sh(
        r#"mkdir other; "$0" run p.yaml; echo blade,1 >> data/t.csv; cd other; "$0" run ../p.yaml"#,
    );
    assert!(sandbox.files("out").keys().eq(["t.csv"]));
    sandbox.edit("p.yaml", "percent}", "percent, other/../out/t.csv: t}");
    sandbox.try_run(&[]).failed(2, &["two results would be written"]);
}

#[test]
fn runs_with_two_caches_leave_a_whole_file() {
    let sandbox = Sandbox::new(
        r#"
params: {c: A}
stages:
  a: {run: 'yes "$c" | head -n 2000000 > "$o"', with: {c: "${c}"}, outputs: {o: file}}
outputs: {out/a.txt: a}
"#,
    );
    for _ in 0..8 {
        let runs = [["--set", "c=A", "--cache", "../a"], ["--set", "c=B", "--cache", "../b"]];
        for run in runs.map(|arguments| sandbox.start_run(&arguments)) {
            finish(run).succeeded();
        }
        let files = sandbox.files("out");
        assert!(files.contains_key("a.txt"));
        assert!(files.values().all(|bytes| *bytes == bytes[..2].repeat(2_000_000)));
        fs::remove_dir_all(sandbox.path("out")).unwrap();
    }
}

#[test]
fn a_folder_loses_only_what_its_own_pipeline_wrote() {
    let pipeline = |name| {
        format!(
            r#"{{stages: {{s: {{run: 'echo {name} > "$o/{name}"', outputs: {{o: dir}}}}}}, outputs: {{out: s}}}}"#
        )
    };
    let sandbox = Sandbox::new(&pipeline("a"));
    sandbox.write("other.yaml", pipeline("b"));
    sandbox.run();
    sandbox.termflow(&["run", "other.yaml"]).succeeded();
    assert!(sandbox.files("out").keys().eq(["a", "b"]));
    sandbox.write("p.yaml", pipeline("c"));
    sandbox.run();
    assert!(sandbox.files("out").keys().eq(["b", "c"]));
}

#[test]
fn the_files_of_dropped_axis_values_are_named() {
    let sandbox = Sandbox::new(
        r#"
params: {seeds: [1, 2, 3], tag: x}
stages:
  a: {run: 'echo "$seed" > "$o"', matrix: {seed: "${seeds}"}, outputs: {o: file}}
outputs: {"out/${tag}-${seed}.txt": a}
"#,
    );
    let said = |settings: &[&str]| {
        sandbox.try_run(&[&["--quiet"], &set(settings)[..]].concat()).succeeded().stderr
    };
    assert_eq!(said(&[]) + &said(&["tag=y", "seeds=1"]), "");
    for _ in 0..2 {
        assert!(said(&["seeds=1,2"]).ends_with("values: out/x-3.txt\n"));
    }
    sandbox.sh("rm out/x-3.txt");
    assert_eq!(said(&["seeds=1,2"]), "");
}

#[test]
fn an_output_keeps_its_mode_and_is_written_through_a_link() {
    let sandbox = percent();
    sandbox.run();
    sandbox.sh("mv out/t.csv kept.csv; ln -s ../kept.csv out/t.csv; chmod 640 kept.csv; echo blade,1 >> data/t.csv");
    sandbox.run();
    assert!(sandbox.path("out/t.csv").is_symlink() && sandbox.read("kept.csv").contains("blade"));
    assert_eq!(fs::metadata(sandbox.path("kept.csv")).unwrap().permissions().mode() & 0o777, 0o640);
}
