//! The pipeline that `extract` runs and prints. It is built as data, so a path is never YAML.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use termflow_table::Format;

use super::Arguments;
use crate::{
    error::{At, Diagnostic, Error, Result},
    sources::is_archive,
};

/// The stage that gives the finished list.
pub const TERMS: &str = "terms";
/// Beyond the kept terms, for their variants and to replace excluded ones. Grouping all candidates
/// of a large corpus would take longer than finding them.
const SPARE_CANDIDATES: usize = 50_000;

/// A folder, an archive, or some files of one folder: names within it cannot clash.
pub struct Group {
    pub stage: String,
    pub paths: Vec<PathBuf>,
    /// Goes before its files' names if there are several groups.
    prefix: Option<String>,
}

pub fn groups(typed: &[PathBuf]) -> Result<Vec<Group>> {
    let real = typed.iter().map(|path| existing(path)?.canonicalize().at(path));
    let real: IndexMap<PathBuf, &PathBuf> =
        real.zip(typed).map(|(real, typed)| Ok((real?, typed))).collect::<Result<_>>()?;
    let mut by_root: IndexMap<&Path, Vec<PathBuf>> = IndexMap::new();
    for (path, typed) in &real {
        let is_archive = is_archive(&path.to_string_lossy());
        // What another path holds would count twice.
        if is_archive || !path.ancestors().skip(1).any(|folder| real.contains_key(folder)) {
            let root = typed.parent().filter(|_| path.is_file() && !is_archive).unwrap_or(typed);
            by_root.entry(root).or_default().push(existing(typed)?);
        }
    }
    let several = by_root.len() > 1;
    let group = |(number, (root, paths)): (usize, (&Path, _))| Group {
        stage: if several { format!("documents{number}") } else { "documents".to_owned() },
        prefix: several.then(|| root.join("").display().to_string()),
        paths,
    };
    Ok((1..).zip(by_root).map(group).collect())
}

/// `frequencies` are the sources of the lists to use where the user names none.
pub fn yaml(arguments: &Arguments, groups: &[Group], frequencies: Vec<Value>) -> Result<String> {
    let mut stages = Map::new();
    let mut add = |name: &str, uses: &str, inputs: Value, with: Value| {
        let stage = json!({"uses": uses, "inputs": inputs, "with": with});
        stages.insert(name.to_owned(), tidy(stage));
    };
    for Group { stage, paths, prefix } in groups {
        let with = json!({
            "lang": arguments.lang,
            "text_column": arguments.text_column,
            "prefix": prefix,
            "if_unreadable": (!arguments.print_pipeline).then_some("list"),
            "skip_positions": (!arguments.print_pipeline).then_some(true),
        });
        add(stage, "read.documents", json!({"files": sources(paths)?}), with);
    }
    let corpus = one_or_many(groups.iter().map(|group| json!(group.stage)).collect());

    let candidates = if let Some(model) = &arguments.model {
        let inputs = json!({"model": source(model)?, "corpus": corpus});
        add("predicted", "predict", inputs, json!({"labels": arguments.label}));
        "predicted.terms"
    } else {
        let own = sources(&arguments.reference)?;
        let lists = if own.is_null() { one_or_many(frequencies) } else { own };
        let reference = (!lists.is_null()).then_some("reference");
        if let Some(name) = reference {
            add(name, "read.frequencies", json!({"files": lists}), Value::Null);
        }
        let inputs = json!({"corpus": corpus, "reference": reference});
        let top = arguments.kept_terms().map(|top| top.saturating_add(SPARE_CANDIDATES));
        add(
            "ranked",
            "rank.statistical",
            inputs,
            json!({"top": top, "names": arguments.no_names.then_some(false)}),
        );
        "ranked"
    };
    let candidates = match arguments.min_frequency {
        Some(least) => json!({"from": candidates, "where": format!("frequency >= {least}")}),
        None => json!(candidates),
    };
    let exclude = sources(&arguments.exclude)?;
    add(
        TERMS,
        "terms.describe",
        json!({"terms": candidates, "corpus": corpus, "exclude": exclude}),
        json!({"group": !arguments.no_group, "top": arguments.kept_terms()}),
    );

    let mut outputs = Map::new();
    for path in &arguments.out {
        let is_termbase = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("tbx"));
        if is_termbase {
            let version = arguments.tbx_version.parse::<u32>().ok();
            add("termbase", "write.tbx", json!({"terms": TERMS}), json!({"version": version}));
        } else if let Err(error) = Format::of_path(path) {
            let hint = "end it in .csv, .tsv, .xlsx, .json, .jsonl, .parquet or .tbx";
            return Err(Error::Invalid(error.at(path.display()).hint(hint)));
        }
        outputs.insert(literal(&text(path)?), json!(if is_termbase { "termbase" } else { TERMS }));
    }
    if outputs.is_empty() && arguments.print_pipeline {
        outputs.insert("terms.csv".to_owned(), json!(TERMS));
    }
    let pipeline = json!({"stages": stages, "outputs": outputs});
    Ok(serde_yaml::to_string(&pipeline).map_err(Diagnostic::system)?)
}

fn one_or_many(mut items: Vec<Value>) -> Value {
    if items.len() > 1 { items.into() } else { items.pop().unwrap_or_default() }
}

/// Leaves out what is not set, and keeps `${` in a text from naming a parameter.
fn tidy(value: Value) -> Value {
    let is_unset = |value: &Value| [json!(null), json!([]), json!({})].contains(value);
    match value {
        Value::String(text) => literal(&text).into(),
        Value::Array(items) => items.into_iter().map(tidy).collect(),
        Value::Object(entries) => {
            let entries = entries.into_iter().map(|(key, value)| (key, tidy(value)));
            entries.filter(|(_, value)| !is_unset(value)).collect()
        }
        other => other,
    }
}

fn literal(text: &str) -> String {
    text.replace("${", "$${")
}

fn sources(paths: &[PathBuf]) -> Result<Value> {
    paths.iter().map(|path| source(path)).collect::<Result<_>>().map(one_or_many)
}

fn source(path: &Path) -> Result<Value> {
    Ok(json!({"path": text(&existing(path)?)?}))
}

fn existing(path: &Path) -> Result<PathBuf> {
    match path.metadata() {
        Ok(_) => std::path::absolute(path).at(path),
        Err(error) => Err(Error::Invalid(Diagnostic::io(path, error).hint("check the path"))),
    }
}

/// The absolute path, so that the pipeline runs from any folder.
fn text(path: &Path) -> Result<String> {
    let absolute = std::path::absolute(path).at(path)?.into_os_string();
    absolute.into_string().map_err(|_| {
        Error::invalid(format!("the path `{}` is not UTF-8", path.display()), "rename it")
    })
}
