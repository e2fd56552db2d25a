use std::{
    collections::BTreeMap,
    env, fs,
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

use serde_json::Value;
use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_termflow");
pub const NOTHING: [&str; 0] = [];

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// A project folder with its pipeline in `p.yaml`, beside a cache and a `side` folder. Commands can
/// reach the latter as `$HOME`, to signal to a test without that being part of their key.
pub struct Sandbox {
    root: TempDir,
    pub variables: BTreeMap<&'static str, String>,
}

#[derive(Debug)]
pub struct Ended {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new(pipeline: &str) -> Self {
        let sandbox = Self { root: tempfile::tempdir().unwrap(), variables: BTreeMap::new() };
        fs::create_dir(sandbox.side("")).unwrap();
        sandbox.write("p.yaml", pipeline);
        sandbox
    }

    /// The same project with an empty cache and no results.
    pub fn cold_copy(&self) -> Self {
        let copy = Self { variables: self.variables.clone(), ..Self::new("") };
        self.files("")
            .iter()
            .filter(|(name, _)| !name.starts_with("out/"))
            .for_each(|(name, bytes)| copy.write(name, bytes));
        copy
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join("project").join(name)
    }

    pub fn side(&self, name: &str) -> PathBuf {
        self.root.path().join("side").join(name)
    }

    pub fn cache(&self) -> PathBuf {
        self.root.path().join("cache")
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn edit(&self, name: &str, from: &str, to: &str) {
        let text = self.read(name);
        assert!(text.contains(from), "{name} has no `{from}`");
        self.write(name, text.replace(from, to));
    }

    /// Every file below a folder of the project, hidden ones too.
    pub fn files(&self, folder: &str) -> BTreeMap<String, Vec<u8>> {
        let name = |path: &Path| {
            path.strip_prefix(self.path(folder)).unwrap().to_str().unwrap().to_owned()
        };
        files_below(&self.path(folder))
            .iter()
            .map(|path| (name(path), fs::read(path).unwrap()))
            .collect()
    }

    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        // A developer's own settings, such as a remote, must not reach a test.
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"TERMFLOW_") {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.path(""))
            .env("TERMFLOW_CACHE", self.cache())
            .env("HOME", self.side(""));
        command
            .env("TERMFLOW_WORKER", "flex")
            .env("CUDA_VISIBLE_DEVICES", "")
            .envs(&self.variables);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn sh(&self, script: &str) -> String {
        finish(self.program("sh").args(["-ec", script, BINARY]).spawn().unwrap()).succeeded().stdout
    }

    pub fn start(&self, arguments: &[&str]) -> Child {
        self.program(BINARY).args(arguments).spawn().unwrap()
    }

    pub fn termflow(&self, arguments: &[&str]) -> Ended {
        finish(self.start(arguments))
    }

    pub fn start_run(&self, more: &[&str]) -> Child {
        self.start(&[&["run", "p.yaml", "--json"], more].concat())
    }

    pub fn try_run(&self, more: &[&str]) -> Ended {
        finish(self.start_run(more))
    }

    /// Runs the pipeline, which must succeed.
    #[track_caller]
    pub fn run(&self) -> Ended {
        self.try_run(&[]).succeeded()
    }

    /// A query's rows as CSV, without the header.
    #[track_caller]
    pub fn query(&self, sql: &str) -> Vec<String> {
        let ended = self.termflow(&["sql", "p.yaml", sql, "--format", "csv"]).succeeded();
        ended.stdout.lines().skip(1).map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn assert_equals_a_cold_run(&self) {
        let cold = self.cold_copy();
        cold.run();
        let (warm, cold) = (self.files("out"), cold.files("out"));
        assert_eq!(warm.keys().collect::<Vec<_>>(), cold.keys().collect::<Vec<_>>());
        assert!(!cold.is_empty());
        for (name, bytes) in cold {
            assert!(
                warm[&name] == bytes,
                "{name} differs from a cold run's:\n{}",
                self.read("p.yaml")
            );
        }
    }
}

pub fn finish(child: Child) -> Ended {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(!stderr.contains("panicked"), "{stderr}");
    Ended { code: output.status.code(), stdout, stderr }
}

impl Ended {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self
    }

    /// Checks the exit status, and that standard error has each of `fragments`.
    #[track_caller]
    pub fn failed(self, code: i32, fragments: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}", self.stderr);
        for fragment in fragments {
            assert!(self.stderr.contains(fragment), "no `{fragment}` in:\n{}", self.stderr);
        }
        self
    }

    fn tasks(&self) -> Vec<Value> {
        serde_json::from_str::<Value>(&self.stdout).unwrap()["tasks"].as_array().unwrap().clone()
    }

    pub fn with_status(&self, status: &str) -> Vec<String> {
        self.tasks()
            .iter()
            .filter(|task| task["status"] == status)
            .map(|task| task["id"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn ran(&self) -> Vec<String> {
        self.with_status("ran")
    }

    pub fn reason(&self, id: &str) -> String {
        self.tasks().iter().find(|task| task["id"] == id).unwrap()["reason"]
            .as_str()
            .unwrap()
            .to_owned()
    }

    /// How many documents a per-document task computed, if it was not all of them.
    #[track_caller]
    pub fn computed(&self, id: &str) -> usize {
        let note = self
            .stderr
            .split_once(&format!(" {id}: computed "))
            .unwrap_or_else(|| panic!("{id}: {}", self.stderr))
            .1;
        note.split(' ').next().unwrap().parse().unwrap()
    }
}

pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path).collect()
}

/// The limit only keeps a broken build from hanging the tests.
#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain");
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// In a command: says that it has started, then waits for the test to let it go on.
pub const PAUSE: &str = r#"touch "$HOME/started"; until [ -e "$HOME/go" ]; do sleep 0.02; done"#;

impl Sandbox {
    pub fn wait_for_pause(&self) {
        wait_until(|| self.side("started").exists());
    }

    pub fn resume(&self) {
        fs::write(self.side("go"), "").unwrap();
    }
}

/// A BIO file from sentences in which `word/B` and `word/I` mark terms.
pub fn bio(sentences: &[&str]) -> String {
    let line = |word: &str| {
        word.split_once('/')
            .map_or(format!("{word}\tO\n"), |(word, tag)| format!("{word}\t{tag}\n"))
    };
    sentences
        .iter()
        .map(|sentence| sentence.split(' ').map(line).collect::<String>() + "\n")
        .collect()
}

/// A random-weight BERT of a few thousand parameters.
pub fn copy_tiny_encoder(sandbox: &Sandbox, to: &str) {
    for file in files_below(&repository().join("stages/neural/tests/fixtures/bert")) {
        sandbox.write(
            &format!("{to}/{}", file.file_name().unwrap().display()),
            fs::read(file).unwrap(),
        );
    }
}

/// The archive of a public data set, if the checkout has it beside it.
pub fn data_set(name: &str) -> Option<PathBuf> {
    let path = format!("../shared/data/{name}.tar.xz");
    let found = repository().join(&path).canonicalize();
    found.inspect_err(|_| left_out(&format!("a test that reads {path}"))).ok()
}

impl Sandbox {
    /// Whether `python3` has a module, which `what` needs.
    pub fn has_python_module(&self, module: &str, what: &str) -> bool {
        let import = self.program("python3").args(["-c", &format!("import {module}")]).spawn();
        let found = import.is_ok_and(|python| finish(python).code == Some(0));
        if !found {
            left_out(&format!("{what}, since python3 has no `{module}`"));
        }
        found
    }
}

/// Reaches the terminal, where the harness would hide what a passing test prints.
pub fn left_out(what: &str) {
    use std::io::Write;
    std::io::stderr().write_all(format!("left out: {what}\n").as_bytes()).unwrap();
}
