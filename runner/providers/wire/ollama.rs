//! Ollama's own chat route, the only one on which the context size can be set.

use serde_json::{Value, json};

use super::{
    Format, argument_object, count, function_calls, function_tool, joined_text, non_empty,
    result_images, string, token_count, without_nulls,
};
use crate::providers::{
    Effort, Endpoint, Message, Part, Reply, Request, Schema, Stop, Turn, Usage,
};

pub(super) struct Ollama;

impl Format for Ollama {
    fn path(&self, _model: &str) -> String {
        "api/chat".into()
    }

    fn request(
        &self,
        endpoint: &Endpoint,
        model: &str,
        request: &Request,
        messages: &[&Message],
    ) -> Value {
        let mut sent = Vec::new();
        if !request.system.is_empty() {
            sent.push(json!({"role": "system", "content": request.system}));
        }
        for message in messages {
            match message {
                Message::User(parts) => sent.push(user(parts)),
                Message::Assistant(turn) => sent.push(assistant(turn)),
                Message::ToolResults(results) => {
                    sent.extend(results.iter().map(|result| {
                        json!({"role": "tool", "tool_name": result.name, "tool_call_id": result.id, "content": result.text})
                    }));
                    sent.extend(result_images(results).as_deref().map(user));
                }
            }
        }
        // There is no `tool_choice`, but the tools start the prompt, which is not evaluated again.
        let tools = request.tools.iter().map(function_tool);
        without_nulls(json!({
            "model": model,
            "messages": sent,
            "tools": non_empty(tools.collect()),
            "format": request.schema.as_ref().map(Schema::json),
            "think": request.reasoning.map(|asked| asked.level().map_or(json!(false), |level| json!(level.min(Effort::High)))),
            "options": without_nulls(json!({
                "num_ctx": endpoint.context,
                "num_predict": request.max_output,
                "temperature": request.temperature,
            })),
            "stream": false,
            // Without these two, Ollama silently drops the oldest messages that do not fit.
            "truncate": false,
            "shift": false,
        }))
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let message = body.get("message").filter(|message| message.is_object())?;
        let calls = function_calls(message);
        let stop = match string(&body["done_reason"]) {
            "length" => Stop::Truncated,
            _ if body["done"] == false => Stop::Garbled("the reply is unfinished".into()),
            _ => Stop::Finished,
        };
        let text = string(&message["content"]).to_owned();
        Some(Reply {
            text,
            calls,
            stop,
            raw: message.clone(),
            ..Reply::default()
        })
    }

    fn usage(&self, body: &Value) -> Option<Usage> {
        let (input, output) = (&body["prompt_eval_count"], &body["eval_count"]);
        token_count(input).or(token_count(output))?;
        Some(Usage {
            input: count(input),
            output: count(output),
            ..Usage::default()
        })
    }
}

fn user(parts: &[Part]) -> Value {
    let images = parts.iter().filter_map(|part| match part {
        Part::Image(image) => Some(image.base64.as_str().into()),
        Part::Text(_) => None,
    });
    without_nulls(
        json!({"role": "user", "content": joined_text(parts), "images": non_empty(images.collect())}),
    )
}

fn assistant(turn: &Turn) -> Value {
    if turn.raw.is_object() {
        return turn.raw.clone();
    }
    let calls = turn.calls.iter().map(|call| {
        json!({"id": call.id, "function": {"name": call.name, "arguments": argument_object(call)}})
    });
    without_nulls(
        json!({"role": "assistant", "content": turn.text, "tool_calls": non_empty(calls.collect())}),
    )
}
