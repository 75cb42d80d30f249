//! Why the gateway gave no answer, sorted by what the run should do next.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Money;
use crate::providers::{ErrorKind, ProviderError};
use crate::store::StoreError;

/// One of the budget's three limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cap {
    Run,
    Day,
    Month,
}

/// What a request that cannot be sent yet is waiting for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Wait {
    /// The day's or the month's.
    Cap(Cap),
    Quota,
    /// The provider is down, refuses the key, or is out of funds.
    Pause,
    /// All is well: the request is in a batch, or waits for the room that batches hold.
    Batch,
}

/// Why a paid call gave no result.
#[derive(Debug, thiserror::Error)]
pub enum GatewayError {
    #[error(
        "the run's budget of {cap} is too small: it has spent {spent}, and its next request could \
         cost {needed}. Raise `budget` in the job, or `budget.run` in the config"
    )]
    RunCap {
        cap: Money,
        spent: Money,
        needed: Money,
    },
    /// The same call may succeed from `until` on. Asking earlier costs nothing.
    #[error("{why}")]
    Waiting {
        cause: Wait,
        until: Timestamp,
        why: String,
    },
    /// Sending the same request again will not help.
    #[error(transparent)]
    Provider(#[from] ProviderError),
    #[error("no model is named. Set `model` in the job or the config, or set VAULTRUN_MODEL")]
    NoModel,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl GatewayError {
    /// Of the failures of two models in a fallback list, the one that offers the run most hope.
    pub(super) fn or_more_hopeful(self, later: Self) -> Self {
        let rank = |error: &Self| match error {
            Self::Provider(error) if error.kind == ErrorKind::ContextFull => (0, None),
            Self::Waiting { until, .. } => (1, Some(*until)),
            Self::NoModel => (3, None),
            _ => (2, None),
        };
        if rank(&later) < rank(&self) {
            later
        } else {
            self
        }
    }
}
