//! One model turn, along the owner's list of models.

use std::borrow::Cow;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::attempts::Patience;
use super::bound::{Fingerprint, PromptTokens, TYPICAL_BYTES};
use super::calendar::after;
use super::caps::WorstCase;
use super::ledger::Charge;
use super::reserve::{Granted, Order};
use super::warm::Warming;
use super::{Cap, Gateway, GatewayError, Money, Payer, Purchase, ledger};
use crate::providers::{ModelRef, ProviderError, Reply, Request, Stop, Tier, Usage};
use crate::store::StoreError;

/// A reply limited to fewer tokens is not worth its prompt.
const LEAST_OUTPUT: u64 = 256;
/// What a round of tool calls usually adds to the worst case of the next prompt.
const USUAL_RESULT_BYTES: u64 = 2_000;
/// The worst case, in tokens, of what goes before a job's own prompt.
const USUAL_OPENING: u64 = 1_000;
const USUAL_OPENING_WITH_TOOLS: u64 = 5_000;
/// Some prices change by the hour, and a request may end in the dearer one.
const LONGEST_REQUEST: Duration = Duration::from_secs(15 * 60);
/// No provider caches a shorter start: 512 tokens, at three bytes each.
const SHORTEST_CACHED_BYTES: u64 = 1_536;

/// A model's reply with what it cost.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub reply: Reply,
    /// The entry of the list that answered.
    pub model: ModelRef,
    /// Of the attempt that succeeded. [`Gateway::spent_by_run`] has the failed ones too.
    pub cost: Money,
    pub estimated: bool,
    /// The cap that lowered the output limit, which explains a truncated reply.
    pub shrunk_by: Option<Cap>,
}

/// A likely cost, not a bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Estimate {
    pub cost: Money,
    /// False when the model has no known price.
    pub priced: bool,
}

impl Gateway {
    pub async fn chat(
        &self,
        payer: &Payer,
        models: &[ModelRef],
        request: &Request,
    ) -> Result<Answer, GatewayError> {
        let mut failure = GatewayError::NoModel;
        for model in models {
            match self.chat_with(payer, model, request).await {
                Err(error) => failure = passed_over(model, failure, error)?,
                answer => return answer,
            }
        }
        Err(failure)
    }

    /// Whether the run can afford this request and, as far as can be told, one more. If not, this
    /// is the one to ask for the answer.
    pub fn has_room_after(
        &self,
        payer: &Payer,
        model: &ModelRef,
        request: &Request,
    ) -> Result<bool, StoreError> {
        let prompt = self.prompt_tokens(payer, model, request)?.likely();
        let this = Usage {
            input: prompt,
            output: LEAST_OUTPUT,
            ..Usage::default()
        };
        let this = self
            .tariff(model, Purchase::Chat)
            .rates(self.now(), Tier::Standard, prompt)
            .cost(&this);
        let next = self.worst_case(
            model,
            Tier::Standard,
            prompt + LEAST_OUTPUT + USUAL_RESULT_BYTES,
            LEAST_OUTPUT,
        );
        Ok(this + next.cost(LEAST_OUTPUT) <= self.left_for_run(payer)?)
    }

    /// About the smallest cap under which a job with a prompt of `bytes` can start.
    pub(crate) fn least_first_request(
        &self,
        model: &ModelRef,
        with_tools: bool,
        bytes: usize,
    ) -> Money {
        let prompt = bytes as u64
            + if with_tools {
                USUAL_OPENING_WITH_TOOLS
            } else {
                USUAL_OPENING
            };
        self.worst_case(model, Tier::Standard, prompt, LEAST_OUTPUT)
            .cost(LEAST_OUTPUT)
    }

    pub(crate) fn estimate(
        &self,
        model: &ModelRef,
        input_bytes: u64,
        output_tokens: u64,
    ) -> Estimate {
        self.estimate_of(model, Purchase::Chat, input_bytes, output_tokens)
    }

    pub(super) fn estimate_of(
        &self,
        model: &ModelRef,
        kind: Purchase,
        input_bytes: u64,
        output: u64,
    ) -> Estimate {
        let tariff = self.tariff(model, kind);
        let usage = Usage {
            input: input_bytes.div_ceil(TYPICAL_BYTES),
            output,
            ..Usage::default()
        };
        // The bytes may be those of many requests, so no long-prompt price applies.
        Estimate {
            cost: tariff.rates(self.now(), Tier::Standard, 0).cost(&usage),
            priced: !tariff.is_guess(),
        }
    }

