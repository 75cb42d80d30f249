//! Builds request bodies and reads response bodies, with no network, one file per wire format.

mod anthropic;
mod chat;
mod gemini;
mod history;
mod ollama;
mod responses;
mod stream;

use serde_json::{Map, Value, json};

pub(super) use chat::{reported_cost, usage as chat_usage};
pub(super) use gemini::model_path as gemini_model_path;

use super::{
    Api, Endpoint, ErrorKind, Image, Message, ModelRef, Part, ProviderError, Reply, Request,
    Schema, Stop, Tier, ToolCall, ToolResult, ToolSpec, Usage, Vendor, classify,
};

/// A reply of more tokens than this may take longer than a silent connection is kept open.
const STREAM_ABOVE: u32 = 21_000;

pub(super) trait Format: Sync {
    fn path(&self, model: &str) -> String;

    /// `request.messages` is not used: `messages` holds them, made fit for this model.
    fn request(
        &self,
        endpoint: &Endpoint,
        model: &str,
        request: &Request,
        messages: &[&Message],
    ) -> Value;

    /// `None` if the body is not a reply in this format.
    fn reply(&self, body: &Value) -> Option<Reply>;

    fn usage(&self, body: &Value) -> Option<Usage>;

    /// Rebuilds the body that an unstreamed request would have had. `None` if the stream ends early.
    fn assemble(&self, _events: Vec<Value>) -> Option<Value> {
        None
    }
}

pub(super) fn format(endpoint: &Endpoint) -> Result<&'static dyn Format, ProviderError> {
    Ok(match endpoint.api {
        Api::OpenaiChat => &chat::Chat,
        Api::OpenaiResponses => &responses::Responses,
        Api::Anthropic => &anthropic::Anthropic,
        Api::Gemini => &gemini::Gemini,
        Api::Ollama => &ollama::Ollama,
        Api::Elevenlabs => {
            let message = "it only speaks; name it under `speech`, and another provider here";
            return Err(ProviderError::new(
                &endpoint.name,
                ErrorKind::Config,
                message,
            ));
        }
        Api::ClaudeCli | Api::CodexCli => {
            let message = "a CLI back end can only run whole jobs; name an HTTP provider here";
            return Err(ProviderError::new(
                &endpoint.name,
                ErrorKind::Config,
                message,
            ));
        }
    })
}

/// Where a chat request goes, below the base URL.
pub(crate) fn path(endpoint: &Endpoint, model: &ModelRef) -> Result<String, ProviderError> {
    Ok(format(endpoint)?.path(&model.model))
}

/// The body of a chat request.
pub fn request(
    endpoint: &Endpoint,
    model: &ModelRef,
    request: &Request,
) -> Result<Value, ProviderError> {
    let history = history::for_model(&request.messages, model);
    let messages: Vec<&Message> = history.iter().map(AsRef::as_ref).collect();
    Ok(format(endpoint)?.request(endpoint, &model.model, request, &messages))
}

/// Reads the body of a successful response, streamed or not. Its text is still as the model wrote it.
pub fn reply(endpoint: &Endpoint, text: &str) -> Result<Reply, ProviderError> {
    if !stream::is_stream(text) {
        return reply_from(endpoint, &classify::parse_json(endpoint, text)?);
    }
    let events = stream::events(text);
    let failure = events
        .iter()
        .find_map(|event| match event["type"].as_str() {
            Some("error") if event["error"].is_null() => Some(classify::embedded(endpoint, event)),
            _ => classify::check_body(endpoint, event).err(),
        });
    let body = match failure {
        Some(error) => Err(error),
        None => format(endpoint)?.assemble(events).ok_or_else(|| {
            ProviderError::new(
                &endpoint.name,
                ErrorKind::Outage,
                "the stream ended before the reply did",
            )
        }),
    };
    reply_from(
        endpoint,
        &body.map_err(|error| ProviderError {
            maybe_billed: true,
            ..error
        })?,
    )
}

pub(super) fn reply_from(endpoint: &Endpoint, body: &Value) -> Result<Reply, ProviderError> {
    let format = format(endpoint)?;
    let usage = format.usage(body);
    let with_usage = |error: ProviderError| ProviderError {
        maybe_billed: error.maybe_billed || usage.is_some(),
        usage: usage.map(Box::new),
        ..error
    };
    let failed =
        |kind, message: String| with_usage(ProviderError::new(&endpoint.name, kind, message));
    classify::check_body(endpoint, body).map_err(with_usage)?;
    if let Some(reason) = chat::interruption(body) {
        let error = failed(
            ErrorKind::Outage,
            format!("the reply was interrupted ({reason})"),
        );
        return Err(ProviderError {
            maybe_billed: true,
            ..error
        });
    }
    let mut reply = format.reply(body).ok_or_else(|| {
        let start = classify::one_line(&body.to_string(), 80);
        failed(
            ErrorKind::Malformed,
            format!("the response holds no reply: {start}"),
        )
    })?;
    reply.usage = usage;
    reply.reported_cost = reported_cost(body);
    reply.served_by = body["model"]
        .as_str()
        .or(body["modelVersion"].as_str())
        .map(str::to_owned);
    // Gemini and many gateways say "stop" even when they call tools.
    match reply.stop {
        Stop::Finished | Stop::ToolCalls if !reply.calls.is_empty() => reply.stop = Stop::ToolCalls,
        _ => reply.calls.clear(),
    }
    Ok(reply)
}

