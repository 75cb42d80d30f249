//! Submits the queue and collects results, in one process at a time.

use std::collections::HashMap;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::queue::{self, Batch, QueuedOutcome};
use crate::gateway::calendar::after;
use crate::gateway::charge::charge_for_failure;
use crate::gateway::{Gateway, Purchase, ledger};
use crate::providers::{
    BatchSearch, BatchStatus, Concession, ErrorKind, ModelRef, ProviderError, Reply, Tier,
};
use crate::store::StoreError;

/// The runs of a batch all come back together, and one poll serves them.
const POLL_EVERY: Duration = Duration::from_secs(20);
/// A submission that was cut off may still be on its way into the provider's list.
const LISTED_WITHIN: Duration = Duration::from_secs(5 * 60);
/// Every provider has ended a batch by then.
const LOST_AFTER: Duration = Duration::from_secs(72 * 60 * 60);
const KEEP_OUTCOMES: SignedDuration = SignedDuration::from_hours(30 * 24);

/// When each batch was last asked about.
#[derive(Default)]
pub(crate) struct Polls(tokio::sync::Mutex<HashMap<String, Timestamp>>);

impl Gateway {
    /// Submits what runs have queued, and settles the batches that have ended. With no batch
    /// open it makes no request and writes nothing.
    pub async fn advance_batches(&self) -> Result<(), StoreError> {
        self.exchange(true).await
    }

    pub(super) async fn exchange(&self, submit: bool) -> Result<(), StoreError> {
        let store = &self.0.store;
        if self.0.providers.is_replaying() || !store.read(queue::has_work)? {
            return Ok(());
        }
        let mut polled = self.0.polls.0.lock().await;
        let Some(_only_process) = store.try_lock("batches")? else {
            return Ok(());
        };
        let now = self.now();
        polled.retain(|_, at| (*at..after(*at, POLL_EVERY)).contains(&now));
        for batch in store.read(queue::batches)? {
            if !polled.contains_key(&batch.label) {
                polled.insert(batch.label.clone(), now);
                self.follow(&batch).await?;
            }
        }
        if submit {
            for model in store.read(queue::queued_models)? {
                self.submit_queue(&model).await?;
            }
        }
        Ok(())
    }

    async fn submit_queue(&self, model: &ModelRef) -> Result<(), StoreError> {
        let store = &self.0.store;
        loop {
            let label = format!("vaultrun-{}-{:08x}", store.id(), fastrand::u32(..));
            let limit = self.0.providers.batch_queue_limit(model);
            let Some(batch) =
                store.write_durably(|db| queue::form_batch(db, label, model, limit, self.now()))?
            else {
                return Ok(());
            };
            let requests = store.read(|db| queue::requests(db, &batch))?;
            match self
                .0
                .providers
                .submit_batch(model, &batch.label, &requests)
                .await
            {
                Ok(remote) => {
                    store.write_durably(|db| queue::set_remote(db, &batch.label, &remote))?;
                    self.end_pause(model)?;
                }
                Err(error) if error.maybe_billed => self.note_trouble(&batch, Some(error))?,
                Err(error) => self.end(&batch, Vec::new(), &error)?,
            }
        }
    }

    async fn follow(&self, batch: &Batch) -> Result<(), StoreError> {
        let providers = &self.0.providers;
        let remote = match &batch.remote {
            Some(remote) => remote.clone(),
            None => {
                let ids: Vec<String> = batch.rows.iter().map(|row| batch.entry_id(*row)).collect();
                match providers
                    .find_batch(&batch.model, &batch.label, &ids, batch.sent)
                    .await
                {
                    Ok(BatchSearch::Found(remote)) => {
                        self.0
                            .store
                            .write(|db| queue::set_remote(db, &batch.label, &remote))?;
                        remote
                    }
                    Ok(BatchSearch::Absent) if self.now() >= after(batch.sent, LISTED_WITHIN) => {
                        return self.0.store.write(|db| queue::dissolve(db, &batch.label));
                    }
                    Ok(_) => return self.wait_or_write_off(batch, None),
                    Err(error) => return self.wait_or_write_off(batch, Some(error)),
                }
            }
        };
        match providers.poll_batch(&batch.model, &remote).await {
            Ok(BatchStatus::Running) => self.note_trouble(batch, None),
            Ok(BatchStatus::Ended {
                results,
                problem,
                leftovers,
            }) => {
                let why =
                    problem.unwrap_or_else(|| "the batch ended before it ran this request".into());
                self.end(
                    batch,
                    results,
                    &ProviderError::new(&batch.model.provider, ErrorKind::Rejected, why),
                )?;
                providers.delete_batch(&batch.model, leftovers).await;
                Ok(())
            }
            Ok(BatchStatus::QueueFull { limit, leftovers }) => {
                self.wait_for_room(batch, limit)?;
                providers.delete_batch(&batch.model, leftovers).await;
                Ok(())
            }
            Err(error) => self.wait_or_write_off(batch, Some(error)),
        }
    }

