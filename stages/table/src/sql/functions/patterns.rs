//! `like` and regular expressions.

use std::{cell::RefCell, collections::HashMap};

use regex::Regex;

use super::{Found, mismatch, text::lower, text_constant, whole_constant};
use crate::sql::{
    error::{Outcome, invalid, unsupported},
    plan::Expr,
    types::Type,
};

pub(super) fn call(name: &str, mut args: Vec<Expr>) -> Outcome<Found> {
    let operands = match name {
        "regexp_replace" => 3,
        "like" | "ilike" | "regexp_matches" | "regexp_like" | "regexp_full_match"
        | "regexp_extract" | "regexp_extract_all" => 2,
        _ => return Ok(Found::Nothing(args)),
    };
    if args.len() < operands {
        return Err(mismatch(name, &args));
    }
    // What follows the operands is written in the query: a group, and flags or an escape.
    let mut settings = args.split_off(operands).into_iter();
    let group = name.starts_with("regexp_extract").then(|| settings.next()).flatten();
    let group = group.map_or(Ok(0), |group| whole_constant(name, &group))?;
    let options =
        settings.next().map_or(Ok(String::new()), |options| text_constant(name, &options))?;
    if settings.next().is_some() {
        return Err(unsupported(format!("`{name}` with so many arguments")));
    }
    let full_name = if group == 0 && options.is_empty() {
        name.to_owned()
    } else {
        format!("{name} {group} {options}")
    };

    if name.ends_with("like") && name != "regexp_like" {
        let (escape, folds) = (options.chars().next(), name == "ilike");
        if options.chars().count() > 1 {
            return Err(invalid("an `escape` is one character", "write `escape '\\'`"));
        }
        let function = by_row!(|text: Text, pattern: Text| -> Boolean {
            if folds {
                like(&lower(text), &lower(pattern), escape)?
            } else {
                like(text, pattern, escape)?
            }
        });
        return Found::of(function, &full_name, args);
    }

    let patterns = Patterns::new(name, &options)?;
    let (all, group) = (options.contains('g'), usize::try_from(group).unwrap_or(usize::MAX));
    let function = match name {
        "regexp_replace" => by_row!(|text: Text, pattern: Text, new: Text| -> Text {
            patterns.with(pattern, |regex| {
                Ok(regex.replacen(text, usize::from(!all), replacement(new, regex)?))
            })?
        }),
        "regexp_extract" => by_row!(|text: Text, pattern: Text| -> Text {
            patterns.with(pattern, |regex| {
                check_group(regex, group)?;
                Ok(regex
                    .captures(text)
                    .and_then(|found| found.get(group))
                    .map_or("", |found| found.as_str()))
            })?
        }),
        "regexp_extract_all" => {
            by_row!(|text: Text, pattern: Text| -> List(Box::new(Type::Text)) {
                patterns.with(pattern, |regex| {
                    check_group(regex, group)?;
                    if regex.is_match("") {
                        return Err(unsupported(
                            "`regexp_extract_all` with a pattern that matches empty text",
                        ));
                    }
                    Ok(regex
                        .captures_iter(text)
                        .map(|found| found.get(group).map(|found| found.as_str()))
                        .collect::<Vec<_>>())
                })?
            })
        }
        _ => by_row!(|text: Text, pattern: Text| -> Boolean {
            patterns.with(pattern, |regex| Ok(regex.is_match(text)))?
        }),
    };
    Found::of(function, &full_name, args)
}

/// `%` stands for any text and `_` for one character.
fn like(mut text: &str, mut pattern: &str, escape: Option<char>) -> Outcome<bool> {
    // Where to go on from if the rest does not match: the latest `%` then takes one more character.
    let mut retry: Option<(&str, &str)> = None;
    loop {
        let (mut wanted, mut found) = (pattern.chars(), text.chars());
        let matches = match wanted.next() {
            None if text.is_empty() => return Ok(true),
            None => false,
            Some(c) if Some(c) == escape => {
                let ends = || {
                    invalid(
                        "a `like` pattern ends with its escape",
                        "double the escape to match it",
                    )
                };
                found.next() == Some(wanted.next().ok_or_else(ends)?)
            }
            Some('%') => {
                retry = Some((text, wanted.as_str()));
                true
            }
            Some('_') => found.next().is_some(),
            c => found.next() == c,
        };
        if matches {
            (text, pattern) = (found.as_str(), wanted.as_str());
            continue;
        }
        let Some((earlier, rest)) = retry else { return Ok(false) };
        let Some(taken) = earlier.chars().next() else { return Ok(false) };
        (text, pattern) = (&earlier[taken.len_utf8()..], rest);
        retry = Some((text, pattern));
    }
}

