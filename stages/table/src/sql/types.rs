//! The types of values inside a query, and which of them mix.

use std::fmt;

use polars::prelude::{DataType, Field};

use crate::ColumnType;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Type {
    /// Of a bare `null`, which fits every other type.
    Null,
    Boolean,
    Integer,
    /// An exact number with so many digits after the point. A literal such as `0.1` is one, which
    /// is why `0.1 + 0.2 = 0.3`. It is held as a whole number of its smallest unit.
    Decimal(u32),
    /// SQL's `real` and `float`: held as a double, and rounded to 32 bits after each step.
    Real,
    Number,
    Text,
    /// Held as days since 1970.
    Date,
    List(Box<Type>),
    Struct(Vec<(String, Type)>),
}

pub const MAX_DIGITS: u32 = 38;

impl Type {
    pub fn list_of(item: Type) -> Self {
        Self::List(Box::new(item))
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self, Self::Integer | Self::Decimal(_) | Self::Real | Self::Number)
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Struct(_))
    }

    /// The type that holds the values of both, if there is one.
    pub fn common(&self, other: &Self) -> Option<Self> {
        use Type::*;
        Some(match (self, other) {
            (Null, kind) | (kind, Null) => kind.clone(),
            (Decimal(a), Decimal(b)) => Decimal(*a.max(b)),
            (List(a), List(b)) => Self::list_of(a.common(b)?),
            (Struct(a), Struct(b)) if a.len() == b.len() => {
                let field = |(name, kind): &(String, Type)| {
                    let (_, other) = b.iter().find(|(other, _)| other == name)?;
                    Some((name.clone(), kind.common(other)?))
                };
                Struct(a.iter().map(field).collect::<Option<_>>()?)
            }
            (a, b) if a == b => a.clone(),
            (a, b) => {
                if a.width()? > b.width()? {
                    a.clone()
                } else {
                    b.clone()
                }
            }
        })
    }

    /// A kind of number converts to every wider one without being asked to.
    fn width(&self) -> Option<u8> {
        match self {
            Self::Boolean => Some(0),
            Self::Integer => Some(1),
            Self::Decimal(_) => Some(2),
            Self::Real => Some(3),
            Self::Number => Some(4),
            _ => None,
        }
    }

    /// How polars holds it.
    pub fn physical(&self) -> DataType {
        match self {
            Self::Null | Self::Boolean => DataType::Boolean,
            Self::Integer | Self::Date => DataType::Int64,
            Self::Decimal(_) => DataType::Int128,
            Self::Real | Self::Number => DataType::Float64,
            Self::Text => DataType::String,
            Self::List(item) => DataType::List(Box::new(item.physical())),
            Self::Struct(fields) => DataType::Struct(
                fields
                    .iter()
                    .map(|(name, kind)| Field::new(name.into(), kind.physical()))
                    .collect(),
            ),
        }
    }

    /// How a table holds it.
    pub fn stored(&self) -> ColumnType {
        match self {
            Self::Boolean => ColumnType::Boolean,
            Self::Integer => ColumnType::Integer,
            Self::Decimal(_) | Self::Real | Self::Number => ColumnType::Number,
            Self::Null | Self::Text | Self::Date => ColumnType::Text,
            Self::List(item) => ColumnType::List(Box::new(item.stored())),
            Self::Struct(fields) => ColumnType::Struct(
                fields.iter().map(|(name, kind)| (name.clone(), kind.stored())).collect(),
            ),
        }
    }
}

impl From<&ColumnType> for Type {
    fn from(stored: &ColumnType) -> Self {
        match stored {
            ColumnType::Text => Self::Text,
            ColumnType::Integer => Self::Integer,
            ColumnType::Number => Self::Number,
            ColumnType::Boolean => Self::Boolean,
            ColumnType::List(item) => Self::list_of(Self::from(&**item)),
            ColumnType::Struct(fields) => Self::Struct(
                fields.iter().map(|(name, kind)| (name.clone(), kind.into())).collect(),
            ),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Decimal(_) => f.write_str("decimal"),
            Self::Real => f.write_str("real"),
            Self::Date => f.write_str("date"),
            other => f.write_str(&termflow_api::Table::type_name(&other.stored().data_type())),
        }
    }
}
