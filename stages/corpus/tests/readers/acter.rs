use std::collections::BTreeSet;

use serde_json::json;
use termflow_api::{SourceFile, Table, schema::*};

use crate::{cut_tokens, support::*, total, untidy};

const IOB: &str = "annotations/sequential_annotations/iob_annotations";
const TAGS: &str = "L'\tO\nœdème\tB\naigu\tI\n.\tO\n\nUn\tO\nAB-test\tB\n";

fn tiny(top: &str, text: &str) -> Vec<SourceFile> {
    let lists = "annotations/unique_annotation_lists";
    let io = IOB.replace("iob_", "io_");
    [
        ("README.md".to_owned(), "About"),
        ("texts/htfl_fr_01.txt".to_owned(), text),
        ("texts_tokenised/htfl_fr_01.txt".to_owned(), "Unused"),
        (format!("{IOB}/with_named_entities/htfl_fr_01_seq_terms_nes.tsv"), TAGS),
        (format!("{IOB}/without_named_entities/htfl_fr_01_seq_terms.tsv"), "Un\tO\n"),
        (format!("{io}/with_named_entities/htfl_fr_01_seq_terms_nes.tsv"), "Unused"),
        (format!("{lists}/htfl_fr_terms_nes.tsv"), "œdème aigu\tSpecific_Term\nna\tNamed_Entity\n"),
        (format!("{lists}/htfl_fr_terms.tsv"), "œdème aigu\tSpecific_Term\n"),
        (format!("{lists}/htfl_fr_tokenised_terms_nes.tsv"), "l' œdème\tCommon_Term\n"),
    ]
    .map(|(name, text)| SourceFile::new(&format!("{top}{name}"), text))
    .to_vec()
}

const ORIGINAL: &str = "\"L'œdème aigu.\"\nUn \"AB\"-test\n";

#[test]
fn tokens_are_found_in_the_original_text_from_any_level_of_the_tree() {
    for top in ["", "htfl/annotated/", "downloads/ACTER/fr/htfl/annotated/"] {
        let outputs = reader("read.acter", json!({})).read(&tiny(top, ORIGINAL)).unwrap();
        let corpus = outputs.table("corpus").unwrap();
        assert_eq!(corpus.get(TEXT).unwrap(), ["\"L'œdème aigu.\"", "Un \"AB\"-test"]);
        assert_eq!(cut_tokens(corpus), [&["L'", "œdème", "aigu", "."][..], &["Un", "AB\"-test"]]);
        assert_eq!(corpus.get(SPANS).unwrap(), [[span(1, 3, "TERM")], [span(1, 2, "TERM")]]);
        assert_eq!(
            [DOC, LANG, DOMAIN].map(|column| corpus.get(column).unwrap().remove(0)),
            ["htfl_fr_01", "fr", "htfl"]
        );
        assert_eq!(outputs.table("terms").unwrap().get(TERM).unwrap(), ["œdème aigu", "na"]);
    }
}

#[test]
fn the_way_files_are_saved_changes_nothing() {
    let task = reader("read.acter", json!({}));
    let clean = tiny("", ORIGINAL);
    let resave = |file: &SourceFile| SourceFile::new(&file.name, untidy(&file.text().unwrap()));
    let resaved = task.read(&clean.iter().map(resave).collect::<Vec<_>>()).unwrap();
    for port in ["corpus", "terms"] {
        assert_eq!(resaved.table(port), task.read(&clean).unwrap().table(port));
    }
}

#[test]
fn parameters_choose_the_files() {
    for (parameters, text, term) in [
        (json!({"lists": "tokenised"}), "L' œdème aigu .", "l' œdème"),
        (json!({"named_entities": false}), "Un", "œdème aigu"),
    ] {
        let outputs = reader("read.acter", parameters).read(&tiny("", ORIGINAL)).unwrap();
        assert_eq!(outputs.table("corpus").unwrap().get(TEXT).unwrap()[0], text);
        assert_eq!(outputs.table("terms").unwrap().get(TERM).unwrap(), [term]);
    }
}

