//! Files that a program may be writing through a memory mapping, as `numpy.memmap` does.
//!
//! Only the first write to a page moves a file's times. Further ones leave no trace until the page
//! has gone to disk, so the stamp of such a file says nothing about its content.

use std::{
    collections::HashSet,
    fs::{self, File, Metadata},
    os::unix::fs::MetadataExt,
};

/// From statfs(2).
const TMPFS: u32 = 0x0102_1994;

pub struct Mappings {
    /// Of the files that have a shared mapping. Devices are not compared, since on btrfs and
    /// overlayfs the kernel lists another one here than `stat` gives.
    inodes: HashSet<u64>,
    /// In seconds since 1970.
    pub seen_at: i64,
}

impl Mappings {
    pub fn now() -> Self {
        let seen_at = jiff::Timestamp::now().as_second();
        let shared_inode = |line: &str| {
            let mut fields = line.split_ascii_whitespace();
            fields.nth(1).filter(|mode| mode.ends_with('s')).and(fields.nth(2)?.parse::<u64>().ok())
        };
        let mut inodes = HashSet::new();
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let maps = fs::read(process.path().join("maps")).unwrap_or_default();
            inodes.extend(String::from_utf8_lossy(&maps).lines().filter_map(shared_inode));
        }
        Self { inodes, seen_at }
    }

    /// Whether any write to the file from now on will move its times.
    pub fn shows_every_write(&self, file: &File, metadata: &Metadata) -> bool {
        // In memory no page goes to disk, so even a new mapping can write unseen.
        let is_in_memory =
            rustix::fs::fstatfs(file).is_ok_and(|system| u32::try_from(system.f_type) == Ok(TMPFS));
        // Another user's mappings cannot be seen, so the pages of their files are sent to disk.
        let user = rustix::process::geteuid();
        if !user.is_root() && metadata.uid() != user.as_raw() {
            // A read-only file system has none to send.
            let _ = file.sync_data();
        }
        !is_in_memory && !self.inodes.contains(&metadata.ino())
    }
}
