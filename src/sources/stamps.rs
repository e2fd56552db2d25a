//! Remembers files' digests between runs, so that unchanged files are not read again.
//!
//! A stamp includes the inode and its change time. No program can set those, so an edit that keeps
//! a file's size and modification time, or an older file moved into its place, is still seen.

use std::{
    collections::HashMap,
    fs::{File, Metadata},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
    sync::{
        Mutex, MutexGuard, OnceLock, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
};

use termflow_cache::{Digest, Object, Project, hash_file};

use super::mappings::Mappings;
use crate::error::Result;

const FILE: &str = "stamps";
/// A file that changed this recently could change again within the same tick of a coarse clock.
const SETTLE_SECONDS: i64 = 2;

pub type Stamp = [u8; 56];

pub struct Stamps {
    /// With whether this run asked for it.
    digests: Mutex<HashMap<Stamp, (Digest, bool)>>,
    changed: AtomicBool,
    /// Looked for when the first file has to be read.
    mappings: OnceLock<Mappings>,
}

impl Stamps {
    pub fn load(project: &Project) -> Result<Self> {
        let bytes = project.read(FILE)?.unwrap_or_default();
        let entry = |entry: &[u8; size_of::<Stamp>() + size_of::<Digest>()]| {
            Some((*entry.first_chunk()?, (Digest(*entry.last_chunk()?), false)))
        };
        let entries = bytes.as_chunks().0;
        let mut digests = HashMap::with_capacity(entries.len());
        digests.extend(entries.iter().filter_map(entry));
        Ok(Self {
            digests: Mutex::new(digests),
            changed: AtomicBool::new(false),
            mappings: OnceLock::new(),
        })
    }

    pub fn save(&self, project: &Project) -> Result<()> {
        if !self.changed.load(Ordering::Relaxed) {
            return Ok(());
        }
        let digests = self.digests();
        // Unused stamps may serve another `--set`, until they are the majority.
        let used = digests.values().filter(|(_, used)| *used).count();
        let keep_unused = digests.len() <= 2 * used + 10_000;
        let kept = digests.iter().filter(|(_, (_, used))| *used || keep_unused);
        Ok(project.write(
            FILE,
            &kept
                .flat_map(|(stamp, (digest, _))| stamp.iter().chain(&digest.0))
                .copied()
                .collect::<Vec<_>>(),
        )?)
    }

    fn digests(&self) -> MutexGuard<'_, HashMap<Stamp, (Digest, bool)>> {
        self.digests.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn known(&self, metadata: &Metadata) -> Option<Object> {
        let mut digests = self.digests();
        let (digest, used) = digests.get_mut(&stamp(metadata))?;
        *used = true;
        Some(Object { digest: *digest, size: metadata.len() })
    }

    /// The content of the file at `path`, or `None` if there is none.
    pub fn hash(&self, path: &Path) -> io::Result<Option<Object>> {
        let file = match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let metadata = file.metadata()?;
        if let Some(object) = self.known(&metadata) {
            return Ok(Some(object));
        }
        let mappings = self.mappings.get_or_init(Mappings::now);
        let is_settled = metadata.ctime() + SETTLE_SECONDS < mappings.seen_at
            && mappings.shows_every_write(&file, &metadata);
        let object = hash_file(&file)?;
        if is_settled && object.size == metadata.len() {
            self.digests().insert(stamp(&metadata), (object.digest, true));
            self.changed.store(true, Ordering::Relaxed);
        }
        Ok(Some(object))
    }
}

pub(super) fn stamp(metadata: &Metadata) -> Stamp {
    let times = [metadata.mtime(), metadata.mtime_nsec(), metadata.ctime(), metadata.ctime_nsec()];
    let words = [metadata.dev(), metadata.ino(), metadata.len()]
        .into_iter()
        .chain(times.map(i64::cast_unsigned));
    let mut stamp = [0; _];
    stamp
        .as_chunks_mut()
        .0
        .iter_mut()
        .zip(words)
        .for_each(|(bytes, word)| *bytes = word.to_le_bytes());
    stamp
}
