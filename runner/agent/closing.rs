//! Lets a model give its answer with its last change, which saves the request that would only say "done".

use serde_json::{Value, json};

use crate::providers::{ToolCall, ToolSpec};
use crate::tools::Tool;

const ARGUMENT: &str = "final_answer";
const DESCRIPTION: &str = "Only if this call finishes the whole job";
/// What models put into an argument that they do not mean to use.
const FILLERS: [&str; 9] = [
    "", "false", "true", "no", "yes", "null", "none", "n/a", "string",
];

fn writes(name: &str) -> bool {
    Tool::named(name).is_some_and(|tool| tool.offer.writes())
}

/// `specs`, with the argument on each tool that changes notes.
pub(super) fn offer(mut specs: Vec<ToolSpec>) -> Vec<ToolSpec> {
    for spec in specs.iter_mut().filter(|spec| writes(&spec.name)) {
        spec.parameters["properties"][ARGUMENT] =
            json!({"type": "string", "description": DESCRIPTION});
    }
    specs
}

/// Leaves the arguments that are the tool's own.
pub(super) fn strip(name: &str, arguments: &mut Value) {
    if let Some(arguments) = arguments.as_object_mut()
        && Tool::named(name).is_some()
    {
        arguments.shift_remove(ARGUMENT);
    }
}

/// The answer that a turn's calls end with. There is none if one of them looks something up, since
/// the answer was written without its result.
pub(super) fn answer_with(calls: &[ToolCall]) -> Option<String> {
    let answer = |call: &ToolCall| {
        let arguments: Value = serde_json::from_str(&call.arguments).ok()?;
        let text = arguments[ARGUMENT].as_str()?.trim();
        let mut unmeant = FILLERS.iter().chain([&DESCRIPTION]);
        (!unmeant.any(|filler| text.eq_ignore_ascii_case(filler))).then(|| text.to_owned())
    };
    let only_writes = calls.iter().all(|call| writes(&call.name));
    calls.iter().rev().find_map(answer).filter(|_| only_writes)
}
