//! Functions of lists. Most pick from the items of all rows, laid end to end.

use std::ops::Range;

use polars::prelude::{
    BooleanChunked, ChunkCompareEq, IdxSize, Int64Chunked, IntoSeries, ListChunked, Series,
    StringChunked,
};
use polars_arrow::{array::ListArray, offset::Offsets};

use super::{
    Found, Function, aggregates::Aggregate, cast, common_type, mismatch, text_constant, unify,
};
use crate::sql::{
    error::Outcome,
    plan::{Direction, Expr},
    run::{
        Frame,
        rows::{self, Rows},
    },
    types::Type,
};

/// A function of a list and of further arguments.
type OfItems = dyn Fn(Items, &[Series]) -> Outcome<Series>;

/// A column of lists, taken apart.
pub struct Items {
    pub values: Series,
    /// Where each row's items are in `values`, or `None` for a null.
    pub ranges: Vec<Option<Range<usize>>>,
}

impl Items {
    pub fn of(lists: &Series) -> Outcome<Self> {
        let lists = lists.list()?.rechunk();
        let array = lists.downcast_as_array();
        let range = |row| {
            let (start, end) = array.offsets().start_end(row);
            array.validity().is_none_or(|valid| valid.get_bit(row)).then_some(start..end)
        };
        // A slice or a null may hide items, which no function should meet.
        Self { values: lists.get_inner(), ranges: (0..lists.len()).map(range).collect() }
            .pick(|_, range| Some(range))
    }

    /// Lists of the items at the positions that `choose` gives for each row's number and range.
    fn pick<I: IntoIterator<Item = usize>>(
        &self,
        mut choose: impl FnMut(usize, Range<usize>) -> Option<I>,
    ) -> Outcome<Self> {
        let mut picked = Rows::new();
        let row = |(row, range): (usize, &Option<Range<usize>>)| {
            let start = picked.len();
            picked.extend(choose(row, range.clone()?)?.into_iter().map(|at| at as IdxSize));
            Some(start..picked.len())
        };
        let ranges = self.ranges.iter().enumerate().map(row).collect();
        Ok(Self { values: rows::take(&self.values, &picked)?, ranges })
    }

    pub fn into_lists(self) -> Outcome<Series> {
        let values = self.values.rechunk().chunks()[0].clone();
        let lengths = self.ranges.iter().map(|range| range.as_ref().map_or(0, Range::len));
        let valid = self.ranges.iter().map(Option::is_some).collect();
        let kind = ListArray::<i64>::default_datatype(values.dtype().clone());
        let array = ListArray::try_new(
            kind,
            Offsets::<i64>::try_from_lengths(lengths)?.into(),
            values,
            Some(valid),
        )?;
        Ok(Series::from_arrow("".into(), Box::new(array))?)
    }

    /// The row that each item belongs to.
    fn owners(&self) -> Rows {
        let owned = |(row, range): (usize, &Option<Range<usize>>)| {
            std::iter::repeat_n(row as IdxSize, range.as_ref().map_or(0, Range::len))
        };
        self.ranges.iter().enumerate().flat_map(owned).collect()
    }
}

pub fn of_texts<'a, T: Into<Option<&'a str>>>(
    rows: impl Iterator<Item = Outcome<Option<Vec<T>>>>,
) -> Outcome<Series> {
    let (mut texts, mut ranges) = (Vec::new(), Vec::new());
    for row in rows {
        ranges.push(row?.map(|row| {
            let start = texts.len();
            texts.extend(row.into_iter().map(Into::into));
            start..texts.len()
        }));
    }
    Items { values: texts.into_iter().collect::<StringChunked>().into_series(), ranges }
        .into_lists()
}

/// The positions from 0 that `[first:last]` stands for: both count from 1, or back from -1.
pub fn bounds(first: i64, last: i64, length: i64) -> Range<i64> {
    let from_one = |at: i64| if at < 0 { length + at + 1 } else { at };
    (from_one(first) - 1).clamp(0, length)..from_one(last).clamp(0, length)
}

