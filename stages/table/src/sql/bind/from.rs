//! The `from` clause: tables, subqueries, joins and `unnest`.

use sqlparser::ast::{
    self, FunctionArg, FunctionArgExpr, JoinConstraint, JoinOperator, TableFactor, TableWithJoins,
};

use super::{
    Named, Relation, Tables, dotted, same_name,
    scope::{Outer, Scope, Visible, position},
    steps::check_plain,
};
use crate::sql::{
    error::{Outcome, invalid, refuse, unsupported},
    functions::{call, mismatch},
    plan::{Expr, Join, JoinKind, Plan},
    types::Type,
};

/// The tables of a `from` clause, joined so far.
pub struct Source {
    pub plan: Plan,
    /// The number of the plan's columns.
    pub width: usize,
    pub columns: Vec<Visible>,
}

impl Source {
    fn of(relation: Relation, table: Option<&str>) -> Self {
        Self {
            columns: Visible::all(&relation, table),
            width: relation.columns.len(),
            plan: relation.plan,
        }
    }

    /// What a `select` without `from` reads.
    fn one_row() -> Self {
        Self { plan: Plan::Values(vec![Vec::new()]), width: 0, columns: Vec::new() }
    }
}

pub fn join_kind(operator: &JoinOperator) -> Option<(JoinKind, &JoinConstraint)> {
    use JoinOperator::*;
    Some(match operator {
        Join(on) | Inner(on) | CrossJoin(on) => (JoinKind::Inner, on),
        Left(on) | LeftOuter(on) => (JoinKind::Left, on),
        Right(on) | RightOuter(on) => (JoinKind::Right, on),
        FullOuter(on) => (JoinKind::Full, on),
        Semi(on) | LeftSemi(on) => (JoinKind::Semi, on),
        Anti(on) | LeftAnti(on) => (JoinKind::Anti, on),
        _ => return None,
    })
}

impl Tables<'_> {
    pub(super) fn from(&self, from: &[TableWithJoins], outer: Option<&Outer>) -> Outcome<Source> {
        let mut source: Option<Source> = None;
        for tables in from {
            source = Some(match source {
                None => {
                    self.with_joins(self.factor(&tables.relation, outer)?, &tables.joins, outer)?
                }
                Some(left) if unnested(&tables.relation).is_some() => self.with_joins(
                    self.unnest(left, &tables.relation, outer)?,
                    &tables.joins,
                    outer,
                )?,
                Some(left) => {
                    let right = self.with_joins(
                        self.factor(&tables.relation, outer)?,
                        &tables.joins,
                        outer,
                    )?;
                    self.join(left, right, JoinKind::Inner, &JoinConstraint::None, outer)?
                }
            });
        }
        Ok(source.unwrap_or_else(Source::one_row))
    }

    fn with_joins(
        &self,
        first: Source,
        joins: &[ast::Join],
        outer: Option<&Outer>,
    ) -> Outcome<Source> {
        joins.iter().try_fold(first, |left, join| {
            let is_cross =
                matches!(join.join_operator, JoinOperator::CrossJoin(JoinConstraint::None));
            match join_kind(&join.join_operator).filter(|_| !join.global) {
                _ if is_cross && unnested(&join.relation).is_some() => {
                    self.unnest(left, &join.relation, outer)
                }
                Some((_, JoinConstraint::None)) if !is_cross => Err(invalid(
                    "a join needs `on` or `using`",
                    "write `cross join` for all pairs of rows",
                )),
                Some((kind, on)) => {
                    self.join(left, self.factor(&join.relation, outer)?, kind, on, outer)
                }
                None => Err(unsupported(format!("`{}`", join.to_string().trim()))),
            }
        })
    }

    fn factor(&self, factor: &TableFactor, outer: Option<&Outer>) -> Outcome<Source> {
        let (relation, alias, own_name) = match factor {
            _ if unnested(factor).is_some() => {
                return self.unnest(Source::one_row(), factor, outer);
            }
            TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } => {
                let message = format!("`{name}` is refused: a query reads only its input tables");
                return Err(invalid(
                    message,
                    "make a file an input, through `read.parquet`; `values` and `unnest(list)` give rows too",
                ));
            }
            TableFactor::Table {
                name,
                alias,
                args: None,
                with_hints,
                version: None,
                with_ordinality: false,
                partitions,
                json_path: None,
                sample: None,
                index_directives,
                inheritance: None,
            } if with_hints.is_empty() && partitions.is_empty() && index_directives.is_empty() => {
                (self.find(&dotted(name))?, alias, Some(dotted(name)))
            }
            TableFactor::Derived { lateral: false, subquery, alias, sample: None } => {
                (self.query(subquery, outer)?, alias, None)
            }
            TableFactor::NestedJoin { table_with_joins, alias: None } => {
                return self.from(std::slice::from_ref(table_with_joins), outer);
            }
            other => return Err(unsupported(format!("`{other}`"))),
        };
        let name = alias.as_ref().map(|alias| alias.name.value.clone()).or(own_name);
        Ok(Source::of(relation.renamed(alias.as_ref())?, name.as_deref()))
    }

    /// Each row of `left` once for every item of a list, which may be one of its columns.
    fn unnest(
        &self,
        mut left: Source,
        factor: &TableFactor,
        outer: Option<&Outer>,
    ) -> Outcome<Source> {
        let (list, alias) = unnested(factor).ok_or_else(|| unsupported(format!("`{factor}`")))?;
        let list = vec![Scope::new(*self, &left.columns, outer).expr(list)?];
        check_plain(&list, "`from`")?;
        let Type::List(item) = &list[0].kind else { return Err(mismatch("unnest", &list)) };
        let name = alias.map_or("unnest", |alias| &alias.name.value);
        let items = Relation {
            plan: Plan::Values(Vec::new()),
            columns: vec![Named::new(name, (**item).clone())],
        };
        let items = Visible::all(&items.renamed(alias)?, Some(name));
        left.columns.extend(shifted(items, left.width));
        Ok(Source {
            plan: Plan::Unnest(Box::new(left.plan), list),
            width: left.width + 1,
            columns: left.columns,
        })
    }

    fn join(
        &self,
        left: Source,
        right: Source,
        kind: JoinKind,
        constraint: &JoinConstraint,
        outer: Option<&Outer>,
    ) -> Outcome<Source> {
        if let Some(table) = right
            .columns
            .iter()
            .filter_map(|column| column.table.as_ref())
            .find(|table| left.columns.iter().any(|column| column.is_of(table)))
        {
            return Err(invalid(
                format!("two tables of the `from` are called `{table}`"),
                "name each with `as`",
            ));
        }
        let (mut lefts, mut rights) = (left.columns.clone(), shifted(right.columns, left.width));
        let shared: Vec<String> = match constraint {
            JoinConstraint::Using(names) => names.iter().map(dotted).collect(),
            JoinConstraint::Natural => {
                let is_shared = |column: &&Visible| {
                    !column.hidden
                        && rights
                            .iter()
                            .any(|other| !other.hidden && same_name(&other.name, &column.name))
                };
                lefts.iter().filter(is_shared).map(|column| column.name.clone()).collect()
            }
            JoinConstraint::UsingAlias(..) => return Err(unsupported("`using (...) as`")),
            JoinConstraint::On(_) | JoinConstraint::None => Vec::new(),
        };
        refuse([(
            *constraint == JoinConstraint::Natural && shared.is_empty(),
            "a natural join of tables that share no column",
        )])?;
        let mut conditions = shared
            .iter()
            .map(|name| merge(name, kind, &mut lefts, &mut rights))
            .collect::<Outcome<Vec<_>>>()?;
        let columns = [lefts, rights].concat();
        if let JoinConstraint::On(on) = constraint {
            conditions = Scope::new(*self, &columns, outer).condition(on)?.conjuncts();
            check_plain(&conditions, "`on`")?;
        }

        let plan = Plan::Join(Box::new(Join {
            kind,
            left: left.plan,
            right: right.plan,
            split: left.width,
            conditions,
        }));
        Ok(match kind {
            JoinKind::Semi | JoinKind::Anti => {
                Source { plan, width: left.width, columns: left.columns }
            }
            _ => Source { plan, width: left.width + right.width, columns },
        })
    }
}

