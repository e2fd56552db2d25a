//! Standard output.

use std::io::{self, Write};

use crate::{
    artifact::Preview,
    error::{Diagnostic, Error, Result},
};

const MAX_CELL_CHARACTERS: usize = 60;

pub fn print(text: impl std::fmt::Display) -> Result<()> {
    writeln!(io::stdout().lock(), "{}", text.to_string().trim_end_matches('\n'))
        .map_err(output_error)
}

pub fn output_error(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::BrokenPipe {
        Error::ClosedOutput
    } else {
        Diagnostic::system(error).into()
    }
}

/// Standard output for a library that hides the kind of its I/O errors.
#[derive(Default)]
pub struct Stream {
    pub closed: bool,
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout()
            .write(bytes)
            .inspect_err(|error| self.closed |= error.kind() == io::ErrorKind::BrokenPipe)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout()
            .flush()
            .inspect_err(|error| self.closed |= error.kind() == io::ErrorKind::BrokenPipe)
    }
}

/// Aligned columns, numbers to the right.
pub fn aligned(header: &[impl ToString], rows: Vec<Vec<String>>) -> String {
    let numeric = |column: usize| {
        rows.iter().all(|row| row[column].is_empty() || row[column].parse::<f64>().is_ok())
    };
    let numeric: Vec<bool> = (0..header.len()).map(numeric).collect();
    let mut table = comfy_table::Table::new();
    table
        .load_style(comfy_table::presets::NOTHING)
        .set_header(header.iter().map(|name| printable(&name.to_string())));
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    for (column, numeric) in table.column_iter_mut().zip(numeric) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if numeric {
            comfy_table::CellAlignment::Right
        } else {
            comfy_table::CellAlignment::Left
        });
    }
    table.trim_fmt()
}

/// A table of the user's data, with long cells cut short.
pub fn previewed(preview: &Preview) -> String {
    let cut = |cell: &String| match cell.char_indices().nth(MAX_CELL_CHARACTERS) {
        Some((end, _)) => format!("{}...", &cell[..end]),
        None => cell.clone(),
    };
    aligned(
        &preview.columns,
        preview.rows.iter().map(|row| row.iter().map(cut).collect()).collect(),
    )
}

/// Text from a corpus must not steer the terminal.
fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}
