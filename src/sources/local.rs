//! A user's file or folder, as it is now.

use std::{
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Stamp, Stamps, is_litter, matcher, python, stamps::stamp};
use crate::{
    artifact::{Entry, Tree, Whereabouts},
    error::{At, Diagnostic, Result},
};

struct Found {
    name: String,
    path: PathBuf,
    metadata: Metadata,
}

/// In a folder, only files that `matches` are read. The cache is left out, should it lie there.
pub fn snapshot(
    path: &Path,
    matches: &dyn Fn(&str) -> bool,
    stamps: &Stamps,
    cache: &Path,
) -> Result<Tree> {
    let (root, found) = list(path, matches, cache)?;
    Ok(Tree::new(hash(found, stamps)?, vec![root]))
}

/// The files of a [`snapshot`], each with a stamp that any change to it alters. None is hashed.
pub fn stamps_of(
    path: &Path,
    globs: &[Vec<String>],
    cache: &Path,
) -> Result<Vec<(PathBuf, Stamp)>> {
    let (_, found) = list(path, &matcher(globs)?, cache)?;
    Ok(found.into_iter().map(|file| (file.path, stamp(&file.metadata))).collect())
}

/// The root of the tree at `path`, and its files.
fn list(path: &Path, matches: &dyn Fn(&str) -> bool, cache: &Path) -> Result<(String, Vec<Found>)> {
    let metadata = fs::metadata(path).at(path)?;
    if metadata.is_dir() {
        return Ok((String::new(), walk(path, matches, cache)?));
    }
    if !metadata.is_file() {
        return Err(Diagnostic::input("a pipe or a device is no source")
            .at(path.display())
            .hint("save it to a file")
            .into());
    }
    let name = Tree::name_of(path, path.parent().unwrap_or(path))?;
    let mut found = Vec::new();
    if name.ends_with(".py") {
        for (name, path) in
            python::imported_files(path)?.into_iter().filter(|(module, _)| *module != name)
        {
            found.push(Found { name, metadata: fs::metadata(&path).at(&path)?, path });
        }
    }
    found.push(Found { name: name.clone(), path: path.to_owned(), metadata });
    Ok((name, found))
}

fn walk(folder: &Path, matches: &dyn Fn(&str) -> bool, cache: &Path) -> Result<Vec<Found>> {
    let litter =
        |path: &Path| path.file_name().and_then(|name| name.to_str()).is_some_and(is_litter);
    let is_cache = |path: &Path| {
        path.file_name() == cache.file_name()
            && path.canonicalize().ok() == cache.canonicalize().ok()
    };
    let wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !(litter(entry.path()) || (entry.file_type().is_dir() && is_cache(entry.path())))
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(wanted) {
        match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
            Ok((metadata, path)) if metadata.is_file() => {
                let name = Tree::name_of(&path, folder)?;
                found.extend(matches(&name).then_some(Found { name, path, metadata }));
            }
            Ok(_) => {}
            Err(error) => {
                let path = error.path().unwrap_or(folder);
                // A file that went while we looked, or a broken link that nothing would read.
                let gone = error
                    .io_error()
                    .is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound);
                let unread = litter(path) || !matches(&Tree::name_of(path, folder)?);
                if !gone || (path.is_symlink() && !unread) {
                    return Err(Diagnostic::input(&error)
                        .hint("fix or remove it, or leave it out with `glob`")
                        .into());
                }
            }
        }
    }
    Ok(found)
}

fn hash(found: Vec<Found>, stamps: &Stamps) -> Result<Vec<Entry>> {
    let mut objects: Vec<_> = found.iter().map(|file| stamps.known(&file.metadata)).collect();
    let unknown: Vec<_> =
        objects.iter_mut().zip(&found).filter(|(object, _)| object.is_none()).collect();
    unknown
        .into_par_iter()
        .try_for_each(|(object, file)| stamps.hash(&file.path).map(|hashed| *object = hashed))?;
    let entry = |(file, object): (Found, Option<_>)| {
        let whereabouts = Whereabouts::Disk(file.path);
        Some(Entry { whereabouts, ..Entry::stored(file.name, object?, file.metadata.mode()) })
    };
    Ok(found.into_iter().zip(objects).filter_map(entry).collect())
}
