//! Archives, URLs and git repositories, from a server and a repository that the tests make.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

use crate::support::{NOTHING, Sandbox};

/// The SHA-256 of "abc", from FIPS 180.
const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

fn listing(source: &str) -> Sandbox {
    Sandbox::new(&format!(
        r#"
params: {{data: {source}}}
stages:
  list:
    run: if [ -d "$data" ]; then cd "$data"; grep -r . | sort; else cat "$data"; fi > "$out"
    inputs: {{data: {{source: "${{data}}"}}}}
    outputs: {{out: file}}
outputs: {{out/list: list}}
"#
    ))
}

/// Answers every request with the current body, or with 404 if there is none.
fn serve(body: &'static str) -> (String, Arc<Mutex<Option<&'static str>>>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, body) =
        (listener.local_addr().unwrap().to_string(), Arc::new(Mutex::new(Some(body))));
    let current = body.clone();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let (status, body) =
                current.lock().unwrap().map_or(("404 Not Found", ""), |body| ("200 OK", body));
            write!(
                stream,
                "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                body.len()
            )
            .unwrap();
        }
    });
    (address, body)
}

#[test]
fn an_archive_has_the_key_of_its_folder() {
    let sandbox = listing("data");
    sandbox.write("data/a.txt", "1");
    sandbox.write("data/deep/b.txt", "2");
    sandbox.run();
    assert_eq!(sandbox.read("out/list"), "a.txt:1\ndeep/b.txt:2\n");

    sandbox.sh("tar -cf data.tar data; tar -czf data.tar.gz -C data .");
    sandbox.write(
        "data.tar.xz",
        liblzma::encode_all(&fs::read(sandbox.path("data.tar")).unwrap()[..], 1).unwrap(),
    );
    let mut zip = zip::ZipWriter::new(fs::File::create(sandbox.path("data.zip")).unwrap());
    for (name, text) in
        [("data/a.txt", "1"), ("data\\deep\\b.txt", "2"), ("__MACOSX/data/._a.txt", "x")]
    {
        zip.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(text.as_bytes()).unwrap();
    }
    zip.finish().unwrap();
    for archive in ["data.tar", "data.tar.gz", "data.tar.xz", "data.zip"] {
        assert_eq!(
            sandbox.try_run(&["--set", &format!("data={archive}")]).succeeded().ran(),
            NOTHING,
            "{archive}"
        );
    }

    sandbox.try_run(&["--set", "data={path: data.zip, glob: '*.txt'}"]).succeeded();
    assert_eq!(sandbox.read("out/list"), "a.txt:1\n");
    sandbox.sh("head -c 60 data.tar.gz > cut.tar.gz; cd data; tar -cPf ../outside.tar ../p.yaml");
    sandbox.try_run(&["--set", "data=cut.tar.gz"]).failed(2, &["cut.tar.gz", "cannot be read"]);
    sandbox.try_run(&["--set", "data=outside.tar"]).failed(2, &["lies outside it"]);
}

#[test]
fn a_download_is_verified_and_happens_once() {
    let (address, body) = serve("abd");
    let sandbox = listing(&format!("{{url: 'http://{address}/a.txt', sha256: {ABC}}}"));
    sandbox.try_run(&[]).failed(1, &["p.yaml:6", "not the pinned"]);
    *body.lock().unwrap() = Some("abc");
    sandbox.run();
    assert_eq!(sandbox.read("out/list"), "abc");
    *body.lock().unwrap() = None;
    assert_eq!(sandbox.run().ran(), NOTHING);
    sandbox.cold_copy().try_run(&[]).failed(1, &["404"]);
}

#[test]
fn a_url_without_a_digest_is_pinned_and_its_secrets_are_not_kept() {
    let (address, body) = serve("abc");
    let sandbox = listing("null");
    let set = format!("data=http://me:hunter2@{address}/a.txt?token=hunter2");
    let first = sandbox.try_run(&["--set", &set]).succeeded();
    assert!(sandbox.read("termflow.lock").contains(ABC));
    let history = sandbox.termflow(&["runs", "--json"]).succeeded().stdout;
    assert!(![first.stderr, history, sandbox.read("termflow.lock")].concat().contains("hunter2"));

    *body.lock().unwrap() = Some("new");
    assert_eq!(sandbox.try_run(&["--set", &set]).succeeded().ran(), NOTHING);
    sandbox.cold_copy().try_run(&["--set", &set]).failed(1, &["not the pinned", "--refresh"]);
    sandbox.try_run(&["--set", &set, "--refresh"]).succeeded();
    assert_eq!(sandbox.read("out/list"), "new");
}

#[test]
fn an_axis_of_urls_shows_no_secret() {
    let (address, _body) = serve("a\tO\n");
    let sandbox = Sandbox::new(&format!(
        r#"
stages:
  words:
    uses: read.bio
    matrix: {{url: ["http://me:hunter2@{address}/a.txt", "http://{address}/a.txt?hunter2", "http://{address}/a.txt?2"]}}
    inputs: {{files: {{url: "${{url}}"}}}}
  count: {{uses: sql, inputs: {{t: words}}, with: {{query: "select count(*) as n from t"}}}}
outputs: {{out/n.csv: count}}
"#
    ));
    let run = sandbox.run();
    assert_eq!(sandbox.read("out/n.csv").lines().count(), 4);
    sandbox.termflow(&["report", "p.yaml"]).succeeded();
    let history = sandbox.termflow(&["runs", "--json"]).succeeded().stdout;
    for text in [run.stdout, run.stderr, history, sandbox.read("out/n.csv"), sandbox.read("p.html")]
    {
        assert!(text.contains("/a.txt") && !text.contains("hunter2"), "{text}");
    }
}

#[test]
fn a_branch_is_pinned_to_its_commit_until_refreshed() {
    let sandbox = listing("{git: repository, rev: main, paths: [texts]}");
    let commit = |text: &str| {
        sandbox.write("repository/texts/a.txt", text);
        let script = "cd repository; git init -qb main; git add .; git -c user.name=t -c user.email=t@example.org commit -qm t";
        sandbox.sh(&format!("{script}; git rev-parse HEAD")).trim().to_owned()
    };
    sandbox.write("repository/.gitattributes", "texts export-ignore");
    let first = commit("1");
    sandbox.run();
    assert!(sandbox.read("termflow.lock").contains(&first));

    commit("2");
    assert_eq!(sandbox.run().ran(), NOTHING);
    let cold = sandbox.cold_copy();
    cold.run();
    assert_eq!(cold.read("out/list"), "texts/a.txt:1\n");
    sandbox.try_run(&["--refresh"]).succeeded();
    assert_eq!(sandbox.read("out/list"), "texts/a.txt:2\n");

    sandbox.edit("p.yaml", "rev: main", &format!("rev: '{first}'"));
    assert_eq!(sandbox.run().ran(), NOTHING);
    assert_eq!(sandbox.read("out/list"), "texts/a.txt:1\n");
    sandbox.edit("p.yaml", &first, "missing");
    sandbox.try_run(&[]).failed(1, &["git: ", "missing"]);
}
