//! `termflow extract`. The address of the frequency lists is always a server of the test's own.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use serde_json::Value;

use crate::support::{Ended, Sandbox, bio, copy_tiny_encoder, data_set};

const FIRST: &str = "Heart failure is common after COVID-19. The ejection fraction falls in heart\n\
                     failure, and the doctor gives a beta-blocker for the heart failure.\n";
const SECOND: &str =
    "# Therapy\n\nBeta-blockers raise the **ejection fraction** in heart failure.\n";

/// Answers every request with `body`, or hangs up if there is none. Counts the requests.
fn serve(sandbox: &mut Sandbox, body: Option<Vec<u8>>) -> Arc<AtomicUsize> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    sandbox.variables.insert("TERMFLOW_WORDFREQ_URL", address);
    sandbox.variables.insert("NO_PROXY", "127.0.0.1".to_owned());
    let requests = Arc::new(AtomicUsize::new(0));
    let counted = requests.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            counted.fetch_add(1, Ordering::Relaxed);
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let Some(body) = &body else { continue };
            let head = format!(
                "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            // The client does not read the body of a HEAD request.
            let _ = stream.write_all(&[head.as_bytes(), body].concat());
        }
    });
    requests
}

fn documents() -> Sandbox {
    let mut sandbox = Sandbox::new("");
    serve(&mut sandbox, None);
    sandbox.write("docs/a.txt", FIRST);
    sandbox.write("docs/b.md", SECOND);
    sandbox
}

fn extract(sandbox: &Sandbox, arguments: &[&str]) -> Ended {
    sandbox.termflow(&[&["extract"], arguments].concat())
}

/// The rows of the list for these arguments.
#[track_caller]
fn rows(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    extract(sandbox, &[arguments, &["--out", "out.json"]].concat()).succeeded();
    serde_json::from_str(&sandbox.read("out.json")).unwrap()
}

fn row<'a>(rows: &'a [Value], term: &str) -> Option<&'a Value> {
    rows.iter().find(|row| row["term"] == term)
}

#[test]
fn a_folder_gives_terms_with_counts_variants_and_examples() {
    let sandbox = documents();
    sandbox.write("counts.txt", "the 9000\nis 5000\nin 5000\ndoctor 200\ncommon 300\nheart 20\n");
    let list = rows(&sandbox, &["docs", "--reference", "counts.txt"]);
    let failure = row(&list, "heart failure").unwrap();
    assert_eq!((&failure["frequency"], &failure["documents"]), (&4.into(), &2.into()));
    assert!(failure["examples"][0].as_str().unwrap().contains("eart failure"));
    assert!(row(&list, "COVID-19").is_some());
    assert_eq!(row(&list, "beta-blocker").unwrap()["frequency"], 2);

    sandbox.write("seen.txt", "Heart Failure\n");
    let list = rows(&sandbox, &["docs", "--no-group", "--exclude", "seen.txt"]);
    assert_eq!(row(&list, "beta-blocker").unwrap()["frequency"], 1);
    assert!(row(&list, "heart failure").is_none() && row(&list, "ejection fraction").is_some());

    let printed = extract(&sandbox, &["docs", "--top", "3"]).succeeded().stdout;
    assert!(printed.starts_with("term ") && printed.lines().count() == 4, "{printed}");
    assert!(sandbox.files("").keys().all(|name| !name.contains("lock")));
}

#[test]
fn files_that_were_not_read_are_named_on_every_run() {
    let sandbox = documents();
    sandbox.write("docs/broken.pdf", "%PDF-1.4");
    sandbox.write("docs/old.doc", "x");
    let named = [
        "unreadable broken.pdf: ",
        "unsupported old.doc: ",
        "read 2 of 4 files",
        "1 unreadable; 1 unsupported",
    ];
    extract(&sandbox, &["docs"]).failed(0, &named);
    assert!(!extract(&sandbox, &["docs"]).failed(0, &named).stderr.contains("run  "));

    extract(&sandbox, &["docs/broken.pdf"])
        .failed(1, &["unreadable broken.pdf: ", "no file gave any text"]);
    extract(&sandbox, &["nowhere"]).failed(2, &["nowhere: No such file"]);
    extract(&sandbox, &["docs", "--out", "terms.doc"]).failed(2, &["terms.doc: ", ".tbx"]);
}

