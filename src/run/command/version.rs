//! A command's `version`: another command, whose output is part of the key.

use std::{
    collections::HashMap,
    fs,
    io::Write,
    path::Path,
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

use termflow_cache::Store;

use super::shell;
use crate::{
    error::{Diagnostic, Result},
    pipeline::{Action, Command, Task},
    run::{
        masked::Masked,
        process::{Guards, timed_out},
        say,
    },
};

/// The variable that names the file for its standard output.
const OUTPUT: &str = "TERMFLOW_VERSION_OUTPUT";
/// After this long, the run says what it waits for.
const PATIENCE: Duration = Duration::from_secs(5);

/// A `version` command, with the variables that could change what it prints.
type Call = (String, Vec<(String, String)>);

/// What each task's `version` prints.
#[derive(Default)]
pub struct Versions(HashMap<Call, String>);

impl Versions {
    /// Tasks that share a command run it once, in `folder`.
    pub fn of<'a>(
        tasks: impl Iterator<Item = &'a Task>,
        folder: &Path,
        store: &Store,
        guards: &Guards,
    ) -> Result<Self> {
        let mut versions = HashMap::new();
        for task in tasks {
            if let Action::Command(command) = &task.action
                && let Some(call) = call(command).filter(|call| !versions.contains_key(call))
            {
                let printed =
                    run(task, command, &call, &Path::new(".").join(folder), store, guards)?;
                versions.insert(call, printed);
            }
        }
        Ok(Self(versions))
    }

    pub fn get(&self, command: &Command) -> Option<&String> {
        self.0.get(&call(command)?)
    }
}

fn call(command: &Command) -> Option<Call> {
    let script = command.version.as_ref()?;
    let passed =
        command.environment.iter().filter_map(|(name, value)| Some((name, value.as_ref()?)));
    let named = command.values.iter().filter(|(name, _)| script.contains(*name));
    Some((
        script.clone(),
        passed.chain(named).map(|(name, value)| (name.clone(), value.clone())).collect(),
    ))
}

fn run(
    task: &Task,
    command: &Command,
    (script, _): &Call,
    folder: &Path,
    store: &Store,
    guards: &Guards,
) -> Result<String> {
    let mut variables = shell::variables(command);
    variables.retain(|_, value| value.len() <= shell::MAX_VARIABLE_BYTES);
    let (output, errors) = (store.temporary_path()?, store.temporary_path()?);
    // The key has all of its output and then all of its errors, however they were interleaved.
    let script = format!("exec > \"${OUTPUT}\"; {script}");
    variables.insert(OUTPUT.into(), output.clone().into());
    let mut launch = shell::launch(&script, command, variables, folder, &errors)?;
    let secrets = std::mem::take(&mut launch.secrets);
    let mut process = guards.start(&launch)?;

    let (waiting, receiver) = mpsc::channel::<()>();
    let id = task.id.clone();
    std::thread::spawn(move || {
        if receiver.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
            say(format!("waiting for the `version` of {id}"));
        }
    });
    let mut watchdog = process
        .watch(task.resources.timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
    let ended = process.wait(&mut watchdog, "`version`", || {
        let late = timed_out(task);
        Diagnostic { message: format!("`version` {}", late.message), ..late }
    });
    drop(waiting);

    let printed = [&output, &errors].map(|path| fs::read(path).unwrap_or_default()).concat();
    let mut shown = Vec::new();
    let mut masked = Masked::new(&mut shown, &secrets);
    masked.write_all(&printed).and_then(|()| masked.finish()).map_err(Diagnostic::system)?;
    let text = String::from_utf8_lossy(&shown).trim().to_owned();
    ended.map(|()| text.clone()).map_err(|mut failure| {
        failure.message += &format!("{}{text}", if text.is_empty() { "" } else { ": " });
        failure.hint.get_or_insert(
            "it runs in the pipeline's folder, with the variables of the stage's command"
                .to_owned(),
        );
        failure.at(&task.id).into()
    })
}
