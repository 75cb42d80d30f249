//! Anthropic Messages.

use serde_json::{Value, json};

use super::{
    Format, argument_object, count, items, non_empty, stream, streams, string, temperature, tier,
    token_count, tool_call, without_nulls,
};
use crate::providers::{
    Endpoint, Image, Message, Part, Reasoning, Reply, Request, Stop, ToolResult, Turn, Usage,
};

pub(super) struct Anthropic;

impl Format for Anthropic {
    fn path(&self, _model: &str) -> String {
        "messages".into()
    }

    fn request(
        &self,
        endpoint: &Endpoint,
        model: &str,
        request: &Request,
        messages: &[&Message],
    ) -> Value {
        let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
        for message in messages {
            let (role, blocks) = match message {
                Message::User(parts) => ("user", parts.iter().filter_map(part).collect()),
                Message::Assistant(turn) => ("assistant", assistant(turn)),
                Message::ToolResults(results) => ("user", results.iter().map(result).collect()),
            };
            match turns.last_mut() {
                Some((last_role, last)) if *last_role == role => last.extend(blocks),
                _ => turns.push((role, blocks)),
            }
        }
        let mut system: Vec<Value> = text(&request.system).into_iter().collect();
        if endpoint.cache && request.cache_key.is_some() {
            mark(system.last_mut());
            // Writing to the cache costs extra, so the conversation goes there only if it can go on.
            if !request.tools.is_empty() && !request.answer_only {
                // The job's instructions come first, and other runs of the job share them.
                mark(turns.first_mut().and_then(|(_, blocks)| blocks.first_mut()));
                mark(
                    turns
                        .iter_mut()
                        .rfind(|(role, _)| *role == "user")
                        .and_then(|(_, blocks)| blocks.last_mut()),
                );
            }
        }
        let tools = request.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "input_schema": tool.parameters})
        });
        let messages = turns
            .into_iter()
            .map(|(role, blocks)| json!({"role": role, "content": blocks}));
        let output = without_nulls(json!({
            "effort": request.reasoning.and_then(Reasoning::level),
            "format": request.schema.as_ref().map(|schema| json!({"type": "json_schema", "schema": schema.json_without_limits()})),
        }));
        without_nulls(json!({
            "model": model,
            "system": non_empty(system),
            "messages": messages.collect::<Vec<_>>(),
            "tools": non_empty(tools.collect()),
            "tool_choice": (request.answer_only && !request.tools.is_empty()).then(|| json!({"type": "none"})),
            "max_tokens": request.max_output,
            "temperature": temperature(endpoint, model, request),
            "thinking": (request.reasoning == Some(Reasoning::Off)).then(|| json!({"type": "disabled"})),
            "output_config": Some(output).filter(|output| *output != json!({})),
            "stream": streams(endpoint, request).then_some(true),
        }))
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        // Ollama's imitation sends null for an empty reply.
        let content = body
            .get("content")
            .filter(|content| content.is_array() || body["type"] == "message")?;
        let of_type = |kind: &'static str| {
            items(content)
                .iter()
                .filter(move |block| block["type"] == kind)
        };
        let calls = of_type("tool_use").enumerate().map(|(position, block)| {
            tool_call(&block["id"], position, &block["name"], &block["input"])
        });
        let stop = match string(&body["stop_reason"]) {
            "max_tokens" | "model_context_window_exceeded" => Stop::Truncated,
            "tool_use" => Stop::ToolCalls,
            "pause_turn" => Stop::Paused,
            "refusal" => Stop::Refused(
                body["stop_details"]["explanation"]
                    .as_str()
                    .unwrap_or("no reason given")
                    .into(),
            ),
            reason @ "schema_enforcement_failed" => Stop::Garbled(reason.into()),
            _ => Stop::Finished,
        };
        Some(Reply {
            text: of_type("text")
                .map(|block| string(&block["text"]))
                .collect(),
            calls: calls.collect(),
            stop,
            tier: tier(&body["usage"]["service_tier"]),
            raw: content.clone(),
            ..Reply::default()
        })
    }

    fn usage(&self, body: &Value) -> Option<Usage> {
        let usage = &body["usage"];
        let cache_write = count(&usage["cache_creation_input_tokens"]);
        let usage = Usage {
            input: token_count(&usage["input_tokens"])?,
            cache_read: count(&usage["cache_read_input_tokens"]),
            cache_write,
            cache_write_long: count(&usage["cache_creation"]["ephemeral_1h_input_tokens"])
                .min(cache_write),
            output: token_count(&usage["output_tokens"])?,
            reasoning: count(&usage["output_tokens_details"]["thinking_tokens"]),
            input_audio: 0,
            searches: count(&usage["server_tool_use"]["web_search_requests"]),
        };
        (usage.prompt() > 0).then_some(usage)
    }

    fn assemble(&self, events: Vec<Value>) -> Option<Value> {
        let mut message = serde_json::Map::new();
        let mut usage = serde_json::Map::new();
        let mut blocks = Vec::new();
        for mut event in events {
            let fields = |value: &Value| {
                without_nulls(value.clone())
                    .as_object()
                    .cloned()
                    .unwrap_or_default()
            };
            let index = count(&event["index"]) as usize;
            match string(&event["type"]) {
                "message_start" => {
                    message = fields(&event["message"]);
                    usage = fields(&event["message"]["usage"]);
                }
                "content_block_start" => blocks.push(event["content_block"].take()),
                "content_block_delta" => {
                    stream::merge(blocks.get_mut(index)?, event["delta"].take())
                }
                // Its counts are totals so far, not increments.
                "message_delta" => {
                    message.extend(fields(&event["delta"]));
                    usage.extend(fields(&event["usage"]));
                }
                "message_stop" => {
                    blocks.iter_mut().for_each(finish_input);
                    message.extend([
                        ("content".into(), blocks.into()),
                        ("usage".into(), usage.into()),
                    ]);
                    return Some(message.into());
                }
                _ => {}
            }
        }
        None
    }
}

