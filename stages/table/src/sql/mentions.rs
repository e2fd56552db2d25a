//! What a statement names: the tables that it must be given, and the columns that it could read.

use std::{collections::BTreeSet, ops::ControlFlow};

use sqlparser::ast::{
    Expr, JoinConstraint, Query, Select, SelectFlavor, SelectItem, TableFactor, TableWithJoins,
    Visit, Visitor,
};

use super::bind::{dotted, join_kind};

#[derive(Debug, Clone, Default)]
pub struct Mentions {
    pub tables: BTreeSet<String>,
    /// In lower case. Some are no columns, which costs a rerun at worst.
    names: BTreeSet<String>,
    /// It reads columns without naming them, as `*` does.
    reads_all: bool,
    /// For each query that is being visited: the names of its `with` clause, and how many of their
    /// definitions have ended. In `with t as (select * from t)`, the inner `t` is still the input.
    defining: Vec<(Vec<String>, usize)>,
}

impl Mentions {
    pub fn of(syntax: &impl Visit) -> Self {
        let mut mentions = Self::default();
        let _ = syntax.visit(&mut mentions);
        mentions
    }

    pub fn may_read(&self, column: &str) -> bool {
        self.reads_all || self.names.contains(&column.to_lowercase())
    }

    /// Whether it reads some of these columns, and no other.
    pub fn reads_only(&self, columns: &[String]) -> bool {
        let is_listed = |name: &String| columns.iter().any(|column| column.to_lowercase() == *name);
        !self.reads_all && !self.names.is_empty() && self.names.iter().all(is_listed)
    }

    fn add_joins(&mut self, tables: &TableWithJoins) {
        for join in &tables.joins {
            match join_kind(&join.join_operator) {
                Some((_, JoinConstraint::Natural)) => self.reads_all = true,
                Some((_, JoinConstraint::Using(names))) => {
                    self.names.extend(names.iter().map(|name| dotted(name).to_lowercase()));
                }
                _ => {}
            }
        }
    }
}

impl Visitor for Mentions {
    type Break = ();

    fn pre_visit_query(&mut self, query: &Query) -> ControlFlow<()> {
        let tables = query.with.iter().flat_map(|with| &with.cte_tables);
        self.defining
            .push((tables.map(|table| table.alias.name.value.to_lowercase()).collect(), 0));
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, _: &Query) -> ControlFlow<()> {
        self.defining.pop();
        if let Some((_, ended)) = self.defining.last_mut() {
            *ended += 1;
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        let is_wildcard =
            |item| matches!(item, &SelectItem::Wildcard(_) | &SelectItem::QualifiedWildcard(..));
        self.reads_all |= select.flavor == SelectFlavor::FromFirstNoSelect
            || select.projection.iter().any(is_wildcard);
        select.from.iter().for_each(|tables| self.add_joins(tables));
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<()> {
        match factor {
            TableFactor::Table { name, alias, args: None, .. } => {
                // `from t as u(a, b)` names columns by their position.
                self.reads_all |= alias.as_ref().is_some_and(|alias| !alias.columns.is_empty());
                let name = dotted(name);
                let mut defined =
                    self.defining.iter().flat_map(|(names, ended)| names.iter().take(*ended));
                if !defined.any(|defined| *defined == name.to_lowercase()) {
                    self.tables.insert(name);
                }
            }
            TableFactor::NestedJoin { table_with_joins, .. } => self.add_joins(table_with_joins),
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_expr(&mut self, expr: &Expr) -> ControlFlow<()> {
        let names = match expr {
            Expr::Identifier(name) => std::slice::from_ref(name),
            Expr::CompoundIdentifier(names) => names,
            _ => &[],
        };
        self.names.extend(names.iter().map(|name| name.value.to_lowercase()));
        ControlFlow::Continue(())
    }
}
