//! The user's own code that a command finds by a search path, and that is therefore in its key:
//! the programs that it names, and the modules on a path that its `env` declares.
//!
//! The system's programs and Python itself are left to `version`. They differ from machine to
//! machine, so no result could be shared.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet},
    env,
    ffi::{OsStr, OsString},
    fs::{self, File},
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use termflow_cache::Digest;
use walkdir::WalkDir;

use crate::{
    error::{At, Diagnostic, Result},
    pipeline::{Action, Command, Origin, Plan, Task},
    sources::{Location, Stamps, is_litter, python},
};

const SYSTEM: [&str; 6] = ["/bin", "/sbin", "/usr/bin", "/usr/sbin", "/usr/lib", "/usr/share"];
/// The variables that tell an interpreter where its modules are.
const MODULE_PATHS: [&str; 6] =
    ["CLASSPATH", "NODE_PATH", "PERL5LIB", "PYTHONPATH", "RUBYLIB", "R_LIBS"];
const CODE_ENDINGS: [&str; 15] = [
    "awk", "bash", "cjs", "class", "jar", "js", "mjs", "node", "pl", "pm", "py", "rb", "sed", "sh",
    "so",
];

/// A program, or the modules on one path.
#[derive(Clone, Serialize, Deserialize)]
pub struct Code {
    /// How a reason names it.
    pub name: String,
    pub digest: Digest,
    files: Arc<[(OsString, Stamp)]>,
}

/// A file's size and the time of its last change, which all machines of a cluster see alike.
type Stamp = (u64, i64, i64);

impl Code {
    /// A command does not get a private copy of these files, so an edit could have reached it.
    pub fn check_unchanged(&self) -> Result<()> {
        match self
            .files
            .iter()
            .find(|(path, stamp)| stamp_of(path.as_ref()).ok().as_ref() != Some(stamp))
        {
            None => Ok(()),
            Some((path, _)) => Err(Diagnostic::input("this file changed during the run")
                .at(path.display())
                .hint("run again")
                .into()),
        }
    }
}

fn stamp_of(path: &Path) -> Result<Stamp> {
    fs::metadata(path).map(|file| (file.len(), file.ctime(), file.ctime_nsec())).at(path)
}

/// By task id, for the tasks that have any.
pub fn of<'a>(
    plan: &Plan,
    tasks: impl Iterator<Item = &'a Task>,
    stamps: &Stamps,
    cache: &Path,
) -> Result<HashMap<String, Vec<Code>>> {
    let mut finder = Finder { stamps, cache, folders: HashMap::new(), known: HashMap::new() };
    let (mut found, mut scripts) = (HashMap::new(), HashMap::new());
    for task in tasks {
        let Action::Command(command) = &task.action else { continue };
        // A shell script that is an input is in the key already, but the programs that it names are not.
        let mut script = command.script.clone();
        for origin in task.origins() {
            if let Origin::Source(index) = origin
                && let Some((source, _)) = plan.sources.get_index(index)
                && let Location::Path(path) = &source.location
            {
                script.push('\n');
                script.push_str(scripts.entry(index).or_insert_with(|| shell_script(path)));
            }
        }
        if let code @ [_, ..] = finder.code_of(command, &script)?.as_slice() {
            found.insert(task.id.clone(), code.to_vec());
        }
    }
    Ok(found)
}

struct Finder<'a> {
    stamps: &'a Stamps,
    cache: &'a Path,
    /// For a value of `PATH`: the names in those of its folders that are not the system's.
    folders: HashMap<OsString, HashSet<OsString>>,
    /// For a program or a module path: its code, and the words of a script.
    known: HashMap<(String, OsString), (Code, BTreeSet<String>)>,
}