/// A streamed call's input arrives as fragments of JSON text.
fn finish_input(block: &mut Value) {
    let text = block
        .as_object_mut()
        .and_then(|fields| fields.shift_remove("partial_json"));
    if let Some(text) = text.filter(|text| text != "") {
        block["input"] = serde_json::from_str(string(&text)).unwrap_or(text);
    }
}

fn mark(block: Option<&mut Value>) {
    if let Some(fields) = block.and_then(Value::as_object_mut) {
        fields.insert("cache_control".into(), json!({"type": "ephemeral"}));
    }
}

/// The API refuses a blank text block.
fn text(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({"type": "text", "text": text}))
}

fn image(image: &Image) -> Value {
    json!({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": image.base64}})
}

fn part(part: &Part) -> Option<Value> {
    match part {
        Part::Text(words) => text(words),
        Part::Image(picture) => Some(image(picture)),
    }
}

fn assistant(turn: &Turn) -> Vec<Value> {
    if let Some(blocks) = turn.raw.as_array() {
        return blocks
            .iter()
            .filter(|block| block["type"] != "text" || !string(&block["text"]).trim().is_empty())
            .cloned()
            .collect();
    }
    let calls = turn.calls.iter().map(|call| {
        json!({"type": "tool_use", "id": call.id, "name": call.name, "input": argument_object(call)})
    });
    text(&turn.text).into_iter().chain(calls).collect()
}

fn result(result: &ToolResult) -> Value {
    let content: Value = if result.images.is_empty() {
        result.text.as_str().into()
    } else {
        text(&result.text)
            .into_iter()
            .chain(result.images.iter().map(image))
            .collect()
    };
    without_nulls(json!({
        "type": "tool_result",
        "tool_use_id": result.id,
        "content": content,
        "is_error": result.is_error.then_some(true),
    }))
}
