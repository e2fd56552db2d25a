//! The shipped pipelines for Hazem et al. and for the statistical ranker.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::*;

const SENTENCES: [&str; 3] = [
    "the heart/B valve/I of a rotor/B is small",
    "we saw a rotor/B in Paris/B today",
    "a heart/B valve/I can fail",
];
const TERMS: &str = "heart valve\tSpecific_Term\nrotor\tCommon_Term\nvalve\tCommon_Term\n";

/// The same few sentences, as every language and domain of ACTER.
pub fn write_acter(sandbox: &Sandbox) {
    let text = SENTENCES.join("\n").replace("/B", "").replace("/I", "");
    for lang in ["en", "fr", "nl"] {
        sandbox.write(&format!("acter/{lang}/cor/unannotated_texts/cor_{lang}_01.txt"), &text);
        for domain in ["corp", "equi", "wind", "htfl"] {
            let write = |folder: &str, name: &str, content: &str| {
                let folder = format!("acter/{lang}/{domain}/annotated/{folder}");
                sandbox.write(&format!("{folder}/{domain}_{lang}_{name}"), content);
            };
            write("texts", "01.txt", &text);
            write("iob_annotations/with", "01_seq_terms_nes.tsv", &bio(&SENTENCES));
            write("iob_annotations/without", "01_seq_terms.tsv", &bio(&SENTENCES));
            write("lists", "terms_nes.tsv", &format!("{TERMS}paris\tNamed_Entity\n"));
            write("lists", "terms.tsv", TERMS);
        }
    }
}

/// Runs `verb` on a copy of a shipped pipeline, with the small corpus and the tiny encoder.
fn shipped(verb: &str, pipeline: &str, settings: &[&str]) -> (Sandbox, Ended) {
    let pipelines = repository().join("pipelines");
    let sandbox = Sandbox::new(&std::fs::read_to_string(pipelines.join(pipeline)).unwrap());
    for file in files_below(&pipelines.join("papers")) {
        let name = format!("papers/{}", file.file_name().unwrap().display());
        sandbox.write(&name, std::fs::read(file).unwrap());
    }
    write_acter(&sandbox);
    sandbox.write("general.txt", "the 90000\nsmall 900\ntoday 900\nheart 90\n");
    copy_tiny_encoder(&sandbox, "tiny");
    let tiny = sandbox.path("tiny");
    let settings = ["acter=acter", "frequencies=general.txt"].iter().chain(settings);
    let settings: Vec<_> = settings.map(|it| it.replace("TINY", tiny.to_str().unwrap())).collect();
    let mut arguments = vec![verb, "p.yaml", "--json"];
    arguments.extend(settings.iter().flat_map(|setting| ["--set", setting]));
    let ended = sandbox.termflow(&arguments).succeeded();
    (sandbox, ended)
}

/// Some columns of a result without quoted cells before them, joined by spaces.
fn columns(sandbox: &Sandbox, file: &str, names: &[&str]) -> Vec<String> {
    let text = sandbox.read(file);
    let mut rows = text.lines().map(|line| line.split(',').collect::<Vec<_>>());
    let header = rows.next().unwrap();
    let at = |name: &&str| header.iter().position(|own| own == name).unwrap();
    rows.map(|row| names.iter().map(|name| row[at(name)]).collect::<Vec<_>>().join(" ")).collect()
}

#[test]
fn one_row_of_table_5_trains_one_model_for_each_system() {
    let (sandbox, ended) = shipped(
        "run",
        "termeval-paper.yaml",
        &[
            "systems=en-features,en-vanilla-crf,en-bert-crf,en-bert,en-bert-ner,fr-camembert-ner,nl-mbert-ner",
            "training=corp+equi+wind",
            "seeds=1",
            "bert=TINY",
            "mbert=TINY",
            "camembert=TINY",
            "crf_epochs=1",
        ],
    );
    let tasks = [ended.ran(), ended.with_status("cached")].concat();
    let count = |stage: &str| tasks.iter().filter(|id| id.starts_with(stage)).count();
    assert_eq!([count("model["), count("predicted["), count("ranker[")], [6, 6, 1]);

    let table =
        |file: &str, names| columns(&sandbox, &format!("results/termeval-paper/{file}.csv"), names);
    let compared = table("beside-the-paper", &["tables", "system", "paper_f1"]);
    assert_eq!(
        compared,
        [
            "Table 5 en-features 33.61",
            "Table 5 en-vanilla-crf 8.17",
            "Table 5 en-bert 48.21",
            "Table 5 en-bert-ner 37.37",
            "Table 5 en-bert-crf 29.54",
            "Table 5 fr-camembert-ner 35.57",
            "Table 5 nl-mbert-ner 51.02",
            "Table 11 en-bert 46.42",
            "Table 11 en-bert-crf 29.26",
        ]
    );
    assert_eq!(table("scores", &["system"]).len(), 7 * 2);
    assert!(
        table("filters", &["system", "method", "paper_f1"])
            .contains(&"en-bert cvalue 53.78".into())
    );
    let types = table("types", &["system", "label", "paper_recall", "share_of_gold"]);
    assert!(types.contains(&"en-bert-ner Common_Term 21.31 50.0".into()), "{types:?}");
    // Of 7 occurrences of listed terms, 2 are of `heart valve`.
    let shares = table("training-types", &["trained_on", "label", "share"]);
    assert!(shares.contains(&"corp+wind Specific_Term 28.57".into()), "{shares:?}");
    assert_eq!(table("corpora", &["words", "documents", "terms", "common"]), ["20 1 4 2"; 12]);
}

