//! Dates, which tables hold as text and `cast(x as date)` reads.

use jiff::{
    SignedDuration,
    civil::{Date, date as civil_date},
};

use super::{Found, numbers::overflow, text_constant};
use crate::sql::{
    error::{Outcome, invalid, unsupported},
    plan::Expr,
    types::Type,
};

const EPOCH: Date = civil_date(1970, 1, 1);
const HOURS_A_DAY: i64 = 24;

pub(super) fn call(name: &str, mut args: Vec<Expr>) -> Outcome<Found> {
    let is_date = |at: usize| args.get(at).is_some_and(|arg| arg.kind == Type::Date);
    let function = match name {
        "-" if is_date(1) => by_row!(|a: Date, b: Date| -> Integer { a - b }),
        "-" => by_row!(|day: Date, days: Integer| -> Date {
            day.checked_sub(days).ok_or_else(overflow)?
        }),
        "+" if is_date(0) => by_row!(|day: Date, days: Integer| -> Date {
            day.checked_add(days).ok_or_else(overflow)?
        }),
        "+" => by_row!(|days: Integer, day: Date| -> Date {
            day.checked_add(days).ok_or_else(overflow)?
        }),
        "date_part" if args.len() == 2 => {
            let part = text_constant(name, &args.remove(0))?.to_lowercase();
            let known = part_of(&part)
                .ok_or_else(|| unsupported(format!("the part `{part}` of a date")))?;
            return Found::of(
                by_row!(|day: Date| -> Integer { known(date(day)?).into() }),
                &part,
                args,
            );
        }
        "strftime" if args.len() == 2 => {
            let format = text_constant(name, &args[1])?;
            let is_known = |rest: &str| {
                rest.starts_with(['Y', 'm', 'd', 'y', 'j', 'a', 'A', 'b', 'B', 'V', 'G', 'u'])
            };
            if !format.split('%').skip(1).all(is_known) {
                return Err(unsupported(format!("the format `{format}`")));
            }
            by_row!(|day: Date, format: Text| -> Text { date(day)?.strftime(format).to_string() })
        }
        _ => match part_of(name) {
            Some(part) => by_row!(|day: Date| -> Integer { part(date(day)?).into() }),
            None if args.iter().any(|arg| arg.kind == Type::Date) => {
                return Err(unsupported(format!("`{name}` on a date")));
            }
            None => return Ok(Found::Nothing(args)),
        },
    };
    Found::of(function, name, args)
}

fn part_of(name: &str) -> Option<fn(Date) -> i16> {
    Some(match name {
        "year" => |date| date.year(),
        "quarter" => |date| i16::from(date.month() + 2) / 3,
        "month" => |date| date.month().into(),
        "week" => |date| date.iso_week_date().week().into(),
        "day" => |date| date.day().into(),
        "doy" | "dayofyear" => |date| date.day_of_year(),
        "dow" | "dayofweek" => |date| date.weekday().to_sunday_zero_offset().into(),
        "isodow" => |date| date.weekday().to_monday_one_offset().into(),
        _ => return None,
    })
}

pub fn date(days: i64) -> Outcome<Date> {
    let span = days.checked_mul(HOURS_A_DAY).and_then(SignedDuration::try_from_hours);
    let date = span.and_then(|span| EPOCH.checked_add(span).ok());
    date.ok_or_else(|| invalid("a date is past the year 9999", "check the days that are added"))
}

/// Year, month and day, between which one separator stands. A time may follow.
pub fn parse(text: &str) -> Option<i64> {
    let text =
        if text.contains(['-', '/']) { text } else { &text.trim_ascii().replacen(' ', "-", 2) };
    let (day, time) =
        text.trim_ascii().split_once(['T', ' ']).unwrap_or((text.trim_ascii(), "00:00"));
    // A time of day may follow, with its zone.
    let mut clock = time.trim_ascii().split([':', 'Z', '+', '-', ' ']).map(str::parse::<u8>);
    let (0..=24, 0..=59) = (clock.next()?.ok()?, clock.next()?.ok()?) else { return None };
    let separator = day.chars().find(|c| matches!(c, '-' | '/'))?;
    let [year, month, day] = day.split(separator).collect::<Vec<_>>()[..] else { return None };
    let date = Date::new(year.parse().ok()?, month.parse().ok()?, day.parse().ok()?).ok()?;
    Some(date.duration_since(EPOCH).as_hours() / HOURS_A_DAY)
}
