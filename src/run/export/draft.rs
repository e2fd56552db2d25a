//! The file that an output is written to before a rename puts it in place.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

/// While it lives, no other run writes to its target, whichever cache that run has.
pub struct Draft {
    pub path: PathBuf,
    target: PathBuf,
    file: File,
    /// The target's, or else that of a new file.
    mode: u32,
    placed: bool,
}

impl Draft {
    /// Waits for its turn. The name is fixed, so that it replaces what a killed run left.
    pub fn for_file(target: &Path) -> io::Result<Self> {
        target.parent().map_or(Ok(()), fs::create_dir_all)?;
        let path = path_of(target);
        loop {
            let replaced = fs::metadata(target).ok();
            let mode = replaced.as_ref().map_or(0o666, |file| file.mode() & 0o777 | 0o600);
            let file =
                File::options().write(true).create(true).truncate(false).mode(mode).open(&path)?;
            match file.lock() {
                Err(error) if error.kind() == io::ErrorKind::Unsupported => {}
                locked => locked?,
            }
            // The last holder has renamed or removed the file that it locked.
            let own = file.metadata()?;
            if !fs::metadata(&path).is_ok_and(|current| current.ino() == own.ino()) {
                continue;
            }
            file.set_len(0)?;
            if let Some(replaced) = &replaced {
                // Neither works for everyone, or on every file system.
                let _ = fchown(&file, None, Some(replaced.gid()));
                let _ = file.set_permissions(Permissions::from_mode(mode));
            }
            let mode = replaced.unwrap_or(own).mode() & 0o777;
            return Ok(Self { path, target: target.to_owned(), file, mode, placed: false });
        }
    }

    /// Removes the draft of a run that was killed.
    pub fn clear(target: &Path) -> io::Result<()> {
        if path_of(target).exists() { Self::for_file(target).map(drop) } else { Ok(()) }
    }

    /// Whoever may read an `executable` may run it.
    pub fn place(mut self, executable: bool) -> io::Result<()> {
        let mode = self.mode | if executable { (self.mode & 0o444) >> 2 } else { 0 };
        if self.file.metadata()?.mode() & 0o777 != mode {
            self.file.set_permissions(Permissions::from_mode(mode))?;
        }
        fs::rename(&self.path, &self.target)?;
        self.placed = true;
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if !self.placed {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// The `~` keeps it out of any source that lies here.
fn path_of(target: &Path) -> PathBuf {
    target
        .with_file_name(format!(".{}.termflow~", target.file_name().unwrap_or_default().display()))
}
