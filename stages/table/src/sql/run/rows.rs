//! Picking, sorting, grouping and matching rows by their numbers, with polars' kernels.

use polars::prelude::{
    ChunkCompareEq, DataFrame, DataFrameJoinOps, DataType, GroupsIndicator, IdxCa, IdxSize,
    IntoSeries, JoinArgs, JoinType, MaintainOrderJoin, Series, SortOptions,
};

use super::Frame;
use crate::sql::{error::Outcome, functions::lists::Items, plan::Direction};

pub type Rows = Vec<IdxSize>;

pub fn all(height: usize) -> Rows {
    (0..height as IdxSize).collect()
}

pub fn numbers(rows: Rows) -> Series {
    IdxCa::from_vec("".into(), rows).into_series()
}

pub fn take(values: &Series, rows: &[IdxSize]) -> Outcome<Series> {
    Ok(values.take_slice(rows)?)
}

pub fn take_or_null(
    values: &Series,
    rows: impl IntoIterator<Item = Option<usize>>,
) -> Outcome<Series> {
    let rows: IdxCa = rows.into_iter().map(|row| row.map(|row| row as IdxSize)).collect();
    if values.is_empty() {
        return Ok(Series::full_null("".into(), rows.len(), values.dtype()));
    }
    Ok(values.take(&rows)?)
}

/// Columns of one type, one below the other.
pub fn stacked(columns: &[Series], kind: &DataType) -> Outcome<Series> {
    let mut all = Series::new_empty("".into(), kind);
    for column in columns {
        all.append(column)?;
    }
    Ok(all.rechunk())
}

/// The rows in the order of some keys. Ties keep their order.
pub fn sorted(keys: &[(Series, Direction)], height: usize) -> Outcome<Rows> {
    // A stable sort for each key, from the last: polars compares several keys far more slowly.
    keys.iter().rev().try_fold(all(height), |order, (values, direction)| {
        let values = flat(values)?.rechunk();
        let is_null: Vec<_> = values.is_null().iter().collect();
        let (nulls, others): (Rows, Rows) =
            order.iter().partition(|&&row| is_null[row as usize] == Some(true));
        let options = SortOptions::new()
            .with_order_descending(direction.descending)
            .with_maintain_order(true);
        let places = take(&values, &others)?.arg_sort(options);
        let others: Rows = places.into_no_null_iter().map(|at| others[at as usize]).collect();
        Ok(if direction.nulls_first { [nulls, others] } else { [others, nulls] }.concat())
    })
}

/// For rows in an order that brings equal keys together: the number of each one's run of those.
pub fn runs(keys: &[Series], order: &[IdxSize]) -> Outcome<Rows> {
    let mut starts = vec![false; order.len()];
    for key in keys.iter().filter(|_| order.len() > 1) {
        let key = take(&flat(key)?, order)?;
        let differs =
            key.slice(1, order.len()).not_equal_missing(&key.slice(0, order.len() - 1))?;
        starts[1..]
            .iter_mut()
            .zip(differs.iter())
            .for_each(|(starts, differs)| *starts |= differs == Some(true));
    }
    let mut run = 0;
    let number = |starts| {
        run += IdxSize::from(starts);
        run
    };
    Ok(starts.into_iter().map(number).collect())
}

/// Plain values in the same order. polars puts a null inside a list or a struct first, not last.
fn flat(values: &Series) -> Outcome<Series> {
    let parts: Vec<Rows> = match values.dtype() {
        DataType::List(_) => {
            let items = Items::of(values)?;
            let ranks = ranks(&items.values)?;
            items
                .ranges
                .into_iter()
                .map(|range| ranks[range.unwrap_or_default()].to_vec())
                .collect()
        }
        DataType::Struct(_) => {
            let fields = values.struct_()?.fields_as_series();
            let fields = fields.iter().map(ranks).collect::<Outcome<Vec<_>>>()?;
            (0..values.len()).map(|row| fields.iter().map(|ranks| ranks[row]).collect()).collect()
        }
        _ => return Ok(values.clone()),
    };
    let mut ordered: Vec<&Rows> = parts.iter().collect();
    ordered.sort_unstable();
    let rank = |(parts, is_null): (&Rows, Option<bool>)| {
        (is_null == Some(false)).then(|| ordered.partition_point(|other| *other < parts) as IdxSize)
    };
    Ok(parts.iter().zip(values.is_null().iter()).map(rank).collect::<IdxCa>().into_series())
}

