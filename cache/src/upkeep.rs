//! Counting, verifying and collecting.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
    fs::{self, File},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use walkdir::WalkDir;

use crate::{
    Digest, Links, Project, Result, Store,
    error::{At, if_found},
    hash_file,
    store::remove_folder,
};

#[derive(Debug, PartialEq, Eq)]
pub struct Stats {
    pub records: usize,
    pub objects: usize,
    pub projects: usize,
    pub bytes: u64,
}

#[derive(Debug, Default)]
pub struct Verified {
    pub checked: usize,
    /// Files that did not match their digest, or records that had lost an object. They are removed.
    pub damaged: Vec<PathBuf>,
}

/// What to keep besides the results of each project's latest run, which always stay.
#[derive(Debug, Clone, Copy, Default)]
pub struct Retention {
    pub max_age: Option<Duration>,
    pub max_bytes: Option<u64>,
}

#[derive(Debug)]
pub struct Collected {
    pub freed_bytes: u64,
    pub kept_bytes: u64,
}

struct Found {
    path: PathBuf,
    size: u64,
    modified: SystemTime,
}

impl Found {
    fn digest(&self) -> Option<Digest> {
        self.path.file_stem()?.to_str()?.parse().ok()
    }
}

/// The records and objects that a collection has chosen so far.
#[derive(Default)]
struct Kept {
    records: HashSet<Digest>,
    objects: HashSet<Digest>,
    bytes: u64,
}

impl Store {
    /// The files of an area. One that another process removes meanwhile is left out.
    fn files(&self, area: impl AsRef<Path>) -> Vec<Found> {
        let found = |entry: walkdir::DirEntry| {
            let metadata = entry.metadata().ok().filter(walkdir::Metadata::is_file)?;
            Some(Found {
                path: entry.into_path(),
                size: metadata.len(),
                modified: metadata.modified().ok()?,
            })
        };
        WalkDir::new(self.root().join(area.as_ref()))
            .into_iter()
            .flatten()
            .filter_map(found)
            .collect()
    }

    fn bytes(&self, area: &str) -> u64 {
        self.files(area).iter().map(|file| file.size).sum()
    }

    pub fn stats(&self) -> Result<Stats> {
        let (records, objects) = (self.files("records").len(), self.files("objects").len());
        Ok(Stats { records, objects, projects: self.projects()?.len(), bytes: self.bytes("") })
    }

    /// Reads everything, and removes what is damaged, so that the next run recomputes it.
    pub fn verify(&self) -> Result<Verified> {
        let mut verified = Verified::default();
        let mut judge = |file: Found, whole: bool| {
            verified.checked += 1;
            if !whole {
                if_found(fs::remove_file(&file.path)).at(&file.path)?;
                verified.damaged.push(file.path);
            }
            Ok::<_, crate::Error>(())
        };
        for file in self.files("objects") {
            let object =
                File::open(&file.path).and_then(|opened| hash_file(&opened)).at(&file.path)?;
            let whole = file.digest() == Some(object.digest);
            judge(file, whole)?;
        }
        for file in self.files("records") {
            let record = file.digest().map(|key| self.links(key)).transpose()?.flatten();
            judge(
                file,
                record.is_some_and(|links| links.objects.iter().all(|object| self.offers(*object))),
            )?;
        }
        Ok(verified)
    }

