//! Term lists as tables: their groups, their columns and their order.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use foldhash::HashSet;
use rayon::slice::ParallelSliceMut;
use termflow_api::{
    Cell, Column, Error, Field, Result, Table,
    arrow_array::cast::AsArray,
    fields,
    schema::{DOMAIN, LANG, TERM, normalise_term},
    table,
};

pub const DOCUMENTS: Column<usize> = Column::new("documents");
pub const VARIANTS: Column<Vec<String>> = Column::new("variants");
pub const EXAMPLES: Column<Vec<String>> = Column::new("examples");

/// Terms are counted, ranked and scored within one language and domain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group<'a> {
    pub lang: &'a str,
    pub domain: &'a str,
}

impl fmt::Display for Group<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "lang = '{}', domain = '{}'", self.lang, self.domain)
    }
}

/// The rows of each group.
pub fn groups(table: &Table) -> Result<BTreeMap<Group<'_>, Vec<usize>>> {
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (row, (lang, domain)) in texts(table, LANG)?.iter().zip(texts(table, DOMAIN)?).enumerate() {
        groups.entry(Group { lang, domain }).or_default().push(row);
    }
    Ok(groups)
}

/// A text column, without a copy.
pub fn texts(table: &Table, column: Column<String>) -> Result<Vec<&str>> {
    match table.array(column.name)?.as_string_opt::<i64>().and_then(|cells| cells.iter().collect())
    {
        Some(cells) => Ok(cells),
        // `get` says what is wrong with the column.
        None => table.get(column).map(|_| Vec::new()),
    }
}

/// A column that a stage can do without.
pub fn optional<T: Cell>(table: &Table, column: Column<T>) -> Result<Option<Vec<T>>> {
    table.has(column.name).then(|| table.get(column)).transpose()
}

/// A column of finite numbers or integers.
pub fn numbers(table: &Table, name: &str) -> Result<Vec<f64>> {
    let values: Vec<f64> = if *table.array(name)?.data_type() == i64::data_type() {
        table.get_named::<i64>(name)?.into_iter().map(|value| value as f64).collect()
    } else {
        table.get_named(name)?
    };
    match values.iter().find(|value| !value.is_finite()) {
        None => Ok(values),
        Some(value) => Err(Error::input(format!("column `{name}` holds {value}"))
            .hint("drop those rows with `where`, or give them a finite value")),
    }
}

pub fn number_field(name: &str) -> Field {
    Field::new(name, f64::data_type(), true)
}

/// The `term` column in `normalise_term`'s form, which most lists already have.
pub fn spellings(list: &Table) -> Result<Vec<Cow<'_, str>>> {
    let is_normal = |term: &str| {
        let plain = |byte: &u8| byte.is_ascii_graphic() && !byte.is_ascii_uppercase();
        let mut words = term.as_bytes().split(|&byte| byte == b' ');
        words.all(|word| !word.is_empty() && word.iter().all(plain))
    };
    let spell = |term| if is_normal(term) { Cow::from(term) } else { normalise_term(term).into() };
    Ok(texts(list, TERM)?.into_iter().map(spell).collect())
}

/// The columns that every term list has, followed by `others`.
pub fn list_fields(others: Vec<Field>) -> Vec<Field> {
    [fields![TERM, LANG, DOMAIN], others].concat()
}

/// The terms of one group, with the columns of `others`.
pub fn list_table(group: Group, terms: Vec<String>, others: &Table) -> Result<Table> {
    let all = |value: &str| vec![value.to_owned(); others.rows()];
    table![TERM => terms, LANG => all(group.lang), DOMAIN => all(group.domain)]?.join(others)
}

/// The groups' lists as one, which has `fields` even if there are none.
pub fn concat(lists: &[Table], fields: Vec<Field>) -> Result<Table> {
    if lists.is_empty() { Ok(Table::empty(fields.into())) } else { Table::concat(lists) }
}

/// Positions by falling value. Ties go to the more frequent term, and then to alphabetical order.
pub fn best_first(values: &[f64], frequencies: &[usize], terms: &[&str]) -> Vec<usize> {
    // Adding 0 turns -0 into 0, which would otherwise rank below it.
    let key = |at: usize| (values[at] + 0.0, frequencies[at], terms[at], at);
    let mut keys: Vec<_> = (0..values.len()).map(key).collect();
    keys.par_sort_unstable_by(|a, b| {
        b.0.total_cmp(&a.0).then(b.1.cmp(&a.1)).then_with(|| (a.2, a.3).cmp(&(b.2, b.3)))
    });
    keys.into_iter().map(|key| key.3).collect()
}

pub fn pick<T: Clone>(cells: &[T], positions: &[usize]) -> Vec<T> {
    positions.iter().map(|&at| cells[at].clone()).collect()
}

pub fn check_top(top: Option<usize>) -> Result<()> {
    if top == Some(0) {
        return Err(
            Error::parameter("top", "0 would keep no term").hint("leave it out to keep any number")
        );
    }
    Ok(())
}

/// The right terms of each group.
pub struct Gold<'a>(BTreeMap<Group<'a>, HashSet<Cow<'a, str>>>);

impl<'a> Gold<'a> {
    pub fn read(list: &'a Table) -> Result<Self> {
        let terms = spellings(list)?;
        let set = |rows: Vec<usize>| rows.into_iter().map(|row| terms[row].clone()).collect();
        Ok(Self(groups(list)?.into_iter().map(|(group, rows)| (group, set(rows))).collect()))
    }

    pub fn of(&self, group: Group<'a>) -> Result<&HashSet<Cow<'a, str>>> {
        self.0.get(&group).ok_or_else(|| {
            Error::input(format!("`gold` has no terms with {group}"))
                .hint("narrow the other list to the labelled groups with `where`")
        })
    }
}
