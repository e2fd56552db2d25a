use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use crate::{
    Digest, Durability, Error, Result, Store, copy_hashed,
    error::{At, if_found},
    nfs,
    store::with_parent,
};

/// Some bytes, by their digest and length.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Object {
    pub digest: Digest,
    pub size: u64,
}

impl Object {
    pub fn of(bytes: &[u8]) -> Self {
        Self { digest: Digest::of(bytes), size: bytes.len() as u64 }
    }
}

impl Store {
    pub(crate) fn object_path(&self, digest: Digest) -> PathBuf {
        self.sharded("objects", digest)
    }

    /// Whether the object is there with the right size. Its content is checked when it is read.
    pub fn contains(&self, object: Object) -> bool {
        fs::metadata(self.object_path(object.digest)).is_ok_and(|found| found.len() == object.size)
    }

    pub fn put(&self, bytes: &[u8]) -> Result<Object> {
        let object = Object::of(bytes);
        if !self.contains(object) {
            self.write(&self.object_path(object.digest), bytes, Durability::Lazy)?;
        }
        Ok(object)
    }

    /// Stores a copy of a stream, so that whoever still holds the original cannot change the object.
    pub fn put_stream(&self, from: impl Read) -> Result<Object> {
        let draft = self.temporary_path()?;
        let object =
            File::create_new(&draft).and_then(|file| copy_hashed(from, file)).at(&draft)?;
        self.admit(&draft, object).map(|()| object)
    }

    /// Moves a closed file, whose content is `object`, into the store.
    pub(crate) fn admit(&self, draft: &Path, object: Object) -> Result<()> {
        if self.contains(object) {
            return fs::remove_file(draft).at(draft);
        }
        nfs::put_in_place(draft, &self.object_path(object.digest))
    }

    /// Whether reading the object can be expected to work.
    pub(crate) fn offers(&self, object: Object) -> bool {
        let appears = || {
            nfs::look_again(&self.object_path(object.digest));
            self.contains(object)
        };
        self.contains(object) || self.is_promised(object) || appears()
    }

    /// Where the object lies, not yet verified. One that was promised is fetched.
    pub(crate) fn locate(&self, object: Object) -> Result<PathBuf> {
        if self.contains(object) || (self.offers(object) && self.fetch(object)?) {
            return Ok(self.object_path(object.digest));
        }
        Err(Error::Damaged(object.digest))
    }

    pub fn read(&self, object: Object) -> Result<Vec<u8>> {
        let path = self.locate(object)?;
        match if_found(nfs::read(&path)).at(&path)? {
            Some(bytes) if Object::of(&bytes) == object => Ok(bytes),
            _ => Err(self.discard(object)),
        }
    }

    /// Writes the object to a new file. After an error, that file is not to be used.
    pub fn copy_to(&self, object: Object, destination: &Path) -> Result<()> {
        let path = self.locate(object)?;
        let Some(file) = if_found(File::open(&path)).at(&path)? else {
            return Err(Error::Damaged(object.digest));
        };
        let copy = with_parent(destination, || File::create(destination))?;
        if copy_hashed(file, copy).at(destination)? == object {
            Ok(())
        } else {
            Err(self.discard(object))
        }
    }

    pub(crate) fn discard(&self, object: Object) -> Error {
        let remove = |path: &PathBuf| if_found(fs::remove_file(path)).at(path).map(drop);
        let paths = [self.promise_path(object), self.object_path(object.digest)];
        paths.iter().try_for_each(remove).err().unwrap_or(Error::Damaged(object.digest))
    }
}
