use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::PathBuf,
};

use crate::{
    Digest, Result, Store,
    error::At,
    nfs,
    store::{acquired, open_lock, remove_folder, with_parent},
};

/// The sole right, among all threads and processes, to compute one key.
pub struct Claim {
    path: PathBuf,
    log: PathBuf,
    _lock: File,
}

impl Store {
    /// Blocks until nobody else computes `key`, calling `waiting` first if somebody does.
    pub fn claim(&self, key: Digest, waiting: impl FnOnce()) -> Result<Claim> {
        let path = self.root().join(format!("work/{key}.lock"));
        let mut waiting = Some(waiting);
        loop {
            let file = open_lock(&path)?;
            let mut lock = || {
                if !acquired(file.try_lock())? {
                    waiting.take().into_iter().for_each(|waiting| waiting());
                    file.lock()?;
                }
                file.metadata()
            };
            let locked = match lock() {
                Err(error) if error.kind() == io::ErrorKind::StaleNetworkFileHandle => continue,
                locked => locked.at(&path)?.ino(),
            };
            // The last holder unlinks the file, and a lock on an unlinked file excludes nobody.
            nfs::look_again(&path);
            if fs::metadata(&path).is_ok_and(|current| current.ino() == locked) {
                self.look_again(key);
                return Ok(Claim {
                    path,
                    log: self.root().join(format!("logs/{key}.log")),
                    _lock: file,
                });
            }
        }
    }
}

impl Claim {
    /// A folder, not yet created, that a later claim of the same key finds as it was left.
    pub fn checkpoints(&self) -> PathBuf {
        self.path.with_extension("")
    }

    pub fn clear_checkpoints(&self) {
        remove_folder(&self.checkpoints());
    }

    pub fn log_path(&self) -> &std::path::Path {
        &self.log
    }

    /// Starts the key's log anew.
    pub fn create_log(&self) -> Result<File> {
        with_parent(&self.log, || File::create(&self.log))
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // A leftover lock file is harmless.
        let _ = fs::remove_file(&self.path);
    }
}
