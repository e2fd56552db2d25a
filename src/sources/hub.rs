//! Pretrained models from the Hugging Face hub. As the hub's own clients do, this honours
//! `HF_HUB_OFFLINE`, gives up on a server that is silent, and waits as `Retry-After` says.

use std::{
    env,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
        mpsc::{self, RecvTimeoutError, Sender},
    },
    thread,
    time::Duration,
};

use hf_hub::{
    HFClient, HFError, HFResult,
    progress::{DownloadEvent, Progress, ProgressEvent, ProgressHandler},
};
use termflow_cache::Store;

use crate::{
    artifact::{Entry, Tree},
    error::{Diagnostic, Error, Result},
};

/// The files that make up a pretrained model, on the hub or in a folder.
pub const MODEL_FILES: [&str; 3] = ["config.json", "model.safetensors", "tokenizer.json"];

const RETRIES: u32 = 4;
/// How long the hub may be silent. A large file can take a while to start.
const DEFAULT_SECONDS: u64 = 30;
/// The hub counts requests in windows of five minutes.
const MAX_WAIT: Duration = Duration::from_secs(330);

/// The model's commit, which is `pin` if that is given, and its files.
pub fn fetch(
    store: &Store,
    name: &str,
    revision: &str,
    pin: Option<&str>,
    announce: &dyn Fn(String),
) -> Result<(String, Tree)> {
    let is_on = |name| {
        env::var(name)
            .is_ok_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
    };
    let offline = is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE");
    // Its own retries would not wait as the hub asks.
    let client = HFClient::builder().retry_max_attempts(0).build_sync();
    let (owner, model) = hf_hub::split_id(name);
    let repository =
        Arc::new(client.map_err(|error| refusal(name, revision, error))?.model(owner, model));
    let hub = Hub { name, revision, announce };

    let download = |file: &'static str, revision: &str| {
        let (repository, revision) = (repository.clone(), revision.to_owned());
        hub.ask("HF_HUB_DOWNLOAD_TIMEOUT", move |progress| {
            let request = repository.download_file().filename(file).revision(&revision);
            request.local_files_only(offline).progress(progress).send()
        })
    };
    let commit = match pin {
        Some(commit) => Some(commit.to_owned()),
        None if offline => commit_of(&download(MODEL_FILES[0], revision)?),
        None => {
            let (repository, revision) = (repository.clone(), revision.to_owned());
            hub.ask("HF_HUB_ETAG_TIMEOUT", move |_| {
                Ok(repository.info().revision(&revision).send()?.sha)
            })?
        }
    };
    let commit = commit
        .ok_or_else(|| Diagnostic::system(format!("the hub names no commit for `{name}`")))?;
    let file = |file: &'static str| {
        let path: PathBuf = download(file, &commit)?;
        Ok(Entry { executable: false, ..Entry::store_file(store, &path, file.to_owned())? })
    };
    let files = MODEL_FILES.into_iter().map(file).collect::<Result<_>>()?;
    let mut model = Tree::folder(files);
    model.from_hub = true;
    Ok((commit, model))
}

/// The hub's cache keeps a model's files in a folder that is named after their commit.
fn commit_of(file: &Path) -> Option<String> {
    Some(file.parent()?.file_name()?.to_str()?.to_owned())
}

struct Hub<'a> {
    name: &'a str,
    revision: &'a str,
    announce: &'a dyn Fn(String),
}

/// Tells the waiting thread whenever more bytes have come.
struct Pulse<T> {
    sender: Sender<Option<T>>,
    bytes: AtomicU64,
}

impl<T: Send> ProgressHandler for Pulse<T> {
    fn on_progress(&self, event: &ProgressEvent) {
        // Xet reports on a timer, also while nothing arrives.
        let is_news = match event {
            ProgressEvent::Download(DownloadEvent::AggregateProgress {
                bytes_completed,
                bytes_per_sec,
                ..
            }) => {
                let before = self.bytes.swap(*bytes_completed, Ordering::Relaxed);
                before != *bytes_completed || bytes_per_sec.is_some_and(|rate| rate > 0.0)
            }
            _ => true,
        };
        if is_news {
            // Nobody listens to a request that was given up.
            let _ = self.sender.send(None);
        }
    }
}

impl Hub<'_> {
    /// `timeout` names the variable that says for how many seconds the hub may be silent.
    fn ask<T: Send + 'static>(
        &self,
        timeout: &str,
        request: impl Fn(Progress) -> HFResult<T> + Clone + Send + 'static,
    ) -> Result<T> {
        let seconds = env::var(timeout)
            .ok()
            .and_then(|seconds| seconds.parse().ok())
            .unwrap_or(DEFAULT_SECONDS);
        let mut retries = 0;
        loop {
            let error = match answer(request.clone(), Duration::from_secs(seconds)) {
                Some(Ok(answer)) => return Ok(answer),
                Some(Err(error)) => error,
                None => {
                    let failure = Diagnostic::system(format!(
                        "cannot download `{}`: the hub was silent for {seconds} s",
                        self.name
                    ));
                    return Err(failure
                        .hint(format!(
                            "run again, or raise {timeout}; without a network, give a folder"
                        ))
                        .into());
                }
            };
            let backoff = Duration::from_millis(250 << retries);
            let wait = match &error {
                HFError::RateLimited { retry_after, .. } => Some(retry_after.unwrap_or(backoff)),
                HFError::Http { context } if context.status.is_server_error() => Some(backoff),
                HFError::Request { .. }
                | HFError::Xet { .. }
                | HFError::CacheLockTimeout { .. } => Some(backoff),
                _ => None,
            };
            let Some(wait) = wait.filter(|wait| retries < RETRIES && *wait <= MAX_WAIT) else {
                return Err(refusal(self.name, self.revision, error));
            };
            (self.announce)(format!(
                "{error}; trying again in {}",
                humantime::format_duration(wait)
            ));
            thread::sleep(wait);
            retries += 1;
        }
    }
}

/// `None` if the request showed no sign of life for `silence`. The library has no timeout, so its
/// thread is then left behind.
fn answer<T: Send + 'static>(
    request: impl Fn(Progress) -> T + Send + 'static,
    silence: Duration,
) -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    let pulse = Progress::new(Pulse { sender: sender.clone(), bytes: Default::default() });
    thread::spawn(move || sender.send(Some(request(pulse))).is_ok());
    loop {
        match receiver.recv_timeout(silence) {
            Ok(None) => {}
            Ok(answer) => return answer,
            Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => return None,
        }
    }
}

fn refusal(name: &str, revision: &str, error: HFError) -> Error {
    match error {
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
        HFError::LocalEntryNotFound { .. } => Diagnostic::input(format!(
            "`{name}` has not been downloaded, and HF_HUB_OFFLINE is set"
        ))
        .hint("run once without it, or give a folder")
        .into(),
        _ => Diagnostic::system(format!("cannot download `{name}`: {error}"))
            .hint("without a network, give a folder")
            .into(),
    }
}
