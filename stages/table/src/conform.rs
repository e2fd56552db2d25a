//! Other programs are loose with types: pandas turns integers with gaps into floats, gives an empty
//! list no item type, and writes a struct's fields in any order. Such columns are converted where
//! no value changes.

use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, LargeListArray, StructArray, cast::AsArray, new_null_array, types::Float64Type,
};
use arrow_schema::DataType;
use termflow_api::{Error, Result, Table};

use crate::ColumnType::{self, Integer, List, Number, Struct, Text};

impl ColumnType {
    /// Whether a column of type `found` may hold values of this type. A struct may have more fields.
    pub fn accepts(&self, found: &Self) -> bool {
        match (self, found) {
            (Integer | Number, Integer | Number) => true,
            (List(item), List(found)) => item.accepts(found),
            (Struct(fields), Struct(found)) => fields
                .iter()
                .all(|(name, kind)| field(found, name).is_some_and(|found| kind.accepts(found))),
            _ => self == found,
        }
    }

    /// The type of a union of two columns. Text gives way if `text_may_be_empty`, since it is also
    /// the type of a column with no values.
    pub fn common(&self, other: &Self, text_may_be_empty: bool) -> Option<Self> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Integer, Number) | (Number, Integer) => Some(Number),
            (Text, typed) | (typed, Text) => text_may_be_empty.then(|| typed.clone()),
            (List(item), List(other)) => {
                Some(List(Box::new(item.common(other, text_may_be_empty)?)))
            }
            (Struct(fields), Struct(others)) if fields.len() == others.len() => {
                let common = |(name, kind): &(String, Self)| {
                    Some((name.clone(), kind.common(field(others, name)?, text_may_be_empty)?))
                };
                fields.iter().map(common).collect::<Option<_>>().map(Struct)
            }
            _ => None,
        }
    }

    /// The values of column `name` in this type.
    pub fn conform(&self, name: &str, array: &ArrayRef) -> Result<ArrayRef> {
        convert(array, &self.data_type()).ok_or_else(|| {
            let [found, wanted] = [array.data_type(), &self.data_type()].map(Table::type_name);
            Error::input(format!("column `{name}` holds {found}, not {wanted}"))
                .hint("convert it in the stage that makes it; `termflow stages NAME` lists what a stage reads")
        })
    }
}

fn field<'a>(fields: &'a [(String, ColumnType)], name: &str) -> Option<&'a ColumnType> {
    fields.iter().find(|(known, _)| known == name).map(|(_, kind)| kind)
}

fn convert(array: &ArrayRef, wanted: &DataType) -> Option<ArrayRef> {
    match (array.data_type(), wanted) {
        (found, _) if found == wanted => Some(array.clone()),
        _ if array.null_count() == array.len() => Some(new_null_array(wanted, array.len())),
        (DataType::Int64, DataType::Float64) => arrow_cast::cast(array, wanted).ok(),
        (DataType::Float64, DataType::Int64) => {
            let whole = array
                .as_primitive::<Float64Type>()
                .iter()
                .flatten()
                .all(|number| (number as i64) as f64 == number);
            whole.then(|| arrow_cast::cast(array, wanted).ok())?
        }
        (DataType::LargeList(_), DataType::LargeList(item)) => {
            let list = array.as_list::<i64>();
            let items = convert(list.values(), item.data_type())?;
            Some(Arc::new(
                LargeListArray::try_new(
                    item.clone(),
                    list.offsets().clone(),
                    items,
                    list.nulls().cloned(),
                )
                .ok()?,
            ))
        }
        (DataType::Struct(_), DataType::Struct(fields)) => {
            let parent = array.as_struct();
            let children = fields
                .iter()
                .map(|field| convert(parent.column_by_name(field.name())?, field.data_type()));
            Some(Arc::new(
                StructArray::try_new(
                    fields.clone(),
                    children.collect::<Option<_>>()?,
                    parent.nulls().cloned(),
                )
                .ok()?,
            ))
        }
        _ => None,
    }
}
