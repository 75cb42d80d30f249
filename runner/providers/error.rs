//! A failed attempt, sorted by what the caller should do about it.

use std::time::Duration;

use super::{Reply, Stop, Usage};

/// The class of a provider's failure, which decides on retries, pauses and advice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// Our own settings are wrong; nothing was sent.
    Config,
    /// The key is missing, unreadable or refused.
    BadKey,
    /// The account has no credit left, or has reached a spending limit.
    Funds,
    /// An allowance is spent until its reset.
    Quota,
    RateLimit,
    /// No connection, a broken one, or a server error.
    Outage,
    Timeout,
    /// The conversation does not fit the model's window.
    ContextFull,
    UnknownModel,
    /// The provider will not take this request, however often it is sent.
    Rejected,
    /// The response is not what the wire format promises.
    Malformed,
    /// The server could not parse what the model wrote.
    Garbled,
    /// The server, the account or the model has no batches. The request may pass by itself.
    NoBatches,
}

/// One failed attempt, with whether it may be repeated and whether it may have been billed.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{provider}: {message}{}", self.advice())]
pub struct ProviderError {
    pub(crate) provider: String,
    pub kind: ErrorKind,
    /// One bounded line, with the key removed.
    pub message: String,
    pub(crate) status: Option<u16>,
    /// Whether the same request may succeed if sent again.
    pub retryable: bool,
    /// How long the provider asked us to wait.
    pub retry_after: Option<Duration>,
    /// The request may have been served although no usable reply arrived.
    pub maybe_billed: bool,
    /// What the provider says that the failed request used.
    pub usage: Option<Box<Usage>>,
}

impl ProviderError {
    pub(crate) fn new(provider: &str, kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            provider: provider.to_owned(),
            kind,
            message: message.into(),
            status: None,
            retryable: matches!(
                kind,
                ErrorKind::RateLimit | ErrorKind::Outage | ErrorKind::Timeout
            ),
            retry_after: None,
            maybe_billed: matches!(
                kind,
                ErrorKind::Timeout | ErrorKind::Malformed | ErrorKind::Garbled
            ),
            usage: None,
        }
    }

    /// Whether the server, or the way to it, failed rather than answered.
    pub(crate) fn is_outage(&self) -> bool {
        match self.kind {
            ErrorKind::Outage | ErrorKind::Timeout => true,
            // The response was cut off.
            ErrorKind::Malformed => self.retryable,
            _ => false,
        }
    }

    /// The reply that this failure stands for, if the fault is the model's.
    pub(super) fn into_reply(self) -> Result<Reply, Self> {
        if self.kind != ErrorKind::Garbled {
            return Err(self);
        }
        Ok(Reply {
            stop: Stop::Garbled("the server could not parse it".into()),
            usage: self.usage.map(|usage| *usage),
            ..Reply::default()
        })
    }

    fn advice(&self) -> &'static str {
        match self.kind {
            ErrorKind::BadKey if self.status.is_some() => ". Check the provider's key",
            ErrorKind::Funds => ". Add credit or raise the limit at the provider",
            ErrorKind::Outage if self.message.contains("memory") => {
                ". Name a smaller model, or lower the provider's `context`"
            }
            ErrorKind::Outage => ". Check that the provider is up and that its `base-url` is right",
            ErrorKind::ContextFull => ". Give the job less text, or a model with a larger window",
            ErrorKind::UnknownModel => {
                ". Check the name with `vaultrun models`, and the `base-url`"
            }
            ErrorKind::Rejected if self.status == Some(429) => {
                ". The key's plan does not include this model: enable billing, or name another model"
            }
            ErrorKind::Malformed => ". Check the provider's `api` and `base-url`",
            _ => "",
        }
    }
}
