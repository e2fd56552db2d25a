//! Line, bar and scatter plots: series of points over a shared `x`.

use indexmap::IndexSet;
use plotters::prelude::*;
use termflow_api::{Result, Table};

use super::{
    Plot, Shape,
    axis::Axis,
    canvas::{AREA, COLOURS, Canvas, Chart, Drawn, INK},
    check_count,
};
use crate::cells::{Spread, groups, is_numeric, numbers, texts};

pub const MAX_SERIES: usize = COLOURS.len();
const MAX_BAR_NAMES: usize = 200;
const MAX_POINTS: usize = 100_000;
/// A longer line goes without dots and error bars, which would hide it.
const MAX_MARKED_POINTS: usize = 40;

struct Point {
    x: f64,
    y: f64,
    error: f64,
}

pub fn draw(plot: &Plot, table: &Table) -> Result<String> {
    let is_bar = plot.kind == Shape::Bar;
    let mut names = IndexSet::new();
    let places = if is_numeric(table, &plot.x) && !is_bar {
        numbers(table, &plot.x)?
    } else {
        let place = |name| Some(names.insert_full(name).0 as f64);
        texts(table, &plot.x)?.into_iter().map(place).collect()
    };
    check_count(names.len(), if is_bar { MAX_BAR_NAMES } else { MAX_POINTS }, &plot.x)?;

    let by_series = groups(table, &plot.series)?;
    let mut legend = Vec::new();
    if let Some(column) = &plot.series {
        check_count(by_series.len(), MAX_SERIES, column)?;
        legend.push(format!("{column}:"));
        legend.extend(by_series.keys().flatten().cloned());
    }
    let series = points(plot, table, &places, by_series.into_values())?;
    check_count(series.iter().map(Vec::len).sum(), MAX_POINTS, &plot.y)?;

    let all = || series.iter().flatten();
    let ends = all().flat_map(|point| [point.y - point.error, point.y + point.error]);
    let reached = ends.chain(plot.reach.iter().copied()).chain(is_bar.then_some(0.0));
    let y = Axis::numeric(&reached.collect::<Vec<_>>());
    let x = match names.len() {
        0 => Axis::numeric(&all().map(|point| point.x).collect::<Vec<_>>()),
        _ => Axis::named(&names),
    };

    let sideways = is_bar && x.length_needed() > AREA.0;
    let [x_title, y_title] = plot.axis_titles();
    let (axes, axis_titles, area) = if sideways {
        let length = (names.len() * (12 + 11 * series.len())) as f64;
        let area = ((AREA.0 + 24.0 - x.widest_label()).max(300.0), length.max(AREA.1));
        ([y, x.reversed()], [y_title, x_title], area)
    } else {
        ([x.thinned(AREA.0), y], [x_title, y_title], AREA)
    };
    Canvas { title: plot.title.as_deref(), legend, axes, axis_titles, area }.svg(|chart| {
        for (index, (points, colour)) in series.iter().zip(COLOURS).enumerate() {
            match plot.kind {
                Shape::Bar => bars(chart, points, colour, (index, series.len()), sideways)?,
                kind => dots(chart, points, colour, kind == Shape::Line)?,
            }
        }
        Ok(())
    })
}

/// The points of each series, from left to right.
fn points(
    plot: &Plot,
    table: &Table,
    places: &[Option<f64>],
    series: impl Iterator<Item = Vec<usize>>,
) -> Result<Vec<Vec<Point>>> {
    let values = numbers(table, &plot.y)?;
    let errors = plot.error.as_ref().map(|column| numbers(table, column)).transpose()?;
    let point = |rows: &[usize]| {
        let spread = Spread::of(&values, rows)?;
        let error = match &errors {
            Some(errors) => Spread::of(errors, rows).map(|errors| errors.mean.abs()),
            None => spread.deviation,
        };
        Some(Point { x: places[rows[0]]?, y: spread.mean, error: error.unwrap_or(0.0) })
    };
    let line = |mut rows: Vec<usize>| {
        rows.retain(|&row| places[row].is_some());
        rows.sort_by(|&a, &b| places[a].unwrap_or(0.0).total_cmp(&places[b].unwrap_or(0.0)));
        let averaged =
            |a: &usize, b: &usize| plot.kind != Shape::Scatter && places[*a] == places[*b];
        rows.chunk_by(averaged).filter_map(point).collect()
    };
    Ok(series.map(line).collect())
}

fn dots(chart: &mut Chart, points: &[Point], colour: RGBColor, joined: bool) -> Drawn {
    if joined {
        let line = points.iter().map(|point| (point.x, point.y));
        chart.draw_series(LineSeries::new(line, colour.stroke_width(2)))?;
    }
    let area = chart.plotting_area();
    for &Point { x, y, error } in
        points.iter().filter(|_| !joined || points.len() <= MAX_MARKED_POINTS)
    {
        if error > 0.0 {
            area.draw(&PathElement::new([(x, y - error), (x, y + error)], colour.mix(0.7)))?;
        }
        area.draw(&Circle::new((x, y), 3, colour.mix(if joined { 1.0 } else { 0.75 }).filled()))?;
    }
    Ok(())
}

/// Draws the `index`th of `count` bars at each name.
fn bars(
    chart: &mut Chart,
    points: &[Point],
    colour: RGBColor,
    (index, count): (usize, usize),
    sideways: bool,
) -> Drawn {
    let at = |x: f64, y: f64| if sideways { (y, x) } else { (x, y) };
    let (width, area) = (if count == 1 { 0.6 } else { 0.76 / count as f64 }, chart.plotting_area());
    for &Point { x, y, error } in points {
        let x = x + (index as f64 - (count - 1) as f64 / 2.0) * width;
        let corners = [at(x - 0.46 * width, 0.0), at(x + 0.46 * width, y)];
        area.draw(&Rectangle::new(corners, colour.filled()))?;
        if error > 0.0 {
            area.draw(&PathElement::new([at(x, y - error), at(x, y + error)], INK))?;
        }
    }
    Ok(())
}
