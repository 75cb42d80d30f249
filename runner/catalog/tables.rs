//! The catalogue's SQL.
//!
//! `catalog_files` is read whole by every command, so all that is bulky lives in other tables.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, OptionalExtension, Row, params};

use super::content::Content;
use super::entry::{Entry, FileProblem, NoteId, OwnWrite};
use super::features::Features;
use super::identity::{Known, REMEMBERED};
use super::meta::NoteMeta;
use super::reading::{StoredMeta, StoredText};
use super::recognition::Label;
use super::resolve::LinkName;
use super::versions::Past;
use crate::policy::FolderRename;
use crate::store::{Json, Millis, RecordColumn, mend_with};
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
", "
    ALTER TABLE catalog_state ADD recipe BLOB;
    ALTER TABLE catalog_state ADD clock INTEGER NOT NULL DEFAULT 0;  -- the catalogue's own
    ALTER TABLE catalog_state ADD wall INTEGER NOT NULL DEFAULT 0;   -- the system's at that moment
    UPDATE catalog_state SET clock = max(
        sequence,
        coalesce((SELECT max(missing_since) FROM catalog_files), 0),
        coalesce((SELECT max(at) FROM catalog_expected), 0));
    UPDATE catalog_state SET wall = clock;
    ALTER TABLE catalog_files ADD arrived INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE catalog_files ADD former_id INTEGER;
    ALTER TABLE catalog_files ADD label TEXT;
    UPDATE catalog_files SET arrived = sequence;
    ALTER TABLE catalog_expected ADD content TEXT;
    CREATE TABLE catalog_texts (id INTEGER PRIMARY KEY, sketch BLOB NOT NULL, content TEXT NOT NULL, past TEXT);
    -- What notes held before they were much changed, with where they were and how they were labelled.
    CREATE TABLE catalog_earlier_texts (
        id INTEGER NOT NULL,
        until INTEGER NOT NULL,
        paths TEXT NOT NULL,
        label TEXT,
        sketch BLOB NOT NULL,
        PRIMARY KEY (id, until)
    );
    CREATE INDEX catalog_earlier_until ON catalog_earlier_texts (until);
    CREATE TABLE catalog_stamps (name TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE catalog_renames (old TEXT, new TEXT, is_certain INTEGER NOT NULL, PRIMARY KEY (old, new)) WITHOUT ROWID;
    -- For each set of privacy rules: how far the notes have been searched for private text, and what was found.
    CREATE TABLE catalog_searches (rules BLOB PRIMARY KEY, sequence INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE catalog_copies (
        rules BLOB NOT NULL,
        id INTEGER NOT NULL,
        source_id INTEGER NOT NULL,
        source_path TEXT NOT NULL,
        sketch BLOB NOT NULL,
        PRIMARY KEY (rules, id)
    );
"];

const NOW_PRIVATE: &str = "whether a note was private. Its text now counts as private";
const EARLIER_PRIVATE: &str =
    "whether an earlier text of a note was private. It now counts as private";

/// Where privacy is in doubt, the note is private.
pub const RECORD_COLUMNS: &[RecordColumn] = &[
    RecordColumn::of::<Json<Vec<VaultPath>>>(
        "catalog_files.former_paths",
        NOW_PRIVATE,
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    r#"UPDATE catalog_files SET former_paths = NULL, label = '"Private"' WHERE CAST(former_paths AS BLOB) = ?1"#,
                ],
            )
        },
    ),
    RecordColumn::of::<Json<Label>>("catalog_files.label", NOW_PRIVATE, |db, bad| {
        mend_with(
            db,
            bad,
            &[r#"UPDATE catalog_files SET label = '"Private"' WHERE CAST(label AS BLOB) = ?1"#],
        )
    }),
    RecordColumn::of::<Json<FileProblem>>(
        "catalog_files.problem",
        "why a file was not read. It is looked at again",
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    r#"UPDATE catalog_files SET problem = '"Unreadable"' WHERE CAST(problem AS BLOB) = ?1"#,
                ],
            )
        },
    ),
    RecordColumn::of::<Json<Vec<VaultPath>>>(
        "catalog_earlier_texts.paths",
        EARLIER_PRIVATE,
        |db, bad| {
            mend_with(
                db,
                bad,
                &[
                    r#"UPDATE catalog_earlier_texts SET paths = '[]', label = '"Private"' WHERE CAST(paths AS BLOB) = ?1"#,
                ],
            )
        },
    ),
    RecordColumn::of::<Json<Label>>("catalog_earlier_texts.label", EARLIER_PRIVATE, |db, bad| {
        mend_with(
            db,
            bad,
            &[
                r#"UPDATE catalog_earlier_texts SET label = '"Private"' WHERE CAST(label AS BLOB) = ?1"#,
            ],
        )
    }),
];

