//! One `select`, clause by clause.

use sqlparser::ast::{self, Distinct, GroupByExpr, OrderByKind, Select, SelectFlavor, SelectItem};

use super::{
    Relation, Tables,
    call::direction,
    items::Item,
    same_name,
    scope::{Outer, Scope, Visible, position},
    steps::{Steps, check_plain, is_aggregate},
};
use crate::sql::{
    error::{Outcome, invalid, refuse, unsupported},
    plan::{Direction, Expr, Op, Plan},
};

/// The clauses that may also follow a `union`.
#[derive(Default)]
pub struct Ending<'a> {
    pub order: Option<&'a ast::OrderBy>,
    /// How many rows to skip, and how many to keep.
    pub limit: Option<[usize; 2]>,
}

/// The expressions of a `select`, at first all over the columns of its `from`.
#[derive(Default)]
struct Clauses {
    filter: Vec<Expr>,
    keys: Vec<Expr>,
    having: Vec<Expr>,
    qualify: Vec<Expr>,
    items: Vec<Expr>,
    distinct: Vec<Expr>,
    order: Vec<Expr>,
}

impl Clauses {
    fn after_qualify(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.items.iter_mut().chain(&mut self.distinct).chain(&mut self.order)
    }

    fn after_having(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.qualify
            .iter_mut()
            .chain(&mut self.items)
            .chain(&mut self.distinct)
            .chain(&mut self.order)
    }

    fn after_grouping(&mut self) -> impl Iterator<Item = &mut Expr> {
        [&mut self.having, &mut self.qualify, &mut self.items, &mut self.distinct, &mut self.order]
            .into_iter()
            .flatten()
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Expr> {
        let Self { filter, keys, having, qualify, items, distinct, order } = self;
        [filter, keys, having, qualify, items, distinct, order].into_iter().flatten()
    }
}

impl Tables<'_> {
    pub(super) fn select(
        &self,
        select: &Select,
        ending: &Ending,
        outer: Option<&Outer>,
    ) -> Outcome<Relation> {
        check_clauses(select)?;
        let source = self.from(&select.from, outer.map(Outer::barred).as_ref())?;
        let scope =
            Scope { windows: &select.named_window, ..Scope::new(*self, &source.columns, outer) };
        let items = match select.flavor {
            SelectFlavor::FromFirstNoSelect => {
                scope.select_list(&[SelectItem::Wildcard(Default::default())])?
            }
            _ => scope.select_list(&select.projection)?,
        };
        let scope = Scope { items: &items, ..scope };
        let condition = |scope: &Scope, given: &Option<ast::Expr>| {
            given.iter().map(|given| scope.condition(given)).collect::<Outcome<Vec<_>>>()
        };

        let keys = scope.group_keys(&select.group_by)?;
        let groups = !keys.is_empty()
            || select.having.is_some()
            || items.iter().any(|item| item.value.walk().any(is_aggregate));
        let later = Scope { keys: groups.then_some(&keys), ..scope };
        let (order, directions) = later.order(ending.order)?;
        let values: Vec<Expr> = items.iter().map(|item| item.value.clone()).collect();
        let mut clauses = Clauses {
            filter: condition(&scope, &select.selection)?,
            having: condition(&later, &select.having)?,
            qualify: condition(&later, &select.qualify)?,
            distinct: match &select.distinct {
                Some(Distinct::Distinct) => values.clone(),
                Some(Distinct::On(keys)) => {
                    keys.iter().map(|key| later.sort_key(key)).collect::<Outcome<_>>()?
                }
                Some(Distinct::All) | None => Vec::new(),
            },
            keys: keys.clone(),
            items: values,
            order,
        };
        // Which of the equal rows would give the key is left open by SQL.
        let is_selected = |key: &Expr| {
            clauses.items.contains(key)
                || key
                    .columns()
                    .iter()
                    .all(|&at| clauses.items.iter().any(|item| item.op == Op::Column(at)))
        };
        if select.distinct == Some(Distinct::Distinct) && !clauses.order.iter().all(is_selected) {
            return Err(unsupported(
                "`select distinct` with `order by` something that is not selected",
            ));
        }
        check_plain(&clauses.filter, "`where`")?;
        let groups = groups || clauses.after_grouping().any(|value| value.walk().any(is_aggregate));

        let mut steps = Steps { plan: source.plan, width: source.width, outer_number: None };
        let outer_columns =
            steps.add_outer_rows(&outer.map(Outer::values).unwrap_or_default(), clauses.all())?;
        steps = steps.filter(clauses.filter.pop());
        if groups {
            let mut keys = std::mem::take(&mut clauses.keys);
            if keys.iter().flat_map(Expr::walk).any(|part| part.op == Op::Unnest) {
                steps.add_unnests(keys.iter_mut().chain(clauses.after_grouping()))?;
            }
            check_plain(&keys, "`group by`")?;
            let whole = keys.is_empty();
            let keys = [outer_columns, keys].concat();
            steps = steps.group(keys, whole, clauses.after_grouping(), &source.columns)?;
            check_plain(&clauses.having, "`having`")?;
            steps = steps.filter(clauses.having.pop());
        }
        steps.add_windows(clauses.after_having())?;
        check_plain(&clauses.qualify, "`qualify`")?;
        steps = steps.filter(clauses.qualify.pop());
        steps.add_unnests(clauses.after_qualify())?;
        Ok(finish(steps, clauses, directions, ending, items))
    }

