//! The copy, on tables that the store knows nothing of.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use jiff::Timestamp;
use proptest::prelude::*;
use rusqlite::Connection;
use tempfile::TempDir;
use vaultrun::store::{Json, Store, StoreError};

use super::{DAMAGES, overwrite, size};
use crate::support::{assert_has, assert_lacks, files_below, seeded};

fn open(state: &Path) -> Store {
    let store = Store::open(state).unwrap();
    store
        .migrate(
            "test",
            &["CREATE TABLE rows (number INTEGER UNIQUE, filling BLOB)"],
        )
        .unwrap();
    store
}

fn add(store: &Store, number: u64, bytes: u64) {
    let sql = "INSERT INTO rows VALUES (?, randomblob(?))";
    store.write(|db| db.execute(sql, [number, bytes])).unwrap();
}

fn try_count(store: &Store) -> Result<u64, StoreError> {
    let sql = "SELECT count(hex(filling)) FROM rows";
    store.read(|db| db.query_row(sql, [], |row| row.get(0)))
}

#[track_caller]
fn count(store: &Store) -> u64 {
    try_count(store).unwrap()
}

fn filled(rows: u64) -> TempDir {
    let state = TempDir::new().unwrap();
    let store = open(state.path());
    (0..rows).for_each(|number| add(&store, number, 3_000));
    state
}

/// What a crash at this moment would leave, with the stamps of other files than these.
fn crash_image(state: &Path) -> TempDir {
    let image = TempDir::new().unwrap();
    let copied = std::process::Command::new("cp")
        .arg("-r")
        .arg(state.join("."))
        .arg(image.path())
        .status();
    assert!(copied.unwrap().success());
    image
}

#[test]
fn each_damage_is_mended_at_rest_under_peers_and_after_a_crash() {
    for (name, damage) in DAMAGES {
        let state = filled(50);
        let id = open(state.path()).id().to_owned();
        damage(state.path());
        let peers = [open(state.path()), open(state.path())];
        assert_eq!((count(&peers[0]), peers[0].id()), (50, &*id), "{name}");
        let first = peers[0].last_restore().expect(name);

        add(&peers[0], 50, 10);
        add(&peers[1], 51, 10);
        let crashed = crash_image(state.path());
        damage(state.path());
        add(&peers[1], 52, 10);
        assert_eq!(count(&peers[0]), 53, "{name}");
        assert!(peers[0].last_restore().unwrap().at > first.at, "{name}");
        assert!(files_below(&first.folder).len() <= 2, "{name}");

        damage(crashed.path());
        assert_eq!(count(&open(crashed.path())), 52, "{name}");
    }
}

#[test]
fn a_log_that_is_lost_alone_comes_back() {
    let state = filled(3);
    let store = open(state.path());
    add(&store, 3, 10);
    fs::remove_file(state.path().join("state.db-wal")).unwrap();
    add(&store, 4, 10);
    drop(store);
    assert_eq!(count(&open(state.path())), 5);
}

#[test]
fn damage_that_no_stamp_shows_is_mended_when_a_query_meets_it() {
    let state = filled(50);
    overwrite(state.path(), size(state.path()) / 2, 16_384, 0);
    // A failing disk changes no stamp, so the noted one is made to agree.
    let file = fs::metadata(state.path().join("state.db")).unwrap();
    let mut stamps = fs::read(state.path().join("copy/stamps")).unwrap();
    stamps[16..32].copy_from_slice(
        &[file.ctime(), file.ctime_nsec()]
            .map(i64::to_le_bytes)
            .concat(),
    );
    fs::write(state.path().join("copy/stamps"), stamps).unwrap();

    let store = open(state.path());
    add(&store, 50, 10);
    assert_eq!(store.last_restore(), None);
    assert!(matches!(try_count(&store), Err(StoreError::Restored)));
    assert_eq!(count(&store), 51);
    assert!(
        store
            .last_restore()
            .unwrap()
            .folder
            .join("state.db")
            .exists()
    );
    store.prune(Timestamp::MAX).unwrap();
    assert!(!state.path().join("damaged").exists());
}

