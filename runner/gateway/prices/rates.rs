//! The prices that apply to one request, and the arithmetic on them.

use serde::Serialize;

use crate::gateway::{Money, Purchase};
use crate::providers::{Tier, Usage};

const MILLION: u64 = 1_000_000;

/// Dollars per million tokens, but for the last four.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Rates {
    pub input: Money,
    pub(crate) input_audio: Money,
    pub(crate) cache_read: Money,
    pub(crate) cache_write: Money,
    pub(crate) cache_write_long: Money,
    pub(crate) output: Money,
    pub(crate) reasoning: Money,
    /// Where a picture's tokens have a price of their own.
    pub(crate) output_image: Money,
    /// Per million.
    pub(crate) characters: Money,
    pub(crate) audio_hour: Money,
    pub(crate) request: Money,
    pub(crate) search: Money,
}

impl Rates {
    pub(super) fn per_token(input: Money, output: Money) -> Self {
        Self {
            input,
            input_audio: input,
            cache_read: input,
            cache_write: input,
            cache_write_long: input,
            output,
            reasoning: output,
            ..Self::default()
        }
    }

    /// For a model with no known price: what a flagship costs, which is more than most, yet
    /// little enough for a long first request to fit the default run cap.
    pub(super) fn guess(kind: Purchase) -> Self {
        let cents = Money::from_cents;
        match kind {
            Purchase::Chat => Self::per_token(cents(500), cents(3_000)),
            Purchase::Embedding => Self::per_token(cents(50), Money::ZERO),
            Purchase::Transcription => Self {
                audio_hour: cents(100),
                ..Self::default()
            },
            Purchase::Speech => Self {
                characters: cents(20_000),
                ..Self::default()
            },
            Purchase::Picture => Self {
                request: cents(20),
                ..Self::default()
            },
            Purchase::Search => Self {
                request: cents(2),
                ..Self::default()
            },
        }
    }

    /// For a tier with no listed price. OpenAI, Anthropic and Gemini all halve batch and flex.
    pub(super) fn on_tier(self, tier: Tier) -> Self {
        if !matches!(tier, Tier::Batch | Tier::Flex) {
            return self;
        }
        let half = |rate: Money| rate.scaled(1, 2);
        Self {
            input: half(self.input),
            input_audio: half(self.input_audio),
            cache_read: half(self.cache_read),
            cache_write: half(self.cache_write),
            cache_write_long: half(self.cache_write_long),
            output: half(self.output),
            reasoning: half(self.reasoning),
            ..self
        }
    }

    /// One request's cost, rounded up to a billionth of a dollar.
    pub fn cost(&self, usage: &Usage) -> Money {
        let audio = usage.input_audio.min(usage.input);
        let long = usage.cache_write_long.min(usage.cache_write);
        let reasoning = usage.reasoning.min(usage.output);
        let parts = [
            (self.input, usage.input - audio),
            (self.input_audio, audio),
            (self.cache_read, usage.cache_read),
            (self.cache_write, usage.cache_write - long),
            (self.cache_write_long, long),
            (self.output, usage.output - reasoning),
            (self.reasoning, reasoning),
        ];
        let total: u128 = parts
            .iter()
            .map(|(rate, tokens)| u128::from(rate.nanos()) * u128::from(*tokens))
            .sum();
        let nanos = total
            .div_ceil(MILLION.into())
            .try_into()
            .unwrap_or(u64::MAX);
        Money::from_nanos(nanos) + self.request + self.search.scaled(usage.searches, 1)
    }

    pub(crate) fn cost_of_audio(&self, seconds: f64) -> Money {
        self.audio_hour.scaled(seconds.ceil() as u64, 3_600)
    }

    /// The most that a prompt can cost: all of it may be written to a cache.
    pub(crate) fn dearest_prompt(&self, tokens: u64) -> Money {
        self.input.max(self.cache_write).scaled(tokens, MILLION) + self.request
    }

    /// Per million output tokens, whether they turn out to be thinking or text.
    pub(crate) fn dearest_output(&self) -> Money {
        self.output.max(self.reasoning)
    }
}
