//! The plots that a table's columns call for.

use maud::{Markup, PreEscaped, html};
use termflow_api::{
    Cell, Result, Table,
    schema::{COUNT, F1, LABEL, PATTERN, PRECISION, RECALL},
};

use super::{Dataset, Kind, roles::Roles};
use crate::{
    cells::{counted, extent, groups, is_numeric, numbers, without},
    plot::{MAX_SERIES, Plot, Shape},
};

pub const MAX_PANELS: usize = 120;
const MAX_HEAT_MAPS: usize = 3;
/// A numeric setting with fewer values makes no curve.
const MIN_CURVE_POINTS: usize = 4;

/// One of the pictures that a figure can show.
pub struct Panel {
    pub name: String,
    pub picture: Markup,
}

pub struct Figure {
    pub title: String,
    pub remarks: Vec<String>,
    pub panels: Vec<Panel>,
}

impl Figure {
    pub fn html(&self) -> Markup {
        html! {
            figure {
                figcaption {
                    div {
                        h3 { (self.title) }
                        p.remark { (self.remarks.join(" · ")) }
                    }
                    @if self.panels.len() > 1 {
                        select.panels aria-label=(self.title) {
                            @for panel in &self.panels { option { (panel.name) } }
                        }
                    }
                }
                @for (index, panel) in self.panels.iter().enumerate() {
                    .panel hidden[index > 0] tabindex="0" role="img"
                        aria-label={ (self.title) " " (panel.name) } { (panel.picture) }
                }
            }
        }
    }
}

/// A table that fits no plot, such as one with a thousand sources, is only listed.
pub fn of(dataset: &Dataset, kind: Kind) -> Result<Vec<Figure>> {
    // The chosen epoch is an outcome, and must not divide the curves.
    let mut table = if kind == Kind::History {
        without(&dataset.table, "chosen")?
    } else {
        dataset.table.clone()
    };
    let mut roles = Roles::of(&table, &dataset.axes)?;
    let mut plots = Vec::new();
    if kind == Kind::History {
        plots.push(("Training loss".to_owned(), Plot::new(Shape::Line, "epoch", "loss")));
        plots.push(("Development F1".to_owned(), Plot::new(Shape::Line, "epoch", F1.name)));
    } else if kind == Kind::Patterns {
        roles.keys.retain(|key| {
            key != PATTERN.name && (dataset.axes.contains(key) || !is_numeric(&table, key))
        });
        table = with_coverage(&table, &roles)?;
        let plot = Plot {
            x_label: Some("commonest patterns".to_owned()),
            y_label: Some("pairs covered, %".to_owned()),
            reach: vec![0.0, 100.0],
            ..Plot::new(Shape::Line, "rank", "coverage")
        };
        plots.push(("Cumulative pattern coverage".to_owned(), plot));
    } else if let Some(measure) = roles.main_measure().filter(|_| roles.is_tidy) {
        plots = of_measures(&table, &roles, measure, kind)?;
    }
    let figure = |(title, plot)| figure(title, plot, &table, &roles, &dataset.name).ok().flatten();
    Ok(plots.into_iter().filter_map(figure).collect())
}

fn of_measures(
    table: &Table,
    roles: &Roles,
    measure: &str,
    kind: Kind,
) -> Result<Vec<(String, Plot)>> {
    let mut plots = Vec::new();
    // Scores rise and fall together, but an overlap and a distance each need a map.
    let mapped = roles.measures.iter().filter(|name| kind != Kind::Scores || *name == measure);
    let is_transfer = table.has("source") && table.has("target");
    for measure in mapped.filter(|_| is_transfer).take(MAX_HEAT_MAPS) {
        // All panels share one scale.
        let reach = extent(numbers(table, measure)?.into_iter().flatten());
        let plot = Plot {
            value: Some(measure.to_owned()),
            reach: reach.map_or(Vec::new(), |(low, high)| vec![low, high]),
            ..Plot::new(Shape::HeatMap, "target", "source")
        };
        plots.push((format!("From source to target: {measure}"), plot));
    }
    if table.has(LABEL.name) && measure == RECALL.name && !table.has(PRECISION.name) {
        plots.push(("Recall by term type".to_owned(), Plot::new(Shape::Bar, LABEL.name, measure)));
    }
    for key in roles.keys.iter().filter(|_| kind == Kind::Scores) {
        // A setting such as `k` may also have a word, `all`, among its numbers.
        let values = groups(table, [key])?.into_keys().flatten();
        if values.filter(|value| value.parse::<f64>().is_ok()).count() >= MIN_CURVE_POINTS {
            plots.push((format!("By {key}: {measure}"), Plot::new(Shape::Line, key, measure)));
        }
    }
    Ok(plots)
}

