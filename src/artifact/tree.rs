use std::{
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize};
use termflow_api::SourceFile;
use termflow_cache::{Digest, Object, Store, copy_hashed};
use walkdir::WalkDir;

use crate::error::{At, Diagnostic, Error, Result};

/// Named files: a single file, a folder, or a list of those.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tree {
    /// In the order of their names.
    pub files: Vec<Entry>,
    /// The paths that a command's variable lists. A whole folder is `""`.
    pub roots: Vec<String>,
    /// Marks the record of a hub's model: the one kind of source that a shared cache may hold.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub from_hub: bool,
    #[serde(skip)]
    digest: OnceLock<Digest>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub name: String,
    pub object: Object,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub executable: bool,
    /// Why a user's file could not be opened. Its object is then empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    #[serde(skip)]
    pub whereabouts: Whereabouts,
}

#[derive(Debug, Clone, Default)]
pub enum Whereabouts {
    #[default]
    Store,
    /// In the store, from the archive, repository or model of this name.
    Unpacked(Arc<str>),
    /// A user's file, which may have changed since it was hashed.
    Disk(PathBuf),
}

/// A result without the file would pass for the whole source's.
pub fn has_gone(path: &Path) -> Error {
    let error = Diagnostic::input("this file went away during the run").at(path.display());
    error.hint("run again once the source is as it should be").into()
}

impl Tree {
    pub fn new(mut files: Vec<Entry>, roots: Vec<String>) -> Self {
        files.sort_by(|a, b| a.name.cmp(&b.name));
        Self { files, roots, from_hub: false, digest: OnceLock::new() }
    }

    pub fn folder(files: Vec<Entry>) -> Self {
        Self::new(files, vec![String::new()])
    }

    pub fn file(entry: Entry) -> Self {
        let roots = vec![entry.name.clone()];
        Self::new(vec![entry], roots)
    }

    /// Stores a copy of everything below `folder`.
    pub fn store_folder(store: &Store, folder: &Path) -> Result<Self> {
        Self::of_folder(folder, |path, name| Entry::store_file(store, path, name))
    }

    /// As [`Tree::store_folder`], but files that lie in `scratch` are moved, so nothing may still
    /// write to them.
    pub fn take_folder(store: &Store, folder: &Path, scratch: &Path) -> Result<Self> {
        let scratch = scratch.canonicalize().at(scratch)?;
        Self::of_folder(folder, |path, name| {
            if !path.canonicalize().at(path)?.starts_with(&scratch) {
                return Entry::store_file(store, path, name);
            }
            let mode = fs::metadata(path).at(path)?.permissions().mode();
            Ok(Entry::stored(name, store.take_file(path)?, mode))
        })
    }

    fn of_folder(folder: &Path, entry: impl Fn(&Path, String) -> Result<Entry>) -> Result<Self> {
        let found = WalkDir::new(folder).follow_links(true).into_iter();
        let mut found = found.collect::<Result<Vec<_>, _>>().map_err(Diagnostic::system)?;
        found.retain(|found| found.file_type().is_file());
        // A link is read before its target is moved.
        found.sort_by_key(|found| !found.path_is_symlink());
        let entries =
            found.iter().map(|file| entry(file.path(), Self::name_of(file.path(), folder)?));
        Ok(Self::folder(entries.collect::<Result<_>>()?))
    }

    /// The name of a file below `folder`.
    pub fn name_of(path: &Path, folder: &Path) -> Result<String> {
        let name = path.strip_prefix(folder).ok().and_then(Path::to_str).map(str::to_owned);
        Ok(name.ok_or_else(|| {
            Diagnostic::input("this name is not UTF-8").at(path.display()).hint("rename the file")
        })?)
    }

    /// The file, if the tree stands for a single one.
    pub fn as_file(&self) -> Option<&Entry> {
        let [root] = self.roots.as_slice() else { return None };
        // A gathered list of one is still a list, and its file lies in a folder.
        self.files.iter().find(|entry| entry.name == *root && !root.contains('/'))
    }

    pub fn with_files(&self, files: Vec<Entry>) -> Self {
        Self::new(files, self.roots.clone())
    }

    pub fn digest(&self) -> Result<Digest> {
        if let Some(digest) = self.digest.get() {
            return Ok(*digest);
        }
        let digest = Digest::of_json(self)?;
        Ok(*self.digest.get_or_init(|| digest))
    }

