//! A stage that is another pipeline file.

use crate::support::{NOTHING, Sandbox, bio, copy_tiny_encoder};

/// Adds to the known numbers those of the pool that are at most `reach` above one of them.
const ROUND: &str = r#"params: {reach: 1}
inputs:
  known:
  pool: sample
  extra: []
stages:
  sample: {uses: sql, with: {query: "select * from (values (2), (3), (4), (6)) t(n)"}}
  model:
    uses: sql
    inputs: {seen: [known, extra]}
    with: {query: "select max(n) + ${reach} as peak from seen"}
  labelled:
    uses: sql
    inputs: {model: model, pool: {from: pool, where: "n > 1"}}
    with: {query: "select n from pool cross join model where n <= peak"}
  unread: {run: 'exit 1'}
outputs:
  out/inner.csv: model
"#;

const TWICE: &str = r#"stages:
  gold: {uses: sql, with: {query: "select 1 as n"}}
  first:
    include: parts/round.yaml
    matrix: {reach: [1, 2]}
    with: {reach: "${reach}"}
    inputs: {known: gold}
  second:
    include: parts/round.yaml
    with: {reach: "${reach}"}
    inputs: {known: [gold, first.labelled]}
outputs:
  out/labelled.csv: second.labelled.table
"#;

fn twice() -> Sandbox {
    let sandbox = Sandbox::new(TWICE);
    sandbox.write("parts/round.yaml", ROUND);
    sandbox
}

#[test]
fn a_round_is_written_once_and_used_twice() {
    let sandbox = twice();
    let ran = sandbox.run().ran();
    assert_eq!(sandbox.read("out/labelled.csv"), "reach,n\n1,2\n1,3\n2,2\n2,3\n2,4\n");
    assert_eq!(sandbox.files("out").len(), 1);
    assert_eq!(ran.iter().filter(|id| id.contains(".sample")).count(), 1, "{ran:?}");
    assert_eq!(sandbox.run().ran(), NOTHING);
    sandbox.edit("parts/round.yaml", "(6)", "(5)");
    sandbox.run();
    assert!(sandbox.read("out/labelled.csv").ends_with("2,4\n2,5\n"));
    sandbox.assert_equals_a_cold_run();
}

#[test]
fn a_second_round_trains_on_gold_and_predicted_spans_together() {
    let sandbox = Sandbox::new(
        r#"stages:
  gold: {uses: read.bio, inputs: {files: {path: train.txt}}}
  first: {include: round.yaml, inputs: {labelled: gold, unlabelled: gold}}
  second: {include: round.yaml, inputs: {labelled: [first.labels, gold], unlabelled: gold}}
  both: {uses: sql, inputs: {t: [gold, first.labels]}, with: {query: select spans from t}}
"#,
    );
    sandbox.write(
        "round.yaml",
        r#"inputs: {labelled: , unlabelled: }
stages:
  model: {uses: train, inputs: {train: labelled}, with: {encoder: encoder, epochs: 1}}
  tagged: {uses: predict, inputs: {model: model, corpus: unlabelled}}
  labels: {uses: sql, inputs: {t: tagged}, with: {query: "select tokens, predicted as spans from t"}}
"#,
    );
    copy_tiny_encoder(&sandbox, "encoder");
    sandbox.write("train.txt", bio(&["the heart/B rate/I", "a valve/B"]));
    assert!(sandbox.run().ran().contains(&"second.model".to_owned()));
    let rows = sandbox.query("select spans from \"both\"");
    assert!(rows.len() == 4 && !rows.concat().contains("probability"), "{rows:?}");
}

#[test]
fn commands_name_inner_stages() {
    let sandbox = twice();
    sandbox.run();
    assert_eq!(sandbox.query("select reach, peak from second.model"), ["1,3", "2,5"]);
    for name in ["first.model[reach=2]", "first.model[reach=2].table"] {
        let shown = sandbox.termflow(&["show", "p.yaml", name, "--format", "csv"]).succeeded();
        assert_eq!(shown.stdout, "reach,peak\n2,3\n");
    }
    let models = ["first.model[reach=1]", "first.model[reach=2]"];
    assert_eq!(sandbox.try_run(&["--force", "first.model"]).succeeded().ran(), models);
    let plan = sandbox.termflow(&["plan", "p.yaml", "first", "--json"]).succeeded();
    assert_eq!(plan.with_status("cached").len(), 1 + 3 * 2);
    assert!(
        sandbox.termflow(&["graph", "p.yaml"]).stdout.contains("second.labelled<br>sql<br>2 tasks")
    );
    sandbox.termflow(&["show", "p.yaml", "first"]).failed(2, &["is an include", "`first.model`"]);
    sandbox.try_run(&["first.unread"]).failed(2, &["nothing reads `first.unread`"]);
}

