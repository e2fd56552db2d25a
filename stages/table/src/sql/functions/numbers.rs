//! Arithmetic. Whole numbers never wrap around, and doubles follow IEEE 754: `1 / 0` is infinity.

use std::f64::consts::PI;

use polars::prelude::AnyValue;

use super::{Found, Function, cast, common_type, mismatch, whole_constant};
use crate::sql::{
    error::{Outcome, SqlError, invalid},
    plan::Expr,
    types::{MAX_DIGITS, Type},
};

pub(super) fn call(name: &str, args: Vec<Expr>) -> Outcome<Found> {
    if args.iter().any(|arg| arg.kind == Type::Date) {
        return Ok(Found::Nothing(args));
    }
    let kind = || match common_type(args.iter()) {
        Some(Type::Null) => Ok(Type::Integer),
        Some(kind) if kind.is_numeric() && args.iter().all(|arg| arg.kind != Type::Boolean) => {
            Ok(kind)
        }
        _ => Err(mismatch(name, &args)),
    };
    let function = match (name, args.as_slice()) {
        ("+" | "-" | "*" | "/" | "//" | "%" | "mod", [a, b]) => arithmetic(name, kind()?, [a, b])?,
        ("div", [a, b]) if kind()? == Type::Integer => arithmetic("//", Type::Integer, [a, b])?,
        ("-" | "+" | "abs", [_]) => signed(name, kind()?),
        ("round" | "trunc" | "floor" | "ceil" | "ceiling", [_]) => rounded(name, kind()?, 0),
        ("round" | "trunc", [value, digits])
            if value.kind.is_numeric() || value.kind == Type::Null =>
        {
            let function = rounded(name, value.kind.clone(), whole_constant(name, digits)?);
            let name = format!("{name} to {} digits", whole_constant(name, digits)?);
            return Found::of(function, &name, vec![value.clone()]);
        }
        ("round" | "trunc" | "floor" | "ceil" | "ceiling" | "abs" | "mod", _) => {
            return Err(mismatch(name, &args));
        }
        ("sign", _) => by_row!(|x: Number| -> Integer { i64::from(x > 0.0) - i64::from(x < 0.0) }),
        ("isnan", _) => by_row!(|x: Number| -> Boolean { x.is_nan() }),
        ("isinf", _) => by_row!(|x: Number| -> Boolean { x.is_infinite() }),
        ("isfinite", _) => by_row!(|x: Number| -> Boolean { x.is_finite() }),
        ("pow" | "power", _) => by_row!(|x: Number, y: Number| -> Number { x.powf(y) }),
        ("atan2", _) => by_row!(|y: Number, x: Number| -> Number { y.atan2(x) }),
        ("log", [_, _]) => {
            by_row!(|base: Number, x: Number| -> Number { x.log10() / base.log10() })
        }
        ("pi", []) => return Ok(Found::Call(Expr::constant(AnyValue::Float64(PI), Type::Number))),
        _ => match of_a_double(name) {
            Some(function) => by_row!(|x: Number| -> Number { function(x) }),
            None => return Ok(Found::Nothing(args)),
        },
    };
    Found::of(function, name, args)
}

fn of_a_double(name: &str) -> Option<fn(f64) -> f64> {
    Some(match name {
        "sqrt" => f64::sqrt,
        "cbrt" => f64::cbrt,
        "exp" => f64::exp,
        "ln" => f64::ln,
        "log" | "log10" => f64::log10,
        "log2" => f64::log2,
        "log1p" => f64::ln_1p,
        "sin" => f64::sin,
        "cos" => f64::cos,
        "tan" => f64::tan,
        "cot" => |x| 1.0 / x.tan(),
        "asin" => f64::asin,
        "acos" => f64::acos,
        "atan" => f64::atan,
        "tanh" => f64::tanh,
        "degrees" => f64::to_degrees,
        "radians" => f64::to_radians,
        _ => return None,
    })
}

pub fn overflow() -> SqlError {
    invalid("a whole number grew too large", "compute with `cast(x as double)`")
}

fn by_zero() -> SqlError {
    invalid("`%` or `//` divides by zero", "divide by `nullif(x, 0)` to get null there")
}

fn arithmetic(name: &str, kind: Type, [a, b]: [&Expr; 2]) -> Outcome<Function> {
    let exact: fn(i128, i128) -> Outcome<i128> = match name {
        "+" => |a, b| a.checked_add(b).ok_or_else(overflow),
        "-" => |a, b| a.checked_sub(b).ok_or_else(overflow),
        "*" => |a, b| a.checked_mul(b).ok_or_else(overflow),
        "//" => |a, b| a.checked_div(b).ok_or_else(by_zero),
        _ => |a, b| a.checked_rem(b).ok_or_else(by_zero),
    };
    let inexact: fn(f64, f64) -> Outcome<f64> = match name {
        "+" => |a, b| Ok(a + b),
        "-" => |a, b| Ok(a - b),
        "*" => |a, b| Ok(a * b),
        "/" => |a, b| Ok(a / b),
        "//" => |a, b| if b == 0.0 { Err(by_zero()) } else { Ok(a / b) },
        _ => |a, b| Ok(a % b),
    };
    Ok(match kind {
        Type::Integer if name != "/" => by_row!(|a: Integer, b: Integer| -> Integer {
            i64::try_from(exact(a.into(), b.into())?).map_err(|_| overflow())?
        }),
        Type::Decimal(common) if name == "*" => {
            let [first, second] = [a, b].map(|factor| match factor.kind {
                Type::Decimal(scale) => scale,
                Type::Integer => 0,
                _ => common,
            });
            if first + second > MAX_DIGITS {
                return Err(invalid(
                    "a product has over 38 decimals",
                    "compute with `cast(x as double)`",
                ));
            }
            by_row!(|a: Decimal(first), b: Decimal(second)| -> Decimal(first + second) {
                exact(a, b)?
            })
        }
        Type::Decimal(scale) if !name.starts_with('/') => {
            by_row!(|a: Decimal(scale), b: Decimal(scale)| -> Decimal(scale) { exact(a, b)? })
        }
        Type::Real => by_row!(|a: Real, b: Real| -> Real { f64::from(inexact(a, b)? as f32) }),
        _ => by_row!(|a: Number, b: Number| -> Number { inexact(a, b)? }),
    })
}

