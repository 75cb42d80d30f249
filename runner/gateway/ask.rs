//! One question whose answer has a given shape.

use serde_json::Value;

use super::chat::passed_over;
use super::{Answer, Gateway, GatewayError, Payer};
use crate::providers::{Concession, Effort, ModelRef, Reasoning, Request, Stop, one_line};

/// A reply that fits the schema asked for, and the model that gave it.
#[derive(Clone, Debug, PartialEq)]
pub struct StructuredAnswer {
    /// In exactly the schema's shape.
    pub value: Value,
    pub(crate) model: ModelRef,
}

/// Why a question got no answer of the wanted shape.
#[derive(Debug, thiserror::Error)]
pub enum AskError {
    #[error(transparent)]
    Gateway(#[from] GatewayError),
    #[error("{model} gave no usable answer, though it was asked twice ({why}); try another model")]
    Unusable { model: ModelRef, why: String },
    #[error("{model} refused ({why}); reword the job, or use another model")]
    Refused { model: ModelRef, why: String },
}

impl Gateway {
    /// The answer that `request.schema` describes. A model whose reply does not fit is told why and
    /// asked once more, and then the next one is. Only the first request goes into a batch, since a
    /// run that comes back for its reply cannot tell how many went before.
    pub async fn ask(
        &self,
        payer: &Payer,
        models: &[ModelRef],
        request: &Request,
        batch: bool,
    ) -> Result<StructuredAnswer, AskError> {
        let is_batched = batch || self.awaits_batch(&payer.run).map_err(GatewayError::from)?;
        let mut answer = match is_batched {
            true => self.chat_in_batch(payer, models, request).await?,
            false => self.chat(payer, models, request).await?,
        };
        let mut untried = models;
        loop {
            let place = untried.iter().position(|model| *model == answer.model);
            untried = &untried[place.map_or(0, |place| place + 1)..];
            let failure = match self.insist(payer, request, answer).await {
                Err(failure) if !untried.is_empty() => failure,
                outcome => return outcome,
            };
            answer = match (self.chat(payer, untried, request).await, failure) {
                (Ok(answer), _) => answer,
                (Err(later), AskError::Gateway(first)) => {
                    let hopeful = passed_over(&untried[0], first, later);
                    return Err(hopeful.unwrap_or_else(GatewayError::from).into());
                }
                (Err(later), _) => return Err(later.into()),
            };
        }
    }

    async fn insist(
        &self,
        payer: &Payer,
        request: &Request,
        first: Answer,
    ) -> Result<StructuredAnswer, AskError> {
        let mut again = request.clone();
        let was_cut_off = first.reply.stop == Stop::Truncated;
        let (model, why) = match value_of(first) {
            Err(AskError::Unusable { model, why }) => (model, why),
            outcome => return outcome,
        };
        if was_cut_off {
            again.max_output = again.max_output.saturating_mul(2);
            again.reasoning = (again.reasoning).map(|asked| asked.min(Reasoning::At(Effort::Low)));
        }
        (self.0.providers).remember(&model, vec![Concession::SchemaInPromptToo]);
        again.tell(&format!(
            "Your last reply could not be used: {why}. Try again."
        ));
        value_of(self.chat_with(payer, &model, &again).await?)
    }
}

fn value_of(Answer { reply, model, .. }: Answer) -> Result<StructuredAnswer, AskError> {
    let why = match (reply.stop, serde_json::from_str(&reply.text)) {
        (Stop::Finished, Ok(value)) => return Ok(StructuredAnswer { value, model }),
        (Stop::Refused(why), _) => {
            let why = one_line(&why, 200);
            return Err(AskError::Refused { model, why });
        }
        (Stop::Garbled(why), _) => why,
        (Stop::Truncated, _) => "it reached the output limit".into(),
        _ => "it held no JSON object".into(),
    };
    Err(AskError::Unusable { model, why })
}