#[test]
fn a_file_with_defaults_runs_alone_and_a_given_input_spares_its_default() {
    let sandbox = twice();
    sandbox
        .termflow(&["run", "parts/round.yaml"])
        .failed(2, &["round.yaml:10: ", "`known` has no default"]);
    sandbox.edit("parts/round.yaml", "  known:\n", "  known: sample\n");
    sandbox.edit("parts/round.yaml", "exit 1", "exit 0");
    sandbox.termflow(&["run", "parts/round.yaml"]).succeeded();
    assert_eq!(sandbox.read("parts/out/inner.csv"), "peak\n7\n");

    sandbox.edit("parts/round.yaml", "select * from (values", "not SQL (values");
    sandbox.edit("p.yaml", "{known: ", "{pool: gold, known: ");
    sandbox.run();
}

#[test]
fn an_inner_where_sees_the_union_that_was_given() {
    let sandbox = Sandbox::new(
        r#"stages:
  a: {uses: sql, matrix: {k: [1, 2]}, with: {query: "select ${k} * 10 as n, 'x' as tag"}}
  b: {uses: sql, with: {query: "select 7 as n"}}
  part: {include: inner.yaml, inputs: {rows: [{from: a, gather: true, where: "k = 2"}, b]}}
"#,
    );
    sandbox.write(
        "inner.yaml",
        r#"inputs: {rows: }
stages:
  untagged: {uses: sql, inputs: {t: {from: rows, where: tag is null}}, with: {query: select n from t}}
  every: {uses: sql, inputs: {t: {from: rows, columns: [n]}}, with: {query: select * from t}}
"#,
    );
    sandbox.run();
    assert_eq!(sandbox.query("select * from part.untagged"), ["7"]);
    assert_eq!(sandbox.query("select * from part.every"), ["20", "7"]);
}

#[test]
fn a_file_gathers_and_chooses_within_one_combination_of_its_includer() {
    let sandbox = Sandbox::new(
        r#"stages:
  grid:
    include: inner.yaml
    matrix: {goal: [1, 2, 3]}
    if: goal <> 2
    with: {goal: "${goal}"}
  never: {include: inner.yaml, if: false}
  after: {uses: sql, inputs: {t: never.total}, with: {query: select 1}}
"#,
    );
    sandbox.write(
        "inner.yaml",
        r#"params: {goal: 0}
stages:
  each: {uses: sql, matrix: {k: [1, 2, 3]}, with: {query: "select ${k} as n, abs(${k} - ${goal}) as miss"}}
  total: {uses: sql, inputs: {t: {from: each, gather: true}}, with: {query: select sum(miss) as miss from t}}
  nearest:
    uses: sql
    inputs: {t: {from: each, best: {over: k, by: each.miss, lowest: true}}}
    with: {query: select n from t}
"#,
    );
    sandbox.run();
    assert_eq!(sandbox.query("select * from grid.total"), ["1,3", "3,3"]);
    assert_eq!(sandbox.query("select * from grid.nearest"), ["1,1", "3,3"]);
}

#[test]
fn paths_start_at_the_file_that_holds_them() {
    let sandbox = Sandbox::new("");
    for folder in ["", "top/", "top/a/", "top/a/b/"] {
        sandbox.write(&format!("{folder}here"), format!("[{folder}]"));
    }
    sandbox.write(
        "top/p.yaml",
        r#"params: {typed: }
stages:
  a:
    include: a/middle.yaml
    with: {typed: "${typed}", outer: {path: here}}
    inputs: {given: {path: here}}
outputs: {out: a.b.joined}
"#,
    );
    sandbox.write(
        "top/a/middle.yaml",
        r#"params: {typed: , outer: }
inputs: {given: }
stages:
  b:
    include: b/inner.yaml
    with: {typed: "${typed}", outer: "${outer}", middle: here}
    inputs: {given: given}
"#,
    );
    sandbox.write(
        "top/a/b/inner.yaml",
        r#"params: {typed: , outer: , middle: , own: here}
inputs: {given: , default: {path: here}}
stages:
  joined:
    run: cat "$a" "$b" "$c" "$d" "$e" "$f" > "$out"
    version: test -e inner.yaml
    inputs:
      a: {source: "${typed}"}
      b: "${outer}"
      c: {path: "${middle}"}
      d: {path: "${own}"}
      e: given
      f: default
    outputs: {out: file}
"#,
    );
    sandbox.termflow(&["run", "top/p.yaml", "--set", "typed=here"]).succeeded();
    assert_eq!(sandbox.read("top/out"), "[][top/][top/a/][top/a/b/][top/][top/a/b/]");
}

