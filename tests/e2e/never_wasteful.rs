use crate::support::{NOTHING, Sandbox, bio};

const PIPELINE: &str = r#"
stages:
  corpus:
    uses: read.bio
    inputs: {files: {path: data}}
    with: {lang: en, domain: d}
  gold:
    uses: terms.gold
    inputs: {corpus: {from: corpus, where: "split = 'train'"}}
  lines:
    run: cat "$files"/*.txt | wc -l > "$out"
    inputs: {files: {path: data}}
    with: {a: 1, b: {x: 1, y: 2}}
    outputs: {out: file}
  after: {run: 'cp "$lines" "$out"', inputs: {lines: lines}, outputs: {out: file}}
outputs: {out/gold.csv: gold, out/lines: after}
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(PIPELINE);
    sandbox.write("data/train.txt", bio(&["the wind/B turbine/I", "a blade/B"]));
    sandbox.write("data/test.txt", bio(&["heart/B failure/I"]));
    sandbox.run();
    sandbox
}

#[test]
fn changes_that_cannot_affect_a_result_rerun_nothing() {
    let sandbox = sandbox();
    for edit in [
        "touch data/* p.yaml",
        "cp -r data copy; rm -r data; mv copy data",
        "mkdir data/__pycache__; echo x > data/__pycache__/a.pyc",
    ] {
        sandbox.sh(edit);
        assert_eq!(sandbox.run().ran(), NOTHING, "{edit}");
    }
    for (from, to) in [
        ("  corpus:\n", "  texts:\n"),
        ("{lang: en, domain: d}", "{domain: d, lang: en}"),
        ("{a: 1, b: {x: 1, y: 2}}", "{b: {y: 2, x: 1}, a: 1}"),
        ("{lang: en, domain: d}", "{lang: en, domain: d, split: null}"),
        ("split = 'train'", "split   !=  'test'"),
        (
            "    uses: terms.gold\n",
            "    uses: terms.gold\n    resources: {cpus: 2, memory: 1GB, timeout: 1h, retries: 2}\n",
        ),
    ] {
        let edited = PIPELINE.replace(from, to);
        sandbox.write(
            "p.yaml",
            if to.contains("texts") {
                edited.replace("from: corpus", "from: texts")
            } else {
                edited
            },
        );
        assert_eq!(sandbox.run().ran(), NOTHING, "{to}");
    }
}

#[test]
fn a_fresh_checkout_elsewhere_reruns_nothing() {
    let sandbox = sandbox();
    let mut checkout = sandbox.cold_copy();
    checkout.variables.insert("TERMFLOW_CACHE", sandbox.cache().display().to_string());
    assert_eq!(checkout.run().ran(), NOTHING);
    assert_eq!(checkout.files("out"), sandbox.files("out"));
}

#[test]
fn a_rerun_with_the_same_content_stops_there_and_reverting_is_free() {
    let sandbox = sandbox();
    sandbox.edit("data/train.txt", "blade", "rotor");
    assert_eq!(sandbox.run().ran(), ["corpus", "gold", "lines"]);
    sandbox.edit("data/train.txt", "rotor", "blade");
    assert_eq!(sandbox.run().ran(), NOTHING);
    assert!(sandbox.read("out/gold.csv").contains("blade"));
    assert_eq!(sandbox.try_run(&["--force", "lines"]).succeeded().ran(), ["lines"]);
}

#[test]
fn a_task_depends_only_on_the_rows_and_files_that_it_reads() {
    let sandbox = sandbox();
    sandbox.edit("data/test.txt", "heart", "renal");
    assert_eq!(sandbox.run().ran(), ["corpus", "lines"]);
    sandbox.write("data/README.md", "About this data.");
    assert_eq!(sandbox.run().ran(), ["lines"]);
}

#[test]
fn a_query_depends_only_on_the_columns_that_it_names() {
    let sandbox = Sandbox::new(
        r#"
stages:
  corpus: {uses: read.bio, inputs: {files: {path: a.txt}}}
  words: {uses: sql, inputs: {t: corpus}, with: {query: "select sum(array_length(tokens)) from t"}}
  rows: {uses: sql, inputs: {t: corpus}, with: {query: "select count(*) from t"}}
  all: {uses: sql, inputs: {t: corpus}, with: {query: "select * from t"}}
"#,
    );
    sandbox.write("a.txt", bio(&["a b", "c"]));
    sandbox.run();
    assert_eq!(
        [sandbox.query("select * from words"), sandbox.query("select * from rows")],
        [["3"], ["2"]]
    );
    sandbox.write("a.txt", bio(&["a/B b", "c"]));
    assert_eq!(sandbox.run().ran(), ["corpus", "all"]);
}
