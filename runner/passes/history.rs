//! Where each job stands with each note: what the scheduler needs to know what is due.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::stored::{Keyword, Stored};
use super::{Ending, NoteRef, PassId, RunResult, Stage, Subject, Work, execute, rows};
use crate::catalog::{Entry, NoteId};
use crate::store::Millis;
use crate::vault::Hash;

/// How many earlier versions of a note a job is known to have handled.
const HANDLED_VERSIONS: usize = 32;

/// What became of a job's last run on a note.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    /// Part of a pass that has not finished.
    Open,
    Done,
    /// Its changes wait in an approval note.
    Pending,
    /// The owner rejected, skipped or withdrew its changes.
    Declined,
    /// Its changes met a newer edit and were left out.
    DueAgain,
    Previewed,
    Failed,
    /// Its run ended without doing the job, and the same run would again: a limit cut it short
    /// or kept it from starting, its writes failed, or it did not read the note.
    Unfinished,
}

/// A job's last dealings with one note.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoteHistory {
    /// The owner's content that the last run was for.
    pub owner_hash: Hash,
    pub standing: Standing,
    /// Runs in a row, on this content, that fell short.
    pub attempts: u32,
    /// When the standing last changed.
    pub at: Timestamp,
}

impl Standing {
    /// Whether the job's work on the note is still to be done.
    pub(crate) fn fell_short(self) -> bool {
        matches!(self, Self::Failed | Self::DueAgain | Self::Unfinished)
    }

    fn after(run: &RunResult, subject: &Subject, stages: &[Stage], dry_run: bool) -> Self {
        let has = |wanted: &[Stage]| stages.iter().any(|stage| wanted.contains(stage));
        let is_limited = matches!(run.ending, Ending::Limited(_));
        match run.ending {
            Ending::Failed(_) if run.would_recur => Self::Unfinished,
            Ending::Failed(_) => Self::Failed,
            Ending::Limited(_)
                if run.model.is_none() && run.answer.is_empty() && stages.is_empty() =>
            {
                Self::Failed
            }
            Ending::Moot => Self::DueAgain,
            Ending::Withdrawn => Self::Declined,
            _ if dry_run => Self::Previewed,
            _ if stages.iter().any(|stage| stage.is_open()) => Self::Pending,
            _ if has(&[Stage::Withdrawn]) => Self::Declined,
            _ if has(&[Stage::Conflict, Stage::Expired]) => Self::DueAgain,
            _ if has(&[Stage::Skipped, Stage::Rejected]) => Self::Declined,
            // A `gather` run has done its part for the notes that it read, and tells which it did not.
            _ if stages.is_empty()
                && (run.is_unachieved() || (is_limited && subject.single().is_some())) =>
            {
                Self::Unfinished
            }
            _ => Self::Done,
        }
    }
}

/// Previews have a history of their own. Takes a connection, since many are asked for at once.
pub(crate) fn history_of(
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
            standing: row.get::<_, Keyword<_>>(1)?.0,
            attempts: row.get(2)?,
            at: row.get::<_, Millis>(3)?.0,
        })
    })
    .optional()
}

/// Where the job stands with the note as it is now. A version that the job has handled before is
/// done, and so is one that it handled while the note seemed to be a copy.
pub(crate) fn standing_with(
    db: &Connection,
    job: NoteId,
    note: &Entry,
) -> rusqlite::Result<Option<NoteHistory>> {
    let ids = || [note.id].into_iter().chain(note.former_id());
    let histories = ids().filter_map(|id| history_of(db, job, id, false).transpose());
    let histories = histories.collect::<Result<Vec<_>, _>>()?.into_iter();
    let is_current = |history: &NoteHistory| history.owner_hash == note.owner_hash;
    let latest = histories.max_by_key(|it| (it.standing == Standing::Open, is_current(it), it.at));
    let Some(latest) = latest
        .clone()
        .filter(|it| !is_current(it) && it.standing != Standing::Open)
    else {
        return Ok(latest);
    };
    let mut handled = db.prepare_cached(
        "SELECT 1 FROM handled_versions WHERE job_id = ? AND note_id IN (?, ?) AND owner_hash = ?",
    )?;
    Ok(Some(
        match handled.exists((job, note.id, note.former_id(), note.owner_hash))? {
            true => NoteHistory {
                owner_hash: note.owner_hash,
                standing: Standing::Done,
                attempts: 0,
                ..latest
            },
            false => latest,
        },
    ))
}