impl Finder<'_> {
    fn code_of(&mut self, command: &Command, script: &str) -> Result<Vec<Code>> {
        let search_path = |name: &str, inherited: Option<String>| {
            let declared = command.environment.get(name).cloned().flatten().or(inherited);
            assigned(script, name).chain(declared).collect::<Vec<_>>().join(":")
        };
        let inherited = env::var_os("PATH").map(|path| path.to_string_lossy().into_owned());
        let path = OsString::from(search_path("PATH", inherited));
        let values = command.values.values().chain(command.environment.values().flatten());
        let texts = values.map(String::as_str).chain([script]);
        let mut unread: Vec<String> = texts.flat_map(words).map(str::to_owned).collect();
        let mut found = BTreeMap::new();
        while let Some(word) = unread.pop() {
            let Some(program) = self.program(&word, &path) else { continue };
            // Only the file's name, since the word may come from a value of `env`.
            let name =
                format!("the program `{}`", program.file_name().unwrap_or_default().display());
            let key = (name, program.clone().into_os_string());
            let (code, words) = self.once(key.clone(), || read_program(&program))?;
            if found.insert(key, code.clone()).is_none() {
                unread.extend(words.iter().cloned());
            }
        }
        for variable in MODULE_PATHS {
            let value = &search_path(variable, None);
            if value.is_empty() {
                continue;
            }
            let (key, cache) =
                ((format!("a module on `{variable}`"), OsString::from(value)), self.cache);
            let (code, _) =
                self.once(key.clone(), || Ok((modules(variable, value, cache), BTreeSet::new())))?;
            found.insert(key, code.clone());
        }
        Ok(found.into_values().collect())
    }

    /// `list` gives the files by their names, and any words.
    fn once(
        &mut self,
        key: (String, OsString),
        list: impl FnOnce() -> Result<(Files, BTreeSet<String>)>,
    ) -> Result<&(Code, BTreeSet<String>)> {
        if !self.known.contains_key(&key) {
            let (listed, words) = list()?;
            let (mut files, mut contents) = (Vec::new(), Vec::new());
            for (name, path) in listed {
                files.push((path.clone().into_os_string(), stamp_of(&path)?));
                // What this user cannot read, the command cannot import.
                contents.push((name, self.stamps.hash(&path).ok().flatten()));
            }
            let code = Code {
                name: key.0.clone(),
                digest: Digest::of_json(&contents)?,
                files: files.into(),
            };
            self.known.insert(key.clone(), (code, words));
        }
        Ok(&self.known[&key])
    }

    /// The user's program that a word would start.
    fn program(&mut self, word: &str, path: &OsStr) -> Option<PathBuf> {
        let is_program = |file: &PathBuf| {
            fs::metadata(file).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
        };
        let program = if word.starts_with('/') {
            Some(PathBuf::from(word)).filter(is_program)?
        } else {
            let folders = || env::split_paths(path).filter(|folder| folder.is_absolute());
            let own = self.folders.entry(path.to_owned()).or_insert_with(|| {
                let entries = folders()
                    .filter(|folder| !is_installed(folder))
                    .flat_map(fs::read_dir)
                    .flatten()
                    .flatten();
                entries.map(|entry| entry.file_name()).collect()
            });
            own.get(OsStr::new(word))?;
            folders().map(|folder| folder.join(word)).find(is_program)?
        };
        let is_python = program
            .file_name()?
            .to_str()?
            .trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
            == "python";
        let real = program.canonicalize().ok()?;
        let is_own = !is_installed(program.parent()?) && !is_installed(real.parent()?);
        (is_own && (!is_python || is_script(&real))).then_some(program)
    }
}

type Files = Vec<(String, PathBuf)>;

/// A version manager's `shims` are the same whichever version they start.
fn is_installed(folder: &Path) -> bool {
    SYSTEM.iter().any(|system| folder.starts_with(system)) || folder.ends_with("shims")
}

fn is_script(path: &Path) -> bool {
    let mut start = [0; 2];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *b"#!"
}

/// Any word may be a program, as in `xargs tool`. One too many costs a rerun at worst.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "|&;<>()`'\"=,[]{}\\".contains(c))
        .filter(|word| !word.is_empty())
}

