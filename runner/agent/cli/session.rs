//! One session of a CLI: start it, answer its tool calls, and enter its end in the transcript.

use std::io;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::ChildStdout;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::launch::{Launch, Room, SERVER};
use super::{Dialect, SessionEnd, SessionReport};
use crate::agent::conversation::ANSWER_NOW;
use crate::agent::transcript::{Ask, Event};
use crate::agent::turns::TurnLoop;
use crate::agent::{End, Limit};
use crate::gateway::{GatewayError, Money};
use crate::providers::{
    Endpoint, ErrorKind, Key, Message, ModelRef, Part, ProviderError, Request, Secrets, Stop,
    ToolCall, Turn, one_line,
};
use crate::tools::{IncomingCall, Program, serve_mcp};

/// Its output repeats every tool result.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;
/// Calls that are turned away, once it has been told to finish, before the program is ended.
const MAX_IGNORED_CALLS: u32 = 10;
/// How long it may take to end after its result. A child of its own may hold its output open.
const LINGER: Duration = Duration::from_secs(3);
const PAUSE_NOW: &str = "This call waits for the owner. Make no more calls, and end your turn now: you will be resumed.";

/// How a session went, apart from what its program reported.
#[derive(Default)]
struct Course {
    /// Why its calls are no longer run.
    closing: Option<End>,
    calls: u32,
    ignored: u32,
}

