#![allow(clippy::unwrap_used)]

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, SystemTime},
};

use termflow_cache::{
    Access, Credentials, Digest, Durability, Error, Links, Object, Remote, Retention, Store,
    hash_file,
};

fn open(folder: &Path) -> Store {
    Store::open(folder, Access::Shared, || ()).unwrap()
}

fn file_of(store: &Store, area: &str, digest: Digest) -> PathBuf {
    store.root().join(format!("{area}/{digest:.2}/{digest}"))
}

/// Publishes `name`, last used `days` ago, with an object of 10,000 bytes.
fn publish(store: &Store, name: &str, records: &[Digest], days: u64) -> (Digest, Object) {
    let (key, object) =
        (Digest::of(name.as_bytes()), store.put(format!("{name:10000}").as_bytes()).unwrap());
    store
        .publish(
            key,
            &name,
            &Links { objects: vec![object], records: records.to_vec() },
            Durability::Synced,
        )
        .unwrap();
    let time = SystemTime::now() - Duration::from_secs(days * 86_400);
    fs::File::open(file_of(store, "records", key)).unwrap().set_modified(time).unwrap();
    (key, object)
}

fn has(store: &Store, key: Digest) -> bool {
    store.get::<String>(key).unwrap().is_some()
}

#[test]
fn digests_are_blake3() {
    // The empty input of BLAKE3's published test vectors.
    assert_eq!(
        Digest::of(b"").to_string(),
        "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"
    );
}

#[test]
fn a_record_torn_at_any_length_is_a_miss() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    let (key, _) = publish(&store, "a", &[], 0);
    assert_eq!(store.get::<String>(key).unwrap().unwrap(), "a");
    let whole = fs::read(file_of(&store, "records", key)).unwrap();
    for length in 0..whole.len() {
        fs::write(file_of(&store, "records", key), &whole[..length]).unwrap();
        assert!(!has(&store, key), "{length}");
    }
}

#[test]
fn reading_a_corrupt_object_makes_its_record_a_miss() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    let (key, object) = publish(&store, "a", &[], 0);
    fs::write(file_of(&store, "objects", object.digest), [b'x'; 10_000]).unwrap();
    assert!(matches!(store.read(object), Err(Error::Damaged(_))));
    assert!(!has(&store, key));
}

#[test]
fn collection_keeps_roots_and_their_links_then_the_newest() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    let (chunk, _) = publish(&store, "chunk", &[], 90);
    let (root, _) = publish(&store, "root", &[chunk], 90);
    let [old, middle, new] = [("old", 60), ("middle", 20), ("new", 1)]
        .map(|(name, days)| publish(&store, name, &[], days).0);
    store.project(folder.path()).keep(folder.path(), [root].into()).unwrap();
    let kept = || [chunk, root, old, middle, new].map(|key| has(&store, key));

    store
        .collect(Retention { max_age: Some(Duration::from_secs(30 * 86_400)), max_bytes: None })
        .unwrap();
    assert_eq!(kept(), [true, true, false, true, true]);
    store.collect(Retention { max_age: None, max_bytes: Some(35_000) }).unwrap();
    assert_eq!(kept(), [true, true, false, false, true]);
    store.collect(Retention { max_age: None, max_bytes: Some(0) }).unwrap();
    assert_eq!(kept(), [true, true, false, false, false]);
    assert_eq!(store.stats().unwrap().objects, 2);
}

#[test]
fn a_claim_has_one_holder() {
    let folder = tempfile::tempdir().unwrap();
    let (store, held) = (open(folder.path()), AtomicBool::new(false));
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                for _ in 0..200 {
                    let _claim = store.claim(Digest::of(b"key"), || ()).unwrap();
                    assert!(!held.swap(true, Ordering::SeqCst));
                    std::thread::yield_now();
                    held.store(false, Ordering::SeqCst);
                }
            });
        }
    });
}

