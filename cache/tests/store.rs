#![allow(clippy::unwrap_used)]

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, SystemTime},
};

use termflow_cache::{Access, Digest, Durability, Error, Links, Object, Retention, Store};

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
