//! The combinations that a stage runs for: its matrix, joined with its inputs' axes, under its `if`.

use super::{Call, File, Planner};
use crate::pipeline::{
    Axis,
    axes::{self, check_task_count, describe},
    fault::{Checked, Fault, Under},
    join::Combination,
    links::{self, Link, Target},
    spec::StageSpec,
    template::Scope,
};

/// One combination of a stage's own axes in one call of its file, with the inputs that it has there.
pub struct Draft<'a> {
    pub call: &'a Call,
    pub axes: Vec<Axis>,
    pub links: Vec<Link>,
}

/// A draft with its inherited axes: the place of one task, or of one call of an included file.
pub struct Site<'a> {
    pub file: &'a File,
    pub call: &'a Call,
    pub links: &'a [Link],
    pub combination: Combination,
}

impl<'a> Draft<'a> {
    pub fn all(file: &'a File, stage: &StageSpec) -> Checked<Vec<Self>> {
        let mut drafts = Vec::new();
        for call in &file.calls {
            if let Some(axis) = call.axes.iter().find(|axis| stage.matrix.contains_key(&axis.name))
            {
                let message =
                    format!("the stage that includes this file has an axis `{}` too", axis.name);
                let hint =
                    "rename one, take the includer's value as a parameter, or `gather` it there";
                return Err(Fault::new(message, hint).under(&axis.name).under("matrix"));
            }
            for own in axes::product(&stage.matrix, &call.parameters).under("matrix")? {
                let axes = [call.axes.as_slice(), &own].concat();
                let links = links::links(&stage.inputs, &call.scope(&axes));
                let links = links.and_then(|links| file.route(links, call)).under("inputs")?;
                drafts.push(Self { call, axes, links });
            }
            check_task_count(drafts.len())?;
        }
        Ok(drafts)
    }
}

impl Site<'_> {
    pub fn scope(&self) -> Scope<'_> {
        self.call.scope(&self.combination.axes)
    }
}

impl Planner<'_> {
    pub(super) fn sites<'a>(
        &mut self,
        file: &'a File,
        name: &str,
        stage: &StageSpec,
        drafts: &'a [Draft],
    ) -> Checked<Vec<Site<'a>>> {
        let (mut sites, mut unmatched) = (Vec::new(), Vec::new());
        for draft in drafts {
            let joined = self.join(file, draft).under("inputs")?;
            unmatched.extend(joined.is_empty().then_some(draft));
            sites.extend(joined);
            check_task_count(self.plan.tasks.len() + sites.len())?;
        }
        if let ([draft, others @ ..], false) = (unmatched.as_slice(), sites.is_empty()) {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            let axes = describe(&draft.axes);
            self.plan
                .remarks
                .push(format!("`{name}` has no task for [{axes}]{more}: its inputs have none"));
        }
        let mut reads = drafts.iter().flat_map(|draft| &draft.links).flat_map(Link::reads);
        let has_tasks =
            |read| file.stage(&self.plan, read).is_ok_and(|stage| !stage.range.is_empty());
        if sites.is_empty() && reads.all(has_tasks) {
            return Err(Fault::new(
                "no task is left, since its axes and its inputs' have no value in common",
                "axes of one name are joined on equal values: rename one to multiply them",
            ));
        }
        align_axes(sites.iter_mut().map(|site| &mut site.combination.axes)).under("inputs")?;

        let mut passes = Vec::new();
        for sites in sites.chunk_by(|a, b| std::ptr::eq(a.call, b.call)) {
            let axes: Vec<&[Axis]> = sites.iter().map(|site| site.scope().axes).collect();
            passes.extend(
                axes::passing(&stage.condition, &axes, &sites[0].call.parameters).under("if")?,
            );
        }
        Ok(sites
            .into_iter()
            .zip(passes)
            .filter(|(_, passes)| *passes)
            .map(|(site, _)| site)
            .collect())
    }

    pub(super) fn join<'a>(&mut self, file: &'a File, draft: &'a Draft) -> Checked<Vec<Site<'a>>> {
        let own = vec![Combination { axes: draft.axes.clone(), groups: Vec::new() }];
        let site = |combination| Site { file, call: draft.call, links: &draft.links, combination };
        Ok(self.join_links(file, &draft.links, own)?.into_iter().map(site).collect())
    }

    fn join_links(
        &mut self,
        file: &File,
        links: &[Link],
        combinations: Vec<Combination>,
    ) -> Checked<Vec<Combination>> {
        links.iter().try_fold(combinations, |combinations, link| {
            link.place(match &link.target {
                Target::Source | Target::Given(_) => Ok(combinations),
                Target::Default(links) => {
                    file.in_default(self.join_links(file, links, combinations))
                }
                Target::Stage(upstream) => file
                    .stage(&self.plan, &upstream.from)
                    .and_then(|stage| self.joiner.join(combinations, upstream, &stage)),
            })
        })
    }
}

/// Gives all tasks of a stage their axes in one order. They can differ where `from` holds an axis.
fn align_axes<'a>(mut tasks: impl Iterator<Item = &'a mut Vec<Axis>>) -> Checked<()> {
    let Some(first) = tasks.next() else { return Ok(()) };
    tasks.try_for_each(|axes| {
        axes.sort_by_key(|axis| first.iter().position(|known| known.name == axis.name));
        if axes.iter().map(|axis| &axis.name).eq(first.iter().map(|axis| &axis.name)) {
            return Ok(());
        }
        let message = format!(
            "its tasks would have different axes: [{}] and [{}]",
            describe(first),
            describe(axes)
        );
        Err(Fault::new(message, "remove the extra axis with `gather` or `at`"))
    })
}
