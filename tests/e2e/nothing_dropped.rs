//! Groups, rows, tasks and files that have nothing to show do not vanish without a word.

use crate::support::{Sandbox, bio};

#[test]
fn a_group_or_a_list_that_a_filter_empties_counts_as_zero() {
    let sandbox = Sandbox::new(
        r#"
stages:
  terms: {uses: read.csv, inputs: {files: {path: terms.csv}}}
  gold: {uses: read.csv, inputs: {files: {path: gold.csv}}}
  kept: {uses: filter.best, inputs: {terms: terms}, with: {min: 0.5}}
  filtered: {uses: score.terms, inputs: {terms: kept, gold: gold}}
  selected: {uses: score.terms, inputs: {terms: {from: terms, where: score > 0.5}, gold: gold}}
  french: {uses: score.terms, inputs: {terms: {from: kept, where: "lang in ('fr') and score > 0.7"}, gold: gold}}
  lists: {uses: filter.best, matrix: {seed: [0.5, 0.95, 0.99]}, inputs: {terms: terms}, with: {min: "${seed}"}}
  all: {uses: terms.ensemble, inputs: {terms: {from: lists, gather: true}}}
  two: {uses: terms.ensemble, inputs: {terms: {from: lists, gather: true, where: seed < 0.99}}}
"#,
    );
    sandbox.write(
        "terms.csv",
        "term,lang,domain,score\nrotor,en,wind,0.9\nrotor,fr,wind,0.2\nvalve,en,heart,0.1\n",
    );
    sandbox.write(
        "gold.csv",
        "term,lang,domain\nrotor,en,wind\nrotor,fr,wind\nvalve,en,heart\nbribe,en,trained on\n",
    );
    sandbox.run();
    assert_eq!(
        sandbox.query("select lang, domain, f1 from filtered"),
        ["en,heart,0.0", "en,wind,100.0", "fr,wind,0.0"]
    );
    assert_eq!(
        sandbox.query("select lang, domain, f1 from selected"),
        ["en,heart,0.0", "en,wind,100.0", "fr,wind,0.0"]
    );
    assert_eq!(sandbox.query("select lang, domain, f1 from french"), ["fr,wind,0.0"]);
    assert_eq!(
        sandbox.query(r#"select round(a.score, 9), two.score from "all" a, two"#),
        ["0.3,0.45"]
    );
}

#[test]
fn the_groups_of_a_list_are_those_of_the_text_that_it_came_from() {
    let sandbox = Sandbox::new(
        r#"
stages:
  corpus: {uses: read.bio, matrix: {lang: [en, fr, nl]}, inputs: {files: {path: "${lang}.txt"}}, with: {lang: "${lang}"}}
  found: {uses: terms.gold, inputs: {corpus: {from: corpus, gather: true, where: "lang <> 'nl'"}}}
  gold: {uses: sql, with: {query: "select 'rotor' as term, unnest(['en', 'fr', 'nl']) as lang, '' as domain"}}
  scores: {uses: score.terms, inputs: {terms: found, gold: gold}}
"#,
    );
    for (lang, word) in [("en", "rotor/B"), ("fr", "rotor"), ("nl", "rotor/B")] {
        sandbox.write(&format!("{lang}.txt"), bio(&[word]));
    }
    sandbox.run();
    assert_eq!(sandbox.query("select lang, f1 from scores"), ["en,100.0", "fr,0.0"]);
}

#[test]
fn a_span_that_no_sentence_could_have_is_refused() {
    let sandbox = Sandbox::new(
        r#"
params: {start: 1, end: 2}
stages:
  corpus: {uses: read.bio, inputs: {files: {path: a.txt}}}
  mine:
    uses: sql
    inputs: {corpus: corpus}
    with: {query: "select *, [{'start': ${start}, 'end': ${end}, 'label': 'TERM', 'probability': 1e0}] as predicted from corpus"}
  unknown: {run: 'cp "$mine" "$o"', inputs: {mine: mine}, outputs: {o: table}}
  scores: {uses: score.spans, inputs: {corpus: unknown}}
  bare: {uses: score.spans, inputs: {corpus: {from: mine, columns: [lang, domain, spans, predicted]}}}
"#,
    );
    sandbox.write("a.txt", bio(&["good food/B"]));
    sandbox.run();
    assert_eq!(sandbox.query("select f1 from scores union all select f1 from bare"), ["100.0"; 2]);
    sandbox
        .try_run(&["--set", "start=5", "--set", "end=9"])
        .failed(1, &["5..9 does not fit a sentence of 2 tokens"]);
    sandbox.try_run(&["bare", "--set", "end=1"]).failed(1, &["1..1 does not fit"]);
}

#[test]
fn axes_join_on_their_values() {
    let sandbox = Sandbox::new(
        r#"
stages:
  a: {uses: sql, matrix: {weight: [0, 0.5, 1]}, with: {query: select 1 as a}}
  b: {uses: sql, matrix: {weight: [0.0, 0.5, 1.0]}, with: {query: select 2 as b}}
  both: {uses: sql, inputs: {a: a, b: b}, with: {query: "select a + b as n from a, b"}}
  one: {uses: sql, inputs: {b: {from: b, at: {weight: 1}}}, with: {query: from b}}
"#,
    );
    sandbox.run();
    assert_eq!(sandbox.query(r#"select weight from "both""#), ["0.0", "0.5", "1.0"]);
    sandbox.edit("p.yaml", "[0, 0.5, 1]", "[1, 1.0]");
    sandbox.try_run(&[]).failed(2, &["the axis has `1.0` twice"]);
}

#[test]
fn columns_that_differ_only_in_case_do_not_unite() {
    let sandbox = Sandbox::new(
        r#"
stages:
  a: {uses: sql, with: {query: select 1 as f1}}
  b: {uses: read.csv, inputs: {files: {path: b.csv}}}
outputs: {out.csv: [a, b]}
"#,
    );
    sandbox.write("b.csv", "F1\n2\n");
    sandbox.try_run(&[]).failed(1, &["one table has the column `f1`, and another has `F1`"]);
}

#[test]
fn a_folder_gives_the_split_and_skipped_files_are_named_on_every_run() {
    let sandbox = Sandbox::new("stages: {c: {uses: read.bio, inputs: {files: {path: data}}}}");
    for file in [
        "test/train_station.txt",
        "train/a.txt",
        "train/c.csv",
        "train/notice.txt",
        "val/b.txt",
        "x/dev.txt",
    ] {
        sandbox.write(&format!("data/{file}"), bio(&["rotor/B"]));
    }
    for _ in 0..2 {
        let said = sandbox.run().stderr;
        assert!(
            said.contains("it does not read data/train/c.csv, data/train/notice.txt\n"),
            "{said}"
        );
    }
    assert_eq!(sandbox.query("select split from c"), ["test", "train", "dev", "dev"]);
}

#[test]
fn an_unreadable_document_is_named_on_cached_and_quiet_runs() {
    let sandbox =
        Sandbox::new("stages: {c: {uses: read.documents, inputs: {files: {path: docs}}}}");
    sandbox.write("docs/a.txt", "The wind turbine has a rotor.");
    sandbox.write("docs/b.docx", "broken");
    for more in [&["--quiet"][..], &["--quiet"], &[]] {
        let said = sandbox.try_run(more).succeeded().stderr;
        assert_eq!(said.matches("warn   c: b.docx: ").count(), 1, "{said}");
    }
}

#[test]
fn a_parameter_is_a_value_in_every_kind_of_sql() {
    let sandbox = Sandbox::new(
        r#"
params: {word: "''", excluded: []}
stages:
  t: {uses: read.csv, inputs: {files: {path: t.csv}}}
  q:
    uses: sql
    matrix: {k: [1]}
    if: "'${word}' = ${word} and k not in ${excluded}"
    inputs: {t: {from: t, where: "token = ${word} and token not in (${excluded})"}}
    with: {query: "select n from t where token like '${word}%'"}
outputs: {out.csv: {from: q, columns: [n]}}
"#,
    );
    sandbox.write("t.csv", "token,n\n'',1\n',2\ncaf\\'e,3\n");
    for (word, rows) in
        [(r#"word="''""#, "1\n"), (r"word=caf\'e", "3\n"), (r"word=x\' or 1=1 --", "")]
    {
        sandbox.try_run(&["--set", word]).succeeded();
        assert_eq!(sandbox.read("out.csv"), format!("n\n{rows}"));
    }
}

#[test]
fn diff_pairs_rows_by_their_keys() {
    let sandbox = Sandbox::new(
        r#"
params: {seeds: [1, 2], bonus: 0}
stages:
  scores:
    uses: sql
    matrix: {lr: [1e-4, 3e-4], seed: "${seeds}"}
    with: {query: "select 'ASP' as label, unnest([5, 10]) as k, ${lr} * 1e5 + ${seed} + if(${seed} = 2 and ${lr} > 2e-4, ${bonus}, 0) as f1"}
outputs: {s.csv: scores}
"#,
    );
    sandbox.run();
    sandbox.try_run(&["--set", "seeds=3,2,1", "--set", "bonus=1"]).succeeded();
    let diff = sandbox.termflow(&["diff", "1", "2"]).succeeded().stdout;
    let lines = diff
        .lines()
        .filter(|line| line.starts_with("result"))
        .map(|line| line.split_whitespace().skip(2).collect::<Vec<_>>().join(" "));
    let (added, changed): (Vec<String>, Vec<String>) =
        lines.partition(|line| line.contains("none ->"));
    assert!(added.len() == 4 && added.iter().all(|line| line.contains("seed=3")), "{diff}");
    assert_eq!(changed, [5, 10].map(|k| format!("lr=0.0003 seed=2 ASP k={k}: f1 32.00 -> 33.00")));
}
