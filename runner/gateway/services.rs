//! What is paid for besides model turns: embeddings, transcripts, searches, and whole sessions
//! of a program that makes its own requests.

use super::attempts::Patience;
use super::bound::{TYPICAL_BYTES, likely_image_tokens};
use super::caps::WorstCase;
use super::charge::{charge, charge_for_failure, priced};
use super::clip::Clip;
use super::ledger::Charge;
use super::reserve::{Granted, Order};
use super::{Answer, Estimate, Gateway, GatewayError, Money, Payer, Purchase, Reservation};
use crate::providers::cli::{self, SessionEnd, SessionTerms};
use crate::providers::{
    Endpoint, ModelRef, Payload, ProviderError, Purpose, Reply, Request, Stop, Tier, Usage, Vendor,
    interpret,
};
use crate::store::StoreError;

/// The markers that a tokenizer puts around each text, and the words that name its purpose.
const TOKENS_AROUND_TEXT: u64 = 16;
/// 16 kbit/s, the least at which recorders store speech. It bounds a length that cannot be read.
const LEAST_AUDIO_BYTES_A_SECOND: u64 = 2_000;
/// Gemini's count, the highest among the providers that transcribe.
const AUDIO_TOKENS_A_SECOND: u64 = 32;
const TRANSCRIPT_TOKENS_A_SECOND: u64 = 8;
/// The instruction that goes with a recording.
const TRANSCRIPT_PREAMBLE: u64 = 64;

impl Gateway {
    /// One vector for each text, in as many requests as the provider needs.
    pub async fn embed(
        &self,
        payer: &Payer,
        model: &ModelRef,
        texts: &[String],
        purpose: Purpose,
    ) -> Result<Vec<Vec<f32>>, GatewayError> {
        let patience = if purpose == Purpose::Query {
            Patience::Short
        } else {
            Patience::Full
        };
        let mut vectors = Vec::with_capacity(texts.len());
        let burst = (self.quota(model).and_then(|quota| quota.burst()))
            .filter(|_| self.counts_each_text(model))
            .map_or(usize::MAX, |burst| burst as usize);
        for texts in texts.chunks(burst.min(self.0.providers.texts_per_embedding_request(model))) {
            let order = self.embedding_order(payer, model, texts);
            let call = |granted| self.send_embedding(model, texts, purpose, granted);
            vectors.extend(self.buy(&order, patience, call).await?.value);
        }
        Ok(vectors)
    }

