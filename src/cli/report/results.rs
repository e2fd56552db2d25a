//! The cached tables and images that a report shows.

use std::collections::{BTreeSet, HashMap, HashSet, hash_map::Entry};

use termflow_api::{Table, schema::EDGES};
use termflow_cache::Digest;
use termflow_report::{CORPUS_COLUMNS, Dataset, Kind, Picture, is_repeat};

use crate::{
    artifact::{Artifact, StoredTable},
    error::{Error, Result},
    pipeline::{Action, Origin, Task, TaskIndex, describe},
    run::Report,
};

/// Of one stage, for tables that are shown task by task.
const MAX_TASKS: usize = 6;
const MAX_CORPORA: usize = 12;
const MAX_IMAGE_BYTES: u64 = 4 << 20;

/// The outputs that these tasks read.
fn read_by<'a>(tasks: impl Iterator<Item = &'a Task>) -> HashSet<(TaskIndex, usize)> {
    let output = |origin| match origin {
        Origin::Output { task, output } => Some((task, output)),
        Origin::Source(_) => None,
    };
    tasks.flat_map(Task::origins).filter_map(output).collect()
}

fn artifacts(cached: &Report, task: TaskIndex) -> &[Artifact] {
    cached.outcomes[task]
        .as_ref()
        .and_then(|outcome| outcome.outputs.as_deref())
        .unwrap_or_default()
}

pub fn datasets(cached: &Report) -> Result<Vec<Dataset>> {
    let plan = &cached.engine.plan;
    let is_report =
        |task: &Task| matches!(&task.action, Action::Builtin(it) if it.kind.name == "report");
    let exported = read_by(plan.tasks.iter().filter(|task| task.is_export() || is_report(task)));
    let feeding: HashSet<TaskIndex> = plan.tasks.iter().flat_map(Task::upstream).collect();
    let mut loader = Loader { cached, loaded: HashMap::new() };
    let mut datasets = Vec::new();
    for (stage, range) in &plan.stages {
        let outputs = plan.tasks[range.clone()].first().map_or(&[][..], |task| &task.outputs);
        for (at, output) in outputs.iter().enumerate() {
            let table = |task| Some((task, artifacts(cached, task).get(at)?.table().ok()?));
            let tables: Vec<_> = range.clone().filter_map(table).collect();
            let is_result = range.clone().any(|task| exported.contains(&(task, at)))
                || range.clone().all(|task| !feeding.contains(&task));
            let suffix = if at > 0 { format!(".{}", output.name) } else { String::new() };
            for dataset in loader.output(stage, at, &tables, range.len())? {
                let name = format!("{}{suffix}", dataset.name);
                datasets.push(Dataset { name, is_result, ..dataset });
            }
        }
    }
    Ok(datasets)
}

struct Loader<'a> {
    cached: &'a Report,
    /// By fingerprint, since many tasks share a corpus.
    loaded: HashMap<Digest, Table>,
}

