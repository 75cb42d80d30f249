//! The writes that the runner has said it will make.

use jiff::Timestamp;
use rusqlite::{Connection, Row};

use crate::catalog::entry::OwnWrite;
use crate::store::{Json, Millis};
use crate::vault::{Hash, VaultPath};

pub(in crate::catalog) fn expect(
    db: &Connection,
    write: &OwnWrite,
    now: Timestamp,
) -> rusqlite::Result<()> {
    let mut put = db.prepare_cached("REPLACE INTO catalog_expected VALUES (?, ?, ?, ?, ?)")?;
    let content = write.content.as_ref().map(Json);
    put.execute((
        &write.path,
        write.hash,
        &write.moved_from,
        Millis(now),
        content,
    ))
    .map(drop)
}

/// The announced writes, oldest first.
pub(in crate::catalog) fn expected(db: &Connection) -> rusqlite::Result<Vec<OwnWrite>> {
    let write = |row: &Row| {
        Ok(OwnWrite {
            path: row.get(0)?,
            hash: row.get(1)?,
            moved_from: row.get(2)?,
            content: row.get::<_, Json<_>>(3).ok().map(|content| content.0),
        })
    };
    db.prepare_cached("SELECT path, hash, moved_from, content FROM catalog_expected ORDER BY at")?
        .query_map([], write)?
        .collect()
}

pub(in crate::catalog) fn fulfil(
    db: &Connection,
    path: &VaultPath,
    hash: Hash,
) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM catalog_expected WHERE path = ? AND hash = ?")?
        .execute((path, hash))
        .map(drop)
}
