//! Files that an output gave for values that its axes no longer have. Beside today's results, they
//! would pass for some of them. They are named and not removed, since a run with fewer seeds is
//! often only a trial.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use termflow_cache::Project;

use super::destination::real;
use crate::{
    error::{Result, listed},
    run::Engine,
};

const FILE: &str = "exports";

/// By the real path of an output, with its axes not filled in: the files that it has stood for.
type Families = BTreeMap<String, BTreeSet<PathBuf>>;

/// Returns a line for the user, if there are any.
pub fn account(engine: &Engine, project: &Project) -> Result<Option<String>> {
    let (families, out) = (&engine.plan.export_families, &engine.options.out);
    if families.is_empty() {
        return Ok(None);
    }
    let _turn = project.lock()?;
    let before: Families = project.load(FILE)?.unwrap_or_default();
    let (mut after, mut leftovers) = (before.clone(), Vec::new());
    for (family, current) in families {
        let known =
            after.entry(real(&out.join(Path::new(family)))?.display().to_string()).or_default();
        known.extend(current.iter().cloned());
        known.retain(|path| out.join(path).exists());
        for path in known.iter().map(|path| out.join(path)) {
            if !engine.destinations.is_taken(&real(&path)?) {
                leftovers.push(path.display().to_string());
            }
        }
    }
    after.retain(|_, known| !known.is_empty());
    if after != before {
        project.save(FILE, &after)?;
    }
    Ok((!leftovers.is_empty()).then(|| {
        format!(
            "note: out of date, since this run's axes do not have their values: {}",
            listed(&leftovers, 20)
        )
    }))
}
