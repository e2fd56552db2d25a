//! Aggregates, windows and `unnest` are written inside expressions, but each is a step of the plan.
//! Adding the step takes them out of the expressions, and leaves a column in their place.

use super::scope::Visible;
use crate::sql::{
    error::{Outcome, invalid, unsupported},
    plan::{Expr, Join, JoinKind, Op, Plan},
    types::Type,
};

pub struct Steps {
    pub plan: Plan,
    /// The number of the plan's columns.
    pub width: usize,
    /// The column that says which of [`Plan::OuterRows`] a row is for.
    pub outer_number: Option<Expr>,
}

pub fn is_aggregate(value: &Expr) -> bool {
    matches!(value.op, Op::Aggregate(_))
}

/// Refuses what cannot be computed from one row alone.
pub fn check_plain(values: &[Expr], place: &str) -> Outcome<()> {
    values.iter().flat_map(Expr::walk).try_for_each(|part| {
        let (what, hint) = match part.op {
            Op::Aggregate(_) => (
                "an aggregate",
                "test groups with `having`; in a `sql` stage, you can also write `(select avg(x) from t)`",
            ),
            Op::Window(_) => {
                ("a window function", "test it with `qualify`, or compute it in a subquery")
            }
            Op::Unnest => ("`unnest`", "compute it in a subquery, or write `from t, unnest(list)`"),
            _ => return Ok(()),
        };
        Err(invalid(format!("{what} cannot stand in {place}"), hint))
    })
}

/// The position of a value in a list, to which it is added if it is new.
pub fn place_of(value: Expr, known: &mut Vec<Expr>) -> usize {
    known.iter().position(|known| *known == value).unwrap_or_else(|| {
        known.push(value);
        known.len() - 1
    })
}

impl Steps {
    fn wrap(&mut self, step: impl FnOnce(Plan) -> Plan) {
        self.plan = step(std::mem::replace(&mut self.plan, Plan::OuterRows));
    }

    /// Pairs every row with every outer row, and gives the columns that this adds. The `where`
    /// then turns that into a join.
    pub fn add_outer_rows<'a>(
        &mut self,
        captured: &[Expr],
        users: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Outcome<Vec<Expr>> {
        if captured.is_empty() {
            return Ok(Vec::new());
        }
        let split = self.width;
        for user in users {
            user.replace(&mut |part| {
                let reads =
                    |is_wanted: fn(&Op) -> bool| part.walk().any(|inner| is_wanted(&inner.op));
                match part.op {
                    Op::Outer(at) => Ok(Some(Op::Column(split + 1 + at))),
                    // SQL would compute it over the rows of the outer query.
                    Op::Aggregate(_)
                        if reads(|op| matches!(op, Op::Outer(_)))
                            && !reads(|op| matches!(op, Op::Column(_))) =>
                    {
                        Err(unsupported("an aggregate of nothing but the outer query's columns"))
                    }
                    _ => Ok(None),
                }
            })?;
        }
        let kinds =
            [Type::Integer].into_iter().chain(captured.iter().map(|value| value.kind.clone()));
        let columns: Vec<Expr> =
            (split..).zip(kinds).map(|(at, kind)| Expr::column(at, kind)).collect();
        self.wrap(|left| {
            Plan::Join(Box::new(Join {
                kind: JoinKind::Inner,
                left,
                right: Plan::OuterRows,
                split,
                conditions: Vec::new(),
            }))
        });
        (self.width, self.outer_number) = (split + columns.len(), columns.first().cloned());
        Ok(columns)
    }

    pub fn filter(mut self, condition: Option<Expr>) -> Self {
        if let Some(condition) = condition {
            self.wrap(|plan| plan.filter(condition));
        }
        self
    }

    /// The keys start with the columns of the outer rows, if there are any.
    pub fn group<'a>(
        self,
        keys: Vec<Expr>,
        whole: bool,
        users: impl IntoIterator<Item = &'a mut Expr>,
        names: &[Visible],
    ) -> Outcome<Self> {
        let mut aggregates = Vec::new();
        for user in users {
            user.replace(&mut |part| match (keys.iter().position(|key| key == part), &part.op) {
                (_, Op::Constant(_)) => Ok(None),
                (Some(at), _) => Ok(Some(Op::Column(at))),
                (_, Op::Aggregate(_)) => {
                    check_plain(&part.args, "an aggregate")?;
                    Ok(Some(Op::Column(keys.len() + place_of(part.clone(), &mut aggregates))))
                }
                (_, Op::Column(_)) => {
                    let name = names
                        .iter()
                        .find(|column| column.value == *part)
                        .map_or("?", |column| &column.name);
                    Err(invalid(
                        format!("`{name}` has several values in a group"),
                        format!(
                            "add it to `group by`, or select `min({name})` or `any_value({name})`"
                        ),
                    ))
                }
                _ => Ok(None),
            })?;
        }
        Ok(Self {
            width: keys.len() + aggregates.len(),
            outer_number: self.outer_number.map(|_| Expr::column(0, Type::Integer)),
            plan: Plan::Group { input: Box::new(self.plan), keys, aggregates, whole },
        })
    }

    pub fn add_windows<'a>(
        &mut self,
        users: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Outcome<()> {
        let mut windows =
            self.take_out(users, |op| matches!(op, Op::Window(_)), "a window function")?;
        for Expr { op, args, .. } in &mut windows {
            if let (Op::Window(window), Some(number)) = (op, &self.outer_number) {
                args.insert(window.arity, number.clone());
            }
        }
        if !windows.is_empty() {
            self.wrap(|plan| Plan::Windows(Box::new(plan), windows));
        }
        Ok(())
    }

    pub fn add_unnests<'a>(
        &mut self,
        users: impl IntoIterator<Item = &'a mut Expr>,
    ) -> Outcome<()> {
        let calls = self.take_out(users, |op| *op == Op::Unnest, "`unnest`")?;
        if !calls.is_empty() {
            self.wrap(|plan| {
                Plan::Unnest(Box::new(plan), calls.into_iter().flat_map(|call| call.args).collect())
            });
        }
        Ok(())
    }

    fn take_out<'a>(
        &mut self,
        users: impl IntoIterator<Item = &'a mut Expr>,
        is_wanted: fn(&Op) -> bool,
        name: &str,
    ) -> Outcome<Vec<Expr>> {
        let mut calls = Vec::new();
        for user in users {
            user.replace(&mut |part| {
                if !is_wanted(&part.op) {
                    return Ok(None);
                }
                check_plain(&part.args, name)?;
                Ok(Some(Op::Column(self.width + place_of(part.clone(), &mut calls))))
            })?;
        }
        self.width += calls.len();
        Ok(calls)
    }
}
