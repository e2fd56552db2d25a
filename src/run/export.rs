//! Writes `outputs`: copies, never links, put in place by a rename. A file that termflow did not
//! write as it now is gets saved under another name first.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io::{self, BufWriter},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use termflow_cache::{Digest, Durability, Links, Object, copy_hashed};
use termflow_table::Format;

use super::Engine;
use crate::{
    artifact::{Artifact, Entry, Preview, StoredTable, Tree},
    error::{At, Diagnostic, Result},
};

const PREVIEW_ROWS: usize = 24;

#[derive(Default)]
pub struct Exported {
    pub preview: Option<Preview>,
    /// The records that let the next run leave these files alone.
    pub records: Vec<Digest>,
}

/// What a table comes to as a file.
#[derive(Serialize, Deserialize)]
struct Rendered {
    object: Object,
    preview: Option<Preview>,
}

pub fn export(engine: &Engine, artifact: &Artifact, path: &Path) -> Result<Exported> {
    let mut exporter = Exporter { engine, exported: Exported::default() };
    let _turn = engine.store.claim(key("export", path, ())?, || ())?;
    let is_folder = artifact.tree().is_ok_and(|tree| tree.as_file().is_none());
    if path.exists() && path.is_dir() != is_folder {
        let (wanted, found) = if is_folder { ("folder", "file") } else { ("file", "folder") };
        let error =
            Diagnostic::input(format!("this output is a {wanted}, but a {found} has its name"));
        return Err(error.hint(format!("move or remove {}", path.display())).into());
    }
    match artifact {
        Artifact::Table(table) => exporter.table(table, path)?,
        Artifact::Files(tree) => match tree.as_file() {
            Some(file) => exporter.file(file, path)?,
            None => exporter.folder(tree, path)?,
        },
    }
    Ok(exporter.exported)
}

fn key(what: &str, path: &Path, detail: impl Serialize) -> Result<Digest> {
    Ok(Digest::of_json(&(what, std::path::absolute(path).at(path)?.to_string_lossy(), detail))?)
}

struct Exporter<'a> {
    engine: &'a Engine,
    exported: Exported,
}

impl Exporter<'_> {
    fn publish(&self, key: Digest, value: &impl Serialize) -> Result<()> {
        Ok(self.engine.store.publish(key, value, &Links::default(), Durability::Lazy)?)
    }

    fn table(&mut self, table: &StoredTable, path: &Path) -> Result<()> {
        let (store, format) = (&self.engine.store, Format::of_path(path)?);
        let key = Digest::of_json(&("render", termflow_table::CODE, format, table.fingerprint()))?;
        self.exported.records.push(key);
        if let Some(rendered) = store.get::<Rendered>(key)?
            && self.is_current(path, rendered.object)?
        {
            self.exported.preview = rendered.preview;
            return Ok(());
        }
        let object = self.replace(path, |draft| {
            table.write(store, format, BufWriter::new(File::create(draft).at(path)?))?;
            File::open(draft).and_then(|file| copy_hashed(file, io::sink())).at(path)
        })?;
        let small = table.rows <= PREVIEW_ROWS
            && table.fields().iter().all(|field| !field.data_type().is_nested());
        self.exported.preview = small.then(|| Preview::of(&table.load(store)?)).transpose()?;
        self.publish(key, &Rendered { object, preview: self.exported.preview.clone() })
    }

    fn file(&mut self, entry: &Entry, path: &Path) -> Result<()> {
        let same_mode = || {
            fs::metadata(path)
                .is_ok_and(|file| !entry.executable || file.permissions().mode() & 0o100 != 0)
        };
        if self.is_current(path, entry.object)? && same_mode() {
            return Ok(());
        }
        let store = &self.engine.store;
        let gone = || Diagnostic::input("the file has gone").at(entry.shown()).into();
        self.replace(path, |draft| {
            entry.copy_to(store, draft)?.map(|copied| copied.object).ok_or_else(gone)
        })
        .map(drop)
    }

    /// Files of an earlier export go, unless they were edited. The user's own files stay.
    fn folder(&mut self, tree: &Tree, path: &Path) -> Result<()> {
        let key = key("folder", path, ())?;
        self.exported.records.push(key);
        let before: BTreeSet<String> = self.engine.store.get(key)?.unwrap_or_default();
        let names: BTreeSet<String> = tree.files.iter().map(|entry| entry.name.clone()).collect();
        if before != names {
            // Noted first, so that a run that is killed halfway leaves nothing unaccounted for.
            self.publish(key, &before.union(&names).collect::<Vec<_>>())?;
            for stale in before.difference(&names).map(|name| path.join(name)) {
                self.make_way(&stale)?;
                for leftover in
                    [draft_of(&stale), stale.clone()].iter().filter(|file| file.is_file())
                {
                    fs::remove_file(leftover).at(leftover)?;
                }
                stale
                    .ancestors()
                    .skip(1)
                    .take_while(|folder| *folder != path && fs::remove_dir(folder).is_ok())
                    .for_each(drop);
            }
            self.publish(key, &names)?;
        }
        fs::create_dir_all(path).at(path)?;
        tree.files.iter().try_for_each(|entry| self.file(entry, &path.join(&entry.name)))
    }

    fn is_current(&mut self, path: &Path, object: Object) -> Result<bool> {
        let current = self.engine.stamps.hash(path).at(path)? == Some(object);
        if current {
            self.note_as_ours(path, object)?;
            // A killed run may have left one.
            let _ = fs::remove_file(draft_of(path));
        }
        Ok(current)
    }

    fn note_as_ours(&mut self, path: &Path, object: Object) -> Result<()> {
        let key = key("written", path, object)?;
        self.exported.records.push(key);
        if self.engine.store.get::<()>(key)?.is_none() { self.publish(key, &()) } else { Ok(()) }
    }

    fn replace(
        &mut self,
        path: &Path,
        write: impl FnOnce(&Path) -> Result<Object>,
    ) -> Result<Object> {
        let draft = draft_of(path);
        path.parent().map_or(Ok(()), fs::create_dir_all).at(path)?;
        let replaced = write(&draft).and_then(|object| {
            self.note_as_ours(path, object)?;
            self.make_way(path)?;
            fs::rename(&draft, path).at(path)?;
            Ok(object)
        });
        if replaced.is_err() {
            let _ = fs::remove_file(&draft);
        }
        replaced
    }

    /// Moves the file at `path` aside unless it is as termflow wrote it.
    fn make_way(&self, path: &Path) -> Result<()> {
        let Some(found) = self.engine.stamps.hash(path).at(path)? else { return Ok(()) };
        if self.engine.store.get::<()>(key("written", path, found)?)?.is_some() {
            return Ok(());
        }
        let extension = path
            .extension()
            .map(|extension| format!(".{}", extension.display()))
            .unwrap_or_default();
        let stem = path.file_stem().unwrap_or_default().display();
        let mut names =
            (1..).map(|number| path.with_file_name(format!("{stem}.edited-{number}{extension}")));
        let saved = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
        fs::rename(path, &saved).at(path)?;
        self.engine.reporter.line(format!(
            "{} was changed outside termflow; it is saved as {}",
            path.display(),
            saved.display()
        ));
        Ok(())
    }
}

/// The `~` keeps it out of any source that lies here.
fn draft_of(path: &Path) -> PathBuf {
    path.with_file_name(format!(".{}.termflow~", path.file_name().unwrap_or_default().display()))
}
