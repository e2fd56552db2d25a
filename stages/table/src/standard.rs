//! polars answers some valid SQL wrongly, without an error. Each such construct is rewritten here
//! into one that it answers rightly, or refused with the way round it.

use std::{collections::BTreeSet, ops::ControlFlow};

use sqlparser::ast::{
    BinaryOperator, CastKind, DataType, Expr, Function, GroupByExpr, JoinConstraint, JoinOperator,
    OrderByExpr, OrderByKind, Query, Select, SelectItem, SetExpr, Statement, Value, Visit,
    VisitMut, VisitorMut, WindowType, visit_expressions,
};
use termflow_api::{Error, Result};

/// polars gives these as unsigned 32-bit numbers, so `count(*) - 10` would wrap around.
const UNSIGNED: [&str; 9] = [
    "array_length",
    "bit_count",
    "bit_length",
    "char_length",
    "character_length",
    "count",
    "length",
    "octet_length",
    "row_number",
];
/// These have a running form. Other aggregates ignore a window's order.
const RUNNING: [&str; 5] = ["count", "max", "min", "sum", "total"];
const OTHER_AGGREGATES: [&str; 23] = [
    "array_agg",
    "avg",
    "corr",
    "covar",
    "covar_pop",
    "covar_samp",
    "first",
    "group_concat",
    "last",
    "last_value",
    "listagg",
    "median",
    "quantile_cont",
    "quantile_disc",
    "stddev",
    "stddev_samp",
    "stdev",
    "stdev_samp",
    "string_agg",
    "var",
    "var_samp",
    "variance",
    "stddev_pop",
];

pub fn enforce(statement: &mut Statement) -> Result<()> {
    VisitMut::visit(statement, &mut Standard).break_value().map_or(Ok(()), Err)
}

struct Standard;

impl VisitorMut for Standard {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Error> {
        let (SetExpr::Select(select), Some(OrderByKind::Expressions(keys))) =
            (&*query.body, query.order_by.as_mut().map(|by| &mut by.kind))
        else {
            return ControlFlow::Continue(());
        };
        sort_by_selected_aggregates(select, keys)?;
        check_order(select, keys)
    }

    fn pre_visit_select(&mut self, select: &mut Select) -> ControlFlow<Error> {
        let grouped =
            !matches!(&select.group_by, GroupByExpr::Expressions(keys, _) if keys.is_empty());
        let is_window =
            |expr: &Expr| matches!(expr, Expr::Function(Function { over: Some(_), .. }));
        if grouped
            && (contains(&select.projection, is_window) || contains(&select.qualify, is_window))
        {
            return refuse(
                "a window beside `group by`",
                "group in a subquery, and apply the window to its result",
            );
        }
        move_join_filters(select)
    }

    fn post_visit_expr(&mut self, expr: &mut Expr) -> ControlFlow<Error> {
        let name = match &*expr {
            Expr::Function(function) => check_function(function)?,
            Expr::Position { .. } => return refuse("`position`", "use `like` or `split_part`"),
            _ => return ControlFlow::Continue(()),
        };
        if UNSIGNED.contains(&name.as_str()) {
            *expr = as_bigint(expr.clone());
        } else if name == "sum" {
            // A sum of booleans is unsigned too. Adding 0 widens that, and leaves a float a float.
            let zero = as_bigint(Expr::value(Value::Number("0".to_owned(), false)));
            *expr = Expr::Nested(Box::new(binary(expr.clone(), BinaryOperator::Plus, zero)));
        }
        ControlFlow::Continue(())
    }
}

fn refuse<T>(what: impl std::fmt::Display, hint: &str) -> ControlFlow<Error, T> {
    ControlFlow::Break(Error::input(format!("{what} is not supported")).hint(hint))
}

fn as_bigint(expr: Expr) -> Expr {
    Expr::Cast {
        kind: CastKind::Cast,
        expr: Box::new(expr),
        data_type: DataType::BigInt(None),
        array: false,
        format: None,
    }
}

fn binary(left: Expr, op: BinaryOperator, right: Expr) -> Expr {
    Expr::BinaryOp { left: Box::new(left), op, right: Box::new(right) }
}

fn contains(node: &impl Visit, is: impl Fn(&Expr) -> bool) -> bool {
    visit_expressions(node, |expr| {
        if is(expr) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })
    .is_break()
}

fn is_column(expr: &Expr) -> bool {
    matches!(expr, Expr::Identifier(_) | Expr::CompoundIdentifier(_))
}

/// Returns its name.
fn check_function(function: &Function) -> ControlFlow<Error, String> {
    let name = function.name.to_string().to_lowercase();
    let running = RUNNING.contains(&name.as_str());
    if name == "strpos" {
        return refuse("`strpos`", "use `like` or `split_part`");
    }
    if !running && !OTHER_AGGREGATES.contains(&name.as_str()) {
        return ControlFlow::Continue(name);
    }
    if matches!(name.as_str(), "sum" | "total") && !contains(&function.args, is_column) {
        return refuse("a sum of a constant", "multiply it by `count(*)`");
    }
    match &function.over {
        Some(WindowType::NamedWindow(_)) => {
            refuse(format!("`{name}` over a named window"), "write the window out")
        }
        Some(WindowType::WindowSpec(window)) if !window.order_by.is_empty() && !running => refuse(
            format!("a running `{name}`"),
            "only `sum`, `count`, `min` and `max` run; otherwise drop the window's `order by`",
        ),
        Some(WindowType::WindowSpec(window))
            if window.order_by.is_empty() != window.window_frame.is_none() =>
        {
            refuse(
                format!("`{name}` over this window"),
                "a running total needs both `order by` and `rows between unbounded preceding and current row`",
            )
        }
        _ => ControlFlow::Continue(name),
    }
}

