//! Makes one artifact of an input's parts: chosen, gathered, filtered, projected and united. Each step
//! that reads a table is cached under its own key, so a run with nothing to do opens none.

mod best;
mod files;

use serde::{Serialize, de::DeserializeOwned};
use termflow_api::{Fields, InputKind, OutputKind, Table, schema::DOC};
use termflow_cache::{Digest, Durability, Links, Object, Store};
use termflow_table::{cell_texts, sql::Predicate};

use crate::{
    artifact::{Artifact, StoredColumn, StoredTable},
    error::{Diagnostic, Result},
    pipeline::{Action, Builtin, Input, Member, Part, Shape, Task, describe, label_array, shapes},
};

/// A member, with what it holds in this run.
type Held<'a> = (&'a Member, &'a Artifact);

pub struct Steps<'a> {
    store: &'a Store,
    /// The keys of the steps that were taken.
    pub used: Vec<Digest>,
    /// What each `best` chose, in words.
    pub chosen: Vec<String>,
    /// The files of its sources that the stage does not read.
    pub skipped: Vec<String>,
}

/// A part as a table, before its `where`.
struct Unfiltered {
    /// All that `where` can see.
    whole: StoredTable,
    /// What `columns` keeps of that.
    kept: StoredTable,
}

/// Whether [`Steps::input`] may have to read tables, and so belongs on a thread of its own.
pub fn reads_tables(input: &Input) -> bool {
    let reshapes = |part: &Part| {
        input.parts.len() > 1
            || part.filter.is_some()
            || !part.folded.is_empty()
            || !part.passed.is_empty()
    };
    input
        .parts
        .iter()
        .any(|part| part.choice.is_some() || (input.shape != Shape::Files && reshapes(part)))
}