    /// Removes what `retention` does not cover, least recently used first. Open the store with
    /// [`Access::Exclusive`](crate::Access::Exclusive).
    pub fn collect(&self, retention: Retention) -> Result<Collected> {
        let before = self.bytes("");
        let expired = |time: SystemTime| {
            retention.max_age.is_some_and(|age| time.elapsed().is_ok_and(|old| old >= age))
        };
        let too_big = |bytes: u64| retention.max_bytes.is_some_and(|limit| bytes > limit);

        let mut files = self.files("records");
        files.sort_by_key(|file| Reverse(file.modified));
        let mut records = HashMap::new();
        for (key, size) in files.iter().filter_map(|file| Some((file.digest()?, file.size))) {
            let Some(mut links) = self.links(key)? else { continue };
            // An object that is only promised takes no room.
            let promised = links.objects.iter_mut().filter(|object| !self.contains(**object));
            promised.for_each(|object| object.size = 0);
            records.insert(key, (links, size));
        }

        let mut kept = Kept::default();
        let (mut older_runs, mut disposable) = (Vec::new(), Vec::new());
        for project in self.projects()? {
            let (roots, all) = (project.roots()?, self.files(&project.folder));
            let last_used =
                all.iter().map(|file| file.modified).max().unwrap_or(SystemTime::UNIX_EPOCH);
            let (mut runs, rest): (Vec<Found>, Vec<Found>) = all.into_iter().partition(|file| {
                file.path.parent().is_some_and(|folder| folder.ends_with(Project::RUNS))
            });
            runs.sort_by_key(|run| (run.path.as_os_str().len(), run.path.clone()));
            let bytes = rest.into_iter().chain(runs.pop()).map(|file| file.size).sum::<u64>();
            let owner = Path::new(&roots.owner);
            // A pipeline that lies in the store was written by a command, which nobody may repeat.
            let is_generated = owner.starts_with(self.root().canonicalize().at(self.root())?);
            // A file may be missing because its disk is not mounted, so age must agree.
            if expired(last_used) && (is_generated || !owner.exists()) {
                forget(&project, is_generated.then_some(owner));
            } else if is_generated {
                disposable.push((last_used, project, roots, bytes, runs));
            } else {
                kept.add(kept.closure(roots.keys.into_iter().collect(), &records));
                kept.bytes += bytes;
                older_runs.extend(runs);
            }
        }
        disposable.sort_by_key(|(last_used, ..)| Reverse(*last_used));
        for (_, project, roots, bytes, runs) in disposable {
            let mut more = kept.closure(roots.keys.into_iter().collect(), &records);
            more.bytes += bytes;
            if too_big(kept.bytes + more.bytes) {
                forget(&project, Some(roots.owner.as_ref()));
            } else {
                kept.add(more);
                older_runs.extend(runs);
            }
        }
        // Keeps the newest of some files, as far as the limits allow.
        let thin_out = |mut files: Vec<Found>, kept: &mut Kept| {
            files.sort_by_key(|file| Reverse(file.modified));
            files.iter().try_for_each(|file| {
                if expired(file.modified) || too_big(kept.bytes + file.size) {
                    return fs::remove_file(&file.path).at(&file.path);
                }
                kept.bytes += file.size;
                Ok(())
            })
        };
        thin_out(older_runs, &mut kept)?;

        // Checkpoints are hours of work that no record speaks for yet.
        let checkpoints = self.files("work");
        let checkpoint_bytes: u64 = checkpoints.iter().map(|file| file.size).sum();
        if too_big(kept.bytes + checkpoint_bytes)
            || checkpoints.iter().all(|file| expired(file.modified))
        {
            remove_folder(&self.root().join("work"));
        } else {
            kept.bytes += checkpoint_bytes;
        }

        for key in files.iter().take_while(|file| !expired(file.modified)).filter_map(Found::digest)
        {
            let more = kept.closure(vec![key], &records);
            if too_big(kept.bytes + more.bytes) {
                break;
            }
            kept.add(more);
        }

        // Records go first: if this is killed, no record is left without its objects.
        let unkept = |file: &Found, kept: &HashSet<Digest>| {
            !file.digest().is_some_and(|digest| kept.contains(&digest))
        };
        let records = files.into_iter().filter(|file| unkept(file, &kept.records));
        let (logs, of_results): (Vec<Found>, Vec<Found>) =
            self.files("logs").into_iter().partition(|file| unkept(file, &kept.records));
        let objects = self.files("objects").into_iter().chain(self.files("promised"));
        let objects = objects.filter(|file| unkept(file, &kept.objects));
        for file in records.chain(logs).chain(objects) {
            fs::remove_file(&file.path).at(&file.path)?;
        }
        thin_out(of_results, &mut kept)?;
        remove_folder(&self.root().join("tmp"));

        let kept_bytes = self.bytes("");
        Ok(Collected { freed_bytes: before.saturating_sub(kept_bytes), kept_bytes })
    }
}

/// Removes a project's history and, if the store holds that too, its pipeline.
fn forget(project: &Project, pipeline: Option<&Path>) {
    remove_folder(&project.folder);
    // It may have gone already.
    let _ = pipeline.map(fs::remove_file);
}

impl Kept {
    /// What keeping `keys` would add.
    fn closure(&self, mut keys: Vec<Digest>, records: &HashMap<Digest, (Links, u64)>) -> Kept {
        let mut more = Kept::default();
        while let Some(key) = keys.pop() {
            let Some((links, size)) = records.get(&key) else { continue };
            if self.records.contains(&key) || !more.records.insert(key) {
                continue;
            }
            more.bytes += size;
            keys.extend(&links.records);
            for object in &links.objects {
                if !self.objects.contains(&object.digest) && more.objects.insert(object.digest) {
                    more.bytes += object.size;
                }
            }
        }
        more
    }

    fn add(&mut self, more: Kept) {
        self.records.extend(more.records);
        self.objects.extend(more.objects);
        self.bytes += more.bytes;
    }
}