    /// The `order by` and `limit` of a `union` or of `values`.
    pub(super) fn ended(&self, relation: Relation, ending: &Ending) -> Outcome<Relation> {
        let columns = Visible::all(&relation, None);
        let item = |(column, value): (&super::Named, _)| Item {
            column: column.clone(),
            value,
            is_alias: true,
        };
        let items: Vec<Item> = relation.columns.iter().zip(relation.values()).map(item).collect();
        let (order, directions) =
            Scope { items: &items, ..Scope::new(*self, &columns, None) }.order(ending.order)?;
        check_plain(&order, "the `order by` of a `union`")?;
        let clauses = Clauses { items: relation.values(), order, ..Clauses::default() };
        Ok(finish(
            Steps { plan: relation.plan, width: columns.len(), outer_number: None },
            clauses,
            directions,
            ending,
            items,
        ))
    }
}

/// `distinct` comes after the sort, since `distinct on` keeps the first row in that order.
fn finish(
    steps: Steps,
    clauses: Clauses,
    directions: Vec<Direction>,
    ending: &Ending,
    items: Vec<Item>,
) -> Relation {
    let Steps { mut plan, outer_number, .. } = steps;
    let for_each_outer_row =
        |values: Vec<Expr>| values.into_iter().chain(outer_number.clone()).collect();
    if !clauses.order.is_empty() {
        plan = Plan::Sort(Box::new(plan), clauses.order.into_iter().zip(directions).collect());
    }
    if !clauses.distinct.is_empty() {
        plan = plan.distinct(for_each_outer_row(clauses.distinct));
    }
    if let Some([offset, count]) = ending.limit {
        plan = Plan::Limit {
            input: Box::new(plan),
            keys: for_each_outer_row(Vec::new()),
            offset,
            count,
        };
    }
    Relation {
        plan: plan.project(for_each_outer_row(clauses.items)),
        columns: items.into_iter().map(|item| item.column).collect(),
    }
}

