//! A stage's inputs as they are written: what each item reads, and which axes it removes.

use std::{path::Path, sync::Arc};

use serde_json::{Map, Value, json};

use super::{
    fault::{Checked, Fault, Under, check_name, typed},
    limits::weight,
    spec::{BestSpec, one_or_many},
    template::Scope,
};

/// One item of one input, as far as it is known before inherited axes are.
pub struct Link {
    pub port: String,
    /// Its position, if the input is written as a list.
    position: Option<usize>,
    /// The item as a map, not yet filled in.
    pub template: Value,
    /// Where its paths start, if the whole item came from outside the file.
    pub start: Option<Arc<Path>>,
    pub target: Target,
}

pub enum Target {
    /// A source, or nothing.
    Source,
    Stage(Box<Upstream>),
    /// An input of the file, which its includer supplies.
    Given(String),
    /// The default of an input of the file.
    Default(Vec<Link>),
}

pub struct Upstream {
    /// As it is written: a stage, perhaps within includes, and perhaps an output.
    pub from: String,
    pub gather: Gather,
    /// The axes that `at` picks.
    pub picked: Vec<String>,
    /// Without its `where`, which may hold inherited axes.
    pub best: Option<BestSpec>,
}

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

    /// The stages that it needs, as they are written.
    pub fn reads(&self) -> Vec<&str> {
        match &self.target {
            Target::Source | Target::Given(_) => Vec::new(),
            Target::Default(links) => links.iter().flat_map(Self::reads).collect(),
            Target::Stage(upstream) => {
                let scores = upstream.best.iter().flat_map(BestSpec::scores).map(|(from, _)| from);
                [upstream.from.as_str()].into_iter().chain(scores).collect()
            }
        }
    }
}

impl Upstream {
    /// The axes that `best` chooses.
    pub fn over(&self) -> &[String] {
        self.best.as_ref().map_or(&[], |best| &best.over)
    }

    /// The axes that `gather` names.
    pub fn listed(&self) -> &[String] {
        if let Gather::These(axes) = &self.gather { axes } else { &[] }
    }

    pub fn gathers(&self, axis: &String) -> bool {
        !self.picked.contains(axis)
            && !self.over().contains(axis)
            && match &self.gather {
                Gather::These(axes) => axes.contains(axis),
                Gather::AllBut(axes) => !axes.contains(axis),
            }
    }

    pub fn keeps(&self, axis: &String) -> bool {
        !self.gathers(axis) && !self.picked.contains(axis) && !self.over().contains(axis)
    }
}

/// A name's first step, and the rest: `round.model.history` is `round` and `model.history`.
pub fn first_step(name: &str) -> (&str, Option<&str>) {
    name.split_once('.').map_or((name, None), |(first, rest)| (first, Some(rest)))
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
    let listed = template.is_array();
    let mut links = Vec::new();
    for (position, written) in
        template.as_array().map_or(std::slice::from_ref(template), Vec::as_slice).iter().enumerate()
    {
        let blank = || Link {
            port: port.to_owned(),
            position: listed.then_some(position),
            template: Value::Null,
            start: scope.start(written),
            target: Target::Source,
        };
        for item in one_or_many(blank().place(whole(written, scope))?) {
            let template = if item.is_object() { item } else { json!({"from": item}) };
            let link = blank();
            links.push(Link { target: link.place(target(&template, scope))?, template, ..link });
        }
    }
    Ok(links)
}

/// A map or a list as it is written, or the one that a `${name}` stands for.
fn whole(template: &Value, scope: &Scope) -> Checked<Value> {
    if template.is_string() {
        scope.fill(template)
    } else {
        scope.budget.charge(weight(template)).map(|()| template.clone())
    }
}

fn target(template: &Value, scope: &Scope) -> Checked<Target> {
    let from: Option<String> = scope.fill(&template["from"]).and_then(typed).under("from")?;
    let Some(from) = from else { return Ok(Target::Source) };
    let gather = match scope.fill(&template["gather"]).under("gather")? {
        Value::Bool(true) => Gather::AllBut(Vec::new()),
        Value::Bool(false) => Gather::These(Vec::new()),
        axes => Gather::These(typed(one_or_many(axes).into()).under("gather")?),
    };
    let at = whole(&template["at"], scope).under("at")?;
    let picked = at.as_object().into_iter().flat_map(Map::keys).cloned().collect();
    let best = best(&template["best"], scope).under("best")?;
    let upstream = Upstream { from, gather, picked, best };
    let mut removed = upstream.listed().iter().chain(&upstream.picked);
    if let Some(axis) = removed.find(|axis| upstream.over().contains(axis)) {
        let message = format!("`{axis}` is removed twice, by `best` and by `gather` or `at`");
        return Err(Fault::new(message, "name it in one of them").under("best"));
    }
    Ok(Target::Stage(Box::new(upstream)))
}

fn best(template: &Value, scope: &Scope) -> Checked<Option<BestSpec>> {
    let mut template = whole(template, scope)?;
    template.as_object_mut().and_then(|best| best.shift_remove("where"));
    let Some(best): Option<BestSpec> = scope.fill(&template).and_then(typed)? else {
        return Ok(None);
    };
    best.scores()?;
    if best.over.is_empty() {
        return Err(Fault::new("`over` needs an axis", "write `over: [lr]`").under("over"));
    }
    if let Some(axis) = best.pool.iter().find(|axis| best.over.contains(axis)) {
        let message = format!("`{axis}` cannot be both chosen and averaged");
        return Err(Fault::new(message, "remove it from `pool` or from `over`").under("pool"));
    }
    Ok(Some(best))
}
