//! The `plot` stage, which also draws the report's figures.

mod axis;
mod canvas;
mod heat_map;
mod series;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use series::MAX_SERIES;
use termflow_api::{
    Context, Data, DataType, Error, Field, InputKind, Inputs, OutputKind, Outputs, Result,
    Signature, Stage, Table,
};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    #[default]
    Line,
    Bar,
    Scatter,
    HeatMap,
}

/// Draws columns of a table as an SVG image.
///
/// Except in a scatter plot, rows that fall on the same place, such as those of several seeds, are
/// drawn as their mean, with their standard deviation as an error bar. Rows without a number are
/// left out.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Plot {
    /// Bars lie on their side when their names need the room.
    #[serde(default)]
    pub kind: Shape,
    /// The column along the bottom. Text is placed in the order of the rows.
    pub x: String,
    /// The column of numbers to draw; in a heat map, the column that names the rows.
    pub y: String,
    /// The column of numbers in a heat map's cells.
    #[serde(default)]
    pub value: Option<String>,
    /// A column whose values each get a colour.
    #[serde(default)]
    pub series: Option<String>,
    /// A column that gives the error bars, for a table that already holds means.
    #[serde(default)]
    pub error: Option<String>,
    /// A heading.
    #[serde(default)]
    pub title: Option<String>,
    /// What to call `x`. By default, its name.
    #[serde(default)]
    pub x_label: Option<String>,
    /// What to call `y`. By default, its name.
    #[serde(default)]
    pub y_label: Option<String>,
    /// Numbers that the scale reaches even if the data does not, such as `[0, 100]`.
    #[serde(default)]
    pub reach: Vec<f64>,
}

impl Plot {
    pub fn new(kind: Shape, x: &str, y: &str) -> Self {
        Self { kind, x: x.to_owned(), y: y.to_owned(), ..Self::default() }
    }

    /// The column of numbers that is drawn.
    pub fn measure(&self) -> &str {
        self.value.as_ref().unwrap_or(&self.y)
    }

    pub fn svg(&self, table: &Table) -> Result<String> {
        match self.kind {
            Shape::HeatMap => heat_map::draw(self, table),
            Shape::Line | Shape::Bar | Shape::Scatter => series::draw(self, table),
        }
    }

    fn axis_titles(&self) -> [&str; 2] {
        [self.x_label.as_ref().unwrap_or(&self.x), self.y_label.as_ref().unwrap_or(&self.y)]
    }
}

impl Stage for Plot {
    const NAME: &'static str = "plot";
    const EXAMPLE: &'static str = r#"{"x": "x", "y": "y"}"#;

    fn signature(&self) -> Result<Signature> {
        let is_heat_map = self.kind == Shape::HeatMap;
        if is_heat_map && self.value.is_none() {
            return Err(Error::parameter("kind", "a heat map needs `value`")
                .hint("name the column of numbers for its cells"));
        }
        if !is_heat_map && self.value.is_some() {
            return Err(Error::parameter("value", "only a heat map has `value`")
                .hint("name the column of numbers in `y`"));
        }
        for (name, column) in [("series", &self.series), ("error", &self.error)] {
            if is_heat_map && column.is_some() {
                return Err(Error::parameter(name, format!("a heat map has no `{name}`"))
                    .hint("draw one for each value of a `matrix` axis"));
            }
        }
        if self.reach.iter().any(|number| number.abs() >= crate::cells::LARGEST) {
            return Err(Error::parameter("reach", "this number is too large to draw"));
        }
        let measure = Field::new(self.measure(), DataType::Float64, true);
        Ok(Signature::new()
            .input("table", InputKind::WholeTable(vec![measure]), "The rows to draw.")
            .output("plot", OutputKind::File, "The SVG file."))
    }

    fn run(&self, inputs: &Inputs, _: &Context) -> Result<Outputs> {
        let svg = self.svg(inputs.table("table")?)?;
        Ok(Outputs::new().with("plot", Data::Bytes(svg.into_bytes())))
    }
}

/// Refuses more of something than a reader could tell apart.
fn check_count(count: usize, most: usize, column: &str) -> Result<()> {
    if count <= most {
        return Ok(());
    }
    Err(Error::input(format!("`{column}` has {count} values, and this plot has room for {most}"))
        .hint("narrow the table with `where`, or draw one plot for each value of an axis"))
}
