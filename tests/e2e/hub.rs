//! The model hub's client, against a server of the test's own.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    sync::mpsc,
    thread,
};

use crate::support::{Sandbox, bio, copy_tiny_encoder};

/// The hub gives these answers, one a request, and is then silent. The receiver hears of each request.
fn with_hub(answers: &'static [&'static str]) -> (Sandbox, mpsc::Receiver<()>) {
    let mut sandbox = Sandbox::new(
        r#"
stages:
  corpus: {uses: read.bio, inputs: {files: {path: a.txt}}}
  model: {uses: train, inputs: {train: corpus}, with: {encoder: lab/tiny, epochs: 1}}
"#,
    );
    sandbox.write("a.txt", bio(&["a rotor/B"]));
    let (hub, (asked, requests)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
    sandbox.variables.extend([
        ("HF_ENDPOINT", format!("http://{}", hub.local_addr().unwrap())),
        ("HF_HUB_CACHE", "hub".to_owned()),
        ("HF_HUB_OFFLINE", "0".to_owned()),
    ]);
    thread::spawn(move || {
        let mut open = Vec::new();
        for (number, mut client) in hub.incoming().flatten().enumerate() {
            BufReader::new(&client)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .for_each(drop);
            let _ = asked.send(());
            if let Some(answer) = answers.get(number) {
                write!(
                    client,
                    "HTTP/1.1 {answer}\r\ncontent-length: 0\r\nconnection: close\r\n\r\n"
                )
                .unwrap();
            }
            open.push(client);
        }
    });
    (sandbox, requests)
}

#[test]
fn offline_it_reads_the_hubs_cache_and_asks_nobody() {
    let (mut sandbox, requests) = with_hub(&[]);
    sandbox.variables.insert("HF_HUB_OFFLINE", "1".to_owned());
    sandbox.try_run(&[]).failed(1, &["has not been downloaded, and HF_HUB_OFFLINE is set"]);
    let commit = "1".repeat(40);
    copy_tiny_encoder(&sandbox, &format!("hub/models--lab--tiny/snapshots/{commit}"));
    sandbox.write("hub/models--lab--tiny/refs/main", &commit);
    sandbox.run();
    assert!(sandbox.read("termflow.lock").contains(&commit) && requests.try_recv().is_err());
}

#[test]
fn it_waits_as_it_is_told_and_tries_again() {
    let (sandbox, requests) = with_hub(&["429 Slow\r\nretry-after: 1", "503 Busy", "404 Gone"]);
    sandbox
        .try_run(&[])
        .failed(2, &["trying again in 1s", "trying again in 500ms", "no such model"]);
    assert_eq!(requests.try_iter().count(), 3);
}

#[test]
fn it_gives_up_on_a_silent_hub() {
    let (mut sandbox, _requests) = with_hub(&[]);
    sandbox.variables.extend(
        ["HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"].map(|name| (name, "1".to_owned())),
    );
    sandbox.try_run(&[]).failed(1, &["silent for 1 s", "HF_HUB_ETAG_TIMEOUT"]);
    sandbox.edit("p.yaml", "lab/tiny", &format!("lab/tiny@{}", "1".repeat(40)));
    sandbox.try_run(&[]).failed(1, &["silent for 1 s", "HF_HUB_DOWNLOAD_TIMEOUT"]);
}
