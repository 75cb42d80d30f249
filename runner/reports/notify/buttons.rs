//! The buttons below a notification, and what a press of one sends back.

use serde::{Deserialize, Serialize};

/// How much of a token is typed to revise by ntfy, which has no replies to a message.
pub(crate) const CODE_LENGTH: usize = 8;
const MARK: &str = "vaultrun";

/// What a button does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verb {
    Approve,
    Reject,
    Undo,
}

/// A button on a notification.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Button {
    pub verb: Verb,
    /// Names one proposal or one pass.
    pub token: String,
}

/// What a recipient with `replies` can do about a notification.
#[derive(Clone, Debug, Default)]
pub struct Keypad {
    pub(crate) buttons: Vec<Button>,
    /// Set if it can be revised.
    pub(crate) code: Option<String>,
}

impl Button {
    pub(crate) fn label(&self) -> &'static str {
        match self.verb {
            Verb::Approve => "Approve",
            Verb::Reject => "Reject",
            Verb::Undo => "Undo",
        }
    }

    /// Telegram carries 64 bytes.
    pub(crate) fn signal(&self) -> String {
        format!("{MARK} {} {}", self.label().to_lowercase(), self.token)
    }

    pub(crate) fn from_signal(text: &str) -> Option<Self> {
        let [MARK, verb, token] = text.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Self {
            verb: serde_json::from_value(verb.into()).ok()?,
            token: token.to_owned(),
        })
    }
}