/// Each pattern's rank in its group, and the share of pairs that patterns up to that rank cover.
fn with_coverage(patterns: &Table, roles: &Roles) -> Result<Table> {
    let counts = numbers(patterns, COUNT.name)?;
    let count = |row: &usize| counts[*row].unwrap_or(0.0);
    let (mut ranks, mut coverage) = (vec![0; counts.len()], vec![0.0; counts.len()]);
    for mut rows in groups(patterns, roles.keys.iter().chain(&roles.repeats))?.into_values() {
        rows.sort_by(|a, b| count(b).total_cmp(&count(a)));
        let (total, mut covered) = (rows.iter().map(count).sum::<f64>(), 0.0);
        for (rank, row) in (1..).zip(rows) {
            covered += count(&row);
            (ranks[row], coverage[row]) = (rank, 100.0 * covered / total);
        }
    }
    patterns
        .join(&Table::new([("rank", i64::to_array(ranks)), ("coverage", f64::to_array(coverage))])?)
}

/// Repeats are averaged. Of the other keys, one gives the colours and the rest give the panels.
fn figure(
    title: String,
    mut plot: Plot,
    table: &Table,
    roles: &Roles,
    source: &str,
) -> Result<Option<Figure>> {
    if numbers(table, plot.measure())?.iter().all(Option::is_none) {
        return Ok(None);
    }
    let is_heat_map = plot.kind == Shape::HeatMap;
    let placed: Vec<String> =
        [plot.x.clone()].into_iter().chain(is_heat_map.then(|| plot.y.clone())).collect();
    let distinct =
        |columns: &[&[String]]| groups(table, columns.concat()).map(|groups| groups.len());

    // A key that follows from the others, as the name of a transfer does, divides nothing.
    let mut keys = roles.keys.clone();
    let places = distinct(&[&placed, &keys])?;
    for key in &roles.keys {
        let others: Vec<String> = keys.iter().filter(|other| *other != key).cloned().collect();
        if distinct(&[&placed, &others])? == places {
            keys = others;
        }
    }
    let few = |key: &String| groups(table, [key]).is_ok_and(|groups| groups.len() <= MAX_SERIES);
    plot.series = keys.iter().rposition(few).filter(|_| !is_heat_map).map(|at| keys.remove(at));

    let mut remarks = vec![source.to_owned()];
    if distinct(&[&roles.repeats])? > 1 {
        remarks.push(format!("mean over {}", roles.repeats.join(" and ")));
    }
    let by_panel = groups(table, &keys)?;
    if by_panel.len() > MAX_PANELS {
        remarks.push(format!("the first {MAX_PANELS} of {}", counted(by_panel.len(), "plot")));
    }
    let panel = |(values, rows): (&Vec<String>, &Vec<usize>)| {
        let names: Vec<_> =
            keys.iter().zip(values).map(|(key, value)| format!("{key}: {value}")).collect();
        Ok(Panel { name: names.join(", "), picture: PreEscaped(plot.svg(&table.take(rows)?)?) })
    };
    let panels = by_panel.iter().take(MAX_PANELS).map(panel).collect::<Result<_>>()?;
    Ok(Some(Figure { title, remarks, panels }))
}
