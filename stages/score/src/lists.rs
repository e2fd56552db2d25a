//! Extracted and gold term lists, group by group, as the TermEval shared task compares them.

use std::collections::{BTreeMap, BTreeSet};

use termflow_api::{
    Error, Field, Implied, InputKind, Inputs, Result, Signature, Table, fields,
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
            "The text that the terms came from, whose groups are scored. By default it is the \
             `corpus` of the stage that found the terms.",
        )
        .or_implied(Implied::MadeFrom("terms"))
        .optional_input(
            "unfiltered",
            InputKind::Table(by.fields(Vec::new())),
            "Without `corpus`, a list whose groups are scored too. By default it is `terms` as it \
             was before any filter.",
        )
        .or_implied(Implied::Unfiltered("terms"))
        .optional_input(
            "chosen",
            InputKind::Table(by.fields(Vec::new())),
            "The only groups that score 0 if they have no term. By default they are those of \
             `gold` that a `where` on the terms would let through.",
        )
        .or_implied(Implied::NarrowedLike("terms", "gold"))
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

/// The lists of each group in which terms were sought, whether or not any was found.
pub fn compared(by: &By, inputs: &Inputs) -> Result<Vec<Lists>> {
    let mut predicted = grouped(by, inputs.table("terms")?)?;
    let gold = grouped(by, inputs.table("gold")?)?;
    let Some(example) = gold.keys().next() else {
        return Err(
            Error::input("`gold` holds no terms").hint("check its source, and any `where` on it")
        );
    };

    let groups_of =
        |port| if inputs.has(port) { by.groups(inputs.table(port)?) } else { Ok(Vec::new()) };
    let mut groups = BTreeSet::from_iter(groups_of("corpus")?);
    if groups.is_empty() {
        groups.extend(groups_of("unfiltered")?.into_iter().chain(predicted.keys().cloned()));
        // `gold` often has the domains that a system was trained on too, so those stay out.
        let domains: BTreeSet<Group> =
            groups.iter().map(|group| by.without_language(group)).collect();
        groups.extend(
            gold.keys()
                .filter(|group| domains.is_empty() || domains.contains(&by.without_language(group)))
                .cloned(),
        );
    }
    if inputs.has("chosen") {
        let chosen = BTreeSet::from_iter(groups_of("chosen")?);
        groups.retain(|group| chosen.contains(group) || predicted.contains_key(group));
    }
    // A group with neither gold nor terms has no score. If all are so, the first is the error.
    if groups.iter().any(|group| gold.contains_key(group)) {
        groups.retain(|group| gold.contains_key(group) || predicted.contains_key(group));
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
