//! A wrong pipeline gets its file, line, cause and a hint, and nothing is computed for it.

use crate::support::{Sandbox, bio};

const RIGHT: &str = r#"params: {n: 1}
stages:
  first: {run: 'touch "$HOME/ran"'}
  corpus:
    uses: read.bio
    inputs:
      files: {path: data}
    with:
      lang: en
  gold:
    uses: terms.gold
    matrix: {seed: [1, 2]}
    inputs:
      corpus:
        from: corpus
        where: "lang = 'en'"
    resources: {cpus: 1}
  top:
    uses: sql
    inputs: {gold: gold}
    with:
      query: select term from gold
outputs:
  out/top.csv: top
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(RIGHT);
    sandbox.write("data/a.txt", bio(&["a b/B"]));
    sandbox
}

#[test]
fn a_parameter_keeps_to_its_choices() {
    let sandbox = Sandbox::new(
        "params: {all: [en, [fr, nl]], some: [en], one: null}
choices:
  some: ${all}
  one: [1, 2]
stages: {a: {run: 'true'}}",
    );
    let check = |setting| sandbox.termflow(&["check", "p.yaml", "--set", setting]);
    check("some=en,fr+nl").succeeded();
    check("one=2").succeeded();
    check("some=en,fr+ln")
        .failed(2, &["p.yaml:3: choices.some: `some` cannot be `fr+ln`", "mean `fr+nl`?"]);
    check("one=300").failed(2, &["p.yaml:4: choices.one: `one` cannot be `300`", "`1`, `2`"]);
    sandbox.edit("p.yaml", "one: [", "on: [");
    check("one=2").failed(2, &["p.yaml:4: choices.on: no parameter `on`"]);
}

#[test]
fn each_mistake_is_placed_and_explained() {
    let sandbox = sandbox();
    sandbox.termflow(&["check", "p.yaml"]).succeeded();
    for (right, wrong, line, cause, hint) in [
        ("outputs:", "ouputs:", 23, "unknown key `ouputs`", "did you mean `outputs`?"),
        ("    uses: sql", "    use: sql", 19, "unknown key `use`", "did you mean `uses`?"),
        ("read.bio", "read.boi", 5, "no built-in stage `read.boi`", "did you mean `read.bio`?"),
        ("lang: en", "lnag: en", 9, "unknown key `lnag`", "did you mean `lang`?"),
        ("lang: en", "lang: [en]", 9, "expected text, found a list", "`matrix`"),
        ("lang: en", "lang: en\n      lang: fr", 10, "`lang` is given twice", "remove"),
        ("lang: en", "lang: ${m}", 9, "no parameter or axis `m`", "did you mean `n`?"),
        ("      lang: en", "\tlang: en", 9, "cannot start any token", "spaces"),
        ("cpus: 1", "cpus: two", 17, "expected a whole number", "without quotes"),
        ("path: data", "path: dta", 7, "no file or folder `dta`", "did you mean `data`?"),
        ("path: data", "path: data, glob: '*.bio'", 7, "no file in `data` matches", "**/"),
        (
            "      files:",
            "      file:",
            7,
            "no input of `read.bio` named `file`",
            "did you mean `files`?",
        ),
        ("from: corpus", "from: copus", 14, "no stage `copus`", "did you mean `corpus`?"),
        (
            "from: corpus",
            "from: corpus.terms",
            14,
            "no output of `corpus` named `terms`",
            "`corpus`",
        ),
        ("from: corpus", "from: top", 13, "a cycle: gold reads top reads gold", "remove"),
        ("lang = 'en'", "langs = 'en'", 16, "no column `langs`", "did you mean `lang`?"),
        ("lang = 'en'", "lang = = 'en'", 16, "not valid SQL", ""),
        ("where: \"lang = 'en'\"", "columns: [text]", 14, "no column", "`text`"),
        ("select term", "select trem", 22, "no column `trem`", "did you mean `term`?"),
        ("from gold", "from read_csv('p.yaml')", 22, "`read_csv` is refused", "input"),
        ("{gold: gold}", "{gold: {path: data}}", 20, "takes a table, not files", "`read.`"),
        (
            "{gold: gold}",
            "{gold: {from: gold, gather: [sed]}}",
            20,
            "no axis of `gold` named `sed`",
            "`seed`",
        ),
        ("{gold: gold}", "{gold: {from: gold, at: {seed: 7}}}", 20, "`7`", "`1`"),
        (
            "    with:\n      lang: en",
            "    matrix:\n      lang: [en, fr]",
            9,
            "does not reach",
            "with: {lang:",
        ),
        ("top.csv", "top.cvs", 24, "no format for a table", "did you mean `csv`?"),
        ("$HOME/ran", "$HOME/ran$n", 3, "`n` would be empty", "with: {n:"),
    ] {
        sandbox.write("p.yaml", RIGHT.replacen(right, wrong, 1));
        sandbox.try_run(&[]).failed(2, &[&format!("p.yaml:{line}: "), cause, hint]);
        assert!(!sandbox.side("ran").exists(), "{wrong}");
    }
}