impl Loader<'_> {
    /// One output of a stage of `planned` tasks: gathered if it is small, else that of a few tasks.
    fn output(
        &mut self,
        stage: &str,
        output: usize,
        tables: &[(TaskIndex, &StoredTable)],
        planned: usize,
    ) -> Result<Vec<Dataset>> {
        let plan = &self.cached.engine.plan;
        let Some(&(first, table)) = tables.first() else { return Ok(Vec::new()) };
        let kind = Kind::of(&table.fields());
        if kind == Kind::Corpus {
            return Ok(Vec::new());
        }
        let rows: usize = tables.iter().map(|(_, table)| table.rows).sum();
        if !kind.has_context() && rows <= Dataset::MAX_ROWS {
            let tasks: Vec<TaskIndex> = tables.iter().map(|&(task, _)| task).collect();
            match self.cached.gathered(&tasks, output) {
                // Tables that disagree with their axes, or with each other, are shown one by one.
                Err(Error::Failed(_) | Error::Invalid(_)) => (),
                gathered => {
                    let note =
                        format!("only {} of its {planned} tasks are up to date", tasks.len());
                    return Ok(vec![Dataset {
                        axes: plan.tasks[first].axes.iter().map(|axis| axis.name.clone()).collect(),
                        note: (tasks.len() < planned).then_some(note),
                        ..Dataset::new(stage, self.load(&gathered?)?)
                    }]);
                }
            }
        }

        // One repeat of each experiment.
        let mut seen = HashSet::new();
        let is_new = |&&(task, _): &&(TaskIndex, &StoredTable)| {
            let axes = plan.tasks[task].axes.iter();
            let settings = axes.filter(|axis| !is_repeat(&axis.name, &axis.label_text));
            seen.insert(settings.map(|axis| &axis.label_text).collect::<Vec<_>>())
        };
        let chosen: Vec<_> = tables.iter().filter(is_new).take(MAX_TASKS).collect();
        let note =
            (chosen.len() < planned).then(|| format!("{} of {planned} tasks shown", chosen.len()));
        let dataset = |&&(task, table): &&(TaskIndex, &StoredTable)| {
            Ok(Dataset {
                rows: table.rows,
                corpora: self.corpora(task, kind)?,
                note: note.clone(),
                ..Dataset::new(&plan.tasks[task].id, self.load(table)?)
            })
        };
        chosen.iter().map(dataset).collect()
    }

    /// The nearest text, among the task's own outputs and then those further and further upstream.
    fn corpora(&mut self, task: TaskIndex, kind: Kind) -> Result<Vec<Table>> {
        let cached = self.cached;
        let serves = |table: &&StoredTable| {
            let is_parsed = table.column(EDGES.name).is_some();
            Kind::of(&table.fields()).is_corpus() && (is_parsed || kind != Kind::Pairs)
        };
        let mut level =
            BTreeSet::from_iter((kind.has_context() && !kind.is_corpus()).then_some(task));
        while !level.is_empty() {
            let outputs = level.iter().flat_map(|&task| artifacts(cached, task));
            let mut found: Vec<StoredTable> = Vec::new();
            for corpus in outputs.filter_map(|artifact| artifact.table().ok()).filter(serves) {
                // Without labels, the predictions of many models are one and the same text.
                let corpus = corpus.project(CORPUS_COLUMNS);
                if found.len() < MAX_CORPORA
                    && found.iter().all(|it| it.fingerprint() != corpus.fingerprint())
                {
                    found.push(corpus);
                }
            }
            if !found.is_empty() {
                return found.iter().map(|corpus| self.load(corpus)).collect();
            }
            level =
                level.iter().flat_map(|&task| cached.engine.plan.tasks[task].upstream()).collect();
        }
        Ok(Vec::new())
    }

    /// A corpus whole, and of any other table as much as a page lists.
    fn load(&mut self, table: &StoredTable) -> Result<Table> {
        let most =
            if Kind::of(&table.fields()).is_corpus() { table.rows } else { Dataset::MAX_ROWS };
        Ok(match self.loaded.entry(Digest::of_json(&table.fingerprint())?) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new
                .insert(table.reader(&self.cached.engine.store).take(table.rows.min(most))?)
                .clone(),
        })
    }
}

/// What `plot` stages drew, and the files of other stages that are exported as SVG.
pub fn pictures(cached: &Report) -> Result<Vec<Picture>> {
    let (plan, mut pictures) = (&cached.engine.plan, Vec::new());
    let exports_svg = |task: &&Task| matches!(&task.action, Action::Export(path) if path.extension().is_some_and(|it| it == "svg"));
    let exported = read_by(plan.tasks.iter().filter(exports_svg));
    for (index, task) in plan.tasks.iter().enumerate() {
        let is_plot = matches!(&task.action, Action::Builtin(it) if it.kind.name == "plot");
        for (output, artifact) in artifacts(cached, index).iter().enumerate() {
            if (is_plot || exported.contains(&(index, output)))
                && let Some(file) = artifact.tree().ok().and_then(|tree| tree.as_file())
                && file.object.size <= MAX_IMAGE_BYTES
            {
                pictures.push(Picture {
                    stage: task.stage().to_owned(),
                    name: describe(&task.axes),
                    svg: String::from_utf8_lossy(&cached.engine.store.read(file.object)?)
                        .into_owned(),
                    is_plot,
                });
            }
        }
    }
    Ok(pictures)
}
