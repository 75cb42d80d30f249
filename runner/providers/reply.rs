//! What comes back from a provider, in terms that belong to none.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ModelRef, ToolCall, Turn};

/// One turn of a model, with what it used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The answer, without any thinking.
    pub text: String,
    /// Empty unless `stop` is `ToolCalls`: a call from a broken turn must not run.
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    /// `None` means unknown, never free.
    pub usage: Option<Usage>,
    /// Dollars, where the provider states its charge.
    pub reported_cost: Option<f64>,
    pub tier: Tier,
    /// The model that the provider says answered, often with a date added.
    pub served_by: Option<String>,
    /// The turn as the provider sent it, opaque reasoning state included.
    pub raw: Value,
}

impl Reply {
    pub fn into_turn(self, model: ModelRef) -> Turn {
        Turn {
            model,
            text: self.text,
            calls: self.calls,
            raw: self.raw,
        }
    }
}

/// Why a model ended its turn.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    Finished,
    ToolCalls,
    /// The output limit or the window cut the reply short.
    Truncated,
    /// The provider wants the conversation sent again to go on.
    Paused,
    Refused(String),
    /// The model produced something unusable. The reason is fit to show to it, and to the owner.
    Garbled(String),
}

/// Token counts. `input`, `cache_read`, `cache_write` and `output` do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Prompt tokens neither read from nor written to a cache.
    pub input: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    /// The part of `cache_write` kept for the longer, dearer time.
    pub cache_write_long: u64,
    pub output: u64,
    /// The part of `output` spent on thinking.
    pub reasoning: u64,
    /// The part of `input` that is audio.
    pub input_audio: u64,
    /// Not tokens: web searches that the provider made itself, and charges for.
    pub searches: u64,
}

impl Usage {
    /// The whole prompt, cached or not.
    pub fn prompt(&self) -> u64 {
        self.input
            .saturating_add(self.cache_read)
            .saturating_add(self.cache_write)
    }
}

/// The class of service that a request was billed at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tier {
    #[default]
    Standard,
    Flex,
    Priority,
    Batch,
}

/// Retrieval models embed questions and documents differently.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Query,
    Document,
}

/// The vectors for some texts, and what they used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Embeddings {
    /// One for each text, in order.
    pub vectors: Vec<Vec<f32>>,
    pub usage: Option<Usage>,
    pub(crate) reported_cost: Option<f64>,
}

/// The words of a recording, and what they used.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Transcription {
    pub text: String,
    pub usage: Option<Usage>,
    /// Length of the audio, from models that are billed by time.
    pub seconds: Option<f64>,
    pub(crate) reported_cost: Option<f64>,
}
