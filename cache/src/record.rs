//! A record's file has three lines: a checksum of the rest, its links, and its value.

use std::{
    fs::File,
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Digest, Object, Result, Store,
    error::{At, if_found},
    nfs,
    store::sync_parent,
};

/// What a record keeps alive.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Links {
    /// The record is a miss once one of these is gone.
    pub objects: Vec<Object>,
    /// Clean-up keeps these as long as it keeps the record.
    pub records: Vec<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// Survives a power cut.
    Synced,
    /// A power cut may tear it, which makes it a miss.
    Lazy,
}

impl Store {
    pub(crate) fn record_path(&self, key: Digest) -> PathBuf {
        self.sharded("records", key)
    }

    pub fn publish(
        &self,
        key: Digest,
        value: &impl Serialize,
        links: &Links,
        durability: Durability,
    ) -> Result<()> {
        if durability == Durability::Synced {
            for object in &links.objects {
                let path = self.object_path(object.digest);
                File::open(&path).and_then(|file| file.sync_all()).at(&path)?;
                sync_parent(&path)?;
            }
        }
        let body = [serde_json::to_vec(links)?, serde_json::to_vec(value)?].join(&b'\n');
        self.write(&self.record_path(key), &seal(&body), durability)
    }

    /// Gives a record another value, with the same links.
    pub fn rewrite(&self, key: Digest, value: &impl Serialize) -> Result<()> {
        self.links(key)?.map_or(Ok(()), |links| self.publish(key, value, &links, Durability::Lazy))
    }

    /// The value under `key`, if its record is whole and its objects are all there or promised.
    pub fn get<T: DeserializeOwned>(&self, key: Digest) -> Result<Option<T>> {
        match self.get_here(key)? {
            None if self.borrows.load(Ordering::Relaxed) => self.borrow(key, |_| Vec::new()),
            found => Ok(found),
        }
    }

    pub(crate) fn get_here<T: DeserializeOwned>(&self, key: Digest) -> Result<Option<T>> {
        let body = self.body(key)?;
        let Some((links, value)) = body.as_deref().and_then(parse) else { return Ok(None) };
        let whole = links.objects.iter().all(|object| self.offers(*object));
        Ok(whole.then(|| serde_json::from_slice(value).ok()).flatten())
    }

    /// As [`Store::get`], for a value that is of use without its objects.
    pub fn peek<T: DeserializeOwned>(&self, key: Digest) -> Result<Option<T>> {
        Ok(self.body(key)?.and_then(|body| serde_json::from_slice(parse(&body)?.1).ok()))
    }

    /// Call this before looking for a record that another machine has just published.
    pub fn look_again(&self, key: Digest) {
        nfs::look_again(&self.record_path(key));
    }

    pub(crate) fn links(&self, key: Digest) -> Result<Option<Links>> {
        Ok(self.body(key)?.and_then(|body| Some(parse(&body)?.0)))
    }

    pub(crate) fn body(&self, key: Digest) -> Result<Option<Vec<u8>>> {
        read_sealed(&self.record_path(key))
    }
}

/// A record's links and its value.
pub(crate) fn parse(body: &[u8]) -> Option<(Links, &[u8])> {
    let (links, value) = body.split_at(body.iter().position(|&byte| byte == b'\n')?);
    Some((serde_json::from_slice(links).ok()?, value))
}

const SEAL_LENGTH: usize = 65;

pub(crate) fn seal(body: &[u8]) -> Vec<u8> {
    [format!("{}\n", Digest::of(body)).as_bytes(), body].concat()
}

/// `None` if the bytes are torn.
pub(crate) fn unseal(bytes: &[u8]) -> Option<&[u8]> {
    let (checksum, body) = bytes.split_at_checked(SEAL_LENGTH)?;
    (blake3::Hash::from_hex(checksum.trim_ascii_end()).ok()? == blake3::hash(body)).then_some(body)
}

/// `None` if the file is missing or torn.
pub(crate) fn read_sealed(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(if_found(nfs::read(path)).at(path)?.and_then(|bytes| unseal(&bytes).map(<[u8]>::to_vec)))
}
