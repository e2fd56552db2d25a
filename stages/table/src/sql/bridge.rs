//! Crosses between arrow-rs and polars, which has Arrow types of its own, through the C data
//! interface. Buffers are shared, not copied.
#![allow(unsafe_code)]

use std::mem::transmute;

use arrow_array::{
    ArrayRef,
    ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi},
    make_array,
};
use polars::prelude::{CompatLevel, Series};
use polars_arrow::{
    datatypes::Field,
    ffi::{
        ArrowArray, ArrowSchema, export_array_to_c, export_field_to_c, import_array_from_c,
        import_field_from_c,
    },
};
use termflow_api::{Error, Result, Table};

use super::{error::Outcome, functions::cast::cast, run::Frame, types::Type};
use crate::column_type::normalise_array;

pub fn to_frame(table: &Table) -> Outcome<Frame> {
    let columns = table.columns().map(|(_, array)| to_series(array)).collect::<Result<_>>()?;
    Ok(Frame { columns, height: table.rows() })
}

/// The values as a table's column holds them.
pub fn to_array(values: &Series, kind: &Type) -> Outcome<ArrayRef> {
    let stored = cast(values, kind, &Type::from(&kind.stored()))?;
    Ok(normalise_array(&from_polars(stored.rechunk().to_arrow(0, CompatLevel::oldest()))?)?)
}

fn to_series(array: &ArrayRef) -> Result<Series> {
    let (array, schema) = to_ffi(&array.to_data())?;
    // SAFETY: both libraries declare the interface's `repr(C)` structs, and arrow-rs has just
    // filled these. Moving one moves the duty to call its release callback.
    let imported = unsafe {
        let field = import_field_from_c(&transmute::<FFI_ArrowSchema, ArrowSchema>(schema))
            .map_err(Error::system)?;
        import_array_from_c(transmute::<FFI_ArrowArray, ArrowArray>(array), field.dtype)
    };
    imported.and_then(|array| Series::from_arrow("".into(), array)).map_err(Error::system)
}

fn from_polars(array: Box<dyn polars_arrow::array::Array>) -> Result<ArrayRef> {
    let schema = export_field_to_c(&Field::new("".into(), array.dtype().clone(), true));
    // SAFETY: as above, with the structs that polars has just filled.
    let data = unsafe {
        let array = transmute::<ArrowArray, FFI_ArrowArray>(export_array_to_c(array));
        from_ffi(array, &transmute::<ArrowSchema, FFI_ArrowSchema>(schema))?
    };
    Ok(make_array(data))
}
