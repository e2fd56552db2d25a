//! Reruns by document.

use std::fs;

use crate::support::{Sandbox, bio, copy_tiny_encoder};

#[test]
fn one_of_ten_thousand_documents_recomputes_at_most_a_hundred() {
    let sandbox = Sandbox::new(
        r#"
stages:
  corpus: {uses: read.bio, inputs: {files: {path: data}}}
  training: {uses: read.bio, inputs: {files: {path: train.txt}}}
  model: {uses: train, inputs: {train: training}, with: {encoder: encoder, epochs: 1}}
  predicted: {uses: predict, inputs: {model: model, corpus: corpus}}
  copied:
    run: cp "$rows" "$out"; cp "$rows" "$HOME/rows.parquet"
    inputs: {rows: {from: corpus, columns: [doc, text], each: document}}
    outputs: {out: table}
outputs:
  out/predicted.parquet: predicted
  out/terms.csv: predicted.terms
  out/copied.csv: copied
"#,
    );
    copy_tiny_encoder(&sandbox, "encoder");
    sandbox.write("train.txt", bio(&["the heart/B rate/I", "a valve/B"]));
    for number in 0..10_000 {
        sandbox.write(&format!("data/{number}.txt"), bio(&[&format!("the heart/B {number}")]));
    }
    sandbox.run();

    for (edit, reason) in [
        ("printf 'a\\tO\\nvalve\\tB\\n' > data/4242.txt", "1 of 10000 documents changed"),
        ("printf 'new\\tO\\n' > data/5000a.txt", "1 of 10001 documents added"),
        ("rm data/77.txt", "1 of 10001 documents removed"),
    ] {
        sandbox.sh(edit);
        let ended = sandbox.run();
        assert_eq!(ended.ran(), ["corpus", "predicted", "copied"]);
        for id in ended.ran() {
            assert!(ended.computed(&id) <= 100, "{}", ended.stderr);
            assert!(ended.reason(&id).contains(reason), "{}", ended.reason(&id));
        }
        let given =
            termflow_table::read_parquet(fs::read(sandbox.side("rows.parquet")).unwrap()).unwrap();
        assert!(given.rows() <= 100);
    }
    sandbox.assert_equals_a_cold_run();
}

#[test]
fn a_command_on_files_gets_only_the_changed_chunks_in_one_call() {
    let sandbox = Sandbox::new(
        r#"
stages:
  upper:
    run: |
      cd "$texts"; ls | wc -l >> "$HOME/calls"
      for file in *; do tr a-z A-Z < "$file" > "$out/${file%.txt}.upper"; done
    inputs: {texts: {path: data, each: document}}
    outputs: {out: dir}
outputs: {out: upper}
"#,
    );
    (0..300).for_each(|number| sandbox.write(&format!("data/{number}.txt"), "text"));
    sandbox.run();
    sandbox.sh("echo other > data/7.txt; rm data/200.txt");
    let computed = sandbox.run().computed("upper");
    let calls: Vec<usize> = sandbox
        .sh(r#"cat "$HOME/calls""#)
        .split_whitespace()
        .map(|files| files.parse().unwrap())
        .collect();
    assert_eq!(calls, [300, computed]);
    assert!(computed <= 3 * 48);
    assert_eq!(sandbox.read("out/7.upper"), "OTHER\n");
    sandbox.assert_equals_a_cold_run();
}

#[test]
fn results_that_belong_to_no_document_are_refused() {
    let sandbox = Sandbox::new(
        r#"
stages:
  bad: {run: 'touch "$out/summary"', inputs: {texts: {path: data, each: document}}, outputs: {out: dir}}
  mixed: {uses: sql, with: {query: "select * from (values ('a'), ('b'), ('a')) as t(doc)"}}
  split: {run: 'cp "$rows" "$out"', inputs: {rows: {from: mixed, each: document}}, outputs: {out: table}}
"#,
    );
    sandbox.write("data/a.txt", "");
    sandbox
        .try_run(&["-k"])
        .failed(1, &["`summary` is not named after", "`a` are not next to each other"]);
}

#[test]
fn a_command_whose_types_vary_by_call_still_equals_a_cold_run() {
    // As pandas does, the command gives floats if any document has a gap, and else integers.
    let sandbox = Sandbox::new(
        r#"
params: {termflow: ""}
stages:
  loose:
    run: |
      value=1; if grep -rq gap "$texts"; then value=1.0; fi
      rows=$(ls "$texts" | sed "s/.*/('&', $value)/" | paste -sd,)
      echo 'stages: {}' > none.yaml
      "$termflow" sql none.yaml "select * from (values $rows) t(doc, n)" --format parquet > "$out"
    with: {termflow: "${termflow}"}
    inputs: {texts: {path: data, each: document}}
    outputs: {out: table}
outputs: {out/loose.csv: loose}
"#,
    );
    sandbox.edit("p.yaml", r#"termflow: """#, &format!("termflow: {}", crate::support::BINARY));
    (0..100).for_each(|number| sandbox.write(&format!("data/{number}"), "text"));
    sandbox.run();
    for text in ["gap", "other"] {
        sandbox.write("data/7", text);
        assert!(sandbox.run().stderr.contains("so all are computed"));
        sandbox.assert_equals_a_cold_run();
    }
}

#[test]
fn chunks_give_the_same_bytes_and_the_same_error_on_any_number_of_cores() {
    let sandbox = Sandbox::new(
        "stages: {corpus: {uses: read.bio, inputs: {files: {path: data}}}}\noutputs: {out/c.parquet: corpus}",
    );
    for number in 100..700 {
        let sentence = format!("the heart/B {number}");
        sandbox.write(&format!("data/{number}.txt"), bio(&vec![&*sentence; 1 + number % 7]));
    }
    let alone = sandbox.cold_copy();
    alone.try_run(&["-j", "1"]).succeeded();
    sandbox.try_run(&["-j", "8"]).succeeded();
    assert!(sandbox.files("out") == alone.files("out"));

    (300..700).for_each(|number| sandbox.write(&format!("data/{number}.txt"), "a\tO\nb\t?\n"));
    sandbox.try_run(&["-j", "8"]).failed(1, &["data/300.txt:2"]);
}
