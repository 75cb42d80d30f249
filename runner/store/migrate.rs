//! Numbered migrations, counted for each area on its own.

use rusqlite::{Connection, OptionalExtension};

use super::database::Database;
use super::{StoreError, transact};

/// Makes the table that holds the counts.
pub(super) fn begin(database: &mut Database) -> Result<(), StoreError> {
    database.write(|db| {
        db.execute_batch(
            "CREATE TABLE IF NOT EXISTS versions (area TEXT PRIMARY KEY, version INTEGER NOT NULL)",
        )
    })
}

pub(super) fn upgrade(
    database: &mut Database,
    area: &str,
    steps: &[&str],
) -> Result<(), StoreError> {
    let found = database.read(|db| version(db, area))?;
    if found > steps.len() {
        return Err(StoreError::TooNew {
            path: database.mirror.original.pages.clone(),
            area: area.to_owned(),
            found,
        });
    }
    if found == steps.len() {
        return Ok(());
    }
    database.write(|db| {
        transact(db, |db| {
            // Asked again, since a peer may have migrated while we waited for the write lock.
            for (index, step) in steps.iter().enumerate().skip(version(db, area)?) {
                db.execute_batch(step)?;
                db.execute("REPLACE INTO versions VALUES (?, ?)", (area, index + 1))?;
            }
            Ok(())
        })
    })
}

fn version(db: &Connection, area: &str) -> rusqlite::Result<usize> {
    db.prepare_cached("SELECT version FROM versions WHERE area = ?")?
        .query_row([area], |row| row.get(0))
        .optional()
        .map(Option::unwrap_or_default)
}
