//! A cache that several machines share: in a folder, and on a real S3 server on loopback.

use std::{
    fs,
    io::{self, Read},
    net::{Shutdown, TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    thread,
};

use rustix::process::Signal;
use tempfile::TempDir;

use crate::{
    kills::signal,
    support::{
        Ended, NOTHING, Sandbox, bio, copy_tiny_encoder, files_below, finish, left_out, wait_until,
    },
    workers::grid,
};

const KEY_ID: &str = "test-key-id-7f3a";
const SECRET: &str = "test-secret-91c4";
/// Too large for one request.
const MODEL_BYTES: u64 = 9_000_000;

/// A `model` that differs each time that it is made, as one trained on a GPU does.
fn experiment() -> Sandbox {
    let sandbox = Sandbox::new(&format!(
        r#"
params: {{lines: 1}}
stages:
  corpus: {{uses: read.bio, inputs: {{files: {{path: data.tar, glob: a.txt}}}}}}
  model:
    run: head -c {MODEL_BYTES} /dev/urandom > "$out"
    inputs: {{rows: corpus}}
    outputs: {{out: file}}
  score:
    run: wc -c < "$model" > "$out"
    inputs: {{model: model}}
    with: {{lines: "${{lines}}"}}
    outputs: {{out: file}}
outputs: {{out/score: score}}
"#
    ));
    sandbox.write("data/a.txt", bio(&["heart/B failure/I"]));
    sandbox.write("data/private.txt", "for nobody else");
    sandbox.sh("tar -cf data.tar data");
    sandbox
}

fn models_in(folder: &Path) -> Vec<PathBuf> {
    let is_model = |file: &PathBuf| fs::metadata(file).unwrap().len() == MODEL_BYTES;
    files_below(folder).into_iter().filter(is_model).collect()
}

fn holds(folder: &Path, text: &str) -> bool {
    let small = files_below(folder)
        .into_iter()
        .filter(|file| fs::metadata(file).unwrap().len() < MODEL_BYTES);
    small
        .map(|file| fs::read(file).unwrap())
        .any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

#[track_caller]
fn run(sandbox: &Sandbox, url: &str, more: &[&str]) -> Ended {
    let ended = sandbox.try_run(&[&["--remote", url], more].concat()).succeeded();
    assert_eq!(sandbox.read("out/score").trim(), MODEL_BYTES.to_string());
    ended
}

fn folder_remote() -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let url = format!("file://{}/team%20cache", folder.path().display());
    (folder, url)
}

fn a_second_machine_gets_results_and_only_the_models_that_it_needs(first: &Sandbox, url: &str) {
    run(first, url, &[]);
    assert_eq!(run(&first.cold_copy(), url, &[]).ran().len(), 3, "nothing is uploaded unasked");
    let push = || first.termflow(&["cache", "push", "--remote", url]).succeeded().stdout;
    assert!(push().starts_with("pushed 3 results (9.0 MB)"));
    assert_eq!(push(), "pushed 0 results (0 B); 3 there already\n");

    let second = first.cold_copy();
    let ended = run(&second, url, &[]);
    assert_eq!((ended.ran(), ended.reason("model")), (vec![], "from the shared cache".to_owned()));
    for upkeep in [&["cache", "gc", "--max-size", "0"][..], &["cache", "verify"]] {
        second.termflow(upkeep).succeeded();
    }
    assert_eq!(second.run().ran(), NOTHING);
    assert_eq!(second.query("select text from corpus"), ["heart failure"]);
    assert_eq!(models_in(&second.cache()).len(), 0);
    assert_eq!(run(&second, url, &["--set", "lines=2"]).ran(), ["score"]);
    assert_eq!(models_in(&second.cache())[0].file_name(), models_in(&first.cache())[0].file_name());

    for pipeline in [&["p.yaml"][..], &[]] {
        let offline = first.cold_copy();
        offline.termflow(&[&["cache", "pull", "--remote", url], pipeline].concat()).succeeded();
        assert_eq!(offline.try_run(&["--set", "lines=3"]).succeeded().ran(), ["score"]);
        let mistyped = format!("{url}-not");
        let arguments = [&["cache", "pull", "--remote", &mistyped], pipeline].concat();
        first.cold_copy().termflow(&arguments).failed(1, &[]);
    }
}

fn racing_writers_leave_one_whole_result(first: &Sandbox, url: &str) {
    let writers = [(); 3].map(|()| first.cold_copy());
    writers.iter().for_each(|writer| drop(writer.run()));
    let pushes = writers.each_ref().map(|writer| writer.start(&["cache", "push", "--remote", url]));
    pushes.into_iter().for_each(|push| drop(finish(push).succeeded()));
    let reader = first.cold_copy();
    assert_eq!(run(&reader, url, &[]).ran(), NOTHING);
    assert_eq!(run(&reader, url, &["--set", "lines=2"]).ran(), ["score"]);
}

#[test]
fn a_folder_is_a_shared_cache() {
    let (folder, url) = folder_remote();
    a_second_machine_gets_results_and_only_the_models_that_it_needs(&experiment(), &url);
    assert_eq!(models_in(&folder.path().join("team cache/v1/objects")).len(), 1);
    assert!(!holds(folder.path(), "for nobody else"));
    racing_writers_leave_one_whole_result(&experiment(), &format!("{url}/race"));
}

#[test]
fn a_mistyped_folder_is_named() {
    let ((_folder, url), sandbox) = (folder_remote(), experiment());
    let pull = || sandbox.termflow(&["cache", "pull", "p.yaml", "--remote", &url]);
    assert!(pull().stdout.contains(&format!("there is no folder at {url}")));
    run(&sandbox, &url, &["--push"]);
    assert!(!pull().succeeded().stdout.contains("no folder"));
}

#[test]
fn a_model_that_cannot_be_fetched_is_made_again_and_the_remote_mended() {
    let ((folder, url), first) = (folder_remote(), experiment());
    run(&first, &url, &["--push"]);
    let without_remote = first.cold_copy();
    run(&without_remote, &url, &[]);
    assert_eq!(without_remote.try_run(&["--set", "lines=2"]).succeeded().ran(), ["model", "score"]);

    fs::write(&models_in(folder.path())[0], vec![0; MODEL_BYTES as usize]).unwrap();
    first.cold_copy().termflow(&["cache", "pull", "--remote", &url]).failed(1, &["corrupt"]);
    let ended = run(&first.cold_copy(), &url, &["--set", "lines=2", "--push"]);
    assert_eq!(ended.failed(0, &["is missing or corrupt"]).ran(), ["model", "score"]);
    assert_eq!(run(&first.cold_copy(), &url, &["--set", "lines=3"]).ran(), ["score"]);
}

#[test]
fn no_damaged_file_of_a_remote_gives_a_wrong_result() {
    let (folder, url) = folder_remote();
    let first = Sandbox::new(
        r#"
stages:
  word: {run: 'echo "$n" > "$out"', matrix: {n: [one, two]}, outputs: {out: file}}
  rows: {uses: sql, with: {query: "select 1 as n"}}
outputs: {"out/${n}": word, out/rows.csv: rows}
"#,
    );
    first.try_run(&["--remote", &url, "--push"]).succeeded();
    let files = files_below(folder.path());
    assert_eq!(files.len(), 6);
    // Each gets the content of its neighbour: whole in itself, but under the wrong name.
    for (file, other) in files.iter().zip(files.iter().cycle().skip(1)) {
        fs::copy(other, file).unwrap();
        let second = first.cold_copy();
        assert_eq!(second.try_run(&["--remote", &url]).failed(0, &["corrupt"]).ran().len(), 1);
        assert_eq!(second.files("out"), first.files("out"));
        first.termflow(&["cache", "push", "--force", "--remote", &url]).succeeded();
    }
}

#[test]
fn a_corrupt_local_object_is_not_uploaded() {
    let ((folder, url), first) = (folder_remote(), experiment());
    first.run();
    fs::write(&models_in(&first.cache())[0], vec![0; MODEL_BYTES as usize]).unwrap();
    let ended = first.termflow(&["cache", "push", "--remote", &url]).failed(1, &[]);
    assert!(ended.stdout.contains("1 left out") && models_in(folder.path()).is_empty());
}

#[test]
fn a_second_machine_predicts_only_new_documents_with_a_model_that_it_did_not_train() {
    let ((_folder, url), first) = (folder_remote(), grid());
    first.edit("p.yaml", "[1, 2, 3]", "[1]");
    first.edit("p.yaml", "corpus: corpus}", "corpus: texts}");
    first.edit(
        "p.yaml",
        "  model:\n",
        "  texts: {uses: read.bio, inputs: {files: {path: texts}}}\n  model:\n",
    );
    (0..100).for_each(|number| first.write(&format!("texts/{number}.txt"), bio(&["the valve"])));
    first.try_run(&["--remote", &url, "--push"]).succeeded();
    let second = first.cold_copy();
    second.write("texts/7.txt", bio(&["a heart"]));
    let ended = second.try_run(&["--remote", &url]).succeeded();
    assert_eq!(ended.ran(), ["texts", "predicted[seed=1]"]);
    assert!(ended.computed("predicted[seed=1]") <= 48);
    second.assert_equals_a_cold_run();
}

#[test]
fn a_second_machine_needs_neither_the_hub_nor_the_pretrained_model() {
    let ((_folder, url), mut first) = (folder_remote(), grid());
    let (hub, commit) = (TcpListener::bind("127.0.0.1:0").unwrap(), "a1".repeat(20));
    hub.set_nonblocking(true).unwrap();
    first.variables.insert("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap()));
    first.variables.insert("HF_HUB_CACHE", "hub".to_owned());
    first.edit("p.yaml", "encoder: encoder", &format!("encoder: lab/tiny@{commit}"));
    first.edit("p.yaml", r#""out/model-${seed}": model, "#, "");
    let second = first.cold_copy();
    copy_tiny_encoder(&first, &format!("hub/models--lab--tiny/snapshots/{commit}"));
    first.try_run(&["--remote", &url, "--push"]).succeeded();

    assert_eq!(second.try_run(&["--remote", &url]).succeeded().ran(), NOTHING);
    assert!(second.files("out") == first.files("out"));
    assert!(holds(&first.cache(), "data_offsets") && !holds(&second.cache(), "data_offsets"));
    assert!(hub.accept().is_err());
}

#[test]
fn an_encoder_of_ones_own_is_not_pushed() {
    let (folder, url) = folder_remote();
    let sandbox = Sandbox::new(
        "stages: {count: {run: ls \"$files\" > \"$out\", inputs: {files: {path: own.tar}}, outputs: {out: file}}}",
    );
    copy_tiny_encoder(&sandbox, "own");
    sandbox.sh("tar -cf own.tar own/config.json own/model.safetensors own/tokenizer.json");
    sandbox.try_run(&["--remote", &url, "--push"]).succeeded();
    assert!(holds(folder.path(), "tokenizer.json") && !holds(folder.path(), "data_offsets"));
}

#[test]
fn a_wrong_remote_is_refused_without_repeating_its_password() {
    let sandbox = experiment();
    for url in
        ["ftp://me:hunter2@127.0.0.1/a", "file:///a?token=hunter2", "file://hunter2/a", "hunter2"]
    {
        assert!(
            !sandbox.try_run(&["--remote", url]).failed(2, &["hint"]).stderr.contains("hunter2")
        );
    }
    sandbox.try_run(&["--push"]).failed(2, &["give --remote URL"]);
}

/// SeaweedFS, with the bucket `lab`.
struct Server {
    process: Child,
    /// The first is that of S3.
    ports: [u16; 8],
    _folder: TempDir,
}

impl Server {
    fn start() -> Option<Self> {
        if Command::new("weed").arg("version").output().is_err() {
            left_out("the S3 tests, which need the SeaweedFS that .ci/services installs");
            return None;
        }
        let folder = tempfile::tempdir().unwrap();
        let credentials = serde_json::json!([{"accessKey": KEY_ID, "secretKey": SECRET}]);
        let user =
            serde_json::json!({"name": "test", "credentials": credentials, "actions": ["Admin"]});
        fs::write(folder.path().join("s3.json"), format!(r#"{{"identities": [{user}]}}"#)).unwrap();

        let names = ["s3", "master", "volume", "filer"]
            .map(|part| [".port", ".port.grpc"].map(|kind| format!("-{part}{kind}")));
        let free = [(); 8].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let ports = free.map(|listener| listener.local_addr().unwrap().port());
        let mut weed = Command::new("weed");
        weed.args([
            "-logtostderr",
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-master.telemetry=false",
        ]);
        weed.args(["-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=0"]);
        weed.args(["-s3", "-s3.port.iceberg=0", "-s3.config=s3.json"]);
        weed.args(
            names.as_flattened().iter().zip(ports).map(|(name, port)| format!("{name}={port}")),
        );
        let process = weed
            .current_dir(folder.path())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let server = Self { process, ports, _folder: folder };

        let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
        let create = || client.post(format!("http://127.0.0.1:{}/buckets/lab/", ports[6])).send();
        wait_until(|| TcpStream::connect(("127.0.0.1", server.ports[0])).is_ok());
        wait_until(|| create().is_ok_and(|answer| answer.status().is_success()));
        Some(server)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
        // It opens these whatever its folder is.
        for part in ["s3", "s3-grpc", "master-grpc", "volume-grpc", "filer", "filer-grpc"] {
            for port in self.ports {
                let _ = fs::remove_file(format!("/tmp/seaweedfs-{part}-{port}.sock"));
            }
        }
    }
}

fn with_endpoint(mut sandbox: Sandbox, port: u16) -> Sandbox {
    let endpoint = format!("http://127.0.0.1:{port}");
    sandbox.variables.extend(
        [
            ("AWS_ENDPOINT", &*endpoint),
            ("AWS_ENDPOINT_URL", ""),
            ("AWS_ENDPOINT_URL_S3", ""),
            ("AWS_SESSION_TOKEN", ""),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_ACCESS_KEY_ID", KEY_ID),
            ("AWS_SECRET_ACCESS_KEY", SECRET),
            ("NO_PROXY", "127.0.0.1"),
        ]
        .map(|(name, value)| (name, value.to_owned())),
    );
    sandbox
}

/// Passes connections on to `port`, and cuts each once `limit` bytes have gone one way.
fn cutting_proxy(port: u16, limit: u64) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let Ok(server) = TcpStream::connect(("127.0.0.1", port)) else { continue };
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                thread::spawn(move || {
                    let _ = io::copy(&mut (&from).take(limit), &mut to);
                    let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
                });
            }
        }
    });
    own
}

