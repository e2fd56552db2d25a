//! A user's file or folder, as it is now.

use std::{
    fs::{self, Metadata},
    io::ErrorKind,
    os::unix::{ffi::OsStrExt, fs::MetadataExt},
    path::{Path, PathBuf},
};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Stamp, Stamps, is_litter, matcher, python, stamps::stamp};
use crate::{
    artifact::{Entry, Tree, Whereabouts, has_gone},
    error::{At, Diagnostic, Result},
};

struct Found {
    name: String,
    path: PathBuf,
    metadata: Metadata,
}

#[derive(Default)]
struct Listing {
    root: String,
    found: Vec<Found>,
    unopened: Vec<Entry>,
}

/// In a folder, only files that `matches` are read. The cache is left out, should it lie there.
pub fn snapshot(
    path: &Path,
    matches: &dyn Fn(&str) -> bool,
    stamps: &Stamps,
    cache: &Path,
) -> Result<Tree> {
    let Listing { root, found, unopened } = list(path, matches, cache)?;
    let mut files = hash(found, stamps)?;
    files.extend(unopened);
    Ok(Tree::new(files, vec![root]))
}

/// The files of a [`snapshot`], each with a stamp that any change to it alters. None is hashed.
pub fn stamps_of(
    path: &Path,
    globs: &[Vec<String>],
    cache: &Path,
) -> Result<Vec<(PathBuf, Stamp)>> {
    let found = list(path, &matcher(globs)?, cache)?.found;
    Ok(found.into_iter().map(|file| (file.path, stamp(&file.metadata))).collect())
}

/// The links below a folder, by their names. Through them it holds files that lie elsewhere.
pub fn links_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0 || !entry.file_name().to_str().is_some_and(is_litter)
    };
    let link = |entry: Result<walkdir::DirEntry, walkdir::Error>| match entry {
        Ok(entry) => (entry.depth() > 0 && entry.path_is_symlink()).then(|| entry.into_path()),
        // An output could make the file that a broken link names.
        Err(error) => error.path().filter(|path| path.is_symlink()).map(Path::to_owned),
    };
    let entries = WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_wanted);
    entries.filter_map(link).map(|path| (name_of(&path, folder), path)).collect()
}

fn list(path: &Path, matches: &dyn Fn(&str) -> bool, cache: &Path) -> Result<Listing> {
    let metadata = fs::metadata(path).at(path)?;
    if metadata.is_dir() {
        return walk(path, matches, cache);
    }
    if !metadata.is_file() {
        return Err(Diagnostic::input("a pipe or a device is no source")
            .at(path.display())
            .hint("save it to a file")
            .into());
    }
    let name = name_of(path, path.parent().unwrap_or(path));
    let mut found = Vec::new();
    if name.ends_with(".py") {
        for (name, path) in
            python::imported_files(path)?.into_iter().filter(|(module, _)| *module != name)
        {
            found.push(Found { name, metadata: fs::metadata(&path).at(&path)?, path });
        }
    }
    found.push(Found { name: name.clone(), path: path.to_owned(), metadata });
    Ok(Listing { root: name, found, unopened: Vec::new() })
}

/// The name of a file below `folder`. A byte that is not UTF-8 is spelt as in `caf\xe9`.
fn name_of(path: &Path, folder: &Path) -> String {
    let parts = path.strip_prefix(folder).unwrap_or(path).as_os_str().as_bytes().utf8_chunks();
    parts.map(|part| format!("{}{}", part.valid(), part.invalid().escape_ascii())).collect()
}

fn walk(folder: &Path, matches: &dyn Fn(&str) -> bool, cache: &Path) -> Result<Listing> {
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
    let mut listing = Listing::default();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(wanted) {
        match entry {
            Ok(entry) if entry.file_type().is_file() => {
                let (name, path) = (name_of(entry.path(), folder), entry.into_path());
                match matches(&name).then(|| fs::metadata(&path)) {
                    Some(Ok(metadata)) => listing.found.push(Found { name, path, metadata }),
                    Some(Err(error)) if error.kind() != ErrorKind::NotFound => {
                        listing.unopened.push(Entry::unopened(name, path, error.to_string()))
                    }
                    _ => {}
                }
            }
            Ok(_) => {}
            Err(error) => {
                let Some(path) = error.path().filter(|path| *path != folder) else {
                    return Err(Diagnostic::input(&error).into());
                };
                let name = name_of(path, folder);
                let fault = match error.io_error() {
                    None => "it is a link to a folder that holds it".to_owned(),
                    Some(error) if error.kind() != ErrorKind::NotFound => error.to_string(),
                    Some(_) if path.is_symlink() && !litter(path) && matches(&name) => {
                        "it is a link to nothing".to_owned()
                    }
                    // A file that went while we looked, or a broken link that nothing would read.
                    Some(_) => continue,
                };
                listing.unopened.push(Entry::unopened(name, path.to_owned(), fault));
            }
        }
    }
    Ok(listing)
}

fn hash(found: Vec<Found>, stamps: &Stamps) -> Result<Vec<Entry>> {
    let mut objects: Vec<_> = found.iter().map(|file| Ok(stamps.known(&file.metadata))).collect();
    let unknown: Vec<_> =
        objects.iter_mut().zip(&found).filter(|(object, _)| matches!(object, Ok(None))).collect();
    unknown.into_par_iter().for_each(|(object, file)| *object = stamps.hash(&file.path));
    let mut entries = Vec::with_capacity(found.len());
    for (Found { name, path, metadata }, object) in found.into_iter().zip(objects) {
        match object {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                entries.push(Entry::unopened(name, path, error.to_string()));
            }
            object => {
                let object = object.at(&path)?.ok_or_else(|| has_gone(&path))?;
                entries.push(Entry {
                    whereabouts: Whereabouts::Disk(path),
                    ..Entry::stored(name, object, metadata.mode())
                });
            }
        }
    }
    Ok(entries)
}
