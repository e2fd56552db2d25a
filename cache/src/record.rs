//! A record's file has three lines: a checksum of the rest, its links, and its value.

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{
    Digest, Object, Result, Store,
    error::{At, if_found},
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

    /// The value under `key`, if its record is whole and its objects are all there.
    pub fn get<T: DeserializeOwned>(&self, key: Digest) -> Result<Option<T>> {
        let Some((links, value)) = self.load(key)? else { return Ok(None) };
        let whole = links.objects.iter().all(|object| self.contains(*object));
        Ok(whole.then(|| serde_json::from_slice(&value).ok()).flatten())
    }

    /// As [`Store::get`], for a value that is of use without its objects.
    pub fn peek<T: DeserializeOwned>(&self, key: Digest) -> Result<Option<T>> {
        Ok(self.load(key)?.and_then(|(_, value)| serde_json::from_slice(&value).ok()))
    }

    pub(crate) fn load(&self, key: Digest) -> Result<Option<(Links, Vec<u8>)>> {
        Ok(read_sealed(&self.record_path(key))?.and_then(|mut body| {
            let value = body.split_off(body.iter().position(|&byte| byte == b'\n')?);
            Some((serde_json::from_slice(&body).ok()?, value))
        }))
    }
}

const SEAL_LENGTH: usize = 65;

pub(crate) fn seal(body: &[u8]) -> Vec<u8> {
    [format!("{}\n", Digest::of(body)).as_bytes(), body].concat()
}

/// `None` if the file is missing or torn.
pub(crate) fn read_sealed(path: &Path) -> Result<Option<Vec<u8>>> {
    Ok(if_found(fs::read(path)).at(path)?.and_then(|bytes| {
        let (checksum, body) = bytes.split_at_checked(SEAL_LENGTH)?;
        (blake3::Hash::from_hex(checksum.trim_ascii_end()).ok()? == blake3::hash(body))
            .then(|| body.to_vec())
    }))
}
