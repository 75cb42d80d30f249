//! Finding out whether a provider is back, without paying much for each time that it is not.
//!
//! A request that gets no answer keeps its reservation, since it may have been billed. Once that
//! has cost a share of the day's cap, a provider in doubt must first answer the smallest request
//! there is.

use std::time::Duration;

use super::attempts::Bought;
use super::clip::Clip;
use super::reserve::{Granted, Order};
use super::{Gateway, GatewayError, Payer, Purchase, ledger};
use crate::providers::{ErrorKind, ModelRef, ProviderError, Purpose, Request, Tier};
use crate::store::StoreError;

/// Whole requests are risked until a month's unanswered ones hold this part of the day's cap.
const SHARE_AT_RISK: u64 = 4;
/// The lowest output limit that every provider takes.
const PROBE_OUTPUT: u32 = 16;
/// A request that a run gives up on sooner says nothing about its provider.
const TELLING_SILENCE: Duration = Duration::from_secs(60);
/// Long enough for a local server to load its model.
const PROBE_TIMEOUT: Duration = Duration::from_secs(120);

impl Gateway {
    /// For a run whose time ran out. If it was waiting for a provider that is down, and not merely
    /// slow, this fails with the wait, and the run should go on afterwards.
    pub async fn explain_silence(&self, payer: &Payer) -> Result<(), GatewayError> {
        let Some(asked) = self.0.setbacks.take_unanswered(&payer.run) else {
            return Ok(());
        };
        let silence = asked.granted.at.duration_until(self.now()).unsigned_abs();
        if silence < TELLING_SILENCE || asked.kind == Purchase::Search {
            return Ok(());
        }
        let probe = self.probe(payer, &asked.model, asked.kind);
        let probed = tokio::time::timeout(PROBE_TIMEOUT, probe).await;
        let probed = probed.unwrap_or_else(|_| {
            let message = format!("no response for {} s", (silence + PROBE_TIMEOUT).as_secs());
            let error = ProviderError::new(&asked.model.provider, ErrorKind::Timeout, message);
            Err(self.give_up(&asked.model, error))
        });
        match probed {
            Err(waiting @ GatewayError::Waiting { .. }) if self.is_in_outage(&asked.model)? => {
                self.0
                    .store
                    .write(|db| ledger::put_down_to_outage(db, &[asked.granted.id]))?;
                Err(waiting)
            }
            _ => Ok(()),
        }
    }

    /// Whether losing this request too would be more than an outage may cost.
    pub(super) fn needs_probe(&self, order: &Order) -> Result<bool, StoreError> {
        let stake = order.need.cost(order.need.wanted);
        if stake.is_zero() || order.kind == Purchase::Search {
            return Ok(false);
        }
        let month = self.today()?.first_of_month();
        let in_doubt = self
            .0
            .store
            .read(|db| ledger::in_doubt(db, &order.model.provider, month))?;
        Ok(in_doubt + stake > self.0.budget.day.scaled(1, SHARE_AT_RISK))
    }

    /// Fails with the wait if the provider is still down. A refusal is an answer like any other.
    pub(super) async fn probe(
        &self,
        payer: &Payer,
        model: &ModelRef,
        kind: Purchase,
    ) -> Result<(), GatewayError> {
        let failure = match kind {
            Purchase::Chat => {
                let request = Request::plain("Say OK.", PROBE_OUTPUT);
                let order = Order {
                    sent: None,
                    ..self.chat_order(payer, model, &request, Tier::Standard)?
                };
                let call = |granted| self.send_chat(model, &request, granted);
                self.book_probe(self.attempt(&order, call).await?)?
            }
            Purchase::Embedding => {
                let texts = ["OK".to_owned()];
                let order = self.embedding_order(payer, model, &texts);
                let call = |granted| self.send_embedding(model, &texts, Purpose::Query, granted);
                self.book_probe(self.attempt(&order, call).await?)?
            }
            Purchase::Transcription => {
                let clip = Clip::new("silence.wav", silent_wav().into());
                let order = self.transcription_order(payer, model, &clip);
                let call = |granted| self.send_recording(model, &clip, granted);
                self.book_probe(self.attempt(&order, call).await?)?
            }
            // Each has one price, so none is cheaper than the one that is wanted.
            Purchase::Search | Purchase::Picture => None,
            // Each request is a small part of the work already.
            Purchase::Speech => None,
        };
        match failure.filter(ProviderError::is_outage) {
            Some(error) => Err(self.give_up(model, error)),
            None => Ok(()),
        }
    }

    fn book_probe<T>(
        &self,
        attempt: Result<Bought<T>, (Granted, ProviderError)>,
    ) -> Result<Option<ProviderError>, StoreError> {
        let (granted, failure) = match attempt {
            Ok(bought) => (bought.granted, None),
            Err((granted, error)) => (granted, Some(error)),
        };
        self.0
            .store
            .write(|db| ledger::put_down_to_outage(db, &[granted.id]))?;
        Ok(failure)
    }
}

/// A quarter of a second, as 16-bit mono at 16 kHz.
fn silent_wav() -> Vec<u8> {
    const BYTES: u32 = 8_000;
    let (pcm_mono, frame_and_bits) = (0x0001_0001, 0x0010_0002);
    let format = [16, pcm_mono, 16_000, 32_000, frame_and_bits].map(u32::to_le_bytes);
    let parts: [&[u8]; 7] = [
        b"RIFF",
        &(BYTES + 36).to_le_bytes(),
        b"WAVEfmt ",
        format.as_flattened(),
        b"data",
        &BYTES.to_le_bytes(),
        &[0; BYTES as usize],
    ];
    parts.concat()
}
