//! From a syntax tree to a [`Plan`]. Every construct is matched by name, and the rest is refused.

mod call;
mod expr;
mod from;
mod items;
mod scope;
mod select;
mod steps;
mod subquery;

use std::{
    collections::{BTreeMap, HashSet},
    rc::Rc,
};

use arrow_schema::Fields;
pub use from::join_kind;
use sqlparser::ast::{self, LimitClause, SetExpr, SetQuantifier};
use termflow_api::suggest;

use self::{
    scope::{Outer, Scope, Visible},
    select::Ending,
};
use super::{
    error::{Outcome, invalid, refuse, unsupported},
    functions::{cast, common_type, mismatch, whole_constant},
    plan::{Expr, Plan, SetOperator},
    types::Type,
};
use crate::ColumnType;

#[derive(Clone)]
pub struct Relation {
    pub plan: Plan,
    pub columns: Vec<Named>,
}

#[derive(Clone)]
pub struct Named {
    pub name: String,
    pub kind: Type,
    /// For an expression that was given no name: the one that it has in the query's result.
    short_name: Option<String>,
}

/// The tables that a query can name. Later ones hide earlier ones.
#[derive(Clone, Copy)]
struct Tables<'a> {
    own: &'a [(String, Relation)],
    earlier: Option<&'a Tables<'a>>,
}

pub fn query(query: &ast::Query, inputs: &BTreeMap<String, Fields>) -> Outcome<Relation> {
    let input = |(at, (name, fields)): (usize, (&String, _))| {
        Ok((name.clone(), Relation::input(at, fields)?))
    };
    let own = inputs.iter().enumerate().map(input).collect::<Outcome<Vec<_>>>()?;
    let mut result = Tables { own: &own, earlier: None }.query(query, None)?;
    // `avg(f1)` is called `f1`, unless something else is.
    let wanted: Vec<String> = result
        .columns
        .iter()
        .map(|column| column.short_name.as_ref().unwrap_or(&column.name).to_lowercase())
        .collect();
    for column in &mut result.columns {
        let is_free = |name: &mut String| {
            wanted.iter().filter(|wanted| **wanted == name.to_lowercase()).count() == 1
        };
        if let Some(name) = column.short_name.take_if(is_free) {
            column.name = name;
        }
    }
    Ok(result.with_distinct_names())
}

/// A plan that gives a condition's answer for each row of one table.
pub fn condition(condition: &ast::Expr, fields: &Fields) -> Outcome<Plan> {
    let input = Relation::input(0, fields)?;
    let columns = Visible::all(&input, None);
    let tables = Tables { own: &[], earlier: None };
    let mut answer = [Scope::new(tables, &columns, None).expr(condition)?];
    if !matches!(answer[0].kind, Type::Boolean | Type::Null) {
        return Err(invalid(
            "this is not a condition that is true or false for each row",
            "compare a column with a value, as in `domain = 'wind'`",
        ));
    }
    let mut steps = steps::Steps { plan: input.plan, width: columns.len(), outer_number: None };
    steps.add_windows(&mut answer)?;
    steps::check_plain(&answer, "a condition")?;
    Ok(steps.plan.project(answer.to_vec()))
}

/// `stage.output` is one name.
pub fn dotted(name: &ast::ObjectName) -> String {
    let part = |part: &ast::ObjectNamePart| {
        part.as_ident().map_or_else(|| part.to_string(), |ident| ident.value.clone())
    };
    name.0.iter().map(part).collect::<Vec<_>>().join(".")
}

/// Names are compared without regard to case.
fn same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

impl Named {
    fn new(name: impl Into<String>, kind: Type) -> Self {
        Self { name: name.into(), kind, short_name: None }
    }
}

impl Relation {
    fn input(at: usize, fields: &Fields) -> Outcome<Self> {
        let column = |field: &std::sync::Arc<termflow_api::Field>| {
            Ok(Named::new(field.name(), Type::from(&ColumnType::of(field.data_type())?)))
        };
        Ok(Self {
            plan: Plan::Table(at),
            columns: fields.iter().map(column).collect::<Outcome<_>>()?,
        })
    }

    fn values(&self) -> Vec<Expr> {
        self.columns
            .iter()
            .enumerate()
            .map(|(at, column)| Expr::column(at, column.kind.clone()))
            .collect()
    }

