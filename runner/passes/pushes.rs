//! What the owner's phone is still to be told.

use rusqlite::Connection;

use super::{PassId, Tables, execute};
use crate::store::StoreError;

pub(super) const MIGRATIONS: &[&str] = &["CREATE TABLE owed_answers (pass TEXT PRIMARY KEY);"];

pub struct Pushes(pub(super) Tables);

/// Takes the transaction that ends the run, so that no crash can part an answer from its push.
pub(super) fn owe_answer(db: &Connection, pass: &PassId) -> rusqlite::Result<()> {
    execute(db, "INSERT OR IGNORE INTO owed_answers VALUES (?)", [pass])
}

impl Pushes {
    /// Oldest first.
    pub fn owed_answers(&self) -> Result<Vec<PassId>, StoreError> {
        let query = "SELECT pass FROM owed_answers ORDER BY rowid";
        self.0.rows(query, [], |row| row.get(0))
    }

    /// It has gone out, or is too old to.
    pub fn settle(&self, run: &str) -> Result<(), StoreError> {
        self.0
            .execute("DELETE FROM owed_answers WHERE pass = ?", [run])
    }
}
