//! Plans a `best`: which tasks compete, and which scores speak for each.

use indexmap::{IndexMap, IndexSet};
use termflow_table::ColumnType;

use super::{
    Axis, Candidate, Choice, Contest, Part, Shape, TaskIndex,
    axes::{self, describe, task_id},
    fault::{Checked, Fault, Under},
    join::{Joiner, Stage},
    links::Upstream,
    shapes::{self, Predicates},
    spec::BestSpec,
};

/// One task's input with `best`.
pub struct Best<'a> {
    pub spec: BestSpec,
    pub upstream: &'a Upstream,
    pub from: &'a Stage<'a>,
    pub scores: Stage<'a>,
    /// The axes of the task that reads.
    pub reader: &'a [Axis],
}

impl Best<'_> {
    /// The choice among `tasks`, which are the part's members.
    pub fn choice(
        self,
        tasks: &[TaskIndex],
        joiner: &mut Joiner,
        predicates: &mut Predicates,
    ) -> Checked<Choice> {
        if self.scores.range.is_empty() {
            let message = format!("`{}` has no task to choose by", self.scores.name);
            return Err(Fault::new(message, "give this stage the same `if`").under("by"));
        }
        self.scores.check_axes(&self.spec.over).under("by")?;
        self.scores.check_axes(&self.spec.pool).under("pool")?;
        let mut counted = IndexSet::new();
        let contests = self.contests(tasks, joiner, &mut counted).under("by")?;

        let members = self.scores.members(&Vec::from_iter(counted), |_| true).under("by")?;
        let mut scores = Part::of(members);
        let column = self.spec.scores()?.1.to_owned();
        let shape = shapes::gathered(&scores, self.scores.tasks).under("by")?;
        check_column(&shape, &column).under("by")?;
        let BestSpec { by, condition, lowest, .. } = self.spec;
        shapes::narrow(&mut scores, shape, condition, Vec::new(), predicates)?;
        Ok(Choice { by, scores, column, lowest, contests })
    }

    /// One for each combination of the gathered axes. `counted` receives the tasks of the scores.
    fn contests(
        &self,
        tasks: &[TaskIndex],
        joiner: &mut Joiner,
        counted: &mut IndexSet<TaskIndex>,
    ) -> Checked<Vec<Contest>> {
        let mut rivals: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (member, &task) in tasks.iter().enumerate() {
            let gathered = self.from.axes_of(task, |axis| self.upstream.gathers(axis));
            rivals.entry(describe(&gathered)).or_default().push(member);
        }
        let mut contests = Vec::new();
        for members in rivals.into_values() {
            let mut shared = self.compared(tasks[members[0]]);
            shared.retain(|axis| !self.spec.over.contains(&axis.name));
            let name = task_id(&self.from.name, &shared);
            let mut scored: Vec<(Vec<TaskIndex>, usize)> = (members.into_iter())
                .map(|member| {
                    (joiner.agreeing(&self.scores, &self.compared(tasks[member])).to_vec(), member)
                })
                .collect();
            if scored.iter().all(|(scores, _)| scores.is_empty()) {
                let message =
                    format!("`{}` has no task that agrees with `{name}`", self.scores.name);
                return Err(Fault::new(
                    message,
                    "to choose by other values of an axis, put it in `pool`",
                ));
            }
            // By the scores' order, so that all inputs that choose by them break a tie alike.
            scored.sort();
            let candidate = |(scores, member): (Vec<TaskIndex>, usize)| Candidate {
                values: describe(
                    &self.from.axes_of(tasks[member], |axis| self.spec.over.contains(axis)),
                ),
                member,
                scores: scores.into_iter().map(|task| counted.insert_full(task).0).collect(),
            };
            contests
                .push(Contest { name, candidates: scored.into_iter().map(candidate).collect() });
        }
        Ok(contests)
    }

    /// The values that a task of the scores must have to speak for `candidate`.
    fn compared(&self, candidate: TaskIndex) -> Vec<Axis> {
        let own = &self.from.tasks[candidate].axes;
        let names = self.scores.axis_names().filter(|name| !self.spec.pool.contains(name));
        let value = |name: &String| axes::find(own, name).or_else(|| axes::find(self.reader, name));
        names.filter_map(value).cloned().collect()
    }
}

fn check_column(scores: &Shape, column: &str) -> Checked<()> {
    match scores {
        Shape::Files => Err(Fault::new(
            "`by` needs a table, and this is files",
            "name an output: `stage.output.column`",
        )),
        Shape::Table(None) => Ok(()),
        Shape::Table(Some(fields)) => {
            shapes::check_columns(&[ColumnType::Number.field(column)], fields).map_err(
                |mut refusal| {
                    if fields.find(column).is_some() {
                        refusal.hint = Some("choose by a column of numbers".to_owned());
                    }
                    refusal.into()
                },
            )
        }
    }
}