#[test]
fn another_programs_edit_and_a_damaged_copy_only_renew_the_copy() {
    let state = filled(10);
    let other = Connection::open(state.path().join("state.db")).unwrap();
    other
        .execute("DELETE FROM rows WHERE number < 4", [])
        .unwrap();
    drop(other);
    assert_eq!(open(state.path()).last_restore(), None);
    for (name, damage) in DAMAGES {
        damage(&state.path().join("copy"));
        assert_eq!(count(&open(state.path())), 6, "{name}");
        let store = open(state.path());
        add(&store, 100, 10);
        damage(&state.path().join("copy"));
        store
            .write(|db| db.execute("DELETE FROM rows WHERE number = 100", []))
            .unwrap();
        drop(store);
        assert!(open(state.path()).has_copy(), "{name}");
        damage(state.path());
        assert_eq!(count(&open(state.path())), 6, "{name}");
    }
}

#[test]
fn reading_writes_nothing_and_a_commit_is_not_a_new_copy() {
    let state = filled(10);
    let stamps = || -> BTreeMap<_, _> {
        let stamp = |name: String| {
            let file = fs::metadata(state.path().join(&name)).unwrap();
            (name, (file.ino(), file.ctime(), file.ctime_nsec()))
        };
        files_below(state.path()).into_keys().map(stamp).collect()
    };
    let before = stamps();
    let store = open(state.path());
    assert_eq!(count(&store), 10);
    store.prune(Timestamp::MAX).unwrap();
    drop(store);
    assert_eq!(stamps(), before);

    add(&open(state.path()), 10, 10);
    let after = stamps();
    assert!(after.keys().eq(before.keys()));
    assert_eq!(after["copy/state.db"].0, before["copy/state.db"].0);
    let files = files_below(state.path());
    assert!(files["state.db"] == files["copy/state.db"]);
}

#[test]
fn logs_stay_short_and_free_space_is_given_back() {
    let state = filled(0);
    let store = open(state.path());
    (0..200).for_each(|number| add(&store, number, 100_000));
    for log in ["state.db-wal", "copy/state.db-wal"] {
        assert!(fs::metadata(state.path().join(log)).map_or(0, |log| log.len()) < 12_500_000);
    }
    store
        .write(|db| db.execute("DELETE FROM rows WHERE number > 0", []))
        .unwrap();
    store.prune(Timestamp::MIN).unwrap();
    drop(store);
    assert!(
        files_below(state.path())
            .values()
            .map(Vec::len)
            .sum::<usize>()
            < 400_000
    );
    overwrite(state.path(), 0, 100, 0);
    assert_eq!(count(&open(state.path())), 1);
}

#[test]
fn damage_a_full_disk_and_a_bad_record_each_get_their_own_advice() {
    let state = filled(10);
    let store = open(state.path());
    let record = store.read(|db| db.query_row("SELECT '{'", [], |row| row.get::<_, Json<u8>>(0)));
    let record = record.err().unwrap().to_string();
    assert_has(&record, "a record that cannot be read");
    assert_lacks(&record, "space");

    let full = store.write(|db| {
        db.execute_batch("PRAGMA max_page_count = 1; INSERT INTO rows VALUES (99, zeroblob(99999))")
    });
    assert_has(&full.unwrap_err().to_string(), "Free some space");
    drop(store);

    for folder in [state.path(), &state.path().join("copy")] {
        overwrite(folder, 0, 8_192, 0);
    }
    let damaged = Store::open(state.path()).err().unwrap().to_string();
    assert_has(&damaged, "state.db is damaged, and there is no sound copy");
}

proptest! {
    #![proptest_config(proptest::test_runner::Config { cases: 12, ..seeded() })]

    #[test]
    fn no_commit_is_lost_in_any_order_of_peers_restarts_and_damage(seed: u64) {
        let mut random = fastrand::Rng::with_seed(seed);
        let state = filled(20);
        let mut peers = [open(state.path()), open(state.path())];
        let mut rows = 20;
        for _ in 0..40 {
            let peer = random.usize(..2);
            match random.u8(..10) {
                0 => DAMAGES[random.usize(..DAMAGES.len())].1(state.path()),
                1 => peers[peer] = open(state.path()),
                2 => {
                    let undone = "INSERT INTO rows VALUES (-1, zeroblob(3000000)); INSERT INTO rows VALUES (-1, 0)";
                    prop_assert!(peers[peer].write(|db| db.execute_batch(undone)).is_err());
                }
                _ => {
                    add(&peers[peer], rows, *random.choice(&[10, 3_000, 3_000]).unwrap());
                    rows += 1;
                }
            }
            prop_assert_eq!(count(&peers[random.usize(..2)]), rows);
        }
    }
}
