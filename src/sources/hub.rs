//! Pretrained models from the Hugging Face hub.

use hf_hub::{HFClientSync, HFError};
use termflow_cache::Store;

use crate::{
    artifact::{Entry, Tree},
    error::{Diagnostic, Error, Result},
};

/// The files that make up a pretrained model, on the hub or in a folder.
pub const MODEL_FILES: [&str; 3] = ["config.json", "model.safetensors", "tokenizer.json"];

/// The model's commit, which is `pin` if that is given, and its files.
pub fn fetch(
    store: &Store,
    name: &str,
    revision: &str,
    pin: Option<&str>,
) -> Result<(String, Tree)> {
    let failed = |error: HFError| match error {
        HFError::EntryNotFound { .. } => Error::invalid(
            format!("`{name}`: {error}"),
            format!("a model needs {}", MODEL_FILES.join(", ")),
        ),
        HFError::RepoNotFound { .. }
        | HFError::RevisionNotFound { .. }
        | HFError::AuthRequired { .. }
        | HFError::Forbidden { .. } => {
            let message = format!(
                "`{name}` is not a folder, and the hub offers no such model at `{revision}`"
            );
            Error::invalid(message, "check the name; a private model needs HF_TOKEN")
        }
        _ => Diagnostic::system(format!("cannot download `{name}`: {error}"))
            .hint("without a network, give a folder")
            .into(),
    };
    let (owner, model) = hf_hub::split_id(name);
    let repository = HFClientSync::new().map_err(failed)?.model(owner, model);
    let commit = match pin {
        Some(commit) => commit.to_owned(),
        None => {
            let info = repository.info().revision(revision).send().map_err(failed)?;
            info.sha.ok_or_else(|| {
                Diagnostic::system(format!("the hub names no commit for `{name}`"))
            })?
        }
    };
    let file = |file: &str| {
        let path =
            repository.download_file().filename(file).revision(&commit).send().map_err(failed)?;
        Ok(Entry { executable: false, ..Entry::store_file(store, &path, file.to_owned())? })
    };
    let files = MODEL_FILES.into_iter().map(file).collect::<Result<_>>()?;
    let mut model = Tree::folder(files);
    model.from_hub = true;
    Ok((commit, model))
}
