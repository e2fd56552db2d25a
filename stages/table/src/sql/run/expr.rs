//! Computes an expression for all rows of a frame.
//!
//! A part that a row does not reach is not computed for it, so `case when n > 0 then 10 % n end`
//! cannot fail.

use polars::prelude::{BooleanChunked, IdxSize, IntoSeries, Series};

use super::{
    Frame, Runner,
    rows::{self, Rows},
};
use crate::sql::{
    error::{Outcome, unsupported},
    plan::{Expr, Op},
};

impl Runner {
    pub(super) fn eval(&self, expr: &Expr, frame: &Frame) -> Outcome<Series> {
        match &expr.op {
            Op::Column(at) => Ok(frame.columns[*at].clone()),
            Op::Constant(value) => {
                Ok(value.clone().into_series("".into()).new_from_index(0, frame.height))
            }
            Op::Call(function) => {
                function.apply(&self.eval_all(&expr.args, frame)?.columns, frame.height)
            }
            Op::And => self.logic(&expr.args, frame, false),
            Op::Or => self.logic(&expr.args, frame, true),
            Op::Case => self.case(expr, frame),
            Op::Coalesce => self.coalesce(expr, frame),
            Op::Subquery(subquery) => {
                self.subquery(subquery, self.eval_all(&expr.args, frame)?, &expr.kind)
            }
            Op::Outer(_) | Op::Aggregate(_) | Op::Window(_) | Op::Unnest => {
                Err(unsupported("an aggregate, a window or `unnest` in this place"))
            }
        }
    }

    pub(super) fn eval_all(&self, exprs: &[Expr], frame: &Frame) -> Outcome<Frame> {
        let columns = exprs.iter().map(|expr| self.eval(expr, frame)).collect::<Outcome<_>>()?;
        Ok(Frame { columns, height: frame.height })
    }

    /// Its values in some rows, which are in ascending order.
    pub(super) fn eval_at(
        &self,
        expr: &Expr,
        frame: &Frame,
        picked: &[IdxSize],
    ) -> Outcome<Series> {
        if picked.len() == frame.height {
            return self.eval(expr, frame);
        }
        self.eval(expr, &frame.take_some(picked, &expr.columns())?)
    }

    /// Those of some rows in which a condition is true.
    pub(super) fn rows_where(
        &self,
        condition: &Expr,
        frame: &Frame,
        among: &[IdxSize],
    ) -> Outcome<Rows> {
        let answers = self.eval_at(condition, frame, among)?;
        Ok(among
            .iter()
            .zip(answers.bool()?.iter())
            .filter_map(|(&row, answer)| answer?.then_some(row))
            .collect())
    }

    /// `and` is decided by a false operand and `or` by a true one. Else a null makes it null.
    fn logic(&self, operands: &[Expr], frame: &Frame, decisive: bool) -> Outcome<Series> {
        let mut answers = vec![Some(!decisive); frame.height];
        let mut open = rows::all(frame.height);
        for operand in operands {
            for (&row, answer) in
                open.iter().zip(self.eval_at(operand, frame, &open)?.bool()?.iter())
            {
                if answer != Some(!decisive) {
                    answers[row as usize] = answer;
                }
            }
            open.retain(|&row| answers[row as usize] != Some(decisive));
        }
        Ok(answers.into_iter().collect::<BooleanChunked>().into_series())
    }

    fn case(&self, case: &Expr, frame: &Frame) -> Outcome<Series> {
        let mut results = Patchwork::new(frame.height);
        for branch in case.args.chunks(2) {
            let open = results.open();
            let (chosen, result) = match branch {
                [condition, result] => (self.rows_where(condition, frame, &open)?, result),
                otherwise => (open, &otherwise[0]),
            };
            results.fill(&chosen, self.eval_at(result, frame, &chosen)?);
        }
        results.finish(case)
    }

    fn coalesce(&self, coalesce: &Expr, frame: &Frame) -> Outcome<Series> {
        let mut results = Patchwork::new(frame.height);
        for candidate in &coalesce.args {
            let open = results.open();
            let values = self.eval_at(candidate, frame, &open)?;
            let present = values.is_not_null();
            let chosen: Rows = open
                .iter()
                .zip(present.iter())
                .filter_map(|(&row, present)| present?.then_some(row))
                .collect();
            results.fill(&chosen, values.filter(&present)?);
        }
        results.finish(coalesce)
    }
}

/// A column that is put together from values for some rows at a time.
struct Patchwork {
    patches: Vec<Series>,
    filled: usize,
    /// Where each row's value is among the patches, laid end to end.
    places: Vec<Option<usize>>,
}

impl Patchwork {
    fn new(height: usize) -> Self {
        Self { patches: Vec::new(), filled: 0, places: vec![None; height] }
    }

    fn open(&self) -> Rows {
        rows::passing(self.places.iter().map(Option::is_none))
    }

    fn fill(&mut self, picked: &[IdxSize], values: Series) {
        for (&row, place) in picked.iter().zip(self.filled..) {
            self.places[row as usize] = Some(place);
        }
        self.filled += picked.len();
        self.patches.push(values);
    }

    fn finish(self, expr: &Expr) -> Outcome<Series> {
        rows::take_or_null(&rows::stacked(&self.patches, &expr.kind.physical())?, self.places)
    }
}
