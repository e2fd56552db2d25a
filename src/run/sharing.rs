//! Which results go to a shared cache, and how much of one comes from it.

use termflow_cache::{Digest, Exchanged, Object, Store};

use super::{
    Report,
    recipe::{Artifacts, Record},
    say,
};
use crate::{
    artifact::{Artifact, Tree},
    error::{Result, count},
};

pub(super) const BORROWED: &str = "from the shared cache";

/// Tables come with their record, so that `show` and `sql` need no remote. Files and folders, which
/// is what models are, come only if something reads them.
pub(super) fn tables(outputs: &Artifacts) -> Vec<Object> {
    outputs.values().filter(|output| output.table().is_ok()).flat_map(Artifact::objects).collect()
}

/// Whether the remote had a task's result.
pub(super) fn borrow(store: &Store, key: Digest) -> Result<bool> {
    let needed = |record: &Record| {
        tables(&record.outputs).into_iter().chain(record.listings.values().copied()).collect()
    };
    Ok(store.borrow(key, needed)?.is_some())
}

/// Those of `keys` that are tasks' results or a hub's models. The rest are a user's own sources,
/// or describe files of this machine.
pub fn shareable(store: &Store, keys: impl IntoIterator<Item = Digest>) -> Result<Vec<Digest>> {
    let is_model = |tree: Tree| tree.from_hub;
    let mut shareable = Vec::new();
    for key in keys {
        if let Some(record) = store.peek::<Record>(key)? {
            // Not every release that wrote format 1 kept a URL's password out of its records.
            let recipe = record.recipe.clone().without_url_secrets();
            if recipe != record.recipe {
                store.rewrite(key, &Record { recipe, ..record })?;
            }
            shareable.push(key);
        } else if store.peek(key)?.is_some_and(is_model) {
            shareable.push(key);
        }
    }
    Ok(shareable)
}

/// Says what a run took from the remote, and uploads its results if that was asked for.
pub(super) fn conclude(report: &Report) -> Result<()> {
    let store = &report.engine.store;
    let Some(remote) = store.remote() else { return Ok(()) };
    let options = &report.engine.options;
    if !options.quiet {
        let copied = report.log.tasks.iter().filter(|task| task.reason == BORROWED).count();
        let borrowed = Exchanged { copied, ..Exchanged::default() };
        say(format!("remote {}", summary(store, "gave", &borrowed)));
    }
    if options.push {
        remote.take_transferred();
        let pushed = store.push(report.shareable()?, false)?;
        let advice = if remote.has_failed() { "; `termflow cache push` tries again" } else { "" };
        if !options.quiet || pushed.left_out > 0 {
            say(format!("remote {}{advice}", summary(store, "took", &pushed)));
        }
    }
    Ok(())
}

/// "pushed 3 results (1.2 MB); 5 were there already"
pub fn summary(store: &Store, verb: &str, exchanged: &Exchanged) -> String {
    let bytes = bytesize::ByteSize(store.remote().map_or(0, |remote| remote.take_transferred()));
    let mut text =
        format!("{verb} {} ({})", count(exchanged.copied, "result"), bytes.display().si());
    for (number, what) in [(exchanged.present, "there already"), (exchanged.left_out, "left out")] {
        if number > 0 {
            text += &format!("; {number} {what}");
        }
    }
    if let Some(remote) = store.remote().filter(|remote| remote.is_missing_folder()) {
        text += &format!("; there is no folder at {}", remote.url());
    }
    text
}
