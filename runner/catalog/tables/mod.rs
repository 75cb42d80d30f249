//! The catalogue's SQL.
//!
//! `catalog_files` is read whole by every command, so all that is bulky lives in other tables.

mod announced;
mod files;
mod metas;
mod pack;
mod schema;
mod texts;

pub(super) use announced::*;
pub(super) use files::*;
pub(super) use metas::*;
pub(super) use pack::{needs_packing, pack};
pub(super) use schema::MIGRATIONS;
pub(crate) use schema::RECORD_COLUMNS;
pub(super) use texts::*;

use jiff::{SignedDuration, Timestamp};
use rusqlite::{Connection, Row};

use crate::catalog::entries::SortedEntries;
use crate::catalog::entry::NoteId;
use crate::catalog::survey::WalkFindings;
use crate::policy::FolderRename;
use crate::store::{Json, Millis};
use crate::vault::Hash;

/// The catalogue's clock moves on by no more than this between two changes, so that a system clock
/// which is wrong for a while makes it forget nothing.
const LONGEST_STEP: SignedDuration = SignedDuration::from_hours(24);

/// What the catalogue has found out about the vault as a whole.
#[derive(Clone, Default)]
pub(super) struct Learned {
    pub stamps: Vec<String>,
    pub renames: Vec<FolderRename>,
}

/// The catalogue as it is stored.
pub(super) struct StoredCatalog {
    pub sequence: u64,
    pub entries: SortedEntries,
    pub learned: Learned,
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
            // No finer than it is stored.
            let step = SignedDuration::from_millis(step.as_millis() as i64);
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

/// `None` if no walk has stored any that can be read.
pub(super) fn surroundings(db: &Connection) -> rusqlite::Result<Option<WalkFindings>> {
    db.prepare_cached("SELECT found FROM catalog_surroundings")?
        .query_row([], |row| Ok(row.get::<_, Json<_>>(0).ok().map(|it| it.0)))
}

pub(super) fn set_surroundings(db: &Connection, found: &WalkFindings) -> rusqlite::Result<()> {
    db.execute("UPDATE catalog_surroundings SET found = ?", [Json(found)])
        .map(drop)
}

pub(super) fn set_stamps(db: &Connection, names: &[String]) -> rusqlite::Result<()> {
    db.execute("DELETE FROM catalog_stamps", [])?;
    for name in names {
        db.execute("REPLACE INTO catalog_stamps VALUES (?)", [name])?;
    }
    Ok(())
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
