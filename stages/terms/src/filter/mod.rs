//! Stages that keep some rows of a term list, in their original order.

mod best;
mod nominal;
mod threshold;

pub use best::{BestFilter, CValueFilter};
pub use nominal::PatternFilter;
use termflow_api::{Field, InputKind, OutputKind, Result, Signature, Table};
pub use threshold::ThresholdFilter;

use crate::list::list_fields;

/// The ports of a filter that `reads` and `adds` some columns.
fn filter_signature(reads: Vec<Field>, adds: Vec<Field>) -> Signature {
    Signature::new()
        .input("terms", InputKind::WholeTable(list_fields(reads)), "The candidates.")
        .output(
            "terms",
            OutputKind::Rows { of: "terms", adds },
            "The terms that pass, in their original order.",
        )
}

fn passing(list: &Table, passes: &[bool]) -> Result<Table> {
    list.take(&(0..passes.len()).filter(|&row| passes[row]).collect::<Vec<_>>())
}
