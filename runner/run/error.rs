//! What stops the runner itself. A run that fails is not an error but a result.

use super::LocationError;
use crate::catalog::CatalogError;
use crate::changes::JournalError;
use crate::config::ConfigError;
use crate::reports::ReportError;
use crate::store::StoreError;
use crate::vault::VaultError;

/// A failure of the runner's own parts, or a request that it cannot meet.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Location(#[from] LocationError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Vault(#[from] VaultError),
    #[error(transparent)]
    Catalog(#[from] CatalogError),
    #[error(transparent)]
    Journal(#[from] JournalError),
    #[error(transparent)]
    Report(#[from] ReportError),
    #[error("there is no pending approval `{0}`. `vaultrun approvals` lists them")]
    NoSuchProposal(String),
    #[error("there is no run `{0}`. `vaultrun runs` lists them")]
    NoSuchRun(String),
    /// What was asked cannot be done, with the cause and the next step.
    #[error("{0}")]
    Refused(String),
    #[error("a task crashed, which is a bug in vaultrun: {0}")]
    Crashed(#[from] tokio::task::JoinError),
}