/// The catalogue's clock moves on by no more than this between two changes, so that a system clock
/// which is wrong for a while makes it forget nothing.
const LONGEST_STEP: SignedDuration = SignedDuration::from_hours(24);
const EARLIER_TEXTS: usize = 16;
/// How many files that are long gone are still known by name.
const LONG_GONE: usize = 50_000;

/// What the catalogue has found out about the vault as a whole.
#[derive(Clone, Default)]
pub(super) struct Learned {
    pub stamps: Vec<String>,
    pub renames: Vec<FolderRename>,
}

/// The catalogue as it is stored.
pub(super) struct StoredCatalog {
    pub sequence: u64,
    pub entries: Vec<Entry>,
    pub learned: Learned,
}

const COLUMNS: &str = "id, path, size, modified, changed, inode, hash, owner_hash, by_runner, former_paths, problem, sequence, arrived, former_id, label";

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
        arrived: row.get::<_, Millis>(12)?.0,
        former_id: row.get(13)?,
        label: row.get::<_, Option<Json<_>>>(14)?.map(|label| label.0),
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

/// The catalogue's own time, when the system's is `wall`. It never stands still or goes back.
pub(super) fn clock(db: &Connection, wall: Timestamp) -> rusqlite::Result<Timestamp> {
    db.prepare_cached("SELECT clock, wall FROM catalog_state")?
        .query_row([], |row| {
            let (clock, then) = (row.get::<_, Millis>(0)?.0, row.get::<_, Millis>(1)?.0);
            let step = wall.duration_since(then);
            let step = step.clamp(SignedDuration::from_millis(1), LONGEST_STEP);
            Ok(clock.checked_add(step).unwrap_or(clock))
        })
}

pub(super) fn set_clock(
    db: &Connection,
    clock: Timestamp,
    wall: Timestamp,
) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE catalog_state SET clock = ?, wall = ?")?
        .execute((Millis(clock), Millis(wall)))
        .map(drop)
}

pub(super) fn recipe(db: &Connection) -> rusqlite::Result<Option<Hash>> {
    db.prepare_cached("SELECT recipe FROM catalog_state")?
        .query_row([], |row| row.get(0))
}

pub(super) fn set_recipe(db: &Connection, recipe: Hash) -> rusqlite::Result<()> {
    db.execute("UPDATE catalog_state SET recipe = ?", [recipe])
        .map(drop)
}

pub(super) fn add_stamp(db: &Connection, name: &str) -> rusqlite::Result<()> {
    db.execute("REPLACE INTO catalog_stamps VALUES (?)", [name])
        .map(drop)
}

pub(super) fn add_renames(db: &Connection, renames: &[FolderRename]) -> rusqlite::Result<()> {
    for rename in renames {
        db.execute(
            "REPLACE INTO catalog_renames VALUES (?, ?, ?)",
            (&rename.from, &rename.to, rename.is_certain),
        )?;
    }
    db.execute("UPDATE catalog_state SET sequence = sequence + 1", [])
        .map(drop)
}

