//! Numbered migrations, counted for each area on its own.

use std::path::Path;

use rusqlite::{Connection, OptionalExtension};

use super::{StoreError, transact};

pub(super) fn upgrade(
    connection: &mut Connection,
    dir: &Path,
    area: &str,
    steps: &[&str],
) -> Result<(), StoreError> {
    let found = version(connection, area)?;
    if found > steps.len() {
        return Err(StoreError::TooNew {
            path: dir.join("state.db"),
            area: area.to_owned(),
            found,
        });
    }
    if found == steps.len() {
        return Ok(());
    }
    Ok(transact(connection, |db| {
        // Asked again, since a peer may have migrated while we waited for the write lock.
        for (index, step) in steps.iter().enumerate().skip(version(db, area)?) {
            db.execute_batch(step)?;
            db.execute("REPLACE INTO versions VALUES (?, ?)", (area, index + 1))?;
        }
        Ok(())
    })?)
}

fn version(db: &Connection, area: &str) -> rusqlite::Result<usize> {
    db.prepare_cached("SELECT version FROM versions WHERE area = ?")?
        .query_row([area], |row| row.get(0))
        .optional()
        .map(Option::unwrap_or_default)
}
