//! Functions of text. Positions count code points, from 1.

use std::ops::Range;

use polars::prelude::{IntoSeries, Series, StringChunked};
use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};
use unicode_segmentation::UnicodeSegmentation;

use super::{Found, Function, cast, lists::bounds, mismatch};
use crate::sql::{
    error::{Outcome, invalid},
    plan::{Expr, Op},
    types::Type,
};

pub(super) fn call(name: &str, mut args: Vec<Expr>) -> Outcome<Found> {
    let function = match (name, args.len()) {
        ("||" | "concat" | "concat_ws", _) => return joined(name, args).map(Found::Call),
        ("lower" | "lcase", _) => by_row!(|text: Text| -> Text { lower(text) }),
        ("upper" | "ucase", _) => {
            by_row!(|text: Text| -> Text { text.chars().map(upper).collect::<String>() })
        }
        ("initcap", _) => by_row!(|text: Text| -> Text { capitalised(text) }),
        ("length" | "len" | "char_length" | "character_length", _) => {
            by_row!(|text: Text| -> Integer { length(text) })
        }
        ("strlen" | "octet_length", _) => by_row!(|text: Text| -> Integer { text.len() as i64 }),
        ("bit_length", _) => by_row!(|text: Text| -> Integer { 8 * text.len() as i64 }),
        ("reverse", _) => {
            by_row!(|text: Text| -> Text { text.graphemes(true).rev().collect::<String>() })
        }
        ("nfc_normalize" | "normalize", _) => {
            by_row!(|text: Text| -> Text { text.nfc().collect::<String>() })
        }
        ("nfd_normalize", _) => by_row!(|text: Text| -> Text { text.nfd().collect::<String>() }),
        ("nfkc_normalize", _) => by_row!(|text: Text| -> Text { text.nfkc().collect::<String>() }),
        ("nfkd_normalize", _) => by_row!(|text: Text| -> Text { text.nfkd().collect::<String>() }),
        ("strip_accents", _) => by_row!(|text: Text| -> Text {
            text.nfd().filter(|&c| !is_combining_mark(c)).nfc().collect::<String>()
        }),
        ("ascii", _) => by_row!(|text: Text| -> Integer {
            text.chars().next().map_or(0, |c| u32::from(c).into())
        }),
        ("chr", _) => by_row!(|code: Integer| -> Text {
            let character = u32::try_from(code).ok().and_then(char::from_u32);
            character
                .ok_or_else(|| {
                    invalid(format!("{code} is not a code point"), "`chr` takes 0 to 1114111")
                })?
                .to_string()
        }),
        ("starts_with" | "prefix", _) => {
            by_row!(|text: Text, part: Text| -> Boolean { text.starts_with(part) })
        }
        ("ends_with" | "suffix", _) => {
            by_row!(|text: Text, part: Text| -> Boolean { text.ends_with(part) })
        }
        ("contains", _) => by_row!(|text: Text, part: Text| -> Boolean { text.contains(part) }),
        ("strpos" | "instr", _) => by_row!(|text: Text, part: Text| -> Integer {
            text.find(part).map_or(0, |at| length(&text[..at]) + 1)
        }),
        ("levenshtein", _) => {
            by_row!(|a: Text, b: Text| -> Integer { strsim::levenshtein(a, b) as i64 })
        }
        ("replace", _) => by_row!(|text: Text, old: Text, new: Text| -> Text {
            if old.is_empty() { text.to_owned() } else { text.replace(old, new) }
        }),
        ("translate", _) => by_row!(|text: Text, old: Text, new: Text| -> Text {
            let translated =
                |c| old.chars().position(|old| old == c).map_or(Some(c), |at| new.chars().nth(at));
            text.chars().filter_map(translated).collect::<String>()
        }),
        ("repeat", _) => by_row!(|text: Text, times: Integer| -> Text {
            text.repeat(bounded(times, text.len())?)
        }),
        ("lpad" | "rpad", count) => {
            args.extend((count == 2).then(|| Expr::text(" ")));
            let at_start = name == "lpad";
            by_row!(|text: Text, width: Integer, fill: Text| -> Text {
                padded(text, bounded(width, 1)?, fill, at_start)?
            })
        }
        ("trim" | "btrim" | "ltrim" | "rtrim", count) => {
            let ends = [name != "rtrim", name != "ltrim"];
            match count {
                // Spaces of all widths, but no tab and no line break.
                1 => by_row!(|text: Text| -> Text {
                    trimmed(text, ends, |c| {
                        c.is_whitespace()
                            && !c.is_control()
                            && !matches!(c, '\u{2028}' | '\u{2029}')
                    })
                }),
                _ => by_row!(|text: Text, set: Text| -> Text {
                    trimmed(text, ends, |c| set.contains(c))
                }),
            }
        }
        ("left", _) => by_row!(|text: Text, count: Integer| -> Text {
            part(text, 0..if count < 0 { length(text) + count } else { count })
        }),
        ("right", _) => by_row!(|text: Text, count: Integer| -> Text {
            part(
                text,
                if count < 0 { count.saturating_neg() } else { length(text) - count }..i64::MAX,
            )
        }),
        ("substr" | "substring", count) => {
            args.extend((count == 2).then(|| Expr::integer(u32::MAX.into())));
            by_row!(|text: Text, start: Integer, count: Integer| -> Text {
                substring(text, start, count)
            })
        }
        ("[]", _) => by_row!(|text: Text, at: Integer| -> Text { substring(text, at, 1) }),
        ("[:]", _) => by_row!(|text: Text, first: Integer, last: Integer| -> Text {
            part(text, bounds(first, last, length(text)))
        }),
        ("split_part", _) => by_row!(|text: Text, separator: Text, at: Integer| -> Text {
            let parts = split(text, separator);
            let at = if at < 0 { parts.len() as i64 + at } else { at - 1 };
            usize::try_from(at).ok().and_then(|at| parts.get(at).copied()).unwrap_or_default()
        }),
        ("string_split" | "string_to_array" | "str_split" | "split", 2) => {
            let function = by_row!(|text: Text, separator: Text| -> List(Box::new(Type::Text)) {
                split(text, separator)
            });
            // With a null for the separator, the text is the only part.
            let (text, kind) = (cast::to(args[0].clone(), &Type::Text)?, Type::list_of(Type::Text));
            let is_null = |value: &Expr| super::call("is null", vec![value.clone()]);
            let whole = vec![
                is_null(&text)?,
                Expr::null(kind.clone()),
                is_null(&args[1])?,
                super::call("list_value", vec![text])?,
            ];
            let cases = whole.into_iter().chain([function.called(name, args)?]).collect();
            return Ok(Found::Call(Expr::new(Op::Case, cases, kind)));
        }
        _ => return Ok(Found::Nothing(args)),
    };
    Found::of(function, name, args)
}

