//! The catalogue's SQL.
//!
//! `catalog_files` is read whole by every command, so all that is bulky lives in `catalog_meta`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::entry::{Entry, NoteId, OwnWrite};
use super::identity::Known;
use super::meta::NoteMeta;
use super::reading::StoredMeta;
use super::resolve::LinkName;
use crate::store::{Json, Millis};
use crate::vault::{Hash, Stat, VaultPath};

pub(super) const MIGRATIONS: &[&str] = &["
    CREATE TABLE catalog_state (sequence INTEGER NOT NULL, last_id INTEGER NOT NULL);
    INSERT INTO catalog_state VALUES (0, 0);
    CREATE TABLE catalog_files (
        id INTEGER PRIMARY KEY,
        path TEXT NOT NULL,
        size INTEGER NOT NULL,
        modified INTEGER NOT NULL,
        changed INTEGER NOT NULL,
        inode INTEGER NOT NULL,
        hash BLOB NOT NULL,
        owner_hash BLOB, -- null when equal to hash
        by_runner INTEGER NOT NULL,
        former_paths TEXT,
        problem TEXT,
        missing_since INTEGER,
        sequence INTEGER NOT NULL
    );
    CREATE INDEX catalog_missing ON catalog_files (missing_since) WHERE missing_since IS NOT NULL;
    CREATE TABLE catalog_meta (id INTEGER PRIMARY KEY, meta TEXT NOT NULL);
    CREATE TABLE catalog_links (name INTEGER, id INTEGER, PRIMARY KEY (name, id)) WITHOUT ROWID;
    CREATE TABLE catalog_expected (
        path TEXT NOT NULL,
        hash BLOB NOT NULL,
        moved_from TEXT,
        at INTEGER NOT NULL,
        PRIMARY KEY (path, hash)
    ) WITHOUT ROWID;
"];

const COLUMNS: &str = "id, path, size, modified, changed, inode, hash, owner_hash, by_runner, former_paths, problem, sequence";

/// A name as `catalog_links` holds it. A collision costs one needless candidate.
pub(super) fn name_number(name: &LinkName) -> i32 {
    let [a, b, c, d, ..] = Hash::of(name.as_str()).to_bytes();
    i32::from_be_bytes([a, b, c, d])
}

/// Nanoseconds since 1970, which saturate outside the years 1678 to 2262.
fn nanos(time: Timestamp) -> i64 {
    time.as_nanosecond().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// Whether two stats would be stored alike.
pub(super) fn same_stat(left: &Stat, right: &Stat) -> bool {
    let stored = |stat: &Stat| {
        (
            stat.size,
            stat.inode,
            nanos(stat.modified),
            nanos(stat.changed),
        )
    };
    left == right || stored(left) == stored(right)
}

fn entry(row: &Row) -> rusqlite::Result<Entry> {
    let time = |column: usize| {
        row.get(column)
            .map(|nanos: i64| Timestamp::from_nanosecond(nanos.into()).unwrap_or_default())
    };
    let hash = row.get(6)?;
    Ok(Entry {
        id: row.get(0)?,
        path: row.get(1)?,
        stat: Stat {
            size: row.get(2)?,
            modified: time(3)?,
            changed: time(4)?,
            inode: row.get::<_, i64>(5)?.cast_unsigned(),
        },
        hash,
        owner_hash: row.get::<_, Option<Hash>>(7)?.unwrap_or(hash),
        by_runner: row.get(8)?,
        former_paths: row
            .get::<_, Option<Json<_>>>(9)?
            .map_or_else(Vec::new, |paths| paths.0),
        problem: row.get::<_, Option<Json<_>>>(10)?.map(|problem| problem.0),
        sequence: row.get(11)?,
    })
}

pub(super) fn sequence(db: &Connection) -> rusqlite::Result<u64> {
    db.prepare_cached("SELECT sequence FROM catalog_state")?
        .query_row([], |row| row.get(0))
}

pub(super) fn last_id(db: &Connection) -> rusqlite::Result<NoteId> {
    db.query_row("SELECT last_id FROM catalog_state", [], |row| row.get(0))
}

pub(super) fn advance(db: &Connection, sequence: u64, last_id: NoteId) -> rusqlite::Result<()> {
    db.execute(
        "UPDATE catalog_state SET sequence = ?, last_id = ?",
        (sequence, last_id),
    )
    .map(drop)
}

/// The files that are present, and the sequence number that they belong to.
pub(super) fn present(db: &Connection) -> rusqlite::Result<(u64, Vec<Entry>)> {
    let reading = db.unchecked_transaction()?;
    let mut query = reading.prepare(&format!(
        "SELECT {COLUMNS} FROM catalog_files WHERE missing_since IS NULL"
    ))?;
    let entries = query.query_map([], entry)?.collect::<Result<_, _>>()?;
    Ok((sequence(&reading)?, entries))
}

/// The files that went missing at or after `since`, the latest first.
pub(super) fn missing(db: &Connection, since: Timestamp) -> rusqlite::Result<Vec<Known>> {
    let sql = format!(
        "SELECT {COLUMNS}, missing_since FROM catalog_files WHERE missing_since >= ? ORDER BY missing_since DESC"
    );
    let known = |row: &Row| {
        Ok(Known {
            entry: entry(row)?,
            missing_since: Some(row.get::<_, Millis>(12)?.0),
        })
    };
    db.prepare_cached(&sql)?
        .query_map([Millis(since)], known)?
        .collect()
}

pub(super) fn missing_since(db: &Connection, id: NoteId) -> rusqlite::Result<Option<Timestamp>> {
    db.prepare_cached(
        "SELECT missing_since FROM catalog_files WHERE id = ? AND missing_since NOT NULL",
    )?
    .query_row([id], |row| Ok(row.get::<_, Millis>(0)?.0))
    .optional()
}

pub(super) fn ids(db: &Connection) -> rusqlite::Result<Vec<NoteId>> {
    db.prepare_cached("SELECT id FROM catalog_files")?
        .query_map([], |row| row.get(0))?
        .collect()
}

pub(super) fn changed_since(db: &Connection, sequence: u64) -> rusqlite::Result<Vec<NoteId>> {
    db.prepare_cached("SELECT id FROM catalog_files WHERE sequence > ?")?
        .query_map([sequence], |row| row.get(0))?
        .collect()
}

pub(super) fn put(db: &Connection, entry: &Entry) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached(
        "REPLACE INTO catalog_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)",
    )?;
    statement.execute(params![
        entry.id,
        entry.path,
        entry.stat.size,
        nanos(entry.stat.modified),
        nanos(entry.stat.changed),
        entry.stat.inode.cast_signed(),
        entry.hash,
        Some(entry.owner_hash).filter(|&owners| owners != entry.hash),
        entry.by_runner,
        Some(&entry.former_paths)
            .filter(|paths| !paths.is_empty())
            .map(Json),
        entry.problem.map(Json),
        entry.sequence,
    ])?;
    Ok(())
}

pub(super) fn mark_missing(
    db: &Connection,
    id: NoteId,
    now: Timestamp,
    sequence: u64,
) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE catalog_files SET missing_since = ?, sequence = ? WHERE id = ?")?
        .execute((Millis(now), sequence, id))?;
    remove_meta(db, id)
}

