//! The stages as a graph, and their tasks as a list.

use maud::{Markup, html};
use termflow_api::Result;

use super::{
    layout::Layout,
    listing::{Column, Listing},
};
use crate::cells::{counted, shortened, text_width};

/// Laying out more would take long, and nobody could read it.
const MAX_DRAWN_STAGES: usize = 150;
const MAX_CHARACTERS: usize = 26;
const NODE_HEIGHT: f64 = 62.0;

/// A stage has the greatest state of its tasks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    Cached,
    /// In the latest run.
    Ran,
    OutOfDate,
    Failed,
}

impl State {
    const ALL: [Self; 4] = [Self::Ran, Self::Cached, Self::OutOfDate, Self::Failed];

    fn name(self) -> &'static str {
        match self {
            Self::Cached => "cached",
            Self::Ran => "ran",
            Self::OutOfDate => "out of date",
            Self::Failed => "failed",
        }
    }
}

pub struct TaskRun {
    pub id: String,
    pub state: State,
    /// Why it last ran, why it would run now, or how it failed.
    pub cause: String,
    /// The number of the run that computed its result, and the seconds that it took then.
    pub computed: Option<(usize, f64)>,
    pub device: Option<String>,
}

/// A stage of the pipeline.
pub struct Step {
    pub name: String,
    pub uses: String,
    /// The positions of the steps that it reads from.
    pub reads: Vec<usize>,
    pub tasks: Vec<TaskRun>,
}

impl Step {
    fn state(&self) -> Option<State> {
        self.tasks.iter().map(|task| task.state).max()
    }

    /// Its name, what it is, and how it stands.
    fn lines(&self) -> [String; 3] {
        let count = self.tasks.len();
        let uses = if count > 1 { format!("{} × {count}", self.uses) } else { self.uses.clone() };
        let alike = self.tasks.iter().filter(|task| Some(task.state) == self.state()).count();
        let mut standing = match self.state() {
            None => "no tasks".to_owned(),
            Some(state) if alike < count => format!("{alike} {}", state.name()),
            Some(state) => state.name().to_owned(),
        };
        let times = self.tasks.iter().filter_map(|task| Some(task.computed?.1));
        if let Some(seconds) = times.reduce(|sum, seconds| sum + seconds) {
            standing += &format!(" · {}", duration(seconds));
        }
        [&self.name, &uses, &standing].map(|line| shortened(line, MAX_CHARACTERS))
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..100.0 => format!("{seconds:.1} s"),
        ..6000.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.1} h", seconds / 3600.0),
    }
}

pub fn html(steps: &[Step]) -> Result<Markup> {
    let tasks = || steps.iter().flat_map(|step| &step.tasks);
    let computed = |cell: fn((usize, f64)) -> String| {
        tasks().map(move |task| task.computed.map(cell).unwrap_or_default())
    };
    let mut columns = vec![
        Column::new("task", false, tasks().map(|task| task.id.clone())),
        Column::new("status", false, tasks().map(|task| task.state.name().to_owned())),
        Column::new("run", true, computed(|(run, _)| run.to_string())),
        Column::new("seconds", true, computed(|(_, seconds)| format!("{seconds:.2}"))),
        Column::new("cause", false, tasks().map(|task| task.cause.clone())),
    ];
    if tasks().any(|task| task.device.is_some()) {
        let devices = tasks().map(|task| task.device.clone().unwrap_or_default());
        columns.push(Column::new("device", false, devices));
    }
    let count = |state| (tasks().filter(|task| task.state == state).count(), state);
    let counts = State::ALL.map(count).into_iter().filter(|(count, _)| *count > 0);
    let counts: Vec<_> = counts.map(|(count, state)| format!("{count} {}", state.name())).collect();
    Ok(html! {
        @if steps.len() <= MAX_DRAWN_STAGES {
            .graph { (graph(steps)) }
        } @else {
            p.remark { (counted(steps.len(), "stage")) " are too many to draw." }
        }
        details #tasks open[tasks().any(|task| task.state >= State::OutOfDate)] {
            summary { h3 { (counted(tasks().count(), "task")) } span { (counts.join(" · ")) } }
            (Listing::new(columns).searchable("tasks")?)
        }
    })
}

fn graph(steps: &[Step]) -> Markup {
    let lines: Vec<[String; 3]> = steps.iter().map(Step::lines).collect();
    let widths = lines.iter().flat_map(|lines| lines.iter().zip([13.5, 11.0, 11.5]));
    let width =
        widths.map(|(line, size)| text_width(line, size)).fold(80.0, f64::max).round() + 24.0;
    let edges = steps.iter().enumerate().flat_map(|(to, step)| {
        step.reads.iter().filter(move |&&from| from != to).map(move |&from| (from, to))
    });
    let edges: Vec<_> = edges.collect();
    let layout = Layout::new(steps.len(), (width, NODE_HEIGHT), &edges);

    // A node leads to the row of the task that gave it its state.
    let mut rows_before = 0;
    let node = |(index, step): (usize, &Step)| {
        let ([name, uses, standing], (x, y)) = (&lines[index], layout.corners[index]);
        let telling =
            step.tasks.iter().enumerate().find(|(_, task)| Some(task.state) == step.state());
        let row = telling.map(|(at, _)| rows_before + at);
        rows_before += step.tasks.len();
        html! {
            a.node href="#tasks" data-node=(index) data-row=[row] data-state=[step.state().map(State::name)] {
                title { (step.name) @if let Some((_, task)) = telling { "\n" (task.cause) } }
                g transform={ "translate(" (x) " " (y) ")" } {
                    rect width=(width) height=(NODE_HEIGHT) rx="8" {}
                    text.name x="12" y="20" { (name) }
                    text.uses x="12" y="35" { (uses) }
                    text.standing x="12" y="52" { (standing) }
                }
            }
        }
    };
    let nodes: Vec<Markup> = steps.iter().enumerate().map(node).collect();
    let (across, down) = layout.size;
    html! {
        svg viewBox={ "0 0 " (across) " " (down) } role="group" aria-label="Stages"
            style={ "max-width:" (across) "px;min-width:" ((across * 0.72).round()) "px" } {
            @for ((from, to), path) in edges.iter().zip(&layout.paths) {
                path.edge d=(path) data-from=(from) data-to=(to) {}
            }
            @for node in nodes { (node) }
        }
    }
}
