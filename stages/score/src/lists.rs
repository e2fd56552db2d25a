//! Extracted and gold term lists, group by group, as the TermEval shared task compares them.

use std::collections::{BTreeMap, BTreeSet};

use termflow_api::{
    Error, Field, InputKind, Inputs, Result, Signature, Table, fields,
    schema::{TERM, normalise_term},
};

use crate::groups::{By, Group};

pub type Terms = BTreeSet<String>;

pub struct Lists {
    pub group: Group,
    pub found: Terms,
    pub right: Terms,
}

/// The inputs of [`compared`]. `gold` are the columns that the stage reads of that input.
pub fn inputs(by: &By, gold: Vec<Field>) -> Signature {
    Signature::new()
        .input("terms", InputKind::Table(by.fields(fields![TERM])), "The extracted terms.")
        .input("gold", InputKind::Table(by.fields(gold)), "The right terms.")
        .optional_input(
            "corpus",
            InputKind::Table(by.fields(Vec::new())),
            "The text that the terms came from, so that a group without any term scores 0.",
        )
}

/// Runs of spaces stay: ACTER lists `heart  failure` beside `heart failure`, and published recall
/// counts both.
fn comparable(term: &str) -> String {
    term.trim().split(' ').map(normalise_term).collect::<Vec<_>>().join(" ")
}

pub fn grouped(by: &By, table: &Table) -> Result<BTreeMap<Group, Terms>> {
    let mut lists: BTreeMap<Group, Terms> = BTreeMap::new();
    for (group, term) in by.groups(table)?.into_iter().zip(table.get(TERM)?) {
        lists.entry(group).or_default().insert(comparable(&term));
    }
    Ok(lists)
}

/// The groups of `corpus` if it is given, else those of `terms`, else those of `gold`.
pub fn compared(by: &By, inputs: &Inputs) -> Result<Vec<Lists>> {
    let mut predicted = grouped(by, inputs.table("terms")?)?;
    let gold = grouped(by, inputs.table("gold")?)?;
    let Some(example) = gold.keys().next() else {
        return Err(
            Error::input("`gold` holds no terms").hint("check its source, and any `where` on it")
        );
    };

    let mut groups = BTreeSet::new();
    if inputs.has("corpus") {
        groups.extend(by.groups(inputs.table("corpus")?)?);
    }
    if groups.is_empty() {
        groups.extend(if predicted.is_empty() { &gold } else { &predicted }.keys().cloned());
    }

    let lists =
        |group: Group| {
            let right = gold.get(&group).cloned().ok_or_else(|| {
            Error::input(format!("`gold` has no terms where {}", by.describe(&group))).hint(format!(
                "it has some where {}; narrow the other inputs with `where`, or change `by`",
                by.describe(example)
            ))
        })?;
            Ok(Lists { found: predicted.remove(&group).unwrap_or_default(), right, group })
        };
    groups.into_iter().map(lists).collect()
}
