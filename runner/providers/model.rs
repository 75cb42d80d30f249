//! How a model is named, and what a provider's list says about it.

use std::fmt;
use std::str::FromStr;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

/// Current and cheap. `init` and our messages take them from here, and a test holds the docs to them.
pub const SUGGESTED_MODELS: [&str; 4] = [
    "openai/gpt-6-luna",
    "anthropic/claude-haiku-5-5",
    "gemini/gemini-3.8-flash",
    "ollama/qwen3:4b",
];

/// `provider/model`. The model's own name may hold further slashes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ModelRef {
    pub(crate) provider: String,
    pub(crate) model: String,
}

/// Text that is not of the form `provider/model`.
#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a model; write `provider/model`, such as `{example}`", example = SUGGESTED_MODELS[0])]
pub struct ModelRefError(String);

impl ModelRef {
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            model: model.into(),
        }
    }

    /// An alias is listed under its dated name, and a routing suffix such as `:nitro` not at all.
    pub(crate) fn listed_in<'a>(&self, models: &'a [ModelInfo]) -> Option<&'a ModelInfo> {
        let name = self
            .model
            .trim_start_matches("models/")
            .trim_end_matches(":latest");
        let dated = format!("{}-20", name.trim_end_matches("-latest"));
        let routed = [":nitro", ":floor", ":online"]
            .iter()
            .find_map(|suffix| name.strip_suffix(suffix));
        (models
            .iter()
            .find(|info| info.id.eq_ignore_ascii_case(name)))
        .or_else(|| {
            models
                .iter()
                .rfind(|info| info.id.starts_with(&dated) || Some(info.id.as_str()) == routed)
        })
    }
}

impl FromStr for ModelRef {
    type Err = ModelRefError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_name = |name: &str| !name.is_empty() && !name.contains(char::is_control);
        text.split_once('/')
            .map(|(provider, model)| (provider.trim(), model.trim()))
            .filter(|(provider, model)| is_name(provider) && is_name(model))
            .map(|(provider, model)| Self::new(provider.to_lowercase(), model))
            .ok_or_else(|| ModelRefError(text.to_owned()))
    }
}

impl TryFrom<String> for ModelRef {
    type Error = ModelRefError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<ModelRef> for String {
    fn from(model: ModelRef) -> Self {
        model.to_string()
    }
}

impl fmt::Display for ModelRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

/// One entry of a provider's model list. `None` means that the list does not say.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ModelInfo {
    pub id: String,
    pub context: Option<u64>,
    pub max_output: Option<u64>,
    pub tools: Option<bool>,
    pub vision: Option<bool>,
    pub reasoning: Option<bool>,
    pub embedding: Option<bool>,
    /// Dollars per million input tokens.
    pub input_price: Option<f64>,
    /// Dollars per million output tokens.
    pub output_price: Option<f64>,
    /// The day on which the provider shuts it down.
    pub retires: Option<Date>,
}
