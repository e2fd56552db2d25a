//! Records and objects, from a remote and to it.
//!
//! An object that a remote holds can be *promised*: it counts as stored, and is fetched when it is
//! first read. If that fails it is a damaged object like any other, and gets computed again.

use std::{
    collections::HashSet,
    fs::{self, File},
    path::PathBuf,
    sync::{Mutex, atomic::Ordering},
    thread,
};

use serde::de::DeserializeOwned;

use super::Remote;
use crate::{
    Digest, Durability, Error, Object, Result, Store,
    error::{At, if_found},
    record::{parse, seal},
    store::{locked, with_parent},
};

/// How many requests one exchange has under way.
const AT_ONCE: usize = 8;

/// What became of the records of a push or a pull.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Exchanged {
    pub copied: usize,
    /// They were there already.
    pub present: usize,
    /// They, or one of their objects, were missing or corrupt, or the remote failed.
    pub left_out: usize,
}

#[derive(PartialEq)]
enum Fate {
    Copied,
    Present,
    LeftOut,
}

impl Exchanged {
    fn of(fates: &[Fate]) -> Self {
        let count = |fate| fates.iter().filter(|other| **other == fate).count();
        Self {
            copied: count(Fate::Copied),
            present: count(Fate::Present),
            left_out: count(Fate::LeftOut),
        }
    }
}

impl Store {
    pub fn with_remote(mut self, remote: Remote) -> Self {
        self.remote = Some(remote);
        self
    }

    pub fn remote(&self) -> Option<&Remote> {
        self.remote.as_ref()
    }

    pub(crate) fn promise_path(&self, object: Object) -> PathBuf {
        self.sharded("promised", object.digest)
    }

    pub(crate) fn is_promised(&self, object: Object) -> bool {
        self.promise_path(object).exists()
    }

    /// As [`Store::get`], for a miss: takes the record from the remote, with the objects that
    /// `needed` names. The others are promised.
    pub fn borrow<T: DeserializeOwned>(
        &self,
        key: Digest,
        needed: impl FnOnce(&T) -> Vec<Object>,
    ) -> Result<Option<T>> {
        let Some(remote) = &self.remote else { return Ok(None) };
        let Some(body) = remote.record(key) else { return Ok(None) };
        let Some((links, value)) = parse(&body) else { return Ok(None) };
        let Ok(value) = serde_json::from_slice(value) else { return Ok(None) };
        let absent: Vec<Object> =
            links.objects.into_iter().filter(|object| !self.contains(*object)).collect();
        if absent.iter().any(|object| remote.is_damaged(object))
            || in_parallel(&needed(&value), |object| self.fetch(*object))?.contains(&false)
        {
            return Ok(None);
        }
        for object in absent.into_iter().filter(|object| !self.contains(*object)) {
            let path = self.promise_path(object);
            with_parent(&path, || File::create(&path))?;
        }
        // Another run may have computed it meanwhile, and may already build on its own result.
        if let Some(own) = self.get_here(key)? {
            return Ok(Some(own));
        }
        self.write(&self.record_path(key), &seal(&body), Durability::Lazy)?;
        Ok(Some(value))
    }

    /// While `work` runs, [`Store::get`] borrows what it misses, and fetches no object.
    pub fn borrowing<T>(&self, work: impl FnOnce() -> T) -> T {
        self.borrows.store(true, Ordering::Relaxed);
        let result = work();
        self.borrows.store(false, Ordering::Relaxed);
        result
    }

    /// Makes sure that `objects` are here, for a reader that has no remote.
    pub fn fetch_all(&self, objects: &[Object]) -> Result<()> {
        let absent: Vec<Object> =
            objects.iter().copied().filter(|object| !self.contains(*object)).collect();
        in_parallel(&absent, |object| self.locate(*object)).map(drop)
    }

    /// Whether the object is here afterwards. Either way it is no longer promised.
    pub(crate) fn fetch(&self, object: Object) -> Result<bool> {
        let _turn = self.hashed.turn(object);
        if let Some(remote) = self.remote.as_ref().filter(|_| !self.contains(object)) {
            let draft = self.temporary_path()?;
            let file = File::create_new(&draft).at(&draft)?;
            if remote.download(object, file) && self.hashed.hash(&draft)? == object {
                self.admit(&draft, object)?;
            } else {
                remote.note_damaged(object);
                fs::remove_file(&draft).at(&draft)?;
            }
        }
        let promise = self.promise_path(object);
        if_found(fs::remove_file(&promise)).at(&promise)?;
        Ok(self.contains(object))
    }