/// The regular expressions of one call, each compiled once.
struct Patterns {
    around: [String; 2],
    compiled: RefCell<HashMap<String, Regex>>,
}

impl Patterns {
    fn new(name: &str, options: &str) -> Outcome<Self> {
        let mut flags = String::new();
        for option in options.chars() {
            flags.push_str(match option {
                'i' => "(?i)",
                'c' => "(?-i)",
                's' => "(?s)",
                'g' if name == "regexp_replace" => "",
                other => return Err(unsupported(format!("the flag `{other}` of `{name}`"))),
            });
        }
        let [start, end] = if name == "regexp_full_match" { [r"\A(?:", r")\z"] } else { ["", ""] };
        Ok(Self { around: [flags + start, end.to_owned()], compiled: RefCell::default() })
    }

    fn with<T>(&self, pattern: &str, apply: impl FnOnce(&Regex) -> Outcome<T>) -> Outcome<T> {
        const MAX_KEPT: usize = 4096;
        let mut compiled = self.compiled.borrow_mut();
        if let Some(regex) = compiled.get(pattern) {
            return apply(regex);
        }
        if compiled.len() >= MAX_KEPT {
            compiled.clear();
        }
        let [start, end] = &self.around;
        let regex = Regex::new(&format!("{start}{}{end}", from_re2(pattern))).map_err(|error| {
            let why = error.to_string();
            invalid(
                format!("`{pattern}` is not a regular expression"),
                why.lines().last().unwrap_or_default().trim_start_matches("error: "),
            )
        })?;
        apply(compiled.entry(pattern.to_owned()).or_insert(regex))
    }
}

/// DuckDB's patterns are RE2's. There, `\w` and its kin know only ASCII, and a class holds no set
/// operations.
fn from_re2(pattern: &str) -> String {
    let (mut rust, mut class_start) = (String::new(), None);
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match (c, class_start) {
            ('\\', _) => match chars.next() {
                Some(class @ ('d' | 'w' | 's' | 'D' | 'W' | 'S')) => {
                    let members = match class.to_ascii_lowercase() {
                        'd' => "0-9",
                        'w' => "0-9A-Za-z_",
                        _ => r"\t\n\f\r ",
                    };
                    rust.push_str(&format!(
                        "[{}{members}]",
                        if class.is_uppercase() { "^" } else { "" }
                    ));
                }
                Some(border @ ('b' | 'B')) => rust.push_str(&format!(r"(?-u:\{border})")),
                Some(plain @ ('<' | '>')) => rust.push(plain),
                other => rust.extend(['\\'].into_iter().chain(other)),
            },
            ('[', None) => {
                rust.push(c);
                class_start = Some(rust.len());
            }
            ('[', Some(_))
                if let Some((name, rest)) =
                    chars.as_str().strip_prefix(':').and_then(|rest| rest.split_once(":]")) =>
            {
                rust.push_str(&format!("[:{name}:]"));
                chars = rest.chars();
            }
            ('[' | '&' | '~', Some(_)) => rust.extend(['\\', c]),
            ('-', Some(_)) if rust.ends_with('-') => rust.extend(['\\', c]),
            // A `]` that comes first in its class is a member of it.
            (']', Some(start)) if !matches!(&rust[start..], "" | "^") => {
                rust.push(c);
                class_start = None;
            }
            _ => rust.push(c),
        }
    }
    rust
}

fn check_group(regex: &Regex, group: usize) -> Outcome<()> {
    if group < regex.captures_len() {
        return Ok(());
    }
    Err(invalid(
        format!("the pattern has no group {group}"),
        "groups are numbered from 1, by their opening bracket",
    ))
}

/// A replacement names a group as `\1`, where the regex crate has `${1}`.
fn replacement(text: &str, regex: &Regex) -> Outcome<String> {
    let (mut rust, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        match c {
            '$' => rust.push_str("$$"),
            '\\' => match chars.next() {
                Some('\\') => rust.push('\\'),
                Some(digit) if let Some(group) = digit.to_digit(10) => {
                    check_group(regex, group as usize)?;
                    rust.push_str(&format!("${{{group}}}"));
                }
                _ => {
                    return Err(invalid(
                        "in a replacement, `\\` comes before a digit",
                        "write `\\\\` for a backslash",
                    ));
                }
            },
            c => rust.push(c),
        }
    }
    Ok(rust)
}