fn check_clauses(select: &Select) -> Outcome<()> {
    // Every field is named, so that a new one in sqlparser cannot be passed over.
    let Select {
        select_token: _,
        optimizer_hints: _,
        distinct: _,
        select_modifiers,
        top,
        top_before_distinct: _,
        projection: _,
        exclude,
        into,
        from: _,
        lateral_views,
        prewhere,
        selection: _,
        connect_by,
        group_by: _,
        cluster_by,
        distribute_by,
        sort_by,
        having: _,
        named_window: _,
        qualify: _,
        window_before_qualify: _,
        value_table_mode,
        flavor: _,
    } = select;
    refuse([
        (
            select_modifiers.is_some() || value_table_mode.is_some() || exclude.is_some(),
            "this kind of `select`",
        ),
        (top.is_some(), "`top`"),
        (into.is_some(), "`into`"),
        (!lateral_views.is_empty(), "`lateral view`"),
        (prewhere.is_some(), "`prewhere`"),
        (!connect_by.is_empty(), "`connect by`"),
        (
            !cluster_by.is_empty() || !distribute_by.is_empty() || !sort_by.is_empty(),
            "`cluster by`, `distribute by` or `sort by`",
        ),
    ])
}

impl Scope<'_> {
    fn group_keys(&self, clause: &GroupByExpr) -> Outcome<Vec<Expr>> {
        match clause {
            GroupByExpr::All(modifiers) if modifiers.is_empty() => {
                let is_key =
                    |value: &&Expr| !value.columns().is_empty() && !value.walk().any(is_aggregate);
                Ok(self.items.iter().map(|item| &item.value).filter(is_key).cloned().collect())
            }
            GroupByExpr::Expressions(keys, modifiers) if modifiers.is_empty() => {
                let keys = keys.iter().flat_map(|key| match key {
                    ast::Expr::Tuple(keys) => keys,
                    key => std::slice::from_ref(key),
                });
                keys.map(|key| self.by_number(key)?.map_or_else(|| self.expr(key), Ok)).collect()
            }
            other => Err(unsupported(format!("`{other}`"))),
        }
    }

    fn order(&self, clause: Option<&ast::OrderBy>) -> Outcome<(Vec<Expr>, Vec<Direction>)> {
        refuse([(clause.is_some_and(|clause| clause.interpolate.is_some()), "`interpolate`")])?;
        match clause.map(|clause| &clause.kind) {
            None => Ok(Default::default()),
            Some(OrderByKind::All(options)) => self
                .items
                .iter()
                .map(|item| Ok((item.value.clone(), direction(options)?)))
                .collect(),
            Some(OrderByKind::Expressions(keys)) => keys
                .iter()
                .map(|key| Ok((self.sort_key(&key.expr)?, direction(&key.options)?)))
                .collect(),
        }
    }

    /// A bare name or number means a selected item before it means a column.
    fn sort_key(&self, key: &ast::Expr) -> Outcome<Expr> {
        match key {
            ast::Expr::Nested(inner) => self.sort_key(inner),
            ast::Expr::Identifier(name) => {
                let mut named =
                    self.items.iter().filter(|item| same_name(&item.column.name, &name.value));
                let is_column =
                    position(self.columns, None, &name.value).is_ok_and(|at| at.is_some());
                let alias = self.items.iter().rfind(|item| item.is_named(&name.value));
                let only = named
                    .next()
                    .filter(|first| !is_column && named.all(|other| other.value == first.value));
                alias.or(only).map_or_else(|| self.expr(key), |item| Ok(item.value.clone()))
            }
            _ => self.by_number(key)?.map_or_else(|| self.expr(key), Ok),
        }
    }

    fn by_number(&self, key: &ast::Expr) -> Outcome<Option<Expr>> {
        match key {
            ast::Expr::Nested(inner) => self.by_number(inner),
            ast::Expr::Value(literal) => {
                let number = if let ast::Value::Number(number, _) = &literal.value {
                    number.parse::<usize>().ok()
                } else {
                    None
                };
                let item = number.and_then(|number| self.items.get(number.checked_sub(1)?));
                let hint = "give a column's position from 1, or its name in \"double quotes\"";
                Ok(Some(
                    item.ok_or_else(|| {
                        invalid(format!("{literal} is no column to sort or group by"), hint)
                    })?
                    .value
                    .clone(),
                ))
            }
            _ => Ok(None),
        }
    }
}
