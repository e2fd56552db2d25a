//! The `by` parameter: the columns that divide a table into separately scored groups.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Cell, Error, Field, Result, Table,
    schema::{DOMAIN, LANG},
};

/// A value for each grouping column.
pub type Group = Vec<String>;

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct By(Vec<String>);

impl Default for By {
    fn default() -> Self {
        Self(vec![LANG.name.to_owned(), DOMAIN.name.to_owned()])
    }
}

impl By {
    pub fn none() -> Self {
        Self(Vec::new())
    }

    /// Refuses a column that is named twice, or that the stage reads or writes for another purpose.
    pub fn check(&self, reserved: &[&[Field]]) -> Result<()> {
        for (position, name) in self.0.iter().enumerate() {
            if self.0[..position].contains(name) {
                return Err(Error::parameter("by", format!("`{name}` is listed twice")));
            }
            if reserved.iter().copied().flatten().any(|field| field.name() == name) {
                return Err(Error::parameter(
                    "by",
                    format!("scores cannot be grouped by `{name}`"),
                )
                .hint("group by text columns such as `lang`, `domain` and `split`"));
            }
        }
        Ok(())
    }

    /// These columns and one more.
    pub fn and(&self, name: &str) -> Self {
        Self([&self.0[..], &[name.to_owned()]].concat())
    }

    /// The grouping columns, followed by `others`.
    pub fn fields(&self, others: Vec<Field>) -> Vec<Field> {
        self.0
            .iter()
            .map(|name| Field::new(name, String::data_type(), true))
            .chain(others)
            .collect()
    }

    /// The group of each row.
    pub fn groups(&self, table: &Table) -> Result<Vec<Group>> {
        let mut groups = vec![Group::new(); table.rows()];
        for name in &self.0 {
            let values = table.get_named::<String>(name)?;
            groups.iter_mut().zip(values).for_each(|(group, value)| group.push(value));
        }
        Ok(groups)
    }

    pub fn without_language(&self, group: &Group) -> Group {
        self.0
            .iter()
            .zip(group)
            .filter(|(name, _)| *name != LANG.name)
            .map(|(_, value)| value.clone())
            .collect()
    }

    /// The group as a `where` would select it.
    pub fn describe(&self, group: &Group) -> String {
        let conditions =
            self.0.iter().zip(group).map(|(name, value)| format!("{name} = '{value}'"));
        conditions.collect::<Vec<_>>().join(" and ")
    }

    /// The grouping columns, with one row for each of `groups`, followed by those of `figures`.
    pub fn table(&self, groups: &[Group], figures: &Table) -> Result<Table> {
        let values = |at: usize| groups.iter().map(|group| group[at].clone()).collect();
        let keys = self.0.iter().enumerate().map(|(at, name)| (name, String::to_array(values(at))));
        Table::new(keys)?.join(figures)
    }
}

/// The group of [`By::and`].
pub fn extended(group: &Group, value: &str) -> Group {
    [&group[..], &[value.to_owned()]].concat()
}
