//! Gemini `generateContent`.

use serde_json::{Value, json};

use super::{
    Format, argument_object, count, items, non_empty, string, tier, token_count, tool_call,
    without_nulls,
};
use crate::providers::{
    Effort, Endpoint, Image, Message, Part, Reasoning, Reply, Request, Schema, Stop, ToolResult,
    Turn, Usage,
};

/// Google's stand-in signature for a call that another model made.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

pub(super) struct Gemini;

/// Google's own lists and docs put `models/` in front of a name.
pub(in crate::providers) fn model_path(model: &str) -> String {
    format!("models/{}", model.trim_start_matches("models/"))
}

impl Format for Gemini {
    fn path(&self, model: &str) -> String {
        format!("{}:generateContent", model_path(model))
    }

    fn request(
        &self,
        endpoint: &Endpoint,
        model: &str,
        request: &Request,
        messages: &[&Message],
    ) -> Value {
        let mut contents = Vec::new();
        let mut last_turn = &Value::Null;
        for message in messages {
            let (role, parts) = match message {
                Message::User(parts) => ("user", parts.iter().filter_map(part).collect()),
                Message::Assistant(turn) => {
                    last_turn = &turn.raw;
                    ("model", assistant(turn))
                }
                Message::ToolResults(results) => {
                    let images = results.iter().flat_map(|result| &result.images).map(image);
                    (
                        "user",
                        results
                            .iter()
                            .map(|answer| result(answer, last_turn))
                            .chain(images)
                            .collect(),
                    )
                }
            };
            contents.push(json!({"role": role, "parts": parts}));
        }
        let declarations = request.tools.iter().map(|tool| {
            json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": tool.parameters})
        });
        without_nulls(json!({
            "systemInstruction": text(&request.system).map(|part| json!({"parts": [part]})),
            "contents": contents,
            "tools": non_empty(declarations.collect()).map(|list| json!([{"functionDeclarations": list}])),
            "toolConfig": (request.answer_only && !request.tools.is_empty()).then(|| json!({"functionCallingConfig": {"mode": "NONE"}})),
            "generationConfig": without_nulls(json!({
                "maxOutputTokens": request.max_output,
                "temperature": request.temperature,
                "responseMimeType": request.schema.as_ref().map(|_| "application/json"),
                "responseJsonSchema": request.schema.as_ref().map(Schema::json),
                "thinkingConfig": request.reasoning.map(|effort| thinking(model, effort, request.max_output)),
            })),
            "serviceTier": endpoint.flex.then_some("flex"),
        }))
    }

    fn reply(&self, body: &Value) -> Option<Reply> {
        let tier = tier(&body["usageMetadata"]["serviceTier"]);
        if let Some(reason) = body["promptFeedback"]["blockReason"].as_str() {
            return Some(Reply {
                stop: Stop::Refused(reason.into()),
                tier,
                ..Reply::default()
            });
        }
        let candidate = body["candidates"].get(0)?;
        let parts = items(&candidate["content"]["parts"]);
        let calls = parts
            .iter()
            .filter_map(|part| part.get("functionCall"))
            .enumerate()
            .map(|(position, call)| tool_call(&call["id"], position, &call["name"], &call["args"]));
        let stop = match string(&candidate["finishReason"]) {
            "STOP" | "" => Stop::Finished,
            "MAX_TOKENS" | "CONTINUATION" => Stop::Truncated,
            reason @ ("SAFETY" | "RECITATION" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII"
            | "LANGUAGE" | "IMAGE_SAFETY") => Stop::Refused(reason.into()),
            reason => Stop::Garbled(reason.into()),
        };
        Some(Reply {
            text: parts
                .iter()
                .filter(|part| part["thought"] != true)
                .map(|part| match part["audioTranscription"]["text"].as_str() {
                    Some(passage) if string(&part["text"]).is_empty() => format!("{passage}\n"),
                    _ => string(&part["text"]).to_owned(),
                })
                .collect(),
            calls: calls.collect(),
            stop,
            tier,
            raw: candidate["content"]["parts"].clone(),
            ..Reply::default()
        })
    }

    fn usage(&self, body: &Value) -> Option<Usage> {
        let usage = &body["usageMetadata"];
        let prompt =
            token_count(&usage["promptTokenCount"])? + count(&usage["toolUsePromptTokenCount"]);
        let cache_read = count(&usage["cachedContentTokenCount"]).min(prompt);
        let reasoning = count(&usage["thoughtsTokenCount"]);
        let audio = |field: &str| -> u64 {
            let entries = items(&usage[field])
                .iter()
                .filter(|entry| entry["modality"] == "AUDIO");
            entries.map(|entry| count(&entry["tokenCount"])).sum()
        };
        let input = prompt - cache_read;
        Some(Usage {
            input,
            cache_read,
            output: count(&usage["candidatesTokenCount"]) + reasoning,
            reasoning,
            input_audio: audio("promptTokensDetails")
                .saturating_sub(audio("cacheTokensDetails"))
                .min(input),
            ..Usage::default()
        })
    }
}

/// Version 2 models take a number of tokens, and later ones a level, of which `minimal` is the least.
fn thinking(model: &str, reasoning: Reasoning, max_output: u32) -> Value {
    let effort = match (model.contains("gemini-2"), reasoning) {
        (false, Reasoning::Off) => return json!({"thinkingLevel": "minimal"}),
        (false, Reasoning::At(level)) => return json!({"thinkingLevel": level.min(Effort::High)}),
        (true, Reasoning::Off) => return json!({"thinkingBudget": 0}),
        (true, Reasoning::At(level)) => level,
    };
    let budget = match effort {
        Effort::Low => 1_024,
        Effort::Medium => 4_096,
        Effort::High => 8_192,
        Effort::Xhigh | Effort::Max => 24_576,
    };
    // Thinking counts against the output limit, so half is kept for the answer.
    json!({"thinkingBudget": budget.min(max_output / 2)})
}

fn text(text: &str) -> Option<Value> {
    (!text.is_empty()).then(|| json!({"text": text}))
}

fn image(image: &Image) -> Value {
    json!({"inlineData": {"mimeType": image.media_type, "data": image.base64}})
}

fn part(part: &Part) -> Option<Value> {
    match part {
        Part::Text(words) => text(words),
        Part::Image(picture) => Some(image(picture)),
    }
}

fn assistant(turn: &Turn) -> Vec<Value> {
    if let Some(parts) = turn.raw.as_array() {
        return parts.clone();
    }
    let calls = turn.calls.iter().map(|call| {
        json!({"functionCall": {"name": call.name, "args": argument_object(call)}, "thoughtSignature": FOREIGN_SIGNATURE})
    });
    text(&turn.text).into_iter().chain(calls).collect()
}

/// An id goes back only if the model gave it; otherwise results pair with calls by order.
fn result(result: &ToolResult, called_in: &Value) -> Value {
    let given = items(called_in)
        .iter()
        .any(|part| part["functionCall"]["id"] == *result.id);
    let field = if result.is_error { "error" } else { "output" };
    json!({"functionResponse": without_nulls(json!({
        "id": given.then_some(&result.id),
        "name": result.name,
        "response": {field: result.text},
    }))})
}
