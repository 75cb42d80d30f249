//! The stored entries and batches.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::OpenBatch;
use crate::gateway::ledger::{self, Charge, Named};
use crate::gateway::reserve::Granted;
use crate::gateway::{Cap, Money};
use crate::providers::{Concession, ErrorKind, ModelRef, Reply, Request};
use crate::store::{Json, Millis, RecordColumn, mend_with};
use rusqlite::types::Value;

/// Within every provider's limits, of which Gemini's 20 MB is the lowest.
const MOST_ENTRIES: usize = 1_000;
const MOST_BYTES: u64 = 15_000_000;

pub(super) struct QueuedRequest {
    pub model: ModelRef,
    pub queued: Timestamp,
    pub shrunk_by: Option<Cap>,
    pub submitted: bool,
    pub delivered: Option<[u8; 32]>,
    pub outcome: Option<QueuedOutcome>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum QueuedOutcome {
    Replied {
        reply: Box<Reply>,
        cost: Money,
        estimated: bool,
    },
    Failed {
        kind: ErrorKind,
        message: String,
        status: Option<u16>,
    },
}

pub(super) struct Batch {
    pub label: String,
    pub model: ModelRef,
    pub sent: Timestamp,
    pub remote: Option<String>,
    /// The ledger row of each entry.
    pub rows: Vec<i64>,
}

impl Batch {
    pub(super) fn entry_id(&self, row: i64) -> String {
        format!("{}-{row}", self.label)
    }
}

pub(super) fn add(
    db: &Connection,
    run: &str,
    model: &ModelRef,
    granted: Granted,
    request: &Request,
) -> rusqlite::Result<()> {
    db.execute(
        "DELETE FROM batch_entries WHERE run = ? AND outcome IS NOT NULL",
        [run],
    )?;
    db.execute(
        "INSERT INTO batch_entries (run, ledger, model, queued, shrunk_by, request) VALUES (?, ?, ?, ?, ?, ?)",
        (run, granted.id, Named(model), Millis(granted.at), Json(granted.shrunk_by), Json(request)),
    )
    .map(drop)
}

pub(super) fn entry(db: &Connection, run: &str) -> rusqlite::Result<Option<QueuedRequest>> {
    db.prepare_cached("SELECT model, queued, shrunk_by, label IS NOT NULL, delivered, outcome FROM batch_entries WHERE run = ?")?
        .query_row([run], |row| {
            Ok(QueuedRequest {
                model: row.get::<_, Named<_>>(0)?.0,
                queued: row.get::<_, Millis>(1)?.0,
                shrunk_by: row.get::<_, Json<_>>(2)?.0,
                submitted: row.get(3)?,
                delivered: row.get(4)?,
                outcome: row.get::<_, Option<Json<_>>>(5)?.map(|outcome| outcome.0),
            })
        })
        .optional()
}

pub(super) fn mark_delivered(db: &Connection, run: &str, asked: &[u8; 32]) -> rusqlite::Result<()> {
    db.execute(
        "UPDATE batch_entries SET delivered = ? WHERE run = ?",
        (asked, run),
    )
    .map(drop)
}

/// Removes the run's entry, unless the provider has it, and gives its ledger row and request.
pub(super) fn take(db: &Connection, run: &str) -> rusqlite::Result<Option<(i64, Option<Request>)>> {
    db.prepare_cached(
        "DELETE FROM batch_entries WHERE run = ? AND label IS NULL RETURNING ledger, request",
    )?
    .query_row([run], |row| {
        Ok((
            row.get(0)?,
            row.get::<_, Option<Json<_>>>(1)?.map(|request| request.0),
        ))
    })
    .optional()
}

pub(super) fn has_work(db: &Connection) -> rusqlite::Result<bool> {
    db.prepare_cached("SELECT 1 FROM batch_entries WHERE outcome IS NULL")?
        .exists([])
}

pub(super) fn queued_models(db: &Connection) -> rusqlite::Result<Vec<ModelRef>> {
    db.prepare_cached(
        "SELECT DISTINCT model FROM batch_entries WHERE label IS NULL AND outcome IS NULL",
    )?
    .query_map([], |row| Ok(row.get::<_, Named<_>>(0)?.0))?
    .collect()
}

/// Puts as many of the model's queued entries as fit into a new batch. Where the provider limits the
/// tokens that wait, it is the model's only one.
pub(super) fn form_batch(
    db: &Connection,
    label: String,
    model: &ModelRef,
    most_tokens: Option<u64>,
    now: Timestamp,
) -> rusqlite::Result<Option<Batch>> {
    let has_open = || {
        db.prepare_cached("SELECT 1 FROM batches WHERE model = ?")?
            .exists([Named(model)])
    };
    if most_tokens.is_some() && has_open()? {
        return Ok(None);
    }
    let most_tokens = most_tokens.map_or(i64::MAX, |tokens| tokens.try_into().unwrap_or(i64::MAX));
    let rows: Vec<i64> = db
        .prepare_cached(
            "SELECT ledger FROM (
                 SELECT ledger, sum(size) OVER (ORDER BY ledger) - size AS before, size,
                        sum(tokens) OVER (ORDER BY ledger) AS tokens FROM (
                     SELECT ledger, octet_length(request) AS size,
                            (SELECT quota_tokens FROM ledger AS booked WHERE booked.id = batch_entries.ledger) AS tokens
                     FROM batch_entries
                     WHERE model = ? AND label IS NULL AND outcome IS NULL ORDER BY ledger LIMIT ?))
             WHERE before = 0 OR (before + size <= ? AND tokens <= ?)",
        )?
        .query_map((Named(model), MOST_ENTRIES, MOST_BYTES, most_tokens), |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    if rows.is_empty() {
        return Ok(None);
    }
    db.execute(
        "INSERT INTO batches (label, model, sent) VALUES (?, ?, ?)",
        (&label, Named(model), Millis(now)),
    )?;
    for row in &rows {
        db.prepare_cached("UPDATE batch_entries SET label = ? WHERE ledger = ?")?
            .execute((&label, row))?;
    }
    Ok(Some(Batch {
        label,
        model: model.clone(),
        sent: now,
        remote: None,
        rows,
    }))
}

/// The most that the entry's prompt and reply can come to.
pub(super) fn tokens(db: &Connection, row: i64) -> rusqlite::Result<u64> {
    db.query_row(
        "SELECT quota_tokens FROM ledger WHERE id = ?",
        [row],
        |row| row.get(0),
    )
}

pub(super) fn requests(db: &Connection, batch: &Batch) -> rusqlite::Result<Vec<(String, Request)>> {
    db.prepare_cached("SELECT ledger, request FROM batch_entries WHERE label = ? AND outcome IS NULL ORDER BY ledger")?
        .query_map([&batch.label], |row| Ok((batch.entry_id(row.get(0)?), row.get::<_, Json<_>>(1)?.0)))?
        .collect()
}

/// What the entry gave up, until it has its outcome.
pub(super) fn conceded(db: &Connection, row: i64) -> rusqlite::Result<Vec<Concession>> {
    let list: Option<String> = db
        .prepare_cached("SELECT iif(json_valid(request), request -> 'conceded', NULL) FROM batch_entries WHERE ledger = ?")?
        .query_row([row], |row| row.get(0))
        .optional()?
        .flatten();
    Ok((list.and_then(|list| serde_json::from_str(&list).ok())).unwrap_or_default())
}

pub(super) fn batches(db: &Connection) -> rusqlite::Result<Vec<Batch>> {
    db.prepare_cached(
        "SELECT label, batches.model, sent, remote, json_group_array(ledger)
         FROM batches JOIN batch_entries USING (label) WHERE outcome IS NULL GROUP BY label ORDER BY sent",
    )?
    .query_map([], |row| {
        Ok(Batch {
            label: row.get(0)?,
            model: row.get::<_, Named<_>>(1)?.0,
            sent: row.get::<_, Millis>(2)?.0,
            remote: row.get(3)?,
            rows: row.get::<_, Json<_>>(4)?.0,
        })
    })?
    .collect()
}

pub(crate) fn open_batches(db: &Connection) -> rusqlite::Result<Vec<OpenBatch>> {
    db.prepare_cached(
        "SELECT batches.model, count(*), sent, trouble
         FROM batches JOIN batch_entries USING (label) WHERE outcome IS NULL GROUP BY label ORDER BY sent",
    )?
    .query_map([], |row| {
        Ok(OpenBatch {
            model: row.get::<_, Named<_>>(0)?.0,
            requests: row.get(1)?,
            sent: row.get::<_, Millis>(2)?.0,
            trouble: row.get(3)?,
        })
    })?
    .collect()
}

pub(super) fn set_remote(db: &Connection, label: &str, remote: &str) -> rusqlite::Result<()> {
    db.execute(
        "UPDATE batches SET remote = ?, trouble = NULL WHERE label = ?",
        (remote, label),
    )
    .map(drop)
}

pub(super) fn set_trouble(
    db: &Connection,
    label: &str,
    trouble: Option<String>,
) -> rusqlite::Result<()> {
    db.execute(
        "UPDATE batches SET trouble = ?1 WHERE label = ?2 AND trouble IS NOT ?1",
        (trouble, label),
    )
    .map(drop)
}

/// A request that failed is kept, since it may pass once mended.
pub(super) fn set_outcome(
    db: &Connection,
    row: i64,
    outcome: &QueuedOutcome,
) -> rusqlite::Result<()> {
    db.prepare_cached(
        "UPDATE batch_entries SET outcome = ?, request = iif(?, request, NULL) WHERE ledger = ?",
    )?
    .execute((
        Json(outcome),
        matches!(outcome, QueuedOutcome::Failed { .. }),
        row,
    ))
    .map(drop)
}

/// Entries that have no outcome go back to the queue.
pub(super) fn dissolve(db: &Connection, label: &str) -> rusqlite::Result<()> {
    db.execute("DELETE FROM batches WHERE label = ?", [label])
        .map(drop)
}

pub(super) fn forget_outcomes(db: &Connection, queued_before: Timestamp) -> rusqlite::Result<()> {
    db.execute(
        "DELETE FROM batch_entries WHERE queued < ? AND outcome IS NOT NULL",
        [Millis(queued_before)],
    )
    .map(drop)
}

pub(crate) fn forget_delivered(db: &Connection, queued_before: Timestamp) -> rusqlite::Result<()> {
    db.execute(
        "DELETE FROM batch_entries WHERE queued < ? AND delivered IS NOT NULL",
        [Millis(queued_before)],
    )
    .map(drop)
}

const LOST_ENTRY: &str = "a request in a batch. Its run asks again";

pub(crate) const RECORD_COLUMNS: &[RecordColumn] = &[
    RecordColumn::of::<Json<Request>>("batch_entries.request", LOST_ENTRY, |db, bad| {
        drop_entries(db, "request", bad)
    }),
    RecordColumn::of::<Json<QueuedOutcome>>("batch_entries.outcome", LOST_ENTRY, |db, bad| {
        drop_entries(db, "outcome", bad)
    }),
    RecordColumn::of::<Json<Option<Cap>>>(
        "batch_entries.shrunk_by",
        "the cap that shortened a request in a batch",
        |db, bad| {
            mend_with(
                db,
                bad,
                &["UPDATE batch_entries SET shrunk_by = 'null' WHERE CAST(shrunk_by AS BLOB) = ?1"],
            )
        },
    ),
];

/// One that the provider has is still fetched, and needs no request for that.
fn drop_entries(db: &Connection, column: &str, bad: &Value) -> rusqlite::Result<()> {
    let is_bad = format!("CAST({column} AS BLOB) = ?1");
    let is_sent = "outcome IS NULL AND label IN (SELECT label FROM batches WHERE remote NOT NULL)";
    db.execute(
        &format!("UPDATE batch_entries SET request = NULL WHERE {is_bad} AND {is_sent}"),
        [bad],
    )?;
    let dropped: Vec<(i64, bool)> = db
        .prepare(&format!(
            "DELETE FROM batch_entries WHERE {is_bad} RETURNING ledger, outcome IS NULL"
        ))?
        .query_map([bad], |row| row.try_into())?
        .collect::<Result<_, _>>()?;
    let mut unsent = dropped.into_iter().filter(|(_, is_unsent)| *is_unsent);
    unsent.try_for_each(|(row, _)| ledger::close(db, row, &Charge::refused()).map(drop))
}