fn signed(name: &str, kind: Type) -> Function {
    let (negates, absolute) = (name == "-", name == "abs");
    let flips = move |negative: bool| negates || (absolute && negative);
    match kind {
        Type::Integer => by_row!(|x: Integer| -> Integer {
            if flips(x < 0) { x.checked_neg().ok_or_else(overflow)? } else { x }
        }),
        Type::Decimal(scale) => by_row!(|x: Decimal(scale)| -> Decimal(scale) {
            if flips(x < 0) { x.checked_neg().ok_or_else(overflow)? } else { x }
        }),
        Type::Real => {
            by_row!(|x: Real| -> Real { if flips(x.is_sign_negative()) { -x } else { x } })
        }
        _ => by_row!(|x: Number| -> Number { if flips(x.is_sign_negative()) { -x } else { x } }),
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Rounding {
    /// A half goes away from zero.
    Nearest,
    TowardZero,
    Down,
    Up,
}

pub fn power_of_ten(places: u32) -> i128 {
    10_i128.pow(places)
}

pub fn divide(units: i128, by: i128, rounding: Rounding) -> i128 {
    let (quotient, rest) = (units / by, units % by);
    quotient
        + match rounding {
            Rounding::Nearest if rest.abs() >= by - rest.abs() => rest.signum(),
            Rounding::Down if rest < 0 => -1,
            Rounding::Up if rest > 0 => 1,
            _ => 0,
        }
}

fn rounded(name: &str, kind: Type, digits: i64) -> Function {
    let (rounding, round): (_, fn(f64) -> f64) = match name {
        "round" => (Rounding::Nearest, f64::round),
        "trunc" => (Rounding::TowardZero, f64::trunc),
        "floor" => (Rounding::Down, f64::floor),
        _ => (Rounding::Up, f64::ceil),
    };
    let factor = 10_f64.powf(digits.unsigned_abs() as f64);
    let inexact = move |x: f64| {
        let scaled = if digits < 0 { x / factor } else { x * factor };
        // The double nearest to 0.15 is below it, but ten times that comes out as exactly 1.5.
        let lost =
            if digits < 0 { (-scaled).mul_add(factor, x) } else { x.mul_add(factor, -scaled) };
        let is_short_of_half = matches!(rounding, Rounding::Nearest)
            && scaled.fract().abs() == 0.5
            && lost * scaled.signum() < 0.0;
        let whole = if is_short_of_half { scaled.trunc() } else { round(scaled) };
        let result = if digits < 0 { whole * factor } else { whole / factor };
        if result.is_finite() {
            result
        } else if digits < 0 {
            0.0
        } else {
            x
        }
    };
    // Gives units of `10^-kept`, where `kept` is `digits` within what the value has.
    let exact = move |units: i128, scale: u32| {
        let dropped = i64::from(scale).saturating_sub(digits).clamp(0, MAX_DIGITS.into()) as u32;
        divide(units, power_of_ten(dropped), rounding)
            .checked_mul(power_of_ten(dropped.saturating_sub(scale)))
    };
    match kind {
        Type::Integer if matches!(rounding, Rounding::Nearest | Rounding::TowardZero) => {
            by_row!(|x: Integer| -> Integer {
                exact(x.into(), 0).and_then(|x| i64::try_from(x).ok()).ok_or_else(overflow)?
            })
        }
        Type::Decimal(scale) => {
            let kept = digits.clamp(0, scale.into()) as u32;
            by_row!(|x: Decimal(scale)| -> Decimal(kept) { exact(x, scale).ok_or_else(overflow)? })
        }
        Type::Real => by_row!(|x: Real| -> Real { f64::from(inexact(x) as f32) }),
        _ => by_row!(|x: Number| -> Number { inexact(x) }),
    }
}

/// A number as the query spells it: whole, a decimal, or with an exponent a double.
pub fn literal(text: &str) -> Outcome<Expr> {
    let digits = text.replace('_', "");
    let scale = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u32);
    let is_exact = !digits.contains(['e', 'E'])
        && digits.bytes().filter(u8::is_ascii_digit).count() <= MAX_DIGITS as usize;
    if let Ok(whole) = digits.parse() {
        Ok(Expr::integer(whole))
    } else if is_exact && let Some(units) = cast::parse_exact(&digits, scale) {
        Ok(Expr::constant(AnyValue::Int128(units), Type::Decimal(scale)))
    } else {
        let value = digits.parse().map_err(|_| {
            invalid(format!("`{text}` is not a number"), "text goes in 'single quotes'")
        })?;
        Ok(Expr::constant(AnyValue::Float64(value), Type::Number))
    }
}
