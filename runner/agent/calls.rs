//! Runs the tool calls of one turn, and words every failure so that the model can mend it.

use std::collections::HashSet;

use serde_json::Value;

use super::conversation::Conversation;
use super::repeats::{Repeats, identity};
use super::transcript::{CallKind, Ran};
use super::{closing, silence};
use crate::changes::DraftError;
use crate::policy::OutsideCall;
use crate::providers::{Image, ToolCall, ToolResult};
use crate::tools::{Tool, ToolError, ToolOutput, Toolbox};

/// Chat Completions and Ollama have no flag for a failed call, so the text has to say it.
pub(super) const ERROR_PREFIX: &str = "Error: ";

/// Calls that run at once. It bounds the requests that one turn has open on the web.
const MOST_AT_ONCE: usize = 8;
/// Far more than a model plans at once, and less than one that has run away produces.
const MOST_IN_A_TURN: usize = 200;

/// Runs the first of the waiting calls, along with any that follow it if they all only read.
/// `Err` stands for a call that waits for the owner.
pub(super) async fn run_next(
    conversation: &Conversation,
    toolbox: &mut Toolbox,
) -> Vec<Result<Ran, OutsideCall>> {
    let Conversation {
        waiting, repeats, ..
    } = conversation;
    let room = MOST_IN_A_TURN.saturating_sub(conversation.calls_made());
    if room == 0 {
        let why = format!("not run: at most {MOST_IN_A_TURN} calls fit in one turn.");
        return waiting
            .iter()
            .map(|call| Ok(failed(call, &why, CallKind::Skipped)))
            .collect();
    }
    let mut distinct = HashSet::new();
    let together: Vec<(&str, Value)> = (waiting.iter().take(MOST_AT_ONCE.min(room)))
        .take_while(|call| {
            Toolbox::runs_together(&call.name)
                && !repeats.is_repeat(call)
                && distinct.insert(identity(call))
        })
        .map_while(|call| Some((call.name.as_str(), arguments(call).ok()?)))
        .collect();
    if together.len() < 2 {
        return vec![run_alone(&waiting[0], repeats, toolbox).await];
    }
    let outcomes = toolbox.call_together(together).await;
    waiting
        .iter()
        .zip(outcomes)
        .map(|(call, outcome)| finished(call, outcome))
        .collect()
}

async fn run_alone(
    call: &ToolCall,
    repeats: &Repeats,
    toolbox: &mut Toolbox,
) -> Result<Ran, OutsideCall> {
    if repeats.is_repeat(call) {
        let why = "you already made this exact call, so it was not run again. Use its result, try something else, or answer.";
        return Ok(failed(call, why, CallKind::Skipped));
    }
    match arguments(call) {
        Ok(arguments) => finished(call, toolbox.call(&call.name, arguments).await),
        Err(why) => Ok(failed(call, &why, CallKind::Looked)),
    }
}

fn arguments(call: &ToolCall) -> Result<Value, String> {
    let advice = "Nothing was done. Call it again with one JSON object.";
    match serde_json::from_str(&call.arguments) {
        Ok(mut arguments @ Value::Object(_)) => {
            closing::strip(&call.name, &mut arguments);
            let is_silence = |key| arguments[key].as_str().is_some_and(silence::is_the_word);
            if ["content", "new"].into_iter().any(is_silence) {
                return Err(
                    "that word is a reply, and no text for a note. Nothing was done.".into(),
                );
            }
            Ok(arguments)
        }
        Ok(_) => Err(format!("the arguments are not a JSON object. {advice}")),
        Err(error) => Err(format!(
            "the arguments are not valid JSON ({error}). {advice}"
        )),
    }
}

fn finished(call: &ToolCall, outcome: Result<ToolOutput, ToolError>) -> Result<Ran, OutsideCall> {
    match outcome {
        Ok(output) => {
            let kind = if only_reads(call) {
                CallKind::Looked
            } else {
                CallKind::Changed
            };
            Ok(Ran {
                has_remarks: output.has_remarks(),
                result: result(call, output.text, false, output.images),
                kind,
            })
        }
        Err(ToolError::NeedsApproval(call)) => Err(call),
        Err(ToolError::Draft(error @ DraftError::Outdated(_))) => {
            Ok(failed(call, &error.to_string(), CallKind::Outdated))
        }
        Err(ToolError::NoFile(why)) => Ok(failed(call, &why, CallKind::Misnamed)),
        Err(ToolError::FailedOutside(why)) => Ok(failed(call, &why, CallKind::FailedOutside)),
        Err(error) => Ok(failed(call, &error.to_string(), CallKind::Looked)),
    }
}

/// An MCP tool may change anything.
fn only_reads(call: &ToolCall) -> bool {
    Tool::named(&call.name).is_some_and(|tool| !tool.offer.writes())
}

fn failed(call: &ToolCall, why: &str, kind: CallKind) -> Ran {
    Ran {
        result: result(call, format!("{ERROR_PREFIX}{why}"), true, Vec::new()),
        kind,
        has_remarks: false,
    }
}

fn result(call: &ToolCall, text: String, is_error: bool, images: Vec<Image>) -> ToolResult {
    ToolResult {
        id: call.id.clone(),
        name: call.name.clone(),
        text,
        is_error,
        images,
    }
}