/// polars would compute an aggregate in `order by` over the groups, not within each. So such a key
/// becomes the position of the selected column that it repeats.
fn sort_by_selected_aggregates(select: &Select, keys: &mut [OrderByExpr]) -> ControlFlow<Error> {
    let is_aggregate = |expr: &Expr| {
        let Expr::Function(function @ Function { over: None, .. }) = expr else { return false };
        let name = function.name.to_string().to_lowercase();
        RUNNING.iter().chain(&OTHER_AGGREGATES).any(|aggregate| *aggregate == name)
    };
    for key in keys.iter_mut().filter(|key| contains(&key.expr, is_aggregate)) {
        let repeats = |item: &SelectItem| match item {
            SelectItem::UnnamedExpr(expr) | SelectItem::ExprWithAlias { expr, .. } => {
                Some(*expr == key.expr)
            }
            // After a `*`, positions are unknown.
            _ => None,
        };
        let Some(index) = select.projection.iter().map_while(repeats).position(|repeats| repeats)
        else {
            return refuse(
                format!("sorting by `{}` without selecting it", key.expr),
                "select it too",
            );
        };
        key.expr = Expr::value(Value::Number((index + 1).to_string(), false));
    }
    ControlFlow::Continue(())
}

/// polars sorts by an alias even where `table.name` asks for the column that the alias hides.
fn check_order(select: &Select, keys: &[OrderByExpr]) -> ControlFlow<Error> {
    for item in &select.projection {
        let SelectItem::ExprWithAlias { expr: aliased, alias } = item else { continue };
        let hidden = |expr: &Expr| {
            matches!(expr, Expr::CompoundIdentifier(parts) if parts.last().is_some_and(|last| last.value == alias.value))
                && expr != aliased
        };
        if keys.iter().any(|key| contains(&key.expr, hidden)) {
            return refuse(
                format!("sorting by a column that the alias `{alias}` hides"),
                "choose another alias",
            );
        }
    }
    ControlFlow::Continue(())
}

/// polars gets a join's `on` right only where it equates the two sides. For an inner join, the
/// other conditions mean the same in `where`.
fn move_join_filters(select: &mut Select) -> ControlFlow<Error> {
    use JoinOperator::{FullOuter, Inner, Join, Left, LeftOuter, Right, RightOuter};
    let mut moved: Vec<Expr> = Vec::new();
    for join in select.from.iter_mut().flat_map(|from| &mut from.joins) {
        let (constraint, inner) = match &mut join.join_operator {
            Right(_) | RightOuter(_) | FullOuter(_) if !moved.is_empty() => {
                return refuse(
                    "a right or full join after a join with a filter",
                    "put the first join in a subquery",
                );
            }
            FullOuter(JoinConstraint::Using(_) | JoinConstraint::Natural) => {
                return refuse(
                    "a full join without `on`",
                    "join `on a.key = b.key`, and select `coalesce(a.key, b.key)`",
                );
            }
            Join(constraint) | Inner(constraint) => (constraint, true),
            Left(constraint)
            | LeftOuter(constraint)
            | Right(constraint)
            | RightOuter(constraint)
            | FullOuter(constraint) => (constraint, false),
            _ => continue,
        };
        let JoinConstraint::On(condition) = constraint else { continue };
        let (keys, filters): (Vec<Expr>, Vec<Expr>) =
            conjuncts(condition).into_iter().partition(equates_two_tables);
        if let (Some(filter), false) = (filters.first(), inner) {
            return refuse(
                format!("`{filter}` in an outer join's `on`"),
                "equate `a.x = b.y` there, and filter a table in a subquery",
            );
        }
        moved.extend(filters.into_iter().map(|filter| Expr::Nested(Box::new(filter))));
        match all(keys) {
            Some(keys) => *condition = keys,
            None => join.join_operator = JoinOperator::CrossJoin(JoinConstraint::None),
        }
    }
    if !moved.is_empty() {
        moved.extend(select.selection.take().map(|condition| Expr::Nested(Box::new(condition))));
        select.selection = all(moved);
    }
    ControlFlow::Continue(())
}

fn all(conditions: Vec<Expr>) -> Option<Expr> {
    conditions.into_iter().reduce(|left, right| binary(left, BinaryOperator::And, right))
}

fn conjuncts(condition: &Expr) -> Vec<Expr> {
    match condition {
        Expr::Nested(inner) => conjuncts(inner),
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
            [conjuncts(left), conjuncts(right)].concat()
        }
        other => vec![other.clone()],
    }
}

fn equates_two_tables(condition: &Expr) -> bool {
    let Expr::BinaryOp { left, op: BinaryOperator::Eq, right } = condition else { return false };
    // A column without its table's name is "".
    let tables = |side: &Expr| {
        let mut tables = BTreeSet::new();
        let _ = visit_expressions(side, |expr| {
            match expr {
                Expr::CompoundIdentifier(parts) => {
                    tables.extend(parts.first().map(|table| table.value.clone()))
                }
                Expr::Identifier(_) => tables.extend([String::new()]),
                _ => {}
            }
            ControlFlow::<()>::Continue(())
        });
        tables
    };
    let (left, right) = (tables(left), tables(right));
    left.len() == 1 && right.len() == 1 && (left != right || left.contains(""))
}
