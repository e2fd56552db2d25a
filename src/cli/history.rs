//! `runs`, `diff` and `accept`.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use indexmap::IndexSet;
use termflow_cache::{Access, Store};

use super::{
    arguments::{CacheArgument, PipelineArguments},
    output::{aligned, print},
    run::{options, tally},
};
use crate::{
    artifact::Preview,
    error::{At, Diagnostic, Error, Result},
    history::{Ending, History, RunLog, Status, TaskLog},
    pipeline::{Setting, text_of},
    run::{self, Mode, between_keys},
};

fn history<'a>(store: &'a Store, pipeline: Option<&Path>) -> Result<History<'a>> {
    let here = std::env::current_dir().at(".".as_ref())?;
    match pipeline {
        Some(path) if !path.is_file() => Err(Error::invalid(
            format!("no pipeline `{}`", path.display()),
            "give the path of its YAML file",
        )),
        Some(path) => History::of(store, path),
        None => History::latest_in(store, &here)?.ok_or_else(|| {
            Error::invalid("no pipeline has run in this folder", "name the pipeline's file")
        }),
    }
}

pub fn runs(
    cache: &CacheArgument,
    pipeline: Option<&Path>,
    limit: usize,
    json: bool,
) -> Result<()> {
    let store = cache.open(Access::Shared)?;
    let history = history(&store, pipeline)?;
    let numbers = history.numbers()?;
    let latest = numbers[numbers.len().saturating_sub(limit)..].iter();
    let runs =
        latest.filter_map(|&number| history.run(number).transpose()).collect::<Result<Vec<_>>>()?;
    if json {
        return print(serde_json::json!({"runs": runs}));
    }
    let row = |run: &RunLog| {
        let settings: Vec<String> = run
            .settings
            .iter()
            .map(|setting| format!("{}={}", setting.name, setting.value))
            .collect();
        vec![
            run.number.to_string(),
            run.started
                .to_zoned_datetime(jiff::tz::TimeZone::system())
                .strftime("%F %T")
                .to_string(),
            format!("{:.2}", run.seconds),
            format!("{:?}", run.ending).to_lowercase(),
            tally(&run.tasks),
            devices(run),
            settings.join(" "),
            f1_scores(run),
        ]
    };
    let header = ["run", "started", "seconds", "ending", "tasks", "device", "set", "f1"];
    print(format!(
        "{}\n{}",
        history.pipeline.display(),
        aligned(&header, runs.iter().map(row).collect())
    ))
}

fn devices(run: &RunLog) -> String {
    run.tasks
        .iter()
        .filter_map(|task| task.device.as_deref())
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect::<Vec<_>>()
        .join(", ")
}

fn f1_scores(run: &RunLog) -> String {
    let scores = |table: &Preview| {
        let column = table.columns.iter().position(|name| name == termflow_api::schema::F1.name)?;
        Some(table.rows.iter().map(|row| row[column].as_str()).collect::<Vec<_>>().join(" "))
    };
    run.results.values().filter_map(scores).collect::<Vec<_>>().join(" | ")
}

