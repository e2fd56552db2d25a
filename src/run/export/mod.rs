//! Writes `outputs`: copies, never links, put in place by a rename. A file that termflow did not
//! write as it now is gets saved under another name first.

mod destination;
mod draft;
pub mod leftovers;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{self, BufWriter},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

pub use destination::Destinations;
use serde::{Deserialize, Serialize};
use termflow_cache::{Digest, Durability, Links, Object, copy_hashed};
use termflow_table::Format;

use self::{destination::real, draft::Draft};
use super::Engine;
use crate::{
    artifact::{Artifact, Entry, Preview, StoredTable, Tree},
    error::{At, Diagnostic, Result, listed},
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

/// A path as the user wrote it, and as [`real`] spells it.
struct Target {
    shown: PathBuf,
    path: PathBuf,
}

impl Target {
    fn new(shown: PathBuf) -> Result<Self> {
        Ok(Self { path: real(&shown)?, shown })
    }

    fn key(&self, what: &str, detail: impl Serialize) -> Result<Digest> {
        Ok(Digest::of_json(&(what, self.path.to_string_lossy(), detail))?)
    }
}

/// `id` is the output's.
pub fn export(engine: &Engine, id: &str, artifact: &Artifact, path: &Path) -> Result<Exported> {
    let (mut exporter, target) =
        (Exporter { engine, exported: Exported::default() }, Target::new(path.to_owned())?);
    let is_folder = artifact.tree().is_ok_and(|tree| tree.as_file().is_none());
    let refuse = |message: &str| {
        Err(Diagnostic::input(message).hint(format!("move or remove {}", path.display())).into())
    };
    match fs::metadata(path) {
        Ok(found) if is_folder && !found.is_dir() => {
            return refuse("this output is a folder, but a file has its name");
        }
        Ok(found) if !is_folder && found.is_dir() => {
            return refuse("this output is a file, but a folder has its name");
        }
        Ok(found) if !is_folder && !found.is_file() => {
            return Err(Diagnostic::input(
                "this output is a file, but a pipe or a device has its name",
            )
            .hint("name another file")
            .into());
        }
        _ => {}
    }
    match artifact {
        Artifact::Table(table) => exporter.table(table, &target)?,
        Artifact::Files(tree) => match tree.as_file() {
            Some(file) => exporter.file(file, &target)?,
            None => exporter.folder(id, tree, &target)?,
        },
    }
    Ok(exporter.exported)
}

struct Exporter<'a> {
    engine: &'a Engine,
    exported: Exported,
}

