//! What the owner should know about spending now. None of its wording changes with time alone.

use jiff::civil::Date;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use super::calendar::{next_midnight, next_month};
use super::{Gateway, Money, OpenBatch, Pause, Purchase, QuotaLeft, batch, ledger, month};
use crate::providers::{ErrorKind, ModelRef};
use crate::store::StoreError;

pub(crate) const WARN_AT_PERCENT: u64 = 80;
/// A model that has not been used for this many days is no longer mentioned.
const IN_USE_DAYS: i64 = 7;

/// Budgets, pauses, quotas and batches as they stand, for `Status.md`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SpendingState {
    pub(crate) budget: BudgetLeft,
    pub(crate) pauses: Vec<Pause>,
    pub quotas: Vec<QuotaLeft>,
    /// Models in use that have no known price.
    pub(crate) unpriced: Vec<(ModelRef, Purchase)>,
    pub batches: Vec<OpenBatch>,
}

/// Where the day's and the month's caps stand.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct BudgetLeft {
    pub day: CapUse,
    pub(crate) month: CapUse,
}

/// How much of one cap is used, and when it starts afresh.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct CapUse {
    pub(crate) cap: Money,
    pub(crate) spent: Money,
    /// The cap less what is spent and what batches hold.
    pub left: Money,
    pub(crate) resets: Timestamp,
}

/// Something to tell the owner, with the next step if there is one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Notice {
    pub message: String,
    pub fix: Option<String>,
}

impl CapUse {
    pub(crate) fn is_near(&self) -> bool {
        self.spent.percent_of(self.cap) >= WARN_AT_PERCENT
    }
}

impl Gateway {
    pub fn budget_left(&self, now: Timestamp) -> Result<BudgetLeft, StoreError> {
        let zone = &self.0.calendar.zone;
        self.0.store.read(|db| {
            let today = self.0.calendar.today(db, now)?;
            let cap_use = |cap: Money, first, last, resets| {
                let load = ledger::period_load(db, first, last)?;
                Ok::<_, rusqlite::Error>(CapUse {
                    cap,
                    spent: load.spent,
                    left: cap - load.spent - load.batched,
                    resets,
                })
            };
            Ok(BudgetLeft {
                day: cap_use(self.0.budget.day, today, today, next_midnight(now, zone))?,
                month: cap_use(
                    self.0.budget.month,
                    today.first_of_month(),
                    today.last_of_month(),
                    next_month(now, zone),
                )?,
            })
        })
    }

    /// Only reads.
    pub fn standing(&self, now: Timestamp) -> Result<SpendingState, StoreError> {
        let since = self
            .0
            .calendar
            .zone
            .to_datetime(now)
            .date()
            .saturating_sub(IN_USE_DAYS.days());
        let in_use = self
            .0
            .store
            .read(|db| month::models_used(db, since, Date::MAX))?;
        // A pattern stands in for the models that it matches, so that an unused quota shows too.
        let configured = self.0.quotas.0.keys().map(|pattern| pattern.as_model());
        let mut quotas = Vec::<QuotaLeft>::new();
        for model in configured.chain(in_use.iter().map(|(model, ..)| model)) {
            let is_new = self
                .quota(model)
                .is_some_and(|quota| quotas.iter().all(|seen| seen.name != quota.name));
            if is_new {
                quotas.extend(self.quota_left(model, now)?);
            }
        }

        Ok(SpendingState {
            budget: self.budget_left(now)?,
            pauses: self.pauses(now)?,
            quotas,
            unpriced: self.still_unpriced(in_use),
            batches: self.0.store.read(batch::open_batches)?,
        })
    }
}

impl SpendingState {
    /// What stops work.
    pub fn problems(&self) -> Vec<Notice> {
        let paused = self
            .pauses
            .iter()
            .filter(|pause| !is_allowance(pause))
            .map(|pause| Notice {
                message: format!(
                    "the provider `{}` is paused{}. {}",
                    pause.provider,
                    (pause.model.as_ref())
                        .map_or_else(String::new, |model| format!(" for `{model}`")),
                    pause.why
                ),
                fix: Some(
                    "It is tried again by itself; `vaultrun doctor` tests it at once.".into(),
                ),
            });
        let troubled = self.batches.iter().filter_map(|batch| {
            let message = format!(
                "a batch for `{}` cannot be checked. {}",
                batch.model,
                batch.trouble.as_ref()?
            );
            Some(Notice { message, fix: None })
        });
        paused.chain(troubled).collect()
    }

    /// What is worth knowing while work goes on, or waits only for a reset.
    pub fn warnings(&self) -> Vec<Notice> {
        let caps = [
            (self.budget.day, "daily", "day"),
            (self.budget.month, "monthly", "month"),
        ];
        let near = caps.into_iter().filter(|(cap, ..)| cap.is_near()).map(|(cap, name, key)| Notice {
            message: format!("over {WARN_AT_PERCENT}% of the {name} budget of {} is spent", cap.cap),
            fix: Some(format!("At the cap, jobs wait for the next {key}. To allow more, raise `budget.{key}` in the config.")),
        });
        let limited = self
            .pauses
            .iter()
            .filter(|pause| is_allowance(pause))
            .map(|pause| Notice {
                message: format!(
                    "requests wait for a quota or rate limit to reset. {}",
                    pause.why
                ),
                fix: None,
            });
        let unpriced = self
            .unpriced
            .iter()
            .map(|(model, kind)| unpriced_notice(model, *kind));
        near.chain(limited).chain(unpriced).collect()
    }
}

fn is_allowance(pause: &Pause) -> bool {
    matches!(pause.kind, ErrorKind::Quota | ErrorKind::RateLimit)
}

pub(crate) fn unpriced_notice(model: &ModelRef, kind: Purchase) -> Notice {
    let (example, unit) = match kind {
        Purchase::Chat => ("{input: 1.00, output: 4.00}", "million tokens"),
        Purchase::Embedding => ("{input: 0.02}", "million tokens"),
        Purchase::Transcription => ("{audio-hour: 0.36}", "hour"),
        Purchase::Speech => ("{characters: 15}", "million characters"),
        Purchase::Picture => ("{request: 0.04}", "picture"),
        Purchase::Search => ("{request: 0.01}", "search"),
    };
    Notice {
        message: format!("`{model}` has no known price, so its cost is an estimate at a high rate"),
        fix: Some(format!(
            "Under `prices` in the config, add `{model}: {example}` with its dollars per {unit}, or 0 if it is free."
        )),
    }
}