/// Makes one column of the two that `using` names, and gives the condition that they are equal.
fn merge(
    name: &str,
    kind: JoinKind,
    lefts: &mut Vec<Visible>,
    rights: &mut [Visible],
) -> Outcome<Expr> {
    let missing = |side| {
        invalid(
            format!("the {side} side of the join has no column `{name}`"),
            "`using` names columns that both have",
        )
    };
    let left = position(lefts, None, name)?.ok_or_else(|| missing("left"))?;
    let right = position(rights, None, name)?.ok_or_else(|| missing("right"))?;
    (lefts[left].hidden, rights[right].hidden) = (true, true);
    let both = vec![lefts[left].value.clone(), rights[right].value.clone()];
    let value = match kind {
        JoinKind::Right => both[1].clone(),
        JoinKind::Full => call("coalesce", both.clone())?,
        _ => both[0].clone(),
    };
    lefts.insert(
        left,
        Visible { table: None, name: lefts[left].name.clone(), value, hidden: false },
    );
    call("=", both)
}

fn shifted(columns: Vec<Visible>, by: usize) -> Vec<Visible> {
    columns
        .into_iter()
        .map(|column| Visible { value: column.value.shifted(by as isize), ..column })
        .collect()
}

/// The list and the alias of `unnest(list) as alias`.
fn unnested(factor: &TableFactor) -> Option<(&ast::Expr, Option<&ast::TableAlias>)> {
    let (name, args, alias) = match factor {
        TableFactor::Table {
            name,
            args: Some(args),
            alias,
            with_ordinality: false,
            sample: None,
            ..
        } => (name, &args.args, alias),
        TableFactor::Function { name, args, alias, with_ordinality: false, .. } => {
            (name, args, alias)
        }
        _ => return None,
    };
    match args.as_slice() {
        [FunctionArg::Unnamed(FunctionArgExpr::Expr(list))]
            if same_name(&dotted(name), "unnest") =>
        {
            Some((list, alias.as_ref()))
        }
        _ => None,
    }
}