impl<'a> Steps<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, used: Vec::new(), chosen: Vec::new(), skipped: Vec::new() }
    }

    /// `objects` lists the files that a value needs.
    fn cached<T: Serialize + DeserializeOwned>(
        &mut self,
        what: impl Serialize,
        objects: fn(&T) -> Vec<Object>,
        compute: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let key = Digest::of_json(&(env!("TERMFLOW_CODE"), termflow_table::CODE, what))?;
        self.used.push(key);
        if let Some(value) = self.store.get(key)? {
            return Ok(value);
        }
        let value = compute()?;
        let links = Links { objects: objects(&value), records: Vec::new() };
        self.store.publish(key, &value, &links, Durability::Lazy)?;
        Ok(value)
    }

    /// What a built-in stage warns of in one of its outputs.
    pub fn warnings(&mut self, builtin: &Builtin, output: &StoredTable) -> Result<Vec<String>> {
        let (store, what) = (
            self.store,
            ("warnings", builtin.kind.code, &builtin.parameters, output.fingerprint()),
        );
        self.cached(what, |_| Vec::new(), || Ok(builtin.stage.warnings(&output.load(store)?)?))
    }

    fn step(
        &mut self,
        what: impl Serialize,
        compute: impl FnOnce() -> Result<StoredTable>,
    ) -> Result<StoredTable> {
        self.cached(what, |table: &StoredTable| table.objects().collect(), compute)
    }

    /// The whole input. `artifacts` has those of each part's [origins](Part::origins).
    pub fn input(
        &mut self,
        task: &Task,
        input: &Input,
        artifacts: &[Vec<Artifact>],
    ) -> Result<Artifact> {
        let parts = input.parts.iter().zip(artifacts);
        if input.shape == Shape::Files {
            let members = parts.map(|(part, artifacts)| self.winners(part, artifacts));
            return files::tree(
                task,
                input,
                &members.collect::<Result<Vec<_>>>()?,
                &mut self.skipped,
            );
        }
        let (mut tables, mut offered) = (Vec::new(), Vec::new());
        for (part, artifacts) in parts {
            let Unfiltered { whole, kept } = self.unfiltered(part, artifacts)?;
            offered.extend(kept.fields().iter().cloned());
            let read = if is_layered(task, input) { kept } else { declared(input, &kept, true) };
            tables.push(self.filter(part, read, &whole)?);
        }
        let table = self.union(tables)?;
        Ok(self.convert(input, table, &offered.into())?.into())
    }

    fn unfiltered(&mut self, part: &Part, artifacts: &[Artifact]) -> Result<Unfiltered> {
        let whole = if part.passed.is_empty() {
            self.gather(part, artifacts)?
        } else {
            self.passed(&part.passed, artifacts)?
        };
        let Some(columns) = &part.columns else {
            return Ok(Unfiltered { kept: whole.clone(), whole });
        };
        columns.iter().try_for_each(|name| shapes::find(&whole.fields(), name).map(drop))?;
        Ok(Unfiltered { kept: whole.project(columns.iter().map(String::as_str)), whole })
    }

    /// The table that an included file's input stands for.
    fn passed(&mut self, parts: &[Part], mut artifacts: &[Artifact]) -> Result<StoredTable> {
        let mut tables = Vec::new();
        for part in parts {
            let own;
            (own, artifacts) = artifacts.split_at(part.origins().count());
            let Unfiltered { whole, kept } = self.unfiltered(part, own)?;
            tables.push(self.filter(part, kept, &whole)?);
        }
        self.union(tables)
    }

    fn union(&mut self, mut tables: Vec<StoredTable>) -> Result<StoredTable> {
        if tables.len() == 1 {
            return Ok(tables.remove(0));
        }
        let store = self.store;
        let fingerprints: Vec<_> = tables.iter().map(StoredTable::fingerprint).collect();
        self.step(("union", fingerprints), || {
            StoredTable::union(store, &tables.iter().collect::<Vec<_>>())
        })
    }

    /// `table` with the types that a built-in stage declares. A missing column is looked for among
    /// those `offered`, for the hint.
    fn convert(
        &mut self,
        input: &Input,
        table: StoredTable,
        offered: &Fields,
    ) -> Result<StoredTable> {
        let Some(InputKind::Table(needed) | InputKind::WholeTable(needed)) = &input.kind else {
            return Ok(table);
        };
        let (store, fields) = (self.store, table.fields());
        if needed.iter().all(|needed| fields.iter().any(|field| **field == *needed)) {
            return Ok(table);
        }
        needed.iter().try_for_each(|field| shapes::find(offered, field.name()).map(drop))?;
        let types: Vec<_> = needed
            .iter()
            .map(|field| (field.name(), Table::type_name(field.data_type())))
            .collect();
        self.step(("conform", types, table.fingerprint()), || table.conform(store, needed))
    }

    /// The rows of `table` that pass the part's `where` in `whole`, of which it is some columns.
    fn filter(
        &mut self,
        part: &Part,
        table: StoredTable,
        whole: &StoredTable,
    ) -> Result<StoredTable> {
        let Some(predicate) = &part.filter else { return Ok(table) };
        let (store, read) = (self.store, read_by(predicate, whole));
        self.step(("where", predicate.canonical(), read.fingerprint(), table.fingerprint()), || {
            table.filter(store, &mask(store, predicate, whole)?)
        })
    }

    /// A part's members, or those that `best` keeps, as one table.
    pub fn gather(&mut self, part: &Part, artifacts: &[Artifact]) -> Result<StoredTable> {
        let members = self.winners(part, artifacts)?;
        let one_row = StoredTable { rows: 1, columns: Vec::new() };
        let tables = members.iter().map(|(member, artifact)| {
            Ok((*member, if part.axes_only { &one_row } else { artifact.table()? }))
        });
        let tables = tables.collect::<Result<Vec<_>>>()?;
        if let ([(_, only)], true) = (tables.as_slice(), part.folded.is_empty()) {
            return Ok((*only).clone());
        }
        let store = self.store;
        let labels =
            |member: &Member| member.axes.iter().map(|axis| axis.label.clone()).collect::<Vec<_>>();
        let contents: Vec<_> =
            tables.iter().map(|(member, table)| (labels(member), table.fingerprint())).collect();
        self.step(("gather", &part.folded, contents), || {
            let labelled =
                tables.iter().map(|(member, table)| with_axes(store, part, member, table));
            StoredTable::union(
                store,
                &labelled.collect::<Result<Vec<_>>>()?.iter().collect::<Vec<_>>(),
            )
        })
    }
}

fn read_by(predicate: &Predicate, table: &StoredTable) -> StoredTable {
    let names = table.columns.iter().map(|column| column.name.as_str());
    table.project(names.filter(|name| predicate.reads(name)))
}

fn mask(
    store: &Store,
    predicate: &Predicate,
    table: &StoredTable,
) -> Result<arrow_array::BooleanArray> {
    predicate.check(&table.fields())?;
    Ok(predicate.mask(&read_by(predicate, table).load(store)?, table.rows)?)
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
    let mut names: Vec<&str> = fields.iter().map(|field| field.name().as_str()).collect();
    for name in input.if_present.iter().copied().chain(with_doc.then_some(DOC.name)) {
        names.extend((!names.contains(&name)).then_some(name));
    }
    table.project(names)
}
