//! Questions for the owner. The store holds each one whole; its note only carries the answer back.

mod calls;
mod decide;
mod notes;
mod propose;
mod ticks;

use jiff::Timestamp;
use rusqlite::{Connection, Params, params};
use serde::{Deserialize, Serialize};

pub use decide::Decision;

use super::work::random_tail;
use super::{PassId, RunError};
use crate::catalog::NoteId;
use crate::gateway::Money;
use crate::reports::BacklogChoice;
use crate::store::{Json, Millis, Store, StoreError};
use crate::tools::HeldCall;
use crate::vault::VaultPath;

#[derive(Clone, Debug, Serialize)]
pub struct Proposal {
    pub id: String,
    #[serde(rename = "run_id")]
    pub pass: Option<PassId>,
    #[serde(skip)]
    pub job_id: Option<NoteId>,
    pub job: String,
    pub created: Timestamp,
    pub question: Question,
    /// Why the note that asked this before was replaced.
    pub notice: Option<String>,
    pub note: Option<VaultPath>,
    #[serde(skip)]
    text: Option<String>,
    #[serde(skip)]
    phase: Phase,
    /// Since when its note, or all that it would change, has been gone.
    #[serde(skip)]
    missing_since: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Question {
    /// Its changes are those of its pass that carry its id.
    Changes { intro: String },
    /// The web and MCP calls of one turn of this run of its pass.
    Call { run: usize, calls: Vec<HeldCall> },
    Backlog {
        notes: usize,
        estimate: Option<Money>,
        examples: Vec<VaultPath>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Phase {
    /// Its note is still to be written.
    New,
    Pending,
    /// Its note is still to be removed.
    Decided,
    /// Its note holds text of the owner's, and is still to be moved to the trash.
    Spoilt,
    Closed,
}

impl Proposal {
    fn new(pass: Option<&PassId>, job_id: Option<NoteId>, job: &str, question: Question) -> Self {
        Self {
            id: random_tail(8),
            pass: pass.cloned(),
            job_id,
            job: job.to_owned(),
            created: Timestamp::now(),
            question,
            notice: None,
            note: None,
            text: None,
            phase: Phase::New,
            missing_since: None,
        }
    }

    fn is_open(&self) -> bool {
        matches!(self.phase, Phase::New | Phase::Pending)
    }

    fn save(&self, db: &Connection) -> rusqlite::Result<()> {
        db.prepare_cached(
            "INSERT INTO proposals (id, pass, job_id, job, created, question, notice, note_path, note_text, stage, missing_since)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11)
             ON CONFLICT DO UPDATE SET note_path = ?8, note_text = ?9, stage = ?10, missing_since = ?11",
        )?
        .execute(params![
            self.id,
            self.pass,
            self.job_id,
            self.job,
            Millis(self.created),
            Json(&self.question),
            self.notice,
            self.note,
            self.text.as_ref().filter(|_| self.phase != Phase::Closed),
            Json(self.phase),
            self.missing_since.map(Millis),
        ])
        .map(drop)
    }
}

#[derive(Clone)]
pub struct Proposals {
    store: Store,
}

impl Proposals {
    pub(super) fn new(store: Store) -> Self {
        Self { store }
    }

    /// Oldest first.
    pub fn pending(&self) -> Result<Vec<Proposal>, StoreError> {
        Ok(self.live()?.into_iter().filter(Proposal::is_open).collect())
    }

    /// A pending one, by its id or by the path or name of its note.
    pub fn find(&self, id: &str) -> Result<Proposal, RunError> {
        let is_meant = |proposal: &Proposal| {
            proposal.id.eq_ignore_ascii_case(id)
                || proposal
                    .note
                    .as_ref()
                    .is_some_and(|note| [note.as_str(), note.name(), note.stem()].contains(&id))
        };
        self.pending()?
            .into_iter()
            .find(is_meant)
            .ok_or_else(|| RunError::NoSuchProposal(id.to_owned()))
    }

    pub fn pending_count(&self, job: NoteId) -> Result<usize, StoreError> {
        Ok(self
            .select("job_id = ? AND", [job])?
            .iter()
            .filter(|proposal| proposal.is_open())
            .count())
    }

    pub fn asks_about_backlog(&self, job: NoteId) -> Result<bool, StoreError> {
        let asked = self.select("job_id = ? AND pass IS NULL AND", [job])?;
        Ok(asked.iter().any(Proposal::is_open))
    }

    pub fn of_pass(&self, pass: &PassId) -> Result<Vec<Proposal>, StoreError> {
        Ok(self
            .select("pass = ? AND", [pass])?
            .into_iter()
            .filter(Proposal::is_open)
            .collect())
    }

    /// The owner's answer to the job's backlog question, until [`Self::clear_backlog_choice`].
    pub fn backlog_choice(&self, job: NoteId) -> Result<Option<BacklogChoice>, StoreError> {
        self.store.read(|db| {
            db.prepare_cached("SELECT choice FROM proposals WHERE job_id = ? AND choice NOT NULL")?
                .query_map([job], |row| Ok(row.get::<_, Json<_>>(0)?.0))?
                .next()
                .transpose()
        })
    }

    /// Takes the transaction that acts on the choice.
    pub fn clear_backlog_choice(&self, db: &Connection, job: NoteId) -> rusqlite::Result<()> {
        db.execute(
            "UPDATE proposals SET choice = NULL WHERE job_id = ? AND choice NOT NULL",
            [job],
        )
        .map(drop)
    }

    fn live(&self) -> Result<Vec<Proposal>, StoreError> {
        self.select("", [])
    }

    fn was_closed(&self, note: &VaultPath) -> Result<bool, StoreError> {
        self.store.read(|db| {
            db.prepare_cached("SELECT 1 FROM proposals WHERE note_path = ? AND stage = ?")?
                .exists((note, Json(Phase::Closed)))
        })
    }

    fn save(&self, proposal: &Proposal) -> Result<(), StoreError> {
        self.store.write(|db| proposal.save(db))
    }

    fn select(&self, filter: &str, values: impl Params) -> Result<Vec<Proposal>, StoreError> {
        // The stage is spelled as in the partial index, or SQLite would not use it.
        let query = format!(
            "SELECT id, pass, job_id, job, created, question, notice, note_path, note_text, stage, missing_since
             FROM proposals WHERE {filter} stage <> '\"closed\"' ORDER BY +rowid"
        );
        self.store.read(|db| {
            db.prepare_cached(&query)?
                .query_map(values, |row| {
                    Ok(Proposal {
                        id: row.get(0)?,
                        pass: row.get(1)?,
                        job_id: row.get(2)?,
                        job: row.get(3)?,
                        created: row.get::<_, Millis>(4)?.0,
                        question: row.get::<_, Json<_>>(5)?.0,
                        notice: row.get(6)?,
                        note: row.get(7)?,
                        text: row.get(8)?,
                        phase: row.get::<_, Json<_>>(9)?.0,
                        missing_since: row.get::<_, Option<Millis>>(10)?.map(|since| since.0),
                    })
                })?
                .collect()
        })
    }
}
