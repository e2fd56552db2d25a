//! A source's files are known by their attributes, and an NFS client keeps those for up to a minute
//! after another machine has edited the file. Opening a file makes the client ask the server.

use std::{fs::File, path::Path};

use rayon::prelude::*;
use walkdir::WalkDir;

/// From statfs(2).
const NFS: u16 = 0x6969;

/// What cannot be opened is reported by whoever reads it.
pub fn refresh(source: &Path) {
    if rustix::fs::statfs(source).is_ok_and(|system| u16::try_from(system.f_type) == Ok(NFS)) {
        let entries = WalkDir::new(source).follow_links(true).into_iter().flatten();
        let files = entries.filter(|entry| entry.file_type().is_file());
        files.par_bridge().for_each(|file| drop(File::open(file.path())));
    }
}
