//! How a model is named, and what a provider's list says about it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// `provider/model`. The model's own name may hold further slashes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ModelRef {
    pub provider: String,
    pub model: String,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not a model; write `provider/model`, such as `openai/gpt-5-mini` or `ollama/qwen3`"
)]
pub struct ModelRefError(String);

impl ModelRef {
    pub fn new(provider: impl Into<String>, model: impl Into<String>) -> Self {
        Self {
            provider: provider.into(),
            model: model.into(),
        }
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
}
