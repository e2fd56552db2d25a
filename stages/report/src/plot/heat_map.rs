//! A grid of shaded cells, each with its number.

use indexmap::IndexSet;
use plotters::{
    prelude::*,
    style::text_anchor::{HPos, Pos, VPos},
};
use termflow_api::{Result, Table};

use super::{
    Plot,
    axis::Axis,
    canvas::{AREA, Canvas, INK, font},
    check_count,
};
use crate::cells::{Spread, decimals, extent, groups, numbers, rounded, texts};

const MAX_NAMES: usize = 60;
const SHADE: RGBColor = RGBColor(0x2c, 0x5f, 0xc0);
const LEAST_CELL: (f64, f64) = (56.0, 28.0);

pub fn draw(plot: &Plot, table: &Table) -> Result<String> {
    let mut across: IndexSet<String> = texts(table, &plot.x)?.into_iter().collect();
    let down: IndexSet<String> = texts(table, &plot.y)?.into_iter().collect();
    check_count(across.len(), MAX_NAMES, &plot.x)?;
    check_count(down.len(), MAX_NAMES, &plot.y)?;
    if across.is_subset(&down) {
        // So that transfers within one domain lie on the diagonal.
        across.sort_by_cached_key(|name| down.get_index_of(name));
    }

    let values = numbers(table, plot.measure())?;
    let cell = |(names, rows): (Vec<String>, Vec<usize>)| {
        let (x, y) = (across.get_index_of(&names[0])?, down.get_index_of(&names[1])?);
        Some((x as f64, y as f64, Spread::of(&values, &rows)?.mean))
    };
    let cells: Vec<_> = groups(table, [&plot.x, &plot.y])?.into_iter().filter_map(cell).collect();
    let means: Vec<Option<f64>> = cells.iter().map(|cell| Some(cell.2)).collect();
    let (low, high) =
        extent(means.iter().flatten().chain(&plot.reach).copied()).unwrap_or_default();
    let decimals = decimals(&means, 1);

    let axes = [Axis::named(&across), Axis::named(&down).reversed()];
    let area = (
        AREA.0.max(axes[0].length_needed()).max(LEAST_CELL.0 * across.len() as f64),
        AREA.1.max(LEAST_CELL.1 * down.len() as f64),
    );
    let (title, axis_titles) = (plot.title.as_deref(), plot.axis_titles());
    Canvas { title, legend: Vec::new(), axes, axis_titles, area }.svg(|chart| {
        for (x, y, mean) in cells {
            let share = if high > low { (mean - low) / (high - low) } else { 0.4 };
            // A see-through shade suits a dark page as well as a light one.
            let shade = SHADE.mix((14.0 + 86.0 * share).round() / 100.0).filled();
            let mut square = Rectangle::new([(x - 0.5, y - 0.5), (x + 0.5, y + 0.5)], shade);
            square.set_margin(1, 1, 1, 1);
            let ink = font(13.0, if share > 0.7 { WHITE } else { INK });
            let centred = ink.pos(Pos::new(HPos::Center, VPos::Center));
            chart.plotting_area().draw(&square)?;
            chart.plotting_area().draw(&Text::new(rounded(mean, decimals), (x, y), centred))?;
        }
        Ok(())
    })
}