#[test]
fn a_file_that_cannot_be_opened_is_named_here_and_fails_any_other_stage() {
    let sandbox = documents();
    sandbox.sh(r"cd docs; ln -s gone.txt link.txt; ln -s . loop; cp a.txt $(printf 'caf\351.txt')");
    let named = [
        "unreadable link.txt: it is a link to nothing",
        "unreadable loop: it is a link to a folder",
        "read 3 of 5 files",
    ];
    extract(&sandbox, &["docs"]).failed(0, &named);
    for action in ["uses: read.bio", "run: 'true'"] {
        let files = "{path: docs, glob: 'link.*'}";
        sandbox.write("p.yaml", format!("stages: {{a: {{{action}, inputs: {{files: {files}}}}}}}"));
        sandbox.try_run(&[]).failed(1, &["link.txt: it is a link to nothing", "`glob`"]);
    }
}

#[test]
fn an_excluded_phrase_may_have_the_apostrophe_that_word_types() {
    let sandbox = documents();
    sandbox.write("fr.txt", "La fraction d’éjection est basse. On mesure la fraction d’éjection.");
    sandbox.write("seen.txt", "Fraction d’éjection\n");
    let arguments = ["fr.txt", "--lang=fr", "--no-group", "--exclude=seen.txt"];
    let is_listed = |arguments| row(&rows(&sandbox, arguments), "fraction d'éjection").is_some();
    assert!(is_listed(&arguments[..3]) && !is_listed(&arguments));
}

#[test]
fn translate_toolkit_reads_the_termbase() {
    let sandbox = documents();
    if !sandbox.has_python_module("translate.storage.tbx", "reading a TBX file") {
        return;
    }
    let list = rows(&sandbox, &["docs", "--out=terms.tbx", "--tbx-version=2008"]);
    let script = "from translate.storage.tbx import tbxfile
for unit in tbxfile.parsefile('terms.tbx').units: print(unit.source)";
    let read = sandbox.sh(&format!("python3 -c \"{script}\""));
    assert!(read.lines().eq(list.iter().map(|row| &row["term"])), "{read}");
    assert!(read.contains("\nejection fraction\n"));
}

#[test]
fn an_edit_rereads_few_files_and_gives_what_one_thread_gives_from_cold() {
    let sandbox = documents();
    for number in 0..120 {
        sandbox
            .write(&format!("docs/{number}.txt"), format!("{FIRST}The valve{} leaks.", number % 7));
    }
    rows(&sandbox, &["docs"]);
    sandbox.edit("docs/7.txt", "leaks", "shows regurgitation");
    let warm = extract(&sandbox, &["docs", "--out", "out.json"]).succeeded();
    assert!(warm.computed("documents") <= 48);
    let cold = sandbox.cold_copy();
    rows(&cold, &["docs", "-j", "1"]);
    assert_eq!(sandbox.read("out.json"), cold.read("out.json"));
    assert!(sandbox.read("out.json").contains("regurgitation"));
}

#[test]
fn odd_paths_stay_paths_and_the_printed_pipeline_runs() {
    let sandbox = documents();
    let odd = "it's \"${x}\": $${y} #1";
    sandbox.write(&format!("{odd}/a.txt"), FIRST);
    let out = format!("{odd} ${{run.date}}.csv");
    // Two files are named a.txt, and one is given twice.
    let arguments = ["docs", odd, "docs/b.md", "--no-reference", "--out", &out];
    extract(&sandbox, &arguments).failed(0, &["read 3 of 3 files"]);
    let direct = sandbox.read(&out);
    assert!(
        direct.lines().any(|line| line.starts_with("heart failure,") && line.contains(",7,3,"))
    );

    std::fs::remove_file(sandbox.path(&out)).unwrap();
    let printed = extract(&sandbox, &[&arguments[..], &["--print-pipeline"]].concat()).succeeded();
    assert!(!sandbox.path(&out).exists());
    sandbox.write("p.yaml", printed.stdout);
    sandbox.run();
    assert_eq!(sandbox.read(&out), direct);
}

#[test]
fn a_list_written_among_the_documents_does_not_become_one() {
    let sandbox = documents();
    let outputs = ["csv", "xlsx", "jsonl", "parquet", "tbx"]
        .map(|ending| format!("--out=docs/terms.{ending}"));
    let arguments =
        [&["docs", "--tbx-version=2008"], &outputs.each_ref().map(String::as_str)[..]].concat();
    extract(&sandbox, &arguments).succeeded();
    let first = sandbox.files("docs");
    assert!(sandbox.read("docs/terms.tbx").contains("<martif"));
    extract(&sandbox, &arguments).failed(0, &["read 2 of 7 files"]);
    assert!(sandbox.files("docs") == first);
}