#[test]
fn a_file_hashed_in_pieces_has_the_digest_of_its_bytes() {
    const MIB: usize = 1 << 20;
    let folder = tempfile::tempdir().unwrap();
    let (path, mut bytes) = (folder.path().join("file"), vec![0; 13 * MIB + 7]);
    blake3::Hasher::new().finalize_xof().fill(&mut bytes);
    for size in [0, 4 * MIB, 4 * MIB + 1, 8 * MIB, 8 * MIB + 1024, bytes.len()] {
        fs::write(&path, &bytes[..size]).unwrap();
        assert_eq!(hash_file(&fs::File::open(&path).unwrap()).unwrap(), Object::of(&bytes[..size]));
    }
}

#[test]
fn files_are_lent_and_taken_without_a_copy_unless_somebody_else_could_write_them() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path());
    let inode = |path: &Path| fs::metadata(path).unwrap().ino();
    let [made, lent, passed_on, shared] = [(); 4].map(|()| store.temporary_path().unwrap());

    fs::write(&made, "weights").unwrap();
    let (before, object) = (inode(&made), store.take_file(&made).unwrap());
    assert_eq!(object, Object::of(b"weights"));
    store.link_to(object, &lent).unwrap();
    assert_eq!(inode(&lent), before);
    fs::hard_link(&lent, &passed_on).unwrap();
    assert_eq!(store.take_file(&passed_on).unwrap(), object);

    let own = folder.path().join("own");
    fs::write(&own, "first").unwrap();
    fs::hard_link(&own, &shared).unwrap();
    let first = store.take_file(&shared).unwrap();
    fs::write(&own, "later").unwrap();
    assert_eq!(store.read(first).unwrap(), b"first");

    // What is stored needs no second copy, and what was really copied is named truly.
    assert_eq!(store.import(&own, first).unwrap(), Some(first));
    assert_eq!(store.import(&own, Object::of(b"plan")).unwrap(), Some(Object::of(b"later")));
    assert_ne!(inode(&own), inode(&file_of(&store, "objects", Digest::of(b"later"))));
}

#[test]
fn another_file_system_gets_a_copy() {
    let (folder, Ok(other)) = (tempfile::tempdir().unwrap(), tempfile::tempdir_in("/dev/shm"))
    else {
        return eprintln!("skipped: there is no /dev/shm");
    };
    let store = open(folder.path());
    store.link_to(store.put(b"weights").unwrap(), &other.path().join("a/b")).unwrap();
    assert_eq!(fs::read(other.path().join("a/b")).unwrap(), b"weights");
}

#[test]
fn a_sweep_takes_only_this_machines_scratch() {
    let folder = tempfile::tempdir().unwrap();
    let own = open(folder.path()).temporary_path().unwrap();
    let foreign = folder.path().join("v1/tmp/0123456789ab-other/0");
    [&own, &foreign].iter().for_each(|scratch| fs::create_dir_all(scratch).unwrap());
    open(folder.path()).temporary_path().unwrap();
    assert!(!own.exists() && foreign.exists());
}

/// Opening a remote makes no request, so none of these is ever reached.
#[test]
fn a_bucket_needs_credentials_and_an_endpoint_that_keeps_them_safe() {
    let refusal = |url, more: &[(&str, &str)]| {
        let variables = [("AWS_ENDPOINT", "https://127.0.0.1:1")].iter().chain(more);
        let variables = variables.map(|(name, value)| (name.to_string(), value.to_string()));
        Remote::open(url, Credentials::new(variables, false)).err().map(|refusal| refusal.message)
    };
    let keys = [("AWS_ACCESS_KEY_ID", "id"), ("AWS_SECRET_ACCESS_KEY", "secret")];
    assert_eq!(refusal("s3://lab", &keys), None);
    assert_eq!(refusal("s3://lab", &keys[..1]).unwrap(), "there are no credentials for s3://");
    assert_eq!(refusal("gs://lab", &keys).unwrap(), "there are no credentials for gs://");
    for endpoint in ["http://127.0.0.1:1", "https://me:word@127.0.0.1:1", "127.0.0.1:1"] {
        let refused = refusal("s3://lab", &[keys[0], keys[1], ("AWS_ENDPOINT", endpoint)]);
        assert_eq!(refused.unwrap(), "AWS_ENDPOINT is not a plain https:// address");
    }
}
