//! The stored record of each unfinished run: its events, and the toolbox as they left it.

use std::time::Duration;

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};

use super::Limit;
use super::reading::Portions;
use crate::gateway::Cap;
use crate::providers::{Part, Stop, ToolResult, ToolSpec, Turn, Usage};
use crate::store::{Json, Store, StoreError};
use crate::tools::Checkpoint;

const MIGRATIONS: &[&str] = &["
    CREATE TABLE transcript_events (
        run TEXT NOT NULL,
        position INTEGER NOT NULL,
        event TEXT NOT NULL,
        worked_ms INTEGER NOT NULL,
        PRIMARY KEY (run, position)
    );
    CREATE TABLE transcript_checkpoints (run TEXT PRIMARY KEY, checkpoint TEXT NOT NULL);
"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Event {
    Started {
        system: String,
        prompt: Vec<Part>,
        tools: Vec<ToolSpec>,
        #[serde(default)]
        needs_answer: bool,
        /// The job is there to change its note, so an answer before any call is questioned.
        #[serde(default)]
        needs_call: bool,
    },
    /// The next request is decided. A resumed run sends the same one, as a batch requires.
    Asking(Ask),
    Replied {
        turn: Box<Turn>,
        stop: Stop,
        usage: Option<Usage>,
        shrunk_by: Option<Cap>,
    },
    /// Results for the first calls that had none.
    Ran(Vec<Ran>),
    /// The rest of a long prompt stays unread, so that what was read still gets its answer.
    StoppedReading(Limit),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Ask {
    Work,
    /// The last request, kept for the answer.
    Answer(Limit),
    /// A summary of the work so far, from a digest of at most this many bytes.
    Summary {
        room: usize,
    },
    /// Notes on the next part of a prompt that is too long.
    Part(Portions),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ran {
    pub(super) result: ToolResult,
    pub(super) kind: CallKind,
    /// It worked, but perhaps not as the model meant it.
    #[serde(default)]
    pub(super) has_remarks: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum CallKind {
    /// It changed nothing, whether it succeeded or not.
    Looked,
    Changed,
    /// It was refused, because its note has changed since the model saw it.
    Outdated,
    /// It failed, because it names a file that does not exist.
    Misnamed,
    /// It failed, and was to change something outside the vault.
    FailedOutside,
    /// It was not run, because it repeats an earlier call or its turn had too many.
    Skipped,
}

pub(super) struct Saved {
    pub(super) events: Vec<Event>,
    pub(super) checkpoint: Option<Checkpoint>,
    pub(super) worked: Duration,
}

/// The conversations of unfinished runs, kept so that a restart does not pay for them again.
#[derive(Clone)]
pub(crate) struct Transcripts {
    store: Store,
}

impl Transcripts {
    pub(crate) fn open(store: Store) -> Result<Self, StoreError> {
        store.migrate("transcripts", MIGRATIONS)?;
        Ok(Self { store })
    }

    /// Whether the run has begun, so that starting it again needs no prompt.
    pub(crate) fn has(&self, run: &str) -> Result<bool, StoreError> {
        self.store.read(|db| {
            db.prepare_cached("SELECT 1 FROM transcript_checkpoints WHERE run = ?1")?
                .exists([run])
        })
    }

    /// How many events the run has had.
    pub(crate) fn length(&self, run: &str) -> Result<usize, StoreError> {
        self.store.read(|db| {
            db.prepare_cached("SELECT count(*) FROM transcript_events WHERE run = ?1")?
                .query_row([run], |row| row.get(0))
        })
    }

    /// Drops a transcript. Call it once the run's outcome is safely stored elsewhere.
    pub(crate) fn forget(&self, run: &str) -> Result<(), StoreError> {
        self.store.write(|tx| {
            tx.prepare_cached("DELETE FROM transcript_events WHERE run = ?1")?
                .execute([run])?;
            tx.prepare_cached("DELETE FROM transcript_checkpoints WHERE run = ?1")?
                .execute([run])?;
            Ok(())
        })
    }

    pub(super) fn load(&self, run: &str) -> Result<Saved, StoreError> {
        self.store.read(|db| {
            let checkpoint = db
                .prepare_cached("SELECT checkpoint FROM transcript_checkpoints WHERE run = ?1")?
                .query_row([run], |row| Ok(row.get::<_, Json<Checkpoint>>(0)?.0))
                .optional()?;
            let mut saved = Saved {
                events: Vec::new(),
                checkpoint,
                worked: Duration::ZERO,
            };
            let mut select = db.prepare_cached(
                "SELECT event, worked_ms FROM transcript_events WHERE run = ?1 ORDER BY position",
            )?;
            let mut rows = select.query([run])?;
            while let Some(row) = rows.next()? {
                saved.events.push(row.get::<_, Json<Event>>(0)?.0);
                saved.worked = Duration::from_millis(row.get(1)?);
            }
            Ok(saved)
        })
    }

    /// The event and the checkpoint land together, so a change is never both drafted and due.
    pub(super) fn append(
        &self,
        run: &str,
        event: &Event,
        worked: Duration,
        checkpoint: Option<&Checkpoint>,
    ) -> Result<(), StoreError> {
        self.store.write(|tx| {
            tx.prepare_cached(
                "INSERT INTO transcript_events
                 SELECT ?1, coalesce(max(position) + 1, 0), ?2, ?3 FROM transcript_events WHERE run = ?1",
            )?
            .execute(params![run, Json(event), worked.as_millis() as u64])?;
            if let Some(checkpoint) = checkpoint {
                tx.prepare_cached("INSERT OR REPLACE INTO transcript_checkpoints VALUES (?1, ?2)")?.execute(params![run, Json(checkpoint)])?;
            }
            Ok(())
        })
    }
}