#[test]
fn the_tagger_of_parts_of_speech_serves_the_pattern_filter() {
    let tagger = Sandbox::new(include_str!("../../pipelines/pos.yaml"));
    copy_tiny_encoder(&tagger, "tiny");
    let nouns = "1\trotor\t_\tNOUN\t_\t_\t0\troot\t_\t_\n\n";
    let mut arguments = vec!["--set=encoder=tiny".to_owned(), "--set=epochs=1".to_owned()];
    for treebank in ["en_ewt", "fr_sequoia", "fr_gsd", "nl_alpino", "nl_lassysmall"] {
        for split in ["train", "dev", "test"] {
            tagger.write(&format!("ud/{treebank}-ud-{split}.conllu"), nouns);
        }
        arguments.push(format!("--set={}=ud", treebank[3..].trim_end_matches("small")));
    }
    tagger.try_run(&Vec::from_iter(arguments.iter().map(String::as_str))).succeeded();
    assert_eq!(columns(&tagger, "results/pos.csv", &["treebank"]), ["ewt", "sequoia", "alpino"]);

    let model = format!("pos_model={}", tagger.path("results/pos-model").display());
    let settings =
        ["systems=en-features", "languages=en", "training=corp+equi+wind", "seeds=1", &model];
    let (sandbox, _) = shipped("run", "termeval-paper.yaml", &settings);
    // To this tagger every word is a noun, so every term fits a pattern.
    let scores = columns(&sandbox, "results/termeval-paper/filters.csv", &["method", "f1"]);
    let f1 = |method| scores.iter().find_map(|row| row.strip_prefix(method)).unwrap();
    assert_eq!(f1("patterns "), f1("none "));
}

#[test]
fn each_single_training_domain_is_tested_on_the_three_others() {
    let settings = ["systems=en-bert", "training=corp,equi,wind", "seeds=1", "bert=TINY"];
    let (_, ended) = shipped("plan", "termeval-paper.yaml", &settings);
    assert_eq!(ended.stdout.matches(r#""id":"predicted["#).count(), 3 * 3);
}

#[test]
fn the_grid_has_every_cell_of_the_paper() {
    let encoders = "bert bert_large mbert roberta distilbert distilmbert distilroberta camembert";
    let encoders: Vec<String> = encoders.split(' ').map(|name| format!("{name}=TINY")).collect();
    let settings: Vec<&str> = encoders.iter().map(String::as_str).chain(["seeds=1"]).collect();
    let (sandbox, ended) = shipped("plan", "termeval-paper.yaml", &settings);
    let plan: Value = serde_json::from_str(&ended.stdout).unwrap();
    let ids = plan["tasks"].as_array().unwrap().iter().map(|task| task["id"].as_str().unwrap());
    let scored: Vec<BTreeSet<&str>> = ids
        .filter_map(|id| id.strip_prefix("run_scores["))
        .map(|axes| axes.split([',', ']']).collect())
        .collect();

    let names = ["system", "trained_on", "test"];
    let cells = columns(&sandbox, "papers/hazem-scores.csv", &names);
    assert!(!cells.is_empty());
    for cell in cells {
        let axes: Vec<_> = names
            .iter()
            .zip(cell.split(' '))
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        assert!(scored.iter().any(|task| axes.iter().all(|axis| task.contains(&**axis))), "{cell}");
    }
}

#[test]
fn the_ranking_pipeline_fits_the_features_that_are_shipped() {
    let (sandbox, _) = shipped("run", "ranking.yaml", &[]);
    assert_eq!(columns(&sandbox, "results/ranking.csv", &["f1"]).len(), 4 * 3 * 4);
    for name in ["reference.json", "alone.json", "reference-no-names.json", "alone-no-names.json"] {
        let features =
            |json: String| serde_json::from_str::<Value>(&json).unwrap()["features"].clone();
        let weights = repository().join("stages/terms/src/rank/weights").join(name);
        assert_eq!(
            features(sandbox.read(&format!("results/ranking/{name}"))),
            features(std::fs::read_to_string(weights).unwrap())
        );
    }
}