#[test]
fn an_s3_bucket_is_a_shared_cache() {
    let Some(server) = Server::start() else { return };
    let (first, url) = (with_endpoint(experiment(), server.ports[0]), "s3://lab/team");
    a_second_machine_gets_results_and_only_the_models_that_it_needs(&first, url);
    racing_writers_leave_one_whole_result(&first, "s3://lab/race");
    assert!(!holds(&first.cache(), SECRET) && !holds(&first.cache(), KEY_ID));
    first.termflow(&["cache", "push", "--remote", "s3://absent"]).failed(1, &["no such bucket"]);

    let mut denied = first.cold_copy();
    denied.variables.insert("AWS_SECRET_ACCESS_KEY", format!("{SECRET}-old"));
    let ended = run(&denied, url, &["--push"]).failed(0, &["access was denied"]);
    assert!(!ended.stderr.contains(SECRET) && !ended.stderr.contains(KEY_ID));

    // A download goes on where it was cut, but only a few times.
    for (limit, ran) in [(MODEL_BYTES * 2 / 3, &["score"][..]), (100_000, &["model", "score"])] {
        let cut_off = with_endpoint(first.cold_copy(), cutting_proxy(server.ports[0], limit));
        assert_eq!(run(&cut_off, url, &["--set", "lines=2"]).ran(), ran);
        cut_off.termflow(&["cache", "verify"]).succeeded();
    }

    let (reader, url) = (first.cold_copy(), "s3://lab/cut");
    let writer = with_endpoint(first, cutting_proxy(server.ports[0], 100_000));
    writer.termflow(&["cache", "push", "--remote", url]).failed(1, &["cannot use s3://lab/cut"]);
    assert_eq!(writer.run().ran(), NOTHING);
    assert!(run(&reader, url, &[]).ran().contains(&"model".to_owned()));
}

#[test]
fn a_remote_that_is_down_costs_a_warning() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = with_endpoint(experiment(), listener.local_addr().unwrap().port());
    thread::spawn(move || listener.incoming().for_each(drop));
    let ended = run(&sandbox, "s3://lab", &["--push"]).failed(0, &["cache push` tries again"]);
    // Once when results are looked for, and once when they are pushed.
    assert_eq!(ended.stderr.matches("cannot use s3://lab").count(), 2, "{}", ended.stderr);
    assert_eq!(ended.ran().len(), 3);
    sandbox.termflow(&["cache", "pull", "--remote", "s3://lab"]).failed(1, &["cannot use"]);
    assert_eq!(sandbox.run().ran(), NOTHING);
}

#[test]
fn ctrl_c_ends_an_upload_that_hangs() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let sandbox = with_endpoint(experiment(), listener.local_addr().unwrap().port());
    let run = sandbox.start_run(&["--remote", "s3://lab", "--push"]);
    // Look-ups are hung up on. What comes after the export is the push.
    let _upload = listener.incoming().find(|_| sandbox.path("out/score").exists());
    signal(&run, Signal::INT);
    finish(run).failed(130, &[]);
    assert_eq!(sandbox.run().ran(), NOTHING);
}
