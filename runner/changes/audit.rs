//! The log of permission decisions, each with the rule that made it.

use std::fmt::Display;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::policy::{Decision, Verdict};
use crate::store::{Json, Millis, Store, StoreError};

const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE audit (
        id INTEGER PRIMARY KEY,
        at INTEGER NOT NULL,
        run TEXT NOT NULL,
        job TEXT NOT NULL,
        effect TEXT NOT NULL,
        target TEXT NOT NULL,
        decision TEXT NOT NULL,
        rule TEXT NOT NULL
    );
",
    "CREATE INDEX audit_by_time ON audit (at)",
];

/// One decision, not yet logged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decided {
    /// An effect, or the name of an outside call.
    pub(crate) effect: String,
    pub(crate) target: String,
    pub(crate) verdict: Verdict,
}

/// One permission decision, as `vaultrun audit` shows it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Record {
    pub at: Timestamp,
    pub run: String,
    pub job: String,
    pub effect: String,
    pub target: String,
    pub decision: Decision,
    pub rule: String,
}

/// Which records to list. The default is all of them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Filter {
    /// One run, as `PASS/NUMBER`, or all the runs of a pass.
    pub run: Option<String>,
    pub job: Option<String>,
    pub limit: Option<u32>,
}

impl Decided {
    pub(crate) fn new(effect: impl Display, target: impl Display, verdict: Verdict) -> Self {
        Self {
            effect: effect.to_string(),
            target: target.to_string(),
            verdict,
        }
    }
}

pub(crate) fn record(
    store: &Store,
    run: &str,
    job: &str,
    decisions: &[Decided],
    now: Timestamp,
) -> Result<(), StoreError> {
    let by_run = decisions.iter().map(|decided| (run.to_owned(), decided));
    record_all(store, job, by_run.collect(), now)
}

/// The decisions of any number of runs, each with its run, in one transaction.
pub(crate) fn record_all(
    store: &Store,
    job: &str,
    decisions: Vec<(String, &Decided)>,
    now: Timestamp,
) -> Result<(), StoreError> {
    if decisions.is_empty() {
        return Ok(());
    }
    store.migrate("audit", MIGRATIONS)?;
    store.write(|tx| {
        let mut insert =
            tx.prepare_cached("INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)")?;
        for (run, decided) in &decisions {
            let Decided {
                effect,
                target,
                verdict,
            } = decided;
            let rule = verdict.reason.to_string();
            insert.execute((
                Millis(now),
                run,
                job,
                effect,
                target,
                Json(verdict.decision),
                rule,
            ))?;
        }
        Ok(())
    })
}

/// Forgets the decisions made before this time. Writes nothing if there are none.
pub(crate) fn prune(store: &Store, before: Timestamp) -> Result<(), StoreError> {
    store.migrate("audit", MIGRATIONS)?;
    store.write(|tx| {
        tx.execute("DELETE FROM audit WHERE at < ?", [Millis(before)])
            .map(drop)
    })
}

/// Newest first.
pub(crate) fn list(store: &Store, filter: &Filter) -> Result<Vec<Record>, StoreError> {
    store.migrate("audit", MIGRATIONS)?;
    store.read(|db| {
        db.prepare_cached(
            "SELECT at, run, job, effect, target, decision, rule FROM audit
             WHERE (?1 IS NULL OR run = ?1 OR instr(run, ?1 || '/') = 1)
               AND job = coalesce(?2, job) COLLATE NOCASE
             ORDER BY id DESC LIMIT coalesce(?3, -1)",
        )?
        .query_map((&filter.run, &filter.job, filter.limit), |row| {
            Ok(Record {
                at: row.get::<_, Millis>(0)?.0,
                run: row.get(1)?,
                job: row.get(2)?,
                effect: row.get(3)?,
                target: row.get(4)?,
                decision: row.get::<_, Json<_>>(5)?.0,
                rule: row.get(6)?,
            })
        })?
        .collect()
    })
}
