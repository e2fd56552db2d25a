//! The local modules that a Python script imports, which belong to it as a source.
//!
//! Finding too many costs a rerun at worst. One that is missed is absent from the task's private
//! copy, so the import fails: it cannot give a stale result.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::Regex;
use walkdir::WalkDir;

use super::is_litter;
use crate::{
    artifact::Tree,
    error::{At, Diagnostic, Result},
};

static IMPORT: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(
        r#"(?m)(?:^|[;:])[ \t\u{feff}]*(?:from[ \t]+(\S+)[ \t]+import\b|import[ \t]+((?:\\\r?\n|[^\n;#])+))|(?:import_module|__import__)\(\s*f?["']([^"']+)"#,
    )
});

/// By their paths from the script's folder, which is where Python looks first.
pub fn imported_files(script: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let import = IMPORT.as_ref().map_err(Diagnostic::system)?;
    let script =
        if script.is_symlink() { script.canonicalize().at(script)? } else { script.to_owned() };
    let folder = script.parent().unwrap_or(Path::new(""));
    let (mut files, mut unread, mut seen) =
        (BTreeMap::new(), vec![script.clone()], std::collections::HashSet::new());
    while let Some(path) = unread.pop() {
        let bytes = fs::read(&path).at(&path)?;
        let text = String::from_utf8_lossy(&bytes);
        let lists =
            import.captures_iter(&text).filter_map(|found| found.iter().skip(1).flatten().next());
        for module in lists.flat_map(|list| list.as_str().split(',')) {
            // A relative import stays within a package, and packages are taken whole.
            let module = module.trim_start_matches(|c: char| c.is_whitespace() || c == '\\');
            let top =
                module.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
            if top.is_empty() || !seen.insert(top.to_owned()) {
                continue;
            }
            for path in module_files(&folder.join(top)) {
                unread.extend(is_python(&path).then(|| path.clone()));
                files.insert(Tree::name_of(&path, folder)?, path);
            }
        }
    }
    Ok(files)
}

fn is_python(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "py")
}

/// A package comes with its data files. A folder without `__init__.py` may be unrelated data.
fn module_files(module: &Path) -> Vec<PathBuf> {
    let is_package = module.join("__init__.py").is_file();
    let clean = |entry: &walkdir::DirEntry| !entry.file_name().to_str().is_some_and(is_litter);
    let below = WalkDir::new(module)
        .min_depth(1)
        .follow_links(true)
        .into_iter()
        .filter_entry(clean)
        .flatten();
    let below =
        below.map(walkdir::DirEntry::into_path).filter(|path| is_package || is_python(path));
    below.chain([module.with_extension("py")]).filter(|path| path.is_file()).collect()
}
