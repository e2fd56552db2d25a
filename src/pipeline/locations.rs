//! From what an input says to a [`Source`].

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{
    fault::{Checked, Fault, Under, typed},
    spec::InputSpec,
    template::Scope,
};
use crate::sources::{Location, MODEL_FILES, Source, compile_globs};

/// The source of an input. `template` is the input before substitution.
pub fn source(spec: &InputSpec, template: &Value, scope: &Scope, folder: &Path) -> Checked<Source> {
    let folder = &start(template, scope, folder);
    let mut source = match &spec.source {
        None => locate(spec, folder)?,
        Some(_) if spec.sha256.is_some() || spec.rev.is_some() || !spec.paths.is_empty() => {
            return Err(Fault::new(
                "`sha256`, `rev` and `paths` do not go beside `source`",
                "put them in the parameter's map",
            ));
        }
        Some(Value::String(url)) if is_web(url) => {
            locate(&typed(json!({"url": url}))?, folder).under("source")?
        }
        Some(Value::String(path)) => Source {
            location: Location::Path(existing(path, folder).under("source")?),
            globs: vec![],
        },
        Some(map) => typed(map.clone()).and_then(|inner| locate(&inner, folder)).under("source")?,
    };
    if spec.source.is_some() && !spec.glob.is_empty() {
        source.globs.push(spec.glob.clone());
    }
    source.globs.iter().try_for_each(|globs| compile_globs(globs).map(drop)).under("glob")?;
    Ok(source)
}

/// The source that a `pretrained` parameter names: a folder if there is one, else a hub model.
pub fn pretrained(name: &str, template: &Value, scope: &Scope, folder: &Path) -> Checked<Source> {
    let folder = &start(template, scope, folder);
    let (repository, revision) =
        name.split_once('@').map_or((name, None), |(name, revision)| (name, Some(revision)));
    let hub_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    if !folder.join(name).exists()
        && repository.split('/').count() <= 2
        && repository.split('/').all(hub_word)
    {
        let location =
            Location::Hub { name: repository.to_owned(), revision: revision.map(str::to_owned) };
        return Ok(Source { location, globs: Vec::new() });
    }
    let path = existing(name, folder)?;
    match MODEL_FILES.iter().find(|file| !path.join(file).is_file()) {
        None => Ok(Source {
            location: Location::Path(path),
            globs: vec![MODEL_FILES.map(str::to_owned).to_vec()],
        }),
        Some(file) => Err(Fault::new(
            format!("`{}` has no `{file}`", path.display()),
            format!(
                "a model's folder holds {}, as transformers' `save_pretrained` writes them. \
                 One that termflow trained goes under `inputs`",
                MODEL_FILES.join(", ")
            ),
        )),
    }
}

/// The file that an `include` names.
pub fn included(template: &str, scope: &Scope, folder: &Path) -> Checked<PathBuf> {
    existing(&scope.text(template)?, &start(&template.into(), scope, folder))
}

fn start(template: &Value, scope: &Scope, folder: &Path) -> PathBuf {
    scope.start(template).as_deref().unwrap_or(folder).to_owned()
}

fn locate(spec: &InputSpec, folder: &Path) -> Checked<Source> {
    let misplaced = |key: &str, owner: &str| {
        Err(Fault::new(format!("`{key}` goes with `{owner}`"), "remove it").under(key))
    };
    let location = match (&spec.path, &spec.url, &spec.git) {
        (_, None, _) if spec.sha256.is_some() => return misplaced("sha256", "url"),
        (_, _, None) if spec.rev.is_some() => return misplaced("rev", "git"),
        (_, _, None) if !spec.paths.is_empty() => return misplaced("paths", "git"),
        (Some(path), None, None) => Location::Path(existing(path, folder).under("path")?),
        (None, Some(url), None) => {
            if !is_web(url) {
                return Err(Fault::new(
                    "a `url` starts with `https://` or `http://`",
                    "for a local file, use `path`",
                )
                .under("url"));
            }
            let sha256 = spec.sha256.as_ref().map(|digest| digest.trim().to_lowercase());
            if sha256.as_ref().is_some_and(|digest| {
                digest.len() != 64 || !digest.bytes().all(|byte| byte.is_ascii_hexdigit())
            }) {
                return Err(Fault::new(
                    "a SHA-256 has 64 hexadecimal digits",
                    "`sha256sum FILE` prints it",
                )
                .under("sha256"));
            }
            Location::Url { url: url.clone(), sha256 }
        }
        (None, None, Some(repository)) => {
            let local = (!repository.contains(':'))
                .then(|| existing(repository, folder))
                .transpose()
                .under("git")?;
            let rev = spec.rev.clone().unwrap_or_else(|| "HEAD".to_owned());
            Location::Git { repository: repository.clone(), local, rev, paths: spec.paths.clone() }
        }
        _ => {
            return Err(Fault::new(
                "a source has exactly one of `path`, `url` and `git`",
                "write `{path: ...}`",
            ));
        }
    };
    Ok(Source {
        location,
        globs: (!spec.glob.is_empty()).then(|| spec.glob.clone()).into_iter().collect(),
    })
}

fn is_web(url: &str) -> bool {
    url.starts_with("https://") || url.starts_with("http://")
}

fn existing(path: &str, folder: &Path) -> Checked<PathBuf> {
    let in_home = path.strip_prefix("~/").and_then(|rest| Some(dirs::home_dir()?.join(rest)));
    let full = in_home.unwrap_or_else(|| folder.join(path));
    if !path.is_empty() && full.exists() {
        return Ok(full);
    }
    let parent = Path::new(".").join(full.parent().unwrap_or(Path::new("")));
    let siblings = parent
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name().to_string_lossy().into_owned());
    let near =
        termflow_api::suggest(&full.file_name().unwrap_or_default().to_string_lossy(), siblings);
    let hint = match () {
        () if path.contains('*') => "give the folder as `path` and the pattern as `glob`",
        () if near.starts_with("did you mean") => &near,
        () => {
            "a path starts at the file that holds it, or at the current folder when given with --set"
        }
    };
    Err(Fault::new(format!("no file or folder `{}`", full.display()), hint))
}
