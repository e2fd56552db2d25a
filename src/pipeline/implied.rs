//! Optional inputs that a pipeline leaves out, and that follow from its graph. They tell a stage
//! about what has no rows: a gathered list that is empty, or a group that a filter emptied.

use std::sync::Arc;

use termflow_api::{
    Implied, InputKind, InputPort, Signature,
    schema::{DOC, SPLIT},
};

use super::{Action, Input, Origin, Part, Shape, Task, shapes};

pub fn inputs(signature: &Signature, given: &[Input], tasks: &[Task]) -> Vec<Input> {
    let implied = |port: &InputPort| {
        let input = match port.implied.filter(|_| named(given, port.name).is_none())? {
            Implied::Gathered(of) => gathered(named(given, of)?)?,
            Implied::Unfiltered(of) => trail(named(given, of)?, tasks, of).skip(1).last()?,
            Implied::MadeFrom(of) => {
                let first = trail(named(given, of)?, tasks, of).last()?;
                named(&maker(&first, tasks)?.inputs, port.name)?.clone()
            }
            Implied::NarrowedLike(like, of) => {
                narrowed(named(given, of)?, trail(named(given, like)?, tasks, like), &port.kind)?
            }
        };
        // Where only running tells the table's columns, the stage that read it vouches for some.
        let known = match (&input.shape, &input.kind) {
            (Shape::Table(None), Some(InputKind::Table(read) | InputKind::WholeTable(read))) => {
                &Shape::Table(Some(read.clone().into()))
            }
            (shape, _) => shape,
        };
        shapes::check_port(&port.kind, known)
            .is_ok()
            .then(|| Input::new(port.name, input.parts, input.shape))
    };
    signature.inputs.iter().filter_map(implied).collect()
}

fn named<'a>(inputs: &'a [Input], port: &str) -> Option<&'a Input> {
    inputs.iter().find(|input| input.port == port)
}

/// The built-in stage's task whose output an input is, with all of its rows.
fn maker<'a>(input: &Input, tasks: &'a [Task]) -> Option<&'a Task> {
    let [Part { members, filter: None, choice: None, .. }] = input.parts.as_slice() else {
        return None;
    };
    let [Origin::Output { task, .. }] =
        members.iter().map(|member| member.origin).collect::<Vec<_>>()[..]
    else {
        return None;
    };
    Some(&tasks[task])
        .filter(|task| matches!(&task.action, Action::Builtin(builtin) if builtin.query.is_none()))
}

/// An input, and then what it was before each `where` and each stage that it came through. It ends
/// at a query, and at a `where` that picks texts or runs: their groups may be left out on purpose.
fn trail(input: &Input, tasks: &[Task], port: &str) -> impl Iterator<Item = Input> {
    std::iter::successors(Some(input.clone()), move |input| match input.parts.as_slice() {
        [part @ Part { filter: Some(filter), .. }] => {
            let axes = part.folded.iter().map(|(name, _)| name.as_str());
            let picks = axes.chain([DOC.name, SPLIT.name]).any(|column| filter.reads(column));
            let parts = vec![Part { filter: None, ..part.clone() }];
            (!picks).then(|| Input { parts, ..input.clone() })
        }
        _ => named(&maker(input, tasks)?.inputs, port).cloned(),
    })
}

/// `None` if no `where` on the trail is about the port's columns.
fn narrowed(input: &Input, trail: impl Iterator<Item = Input>, port: &InputKind) -> Option<Input> {
    let InputKind::Table(columns) = port else { return None };
    let about = |step: Input| match step.parts.as_slice() {
        [Part { filter: Some(filter), .. }] => filter.about(&columns.clone().into()),
        _ => None,
    };
    let mut filters = trail.filter_map(about).peekable();
    filters.peek()?;
    let parts = filters.fold(input.parts.clone(), |passed, filter| {
        vec![Part { passed, filter: Some(Arc::new(filter)), ..Part::default() }]
    });
    Some(Input { parts, ..input.clone() })
}

fn gathered(input: &Input) -> Option<Input> {
    let axes_of = |part: &Part| {
        let mut part = part.clone();
        // An included file's input that is only narrowed has no axes of its own.
        if part.folded.is_empty() {
            return None;
        }
        let fields = part.folded.iter().map(|(name, kind)| Arc::new(kind.field(name))).collect();
        // A `where` on the axes chooses among the results, and one on other columns among their rows.
        let reads_axes = part
            .filter
            .as_ref()
            .is_some_and(|filter| part.folded.iter().any(|(name, _)| filter.reads(name)));
        part.filter = part.filter.filter(|_| reads_axes);
        if part.filter.as_ref().is_some_and(|filter| filter.check(&fields).is_err()) {
            return None;
        }
        Some((Part { axes_only: true, columns: None, ..part }, Shape::Table(Some(fields))))
    };
    let (parts, shapes): (Vec<Part>, Vec<Shape>) =
        input.parts.iter().map(axes_of).collect::<Option<_>>()?;
    let shape = shapes.first().filter(|first| shapes.iter().all(|shape| shape == *first))?;
    Some(Input::new(&input.port, parts, shape.clone()))
}
