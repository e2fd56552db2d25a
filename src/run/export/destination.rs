//! Where an output really goes, and whether it may.

use std::{
    collections::HashMap,
    fs,
    path::{Component, Path, PathBuf},
    sync::Mutex,
};

use crate::{
    error::{At, Diagnostic, Error, Result},
    pipeline::{Action, Origin, Plan},
    run::locked,
    sources::{Location, is_litter, links_in, matcher},
};

/// The one spelling of a path, with its links followed, even if its end does not exist yet.
pub fn real(path: &Path) -> Result<PathBuf> {
    /// As in the kernel.
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(Path::new(".").join(path)).at(path)?;
    'links: for _ in 0..MAX_LINKS {
        let (mut real, mut parts) = (PathBuf::new(), path.components());
        while let Some(part) = parts.next() {
            if part == Component::ParentDir {
                real.pop();
                continue;
            }
            real.push(part);
            if let Ok(target) = fs::read_link(&real) {
                path = real.with_file_name(target).join(parts.as_path());
                continue 'links;
            }
        }
        return Ok(real);
    }
    Err(Diagnostic::input("its links go round in a circle").at(path.display()).into())
}

/// Keeps a run's outputs away from each other, and from all that its pipeline reads.
#[derive(Default)]
pub struct Destinations {
    /// By their real paths: the pipeline's own files, its local sources, and what their links name.
    read: HashMap<PathBuf, Vec<Read>>,
    /// Which output each path belongs to.
    owners: Mutex<HashMap<PathBuf, String>>,
}

enum Read {
    Whole,
    /// A source's position among the sources, and this path's name within it.
    Within(usize, PathBuf),
}

impl Destinations {
    /// Checks the paths of `outputs`. The files inside a folder are known only when it is written.
    /// With `may_lie_in_sources`, an output may lie in a folder that is read.
    pub fn of(plan: &Plan, out: &Path, may_lie_in_sources: bool) -> Result<Self> {
        let exports = plan.tasks.iter().filter_map(|task| {
            if let Action::Export(path) = &task.action {
                Some((&task.id, out.join(path)))
            } else {
                None
            }
        });
        let exports: Vec<_> = exports.collect();
        let mut destinations = Self::default();
        if exports.is_empty() {
            return Ok(destinations);
        }
        let mut note = |path, read| destinations.read.entry(path).or_default().push(read);
        let lock = plan.folder().join("termflow.lock");
        for file in plan.included_files().chain([plan.path(), &lock]) {
            note(real(file)?, Read::Whole);
        }
        for (index, source) in plan.sources.keys().enumerate() {
            match &source.location {
                Location::Path(path) if !path.is_dir() => note(real(path)?, Read::Whole),
                Location::Path(folder) if !may_lie_in_sources => {
                    note(real(folder)?, Read::Within(index, PathBuf::new()));
                    for (name, link) in links_in(folder) {
                        // Links that go round in a circle name nothing.
                        if let Ok(target) = real(&link) {
                            note(target, Read::Within(index, name.into()));
                        }
                    }
                }
                _ => {}
            }
        }
        for (id, path) in exports {
            destinations.take(plan, id, &path, &real(&path)?).map_err(|error| match error {
                Error::Invalid(diagnostic) => {
                    Error::Invalid(plan.locate(&["outputs".to_owned(), id.clone()], diagnostic))
                }
                other => other,
            })?;
        }
        Ok(destinations)
    }

    /// Lets the output `id` write to `path`, which is shown as `shown`.
    pub fn take(&self, plan: &Plan, id: &str, shown: &Path, path: &Path) -> Result<()> {
        let shown = shown.display();
        let above = path.ancestors().filter_map(|above| self.read.get_key_value(above));
        for (above, read) in
            above.flat_map(|(above, all)| all.iter().map(move |read| (above, read)))
        {
            let is_reached = match read {
                Read::Whole => true,
                Read::Within(source, name) => {
                    let inside = path.strip_prefix(above).unwrap_or(path);
                    let name = PathBuf::from_iter(name.iter().chain(inside));
                    name.as_os_str().is_empty() || is_read(plan, *source, &name.to_string_lossy())?
                }
            };
            if is_reached {
                let effect =
                    if path.exists() { "replace a file" } else { "become part of a source" };
                return Err(Error::invalid(
                    format!("`{shown}` would {effect} that this pipeline reads"),
                    "write it elsewhere, or narrow the source with `glob`",
                ));
            }
        }
        match locked(&self.owners).entry(path.to_owned()).or_insert_with(|| id.to_owned()) {
            owner if owner == id => Ok(()),
            owner => Err(Error::invalid(
                format!("two results would be written to `{shown}`: those of `{owner}` and `{id}`"),
                "rename one",
            )),
        }
    }

    pub fn is_taken(&self, path: &Path) -> bool {
        locked(&self.owners).contains_key(path)
    }
}

/// Whether a task would read a file of this name in a source's folder.
fn is_read(plan: &Plan, source: usize, name: &str) -> Result<bool> {
    let globs = plan.sources.get_index(source).map_or(&[][..], |(source, _)| &source.globs);
    let mut readers = plan.tasks.iter().filter(|task| {
        task.origins().any(|origin| matches!(origin, Origin::Source(read) if read == source))
    });
    Ok(!name.split('/').any(is_litter)
        && matcher(globs)?(name)
        && readers.any(|task| task.document_of(name).is_some()))
}
