//! The five effort levels, and the limits that each stands for.

use std::collections::BTreeMap;
use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::PositiveDuration;

/// One word for how much work a run may put in.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(try_from = "String", rename_all = "lowercase")]
pub enum Effort {
    Low,
    #[default]
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub const ALL: [Self; 5] = [Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    pub(crate) fn as_str(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }

    /// The built-in values. Output limits leave room for thinking, which counts against them.
    pub fn profile(self) -> EffortProfile {
        let (turns, minutes, max_output, context, hits, page) = match self {
            Self::Low => (5, 15, 4_096, 16_384, 3, 6_000),
            Self::Medium => (12, 30, 8_192, 32_768, 5, 12_000),
            Self::High => (25, 60, 16_384, 65_536, 7, 20_000),
            Self::Xhigh => (60, 120, 32_000, 128_000, 9, 30_000),
            Self::Max => (200, 240, 64_000, 200_000, 12, 50_000),
        };
        let reasoning = (self != Self::Medium).then_some(Reasoning::At(self));
        EffortProfile {
            turns,
            timeout: Duration::from_secs(minutes * 60),
            max_output,
            context,
            hits,
            page,
            reasoning,
            temperature: None,
        }
    }
}

impl FromStr for Effort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let name = text.replace(['-', '_', ' '], "");
        Self::ALL
            .into_iter()
            .find(|effort| effort.as_str().eq_ignore_ascii_case(&name))
            .ok_or_else(|| {
                format!("`{text}` is not an effort; use low, medium, high, xhigh or max")
            })
    }
}

impl TryFrom<String> for Effort {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Effort {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// How much a model is asked to think.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Reasoning {
    /// By OpenAI's name for it.
    #[serde(rename = "none")]
    Off,
    #[serde(untagged)]
    At(Effort),
}

impl Reasoning {
    /// `None` for `Off`.
    pub(crate) fn level(self) -> Option<Effort> {
        match self {
            Self::Off => None,
            Self::At(level) => Some(level),
        }
    }
}

/// What one effort level allows a run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct EffortProfile {
    /// Model requests, the final answer included.
    pub turns: u32,
    /// Working time for the whole run.
    pub(crate) timeout: Duration,
    /// Tokens per reply.
    pub max_output: u32,
    /// Tokens of conversation; it is compacted before it reaches this.
    pub(crate) context: u32,
    /// Results per search.
    pub hits: usize,
    /// Characters per page of a tool result.
    pub page: usize,
    /// `None` leaves thinking to the provider's default.
    pub reasoning: Option<Reasoning>,
    pub temperature: Option<f64>,
}

/// The config's `effort` table: changes to the built-in values, by level.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct EffortSettings(BTreeMap<Effort, Overrides>);

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Overrides {
    turns: Option<NonZeroU32>,
    timeout: Option<PositiveDuration>,
    max_output: Option<NonZeroU32>,
    context: Option<NonZeroU32>,
    hits: Option<NonZeroU32>,
    page: Option<NonZeroU32>,
    reasoning: Option<ReasoningSetting>,
    temperature: Option<f64>,
}

/// A level, `off`, or `default` to send nothing.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct ReasoningSetting(Option<Reasoning>);

impl TryFrom<String> for ReasoningSetting {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match &*text.to_lowercase() {
            "default" => Ok(Self(None)),
            "off" | "none" | "false" => Ok(Self(Some(Reasoning::Off))),
            _ => (text.parse().map(|level| Self(Some(Reasoning::At(level)))))
                .map_err(|error| format!("{error}, or `off` or `default`")),
        }
    }
}

impl EffortSettings {
    pub fn profile(&self, effort: Effort) -> EffortProfile {
        let base = effort.profile();
        let Some(set) = self.0.get(&effort) else {
            return base;
        };
        EffortProfile {
            turns: set.turns.map_or(base.turns, NonZeroU32::get),
            timeout: set.timeout.map_or(base.timeout, |timeout| timeout.0),
            max_output: set.max_output.map_or(base.max_output, NonZeroU32::get),
            context: set.context.map_or(base.context, NonZeroU32::get),
            hits: set.hits.map_or(base.hits, |hits| hits.get() as usize),
            page: set.page.map_or(base.page, |page| page.get() as usize),
            reasoning: set
                .reasoning
                .map_or(base.reasoning, |reasoning| reasoning.0),
            temperature: set.temperature,
        }
    }
}
