//! The durable record of passes and their runs. A restart picks up from here.

pub(super) mod changes;
pub(super) mod history;
mod lineage;
pub(super) mod runs;

use jiff::Timestamp;
use rusqlite::{Connection, Params, Row, params};
use serde::{Deserialize, Serialize};

pub use changes::{ChangeRecord, Stage};
use history::set_standing;
pub use history::{NoteHistory, Standing};
pub use runs::{Ending, RunRecord, RunResult};

use super::{NewPass, PassId, PassOptions, RunError, Work};
use crate::catalog::NoteId;
use crate::gateway::Money;
use crate::policy::Level;
use crate::reports::RunStatus;
use crate::store::{Json, Millis, Store, StoreError};
use crate::vault::VaultPath;

const MIGRATIONS: &[&str] = &[include_str!("schema.sql")];

#[derive(Clone, Debug, Serialize)]
pub struct PassRecord {
    pub id: PassId,
    /// `None` for work that came from a command.
    #[serde(skip)]
    pub job_id: Option<NoteId>,
    pub job: String,
    #[serde(skip)]
    pub level: Level,
    #[serde(flatten)]
    pub options: PassOptions,
    pub started: Timestamp,
    /// When its last run was concluded. Its proposals may still be pending.
    pub finished: Option<Timestamp>,
    pub parked: Option<Parked>,
    /// `None` until it first stops. `Waiting` while it is parked or has changes queued.
    pub status: Option<RunStatus>,
    pub answer: String,
    pub cost: Money,
    pub note: Option<VaultPath>,
}

/// Why a pass cannot go on yet.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parked {
    /// `None` if it is not a time that it waits for, but the owner.
    pub until: Option<Timestamp>,
    pub why: String,
    /// Whether something is wrong, as opposed to a wait that the job asked for.
    pub trouble: bool,
    /// Whether that trouble is a budget cap or a quota.
    pub at_cap: bool,
}

/// Whose work a pass is.
pub(super) struct Author<'a> {
    pub job_id: Option<NoteId>,
    pub name: &'a str,
    pub level: Level,
}

#[derive(Clone)]
pub struct Passes {
    store: Store,
}

impl Passes {
    pub fn new(store: Store) -> Result<Self, StoreError> {
        store.migrate("run", MIGRATIONS)?;
        Ok(Self { store })
    }

    /// Takes the caller's transaction, so that a slot is claimed together with its pass.
    pub fn create(&self, db: &Connection, pass: NewPass) -> rusqlite::Result<PassId> {
        let author = Author {
            job_id: Some(pass.job.id),
            name: &pass.job.name,
            level: pass.job.level,
        };
        insert(db, &author, &pass.work, pass.options, pass.now)
    }

