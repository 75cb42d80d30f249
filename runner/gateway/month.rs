//! A month's costs, from the ledger's daily sums: the time taken does not grow with its rows.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use jiff::ToSpan;
use jiff::civil::Date;
use rusqlite::Connection;
use serde::Serialize;

use super::ledger::{self, Day, Named};
use super::{Budget, Gateway, Money, Purchase};
use crate::providers::ModelRef;
use crate::store::StoreError;

const HEAT_MAP_DAYS: usize = 30;
/// A week takes in the weekly jobs, and forgets a backlog that was worked off long ago.
const FORECAST_DAYS: usize = 7;

/// The figures of one month's cost report.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct MonthCosts {
    /// `2027-01`
    pub(crate) month: String,
    pub total: Totals,
    /// Reserved for requests in flight or in a batch, and not in `total`.
    pub held: Money,
    pub(crate) budget: Budget,
    /// Absent once the month is over.
    pub(crate) today: Option<DayCost>,
    /// The month's total if it goes on as in the last seven days.
    pub(crate) forecast: Option<Money>,
    /// These four are dearest first.
    pub(crate) by_job: Vec<CostLine>,
    by_provider: Vec<CostLine>,
    pub(crate) by_model: Vec<CostLine>,
    pub by_kind: Vec<CostLine>,
    /// The days with requests, in order.
    pub(crate) by_day: Vec<CostLine>,
    /// Up to today or the month's end, in order, with no gaps.
    pub(crate) last_30_days: Vec<DayCost>,
    pub saved: Savings,
    /// Models used in the month that still have no known price.
    pub(crate) unpriced: Vec<(ModelRef, Purchase)>,
}

/// Cost and usage, summed over some requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Totals {
    pub cost: Money,
    /// The part of `cost` for models with no known price.
    pub(crate) guessed: Money,
    /// The part of `cost` that is the worst case of requests for which no count came back.
    pub(crate) unconfirmed: Money,
    pub runs: u64,
    pub(crate) requests: u64,
    pub(crate) input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub(crate) output: u64,
    pub(crate) reasoning: u64,
}

/// One row of a breakdown of the month, such as a job's or a model's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct CostLine {
    pub name: String,
    pub(crate) estimated: bool,
    /// Of the month's cost.
    pub(crate) percent: u64,
    #[serde(flatten)]
    pub(crate) totals: Totals,
}

/// What was spent on one day.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct DayCost {
    pub day: Date,
    pub cost: Money,
}

/// What each way of economising has saved in a month.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Savings {
    /// Net of what writing to caches cost extra.
    pub caching: Money,
    pub batching: Money,
    pub flex: Money,
    /// At each job's mean cost for a run.
    skipping: Money,
    skipped_runs: u64,
    pub(crate) total: Money,
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        self.cost += other.cost;
        self.guessed += other.guessed;
        self.unconfirmed += other.unconfirmed;
        self.runs += other.runs;
        self.requests += other.requests;
        self.input += other.input;
        self.cache_read += other.cache_read;
        self.cache_write += other.cache_write;
        self.output += other.output;
        self.reasoning += other.reasoning;
    }
}

impl Gateway {
    /// The day that the caps count now.
    pub fn today(&self) -> Result<Date, StoreError> {
        self.0
            .store
            .read(|db| self.0.calendar.today(db, self.now()))
    }

    /// The month that `day` is in.
    pub fn month(&self, day: Date) -> Result<MonthCosts, StoreError> {
        let (today, first, last) = (self.today()?, day.first_of_month(), day.last_of_month());
        let mut month = self.0.store.read(|db| {
            let mut month = breakdown(db, first, last)?;
            month.budget = self.0.budget;
            month.last_30_days = recent_days(db, today.clamp(first, last))?;
            if (first..=last).contains(&today) {
                let load = ledger::period_load(db, first, last)?;
                month.held = load.batched + load.in_flight;
                month.today = month.last_30_days.last().copied();
                month.forecast = Some(month.total.cost + rest_of_month(&month.last_30_days, today));
            }

            Ok(month)
        })?;
        if month.by_model.iter().any(|line| line.estimated) {
            month.unpriced =
                self.still_unpriced(self.0.store.read(|db| models_used(db, first, last))?);
        }
        Ok(month)
    }

    /// The first day and the cost of each of the latest months that had a request.
    pub(crate) fn latest_months(&self, count: u32) -> Result<Vec<(Date, Money)>, StoreError> {
        self.0.store.read(|db| {
            db.prepare_cached(
                "SELECT substr(day, 1, 8) || '01' AS month, sum(cost) FROM ledger_days
                 GROUP BY month ORDER BY month DESC LIMIT ?",
            )?
            .query_map([count], |row| Ok((row.get::<_, Day>(0)?.0, row.get(1)?)))?
            .collect()
        })
    }

    /// A model without a price is no concern while its provider reports each cost.
    pub(super) fn still_unpriced(
        &self,
        used: Vec<(ModelRef, Purchase, bool)>,
    ) -> Vec<(ModelRef, Purchase)> {
        let unpriced = used
            .into_iter()
            .filter(|(model, kind, estimated)| *estimated && self.tariff(model, *kind).is_guess());
        unpriced.map(|(model, kind, _)| (model, kind)).collect()
    }

    /// Counts runs that the job's schedule called for but that had nothing new to work on.
    pub fn record_skipped(&self, job: &str, runs: u64) -> Result<(), StoreError> {
        if runs == 0 {
            return Ok(());
        }
        let sql = "INSERT INTO skipped_runs VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET runs = runs + excluded.runs";
        let today = self.today()?;
        self.0
            .store
            .write(|db| db.execute(sql, (Day(today), job, runs)).map(drop))
    }
}

