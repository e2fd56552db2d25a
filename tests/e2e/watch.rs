//! `run --watch`.

use std::{
    fs,
    io::{BufRead, BufReader, Lines},
    process::{Child, ChildStderr},
};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{PAUSE, Sandbox};

const JOIN: &str = r#"stages:
  joined:
    run: cat "$texts"/*.txt > "$out"
    inputs: {texts: {path: ., glob: "*.txt"}}
    outputs: {out: file}
  part: {include: parts/upper.yaml, inputs: {text: joined}}
outputs: {out/upper: part.upper}
"#;

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new(JOIN);
    sandbox.write("a.txt", "a");
    sandbox.write(
        "parts/upper.yaml",
        r#"inputs: {text: }
stages:
  upper: {run: 'tr a-z A-Z < "$text" > "$out"', inputs: {text: text}, outputs: {out: file}}
"#,
    );
    sandbox
}

struct Watch {
    child: Child,
    lines: Lines<BufReader<ChildStderr>>,
}

impl Watch {
    fn start(sandbox: &Sandbox, more: &[&str]) -> Self {
        let mut child = sandbox.start(&[&["run", "p.yaml", "--watch"], more].concat());
        Self { lines: BufReader::new(child.stderr.take().unwrap()).lines(), child }
    }

    /// What the next run says.
    fn round(&mut self) -> String {
        let lines = self.lines.by_ref().map(Result::unwrap);
        lines.take_while(|line| !line.starts_with("watching")).collect::<Vec<_>>().join("\n")
    }

    fn interrupt(&mut self) -> Option<i32> {
        kill_process(Pid::from_child(&self.child), Signal::INT).unwrap();
        self.child.wait().unwrap().code()
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = (self.child.kill(), self.child.wait());
    }
}

/// As an editor saves, so that no round can see half a file.
fn save(sandbox: &Sandbox, name: &str, text: &str) {
    sandbox.write("draft~", text);
    fs::rename(sandbox.path("draft~"), sandbox.path(name)).unwrap();
}

#[test]
fn each_change_to_what_is_read_gives_one_run() {
    let sandbox = sandbox();
    let mut watch = Watch::start(&sandbox, &["--force", "joined"]);
    assert!(watch.round().contains("joined: --force"));

    sandbox.write("notes.md", "outside the glob, as the outputs are");
    save(&sandbox, "b.txt", "b");
    assert!(watch.round().contains("1 of 2 files added"));
    assert_eq!(sandbox.read("out/upper"), "AB");

    save(&sandbox, "parts/upper.yaml", &sandbox.read("parts/upper.yaml").replace("A-Z", "B-Z"));
    assert!(watch.round().contains("1 ran, 1 cached"));
    assert_eq!(sandbox.read("out/upper"), "BC");

    save(&sandbox, "p.yaml", "stages: [");
    assert!(watch.round().contains("error: p.yaml:"));
    fs::remove_file(sandbox.path("a.txt")).unwrap();
    save(&sandbox, "p.yaml", JOIN);
    assert!(watch.round().contains("1 of 2 files removed"));
    assert_eq!(sandbox.read("out/upper"), "C");

    assert_eq!(watch.interrupt(), Some(130));
    assert_eq!(watch.round(), "");
}

#[test]
fn a_change_during_a_run_is_not_lost_and_an_interruption_ends_the_run() {
    let sandbox = sandbox();
    sandbox.edit("p.yaml", "run: ", &format!("run: {PAUSE}; "));
    let mut watch = Watch::start(&sandbox, &[]);
    sandbox.wait_for_pause();
    save(&sandbox, "a.txt", "later");
    sandbox.resume();
    watch.round();
    watch.round();
    assert_eq!(sandbox.read("out/upper"), "LATER");

    sandbox.sh(r#"rm "$HOME/started" "$HOME/go""#);
    save(&sandbox, "a.txt", "last");
    sandbox.wait_for_pause();
    assert_eq!(watch.interrupt(), Some(130));
    assert!(watch.round().contains("interrupted"));
}

#[test]
fn a_pipeline_that_is_not_there_is_refused() {
    sandbox().termflow(&["run", "q.yaml", "--watch"]).failed(2, &["q.yaml: No such file"]);
}
