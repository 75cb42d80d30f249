//! Where each job stands with each note: what the scheduler needs to know what is due.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::Passes;
use crate::catalog::NoteId;
use crate::run::{NoteRef, PassId};
use crate::store::{Json, Millis};
use crate::vault::Hash;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Standing {
    /// Part of a pass that has not finished.
    Open,
    Done,
    /// Its changes wait in an approval note.
    Pending,
    /// The owner rejected or skipped its changes.
    Declined,
    /// Its changes met a newer edit and were left out.
    DueAgain,
    Previewed,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoteHistory {
    /// The owner's content that the last run was for.
    pub owner_hash: Hash,
    pub standing: Standing,
    /// Runs in a row, on this content, that failed or whose changes were left out.
    pub attempts: u32,
    /// When the standing last changed.
    pub at: Timestamp,
}

impl Passes {
    /// Previews have a history of their own. Takes a connection, since many are asked for at once.
    pub fn history_of(
        db: &Connection,
        job: NoteId,
        note: NoteId,
        dry_run: bool,
    ) -> rusqlite::Result<Option<NoteHistory>> {
        db.prepare_cached(
            "SELECT owner_hash, standing, attempts, at FROM note_history
             WHERE job_id = ? AND dry_run = ? AND note_id = ?",
        )?
        .query_row((job, dry_run, note), |row| {
            Ok(NoteHistory {
                owner_hash: row.get(0)?,
                standing: row.get::<_, Json<_>>(1)?.0,
                attempts: row.get(2)?,
                at: row.get::<_, Millis>(3)?.0,
            })
        })
        .optional()
    }
}

/// Ties a note to a run. The count of attempts starts afresh when the content is new.
pub(super) fn open(
    db: &Connection,
    (job, dry_run): (NoteId, bool),
    (pass, number): (&PassId, usize),
    note: &NoteRef,
    now: Timestamp,
) -> rusqlite::Result<()> {
    db.prepare_cached(
        "INSERT INTO note_history VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 0, ?8)
         ON CONFLICT DO UPDATE SET pass = ?4, number = ?5, owner_hash = ?6, standing = ?7, at = ?8,
             attempts = iif(owner_hash = ?6, attempts, 0)",
    )?
    .execute(params![
        job,
        dry_run,
        note.id,
        pass,
        number,
        note.owner_hash,
        Json(Standing::Open),
        Millis(now)
    ])
    .map(drop)
}

/// As if the job had never taken up the run's notes.
pub(in crate::run) fn forget(
    db: &Connection,
    (pass, number): (&PassId, usize),
) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM note_history WHERE pass = ? AND number = ?")?
        .execute((pass, number))
        .map(drop)
}

/// Sets the standing of a run's notes, except those that a later run has taken over.
pub(super) fn set_standing(
    db: &Connection,
    (pass, number): (&PassId, usize),
    standing: Standing,
    now: Timestamp,
) -> rusqlite::Result<()> {
    db.prepare_cached(
        "UPDATE note_history SET standing = ?1, at = ?2,
             attempts = CASE WHEN ?3 THEN attempts + 1 WHEN ?4 THEN 0 ELSE attempts END
         WHERE pass = ?5 AND number = ?6 AND standing <> ?1",
    )?
    .execute(params![
        Json(standing),
        Millis(now),
        matches!(standing, Standing::Failed | Standing::DueAgain),
        standing == Standing::Done,
        pass,
        number,
    ])
    .map(drop)
}
