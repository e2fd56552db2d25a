use std::{
    io::{self, Read},
    time::Duration,
};

use sha2::{Digest, Sha256};
use termflow_cache::Store;

use crate::{
    artifact::{Entry, Tree},
    error::{Diagnostic, Error, Result},
};

/// Downloads one file and returns its SHA-256, which must be `expected` if that is given.
pub fn download(
    store: &Store,
    url: &str,
    name: &str,
    expected: Option<&str>,
) -> Result<(String, Tree)> {
    let failed = |cause: &dyn std::error::Error| {
        let causes: Vec<String> = std::iter::successors(Some(cause), |cause| cause.source())
            .map(ToString::to_string)
            .collect();
        let message =
            format!("cannot download {}: {}", super::without_secrets(url), causes.join(": "));
        Error::from(
            Diagnostic::input(message)
                .hint("check the address and the network, or use a local copy"),
        )
    };
    // The blocking client applies this to each read, not to the whole download.
    let client = reqwest::blocking::Client::builder()
        .user_agent("termflow")
        .timeout(Duration::from_secs(60))
        .build();
    let response = client.and_then(|client| client.get(url).send()?.error_for_status());
    let mut body = Hashed(response.map_err(|error| failed(&error.without_url()))?, Sha256::new());
    let object = store.put_stream(&mut body).map_err(|error| match error {
        termflow_cache::Error::Io { source, .. } if source.raw_os_error().is_none() => {
            failed(&source)
        }
        other => other.into(),
    })?;

    let found: String = body.1.finalize().iter().map(|byte| format!("{byte:02x}")).collect();
    if let Some(expected) = expected.filter(|expected| *expected != found) {
        let message = format!("the download has SHA-256 {found}, not the pinned {expected}");
        let hint = "if the file was meant to change, update `sha256`, or move a pin in termflow.lock with --refresh";
        return Err(Diagnostic::input(message).hint(hint).into());
    }
    Ok((found, Tree::file(Entry::stored(name.to_owned(), object, 0))))
}

struct Hashed<R>(R, Sha256);

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1.update(&buffer[..length]);
        Ok(length)
    }
}
