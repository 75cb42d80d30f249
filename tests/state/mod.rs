//! The state folder: its copy, the way back from damage, and finding it again.

mod mirror;
mod moving;
mod restoring;

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

type Damage = fn(&Path);

/// What may befall the database in a state folder.
static DAMAGES: [(&str, Damage); 7] = [
    ("emptied", |state| open(state).set_len(0).unwrap()),
    ("cut in half", |state| {
        open(state).set_len(size(state) / 2).unwrap()
    }),
    ("zeroed", |state| overwrite(state, 0, size(state), 0)),
    ("overwritten in the middle", |state| {
        overwrite(state, size(state) / 4, size(state) / 2, 0xa5)
    }),
    ("deleted", |state| {
        fs::remove_file(state.join("state.db")).unwrap()
    }),
    ("deleted with its log", |state| {
        for name in ["state.db", "state.db-wal", "state.db-shm"] {
            let _ = fs::remove_file(state.join(name));
        }
    }),
    ("replaced by a blank one", |state| {
        DAMAGES[5].1(state);
        let blank = rusqlite::Connection::open(state.join("state.db")).unwrap();
        blank.execute_batch("PRAGMA user_version = 1").unwrap()
    }),
];

fn open(state: &Path) -> File {
    File::options()
        .write(true)
        .open(state.join("state.db"))
        .unwrap()
}

fn size(state: &Path) -> u64 {
    fs::metadata(state.join("state.db")).unwrap().len()
}

fn overwrite(state: &Path, from: u64, length: u64, byte: u8) {
    open(state)
        .write_all_at(&vec![byte; length as usize], from)
        .unwrap();
}
