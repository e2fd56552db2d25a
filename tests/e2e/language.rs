//! The pipeline language.

use crate::support::{Sandbox, bio};

const GRID: &str = r#"
params: {seeds: [1, 2], top: 10}
stages:
  base:
    uses: sql
    matrix: {seed: "${seeds}", model: [a, b]}
    with: {query: "select ${seed} * ${top} + length(${model}) as f1"}
"#;

fn grid(more: &str) -> Sandbox {
    Sandbox::new(&format!("{GRID}{more}"))
}

#[test]
fn axes_multiply_flow_downstream_and_join_by_name() {
    let sandbox = grid(
        r#"
  next:
    uses: sql
    matrix: {seed: [2, 3], k: [5]}
    inputs: {base: base}
    with: {query: "select f1 + ${k} as f1, ${model} as name from base"}
"#,
    );
    let ids = [sandbox.run().ran(), sandbox.run().with_status("cached")].concat();
    assert!(
        ids.contains(&"base[seed=1,model=a]".to_owned())
            && ids.contains(&"next[seed=2,k=5,model=b]".to_owned())
    );
    assert_eq!(sandbox.query("select * from next"), ["2,5,a,26,a", "2,5,b,26,b"]);
}

#[test]
fn gather_at_and_if_remove_axes_and_combinations() {
    let sandbox = grid(
        r#"
  mean:
    uses: sql
    inputs: {base: {from: base, gather: [seed]}}
    with: {query: "select avg(f1) as f1, max(seed) as last from base"}
  one:
    uses: sql
    if: "seed > 1 and top = 10"
    inputs: {base: {from: base, at: {model: b}}}
    with: {query: "select * from base"}
  all:
    uses: sql
    inputs: {base: {from: base, gather: true, where: "model = 'a'", columns: [seed, f1]}}
    with: {query: "select * from base"}
"#,
    );
    sandbox.run();
    assert_eq!(sandbox.query("select * from mean"), ["a,16.0,2", "b,16.0,2"]);
    assert_eq!(sandbox.query("select * from one"), ["2,21"]);
    assert_eq!(sandbox.query("select * from \"all\""), ["1,11", "2,21"]);
}

#[test]
fn a_gathered_axis_must_agree_with_its_column() {
    let sandbox = Sandbox::new(
        r#"
params: {add: 0}
stages:
  a: {uses: sql, matrix: {seed: [1, 2]}, with: {query: "select ${seed} + ${add} as seed"}}
outputs: {out/a.csv: a}
"#,
    );
    sandbox.run();
    assert_eq!(sandbox.read("out/a.csv"), "seed\n1\n2\n");
    sandbox
        .try_run(&["--set", "add=1"])
        .failed(1, &["column `seed` has `2` in the table of [seed=1]"]);
}

#[test]
fn map_values_go_by_their_name_and_equal_tasks_run_once() {
    let sandbox = Sandbox::new(
        r#"
stages:
  a:
    uses: sql
    matrix:
      pair: [{name: RL, source: R}, {name: RD, source: R}, {name: LD, source: L}]
    with: {query: "select ${pair.source} as source"}
outputs: {out/a.csv: a}
"#,
    );
    let ended = sandbox.run();
    assert_eq!(ended.ran(), ["a[pair=RL]", "a[pair=LD]"]);
    assert_eq!(ended.with_status("cached"), ["a[pair=RD]"]);
    assert_eq!(sandbox.read("out/a.csv"), "pair,source\nRL,R\nRD,R\nLD,L\n");
}

#[test]
fn a_list_of_tables_is_their_union_and_a_null_leaves_an_input_out() {
    let sandbox = Sandbox::new(
        r#"
params: {extra: null}
stages:
  a: {uses: sql, with: {query: "select 1 as x, 'a' as y"}}
  b: {uses: sql, with: {query: "select 'b' as y, 2 as x, true as z"}}
  both: {uses: sql, inputs: {t: [a, b, "${extra}"]}, with: {query: "select x, y, z from t"}}
outputs: {out/both.csv: both}
"#,
    );
    sandbox.run();
    assert_eq!(sandbox.read("out/both.csv"), "x,y,z\n1,a,\n2,b,true\n");
    sandbox.try_run(&["--set", "extra=a"]).succeeded();
    assert_eq!(sandbox.read("out/both.csv").lines().count(), 4);
}

