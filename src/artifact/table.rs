//! A stored table is a manifest of column files, so that tables share the columns they have in
//! common and a reader opens only those it needs.

use std::io::Write;

use arrow_array::{Array, ArrayRef};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use termflow_api::{Field, Fields, Table};
use termflow_cache::{Digest, Object, Store};
use termflow_table::{ColumnHasher, ColumnType, Format, read_parquet, to_parquet, write_table};

use super::{Fingerprint, resident};
use crate::error::{Diagnostic, Result};

/// The most rows in one file or one batch, which bounds the memory that streaming takes.
const BATCH_ROWS: usize = 1 << 15;
/// A column has this name inside its files, so that renaming it stores nothing new.
const VALUES: &str = "values";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredTable {
    pub rows: usize,
    pub columns: Vec<StoredColumn>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredColumn {
    pub name: String,
    kind: ColumnType,
    digest: Digest,
    /// Parquet files, in the order of their rows.
    files: Vec<Object>,
}

impl StoredColumn {
    pub fn store(
        store: &Store,
        name: &str,
        kind: ColumnType,
        batches: impl Iterator<Item = Result<ArrayRef>>,
    ) -> Result<Self> {
        let (mut hasher, mut files) = (ColumnHasher::new(&kind), Vec::new());
        for batch in batches {
            let batch = batch?;
            hasher.update(&batch)?;
            for start in (0..batch.len()).step_by(BATCH_ROWS) {
                let piece = batch.slice(start, BATCH_ROWS.min(batch.len() - start));
                let file = store.put(&to_parquet(&Table::new([(VALUES, piece.clone())])?)?)?;
                resident::keep(file, &piece);
                files.push(file);
            }
        }
        Ok(Self { name: name.to_owned(), kind, digest: hasher.finish().into(), files })
    }

    /// The same values in a type that they fit.
    fn conform(&self, store: &Store, kind: &ColumnType) -> Result<Self> {
        if self.kind == *kind {
            return Ok(self.clone());
        }
        let pieces = self.pieces(store).map(|piece| Ok(kind.conform(&self.name, &piece?)?));
        Self::store(store, &self.name, kind.clone(), pieces)
    }

    /// The column's files, one at a time.
    fn pieces<'a>(&'a self, store: &'a Store) -> impl Iterator<Item = Result<ArrayRef>> + 'a {
        self.files.iter().map(|&file| match resident::get(file) {
            Some(piece) => Ok(piece),
            None => Ok(read_parquet(store.read(file)?)?.array(VALUES)?.clone()),
        })
    }
}

/// In parallel where there is enough work to pay for waking other threads.
fn each_column<C: Send, R: Send>(
    columns: Vec<C>,
    rows: usize,
    work: impl Fn(C) -> Result<R> + Sync + Send,
) -> Result<Vec<R>> {
    const ROWS_WORTH_THREADS: usize = 10_000;
    if rows < ROWS_WORTH_THREADS {
        return columns.into_iter().map(work).collect();
    }
    // Collected in two steps, so that the error is the first column's.
    columns.into_par_iter().map(work).collect::<Vec<_>>().into_iter().collect()
}

impl StoredTable {
    pub fn store(store: &Store, table: &Table) -> Result<Self> {
        let column = |(name, array): (&str, &ArrayRef)| {
            StoredColumn::store(
                store,
                name,
                ColumnType::of(array.data_type())?,
                [Ok(array.clone())].into_iter(),
            )
        };
        let columns = each_column(table.columns().collect(), table.rows(), column)?;
        Ok(Self { rows: table.rows(), columns })
    }

    /// The rows of `tables`, one after another, in their files as they are. Columns are matched by
    /// name, and one that a table lacks is null there.
    pub fn union(store: &Store, tables: &[&StoredTable]) -> Result<Self> {
        if let [only] = tables {
            return Ok((*only).clone());
        }
        let all_fields: Vec<Fields> = tables.iter().map(|table| table.fields()).collect();
        let fields = crate::pipeline::shapes::union_fields(&all_fields, true)?;
        let column = |field: &Field| {
            let kind = ColumnType::of(field.data_type())?;
            let (mut hasher, mut files) = (ColumnHasher::new(&kind), Vec::new());
            for table in tables {
                let nulls = std::iter::once_with(|| {
                    Ok(arrow_array::new_null_array(field.data_type(), table.rows))
                });
                let column = match table.column(field.name()) {
                    Some(column) => &column.conform(store, &kind)?,
                    None => &StoredColumn::store(store, field.name(), kind.clone(), nulls)?,
                };
                column
                    .pieces(store)
                    .try_for_each(|piece| Ok::<_, crate::error::Error>(hasher.update(&piece?)?))?;
                files.extend(&column.files);
            }
            let digest = hasher.finish().into();
            Ok(StoredColumn { name: field.name().clone(), kind, digest, files })
        };
        let columns: Vec<Result<_>> = fields[..].par_iter().map(|field| column(field)).collect();
        let columns = columns.into_iter().collect::<Result<_>>()?;
        Ok(Self { rows: tables.iter().map(|table| table.rows).sum(), columns })
    }

    /// This table with the types of `fields`, for those columns.
    pub fn conform(&self, store: &Store, fields: &[Field]) -> Result<Self> {
        let column = |column: &StoredColumn| match fields
            .iter()
            .find(|field| *field.name() == column.name)
        {
            Some(field) => column.conform(store, &ColumnType::of(field.data_type())?),
            None => Ok(column.clone()),
        };
        Ok(Self {
            rows: self.rows,
            columns: self.columns.iter().map(column).collect::<Result<_>>()?,
        })
    }

    /// The rows that `mask` keeps.
    pub fn filter(&self, store: &Store, mask: &arrow_array::BooleanArray) -> Result<Self> {
        if mask.true_count() == self.rows {
            return Ok(self.clone());
        }
        let column = |column: &StoredColumn| {
            let mut start = 0;
            let kept = column.pieces(store).map(|piece| {
                let piece = piece?;
                start += piece.len();
                Ok(arrow_select::filter::filter(
                    &piece,
                    &mask.slice(start - piece.len(), piece.len()),
                )
                .map_err(Diagnostic::from)?)
            });
            StoredColumn::store(store, &column.name, column.kind.clone(), kept)
        };
        Ok(Self {
            rows: mask.true_count(),
            columns: self.columns.iter().map(column).collect::<Result<_>>()?,
        })
    }

    pub fn column(&self, name: &str) -> Option<&StoredColumn> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn fields(&self) -> Fields {
        self.columns.iter().map(|column| column.kind.field(&column.name)).collect()
    }

    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.columns.iter().flat_map(|column| column.files.iter().copied())
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let column = |column: &StoredColumn| (column.name.clone(), column.digest);
        Fingerprint::Table { rows: self.rows, columns: self.columns.iter().map(column).collect() }
    }

    /// Those of `names` that the table has, in that order.
    pub fn project<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self {
            rows: self.rows,
            columns: names.into_iter().filter_map(|name| self.column(name).cloned()).collect(),
        }
    }

    /// This table with the columns of `layer`, which replace those of the same name.
    pub fn join(&self, layer: &Self) -> Result<Self> {
        if layer.rows != self.rows {
            return Err(Diagnostic::system(format!(
                "a layer of {} rows for a table of {}",
                layer.rows, self.rows
            ))
            .into());
        }
        let kept = self.columns.iter().map(|column| layer.column(&column.name).unwrap_or(column));
        let added = layer.columns.iter().filter(|column| self.column(&column.name).is_none());
        Ok(Self { rows: self.rows, columns: kept.chain(added).cloned().collect() })
    }

    pub fn reader<'a>(&'a self, store: &'a Store) -> TableReader<'a> {
        let cursor = |column: &'a StoredColumn| Cursor {
            name: &column.name,
            rest: arrow_array::new_empty_array(&column.kind.data_type()),
            pieces: Box::new(column.pieces(store)),
        };
        TableReader { cursors: self.columns.iter().map(cursor).collect() }
    }

    pub fn load(&self, store: &Store) -> Result<Table> {
        self.reader(store).take(self.rows)
    }

    /// Batches whose sizes do not depend on how the table is stored.
    pub fn batches<'a>(&'a self, store: &'a Store) -> impl Iterator<Item = Result<Table>> + 'a {
        let mut reader = self.reader(store);
        (0..self.rows)
            .step_by(BATCH_ROWS)
            .map(move |start| reader.take(BATCH_ROWS.min(self.rows - start)))
    }

    pub fn write(&self, store: &Store, format: Format, sink: impl Write + Send) -> Result<()> {
        write_table(format, &self.fields(), self.batches(store), sink)
    }
}

