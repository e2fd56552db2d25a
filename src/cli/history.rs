//! `runs`, `diff` and `accept`.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
};

use indexmap::IndexSet;
use termflow_cache::{Access, Store};

use super::{
    arguments::{CacheArgument, PipelineArguments},
    compared_rows::changes,
    output::{aligned, print},
    run::{options, tally},
};
use crate::{
    artifact::Preview,
    error::{At, Diagnostic, Error, Result, count},
    history::{Ending, History, RunLog, Status, TaskLog},
    pipeline::{Setting, text_of},
    run::{self, Mode, between_keys},
    urls::has_hidden_part,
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
    let ids = a.tasks.iter().chain(&b.tasks).filter_map(|task| task.id.split_once('['));
    let axes = ids
        .flat_map(|(_, axes)| axes.split(','))
        .filter_map(|axis| Some(axis.split_once('=')?.0))
        .collect();
    for path in a.results.keys().chain(b.results.keys()).collect::<BTreeSet<_>>() {
        match [&a, &b].map(|run| run.results.get(path)) {
            [Some(old), Some(new)] => {
                for (place, [old, new]) in changes([old, new], &axes) {
                    compare("result", &format!("{path}: {place}"), old, new);
                }
            }
            tables => {
                let size = |table: Option<&Preview>| {
                    table.map_or("not written, or too large to compare".to_owned(), |table| {
                        count(table.rows.len(), "row")
                    })
                };
                compare("result", path, Some(size(tables[0])), Some(size(tables[1])));
            }
        }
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
            if let Some(Setting { name, .. }) =
                last.settings.iter().find(|setting| has_hidden_part(&setting.value))
            {
                return Err(Error::invalid(
                    format!("the history does not hold the last run's value of `{name}`"),
                    "give `accept` all of that run's --set",
                ));
            }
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
