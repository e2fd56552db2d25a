//! Paths, archives, URLs, git repositories and hub models, each resolved to a [`Tree`].

mod archive;
mod git;
mod hub;
mod local;
mod mappings;
mod pins;
pub mod python;
mod stamps;
mod web;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

pub use archive::is_archive;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
pub use hub::MODEL_FILES;
pub use local::{links_in, stamps_of};
use pins::Pins;
use serde_json::json;
pub use stamps::{Stamp, Stamps};
use termflow_cache::{Digest, Durability, Links, Store};

use crate::{
    artifact::{Artifact, Entry, Tree, Whereabouts},
    error::{Diagnostic, Error, Result},
    urls::{public_name, without_secrets},
};

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Source {
    pub location: Location,
    /// A file must match one pattern of each list.
    pub globs: Vec<Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Location {
    Path(PathBuf),
    Url { url: String, sha256: Option<String> },
    Git { repository: String, local: Option<PathBuf>, rev: String, paths: Vec<String> },
    Hub { name: String, revision: Option<String> },
}

pub fn compile_globs(patterns: &[String]) -> Result<GlobSet, Diagnostic> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let glob =
            GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).build();
        set.add(glob.map_err(|error| {
            Diagnostic::input(error).hint("a glob has `*`, `**`, `?`, `[ab]` and `{a,b}`")
        })?);
    }
    set.build().map_err(Diagnostic::input)
}

/// Whether a name matches one pattern of each list.
pub fn matcher(globs: &[Vec<String>]) -> Result<impl Fn(&str) -> bool> {
    let sets =
        globs.iter().map(|patterns| compile_globs(patterns)).collect::<Result<Vec<_>, _>>()?;
    Ok(move |name: &str| sets.iter().all(|set| set.is_match(name)))
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Network {
    /// Leaves a source unresolved rather than download it.
    Off,
    IfMissing,
    /// Also moves the pins.
    Refresh,
}

pub struct Resolver<'a> {
    store: &'a Store,
    stamps: &'a Stamps,
    pins: Pins,
    network: Network,
    announce: &'a dyn Fn(String),
    /// The records that hold what was resolved so far.
    pub used: Vec<Digest>,
}

impl<'a> Resolver<'a> {
    /// `folder` is the pipeline's, where `termflow.lock` lies.
    pub fn new(
        store: &'a Store,
        stamps: &'a Stamps,
        folder: &Path,
        network: Network,
        announce: &'a dyn Fn(String),
    ) -> Self {
        Self { store, stamps, pins: Pins::in_folder(folder), network, announce, used: Vec::new() }
    }

    /// `None` if it needs a download and the network is off.
    pub fn resolve(&mut self, source: &Source) -> Result<Option<Artifact>> {
        let matches = matcher(&source.globs)?;
        let (store, announce) = (self.store, self.announce);
        let (tree, shown) = match &source.location {
            Location::Path(path) => (
                Some(local::snapshot(path, &matches, self.stamps, store.root())?),
                path.display().to_string(),
            ),
            Location::Url { url, sha256 } => {
                let shown = without_secrets(url);
                let name = shown.rsplit('/').find(|part| !part.is_empty()).unwrap_or("download");
                let fetch = |pin: Option<&str>| web::download(store, url, name, pin);
                (
                    self.remote(&public_name(url), sha256.clone(), json!(["url", name]), fetch)?,
                    shown,
                )
            }
            Location::Git { repository, local, rev, paths } => {
                let shown = without_secrets(repository);
                let from = local.as_deref().map_or(repository.as_ref(), Path::as_os_str);
                let fetch = |pin: Option<&str>| git::fetch(store, from, pin.unwrap_or(rev), paths);
                (
                    self.remote(
                        &format!("{shown}@{rev}"),
                        as_commit(rev),
                        json!(["git", paths]),
                        fetch,
                    )?,
                    shown,
                )
            }
            Location::Hub { name, revision } => {
                let revision = revision.as_deref().unwrap_or("main");
                let fetch = |pin: Option<&str>| hub::fetch(store, name, revision, pin, announce);
                (
                    self.remote(
                        &format!("{name}@{revision}"),
                        as_commit(revision),
                        json!(["hub", name]),
                        fetch,
                    )?,
                    name.clone(),
                )
            }
        };
        let Some(mut tree) = tree else { return Ok(None) };
        let unpacks = |file: &&Entry| file.fault.is_none() && is_archive(&file.name);
        if let Some(archive) = tree.as_file().filter(unpacks) {
            let key = Digest::of_json(&("archive", archive.object))?;
            tree = self.cached(key, || archive::unpack_entry(store, archive))?;
        }

        let shown: Arc<str> = shown.into();
        let place = |entry: Entry| match entry.whereabouts {
            Whereabouts::Disk(_) => entry,
            _ => Entry { whereabouts: Whereabouts::Unpacked(shown.clone()), ..entry },
        };
        // A folder that cannot be opened may hold files that match.
        let is_wanted = |entry: &Entry| entry.fault.is_some() || matches(&entry.name);
        let files: Vec<Entry> = tree.files.into_iter().filter(is_wanted).map(place).collect();
        if files.is_empty() && !source.globs.is_empty() {
            let message =
                format!("no file in `{shown}` matches `{}`", source.globs.concat().join("`, `"));
            return Err(Error::invalid(
                message,
                "`*` stays within one folder, and `**/*.txt` looks in all",
            ));
        }
        Ok(Some(Tree::new(files, tree.roots).into()))
    }

