//! Claude Code and Codex as models, for owners with a subscription: their flags and their output.
//!
//! The program runs its own loop in an empty folder, with its own tools off.

mod claude;
mod codex;
mod launch;
mod session;

use tokio::process::Command;

use super::{Api, Endpoint, ErrorKind, ProviderError, Usage, one_line};
use launch::Launch;
pub(crate) use session::SessionTerms;

/// What a program says of its session.
#[derive(Default)]
pub(crate) struct SessionReport {
    /// `None` if it gave neither an answer nor an error.
    pub ending: Option<SessionEnd>,
    /// The last thing that the model said so far.
    said: String,
    pub usage: Option<Usage>,
    /// Dollars at list price.
    pub cost: Option<f64>,
}

/// How a CLI back end says that its session ended.
pub(crate) enum SessionEnd {
    /// As the model wrote it.
    Answer(String),
    OutOfTurns,
    OutOfBudget,
    Error {
        message: String,
        status: Option<u16>,
    },
}

/// One program's flags and output.
struct Dialect {
    command: fn(&Launch) -> Command,
    /// Takes in one line of its standard output.
    read: fn(&serde_json::Value, &mut SessionReport),
}

impl Dialect {
    fn of(api: Api) -> Self {
        match api {
            Api::CodexCli => Self {
                command: codex::command,
                read: codex::read,
            },
            _ => Self {
                command: claude::command,
                read: claude::read,
            },
        }
    }
}

/// The programs give little but prose, so their usual words decide where there is no status.
pub(crate) fn failure(endpoint: &Endpoint, message: &str, status: Option<u16>) -> ProviderError {
    let said = message.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| said.contains(phrase));
    let (kind, advice) = match status {
        _ if matches!(status, Some(401 | 403))
            || mentions(&["/login", "log in", "logged in", "sign in"]) =>
        {
            (
                ErrorKind::BadKey,
                ". Log the program in, as the user that vaultrun runs as",
            )
        }
        _ if mentions(&["usage limit", "hit your limit"]) => (ErrorKind::RateLimit, ""),
        Some(429) => (ErrorKind::RateLimit, ""),
        Some(500..) => (ErrorKind::Outage, ""),
        None if mentions(&["connect", "error sending request", "high demand"]) => {
            (ErrorKind::Outage, "")
        }
        _ => (ErrorKind::Rejected, ""),
    };
    ProviderError {
        status,
        ..ProviderError::new(
            &endpoint.name,
            kind,
            format!("{}{advice}", one_line(message, 400)),
        )
    }
}