fn learned(db: &Connection) -> rusqlite::Result<Learned> {
    let rename = |row: &Row| {
        Ok(FolderRename {
            from: row.get(0)?,
            to: row.get(1)?,
            is_certain: row.get(2)?,
        })
    };
    let mut stamps = db.prepare("SELECT name FROM catalog_stamps")?;
    let mut renames = db.prepare("SELECT old, new, is_certain FROM catalog_renames")?;
    Ok(Learned {
        stamps: (stamps.query_map([], |row| row.get(0))?).collect::<Result<_, _>>()?,
        renames: renames.query_map([], rename)?.collect::<Result<_, _>>()?,
    })
}

/// The files that are present, and the sequence number that they belong to.
pub(super) fn present(db: &Connection) -> rusqlite::Result<StoredCatalog> {
    let reading = db.unchecked_transaction()?;
    let mut query = reading.prepare(&format!(
        "SELECT {COLUMNS} FROM catalog_files WHERE missing_since IS NULL"
    ))?;
    let entries = query.query_map([], entry)?.collect::<Result<_, _>>()?;
    Ok(StoredCatalog {
        sequence: sequence(&reading)?,
        entries,
        learned: learned(&reading)?,
    })
}

/// Every file that is gone and that `keep` accepts, however long ago.
pub(super) fn gone(db: &Connection, keep: impl Fn(&Entry) -> bool) -> rusqlite::Result<Vec<Entry>> {
    let sql = format!("SELECT {COLUMNS} FROM catalog_files WHERE missing_since IS NOT NULL");
    let mut query = db.prepare_cached(&sql)?;
    let entries = query.query_map([], entry)?;
    entries
        .filter(|entry| entry.as_ref().map_or(true, &keep))
        .collect()
}

/// The files that went missing at or after `since`, the latest first.
pub(super) fn missing(db: &Connection, since: Timestamp) -> rusqlite::Result<Vec<Known>> {
    let sql = format!(
        "SELECT {COLUMNS}, missing_since FROM catalog_files WHERE missing_since >= ? ORDER BY missing_since DESC"
    );
    let known = |row: &Row| {
        Ok(Known {
            entry: entry(row)?,
            missing_since: Some(row.get::<_, Millis>(15)?.0),
        })
    };
    db.prepare_cached(&sql)?
        .query_map([Millis(since)], known)?
        .collect()
}

/// By the system's clock. `None` for a file that went too long ago to come back.
pub(super) fn missing_since(db: &Connection, id: NoteId) -> rusqlite::Result<Option<Timestamp>> {
    db.prepare_cached(
        "SELECT wall - (clock - missing_since) FROM catalog_files, catalog_state
         WHERE id = ? AND missing_since >= clock - ?",
    )?
    .query_row((id, REMEMBERED.as_secs() * 1000), |row| {
        Ok(row.get::<_, Millis>(0)?.0)
    })
    .optional()
}

pub(super) fn ids(db: &Connection) -> rusqlite::Result<Vec<NoteId>> {
    db.prepare_cached(
        "SELECT id FROM catalog_files, catalog_state WHERE coalesce(missing_since, clock) >= clock - ?
         UNION ALL SELECT former_id FROM catalog_files WHERE former_id NOT NULL AND missing_since IS NULL",
    )?
    .query_map([REMEMBERED.as_secs() * 1000], |row| row.get(0))?
    .collect()
}

pub(super) fn has_changed(db: &Connection, id: NoteId, sequence: u64) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM catalog_files WHERE id = ? AND sequence > ?")?
        .exists((id, sequence))
}

pub(super) fn changed_since(db: &Connection, sequence: u64) -> rusqlite::Result<Vec<NoteId>> {
    db.prepare_cached("SELECT id FROM catalog_files WHERE sequence > ?")?
        .query_map([sequence], |row| row.get(0))?
        .collect()
}

