use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Digest, Durability, Result, Store,
    error::{At, if_found},
    record::{read_sealed, seal},
    store::lock,
};

const ROOTS: &str = "roots";

/// The named files that the store keeps for one of its users.
pub struct Project<'a> {
    store: &'a Store,
    pub(crate) folder: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Roots {
    pub owner: String,
    pub keys: BTreeSet<Digest>,
}

impl Store {
    /// The project of the file at `owner`, an absolute path.
    pub fn project(&self, owner: &Path) -> Project<'_> {
        let name = Digest::of(owner.as_os_str().as_encoded_bytes());
        Project { store: self, folder: self.root().join(format!("projects/{name:.32}")) }
    }

    pub fn projects(&self) -> Result<Vec<Project<'_>>> {
        let area = self.root().join("projects");
        Ok(names_in(&area)?
            .into_iter()
            .map(|name| Project { store: self, folder: area.join(name) })
            .collect())
    }
}

impl Project<'_> {
    /// The folder of its history. Clean-up removes old files there, but never the newest.
    pub const RUNS: &'static str = "runs";

    /// Hold this around a read, a change and a write.
    pub fn lock(&self) -> Result<File> {
        lock(&self.folder.join("lock"))
    }

    /// `None` if the file is missing or torn.
    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        read_sealed(&self.folder.join(name))
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.store.write(&self.folder.join(name), &seal(bytes), Durability::Lazy)
    }

    pub fn load<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Ok(self.read(name)?.map(|bytes| serde_json::from_slice(&bytes)).transpose()?)
    }

    pub fn save(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write(name, &serde_json::to_vec(value)?)
    }

    pub fn remove(&self, name: &str) -> Result<()> {
        let path = self.folder.join(name);
        if_found(fs::remove_file(&path)).map(drop).at(&path)
    }

    /// The names of the files in one of the project's folders, in no order.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        names_in(&self.folder.join(folder))
    }

    /// Says which records clean-up must keep. Those that it no longer must start to age now.
    pub fn keep(&self, owner: &Path, keys: BTreeSet<Digest>) -> Result<()> {
        for released in self.roots()?.keys.difference(&keys) {
            // At worst the record looks older than it is.
            let record = File::open(self.store.record_path(*released));
            let _ = record.and_then(|file| file.set_modified(SystemTime::now()));
        }
        self.save(ROOTS, &Roots { owner: owner.to_string_lossy().into_owned(), keys })
    }

    pub(crate) fn roots(&self) -> Result<Roots> {
        Ok(self.load(ROOTS)?.unwrap_or_default())
    }
}

fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = if_found(fs::read_dir(folder)).at(folder)?.into_iter().flatten();
    entries.map(|entry| Ok(entry.at(folder)?.file_name().to_string_lossy().into_owned())).collect()
}
