//! Reserve, call and settle, again and again while that may help.

use std::time::{Duration, Instant};

use super::charge::charge_for_failure;
use super::ledger::{self, Charge};
use super::reserve::{Granted, Order};
use super::setbacks::Unanswered;
use super::{Gateway, GatewayError, Money, Purchase};
use crate::providers::ProviderError;

const FIRST_BACK_OFF: Duration = Duration::from_millis(500);
/// A provider that asks for a longer wait is paused instead, which frees the run's place.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// Each attempt with an unknown outcome may be paid for, so few are risked.
const MOST_UNKNOWN: u32 = 2;

/// How many times a request is sent at most.
#[derive(Clone, Copy)]
pub(super) enum Patience {
    Full = 4,
    /// For a caller that has something to fall back on.
    Short = 2,
}

pub(super) struct Bought<T> {
    pub value: T,
    pub cost: Money,
    pub estimated: bool,
    pub granted: Granted,
}

impl Gateway {
    pub(super) async fn buy<T, Call>(
        &self,
        order: &Order<'_>,
        patience: Patience,
        call: impl Fn(Granted) -> Call,
    ) -> Result<Bought<T>, GatewayError>
    where
        Call: Future<Output = Result<(T, Charge), ProviderError>>,
    {
        // A recording holds only what went to the model providers.
        if self.0.providers.is_replaying() && order.kind != Purchase::Search {
            return self.replay(order, patience, call).await;
        }
        let mut unanswered = Vec::new();
        let bought = self.persist(order, patience, call, &mut unanswered).await;
        if matches!(bought, Err(GatewayError::Waiting { .. })) && !unanswered.is_empty() {
            self.0
                .store
                .write(|db| ledger::put_down_to_outage(db, &unanswered))?;
        }
        bought
    }

    /// `unanswered` gets the ledger rows of the attempts that an outage may have swallowed.
    async fn persist<T, Call>(
        &self,
        order: &Order<'_>,
        patience: Patience,
        call: impl Fn(Granted) -> Call,
        unanswered: &mut Vec<i64>,
    ) -> Result<Bought<T>, GatewayError>
    where
        Call: Future<Output = Result<(T, Charge), ProviderError>>,
    {
        let (mut attempts, mut unknown) = (0, 0);
        loop {
            self.check_pause(order.model)?;
            let is_in_doubt = unknown > 0 || self.is_in_outage(order.model)?;
            let is_probed = is_in_doubt && self.needs_probe(order)?;
            if is_probed {
                self.probe(order.payer, order.model, order.kind).await?;
            }
            let (granted, error) = match self.attempt(order, &call).await? {
                Ok(bought) => {
                    self.end_pause(order.model)?;
                    return Ok(bought);
                }
                Err(failed) => failed,
            };
            attempts += 1;
            unknown += u32::from(error.maybe_billed);
            // A provider that has just answered is not down, so then the run bears the loss.
            if error.maybe_billed && !is_probed {
                unanswered.push(granted.id);
            }
            let is_unaffordable =
                error.maybe_billed && self.left_for_run(order.payer)? < granted.amount;
            let wait = error.retry_after.unwrap_or_else(|| back_off(attempts));
            if !error.retryable
                || attempts >= patience as u32
                || unknown >= MOST_UNKNOWN
                || is_unaffordable
                || wait > LONGEST_WAIT
            {
                let fails_alone = || self.0.store.read(|db| ledger::fails_alone(db, granted.id));
                let is_its_own_fault =
                    error.is_outage() && ((is_probed && is_unaffordable) || fails_alone()?);
                return Err(if is_its_own_fault {
                    error.into()
                } else {
                    self.give_up(order.model, error)
                });
            }
            tracing::warn!(model = %order.model, %error, ?wait, "trying again");
            self.0
                .setbacks
                .of(&order.payer.run, |run| run.time_lost += wait);
            tokio::time::sleep(wait).await;
        }
    }

    /// Sends the request once. The inner error is the provider's, and has been booked.
    pub(super) async fn attempt<T, Call>(
        &self,
        order: &Order<'_>,
        call: impl Fn(Granted) -> Call,
    ) -> Result<Result<Bought<T>, (Granted, ProviderError)>, GatewayError>
    where
        Call: Future<Output = Result<(T, Charge), ProviderError>>,
    {
        let reservation = self.reserve(order).await?;
        let (granted, sent) = (reservation.granted, Instant::now());
        let (setbacks, run) = (&self.0.setbacks, &order.payer.run);
        setbacks.of(run, |run| {
            run.unanswered = Some(Unanswered {
                model: order.model.clone(),
                kind: order.kind,
                granted,
            })
        });
        let outcome = call(granted).await;
        setbacks.take_unanswered(run);
        Ok(match outcome {
            Ok((value, charge)) => {
                let cost = reservation.settle(&charge)?;
                Ok(Bought {
                    value,
                    cost,
                    estimated: charge.basis.is_estimate(cost),
                    granted,
                })
            }
            Err(error) => {
                setbacks.of(run, |run| run.time_lost += sent.elapsed());
                let tariff = self.tariff(order.model, order.kind);
                reservation.settle(&charge_for_failure(&tariff, granted.at, order.tier, &error))?;
                Err((granted, error))
            }
        })
    }

    /// A recording is free, so nothing is checked or booked. It holds the failed attempts too.
    async fn replay<T, Call>(
        &self,
        order: &Order<'_>,
        patience: Patience,
        call: impl Fn(Granted) -> Call,
    ) -> Result<Bought<T>, GatewayError>
    where
        Call: Future<Output = Result<(T, Charge), ProviderError>>,
    {
        let granted = Granted {
            id: 0,
            at: self.now(),
            amount: Money::ZERO,
            output: order.need.wanted,
            shrunk_by: None,
        };
        let mut attempts = 1;
        loop {
            match call(granted).await {
                Ok((value, _)) => {
                    return Ok(Bought {
                        value,
                        cost: Money::ZERO,
                        estimated: false,
                        granted,
                    });
                }
                Err(error) if error.retryable && attempts < patience as u32 => attempts += 1,
                Err(error) => return Err(error.into()),
            }
        }
    }
}

/// Doubles each time. The jitter keeps parallel runs from returning together.
fn back_off(failures: u32) -> Duration {
    (FIRST_BACK_OFF * (1 << (failures - 1))).mul_f64(0.5 + fastrand::f64() / 2.0)
}