/// The values that a script gives a variable, as in `PATH=$HOME/tools:$PATH`.
fn assigned<'a>(script: &'a str, name: &'a str) -> impl Iterator<Item = String> {
    let words = script.split(|c: char| c.is_whitespace() || ";&|(".contains(c));
    words.filter_map(move |word| word.strip_prefix(name)?.strip_prefix('=')).map(|value| {
        let home = env::var("HOME").unwrap_or_default();
        let value = value.replace(['"', '\'', '{', '}'], "");
        value.replace("$HOME", &home).replace("~/", &format!("{home}/"))
    })
}

/// Empty for a file that is no text, or that cannot be read: that one may still run.
fn text_of(file: &Path) -> String {
    const MAX_SCRIPT_BYTES: u64 = 1 << 20;
    let mut bytes = Vec::new();
    let _ = File::open(file).and_then(|file| file.take(MAX_SCRIPT_BYTES).read_to_end(&mut bytes));
    if bytes.contains(&0) { String::new() } else { String::from_utf8_lossy(&bytes).into_owned() }
}

/// Empty for any other file.
fn shell_script(path: &Path) -> String {
    let is_named = path.extension().is_some_and(|ending| ending == "sh" || ending == "bash");
    let text =
        if path.is_file() && (is_named || is_script(path)) { text_of(path) } else { String::new() };
    let starts_shell =
        words(text.lines().next().unwrap_or_default()).any(|word| word.ends_with("sh"));
    if is_named || starts_shell { text } else { String::new() }
}

fn is_code(path: &Path) -> bool {
    path.extension().is_some_and(|ending| CODE_ENDINGS.iter().any(|code| ending == *code))
}

/// A program's files and, if it is a script, its words. A Python script has the modules that it
/// imports, and another one the code that it names below its own folder, as in `$here/common.sh`.
fn read_program(program: &Path) -> Result<(Files, BTreeSet<String>)> {
    let mut files = vec![(String::new(), program.to_owned())];
    let mut unread = vec![text_of(program)];
    let is_python = unread[0].lines().next().is_some_and(|first| first.contains("python"));
    if is_python {
        files.extend(python::imported_files(program)?);
    }
    let (real, mut all) = (program.canonicalize().at(program)?, BTreeSet::new());
    while let Some(text) = unread.pop() {
        for word in words(&text).filter(|word| all.insert((*word).to_owned()) && !is_python) {
            let Some((_, name)) = word.split_once('/') else { continue };
            let beside = real.with_file_name(name);
            if beside.is_file() && (is_code(&beside) || is_script(&beside)) {
                unread.push(shell_script(&beside));
                files.push((name.to_owned(), beside));
            }
        }
    }
    Ok((files, all))
}

/// A relative entry would start in the command's empty folder.
fn modules(variable: &str, value: &str, cache: &Path) -> Files {
    let mut files = Files::new();
    for (number, entry) in env::split_paths(value.trim_end_matches('*'))
        .filter(|entry| entry.is_absolute())
        .enumerate()
    {
        let is_wanted = |found: &walkdir::DirEntry| {
            let name = found.file_name().to_string_lossy();
            found.depth() == 0
                || !(name.starts_with('.') || is_litter(&name) || found.path() == cache)
        };
        let found = WalkDir::new(&entry)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_wanted)
            .flatten();
        let mut package: Option<PathBuf> = None;
        for found in found {
            let path = found.path();
            package = package.filter(|package| path.starts_with(package));
            if found.depth() > 0 && found.file_type().is_dir() && path.join("__init__.py").is_file()
            {
                package.get_or_insert_with(|| path.to_owned());
            }
            // A project's folder holds data and results too. A package's data belong to it.
            if found.file_type().is_file()
                && (is_code(path)
                    || found.depth() == 0
                    || package.is_some()
                    || variable == "R_LIBS")
            {
                files.push((
                    format!("{number}/{}", path.strip_prefix(&entry).unwrap_or(path).display()),
                    path.to_owned(),
                ));
            }
        }
    }
    files
}
