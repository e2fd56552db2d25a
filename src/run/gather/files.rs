//! An input of files.

use std::{collections::HashSet, sync::Arc};

use termflow_api::InputKind;

use super::Held;
use crate::{
    artifact::{Artifact, Entry, Tree},
    error::{Diagnostic, Result},
    pipeline::{Action, Input, Task, describe},
};

/// Several sources or gathered outputs as one tree. Each lies in a folder of its own, except that a
/// built-in stage reads a plain list as if it were one folder. `skipped` gets the files that the
/// stage does not read, but for hidden ones.
pub fn tree(
    task: &Task,
    input: &Input,
    parts: &[Vec<Held>],
    skipped: &mut Vec<String>,
) -> Result<Artifact> {
    let numbered = input.kind.is_none() && input.parts.len() > 1;
    let mut trees = Vec::new();
    for (number, members) in parts.iter().enumerate() {
        for &(member, artifact) in members {
            let number = numbered.then(|| format!("{}/", number + 1));
            let named = !member.axes.is_empty() && input.kind != Some(InputKind::Folder);
            let axes = named.then(|| {
                format!(
                    "{}/",
                    describe(&member.axes)
                        .replace('%', "%25")
                        .replace('/', "%2F")
                        .replace(' ', "%20")
                )
            });
            trees.push((number.into_iter().chain(axes).collect::<String>(), artifact));
        }
    }
    if let ([(prefix, only)], false) = (trees.as_slice(), input.kind == Some(InputKind::Files))
        && prefix.is_empty()
    {
        return Ok((*only).clone());
    }

    let (mut files, mut roots, mut names) = (Vec::new(), Vec::new(), HashSet::new());
    for (prefix, artifact) in &trees {
        let tree = artifact.tree()?;
        // A file that the user named is read whatever it is called.
        let named = tree.as_file().map(|file| &file.name);
        let is_read =
            |entry: &&Entry| Some(&entry.name) == named || task.document_of(&entry.name).is_some();
        let is_hidden = |entry: &Entry| entry.name.split('/').any(|part| part.starts_with('.'));
        skipped.extend(
            tree.files
                .iter()
                .filter(|entry| !is_read(entry) && !is_hidden(entry))
                .map(Entry::shown),
        );
        let before = files.len();
        for entry in tree.files.iter().filter(is_read) {
            let name = format!("{prefix}{}", entry.name);
            if !names.insert(name.clone()) {
                let error = Diagnostic::input(format!("two sources have a file named `{name}`"))
                    .at(entry.shown());
                return Err(error
                    .hint("read them in separate stages, and list those as one input")
                    .into());
            }
            files.push(Entry { name, ..entry.clone() });
        }
        if let (Action::Builtin(builtin), true) = (&task.action, files.len() == before) {
            let example = tree
                .files
                .first()
                .map_or("it is empty".to_owned(), |first| format!("it has `{}`", first.shown()));
            let error = Diagnostic::input(format!(
                "no file of the source is one that `{}` reads: {example}",
                builtin.kind.name
            ));
            return Err(error
                .hint(format!("`termflow stages {}` says which files it reads", builtin.kind.name))
                .into());
        }
        roots.extend(
            tree.roots
                .iter()
                .map(|root| format!("{prefix}{root}").trim_end_matches('/').to_owned()),
        );
    }
    Ok(Artifact::Files(Arc::new(Tree::new(files, roots))))
}