pub(super) fn put(db: &Connection, entry: &Entry) -> rusqlite::Result<()> {
    let mut statement = db.prepare_cached(
        "REPLACE INTO catalog_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?, ?, ?, ?)",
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
        Millis(entry.arrived),
        entry.former_id,
        entry.label.map(Json),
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
    unlink(db, id)
}

/// Leaves no trace of an entry.
pub(super) fn remove(db: &Connection, id: NoteId) -> rusqlite::Result<()> {
    remove_meta(db, id)?;
    db.execute("DELETE FROM catalog_texts WHERE id = ?", [id])?;
    db.execute("DELETE FROM catalog_files WHERE id = ?", [id])
        .map(drop)
}

/// Forgets the texts that went, and the writes that were announced, before `limit`. Of a file that
/// went `since` the last limit, only the names stay: links to a private note outlive it.
pub(super) fn forget(db: &Connection, since: Timestamp, limit: Timestamp) -> rusqlite::Result<()> {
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

fn unlink(db: &Connection, id: NoteId) -> rusqlite::Result<()> {
    let mut unlink = db.prepare_cached("DELETE FROM catalog_links WHERE name = ? AND id = ?")?;
    for name in meta(db, id)?.unwrap_or_default().link_names() {
        unlink.execute((name_number(&name), id))?;
    }
    Ok(())
}

pub(super) fn remove_meta(db: &Connection, id: NoteId) -> rusqlite::Result<()> {
    unlink(db, id)?;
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

pub(super) fn sketch(db: &Connection, id: NoteId) -> rusqlite::Result<Option<Features>> {
    db.prepare_cached("SELECT sketch FROM catalog_texts WHERE id = ?")?
        .query_row([id], |row| row.get(0))
        .optional()
}

/// Visits every note that is present, but not the runner's reports.
pub(super) fn each_sketch(
    db: &Connection,
    mut visit: impl FnMut(NoteId, &str, &Features),
) -> rusqlite::Result<()> {
    let mut query = db.prepare_cached(
        "SELECT id, path, sketch FROM catalog_texts JOIN catalog_files USING (id)
         WHERE missing_since IS NULL AND label IS NOT ?",
    )?;
    let mut rows = query.query([Json(Label::Report)])?;
    while let Some(row) = rows.next()? {
        visit(row.get(0)?, row.get_ref(1)?.as_str()?, &row.get(2)?);
    }
    Ok(())
}

/// The content of the last text that the note had. One that does not decode counts as unknown.
pub(super) fn text(db: &Connection, id: NoteId) -> rusqlite::Result<Option<(Content, Past)>> {
    let mut query = db.prepare_cached("SELECT content, past FROM catalog_texts WHERE id = ?")?;
    let found = query.query_row([id], |row| {
        let past = row.get::<_, Json<Past>>(1).map(|past| past.0);
        let content = row.get::<_, Json<Content>>(0).ok();
        Ok(content.map(|content| (content.0, past.unwrap_or_default())))
    });
    found.optional().map(Option::flatten)
}

pub(super) fn put_text(
    db: &Connection,
    id: NoteId,
    text: &StoredText,
    past: Option<&Past>,
) -> rusqlite::Result<()> {
    db.prepare_cached("REPLACE INTO catalog_texts VALUES (?, ?, ?, ?)")?
        .execute((id, &text.sketch, &text.content, past.map(Json)))
        .map(drop)
}

/// Keeps the sketch that is stored for `entry` as one of its earlier texts.
pub(super) fn keep_text(db: &Connection, entry: &Entry, until: Timestamp) -> rusqlite::Result<()> {
    let paths: Vec<_> = entry.paths().collect();
    db.prepare_cached(
        "REPLACE INTO catalog_earlier_texts SELECT id, ?2, ?3, ?4, sketch FROM catalog_texts WHERE id = ?1",
    )?
    .execute((entry.id, Millis(until), Json(paths), entry.label.map(Json)))?;
    db.prepare_cached(
        "DELETE FROM catalog_earlier_texts WHERE rowid IN (
             SELECT rowid FROM catalog_earlier_texts WHERE id = ?
             ORDER BY length(sketch) DESC, until DESC LIMIT -1 OFFSET ?)",
    )?
    .execute((entry.id, EARLIER_TEXTS))
    .map(drop)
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
pub(super) fn expected(db: &Connection) -> rusqlite::Result<Vec<OwnWrite>> {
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

pub(super) fn fulfil(db: &Connection, path: &VaultPath, hash: Hash) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM catalog_expected WHERE path = ? AND hash = ?")?
        .execute((path, hash))
        .map(drop)
}
