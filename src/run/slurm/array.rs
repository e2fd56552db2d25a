//! A job array's folder in the cache, through which the engine and its jobs talk. The folder has
//! the array's name, so a run that starts later finds the jobs, whenever the first was killed.
//!
//! `tasks` lists what each job computes. Job N reads `N.ticket`, writes `N.verdict` and removes its
//! ticket. A run that waits for one of the jobs holds `lock` shared.

use std::{
    fs::{self, File},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use termflow_cache::{Digest, Store};

use super::ticket::{Ticket, Verdict};
use crate::error::{At, Diagnostic, Result};

const AREA: &str = "jobs";

pub struct Array {
    pub name: String,
    pub folder: PathBuf,
    /// Each job's [`Ticket::name`].
    pub tasks: Vec<Digest>,
    lock: File,
}

impl Array {
    pub fn create(store: &Store, tickets: &[&Ticket]) -> Result<Self> {
        let draft = store.temporary_path()?;
        // A ticket holds the values of a command's `env`.
        fs::DirBuilder::new().mode(0o700).create(&draft).at(&draft)?;
        let tasks: Vec<Digest> = tickets.iter().map(|ticket| ticket.name).collect();
        write(&draft.join("tasks"), &tasks)?;
        for (index, ticket) in tickets.iter().enumerate() {
            write(&draft.join(format!("{index}.ticket")), ticket)?;
        }
        // Paths reach the job as arguments, so nothing needs quoting.
        fs::write(draft.join("script"), "#!/bin/sh\nexec \"$@\"\n").at(&draft)?;
        let lock = File::create_new(draft.join("lock")).at(&draft)?;
        lock.lock_shared().at(&draft)?;

        // The draft's path is random, and never used twice.
        let name = format!("termflow-{:.12}", Digest::of(draft.as_os_str().as_encoded_bytes()));
        let folder = store.root().join(AREA).join(&name);
        for area in [AREA, "logs"].map(|area| store.root().join(area)) {
            fs::create_dir_all(&area).at(&area)?;
        }
        fs::rename(&draft, &folder).at(&folder)?;
        Ok(Self { name, folder, tasks, lock })
    }

    /// Those that can be read: another user's cannot, nor one that is being removed.
    pub fn all(store: &Store) -> impl Iterator<Item = Self> {
        let open = |folder: PathBuf| {
            let lock = File::options().read(true).write(true).open(folder.join("lock")).ok()?;
            lock.try_lock_shared().ok()?;
            let tasks = read(&folder.join("tasks")).ok()?;
            Some(Self { name: folder.file_name()?.to_str()?.to_owned(), folder, tasks, lock })
        };
        let entries = fs::read_dir(store.root().join(AREA)).into_iter().flatten().flatten();
        entries.filter_map(move |entry| open(entry.path()))
    }

    pub fn script(&self) -> PathBuf {
        self.folder.join("script")
    }

    /// A job's output, from the store's root.
    pub fn log(&self, index: impl std::fmt::Display) -> String {
        format!("logs/{}-{index}.log", self.name)
    }

    /// Listing the folder, unlike looking for each name, gets past NFS's cache of missing files.
    fn indexes(&self, extension: &str) -> Vec<usize> {
        let index =
            |entry: fs::DirEntry| entry.file_name().to_str()?.strip_suffix(extension)?.parse().ok();
        fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(index).collect()
    }

    /// The jobs that are not known to have ended.
    pub fn unfinished(&self) -> Vec<usize> {
        self.indexes(".ticket")
    }

    pub fn verdicts(&self, wanted: impl Fn(&usize) -> bool) -> Vec<(usize, Verdict)> {
        let verdict =
            |index| Some((index, read(&self.folder.join(format!("{index}.verdict"))).ok()?));
        self.indexes(".verdict").into_iter().filter(wanted).filter_map(verdict).collect()
    }

    pub fn note_ended(&self, index: usize) {
        // The job may have removed it.
        let _ = fs::remove_file(self.folder.join(format!("{index}.ticket")));
    }

    /// Whether no other run waits for its jobs. If one does, this run no longer counts as waiting.
    pub fn is_ours_alone(&self) -> bool {
        self.lock.unlock().is_ok() && self.lock.try_lock().is_ok()
    }

    /// What this leaves, a later run removes.
    pub fn remove_unless_awaited(self) {
        if self.is_ours_alone() {
            // Nobody joins an array without this file, and NFS removes no folder with an open one.
            let _ = fs::remove_file(self.folder.join("tasks"));
            drop(self.lock);
            let _ = fs::remove_dir_all(&self.folder);
        }
    }
}

/// A job's side: reads its ticket, and leaves the verdict that `judge` gives.
pub fn serve(
    store: &Store,
    folder: &Path,
    index: usize,
    judge: impl FnOnce(Ticket) -> Verdict,
) -> Result<Verdict> {
    let ticket = folder.join(format!("{index}.ticket"));
    let (verdict, draft) = (judge(read(&ticket)?), store.temporary_path()?);
    write(&draft, &verdict)?;
    fs::rename(&draft, ticket.with_extension("verdict")).at(folder)?;
    // The engine may have removed it.
    let _ = fs::remove_file(ticket);
    Ok(verdict)
}

fn write(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    fs::write(path, serde_json::to_vec(value).map_err(Diagnostic::system)?).at(path)
}

fn read<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T> {
    let value = serde_json::from_slice(&fs::read(path).at(path)?);
    Ok(value.map_err(|error| Diagnostic::system(error).at(path.display()))?)
}
