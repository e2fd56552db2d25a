//! What a name means in one place of a query.

use std::cell::RefCell;

use sqlparser::ast::{Ident, NamedWindowDefinition};
use termflow_api::suggest;

use super::{Relation, Tables, items::Item, same_name};
use crate::sql::{
    error::{Outcome, invalid, unsupported},
    functions::structs,
    plan::{Expr, Op},
};

/// A column of the `from` clause.
#[derive(Clone)]
pub struct Visible {
    pub table: Option<String>,
    pub name: String,
    pub value: Expr,
    /// One side's own column of a `using`, which only `table.name` reaches.
    pub hidden: bool,
}

impl Visible {
    pub fn all(relation: &Relation, table: Option<&str>) -> Vec<Self> {
        let visible = |(column, value): (&super::Named, _)| Self {
            table: table.map(str::to_owned),
            name: column.name.clone(),
            value,
            hidden: false,
        };
        relation.columns.iter().zip(relation.values()).map(visible).collect()
    }

    pub fn is_of(&self, table: &str) -> bool {
        self.table.as_ref().is_some_and(|own| same_name(own, table))
    }
}

/// The position of the one column with a name. One that is spelt alike wins over others.
pub fn position(columns: &[Visible], table: Option<&str>, name: &str) -> Outcome<Option<usize>> {
    let is_meant = |column: &Visible| {
        same_name(&column.name, name) && table.map_or(!column.hidden, |table| column.is_of(table))
    };
    let mut found: Vec<usize> = (0..columns.len()).filter(|&at| is_meant(&columns[at])).collect();
    if found.len() > 1
        && found.iter().all(|&at| columns[at].table == columns[found[0]].table)
        && found.iter().any(|&at| columns[at].name == name)
    {
        found.retain(|&at| columns[at].name == name);
    }
    match found[..] {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        [first, ..] => {
            let table = columns[first].table.as_deref().unwrap_or("table");
            Err(invalid(
                format!("several columns are named `{name}`"),
                format!("say which table's is meant: `{table}.{name}`"),
            ))
        }
    }
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub(super) tables: Tables<'a>,
    pub columns: &'a [Visible],
    /// The selected items, whose names count where no column has them.
    pub items: &'a [Item],
    /// After grouping, the keys. An item's name then wins over a column that is no key.
    pub keys: Option<&'a [Expr]>,
    pub windows: &'a [NamedWindowDefinition],
    pub outer: Option<&'a Outer<'a>>,
    /// How many expressions this one stands in.
    pub depth: usize,
}

/// The query around a subquery.
pub struct Outer<'a> {
    scope: Scope<'a>,
    /// The values of it that the subquery names. `None` where that is not supported.
    pub captured: Option<RefCell<Vec<Expr>>>,
}

impl<'a> Outer<'a> {
    pub fn new(scope: Scope<'a>) -> Self {
        Self { scope, captured: Some(RefCell::default()) }
    }

    pub fn barred(&self) -> Self {
        Self { scope: self.scope, captured: None }
    }

    pub fn values(&self) -> Vec<Expr> {
        self.captured.as_ref().map(|captured| captured.borrow().clone()).unwrap_or_default()
    }

    fn find(&self, names: &[Ident]) -> Outcome<Option<(Expr, usize)>> {
        let Some((value, used)) = self.scope.find(names)? else { return Ok(None) };
        let barred = || {
            unsupported(format!(
                "naming the outer query's `{}` in a subquery's `from`, `with` or `union`",
                names[used - 1].value
            ))
        };
        let mut captured = self.captured.as_ref().ok_or_else(barred)?.borrow_mut();
        let kind = value.kind.clone();
        Ok(Some((
            Expr::new(Op::Outer(super::steps::place_of(value, &mut captured)), Vec::new(), kind),
            used,
        )))
    }
}

impl<'a> Scope<'a> {
    pub(super) fn new(
        tables: Tables<'a>,
        columns: &'a [Visible],
        outer: Option<&'a Outer<'a>>,
    ) -> Self {
        Self { tables, columns, items: &[], keys: None, windows: &[], outer, depth: 0 }
    }

    /// `column` or `table.column`, and then any fields of a struct.
    pub fn named(&self, names: &[Ident]) -> Outcome<Expr> {
        let Some((value, used)) = self.find(names)? else {
            let is_qualified =
                names.len() > 1 && self.columns.iter().any(|column| column.is_of(&names[0].value));
            if names.len() > 1 && !is_qualified {
                let tables: std::collections::BTreeSet<&String> =
                    self.columns.iter().filter_map(|column| column.table.as_ref()).collect();
                return Err(invalid(
                    format!("no table or column `{}`", names[0].value),
                    suggest(&names[0].value, tables),
                ));
            }
            let name = &names[usize::from(is_qualified)].value;
            let known = self.columns.iter().filter(|column| {
                if is_qualified { column.is_of(&names[0].value) } else { !column.hidden }
            });
            let hint = suggest(name, known.map(|column| &column.name));
            return Err(invalid(
                format!("no column `{name}`"),
                format!("{hint} (text goes in 'single quotes')"),
            ));
        };
        names[used..].iter().try_fold(value, |value, name| structs::field(value, &name.value))
    }

    /// The value that some names start with, and how many of them that takes.
    fn find(&self, names: &[Ident]) -> Outcome<Option<(Expr, usize)>> {
        if let [table, name, ..] = names
            && let Some(at) = position(self.columns, Some(&table.value), &name.value)?
        {
            return Ok(Some((self.columns[at].value.clone(), 2)));
        }
        let name = &names[0].value;
        let item = self.items.iter().rfind(|item| item.is_named(name)).map(|item| &item.value);
        let column = match position(self.columns, None, name) {
            Ok(at) => at.map(|at| &self.columns[at].value),
            Err(_) if item.is_some() && self.keys.is_some() => None,
            Err(ambiguous) => return Err(ambiguous),
        };
        let is_usable = |column: &&Expr| self.keys.is_none_or(|keys| keys.contains(column));
        match column.filter(is_usable).or(item).or(column) {
            Some(value) => Ok(Some((value.clone(), 1))),
            None => self.outer.map_or(Ok(None), |outer| outer.find(names)),
        }
    }
}
