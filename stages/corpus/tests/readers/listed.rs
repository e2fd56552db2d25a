//! The formats that list terms without offsets: Hu and Liu's, and Wang's.

use serde_json::json;
use termflow_api::{Inputs, Outputs, Result, SourceFile, Table, schema::*};

use crate::{cut_tokens, read, support::*, untidy};

const REVIEWS: &str = "\
*****
* Product name: Zoomer
***[t]nice one
zoom[+2], zoom lens{+1] size[-3[u]##the zoom lens has a size , and Zoom .
option[+], price##many options
[t]toy##yep .
fan[2]#loud fan
";

/// Each listed term, its polarity and how often it was found.
fn listed(outputs: &Outputs) -> Vec<String> {
    let table = outputs.table("listed").unwrap();
    let [terms, polarities] =
        ["term", "polarity"].map(|name| table.get_named::<String>(name).unwrap());
    let found = table.get_named::<usize>("occurrences").unwrap();
    (0..table.rows())
        .map(|row| format!("{}/{}/{}", terms[row], polarities[row], found[row]))
        .collect()
}

#[test]
fn features_are_found_in_spite_of_slips() {
    let task = reader("read.hu_liu", json!({}));
    let outputs = task.read(&[SourceFile::new("a.txt", REVIEWS)]).unwrap();
    let corpus = outputs.table("corpus").unwrap();
    assert_eq!(corpus.get(DOC).unwrap(), ["a.txt#1", "a.txt#1", "a.txt#2", "a.txt#2"]);
    assert_eq!(corpus.get(TEXT).unwrap()[1..], ["many options", "yep .", "loud fan"]);
    let aspect = |start, end| span(start, end, "ASP");
    assert_eq!(
        corpus.get(SPANS).unwrap(),
        [vec![aspect(1, 3), aspect(8, 9)], vec![aspect(1, 2)], vec![], vec![aspect(1, 2)]]
    );
    assert_eq!(
        listed(&outputs),
        ["zoom/+2/2", "zoom lens/+1/1", "size/-3/0", "option/+/1", "price//0", "fan/2/1"]
    );
    assert!(task.notes()[0].starts_with("a.txt: 1 of 5 terms are not in their sentence"));
    assert_eq!(&read("read.hu_liu", "a.txt", &untidy(REVIEWS)).unwrap(), corpus);

    for (text, message) in [
        ("##a\nplain text", "a.txt:2: this line has no `##`"),
        ("[+1]##a", "a.txt:1: `[+1]` follows no feature"),
        ("fan[+1]##", "a.txt:1: these features have no sentence"),
    ] {
        assert_refused(read("read.hu_liu", "a.txt", text), message);
    }
}

const OPINIONS: &str = "Top-notch, isn't slow.##top-notch +1, isn't slow +!,\nA 10:1 zoom\n";

fn add_terms(corpus: &Table, files: &[SourceFile]) -> Result<Outputs> {
    let inputs = Inputs::new().with("corpus", corpus.clone()).with("files", files.to_vec());
    reader("read.wang_terms", json!({})).run(&inputs)
}

#[test]
fn opinions_follow_their_sentences() {
    let corpus = read("read.wang", "op", OPINIONS).unwrap();
    assert_eq!(cut_tokens(&corpus)[0], ["Top", "-", "notch", ",", "isn", "'", "t", "slow", "."]);
    assert_eq!(corpus.get(SPANS).unwrap(), [vec![span(0, 3, "OP"), span(4, 8, "OP")], vec![]]);
    assert_eq!(read("read.wang", "op", &untidy(OPINIONS)).unwrap(), corpus);
    assert_refused(read("read.wang", "op", "good +1\nNIL"), "op:2: `NIL` has no sentence");
}

#[test]
fn lists_without_text_attach_by_position() {
    let corpus = read("read.wang", "op", OPINIONS).unwrap();
    let add = |text: &str| add_terms(&corpus, &[SourceFile::new("list", text)]);
    for (text, expected, term) in [
        ("NIL\n10:1 zoom:neutral,:neutral", span(1, 5, "ASP"), "10:1 zoom/neutral/1"),
        ("NULL\r\n10:1 zoom\r\n\r\n", span(1, 5, "ASP"), "10:1 zoom//1"),
        ("NIL\nZoom\u{a0}-1", span(4, 5, "OP"), "Zoom/-1/1"),
    ] {
        let outputs = add(text).unwrap();
        let spans = outputs.table("corpus").unwrap().get(SPANS).unwrap();
        assert_eq!(spans, [corpus.get(SPANS).unwrap().remove(0), vec![expected]]);
        assert_eq!(listed(&outputs), [term]);
    }
    assert_refused(add("NIL"), "list: 1 lines of terms, for a corpus of 2 sentences");
    assert_refused(add("zoom +1\nslow -1"), "list: 2 of 2 terms are not in their sentence");
    assert_refused(add(OPINIONS), "list:1: this line has a sentence");
}

fn ending(files: &[SourceFile], end: &str) -> Vec<SourceFile> {
    files.iter().filter(|file| file.name.ends_with(end)).cloned().collect()
}

#[test]
fn each_of_wangs_lists_fits_its_sentences_or_is_refused() {
    let Some(wang) = data_set("wang-opinions", |_| true) else { return };
    let Some(semeval) = data_set("semeval-absa", |_| true) else { return };
    let xml = |name| corpus_of("read.semeval", json!({}), &named(&semeval, name));
    let lines = |name| corpus_of("read.wang", json!({}), &ending(&wang, name));
    for (corpus, list) in [
        (xml("Restaurants_Train_v2"), "train_restaurant_updated"),
        (xml("Restaurants_Test_Gold"), "test_restaurant"),
        (xml("Laptops_Test_Gold"), "test_laptop"),
        (xml("ABSA-15_Restaurants_Train"), "op_res15"),
        (xml("ABSA15_Restaurants_Test"), "op_restest15"),
        (lines("sentence_res15_op"), "aspectTerm_res15"),
        (lines("sentence_restest15_op"), "aspectTerm_restest15"),
        (lines("addsenti_laptop"), "aspect_op_laptop"),
        (lines("addsenti_device"), "aspect_op_device"),
    ] {
        let terms = listed(&add_terms(&corpus, &ending(&wang, list)).unwrap());
        let missing = terms.iter().filter(|term| term.ends_with("/0")).count();
        println!("{list}: {missing} of {} terms not found", terms.len());
        assert!(missing * 20 < terms.len(), "{list}");
    }
    for (name, list, counts) in [
        ("Restaurants_Train_v2", "train_restaurant", "3044 lines of terms, for a corpus of 3041"),
        ("Laptop_Train_v2", "train_laptop", "3048 lines of terms, for a corpus of 3045"),
    ] {
        let message = format!("rncrf/data/{list}: {counts}");
        assert_refused(add_terms(&xml(name), &ending(&wang, list)), &message);
    }
}

/// Klein et al. made their device domain from these two files.
#[test]
fn wangs_device_files_give_the_benchmarks_spans() {
    let wanted =
        |name: &str| name.contains("Wang2018/") || name.ends_with("domains_all/device.txt");
    let Some(files) = data_set("absa-benchmark", wanted) else { return };
    let benchmark = corpus_of("read.bio", json!({}), &named(&files, "device.txt"));
    let corpus = corpus_of("read.wang", json!({"tokenised": true}), &named(&files, "addsenti"));
    assert_eq!(corpus.get(TOKENS), benchmark.get(TOKENS));

    let outputs = add_terms(&corpus, &named(&files, "aspect_op")).unwrap();
    let (ours, theirs) = (outputs.table("corpus").unwrap().get(SPANS), benchmark.get(SPANS));
    let same = ours.unwrap().iter().zip(theirs.unwrap()).filter(|(a, b)| *a == b).count();
    println!("the same spans in {same} of {} sentences", corpus.rows());
    assert!(same * 100 > corpus.rows() * 99);
}
