//! Runs a `run` stage's command in its scratch folder.

use std::{
    collections::{BTreeMap, HashMap},
    env,
    ffi::OsString,
    fs::{self, File},
    io::BufWriter,
    path::{Path, PathBuf},
    process::{self, Stdio},
};

use termflow_api::Table;
use termflow_cache::Store;
use termflow_table::{Format, read_parquet};

use super::{
    attempt::{Job, Produced},
    each,
    process::{SHELL, with_log},
    recipe::Artifacts,
};
use crate::{
    artifact::{Artifact, Entry, StoredTable, Tree},
    error::{At, Diagnostic, Result},
    pipeline::{Action, Command, Task, spec::OutputSpec},
};

/// The caller's variables that every command sees. They are not in its key.
const INHERITED: [&str; 5] = ["PATH", "HOME", "USER", "LD_LIBRARY_PATH", "VIRTUAL_ENV"];

/// The variables that name inputs and outputs.
pub type Paths = BTreeMap<String, OsString>;

/// Copies all inputs but the per-document one into the scratch folder.
pub fn receive(
    store: &Store,
    task: &Task,
    inputs: &mut Artifacts,
    scratch: &Path,
) -> Result<Paths> {
    let mut paths = Paths::new();
    for input in task.inputs.iter().filter(|input| !input.per_document) {
        let Some(artifact) = inputs.get_mut(&input.port) else { continue };
        let path = match &*artifact {
            Artifact::Table(table) => {
                let path = table_path(scratch, &input.port);
                table.write(
                    store,
                    Format::Parquet,
                    BufWriter::new(File::create(&path).at(&path)?),
                )?;
                path.into()
            }
            Artifact::Files(tree) => {
                let folder = input_folder(scratch, &input.port);
                let (path, copied) = (listed_paths(tree, &folder), tree.copy_to(store, &folder)?);
                *artifact = copied.into();
                path
            }
        };
        paths.insert(input.port.clone(), path);
    }
    Ok(paths)
}

pub fn table_path(scratch: &Path, port: &str) -> PathBuf {
    scratch.join(format!("{port}.parquet"))
}

pub fn input_folder(scratch: &Path, port: &str) -> PathBuf {
    scratch.join(format!("{port}.in"))
}

/// One path a line.
pub fn listed_paths(tree: &Tree, folder: &Path) -> OsString {
    let path = |root: &String| {
        if root.is_empty() { folder.to_owned() } else { folder.join(root) }.into_os_string()
    };
    tree.roots.iter().map(path).collect::<Vec<_>>().join("\n".as_ref())
}

pub fn execute(job: &Job, command: &Command, paths: Paths) -> Result<Produced> {
    if let Some((port, input)) = job.per_document() {
        return each::execute(job, command, paths, port, input);
    }
    let mut outputs = Artifacts::new();
    for (name, written) in call(job, command, paths)? {
        let artifact = match written {
            Written::Table(table) => StoredTable::store(job.store, &table)?.into(),
            Written::Files(tree) => tree.into(),
        };
        outputs.insert(name, artifact);
    }
    Ok(Produced { outputs, ..Produced::default() })
}

pub enum Written {
    Table(Table),
    /// Already in the store.
    Files(Tree),
}

pub fn call(job: &Job, command: &Command, mut paths: Paths) -> Result<BTreeMap<String, Written>> {
    let output_path = |name: &str, spec| {
        if spec == OutputSpec::Table {
            table_path(job.scratch, name)
        } else {
            job.scratch.join(format!("{name}.out"))
        }
    };
    for (name, &spec) in &command.outputs {
        let path = output_path(name, spec);
        if spec == OutputSpec::Dir {
            fs::create_dir(&path).at(&path)?;
        }
        paths.insert(name.clone(), path.into());
    }
    let mut shell = shell(&command.script, command, job.scratch);
    shell
        .env("TMPDIR", job.scratch)
        .envs(job.share.variables())
        .envs(declared(command))
        .envs(paths);
    let (log, log_path) = (job.claim.create_log()?, job.claim.log_path());
    shell.stdout(log.try_clone().at(log_path)?).stderr(log);
    let mut process = job.host.groups.start(shell)?;
    let mut watchdog = process.watch(job.deadline);
    let ended = process.wait(job, &mut watchdog, "the command");
    ended.map_err(|failure| with_log(failure, log_path))?;
    if fs::metadata(log_path).is_ok_and(|log| log.len() == 0) {
        fs::remove_file(log_path).at(log_path)?;
    }

    let store = job.store;
    let collect = |(name, &spec): (&String, &OutputSpec)| {
        let path = output_path(name, spec);
        if if spec == OutputSpec::Dir { !path.is_dir() } else { !path.is_file() } {
            let failure =
                Diagnostic::system(format!("the command did not write its output `{name}`"));
            return Err(with_log(failure.hint(format!("write it to \"${name}\"")), log_path).into());
        }
        let written = match spec {
            OutputSpec::File => {
                Written::Files(Tree::file(Entry::store_file(store, &path, name.clone())?))
            }
            OutputSpec::Dir => Written::Files(Tree::store_folder(store, &path)?),
            OutputSpec::Table => {
                Written::Table(read_parquet(fs::read(&path).at(&path)?).map_err(|error| {
                    let hint = error.hint.clone().unwrap_or_else(|| {
                        "a `table` is written as Parquet; declare anything else as a `file`"
                            .to_owned()
                    });
                    error.at(format!("output `{name}`")).hint(hint)
                })?)
            }
        };
        Ok((name.clone(), written))
    };
    command.outputs.iter().map(collect).collect()
}

/// With `-e`, a line that fails is not hidden by a later one that succeeds.
fn shell(script: &str, command: &Command, folder: &Path) -> process::Command {
    let mut shell = process::Command::new(SHELL);
    shell.args(["-ec", script]).current_dir(folder).stdin(Stdio::null()).env_clear();
    shell.envs(INHERITED.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    shell.env("LANG", "C.UTF-8").envs(declared(command));
    shell
}

fn declared(command: &Command) -> impl Iterator<Item = (&String, &String)> {
    command
        .environment
        .iter()
        .filter_map(|(name, value)| Some((name, value.as_ref()?)))
        .chain(&command.values)
}

/// What each task's `version` command prints. Tasks that share one run it once.
pub fn versions<'a>(
    tasks: impl Iterator<Item = &'a Task>,
    folder: &Path,
) -> Result<HashMap<VersionCall, String>> {
    let mut versions = HashMap::new();
    for task in tasks {
        let Action::Command(command) = &task.action else { continue };
        let Some(call) = version_call(command).filter(|call| !versions.contains_key(call)) else {
            continue;
        };
        let output =
            shell(&call.0, command, &Path::new(".").join(folder)).output().at(SHELL.as_ref())?;
        let text =
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).trim().to_owned();
        if !output.status.success() {
            let failure =
                Diagnostic::input(format!("`version` ended with {}: {text}", output.status))
                    .at(&task.id);
            return Err(failure
                .hint("it runs in the pipeline's folder, with the variables of the stage's command")
                .into());
        }
        versions.insert(call, text);
    }
    Ok(versions)
}

/// A `version` command, with the variables that could change what it prints.
pub type VersionCall = (String, Vec<(String, String)>);

pub fn version_call(command: &Command) -> Option<VersionCall> {
    let script = command.version.as_ref()?;
    let matters = |name: &String| command.environment.contains_key(name) || script.contains(name);
    let variables = declared(command)
        .filter(|(name, _)| matters(name))
        .map(|(name, value)| (name.clone(), value.clone()));
    Some((script.clone(), variables.collect()))
}