    /// Fetches these records and those that they link to, with all of their objects.
    pub fn pull(&self, keys: Vec<Digest>) -> Result<Exchanged> {
        let pull = |key: &Digest| {
            let had = self.get_here::<serde::de::IgnoredAny>(*key)?.is_some();
            if !had && self.borrow(*key, |_: &serde::de::IgnoredAny| Vec::new())?.is_none() {
                return Ok((Fate::LeftOut, Vec::new()));
            }
            let links = self.links(*key)?.unwrap_or_default();
            let whole = had && links.objects.iter().all(|object| self.contains(*object));
            let fetched = in_parallel(&links.objects, |object| self.fetch(*object))?;
            let fate = match whole {
                true => Fate::Present,
                false if fetched.contains(&false) => Fate::LeftOut,
                false => Fate::Copied,
            };
            Ok((fate, links.records))
        };
        with_linked(keys, pull)
    }

    /// Uploads these records and those that they link to. A whole record that the remote has stays,
    /// unless `again` asks to replace it and its objects.
    pub fn push(&self, keys: Vec<Digest>, again: bool) -> Result<Exchanged> {
        let Some(remote) = &self.remote else { return Ok(Exchanged::default()) };
        // It may have come back since the start of a long run.
        locked(&remote.failure).take();
        let there = Mutex::new(HashSet::new());
        let is_there = |object: &Object| {
            let known = locked(&there).contains(object);
            let found = known || (!again && remote.has(*object));
            locked(&there).extend(found.then_some(*object));
            found
        };
        let send = |object: &Object| {
            let _turn = self.hashed.turn(*object);
            let sent = is_there(object) || self.upload(remote, *object)?;
            locked(&there).extend(sent.then_some(*object));
            Ok(sent)
        };
        let push = |key: &Digest| {
            let body = self.body(*key)?.unwrap_or_default();
            let Some((links, _)) = parse(&body) else { return Ok((Fate::LeftOut, Vec::new())) };
            let theirs = if again { None } else { remote.record(*key) };
            let theirs = theirs.as_deref().and_then(parse);
            let fate = if theirs.is_some_and(|(theirs, _)| theirs.objects.iter().all(is_there)) {
                Fate::Present
            } else if !in_parallel(&links.objects, send)?.contains(&false)
                && remote.put_record(*key, &body)
            {
                Fate::Copied
            } else {
                Fate::LeftOut
            };
            Ok((fate, links.records))
        };
        with_linked(keys, push)
    }

    fn upload(&self, remote: &Remote, object: Object) -> Result<bool> {
        let path = self.object_path(object.digest);
        let Some(file) = if_found(File::open(&path)).at(&path)? else { return Ok(false) };
        match remote.upload(object, file) {
            Some(false) => match self.discard(object) {
                Error::Damaged(_) => Ok(false),
                error => Err(error),
            },
            sent => Ok(sent.is_some()),
        }
    }
}

/// Exchanges each of `keys`, and then the keys that those link to. Only the former are counted.
fn with_linked(
    mut keys: Vec<Digest>,
    exchange: impl Fn(&Digest) -> Result<(Fate, Vec<Digest>)> + Sync,
) -> Result<Exchanged> {
    let (mut seen, mut counted) = (HashSet::new(), None);
    while !keys.is_empty() {
        keys.retain(|key| seen.insert(*key));
        let (fates, linked): (Vec<_>, Vec<_>) = in_parallel(&keys, &exchange)?.into_iter().unzip();
        counted.get_or_insert_with(|| Exchanged::of(&fates));
        keys = linked.concat();
    }
    Ok(counted.unwrap_or_default())
}

/// The results, in no order. These threads mostly wait, so they are not taken from a pool of cores.
fn in_parallel<T: Sync, R: Send>(
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let (queue, results) = (Mutex::new(items.iter()), Mutex::new(Vec::new()));
    let next = || locked(&queue).next();
    thread::scope(|scope| {
        for _ in 0..AT_ONCE.min(items.len()) {
            scope.spawn(|| {
                while let Some(result) = next().map(&work) {
                    locked(&results).push(result);
                }
            });
        }
    });
    std::mem::take(&mut *locked(&results)).into_iter().collect()
}