#[test]
fn without_the_default_list_it_works_and_says_why() {
    let mut sandbox = documents();
    let without =
        extract(&sandbox, &["docs"]).failed(0, &["no frequency list for `en` (cannot reach"]);
    let requests = serve(&mut sandbox, Some(b"another file".to_vec()));
    assert_eq!(extract(&sandbox, &["docs", "--no-reference"]).succeeded().stdout, without.stdout);
    assert_eq!(requests.load(Ordering::Relaxed), 0);
    assert_eq!(extract(&sandbox, &["docs"]).failed(0, &["not the pinned"]).stdout, without.stdout);
}

#[test]
fn the_default_list_is_downloaded_once() {
    let Some(archive) = data_set("wordfreq") else { return };
    let archive = File::open(archive).unwrap();
    let mut archive = tar::Archive::new(liblzma::read::XzDecoder::new(archive));
    let mut entries = archive.entries().unwrap().flatten();
    let mut english =
        entries.find(|it| it.path().unwrap().ends_with("large_en.msgpack.gz")).unwrap();
    let mut list = Vec::new();
    english.read_to_end(&mut list).unwrap();

    let mut sandbox = documents();
    let requests = serve(&mut sandbox, Some(list));
    let first = extract(&sandbox, &["docs"]).failed(0, &["fetching", "large_en"]);
    assert!(!first.stderr.contains("no frequency list") && !first.stderr.contains("large_fr"));
    let so_far = requests.load(Ordering::Relaxed);
    assert_eq!(extract(&sandbox, &["docs"]).succeeded().stdout, first.stdout);
    assert_eq!(requests.load(Ordering::Relaxed), so_far);
}

#[test]
fn an_exported_model_finds_the_terms() {
    let sandbox = documents();
    copy_tiny_encoder(&sandbox, "tiny");
    sandbox.write("train.txt", bio(&["the motor/B is great ."; 4]));
    sandbox.write(
        "p.yaml",
        "stages:
  corpus: {uses: read.bio, inputs: {files: {path: train.txt}}}
  model: {uses: train, inputs: {train: corpus}, with: {encoder: tiny, epochs: 30, learning_rate: 1e-2}}
outputs: {model: model}",
    );
    sandbox.run();
    sandbox.write("review.txt", "the motor is great.");
    let list = rows(&sandbox, &["review.txt", "--model", "model"]);
    assert_eq!(list.iter().map(|row| &row["term"]).collect::<Vec<_>>(), ["motor"]);
    extract(&sandbox, &["review.txt", "--model", "docs"]).failed(1, &["hint"]);
}

fn terms(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let term = |row: &Value| row["term"].as_str().unwrap().to_lowercase();
    rows(sandbox, &[arguments, &["--no-reference"]].concat()).iter().map(term).collect()
}

#[test]
fn a_reviewed_workbook_is_excluded_and_never_replaced() {
    let sandbox = documents();
    let all = terms(&sandbox, &["docs"]);
    extract(&sandbox, &["docs", "--no-reference", "--top", "2", "--out", "seen.xlsx"]).succeeded();
    assert_eq!(terms(&sandbox, &["docs", "--exclude", "seen.xlsx"]), all[2..]);
    extract(&sandbox, &["docs", "--exclude", "seen.xlsx", "--out", "./seen.xlsx"])
        .failed(2, &["which this command reads"]);
}

#[test]
fn rare_forms_names_and_halves_of_negations_can_stay_out() {
    let sandbox = documents();
    let frequent = terms(&sandbox, &["docs", "--min-frequency", "4", "--no-group"]);
    assert_eq!(
        BTreeSet::from_iter(frequent),
        ["failure", "heart", "heart failure"].map(String::from).into()
    );

    sandbox.write("docs/c.txt", "We can't say what Jansen found, and we won't ask.\n");
    let place = |more: &[&str]| {
        let terms = terms(&sandbox, &[&["docs", "--lang", "en"], more].concat());
        assert!(!terms.iter().any(|term| term == "ca" || term == "wo"), "{terms:?}");
        terms.iter().position(|term| term == "jansen").unwrap()
    };
    assert!(place(&["--no-names"]) > place(&[]));
}

#[test]
fn excels_unicode_text_is_a_table() {
    let sandbox = documents();
    let text = "\u{feff}Brand\tReview\r\nAcme\tThe grinder is loud.\r\n";
    sandbox.write("export.txt", Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes)));
    let found = terms(&sandbox, &["export.txt", "--text-column", "Review", "--lang", "en"]);
    assert!(found.contains(&"grinder".into()) && !found.contains(&"acme".into()), "{found:?}");
}
