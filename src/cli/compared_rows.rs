//! The differences between two versions of a small table. Rows are paired by their keys.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use crate::artifact::Preview;

/// A cell or a row, and what it held in each version.
pub type Change = (String, [Option<String>; 2]);

/// `axes` are the names of the runs' axes.
pub fn changes(tables: [&Preview; 2], axes: &HashSet<&str>) -> Vec<Change> {
    let keys = keys(tables, axes);
    let [before, after] = tables.map(|table| by_key(table, &keys));
    let columns: IndexSet<&String> = tables
        .iter()
        .flat_map(|table| &table.columns)
        .filter(|name| !keys.contains(name))
        .collect();
    let mut changes = Vec::new();
    for key in before.keys().chain(after.keys()).collect::<IndexSet<_>>() {
        let rows = [(tables[0], before.get(key)), (tables[1], after.get(key))];
        if columns.is_empty() {
            changes.push((key.clone(), rows.map(|(_, row)| row.map(|_| "present".to_owned()))));
        }
        for name in &columns {
            let place = if key.is_empty() { (*name).clone() } else { format!("{key}: {name}") };
            changes
                .push((place, rows.map(|(table, row)| Some(cell(table, row?, name)?.to_owned()))));
        }
    }
    changes
}

fn cell<'a>(table: &Preview, row: &'a [String], column: &str) -> Option<&'a str> {
    Some(row.get(table.columns.iter().position(|name| name == column)?)?)
}

fn is_number(cell: &str) -> bool {
    cell.parse::<f64>().is_ok()
}

/// The axes and the columns of text, and then as many others from the left as tell the rows apart.
fn keys<'a>(tables: [&'a Preview; 2], axes: &HashSet<&str>) -> Vec<&'a String> {
    let shared = tables[0].columns.iter().filter(|name| tables[1].columns.contains(name));
    let has_text = |name: &str| {
        let mut cells = tables
            .iter()
            .flat_map(|table| table.rows.iter().filter_map(|row| cell(table, row, name)));
        cells.any(|cell| !cell.is_empty() && !is_number(cell))
    };
    let (mut keys, others): (Vec<_>, Vec<_>) =
        shared.partition(|name| axes.contains(name.as_str()) || has_text(name));
    let distinct = |keys: &[&String]| {
        tables
            .iter()
            .map(|table| {
                table.rows.iter().map(|row| label(table, row, keys)).collect::<HashSet<_>>().len()
            })
            .sum::<usize>()
    };
    for other in others {
        let wider = [keys.as_slice(), &[other]].concat();
        if distinct(&wider) > distinct(&keys) {
            keys = wider;
        }
    }
    keys
}

/// `en lr=0.1`
fn label(table: &Preview, row: &[String], keys: &[&String]) -> String {
    let part = |name: &&String| match cell(table, row, name).unwrap_or_default() {
        // `1` and `1.00` are one value, in a column that has become one of fractions.
        cell if let Ok(number) = cell.parse::<f64>() => format!("{name}={number}"),
        "" => format!("{name}="),
        text => text.to_owned(),
    };
    keys.iter().map(part).collect::<Vec<_>>().join(" ")
}

fn by_key<'a>(table: &'a Preview, keys: &[&String]) -> IndexMap<String, &'a Vec<String>> {
    let mut rows = IndexMap::new();
    for row in &table.rows {
        let mut key = label(table, row, keys);
        while rows.contains_key(&key) {
            key += " again";
        }
        rows.insert(key, row);
    }
    rows
}
