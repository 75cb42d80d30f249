//! Claude Code and Codex as models, for owners with a subscription.
//!
//! The program runs its own loop in an empty folder, with its own tools off. Its one MCP server is
//! a relay to this run, so its calls go through the run's toolbox and transcript like any model's.
//! A run that parks or crashes goes on in a new session, which is told what has been done.

mod claude;
mod codex;
mod launch;
mod session;

use std::io;

use tokio::process::Command;

use crate::providers::{Api, Usage};
use launch::Launch;

/// What a program says of its session.
#[derive(Default)]
struct SessionReport {
    /// `None` if it gave neither an answer nor an error.
    ending: Option<SessionEnd>,
    /// The last thing that the model said so far.
    said: String,
    usage: Option<Usage>,
    /// Dollars at list price.
    cost: Option<f64>,
}

enum SessionEnd {
    Answer(String),
    Limited(super::Limit),
    Error {
        message: String,
        status: Option<u16>,
    },
}

/// One program's flags and output.
struct Dialect {
    command: fn(&Launch) -> io::Result<Command>,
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