pub(super) fn call(name: &str, args: Vec<Expr>) -> Outcome<Found> {
    let (verb, item) = match (name, args.first().map(|arg| &arg.kind)) {
        ("list_value" | "list_pack", _) => return literal(args).map(Found::Call),
        ("||" | "list_concat" | "array_concat" | "array_cat", _)
            if args.iter().any(|arg| matches!(arg.kind, Type::List(_))) =>
        {
            return concatenated(name, args).map(Found::Call);
        }
        (_, Some(Type::List(item))) => (
            name.strip_prefix("list_").or(name.strip_prefix("array_")).unwrap_or(name),
            (**item).clone(),
        ),
        _ if name.starts_with("list_") || name.starts_with("array_") => {
            return Err(mismatch(name, &args));
        }
        _ => return Ok(Found::Nothing(args)),
    };
    let list = Type::list_of(item.clone());
    let of_items = |others: &[Type], gives: Type, kernel: Box<OfItems>| {
        Function::new([std::slice::from_ref(&list), others].concat(), gives, move |columns, _| {
            kernel(Items::of(&columns[0])?, &columns[1..])
        })
    };
    let function = match (verb, &args[1..]) {
        ("length" | "len" | "cardinality", rest)
            if rest.is_empty() || *rest == [Expr::integer(1)] =>
        {
            let lengths = |columns: &[Series], _| lengths(columns[0].list()?);
            return Found::of(
                Function::new(vec![list], Type::Integer, lengths),
                name,
                args[..1].to_vec(),
            );
        }
        ("[]" | "extract" | "element" | "get", _) => of_items(
            &[Type::Integer],
            item,
            Box::new(|items, others| {
                let position = |(range, at): (&Option<Range<usize>>, Option<i64>)| {
                    let (mut range, at) = (range.clone()?, at?);
                    let skipped = at.unsigned_abs().checked_sub(1)? as usize;
                    if at > 0 { range.nth(skipped) } else { range.nth_back(skipped) }
                };
                rows::take_or_null(
                    &items.values,
                    items.ranges.iter().zip(others[0].i64()?.iter()).map(position),
                )
            }),
        ),
        ("[:]" | "slice", _) => of_items(
            &[Type::Integer, Type::Integer],
            list.clone(),
            Box::new(|items, others| {
                let ends: Vec<_> = others[0].i64()?.iter().zip(others[1].i64()?.iter()).collect();
                let sliced = items.pick(|row, range| {
                    let kept = bounds(ends[row].0?, ends[row].1?, range.len() as i64);
                    Some(range.start + kept.start as usize..range.start + kept.end as usize)
                });
                sliced?.into_lists()
            }),
        ),
        ("reverse", _) => of_items(
            &[],
            list.clone(),
            Box::new(|items, _| items.pick(|_, range| Some(range.rev()))?.into_lists()),
        ),
        ("sort", _) => of_items(
            &[],
            list.clone(),
            Box::new(|items, _| {
                let keys = [rows::numbers(items.owners()), items.values.clone()]
                    .map(|key| (key, Direction::default()));
                Items {
                    values: rows::take(&items.values, &rows::sorted(&keys, items.values.len())?)?,
                    ..items
                }
                .into_lists()
            }),
        ),
        ("distinct", _) => of_items(
            &[],
            list.clone(),
            Box::new(|items, _| {
                let groups = rows::Groups::of(
                    &[rows::numbers(items.owners()), items.values.clone()],
                    items.values.len(),
                )?;
                let present: Vec<_> = items.values.is_not_null().iter().collect();
                let keeps = |&at: &usize| {
                    present[at] == Some(true)
                        && groups.firsts[groups.ids[at] as usize] as usize == at
                };
                items.pick(|_, range| Some(range.filter(keeps)))?.into_lists()
            }),
        ),
        ("contains" | "has" | "position" | "= any", [_]) => {
            return searched(name, verb, args, item).map(Found::Call);
        }
        ("to_string", [separator]) => {
            let separator = text_constant(name, separator)?;
            let texts = Type::list_of(Type::Text);
            let kernel = move |columns: &[Series], _| joined(&Items::of(&columns[0])?, &separator);
            let function = Function::new(vec![texts.clone(), Type::Text], Type::Text, kernel);
            return Found::of(
                function,
                name,
                vec![cast::to(args[0].clone(), &texts)?, args[1].clone()],
            );
        }
        ("sum" | "avg" | "mean" | "min" | "max" | "median", []) => {
            let (aggregate, converted, gives) =
                Aggregate::resolve(verb, vec![Expr::column(0, item)])?;
            let takes = Type::list_of(converted[0].kind.clone());
            let kernel = move |columns: &[Series], height| {
                let items = Items::of(&columns[0])?;
                let owners = items.owners();
                aggregate.apply(
                    Frame { height: owners.len(), columns: vec![items.values] },
                    owners,
                    height,
                )
            };
            return Found::of(
                Function::new(vec![takes.clone()], gives, kernel),
                name,
                vec![cast::to(args[0].clone(), &takes)?],
            );
        }
        _ => return Ok(Found::Nothing(args)),
    };
    Found::of(function, name, args)
}

