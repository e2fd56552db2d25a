//! `init`: the quickstart and its sample, which are built into the program.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
};

use crate::{
    error::{At, Error, Result},
    run::say,
};

macro_rules! shipped {
    ($($name:literal),* $(,)?) => {
        [$(($name, include_str!(concat!("../../pipelines/", $name)))),*]
    };
}

const PIPELINE: &str = "quickstart.yaml";
const SCHEMA: &str = "pipeline.schema.json";
const FILES: &[(&str, &str)] = &shipped![
    "quickstart.yaml",
    "termflow.lock",
    "sample/README.md",
    "sample/bio/train.txt",
    "sample/bio/dev.txt",
    "sample/bio/test.txt",
    "sample/parses/train.conllu",
    "sample/parses/dev.conllu",
    "sample/parses/test.conllu",
];

pub fn init(folder: &Path) -> Result<()> {
    // Hidden entries, such as a new repository's `.git`, leave a folder empty enough.
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names = entries.map(|entry| entry.file_name().display().to_string());
    if let Some(name) = names.find(|name| !name.starts_with('.')) {
        let message = format!("`{}` is not empty: it has `{name}`", folder.display());
        return Err(Error::invalid(message, "name a new folder: `termflow init FOLDER`"));
    }
    for (name, text) in FILES {
        write(&folder.join(name), &text.replace(&format!("../docs/{SCHEMA}"), SCHEMA))?;
    }
    write(&folder.join(SCHEMA), &format!("{:#}\n", super::schema::pipeline(&super::stages())))?;
    say(format!("Wrote the quickstart. Next: termflow run {}", folder.join(PIPELINE).display()));
    Ok(())
}

fn write(path: &Path, text: &str) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).at(path)?;
    File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())).at(path)
}
