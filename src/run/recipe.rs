//! Everything that a task's result depends on. Its digest is the task's key, and the difference
//! between two recipes is the reason for a rerun, so the two cannot disagree.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use termflow_cache::{Digest, Durability, Links, Object, Store};

use super::{Engine, account::hide_values};
use crate::{
    artifact::{Artifact, Fingerprint},
    error::Result,
    pipeline::{Action, Task, spec::OutputSpec},
    urls::{hide_secrets, hide_secrets_in},
};

/// Artifacts by port.
pub type Artifacts = BTreeMap<String, Artifact>;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    /// The built-in stage, or `run`.
    pub stage: String,
    /// The built-in stage's code digest, or the command.
    pub code: String,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: BTreeMap<String, Value>,
    /// Values may be secrets, so only their digests are kept. The code that a command finds
    /// by a search path stands here too, under a name with spaces.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, Option<Digest>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, OutputSpec>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub per_document: Option<String>,
    pub inputs: BTreeMap<String, Fingerprint>,
}

impl Recipe {
    pub fn new(engine: &Engine, task: &Task, inputs: &Artifacts) -> Result<Self> {
        let mut recipe = match &task.action {
            Action::Builtin(builtin) => Self {
                stage: builtin.kind.name.to_owned(),
                code: builtin.kind.code.to_owned(),
                parameters: builtin.parameters.as_object().cloned().into_iter().flatten().collect(),
                ..Self::default()
            },
            Action::Command(command) => {
                let hidden = |value: &Option<String>| {
                    value.as_ref().map(|value| Digest::of(value.as_bytes()))
                };
                Self {
                    stage: "run".to_owned(),
                    code: command.script.clone(),
                    parameters: command
                        .values
                        .iter()
                        .map(|(name, value)| (name.clone(), value.as_str().into()))
                        .collect(),
                    environment: command
                        .environment
                        .iter()
                        .map(|(name, value)| (name.clone(), hidden(value)))
                        .chain(
                            engine
                                .code_of(task)
                                .iter()
                                .map(|code| (code.name.clone(), Some(code.digest))),
                        )
                        .collect(),
                    version: engine.versions.get(command).cloned(),
                    outputs: command.outputs.clone(),
                    ..Self::default()
                }
            }
            Action::Export(_) => Self::default(),
        };
        recipe.per_document =
            task.inputs.iter().find(|input| input.per_document).map(|input| input.port.clone());
        recipe.reading(inputs)
    }

    /// The same work on these inputs.
    pub fn reading(mut self, inputs: &Artifacts) -> Result<Self> {
        for (port, artifact) in inputs {
            self.inputs.insert(port.clone(), artifact.fingerprint()?);
        }
        Ok(self)
    }

    /// As a record holds it: without the passwords and queries of URLs, or a value of `env` that
    /// shows elsewhere too. The key is that of the whole recipe.
    pub fn public(self, task: &Task) -> Self {
        let hide = |text: &str| hide_values(text, task.hidden_values());
        let (code, version) = (hide(&self.code), self.version.as_deref().map(hide));
        let parameter = |(name, value): (String, Value)| {
            (name, value.as_str().map(hide).map_or(value, Value::from))
        };
        let parameters = self.parameters.into_iter().map(parameter).collect();
        Self { code, version, parameters, ..self }.without_url_secrets()
    }

    pub fn without_url_secrets(mut self) -> Self {
        self.parameters.values_mut().for_each(hide_secrets_in);
        Self {
            code: hide_secrets(&self.code),
            version: self.version.as_deref().map(hide_secrets),
            ..self
        }
    }

    pub fn key(&self) -> Result<Digest> {
        Ok(Digest::of_json(self)?)
    }

    /// The key of the same work on one chunk of the per-document input.
    pub fn chunk_key(&self, chunk: Fingerprint) -> Result<Digest> {
        let mut recipe = self.clone();
        recipe.inputs.extend(self.per_document.clone().map(|port| (port, chunk)));
        Ok(Digest::of_json(&("chunk", recipe))?)
    }
}

/// What the cache holds under a task's key.
#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub recipe: Recipe,
    /// For a layer, only the new columns.
    pub outputs: Artifacts,
    /// Descriptions of the inputs that have documents, to count later which of them changed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub listings: BTreeMap<String, Object>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device: Option<String>,
}

/// A sync would cost more than repeating a task of under a second.
pub fn durability(work: std::time::Duration) -> Durability {
    if work.as_secs() >= 1 { Durability::Synced } else { Durability::Lazy }
}

pub fn links(outputs: &Artifacts) -> Links {
    Links { objects: outputs.values().flat_map(Artifact::objects).collect(), records: Vec::new() }
}

pub fn store_listings(store: &Store, inputs: &Artifacts) -> Result<BTreeMap<String, Object>> {
    let has_documents = |artifact: &Artifact| match artifact {
        Artifact::Table(table) => table.column(termflow_api::schema::DOC.name).is_some(),
        Artifact::Files(tree) => tree.files.len() > 1 || tree.as_file().is_none(),
    };
    let listing = |(port, artifact): (&String, &Artifact)| {
        Ok((
            port.clone(),
            store.put(&serde_json::to_vec(artifact).map_err(termflow_cache::Error::from)?)?,
        ))
    };
    inputs.iter().filter(|(_, artifact)| has_documents(artifact)).map(listing).collect()
}
