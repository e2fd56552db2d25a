//! Window functions. The rows are sorted by partition and order, so that a partition, a run of
//! ties and a frame are each a range of positions.

use std::ops::Range;

use polars::prelude::{
    DataType, FillNullStrategy, Float64Chunked, IdxSize, Int64Chunked, IntoLazy, IntoSeries,
    Series, col,
};

use super::{
    Frame, Runner, aggregate,
    rows::{self, Groups, Rows},
};
use crate::sql::{
    error::{Outcome, invalid, unsupported},
    functions::aggregates::{Aggregate, are_plain_numbers},
    plan::{AggregateCall, Bound, Direction, Expr, Op, Window, WindowFunction},
};

/// Where one row stands.
struct Place {
    row: usize,
    partition: Range<usize>,
    peers: Range<usize>,
}

impl Place {
    fn frame(&self, [start, end]: [Bound; 2]) -> Range<usize> {
        let Range { start: first, end: past } = self.partition;
        let moved =
            |from: usize, by: i64| from.saturating_add_signed(by as isize).clamp(first, past);
        let start = match start {
            Bound::Partition => first,
            Bound::Peers => self.peers.start,
            Bound::Rows(by) => moved(self.row, by),
        };
        let end = match end {
            Bound::Partition => past,
            Bound::Peers => self.peers.end,
            Bound::Rows(by) => moved(self.row + 1, by),
        };
        start..end.max(start)
    }

    /// The first buckets take the rows that are left over.
    fn bucket(&self, buckets: usize) -> usize {
        let (place, size, larger) = (
            self.row - self.partition.start,
            self.partition.len() / buckets,
            self.partition.len() % buckets,
        );
        1 + if place < larger * (size + 1) { place / (size + 1) } else { (place - larger) / size }
    }
}

impl Runner {
    pub(super) fn window(&self, call: &Expr, input: &Frame) -> Outcome<Series> {
        let Op::Window(window) = &call.op else { return Err(unsupported("this window")) };
        if input.height == 0 {
            return Ok(Series::new_empty("".into(), &call.kind.physical()));
        }
        let (args, keys) = call.args.split_at(window.arity);
        let (order, places) = arrange(self.eval_all(keys, input)?, &window.order)?;
        let sorted = input.take_some(&order, &args.iter().flat_map(Expr::columns).collect())?;
        let values = self.window_values(window, args, &sorted, &places)?;

        let mut back = order.clone();
        (0..).zip(order).for_each(|(position, row)| back[row as usize] = position);
        rows::take(&values, &back)
    }

    fn window_values(
        &self,
        window: &Window,
        args: &[Expr],
        sorted: &Frame,
        places: &[Place],
    ) -> Outcome<Series> {
        let whole = |value: &mut dyn FnMut(&Place) -> usize| {
            Int64Chunked::from_vec(
                "".into(),
                places.iter().map(|place| value(place) as i64).collect(),
            )
            .into_series()
        };
        let share = |value: fn(&Place) -> [usize; 2]| {
            let shares =
                places.iter().map(value).map(|[part, all]| part as f64 / all.max(1) as f64);
            Float64Chunked::from_vec("".into(), shares.collect()).into_series()
        };
        let frames = || places.iter().map(|place| place.frame(window.frame));
        Ok(match &window.function {
            WindowFunction::RowNumber => whole(&mut |place| place.row - place.partition.start + 1),
            WindowFunction::Rank => {
                whole(&mut |place| place.peers.start - place.partition.start + 1)
            }
            WindowFunction::DenseRank => {
                let mut rank = 0;
                whole(&mut |place| {
                    rank = if place.row == place.partition.start {
                        1
                    } else {
                        rank + usize::from(place.row == place.peers.start)
                    };
                    rank
                })
            }
            WindowFunction::PercentRank => share(|place| {
                [place.peers.start - place.partition.start, place.partition.len() - 1]
            }),
            WindowFunction::CumeDist => {
                share(|place| [place.peers.end - place.partition.start, place.partition.len()])
            }
            WindowFunction::Ntile(buckets) => whole(&mut |place| place.bucket(*buckets)),
            WindowFunction::Lead(by) => {
                let values = self.eval_all(args, sorted)?.columns;
                let source = |place: &Place| {
                    let other = place
                        .row
                        .checked_add_signed(*by as isize)
                        .filter(|row| place.partition.contains(row));
                    other.unwrap_or(sorted.height + place.row) as IdxSize
                };
                // The defaults stand below the values.
                rows::take(
                    &rows::stacked(&values, values[0].dtype())?,
                    &places.iter().map(source).collect::<Rows>(),
                )?
            }
            WindowFunction::Nth(at) => rows::take_or_null(
                &self.eval(&args[0], sorted)?,
                frames().map(|mut frame| frame.nth(*at)),
            )?,
            WindowFunction::Last => rows::take_or_null(
                &self.eval(&args[0], sorted)?,
                frames().map(|mut frame| frame.next_back()),
            )?,
            WindowFunction::Aggregate(call) => {
                let (kept, args) = self.aggregate_arguments(args, sorted)?;
                // From here on, positions count only the rows that passed the `filter`.
                let position = |row| {
                    if kept.len() == sorted.height {
                        row
                    } else {
                        kept.partition_point(|&kept| (kept as usize) < row)
                    }
                };
                let frames: Vec<_> =
                    frames().map(|frame| position(frame.start)..position(frame.end)).collect();
                let partitions = rows::numbers(
                    kept.iter()
                        .map(|&row| places[row as usize].partition.start as IdxSize)
                        .collect(),
                );
                match window.frame {
                    [start, end]
                        if (start == Bound::Partition) != (end == Bound::Partition)
                            && can_run(call, &args) =>
                    {
                        running(&call.function, args, partitions, &frames, end == Bound::Partition)?
                    }
                    _ => over_frames(call, &args, &frames)?,
                }
            }
        })
    }
}

