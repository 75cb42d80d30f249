//! The scheduler's tables. Callers hold the `plan` lock, so that two processes never both decide.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};

use super::{JobState, Mark, Tally};
use crate::catalog::NoteId;
use crate::store::{Json, Millis, RecordColumn, Store, StoreError, mend_with, retain};
use crate::vault::Hash;

const MIGRATIONS: &[&str] = &[
    include_str!("schema-1.sql"),
    "ALTER TABLE service_custody ADD COLUMN paused INTEGER NOT NULL DEFAULT 0;",
    // `where` came to read dates, phrases and nested keys otherwise, so every note is sifted again.
    "UPDATE service_jobs SET scanned = 0;",
    "ALTER TABLE service_jobs ADD COLUMN is_partial INTEGER NOT NULL DEFAULT 0;
     ALTER TABLE service_notes ADD COLUMN joined INTEGER;",
];

pub(crate) const RECORD_COLUMNS: &[RecordColumn] = &[
    RecordColumn::of::<Json<JobState>>(
        "service_jobs.state",
        "when a job last ran. It waits for its next slot",
        |db, bad| {
            mend_with(
                db,
                bad,
                &["UPDATE service_jobs SET state = '{}' WHERE CAST(state AS BLOB) = ?1"],
            )
        },
    ),
    RecordColumn::of::<Json<Mark>>(
        "service_notes.mark",
        "a note's place in a backlog. It is due again",
        |db, bad| {
            mend_with(
                db,
                bad,
                &["UPDATE service_notes SET mark = NULL WHERE CAST(mark AS BLOB) = ?1"],
            )
        },
    ),
];

/// A job's stored state, and how far the search for its notes has come.
#[derive(Clone, Debug, Default)]
pub(crate) struct JobRecord {
    pub state: JobState,
    pub scope: Option<Hash>,
    pub scanned: u64,
    /// At that scan its queries left out notes that they failed for, or that were private.
    pub is_partial: bool,
}

/// What the scheduler keeps about a note on a job's list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Listed {
    pub seen: Timestamp,
    pub mark: Option<Mark>,
    pub due_since: Option<Timestamp>,
    /// When a query came to choose it, if that was not by a change of its own.
    pub joined: Option<Timestamp>,
}

impl Listed {
    pub(crate) fn new(seen: Timestamp, mark: Option<Mark>) -> Self {
        Self {
            seen,
            mark,
            due_since: None,
            joined: None,
        }
    }
}

pub(crate) fn migrate(store: &Store) -> Result<(), StoreError> {
    store.migrate("service", MIGRATIONS)
}

pub(crate) fn jobs(db: &Connection) -> rusqlite::Result<HashMap<NoteId, JobRecord>> {
    db.prepare_cached("SELECT job_id, state, scope, scanned, is_partial FROM service_jobs")?
        .query_map([], |row| {
            let state = row.get::<_, Json<_>>(1)?.0;
            Ok((
                row.get(0)?,
                JobRecord {
                    state,
                    scope: row.get(2)?,
                    scanned: row.get(3)?,
                    is_partial: row.get(4)?,
                },
            ))
        })?
        .collect()
}

pub(crate) fn save_state(db: &Connection, job: NoteId, state: &JobState) -> rusqlite::Result<()> {
    db.prepare_cached(
        "INSERT INTO service_jobs (job_id, state) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET state = ?2",
    )?
    .execute((job, Json(state)))
    .map(drop)
}

pub(crate) fn save_scan(
    db: &Connection,
    job: NoteId,
    scope: Hash,
    scanned: u64,
    is_partial: bool,
) -> rusqlite::Result<()> {
    db.prepare_cached(
        "UPDATE service_jobs SET scope = ?2, scanned = ?3, is_partial = ?4 WHERE job_id = ?1",
    )?
    .execute((job, scope, scanned, is_partial))
    .map(drop)
}

pub(crate) fn listed(db: &Connection, job: NoteId) -> rusqlite::Result<BTreeMap<NoteId, Listed>> {
    db.prepare_cached(
        "SELECT note_id, seen, mark, due_since, joined FROM service_notes WHERE job_id = ?",
    )?
    .query_map([job], |row| {
        let seen = row.get::<_, Millis>(1)?.0;
        let mark = row.get::<_, Option<Json<_>>>(2)?.map(|mark| mark.0);
        let due_since = row.get::<_, Option<Millis>>(3)?.map(|since| since.0);
        Ok((
            row.get(0)?,
            Listed {
                seen,
                mark,
                due_since,
                joined: row.get::<_, Option<Millis>>(4)?.map(|joined| joined.0),
            },
        ))
    })?
    .collect()
}

