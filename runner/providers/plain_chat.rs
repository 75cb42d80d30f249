//! A request for a model whose chat template lacks tools or a system prompt, as Gemma's does.

use serde_json::{Value, json};

use super::{Message, Part, Request};

const HOW_TO_CALL: &str = "To call a tool, reply with only <tool_call>{\"name\": …, \"arguments\": {…}}</tool_call>, \
     and wait for its result. The tools:";

/// Tools, calls and results become text. The reply's calls are read from its text, as any model's are.
pub(super) fn spell_out_tools(request: &mut Request) {
    if request.tools.is_empty() {
        return;
    }
    request.system += &format!("\n\n{HOW_TO_CALL}");
    for tool in std::mem::take(&mut request.tools) {
        request.system += &format!("\n{}", json!(tool));
    }
    for message in std::mem::take(&mut request.messages) {
        match message {
            Message::User(parts) => match request.messages.last_mut() {
                Some(Message::User(earlier)) => earlier.extend(parts),
                _ => request.messages.push(Message::User(parts)),
            },
            Message::Assistant(mut turn) => {
                for call in std::mem::take(&mut turn.calls) {
                    turn.text += &format!(
                        "<tool_call>{{\"name\": {}, \"arguments\": {}}}</tool_call>",
                        json!(call.name),
                        call.arguments
                    );
                }
                turn.raw = Value::Null;
                request.messages.push(Message::Assistant(turn));
            }
            Message::ToolResults(results) => {
                for result in results {
                    request.tell(&format!(
                        "<tool_response>\n{}\n</tool_response>",
                        result.text
                    ));
                }
            }
        }
    }
}

pub(super) fn move_system_prompt(request: &mut Request) {
    if let Some(Message::User(parts)) = request.messages.first_mut()
        && !request.system.is_empty()
    {
        parts.insert(0, Part::Text(std::mem::take(&mut request.system)));
    }
}
