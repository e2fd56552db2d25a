//! How a stage's inputs connect it to other stages, and which axes they bring.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};

use super::{
    Axis, Member, Origin, Task, TaskIndex,
    axes::{check_task_count, label_of},
    fault::{Checked, Fault, Under, check_name, typed},
    spec::one_or_many,
    template::{Scope, text_of},
};

/// One item of one input, as far as it is known before inherited axes are.
pub struct Link {
    pub port: String,
    /// Its position, if the input is written as a list.
    position: Option<usize>,
    /// The item as a map, not yet filled in.
    pub template: Value,
    pub upstream: Option<Upstream>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Upstream {
    pub stage: String,
    pub output: Option<String>,
    pub gather: Gather,
    /// The axes that `at` picks.
    pub picked: Vec<String>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Gather {
    These(Vec<String>),
    AllBut(Vec<String>),
}

impl Link {
    /// Places a fault at this item.
    pub fn place<T>(&self, result: Checked<T>) -> Checked<T> {
        result
            .map_err(|fault| self.position.into_iter().fold(fault, Fault::under).under(&self.port))
    }
}

pub fn links(inputs: &Map<String, Value>, scope: &Scope) -> Checked<Vec<Link>> {
    let mut links = Vec::new();
    for (port, template) in inputs {
        check_name(port)?;
        links.extend(port_links(port, template, scope)?);
    }
    Ok(links)
}

pub fn port_links(port: &str, template: &Value, scope: &Scope) -> Checked<Vec<Link>> {
    let whole = |template: &Value| {
        if template.is_string() { scope.fill(template) } else { Ok(template.clone()) }
    };
    let listed = template.is_array();
    let mut links = Vec::new();
    for (position, item) in
        template.as_array().map_or(std::slice::from_ref(template), Vec::as_slice).iter().enumerate()
    {
        let at = Link {
            port: port.to_owned(),
            position: listed.then_some(position),
            template: Value::Null,
            upstream: None,
        };
        for item in one_or_many(at.place(whole(item))?) {
            let template = if item.is_object() { item } else { json!({"from": item}) };
            let upstream = at.place(upstream(&template, scope))?;
            links.push(Link { port: port.to_owned(), position: at.position, template, upstream });
        }
    }
    Ok(links)
}

fn upstream(template: &Value, scope: &Scope) -> Checked<Option<Upstream>> {
    let from: Option<String> = scope.fill(&template["from"]).and_then(typed).under("from")?;
    let Some(from) = from else { return Ok(None) };
    let (stage, output) =
        from.split_once('.').map_or((from.as_str(), None), |(stage, output)| (stage, Some(output)));
    let gather = match scope.fill(&template["gather"]).under("gather")? {
        Value::Bool(true) => Gather::AllBut(Vec::new()),
        Value::Bool(false) => Gather::These(Vec::new()),
        axes => Gather::These(typed(one_or_many(axes).into()).under("gather")?),
    };
    let at = if template["at"].is_string() {
        &scope.fill(&template["at"]).under("at")?
    } else {
        &template["at"]
    };
    let picked = at.as_object().into_iter().flat_map(Map::keys).cloned().collect();
    Ok(Some(Upstream {
        stage: stage.to_owned(),
        output: output.map(str::to_owned),
        gather,
        picked,
    }))
}

/// A task in the making: its axes so far, and for each link to a stage the tasks that it may read.
#[derive(Clone)]
pub struct Combination {
    pub axes: Vec<Axis>,
    pub groups: Vec<Group>,
}

/// Tasks of one stage that differ only in gathered or picked axes.
pub type Group = std::rc::Rc<[TaskIndex]>;

/// Joins combinations with the tasks upstream of them: axes of one name must agree, others multiply.
#[derive(Default)]
pub struct Joiner {
    /// By link and shared axes, then by those axes' labels: the axes that each group brings.
    indexes: HashMap<(Upstream, Vec<String>), Index>,
}

type Index = HashMap<Vec<String>, Vec<(Vec<Axis>, Group)>>;

impl Joiner {
    pub fn join(
        &mut self,
        mut combinations: Vec<Combination>,
        upstream: &Upstream,
        tasks: &[Task],
        range: std::ops::Range<TaskIndex>,
    ) -> Checked<Vec<Combination>> {
        let (Some(first), Some(known)) = (tasks[range.clone()].first(), combinations.first())
        else {
            return Ok(Vec::new());
        };
        let names: Vec<&String> = first.axes.iter().map(|axis| &axis.name).collect();
        let gathered =
            if let Gather::These(axes) = &upstream.gather { axes.as_slice() } else { &[] };
        for (key, asked) in [("gather", gathered), ("at", &upstream.picked)] {
            if let Some(unknown) = asked.iter().find(|axis| !names.contains(axis)) {
                return Err(Fault::unknown(
                    &format!("axis of `{}` named", upstream.stage),
                    unknown,
                    names,
                )
                .under(key));
            }
        }
        let is_known = |name: &String| known.axes.iter().any(|axis| axis.name == *name);
        let shared: Vec<String> = names
            .into_iter()
            .filter(|name| upstream.keeps(name) && is_known(name))
            .cloned()
            .collect();
        let index = self
            .indexes
            .entry((upstream.clone(), shared.clone()))
            .or_insert_with(|| index(upstream, &shared, tasks, range));

        let mut joined = Vec::new();
        for combination in combinations.drain(..) {
            let matches =
                index.get(&labels(&combination.axes, &shared)).map_or(&[][..], Vec::as_slice);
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
}

fn index(
    upstream: &Upstream,
    shared: &[String],
    tasks: &[Task],
    range: std::ops::Range<TaskIndex>,
) -> Index {
    let kept: Vec<String> = tasks[range.start]
        .axes
        .iter()
        .map(|axis| axis.name.clone())
        .filter(|name| upstream.keeps(name))
        .collect();
    let mut groups: IndexMap<Vec<String>, Vec<TaskIndex>> = IndexMap::new();
    for task in range {
        groups.entry(labels(&tasks[task].axes, &kept)).or_default().push(task);
    }
    let mut index = Index::new();
    for group in groups.into_values() {
        let axes = &tasks[group[0]].axes;
        let brought = axes
            .iter()
            .filter(|axis| kept.contains(&axis.name) && !shared.contains(&axis.name))
            .cloned()
            .collect();
        index.entry(labels(axes, shared)).or_default().push((brought, group.into()));
    }
    index
}

fn labels(axes: &[Axis], names: &[String]) -> Vec<String> {
    names
        .iter()
        .filter_map(|name| axes.iter().find(|axis| axis.name == *name))
        .map(|axis| axis.label_text.clone())
        .collect()
}

impl Upstream {
    fn gathers(&self, axis: &String) -> bool {
        !self.picked.contains(axis)
            && match &self.gather {
                Gather::These(axes) => axes.contains(axis),
                Gather::AllBut(axes) => !axes.contains(axis),
            }
    }

    fn keeps(&self, axis: &String) -> bool {
        !self.gathers(axis) && !self.picked.contains(axis)
    }

    /// The tasks of `group` that `at` picks.
    pub fn members(
        &self,
        group: &Group,
        at: &Map<String, Value>,
        tasks: &[Task],
    ) -> Checked<Vec<Member>> {
        let mut picked = group.to_vec();
        for name in &self.picked {
            let wanted = text_of(&label_of(at.get(name).unwrap_or(&Value::Null)));
            let label =
                |task: &TaskIndex| labels(&tasks[*task].axes, std::slice::from_ref(name)).concat();
            if !picked.iter().any(|task| label(task) == wanted) {
                let values: indexmap::IndexSet<String> = picked.iter().map(label).collect();
                return Err(Fault::unknown(
                    &format!("`{name}` of `{}` that is", self.stage),
                    &wanted,
                    values,
                )
                .under(name)
                .under("at"));
            }
            picked.retain(|task| label(task) == wanted);
        }
        let member = |task: TaskIndex| {
            let outputs = &tasks[task].outputs;
            let output = outputs
                .iter()
                .position(|output| self.output.as_ref().is_none_or(|name| *name == output.name));
            let output = output.ok_or_else(|| match &self.output {
                Some(name) => Fault::unknown(
                    &format!("output of `{}` named", self.stage),
                    name,
                    outputs.iter().map(|o| &o.name),
                ),
                None => Fault::new(
                    format!("`{}` has no outputs", self.stage),
                    "give it `outputs: {name: file}`",
                ),
            })?;
            let axes =
                tasks[task].axes.iter().filter(|axis| self.gathers(&axis.name)).cloned().collect();
            Ok(Member { origin: Origin::Output { task, output }, axes })
        };
        picked.into_iter().map(member).collect()
    }
}
