//! Sets a request's worst case aside, in one transaction with the check of caps and quotas.

use std::time::Duration;

use jiff::Timestamp;
use rusqlite::Connection;

use super::bound::Fingerprint;
use super::calendar::spoken;
use super::caps::{CapLimit, Fit, WorstCase, fit};
use super::ledger::{self, Charge, Opening};
use super::quotas::{Quota, QuotaFit};
use super::refusal::held_by_batches;
use super::{Cap, Gateway, GatewayError, Money, Payer, Purchase, Wait, spender};
use crate::providers::{ModelRef, Tier};
use crate::store::StoreError;

/// How often a request that waits for others to settle looks again, at first and at last.
const FIRST_LOOK: Duration = Duration::from_millis(5);
const SLOWEST_LOOK: Duration = Duration::from_millis(500);

/// One request that is about to be made.
pub(super) struct Order<'a> {
    pub payer: &'a Payer,
    pub model: &'a ModelRef,
    pub kind: Purchase,
    pub tier: Tier,
    pub need: WorstCase,
    /// How many requests it counts as against a quota.
    pub requests: u32,
    /// The most that the prompt can count against a quota.
    pub prompt_tokens: u64,
    pub sent: Option<Fingerprint>,
}

/// Money set aside for one request. Dropping it keeps all of it as spent.
#[must_use]
pub struct Reservation {
    pub(super) gateway: Gateway,
    pub(super) model: ModelRef,
    pub(super) granted: Granted,
    open: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Granted {
    pub id: i64,
    pub at: Timestamp,
    pub amount: Money,
    pub output: u64,
    pub shrunk_by: Option<Cap>,
}

enum Admission {
    Granted(Granted),
    Crowded,
    TooSoon(Duration),
    Refused(GatewayError),
}

impl Gateway {
    pub(super) async fn reserve(&self, order: &Order<'_>) -> Result<Reservation, GatewayError> {
        let store = &self.0.store;
        let spender = self.0.spender.number(store)?;
        // A batch has limits of its own.
        let quota = match order.tier {
            Tier::Batch => None,
            _ => self.live_quota(order.model).await?,
        };
        let mut pause = FIRST_LOOK;
        loop {
            match store.write(|db| self.admit(db, order, quota.as_ref(), spender))? {
                Admission::Granted(granted) => {
                    return Ok(Reservation {
                        gateway: self.clone(),
                        model: order.model.clone(),
                        granted,
                        open: true,
                    });
                }
                Admission::Refused(error) => return Err(error),
                Admission::TooSoon(wait) => tokio::time::sleep(wait).await,
                Admission::Crowded => {
                    spender::close_abandoned(store)?;
                    tokio::time::sleep(pause).await;
                    pause = (pause * 2).min(SLOWEST_LOOK);
                }
            }
        }
    }

    fn admit(
        &self,
        db: &Connection,
        order: &Order,
        quota: Option<&Quota>,
        spender: u32,
    ) -> rusqlite::Result<Admission> {
        let now = self.now();
        let day = self.0.calendar.book(db, now)?;
        let budget = self.0.budget;
        let limits = [
            CapLimit {
                cap: Cap::Run,
                amount: self.run_cap(order.payer),
                load: ledger::run_load(db, &order.payer.run)?,
            },
            CapLimit {
                cap: Cap::Month,
                amount: budget.month,
                load: ledger::period_load(db, day.first_of_month(), day.last_of_month())?,
            },
            CapLimit {
                cap: Cap::Day,
                amount: budget.day,
                load: ledger::period_load(db, day, day)?,
            },
        ];
        let (output, shrunk_by) = match fit(&order.need, &limits) {
            Fit::Fits { output, shrunk_by } => (output, shrunk_by),
            Fit::Crowded => return Ok(Admission::Crowded),
            Fit::Over(limit) => return Ok(Admission::Refused(self.over(&limit, &order.need, now))),
            Fit::HeldByBatches(limit) => {
                return Ok(Admission::Refused(held_by_batches(&limit, now)));
            }
        };
        let tokens = order.prompt_tokens.saturating_add(output);
        match quota
            .map(|quota| quota.fit(db, order.requests, tokens, now))
            .transpose()?
        {
            None | Some(QuotaFit::Fits) => {}
            Some(QuotaFit::Crowded) => return Ok(Admission::Crowded),
            Some(QuotaFit::TooSoon(wait)) => return Ok(Admission::TooSoon(wait)),
            Some(QuotaFit::Spent { until, what }) => {
                let why = format!(
                    "{what}. It resets at {}",
                    spoken(until, &self.0.calendar.zone)
                );
                return Ok(Admission::Refused(GatewayError::Waiting {
                    cause: Wait::Quota,
                    until,
                    why,
                }));
            }
        }
        let amount = order.need.cost(output);
        let opening = Opening {
            at: now,
            day,
            payer: order.payer,
            model: order.model,
            kind: order.kind,
            tier: order.tier,
            amount,
            spender,
            quota: quota.map(|quota| quota.name.as_str()),
            requests: order.requests,
            tokens,
            sent: order.sent.as_ref(),
        };
        let id = ledger::open(db, &opening)?;
        Ok(Admission::Granted(Granted {
            id,
            at: now,
            amount,
            output,
            shrunk_by,
        }))
    }

    /// What the run may still spend. An outage takes nothing from it.
    pub fn left_for_run(&self, payer: &Payer) -> Result<Money, StoreError> {
        let load = self.0.store.read(|db| ledger::run_load(db, &payer.run))?;
        Ok(self.run_cap(payer) - load.spent - load.in_flight)
    }

    /// A note can narrow the config's cap, never widen it.
    pub(super) fn run_cap(&self, payer: &Payer) -> Money {
        payer.cap.min(self.0.budget.run)
    }
}

impl Reservation {
    /// The most that the request may cost.
    pub fn amount(&self) -> Money {
        self.granted.amount
    }

    pub(super) fn settle(mut self, charge: &Charge) -> Result<Money, StoreError> {
        let cost = self
            .gateway
            .0
            .store
            .write(|db| ledger::close(db, self.granted.id, charge))?;
        self.open = false;
        if cost > self.granted.amount {
            tracing::warn!(model = %self.model, %cost, reserved = %self.granted.amount, "a request cost more than its worst case");
        }
        Ok(cost)
    }

    /// Leaves the row to whatever `record` stores, in the same transaction.
    pub(super) fn hold_for_batch(
        mut self,
        record: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Result<(), StoreError> {
        self.gateway
            .0
            .store
            .write(|db| ledger::hold_for_batch(db, self.granted.id).and_then(|()| record(db)))?;
        self.open = false;
        Ok(())
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let close =
            |db: &rusqlite::Transaction| ledger::close(db, self.granted.id, &Charge::unknown());
        if self.open
            && let Err(error) = self.gateway.0.store.write(close)
        {
            tracing::warn!(%error, "an interrupted request stays reserved");
        }
    }
}
