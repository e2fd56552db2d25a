//! Gives a stage crate the digest that stands for its code in task keys.

use std::{env, error::Error, fs, path::Path};

use toml::{Table, Value};
use walkdir::WalkDir;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Call from `build.rs`. Sets `TERMFLOW_CODE` to a digest of the crate's sources, those of the
/// stage crates it builds on, and the pinned versions of `libraries`, which affect its results. A
/// library stands for its family too: `polars` for `polars-ops`.
pub fn emit(libraries: &[&str]) -> Result<()> {
    announce(|folder, watch| digest(folder, libraries, watch))
}

/// As [`emit`], for some folders of the crate at the workspace's root.
pub fn emit_for(folders: &[&str], libraries: &[&str]) -> Result<()> {
    announce(|root, watch| {
        let mut hasher = blake3::Hasher::new();
        folders.iter().try_for_each(|folder| add_files(&mut hasher, &root.join(folder), watch))?;
        add_libraries(&mut hasher, &root.join("Cargo.lock"), libraries, watch)?;
        Ok(hasher.finalize())
    })
}

fn announce(digest: impl Fn(&Path, &mut dyn FnMut(&Path)) -> Result<blake3::Hash>) -> Result<()> {
    let folder = env::var("CARGO_MANIFEST_DIR")?;
    let digest = digest(Path::new(&folder), &mut |path| {
        println!("cargo::rerun-if-changed={}", path.display());
    })?;
    println!("cargo::rustc-env=TERMFLOW_CODE={digest}");
    Ok(())
}

fn digest(folder: &Path, libraries: &[&str], watch: &mut dyn FnMut(&Path)) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    add_sources(&mut hasher, folder, watch)?;
    add_libraries(&mut hasher, &folder.join("../../Cargo.lock"), libraries, watch)?;
    Ok(hasher.finalize())
}

fn add_libraries(
    hasher: &mut blake3::Hasher,
    lock_file: &Path,
    libraries: &[&str],
    watch: &mut dyn FnMut(&Path),
) -> Result<()> {
    watch(lock_file);
    let lock: Table = fs::read_to_string(lock_file)?.parse()?;
    let packages =
        lock.get("package").and_then(Value::as_array).ok_or("Cargo.lock lists no packages")?;
    for library in libraries {
        let version = |package: &Value| {
            let (name, version) =
                (package.get("name")?.as_str()?, package.get("version")?.as_str()?);
            let rest = name.strip_prefix(library)?;
            (rest.is_empty() || rest.starts_with('-')).then(|| format!("{name} {version}"))
        };
        let versions: Vec<String> = packages.iter().filter_map(version).collect();
        if versions.is_empty() {
            return Err(format!("`{library}` is not in Cargo.lock").into());
        }
        add(hasher, versions.join(" ").as_bytes());
    }
    Ok(())
}

fn add_files(
    hasher: &mut blake3::Hasher,
    sources: &Path,
    watch: &mut dyn FnMut(&Path),
) -> Result<()> {
    watch(sources);
    let visible =
        |entry: &walkdir::DirEntry| !entry.file_name().as_encoded_bytes().starts_with(b".");
    for entry in WalkDir::new(sources).sort_by_file_name().into_iter().filter_entry(visible) {
        let entry = entry?;
        if entry.file_type().is_file() {
            add(hasher, entry.path().strip_prefix(sources)?.as_os_str().as_encoded_bytes());
            add(hasher, &fs::read(entry.path())?);
        }
    }
    Ok(())
}

fn add_sources(
    hasher: &mut blake3::Hasher,
    folder: &Path,
    watch: &mut dyn FnMut(&Path),
) -> Result<()> {
    add_files(hasher, &folder.join("src"), watch)?;
    let manifest_file = folder.join("Cargo.toml");
    watch(&manifest_file);
    let manifest: Table = fs::read_to_string(manifest_file)?.parse()?;
    let dependencies =
        manifest.get("dependencies").and_then(Value::as_table).into_iter().flat_map(Table::keys);
    for sibling in dependencies.filter_map(|name| name.strip_prefix("termflow-")) {
        add_sources(hasher, &folder.join("..").join(sibling), watch)?;
    }
    Ok(())
}

fn add(hasher: &mut blake3::Hasher, bytes: &[u8]) {
    hasher.update(&(bytes.len() as u64).to_le_bytes()).update(bytes);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_own_code_its_base_and_named_libraries_only() {
        let root = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        };
        let lock = |burn: &str, clap: &str| {
            format!(
                "[[package]]\nname='burn'\nversion='{burn}'\n[[package]]\nname='clap'\nversion='{clap}'"
            )
        };
        write("Cargo.lock", &lock("1", "1"));
        write("stages/neural/Cargo.toml", "[dependencies]\ntermflow-api.workspace = true");
        write("stages/api/Cargo.toml", "");
        write("stages/neural/src/lib.rs", "a");
        write("stages/api/src/lib.rs", "a");
        let current =
            || digest(&root.path().join("stages/neural"), &["burn"], &mut |_| ()).unwrap();

        for (file, text, matters) in [
            ("stages/neural/src/deep/head.rs", "b", true),
            ("stages/api/src/lib.rs", "b", true),
            ("Cargo.lock", &lock("2", "1"), true),
            ("Cargo.lock", &lock("2", "2"), false),
            ("Cargo.lock", &lock("2", "2").replace("clap", "burn-flex"), true),
            ("stages/pivot/src/lib.rs", "b", false),
            ("stages/neural/tests/train.rs", "b", false),
        ] {
            let before = current();
            write(file, text);
            assert_eq!(current() != before, matters, "{file}");
        }
    }
}
