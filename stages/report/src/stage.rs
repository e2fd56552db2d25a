//! The `report` stage.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use termflow_api::{Context, Data, Inputs, OutputKind, Outputs, Result, Signature, Stage};

use crate::{Dataset, Kind, Page};

/// Writes its input tables as one self-contained HTML page, as `termflow report` does for a whole
/// pipeline.
///
/// A table's columns decide how it is shown. A corpus among the inputs gives term lists their
/// concordances, and pairs their sentences. The page holds no date, so the same tables give the
/// same file.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Report {
    /// The page's heading.
    title: String,
}

impl Default for Report {
    fn default() -> Self {
        Self { title: "Report".to_owned() }
    }
}

impl Stage for Report {
    const NAME: &'static str = "report";

    fn signature(&self) -> Result<Signature> {
        Ok(Signature::new().any_tables("The tables to show, each under its name.").output(
            "page",
            OutputKind::File,
            "The HTML file.",
        ))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let tables = inputs.0.keys().map(|name| Ok((name, inputs.table(name)?)));
        let tables = tables.collect::<Result<Vec<_>>>()?;
        let corpora = tables.iter().map(|&(_, table)| table.clone());
        let corpora: Vec<_> =
            corpora.filter(|table| Kind::of(table.fields()).is_corpus()).collect();
        let datasets = tables.into_iter().map(|(name, table)| Dataset {
            corpora: corpora.clone(),
            ..Dataset::new(name, table.clone())
        });
        let page =
            Page { title: self.title.clone(), datasets: datasets.collect(), ..Page::default() };
        Ok(Outputs::new().with("page", Data::Bytes(page.html()?.into_bytes())))
    }
}
