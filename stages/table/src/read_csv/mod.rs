//! The `read.csv` stage.

mod sheet;
mod title;
mod typing;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sheet::Sheet;
use termflow_api::{
    Context, Error, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage, Table,
    suggest,
};
use typing::{Decimal, Entry};

/// Reads CSV or TSV files with the same header as one table.
///
/// A column holds integers, numbers or booleans if all of its cells do, and else text. Codes with a
/// leading zero stay text. An empty cell is null, and so is `NA` among numbers. Spaces around cells,
/// empty rows and a title above the header are dropped.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ReadCsv {
    /// The character between cells. By default, whichever of a tab, a semicolon and a comma divides
    /// the rows most evenly.
    delimiter: Option<char>,
    /// Whether a cell may stand in double quotes. By default it may, but in a TSV file a quote is
    /// text unless the file is quoted as spreadsheets, pandas and R do it.
    quote: Option<bool>,
    /// The decimal mark. By default a point, or also a comma in a file with semicolons. A column
    /// that reads both ways, as `1,200` does, is refused unless this is set.
    decimal: Option<Decimal>,
    /// Columns that stay text, whatever they hold.
    text: Vec<String>,
}

impl Stage for ReadCsv {
    const NAME: &'static str = "read.csv";

    fn signature(&self) -> Result<Signature> {
        if self.delimiter.is_some_and(|mark| !mark.is_ascii() || "\"\r\n\0".contains(mark)) {
            return Err(Error::parameter("delimiter", "this character cannot divide cells")
                .hint(r#"give one such as ";", "|" or "\t""#));
        }
        Ok(Signature::new()
            .input("files", InputKind::Files, "A file, or a folder of `.csv` and `.tsv` files.")
            .output("table", OutputKind::Inferred, "Their rows, in the order of the files' names."))
    }

    fn document_of(&self, file: &str) -> Option<String> {
        let name = file.to_lowercase();
        (name.ends_with(".csv") || name.ends_with(".tsv")).then(|| file.to_owned())
    }

    fn run(&self, inputs: &Inputs, context: &Context) -> Result<Outputs> {
        let read = |file| Sheet::read(file, self, context);
        let sheets = inputs.files("files")?.iter().map(read).collect::<Result<Vec<_>>>()?;
        let names: Vec<&String> = sheets.iter().take(1).flat_map(Sheet::names).collect();
        for sheet in &sheets {
            let same = |name| names.contains(&name);
            if sheet.names().count() != names.len() || !sheet.names().all(same) {
                return Err(Error::input("its columns differ from those of the first file")
                    .at(&sheet.file.shown)
                    .hint("read the files in separate stages, and list those as one input"));
            }
        }
        if let Some(unknown) = self.text.iter().find(|name| !names.contains(name)) {
            return Err(Error::parameter("text", format!("no column `{unknown}`"))
                .hint(suggest(unknown, &names)));
        }

        let column = |name: &String| {
            let entries: Vec<Entry> = sheets.iter().flat_map(|sheet| sheet.column(name)).collect();
            let array = if self.text.contains(name) {
                typing::texts(&entries)
            } else {
                typing::typed(&entries, self.decimal, context)?
            };
            Ok((name.clone(), array))
        };
        let columns = names.into_iter().map(column).collect::<Result<Vec<_>>>()?;
        Ok(Outputs::new().with("table", Table::new(columns)?))
    }
}
