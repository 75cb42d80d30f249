//! OpenAI Chat Completions, which OpenRouter, DeepSeek, NVIDIA and most gateways also speak.

use serde_json::{Value, json};

use super::{
    Format, IMAGE_DETAIL, argument_object, cache_options, count, data_url, function_calls,
    function_tool, has_images, joined_text, named_schema, non_empty, result_images, stream,
    streams, string, temperature, tier, token_count, without_nulls,
};
use crate::providers::{
    Endpoint, MaxTokensField, Message, Part, Reasoning, Reply, Request, Stop, Turn, Usage, Vendor,
};

pub(super) struct Chat;

impl Format for Chat {
    fn path(&self, _model: &str) -> String {
        "chat/completions".into()
    }

    fn request(
        &self,
        endpoint: &Endpoint,
        model: &str,
        request: &Request,
        messages: &[&Message],
    ) -> Value {
        let openrouter = endpoint.vendor == Vendor::Openrouter;
        let cache_key = request.cache_key.as_ref().filter(|_| endpoint.cache);
        // Claude models cache nothing unless asked.
        let marked = openrouter && model.contains("anthropic/") && cache_key.is_some();
        let mark = json!({"type": "ephemeral"});

        let mut sent = Vec::new();
        match &request.system {
            system if system.is_empty() => {}
            system if marked => sent.push(json!({"role": "system", "content": [{"type": "text", "text": system, "cache_control": mark}]})),
            system => sent.push(json!({"role": "system", "content": system})),
        }
        for message in messages {
            match message {
                // Mistral's models refuse a user message straight after a tool's.
                Message::User(parts) if !has_images(parts) && endpoint.vendor != Vendor::Openai => {
                    match sent.last_mut().filter(|last| last["role"] == "tool") {
                        Some(last) => {
                            last["content"] =
                                format!("{}\n\n{}", string(&last["content"]), joined_text(parts))
                                    .into()
                        }
                        None => sent.push(user(parts)),
                    }
                }
                Message::User(parts) => sent.push(user(parts)),
                Message::Assistant(turn) => sent.push(assistant(turn, endpoint.vendor)),
                Message::ToolResults(results) => {
                    sent.extend(results.iter().map(|result| json!({"role": "tool", "tool_call_id": result.id, "content": result.text})));
                    sent.extend(result_images(results).as_deref().map(user));
                }
            }
        }

        let has_tools = !request.tools.is_empty();
        let limit_name = match endpoint.max_tokens_field {
            MaxTokensField::MaxTokens => "max_tokens",
            MaxTokensField::MaxCompletionTokens => "max_completion_tokens",
        };
        let stream = streams(endpoint, request);
        let is_off = request.reasoning == Some(Reasoning::Off);
        let switched_off_at_deepseek = is_off && endpoint.vendor == Vendor::Deepseek;
        // llama.cpp, vLLM and NVIDIA's servers leave thinking to the model's chat template.
        let takes_template_options = endpoint.vendor == Vendor::Nvidia
            || (endpoint.vendor == Vendor::Other && endpoint.base_url.scheme() == "http");
        without_nulls(json!({
            "model": model,
            "messages": sent,
            "tools": non_empty(request.tools.iter().map(function_tool).collect()),
            "tool_choice": (has_tools && request.answer_only).then_some("none"),
            limit_name: request.max_output,
            "temperature": temperature(endpoint, model, request),
            "response_format": request.schema.as_ref().map(|schema| json!({"type": "json_schema", "json_schema": named_schema(schema)})),
            "reasoning_effort": request.reasoning.filter(|_| !(openrouter || switched_off_at_deepseek)),
            "thinking": switched_off_at_deepseek.then(|| json!({"type": "disabled"})),
            "chat_template_kwargs": (is_off && takes_template_options).then(|| json!({"enable_thinking": false})),
            "reasoning": request.reasoning.filter(|_| openrouter).map(|effort| json!({"effort": effort})),
            "service_tier": endpoint.flex.then_some("flex"),
            "prompt_cache_key": cache_key.filter(|_| endpoint.vendor == Vendor::Openai),
            "prompt_cache_options": cache_options(endpoint, model, request),
            "cache_control": (marked && has_tools && !request.answer_only).then_some(mark),
            "stream": stream.then_some(true),
            "stream_options": stream.then(|| json!({"include_usage": true})),
        }))
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let choice = &body["choices"][0];
        let message = choice
            .get("message")
            .filter(|message| message.is_object())?;
        let text: String = match &message["content"] {
            Value::Array(parts) => parts
                .iter()
                .filter(|part| part["type"] == "text")
                .map(|part| string(&part["text"]))
                .collect(),
            content => string(content).to_owned(),
        };
        let calls = function_calls(message);
        let stop = match (
            string(&choice["finish_reason"]),
            string(&message["refusal"]),
        ) {
            ("content_filter", "") => Stop::Refused("content filter".into()),
            ("length" | "model_length" | "max_tokens", "") => Stop::Truncated,
            (reason, "") if reason.contains("call") => Stop::ToolCalls,
            (_, "") => Stop::Finished,
            (_, refusal) => Stop::Refused(refusal.into()),
        };
        Some(Reply {
            text,
            calls,
            stop,
            tier: tier(&body["service_tier"]),
            raw: message.clone(),
            ..Reply::default()
        })
    }

