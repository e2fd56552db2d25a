//! Optional inputs that a pipeline leaves out, and that follow from its graph. They tell a stage
//! about what has no rows: a gathered list that is empty, or a group that a filter emptied.

use std::sync::Arc;

use termflow_api::{Implied, InputKind, InputPort, Signature};

use super::{Action, Input, Origin, Part, Shape, Task, shapes};

pub fn inputs(signature: &Signature, given: &[Input], tasks: &[Task]) -> Vec<Input> {
    let implied = |port: &InputPort| {
        let input = match port.implied.filter(|_| named(given, port.name).is_none())? {
            Implied::Gathered(of) => gathered(named(given, of)?)?,
            Implied::Unfiltered(of) => {
                unfiltered(named(given, of)?, tasks, of).skip(1).last()?.clone()
            }
            Implied::MadeFrom(of) => named(
                &maker(unfiltered(named(given, of)?, tasks, of).last()?, tasks)?.inputs,
                port.name,
            )?
            .clone(),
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

/// An input, and then the same port of each stage that it came through. A `where` or a query may
/// leave rows out on purpose, so the trail ends there.
fn unfiltered<'a>(
    input: &'a Input,
    tasks: &'a [Task],
    port: &'a str,
) -> impl Iterator<Item = &'a Input> {
    std::iter::successors(Some(input), move |input| named(&maker(input, tasks)?.inputs, port))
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
