//! Turns the links of one task into its inputs.

use std::sync::Arc;

use super::{Planner, Site};
use crate::{
    pipeline::{
        Input, Member, Origin, Part, Shape,
        axes::MAX_TASKS,
        best::Best,
        fault::{Checked, Fault, Under, misplaced, typed},
        join::Group,
        links::{Link, Target, Upstream},
        locations, shapes,
        spec::InputSpec,
        template::Scope,
    },
    sources::Source,
};

/// Where a task's links are being read.
struct Reading<'a> {
    site: &'a Site<'a>,
    /// Those of the links to stages that are still to come.
    groups: std::slice::Iter<'a, Group>,
}

impl Planner<'_> {
    /// `keys` lead to the map that holds the site's links.
    pub(super) fn inputs(&mut self, site: &Site, keys: &[&str]) -> Checked<Vec<Input>> {
        let (scope, mut inputs) = (site.scope(), Vec::new());
        let mut reading = Reading { site, groups: site.combination.groups.iter() };
        for links in site.links.chunk_by(|a, b| a.port == b.port) {
            let keys = [keys, &[&links[0].port]].concat();
            inputs.extend(self.list(&mut reading, links, &scope, &keys)?);
        }
        Ok(inputs)
    }

    /// The items of one port as one input, unless all of them are left out.
    fn list(
        &mut self,
        reading: &mut Reading,
        links: &[Link],
        scope: &Scope,
        keys: &[&str],
    ) -> Checked<Option<Input>> {
        let (mut items, mut read) = (Vec::new(), 0);
        for link in links {
            let Some(item) = link.place(self.item(reading, link, scope, keys))? else { continue };
            read += item.parts.iter().flat_map(Part::origins).count();
            link.place(
                scope.budget.charge(
                    item.parts.iter().flat_map(Part::origins).count() * size_of::<Member>(),
                ),
            )?;
            if read > MAX_TASKS {
                let message = "this input reads more than the limit of 100,000 results";
                return link.place(Err(Fault::new(message, "shorten its list")));
            }
            items.push(item);
        }
        let Some(port) = links.first().map(|link| &link.port).filter(|_| !items.is_empty()) else {
            return Ok(None);
        };
        let shape = shapes::union(items.iter().map(|item| &item.shape)).under(port)?;
        let per_document = items.iter().any(|item| item.per_document);
        let parts = items.into_iter().flat_map(|item| item.parts).collect();
        Ok(Some(Input { per_document, ..Input::new(port, parts, shape) }))
    }

    fn item(
        &mut self,
        reading: &mut Reading,
        link: &Link,
        scope: &Scope,
        keys: &[&str],
    ) -> Checked<Option<Input>> {
        let mut spec: InputSpec =
            scope.fill_with_sql(&link.template, &["where", "best.where"]).and_then(typed)?;
        if !spec.has_origin(&link.template)? {
            return Ok(None);
        }
        let (mut part, shape) = match &link.target {
            Target::Source => {
                let folder = link.start.as_deref().unwrap_or(reading.site.file.document.folder());
                let source = locations::source(&spec, &link.template, scope, folder)?;
                (self.source_part(source, keys), Shape::Files)
            }
            Target::Stage(upstream) => self.stage_part(reading, upstream, &mut spec)?,
            Target::Given(_) | Target::Default(_) => {
                misplaced(&spec.axis_keys(), "a stage, not with an input of the file")?;
                let Some(passed) = self.passed(reading, &link.target)? else { return Ok(None) };
                if spec.condition.is_none() && spec.columns.is_empty() {
                    return Ok(Some(Input { per_document: spec.each.is_some(), ..passed }));
                }
                (Part { passed: passed.parts, ..Part::default() }, passed.shape)
            }
        };
        let shape =
            shapes::narrow(&mut part, shape, spec.condition, spec.columns, &mut self.predicates)?;
        let per_document = spec.each.is_some();
        Ok(Some(Input { per_document, ..Input::new(&link.port, vec![part], shape) }))
    }

    /// What an input of the file holds in this call.
    fn passed(&mut self, reading: &mut Reading, target: &Target) -> Checked<Option<Input>> {
        let Site { file, call, .. } = *reading.site;
        match target {
            Target::Given(name) => Ok(call.inputs.get(name).cloned()),
            Target::Default(links) if let Some(first) = links.first() => {
                let (scope, name) = (call.scope(&call.axes), file.full_name(&first.port));
                file.in_default(self.list(reading, links, &scope, &["inputs", &name]))
            }
            _ => Ok(None),
        }
    }

    fn stage_part(
        &mut self,
        reading: &mut Reading,
        upstream: &Upstream,
        spec: &mut InputSpec,
    ) -> Checked<(Part, Shape)> {
        let site = reading.site;
        let from = site.file.stage(&self.plan, &upstream.from)?;
        let group = reading.groups.next().cloned().unwrap_or_default();
        let tasks = from.pick(&group, &upstream.picked, &spec.at)?;
        let labelled = upstream.best.as_ref().is_some_and(|best| best.columns == Some(true));
        let folded =
            |axis: &String| upstream.gathers(axis) || (labelled && upstream.over().contains(axis));
        let mut part = Part::of(from.members(&tasks, folded)?);
        let shape = shapes::gathered(&part, &self.plan.tasks)?;
        if let Some(spec) = spec.best.take() {
            let files = [("columns", labelled && shape == Shape::Files)];
            misplaced(&files, "a table, and this is files").under("best")?;
            let scores = site.file.stage(&self.plan, spec.scores()?.0).under("by").under("best")?;
            let best = Best { spec, upstream, from: &from, scores, reader: &site.combination.axes };
            let choice = best.choice(&tasks, &mut self.joiner, &mut self.predicates);
            part.choice = Some(Arc::new(choice.under("best")?));
        }
        Ok((part, shape))
    }

    pub(super) fn source_part(&mut self, source: Source, keys: &[&str]) -> Part {
        let entry = self.plan.sources.entry(source);
        let origin = Origin::Source(entry.index());
        entry.or_insert_with(|| keys.iter().map(ToString::to_string).collect());
        Part::of(vec![Member { origin, axes: Vec::new() }])
    }
}
