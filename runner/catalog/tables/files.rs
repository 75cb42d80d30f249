//! One row for each file, present or gone.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::metas::unlink;
use super::{StoredCatalog, learned, meta, remove_meta, sequence};
use crate::catalog::entry::{Entry, NoteId, Trail};
use crate::catalog::identity::{Known, REMEMBERED};
use crate::catalog::meta::NoteMeta;
use crate::catalog::recognition::Label;
use crate::store::{Json, Millis};
use crate::vault::{Hash, Stat, VaultPath};

/// How many files that are long gone are still known by name.
const LONG_GONE: usize = 50_000;

pub(super) const COLUMNS: &str = "id, path, size, modified, changed, inode, hash, owner_hash, by_runner, former_paths, problem, sequence, arrived, former_id, label, edited_since_release, first_known";

pub(super) fn entry(row: &Row) -> rusqlite::Result<Entry> {
    let paths = |column: usize| {
        let stored = row.get::<_, Option<Json<_>>>(column);
        stored.map(|paths| paths.map_or_else(Vec::new, |paths| paths.0))
    };
    let trail = Trail {
        former_paths: paths(9)?,
        former_id: row.get(13)?,
        edited_since_release: paths(15)?,
    };
    let hash = row.get(6)?;
    Ok(Entry {
        id: row.get(0)?,
        path: row.get(1)?,
        stat: Stat {
            size: row.get(2)?,
            modified: row.get(3)?,
            changed: row.get(4)?,
            inode: row.get::<_, i64>(5)?.cast_unsigned(),
        },
        hash,
        owner_hash: row.get::<_, Option<Hash>>(7)?.unwrap_or(hash),
        by_runner: row.get(8)?,
        trail: trail.if_any(),
        problem: row.get::<_, Option<Json<_>>>(10)?.map(|problem| problem.0),
        sequence: row.get(11)?,
        arrived: row.get::<_, Millis>(12)?.0.into(),
        label: row.get::<_, Option<Json<_>>>(14)?.map(|label| label.0),
        first_known: row.get(16)?,
    })
}

/// The files that are present, and the sequence number that they belong to.
pub(in crate::catalog) fn present(db: &Connection) -> rusqlite::Result<StoredCatalog> {
    let reading = db.unchecked_transaction()?;
    let entries = super::pack::load(&reading)?;
    Ok(StoredCatalog {
        sequence: sequence(&reading)?,
        entries,
        learned: learned(&reading)?,
    })
}

/// Every file that is gone and that `keep` accepts, however long ago.
pub(in crate::catalog) fn gone(
    db: &Connection,
    keep: impl Fn(&Entry) -> bool,
) -> rusqlite::Result<Vec<Entry>> {
    let sql = format!("SELECT {COLUMNS} FROM catalog_files WHERE missing_since IS NOT NULL");
    let mut query = db.prepare_cached(&sql)?;
    let entries = query.query_map([], entry)?;
    entries
        .filter(|entry| entry.as_ref().map_or(true, &keep))
        .collect()
}

/// The files that went missing at or after `since`, the latest first.
pub(in crate::catalog) fn missing(
    db: &Connection,
    since: Timestamp,
) -> rusqlite::Result<Vec<Known>> {
    let sql = format!(
        "SELECT {COLUMNS}, missing_since FROM catalog_files WHERE missing_since >= ? ORDER BY missing_since DESC"
    );
    let known = |row: &Row| {
        Ok(Known {
            entry: entry(row)?,
            missing_since: Some(row.get::<_, Millis>(17)?.0),
        })
    };
    db.prepare_cached(&sql)?
        .query_map([Millis(since)], known)?
        .collect()
}

/// By the system's clock. `None` for a file that went too long ago to come back.
pub(in crate::catalog) fn missing_since(
    db: &Connection,
    id: NoteId,
) -> rusqlite::Result<Option<Timestamp>> {
    db.prepare_cached(
        "SELECT wall - (clock - missing_since) FROM catalog_files, catalog_state
         WHERE id = ? AND missing_since >= clock - ?",
    )?
    .query_row((id, REMEMBERED.as_secs() * 1000), |row| {
        Ok(row.get::<_, Millis>(0)?.0)
    })
    .optional()
}

pub(in crate::catalog) fn ids(db: &Connection) -> rusqlite::Result<Vec<NoteId>> {
    db.prepare_cached(
        "SELECT id FROM catalog_files, catalog_state WHERE coalesce(missing_since, clock) >= clock - ?
         UNION ALL SELECT former_id FROM catalog_files WHERE former_id NOT NULL AND missing_since IS NULL",
    )?
    .query_map([REMEMBERED.as_secs() * 1000], |row| row.get(0))?
    .collect()
}

