//! The runs of a pass: what each was given, and how it ended.

use rusqlite::{Connection, Params, params};
use serde::{Deserialize, Serialize};

use super::Passes;
use crate::changes::Plan;
use crate::gateway::Money;
use crate::run::output::Delivery;
use crate::run::{PassId, Work};
use crate::store::{Json, StoreError};

#[derive(Clone, Debug, Serialize)]
pub struct RunRecord {
    /// Counted from 1.
    pub number: usize,
    pub work: Work,
    /// `None` until it has ended.
    pub result: Option<RunResult>,
    /// Its answer, while that waits for a daily note.
    pub delivery: Option<Delivery>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RunResult {
    pub ending: Ending,
    pub answer: String,
    pub model: Option<String>,
    pub cost: Money,
    pub estimated: bool,
    pub steps: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    #[default]
    Done,
    /// With the limit that cut it short.
    Limited(String),
    /// With the cause and the next step.
    Failed(String),
    /// Its note had gone by the time that its turn came.
    Moot,
}

impl RunResult {
    pub fn ended(ending: Ending) -> Self {
        Self {
            ending,
            ..Self::default()
        }
    }
}

impl Ending {
    pub fn problem(&self) -> Option<&str> {
        match self {
            Self::Limited(why) | Self::Failed(why) => Some(why),
            Self::Done | Self::Moot => None,
        }
    }
}

impl Passes {
    pub fn runs(&self, pass: &PassId) -> Result<Vec<RunRecord>, StoreError> {
        self.select_runs("pass = ? ORDER BY number", [pass])
    }

    /// How many runs have ended, and how many there are, in the passes under way: `job`'s, or all.
    pub fn ended_of_all(&self, job: Option<&str>) -> Result<(u64, u64), StoreError> {
        let count = "SELECT count(result), count(*) FROM runs WHERE pass IN (
                         SELECT id FROM passes WHERE finished IS NULL AND parked IS NULL
                         AND (?1 IS NULL OR job = ?1 COLLATE NOCASE))";
        self.store
            .read(|db| db.query_row(count, [job], |row| Ok((row.get(0)?, row.get(1)?))))
    }

    pub(in crate::run) fn run(
        &self,
        pass: &PassId,
        number: usize,
    ) -> Result<RunRecord, StoreError> {
        let found = self
            .select_runs("pass = ? AND number = ?", (pass, number))?
            .pop();
        Ok(found.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
    }

    pub(in crate::run) fn unended_runs(&self, pass: &PassId) -> Result<Vec<RunRecord>, StoreError> {
        self.select_runs("pass = ? AND result IS NULL ORDER BY number", [pass])
    }

    /// The drafts of runs that have ended, until they are entered among the pass's changes.
    pub(in crate::run) fn drafts(&self, pass: &PassId) -> Result<Vec<(usize, Plan)>, StoreError> {
        self.store.read(|db| {
            db.prepare_cached(
                "SELECT number, plan FROM runs WHERE pass = ? AND plan NOT NULL ORDER BY number",
            )?
            .query_map([pass], |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))?
            .collect()
        })
    }

    fn select_runs(&self, filter: &str, values: impl Params) -> Result<Vec<RunRecord>, StoreError> {
        let query = format!("SELECT number, work, result, delivery FROM runs WHERE {filter}");
        self.store.read(|db| {
            db.prepare_cached(&query)?
                .query_map(values, |row| {
                    Ok(RunRecord {
                        number: row.get(0)?,
                        work: row.get::<_, Json<_>>(1)?.0,
                        result: row.get::<_, Option<Json<_>>>(2)?.map(|result| result.0),
                        delivery: row.get::<_, Option<Json<_>>>(3)?.map(|delivery| delivery.0),
                    })
                })?
                .collect()
        })
    }
}

/// All that a run leaves behind.
#[derive(Default)]
pub(in crate::run) struct Yield {
    pub result: RunResult,
    pub plan: Plan,
    pub delivery: Option<Delivery>,
}

impl From<RunResult> for Yield {
    fn from(result: RunResult) -> Self {
        Self {
            result,
            ..Self::default()
        }
    }
}

pub(in crate::run) fn end(
    db: &Connection,
    pass: &PassId,
    number: usize,
    left: &Yield,
) -> rusqlite::Result<()> {
    db.prepare_cached(
        "UPDATE runs SET result = ?, plan = ?, delivery = ? WHERE pass = ? AND number = ?",
    )?
    .execute(params![
        Json(&left.result),
        Json(&left.plan),
        left.delivery.as_ref().map(Json),
        pass,
        number
    ])
    .map(drop)
}

pub(in crate::run) fn clear_draft(
    db: &Connection,
    pass: &PassId,
    number: usize,
) -> rusqlite::Result<()> {
    db.prepare_cached("UPDATE runs SET plan = NULL WHERE pass = ? AND number = ?")?
        .execute((pass, number))
        .map(drop)
}
