//! Comparisons, and the functions that choose among their arguments.

use polars::prelude::{ChunkCompareEq, ChunkCompareIneq, IntoSeries, Series};

use super::{Found, Function, call as call_any, cast, common_type, mismatch, unify};
use crate::sql::{
    error::{Outcome, unsupported},
    plan::{Expr, Op},
    types::Type,
};

pub(super) fn call(name: &str, args: Vec<Expr>) -> Outcome<Found> {
    let call = match (name, args.as_slice()) {
        ("=" | "<>" | "is distinct from" | "<" | "<=" | ">" | ">=", [_, _]) => {
            comparison(name, args)?
        }
        ("not", [_]) => by_row!(|value: Boolean| -> Boolean { !value }).called(name, args)?,
        ("is null", [value]) => {
            let is_null = |columns: &[Series], _| Ok(columns[0].is_null().into_series());
            Function::new(vec![value.kind.clone()], Type::Boolean, is_null).called(name, args)?
        }
        ("coalesce", [_, ..]) | ("ifnull", [_, _]) => {
            let (args, kind) = unify(name, args)?;
            Expr::new(Op::Coalesce, args, kind)
        }
        ("nullif", [value, _]) => {
            let (value, kind) = (value.clone(), value.kind.clone());
            Expr::new(Op::Case, vec![call_any("=", args)?, Expr::null(kind.clone()), value], kind)
        }
        ("greatest" | "least", [_, ..]) => extreme(name, args)?,
        ("coalesce" | "ifnull" | "nullif" | "greatest" | "least", _) => {
            return Err(mismatch(name, &args));
        }
        _ => return Ok(Found::Nothing(args)),
    };
    Ok(Found::Call(call))
}

fn comparison(name: &str, args: Vec<Expr>) -> Outcome<Expr> {
    let is_equality = !matches!(name, "<" | "<=" | ">" | ">=");
    // Text can equal a number, and is then read as one. It has no order among numbers.
    let other_than_text = || match [&args[0].kind, &args[1].kind] {
        [Type::Text, other] | [other, Type::Text] if is_equality && !other.is_nested() => {
            Some(other.clone())
        }
        _ => None,
    };
    let kind =
        common_type(args.iter()).or_else(other_than_text).ok_or_else(|| mismatch(name, &args))?;
    if kind.is_nested() && !is_equality {
        return Err(unsupported(format!("`{name}` on lists or structs")));
    }
    let compare = match name {
        "=" => |a: &Series, b: &Series| a.equal(b),
        "<>" => |a: &Series, b: &Series| a.not_equal(b),
        "<" => |a: &Series, b: &Series| a.lt(b),
        "<=" => |a: &Series, b: &Series| a.lt_eq(b),
        ">" => |a: &Series, b: &Series| a.gt(b),
        ">=" => |a: &Series, b: &Series| a.gt_eq(b),
        _ => |a: &Series, b: &Series| a.not_equal_missing(b),
    };
    let args = args.into_iter().map(|arg| cast::to(arg, &kind)).collect::<Outcome<_>>()?;
    let kernel = move |columns: &[Series], _| Ok(compare(&columns[0], &columns[1])?.into_series());
    Function::new(vec![kind.clone(), kind], Type::Boolean, kernel).called(name, args)
}

/// The greatest or least of the arguments that are not null.
fn extreme(name: &str, args: Vec<Expr>) -> Outcome<Expr> {
    let (args, kind) = unify(name, args)?;
    if kind.is_nested() {
        return Err(unsupported(format!("`{name}` on lists or structs")));
    }
    let greatest = name == "greatest";
    let kernel = move |columns: &[Series], _| {
        columns[1..].iter().try_fold(columns[0].clone(), |best, next| {
            let beats = if greatest { next.gt(&best)? } else { next.lt(&best)? };
            Ok(next.zip_with(&(beats | best.is_null()), &best)?)
        })
    };
    Function::new(vec![kind.clone(); args.len()], kind, kernel).called(name, args)
}