/// Each value's place among the distinct ones, where a null comes last.
fn ranks(values: &Series) -> Outcome<Rows> {
    let values = flat(values)?;
    let order = sorted(&[(values.clone(), Direction::default())], values.len())?;
    let mut ranks = vec![0; order.len()];
    order.iter().zip(runs(&[values], &order)?).for_each(|(&row, rank)| ranks[row as usize] = rank);
    Ok(ranks)
}

/// The rows that agree on some keys, where null equals null. Groups are numbered as they appear.
pub struct Groups {
    /// Each row's group.
    pub ids: Rows,
    /// Each group's first row.
    pub firsts: Rows,
}

impl Groups {
    pub fn of(keys: &[Series], height: usize) -> Outcome<Self> {
        let mut groups = Self { ids: vec![0; height], firsts: all(height.min(1)) };
        if keys.is_empty() || height < 2 {
            return Ok(groups);
        }
        let keys = Frame { columns: keys.to_vec(), height }.to_polars()?;
        let found = keys.group_by_with_series(keys.columns().to_vec(), true, true)?.into_groups();
        groups.firsts.clear();
        for (id, group) in found.iter().enumerate() {
            groups.firsts.push(group.first());
            match group {
                GroupsIndicator::Idx((_, rows)) => {
                    rows.iter().for_each(|&row| groups.ids[row as usize] = id as IdxSize)
                }
                GroupsIndicator::Slice([first, count]) => {
                    groups.ids[first as usize..][..count as usize].fill(id as IdxSize)
                }
            }
        }
        Ok(groups)
    }

    /// For each row, how many rows of its group come before it.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        let mut seen = vec![0; self.firsts.len()];
        self.ids.iter().map(move |&id| {
            seen[id as usize] += 1;
            seen[id as usize] - 1
        })
    }
}

/// The pairs of rows whose keys are equal and not null, in the order of the left rows and then of
/// the right.
pub fn matching(left: &Frame, right: &Frame) -> Outcome<[Rows; 2]> {
    let keys: Vec<String> = (0..left.columns.len()).map(|at| at.to_string()).collect();
    let numbered = |side: &Frame, name: &str| -> Outcome<DataFrame> {
        Ok(side.to_polars()?.with_row_index(name.into(), None)?)
    };
    let how =
        JoinArgs { maintain_order: MaintainOrderJoin::LeftRight, ..JoinArgs::new(JoinType::Inner) };
    let pairs =
        numbered(left, "left")?.join(&numbered(right, "right")?, &keys, &keys, how, None)?;
    let side =
        |name| -> Outcome<Rows> { Ok(pairs.column(name)?.idx()?.into_no_null_iter().collect()) };
    Ok([side("left")?, side("right")?])
}

/// Whether each left row has the keys of some right row.
pub fn has_match(left: &Frame, right: &Frame) -> Outcome<Vec<bool>> {
    let distinct = right.take(&Groups::of(&right.columns, right.height)?.firsts)?;
    let [matched, _] = matching(left, &distinct)?;
    Ok(marked(&matched, left.height))
}

pub fn marked(rows: &[IdxSize], height: usize) -> Vec<bool> {
    let mut marks = vec![false; height];
    rows.iter().for_each(|&row| marks[row as usize] = true);
    marks
}

/// The numbers of the rows that pass.
pub fn passing(passes: impl IntoIterator<Item = bool>) -> Rows {
    (0..).zip(passes).filter_map(|(row, passes)| passes.then_some(row)).collect()
}
