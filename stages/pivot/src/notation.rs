//! The paper's notation for a path pattern, a JSON list: `["OT", "acomp^-1", "*", "nsubj", "AT"]`.

use termflow_api::{Error, Result};

const INVERSE: &str = "^-1";

/// One step of a pattern.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Relation<Label> {
    /// From the dependent to its head.
    pub upward: bool,
    pub label: Label,
}

pub fn spell<'a>(relations: impl Iterator<Item = Relation<&'a str>>) -> String {
    let quoted = |Relation { upward, label }| {
        let inverse = if upward { INVERSE } else { "" };
        serde_json::Value::from(format!("{label}{inverse}")).to_string()
    };
    let labels: Vec<String> = relations.map(quoted).collect();
    format!(r#"["OT", {}, "AT"]"#, labels.join(r#", "*", "#))
}

pub fn parse(pattern: &str) -> Result<Vec<Relation<String>>> {
    let malformed = || {
        Error::input(format!("`{pattern}` is not a path pattern"))
            .hint(r#"write a JSON list such as ["OT", "acomp^-1", "*", "nsubj", "AT"]"#)
    };
    let items: Vec<String> = serde_json::from_str(pattern).map_err(|_| malformed())?;
    let [first, inner @ .., last] = &items[..] else { return Err(malformed()) };
    let anonymous = inner.iter().skip(1).step_by(2).all(|node| node == "*");
    if first != "OT" || last != "AT" || inner.len() % 2 == 0 || !anonymous {
        return Err(malformed());
    }
    let relation = |step: &String| match step.strip_suffix(INVERSE) {
        Some(label) => Relation { upward: true, label: label.to_owned() },
        None => Relation { upward: false, label: step.clone() },
    };
    Ok(inner.iter().step_by(2).map(relation).collect())
}
