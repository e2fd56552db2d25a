//! Which tasks of a stage an input reads, and which axes they bring.

use std::{collections::HashMap, ops::Range, rc::Rc};

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value};

use super::{
    Axis, Member, Origin, Task, TaskIndex,
    axes::{self, check_task_count, key_of, keys},
    fault::{Checked, Fault, Under},
    links::Upstream,
};

/// A planned stage, as one file's input names it.
pub struct Stage<'a> {
    pub name: String,
    pub output: Option<String>,
    /// The whole plan's, of which `range` are its own.
    pub tasks: &'a [Task],
    pub range: Range<TaskIndex>,
    /// How many of its axes, the first ones, belong to the file's includers and are hidden from it.
    pub hidden: usize,
}

/// A task in the making: its axes so far, and for each link to a stage the tasks that it may read.
#[derive(Clone)]
pub struct Combination {
    pub axes: Vec<Axis>,
    pub groups: Vec<Group>,
}

/// Tasks of one stage that differ only in axes that the input removes.
pub type Group = Rc<[TaskIndex]>;

/// Joins combinations with the tasks upstream of them: axes of one name must agree, others multiply.
#[derive(Default)]
pub struct Joiner {
    /// By a stage's first task, the axes that are kept, and those of them that are shared.
    indexes: HashMap<(TaskIndex, Vec<String>, Vec<String>), Index>,
}

/// By the keys of the shared axes: each group, with the further axes that it brings.
type Index = HashMap<Vec<String>, Vec<(Vec<Axis>, Group)>>;

impl Joiner {
    pub fn join(
        &mut self,
        combinations: Vec<Combination>,
        upstream: &Upstream,
        stage: &Stage,
    ) -> Checked<Vec<Combination>> {
        let Some(known) = combinations.first().filter(|_| !stage.range.is_empty()) else {
            return Ok(Vec::new());
        };
        stage.check_axes(upstream.listed()).under("gather")?;
        stage.check_axes(&upstream.picked).under("at")?;
        stage.check_axes(upstream.over()).under("over").under("best")?;
        let names = stage.axis_names().enumerate();
        let kept = names.filter(|(at, name)| *at < stage.hidden || upstream.keeps(name));
        let kept: Vec<String> = kept.map(|(_, name)| name.clone()).collect();
        let shared: Vec<String> =
            kept.iter().filter(|name| axes::find(&known.axes, name).is_some()).cloned().collect();
        let index = self.index(stage, kept, shared.clone());

        let mut joined = Vec::new();
        for combination in combinations {
            let matches =
                index.get(&keys(&combination.axes, &shared)).map_or(&[][..], Vec::as_slice);
            check_task_count(joined.len() + matches.len())?;
            // `repeat_n` moves the last copy, so a stage with many inputs is not cloned for each.
            for (mut extended, (axes, group)) in
                std::iter::repeat_n(combination, matches.len()).zip(matches)
            {
                extended.axes.extend(axes.iter().cloned());
                extended.groups.push(group.clone());
                joined.push(extended);
            }
        }
        Ok(joined)
    }

    /// The tasks of `stage` that have these values.
    pub fn agreeing(&mut self, stage: &Stage, axes: &[Axis]) -> &[TaskIndex] {
        let names: Vec<String> = axes.iter().map(|axis| axis.name.clone()).collect();
        let values = keys(axes, &names);
        let groups = self.index(stage, names.clone(), names).get(&values);
        groups.and_then(|groups| groups.first()).map_or(&[], |(_, group)| group)
    }

    fn index(&mut self, stage: &Stage, kept: Vec<String>, shared: Vec<String>) -> &Index {
        let entry = self.indexes.entry((stage.range.start, kept, shared));
        entry.or_insert_with_key(|(_, kept, shared)| {
            let mut groups: IndexMap<Vec<String>, Vec<TaskIndex>> = IndexMap::new();
            for task in stage.range.clone() {
                groups.entry(keys(&stage.tasks[task].axes, kept)).or_default().push(task);
            }
            let mut index = Index::new();
            for group in groups.into_values() {
                let axes = &stage.tasks[group[0]].axes;
                let is_new =
                    |axis: &&Axis| kept.contains(&axis.name) && !shared.contains(&axis.name);
                let brought = axes.iter().filter(is_new).cloned().collect();
                index.entry(keys(axes, shared)).or_default().push((brought, group.into()));
            }
            index
        })
    }
}

impl Stage<'_> {
    pub fn axis_names(&self) -> impl Iterator<Item = &String> {
        let first = self.tasks[self.range.clone()].first();
        first.into_iter().flat_map(|task| &task.axes).map(|axis| &axis.name)
    }

    pub fn check_axes(&self, asked: &[String]) -> Checked<()> {
        let known = || self.axis_names().skip(self.hidden);
        match asked.iter().find(|axis| known().all(|name| name != *axis)) {
            Some(axis) => {
                Err(Fault::unknown(&format!("axis of `{}` named", self.name), axis, known()))
            }
            None => Ok(()),
        }
    }

    /// The tasks of `group` that have the values in `at` for the axes `picked`.
    pub fn pick(
        &self,
        group: &Group,
        picked: &[String],
        at: &Map<String, Value>,
    ) -> Checked<Vec<TaskIndex>> {
        let mut tasks = group.to_vec();
        for name in picked {
            let wanted = key_of(at.get(name).unwrap_or(&Value::Null));
            let label = |task: &TaskIndex| {
                keys(&self.tasks[*task].axes, std::slice::from_ref(name)).concat()
            };
            if !tasks.iter().any(|task| label(task) == wanted) {
                let values: IndexSet<String> = tasks.iter().map(label).collect();
                let what = format!("`{name}` of `{}` that is", self.name);
                return Err(Fault::unknown(&what, &wanted, values).under(name).under("at"));
            }
            tasks.retain(|task| label(task) == wanted);
        }
        Ok(tasks)
    }

    /// The position of the output that is meant, among those of `task`.
    pub fn output_of(&self, task: TaskIndex) -> Checked<usize> {
        let outputs = &self.tasks[task].outputs;
        let is_meant = |name: &String| self.output.as_ref().is_none_or(|meant| meant == name);
        outputs.iter().position(|output| is_meant(&output.name)).ok_or_else(|| match &self.output {
            Some(name) => Fault::unknown(
                &format!("output of `{}` named", self.name),
                name,
                outputs.iter().map(|output| &output.name),
            ),
            None => Fault::new(
                format!("`{}` has no outputs", self.name),
                "give it `outputs: {name: file}`",
            ),
        })
    }

    /// Those axes of `task` that the file can see and `wanted` takes.
    pub fn axes_of(&self, task: TaskIndex, wanted: impl Fn(&String) -> bool) -> Vec<Axis> {
        let axes = self.tasks[task].axes.iter().skip(self.hidden);
        axes.filter(|axis| wanted(&axis.name)).cloned().collect()
    }

    /// `tasks`, each labelled with its axes that are `folded`.
    pub fn members(
        &self,
        tasks: &[TaskIndex],
        folded: impl Fn(&String) -> bool,
    ) -> Checked<Vec<Member>> {
        let member = |&task: &TaskIndex| {
            let origin = Origin::Output { task, output: self.output_of(task)? };
            Ok(Member { origin, axes: self.axes_of(task, &folded) })
        };
        tasks.iter().map(member).collect()
    }
}
