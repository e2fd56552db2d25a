//! URLs without their passwords and queries, which may be secret.

use serde_json::Value;
use termflow_cache::Digest;

/// Comes before the digest that stands for a secret.
const HIDDEN: &str = "hidden-";

/// What is shown for a hidden value. It tells two values apart.
pub fn stand_in(value: &str) -> String {
    format!("{HIDDEN}{:.12}", Digest::of(value.as_bytes()))
}

/// A URL without its password and query, for messages.
pub fn without_secrets(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("://") else { return text.to_owned() };
    let bare = format!("{scheme}://{}", host_and_path(rest));
    reqwest::Url::parse(&bare).map_or(bare, String::from)
}

/// As [`without_secrets`], with a digest of the query: that may also say which file is meant.
pub fn public_name(text: &str) -> String {
    let shown = without_secrets(text);
    match text.split_once('?').filter(|_| shown != text) {
        Some((_, query)) => format!("{shown}?{:.12}", Digest::of(query.as_bytes())),
        None => shown,
    }
}

/// Text in which a digest stands for the password and query of each URL. So texts that differed
/// still do, and hiding them again changes nothing.
pub fn hide_secrets(mut text: &str) -> String {
    // A text that is one URL may have spaces in its query.
    let is_one_url = text
        .split_once("://")
        .is_some_and(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric() || c == '+'));
    let mut hidden = String::new();
    while let Some((before, rest)) = text.split_once("://") {
        let mut url = rest
            .split(|c: char| c == '\n' || !is_one_url && c.is_whitespace())
            .next()
            .unwrap_or_default();
        let public = host_and_path(url);
        // What looks like its path may run on into the next URL of a list.
        let public = match public.split_once("://") {
            Some((own, _)) if url.starts_with(public) => {
                url = own;
                own
            }
            Some((own, _)) => own,
            None => public,
        };
        hidden += &match url.strip_prefix(public) {
            Some(query)
                if query.is_empty()
                    || query
                        .strip_prefix('?')
                        .and_then(|query| query.strip_prefix(HIDDEN))
                        .is_some_and(is_digest) =>
            {
                format!("{before}://{url}")
            }
            _ => format!("{before}://{public}?{}", stand_in(url)),
        };
        text = &rest[url.len()..];
    }
    hidden + text
}

/// The same for each text inside a value.
pub fn hide_secrets_in(value: &mut Value) {
    match value {
        Value::String(text) => *text = hide_secrets(text),
        Value::Array(items) => items.iter_mut().for_each(hide_secrets_in),
        Value::Object(entries) => entries.values_mut().for_each(hide_secrets_in),
        _ => {}
    }
}

/// Whether a part of the text was hidden.
pub fn has_hidden_part(text: &str) -> bool {
    text.split(HIDDEN).skip(1).any(|rest| rest.get(..12).is_some_and(is_digest))
}

fn is_digest(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// `rest` follows the `://`. It is not parsed as a URL, since people type passwords that hold `/`
/// or `#`, which no parser takes for one.
fn host_and_path(rest: &str) -> &str {
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let has_password = authority
        .split_once(':')
        .is_some_and(|(user, port)| !user.starts_with('[') && port.parse::<u16>().is_err());
    let login = authority.rfind('@').or_else(|| rest.find('@').filter(|_| has_password));
    rest[login.map_or(0, |at| at + 1)..].split(['?', '#']).next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_a_password_or_a_query_survives() {
        for text in [
            "https://me:SECRET@host/a",
            "https://SECRET@host/a",
            "https://me:a,b'c\"{SECRET}@host/a?ids=1,2&key=SECRET",
            "postgres://me:p/SECRET#?x@host:5432/a",
            "https://host/a?mail=a@b&key=SECRET",
            "https://host/a?q=two words&key=SECRET",
            "curl 'https://host/a#SECRET' > out\ncurl https://me:SECRET@host/a",
            r#"["https://other/b","https://me:SECRET@host/a"]"#,
            r#"["https://me:SECRET@host/a","https://me:SECRET@other/b"]"#,
        ] {
            let hidden = hide_secrets(text);
            assert!(!hidden.contains("SECRET") && hidden.contains("/a"), "{hidden}");
            assert_eq!(hide_secrets(&hidden), hidden);
            assert_ne!(hide_secrets(&text.replace("SECRET", "other")), hidden);
        }
        for plain in ["https://host:8080/@me/a b", "file:///a", "me@host?", "http://[::1]:80/a@b"] {
            assert_eq!(hide_secrets(plain), plain);
        }
    }
}
