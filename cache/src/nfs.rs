//! What a network file system needs beyond a local one. docs/cluster.md has the reasons.

use std::{
    fs::{self, File},
    io,
    os::unix::fs::MetadataExt,
    path::Path,
};

use crate::{Digest, Result, error::At, store::with_parent};

/// Makes this machine notice that another has created or removed `path`. A client remembers a
/// folder's names until it sees the folder's time change, and opening the folder makes it ask.
pub(crate) fn look_again(path: &Path) {
    // The store's root, an area and a shard: each may be new too.
    let folders: Vec<&Path> = path.ancestors().skip(1).take(3).collect();
    folders.into_iter().rev().for_each(|folder| drop(File::open(folder)));
}

/// Renames a closed file: until it is closed, other machines may not see its content.
pub(crate) fn put_in_place(draft: &Path, path: &Path) -> Result<()> {
    let inode = fs::metadata(draft).at(draft)?.ino();
    // A request that the server got twice fails although it was carried out.
    let arrived = || fs::metadata(path).is_ok_and(|file| file.ino() == inode);
    with_parent(path, || {
        fs::rename(draft, path).or_else(|error| if arrived() { Ok(()) } else { Err(error) })
    })
}

/// Reads a file that another machine may replace meanwhile, which makes an open one stale.
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::StaleNetworkFileHandle => fs::read(path),
        read => read,
    }
}

/// How the names of this machine's temporary folders start.
pub(crate) fn host_prefix() -> String {
    format!("{:.12}-", Digest::of(sysinfo::System::host_name().unwrap_or_default().as_bytes()))
}
