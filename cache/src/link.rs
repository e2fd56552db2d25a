//! Large files enter and leave the store without a copy, for callers that never write to them.

use std::{
    collections::{HashMap, HashSet},
    fs::{self, File, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
    sync::{Condvar, Mutex, PoisonError},
};

use crate::{
    Digest, Object, Result, Store,
    error::{At, if_found},
    hash_file,
    store::{locked, with_parent},
};

/// A file under any of its names, until it is written to.
#[derive(PartialEq, Eq, Hash)]
struct Inode {
    device: u64,
    number: u64,
    size: u64,
    modified: (i64, i64),
}

impl From<&Metadata> for Inode {
    fn from(file: &Metadata) -> Self {
        let modified = (file.mtime(), file.mtime_nsec());
        Self { device: file.dev(), number: file.ino(), size: file.len(), modified }
    }
}

/// The stored files that this process has hashed, so that it hashes each once.
#[derive(Default)]
pub(crate) struct Hashed {
    files: Mutex<HashMap<Inode, Object>>,
    busy: Mutex<HashSet<Digest>>,
    released: Condvar,
}

pub(crate) struct Turn<'a>(&'a Hashed, Digest);

impl Hashed {
    /// Threads that want the same object wait for the first, and find its work done.
    pub fn turn(&self, object: Object) -> Turn<'_> {
        let free =
            self.released.wait_while(locked(&self.busy), |busy| busy.contains(&object.digest));
        free.unwrap_or_else(PoisonError::into_inner).insert(object.digest);
        Turn(self, object.digest)
    }

    fn get(&self, file: &Metadata) -> Option<Object> {
        locked(&self.files).get(&file.into()).copied()
    }

    pub fn hash(&self, path: &Path) -> Result<Object> {
        let file = File::open(path).at(path)?;
        let inode = Inode::from(&file.metadata().at(path)?);
        let object = hash_file(&file).at(path)?;
        locked(&self.files).insert(inode, object);
        Ok(object)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        locked(&self.0.busy).remove(&self.1);
        self.0.released.notify_all();
    }
}

impl Store {
    /// Gives the object a second name, through which nothing may write. Where the file system has
    /// no hard links, it is a copy.
    pub fn link_to(&self, object: Object, destination: &Path) -> Result<()> {
        let path = self.locate(object)?;
        if with_parent(destination, || fs::hard_link(&path, destination)).is_err() {
            // NFS may report a link that it did make as a failure, and the copy would go through it.
            if_found(fs::remove_file(destination)).at(destination)?;
            return self.copy_to(object, destination);
        }
        let _turn = self.hashed.turn(object);
        let known = self.hashed.get(&fs::metadata(destination).at(destination)?);
        if known == Some(object) || self.hashed.hash(destination)? == object {
            Ok(())
        } else {
            Err(self.discard(object))
        }
    }

    /// Stores a file in a folder from [`Store::temporary_path`], which it may then have left.
    pub fn take_file(&self, path: &Path) -> Result<Object> {
        let file = fs::symlink_metadata(path).at(path)?;
        let is_stored_as = |object: &Object| {
            let stored = fs::metadata(self.object_path(object.digest));
            stored.is_ok_and(|stored| Inode::from(&stored) == Inode::from(&file))
        };
        if let Some(object) = self.hashed.get(&file).filter(is_stored_as) {
            return Ok(object);
        }
        // Somebody could write through another name, and objects have no mode of their own.
        if !file.is_file() || file.nlink() > 1 || file.mode() & 0o111 != 0 {
            return self.put_stream(File::open(path).at(path)?);
        }
        let object = self.hashed.hash(path)?;
        self.admit(path, object).map(|()| object)
    }

    /// Stores a copy of a user's file, unless the content that it was `expected` to have is there
    /// already. `None` if the file has gone.
    pub fn import(&self, path: &Path, expected: Object) -> Result<Option<Object>> {
        let _turn = self.hashed.turn(expected);
        if self.contains(expected) {
            return Ok(Some(expected));
        }
        let Some(mut file) = if_found(File::open(path)).at(path)? else { return Ok(None) };
        let draft = self.temporary_path()?;
        // Between files this stays in the kernel, and shares blocks where the file system can.
        File::create_new(&draft).and_then(|mut copy| io::copy(&mut file, &mut copy)).at(&draft)?;
        let object = self.hashed.hash(&draft)?;
        self.admit(&draft, object).map(|()| Some(object))
    }
}