    /// Copies the files into `folder`, and describes what was really copied.
    pub fn copy_to(&self, store: &Store, folder: &Path) -> Result<Self> {
        let mut copied = Vec::new();
        for entry in &self.files {
            copied.push(entry.copy_to(store, &folder.join(&entry.name))?);
        }
        if copied.is_empty() {
            fs::create_dir_all(folder).at(folder)?;
        }
        Ok(self.with_files(copied))
    }

    /// The same tree with a user's files copied into the store, as they really were.
    pub fn import(&self, store: &Store) -> Result<Self> {
        let mut files = Vec::new();
        for entry in &self.files {
            let object = match &entry.whereabouts {
                _ if entry.fault.is_some() => store.put(&[])?,
                Whereabouts::Disk(path) => {
                    store.import(path, entry.object)?.ok_or_else(|| has_gone(path))?
                }
                _ => entry.object,
            };
            let whereabouts = Whereabouts::Store;
            files.push(Entry { object, whereabouts, ..entry.clone() });
        }
        Ok(self.with_files(files))
    }

    /// As [`Tree::copy_to`], by hard links into the store: only for a reader that never writes.
    pub fn link_to(&self, store: &Store, folder: &Path) -> Result<Self> {
        self.files.iter().try_for_each(Entry::refuse_fault)?;
        fs::create_dir_all(folder).at(folder)?;
        let stored = self.import(store)?;
        for entry in &stored.files {
            store.link_to(entry.object, &folder.join(&entry.name))?;
        }
        Ok(stored)
    }
}

impl Entry {
    pub fn stored(name: String, object: Object, mode: u32) -> Self {
        let executable = mode & 0o100 != 0;
        Self { name, object, executable, fault: None, whereabouts: Whereabouts::Store }
    }

    pub fn unopened(name: String, path: PathBuf, fault: String) -> Self {
        let empty = Self::stored(name, Object::of(&[]), 0);
        Self { fault: Some(fault), whereabouts: Whereabouts::Disk(path), ..empty }
    }

    pub fn refuse_fault(&self) -> Result<()> {
        let Some(fault) = &self.fault else { return Ok(()) };
        let hint = "fix or remove it, or leave it out with `glob`";
        Err(Diagnostic::input(fault).at(self.shown()).hint(hint).into())
    }

    pub fn store_file(store: &Store, path: &Path, name: String) -> Result<Self> {
        let file = File::open(path).at(path)?;
        let mode = file.metadata().at(path)?.permissions().mode();
        Ok(Self::stored(name, store.put_stream(file)?, mode))
    }

    /// How messages name it.
    pub fn shown(&self) -> String {
        match &self.whereabouts {
            Whereabouts::Store => self.name.clone(),
            Whereabouts::Unpacked(source) => format!("{source}/{}", self.name),
            Whereabouts::Disk(path) => path.display().to_string(),
        }
    }

    /// The content, with an entry for what was really read.
    pub fn load(&self, store: &Store) -> Result<(Entry, SourceFile)> {
        let (object, bytes) = match &self.whereabouts {
            _ if self.fault.is_some() => (self.object, Vec::new()),
            Whereabouts::Disk(path) => match fs::read(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    return Err(has_gone(path));
                }
                bytes => bytes.map(|bytes| (Object::of(&bytes), bytes)).at(path)?,
            },
            _ => (self.object, store.read(self.object)?),
        };
        Ok((
            Self { object, ..self.clone() },
            SourceFile {
                name: self.name.clone(),
                shown: self.shown(),
                bytes,
                fault: self.fault.clone(),
            },
        ))
    }

    /// As [`Entry::load`], into a new file.
    pub fn copy_to(&self, store: &Store, destination: &Path) -> Result<Entry> {
        self.refuse_fault()?;
        let object = match &self.whereabouts {
            Whereabouts::Disk(path) => {
                let file = match File::open(path) {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => {
                        return Err(has_gone(path));
                    }
                    file => file.at(path)?,
                };
                destination.parent().map_or(Ok(()), fs::create_dir_all).at(destination)?;
                File::create(destination)
                    .and_then(|copy| copy_hashed(file, copy))
                    .at(destination)?
            }
            _ => store.copy_to(self.object, destination).map(|()| self.object)?,
        };
        if self.executable {
            fs::set_permissions(destination, fs::Permissions::from_mode(0o755)).at(destination)?;
        }
        Ok(Self { object, ..self.clone() })
    }
}