    pub(super) fn embedding_order<'a>(
        &self,
        payer: &'a Payer,
        model: &'a ModelRef,
        texts: &[String],
    ) -> Order<'a> {
        let tokens = texts
            .iter()
            .map(|text| text.len() as u64 + TOKENS_AROUND_TEXT)
            .sum();
        let worst = self
            .tariff(model, Purchase::Embedding)
            .rates(self.now(), Tier::Standard, tokens)
            .dearest_prompt(tokens);
        let need = WorstCase::exactly(worst);
        Order {
            requests: if self.counts_each_text(model) {
                texts.len() as u32
            } else {
                1
            },
            ..order(payer, model, Purchase::Embedding, need, tokens)
        }
    }

    fn counts_each_text(&self, model: &ModelRef) -> bool {
        (self.endpoint(&model.provider)).is_some_and(|endpoint| endpoint.vendor == Vendor::Gemini)
    }

    pub(super) async fn send_embedding(
        &self,
        model: &ModelRef,
        texts: &[String],
        purpose: Purpose,
        granted: Granted,
    ) -> Result<(Vec<Vec<f32>>, Charge), ProviderError> {
        let made = self.0.providers.embed(model, texts, purpose).await?;
        let tariff = self.tariff(model, Purchase::Embedding);
        let billed = charge(
            &tariff,
            granted.at,
            Tier::Standard,
            made.usage,
            made.reported_cost,
        );
        Ok((made.vectors, billed))
    }

    pub(crate) fn estimate_embedding(&self, model: &ModelRef, bytes: u64) -> Estimate {
        self.estimate_of(model, Purchase::Embedding, bytes, 0)
    }

    /// If it has to wait, so should its run: see [`Gateway::take_postponement`].
    pub async fn transcribe(
        &self,
        payer: &Payer,
        model: &ModelRef,
        file_name: &str,
        audio: impl Into<Payload>,
    ) -> Result<String, GatewayError> {
        let clip = Clip::new(file_name, audio.into());
        let order = self.transcription_order(payer, model, &clip);
        let call = |granted| self.send_recording(model, &clip, granted);
        let bought = self.buy(&order, Patience::Full, call).await;
        Ok(self.postponing(payer, bought)?.value)
    }

    /// A request that a tool makes about a picture. Its run waits with it, as for a transcript.
    pub(crate) async fn look(
        &self,
        payer: &Payer,
        model: &ModelRef,
        request: &Request,
    ) -> Result<Answer, GatewayError> {
        self.postponing(payer, self.chat_with(payer, model, request).await)
    }

    pub(crate) fn estimate_look(&self, model: &ModelRef, output_tokens: u64) -> Estimate {
        self.estimate(
            model,
            likely_image_tokens(model) * TYPICAL_BYTES,
            output_tokens,
        )
    }

    pub(super) fn postponing<T>(
        &self,
        payer: &Payer,
        bought: Result<T, GatewayError>,
    ) -> Result<T, GatewayError> {
        if let Err(GatewayError::Waiting { cause, until, why }) = &bought {
            let (cause, until, why) = (*cause, *until, why.clone());
            self.0.setbacks.of(&payer.run, |run| {
                run.postponement = Some(GatewayError::Waiting { cause, until, why })
            });
        }
        bought
    }

    pub(super) fn transcription_order<'a>(
        &self,
        payer: &'a Payer,
        model: &'a ModelRef,
        clip: &Clip,
    ) -> Order<'a> {
        let by_size = || clip.audio.size.div_ceil(LEAST_AUDIO_BYTES_A_SECOND);
        let seconds = clip
            .seconds
            .map_or_else(by_size, |seconds| seconds.ceil() as u64 + 1);
        let heard = seconds * AUDIO_TOKENS_A_SECOND + TRANSCRIPT_PREAMBLE;
        let most = Usage {
            input: heard,
            input_audio: heard,
            output: seconds * TRANSCRIPT_TOKENS_A_SECOND,
            ..Usage::default()
        };
        let rates =
            self.tariff(model, Purchase::Transcription)
                .rates(self.now(), Tier::Standard, heard);
        let worst = if rates.audio_hour.is_zero() {
            rates.cost(&most)
        } else {
            rates.cost_of_audio(seconds as f64)
        };
        order(
            payer,
            model,
            Purchase::Transcription,
            WorstCase::exactly(worst),
            heard,
        )
    }

    pub(super) async fn send_recording(
        &self,
        model: &ModelRef,
        clip: &Clip<'_>,
        granted: Granted,
    ) -> Result<(String, Charge), ProviderError> {
        let made = self
            .0
            .providers
            .transcribe(model, clip.name, clip.audio.clone())
            .await?;
        // Groq and most local servers do not say how long the recording was.
        let seconds = made.seconds.or(clip.seconds);
        let tariff = &self.tariff(model, Purchase::Transcription);
        let rates = tariff.rates(granted.at, Tier::Standard, 0);
        let by_time = !rates.audio_hour.is_zero();
        let counted = made.usage.filter(|_| !by_time);
        let billed = match seconds {
            Some(seconds) if by_time && made.reported_cost.is_none() => {
                priced(tariff, rates.cost_of_audio(seconds))
            }
            _ => charge(
                tariff,
                granted.at,
                Tier::Standard,
                counted,
                made.reported_cost,
            ),
        };
        let charge = Charge {
            audio_seconds: seconds.unwrap_or_default().ceil() as u64,
            usage: made.usage,
            ..billed
        };
        Ok((made.text, charge))
    }

    /// One web search of at most `credits`. `call` gives its result and the credits that it used.
    pub async fn search<T, Call>(
        &self,
        payer: &Payer,
        service: &ModelRef,
        credits: u64,
        call: impl Fn() -> Call,
    ) -> Result<T, GatewayError>
    where
        Call: Future<Output = Result<(T, u64), ProviderError>>,
    {
        let tariff = &self.tariff(service, Purchase::Search);
        let price = tariff.rates(self.now(), Tier::Standard, 0).request;
        let charged = |_| {
            let searching = call();
            async move {
                let (found, credits) = searching.await?;
                Ok((
                    found,
                    Charge {
                        credits,
                        ..priced(tariff, price.scaled(credits, 1))
                    },
                ))
            }
        };
        let order = order(
            payer,
            service,
            Purchase::Search,
            WorstCase::exactly(price.scaled(credits, 1)),
            0,
        );
        Ok(self.buy(&order, Patience::Short, charged).await?.value)
    }

    /// A request with no tools, as a session of a CLI back end.
    pub(super) async fn chat_in_session(
        &self,
        payer: &Payer,
        model: &ModelRef,
        endpoint: &Endpoint,
        request: &Request,
    ) -> Result<Answer, GatewayError> {
        let reservation = self.reserve_session(payer, model).await?;
        let terms = SessionTerms {
            turns: 2,
            budget: reservation.amount().dollars(),
            timeout: endpoint.timeout,
            reasoning: request.reasoning,
            relay: None,
        };
        let report = match self.0.providers.start_session(model, request, &terms).await {
            Ok((mut session, _)) => session.report().await,
            Err(error) => return Err(reservation.fail_session(error)),
        };
        let (text, stop) = match report.ending {
            Some(SessionEnd::Error { message, status }) => {
                return Err(reservation.fail_session(ProviderError {
                    usage: report.usage.map(Box::new),
                    ..cli::failure(endpoint, &message, status)
                }));
            }
            Some(SessionEnd::Answer(text)) => (text, Stop::Finished),
            _ => (String::new(), Stop::Truncated),
        };
        let reply = Reply {
            text,
            stop,
            usage: report.usage,
            ..Reply::default()
        };
        Ok(Answer {
            reply: interpret(reply, request),
            model: model.clone(),
            cost: reservation.settle_session(report.usage, report.cost)?,
            estimated: false,
            shrunk_by: None,
        })
    }

    /// Reserves all that the run may still spend, or nothing if the model's price is zero.
    pub async fn reserve_session(
        &self,
        payer: &Payer,
        model: &ModelRef,
    ) -> Result<Reservation, GatewayError> {
        self.check_pause(model)?;
        let rates = self
            .tariff(model, Purchase::Chat)
            .rates(self.now(), Tier::Standard, 0);
        let need = match (rates.dearest_prompt(1) + rates.dearest_output()).is_zero() {
            true => WorstCase::default(),
            false => WorstCase::up_to(self.run_cap(payer)),
        };
        self.reserve(&order(payer, model, Purchase::Chat, need, 0))
            .await
    }
}