    pub fn get(&self, id: &PassId) -> Result<PassRecord, StoreError> {
        Ok(self
            .select("WHERE id = ?", [id])?
            .pop()
            .ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    /// By its id, or the random tail of it.
    pub fn find(&self, id: &str) -> Result<PassRecord, RunError> {
        let mut found = self.select("WHERE id = ?1 OR substr(id, -6) = ?1", [id])?;
        found
            .pop()
            .filter(|_| found.is_empty())
            .ok_or_else(|| RunError::NoSuchRun(id.to_owned()))
    }

    /// Unfinished passes, oldest first.
    pub fn open(&self) -> Result<Vec<PassRecord>, StoreError> {
        self.select("WHERE finished IS NULL ORDER BY started", [])
    }

    /// Finished passes with an answer that waits for its daily note.
    pub fn undelivered(&self) -> Result<Vec<PassRecord>, StoreError> {
        self.select(
            "WHERE finished NOT NULL AND id IN (SELECT pass FROM runs WHERE delivery NOT NULL)",
            [],
        )
    }

    /// The job's latest finished pass that was not a preview.
    pub fn last(&self, job: NoteId) -> Result<Option<PassRecord>, StoreError> {
        let filter = "WHERE job_id = ? AND finished NOT NULL AND NOT dry_run ORDER BY started DESC, rowid DESC LIMIT 1";
        Ok(self.select(filter, [job])?.pop())
    }

    /// The job's latest finished pass that was not a preview and did not fail.
    pub fn last_good(&self, job: NoteId) -> Result<Option<PassRecord>, StoreError> {
        let filter = "WHERE job_id = ? AND finished NOT NULL AND NOT dry_run AND status <> ?
                      ORDER BY started DESC, rowid DESC LIMIT 1";
        Ok(self.select(filter, (job, Json(RunStatus::Failed)))?.pop())
    }

    /// Newest first.
    pub fn recent(&self, job: Option<&str>, limit: u32) -> Result<Vec<PassRecord>, StoreError> {
        self.select(
            "WHERE ?1 IS NULL OR job = ?1 COLLATE NOCASE ORDER BY rowid DESC LIMIT ?2",
            (job, limit),
        )
    }

    pub(super) fn set_parked(
        &self,
        id: &PassId,
        parked: Option<&Parked>,
    ) -> Result<(), StoreError> {
        self.store.write(|db| {
            db.execute(
                "UPDATE passes SET parked = ? WHERE id = ?",
                (parked.map(Json), id),
            )
            .map(drop)
        })
    }

    /// Records where a pass stands. It is finished from the first time that no run is left.
    pub(super) fn set_summary(
        &self,
        id: &PassId,
        summary: &Summary,
        now: Timestamp,
    ) -> Result<(), StoreError> {
        self.store.write(|db| {
            db.execute(
                "UPDATE passes SET status = ?2, answer = ?3, cost = ?7, stale = ?8,
                     outcome_at = iif(?5, NULL, ?6),
                     finished = coalesce(finished, iif(?4, ?6, NULL))
                 WHERE id = ?1",
                params![
                    id,
                    Json(summary.status),
                    summary.answer,
                    summary.finished,
                    summary.waits,
                    Millis(now),
                    summary.cost,
                    summary.has_ready_changes
                ],
            )
            .map(drop)
        })
    }

    pub fn notices(&self, id: &PassId) -> Result<Vec<String>, StoreError> {
        self.store.read(|db| {
            db.prepare_cached("SELECT text FROM pass_notices WHERE pass = ? ORDER BY rowid")?
                .query_map([id], |row| row.get(0))?
                .collect()
        })
    }

    pub(super) fn select(
        &self,
        filter: &str,
        values: impl Params,
    ) -> Result<Vec<PassRecord>, StoreError> {
        let query = format!(
            "SELECT id, job_id, job, level, options, started, finished, parked, status, answer, note_path, cost
             FROM passes {filter}"
        );
        self.store.read(|db| {
            db.prepare_cached(&query)?
                .query_map(values, read_pass)?
                .collect()
        })
    }
}

pub(super) struct Summary {
    pub status: RunStatus,
    pub answer: String,
    pub cost: Money,
    /// Every run is concluded.
    pub finished: bool,
    /// Something of it is still to come: a run, a decision or a delivery.
    pub waits: bool,
    pub has_ready_changes: bool,
}

pub(super) fn insert(
    db: &Connection,
    author: &Author,
    work: &[Work],
    options: PassOptions,
    now: Timestamp,
) -> rusqlite::Result<PassId> {
    let id = PassId::new(now);
    insert_as(db, &id, author, work, options, now).map(|()| id)
}

pub(super) fn insert_as(
    db: &Connection,
    id: &PassId,
    author: &Author,
    work: &[Work],
    options: PassOptions,
    now: Timestamp,
) -> rusqlite::Result<()> {
    db.execute(
        "INSERT INTO passes (id, job_id, job, level, options, dry_run, started) VALUES (?, ?, ?, ?, ?, ?, ?)",
        params![id, author.job_id, author.name, Json(author.level), Json(options), options.dry_run, Millis(now)],
    )?;
    let mut add_run =
        db.prepare_cached("INSERT INTO runs (pass, number, work) VALUES (?, ?, ?)")?;
    for (number, work) in (1..).zip(work) {
        add_run.execute((id, number, Json(work)))?;
        for note in work.subject.notes() {
            if let Some(job) = author.job_id {
                history::open(db, (job, options.dry_run), (id, number), note, now)?;
            }
        }
    }
    Ok(())
}

/// Says that the pass has something to carry out or to report, so that a restart sees to it.
pub(super) fn mark_stale(db: &Connection, id: &PassId) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE passes SET stale = 1 WHERE id = ?")?
        .execute([id])
        .map(drop)
}

/// A sentence for the top of the run note.
pub(super) fn add_notice(db: &Connection, id: &PassId, text: &str) -> rusqlite::Result<()> {
    db.execute(
        "INSERT OR IGNORE INTO pass_notices VALUES (?, ?)",
        (id, text),
    )?;
    mark_stale(db, id)
}

fn read_pass(row: &Row) -> rusqlite::Result<PassRecord> {
    Ok(PassRecord {
        id: row.get(0)?,
        job_id: row.get(1)?,
        job: row.get(2)?,
        level: row.get::<_, Json<_>>(3)?.0,
        options: row.get::<_, Json<_>>(4)?.0,
        started: row.get::<_, Millis>(5)?.0,
        finished: row.get::<_, Option<Millis>>(6)?.map(|at| at.0),
        parked: row.get::<_, Option<Json<_>>>(7)?.map(|parked| parked.0),
        status: row.get::<_, Option<Json<_>>>(8)?.map(|status| status.0),
        answer: row.get::<_, Option<String>>(9)?.unwrap_or_default(),
        note: row.get(10)?,
        cost: row.get(11)?,
    })
}