#[test]
fn a_wrong_call_is_refused() {
    let sandbox = sandbox();
    sandbox.try_run(&["--set", "m=2"]).failed(2, &["no parameter `m`", "did you mean `n`?"]);
    sandbox.try_run(&["glod"]).failed(2, &["no stage `glod`", "did you mean `gold`?"]);
    sandbox.termflow(&["run", "q.yaml"]).failed(2, &["q.yaml: No such file"]);
    sandbox.write("p.yaml", "");
    sandbox.try_run(&[]).failed(2, &["p.yaml:1", "`stages` is missing"]);
}

#[test]
fn a_malformed_corpus_line_is_named_and_the_cache_loses_nothing() {
    let sandbox = sandbox();
    sandbox.run();
    sandbox.edit("data/a.txt", "b\tB", "b\tQ");
    sandbox.try_run(&[]).failed(1, &["data/a.txt:2: ", "`Q`", "hint: "]);
    assert_eq!(sandbox.read("out/top.csv"), "seed,term\n1,b\n2,b\n");
    sandbox.edit("data/a.txt", "b\tQ", "b\tB");
    assert!(sandbox.run().ran().is_empty());
}

#[test]
fn a_column_that_a_command_left_out_is_placed_too() {
    let sandbox = Sandbox::new(
        r#"stages:
  table: {uses: sql, with: {query: "select 1 as x"}}
  copy: {run: 'cp "$t" "$out"', inputs: {t: table}, outputs: {out: table}}
  gold:
    uses: terms.gold
    inputs: {corpus: copy}
"#,
    );
    sandbox.try_run(&[]).failed(1, &["p.yaml:6: ", "no column"]);
}

#[test]
fn input_past_a_limit_is_refused() {
    let doubling = |reference: fn(usize) -> String, anchor: fn(usize) -> String| {
        let level =
            |n| format!("  p{n}: {} [{}]\n", anchor(n), vec![reference(n - 1); 9].join(", "));
        format!(
            "params:\n  p0: &p0 {}\n{}stages: {{}}",
            "x".repeat(100_000),
            (1..12).map(level).collect::<String>()
        )
    };
    let axis = format!("{:?}", (0..100).collect::<Vec<_>>());
    let lines = |count, line: fn(usize) -> String| (1..count).map(line).collect::<String>();
    let large = "params:\n  p0: xxxxxxxx\n".to_owned()
        + &lines(20, |n| format!("  p{n}: ${{p{0}}}${{p{0}}}\n", n - 1));
    let grid = |stage: &str| {
        format!("{large}stages: {{a: {{{stage}, matrix: {{x: {axis}, y: {axis}}}}}}}")
    };
    for (pipeline, limit) in [
        (
            format!("{large}{}stages: {{}}", lines(300, |n| format!("  q{n}: x${{p19}}\n"))),
            "64 MiB",
        ),
        (grid(r#"run: 'true', with: {v: "${p19}"}"#), "512 MiB"),
        (grid(&format!("run: '{}'", "#".repeat(1 << 20))), "512 MiB"),
        (grid("run: 'true', if: p19 = ''"), "64 MiB"),
        (
            format!(
                "params:\n  p0: 1\n{}stages: {{}}",
                lines(200, |n| format!("  p{n}: ['${{p{}}}']\n", n - 1))
            ),
            "128 levels",
        ),
        (format!("params: {}", r#"["]","#.repeat(1 << 20)), "recursion limit"),
        (format!("# {}\nstages: {{}}", "x".repeat(8 << 20)), "8 MiB"),
        (doubling(|n| format!("*p{n}"), |n| format!("&p{n}")), "64 MiB"),
        (doubling(|n| format!("'${{p{n}}}'"), |_| String::new()), "64 MiB"),
        (format!("params: {}", "[".repeat(1 << 20)), "limit of 1000"),
        (
            format!("stages: {{a: {{run: 'true', matrix: {{x: {axis}, y: {axis}, z: {axis}}}}}}}"),
            "100,000 tasks",
        ),
        (
            format!(
                "stages: {{a: {{run: 'true', matrix: {{x: {axis}, y: {axis}}}, outputs: {{o: file}}}}, b: {{run: 'true', matrix: {{z: {axis}}}, inputs: {{a: a}}}}}}"
            ),
            "100,000 tasks",
        ),
    ] {
        Sandbox::new(&pipeline).try_run(&[]).failed(2, &[limit]);
    }
}
