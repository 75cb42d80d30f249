//! Reserve, call and settle, again and again while that may help.

use std::time::Duration;

use super::charge::charge_for_failure;
use super::ledger::{self, Charge};
use super::reserve::{Granted, Order};
use super::{Gateway, GatewayError, Kind, Money};
use crate::providers::{ErrorKind, ProviderError};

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
        if self.0.providers.is_replaying() && order.kind != Kind::Search {
            return self.replay(order, patience, call).await;
        }
        let (mut attempts, mut unknown) = (0, 0);
        loop {
            self.check_pause(order.model)?;
            let reservation = self.reserve(order).await?;
            let granted = reservation.granted;
            let error = match call(granted).await {
                Ok((value, charge)) => {
                    let cost = reservation.settle(&charge)?;
                    self.end_pause(order.model)?;
                    let estimated = charge.basis.is_estimate(cost);
                    return Ok(Bought {
                        value,
                        cost,
                        estimated,
                        granted,
                    });
                }
                Err(error) => error,
            };
            let tariff = self.tariff(order.model, order.kind);
            reservation.settle(&charge_for_failure(&tariff, granted.at, order.tier, &error))?;
            attempts += 1;
            unknown += u32::from(error.maybe_billed);
            let wait = error.retry_after.unwrap_or_else(|| back_off(attempts));
            if !error.retryable
                || attempts >= patience as u32
                || unknown >= MOST_UNKNOWN
                || wait > LONGEST_WAIT
            {
                let breaks_server = matches!(error.kind, ErrorKind::Outage | ErrorKind::Timeout)
                    && self
                        .0
                        .store
                        .read(|db| ledger::fails_alone(db, granted.id))?;
                return Err(if breaks_server {
                    error.into()
                } else {
                    self.give_up(order.model, error)
                });
            }
            tracing::warn!(model = %order.model, %error, ?wait, "trying again");
            tokio::time::sleep(wait).await;
        }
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