#[test]
fn scalars_follow_yaml_1_2_and_reach_commands_as_text() {
    let mut sandbox = Sandbox::new(
        r#"
params: {text: "x", rate: 1e-5}
stages:
  types: {uses: sql, matrix: {lang: [no, y]}, with: {query: "select ${rate} * 200000 as two"}}
  echo:
    run: printf '%s|' "$text" "$list" "$KEPT" "$HIDDEN" > "$out"
    with: {text: "${text}", list: [1, a]}
    env: [KEPT]
    outputs: {out: file}
outputs: {out/types.jsonl: types, out/echo: echo}
"#,
    );
    sandbox.variables.extend([("KEPT", "kept".to_owned()), ("HIDDEN", "hidden".to_owned())]);
    sandbox.try_run(&["--set", "text=$(touch x); it's #1.10"]).succeeded();
    assert_eq!(
        sandbox.read("out/types.jsonl"),
        "{\"lang\":\"no\",\"two\":2.0}\n{\"lang\":\"y\",\"two\":2.0}\n"
    );
    assert_eq!(sandbox.read("out/echo"), "$(touch x); it's #1.10|[1,\"a\"]|kept||");
}

#[test]
fn gathered_files_are_a_list_and_output_paths_hold_axes() {
    let sandbox = Sandbox::new(
        r#"
stages:
  part: {run: 'echo "$n" > "$out"', matrix: {n: [3, 1, 2]}, outputs: {out: file}}
  all: {run: 'cat $parts > "$out"', inputs: {parts: {from: part, gather: true}}, outputs: {out: file}}
outputs:
  out/all.txt: all
  out/${run.date}/${n}.txt: part
"#,
    );
    sandbox.run();
    assert_eq!(sandbox.read("out/all.txt"), "3\n1\n2\n");
    let one = Sandbox::new(
        r#"{stages: {a: {run: 'echo > "$o"', matrix: {n: [1]}, outputs: {o: file}}}, outputs: {out: {from: a, gather: true}}}"#,
    );
    one.run();
    assert!(one.files("out").keys().eq(["n=1/o"]));
    let dated = sandbox.files("out").into_keys().find(|name| name.ends_with("/2.txt")).unwrap();
    assert!(dated.trim_end_matches("/2.txt").parse::<jiff::civil::Date>().is_ok(), "{dated}");
}

#[test]
fn tables_pass_through_commands_as_parquet() {
    let sandbox = Sandbox::new(
        r#"
stages:
  corpus: {uses: read.bio, inputs: {files: {path: a.txt}}}
  copy: {run: 'cp "$table" "$out"', inputs: {table: corpus}, outputs: {out: table}}
  gold: {uses: terms.gold, inputs: {corpus: copy}}
outputs: {out/gold.parquet: gold}
"#,
    );
    sandbox.write("a.txt", bio(&["the Heart/B rate/I", "heart/B rate/I"]));
    sandbox.run();
    sandbox.write(
        "p.yaml",
        "stages: {back: {uses: read.parquet, inputs: {files: {path: out/gold.parquet}}}}",
    );
    sandbox.run();
    assert_eq!(sandbox.query("select term, frequency from back"), ["heart rate,2"]);
}

#[test]
fn paths_start_at_the_pipeline_unless_set_on_the_command_line() {
    let sandbox = Sandbox::new("");
    sandbox.write(
        "sub/p.yaml",
        r#"
params: {data: a.txt}
stages:
  copy: {run: 'cp "$data" "$out"', inputs: {data: {source: "${data}"}}, outputs: {out: file}}
outputs: {copy.txt: copy}
"#,
    );
    sandbox.write("sub/a.txt", "beside");
    sandbox.write("a.txt", "here");
    sandbox.termflow(&["run", "sub/p.yaml"]).succeeded();
    sandbox
        .termflow(&["run", "sub/p.yaml", "--set", "data=a.txt", "--out", "elsewhere"])
        .succeeded();
    assert_eq!(
        [sandbox.read("sub/copy.txt"), sandbox.read("elsewhere/copy.txt")],
        ["beside", "here"]
    );
}

#[test]
fn a_pipeline_as_windows_saves_it_is_the_same_pipeline() {
    let text = "stages:\n  a: &shared\n    run: |\n      echo é > \"$out\"\n      true\n    outputs: {out: file}\n  b: {<<: *shared, with: {x: 1}}\n";
    let sandbox = Sandbox::new(text);
    assert_eq!(sandbox.run().ran(), ["a", "b"]);
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for bytes in
        [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        sandbox.write("p.yaml", bytes);
        assert_eq!(sandbox.run().with_status("cached"), ["a", "b"]);
    }
}
