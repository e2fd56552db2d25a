//! Makes one artifact of an input's parts: gathered, filtered, projected and united. Each step that
//! reads a table is cached under its own key, so a run with nothing to do opens none.

use std::{collections::HashSet, sync::Arc};

use serde::Serialize;
use termflow_api::{Fields, InputKind, OutputKind, Table, schema::DOC};
use termflow_cache::{Digest, Durability, Links, Store};
use termflow_table::{cell_texts, sql::Predicate};

use crate::{
    artifact::{Artifact, Entry, StoredColumn, StoredTable, Tree},
    error::{Diagnostic, Result},
    pipeline::{Action, Input, Member, Part, Shape, Task, describe, label_array, shapes},
};

pub struct Steps<'a> {
    store: &'a Store,
    /// The keys of the steps that were taken.
    pub used: Vec<Digest>,
}

/// Whether [`Steps::input`] may have to read tables, and so belongs on a thread of its own.
pub fn reads_tables(input: &Input) -> bool {
    input.shape != Shape::Files
        && (input.parts.len() > 1
            || input.parts.iter().any(|part| part.filter.is_some() || !part.folded.is_empty()))
}

impl<'a> Steps<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, used: Vec::new() }
    }

    fn step(
        &mut self,
        what: impl Serialize,
        compute: impl FnOnce() -> Result<StoredTable>,
    ) -> Result<StoredTable> {
        let key = Digest::of_json(&(termflow_table::CODE, what))?;
        self.used.push(key);
        if let Some(table) = self.store.get(key)? {
            return Ok(table);
        }
        let table = compute()?;
        self.store.publish(
            key,
            &table,
            &Links { objects: table.objects().collect(), records: Vec::new() },
            Durability::Lazy,
        )?;
        Ok(table)
    }

    /// The whole input. `artifacts` has those of each part's members.
    pub fn input(
        &mut self,
        task: &Task,
        input: &Input,
        artifacts: &[Vec<Artifact>],
    ) -> Result<Artifact> {
        if input.shape == Shape::Files {
            return files(task, input, artifacts);
        }
        let (mut tables, mut offered) = (Vec::new(), Vec::new());
        for (part, members) in input.parts.iter().zip(artifacts) {
            let whole = self.gather(part, members)?;
            let mut table = whole.clone();
            if let Some(columns) = &part.columns {
                columns
                    .iter()
                    .try_for_each(|name| shapes::find(&whole.fields(), name).map(drop))?;
                table = table.project(columns.iter().map(String::as_str));
            }
            offered.push(table.fields());
            if !is_layered(task, input) {
                table = declared(input, &table, true);
            }
            tables.push(match &part.filter {
                Some(predicate) => self.filter(&table, predicate, &whole)?,
                None => table,
            });
        }
        let store = self.store;
        let table = match tables.as_slice() {
            [only] => only.clone(),
            _ => {
                let fingerprints: Vec<_> = tables.iter().map(StoredTable::fingerprint).collect();
                self.step(("union", fingerprints), || {
                    StoredTable::union(store, &tables.iter().collect::<Vec<_>>())
                })?
            }
        };
        let (Some(InputKind::Table(needed) | InputKind::WholeTable(needed)), fields) =
            (&input.kind, table.fields())
        else {
            return Ok(table.into());
        };
        if needed.iter().all(|needed| fields.iter().any(|field| **field == *needed)) {
            return Ok(table.into());
        }
        let offered: Fields = offered.iter().flatten().cloned().collect();
        needed.iter().try_for_each(|field| shapes::find(&offered, field.name()).map(drop))?;
        let types: Vec<_> = needed
            .iter()
            .map(|field| (field.name(), Table::type_name(field.data_type())))
            .collect();
        Ok(self
            .step(("conform", types, table.fingerprint()), || table.conform(store, needed))?
            .into())
    }

    /// The rows of `table` that pass in `whole`, of which it is some columns.
    fn filter(
        &mut self,
        table: &StoredTable,
        predicate: &Predicate,
        whole: &StoredTable,
    ) -> Result<StoredTable> {
        let store = self.store;
        let read = whole.project(
            whole
                .columns
                .iter()
                .map(|column| column.name.as_str())
                .filter(|name| predicate.reads(name)),
        );
        self.step(("where", predicate.canonical(), read.fingerprint(), table.fingerprint()), || {
            predicate.check(&whole.fields())?;
            table.filter(store, &predicate.mask(&read.load(store)?, whole.rows)?)
        })
    }

    pub fn gather(&mut self, part: &Part, members: &[Artifact]) -> Result<StoredTable> {
        let tables = members.iter().map(Artifact::table).collect::<Result<Vec<_>>>()?;
        if let ([only], true) = (tables.as_slice(), part.folded.is_empty()) {
            return Ok((*only).clone());
        }
        let store = self.store;
        let labels =
            |member: &Member| member.axes.iter().map(|axis| axis.label.clone()).collect::<Vec<_>>();
        let contents: Vec<_> = part
            .members
            .iter()
            .zip(&tables)
            .map(|(member, table)| (labels(member), table.fingerprint()))
            .collect();
        self.step(("gather", &part.folded, contents), || {
            let labelled = part
                .members
                .iter()
                .zip(tables)
                .map(|(member, table)| with_axes(store, part, member, table));
            StoredTable::union(
                store,
                &labelled.collect::<Result<Vec<_>>>()?.iter().collect::<Vec<_>>(),
            )
        })
    }
}

