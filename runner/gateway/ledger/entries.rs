//! Reading the ledger request by request.

use jiff::Timestamp;
use jiff::civil::Date;
use rusqlite::Row;
use serde::Serialize;

use super::{CostBasis, Day, Named, Purchase};
use crate::gateway::{Gateway, Money};
use crate::providers::{Tier, Usage};
use crate::store::{Millis, StoreError};

const SELECT: &str =
    "SELECT at, day, job, run, provider, model, kind, tier, input, cache_read, cache_write,
    output, reasoning, audio_seconds, credits, cost, basis, reserved FROM ledger";

/// One request in the ledger: who made it, what it used and what it cost.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LedgerEntry {
    pub(crate) at: Timestamp,
    pub day: Date,
    pub(crate) job: String,
    pub(crate) run: String,
    pub(crate) provider: String,
    pub(crate) model: String,
    pub kind: Purchase,
    pub tier: Tier,
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
    pub reasoning: u64,
    pub audio_seconds: u64,
    pub(crate) credits: u64,
    pub cost: Money,
    pub basis: CostBasis,
    pub reserved: Money,
}

/// What a run has been charged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spent {
    pub cost: Money,
    pub estimated: bool,
    pub(crate) requests: u64,
    pub(crate) usage: Usage,
}

impl Gateway {
    /// A request that waits in a batch is left out until its result is in.
    pub fn spent_by_run(&self, run: &str) -> Result<Spent, StoreError> {
        self.0.store.read(|db| {
            let mut spent = Spent::default();
            let sql = format!("{SELECT} WHERE run = ? AND basis NOT IN ('batched', 'refused')");
            for entry in db.prepare_cached(&sql)?.query_map([run], entry)? {
                let entry = entry?;
                spent.cost += entry.cost;
                spent.estimated |= entry.basis.is_estimate(entry.cost);
                spent.requests += 1;
                spent.usage.input += entry.input;
                spent.usage.cache_read += entry.cache_read;
                spent.usage.cache_write += entry.cache_write;
                spent.usage.output += entry.output;
                spent.usage.reasoning += entry.reasoning;
            }
            Ok(spent)
        })
    }

    /// Every request booked to one day, in order.
    pub fn entries(&self, day: Date) -> Result<Vec<LedgerEntry>, StoreError> {
        let sql = format!("{SELECT} WHERE day = ? ORDER BY id");
        self.0.store.read(|db| {
            db.prepare_cached(&sql)?
                .query_map([Day(day)], entry)?
                .collect()
        })
    }
}

fn entry(row: &Row) -> rusqlite::Result<LedgerEntry> {
    Ok(LedgerEntry {
        at: row.get::<_, Millis>(0)?.0,
        day: row.get::<_, Day>(1)?.0,
        job: row.get(2)?,
        run: row.get(3)?,
        provider: row.get(4)?,
        model: row.get(5)?,
        kind: row.get::<_, Named<_>>(6)?.0,
        tier: row.get::<_, Named<_>>(7)?.0,
        input: row.get(8)?,
        cache_read: row.get(9)?,
        cache_write: row.get(10)?,
        output: row.get(11)?,
        reasoning: row.get(12)?,
        audio_seconds: row.get(13)?,
        credits: row.get(14)?,
        cost: row.get(15)?,
        basis: row.get::<_, Named<_>>(16)?.0,
        reserved: row.get(17)?,
    })
}