    /// A source whose content a pin fixes: `given` in the pipeline, or else `name`'s in the lock
    /// file. `fetch` gets the pin if there is one, and returns the pin of what it fetched.
    fn remote(
        &mut self,
        name: &str,
        given: Option<String>,
        kind: serde_json::Value,
        fetch: impl FnOnce(Option<&str>) -> Result<(String, Tree)>,
    ) -> Result<Option<Tree>> {
        let key = |pin: &str| Digest::of_json(&(&kind, pin));
        let pin = if given.is_some() || self.network == Network::Refresh {
            given
        } else {
            self.pins.get(name)?
        };
        let announce = self.announce;
        let fetch = |pin| {
            announce(format!("fetching {name}"));
            fetch(pin)
        };
        match pin {
            Some(pin) if self.network == Network::Off => Ok(self.store.get(key(&pin)?)?),
            Some(pin) => self.cached(key(&pin)?, || Ok(fetch(Some(&pin))?.1)).map(Some),
            None if self.network == Network::Off => Ok(None),
            None => {
                let (pin, tree) = fetch(None)?;
                let tree = self.cached(key(&pin)?, || Ok(tree))?;
                self.pins.set(self.store, name, &pin)?;
                Ok(Some(tree))
            }
        }
    }

    fn cached(&mut self, key: Digest, compute: impl FnOnce() -> Result<Tree>) -> Result<Tree> {
        self.used.push(key);
        if let Some(tree) = self.store.get(key)? {
            return Ok(tree);
        }
        let _claim = self.store.claim(key, || {
            (self.announce)("waiting for another run, which fetches the same source".to_owned())
        })?;
        if let Some(tree) = self.store.get(key)? {
            return Ok(tree);
        }
        let tree = compute()?;
        let links = Links {
            objects: tree.files.iter().map(|entry| entry.object).collect(),
            records: Vec::new(),
        };
        self.store.publish(key, &tree, &links, Durability::Lazy)?;
        Ok(tree)
    }
}

fn as_commit(rev: &str) -> Option<String> {
    (matches!(rev.len(), 40 | 64) && rev.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then(|| rev.to_lowercase())
}

/// Files that tools leave behind, which are never part of a source.
pub fn is_litter(name: &str) -> bool {
    const NAMES: [&str; 10] = [
        "__pycache__",
        ".git",
        ".DS_Store",
        "__MACOSX",
        "Thumbs.db",
        "desktop.ini",
        ".ipynb_checkpoints",
        ".mypy_cache",
        ".ruff_cache",
        ".pytest_cache",
    ];
    NAMES.contains(&name)
        || ["._", ".#", "~$", ".~lock."].iter().any(|start| name.starts_with(start))
        || name.ends_with('~')
        || (name.starts_with('.') && name.ends_with(".swp"))
}
