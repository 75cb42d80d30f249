//! The keys of the arrivals that rounds have taken in, so that one which is delivered again does nothing.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Connection;

use crate::store::{Millis, Store, StoreError};
use crate::vault::Hash;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE arrivals_taken (key BLOB PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
    CREATE INDEX arrivals_taken_by_time ON arrivals_taken (at);
"];
const REMEMBERED: Duration = Duration::from_secs(90 * 24 * 60 * 60);

pub(crate) fn has(store: &Store, key: Hash) -> Result<bool, StoreError> {
    store.migrate("arrivals", MIGRATIONS)?;
    store.read(|db| {
        db.prepare_cached("SELECT 1 FROM arrivals_taken WHERE key = ?")?
            .exists([key])
    })
}

/// Takes the caller's transaction, which may also hold what the arrival has caused.
pub(crate) fn add(db: &Connection, key: Hash, now: Timestamp) -> rusqlite::Result<()> {
    let horizon = now.checked_sub(REMEMBERED).unwrap_or(Timestamp::MIN);
    db.execute("DELETE FROM arrivals_taken WHERE at < ?", [Millis(horizon)])?;
    db.execute(
        "REPLACE INTO arrivals_taken VALUES (?, ?)",
        (key, Millis(now)),
    )
    .map(drop)
}