/// `||` is null if either side is. `concat` and `concat_ws` skip nulls.
fn joined(name: &str, args: Vec<Expr>) -> Outcome<Expr> {
    let separated = name == "concat_ws";
    if args.len() <= usize::from(separated) || args.iter().any(|arg| arg.kind.is_nested()) {
        return Err(mismatch(name, &args));
    }
    let kernel = move |columns: &[Series], height| {
        let columns = columns.iter().map(|column| Ok(column.str()?.iter()));
        let mut columns = columns.collect::<Outcome<Vec<_>>>()?;
        let row = |_| {
            let row: Vec<Option<&str>> =
                columns.iter_mut().map(|column| column.next().flatten()).collect();
            let (separator, parts) = if separated { (row[0]?, &row[1..]) } else { ("", &row[..]) };
            Some(parts.iter().flatten().copied().collect::<Vec<_>>().join(separator))
        };
        Ok((0..height).map(row).collect::<StringChunked>().into_series())
    };
    let function = match name {
        "||" => by_row!(|a: Text, b: Text| -> Text { [a, b].concat() }),
        _ => Function::new(vec![Type::Text; args.len()], Type::Text, kernel),
    };
    function.called(
        name,
        args.into_iter().map(|arg| cast::to(arg, &Type::Text)).collect::<Outcome<_>>()?,
    )
}

/// One character for each, as in DuckDB, where Rust would turn `İ` into two.
pub fn lower(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().flat_map(|c| c.to_lowercase().take(1)).collect()
}

fn upper(c: char) -> char {
    let mut full = c.to_uppercase();
    match (c, full.next(), full.next()) {
        (_, Some(single), None) => single,
        ('ß', ..) => 'ẞ',
        // Greek letters with an iota below.
        ('ᾀ'..='ᾇ' | 'ᾐ'..='ᾗ' | 'ᾠ'..='ᾧ', ..) => {
            char::from_u32(u32::from(c) + 8).unwrap_or(c)
        }
        ('ᾳ' | 'ῃ' | 'ῳ', ..) => char::from_u32(u32::from(c) + 9).unwrap_or(c),
        _ => c,
    }
}

fn capitalised(text: &str) -> String {
    let mut in_word = false;
    let letter =
        |c: char| if std::mem::replace(&mut in_word, c.is_alphanumeric()) { c } else { upper(c) };
    lower(text).chars().map(letter).collect()
}

fn length(text: &str) -> i64 {
    text.chars().count() as i64
}

/// The code points in a range, as far as the text has them.
fn part(text: &str, range: Range<i64>) -> &str {
    let byte =
        |at: i64| text.char_indices().nth(at.max(0) as usize).map_or(text.len(), |(byte, _)| byte);
    text.get(byte(range.start)..byte(range.end)).unwrap_or_default()
}

/// A negative start counts from the end, and a negative count goes backwards.
fn substring(text: &str, start: i64, count: i64) -> &str {
    let start = if start < 0 { length(text) + start } else { start - 1 };
    let end = start.saturating_add(count);
    part(text, start.min(end)..start.max(end))
}

fn split<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    if separator.is_empty() {
        text.split_inclusive(|_| true).collect()
    } else {
        text.split(separator).collect()
    }
}

fn trimmed(text: &str, [start, end]: [bool; 2], unwanted: impl Fn(char) -> bool) -> &str {
    let text = if start { text.trim_start_matches(&unwanted) } else { text };
    if end { text.trim_end_matches(&unwanted) } else { text }
}

/// A number of repeats, which must not fill the memory.
fn bounded(count: i64, bytes_each: usize) -> Outcome<usize> {
    const MAX_BYTES: usize = 64 << 20;
    let count = count.max(0) as usize;
    if count.saturating_mul(bytes_each) > MAX_BYTES {
        return Err(invalid("a repeated or padded text is limited to 64 MiB", "check the count"));
    }
    Ok(count)
}

fn padded(text: &str, width: usize, fill: &str, at_start: bool) -> Outcome<String> {
    let missing = width.saturating_sub(text.chars().count());
    if missing > 0 && fill.is_empty() {
        return Err(invalid("an empty text cannot pad another", "pad with a space or a letter"));
    }
    let (kept, padding) = (text.chars().take(width), fill.chars().cycle().take(missing));
    Ok(if at_start { padding.chain(kept).collect() } else { kept.chain(padding).collect() })
}