/// Reads a table from the top, holding one file of each column at a time.
pub struct TableReader<'a> {
    cursors: Vec<Cursor<'a>>,
}

struct Cursor<'a> {
    name: &'a str,
    rest: ArrayRef,
    pieces: Box<dyn Iterator<Item = Result<ArrayRef>> + Send + 'a>,
}

impl<'a> TableReader<'a> {
    pub fn take(&mut self, rows: usize) -> Result<Table> {
        let cursors = self.cursors.iter_mut().collect();
        let take = |cursor: &mut Cursor<'a>| Ok((cursor.name, cursor.take(rows)?));
        Ok(Table::new(each_column(cursors, rows, take)?)?)
    }
}

impl Cursor<'_> {
    fn take(&mut self, mut rows: usize) -> Result<ArrayRef> {
        let mut taken = Vec::new();
        while rows > self.rest.len() {
            rows -= self.rest.len();
            let next = self
                .pieces
                .next()
                .ok_or_else(|| Diagnostic::system("a stored column is shorter than its table"))??;
            let used_up = std::mem::replace(&mut self.rest, next);
            // Rows that lie in one file then need no copy.
            taken.extend((!used_up.is_empty()).then_some(used_up));
        }
        taken.push(self.rest.slice(0, rows));
        self.rest = self.rest.slice(rows, self.rest.len() - rows);
        let taken: Vec<&dyn Array> = taken.iter().map(AsRef::as_ref).collect();
        Ok(arrow_select::concat::concat(&taken).map_err(Diagnostic::from)?)
    }
}

/// The fingerprint that `table` would have if it were stored.
pub fn fingerprint_of(table: &Table) -> Result<Fingerprint> {
    let column = |(name, array): (&str, &ArrayRef)| {
        let mut hasher = ColumnHasher::new(&ColumnType::of(array.data_type())?);
        hasher.update(array)?;
        Ok((name.to_owned(), hasher.finish().into()))
    };
    Ok(Fingerprint::Table {
        rows: table.rows(),
        columns: table.columns().map(column).collect::<Result<_>>()?,
    })
}
