//! The few logical types that tables have, whichever program wrote them.

use arrow_array::ArrayRef;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{DataType, Field};
use serde::{Deserialize, Serialize};
use termflow_api::{Error, Result, Table, list_of};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ColumnType {
    Text,
    Integer,
    Number,
    Boolean,
    List(Box<ColumnType>),
    Struct(Vec<(String, ColumnType)>),
}

impl ColumnType {
    /// The type that holds the values of an Arrow type. Dates and times become ISO 8601 text.
    pub fn of(data_type: &DataType) -> Result<Self> {
        use DataType::*;
        Ok(match data_type {
            Utf8 | LargeUtf8 | Utf8View | Null | Date32 | Date64 | Time32(_) | Time64(_)
            | Timestamp(..) => Self::Text,
            Boolean => Self::Boolean,
            integer if integer.is_integer() => Self::Integer,
            number if number.is_numeric() => Self::Number,
            Dictionary(_, values) => Self::of(values)?,
            List(item) | LargeList(item) | FixedSizeList(item, _) => {
                Self::List(Box::new(Self::of(item.data_type())?))
            }
            Struct(fields) => Self::Struct(
                fields
                    .iter()
                    .map(|field| Ok((field.name().clone(), Self::of(field.data_type())?)))
                    .collect::<Result<_>>()?,
            ),
            other => {
                return Err(Error::input(format!("a table cannot hold {other}"))
                    .hint("use text, numbers, booleans, or lists and structs of them"));
            }
        })
    }

    pub fn data_type(&self) -> DataType {
        match self {
            Self::Text => DataType::LargeUtf8,
            Self::Integer => DataType::Int64,
            Self::Number => DataType::Float64,
            Self::Boolean => DataType::Boolean,
            Self::List(item) => list_of(item.data_type()),
            Self::Struct(fields) => {
                DataType::Struct(fields.iter().map(|(name, kind)| kind.field(name)).collect())
            }
        }
    }

    pub fn field(&self, name: &str) -> Field {
        Field::new(name, self.data_type(), true)
    }
}

/// The same values, with each column in the one Arrow type of its [`ColumnType`].
pub fn normalise(table: &Table) -> Result<Table> {
    let column = |(name, array)| {
        let in_column = |error: Error| Error {
            message: format!("column `{name}`: {}", error.message),
            ..error
        };
        Ok((name, normalise_array(array).map_err(in_column)?))
    };
    Table::new(table.columns().map(column).collect::<Result<Vec<(&str, _)>>>()?)
}

pub(crate) fn normalise_array(array: &ArrayRef) -> Result<ArrayRef> {
    // Without `safe: false`, a value that does not fit would silently become null.
    let options = CastOptions { safe: false, ..CastOptions::default() };
    let array = match array.data_type() {
        // Spelling out a named zone would need the time zone database.
        DataType::Timestamp(unit, Some(_)) => {
            &cast_with_options(array, &DataType::Timestamp(*unit, Some("+00:00".into())), &options)?
        }
        _ => array,
    };
    Ok(cast_with_options(array, &ColumnType::of(array.data_type())?.data_type(), &options)?)
}
