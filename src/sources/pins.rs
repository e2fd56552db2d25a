//! `termflow.lock`: the commit or digest that each moving name stood for when it was first fetched.

use std::{
    collections::BTreeMap,
    fs, io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use termflow_api::decode_text;
use termflow_cache::{Digest, Store};

use crate::error::{At, Diagnostic, Error, Result};

const FORMAT: u32 = 1;
const HEADER: &str = "# Written by termflow. Commit it; `termflow run --refresh` moves the pins.\n";

#[derive(Serialize, Deserialize)]
struct LockFile {
    format: u32,
    pins: BTreeMap<String, String>,
}

pub struct Pins {
    path: PathBuf,
}

impl Pins {
    pub fn in_folder(folder: &Path) -> Self {
        Self { path: folder.join("termflow.lock") }
    }

    fn read(&self) -> Result<BTreeMap<String, String>> {
        let shown = self.path.display().to_string();
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(BTreeMap::new()),
            bytes => bytes.at(&self.path)?,
        };
        let invalid = |message: String, hint| {
            Error::Invalid(Diagnostic::input(message).at(&shown).hint(hint))
        };
        match serde_yaml::from_str(&decode_text(&bytes, &shown).map_err(Error::Invalid)?) {
            Ok(LockFile { format: FORMAT, pins }) => Ok(pins),
            Ok(LockFile { format, .. }) => {
                Err(invalid(format!("its format {format} is unknown"), "upgrade termflow"))
            }
            Err(error) => {
                Err(invalid(error.to_string(), "restore it, or delete it to pin the sources anew"))
            }
        }
    }

    pub fn get(&self, name: &str) -> Result<Option<String>> {
        Ok(self.read()?.remove(name))
    }

    pub fn set(&self, store: &Store, name: &str, pin: &str) -> Result<()> {
        let _turn = store.claim(Digest::of(b"termflow.lock"), || ())?;
        let mut pins = self.read()?;
        if pins.insert(name.to_owned(), pin.to_owned()).as_deref() == Some(pin) {
            return Ok(());
        }
        let text = serde_yaml::to_string(&LockFile { format: FORMAT, pins })
            .map_err(Diagnostic::system)?;
        let draft = self.path.with_extension("lock~");
        fs::write(&draft, format!("{HEADER}{text}"))
            .and_then(|()| fs::rename(&draft, &self.path))
            .at(&self.path)
    }
}
