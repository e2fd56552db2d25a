#![allow(clippy::unwrap_used)]

mod page;
mod plots;

use std::path::PathBuf;

use serde_json::Value;
use termflow_api::{Cell, Context, Data, Error, Inputs, Table, arrow_array::ArrayRef};

const MARKUP: &str = r#"</script><script>alert("1")</script><!--&amp;"#;

/// The file that a stage makes of some tables.
fn run(stage: &str, parameters: Value, tables: &[(&str, Table)]) -> Result<String, Error> {
    let kind = termflow_report::stages().into_iter().find(|kind| kind.name == stage).unwrap();
    let stage = (kind.configure)(parameters)?;
    stage.signature()?;
    let inputs =
        tables.iter().fold(Inputs::new(), |inputs, (name, table)| inputs.with(name, table.clone()));
    let context = Context::new(PathBuf::new(), PathBuf::new(), |_| ());
    match stage.run(&inputs, &context)?.0.into_values().next() {
        Some(Data::Bytes(bytes)) => Ok(String::from_utf8(bytes).unwrap()),
        other => panic!("{other:?}"),
    }
}

fn words(text: &str) -> Vec<String> {
    text.split(' ').map(str::to_owned).collect()
}

/// A table from the names of its columns and their cells, divided by spaces.
fn columns(columns: &[(&str, &str)]) -> Table {
    let array = |cells: &str| -> ArrayRef {
        let cells = words(cells);
        let integers: Result<Vec<i64>, _> = cells.iter().map(|cell| cell.parse()).collect();
        let numbers: Result<Vec<f64>, _> = cells.iter().map(|cell| cell.parse()).collect();
        let numeric = integers.map(Cell::to_array).or(numbers.map(Cell::to_array));
        numeric.unwrap_or_else(|_| Cell::to_array(cells))
    };
    Table::new(columns.iter().map(|&(name, cells)| (name, array(cells)))).unwrap()
}

/// A parsed SVG image: each element's name, text and attributes.
struct Image(Vec<(String, String, Attributes)>);
type Attributes = Vec<(String, String)>;

impl Image {
    fn new(svg: &str) -> Self {
        let document = roxmltree::Document::parse(svg).unwrap();
        let element = |node: roxmltree::Node| {
            let attributes = node.attributes().map(|it| (it.name().into(), it.value().into()));
            let text = node.text().unwrap_or_default().trim().to_owned();
            (node.tag_name().name().to_owned(), text, attributes.collect())
        };
        Self(document.descendants().filter(|node| node.is_element()).map(element).collect())
    }

    fn texts(&self) -> Vec<&str> {
        self.0.iter().filter(|it| it.0 == "text").map(|it| it.1.as_str()).collect()
    }

    /// An attribute of the elements that have this name or this text.
    fn numbers(&self, which: &str, attribute: &str) -> Vec<f64> {
        let elements = self.0.iter().filter(|it| it.0 == which || it.1 == which);
        let values = elements.flat_map(|it| &it.2).filter(|(name, _)| name == attribute);
        values.map(|(_, value)| value.parse().unwrap()).collect()
    }

    /// Where the dots lie on the vertical scale, read off two of its labels.
    fn heights(&self, low: &str, high: &str) -> Vec<f64> {
        let [bottom, top] = [low, high].map(|label| *self.numbers(label, "y").last().unwrap());
        let [low, high]: [f64; 2] = [low, high].map(|label| label.parse().unwrap());
        let value = |y: f64| (low + (high - low) * (bottom - y) / (bottom - top)).round();
        self.numbers("circle", "cy").into_iter().map(value).collect()
    }
}
