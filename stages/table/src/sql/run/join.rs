//! Joins. Equalities between the sides are matched by polars' hash join, and other conditions are
//! then tested on the pairs.

use std::collections::BTreeSet;

use polars::prelude::{IdxSize, Series};

use super::{
    Frame, Runner,
    rows::{self, Rows},
};
use crate::sql::{
    error::{Outcome, invalid},
    plan::{Expr, Join, JoinKind, Op},
    types::Type,
};

/// Pairs are made and tested about so many at a time, so that those that fail take no memory.
const BLOCK: usize = 1 << 21;
const MAX_ROWS: usize = 500_000_000;

impl Runner {
    pub(super) fn join(&self, join: &Join, left: &Frame, right: &Frame) -> Outcome<Frame> {
        let (mut keys, mut others) = ([Vec::new(), Vec::new()], Vec::new());
        for condition in &join.conditions {
            match key_pair(join, condition) {
                Some([a, b]) => {
                    keys[0].push(a.clone());
                    keys[1].push(b.clone().shifted(-(join.split as isize)));
                }
                None => others.push(condition.clone()),
            }
        }
        let keys = [self.eval_all(&keys[0], left)?, self.eval_all(&keys[1], right)?];
        let is_filter = matches!(join.kind, JoinKind::Semi | JoinKind::Anti);
        let [lefts, rights] = if is_filter && others.is_empty() && !keys[0].columns.is_empty() {
            [rows::passing(rows::has_match(&keys[0], &keys[1])?), Rows::new()]
        } else {
            self.pairs(&keys, &Expr::new(Op::And, others, Type::Boolean), [left, right])?
        };

        if join.kind == JoinKind::Inner {
            return Ok(left.take(&lefts)?.with(right.take(&rights)?.columns));
        }
        let matched = rows::marked(&lefts, left.height);
        if is_filter {
            return left.take(&rows::passing(
                matched.iter().map(|&matched| matched == (join.kind == JoinKind::Semi)),
            ));
        }
        let mut pairs: Vec<[Option<IdxSize>; 2]> =
            lefts.iter().zip(&rights).map(|(&a, &b)| [Some(a), Some(b)]).collect();
        let unmatched = |marks: Vec<bool>| {
            rows::passing(marks.into_iter().map(|matched| !matched)).into_iter().map(Some)
        };
        if join.kind != JoinKind::Right {
            pairs.extend(unmatched(matched).map(|row| [row, None]));
            pairs.sort_by_key(|[row, _]| *row);
        }
        if join.kind != JoinKind::Left {
            pairs.extend(unmatched(rows::marked(&rights, right.height)).map(|row| [None, row]));
        }
        let pairs = &pairs;
        let side = |at: usize| {
            move |column: &Series| {
                rows::take_or_null(
                    column,
                    pairs.iter().map(|pair| pair[at].map(|row| row as usize)),
                )
            }
        };
        let columns = left.columns.iter().map(side(0)).chain(right.columns.iter().map(side(1)));
        Ok(Frame { columns: columns.collect::<Outcome<_>>()?, height: pairs.len() })
    }

    /// The pairs with equal keys for which `condition` holds.
    fn pairs(
        &self,
        keys: &[Frame; 2],
        condition: &Expr,
        [left, right]: [&Frame; 2],
    ) -> Outcome<[Rows; 2]> {
        // Each left row is matched with a group of right rows, so the pairs need not all exist at once.
        let groups = rows::Groups::of(&keys[1].columns, right.height)?;
        let mut members = vec![Rows::new(); groups.firsts.len()];
        (0..).zip(&groups.ids).for_each(|(row, &id)| members[id as usize].push(row));
        let [rows, partners] = match keys[0].columns.is_empty() {
            true if right.height == 0 => Default::default(),
            true => [rows::all(left.height), vec![0; left.height]],
            false => rows::matching(&keys[0], &keys[1].take(&groups.firsts)?)?,
        };

        let too_many = || {
            invalid(
                "a join gives more than the limit of 500 million rows",
                "join on more columns, or filter its tables first",
            )
        };
        if condition.args.is_empty()
            && partners.iter().map(|&id| members[id as usize].len()).sum::<usize>() > MAX_ROWS
        {
            return Err(too_many());
        }
        let (mut kept, mut block): ([Rows; 2], [Rows; 2]) = Default::default();
        for (at, (&row, &id)) in rows.iter().zip(&partners).enumerate() {
            block[1].extend(&members[id as usize]);
            block[0].resize(block[1].len(), row);
            if block[0].len() >= BLOCK || at + 1 == rows.len() {
                let passing = self.test(condition, [left, right], &block)?;
                for (kept, block) in kept.iter_mut().zip(&mut block) {
                    kept.extend(passing.iter().map(|&at| block[at as usize]));
                    block.clear();
                }
                if kept[0].len() > MAX_ROWS {
                    return Err(too_many());
                }
            }
        }
        Ok(kept)
    }

    fn test(
        &self,
        condition: &Expr,
        [left, right]: [&Frame; 2],
        [lefts, rights]: &[Rows; 2],
    ) -> Outcome<Rows> {
        let needed = condition.columns();
        let on_the_right: BTreeSet<usize> =
            needed.iter().filter_map(|at| at.checked_sub(left.columns.len())).collect();
        let pairs =
            left.take_some(lefts, &needed)?.with(right.take_some(rights, &on_the_right)?.columns);
        self.rows_where(condition, &pairs, &rows::all(pairs.height))
    }
}

/// If a condition says that something of the left side equals something of the right: those two.
fn key_pair<'a>(join: &Join, condition: &'a Expr) -> Option<[&'a Expr; 2]> {
    let (Op::Call(function), [a, b]) = (&condition.op, condition.args.as_slice()) else {
        return None;
    };
    match [join.sides(a), join.sides(b)] {
        _ if function.name != "=" => None,
        [[true, false], [false, true]] => Some([a, b]),
        [[false, true], [true, false]] => Some([b, a]),
        _ => None,
    }
}
