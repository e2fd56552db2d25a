//! What a planned task reads.

use std::sync::Arc;

use termflow_api::InputKind;
use termflow_table::{ColumnType, sql::Predicate};

use super::{Axis, Shape, TaskIndex, axes::label_type};

#[derive(Clone)]
pub struct Input {
    pub port: String,
    pub parts: Vec<Part>,
    pub shape: Shape,
    /// What a built-in stage declares; `None` takes everything.
    pub kind: Option<InputKind>,
    /// Further columns that the stage takes where the table has them.
    pub if_present: &'static [&'static str],
    /// The task runs on chunks of this input's documents.
    pub per_document: bool,
}

/// One item of an input's list. Its members are chosen, gathered, filtered, and then projected.
#[derive(Clone, Default)]
pub struct Part {
    pub members: Vec<Member>,
    pub choice: Option<Arc<Choice>>,
    /// The gathered axes, as the columns that they become.
    pub folded: Vec<(String, ColumnType)>,
    /// Each member stands for one row, which holds nothing but its axes.
    pub axes_only: bool,
    /// Instead of members: the parts of an included file's input, whose union this one narrows.
    pub passed: Vec<Part>,
    pub filter: Option<Arc<Predicate>>,
    pub columns: Option<Vec<String>>,
}

#[derive(Clone)]
pub struct Member {
    pub origin: Origin,
    /// Its values of the gathered axes.
    pub axes: Vec<Axis>,
}

#[derive(Clone, Copy)]
pub enum Origin {
    Source(usize),
    Output { task: TaskIndex, output: usize },
}

/// A `best`, which keeps one member for each of its contests.
pub struct Choice {
    /// As it is written: `dev_scores.f1`.
    pub by: String,
    /// All scores that count, with their axes and the `where` on them.
    pub scores: Part,
    pub column: String,
    pub lowest: bool,
    pub contests: Vec<Contest>,
}

pub struct Contest {
    /// The stage that is read, with the axes that this choice holds for: `tagged[lang=en]`.
    pub name: String,
    /// The first wins a tie.
    pub candidates: Vec<Candidate>,
}

pub struct Candidate {
    /// `lr=0.1`
    pub values: String,
    /// Among the part's members.
    pub member: usize,
    /// Among the members of the scores.
    pub scores: Vec<usize>,
}

impl Input {
    pub fn new(port: &str, parts: Vec<Part>, shape: Shape) -> Self {
        Self {
            port: port.to_owned(),
            parts,
            shape,
            kind: None,
            if_present: &[],
            per_document: false,
        }
    }
}

impl Part {
    pub fn of(members: Vec<Member>) -> Self {
        let axes = members.first().map_or(&[][..], |first| &first.axes).iter().enumerate();
        let column = |(at, axis): (usize, &Axis)| {
            (axis.name.clone(), label_type(members.iter().map(|member| &member.axes[at].label)))
        };
        Self { folded: axes.map(column).collect(), members, ..Self::default() }
    }

    /// All that it reads: its members, then the scores that choose among them, or else what is passed.
    pub fn origins(&self) -> Box<dyn Iterator<Item = Origin> + '_> {
        let others = self.choice.iter().map(|choice| &choice.scores).chain(&self.passed);
        Box::new(
            self.members.iter().map(|member| member.origin).chain(others.flat_map(Self::origins)),
        )
    }

    /// How many members are left once `best` has chosen.
    pub fn results(&self) -> usize {
        self.choice.as_ref().map_or(self.members.len(), |choice| choice.contests.len())
    }
}
