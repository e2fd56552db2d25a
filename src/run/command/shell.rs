//! The shell that runs a command's script, and the variables that it gets.

use std::{
    collections::BTreeMap,
    env,
    ffi::{OsStr, OsString},
    fs,
    os::unix::ffi::OsStrExt,
    path::Path,
};

use crate::{
    error::{At, Result},
    pipeline::Command,
    run::guard::Launch,
};

/// The caller's variables that every command sees. They are not in its key.
const INHERITED: [&str; 5] = ["PATH", "HOME", "USER", "LD_LIBRARY_PATH", "VIRTUAL_ENV"];

/// Linux takes no variable of over 128 KiB, its name included.
pub const MAX_VARIABLE_BYTES: usize = (128 << 10) - 256;

pub type Variables = BTreeMap<OsString, OsString>;

/// Those that do not depend on where and when the command runs.
pub fn variables(command: &Command) -> Variables {
    let inherited = INHERITED.iter().filter_map(|name| Some((name.into(), env::var_os(name)?)));
    let mut variables: Variables = inherited.collect();
    variables.insert("LANG".into(), "C.UTF-8".into());
    // Python takes a module for unchanged if its size and the second of its last edit are.
    if command.environment.contains_key("PYTHONPATH") {
        variables.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
    }
    variables.extend(declared(command));
    variables
}

pub fn declared(command: &Command) -> impl Iterator<Item = (OsString, OsString)> {
    let passed = command.environment.iter().chain(&command.secrets);
    let set = passed.filter_map(|(name, value)| Some((name, value.as_ref()?)));
    set.chain(&command.values).map(|(name, value)| (name.into(), value.into()))
}

/// A line that fails is not hidden by a later one that succeeds, nor a program by the next in its
/// pipe. Files that this needs go into `scratch`.
pub fn launch(
    script: &str,
    command: &Command,
    mut variables: Variables,
    scratch: &Path,
    log: &Path,
) -> Result<Launch> {
    let mut prelude = String::new();
    for (name, value) in
        variables.extract_if(.., |_, value| value.len() > MAX_VARIABLE_BYTES).collect::<Vec<_>>()
    {
        // The shell can still hold it. A program's arguments may take a quarter of its stack, and
        // at most 6 MiB.
        let file = scratch.join(format!("{}.value", name.display()));
        fs::write(&file, value.as_bytes()).at(&file)?;
        prelude += &format!(
            "{0}=$(cat {0}.value); ulimit -S -s 32768 2> /dev/null || :; ",
            name.display()
        );
    }
    let script = prelude + script;
    let (program, arguments): (_, &[&str]) = if script.replace("||", "").contains('|') {
        (
            "bash",
            &[
                "--norc",
                "-c",
                r#"eval "$2"; eval "$_termflow_script""#,
                "sh",
                &script,
                include_str!("pipes.bash"),
            ],
        )
    } else {
        ("sh", &["-ec", &script])
    };
    Ok(Launch {
        program: Path::new("/bin").join(program).into(),
        arguments: arguments.iter().map(|word| OsStr::new(word).to_owned()).collect(),
        variables: variables.into_iter().collect(),
        folder: Some(scratch.into()),
        log: log.into(),
        secrets: command.secrets.values().flatten().cloned().collect(),
        converses: false,
    })
}
