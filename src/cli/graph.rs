//! `graph`: one node a stage.

use indexmap::IndexSet;

use super::arguments::GraphFormat;
use crate::{
    error::count,
    pipeline::{Action, Plan},
};

pub fn draw(plan: &Plan, format: GraphFormat) -> String {
    let mut nodes = Vec::new();
    let mut edges = IndexSet::new();
    for (index, (name, range)) in plan.stages.iter().enumerate() {
        let tasks = &plan.tasks[range.clone()];
        let kind = tasks.first().map(|task| {
            if let Action::Builtin(builtin) = &task.action { builtin.kind.name } else { "run" }
        });
        let number = (tasks.len() != 1).then(|| count(tasks.len(), "task"));
        // Names hold only letters, digits, `_`, `-` and `.`, so they need no escaping.
        nodes.push(
            [Some(name.as_str()), kind, number.as_deref()]
                .into_iter()
                .flatten()
                .map(str::to_owned)
                .collect::<Vec<_>>(),
        );
        let upstream = tasks.iter().flat_map(|task| task.upstream());
        edges.extend(
            upstream.filter_map(|task| {
                Some((plan.stages.get_index_of(plan.tasks[task].stage())?, index))
            }),
        );
    }
    let nodes = nodes.iter().enumerate();
    let lines: Vec<String> = match format {
        GraphFormat::Mermaid => (["flowchart TD".to_owned()].into_iter())
            .chain(nodes.map(|(index, lines)| format!("  s{index}[\"{}\"]", lines.join("<br>"))))
            .chain(edges.iter().map(|(from, to)| format!("  s{from} --> s{to}")))
            .collect(),
        GraphFormat::Dot => (["digraph pipeline {\n  node [shape=box];".to_owned()].into_iter())
            .chain(
                nodes
                    .map(|(index, lines)| format!("  s{index} [label=\"{}\"];", lines.join("\\n"))),
            )
            .chain(edges.iter().map(|(from, to)| format!("  s{from} -> s{to};")))
            .chain(["}".to_owned()])
            .collect(),
    };
    lines.join("\n")
}