fn with_axes(
    store: &Store,
    part: &Part,
    member: &Member,
    table: &StoredTable,
) -> Result<StoredTable> {
    let mut columns = Vec::new();
    for ((name, kind), axis) in part.folded.iter().zip(&member.axes) {
        let labels = label_array(kind, std::iter::repeat_n(&axis.label, table.rows));
        if table.column(name).is_none() {
            columns.push(StoredColumn::store(store, name, kind.clone(), [Ok(labels)].into_iter())?);
            continue;
        }
        let found = cell_texts(&table.project([name.as_str()]).load(store)?)?.concat();
        let expected = cell_texts(&Table::new([(name, labels)])?)?.concat();
        let agree = |a: &str, b: &str| a == b || a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a));
        if let Some((found, _)) =
            found.iter().zip(&expected).find(|(found, expected)| !agree(found, expected))
        {
            let message = format!(
                "column `{name}` has `{found}` in the table of [{}]",
                describe(&member.axes)
            );
            return Err(Diagnostic::input(message)
                .hint("a gathered axis must agree with a column of its name: rename the axis")
                .into());
        }
    }
    columns.extend(table.columns.iter().cloned());
    Ok(StoredTable { rows: table.rows, columns })
}

fn is_layered(task: &Task, input: &Input) -> bool {
    let Action::Builtin(builtin) = &task.action else { return false };
    builtin
        .signature
        .outputs
        .iter()
        .any(|port| matches!(port.kind, OutputKind::Layer { of, .. } if of == input.port))
}

/// The columns that a stage declares, and `doc` if that is wanted too.
pub fn declared(input: &Input, table: &StoredTable, with_doc: bool) -> StoredTable {
    let Some(InputKind::Table(fields)) = &input.kind else { return table.clone() };
    let names = || fields.iter().map(|field| field.name().as_str());
    table.project(
        names().chain((with_doc && names().all(|name| name != DOC.name)).then_some(DOC.name)),
    )
}

/// Several sources or gathered outputs as one tree. Each lies in a folder of its own, except that a
/// built-in stage reads a plain list as if it were one folder.
fn files(task: &Task, input: &Input, artifacts: &[Vec<Artifact>]) -> Result<Artifact> {
    let numbered = input.kind.is_none() && input.parts.len() > 1;
    let mut trees = Vec::new();
    for (number, (part, members)) in input.parts.iter().zip(artifacts).enumerate() {
        for (member, artifact) in part.members.iter().zip(members) {
            let number = numbered.then(|| format!("{}/", number + 1));
            let named = !member.axes.is_empty() && input.kind != Some(InputKind::Folder);
            let axes = named.then(|| {
                format!(
                    "{}/",
                    describe(&member.axes)
                        .replace('%', "%25")
                        .replace('/', "%2F")
                        .replace(' ', "%20")
                )
            });
            trees.push((number.into_iter().chain(axes).collect::<String>(), artifact));
        }
    }
    if let ([(prefix, only)], false) = (trees.as_slice(), input.kind == Some(InputKind::Files))
        && prefix.is_empty()
    {
        return Ok((*only).clone());
    }

    let (mut files, mut roots, mut names) = (Vec::new(), Vec::new(), HashSet::new());
    for (prefix, artifact) in &trees {
        let tree = artifact.tree()?;
        // A file that the user named is read whatever it is called.
        let named = tree.as_file().map(|file| &file.name);
        let is_read =
            |entry: &&Entry| Some(&entry.name) == named || task.document_of(&entry.name).is_some();
        let before = files.len();
        for entry in tree.files.iter().filter(is_read) {
            let name = format!("{prefix}{}", entry.name);
            if !names.insert(name.clone()) {
                let error = Diagnostic::input(format!("two sources have a file named `{name}`"))
                    .at(entry.shown());
                return Err(error
                    .hint("read them in separate stages, and list those as one input")
                    .into());
            }
            files.push(Entry { name, ..entry.clone() });
        }
        if let (Action::Builtin(builtin), true) = (&task.action, files.len() == before) {
            let example = tree
                .files
                .first()
                .map_or("it is empty".to_owned(), |first| format!("it has `{}`", first.shown()));
            let error = Diagnostic::input(format!(
                "no file of the source is one that `{}` reads: {example}",
                builtin.kind.name
            ));
            return Err(error
                .hint(format!("`termflow stages {}` says which files it reads", builtin.kind.name))
                .into());
        }
        roots.extend(
            tree.roots
                .iter()
                .map(|root| format!("{prefix}{root}").trim_end_matches('/').to_owned()),
        );
    }
    Ok(Artifact::Files(Arc::new(Tree::new(files, roots))))
}
