use std::collections::BTreeMap;

use arrow_schema::Fields;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{
    Context, Error, ErrorKind, InputKind, Inputs, OutputKind, Outputs, Result, Signature, Stage,
    Table,
};

use crate::{
    read_parquet,
    sql::{Query, SqlText},
};

/// Runs a [SQL query](sql.md) over its inputs.
///
/// Rows keep the order of the input unless the query sorts them, and so do groups and ties.
/// Functions that read files are refused. Without a `*`, a query depends only on the columns that it
/// names, unless a command or `read.parquet` made the table.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sql {
    /// One `select` statement. Each input is a table of its own name.
    #[schemars(with = "String", extend("format" = "sql"))]
    query: SqlText,
}

impl Sql {
    fn parsed(&self) -> Result<Query> {
        Query::parse(&self.query).map_err(in_query)
    }
}

fn in_query(error: Error) -> Error {
    Error { kind: ErrorKind::Parameter("query".to_owned()), ..error }
}

impl Stage for Sql {
    const NAME: &'static str = "sql";
    const EXAMPLE: &'static str = r#"{"query": "select 1"}"#;

    fn signature(&self) -> Result<Signature> {
        self.parsed()?;
        Ok(Signature::new().any_tables("The tables that the query names.").output(
            "table",
            OutputKind::Inferred,
            "The result.",
        ))
    }

    fn infer(&self, inputs: &BTreeMap<String, Fields>) -> Result<Option<Fields>> {
        self.parsed()?.fields(inputs).map(Some).map_err(in_query)
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let tables = inputs
            .0
            .keys()
            .map(|name| Ok((name.clone(), inputs.table(name)?.clone())))
            .collect::<Result<_>>()?;
        Ok(Outputs::new().with("table", self.parsed()?.run(&tables)?))
    }
}

/// Reads Parquet files with the same columns as one table.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ReadParquet {}

impl Stage for ReadParquet {
    const NAME: &'static str = "read.parquet";

    fn signature(&self) -> Result<Signature> {
        Ok(Signature::new()
            .input("files", InputKind::Files, "A file, or a folder of `.parquet` files.")
            .output("table", OutputKind::Inferred, "Their rows, in the order of the files' names."))
    }

    fn document_of(&self, file: &str) -> Option<String> {
        file.to_lowercase().ends_with(".parquet").then(|| file.to_owned())
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let mut tables: Vec<Table> = Vec::new();
        for file in inputs.files("files")? {
            let table = read_parquet(file.bytes.clone()).map_err(|error| error.at(&file.shown))?;
            if tables.first().is_some_and(|first| first.fields() != table.fields()) {
                let error =
                    Error::input("its columns differ from those of the first file").at(&file.shown);
                return Err(
                    error.hint("read the files in separate stages, and list those as one input")
                );
            }
            tables.push(table);
        }
        Ok(Outputs::new().with("table", Table::concat(&tables)?))
    }
}
