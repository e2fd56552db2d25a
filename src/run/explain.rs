//! Why a task runs, in the user's terms.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use termflow_cache::{Digest, Store};

use super::{
    Engine,
    recipe::{Artifacts, Recipe, Record},
};
use crate::{
    artifact::{Artifact, Fingerprint, StoredTable, chunks, fingerprint_of},
    error::{Result, count},
    pipeline::{Task, text_of},
};

/// Counting changed documents reads both tables, which is not worth it beyond this.
const MAX_COMPARED_ROWS: usize = 500_000;

/// How `recipe` differs from the task's latest. With no `inputs`, only the rest is compared.
pub fn reason(
    engine: &Engine,
    task: &Task,
    recipe: &Recipe,
    inputs: Option<&Artifacts>,
) -> Result<String> {
    let Some(latest) = engine.state.tasks.get(&task.id) else {
        return Ok("no earlier result".to_owned());
    };
    let missing = || Ok("its cached result is missing or corrupt".to_owned());
    let Some(old) = engine.store.peek::<Record>(latest.key)? else { return missing() };
    let mut reasons = settings(&old.recipe.clone().public(task), &recipe.clone().public(task));
    if let Some(inputs) = inputs {
        let compare = |port: &str| {
            let by_document =
                task.inputs.iter().any(|input| input.port == port && input.per_document);
            let (before, after) = (listing(&engine.store, &old, port)?, inputs.get(port)?);
            documents(&engine.store, &before, after, by_document.then_some(task)).ok()?
        };
        reasons.extend(changed_inputs(&old.recipe, recipe, compare));
        if reasons.is_empty() {
            return missing();
        }
    }
    Ok(reasons.join("; "))
}

/// How the recipes of two records differ, as far as the cache still tells.
pub fn between_keys(store: &Store, before: Digest, after: Digest) -> Result<String> {
    let (Some(old), Some(new)) = (store.peek::<Record>(before)?, store.peek::<Record>(after)?)
    else {
        return Ok("differs".to_owned());
    };
    let compare = |port: &str| {
        documents(store, &listing(store, &old, port)?, &listing(store, &new, port)?, None).ok()?
    };
    Ok([settings(&old.recipe, &new.recipe), changed_inputs(&old.recipe, &new.recipe, compare)]
        .concat()
        .join("; "))
}

fn listing(store: &Store, record: &Record, port: &str) -> Option<Artifact> {
    serde_json::from_slice(&store.read(*record.listings.get(port)?).ok()?).ok()
}

/// The keys whose values differ, with both values.
fn differences<'a, K: Ord, V: PartialEq>(
    old: &'a BTreeMap<K, V>,
    new: &'a BTreeMap<K, V>,
) -> impl Iterator<Item = (&'a K, Option<&'a V>, Option<&'a V>)> {
    let keys: BTreeSet<&K> = old.keys().chain(new.keys()).collect();
    keys.into_iter().map(|key| (key, old.get(key), new.get(key))).filter(|(_, old, new)| old != new)
}

fn settings(old: &Recipe, new: &Recipe) -> Vec<String> {
    if old.stage != new.stage {
        return vec![format!("`{}` -> `{}`", old.stage, new.stage)];
    }
    let mut reasons = Vec::new();
    if old.code != new.code {
        reasons.push(if new.stage == "run" {
            "the command changed".to_owned()
        } else {
            format!("the code of `{}` changed", new.stage)
        });
    }
    let text = |value: Option<&Value>| value.filter(|value| !value.is_null()).map(text_of);
    reasons.extend(
        differences(&old.parameters, &new.parameters)
            .filter(|(_, old, new)| text(*old).is_some() || text(*new).is_some())
            .map(|(name, old, new)| change(name, text(old), text(new))),
    );
    reasons.extend(differences(&old.environment, &new.environment).map(|(name, ..)| {
        if name.contains(' ') {
            format!("{name} changed")
        } else {
            format!("variable `{name}` changed")
        }
    }));
    reasons.extend(
        (old.version != new.version)
            .then(|| change("version", old.version.clone(), new.version.clone())),
    );
    reasons.extend((old.outputs != new.outputs).then(|| "`outputs` changed".to_owned()));
    reasons.extend((old.per_document != new.per_document).then(|| "`each` changed".to_owned()));
    reasons
}

