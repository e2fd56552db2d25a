//! A cache that several machines share, in a bucket or a folder.
//!
//! Below its URL lie `v1/objects/DIGEST` and `v1/records/KEY`. Objects are written before the
//! records that need them, and everything is verified when it is read, so writers need no locks.

mod connect;
mod exchange;

use std::{
    collections::HashSet,
    fs::File,
    io::{self, Read, Write},
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::Duration,
};

pub use connect::{Credentials, Refusal};
pub use exchange::Exchanged;
use futures_util::TryStreamExt;
use object_store::{GetResultPayload, ObjectStore, ObjectStoreExt, WriteMultipart, path::Path};
use tokio::runtime::Runtime;
use url::Url;

use crate::{
    Digest, Object,
    record::{seal, unseal},
    store::locked,
};

/// The layout's version. A later layout gets a folder of its own.
const FORMAT: &str = "v1";
/// A larger object is uploaded in parts, of which S3 takes at most 10,000.
const PART: u64 = 8 << 20;
const MAX_PARTS: u64 = 10_000;

pub struct Remote {
    url: Url,
    root: Path,
    reader: Box<dyn ObjectStore>,
    /// A server is silent for as long as an upload takes, so this one waits longer.
    writer: Box<dyn ObjectStore>,
    credentials: Credentials,
    runtime: Runtime,
    /// After a failure nothing more is asked, or a remote that is down would delay every task.
    failure: Mutex<Option<String>>,
    /// The objects that it turned out to lack, or to hold wrongly.
    damaged: Mutex<HashSet<Digest>>,
    transferred: AtomicU64,
    warn: Box<dyn Fn(String) + Send + Sync>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Remote(#[from] object_store::Error),
    #[error(transparent)]
    Local(#[from] io::Error),
}

impl Remote {
    /// Makes no request.
    pub fn open(url: &str, credentials: Credentials) -> Result<Self, Refusal> {
        let url = connect::parse(url)?;
        let unusable = |message: String| Refusal { message, hint: "check the remote's URL" };
        let folder =
            Path::from_url_path(url.path()).map_err(|error| unusable(error.to_string()))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        Ok(Self {
            root: folder.join(FORMAT),
            reader: connect::client(&url, &credentials, Duration::from_secs(15))?,
            writer: connect::client(&url, &credentials, Duration::from_secs(300))?,
            runtime: runtime.map_err(|error| unusable(error.to_string()))?,
            failure: Mutex::default(),
            damaged: Mutex::default(),
            transferred: AtomicU64::new(0),
            warn: Box::new(drop),
            url,
            credentials,
        })
    }

    /// `warn` hears of a failure, and of each damaged file.
    pub fn on_warning(self, warn: impl Fn(String) + Send + Sync + 'static) -> Self {
        Self { warn: Box::new(warn), ..self }
    }

    pub fn url(&self) -> &str {
        self.url.as_str()
    }

    /// Whether it is a folder that does not exist: mistyped, not mounted, or never pushed to.
    pub fn is_missing_folder(&self) -> bool {
        self.url.scheme() == "file" && self.url.to_file_path().is_ok_and(|path| !path.exists())
    }

    pub fn has_failed(&self) -> bool {
        locked(&self.failure).is_some()
    }

    /// The bytes of objects that have gone either way since this was last asked.
    pub fn take_transferred(&self) -> u64 {
        self.transferred.swap(0, Ordering::Relaxed)
    }

    fn path(&self, area: &str, digest: Digest) -> Path {
        self.root.clone().join(area).join(digest.to_string())
    }

    /// `None` if what was asked for is not there, or the remote has failed.
    fn ask<T: Send>(&self, request: impl Future<Output = Result<T, Failure>> + Send) -> Option<T> {
        use object_store::Error::{NotFound, PermissionDenied, Unauthenticated};
        if self.has_failed() {
            return None;
        }
        // The caller's thread may be driving another runtime.
        let answer = thread::scope(|scope| scope.spawn(|| self.runtime.block_on(request)).join());
        let cause = match answer {
            Ok(Ok(answer)) => return Some(answer),
            Ok(Err(Failure::Remote(error @ NotFound { .. }))) => {
                error.to_string().contains("NoSuchBucket").then(|| "no such bucket".to_owned())?
            }
            Ok(Err(Failure::Remote(PermissionDenied { .. } | Unauthenticated { .. }))) => {
                "access was denied: check the credentials and their rights".to_owned()
            }
            Ok(Err(error)) => self.credentials.hide(error.to_string()),
            Err(_) => "the client crashed".to_owned(),
        };
        let message = format!("cannot use {}: {cause}", self.url);
        if locked(&self.failure).replace(message.clone()).is_none() {
            (self.warn)(message);
        }
        None
    }

    /// A record's links and value. Its checksum covers its key, so no other record can stand in.
    fn record(&self, key: Digest) -> Option<Vec<u8>> {
        let path = self.path("records", key);
        let bytes = self.ask(async { Ok(self.reader.get(&path).await?.bytes().await?) })?;
        let body = unseal(&bytes).and_then(|body| body.strip_prefix(format!("{key}\n").as_bytes()));
        if body.is_none() {
            (self.warn)(format!("record {key:.12} of {} is corrupt", self.url));
        }
        body.map(<[u8]>::to_vec)
    }

    fn put_record(&self, key: Digest, body: &[u8]) -> bool {
        let (path, bytes) =
            (self.path("records", key), seal(&[format!("{key}\n").as_bytes(), body].concat()));
        self.ask(async { Ok(self.writer.put(&path, bytes.into()).await?) }).is_some()
    }

    /// The keys of all its records.
    pub fn keys(&self) -> Vec<Digest> {
        let folder = self.root.clone().join("records");
        let listed =
            self.ask(async { Ok(self.reader.list(Some(&folder)).try_collect::<Vec<_>>().await?) });
        listed.iter().flatten().filter_map(|file| file.location.filename()?.parse().ok()).collect()
    }

    fn is_damaged(&self, object: &Object) -> bool {
        locked(&self.damaged).contains(&object.digest)
    }

    fn note_damaged(&self, object: Object) {
        if !self.has_failed() && locked(&self.damaged).insert(object.digest) {
            (self.warn)(format!(
                "object {:.12} of {} is missing or corrupt",
                object.digest, self.url
            ));
        }
    }

    fn has(&self, object: Object) -> bool {
        let path = self.path("objects", object.digest);
        !self.is_damaged(&object)
            && self.ask(async { Ok(self.reader.head(&path).await?.size) }) == Some(object.size)
    }

    /// Whether as many bytes came as the object has. The caller verifies them.
    fn download(&self, object: Object, mut file: File) -> bool {
        let path = self.path("objects", object.digest);
        let download = async {
            let answer = self.reader.get(&path).await?;
            match answer.payload {
                _ if answer.meta.size != object.size => return Ok(false),
                GetResultPayload::File(mut from, _) => drop(io::copy(&mut from, &mut file)?),
                GetResultPayload::Stream(mut stream) => {
                    while let Some(bytes) = stream.try_next().await? {
                        file.write_all(&bytes)?;
                    }
                }
            }
            self.transferred.fetch_add(object.size, Ordering::Relaxed);
            Ok(true)
        };
        self.ask(download) == Some(true)
    }

    /// An object appears whole or not at all. `Some(false)` if `file` does not hold it.
    fn upload(&self, object: Object, file: File) -> Option<bool> {
        let (path, length) =
            (self.path("objects", object.digest), PART.max(object.size.div_ceil(MAX_PARTS)));
        let mut hasher = blake3::Hasher::new();
        let next_part = |hasher: &mut blake3::Hasher| {
            let mut part = Vec::new();
            (&file).take(length).read_to_end(&mut part)?;
            hasher.update(&part);
            Ok::<_, io::Error>(part)
        };
        let is_whole = |hasher: &blake3::Hasher| Digest::from(hasher.finalize()) == object.digest;
        self.ask(async {
            if object.size <= length {
                let bytes = next_part(&mut hasher)?;
                if !is_whole(&hasher) {
                    return Ok(false);
                }
                self.writer.put(&path, bytes.into()).await?;
            } else {
                let parts = self.writer.put_multipart(&path).await?;
                let mut parts = WriteMultipart::new_with_chunk_size(parts, length as usize);
                for _ in 0..object.size.div_ceil(length) {
                    parts.wait_for_capacity(2).await?;
                    parts.put(next_part(&mut hasher)?.into());
                }
                if !is_whole(&hasher) {
                    return Ok(parts.abort().await.map(|()| false)?);
                }
                parts.finish().await?;
            }
            self.transferred.fetch_add(object.size, Ordering::Relaxed);
            Ok(true)
        })
    }
}