pub(crate) fn list(
    db: &Connection,
    job: NoteId,
    note: NoteId,
    listed: Listed,
) -> rusqlite::Result<()> {
    db.prepare_cached("REPLACE INTO service_notes VALUES (?, ?, ?, ?, ?, ?)")?
        .execute((
            job,
            note,
            Millis(listed.seen),
            listed.mark.map(Json),
            listed.due_since.map(Millis),
            listed.joined.map(Millis),
        ))
        .map(drop)
}

pub(crate) fn unlist(db: &Connection, job: NoteId, note: NoteId) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM service_notes WHERE job_id = ? AND note_id = ?")?
        .execute((job, note))
        .map(drop)
}

pub(crate) fn set_aside(
    db: &Connection,
    job: NoteId,
    note: NoteId,
    content: Hash,
) -> rusqlite::Result<()> {
    db.prepare_cached("REPLACE INTO service_set_aside VALUES (?, ?, ?)")?
        .execute((job, note, content))?;
    unlist(db, job, note)
}

pub(crate) fn content_set_aside(
    db: &Connection,
    job: NoteId,
    note: NoteId,
) -> rusqlite::Result<Option<Hash>> {
    db.prepare_cached("SELECT owner_hash FROM service_set_aside WHERE job_id = ? AND note_id = ?")?
        .query_row((job, note), |row| row.get(0))
        .optional()
}

pub(crate) fn take_back(db: &Connection, job: NoteId, note: NoteId) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM service_set_aside WHERE job_id = ? AND note_id = ?")?
        .execute((job, note))
        .map(drop)
}

pub(crate) fn tally(db: &Connection, job: NoteId, note: NoteId) -> rusqlite::Result<Tally> {
    db.prepare_cached("SELECT since, runs FROM service_tallies WHERE job_id = ? AND note_id = ?")?
        .query_row((job, note), |row| {
            Ok(Tally {
                since: row.get::<_, Millis>(0)?.0,
                runs: row.get(1)?,
            })
        })
        .optional()
        .map(Option::unwrap_or_default)
}

pub(crate) fn save_tally(
    db: &Connection,
    job: NoteId,
    note: NoteId,
    tally: Tally,
) -> rusqlite::Result<()> {
    db.prepare_cached("REPLACE INTO service_tallies VALUES (?, ?, ?, ?)")?
        .execute((job, note, Millis(tally.since), tally.runs))
        .map(drop)
}

/// How many passes this store has started, and whose vault it last offered to take over.
pub(crate) fn custody(db: &Connection) -> rusqlite::Result<(u64, Option<String>)> {
    db.query_row(
        "SELECT starts, offered_to FROM service_custody",
        [],
        |row| Ok((row.get(0)?, row.get(1)?)),
    )
}

pub(crate) fn save_custody(
    db: &Connection,
    starts: u64,
    offered_to: Option<&str>,
) -> rusqlite::Result<()> {
    db.execute(
        "UPDATE service_custody SET starts = ?, offered_to = ?",
        (starts, offered_to),
    )
    .map(drop)
}

pub(crate) fn count_start(db: &Connection) -> rusqlite::Result<()> {
    db.execute("UPDATE service_custody SET starts = starts + 1", [])
        .map(drop)
}

/// What `run_paused` was when `Status.md` could last be read.
pub(crate) fn is_paused(db: &Connection) -> rusqlite::Result<bool> {
    db.query_row("SELECT paused FROM service_custody", [], |row| row.get(0))
}

pub(crate) fn save_paused(db: &Connection, paused: bool) -> rusqlite::Result<()> {
    db.execute("UPDATE service_custody SET paused = ?", [paused])
        .map(drop)
}

/// Drops the rows of jobs and notes that are gone for good.
pub(crate) fn forget_all_but(db: &Connection, known: &HashSet<NoteId>) -> rusqlite::Result<()> {
    let is_known = |id: &NoteId| known.contains(id);
    for table in ["service_notes", "service_set_aside", "service_tallies"] {
        retain(db, table, "job_id", is_known)?;
        retain(db, table, "note_id", is_known)?;
    }
    retain(db, "service_jobs", "job_id", is_known)
}
