//! Half-price batches. A run leaves its request in a queue and parks; the queue is submitted as
//! one batch for each model; the run comes back for its reply.
//!
//! A run has at most one entry, so a restart cannot queue its request twice. A batch's label is on
//! the disk before it is submitted, so one whose id was lost is looked for, not sent again.

mod exchange;
mod queue;

use std::time::Duration;

use jiff::Timestamp;
use serde::Serialize;

pub(super) use exchange::Polls;
pub(crate) use queue::RECORD_COLUMNS;
pub(super) use queue::{forget_delivered, open_batches};

use self::queue::{QueuedOutcome, QueuedRequest};
use super::bound::Fingerprint;
use super::calendar::after;
use super::chat::{limited, passed_over};
use super::ledger::{self, Charge};
use super::{Answer, Gateway, GatewayError, Payer, Wait};
use crate::providers::{Concession, ErrorKind, ModelRef, ProviderError, Request, Tier, interpret};
use crate::store::StoreError;

/// A parked run looks again after a quarter of the time it has waited, within these bounds.
const SOONEST_LOOK: Duration = Duration::from_secs(30);
const LATEST_LOOK: Duration = Duration::from_secs(15 * 60);

/// A batch whose results are still to come, as the owner is told of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct OpenBatch {
    pub(crate) model: ModelRef,
    pub requests: u64,
    pub(crate) sent: Timestamp,
    /// Why its last submission or poll failed.
    pub(crate) trouble: Option<String>,
}

impl Gateway {
    /// As [`Gateway::chat`], but fails with [`Wait::Batch`] until the reply is in. A model whose
    /// provider has no batch API is asked at once.
    pub async fn chat_in_batch(
        &self,
        payer: &Payer,
        models: &[ModelRef],
        request: &Request,
    ) -> Result<Answer, GatewayError> {
        if self.0.providers.is_replaying() {
            return self.chat(payer, models, request).await;
        }
        let asked = Fingerprint::of(request).digest;
        let (mut failure, mut untried) = (GatewayError::NoModel, models);
        // A reply that was handed out is handed out again if the run crashed before saving it.
        if let Some(entry) = self
            .latest_entry(payer)
            .await?
            .filter(|entry| entry.delivered.is_none_or(|to| to == asked))
        {
            match entry.outcome {
                None => return Err(self.still_waiting(&entry.model, entry.queued)),
                Some(QueuedOutcome::Replied {
                    reply,
                    cost,
                    estimated,
                }) => {
                    self.0
                        .store
                        .write(|db| queue::mark_delivered(db, &payer.run, &asked))?;
                    return Ok(Answer {
                        reply: interpret(*reply, request),
                        model: entry.model,
                        cost,
                        estimated,
                        shrunk_by: entry.shrunk_by,
                    });
                }
                Some(QueuedOutcome::Failed {
                    kind,
                    message,
                    status,
                }) => {
                    let error = ProviderError {
                        status,
                        ..ProviderError::new(&entry.model.provider, kind, message)
                    };
                    match self
                        .after_failure(payer, &entry.model, request, error)
                        .await
                    {
                        Err(
                            error @ GatewayError::Waiting {
                                cause: Wait::Batch, ..
                            },
                        ) => {
                            return Err(error);
                        }
                        Err(error) => failure = passed_over(&entry.model, failure, error)?,
                        answer => return answer,
                    }
                    let place = models.iter().position(|model| *model == entry.model);
                    untried = &models[place.map_or(0, |place| place + 1)..];
                }
            }
        }
        for model in untried {
            let error = if self.0.providers.supports_batch(model) {
                match self.enqueue(payer, model, request).await {
                    Ok(()) => return Err(self.still_waiting(model, self.now())),
                    Err(error) => error,
                }
            } else {
                match self.chat_with(payer, model, request).await {
                    Err(error) => error,
                    answer => return answer,
                }
            };
            failure = passed_over(model, failure, error)?;
        }
        Err(failure)
    }

    /// Whether the run has a request in a batch. Asking for it in any other way would pay twice.
    pub(crate) fn awaits_batch(&self, run: &str) -> Result<bool, StoreError> {
        let entry = self.0.store.read(|db| queue::entry(db, run))?;
        Ok(entry.is_some_and(|entry| entry.delivered.is_none()))
    }

    /// For a run that has ended: a request of its that is still queued is never sent.
    pub fn withdraw_from_batch(&self, run: &str) -> Result<(), StoreError> {
        self.0.store.write(|db| match queue::take(db, run)? {
            Some((row, _)) => ledger::close(db, row, &Charge::refused()).map(drop),
            None => Ok(()),
        })
    }

    /// Tries the same model in another way, if the entry's failure suggests one.
    async fn after_failure(
        &self,
        payer: &Payer,
        model: &ModelRef,
        request: &Request,
        error: ProviderError,
    ) -> Result<Answer, GatewayError> {
        let taken = self.0.store.write(|db| queue::take(db, &payer.run))?;
        let sent = taken.and_then(|(_, sent)| sent);
        match sent.and_then(|sent| self.0.providers.mended_entry(model, sent, &error)) {
            Some(mended) => {
                self.enqueue(payer, model, &mended).await?;
                Err(self.still_waiting(model, self.now()))
            }
            None if error.kind == ErrorKind::NoBatches
                || matches!(error.status, Some(404 | 405 | 501)) =>
            {
                let answer = self.chat_with(payer, model, request).await?;
                // Where batches have a known limit, it was only this request that did not fit.
                if self.0.providers.batch_queue_limit(model).is_none() {
                    self.0
                        .providers
                        .remember(model, vec![Concession::NoBatches]);
                }
                Ok(answer)
            }
            None => Err(self.give_up(model, error)),
        }
    }

    /// The run's entry, after asking the provider if it has no outcome yet.
    async fn latest_entry(&self, payer: &Payer) -> Result<Option<QueuedRequest>, GatewayError> {
        let read = || self.0.store.read(|db| queue::entry(db, &payer.run));
        match read()? {
            Some(entry) if entry.outcome.is_none() => {
                self.exchange(!entry.submitted).await?;
                Ok(read()?)
            }
            entry => Ok(entry),
        }
    }

    async fn enqueue(
        &self,
        payer: &Payer,
        model: &ModelRef,
        request: &Request,
    ) -> Result<(), GatewayError> {
        self.check_pause(model)?;
        let reservation = self
            .reserve(&self.chat_order(payer, model, request, Tier::Batch)?)
            .await?;
        let granted = reservation.granted;
        let entry = (self.0.providers).batch_entry(model, limited(request, granted).into_owned());
        Ok(reservation.hold_for_batch(|db| queue::add(db, &payer.run, model, granted, &entry))?)
    }

    fn still_waiting(&self, model: &ModelRef, queued: Timestamp) -> GatewayError {
        let now = self.now();
        let wait = (queued.duration_until(now).unsigned_abs() / 4).clamp(SOONEST_LOOK, LATEST_LOOK);
        let why = format!("the request is in a batch for {model}, which may take up to a day");
        GatewayError::Waiting {
            cause: Wait::Batch,
            until: after(now, wait),
            why,
        }
    }
}
