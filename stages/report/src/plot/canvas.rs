//! What all plots share: colours, the title, the legend and the axes.

use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use termflow_api::{Error, Result};

use super::axis::Axis;
use crate::cells::{shortened, text_width};

// The report's style sheet finds these by their values, and replaces them in its dark theme.
pub const INK: RGBColor = RGBColor(0x1d, 0x23, 0x30);
const MUTED: RGBColor = RGBColor(0x5d, 0x66, 0x77);
const RULE: RGBColor = RGBColor(0xe3, 0xe6, 0xec);

/// Each stands out on both white and near-black.
pub const COLOURS: [RGBColor; 10] = [
    RGBColor(0x3f, 0x76, 0xd9),
    RGBColor(0xe5, 0x86, 0x2b),
    RGBColor(0x2a, 0xa1, 0x8b),
    RGBColor(0xd1, 0x50, 0x6c),
    RGBColor(0x94, 0x70, 0xd6),
    RGBColor(0x8c, 0xa3, 0x2e),
    RGBColor(0x4f, 0xb6, 0xe0),
    RGBColor(0xa5, 0x73, 0x50),
    RGBColor(0xe0, 0x8b, 0xc4),
    RGBColor(0x85, 0x8e, 0x9e),
];

pub const LABEL_SIZE: f64 = 12.0;
/// The usual size of the area inside the axes.
pub const AREA: (f64, f64) = (440.0, 220.0);
const FONT: &str = "Inter, system-ui, Helvetica, Arial, sans-serif";
const MARGIN: i32 = 10;
const RIGHT_MARGIN: i32 = 24;
const LINE_HEIGHT: i32 = 20;
const BELOW_AREA: i32 = 44;

pub type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
pub type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub fn font(size: f64, colour: RGBColor) -> TextStyle<'static> {
    // The SVG back end divides sizes by this.
    (FONT, size * 1.24).into_font().color(&colour)
}

pub struct Canvas<'a> {
    pub title: Option<&'a str>,
    /// A heading, then the series' names in the order of [`COLOURS`].
    pub legend: Vec<String>,
    pub axes: [Axis; 2],
    pub axis_titles: [&'a str; 2],
    /// The size of the area inside the axes.
    pub area: (f64, f64),
}

impl Canvas<'_> {
    pub fn svg(&self, marks: impl FnOnce(&mut Chart) -> Drawn) -> Result<String> {
        let mut svg = String::new();
        self.draw(&mut svg, marks).map_err(Error::system)?;
        Ok(svg)
    }

    fn draw(&self, svg: &mut String, marks: impl FnOnce(&mut Chart) -> Drawn) -> Drawn {
        let [x, y] = &self.axes;
        let beside_area = y.widest_label() as i32 + 30;
        let width = MARGIN + beside_area + self.area.0 as i32 + RIGHT_MARGIN;
        let legend_top = MARGIN + self.title.map_or(0, |_| LINE_HEIGHT + 6);
        let legend = self.legend_places(MARGIN + beside_area, legend_top, width);
        let top = legend.last().map_or(legend_top, |(_, (_, top))| top + LINE_HEIGHT) + 6;
        let height = top + self.area.1 as i32 + BELOW_AREA + MARGIN;

        let root = SVGBackend::with_string(svg, (width as u32, height as u32)).into_drawing_area();
        root.fill(&WHITE)?;
        if let Some(title) = self.title {
            let title = shortened(title, width as usize / 8);
            root.draw(&Text::new(title, (MARGIN, MARGIN), font(15.0, INK)))?;
        }
        let colours = [None].into_iter().chain(COLOURS.map(Some));
        for ((name, (left, top)), colour) in legend.into_iter().zip(colours) {
            let style = font(LABEL_SIZE, colour.map_or(MUTED, |_| INK));
            let style = style.pos(Pos::new(HPos::Left, VPos::Center));
            root.draw(&Text::new(name, (left, top + 7), style))?;
            if let Some(colour) = colour {
                root.draw(&Circle::new((left - 9, top + 7), 4, colour.filled()))?;
            }
        }

        let mut chart = ChartBuilder::on(&root)
            .margin(MARGIN)
            .margin_top(top)
            .margin_right(RIGHT_MARGIN)
            .x_label_area_size(BELOW_AREA)
            .y_label_area_size(beside_area)
            .build_cartesian_2d(x.clone(), y.clone())?;
        let (x_label, y_label) = (|at: &f64| x.label(*at), |at: &f64| y.label(*at));
        let mut mesh = chart.configure_mesh();
        if y.is_numeric || !x.is_numeric {
            mesh.disable_x_mesh();
        }
        if !y.is_numeric {
            mesh.disable_y_mesh();
        }
        mesh.x_label_formatter(&x_label)
            .y_label_formatter(&y_label)
            .x_desc(shortened(self.axis_titles[0], 60))
            .y_desc(shortened(self.axis_titles[1], 36))
            .label_style(font(LABEL_SIZE, MUTED))
            .axis_desc_style(font(LABEL_SIZE, MUTED))
            .bold_line_style(RULE)
            .axis_style(TRANSPARENT)
            .set_all_tick_mark_size(4)
            .draw()?;
        marks(&mut chart)?;
        root.present()
    }

    /// Where each name starts, in rows that wrap at `width`.
    fn legend_places(&self, left: i32, mut top: i32, width: i32) -> Vec<(String, (i32, i32))> {
        let mut next = left;
        let place = |name: &String| {
            let name = shortened(name, 40);
            let length = text_width(&name, LABEL_SIZE) as i32 + 28;
            if next > left && next + length > width {
                (next, top) = (left, top + LINE_HEIGHT);
            }
            next += length;
            (name, (next - length, top))
        };
        self.legend.iter().map(place).collect()
    }
}
