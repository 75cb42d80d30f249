//! One session of Claude Code or Codex: start it, answer its calls, and enter its end in the transcript.
//!
//! The program's one MCP server is a relay to this run, so its calls go through the run's toolbox and
//! transcript like any model's. A run that parks or crashes goes on in a new session, which is told
//! what has been done.

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::conversation::ANSWER_NOW;
use super::transcript::{Ask, Event};
use super::turns::TurnLoop;
use super::{End, Limit};
use crate::gateway::{GatewayError, Money};
use crate::providers::cli::{SessionEnd, SessionReport, SessionTerms, failure};
use crate::providers::{
    Endpoint, ErrorKind, Message, ModelRef, Part, ProviderError, Reply, Stop, ToolCall, interpret,
    own_program,
};
use crate::tools::{IncomingCall, serve_mcp};

/// Calls that are turned away, once it has been told to finish, before the program is ended.
const MAX_IGNORED_CALLS: u32 = 10;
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
    pub(super) async fn run_session(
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
            .converse(model, reservation.amount(), &mut course)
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
            Some(ending @ (SessionEnd::OutOfTurns | SessionEnd::OutOfBudget)) => {
                let limit = match ending {
                    SessionEnd::OutOfTurns => Limit::Turns,
                    _ => Limit::Budget,
                };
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
        let reply = Reply {
            text: answer,
            ..Reply::default()
        };
        self.record_reply(model, reply).map(Ok)
    }

    async fn converse(
        &mut self,
        model: &ModelRef,
        budget: Money,
        course: &mut Course,
    ) -> Result<SessionReport, ProviderError> {
        let relay = own_program().map_err(|cause| {
            let message = format!("cannot find vaultrun's own program: {cause}");
            ProviderError::new(&model.provider, ErrorKind::Config, message)
        })?;
        let terms = SessionTerms {
            // One more, so that our own limit comes first and leaves room for an answer.
            turns: self.turns_left().saturating_add(1),
            budget: budget.dollars(),
            timeout: self.task.limits.timeout,
            reasoning: self.task.limits.reasoning,
            relay: Some(relay),
        };
        let (mut session, listener) = (self.gateway.providers())
            .start_session(model, &self.conversation.request, &terms)
            .await?;
        let mut helpers = JoinSet::new();
        let (sender, mut calls) = mpsc::channel(1);
        let mut reporting = std::pin::pin!(session.report());
        while course.ignored <= MAX_IGNORED_CALLS {
            tokio::select! {
                report = &mut reporting => return Ok(report),
                Ok((stream, _)) = listener.accept() => {
                    let tools = self.conversation.request.tools.clone();
                    let serving = serve_mcp(tools, None, stream.into_split(), sender.clone());
                    helpers.spawn(async move { drop(serving.await) });
                }
                Some(call) = calls.recv() => self.answer_call(model, call, course).await,
            }
        }
        Ok(SessionReport::default())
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
            // The call was turned down, and the conversation ends with why.
            Some(Message::User(parts)) if course.closing.is_none() => {
                if let Some(Part::Text(why)) = parts.last() {
                    return call.answer(why.clone(), Vec::new(), true);
                }
                None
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
        let reply = Reply {
            calls: vec![call],
            stop: Stop::ToolCalls,
            ..Reply::default()
        };
        self.record_reply(model, reply)?;
        match self.conversation.end.take() {
            Some(end) => Err(end),
            None if self.conversation.waiting.is_empty() => Ok(()),
            None => self.run_calls().await,
        }
    }

    fn record_reply(&mut self, model: &ModelRef, reply: Reply) -> Result<(), End> {
        let reply = interpret(reply, &self.conversation.request);
        self.record(Event::Replied {
            stop: reply.stop.clone(),
            turn: Box::new(reply.into_turn(model.clone())),
            usage: None,
            shrunk_by: None,
        })
    }
}