    /// Its entries go back to the queue, and out again in batches that fit, one at a time.
    fn wait_for_room(&self, batch: &Batch, limit: Option<u64>) -> Result<(), StoreError> {
        let learnt = limit.map(Concession::QueuedTokens);
        self.0
            .providers
            .remember(&batch.model, Vec::from_iter(learnt));
        if let ([row], Some(limit)) = (batch.rows.as_slice(), limit)
            && self.0.store.read(|db| queue::tokens(db, *row))? > limit
        {
            let why = "the request is too large for the account's batches";
            let error = ProviderError::new(&batch.model.provider, ErrorKind::NoBatches, why);
            return self.end(batch, Vec::new(), &error);
        }
        self.0
            .store
            .write_durably(|db| queue::dissolve(db, &batch.label))
    }

    fn wait_or_write_off(
        &self,
        batch: &Batch,
        error: Option<ProviderError>,
    ) -> Result<(), StoreError> {
        // After a long stop, an outage says nothing about whether the results are still there.
        if self.now() < after(batch.sent, LOST_AFTER)
            || error.as_ref().is_some_and(|error| error.retryable)
        {
            return self.note_trouble(batch, error);
        }
        let why = "its batch could not be found for three days, and is counted as billed";
        let lost = ProviderError::new(&batch.model.provider, ErrorKind::Rejected, why);
        self.end(
            batch,
            Vec::new(),
            &ProviderError {
                maybe_billed: true,
                ..lost
            },
        )
    }

    fn note_trouble(&self, batch: &Batch, error: Option<ProviderError>) -> Result<(), StoreError> {
        self.0
            .store
            .write(|db| queue::set_trouble(db, &batch.label, error.map(|error| error.to_string())))
    }

    /// Settles every entry. Those without a result fail with `otherwise`.
    fn end(
        &self,
        batch: &Batch,
        results: Vec<(String, Result<Reply, ProviderError>)>,
        otherwise: &ProviderError,
    ) -> Result<(), StoreError> {
        let mut results: HashMap<_, _> = results.into_iter().collect();
        let tariff = self.tariff(&batch.model, Purchase::Chat);
        let got_through = |row: &&i64| matches!(results.get(&batch.entry_id(**row)), Some(Ok(_)));
        let conceded = self.0.store.read(|db| {
            let rows = batch.rows.iter().filter(got_through);
            rows.map(|row| queue::conceded(db, *row))
                .collect::<Result<Vec<_>, _>>()
        })?;
        self.0.providers.remember(&batch.model, conceded.concat());
        // Durably, since the provider is told to delete its copy next.
        self.0.store.write_durably(|db| {
            for &row in &batch.rows {
                let outcome = match results
                    .remove(&batch.entry_id(row))
                    .unwrap_or_else(|| Err(otherwise.clone()))
                {
                    Ok(reply) => {
                        let charge = self.charge_for_reply(&batch.model, &reply, batch.sent);
                        let cost = ledger::close(db, row, &charge)?;
                        QueuedOutcome::Replied {
                            reply: Box::new(reply),
                            cost,
                            estimated: charge.basis.is_estimate(cost),
                        }
                    }
                    Err(error) => {
                        ledger::close(
                            db,
                            row,
                            &charge_for_failure(&tariff, batch.sent, Tier::Batch, &error),
                        )?;
                        QueuedOutcome::Failed {
                            kind: error.kind,
                            message: error.message,
                            status: error.status,
                        }
                    }
                };
                queue::set_outcome(db, row, &outcome)?;
            }
            queue::forget_outcomes(
                db,
                batch
                    .sent
                    .checked_sub(KEEP_OUTCOMES)
                    .unwrap_or(Timestamp::MIN),
            )?;
            queue::dissolve(db, &batch.label)
        })
    }
}
