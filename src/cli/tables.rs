//! `show` and `sql`. They print only results that are up to date, and compute none.

use std::{
    collections::BTreeMap,
    io::{self, BufWriter, Write},
};

use termflow_api::{Fields, Table, suggest};
use termflow_cache::Access;
use termflow_table::{sql::Query, write_table};

use super::{
    arguments::{CacheArgument, PipelineArguments, RowArguments},
    output::{Stream, aligned, output_error, previewed, print},
};
use crate::{
    artifact::Preview,
    error::{Error, Result},
    pipeline::{Plan, Shape, TaskIndex},
    run::{self, Mode, Report, say},
};

const DEFAULT_ROWS: usize = 40;

/// One output of some tasks of a stage.
struct Target {
    tasks: Vec<TaskIndex>,
    output: usize,
    is_table: bool,
}

fn target(plan: &Plan, name: &str) -> Result<Target> {
    let is_whole = name.ends_with(']') || plan.stages.contains_key(name);
    let (stage, output) = match name.rsplit_once('.').filter(|_| !is_whole) {
        Some((stage, output)) => (stage, Some(output)),
        None => (name, None),
    };
    let tasks = plan.named(stage)?;
    let outputs = tasks.first().map_or(&[][..], |&task| &plan.tasks[task].outputs);
    let found = outputs
        .iter()
        .position(|known| output.is_none_or(|name| name == known.name))
        .ok_or_else(|| {
            Error::invalid(
                format!("`{name}` is no output"),
                suggest(output.unwrap_or_default(), outputs.iter().map(|known| &known.name)),
            )
        })?;
    Ok(Target { tasks, output: found, is_table: outputs[found].shape != Shape::Files })
}

fn look_up(
    cache: &CacheArgument,
    arguments: &PipelineArguments,
    plan: Plan,
    tasks: &[TaskIndex],
) -> Result<Report> {
    let options = super::run::options(&plan, arguments, Mode::Plan, Some(tasks));
    run::run(cache.open(Access::Shared)?, plan, options)
}

pub fn show(
    cache: &CacheArgument,
    arguments: &PipelineArguments,
    name: &str,
    rows: &RowArguments,
) -> Result<()> {
    let plan = arguments.load()?;
    let target = target(&plan, name)?;
    let report = look_up(cache, arguments, plan, &target.tasks)?;
    let store = &report.engine.store;
    if target.is_table {
        let table = report.gathered(&target.tasks, target.output)?;
        return print_rows(&table.fields(), table.rows, table.batches(store), rows);
    }
    let mut listing = Vec::new();
    for &task in &target.tasks {
        let tree = report.output(task, target.output)?.tree()?;
        if let Some(file) = tree.as_file().filter(|_| target.tasks.len() == 1) {
            return io::stdout().write_all(&store.read(file.object)?).map_err(output_error);
        }
        let id = &report.engine.plan.tasks[task].id;
        listing.extend(
            tree.files
                .iter()
                .map(|file| vec![id.clone(), file.name.clone(), file.object.size.to_string()]),
        );
    }
    print(aligned(&["task", "file", "bytes"], listing))
}

pub fn sql(
    cache: &CacheArgument,
    arguments: &PipelineArguments,
    text: &str,
    rows: &RowArguments,
) -> Result<()> {
    let (plan, query) = (arguments.load()?, Query::parse(&text.into()).map_err(Error::Invalid)?);
    let targets =
        query.tables().map(|name| Ok((name, target(&plan, name)?))).collect::<Result<Vec<_>>>()?;
    if let Some((name, _)) = targets.iter().find(|(_, target)| !target.is_table) {
        return Err(Error::invalid(
            format!("`{name}` is files, not a table"),
            "name another output: `stage.output`",
        ));
    }
    let tasks: Vec<TaskIndex> =
        targets.iter().flat_map(|(_, target)| target.tasks.clone()).collect();
    let report = look_up(cache, arguments, plan, &tasks)?;
    let mut tables = BTreeMap::new();
    for (name, target) in targets {
        tables.insert(
            name.clone(),
            report.gathered(&target.tasks, target.output)?.load(&report.engine.store)?,
        );
    }
    let result = query.run(&tables).map_err(Error::Invalid)?;
    print_rows(result.fields(), result.rows(), [Ok(result.clone())].into_iter(), rows)
}

fn print_rows(
    fields: &Fields,
    total: usize,
    mut batches: impl Iterator<Item = Result<Table>>,
    rows: &RowArguments,
) -> Result<()> {
    let mut left = rows.limit.unwrap_or(if rows.format.is_some() { total } else { DEFAULT_ROWS });
    let batches = std::iter::from_fn(|| {
        let batch = (left > 0).then(|| batches.next())??;
        Some(batch.map(|batch| {
            let taken = left.min(batch.rows());
            left -= taken;
            Table::from(batch.batch().slice(0, taken))
        }))
    });
    if let Some(format) = rows.format {
        let mut stream = Stream::default();
        let written = write_table(format, fields, batches, BufWriter::new(&mut stream));
        return if stream.closed { Err(Error::ClosedOutput) } else { written };
    }
    let shown = Table::concat(
        &[Ok(Table::empty(fields.clone()))]
            .into_iter()
            .chain(batches)
            .collect::<Result<Vec<_>>>()?,
    )?;
    print(previewed(&Preview::of(&shown)?))?;
    if shown.rows() < total {
        say(format!("{} of {total} rows; --limit or --format prints more", shown.rows()));
    }
    Ok(())
}