#[test]
fn mistakes_are_placed_in_their_own_file() {
    let (outer, inner) = ("p.yaml", "parts/round.yaml");
    for (file, right, wrong, fragments) in [
        (outer, "round.yaml", "rund.yaml", ["p.yaml:4: ", "no file", "did you mean `round.yaml`?"]),
        (outer, "with: {reach", "with: {rech", ["p.yaml:6: ", "no parameter of", "`reach`?"]),
        (outer, "{known: gold", "{knwn: gold", ["p.yaml:7: ", "no input of", "`known`?"]),
        (
            outer,
            "{known: gold}",
            "{}",
            ["round.yaml:10: ", "no default", "through p.yaml:3: stages.first"],
        ),
        (
            outer,
            "with: {reach: \"${reach}\"}",
            "",
            ["p.yaml:5: ", "does not reach", "with: {reach:"],
        ),
        (
            outer,
            "first.labelled",
            "first.labeled",
            ["p.yaml:11: ", "no stage", "`first.labelled`?"],
        ),
        (outer, "first.labelled", "first", ["p.yaml:11: ", "is an include", "`first.model`"]),
        (inner, "max(n)", "max(m)", ["round.yaml:11: ", "no column `m`", "through p.yaml:3"]),
        (
            inner,
            "pool: sample",
            "pool: smple",
            ["round.yaml:4: ", "`sample`?", "through parts/round.yaml:14"],
        ),
        (inner, "  extra", "\textra", ["round.yaml:5: ", "spaces", "through p.yaml:3"]),
        (inner, "  extra", "  model", ["round.yaml:5: ", "both an input and a stage", "rename"]),
        (
            inner,
            "where: \"n > 1\"",
            "gather: true",
            ["round.yaml:14: ", "`gather` goes with a stage", "remove"],
        ),
        (
            inner,
            "sample: {",
            "sample: {matrix: {reach: [5]}, ",
            ["round.yaml:7: ", "an axis `reach` too", "rename"],
        ),
    ] {
        let sandbox = twice();
        sandbox.edit(file, right, wrong);
        sandbox.termflow(&["check", "p.yaml"]).failed(2, &fragments);
    }
}

#[test]
fn a_fault_that_only_running_shows_is_placed_in_the_included_file() {
    let sandbox = twice();
    let opaque = "  one: {uses: sql, with: {query: select 1 as m}}
  pool: {run: 'cp \"$t\" \"$out\"', inputs: {t: one}, outputs: {out: table}}
  first:";
    sandbox.edit("p.yaml", "  first:", opaque);
    sandbox.edit("p.yaml", "{known: gold}", "{known: gold, pool: pool}");
    sandbox
        .try_run(&[])
        .failed(1, &["parts/round.yaml:14: stages.labelled.inputs.pool", "no column `n`"]);
}

#[test]
fn cycles_and_runaway_includes_are_refused() {
    let sandbox = Sandbox::new("stages: {a: {include: sub/q.yaml}}");
    sandbox.write("sub/q.yaml", "stages: {b: {include: ../p.yaml}}");
    sandbox.try_run(&[]).failed(2, &["sub/q.yaml:1: ", "p.yaml includes q.yaml includes p.yaml"]);

    for level in 0..20 {
        let next = format!("{{include: {}.yaml}}", level + 1);
        sandbox.write(&format!("{level}.yaml"), format!("stages: {{a: {next}, b: {next}}}"));
    }
    sandbox.write("20.yaml", "stages: {}");
    sandbox.termflow(&["check", "0.yaml"]).failed(2, &["limited to 1,000 includes"]);
}
