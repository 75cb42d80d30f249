//! What a run is asked to do, and within what limits.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::gateway::{Money, Payer};
use crate::providers::{EffortProfile, ModelRef, Part, Reasoning};

pub(crate) const RULES_CHANGED: &str =
    "The config's rules changed after this began. It goes on under the new ones at the next start.";

/// All that the turn loop needs to start or resume one run.
pub(crate) struct Assignment {
    /// `payer.run` names the transcript.
    pub payer: Payer,
    /// In fallback order.
    pub models: Vec<ModelRef>,
    /// A resumed run keeps the system prompt and prompt that it started with.
    pub system: String,
    pub prompt: Vec<Part>,
    pub limits: Limits,
    /// The job's own `budget`, so that a refusal can name the limit that is in the way.
    pub job_budget: Option<Money>,
    /// The answer is wanted for itself, so changes do not make up for an empty one.
    pub needs_answer: bool,
    /// Sends each request through the provider's batch API, parking until its reply is there.
    pub batch: bool,
    /// Until this is cancelled too, a run that is told to stop waits for the answer that is on its way.
    pub haste: CancellationToken,
}

/// How far one run may go, and how its model is asked.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Limits {
    /// Model requests, the final answer and any summary included, but not the parts of a long prompt.
    pub turns: u32,
    /// Time spent working. Time spent parked does not count.
    pub timeout: Duration,
    pub max_output: u32,
    pub context: u32,
    pub reasoning: Option<Reasoning>,
    pub temperature: Option<f64>,
}

impl From<EffortProfile> for Limits {
    fn from(profile: EffortProfile) -> Self {
        Self {
            turns: profile.turns,
            timeout: profile.timeout,
            max_output: profile.max_output,
            context: profile.context,
            reasoning: profile.reasoning,
            temperature: profile.temperature,
        }
    }
}