/// Ties a note to a run. The count of attempts starts afresh when the content is new.
pub(super) fn open(
    db: &Connection,
    (job, dry_run): (NoteId, bool),
    (pass, number): (&PassId, usize),
    note: &NoteRef,
    now: Timestamp,
) -> rusqlite::Result<()> {
    let superseded = db
        .prepare_cached(
            "REPLACE INTO handled_versions SELECT job_id, note_id, owner_hash FROM note_history
             WHERE (job_id, dry_run, note_id) = (?, ?, ?) AND NOT dry_run AND owner_hash <> ?
                 AND standing IN ('done', 'pending', 'declined')",
        )?
        .execute((job, dry_run, note.id, note.owner_hash))?;
    if superseded > 0 {
        execute(
            db,
            "DELETE FROM handled_versions WHERE rowid IN (SELECT rowid FROM handled_versions
                 WHERE job_id = ? AND note_id = ? ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
            (job, note.id, HANDLED_VERSIONS),
        )?;
    }
    execute(
        db,
        "INSERT INTO note_history VALUES (?1, ?2, ?3, ?4, ?5, ?6, 'open', 0, ?7)
         ON CONFLICT DO UPDATE SET pass = ?4, number = ?5, owner_hash = ?6, standing = 'open', at = ?7,
             attempts = iif(owner_hash = ?6, attempts, 0)",
        params![job, dry_run, note.id, pass, number, note.owner_hash, Millis(now)],
    )
}

pub(super) fn forget(db: &Connection, run: (&PassId, usize)) -> rusqlite::Result<()> {
    execute(
        db,
        "DELETE FROM note_history WHERE pass = ? AND number = ?",
        run,
    )
}

/// A note's standing follows from how its run ended and what became of the run's changes, unless a
/// later run has taken the note over.
pub(super) fn follow_run(
    db: &Connection,
    pass: &PassId,
    number: usize,
    now: Timestamp,
) -> rusqlite::Result<()> {
    let (Stored::<RunResult>(result), Stored::<Work>(work), dry_run) = db
        .prepare_cached("SELECT result, work, dry_run FROM runs JOIN passes ON id = pass WHERE pass = ? AND number = ?")?
        .query_row((pass, number), |row| row.try_into())?;
    let stages = rows(
        db,
        "SELECT DISTINCT +stage FROM pass_changes WHERE pass = ? AND run = ?",
        (pass, number),
        |row| Ok(row.get::<_, Keyword<_>>(0)?.0),
    )?;
    let usual = Standing::after(&result, &work.subject, &stages, dry_run);
    let unread: std::collections::HashSet<_> = result.unread.iter().collect();
    let query = "SELECT note_id FROM note_history WHERE pass = ? AND number = ?";
    for note in rows(db, query, (pass, number), |row| row.get::<_, NoteId>(0))? {
        let standing = match usual {
            Standing::Failed | Standing::Previewed => usual,
            _ if unread.contains(&note) => Standing::Unfinished,
            _ => usual,
        };
        execute(
            db,
            "UPDATE note_history SET standing = ?1, at = ?2,
                 attempts = CASE WHEN ?3 THEN attempts + 1 WHEN ?1 = 'done' THEN 0 ELSE attempts END
             WHERE (job_id, dry_run) = (SELECT job_id, dry_run FROM passes WHERE id = ?4)
                 AND note_id = ?5 AND standing <> ?1",
            (
                Keyword(standing),
                Millis(now),
                standing.fell_short(),
                pass,
                note,
            ),
        )?;
    }
    Ok(())
}