pub(in crate::catalog) fn has_changed(
    db: &Connection,
    id: NoteId,
    sequence: u64,
) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM catalog_files WHERE id = ? AND sequence > ?")?
        .exists((id, sequence))
}

/// Of files that are missing too.
pub(in crate::catalog) fn has_changed_outside(
    db: &Connection,
    folder: &VaultPath,
    sequence: u64,
) -> rusqlite::Result<bool> {
    let mut query = db.prepare_cached("SELECT path FROM catalog_files WHERE sequence > ?")?;
    for path in query.query_map([sequence], |row| row.get::<_, VaultPath>(0))? {
        if !path?.is_within(folder) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub(in crate::catalog) fn changed_since(
    db: &Connection,
    sequence: u64,
) -> rusqlite::Result<Vec<NoteId>> {
    db.prepare_cached("SELECT id FROM catalog_files WHERE sequence > ?")?
        .query_map([sequence], |row| row.get(0))?
        .collect()
}

pub(in crate::catalog) fn put(db: &Connection, entry: &Entry) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached(
        "REPLACE INTO catalog_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?, ?, ?, ?)",
    )?;
    statement.execute(params![
        entry.id,
        entry.path,
        entry.stat.size,
        entry.stat.modified,
        entry.stat.changed,
        entry.stat.inode.cast_signed(),
        entry.hash,
        Some(entry.owner_hash).filter(|&owners| owners != entry.hash),
        entry.by_runner,
        Some(entry.former_paths())
            .filter(|paths| !paths.is_empty())
            .map(Json),
        entry.problem.map(Json),
        entry.sequence,
        Millis(entry.arrived.time()),
        entry.former_id(),
        entry.label.map(Json),
        Some(entry.edited_since_release())
            .filter(|paths| !paths.is_empty())
            .map(Json),
        entry.first_known,
    ])?;
    Ok(())
}

pub(in crate::catalog) fn mark_missing(
    db: &Connection,
    id: NoteId,
    now: Timestamp,
    sequence: u64,
) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE catalog_files SET missing_since = ?, sequence = ? WHERE id = ?")?
        .execute((Millis(now), sequence, id))?;
    unlink(db, id)
}

/// Leaves no trace of an entry.
pub(in crate::catalog) fn remove(db: &Connection, id: NoteId) -> rusqlite::Result<()> {
    remove_meta(db, id)?;
    db.execute("DELETE FROM catalog_texts WHERE id = ?", [id])?;
    db.execute("DELETE FROM catalog_files WHERE id = ?", [id])
        .map(drop)
}

/// Forgets the texts that went, and the writes that were announced, before `limit`. Of a file that
/// went `since` the last limit, only the names stay: links to a private note outlive it.
pub(in crate::catalog) fn forget(
    db: &Connection,
    since: Timestamp,
    limit: Timestamp,
) -> rusqlite::Result<()> {
    let expired: Vec<(NoteId, Option<Json<Label>>)> = db
        .prepare_cached(
            "SELECT id, label FROM catalog_files WHERE missing_since >= ? AND missing_since < ?",
        )?
        .query_map([Millis(since), Millis(limit)], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })?
        .collect::<Result<_, _>>()?;
    for (id, label) in &expired {
        if matches!(label, Some(Json(Label::Report))) {
            remove(db, *id)?;
            continue;
        }
        let names = NoteMeta {
            aliases: meta(db, *id)?.unwrap_or_default().aliases,
            ..NoteMeta::default()
        };
        db.execute(
            "UPDATE catalog_meta SET meta = ? WHERE id = ?",
            (Json(names), id),
        )?;
        db.execute("DELETE FROM catalog_texts WHERE id = ?", [id])?;
    }
    if !expired.is_empty() {
        let oldest: Vec<NoteId> = db
            .prepare(
                "SELECT id FROM catalog_files WHERE missing_since < ?
                 ORDER BY missing_since DESC LIMIT -1 OFFSET ?",
            )?
            .query_map((Millis(limit), LONG_GONE), |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        oldest.into_iter().try_for_each(|id| remove(db, id))?;
    }
    db.prepare_cached("DELETE FROM catalog_earlier_texts WHERE until < ?")?
        .execute([Millis(limit)])?;
    db.prepare_cached("DELETE FROM catalog_former_uses WHERE until < ?")?
        .execute([Millis(limit)])?;
    db.execute("DELETE FROM catalog_expected WHERE at < ?", [Millis(limit)])
        .map(drop)
}