fn breakdown(db: &Connection, first: Date, last: Date) -> rusqlite::Result<MonthCosts> {
    let mut groups: [BTreeMap<String, Totals>; 5] = Default::default();
    let (mut total, mut saved, mut cache_premium) =
        (Totals::default(), Savings::default(), Money::ZERO);
    let mut statement = db.prepare_cached(
        "SELECT job, provider, provider || '/' || model, kind, day, cost, guessed, unconfirmed, runs, requests,
                input, cache_read, cache_write, output, reasoning, cache_saved, cache_premium, batch_saved, flex_saved
         FROM ledger_totals WHERE day BETWEEN ? AND ?",
    )?;
    let mut rows = statement.query((Day(first), Day(last)))?;
    while let Some(row) = rows.next()? {
        let totals = Totals {
            cost: row.get(5)?,
            guessed: row.get(6)?,
            unconfirmed: row.get(7)?,
            runs: row.get(8)?,
            requests: row.get(9)?,
            input: row.get(10)?,
            cache_read: row.get(11)?,
            cache_write: row.get(12)?,
            output: row.get(13)?,
            reasoning: row.get(14)?,
        };
        total += totals;
        for (column, group) in groups.iter_mut().enumerate() {
            *group.entry(row.get(column)?).or_default() += totals;
        }
        saved.caching += row.get(15)?;
        cache_premium += row.get(16)?;
        saved.batching += row.get(17)?;
        saved.flex += row.get(18)?;
    }
    saved.caching = saved.caching - cache_premium;
    for (job, runs) in skipped(db, first, last)? {
        saved.skipped_runs += runs;
        saved.skipping += groups[0]
            .get(&job)
            .map_or(Money::ZERO, |job| job.cost.scaled(runs, job.runs));
    }
    saved.total = saved.caching + saved.batching + saved.flex + saved.skipping;

    let [by_job, by_provider, by_model, by_kind, by_day] =
        groups.map(|group| lines(group, total.cost));
    let dearest_first = |mut lines: Vec<CostLine>| {
        lines.sort_by_key(|line| std::cmp::Reverse(line.totals.cost));
        lines
    };
    Ok(MonthCosts {
        month: first.strftime("%Y-%m").to_string(),
        total,
        by_job: dearest_first(by_job),
        by_provider: dearest_first(by_provider),
        by_model: dearest_first(by_model),
        by_kind: dearest_first(by_kind),
        by_day,
        saved,
        ..MonthCosts::default()
    })
}

fn lines(group: BTreeMap<String, Totals>, whole: Money) -> Vec<CostLine> {
    let line = |(name, totals): (String, Totals)| CostLine {
        name,
        estimated: !(totals.guessed + totals.unconfirmed).is_zero(),
        percent: totals.cost.percent_of(whole),
        totals,
    };
    group.into_iter().map(line).collect()
}

fn skipped(db: &Connection, first: Date, last: Date) -> rusqlite::Result<Vec<(String, u64)>> {
    db.prepare_cached(
        "SELECT job, sum(runs) FROM skipped_runs WHERE day BETWEEN ? AND ? GROUP BY job",
    )?
    .query_map((Day(first), Day(last)), |row| {
        Ok((row.get(0)?, row.get(1)?))
    })?
    .collect()
}

fn recent_days(db: &Connection, last: Date) -> rusqlite::Result<Vec<DayCost>> {
    let first = last.saturating_sub((HEAT_MAP_DAYS as i64 - 1).days());
    let spent: BTreeMap<Date, Money> = db
        .prepare_cached("SELECT day, cost FROM ledger_days WHERE day BETWEEN ? AND ?")?
        .query_map((Day(first), Day(last)), |row| {
            Ok((row.get::<_, Day>(0)?.0, row.get(1)?))
        })?
        .collect::<Result<_, _>>()?;
    let days = first.series(1.day()).take(HEAT_MAP_DAYS);
    Ok(days
        .map(|day| DayCost {
            day,
            cost: spent.get(&day).copied().unwrap_or_default(),
        })
        .collect())
}

/// Days before the first spending do not count, so that a new owner is not promised too little.
fn rest_of_month(recent: &[DayCost], today: Date) -> Money {
    let in_use = recent
        .iter()
        .skip_while(|day| day.cost.is_zero())
        .count()
        .min(FORECAST_DAYS);
    let spent: Money = recent.iter().rev().take(in_use).map(|day| day.cost).sum();
    spent.scaled(
        (today.days_in_month() - today.day()).unsigned_abs().into(),
        in_use as u64,
    )
}

/// Each model used on these days, with what it was used for and whether its cost is an estimate.
pub(super) fn models_used(
    db: &Connection,
    first: Date,
    last: Date,
) -> rusqlite::Result<Vec<(ModelRef, Purchase, bool)>> {
    db.prepare_cached(
        "SELECT provider, model, kind, sum(guessed + unconfirmed) > 0 FROM ledger_totals
         WHERE day BETWEEN ? AND ? GROUP BY 1, 2, 3",
    )?
    .query_map((Day(first), Day(last)), |row| {
        Ok((
            ModelRef {
                provider: row.get(0)?,
                model: row.get(1)?,
            },
            row.get::<_, Named<_>>(2)?.0,
            row.get(3)?,
        ))
    })?
    .collect()
}