    /// A second `term` becomes `term_1`.
    fn with_distinct_names(mut self) -> Self {
        let mut taken = HashSet::new();
        for column in &mut self.columns {
            let (name, mut copy) = (column.name.clone(), 0);
            while !taken.insert(column.name.clone()) {
                copy += 1;
                column.name = format!("{name}_{copy}");
            }
        }
        self
    }

    /// With the names of `as t(a, b)`.
    fn renamed(mut self, alias: Option<&ast::TableAlias>) -> Outcome<Self> {
        if let Some(alias) = alias {
            refuse([
                (
                    alias.columns.len() > self.columns.len(),
                    "an alias with more names than its table has columns",
                ),
                (
                    alias.at.is_some()
                        || alias.columns.iter().any(|column| column.data_type.is_some()),
                    "a type in an alias",
                ),
            ])?;
            for (column, given) in self.columns.iter_mut().zip(&alias.columns) {
                column.name = given.name.value.clone();
            }
        }
        Ok(self.with_distinct_names())
    }
}

impl Tables<'_> {
    fn find(&self, name: &str) -> Outcome<Relation> {
        let levels =
            || std::iter::successors(Some(self), |tables| tables.earlier).map(|tables| tables.own);
        for own in levels() {
            let exact = own.iter().find(|(known, _)| known == name);
            if let Some((_, relation)) =
                exact.or_else(|| own.iter().find(|(known, _)| same_name(known, name)))
            {
                return Ok(relation.clone());
            }
        }
        Err(invalid(
            format!("no table `{name}`"),
            suggest(name, levels().flatten().map(|(name, _)| name)),
        ))
    }

    fn query(&self, query: &ast::Query, outer: Option<&Outer>) -> Outcome<Relation> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        refuse([
            (with.as_ref().is_some_and(|with| with.recursive), "`with recursive`"),
            (!locks.is_empty() || for_clause.is_some(), "`for`"),
            (
                settings.is_some() || format_clause.is_some() || !pipe_operators.is_empty(),
                "what follows the query",
            ),
        ])?;
        let barred = outer.map(Outer::barred);
        let mut own: Vec<(String, Relation)> = Vec::new();
        for table in with.iter().flat_map(|with| &with.cte_tables) {
            let name = &table.alias.name.value;
            if own.iter().any(|(known, _)| same_name(known, name)) {
                return Err(invalid(
                    format!("`with` defines `{name}` twice"),
                    "give each table a name of its own",
                ));
            }
            let relation =
                Tables { own: &own, earlier: Some(self) }.query(&table.query, barred.as_ref())?;
            let Relation { plan, columns } = relation.renamed(Some(&table.alias))?;
            own.push((name.clone(), Relation { plan: Plan::Shared(Rc::new(plan)), columns }));
        }

        let tables = Tables { own: &own, earlier: Some(self) };
        let ending = Ending {
            order: order_by.as_ref(),
            limit: tables.limit(limit_clause.as_ref(), fetch.as_ref())?,
        };
        match &**body {
            SetExpr::Select(select) => tables.select(select, &ending, outer),
            other => tables.ended(tables.body(other, barred.as_ref())?, &ending),
        }
    }

    /// How many rows to skip, and how many to keep.
    fn limit(
        &self,
        clause: Option<&LimitClause>,
        fetch: Option<&ast::Fetch>,
    ) -> Outcome<Option<[usize; 2]>> {
        let number = |given: Option<&ast::Expr>, default| {
            let Some(given) = given else { return Ok(default) };
            match Scope::new(*self, &[], None).expr(given)? {
                Expr { kind: Type::Null, .. } => Ok(default),
                given => usize::try_from(whole_constant("limit", &given)?).map_err(|_| {
                    invalid("a `limit` or `offset` is negative", "leave it out to keep all rows")
                }),
            }
        };
        let (count, offset) = match clause {
            None if fetch.is_none() => return Ok(None),
            None => (None, None),
            Some(LimitClause::LimitOffset { limit, offset, limit_by }) if limit_by.is_empty() => {
                (limit.as_ref(), offset.as_ref())
            }
            Some(other) => return Err(unsupported(format!("`{}`", other.to_string().trim()))),
        };
        let count = match fetch {
            Some(fetch) if fetch.with_ties || fetch.percent || count.is_some() => {
                return Err(unsupported(format!("`{fetch}`")));
            }
            Some(fetch) => number(fetch.quantity.as_ref(), 1)?,
            None => number(count, usize::MAX)?,
        };
        Ok(Some([number(offset.map(|offset| &offset.value), 0)?, count]))
    }

    fn body(&self, body: &SetExpr, outer: Option<&Outer>) -> Outcome<Relation> {
        match body {
            SetExpr::Select(select) => self.select(select, &Ending::default(), outer),
            SetExpr::Query(query) => self.query(query, outer),
            SetExpr::Values(values) => {
                let scope = Scope::new(*self, &[], outer);
                of_rows(
                    values
                        .rows
                        .iter()
                        .map(|row| scope.exprs(&row.content))
                        .collect::<Outcome<_>>()?,
                )
            }
            SetExpr::SetOperation { left, op, set_quantifier, right } => {
                combined(*op, *set_quantifier, [self.body(left, outer)?, self.body(right, outer)?])
            }
            other => Err(unsupported(format!("`{other}`"))),
        }
    }
}

