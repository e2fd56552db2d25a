//! Follows tables' columns through the pipeline, so that a missing one is found before any task runs.

use std::{collections::HashMap, sync::Arc};

use indexmap::IndexMap;
use termflow_api::{Field, Fields, InputKind, Table, suggest};
use termflow_table::{
    ColumnType,
    sql::{Predicate, SqlText},
};

use super::{
    Origin, Part, Shape, Task,
    fault::{Checked, Fault, Under},
};
use crate::error::Diagnostic;

/// Predicates that were checked against some columns: a grid repeats the same few.
#[derive(Default)]
pub struct Predicates(HashMap<(SqlText, Option<Fields>), Arc<Predicate>>);

/// The shape of a part's members, with their gathered axes.
pub fn gathered(part: &Part, tasks: &[Task]) -> Checked<Shape> {
    let shape_of = |origin| match origin {
        Origin::Source(_) => &Shape::Files,
        Origin::Output { task, output } => &tasks[task].outputs[output].shape,
    };
    let mut shape = union(part.members.iter().map(|member| shape_of(member.origin)))?;
    if let Shape::Table(Some(fields)) = &mut shape {
        let gained = part.folded.iter().filter(|(name, _)| fields.find(name).is_none());
        *fields = gained
            .map(|(name, kind)| Arc::new(kind.field(name)))
            .chain(fields.iter().cloned())
            .collect();
    }
    Ok(shape)
}

/// Applies `where` and `columns` to a part of this shape, and returns the shape that results.
pub fn narrow(
    part: &mut Part,
    shape: Shape,
    condition: Option<SqlText>,
    columns: Vec<String>,
    predicates: &mut Predicates,
) -> Checked<Shape> {
    let Shape::Table(mut fields) = shape else {
        let key = if condition.is_some() { "where" } else { "columns" };
        if condition.is_some() || !columns.is_empty() {
            let hint = "read the files with a `read.` stage first, or narrow them with `glob`";
            return Err(
                Fault::new(format!("`{key}` needs a table, and this is files"), hint).under(key)
            );
        }
        return Ok(Shape::Files);
    };
    if let Some(condition) = condition {
        let key = (condition, fields.clone());
        if !predicates.0.contains_key(&key) {
            let predicate = Predicate::parse(&key.0).under("where")?;
            fields.iter().try_for_each(|fields| predicate.check(fields)).under("where")?;
            predicates.0.insert(key.clone(), Arc::new(predicate));
        }
        part.filter = predicates.0.get(&key).cloned();
    }
    if !columns.is_empty() {
        let columns: Vec<String> =
            columns.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        let project = |fields: Fields| {
            columns.iter().map(|name| find(&fields, name).cloned()).collect::<Result<Fields, _>>()
        };
        fields = fields.map(project).transpose().under("columns")?;
        part.columns = Some(columns);
    }
    Ok(Shape::Table(fields))
}

pub fn union<'a>(shapes: impl Iterator<Item = &'a Shape> + Clone) -> Checked<Shape> {
    let tables = shapes.clone().filter_map(|shape| {
        if let Shape::Table(fields) = shape { Some(fields.as_ref()) } else { None }
    });
    match (tables.clone().count(), shapes.count()) {
        (0, _) => Ok(Shape::Files),
        (tables, all) if tables < all => {
            Err(Fault::new("this mixes tables and files", "give them separate inputs"))
        }
        _ => Ok(Shape::Table(
            tables.collect::<Option<Vec<_>>>().map(|all| union_fields(all, false)).transpose()?,
        )),
    }
}

/// The columns of a union of tables, matched by name. With `values_known`, whoever converts a
/// column checks that its values fit.
pub fn union_fields<'a>(
    tables: impl IntoIterator<Item = &'a Fields>,
    values_known: bool,
) -> Result<Fields, Diagnostic> {
    let mut all: IndexMap<&String, ColumnType> = IndexMap::new();
    let tables: Vec<&Fields> = tables.into_iter().collect();
    for field in tables.iter().copied().flatten() {
        let kind = ColumnType::of(field.data_type())?;
        let known = all.entry(field.name()).or_insert_with(|| kind.clone());
        *known = common(known, &kind, values_known).ok_or_else(|| {
            let [first, second] = [&*known, &kind].map(|kind| Table::type_name(&kind.data_type()));
            let message = format!(
                "column `{}` holds {first} in one table and {second} in another",
                field.name()
            );
            Diagnostic::input(message)
                .hint("make the types agree, for instance with `cast` in a `sql` stage")
        })?;
    }
    let mut spellings = HashMap::new();
    for name in all.keys() {
        // Each would be null in the other's rows, unless one table has both.
        if let Some(other) = spellings.insert(name.to_lowercase(), name)
            && !tables.iter().any(|table| table.find(name).is_some() && table.find(other).is_some())
        {
            let message = format!("one table has the column `{other}`, and another has `{name}`");
            return Err(Diagnostic::input(message)
                .hint("spell them alike, for instance with `as` in a `sql` stage"));
        }
    }
    Ok(all.iter().map(|(name, kind)| kind.field(name)).collect())
}

/// Where one column's structs have further fields, those are left out, so that gold `spans` unite
/// with `predicted as spans`.
fn common(a: &ColumnType, b: &ColumnType, values_known: bool) -> Option<ColumnType> {
    let narrower = || [(a, b), (b, a)].into_iter().find(|(narrow, wide)| narrow.accepts(wide));
    a.common(b, values_known).or_else(|| Some(narrower()?.0.clone()))
}

/// `fields` with those of a layer, which replace any of the same name.
pub fn with_layer(fields: &Fields, layer: &[Field]) -> Checked<Fields> {
    Ok(Table::empty(fields.clone()).join(&Table::empty(layer.to_vec().into()))?.fields().clone())
}

pub fn check_port(kind: &InputKind, shape: &Shape) -> Checked<()> {
    match (kind, shape) {
        (InputKind::Table(needed) | InputKind::WholeTable(needed), Shape::Table(fields)) => {
            Ok(fields.iter().try_for_each(|fields| check_columns(needed, fields))?)
        }
        (InputKind::Files | InputKind::Folder, Shape::Files) => Ok(()),
        (_, Shape::Files) => Err(Fault::new(
            "this input takes a table, not files",
            "read the files with a `read.` stage first",
        )),
        (_, Shape::Table(_)) => Err(Fault::new(
            "this input takes files, not a table",
            "give it a source, or another output: `stage.output`",
        )),
    }
}

pub fn check_columns(needed: &[Field], fields: &Fields) -> Result<(), Diagnostic> {
    needed.iter().try_for_each(|needed| match find(fields, needed.name())?.data_type() {
        found if ColumnType::of(needed.data_type())?.accepts(&ColumnType::of(found)?) => Ok(()),
        found => {
            let [found, wanted] = [found, needed.data_type()].map(Table::type_name);
            let message = format!("column `{}` holds {found}, not {wanted}", needed.name());
            Err(Diagnostic::input(message)
                .hint("`termflow stages NAME` lists the columns that a stage reads"))
        }
    })
}

pub fn find<'a>(fields: &'a Fields, name: &str) -> Result<&'a Arc<Field>, Diagnostic> {
    fields.find(name).map(|(_, field)| field).ok_or_else(|| {
        let hint = suggest(name, fields.iter().map(|field| field.name()))
            .replace("choose from", "the table has");
        Diagnostic::input(format!("no column `{name}`")).hint(hint)
    })
}
