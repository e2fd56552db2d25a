//! The store's folders, and the locks that let processes share them.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use crate::{
    Digest, Durability, Remote, Result,
    error::{At, if_found},
    link::Hashed,
    nfs,
};

/// The stored format's version. A later format gets a folder of its own and migrates from this one.
const FORMAT: &str = "v1";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// For runs, which only add.
    Shared,
    /// For clean-up. It waits for runs to end, and they wait for it.
    Exclusive,
}

pub struct Store {
    root: PathBuf,
    /// Made on first use: a run with nothing to do needs none.
    temporary: Mutex<Option<Temporary>>,
    next_name: AtomicU64,
    pub(crate) hashed: Hashed,
    pub(crate) remote: Option<Remote>,
    /// See [`Store::borrowing`].
    pub(crate) borrows: AtomicBool,
    _lock: File,
}

/// One process's temporary folder. While the lock is held, nobody sweeps it.
struct Temporary {
    folder: PathBuf,
    lock: Option<File>,
}

impl Store {
    /// Opens the store in `folder`, creating it if need be. `waiting` is called before blocking.
    pub fn open(folder: &Path, access: Access, waiting: impl FnOnce()) -> Result<Self> {
        let root = std::path::absolute(folder).at(folder)?.join(FORMAT);
        restrict(&root)?;
        let path = root.join("lock");
        let file = open_lock(&path)?;
        let attempt =
            if access == Access::Shared { file.try_lock_shared() } else { file.try_lock() };
        if !acquired(attempt).at(&path)? {
            waiting();
            if access == Access::Shared { file.lock_shared() } else { file.lock() }.at(&path)?;
        }
        Ok(Self {
            root,
            temporary: Mutex::new(None),
            next_name: AtomicU64::new(0),
            hashed: Hashed::default(),
            remote: None,
            borrows: AtomicBool::new(false),
            _lock: file,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn sharded(&self, area: &str, digest: Digest) -> PathBuf {
        let hex = digest.to_string();
        self.root.join(format!("{area}/{}/{hex}", &hex[..2]))
    }

    /// An unused path on the store's file system. Whatever is put there goes when this process
    /// ends or, if it is killed, when the next one on this machine needs such a path.
    pub fn temporary_path(&self) -> Result<PathBuf> {
        let mut temporary = locked(&self.temporary);
        let temporary = match &mut *temporary {
            Some(temporary) => temporary,
            absent => absent.insert(self.new_temporary()?),
        };
        Ok(temporary.folder.join(self.next_name.fetch_add(1, Ordering::Relaxed).to_string()))
    }

    fn new_temporary(&self) -> Result<Temporary> {
        let area = self.root.join("tmp");
        // Keeps a sweep from seeing a folder whose owner has not locked it yet.
        let _turn = lock(&self.root.join("tmp.lock"))?;
        fs::create_dir_all(&area).at(&area)?;
        // Another machine's lock may be local to it, or lost for a while, so a free one proves nothing.
        let prefix = nfs::host_prefix();
        for entry in fs::read_dir(&area).at(&area)?.flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
                && open_lock(&entry.path().join("lock")).is_ok_and(|file| file.try_lock().is_ok())
            {
                remove_folder(&entry.path());
            }
        }
        let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(&area).at(&area)?.keep();
        Ok(Temporary { lock: Some(lock(&folder.join("lock"))?), folder })
    }

    /// Removes this process's temporary files now, for exits that run no destructors.
    pub fn clean_up(&self) {
        if let Some(temporary) = locked(&self.temporary).as_mut() {
            // NFS removes no folder that holds an open file.
            temporary.lock = None;
            remove_folder(&temporary.folder);
        }
    }

    /// Replaces `path`, in the store, all at once.
    pub(crate) fn write(&self, path: &Path, bytes: &[u8], durability: Durability) -> Result<()> {
        let draft = self.temporary_path()?;
        let mut file = File::create_new(&draft).at(&draft)?;
        file.write_all(bytes).at(path)?;
        if durability == Durability::Synced {
            file.sync_all().at(path)?;
        }
        drop(file);
        nfs::put_in_place(&draft, path)?;
        if durability == Durability::Synced { sync_parent(path) } else { Ok(()) }
    }
}

/// Makes the store's root, and keeps it to its owner, since it holds copies of whatever was read.
/// The folder above it may say otherwise: those who can write there, and with setgid its group,
/// share the store.
fn restrict(root: &Path) -> Result<()> {
    const STICKY: u32 = 0o1000;
    const SETGID: u32 = 0o2000;
    let folder = root.parent().unwrap_or(root);
    if !root.is_dir() {
        folder.parent().map_or(Ok(()), fs::create_dir_all).at(folder)?;
        fs::DirBuilder::new().recursive(true).mode(0o700).create(root).at(root)?;
    }
    let allowed = fs::metadata(folder).at(folder)?.mode();
    let mode = match allowed {
        // Such as /tmp.
        _ if allowed & (STICKY | SETGID) == STICKY => 0o700,
        _ if allowed & 0o002 != 0 => allowed & (SETGID | 0o777),
        _ if allowed & (SETGID | 0o020) != 0 => allowed & (SETGID | 0o770),
        _ => 0o700,
    };
    if fs::metadata(root).at(root)?.mode() & 0o7777 != mode {
        // Only its owner can, and not on every file system.
        let _ = fs::set_permissions(root, fs::Permissions::from_mode(mode));
    }
    Ok(())
}

impl Drop for Store {
    fn drop(&mut self) {
        self.clean_up();
    }
}

pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `create`, and again after making `path`'s folder if that was missing.
pub(crate) fn with_parent<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> Result<T> {
    if let Some(created) = if_found(create()).at(path)? {
        return Ok(created);
    }
    path.parent().map_or(Ok(()), fs::create_dir_all).at(path)?;
    create().at(path)
}

pub(crate) fn sync_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all()).at(path)
}

pub(crate) fn open_lock(path: &Path) -> Result<File> {
    with_parent(path, || {
        File::options().read(true).write(true).create(true).truncate(false).open(path)
    })
}

/// The kernel drops the lock when the process dies, so there is never anything to unlock.
pub(crate) fn lock(path: &Path) -> Result<File> {
    let file = open_lock(path)?;
    file.lock().at(path)?;
    Ok(file)
}

pub(crate) fn acquired(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// What stays behind is garbage that a later sweep takes, so a failure is no error.
pub(crate) fn remove_folder(folder: &Path) {
    let _ = fs::remove_dir_all(folder);
}