/// A table of rows that are written in the query.
fn of_rows(mut rows: Vec<Vec<Expr>>) -> Outcome<Relation> {
    let width = rows.first().map_or(0, Vec::len);
    if width == 0 || rows.iter().any(|row| row.len() != width) {
        return Err(invalid(
            "the rows of `values` differ in length",
            "give each row a value for every column",
        ));
    }
    let mut columns = Vec::new();
    for at in 0..width {
        let cells = || rows.iter().map(|row| &row[at]);
        let kind = common_type(cells())
            .ok_or_else(|| mismatch("values", &cells().take(8).cloned().collect::<Vec<_>>()))?;
        for row in &mut rows {
            row[at] = cast::to(row[at].clone(), &kind)?;
        }
        columns.push(Named::new(format!("col{at}"), kind));
    }
    rows.iter().try_for_each(|row| steps::check_plain(row, "`values`"))?;
    Ok(Relation { plan: Plan::Values(rows), columns })
}

fn combined(
    operator: ast::SetOperator,
    quantifier: SetQuantifier,
    sides: [Relation; 2],
) -> Outcome<Relation> {
    use SetQuantifier::{All, AllByName, ByName, DistinctByName};
    let [left, right] = &sides;
    let (mut columns, mut values) = (left.columns.clone(), [left.values(), right.values()]);
    if matches!(quantifier, ByName | AllByName | DistinctByName) {
        let find = |side: &Relation, name: &str| {
            side.columns.iter().position(|column| same_name(&column.name, name))
        };
        let repeats = |side: &Relation| {
            side.columns.iter().enumerate().any(|(at, column)| find(side, &column.name) != Some(at))
        };
        refuse([(sides.iter().any(repeats), "`by name` with two columns of one name")])?;
        columns.extend(
            right.columns.iter().filter(|column| find(left, &column.name).is_none()).cloned(),
        );
        values = sides.each_ref().map(|side| {
            let value = |column: &Named| {
                find(side, &column.name).map_or(Expr::null(Type::Null), |at| {
                    Expr::column(at, side.columns[at].kind.clone())
                })
            };
            columns.iter().map(value).collect()
        });
    }
    if values[0].len() != values[1].len() {
        let message = format!(
            "the sides of `{operator}` have {} and {} columns",
            values[0].len(),
            values[1].len()
        );
        return Err(invalid(message, "select as many on each, or write `union all by name`"));
    }
    for (at, column) in columns.iter_mut().enumerate() {
        let pair = [values[0][at].clone(), values[1][at].clone()];
        let has_text = pair.iter().any(|value| value.kind == Type::Text);
        let kind = pair[0].kind.common(&pair[1].kind).or(has_text.then_some(Type::Text));
        column.kind = kind.ok_or_else(|| mismatch(&operator.to_string().to_lowercase(), &pair))?;
        for (side, value) in values.iter_mut().zip(pair) {
            side[at] = cast::to(value, &column.kind)?;
        }
    }
    let operator = match operator {
        ast::SetOperator::Union => SetOperator::Union,
        ast::SetOperator::Intersect => SetOperator::Intersect,
        ast::SetOperator::Except => SetOperator::Except,
        other => return Err(unsupported(format!("`{other}`"))),
    };
    let ([left, right], [left_values, right_values]) = (sides, values);
    let sides = Box::new([left.plan.project(left_values), right.plan.project(right_values)]);
    Ok(Relation {
        plan: Plan::Set { operator, all: matches!(quantifier, All | AllByName), sides },
        columns,
    })
}