fn change(name: &str, old: Option<String>, new: Option<String>) -> String {
    let [old, new] = [old, new].map(|text| text.unwrap_or_else(|| "unset".to_owned()));
    let short = |text: &str| text.len() <= 40 && !text.contains('\n') && !text.contains("://");
    if short(&old) && short(&new) {
        format!("`{name}` {old} -> {new}")
    } else {
        format!("`{name}` changed")
    }
}

fn changed_inputs(
    old: &Recipe,
    new: &Recipe,
    documents: impl Fn(&str) -> Option<String>,
) -> Vec<String> {
    let reason = |(port, old, new): (&String, _, _)| match (old, new) {
        (None, _) => format!("input `{port}` added"),
        (_, None) => format!("input `{port}` removed"),
        (Some(old), Some(new)) => match (documents(port), table_change(old, new)) {
            (Some(documents), Some(columns)) => format!("`{port}`: {documents} ({columns})"),
            (Some(change), None) => format!("`{port}`: {change}"),
            (None, Some(columns)) => format!("`{port}` changed ({columns})"),
            (None, None) => format!("`{port}` changed"),
        },
    };
    differences(&old.inputs, &new.inputs).map(reason).collect()
}

fn table_change(old: &Fingerprint, new: &Fingerprint) -> Option<String> {
    let (
        Fingerprint::Table { rows: old_rows, columns: old },
        Fingerprint::Table { rows, columns: new },
    ) = (old, new)
    else {
        return None;
    };
    if old_rows != rows {
        return Some(format!("{old_rows} -> {}", count(*rows, "row")));
    }
    let [old, new] = [old, new].map(|columns| columns.iter().cloned().collect::<BTreeMap<_, _>>());
    let names: Vec<String> =
        differences(&old, &new).map(|(name, ..)| format!("`{name}`")).collect();
    Some(if names.is_empty() { "the order of columns".to_owned() } else { names.join(", ") })
}

/// "3 of 190 documents changed, 1 added". Files count as documents where `task` reads them so.
fn documents(
    store: &Store,
    old: &Artifact,
    new: &Artifact,
    task: Option<&Task>,
) -> Result<Option<String>> {
    let digests = |artifact: &Artifact| match artifact {
        Artifact::Table(table) => row_digests(store, table),
        Artifact::Files(tree) => {
            let groups = chunks::file_groups(tree, |file| task?.document_of(file));
            groups.into_iter().map(|(id, files)| Ok((id, Digest::of_json(&files)?))).collect()
        }
    };
    if [old, new]
        .iter()
        .any(|artifact| artifact.table().is_ok_and(|table| table.rows > MAX_COMPARED_ROWS))
    {
        return Ok(None);
    }
    let noun = if new.tree().is_ok() && task.is_none() { "file" } else { "document" };
    let (before, after) = (digests(old)?, digests(new)?);
    let mut changes: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for (id, old, new) in differences(&before, &after) {
        changes
            .entry(if old.is_none() {
                "added"
            } else if new.is_none() {
                "removed"
            } else {
                "changed"
            })
            .or_default()
            .push(id);
    }
    let part = |(verb, ids): (&&str, &Vec<&String>)| {
        let name = if let ([id], "file") = (ids.as_slice(), noun) {
            format!(" ({id})")
        } else {
            String::new()
        };
        format!(
            "{} of {} {verb}{name}",
            ids.len(),
            count(if *verb == "removed" { before.len() } else { after.len() }, noun)
        )
    };
    Ok((!changes.is_empty()).then(|| changes.iter().map(part).collect::<Vec<_>>().join(", ")))
}

fn row_digests(store: &Store, table: &StoredTable) -> Result<BTreeMap<String, Digest>> {
    let (mut reader, mut digests) = (table.reader(store), BTreeMap::new());
    for (id, rows) in chunks::row_runs(store, table)? {
        let digest = Digest::of_json(&(digests.get(&id), fingerprint_of(&reader.take(rows)?)?))?;
        digests.insert(id, digest);
    }
    Ok(digests)
}
