//! Runs a `run` stage's command in its scratch folder.

mod each;
pub mod programs;
mod shell;
pub mod version;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, File},
    io::BufWriter,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use termflow_api::Table;
use termflow_cache::Store;
use termflow_table::{Format, read_parquet};

use super::{
    attempt::{Job, Produced},
    process::with_log,
    recipe::Artifacts,
};
use crate::{
    artifact::{Artifact, Entry, StoredTable, Tree},
    error::{At, Diagnostic, Result},
    pipeline::{Command, Shape, Task, spec::OutputSpec},
};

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
                let (path, copied) =
                    (listed_paths(tree, &folder, scratch), tree.copy_to(store, &folder)?);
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

/// One path a line. In a list too long for a variable they start at `scratch`, where the command
/// does, so that 100,000 of them fit among a program's arguments.
pub fn listed_paths(tree: &Tree, folder: &Path, scratch: &Path) -> OsString {
    let listed = |folder: &Path| {
        let path = |root: &String| {
            if root.is_empty() { folder.to_owned() } else { folder.join(root) }.into_os_string()
        };
        tree.roots.iter().map(path).collect::<Vec<_>>().join::<&std::ffi::OsStr>("\n".as_ref())
    };
    let absolute = listed(folder);
    if absolute.len() <= shell::MAX_VARIABLE_BYTES {
        absolute
    } else {
        listed(folder.strip_prefix(scratch).unwrap_or(folder))
    }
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
    let mut variables = shell::variables(command);
    variables.insert("TMPDIR".into(), job.scratch.into());
    variables
        .extend(job.share.variables().into_iter().map(|(name, value)| (name.into(), value.into())));
    // Any program can read a list from its file, however long it is.
    for input in job.task.inputs.iter().filter(|input| input.shape == Shape::Files) {
        let (file, listed) = (
            job.scratch.join(format!("{}.list", input.port)),
            paths.get(&input.port).cloned().unwrap_or_default(),
        );
        fs::write(&file, [listed.as_bytes(), b"\n"].concat()).at(&file)?;
        variables.insert(format!("{}_list", input.port).into(), file.into());
    }
    for (name, &spec) in &command.outputs {
        let path = output_path(name, spec);
        if spec == OutputSpec::Dir {
            fs::create_dir(&path).at(&path)?;
        }
        paths.insert(name.clone(), path.into());
    }
    variables.extend(shell::declared(command));
    variables.extend(paths.into_iter().map(|(name, path)| (name.into(), path)));
    let (_, log_path) = (job.claim.create_log()?, job.claim.log_path());
    let mut process = job.host.guards.start(&shell::launch(
        &command.script,
        command,
        variables,
        job.scratch,
        log_path,
    )?)?;
    let mut watchdog = process.watch(job.deadline);
    let ended = process.wait(&mut watchdog, "the command", || job.timed_out());
    ended.map_err(|failure| with_log(failure, log_path))?;
    job.code.iter().try_for_each(programs::Code::check_unchanged)?;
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