impl Exporter<'_> {
    fn publish(&self, key: Digest, value: &impl Serialize) -> Result<()> {
        Ok(self.engine.store.publish(key, value, &Links::default(), Durability::Lazy)?)
    }

    fn content(&self, target: &Target) -> Result<Option<Object>> {
        self.engine.stamps.hash(&target.path).at(&target.shown)
    }

    fn table(&mut self, table: &StoredTable, target: &Target) -> Result<()> {
        let (store, format) = (&self.engine.store, Format::of_path(&target.shown)?);
        let key = Digest::of_json(&("render", termflow_table::CODE, format, table.fingerprint()))?;
        self.exported.records.push(key);
        if let Some(rendered) = store.get::<Rendered>(key)?
            && self.is_current(target, rendered.object)?
        {
            self.exported.preview = rendered.preview;
            return Ok(());
        }
        let object = self.replace(target, false, |draft| {
            table.write(store, format, BufWriter::new(File::create(draft).at(&target.shown)?))?;
            File::open(draft).and_then(|file| copy_hashed(file, io::sink())).at(&target.shown)
        })?;
        let small = table.rows <= PREVIEW_ROWS
            && table.fields().iter().all(|field| !field.data_type().is_nested());
        self.exported.preview = small.then(|| Preview::of(&table.load(store)?)).transpose()?;
        self.publish(key, &Rendered { object, preview: self.exported.preview.clone() })
    }

    fn file(&mut self, entry: &Entry, target: &Target) -> Result<()> {
        let same_mode = || {
            fs::metadata(&target.path)
                .is_ok_and(|file| !entry.executable || file.permissions().mode() & 0o100 != 0)
        };
        if self.is_current(target, entry.object)? && same_mode() {
            return Ok(());
        }
        let (store, plain) = (&self.engine.store, Entry { executable: false, ..entry.clone() });
        self.replace(target, entry.executable, |draft| Ok(plain.copy_to(store, draft)?.object))
            .map(drop)
    }

    /// Files that this pipeline exported here before go, unless they have changed since. Those of
    /// the user and of other pipelines stay.
    fn folder(&mut self, id: &str, tree: &Tree, folder: &Target) -> Result<()> {
        let Engine { store, plan, destinations, .. } = self.engine;
        let inside = |name: &str| Target::new(folder.shown.join(name));
        let targets =
            tree.files.iter().map(|entry| inside(&entry.name)).collect::<Result<Vec<_>>>()?;
        targets
            .iter()
            .try_for_each(|target| destinations.take(plan, id, &target.shown, &target.path))?;
        fs::create_dir_all(&folder.path).at(&folder.shown)?;
        // Else two runs could each leave some of their files. NFS locks no folder, so runs that
        // share a cache also take turns there.
        let _turn = store.claim(folder.key("export", ())?, || ())?;
        let _lock = File::open(&folder.path).inspect(|folder| drop(folder.lock()));

        let key = folder.key("files of", real(plan.path())?.to_string_lossy())?;
        self.exported.records.push(key);
        let before: Contents = match store.get(key)? {
            Some(before) => before,
            None => self.name_unowned(tree, folder).map(|()| Contents::new())?,
        };
        let now: Contents =
            tree.files.iter().map(|entry| (entry.name.clone(), [entry.object].into())).collect();
        if before != now {
            // Noted first, so that a run that is killed halfway leaves nothing unaccounted for.
            let mut both = before.clone();
            now.iter()
                .for_each(|(name, objects)| both.entry(name.clone()).or_default().extend(objects));
            self.publish(key, &both)?;
            for (name, objects) in before.iter().filter(|(name, _)| !now.contains_key(*name)) {
                self.remove(&inside(name)?, objects, &folder.path)?;
            }
        }
        tree.files.iter().zip(&targets).try_for_each(|(entry, target)| self.file(entry, target))?;
        if before == now { Ok(()) } else { self.publish(key, &now) }
    }

    /// The first release listed a folder's files without their pipeline, so those that this one no
    /// longer gives are named and not removed.
    fn name_unowned(&self, tree: &Tree, folder: &Target) -> Result<()> {
        let path = std::path::absolute(&folder.shown).at(&folder.shown)?;
        let key = Digest::of_json(&("folder", path.to_string_lossy(), ()))?;
        let mut names: BTreeSet<String> = self.engine.store.get(key)?.unwrap_or_default();
        for entry in &tree.files {
            names.remove(&entry.name);
        }
        let files = names.iter().map(|name| folder.shown.join(name)).filter(|file| file.exists());
        let files: Vec<String> = files.map(|file| file.display().to_string()).collect();
        if !files.is_empty() {
            let files = listed(&files, 20);
            self.engine
                .reporter
                .line(format!("note: exported earlier, and not by this run: {files}"));
        }
        Ok(())
    }

    /// Removes a file that held one of `objects`, and the folders below `root` that this empties.
    fn remove(&self, stale: &Target, objects: &BTreeSet<Object>, root: &Path) -> Result<()> {
        Draft::clear(&stale.path).at(&stale.shown)?;
        let is_free =
            stale.path.starts_with(root) && !self.engine.destinations.is_taken(&stale.path);
        if is_free
            && let Some(found) = self.content(stale)?
            && (objects.contains(&found) || self.save_if_edited(stale)?)
        {
            fs::remove_file(&stale.path).at(&stale.shown)?;
        }
        let folders = stale
            .path
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(root) && *folder != root);
        folders.take_while(|folder| fs::remove_dir(folder).is_ok()).for_each(drop);
        Ok(())
    }

    fn is_current(&mut self, target: &Target, object: Object) -> Result<bool> {
        let current = self.content(target)? == Some(object);
        if current {
            self.note_as_ours(target, object)?;
            Draft::clear(&target.path).at(&target.shown)?;
        }
        Ok(current)
    }

    fn note_as_ours(&mut self, target: &Target, object: Object) -> Result<()> {
        let key = target.key("written", object)?;
        self.exported.records.push(key);
        if self.engine.store.get::<()>(key)?.is_none() { self.publish(key, &()) } else { Ok(()) }
    }

    fn replace(
        &mut self,
        target: &Target,
        executable: bool,
        write: impl FnOnce(&Path) -> Result<Object>,
    ) -> Result<Object> {
        let draft = Draft::for_file(&target.path).at(&target.shown)?;
        let object = write(&draft.path)?;
        self.note_as_ours(target, object)?;
        self.save_if_edited(target)?;
        draft.place(executable).at(&target.shown)?;
        Ok(object)
    }

    /// Gives the file a second name unless it is as termflow wrote it, and says whether it did. The
    /// file itself stays until it is replaced, so that there is no moment without one.
    fn save_if_edited(&self, target: &Target) -> Result<bool> {
        let Some(found) = self.content(target)? else { return Ok(false) };
        if self.engine.store.get::<()>(target.key("written", found)?)?.is_some() {
            return Ok(false);
        }
        let shown = &target.shown;
        let extension = shown
            .extension()
            .map(|extension| format!(".{}", extension.display()))
            .unwrap_or_default();
        let stem = shown.file_stem().unwrap_or_default().display();
        let mut names =
            (1..).map(|number| shown.with_file_name(format!("{stem}.edited-{number}{extension}")));
        let saved = names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default();
        fs::hard_link(&target.path, &saved)
            .or_else(|_| fs::copy(&target.path, &saved).map(drop))
            .at(&saved)?;
        self.engine.reporter.line(format!(
            "{} was changed outside termflow; it is saved as {}",
            shown.display(),
            saved.display()
        ));
        Ok(true)
    }
}

/// The files of an exported folder, each with what it may hold.
type Contents = BTreeMap<String, BTreeSet<Object>>;