/// Forgets files that went missing, and writes that were announced, before `limit`.
pub(super) fn forget(db: &Connection, limit: Timestamp) -> rusqlite::Result<()> {
    db.execute(
        "DELETE FROM catalog_files WHERE missing_since < ?",
        [Millis(limit)],
    )?;
    db.execute("DELETE FROM catalog_expected WHERE at < ?", [Millis(limit)])
        .map(drop)
}

pub(super) fn meta(db: &Connection, id: NoteId) -> rusqlite::Result<Option<NoteMeta>> {
    let mut query = db.prepare_cached("SELECT meta FROM catalog_meta WHERE id = ?")?;
    let found = query.query_row([id], |row| {
        Ok(serde_json::from_slice(row.get_ref(0)?.as_bytes()?).ok())
    });
    found.optional().map(Option::flatten)
}

pub(super) fn remove_meta(db: &Connection, id: NoteId) -> rusqlite::Result<()> {
    let mut unlink = db.prepare_cached("DELETE FROM catalog_links WHERE name = ? AND id = ?")?;
    for name in meta(db, id)?.unwrap_or_default().link_names() {
        unlink.execute((name_number(&name), id))?;
    }
    db.prepare_cached("DELETE FROM catalog_meta WHERE id = ?")?
        .execute([id])
        .map(drop)
}

pub(super) fn put_metas(db: &Connection, metas: &[(NoteId, StoredMeta)]) -> rusqlite::Result<()> {
    let mut put = db.prepare_cached("REPLACE INTO catalog_meta VALUES (?, ?)")?;
    for (id, meta) in metas {
        put.execute((id, &meta.json))?;
    }
    // In key order, a first build only ever appends to the table.
    let mut links: Vec<(i32, NoteId)> = metas
        .iter()
        .flat_map(|(id, meta)| meta.names.iter().map(|name| (*name, *id)))
        .collect();
    links.sort_unstable();
    let mut link = db.prepare_cached("INSERT OR IGNORE INTO catalog_links VALUES (?, ?)")?;
    links
        .into_iter()
        .try_for_each(|pair| link.execute(pair).map(drop))
}

pub(super) fn linking_to(
    db: &Connection,
    names: &[&LinkName],
) -> rusqlite::Result<BTreeSet<NoteId>> {
    let mut query = db.prepare_cached("SELECT id FROM catalog_links WHERE name = ?")?;
    let mut ids = BTreeSet::new();
    for name in names {
        for id in query.query_map([name_number(name)], |row| row.get(0))? {
            ids.insert(id?);
        }
    }
    Ok(ids)
}

pub(super) fn expect(db: &Connection, write: &OwnWrite, now: Timestamp) -> rusqlite::Result<()> {
    let mut put = db.prepare_cached("REPLACE INTO catalog_expected VALUES (?, ?, ?, ?)")?;
    put.execute((&write.path, write.hash, &write.moved_from, Millis(now)))
        .map(drop)
}

/// The announced writes, oldest first.
pub(super) fn expected(db: &Connection) -> rusqlite::Result<Vec<OwnWrite>> {
    let write = |row: &Row| {
        Ok(OwnWrite {
            path: row.get(0)?,
            hash: row.get(1)?,
            moved_from: row.get(2)?,
        })
    };
    db.prepare_cached("SELECT path, hash, moved_from FROM catalog_expected ORDER BY at")?
        .query_map([], write)?
        .collect()
}

pub(super) fn fulfil(db: &Connection, path: &VaultPath, hash: Hash) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM catalog_expected WHERE path = ? AND hash = ?")?
        .execute((path, hash))
        .map(drop)
}
