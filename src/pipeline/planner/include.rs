//! A stage that is another file: each of its combinations is one call of that file.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::Arc,
};

use serde_json::Map;

use super::{Call, File, Planner, Site};
use crate::pipeline::{
    Included, actions,
    document::Document,
    fault::{Checked, Fault, Under, check_declared, misplaced},
    locations, parameters,
    spec::{PipelineSpec, StageSpec},
    template::Binding,
};

const MAX_INCLUDES: usize = 1000;
const MAX_DEPTH: usize = 32;

impl Planner<'_> {
    /// `reads` are the names within the included file that its includers read.
    pub(super) fn add_include(
        &mut self,
        name: &str,
        stage: &StageSpec,
        template: &str,
        sites: &[Site],
        reads: &BTreeSet<String>,
    ) -> Checked<()> {
        misplaced(&stage.command_keys(), "`run`, not with `include`")?;
        misplaced(&[("resources", !stage.resources.is_null())], "the stages of the included file")?;
        let Some(outer) = sites.first().map(|site| site.file) else {
            self.plan.includes.insert(name.to_owned(), None);
            return Ok(());
        };
        let path = included_path(template, sites).under("include")?;
        let lineage = lineage(outer, &path).under("include")?;
        if lineage.len() > MAX_DEPTH + 1 || self.plan.includes.len() >= MAX_INCLUDES {
            let message = "a pipeline is limited to 1,000 includes, nested at most 32 deep";
            return Err(Fault::new(message, "include a file once, with `matrix`").under("include"));
        }
        let (document, spec) = Document::read(&path).map_err(Fault::placed)?;
        let document = Arc::new(document);
        let included =
            Included { document: document.clone(), stages: spec.stages.keys().cloned().collect() };
        self.plan.includes.insert(name.to_owned(), Some(included));

        let calls = sites.iter().map(|site| self.call(name, stage, site, &document, &spec));
        let calls = calls.collect::<Checked<_>>()?;
        let file = File { document, spec, prefix: format!("{name}."), lineage, calls };
        self.add_stages(&file, reads, reads.is_empty())
            .map_err(|fault| Fault::placed(file.document.locate(fault)))
    }

    fn call(
        &mut self,
        name: &str,
        stage: &StageSpec,
        site: &Site,
        document: &Document,
        spec: &PipelineSpec,
    ) -> Checked<Call> {
        let (scope, shown) = (site.scope(), document.path.display());
        let with = scope.fill(&stage.with).and_then(actions::map).under("with")?;
        // The keys as they are written too, since a null would hide a misspelt one.
        let written = stage.with.as_object().into_iter().flat_map(Map::keys);
        check_declared(
            written.chain(with.keys()),
            &spec.params,
            &format!("parameter of `{shown}`"),
        )
        .under("with")?;
        check_declared(stage.inputs.keys(), &spec.inputs, &format!("input of `{shown}`"))
            .under("inputs")?;
        actions::check_axes_are_passed(stage, Some(&spec.params), &with)?;

        let bound = |(key, value)| {
            let Binding { start, made_of, .. } =
                site.scope().bind(stage.with.get(&key).unwrap_or(&stage.with))?;
            let start = start.unwrap_or_else(|| site.file.document.folder().into());
            Ok((key, Binding { value, start: Some(start), made_of }))
        };
        let parameters =
            parameters::bind(spec, with.into_iter().map(bound).collect::<Checked<_>>()?)
                .map_err(|fault| Fault::placed(document.locate(fault)))?;
        let mut inputs = HashMap::new();
        for input in self.inputs(site, &["stages", name, "inputs"]).under("inputs")? {
            let each =
                misplaced(&[("each", input.per_document)], "the command that reads this input");
            each.under(&input.port).under("inputs")?;
            inputs.insert(input.port.clone(), input);
        }
        Ok(Call { axes: site.combination.axes.clone(), parameters, inputs })
    }
}

fn included_path(template: &str, sites: &[Site]) -> Checked<PathBuf> {
    let path =
        |site: &Site| locations::included(template, &site.scope(), site.file.document.folder());
    let mut paths = sites.iter().map(path).collect::<Checked<BTreeSet<_>>>()?;
    paths.pop_first().filter(|_| paths.is_empty()).ok_or_else(|| {
        Fault::new(
            "all combinations of a stage include the same file",
            "write one stage for each file",
        )
    })
}

/// The lineage that the file at `path` has when `outer` includes it.
fn lineage(outer: &File, path: &Path) -> Checked<Vec<PathBuf>> {
    let real = real_path(path);
    let lineage = [outer.lineage.as_slice(), std::slice::from_ref(&real)].concat();
    let Some(start) = outer.lineage.iter().position(|known| *known == real) else {
        return Ok(lineage);
    };
    let name = |path: &PathBuf| path.file_name().unwrap_or_default().display().to_string();
    let names: Vec<String> = lineage[start..].iter().map(name).collect();
    Err(Fault::new(
        format!("a cycle: {}", names.join(" includes ")),
        "remove one of these includes",
    ))
}

pub fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
