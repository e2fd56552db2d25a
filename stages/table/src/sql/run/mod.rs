//! Carries out a plan, one step at a time. Every step keeps the order of its input.

mod expr;
mod frame;
mod join;
pub mod rows;
mod subquery;
mod window;

use std::{cell::RefCell, collections::HashMap, ops::Range, rc::Rc};

pub use frame::Frame;
use polars::prelude::{IdxSize, Series};

use self::rows::{Groups, Rows};
use super::{
    error::{Outcome, unsupported},
    functions::lists::Items,
    plan::{AggregateCall, Expr, Op, Plan, SetOperator},
};

pub struct Runner {
    tables: Vec<Frame>,
    /// The results of shared plans, by their address.
    finished: RefCell<HashMap<*const Plan, Frame>>,
}

impl Runner {
    pub fn new(tables: Vec<Frame>) -> Self {
        Self { tables, finished: RefCell::default() }
    }

    /// `outer` is what [`Plan::OuterRows`] stands for.
    pub fn run(&self, plan: &Plan, outer: Option<&Frame>) -> Outcome<Frame> {
        match plan {
            Plan::Table(at) => Ok(self.tables[*at].clone()),
            Plan::Shared(plan) => self.run_once(plan),
            Plan::OuterRows => {
                outer.cloned().ok_or_else(|| unsupported("this use of an outer query's column"))
            }
            Plan::Values(rows) => self.values(rows),
            Plan::Filter(input, condition) => {
                let input = self.run(input, outer)?;
                input.filter(self.eval(condition, &input)?.bool()?)
            }
            Plan::Project(input, columns) => self.eval_all(columns, &self.run(input, outer)?),
            Plan::Join(join) => {
                self.join(join, &self.run(&join.left, outer)?, &self.run(&join.right, outer)?)
            }
            Plan::Group { input, keys, aggregates, whole } => {
                self.group(&self.run(input, outer)?, keys, aggregates, *whole, outer)
            }
            Plan::Windows(input, windows) => {
                let input = self.run(input, outer)?;
                let columns = windows.iter().map(|window| self.window(window, &input));
                let columns = columns.collect::<Outcome<Vec<_>>>()?;
                Ok(input.with(columns))
            }
            Plan::Unnest(input, lists) => self.unnest(&self.run(input, outer)?, lists),
            Plan::Sort(input, keys) => {
                let input = self.run(input, outer)?;
                let keys =
                    keys.iter().map(|(key, direction)| Ok((self.eval(key, &input)?, *direction)));
                input.take(&rows::sorted(&keys.collect::<Outcome<Vec<_>>>()?, input.height)?)
            }
            Plan::Limit { input, keys, offset, count } => {
                let input = self.run(input, outer)?;
                let groups = Groups::of(&self.eval_all(keys, &input)?.columns, input.height)?;
                let kept = *offset..offset.saturating_add(*count);
                input.take(&rows::passing(groups.places().map(|place| kept.contains(&place))))
            }
            Plan::Set { operator, all, sides } => {
                combine(*operator, *all, &self.run(&sides[0], outer)?, &self.run(&sides[1], outer)?)
            }
        }
    }

    fn run_once(&self, plan: &Rc<Plan>) -> Outcome<Frame> {
        if let Some(frame) = self.finished.borrow().get(&Rc::as_ptr(plan)) {
            return Ok(frame.clone());
        }
        let frame = self.run(plan, None)?;
        self.finished.borrow_mut().insert(Rc::as_ptr(plan), frame.clone());
        Ok(frame)
    }

    fn values(&self, rows: &[Vec<Expr>]) -> Outcome<Frame> {
        let one_row = Frame { columns: Vec::new(), height: 1 };
        let column = |(at, first): (usize, &Expr)| {
            let cells = rows.iter().map(|row| self.eval(&row[at], &one_row));
            rows::stacked(&cells.collect::<Outcome<Vec<_>>>()?, &first.kind.physical())
        };
        let columns = rows.iter().take(1).flatten().enumerate().map(column);
        Ok(Frame { columns: columns.collect::<Outcome<_>>()?, height: rows.len() })
    }

