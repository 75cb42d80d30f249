//! What stops a round. A job that is broken or fails does not: that goes into `Status.md`.

use std::io;
use std::path::PathBuf;

use crate::catalog::CatalogError;
use crate::changes::JournalError;
use crate::config::ConfigError;
use crate::jobs::NoSuchJob;
use crate::reports::ReportError;
use crate::run::RunError;
use crate::store::StoreError;
use crate::vault::VaultError;

/// Why a round, or a request to run a job, could not go on.
#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error(transparent)]
    Run(#[from] RunError),
    #[error(transparent)]
    Job(#[from] NoSuchJob),
    #[error("there is no note `{0}` in the vault. Give its path from the vault's root")]
    NoSuchNote(String),
    /// With which a job chooses its notes.
    #[error("{0}")]
    Query(String),
    #[error(
        "`{job}` matches {notes} notes, more than `backlog` allows at once. Name one with --note, \
         or raise `backlog` in the config"
    )]
    TooManyNotes { job: String, notes: usize },
    #[error(
        "Status.md belongs to another state folder, so nothing is spent or applied. Either a second \
         vaultrun uses this vault, or the state was lost or restored. If this is the only runner, \
         tick `run_take_over` in Status.md or pass --take-over"
    )]
    Foreign,
    #[error("another `vaultrun watch` already uses the state {0}. Stop that one first")]
    AlreadyWatching(PathBuf),
    #[error("cannot start the worker process: {0}")]
    Worker(#[source] io::Error),
}

impl ServiceError {
    /// Whether `Status.md` is ours to write despite it, and does not say so already.
    pub(super) fn may_be_announced(&self) -> bool {
        !matches!(
            self,
            Self::Foreign
                | Self::AlreadyWatching(_)
                | Self::Run(RunError::Catalog(CatalogError::VaultGone { .. }))
        )
    }

    /// The error that this one only passes on, or else itself.
    pub(crate) fn inner(&self) -> &(dyn std::error::Error + 'static) {
        match self {
            Self::Run(error) => error,
            Self::Job(error) => error,
            _ => self,
        }
    }
}

macro_rules! through_run_error {
    ($($error:ty),*) => {$(
        impl From<$error> for ServiceError {
            fn from(error: $error) -> Self {
                Self::Run(error.into())
            }
        }
    )*};
}

through_run_error!(
    CatalogError,
    ConfigError,
    JournalError,
    ReportError,
    StoreError,
    VaultError,
    tokio::task::JoinError
);
