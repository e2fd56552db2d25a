//! `extract`: a pipeline that the options describe. It runs in two steps, since the languages of
//! the documents decide which frequency lists it needs.

mod arguments;
mod pipeline;
mod summary;
mod wordfreq;

use std::{collections::BTreeSet, fs, path::PathBuf, process::ExitCode};

pub use arguments::Arguments;
use pipeline::{Group, TERMS};
use serde_json::Value;
use termflow_api::Table;
use termflow_cache::{Access, Digest, Store};

use super::{arguments::CacheArgument, output::print};
use crate::{
    error::{At, Diagnostic, Error, Result, count},
    history::Ending,
    pipeline::{Plan, load},
    run::{self, Mode, Options, Report, say},
};

const PRINTED_TERMS: usize = 30;
/// The position of `files` among the outputs of `read.documents`.
const FILES_OUTPUT: usize = 1;
const COST: &str = "expect more everyday words among the terms; `--reference FILE` takes a list";

pub fn extract(cache: &CacheArgument, arguments: Arguments) -> Result<ExitCode> {
    let groups = pipeline::groups(&arguments.paths)?;
    refuse_replacing_an_input(&arguments)?;
    let lists = wordfreq::lists(&arguments.wordfreq_url).filter(|list| {
        !arguments.no_reference && arguments.lang.as_deref().is_none_or(|lang| lang == list.lang)
    });
    let yaml = pipeline::yaml(&arguments, &groups, lists.map(|list| list.as_input()).collect())?;
    if arguments.print_pipeline {
        return print(yaml).map(|()| ExitCode::SUCCESS);
    }
    if let Some(jobs) = arguments.jobs {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pool = rayon::ThreadPoolBuilder::new().num_threads(cores.min(jobs.get() as usize));
        pool.build_global().map_err(Diagnostic::system)?;
    }
    let extraction = Extraction { cache, arguments: &arguments, groups: &groups };

    let readers: Vec<String> = groups.iter().map(|group| group.stage.clone()).collect();
    let read = extraction.run(&yaml, Some(&readers))?;
    if let Some(code) = failure(&read) {
        return Ok(code);
    }
    let langs = summary::account_for(&output(&read, &readers, FILES_OUTPUT)?)?;
    let frequencies = extraction.frequencies(&read.engine.store, &langs)?;
    read.engine.store.clean_up();

    let listed = extraction.run(&pipeline::yaml(&arguments, &groups, frequencies)?, None)?;
    if let Some(code) = failure(&listed) {
        return Ok(code);
    }
    let terms = output(&listed, &[TERMS.to_owned()], 0)?;
    let is_cut =
        arguments.top.is_none() && arguments.kept_terms().is_some_and(|top| terms.rows() >= top);
    let more = if is_cut { "; --top N keeps more" } else { "" };
    for path in &arguments.out {
        say(format!("wrote {} to {}{more}", count(terms.rows(), "term"), path.display()));
    }
    if arguments.out.is_empty() {
        let (top, rows) =
            summary::top(&terms, arguments.top.map_or(PRINTED_TERMS, |top| top as usize))?;
        print(top)?;
        if rows < terms.rows() {
            say(format!("{rows} of {} terms; --out FILE writes them, with examples", terms.rows()));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn refuse_replacing_an_input(arguments: &Arguments) -> Result<()> {
    let Arguments { paths, exclude, reference, out, .. } = arguments;
    let real = |path: &PathBuf| path.canonicalize().ok();
    let read: Vec<PathBuf> =
        [paths, exclude, reference].into_iter().flatten().filter_map(real).collect();
    match out.iter().find(|path| real(path).is_some_and(|path| read.contains(&path))) {
        Some(path) => Err(Error::invalid(
            format!("--out would replace `{}`, which this command reads", path.display()),
            "give the list another name",
        )),
        None => Ok(()),
    }
}

struct Extraction<'a> {
    cache: &'a CacheArgument,
    arguments: &'a Arguments,
    groups: &'a [Group],
}

impl Extraction<'_> {
    /// Brings some stages, or else all, up to date.
    fn run(&self, yaml: &str, stages: Option<&[String]>) -> Result<Report> {
        let store = self.cache.open(Access::Shared)?;
        let plan = self.plan(&store, yaml)?;
        let targets = stages.map(|stages| plan.all_named(stages)).transpose()?;
        let options = Options::new(&plan, Mode::Run, targets.as_deref());
        run::run(
            store,
            plan,
            Options {
                jobs: self.arguments.jobs.map(u32::from),
                outputs_in_sources: true,
                ..options
            },
        )
    }

    /// History and file stamps belong to a pipeline file, so each set of paths has one in the cache.
    fn plan(&self, store: &Store, yaml: &str) -> Result<Plan> {
        let paths: Vec<_> = self.groups.iter().map(|group| &group.paths).collect();
        let (name, folder) = (Digest::of_json(&paths)?, store.root().join("extract"));
        let path = folder.join(format!("{name:.16}.yaml"));
        // Another call may have the same paths and other options.
        let _turn = store.claim(name, || ())?;
        fs::create_dir_all(&folder).and_then(|()| fs::write(&path, yaml)).at(&path)?;
        load(&path, &[], &super::stages())
    }

    /// The default lists that the ranking needs and can have.
    fn frequencies(&self, store: &Store, langs: &BTreeSet<String>) -> Result<Vec<Value>> {
        let Arguments { model, reference, no_reference, wordfreq_url, .. } = self.arguments;
        let mut inputs = Vec::new();
        for lang in langs.iter().filter(|_| model.is_none() && reference.is_empty()) {
            let cause = match wordfreq::lists(wordfreq_url).find(|list| list.lang == lang) {
                _ if *no_reference => "--no-reference".to_owned(),
                None => "there is no default one".to_owned(),
                Some(list) => match list.fetch(store) {
                    Ok(()) => {
                        inputs.push(list.as_input());
                        continue;
                    }
                    Err(Error::Failed(failure)) => failure.message,
                    Err(other) => return Err(other),
                },
            };
            say(format!("note: no frequency list for `{lang}` ({cause}), so {COST}"));
        }
        Ok(inputs)
    }
}

/// The engine has already said what went wrong.
fn failure(report: &Report) -> Option<ExitCode> {
    let code = match report.log.ending {
        Ending::Failed => ExitCode::FAILURE,
        Ending::Interrupted => ExitCode::from(130),
        Ending::Done | Ending::Accepted => return None,
    };
    report.engine.store.clean_up();
    Some(code)
}

/// One output of some stages, as one table.
fn output(report: &Report, stages: &[String], output: usize) -> Result<Table> {
    let table = |task| report.output(task, output)?.table()?.load(&report.engine.store);
    let tables = report.engine.plan.all_named(stages)?.into_iter().map(table);
    Ok(Table::concat(&tables.collect::<Result<Vec<_>>>()?)?)
}