pub(super) fn streams(endpoint: &Endpoint, request: &Request) -> bool {
    // These two keep a waiting connection alive by themselves.
    let kept_alive = matches!(endpoint.vendor, Vendor::Openrouter | Vendor::Deepseek);
    matches!(
        endpoint.api,
        Api::OpenaiChat | Api::OpenaiResponses | Api::Anthropic
    ) && endpoint
        .stream
        .unwrap_or(request.max_output > STREAM_ABOVE && !kept_alive)
}

/// The elements of a list; none of anything else.
pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn string(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A token count. Providers leave out zeros.
pub(super) fn count(value: &Value) -> u64 {
    token_count(value).unwrap_or(0)
}

/// Capped far above any real request, so that sums of counts cannot overflow.
pub(super) fn token_count(value: &Value) -> Option<u64> {
    value
        .as_f64()
        .filter(|count| *count >= 0.0)
        .map(|count| u64::from(count as u32))
}

/// Optional parameters are built as nulls, and must not be sent as such.
fn without_nulls(mut body: Value) -> Value {
    if let Some(fields) = body.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    body
}

fn non_empty(list: Vec<Value>) -> Option<Vec<Value>> {
    (!list.is_empty()).then_some(list)
}

fn tier(name: &Value) -> Tier {
    match string(name).to_lowercase().as_str() {
        "flex" => Tier::Flex,
        "priority" => Tier::Priority,
        "batch" => Tier::Batch,
        _ => Tier::Standard,
    }
}

/// Reads a call. Some servers give no id, and some give an object where a string belongs.
pub(super) fn tool_call(id: &Value, position: usize, name: &Value, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::Null => "{}".to_owned(),
        Value::String(text) if text.trim().is_empty() => "{}".to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let id = match string(id) {
        "" => format!(
            "call_{position}_{}",
            &blake3::hash(format!("{name}{arguments}").as_bytes()).to_hex()[..8]
        ),
        id => id.to_owned(),
    };
    ToolCall {
        id,
        name: string(name).to_owned(),
        arguments,
    }
}

/// The calls in a message of Chat Completions, whose shape Ollama shares.
fn function_calls(message: &Value) -> Vec<ToolCall> {
    (items(&message["tool_calls"]).iter().enumerate())
        .map(|(position, call)| {
            let function = &call["function"];
            tool_call(
                &call["id"],
                position,
                &function["name"],
                &function["arguments"],
            )
        })
        .collect()
}

/// A call's arguments for the history, where servers refuse anything but an object.
fn argument_object(call: &ToolCall) -> Value {
    Value::Object(serde_json::from_str::<Map<_, _>>(&call.arguments).unwrap_or_default())
}

fn function_tool(tool: &ToolSpec) -> Value {
    json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.parameters}})
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, image.base64)
}

fn joined_text(parts: &[Part]) -> String {
    let texts = parts.iter().filter_map(|part| match part {
        Part::Text(text) => Some(text.as_str()),
        Part::Image(_) => None,
    });
    texts.collect::<Vec<_>>().join("\n\n")
}

fn has_images(parts: &[Part]) -> bool {
    parts.iter().any(|part| matches!(part, Part::Image(_)))
}

/// Pictures from tools, as a user's message, for formats whose tool results hold only text.
fn result_images(results: &[ToolResult]) -> Option<Vec<Part>> {
    let images: Vec<Part> = results
        .iter()
        .flat_map(|result| result.images.iter().cloned().map(Part::Image))
        .collect();
    (!images.is_empty()).then(|| {
        [
            vec![Part::Text("The pictures from those results:".into())],
            images,
        ]
        .concat()
    })
}

/// Claude models refuse it, through whichever server.
fn temperature(endpoint: &Endpoint, model: &str, request: &Request) -> Option<f64> {
    let is_claude = endpoint.vendor == Vendor::Anthropic || model.contains("claude");
    request.temperature.filter(|_| !is_claude)
}

/// From GPT-5.6 on, a prompt is written to the cache at a premium unless the request says not to.
/// Only a conversation with tools goes on to read it.
fn cache_options(endpoint: &Endpoint, model: &str, request: &Request) -> Option<Value> {
    let mut numbers = model.strip_prefix("gpt-")?.split('-').next()?.split('.');
    let mut number = || numbers.next().and_then(|number| number.parse::<u32>().ok());
    let charges_writes = (number()?, number().unwrap_or(0)) >= (5, 6);
    let is_read_again = endpoint.cache && !request.tools.is_empty();
    (endpoint.vendor == Vendor::Openai
        && charges_writes
        && endpoint.cache_options
        && !is_read_again)
        .then(|| json!({"mode": "explicit"}))
}

/// Left to themselves, OpenAI's newer models bill a photo at its full size, which has no useful bound.
const IMAGE_DETAIL: &str = "high";

fn named_schema(schema: &Schema) -> Value {
    json!({"name": "answer", "schema": schema.json(), "strict": true})
}
