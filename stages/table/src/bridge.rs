//! Crosses between arrow-rs and polars, which has Arrow types of its own, through the C data
//! interface. Buffers are shared, not copied.
#![allow(unsafe_code)]

use std::mem::transmute;

use arrow_array::{
    ArrayRef,
    ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi},
    make_array,
};
use polars::prelude::{CompatLevel, DataFrame, IntoColumn, Series};
use polars_arrow::{
    datatypes::Field,
    ffi::{
        ArrowArray, ArrowSchema, export_array_to_c, export_field_to_c, import_array_from_c,
        import_field_from_c,
    },
};
use termflow_api::{Error, Result, Table};

use crate::normalise;

pub fn to_frame(table: &Table) -> Result<DataFrame> {
    let columns = table
        .columns()
        .map(|(name, array)| Ok(to_series(name, array)?.into_column()))
        .collect::<Result<_>>()?;
    DataFrame::new(table.rows(), columns).map_err(Error::system)
}

pub fn to_table(frame: &DataFrame) -> Result<Table> {
    let column = |column: &polars::prelude::Column| {
        Ok((
            column.name().to_string(),
            to_array(column.clone().rechunk_to_arrow(CompatLevel::oldest()))?,
        ))
    };
    normalise(&Table::new(frame.columns().iter().map(column).collect::<Result<Vec<_>>>()?)?)
}

fn to_series(name: &str, array: &ArrayRef) -> Result<Series> {
    let (array, schema) = to_ffi(&array.to_data())?;
    // SAFETY: both libraries declare the interface's `repr(C)` structs, and arrow-rs has just
    // filled these. Moving one moves the duty to call its release callback.
    let imported = unsafe {
        let field = import_field_from_c(&transmute::<FFI_ArrowSchema, ArrowSchema>(schema))
            .map_err(Error::system)?;
        import_array_from_c(transmute::<FFI_ArrowArray, ArrowArray>(array), field.dtype)
    };
    imported.and_then(|array| Series::from_arrow(name.into(), array)).map_err(Error::system)
}

fn to_array(array: Box<dyn polars_arrow::array::Array>) -> Result<ArrayRef> {
    // polars gives an array of nulls a buffer, which the interface forbids.
    if array.dtype() == &polars_arrow::datatypes::ArrowDataType::Null {
        return Ok(arrow_array::new_null_array(&arrow_schema::DataType::Null, array.len()));
    }
    let schema = export_field_to_c(&Field::new("".into(), array.dtype().clone(), true));
    // SAFETY: as above, with the structs that polars has just filled.
    let data = unsafe {
        let array = transmute::<ArrowArray, FFI_ArrowArray>(export_array_to_c(array));
        from_ffi(array, &transmute::<ArrowSchema, FFI_ArrowSchema>(schema))?
    };
    Ok(make_array(data))
}
