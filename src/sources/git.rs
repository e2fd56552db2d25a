//! One commit of a repository, through the user's `git`, which knows their credentials and proxies.

use std::{
    ffi::OsStr,
    fs::{self, File},
    io::BufReader,
    process::{Command, Stdio},
};

use termflow_cache::Store;

use super::{archive, without_secrets};
use crate::{
    artifact::Tree,
    error::{At, Diagnostic, Result},
};

/// The commit that `rev` names, and its files. Git verifies them against the commit's hash.
pub fn fetch(
    store: &Store,
    repository: &OsStr,
    rev: &str,
    paths: &[String],
) -> Result<(String, Tree)> {
    let folder = store.temporary_path()?;
    let git = |arguments: &[&OsStr]| -> Result<String> {
        let mut command = Command::new("git");
        command
            .arg("--git-dir")
            .arg(&folder)
            .args(arguments)
            .env("GIT_TERMINAL_PROMPT", "0")
            .stdin(Stdio::null());
        let output = command.output().map_err(|error| {
            Diagnostic::system(format!("cannot run git: {error}")).hint("install git")
        })?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned());
        }
        let address = repository.to_string_lossy();
        let said =
            String::from_utf8_lossy(&output.stderr).replace(&*address, &without_secrets(&address));
        let hint = "`rev` is a branch, a tag or a full commit; without a network, use a local copy";
        Err(Diagnostic::input(format!("git: {}", said.trim())).hint(hint).into())
    };
    let words = |words: &'static str| words.split(' ').map(OsStr::new).collect::<Vec<_>>();

    git(&words("init --quiet --bare --template="))?;
    git(&[
        words("fetch --quiet --depth=1 --no-tags --end-of-options"),
        vec![repository, rev.as_ref()],
    ]
    .concat())?;
    let commit = git(&words("rev-parse FETCH_HEAD^{commit}"))?;

    // The files as committed, whatever the repository's or the user's settings would make of them.
    let attributes = folder.join("info/attributes");
    fs::create_dir_all(folder.join("info"))
        .and_then(|()| {
            fs::write(
                &attributes,
                "* -export-ignore -export-subst -text -ident -filter -working-tree-encoding\n",
            )
        })
        .at(&attributes)?;
    let tar = folder.join("files.tar");
    let selection = [tar.as_os_str(), commit.as_ref(), "--".as_ref()]
        .into_iter()
        .chain(paths.iter().map(OsStr::new));
    git(&[words("archive --format=tar --output"), selection.collect()].concat())?;
    let files = archive::untar(store, BufReader::new(File::open(&tar).at(&tar)?))?;
    fs::remove_dir_all(&folder).at(&folder)?;
    Ok((commit, Tree::folder(files)))
}
