//! One running program, from its prompt to its report.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::UnixListener;
use tokio::process::ChildStdout;
use tokio::task::JoinSet;

use super::launch::{Launch, Room, SERVER};
use super::{Dialect, SessionEnd, SessionReport};
use crate::providers::{
    ErrorKind, Key, Message, ModelRef, Part, Program, ProviderError, Providers, Reasoning, Request,
    Secrets,
};

/// Its output repeats every tool result.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// How long it may take to end after its result. A child of its own may hold its output open.
const LINGER: Duration = Duration::from_secs(3);

/// The limits and tools with which a CLI back end is started.
pub(crate) struct SessionTerms {
    pub turns: u32,
    /// Dollars, or 0 under a subscription.
    pub budget: f64,
    pub timeout: Duration,
    pub reasoning: Option<Reasoning>,
    /// The vaultrun that leads the program's calls to the session's socket. `None` offers no tools.
    pub relay: Option<PathBuf>,
}

/// Dropping it ends the program.
pub(crate) struct CliSession {
    program: Program,
    reading: JoinSet<SessionReport>,
    secrets: Secrets,
    _room: Room,
}

impl Providers {
    /// The program's MCP client connects to the socket.
    pub(crate) async fn start_session(
        &self,
        model: &ModelRef,
        request: &Request,
        terms: &SessionTerms,
    ) -> Result<(CliSession, UnixListener), ProviderError> {
        let endpoint = &self.endpoint(&model.provider)?;
        let error = |kind, message: String| ProviderError::new(&endpoint.name, kind, message);
        if self.has_recording() {
            let message = format!(
                "{model} makes its own requests, which cannot be recorded or replayed; use an HTTP provider"
            );
            return Err(error(ErrorKind::Config, message));
        }
        let key = Key::fetch(&endpoint.key, &self.settings().key_variables())
            .await
            .map_err(|cause| error(ErrorKind::BadKey, cause))?;
        let unstarted = |cause: io::Error| {
            let message = format!(
                "cannot start its program: {cause}. Install it, or set the provider's `command`"
            );
            error(ErrorKind::Config, message)
        };
        let (room, listener) = Room::new(&system_prompt(request)).map_err(unstarted)?;
        let launch = Launch {
            endpoint,
            model: Some(model.model.as_str()).filter(|name| !name.eq_ignore_ascii_case("default")),
            key: key.as_ref(),
            terms,
            room: &room,
        };
        let dialect = Dialect::of(endpoint.api);
        let started = Program::start(&mut (dialect.command)(&launch));
        let (program, mut input, output) = started.map_err(unstarted)?;

        let mut prompt = prompt(&request.messages);
        prompt
            .extend((request.schema.iter()).map(|schema| format!("\n\n{}", schema.instruction())));
        let mut reading = JoinSet::new();
        reading.spawn(async move {
            // If the program has ended without reading it, its output says why.
            let write = async move {
                drop(input.write_all(prompt.as_bytes()).await);
                drop(input);
                std::future::pending().await
            };
            tokio::select! {
                report = read_report(output, dialect.read) => report,
                never = write => never,
            }
        });
        let session = CliSession {
            program,
            reading,
            secrets: Secrets::of_key(key.as_ref()),
            _room: room,
        };
        Ok((session, listener))
    }
}

impl CliSession {
    /// Waits for the program's end. The report always has an ending.
    pub(crate) async fn report(&mut self) -> SessionReport {
        let read = self.reading.join_next().await;
        let mut report = read.and_then(Result::ok).unwrap_or_default();
        let censor = |text: &str| self.secrets.censor_failure(text.to_owned());
        match &mut report.ending {
            Some(SessionEnd::Answer(text) | SessionEnd::Error { message: text, .. }) => {
                *text = censor(text)
            }
            Some(SessionEnd::OutOfTurns | SessionEnd::OutOfBudget) => {}
            None => {
                let message = format!(
                    "its program ended without a result: {}",
                    self.program.last_words(censor).await
                );
                report.ending = Some(SessionEnd::Error {
                    message,
                    status: None,
                });
            }
        }
        report
    }
}

async fn read_report(output: ChildStdout, read: fn(&Value, &mut SessionReport)) -> SessionReport {
    let (mut lines, mut report) = (
        BufReader::new(output.take(MAX_OUTPUT_BYTES)).split(b'\n'),
        SessionReport::default(),
    );
    loop {
        let patience = if report.ending.is_some() {
            LINGER
        } else {
            Duration::MAX
        };
        let Ok(Ok(Some(line))) = tokio::time::timeout(patience, lines.next_segment()).await else {
            return report;
        };
        if let Ok(line) = serde_json::from_slice(&line) {
            read(&line, &mut report);
        }
    }
}

/// Codex shows its model only the server's name until the model looks for more.
fn system_prompt(request: &Request) -> String {
    let names: Vec<&str> = request
        .tools
        .iter()
        .map(|tool| tool.name.as_str())
        .collect();
    match names.is_empty() {
        true => request.system.clone(),
        false => format!(
            "{}\n\nUse only the tools of the MCP server `{SERVER}`: {}.",
            request.system,
            names.join(", ")
        ),
    }
}

/// The whole conversation as one text, since a session cannot be handed a history.
fn prompt(messages: &[Message]) -> String {
    let mut parts = Vec::new();
    for message in messages {
        match message {
            Message::User(content) => parts.extend(content.iter().map(|part| match part {
                Part::Text(text) => text.clone(),
                Part::Image(_) => "(Call `read` to see this image.)".to_owned(),
            })),
            Message::Assistant(turn) => {
                parts.extend((!turn.text.is_empty()).then(|| format!("You said: {}", turn.text)));
                parts.extend(
                    turn.calls
                        .iter()
                        .map(|call| format!("You called {} with {}", call.name, call.arguments)),
                );
            }
            Message::ToolResults(results) => parts.extend(
                results
                    .iter()
                    .map(|result| format!("Result of {}:\n{}", result.name, result.text)),
            ),
        }
    }
    if messages.len() > 1 {
        parts.push("Go on from there, and do not repeat those calls.".to_owned());
    }
    parts.join("\n\n")
}
