//! The four permission levels.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::{Decision, Effect};

/// Ordered from least to most trusted.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(try_from = "String", into = "String")]
pub enum Level {
    ReadOnly,
    #[default]
    Ask,
    Vault,
    Full,
}

/// Text that names no permission level.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a permission level; use read-only, ask, vault or full")]
pub struct LevelError(String);

impl Level {
    pub(super) fn decides(self, effect: Effect) -> Decision {
        match (self, effect) {
            (_, Effect::Read) => Decision::Allow,
            (Self::ReadOnly, _) => Decision::Deny,
            (Self::Ask, _) | (Self::Vault, Effect::Delete) => Decision::Ask,
            (Self::Vault | Self::Full, _) => Decision::Allow,
        }
    }
}

impl FromStr for Level {
    type Err = LevelError;

    fn from_str(text: &str) -> Result<Self, LevelError> {
        match text.replace(['-', '_', ' '], "").to_lowercase().as_str() {
            "readonly" | "plan" => Ok(Self::ReadOnly),
            "ask" => Ok(Self::Ask),
            "vault" | "workspacewrite" => Ok(Self::Vault),
            "full" | "yolo" => Ok(Self::Full),
            _ => Err(LevelError(text.to_owned())),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::ReadOnly => "read-only",
            Self::Ask => "ask",
            Self::Vault => "vault",
            Self::Full => "full",
        })
    }
}

impl TryFrom<String> for Level {
    type Error = LevelError;

    fn try_from(text: String) -> Result<Self, LevelError> {
        text.parse()
    }
}

impl From<Level> for String {
    fn from(level: Level) -> Self {
        level.to_string()
    }
}