#[test]
fn a_sentence_that_the_text_lacks_is_joined_and_counted() {
    let task = reader("read.acter", json!({}));
    let outputs = task.read(&tiny("", &ORIGINAL.replace("aigu", "grave"))).unwrap();
    let texts = outputs.table("corpus").unwrap().get(TEXT).unwrap();
    assert_eq!(texts, ["L' œdème aigu .", "Un \"AB\"-test"]);
    assert!(task.notes()[0].starts_with("texts/htfl_fr_01.txt: 1 of 2 sentences not found"));
}

#[test]
fn partial_and_double_copies_are_refused() {
    let task = reader("read.acter", json!({}));
    let files = tiny("", ORIGINAL);
    assert_refused(task.read(&named(&files, "texts/")), "texts/htfl_fr_01.txt: the IOB annotation");
    let tags = &files[3].name;
    assert_refused(
        task.read(&named(&files, "annotations/")),
        &format!("{tags}: the original text"),
    );
    let twice = [tiny("a/", ORIGINAL), tiny("b/", ORIGINAL)].concat();
    assert_refused(task.read(&twice), "`htfl_fr_01` is there more than once");
    let list = SourceFile::new("htfl_fr_terms_nes.tsv", "a\tOOD_Term\nb OOD_Term");
    assert_refused(task.read(&[list]), "htfl_fr_terms_nes.tsv:2: `b OOD_Term` is not a term");
    let swapped = SourceFile::new("htfl_fr_terms_nes.tsv", "OOD_Term\ta");
    assert_refused(task.read(&[swapped]), "htfl_fr_terms_nes.tsv:1: `a` is not one of");
}

fn list(terms: &Table, domain: &str, lang: &str) -> Vec<String> {
    let groups = terms.get(DOMAIN).unwrap().into_iter().zip(terms.get(LANG).unwrap());
    let rows = groups.zip(terms.get(TERM).unwrap());
    rows.filter(|(group, _)| group.0 == domain && group.1 == lang).map(|(_, term)| term).collect()
}

#[test]
fn both_versions_have_their_published_sizes() {
    let (Some(new), Some(old)) = (data_set("acter", |_| true), data_set("acter-v1.3", |_| true))
    else {
        return;
    };
    let task = reader("read.acter", json!({}));
    let (new, old) = (task.read(&new).unwrap(), task.read(&old).unwrap());
    assert_eq!(task.notes(), [""; 0], "every sentence is found in its text");

    let corpus = new.table("corpus").unwrap();
    let tokens = corpus.get(TOKENS).unwrap();
    let cut = cut_tokens(corpus);
    assert!(cut.iter().flatten().map(|token| token.replace('"', "")).eq(tokens.concat()));
    assert_eq!(total(tokens), 681_477, "the lines of the IOB files that are not blank");

    let (new, old) = (new.table("terms").unwrap(), old.table("terms").unwrap());
    for (domain, old_sizes, new_sizes) in [
        ("corp", [1174, 1217, 1295], [1173, 1207, 1295]),
        ("equi", [1575, 1183, 1546], [1575, 1181, 1544]),
        ("wind", [1534, 968, 1245], [1531, 968, 1245]),
        ("htfl", [2585, 2423, 2257], [2581, 2374, 2254]),
    ] {
        let sizes = |terms| ["en", "fr", "nl"].map(|lang| list(terms, domain, lang).len());
        assert_eq!((sizes(old), sizes(new)), (old_sizes, new_sizes), "{domain}");
        // These lists differ between the versions by normalisation alone.
        for lang in ["fr", "nl"] {
            let distinct = |terms| BTreeSet::from_iter(list(terms, domain, lang));
            let differing: Vec<_> =
                distinct(old).symmetric_difference(&distinct(new)).cloned().collect();
            assert_eq!(differing, [""; 0], "{domain} {lang}");
        }
    }
}