    fn usage(&self, body: &Value) -> Option<Usage> {
        usage(body).filter(|_| body["usage"]["completion_tokens"].is_number())
    }

    fn assemble(&self, events: Vec<Value>) -> Option<Value> {
        let mut body = json!({});
        let mut message = json!({});
        let mut finish_reason = None;
        for mut event in events {
            for field in ["model", "service_tier", "usage"] {
                if !event[field].is_null() {
                    body[field] = event[field].take();
                }
            }
            if let Some(delta) = event.pointer_mut("/choices/0/delta") {
                stream::merge(&mut message, delta.take());
            }
            finish_reason = event["choices"][0]["finish_reason"]
                .as_str()
                .map(str::to_owned)
                .or(finish_reason);
        }
        body["choices"] = json!([{"message": message, "finish_reason": finish_reason?}]);
        Some(body)
    }
}

fn user(parts: &[Part]) -> Value {
    // Some servers take only a string.
    if !has_images(parts) {
        return json!({"role": "user", "content": joined_text(parts)});
    }
    let content = parts.iter().map(|part| match part {
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Image(image) => json!({"type": "image_url", "image_url": {"url": data_url(image), "detail": IMAGE_DETAIL}}),
    });
    json!({"role": "user", "content": content.collect::<Vec<_>>()})
}

/// The turn as it came, with whatever reasoning state it holds, and its calls in standard form.
fn assistant(turn: &Turn, vendor: Vendor) -> Value {
    let mut fields = turn.raw.as_object().cloned().unwrap_or_default();
    let raw_calls = fields.shift_remove("tool_calls").unwrap_or_default();
    fields.retain(|_, value| {
        !value.is_null() && value.as_array().is_none_or(|list| !list.is_empty())
    });
    fields.insert("role".into(), "assistant".into());
    fields.entry("content").or_insert(match turn.text.as_str() {
        "" => Value::Null,
        text => text.into(),
    });
    if vendor == Vendor::Deepseek {
        fields.entry("reasoning_content").or_insert("".into());
    }
    let calls = turn.calls.iter().enumerate().map(|(position, call)| {
        let mut sent = raw_calls[position].as_object().cloned().unwrap_or_default();
        let valid =
            serde_json::from_str::<Value>(&call.arguments).is_ok_and(|value| value.is_object());
        let arguments = if valid {
            call.arguments.clone()
        } else {
            argument_object(call).to_string()
        };
        sent.insert("id".into(), call.id.as_str().into());
        sent.insert("type".into(), "function".into());
        sent.insert(
            "function".into(),
            json!({"name": call.name, "arguments": arguments}),
        );
        Value::Object(sent)
    });
    fields.extend(non_empty(calls.collect()).map(|calls| ("tool_calls".into(), calls.into())));
    Value::Object(fields)
}

/// The finish reason of a reply that the server abandoned.
pub(super) fn interruption(body: &Value) -> Option<&str> {
    let reason = body["choices"][0]["finish_reason"].as_str();
    reason.filter(|reason| {
        matches!(
            *reason,
            "error" | "insufficient_system_resource" | "aborted" | "abort"
        )
    })
}

/// Also reads an embedding response's usage, which has no output.
pub(in crate::providers) fn usage(body: &Value) -> Option<Usage> {
    let usage = &body["usage"];
    // A server that does not count reports zeros, but no prompt is free.
    let prompt = token_count(&usage["prompt_tokens"]).filter(|tokens| *tokens > 0)?;
    let details = &usage["prompt_tokens_details"];
    let cache_read = count(&details["cached_tokens"])
        .max(count(&usage["prompt_cache_hit_tokens"]))
        .min(prompt);
    let cache_write = count(&details["cache_write_tokens"]).min(prompt - cache_read);
    let input = prompt - cache_read - cache_write;
    // Gemini's and xAI's compatible routes count thinking in the total only.
    let output = count(&usage["completion_tokens"])
        .max(count(&usage["total_tokens"]).saturating_sub(prompt));
    Some(Usage {
        input,
        cache_read,
        cache_write,
        output,
        reasoning: count(&usage["completion_tokens_details"]["reasoning_tokens"]).min(output),
        input_audio: count(&details["audio_tokens"]).min(input),
        ..Usage::default()
    })
}

/// OpenRouter's charge. With the owner's own upstream key, the upstream bill comes on top.
pub(in crate::providers) fn reported_cost(body: &Value) -> Option<f64> {
    let usage = &body["usage"];
    let upstream = usage["cost_details"]["upstream_inference_cost"]
        .as_f64()
        .filter(|_| usage["is_byok"] == true);
    Some(usage["cost"].as_f64()? + upstream.unwrap_or(0.0)).filter(|cost| *cost >= 0.0)
}
