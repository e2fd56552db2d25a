//! Conversions between types.

use polars::prelude::{DataType, Series};

use super::{
    Function, dates,
    lists::Items,
    numbers::{Rounding, divide, power_of_ten},
    structs,
};
use crate::sql::{
    error::{Outcome, invalid, unsupported},
    plan::{Expr, Op},
    types::{MAX_DIGITS, Type},
};

type Conversion = dyn Fn(&Series) -> Outcome<Series>;

/// What `cast` converts to.
#[derive(Clone)]
pub struct Target {
    pub kind: Type,
    /// The range of an integer, or of a decimal's smallest units.
    pub range: [i128; 2],
    /// `try_cast` gives null for a value that does not convert.
    pub lenient: bool,
}

impl Target {
    pub fn of(kind: &Type) -> Self {
        let range = match kind {
            Type::Integer => [i64::MIN.into(), i64::MAX.into()],
            _ => [1 - power_of_ten(MAX_DIGITS), power_of_ten(MAX_DIGITS) - 1],
        };
        Self { kind: kind.clone(), range, lenient: false }
    }
}

/// `value` as another type.
pub fn to(value: Expr, kind: &Type) -> Outcome<Expr> {
    if value.kind == *kind { Ok(value) } else { explicit(value, &Target::of(kind)) }
}

pub fn explicit(value: Expr, target: &Target) -> Outcome<Expr> {
    let mut function = conversion(&value.kind, target)?;
    function.name = format!("cast {:?} {}", target.range, target.lenient);
    // A constant is converted once. If that fails, it only matters where a row needs the value.
    // Text is left alone, so that it does not pass for text in quotes.
    if let Op::Constant(constant) = &value.op
        && target.kind != Type::Text
        && !target.kind.is_nested()
        && let Ok(converted) = function.apply(&[constant.clone().into_series("".into())], 1)
    {
        return Ok(Expr::constant(converted.get(0)?.into_static(), target.kind.clone()));
    }
    Ok(Expr::new(Op::Call(function), vec![value], target.kind.clone()))
}

pub fn cast(values: &Series, from: &Type, to: &Type) -> Outcome<Series> {
    if from == to {
        return Ok(values.clone());
    }
    conversion(from, &Target::of(to))?.apply(std::slice::from_ref(values), values.len())
}

fn conversion(from: &Type, target: &Target) -> Outcome<Function> {
    let Target { kind: to, range: [low, high], lenient } = target.clone();
    let whole = |kernel: Box<Conversion>| {
        Function::new(vec![from.clone()], to.clone(), move |columns, _| kernel(&columns[0]))
    };
    let wanted = to.to_string();
    // Gives a converted value, or else leaves the row: with a null, or with an error.
    macro_rules! checked {
        ($value:expr, $converted:expr) => {
            match $converted {
                Some(converted) => converted,
                None if lenient => return Ok(None),
                None => {
                    let message = format!("`{}` cannot be converted to {wanted}", $value);
                    return Err(invalid(message, "`try_cast` gives null for such a value"));
                }
            }
        };
    }
    // Integers and decimals differ only in their scale, and in how they are held.
    macro_rules! exact {
        ($scale:ident, |$value:ident: $kind:ident $(($from:expr))?| $units:expr) => {{
            let fits = move |units: &i128| (low..=high).contains(units);
            match to {
                Type::Decimal($scale) => by_row!(|$value: $kind $(($from))?| -> Decimal($scale) {
                    checked!($value, $units.filter(fits))
                }),
                _ => {
                    let $scale = 0;
                    by_row!(|$value: $kind $(($from))?| -> Integer { checked!($value, $units.filter(fits)) as i64 })
                }
            }
        }};
    }

    use Type::*;
    Ok(match (from.clone(), to.clone()) {
        (Null, to) => whole(Box::new(move |values| {
            Ok(Series::full_null("".into(), values.len(), &to.physical()))
        })),
        (Integer, Integer | Decimal(_)) => {
            exact!(scale, |value: Integer| i128::from(value).checked_mul(power_of_ten(scale)))
        }
        (Boolean, Integer | Decimal(_)) => {
            exact!(scale, |value: Boolean| Some(i128::from(value) * power_of_ten(scale)))
        }
        (Decimal(from), Integer | Decimal(_)) => {
            exact!(scale, |units: Decimal(from)| rescale(units, from.into(), scale))
        }
        (Text, Integer | Decimal(_)) => exact!(scale, |text: Text| parse_exact(text, scale)),
        // DuckDB rounds a half to even here, and away from zero everywhere else.
        (Real | Number, Integer) => exact!(_scale, |value: Number| value
            .is_finite()
            .then(|| value.round_ties_even() as i128)),
        (Real | Number, Decimal(_)) => exact!(scale, |value: Number| {
            value.is_finite().then(|| (value * power_of_ten(scale) as f64).round() as i128)
        }),
        (from, to) if from == to || (&from, &to) == (&Real, &Number) => {
            whole(Box::new(|values| Ok(values.clone())))
        }
        (Boolean | Integer, Number) => {
            whole(Box::new(|values| Ok(values.cast(&DataType::Float64)?)))
        }
        (Decimal(scale), Number) => {
            by_row!(|units: Decimal(scale)| -> Number { units as f64 / power_of_ten(scale) as f64 })
        }
        (Text, Number) => by_row!(|text: Text| -> Number {
            checked!(text, plain_digits(text).parse::<f64>().ok())
        }),
        (Boolean | Integer | Decimal(_) | Number | Text, Real) => {
            let double = conversion(from, &Target { kind: Number, ..target.clone() })?;
            let narrow = by_row!(|value: Number| -> Real {
                f64::from(checked!(
                    value,
                    Some(value as f32).filter(|narrow| narrow.is_finite() == value.is_finite())
                ))
            });
            Function::new(vec![from.clone()], Real, move |columns, height| {
                narrow.apply(&[double.apply(columns, height)?], height)
            })
        }
        (Integer, Boolean) => by_row!(|value: Integer| -> Boolean { value != 0 }),
        (Decimal(scale), Boolean) => by_row!(|units: Decimal(scale)| -> Boolean { units != 0 }),
        (Real | Number, Boolean) => by_row!(|value: Number| -> Boolean { value != 0.0 }),
        (Text, Boolean) => by_row!(|text: Text| -> Boolean { checked!(text, parse_boolean(text)) }),
        (Boolean | Integer, Text) => whole(Box::new(|values| Ok(values.cast(&DataType::String)?))),
        (Decimal(scale), Text) => {
            by_row!(|units: Decimal(scale)| -> Text { decimal_text(units, scale) })
        }
        (Real, Text) => {
            by_row!(|value: Real| -> Text { float_text(format!("{:?}", value as f32), value) })
        }
        (Number, Text) => {
            by_row!(|value: Number| -> Text { float_text(format!("{value:?}"), value) })
        }
        (Text, Date) => by_row!(|text: Text| -> Date { checked!(text, dates::parse(text)) }),
        (Date, Text) => by_row!(|days: Date| -> Text { dates::date(days)?.to_string() }),
        (List(from), List(to)) => {
            let item = conversion(&from, &Target { lenient, ..Target::of(&to) })?;
            whole(Box::new(move |lists| {
                let items = Items::of(lists)?;
                let values = item.apply(std::slice::from_ref(&items.values), items.values.len())?;
                Items { values, ..items }.into_lists()
            }))
        }
        (Struct(from), Struct(to)) if from.len() == to.len() => {
            whole(Box::new(move |values| structs::convert(values, &from, &to)))
        }
        (from, to) => return Err(unsupported(format!("converting {from} to {to}"))),
    })
}