pub fn diff(cache: &CacheArgument, words: &[String]) -> Result<()> {
    let store = cache.open(Access::Shared)?;
    let (pipeline, numbers) = words.split_at(words.len().saturating_sub(2));
    let history = history(&store, pipeline.first().map(Path::new))?;
    let load = |word: &String| {
        let run = word.parse().ok().map(|number| history.run(number)).transpose()?.flatten();
        run.ok_or_else(|| {
            Error::invalid(format!("no run `{word}`"), "`termflow runs` lists their numbers")
        })
    };
    let (a, b) = (load(&numbers[0])?, load(&numbers[1])?);

    let mut rows = Vec::new();
    let mut compare = |kind: &str, name: &str, a: Option<String>, b: Option<String>| {
        if a != b {
            let [a, b] = [a, b].map(|value| {
                value.filter(|value| !value.is_empty()).unwrap_or_else(|| "none".to_owned())
            });
            rows.push(vec![kind.to_owned(), name.to_owned(), format!("{a} -> {b}")]);
        }
    };
    compare("run", "seconds", Some(format!("{:.2}", a.seconds)), Some(format!("{:.2}", b.seconds)));
    compare("run", "device", Some(devices(&a)), Some(devices(&b)));
    for name in a.parameters.keys().chain(b.parameters.keys()).collect::<IndexSet<_>>() {
        compare(
            "parameter",
            name,
            a.parameters.get(name).map(text_of),
            b.parameters.get(name).map(text_of),
        );
    }
    let [cells_a, cells_b] = [&a, &b].map(cells);
    for name in cells_a.keys().chain(cells_b.keys()).collect::<IndexSet<_>>() {
        compare("result", name, cells_a.get(name).cloned(), cells_b.get(name).cloned());
    }

    let [tasks_a, tasks_b] = [&a, &b]
        .map(|run| run.tasks.iter().map(|task| (&task.id, task)).collect::<HashMap<_, _>>());
    for id in a.tasks.iter().chain(&b.tasks).map(|task| &task.id).collect::<IndexSet<_>>() {
        let state = |task: Option<&&TaskLog>| {
            task.map_or("absent".to_owned(), |task| task.status.to_string())
        };
        let (old, new) = (tasks_a.get(id), tasks_b.get(id));
        let change = match (old.and_then(|task| task.key), new.and_then(|task| task.key)) {
            (Some(old), Some(new)) if old != new => between_keys(&store, old, new)?,
            (old_key, new_key) if old_key != new_key => format!("{} -> {}", state(old), state(new)),
            _ => continue,
        };
        rows.push(vec!["task".to_owned(), id.clone(), change]);
    }
    print(aligned(
        &["kind".to_owned(), "name".to_owned(), format!("run {} -> run {}", a.number, b.number)],
        rows,
    ))
}

/// The numbers in a run's small tables, each named by its file, the text in its row, and its column.
fn cells(run: &RunLog) -> indexmap::IndexMap<String, String> {
    let mut cells = indexmap::IndexMap::new();
    for (path, table) in &run.results {
        let is_number = |cell: &&String| cell.parse::<f64>().is_ok();
        let label = |row: &Vec<String>| {
            row.iter()
                .filter(|cell| !cell.is_empty() && !is_number(cell))
                .cloned()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let distinct =
            table.rows.iter().map(label).collect::<BTreeSet<_>>().len() == table.rows.len();
        for (number, row) in table.rows.iter().enumerate() {
            let label =
                if distinct { label(row) } else { format!("row {} {}", number + 1, label(row)) };
            for (cell, column) in row.iter().zip(&table.columns).filter(|(cell, _)| is_number(cell))
            {
                cells.insert(
                    [path, label.trim(), column]
                        .iter()
                        .filter(|part| !part.is_empty())
                        .copied()
                        .collect::<Vec<_>>()
                        .join(": "),
                    cell.clone(),
                );
            }
        }
    }
    cells
}

pub fn accept(
    cache: &CacheArgument,
    pipeline: Option<&Path>,
    stage: &str,
    settings: Vec<Setting>,
) -> Result<()> {
    let store = cache.open(Access::Shared)?;
    let history = history(&store, pipeline)?;
    let settings = match history.last_run()? {
        Some(last) if settings.is_empty() && !last.settings.is_empty() => {
            let shown = last
                .settings
                .iter()
                .map(|setting| format!(" --set {}={}", setting.name, setting.value));
            run::say(format!("as in the last run:{}", shown.collect::<String>()));
            // Paths in those settings start there.
            std::env::set_current_dir(&last.folder).at(&last.folder)?;
            last.settings
        }
        _ => settings,
    };
    let arguments = PipelineArguments { pipeline: history.pipeline, settings };
    let plan = arguments.load()?;
    let tasks = plan.named(stage)?;
    let options =
        options(&plan, &arguments, Mode::Accept(tasks.iter().copied().collect()), Some(&tasks));
    let report = run::run(store, plan, options)?;

    let logs: Vec<&TaskLog> =
        tasks.iter().filter_map(|&task| Some(&report.outcomes[task].as_ref()?.log)).collect();
    let rows =
        logs.iter().map(|task| vec![task.id.clone(), task.status.to_string(), task.reason.clone()]);
    print(aligned(&["task", "status", "change"], rows.collect()))?;
    match logs.iter().find(|task| !matches!(task.status, Status::Accepted | Status::Cached)) {
        None if report.log.ending != Ending::Failed => Ok(()),
        left => Err(Diagnostic::input(format!("`{}` has no result to keep yet", left.map_or(stage, |task| &task.id)))
            .hint("it must have run before, and the stages that it reads must be up to date: run or accept those first")
            .into()),
    }
}
