//! The default general-language frequencies: the lists of wordfreq, by Robyn Speer (CC BY-SA 4.0).

use std::time::Duration;

use serde_json::{Value, json};
use termflow_cache::Store;

use crate::{
    error::{Diagnostic, Result},
    run::say,
    sources::{Location, Network, Resolver, Source, Stamps},
    urls::without_secrets,
};

pub const FOLDER: &str = "https://raw.githubusercontent.com/rspeer/wordfreq/\
                          912caf64b657478d1dff1138efdc078947d54bb1/wordfreq/data";
const DIGESTS: [(&str, &str); 3] = [
    ("en", "dffae8066b78dce0a6667cf5f58e567054f902674667090a7ac8a8a44628b05c"),
    ("fr", "6f16cd80b9b66c5698ed002becea83ae30d0584c3205f1cf01714ad562c00c8b"),
    ("nl", "cfdae01b2ccd5bc94be046645b6ba8682e65d6709beedf6ab98d7bdc5414d671"),
];
/// A download waits for a minute, which is too long for something that a run can do without.
const PATIENCE: Duration = Duration::from_secs(3);

pub struct List {
    pub lang: &'static str,
    url: String,
    sha256: &'static str,
}

pub fn lists(folder: &str) -> impl Iterator<Item = List> {
    DIGESTS.into_iter().map(move |(lang, sha256)| {
        let url = format!("{}/large_{lang}.msgpack.gz", folder.trim_end_matches('/'));
        List { lang, url, sha256 }
    })
}

impl List {
    pub fn as_input(&self) -> Value {
        json!({"url": self.url, "sha256": self.sha256})
    }

    /// Brings the list into the cache, unless it is there.
    pub fn fetch(&self, store: &Store) -> Result<()> {
        let location =
            Location::Url { url: self.url.clone(), sha256: Some(self.sha256.to_owned()) };
        let source = Source { location, globs: Vec::new() };
        // A download with a digest involves no stamps and no lock file.
        let stamps = Stamps::load(&store.project(store.root()))?;
        let resolve =
            |network| Resolver::new(store, &stamps, store.root(), network, &say).resolve(&source);
        if resolve(Network::Off)?.is_none() {
            let client = reqwest::blocking::Client::builder().timeout(PATIENCE).build();
            client.and_then(|client| client.head(&self.url).send()).map_err(|_| {
                Diagnostic::input(format!("cannot reach {}", without_secrets(&self.url)))
            })?;
            resolve(Network::IfMissing)?;
        }
        Ok(())
    }
}