impl TurnLoop<'_> {
    /// The outer error ends the run. The inner one leaves room for another model.
    pub(in crate::agent) async fn run_session(
        &mut self,
        model: &ModelRef,
        endpoint: &Endpoint,
    ) -> Result<Result<(), GatewayError>, End> {
        let reservation = match self.gateway.reserve_session(&self.task.payer, model).await {
            Ok(reservation) => reservation,
            Err(error) => return Ok(Err(error)),
        };
        let mut course = Course::default();
        let report = match self
            .converse(model, endpoint, reservation.amount(), &mut course)
            .await
        {
            Ok(report) => report,
            Err(error) => return Ok(Err(reservation.fail_session(error))),
        };
        let answer = match report.ending {
            Some(SessionEnd::Error { message, status }) if course.closing.is_none() => {
                let mut error = failure(endpoint, &message, status);
                error.maybe_billed |= course.calls > 0;
                error.usage = report.usage.map(Box::new);
                return Ok(Err(reservation.fail_session(error)));
            }
            Some(SessionEnd::Answer(answer)) => answer,
            Some(SessionEnd::Limited(limit)) => {
                course.closing.get_or_insert(End::Limited(limit));
                String::new()
            }
            Some(SessionEnd::Error { .. }) | None => String::new(),
        };
        reservation.settle_session(report.usage, report.cost)?;
        match course.closing {
            Some(End::Limited(limit)) => self.record(Event::Asking(Ask::Answer(limit)))?,
            Some(end) => return Err(end),
            None => {}
        }
        self.record_turn(model, answer, Vec::new()).map(Ok)
    }

    async fn converse(
        &mut self,
        model: &ModelRef,
        endpoint: &Endpoint,
        budget: Money,
        course: &mut Course,
    ) -> Result<SessionReport, ProviderError> {
        let hidden = self.gateway.providers().settings().key_variables();
        let key = Key::fetch(&endpoint.key, &hidden)
            .await
            .map_err(|cause| ProviderError::new(&endpoint.name, ErrorKind::BadKey, cause))?;
        let secrets = Secrets::of_key(key.as_ref());
        let censor = |text: &str| secrets.censor_failure(text.to_owned());
        let unstarted = |error: io::Error| {
            let message = format!(
                "cannot start its program: {error}. Install it, or set the provider's `command`"
            );
            ProviderError::new(&endpoint.name, ErrorKind::Config, message)
        };
        let room = Room::new(&system_prompt(&self.conversation.request)).map_err(unstarted)?;
        let launch = Launch {
            endpoint,
            model: Some(model.model.as_str()).filter(|name| !name.eq_ignore_ascii_case("default")),
            key: key.as_ref(),
            // One more, so that our own limit comes first and leaves room for an answer.
            turns: self.turns_left().saturating_add(1),
            budget,
            timeout: self.task.limits.timeout,
            reasoning: self.task.limits.reasoning,
            room: &room,
        };
        let dialect = Dialect::of(endpoint.api);
        let started =
            (dialect.command)(&launch).and_then(|mut command| Program::start(&mut command));
        let (mut program, mut input, output) = started.map_err(unstarted)?;

        let mut helpers = JoinSet::new();
        let prompt = prompt(&self.conversation.request.messages);
        // If the program has ended without reading it, its output says why.
        helpers.spawn(async move { drop(input.write_all(prompt.as_bytes()).await) });
        let (sender, mut calls) = mpsc::channel(1);
        let mut reading = std::pin::pin!(read_report(output, dialect.read));
        let mut report = loop {
            tokio::select! {
                report = &mut reading => break report,
                Ok((stream, _)) = room.listener.accept() => {
                    let tools = self.conversation.request.tools.clone();
                    let session = serve_mcp(tools, None, stream.into_split(), sender.clone());
                    helpers.spawn(async move { drop(session.await) });
                }
                Some(call) = calls.recv() => self.answer_call(model, call, course).await,
            }
            if course.ignored > MAX_IGNORED_CALLS {
                return Ok(SessionReport::default());
            }
        };
        match &mut report.ending {
            Some(SessionEnd::Answer(text) | SessionEnd::Error { message: text, .. }) => {
                *text = censor(text)
            }
            Some(SessionEnd::Limited(_)) => {}
            None => {
                let message = format!(
                    "its program ended without a result: {}",
                    program.last_words(censor).await
                );
                report.ending = Some(SessionEnd::Error {
                    message,
                    status: None,
                });
            }
        }
        Ok(report)
    }

    /// Each call counts as a turn, and the last turn is kept for the answer.
    async fn answer_call(&mut self, model: &ModelRef, call: IncomingCall, course: &mut Course) {
        if course.closing.is_none() {
            course.calls += 1;
            course.closing = self.run_call(model, &call).await.err();
        }
        let result = match self.conversation.request.messages.last() {
            Some(Message::ToolResults(results)) if course.closing.is_none() => {
                results.last().cloned()
            }
            _ => None,
        };
        if let Some(result) = result {
            return call.answer(result.text, result.images, result.is_error);
        }
        course.ignored += 1;
        let text = if matches!(course.closing, Some(End::NeedsApproval(_))) {
            PAUSE_NOW
        } else {
            ANSWER_NOW
        };
        call.answer(text.to_owned(), Vec::new(), true);
    }

    async fn run_call(&mut self, model: &ModelRef, call: &IncomingCall) -> Result<(), End> {
        if self.turns_left() <= 1 {
            return Err(End::Limited(Limit::Turns));
        }
        if self.conversation.repeats.is_stuck() {
            return Err(End::Limited(Limit::Repetition));
        }
        let id = format!("call_{}", self.conversation.replies);
        let call = ToolCall {
            id,
            name: call.name.clone(),
            arguments: call.arguments.to_string(),
        };
        self.record_turn(model, String::new(), vec![call])?;
        self.run_calls().await
    }

    fn record_turn(
        &mut self,
        model: &ModelRef,
        text: String,
        calls: Vec<ToolCall>,
    ) -> Result<(), End> {
        let stop = if calls.is_empty() {
            Stop::Finished
        } else {
            Stop::ToolCalls
        };
        let turn = Turn {
            model: model.clone(),
            text,
            calls,
            raw: Value::Null,
        };
        self.record(Event::Replied {
            turn: Box::new(turn),
            stop,
            usage: None,
            shrunk_by: None,
        })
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

/// The programs give little but prose, so their usual words decide where there is no status.
fn failure(endpoint: &Endpoint, message: &str, status: Option<u16>) -> ProviderError {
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