    pub(super) async fn chat_with(
        &self,
        payer: &Payer,
        model: &ModelRef,
        request: &Request,
    ) -> Result<Answer, GatewayError> {
        let endpoint = self.endpoint(&model.provider);
        if let Some(endpoint) = endpoint.filter(|endpoint| endpoint.api.is_cli()) {
            return self.chat_in_session(payer, model, &endpoint, request).await;
        }
        let warming = self.wait_for_cache(model, request).await;
        // Flex is reserved at the standard price, at which a provider may still serve it.
        let order = self.chat_order(payer, model, request, Tier::Standard)?;
        let call = |granted| self.send_chat(model, request, granted);
        let bought = self.buy(&order, Patience::Full, call).await?;
        if let Some(warming) = warming {
            warming.done();
        }
        let cut_by = bought
            .granted
            .shrunk_by
            .filter(|_| bought.value.stop == Stop::Truncated);
        if let Some(waiting) = cut_by.and_then(|cap| self.wait_for_whole_reply(cap, &order.need)) {
            return Err(waiting);
        }
        Ok(Answer {
            reply: bought.value,
            model: model.clone(),
            cost: bought.cost,
            estimated: bought.estimated,
            shrunk_by: bought.granted.shrunk_by,
        })
    }

    pub(super) async fn send_chat(
        &self,
        model: &ModelRef,
        request: &Request,
        granted: Granted,
    ) -> Result<(Reply, Charge), ProviderError> {
        let reply = self
            .0
            .providers
            .chat(model, &limited(request, granted))
            .await?;
        let charge = self.charge_for_reply(model, &reply, granted.at);
        Ok((reply, charge))
    }

    pub(super) fn chat_order<'a>(
        &self,
        payer: &'a Payer,
        model: &'a ModelRef,
        request: &Request,
        tier: Tier,
    ) -> Result<Order<'a>, StoreError> {
        let prompt_tokens = self.prompt_tokens(payer, model, request)?.most();
        let mut need = self.worst_case(model, tier, prompt_tokens, request.max_output.into());
        // No cap refuses what is free, so a price of 0 holds only until the provider charges.
        if need.cost(need.wanted).is_zero() {
            let today = self.today()?;
            need.fixed = self
                .0
                .store
                .read(|db| ledger::dearest_surprise(db, today, model))?;
        }
        Ok(Order {
            payer,
            model,
            kind: Purchase::Chat,
            tier,
            need,
            requests: 1,
            prompt_tokens,
            sent: Some(Fingerprint::of(request)),
        })
    }

    fn prompt_tokens(
        &self,
        payer: &Payer,
        model: &ModelRef,
        request: &Request,
    ) -> Result<PromptTokens, StoreError> {
        let earlier = self
            .0
            .store
            .read(|db| ledger::last_measured(db, &payer.run, model))?;
        Ok(PromptTokens::of(request, model, earlier.as_ref()))
    }

    fn worst_case(&self, model: &ModelRef, tier: Tier, prompt: u64, output: u64) -> WorstCase {
        let (tariff, now) = (self.tariff(model, Purchase::Chat), self.now());
        let [start, end] =
            [now, after(now, LONGEST_REQUEST)].map(|at| tariff.rates(at, tier, prompt));
        WorstCase {
            fixed: start.dearest_prompt(prompt).max(end.dearest_prompt(prompt)),
            per_million: start.dearest_output().max(end.dearest_output()),
            wanted: output,
            least: output.min(LEAST_OUTPUT),
        }
    }

    async fn wait_for_cache(&self, model: &ModelRef, request: &Request) -> Option<Warming> {
        let prefix = request
            .cache_key
            .as_deref()
            .filter(|_| request.messages.len() == 1)?;
        let rates = self
            .tariff(model, Purchase::Chat)
            .rates(self.now(), Tier::Standard, 0);
        let pays = rates.cache_read < rates.input
            && request.size().text_bytes >= SHORTEST_CACHED_BYTES
            && self.endpoint(&model.provider)?.cache;
        if pays {
            self.0.warmth.take_turn(model, prefix).await
        } else {
            None
        }
    }
}

/// The failure to report if no later model answers. A broken store ends the search.
pub(super) fn passed_over(
    model: &ModelRef,
    so_far: GatewayError,
    error: GatewayError,
) -> Result<GatewayError, StoreError> {
    if let GatewayError::Store(error) = error {
        return Err(error);
    }
    tracing::info!(%model, %error, "no answer from this model");
    Ok(so_far.or_more_hopeful(error))
}

/// The request with the output limit that was reserved for.
pub(super) fn limited(request: &Request, granted: Granted) -> Cow<'_, Request> {
    match u32::try_from(granted.output) {
        Ok(max_output) if max_output < request.max_output => Cow::Owned(Request {
            max_output,
            ..request.clone()
        }),
        _ => Cow::Borrowed(request),
    }
}