fn lengths(lists: &ListChunked) -> Outcome<Series> {
    let lengths = lists.downcast_iter().flat_map(|array| array.offsets().lengths());
    let length =
        |(length, present): (usize, Option<bool>)| (present == Some(true)).then_some(length as i64);
    Ok(lengths.zip(lists.is_not_null().iter()).map(length).collect::<Int64Chunked>().into_series())
}

/// `[a, b]`
fn literal(args: Vec<Expr>) -> Outcome<Expr> {
    let (args, item) = unify("[...]", args)?;
    let (width, physical) = (args.len(), item.physical());
    let kernel = move |columns: &[Series], height| {
        let values = rows::stacked(columns, &physical)?;
        let items = Items { values, ranges: vec![Some(0..0); height] };
        items.pick(|row, _| Some((0..width).map(move |column| column * height + row)))?.into_lists()
    };
    Function::new(vec![item.clone(); width], Type::list_of(item), kernel).called("list_value", args)
}

/// `||` is null if either list is. `list_concat` takes a null for an empty list.
fn concatenated(name: &str, args: Vec<Expr>) -> Outcome<Expr> {
    let (args, kind) = unify(name, args)?;
    let is_strict = name == "||";
    let kernel = move |columns: &[Series], height| {
        let (a, b) = (Items::of(&columns[0])?, Items::of(&columns[1])?);
        let values = rows::stacked(&[a.values.clone(), b.values], a.values.dtype())?;
        let both = Items { values, ranges: vec![Some(0..0); height] }.pick(|row, _| {
            let [first, second] = [&a.ranges, &b.ranges]
                .map(|ranges| ranges[row].clone().or((!is_strict).then_some(0..0)));
            Some(first?.chain(second?.map(|at| at + a.values.len())))
        });
        both?.into_lists()
    };
    Function::new(vec![kind.clone(); 2], kind, kernel).called(name, args)
}

fn searched(name: &str, verb: &str, args: Vec<Expr>, item: Type) -> Outcome<Expr> {
    let kind = common_type([&Expr::column(0, item), &args[1]].into_iter())
        .ok_or_else(|| mismatch(name, &args))?;
    let (gives_position, is_any) = (verb == "position", verb == "= any");
    let kernel = move |columns: &[Series], _| {
        let items = Items::of(&columns[0])?;
        let wanted = rows::take(&columns[1], &items.owners())?;
        let equal = if gives_position {
            items.values.equal_missing(&wanted)?
        } else {
            items.values.equal(&wanted)?
        };
        let equal: Vec<Option<bool>> = equal.iter().collect();
        let lists = items.ranges.iter().map(|range| range.clone().map(|range| &equal[range]));
        if gives_position {
            let position = |list: Option<&[_]>| {
                Some(list?.iter().position(|&equal| equal == Some(true))? as i64 + 1)
            };
            return Ok(lists.map(position).collect::<Int64Chunked>().into_series());
        }
        let answer = |(list, is_null): (Option<&[Option<bool>]>, Option<bool>)| match list {
            // To `any`, a null list is an empty one, and a null item may be the value.
            _ if is_any => {
                let list = list.unwrap_or_default();
                if list.contains(&Some(true)) {
                    Some(true)
                } else {
                    (!list.contains(&None)).then_some(false)
                }
            }
            Some(list) if is_null == Some(false) || list.is_empty() => {
                Some(list.contains(&Some(true)))
            }
            _ => None,
        };
        Ok(lists
            .zip(columns[1].is_null().iter())
            .map(answer)
            .collect::<BooleanChunked>()
            .into_series())
    };
    let gives = if gives_position { Type::Integer } else { Type::Boolean };
    Function::new(vec![Type::list_of(kind.clone()), kind], gives, kernel).called(name, args)
}

/// The items that are not null. A list of nothing but nulls gives null.
pub fn joined(items: &Items, separator: &str) -> Outcome<Series> {
    let texts: Vec<Option<&str>> = items.values.str()?.iter().collect();
    let join = |range: &Option<Range<usize>>| {
        let list = &texts[range.clone()?];
        let present: Vec<&str> = list.iter().flatten().copied().collect();
        (list.is_empty() || !present.is_empty()).then(|| present.join(separator))
    };
    Ok(items.ranges.iter().map(join).collect::<StringChunked>().into_series())
}
