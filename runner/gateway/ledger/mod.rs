//! The record of every request: opened with its worst case, closed with what it cost.

mod columns;
mod entries;

use jiff::Timestamp;
use jiff::civil::Date;
use rusqlite::{Connection, OptionalExtension, named_params};

pub use columns::{CostBasis, Purchase};
pub(super) use columns::{Day, Named};
pub use entries::LedgerEntry;
pub(crate) use entries::Spent;

use super::bound::{Fingerprint, Measured};
use super::{Money, Payer};
use crate::providers::{ModelRef, Tier, Usage};
use crate::store::Millis;

pub(super) const MIGRATIONS: &[&str] = &[
    include_str!("schema.sql"),
    "ALTER TABLE ledger ADD outage INTEGER NOT NULL DEFAULT 0; -- counts against every cap but its run's
     CREATE INDEX ledger_refused ON ledger (at) WHERE basis = 'refused';",
    "ALTER TABLE ledger ADD quota_requests INTEGER NOT NULL DEFAULT 1;
     CREATE TABLE retirements (model TEXT PRIMARY KEY, asked INTEGER NOT NULL, day TEXT);",
];

/// No real request has more tokens; a server that claims so must not overflow the sums.
const MOST_TOKENS: u64 = 1 << 32;

pub(super) struct Opening<'a> {
    pub at: Timestamp,
    pub day: Date,
    pub payer: &'a Payer,
    pub model: &'a ModelRef,
    pub kind: Purchase,
    pub tier: Tier,
    pub amount: Money,
    pub spender: u32,
    pub quota: Option<&'a str>,
    pub requests: u32,
    pub tokens: u64,
    pub sent: Option<&'a Fingerprint>,
}

/// How a request ended.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Charge {
    pub basis: CostBasis,
    /// `None` keeps the reservation.
    pub cost: Option<Money>,
    pub tier: Option<Tier>,
    pub usage: Option<Usage>,
    pub audio_seconds: u64,
    pub credits: u64,
    pub cache_saved: Money,
    /// What writing to a cache cost beyond the plain price.
    pub cache_premium: Money,
    pub tier_saved: Money,
}

impl Charge {
    pub(super) fn unknown() -> Self {
        Self {
            basis: CostBasis::Unconfirmed,
            ..Self::default()
        }
    }

    pub(super) fn refused() -> Self {
        Self {
            basis: CostBasis::Refused,
            cost: Some(Money::ZERO),
            usage: Some(Usage::default()),
            ..Self::default()
        }
    }
}

/// What counts against one cap.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Load {
    pub spent: Money,
    pub batched: Money,
    pub in_flight: Money,
}

pub(super) fn open(db: &Connection, new: &Opening) -> rusqlite::Result<i64> {
    db.prepare_cached(
        "INSERT INTO ledger (at, day, run, job, provider, model, kind, tier, basis, cost, reserved,
                             spender, quota, quota_requests, quota_tokens, messages, digest)
         VALUES (:at, :day, :run, :job, :provider, :model, :kind, :tier, :basis, :amount, :amount,
                 :spender, :quota, :requests, :tokens, :messages, :digest)",
    )?
    .insert(named_params! {
        ":at": Millis(new.at),
        ":day": Day(new.day),
        ":run": new.payer.run,
        ":job": new.payer.job,
        ":provider": new.model.provider,
        ":model": new.model.model,
        ":kind": Named(new.kind),
        ":tier": Named(new.tier),
        ":basis": Named(CostBasis::Open),
        ":amount": new.amount,
        ":spender": new.spender,
        ":quota": new.quota,
        ":requests": new.requests,
        ":tokens": new.tokens.min(MOST_TOKENS),
        ":messages": new.sent.map(|sent| sent.messages),
        ":digest": new.sent.map(|sent| sent.digest),
    })
}

/// Keeps the reservation beyond the life of this process.
pub(super) fn hold_for_batch(db: &Connection, id: i64) -> rusqlite::Result<()> {
    db.execute("UPDATE ledger SET basis = 'batched' WHERE id = ?", [id])
        .map(drop)
}

