//! The best recipes: a test set's labels reach nothing but its scores.

use std::{collections::BTreeSet, fs};

use crate::{support::*, termeval::write_acter};

fn shipped(pipeline: &str, part: &str) -> Sandbox {
    let read = |name: &str| fs::read_to_string(repository().join("pipelines").join(name)).unwrap();
    let sandbox = Sandbox::new(&read(pipeline));
    sandbox.write(part, read(part));
    copy_tiny_encoder(&sandbox, "tiny");
    sandbox
}

/// The stages of which a task ran.
fn stages_run(sandbox: &Sandbox, settings: &[&str]) -> BTreeSet<String> {
    let arguments: Vec<&str> = settings.iter().flat_map(|setting| ["--set", setting]).collect();
    let ran = sandbox.try_run(&arguments).succeeded().ran();
    ran.iter().map(|id| id.split('[').next().unwrap().to_owned()).collect()
}

#[test]
fn heart_failures_labels_reach_only_the_scores() {
    let sandbox = shipped("terms-best.yaml", "parts/term-round.yaml");
    write_acter(&sandbox);
    sandbox.write("general.txt", "the 90000\nsmall 900\n");
    let settings =
        ["acter=acter", "frequencies=general.txt", "encoder=tiny", "teachers=1", "students=2"];
    assert!(stages_run(&sandbox, &settings).contains("second.model"));
    assert!(sandbox.read("results/terms-best.csv").starts_with("lang,precision,recall,f1\nen,"));

    let labels = "acter/en/htfl/annotated";
    sandbox.edit(&format!("{labels}/lists/htfl_en_terms_nes.tsv"), "paris", "today");
    let tags = format!("{labels}/iob_annotations/with/htfl_en_01_seq_terms_nes.tsv");
    sandbox.edit(&tags, "Paris\tB", "Paris\tO");
    assert_eq!(stages_run(&sandbox, &settings), ["corpus", "scores"].map(String::from).into());
}

#[test]
fn the_manuals_rounds_need_no_label_of_the_target() {
    let read = |path: &str| fs::read_to_string(repository().join(path)).unwrap();
    let manual = read("docs/pivoting.md");
    let (_, example) = manual.rsplit_once("```yaml\n").unwrap();
    let example = example.trim_end().trim_end_matches('`');
    // A random encoder can only learn the words by heart.
    let teacher = "tiny, epochs: 60, learning_rate: 0.01";
    let sandbox = Sandbox::new(&example.replace("FacebookAI/roberta-base", teacher));
    sandbox.write("parts/aspect-round.yaml", read("pipelines/parts/aspect-round.yaml"));
    copy_tiny_encoder(&sandbox, "tiny");
    sandbox.write("train.txt", bio(&["rotor/B-ASP", "good/B-OP"]));
    sandbox.write("reviews/a.txt", "rotor");
    assert!(stages_run(&sandbox, &[]).contains("second.model"));
    let taught =
        r#"select span.label from (select unnest(spans) as span from "first.untuned") as t"#;
    assert_eq!(sandbox.query(taught), ["ASP"]);
    assert!(sandbox.read("results/sentences.jsonl").contains(r#""text":"rotor""#));
}

#[test]
fn a_transfers_test_set_teaches_and_chooses_nothing() {
    let sandbox = shipped("aspects-best.yaml", "parts/aspect-round.yaml");
    let [train, dev, test, other] = [
        "the rotor/B-ASP is good/B-OP",
        "a bad/B-OP screen/B-ASP",
        "great/B-OP battery/B-ASP life/I-ASP",
        "the price/B-ASP was not good/B-OP",
    ];
    let transfer = |split| format!("data/conll/device_to_laptops_1/{split}.txt");
    for (split, sentences) in [("train", &[train][..]), ("dev", &[dev, test]), ("test", &[test])] {
        sandbox.write(&transfer(split), bio(sentences));
    }
    let domain = "data/conll/domains_all/laptops.txt";
    sandbox.write(domain, bio(&[dev, test, other]));
    let settings =
        ["benchmark=data", "encoder=tiny", "sources=device", "targets=laptops", "splits=1"];
    assert!(stages_run(&sandbox, &settings).contains("second.model"));
    assert!(
        sandbox.read("results/aspects-best.csv").starts_with("source,target,f1\ndevice,laptops,")
    );

    // Another test sentence with other labels, in the test file, dev and the whole domain alike.
    let changed = "good food/B-ASP and service/B-ASP";
    sandbox.write(&transfer("test"), bio(&[changed]));
    sandbox.write(&transfer("dev"), bio(&[dev, changed]));
    sandbox.write(domain, bio(&[dev, changed, &other.replace("/B-ASP", "")]));
    let ran = stages_run(&sandbox, &settings);
    assert!(ran.contains("second.tagged"), "{ran:?}");
    assert!(
        !ran.iter().any(|stage| stage.ends_with(".model") || stage.ends_with(".tried")),
        "{ran:?}"
    );

    // One row alone leaves the other's file as it is.
    let best = sandbox.read("results/aspects-best.csv");
    stages_run(&sandbox, &[&settings[..], &["target_labels=none"]].concat());
    assert_eq!(sandbox.read("results/aspects-best.csv"), best);
}
