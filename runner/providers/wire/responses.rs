//! OpenAI Responses, used without server-side state.

use serde_json::{Value, json};

use super::{
    Format, IMAGE_DETAIL, argument_object, cache_options, count, data_url, has_images, items,
    joined_text, named_schema, non_empty, streams, string, temperature, tier, token_count,
    tool_call, without_nulls,
};
use crate::providers::{
    Endpoint, Image, Message, Part, Reply, Request, Stop, ToolResult, Turn, Usage, Vendor,
};

/// The API refuses a smaller limit.
const SMALLEST_OUTPUT: u32 = 16;

pub(super) struct Responses;

impl Format for Responses {
    fn path(&self, _model: &str) -> String {
        "responses".into()
    }

    fn request(
        &self,
        endpoint: &Endpoint,
        model: &str,
        request: &Request,
        messages: &[&Message],
    ) -> Value {
        let mut input = Vec::new();
        for message in messages {
            match message {
                Message::User(parts) => input.push(user(parts)),
                Message::Assistant(turn) => input.extend(assistant(turn)),
                Message::ToolResults(results) => input.extend(results.iter().map(result)),
            }
        }
        // Strict mode, the default, would make every optional argument required.
        let tools = request.tools.iter().map(|tool| {
            json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.parameters, "strict": false})
        });
        let format = request.schema.as_ref().map(|schema| {
            let mut format = named_schema(schema);
            format["type"] = "json_schema".into();
            json!({"format": format})
        });
        without_nulls(json!({
            "model": model,
            "instructions": Some(&request.system).filter(|system| !system.is_empty()),
            "input": input,
            "tools": non_empty(tools.collect()),
            "tool_choice": (request.answer_only && !request.tools.is_empty()).then_some("none"),
            "max_output_tokens": request.max_output.max(SMALLEST_OUTPUT),
            "temperature": temperature(endpoint, model, request),
            "text": format,
            "reasoning": request.reasoning.map(|effort| json!({"effort": effort})),
            "service_tier": endpoint.flex.then_some("flex"),
            "prompt_cache_key": request.cache_key.as_ref().filter(|_| endpoint.cache && endpoint.vendor == Vendor::Openai),
            "prompt_cache_options": cache_options(endpoint, model, request),
            "store": false,
            "stream": streams(endpoint, request).then_some(true),
        }))
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let output = body["output"].as_array()?;
        let of_type = |kind: &'static str| output.iter().filter(move |item| item["type"] == kind);
        // Commentary is the model's running account of its work, unless it is all there is.
        let has_answer = of_type("message").any(|message| message["phase"] != "commentary");
        let gather = |field: &str| -> String {
            let messages = of_type("message")
                .filter(|message| !has_answer || message["phase"] != "commentary");
            messages
                .flat_map(|message| items(&message["content"]))
                .map(|part| string(&part[field]))
                .collect()
        };
        let calls = of_type("function_call")
            .enumerate()
            .map(|(position, call)| {
                tool_call(
                    &call["call_id"],
                    position,
                    &call["name"],
                    &call["arguments"],
                )
            });
        let refusal = gather("refusal");
        let stop = match (
            string(&body["status"]),
            string(&body["incomplete_details"]["reason"]),
        ) {
            _ if !refusal.is_empty() => Stop::Refused(refusal),
            ("incomplete", "content_filter") => Stop::Refused("content filter".into()),
            ("incomplete", _) => Stop::Truncated,
            ("completed" | "", _) => Stop::Finished,
            (status, _) => Stop::Garbled(format!("status {status}")),
        };
        Some(Reply {
            text: gather("text"),
            calls: calls.collect(),
            stop,
            tier: tier(&body["service_tier"]),
            raw: body["output"].clone(),
            ..Reply::default()
        })
    }

    fn usage(&self, body: &Value) -> Option<Usage> {
        let usage = &body["usage"];
        let prompt = token_count(&usage["input_tokens"]).filter(|tokens| *tokens > 0)?;
        let details = &usage["input_tokens_details"];
        let cache_read = count(&details["cached_tokens"]).min(prompt);
        let cache_write = count(&details["cache_write_tokens"]).min(prompt - cache_read);
        Some(Usage {
            input: prompt - cache_read - cache_write,
            cache_read,
            cache_write,
            output: token_count(&usage["output_tokens"])?,
            reasoning: count(&usage["output_tokens_details"]["reasoning_tokens"]),
            ..Usage::default()
        })
    }

    fn assemble(&self, events: Vec<Value>) -> Option<Value> {
        let ends = |event: &Value| {
            matches!(
                string(&event["type"]),
                "response.completed" | "response.incomplete" | "response.failed"
            )
        };
        events
            .into_iter()
            .rfind(ends)
            .map(|mut event| event["response"].take())
    }
}

fn user(parts: &[Part]) -> Value {
    if !has_images(parts) {
        return json!({"role": "user", "content": joined_text(parts)});
    }
    let content = parts.iter().map(|part| match part {
        Part::Text(text) => json!({"type": "input_text", "text": text}),
        Part::Image(picture) => image(picture),
    });
    json!({"role": "user", "content": content.collect::<Vec<_>>()})
}

fn image(image: &Image) -> Value {
    json!({"type": "input_image", "image_url": data_url(image), "detail": IMAGE_DETAIL})
}

fn assistant(turn: &Turn) -> Vec<Value> {
    if let Some(output) = turn.raw.as_array() {
        return output.clone();
    }
    let text = (!turn.text.is_empty()).then(|| json!({"role": "assistant", "content": turn.text}));
    let calls = turn.calls.iter().map(|call| {
        json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": argument_object(call).to_string()})
    });
    text.into_iter().chain(calls).collect()
}

fn result(result: &ToolResult) -> Value {
    let output: Value = if result.images.is_empty() {
        result.text.as_str().into()
    } else {
        let text = json!({"type": "input_text", "text": result.text});
        std::iter::once(text)
            .chain(result.images.iter().map(image))
            .collect()
    };
    json!({"type": "function_call_output", "call_id": result.id, "output": output})
}
