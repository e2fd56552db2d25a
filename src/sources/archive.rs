//! Archives read like folders. Their files go straight into the store, so no name in an archive
//! is ever used as a path to write to.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io::{BufReader, Read},
    path::{Component, Path, PathBuf},
};

use termflow_cache::Store;

use super::is_litter;
use crate::{
    artifact::{Entry, Tree},
    error::{At, Diagnostic, Error, Result},
};

#[derive(Clone, Copy)]
enum Kind {
    Tar,
    TarGzip,
    TarXz,
    Zip,
}

fn kind_of(name: &str) -> Option<Kind> {
    use Kind::*;
    let endings = [
        (".tar", Tar),
        (".tar.gz", TarGzip),
        (".tgz", TarGzip),
        (".tar.xz", TarXz),
        (".txz", TarXz),
        (".zip", Zip),
    ];
    let name = name.to_lowercase();
    endings.into_iter().find(|(ending, _)| name.ends_with(ending)).map(|(_, kind)| kind)
}

pub fn is_archive(name: &str) -> bool {
    kind_of(name).is_some()
}

/// The archive's files. If one folder holds them all, their names start below it.
pub fn unpack_entry(store: &Store, archive: &Entry) -> Result<Tree> {
    let copy = store.temporary_path()?;
    if archive.copy_to(store, &copy)?.object != archive.object {
        return Err(Diagnostic::input("it changed while it was read")
            .at(archive.shown())
            .hint("run again")
            .into());
    }
    let file = BufReader::new(File::open(&copy).at(&copy)?);
    fs::remove_file(&copy).at(&copy)?;
    let files = match kind_of(&archive.name) {
        Some(Kind::TarGzip) => untar(store, flate2::bufread::MultiGzDecoder::new(file)),
        Some(Kind::TarXz) => untar(store, liblzma::bufread::XzDecoder::new_multi_decoder(file)),
        Some(Kind::Zip) => unzip(store, file),
        Some(Kind::Tar) | None => untar(store, file),
    };
    let mut files = files.map_err(|error| match error {
        Error::Invalid(diagnostic) => Error::Invalid(diagnostic.at(archive.shown())),
        other => other,
    })?;
    let top = files
        .first()
        .and_then(|first| first.name.split_inclusive('/').next())
        .unwrap_or_default()
        .to_owned();
    if top.ends_with('/') && files.iter().all(|file| file.name.starts_with(&top)) {
        files.iter_mut().for_each(|file| file.name.replace_range(..top.len(), ""));
    }
    Ok(Tree::folder(files))
}

fn unreadable(error: impl std::fmt::Display) -> Error {
    Error::invalid(
        format!("this archive cannot be read: {error}"),
        "download it again, or unpack it and give the folder",
    )
}

/// Tells a broken archive from a failing disk, both of which end a copy with an I/O error.
fn put(store: &Store, member: impl Read) -> Result<termflow_cache::Object> {
    store.put_stream(member).map_err(|error| match error {
        termflow_cache::Error::Io { source, .. } if source.raw_os_error().is_none() => {
            unreadable(source)
        }
        other => other.into(),
    })
}

pub fn untar(store: &Store, archive: impl Read) -> Result<Vec<Entry>> {
    let (mut files, mut links) = (BTreeMap::new(), Vec::new());
    for member in tar::Archive::new(archive).entries().map_err(unreadable)? {
        let member = member.map_err(unreadable)?;
        let (path, kind) =
            (member.path().map_err(unreadable)?.into_owned(), member.header().entry_type());
        let Some(name) = name_of(&path)? else { continue };
        if let Some(target) = member.link_name().map_err(unreadable)? {
            links.push((
                name,
                if kind.is_symlink() {
                    path.with_file_name("").join(target)
                } else {
                    target.into_owned()
                },
            ));
        } else if kind.is_file() || kind.is_gnu_sparse() {
            let mode = member.header().mode().map_err(unreadable)?;
            files.insert(name.clone(), Entry::stored(name, put(store, member)?, mode));
        }
    }
    for (name, target) in links {
        let target = name_of(&target).ok().flatten().and_then(|target| files.get(&target)).cloned();
        let target = target.ok_or_else(|| {
            unreadable(format!("`{name}` links to something that is not one of its files"))
        })?;
        files.insert(name.clone(), Entry { name, ..target });
    }
    Ok(files.into_values().collect())
}

fn unzip(store: &Store, archive: BufReader<File>) -> Result<Vec<Entry>> {
    let mut archive = zip::ZipArchive::new(archive).map_err(unreadable)?;
    let mut files = BTreeMap::new();
    for index in 0..archive.len() {
        let member = archive.by_index(index).map_err(unreadable)?;
        // Some Windows tools separate folders with backslashes.
        let Some(name) =
            name_of(Path::new(&member.name().map_err(unreadable)?.replace('\\', "/")))?
                .filter(|_| !member.is_dir())
        else {
            continue;
        };
        if member.is_symlink() {
            return Err(unreadable(format!("`{name}` is a link")));
        }
        let mode = member.unix_mode().unwrap_or_default();
        files.insert(name.clone(), Entry::stored(name, put(store, member)?, mode));
    }
    Ok(files.into_values().collect())
}

/// A member's name in the tree, or `None` for litter.
fn name_of(path: &Path) -> Result<Option<String>> {
    let mut name = PathBuf::new();
    for component in path.components() {
        match component {
            Component::Normal(part) if part.to_str().is_some_and(is_litter) => return Ok(None),
            Component::Normal(part) => name.push(part),
            Component::CurDir => {}
            Component::ParentDir if name.pop() => {}
            _ => return Err(unreadable(format!("`{}` lies outside it", path.display()))),
        }
    }
    Ok(Some(Tree::name_of(&name, Path::new(""))?).filter(|name| !name.is_empty()))
}
