//! A table as text for people. A short one is plain HTML; the page's script draws the visible rows
//! of any other, with search, sorting and the sentences of the chosen row.

use std::sync::Arc;

use maud::{Markup, PreEscaped, html};
use serde::Serialize;
use termflow_api::{Error, Field, Result, Table, schema::F1};

use super::{concordance::Hit, roles::Roles};
use crate::cells::{Spread, decimals, groups, is_numeric, numbers, rounded, texts};

const MAX_PLAIN_ROWS: usize = 24;
const PLUS_MINUS: &str = " ± ";

#[derive(Serialize)]
pub struct Column {
    name: String,
    numeric: bool,
    cells: Vec<String>,
}

impl Column {
    pub fn new(name: &str, numeric: bool, cells: impl IntoIterator<Item = String>) -> Self {
        Self { name: name.to_owned(), numeric, cells: cells.into_iter().collect() }
    }

    /// The mean of each group of rows, with its deviation if it has one.
    fn means<'a>(
        table: &Table,
        name: &str,
        groups: impl Iterator<Item = &'a [usize]>,
    ) -> Result<Self> {
        let values = numbers(table, name)?;
        let spreads: Vec<_> = groups.map(|rows| Spread::of(&values, rows)).collect();
        let means: Vec<_> = spreads.iter().map(|spread| Some(spread.as_ref()?.mean)).collect();
        let varies = spreads.iter().flatten().any(|spread| spread.deviation > Some(1e-12));
        let decimals = decimals(&means, 2).max(if varies || name == F1.name { 2 } else { 0 });
        let cell = |Spread { mean, deviation }| match deviation.filter(|_| varies) {
            Some(deviation) => {
                format!("{}{PLUS_MINUS}{deviation:.decimals$}", rounded(mean, decimals))
            }
            None => rounded(mean, decimals),
        };
        Ok(Self::new(
            name,
            true,
            spreads.into_iter().map(|spread| spread.map(cell).unwrap_or_default()),
        ))
    }
}

#[derive(Default, Serialize)]
pub struct Listing {
    columns: Vec<Column>,
    /// For each row, where it occurs in the page's sentences.
    hits: Option<Vec<Vec<Hit>>>,
    /// What holds for all rows.
    #[serde(skip)]
    remarks: Vec<String>,
}

impl Listing {
    pub fn new(columns: Vec<Column>) -> Self {
        Self { columns, ..Self::default() }
    }

    /// The table's rows as they are. Only the numbers of `keys` are not rounded.
    pub fn of(table: &Table, keys: &[String]) -> Result<Self> {
        let rows: Vec<usize> = (0..table.rows()).collect();
        let column = |field: &Arc<Field>| match field.name() {
            name if field.data_type().is_floating() && !keys.contains(name) => {
                Column::means(table, name, rows.chunks(1))
            }
            name => Ok(Column::new(name, is_numeric(table, name), texts(table, name)?)),
        };
        Ok(Self::new(table.fields().iter().map(column).collect::<Result<_>>()?).without_constants())
    }

    /// One row an experiment, with the mean and deviation over its repeats, if it has any.
    pub fn summary(table: &Table, roles: &Roles) -> Result<Self> {
        let experiments = groups(table, &roles.keys)?;
        let has_lists = table.fields().iter().any(|field| field.data_type().is_nested());
        if experiments.len() == table.rows()
            || !roles.is_tidy
            || roles.measures.is_empty()
            || has_lists
        {
            return Self::of(table, &roles.keys);
        }
        let key = |(at, name): (usize, &String)| {
            let values = experiments.keys().map(|values| values[at].clone());
            Column::new(name, is_numeric(table, name), values)
        };
        let mut columns: Vec<Column> = roles.keys.iter().enumerate().map(key).collect();
        for name in &roles.measures {
            columns.push(Column::means(table, name, experiments.values().map(Vec::as_slice))?);
        }
        let runs = experiments.values().map(|rows| rows.len().to_string());
        columns.push(Column::new("runs", true, runs));
        let remark = format!("mean ± standard deviation over {}", roles.repeats.join(" and "));
        Ok(Self { remarks: vec![remark], ..Self::new(columns) }.without_constants())
    }

    pub fn with_hits(self, hits: Option<Vec<Vec<Hit>>>) -> Self {
        Self { hits, ..self }
    }

    /// Text that is the same in every row is said once, above them.
    pub fn without_constants(mut self) -> Self {
        let is_constant = |column: &Column| {
            let same = column.cells.windows(2).all(|pair| pair[0] == pair[1]);
            !column.numeric && column.cells.len() > 1 && same
        };
        if !self.columns.iter().all(is_constant) {
            let constants = self.columns.extract_if(.., |column| is_constant(column));
            let filled = constants.filter(|column| !column.cells[0].is_empty());
            self.remarks
                .extend(filled.map(|column| format!("{}: {}", column.name, column.cells[0])));
        }
        self
    }

    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, |column| column.cells.len())
    }

    pub fn html(&self, name: &str) -> Result<Markup> {
        let is_plain = self.hits.is_none() && self.rows() <= MAX_PLAIN_ROWS;
        if is_plain && self.rows() > 0 { Ok(self.plain(name)) } else { self.searchable(name) }
    }

    pub fn searchable(&self, name: &str) -> Result<Markup> {
        Ok(html! {
            (self.remarks())
            @if self.rows() == 0 {
                p.remark { "No rows." }
            } @else {
                .listing data-name=(name) { (embedded(self)?) }
            }
        })
    }

    fn remarks(&self) -> Markup {
        html! { @if !self.remarks.is_empty() { p.remark { (self.remarks.join(" · ")) } } }
    }

    fn plain(&self, name: &str) -> Markup {
        html! {
            (self.remarks())
            .scroll tabindex="0" role="group" aria-label=(name) {
                table {
                    thead { tr { @for column in &self.columns {
                        th.number[column.numeric] scope="col" { (column.name) }
                    } } }
                    tbody { @for row in 0..self.rows() { tr { @for column in &self.columns {
                        @let cell = &column.cells[row];
                        td.number[column.numeric].main[column.name == F1.name] {
                            @match cell.split_once(PLUS_MINUS).filter(|_| column.numeric) {
                                Some((mean, deviation)) => { (mean) small { (PLUS_MINUS) (deviation) } },
                                None => (cell),
                            }
                        }
                    } } } }
                }
            }
        }
    }
}

/// Data for the page's script. Without a `<`, no text can end the element.
pub fn embedded(data: &impl Serialize) -> Result<Markup> {
    let json = serde_json::to_string(data).map_err(Error::system)?.replace('<', "\\u003c");
    Ok(html! { script type="application/json" { (PreEscaped(json)) } })
}
