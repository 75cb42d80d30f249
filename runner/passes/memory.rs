//! What a job remembers between runs. A run's values take effect when it ends well.

use std::collections::BTreeMap;

use rusqlite::Connection;
use serde_json::Value;

use super::stored::Stored;
use super::{Ending, PassId, Tables, Yield, execute};
use crate::catalog::NoteId;
use crate::changes::Exposure;
use crate::store::StoreError;

pub(super) const MIGRATIONS: &[&str] = &["
CREATE TABLE job_memory (
    job_id INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, exposure TEXT NOT NULL,
    PRIMARY KEY (job_id, name)
);
CREATE TABLE drafted_memory (
    pass TEXT NOT NULL, number INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (pass, number, name)
);"];

/// One value in a job's memory.
pub(crate) struct Remembered {
    pub value: Value,
    /// That of the run which stored it.
    pub exposure: Exposure,
}

/// The stored memory of all jobs.
pub(crate) struct Memories(pub(super) Tables);

impl Memories {
    pub(crate) fn of(&self, job: NoteId) -> Result<BTreeMap<String, Remembered>, StoreError> {
        let query = "SELECT name, value, exposure FROM job_memory WHERE job_id = ?";
        let rows = self.0.rows(query, [job], |row| {
            let (name, Stored(value), Stored(exposure)) = row.try_into()?;
            Ok((name, Remembered { value, exposure }))
        })?;
        Ok(rows.into_iter().collect())
    }

    /// Stored at once, since a run that is resumed does not render its template again. Null forgets.
    pub(crate) fn draft(
        &self,
        pass: &PassId,
        number: usize,
        values: &BTreeMap<String, Value>,
    ) -> Result<(), StoreError> {
        if values.is_empty() {
            return Ok(());
        }
        self.0.store.write(|db| {
            values.iter().try_for_each(|(name, value)| {
                let statement = "REPLACE INTO drafted_memory VALUES (?, ?, ?, ?)";
                execute(db, statement, (pass, number, name, Stored(value)))
            })
        })
    }
}

pub(super) fn settle(
    db: &Connection,
    pass: &PassId,
    number: usize,
    left: &Yield,
) -> rusqlite::Result<()> {
    let drafted = "SELECT 1 FROM drafted_memory WHERE pass = ? AND number = ?";
    if !db.prepare_cached(drafted)?.exists((pass, number))? {
        return Ok(());
    }
    if let (Ending::Done, Some(exposure)) = (&left.result.ending, &left.exposure) {
        execute(
            db,
            "REPLACE INTO job_memory SELECT job_id, name, value, ?3 FROM drafted_memory JOIN passes ON id = pass
             WHERE pass = ?1 AND number = ?2 AND NOT dry_run AND job_id NOT NULL",
            (pass, number, Stored(exposure)),
        )?;
        let forget = "DELETE FROM job_memory WHERE value = ?";
        execute(db, forget, [Stored(Value::Null)])?;
    }
    let statement = "DELETE FROM drafted_memory WHERE pass = ? AND number = ?";
    execute(db, statement, (pass, number))
}