/// The order of the rows, and the place of each in that order. The last keys have `directions`.
fn arrange(keys: Frame, directions: &[Direction]) -> Outcome<(Rows, Vec<Place>)> {
    let (partition, order) = keys.columns.split_at(keys.columns.len() - directions.len());
    let partitions = rows::numbers(Groups::of(partition, keys.height)?.ids);
    let by_partition = (!partition.is_empty()).then(|| (partitions.clone(), Direction::default()));
    let by: Vec<_> = by_partition
        .into_iter()
        .chain(order.iter().cloned().zip(directions.iter().copied()))
        .collect();
    let order = rows::sorted(&by, keys.height)?;
    let peers = rows::runs(&Vec::from_iter(by.into_iter().map(|(key, _)| key)), &order)?;
    let partitions = rows::runs(&[partitions], &order)?;

    let runs = |ids: Rows| {
        let mut ranges = Vec::with_capacity(order.len());
        for run in ids.chunk_by(|a, b| a == b) {
            let range = ranges.len()..ranges.len() + run.len();
            ranges.resize(range.end, range);
        }
        ranges
    };
    let places = runs(partitions).into_iter().zip(runs(peers)).enumerate();
    let places = places.map(|(row, (partition, peers))| Place { row, partition, peers }).collect();
    Ok((order, places))
}

/// Whether polars has a cumulative form of the function, whose NaNs behave as SQL's.
fn can_run(call: &AggregateCall, args: &Frame) -> bool {
    !call.distinct
        && call.order.is_empty()
        && match call.function {
            Aggregate::Count | Aggregate::Sum | Aggregate::Mean => true,
            Aggregate::Min | Aggregate::Max => are_plain_numbers(&args.columns[0]),
            _ => false,
        }
}

/// An aggregate over frames that all start where their partition does, or with `backwards` all end
/// there. It takes one pass.
fn running(
    function: &Aggregate,
    args: Frame,
    partitions: Series,
    frames: &[Range<usize>],
    backwards: bool,
) -> Outcome<Series> {
    let is_whole_sum = *function == Aggregate::Sum && args.columns[0].dtype() == &DataType::Int64;
    let table = args.with([partitions]);
    let (x, partition) = (col("0"), col((table.columns.len() - 1).to_string()));
    let carried = |values: polars::prelude::Expr| {
        values.fill_null_with_strategy(if backwards {
            FillNullStrategy::Backward(None)
        } else {
            FillNullStrategy::Forward(None)
        })
    };
    let count = x.clone().is_not_null().cast(DataType::Int64).cum_sum(backwards);
    let value = match function {
        Aggregate::Count => count,
        Aggregate::Sum if is_whole_sum => carried(x.cast(DataType::Int128).cum_sum(backwards)),
        Aggregate::Sum => carried(x.cum_sum(backwards)),
        Aggregate::Mean => carried(x.cum_sum(backwards)) / count.cast(DataType::Float64),
        Aggregate::Min => carried(x.cum_min(backwards)),
        _ => carried(x.cum_max(backwards)),
    };
    let totals = table.to_polars()?.lazy().select([value.over([partition])?]).collect()?;
    let ends = frames
        .iter()
        .cloned()
        .map(|mut frame| if backwards { frame.next() } else { frame.next_back() });
    function.finish(
        rows::take_or_null(totals.columns()[0].as_materialized_series(), ends)?,
        is_whole_sum,
    )
}

/// An aggregate over any frames: each distinct one is copied out as a group.
fn over_frames(call: &AggregateCall, args: &Frame, frames: &[Range<usize>]) -> Outcome<Series> {
    const BLOCK: usize = 1 << 21;
    const MAX_ROWS: usize = 2_000_000_000;
    let runs: Vec<&[Range<usize>]> = frames.chunk_by(|a, b| a == b).collect();
    if runs.iter().map(|run| run[0].len()).sum::<usize>() > MAX_ROWS {
        return Err(invalid(
            "a window's frames hold more than the limit of 2 billion rows in all",
            "use a smaller frame, or a running `sum`, `count`, `avg`, `min` or `max`",
        ));
    }
    let (mut values, mut members, mut ids, mut count) = (Vec::new(), Rows::new(), Rows::new(), 0);
    for (at, run) in runs.iter().enumerate() {
        members.extend(run[0].clone().map(|row| row as IdxSize));
        ids.resize(members.len(), count);
        count += 1;
        if members.len() >= BLOCK || at + 1 == runs.len() {
            let block = args.take(&std::mem::take(&mut members))?;
            values.push(aggregate(
                call,
                block,
                std::mem::take(&mut ids),
                std::mem::take(&mut count) as usize,
            )?);
        }
    }
    let owners: Rows =
        (0..).zip(&runs).flat_map(|(at, run)| std::iter::repeat_n(at, run.len())).collect();
    rows::take(&rows::stacked(&values, values[0].dtype())?, &owners)
}
