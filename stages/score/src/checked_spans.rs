//! Spans that are known to fit their sentence. Character offsets in place of token positions would
//! otherwise just score 0.

use termflow_api::{
    Result, Table,
    arrow_array::cast::AsArray,
    schema::{OFFSETS, Span, TOKENS},
};

/// The columns that tell a sentence's length.
pub const LENGTHS: &[&str] = &[TOKENS.name, OFFSETS.name];

pub fn checked_spans(table: &Table, column: &str) -> Result<Vec<Vec<Span>>> {
    let spans = table.get_named::<Vec<Span>>(column)?;
    let tokens = LENGTHS.iter().find_map(|name| table.array(name).ok()?.as_list_opt::<i64>());
    for (row, spans) in spans.iter().enumerate() {
        for span in spans {
            let length =
                tokens.map_or(span.end.max(span.start), |tokens| tokens.value_length(row) as usize);
            span.within(length)
                .map_err(|error| error.at(format!("`{column}`, row {}", row + 1)))?;
        }
    }
    Ok(spans)
}