/// `units` of `10^-from` in units of `10^-to`.
fn rescale(units: i128, from: i64, to: u32) -> Option<i128> {
    let places = u32::try_from((from - i64::from(to)).unsigned_abs()).ok();
    match places.filter(|&places| places <= MAX_DIGITS) {
        Some(places) if from > to.into() => {
            Some(divide(units, power_of_ten(places), Rounding::Nearest))
        }
        Some(places) => units.checked_mul(power_of_ten(places)),
        None => (units == 0 || from > to.into()).then_some(0),
    }
}

/// Without the spaces around it, and without an `_` that stands between two digits.
fn plain_digits(text: &str) -> String {
    let text = text.trim_ascii();
    let is_digit = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    let separates = |at: usize| at > 0 && is_digit(at - 1) && is_digit(at + 1);
    text.char_indices().filter(|&(at, c)| !(c == '_' && separates(at))).map(|(_, c)| c).collect()
}

/// A number in units of `10^-scale`, read without passing through a double.
pub fn parse_exact(text: &str, scale: u32) -> Option<i128> {
    let text = plain_digits(text).to_ascii_lowercase();
    for (prefix, radix) in [("0x", 16), ("0b", 2)] {
        if let Some(digits) =
            text.strip_prefix(prefix).filter(|digits| scale == 0 && !digits.starts_with(['+', '-']))
        {
            return i128::from_str_radix(digits, radix).ok();
        }
    }
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let places = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    rescale(format!("{whole}{fraction}").parse().ok()?, places, scale)
}

fn parse_boolean(text: &str) -> Option<bool> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "t" | "yes" | "y" | "1" => Some(true),
        "false" | "f" | "no" | "n" | "0" => Some(false),
        _ => None,
    }
}

fn decimal_text(units: i128, scale: u32) -> String {
    let (unit, places) = (power_of_ten(scale).unsigned_abs(), scale as usize);
    let (sign, size) = (if units < 0 { "-" } else { "" }, units.unsigned_abs());
    if scale == 0 {
        units.to_string()
    } else {
        format!("{sign}{}.{:0places$}", size / unit, size % unit)
    }
}

/// DuckDB spells a float as Rust does, but for `nan` and exponents such as `e+16` and `e-05`.
fn float_text(rust: String, value: f64) -> String {
    match rust
        .split_once('e')
        .and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)))
    {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if value.is_nan() => if value.is_sign_negative() { "-nan" } else { "nan" }.to_owned(),
        None => rust,
    }
}
