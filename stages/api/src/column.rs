//! Typed access to Arrow columns. Every table uses one Arrow type for each kind of value, so equal
//! values have equal digests wherever they came from.

use std::{marker::PhantomData, sync::Arc};

use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, LargeListArray, LargeStringArray,
    cast::AsArray, types::Int64Type,
};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Field, FieldRef};

/// A Rust type that the cells of a column can hold.
pub trait Cell: Sized {
    fn data_type() -> DataType;
    fn to_array(cells: Vec<Self>) -> ArrayRef;
    /// `None` if the array has another type, or a value that `Self` cannot hold, such as a null.
    fn from_array(array: &dyn Array) -> Option<Vec<Self>>;
}

/// The name and cell type of a column.
pub struct Column<T> {
    pub name: &'static str,
    cell: PhantomData<fn() -> T>,
}

impl<T> Clone for Column<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Column<T> {}

impl<T: Cell> Column<T> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, cell: PhantomData }
    }

    pub fn field(self) -> Field {
        Field::new(self.name, T::data_type(), true)
    }
}

/// `fields![DOC, TOKENS]`: the Arrow fields of some [`Column`]s.
#[macro_export]
macro_rules! fields {
    ($($column:expr),* $(,)?) => { vec![$($column.field()),*] };
}

macro_rules! scalar_cell {
    ($cell:ty, $array:ty, $data_type:expr) => {
        impl Cell for Option<$cell> {
            fn data_type() -> DataType {
                $data_type
            }
            fn to_array(cells: Vec<Self>) -> ArrayRef {
                Arc::new(<$array>::from_iter(cells))
            }
            fn from_array(array: &dyn Array) -> Option<Vec<Self>> {
                Some(
                    array
                        .as_any()
                        .downcast_ref::<$array>()?
                        .iter()
                        .map(|cell| cell.map(Into::into))
                        .collect(),
                )
            }
        }

        impl Cell for $cell {
            fn data_type() -> DataType {
                $data_type
            }
            fn to_array(cells: Vec<Self>) -> ArrayRef {
                Arc::new(<$array>::from(cells))
            }
            fn from_array(array: &dyn Array) -> Option<Vec<Self>> {
                array
                    .as_any()
                    .downcast_ref::<$array>()?
                    .iter()
                    .map(|cell| cell.map(Into::into))
                    .collect()
            }
        }
    };
}

scalar_cell!(String, LargeStringArray, DataType::LargeUtf8);
scalar_cell!(i64, Int64Array, DataType::Int64);
scalar_cell!(f64, Float64Array, DataType::Float64);
scalar_cell!(bool, BooleanArray, DataType::Boolean);

impl Cell for Option<usize> {
    fn data_type() -> DataType {
        DataType::Int64
    }
    fn to_array(cells: Vec<Self>) -> ArrayRef {
        Arc::new(
            cells.into_iter().map(|cell| cell.map(|index| index as i64)).collect::<Int64Array>(),
        )
    }
    fn from_array(array: &dyn Array) -> Option<Vec<Self>> {
        array
            .as_primitive_opt::<Int64Type>()?
            .iter()
            .map(|cell| cell.map(usize::try_from).transpose().ok())
            .collect()
    }
}

impl Cell for usize {
    fn data_type() -> DataType {
        DataType::Int64
    }
    fn to_array(cells: Vec<Self>) -> ArrayRef {
        Cell::to_array(cells.into_iter().map(Some).collect())
    }
    fn from_array(array: &dyn Array) -> Option<Vec<Self>> {
        <Option<usize>>::from_array(array)?.into_iter().collect()
    }
}

fn item_field(item: DataType) -> FieldRef {
    Arc::new(Field::new_list_field(item, true))
}

/// The type of a list column.
pub fn list_of(item: DataType) -> DataType {
    DataType::LargeList(item_field(item))
}

impl<T: Cell> Cell for Vec<T> {
    fn data_type() -> DataType {
        list_of(T::data_type())
    }
    fn to_array(cells: Vec<Self>) -> ArrayRef {
        let offsets = OffsetBuffer::from_lengths(cells.iter().map(Vec::len));
        let items = T::to_array(cells.into_iter().flatten().collect());
        Arc::new(LargeListArray::new(item_field(T::data_type()), offsets, items, None))
    }
    fn from_array(array: &dyn Array) -> Option<Vec<Self>> {
        let list = array.as_list_opt::<i64>().filter(|list| list.null_count() == 0)?;
        let (first, last) =
            (*list.value_offsets().first()? as usize, *list.value_offsets().last()? as usize);
        let mut items = T::from_array(&list.values().slice(first, last - first))?.into_iter();
        Some(list.offsets().lengths().map(|length| items.by_ref().take(length).collect()).collect())
    }
}

/// Declares a struct that is stored as an Arrow struct with the same field names.
#[macro_export]
macro_rules! struct_cell {
    ($(#[$meta:meta])* pub struct $name:ident { $($(#[$field_meta:meta])* pub $field:ident: $cell:ty),+ $(,)? }) => {
        $(#[$meta])*
        pub struct $name { $($(#[$field_meta])* pub $field: $cell),+ }

        impl $name {
            fn fields() -> $crate::Fields {
                [$($crate::Column::<$cell>::new(stringify!($field)).field()),+].into_iter().collect()
            }
        }

        impl $crate::Cell for $name {
            fn data_type() -> $crate::DataType {
                $crate::DataType::Struct(Self::fields())
            }
            fn to_array(cells: Vec<Self>) -> $crate::arrow_array::ArrayRef {
                $(let mut $field = Vec::with_capacity(cells.len());)+
                for cell in cells {
                    $($field.push(cell.$field);)+
                }
                let children = vec![$(<$cell as $crate::Cell>::to_array($field)),+];
                std::sync::Arc::new($crate::arrow_array::StructArray::new(Self::fields(), children, None))
            }
            fn from_array(array: &dyn $crate::arrow_array::Array) -> Option<Vec<Self>> {
                let parent = $crate::arrow_array::cast::AsArray::as_struct_opt(array).filter(|_| $crate::arrow_array::Array::null_count(array) == 0)?;
                $(let mut $field =
                    <$cell as $crate::Cell>::from_array(parent.column_by_name(stringify!($field))?)?.into_iter();)+
                (0..$crate::arrow_array::Array::len(array)).map(|_| Some(Self { $($field: $field.next()?),+ })).collect()
            }
        }
    };
}
