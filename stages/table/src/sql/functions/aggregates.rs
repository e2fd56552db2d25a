//! Functions of a group of rows, as polars' expressions.

use polars::prelude::{
    DataType, Expr as PolarsExpr, FillNullStrategy, IntoLazy, NULL, QuantileMethod, Series, col,
    cov, len, lit, pearson_corr, when,
};

use super::{cast, lists, mismatch, numbers::overflow, text_constant};
use crate::sql::{
    error::{Outcome, unsupported},
    plan::{Direction, Expr},
    run::{
        Frame,
        rows::{self, Rows},
    },
    types::Type,
};

#[derive(Clone, PartialEq)]
pub enum Aggregate {
    Count,
    Sum,
    Product,
    Mean,
    Min,
    Max,
    /// With the degrees of freedom to subtract.
    Variance(u8),
    Deviation(u8),
    Covariance(u8),
    Correlation,
    /// Between two values, or the lowest that has so large a share at or below it.
    Quantile {
        share: f64,
        between: bool,
    },
    /// These three keep nulls.
    First,
    Last,
    List,
    AnyValue,
    /// The first argument in the row where the second is lowest or highest.
    Where(Direction),
    Joined(String),
}

impl Aggregate {
    pub fn is_named(name: &str) -> bool {
        Self::named(name).is_some()
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "count" => Self::Count,
            "sum" | "count_if" | "countif" => Self::Sum,
            "product" => Self::Product,
            "avg" | "mean" => Self::Mean,
            "min" | "bool_and" => Self::Min,
            "max" | "bool_or" => Self::Max,
            "variance" | "var_samp" | "var" => Self::Variance(1),
            "var_pop" => Self::Variance(0),
            "stddev" | "stddev_samp" | "stdev" => Self::Deviation(1),
            "stddev_pop" => Self::Deviation(0),
            "covar_samp" | "covar" => Self::Covariance(1),
            "covar_pop" => Self::Covariance(0),
            "corr" => Self::Correlation,
            "median" | "quantile_cont" => Self::Quantile { share: 0.5, between: true },
            "quantile_disc" | "quantile" => Self::Quantile { share: 0.5, between: false },
            "first" => Self::First,
            "last" => Self::Last,
            "any_value" => Self::AnyValue,
            "array_agg" | "list" => Self::List,
            "arg_min" | "argmin" | "min_by" => Self::Where(Direction::default()),
            "arg_max" | "argmax" | "max_by" => {
                Self::Where(Direction { descending: true, nulls_first: false })
            }
            "string_agg" | "group_concat" | "listagg" => Self::Joined(",".to_owned()),
            _ => return None,
        })
    }

    /// The function with this name, its arguments in the types that it takes, and the type it gives.
    pub fn resolve(name: &str, mut args: Vec<Expr>) -> Outcome<(Self, Vec<Expr>, Type)> {
        use Type::{Boolean, Decimal, Integer, Null, Number, Real, Text};
        let mut function =
            Self::named(name).ok_or_else(|| unsupported(format!("the function `{name}`")))?;
        match (&mut function, args.as_slice()) {
            (Self::Joined(separator), [_, given]) => *separator = text_constant(name, given)?,
            (Self::Quantile { share, .. }, [_, given]) if name != "median" => {
                let given = cast::to(given.clone(), &Number)?
                    .as_constant()
                    .and_then(|share| share.extract::<f64>());
                let wrong = || {
                    unsupported(format!("`{name}` with anything but a plain number from 0 to 1"))
                };
                *share = given.filter(|share| (0.0..=1.0).contains(share)).ok_or_else(wrong)?;
            }
            (Self::Quantile { .. }, _) if name != "median" => return Err(mismatch(name, &args)),
            _ => {}
        }
        if args.len() == 2
            && name != "median"
            && matches!(function, Self::Joined(_) | Self::Quantile { .. })
        {
            args.pop();
        }

        let kinds: Vec<Type> = args.iter().map(|arg| arg.kind.clone()).collect();
        let is_number = |kind: &Type| kind.is_numeric() || *kind == Null;
        let (takes, gives) = match (&function, kinds.as_slice()) {
            (_, [kind])
                if name.starts_with("bool_") || name.starts_with("count") && name != "count" =>
            {
                if !matches!(kind, Boolean | Null) {
                    return Err(mismatch(name, &args));
                }
                let kind = if function == Self::Sum { Integer } else { Boolean };
                (vec![kind.clone()], kind)
            }
            (Self::Count, [] | [_]) => (kinds, Integer),
            (Self::Sum, [Boolean | Integer | Null]) => (vec![Integer], Integer),
            (Self::Sum, [kind @ Decimal(_)]) => (kinds.clone(), kind.clone()),
            // The share that is true. DuckDB asks for a cast.
            (Self::Mean, [Boolean]) => (vec![Number], Number),
            (Self::Quantile { between: true, .. }, [Decimal(_) | Real]) => {
                return Err(unsupported(format!(
                    "`{name}` of a decimal or a real, without `cast(x as double)`,"
                )));
            }
            (
                Self::Sum
                | Self::Product
                | Self::Mean
                | Self::Variance(_)
                | Self::Deviation(_)
                | Self::Quantile { between: true, .. },
                [kind],
            ) if is_number(kind) => (vec![Number], Number),
            (Self::Covariance(_) | Self::Correlation, [a, b]) if is_number(a) && is_number(b) => {
                (vec![Number, Number], Number)
            }
            (
                Self::Min
                | Self::Max
                | Self::First
                | Self::Last
                | Self::AnyValue
                | Self::Quantile { between: false, .. },
                [kind],
            )
            | (Self::Where(_), [kind, _]) => (kinds.clone(), kind.clone()),
            (Self::List, [kind]) => (kinds.clone(), Type::list_of(kind.clone())),
            (Self::Joined(_), [_]) => (vec![Text], Text),
            _ => return Err(mismatch(name, &args)),
        };
        let args = args.into_iter().zip(&takes).map(|(arg, kind)| cast::to(arg, kind));
        Ok((function, args.collect::<Outcome<_>>()?, gives))
    }

    /// One value for each of `count` groups, given the arguments and each row's group.
    pub fn apply(&self, mut args: Frame, groups: Rows, count: usize) -> Outcome<Series> {
        let arity = args.columns.len();
        args.columns.push(rows::numbers(groups));
        if !matches!(self, Self::First | Self::Last | Self::List) {
            for at in 0..arity {
                args = args.filter(&args.columns[at].is_not_null())?;
            }
        }
        // After a sort, the extremes of any type are at the ends, with NaN as the highest number.
        let sorted_by = match self {
            Self::Where(direction) => Some((1, *direction)),
            Self::Min | Self::Max if !are_plain_numbers(&args.columns[0]) => {
                Some((0, Direction::default()))
            }
            Self::Quantile { between: false, .. } => Some((0, Direction::default())),
            _ => None,
        };
        if let Some((at, direction)) = sorted_by {
            args =
                args.take(&rows::sorted(&[(args.columns[at].clone(), direction)], args.height)?)?;
        }

        let is_whole = args.columns[0].dtype() == &DataType::Int64;
        let value = self.expression(is_whole, sorted_by.is_some()).alias("value");
        let grouped =
            args.to_polars()?.lazy().group_by([col(arity.to_string())]).agg([value]).collect()?;
        // A group with no rows left is not among polars' groups, and its value is null.
        let mut places = vec![None; count];
        for (place, group) in
            grouped.column(&arity.to_string())?.idx()?.into_no_null_iter().enumerate()
        {
            places[group as usize] = Some(place);
        }
        self.finish(
            rows::take_or_null(grouped.column("value")?.as_materialized_series(), places)?,
            is_whole,
        )
    }

    /// The results, from what polars gave for each group. `is_whole` says that it took integers.
    pub fn finish(&self, values: Series, is_whole: bool) -> Outcome<Series> {
        match self {
            Self::Count => Ok(values.fill_null(FillNullStrategy::Zero)?),
            Self::Sum if is_whole => values.strict_cast(&DataType::Int64).map_err(|_| overflow()),
            Self::Joined(separator) => lists::joined(&lists::Items::of(&values)?, separator),
            _ => Ok(values),
        }
    }

    fn expression(&self, is_whole: bool, is_sorted: bool) -> PolarsExpr {
        let (x, y) = (col("0"), col("1"));
        match *self {
            Self::Count => len().cast(DataType::Int64),
            // polars lets a sum wrap around.
            Self::Sum if is_whole => x.cast(DataType::Int128).sum(),
            Self::Sum => x.sum(),
            Self::Product => x.cum_prod(false).last(),
            Self::Mean => x.mean(),
            Self::Min if !is_sorted => x.min(),
            Self::Max if !is_sorted => x.max(),
            Self::Min | Self::First | Self::AnyValue | Self::Where(_) => x.first(),
            Self::Max | Self::Last => x.last(),
            Self::Variance(lost) => x.var(lost),
            Self::Deviation(lost) => x.std(lost),
            Self::Covariance(lost) => {
                when(len().gt(lit(lost))).then(cov(x, y, lost)).otherwise(lit(NULL))
            }
            // A constant has no correlation, but rounding may give it a variance.
            Self::Correlation => {
                let varies = |values: &PolarsExpr| values.clone().min().lt(values.clone().max());
                when(varies(&x).and(varies(&y))).then(pearson_corr(x, y)).otherwise(lit(f64::NAN))
            }
            Self::Quantile { share, between: true } => {
                x.quantile(lit(share), QuantileMethod::Linear)
            }
            Self::Quantile { share, between: false } => {
                let rows = len().cast(DataType::Float64);
                let place = (rows.clone() - (rows.clone() - rows * lit(share)).floor())
                    .cast(DataType::Int64)
                    - lit(1_i64);
                x.get(place.clone() * place.gt(lit(0_i64)).cast(DataType::Int64), false)
            }
            Self::List | Self::Joined(_) => x,
        }
    }
}

/// Whether polars' own `min` and `max` are right for them. Those pass over a NaN.
pub fn are_plain_numbers(values: &Series) -> bool {
    values.dtype().is_primitive_numeric() && values.is_nan().is_ok_and(|nan| !nan.any())
}