/// Closes a row, once, and gives its cost.
pub(super) fn close(db: &Connection, id: i64, charge: &Charge) -> rusqlite::Result<Money> {
    let usage = charge.usage.unwrap_or_default();
    let bounded = |count: u64| count.min(MOST_TOKENS);
    let closed = db
        .prepare_cached(
            "UPDATE ledger SET basis = :basis, cost = coalesce(:cost, cost), tier = coalesce(:tier, tier),
                 input = :input, cache_read = :cache_read, cache_write = :cache_write,
                 output = :output, reasoning = :reasoning, audio_seconds = :audio_seconds,
                 credits = :credits, quota_tokens = coalesce(:tokens, quota_tokens)
             WHERE id = :id AND basis IN ('open', 'batched')",
        )?
        .execute(named_params! {
            ":id": id,
            ":basis": Named(charge.basis),
            ":cost": charge.cost,
            ":tier": charge.tier.map(Named),
            ":input": bounded(usage.input),
            ":cache_read": bounded(usage.cache_read),
            ":cache_write": bounded(usage.cache_write),
            ":output": bounded(usage.output),
            ":reasoning": bounded(usage.reasoning),
            ":audio_seconds": bounded(charge.audio_seconds),
            ":credits": bounded(charge.credits),
            ":tokens": charge.usage.map(|usage| bounded(usage.prompt().saturating_add(usage.output))),
        })?;
    if closed == 1 && charge.basis != CostBasis::Refused {
        add_to_totals(db, id, charge)?;
    }
    db.prepare_cached("SELECT cost FROM ledger WHERE id = ?")?
        .query_row([id], |row| row.get(0))
}

fn add_to_totals(db: &Connection, id: i64, charge: &Charge) -> rusqlite::Result<()> {
    db.prepare_cached(
        "INSERT INTO ledger_totals
         SELECT day, job, provider, model, kind,
                NOT EXISTS (SELECT 1 FROM ledger AS other WHERE other.run = this.run AND other.id <> this.id
                            AND other.basis NOT IN ('open', 'batched', 'refused')),
                1, cost, cost * (basis = 'guessed'), cost * (basis = 'unconfirmed'),
                input, cache_read, cache_write, output, reasoning,
                ?2, ?3, ?4 * (tier = 'batch'), ?4 * (tier = 'flex')
         FROM ledger AS this WHERE id = ?1
         ON CONFLICT DO UPDATE SET
             runs = runs + excluded.runs, requests = requests + 1, cost = cost + excluded.cost,
             guessed = guessed + excluded.guessed, unconfirmed = unconfirmed + excluded.unconfirmed,
             input = input + excluded.input, cache_read = cache_read + excluded.cache_read,
             cache_write = cache_write + excluded.cache_write, output = output + excluded.output,
             reasoning = reasoning + excluded.reasoning, cache_saved = cache_saved + excluded.cache_saved,
             cache_premium = cache_premium + excluded.cache_premium,
             batch_saved = batch_saved + excluded.batch_saved, flex_saved = flex_saved + excluded.flex_saved",
    )?
    .execute((id, charge.cache_saved, charge.cache_premium, charge.tier_saved))?;
    db.prepare_cached(
        "INSERT INTO ledger_days SELECT day, cost FROM ledger WHERE id = ?
         ON CONFLICT DO UPDATE SET cost = cost + excluded.cost",
    )?
    .execute([id])
    .map(drop)
}

/// The processes, by their lock, that have a request in flight or died with one.
pub(super) fn spenders(db: &Connection) -> rusqlite::Result<Vec<u32>> {
    db.prepare_cached(
        "SELECT DISTINCT spender FROM ledger WHERE basis IN ('open', 'batched') AND basis = 'open'",
    )?
    .query_map([], |row| row.get(0))?
    .collect()
}