    /// With `whole`, there is one group even of no rows: one for each outer row, if there are such.
    fn group(
        &self,
        input: &Frame,
        keys: &[Expr],
        aggregates: &[Expr],
        whole: bool,
        outer: Option<&Frame>,
    ) -> Outcome<Frame> {
        let keys = self.eval_all(keys, input)?;
        let (groups, ids) = match (whole, keys.columns.first().zip(outer)) {
            (true, Some((numbers, outer))) => (
                outer.clone(),
                numbers.i64()?.into_no_null_iter().map(|id| id as IdxSize).collect(),
            ),
            (true, None) => (Frame { columns: Vec::new(), height: 1 }, vec![0; input.height]),
            (false, _) => {
                let groups = Groups::of(&keys.columns, keys.height)?;
                (keys.take(&groups.firsts)?, groups.ids)
            }
        };
        let mut columns = Vec::new();
        for Expr { op, args, .. } in aggregates {
            if let Op::Aggregate(call) = op {
                let (kept, args) = self.aggregate_arguments(args, input)?;
                let ids = kept.iter().map(|&row| ids[row as usize]).collect();
                columns.push(aggregate(call, args, ids, groups.height)?);
            }
        }
        Ok(groups.with(columns))
    }

    /// The rows that pass an aggregate's `filter`, and its other arguments in those rows.
    fn aggregate_arguments(&self, args: &[Expr], input: &Frame) -> Outcome<(Rows, Frame)> {
        let (filter, args) =
            args.split_last().ok_or_else(|| unsupported("an aggregate without rows"))?;
        let kept = self.rows_where(filter, input, &rows::all(input.height))?;
        let columns =
            args.iter().map(|arg| self.eval_at(arg, input, &kept)).collect::<Outcome<_>>()?;
        let height = kept.len();
        Ok((kept, Frame { columns, height }))
    }

    /// Several lists go side by side, and the shorter ones are filled with nulls.
    fn unnest(&self, input: &Frame, lists: &[Expr]) -> Outcome<Frame> {
        let lists = self
            .eval_all(lists, input)?
            .columns
            .iter()
            .map(Items::of)
            .collect::<Outcome<Vec<_>>>()?;
        let length = |row: usize| {
            lists.iter().filter_map(|list| list.ranges[row].as_ref().map(Range::len)).max()
        };
        let places: Vec<(usize, usize)> = (0..input.height)
            .flat_map(|row| (0..length(row).unwrap_or(0)).map(move |place| (row, place)))
            .collect();
        let items = |list: &Items| {
            rows::take_or_null(
                &list.values,
                places.iter().map(|&(row, place)| list.ranges[row].clone()?.nth(place)),
            )
        };
        let repeated: Rows = places.iter().map(|&(row, _)| row as IdxSize).collect();
        Ok(input.take(&repeated)?.with(lists.iter().map(items).collect::<Outcome<Vec<_>>>()?))
    }
}

/// One value for each of `count` groups. `args` ends with the keys of the call's `order`.
fn aggregate(
    call: &AggregateCall,
    mut args: Frame,
    mut ids: Rows,
    count: usize,
) -> Outcome<Series> {
    let keys = args.columns.split_off(args.columns.len() - call.order.len());
    if call.distinct || !keys.is_empty() {
        let keys: Vec<_> = keys.into_iter().zip(call.order.iter().copied()).collect();
        let mut picked = rows::sorted(&keys, args.height)?;
        if call.distinct {
            let values = args.clone().with([rows::numbers(ids.clone())]).take(&picked)?;
            picked = Groups::of(&values.columns, values.height)?
                .firsts
                .iter()
                .map(|&at| picked[at as usize])
                .collect();
        }
        (args, ids) = (args.take(&picked)?, picked.iter().map(|&row| ids[row as usize]).collect());
    }
    call.function.apply(args, ids, count)
}

fn combine(operator: SetOperator, all: bool, left: &Frame, right: &Frame) -> Outcome<Frame> {
    let stack = |(a, b): (&Series, &Series)| rows::stacked(&[a.clone(), b.clone()], a.dtype());
    let columns = left.columns.iter().zip(&right.columns).map(stack).collect::<Outcome<_>>()?;
    let both = Frame { columns, height: left.height + right.height };
    if all && operator == SetOperator::Union {
        return Ok(both);
    }
    let groups = Groups::of(&both.columns, both.height)?;
    if operator == SetOperator::Union {
        return both.take(&groups.firsts);
    }
    let mut on_the_right = vec![0; groups.firsts.len()];
    groups.ids[left.height..].iter().for_each(|&id| on_the_right[id as usize] += 1);
    // Each row on the right cancels, or confirms, one equal row on the left.
    let keeps = |(&id, place): (&IdxSize, usize)| {
        (all || place == 0)
            && (place < on_the_right[id as usize]) == (operator == SetOperator::Intersect)
    };
    left.take(&rows::passing(groups.ids[..left.height].iter().zip(groups.places()).map(keeps)))
}
