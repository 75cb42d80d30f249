//! How a command ends: its exit status, and its error if it has one.

use std::io::{self, Write};
use std::process::ExitCode;

use serde_json::json;

use super::print::{BAD, plain};
use crate::config::ConfigError;
use crate::jobs::NoSuchJob;
use crate::run::{LocationError, RunError};
use crate::service::ServiceError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
}

impl Exit {
    pub(super) fn failed_if(failed: bool) -> Self {
        if failed { Self::Failed } else { Self::Done }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}

/// Any error converts with `?`. Those of usage and config are told apart by their type.
#[derive(Debug)]
pub(super) struct CliError {
    exit: Exit,
    /// Empty if there is nobody left to tell.
    message: String,
}

impl CliError {
    pub(super) fn usage(message: impl ToString) -> Self {
        Self {
            exit: Exit::Usage,
            message: message.to_string(),
        }
    }

    pub(super) fn failed(message: impl ToString) -> Self {
        Self {
            exit: Exit::Failed,
            message: message.to_string(),
        }
    }

    pub(super) fn message(&self) -> &str {
        &self.message
    }

    pub(super) fn report(self, json: bool) -> Exit {
        if !self.message.is_empty() {
            // Nothing more can be done if these streams are closed.
            let _ = writeln!(
                anstream::stderr(),
                "{BAD}error:{BAD:#} {}",
                plain(&self.message)
            );
            if json {
                let _ = writeln!(io::stdout(), "{}", json!({"error": self.message}));
            }
        }
        self.exit
    }
}

impl<E: std::error::Error + 'static> From<E> for CliError {
    fn from(error: E) -> Self {
        let error: &(dyn std::error::Error + 'static) = &error;
        if error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        {
            return Self {
                exit: Exit::Done,
                message: String::new(),
            };
        }
        let error = error.downcast_ref().map_or(error, ServiceError::inner);
        let is_usage = error.is::<ConfigError>()
            || matches!(error.downcast_ref(), Some(ServiceError::NoSuchNote(_)))
            || error.is::<LocationError>()
            || matches!(error.downcast_ref(), Some(NoSuchJob::Missing { .. }))
            || matches!(
                error.downcast_ref(),
                Some(
                    RunError::Config(_)
                        | RunError::Location(_)
                        | RunError::NoSuchProposal(_)
                        | RunError::NoSuchRun(_)
                )
            );
        if is_usage {
            Self::usage(error)
        } else {
            Self::failed(error)
        }
    }
}