impl Reservation {
    /// Closes a session that failed, and pauses its provider if the failure is the provider's.
    pub(crate) fn fail_session(self, error: ProviderError) -> GatewayError {
        let (gateway, model) = (self.gateway.clone(), self.model.clone());
        let charge = charge_for_failure(
            &gateway.tariff(&model, Purchase::Chat),
            self.granted.at,
            Tier::Standard,
            &error,
        );
        self.settle(&charge)
            .map_or_else(GatewayError::from, |_| gateway.give_up(&model, error))
    }

    /// Closes a session with the totals that its program gave, and returns the cost.
    pub fn settle_session(
        self,
        usage: Option<Usage>,
        reported_cost: Option<f64>,
    ) -> Result<Money, StoreError> {
        let tariff = self.gateway.tariff(&self.model, Purchase::Chat);
        self.gateway.end_pause(&self.model)?;
        // The program reports a list price even when a subscription pays.
        let reported_cost = if self.amount().is_zero() {
            Some(0.0)
        } else {
            reported_cost
        };
        let charge = charge(
            &tariff,
            self.granted.at,
            Tier::Standard,
            usage,
            reported_cost,
        );
        self.settle(&charge)
    }
}

pub(super) fn order<'a>(
    payer: &'a Payer,
    model: &'a ModelRef,
    kind: Purchase,
    need: WorstCase,
    prompt_tokens: u64,
) -> Order<'a> {
    Order {
        payer,
        model,
        kind,
        tier: Tier::Standard,
        need,
        requests: 1,
        prompt_tokens,
        sent: None,
    }
}