/// Closes what a dead process left open. The provider may have billed it.
pub(super) fn abandon(db: &Connection, spender: u32) -> rusqlite::Result<()> {
    let open: Vec<i64> = db
        .prepare_cached("SELECT id FROM ledger WHERE basis IN ('open', 'batched') AND basis = 'open' AND spender = ?")?
        .query_map([spender], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    open.into_iter()
        .try_for_each(|id| close(db, id, &Charge::unknown()).map(drop))
}

/// Requests that were not served, and so are in no figure.
pub(super) fn forget_refused(db: &Connection, before: Timestamp) -> rusqlite::Result<()> {
    db.execute(
        "DELETE FROM ledger WHERE basis = 'refused' AND at < ?
         AND id NOT IN (SELECT ledger FROM batch_entries)",
        [Millis(before)],
    )
    .map(drop)
}

pub(super) fn run_load(db: &Connection, run: &str) -> rusqlite::Result<Load> {
    db.prepare_cached(
        "SELECT coalesce(sum(cost) FILTER (WHERE basis NOT IN ('open', 'batched')), 0),
                coalesce(sum(cost) FILTER (WHERE basis = 'batched'), 0),
                coalesce(sum(cost) FILTER (WHERE basis = 'open'), 0)
         FROM ledger WHERE run = ? AND NOT outage",
    )?
    .query_row([run], load)
}

/// Frees the runs of these requests from their cost, which still counts for the day and the month.
pub(super) fn put_down_to_outage(db: &Connection, ids: &[i64]) -> rusqlite::Result<()> {
    let mut update = db.prepare_cached("UPDATE ledger SET outage = 1 WHERE id = ?")?;
    ids.iter().try_for_each(|id| update.execute([id]).map(drop))
}

/// What the provider's requests hold that are in flight, or got no count back since that day.
pub(super) fn in_doubt(db: &Connection, provider: &str, since: Date) -> rusqlite::Result<Money> {
    db.prepare_cached(
        "SELECT (SELECT coalesce(sum(unconfirmed), 0) FROM ledger_totals WHERE day >= ?2 AND provider = ?1)
                + coalesce(sum(cost), 0)
         FROM ledger WHERE basis IN ('open', 'batched') AND basis = 'open' AND provider = ?1",
    )?
    .query_row((provider, Day(since)), |row| row.get(0))
}

/// What is held counts whenever it was reserved, since it may be billed today.
pub(super) fn period_load(db: &Connection, first: Date, last: Date) -> rusqlite::Result<Load> {
    db.prepare_cached(
        "SELECT (SELECT coalesce(sum(cost), 0) FROM ledger_days WHERE day BETWEEN ? AND ?),
                coalesce(sum(cost) FILTER (WHERE basis = 'batched'), 0),
                coalesce(sum(cost) FILTER (WHERE basis = 'open'), 0)
         FROM ledger WHERE basis IN ('open', 'batched')",
    )?
    .query_row((Day(first), Day(last)), load)
}

fn load(row: &rusqlite::Row) -> rusqlite::Result<Load> {
    Ok(Load {
        spent: row.get(0)?,
        batched: row.get(1)?,
        in_flight: row.get(2)?,
    })
}

/// The most that one request to this model was charged on that day, other than at its own price.
pub(super) fn dearest_surprise(
    db: &Connection,
    day: Date,
    model: &ModelRef,
) -> rusqlite::Result<Money> {
    db.prepare_cached(
        "SELECT coalesce(max(cost), 0) FROM ledger
         WHERE day = ? AND provider = ? AND model = ? AND basis IN ('reported', 'guessed')",
    )?
    .query_row((Day(day), &model.provider, &model.model), |row| row.get(0))
}

/// Whether this very request has failed eight times while its model lately served others. Then the
/// fault is the request's, and pausing the provider for it would hold up every job for good.
pub(super) fn fails_alone(db: &Connection, id: i64) -> rusqlite::Result<bool> {
    db.query_row(
        "WITH failed AS (
             SELECT same.id, provider, model FROM ledger AS this JOIN ledger AS same USING (run, provider, model, digest)
             WHERE this.id = ?)
         SELECT (SELECT count(*) FROM failed) >= 8 AND EXISTS (
             SELECT 1 FROM ledger WHERE id > (SELECT id FROM failed ORDER BY id DESC LIMIT 1 OFFSET 4) AND output > 0
             AND (provider, model) IN (SELECT provider, model FROM failed))",
        [id],
        |row| row.get(0),
    )
}

/// The run's latest request to this model that the provider counted.
pub(super) fn last_measured(
    db: &Connection,
    run: &str,
    model: &ModelRef,
) -> rusqlite::Result<Option<Measured>> {
    db.prepare_cached(
        "SELECT messages, digest, input + cache_read + cache_write AS prompt, output FROM ledger
         WHERE run = ? AND provider = ? AND model = ? AND digest IS NOT NULL AND prompt > 0
         ORDER BY id DESC LIMIT 1",
    )?
    .query_row((run, &model.provider, &model.model), |row| {
        Ok(Measured {
            sent: Fingerprint {
                messages: row.get(0)?,
                digest: row.get(1)?,
            },
            prompt: row.get(2)?,
            output: row.get(3)?,
        })
    })
    .optional()
}
