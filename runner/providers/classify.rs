//! Reads every provider's error bodies and headers, and decides what kind of failure they are.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::wire::items;
use super::{Api, Endpoint, ErrorKind, ProviderError};

const MAX_MESSAGE_CHARS: usize = 400;
/// No provider's allowance takes longer than a month to reset.
const LONGEST_WAIT: Duration = Duration::from_secs(31 * 24 * 3600);

const SPENT_FUNDS: &[&str] = &[
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "usage_limit_exceeded",
    "billing_error",
    "billing_hard_limit",
    "credit balance is too low",
    "specified api usage limits",
    "specified workspace api usage limits",
    "key limit exceeded",
];
const DAILY_QUOTA: &[&str] = &["perday", "per-day", "per day"];
/// A 429 that no wait ends: OpenAI's for one request above the whole limit per minute.
const OVER_RATE_ALONE: &[&str] = &["request too large for"];
/// Another: Gemini's for a model that the free tier does not include.
const NO_ALLOWANCE: &[&str] = &[", limit: 0"];
const BAD_KEY: &[&str] = &["api_key_invalid", "invalid_api_key", "authentication_error"];
const FULL_CONTEXT: &[&str] = &[
    "context_length_exceeded",
    "context length",
    "context window",
    "context size",
    "context limit",
    "prompt is too long",
    "exceeds the maximum number of tokens",
    "request_too_large",
];
const UNKNOWN_MODEL: &[&str] = &[
    "model_not_found",
    "not a valid model",
    "supported api model names",
    "model does not exist",
];
/// Groq's codes, then the words of Ollama's parsers, llama.cpp's and vLLM's.
const UNPARSED_REPLY: &[&str] = &[
    "tool_use_failed",
    "output_parse_failed",
    "json_validate_failed",
    "parsing tool call",
    "parse tool call",
    "tool call parsing",
    "xml syntax error",
    "failed to parse xml",
    "expected element type",
    "failed to parse input at pos",
    "does not match the expected peg",
    "tokens remaining in message header",
];
/// The same from Go's JSON parser, which for a request of ours would come with a 400.
const UNPARSED_JSON: &[&str] = &["invalid character '", "unexpected end of json input"];
/// OpenRouter's 404 for a model that exists, but lacks something that the request needs.
const NO_ROUTE: &[&str] = &["no endpoints found that"];
const MODERATION: &[&str] = &["moderation", "flagged", "guardrail"];
const BUSY: &[&str] = &["rate_limit", "slow_down", "resource_exhausted"];
const REFUSED_REQUEST: &[&str] = &[
    "invalid_request",
    "invalid_prompt",
    "invalid_argument",
    "invalid_image",
    "policy_violation",
];

/// A response with a status other than success.
pub(super) fn failure(
    endpoint: &Endpoint,
    status: u16,
    headers: &HeaderMap,
    body: &str,
) -> ProviderError {
    if (300..400).contains(&status) {
        let message = format!(
            "HTTP {status}: redirects are not followed, to keep the key safe; set `base-url` to the final address"
        );
        return ProviderError {
            status: Some(status),
            ..ProviderError::new(&endpoint.name, ErrorKind::Config, message)
        };
    }
    let parsed = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
    // Gemini's OpenAI-compatible route wraps its errors in a list.
    let body = parsed.get(0).unwrap_or(&parsed);
    let detail = body
        .get("error")
        .filter(|detail| !detail.is_null())
        .unwrap_or(body);
    let mut error = describe(endpoint, Some(status), detail, retry_after(headers));
    match headers.get("x-should-retry").map(|value| value.as_bytes()) {
        Some(b"true") if error.kind != ErrorKind::Funds => error.retryable = true,
        Some(b"false") => error.retryable = false,
        _ => {}
    }
    // A proxy that gave up waiting says nothing about what the model behind it did.
    error.maybe_billed |= matches!(status, 504 | 524);
    error
}

/// An error that a successful response carries in its body.
pub(super) fn check_body(endpoint: &Endpoint, body: &Value) -> Result<(), ProviderError> {
    let detail = [&body["error"], &body["choices"][0]["error"]]
        .into_iter()
        .find(|detail| match detail {
            Value::Object(fields) => !fields.is_empty(),
            Value::String(text) => !text.is_empty(),
            _ => false,
        });
    detail.map_or(Ok(()), |detail| Err(embedded(endpoint, detail)))
}

/// An error object with no HTTP status of its own, though its `code` may be one.
pub(super) fn embedded(endpoint: &Endpoint, detail: &Value) -> ProviderError {
    let code = detail["code"]
        .as_u64()
        .and_then(|code| u16::try_from(code).ok());
    let mut error = describe(
        endpoint,
        code.filter(|code| (400..600).contains(code)),
        detail,
        None,
    );
    error.maybe_billed |= error.kind == ErrorKind::Outage;
    error
}

pub(super) fn parse_json(endpoint: &Endpoint, text: &str) -> Result<Value, ProviderError> {
    serde_json::from_str(text).map_err(|cause| {
        let message = format!("the response is not JSON: \"{}\"", one_line(text, 80));
        let error = ProviderError::new(&endpoint.name, ErrorKind::Malformed, message);
        // A body that stops early was cut off on the way, which may not happen again.
        ProviderError {
            retryable: cause.is_eof(),
            ..error
        }
    })
}

fn describe(
    endpoint: &Endpoint,
    status: Option<u16>,
    detail: &Value,
    wait: Option<Duration>,
) -> ProviderError {
    let wait = wait.or_else(|| retry_delay(detail));
    let kind = kind(
        endpoint.api,
        status,
        &detail.to_string().to_lowercase(),
        wait.is_some(),
    );
    let said = [
        detail,
        &detail["message"],
        &detail["detail"],
        &detail["detail"]["message"],
    ]
    .into_iter()
    .find_map(Value::as_str);
    let mut said = said.map_or_else(|| detail.to_string(), str::to_owned);
    // OpenRouter's own message for an upstream failure is only "Provider returned error".
    if let Some(upstream) = detail["metadata"]["raw"].as_str() {
        said = format!("{said}: {upstream}");
    }
    let said = one_line(&said, MAX_MESSAGE_CHARS);
    let message = match status {
        Some(status) if said.is_empty() => format!("HTTP {status}"),
        Some(status) => format!("HTTP {status}: {said}"),
        None => said,
    };
    ProviderError {
        status,
        retry_after: wait,
        ..ProviderError::new(&endpoint.name, kind, message)
    }
}

fn kind(api: Api, status: Option<u16>, detail: &str, told_to_wait: bool) -> ErrorKind {
    let is_ollama = api == Api::Ollama;
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| detail.contains(phrase));
    match status {
        // First, since these quote the model, which may say anything.
        _ if says(UNPARSED_REPLY) => ErrorKind::Garbled,
        Some(500) if is_ollama && says(UNPARSED_JSON) => ErrorKind::Garbled,
        _ if says(SPENT_FUNDS) => ErrorKind::Funds,
        Some(402) if told_to_wait => ErrorKind::RateLimit,
        Some(402) => ErrorKind::Funds,
        Some(429) if says(OVER_RATE_ALONE) => ErrorKind::ContextFull,
        Some(429) if says(NO_ALLOWANCE) => ErrorKind::Rejected,
        Some(429) if says(DAILY_QUOTA) => ErrorKind::Quota,
        Some(429) => ErrorKind::RateLimit,
        Some(403) if says(MODERATION) => ErrorKind::Rejected,
        // The key is good for other models, whose jobs must not be paused.
        Some(403) if says(UNKNOWN_MODEL) => ErrorKind::UnknownModel,
        Some(401 | 403) => ErrorKind::BadKey,
        _ if says(BAD_KEY) => ErrorKind::BadKey,
        Some(413) => ErrorKind::ContextFull,
        _ if says(FULL_CONTEXT) => ErrorKind::ContextFull,
        Some(404) if says(NO_ROUTE) => ErrorKind::Rejected,
        Some(404) => ErrorKind::UnknownModel,
        _ if says(UNKNOWN_MODEL) => ErrorKind::UnknownModel,
        Some(501) => ErrorKind::Rejected,
        Some(408 | 409 | 500..) => ErrorKind::Outage,
        Some(_) => ErrorKind::Rejected,
        None if says(BUSY) => ErrorKind::RateLimit,
        None if says(REFUSED_REQUEST) => ErrorKind::Rejected,
        None => ErrorKind::Outage,
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let millis = || wait_of(header("retry-after-ms")?.parse::<f64>().ok()? / 1000.0);
    let seconds = || wait_of(header("retry-after")?.parse().ok()?);
    let date = || {
        let until = DateTimeParser::new()
            .parse_timestamp(header("retry-after")?)
            .ok()?;
        wait_of(until.duration_since(Timestamp::now()).as_secs_f64())
    };
    millis().or_else(seconds).or_else(date)
}

/// Gemini gives the wait in the body.
fn retry_delay(detail: &Value) -> Option<Duration> {
    let delay = items(&detail["details"])
        .iter()
        .find_map(|entry| entry["retryDelay"].as_str())?;
    wait_of(delay.strip_suffix('s')?.parse().ok()?)
}

fn wait_of(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds.clamp(0.0, LONGEST_WAIT.as_secs_f64())).ok()
}

/// The start of a text, on one line, for a message or a trace.
pub(crate) fn one_line(text: &str, max_chars: usize) -> String {
    on_one_line(text, max_chars)
        .trim_end_matches('.')
        .to_owned()
}

/// As [`one_line`], but a full stop stays.
pub(crate) fn on_one_line(text: &str, max_chars: usize) -> String {
    let words = text
        .split(|c: char| c.is_whitespace() || c.is_control())
        .filter(|word| !word.is_empty());
    let mut chars = words
        .flat_map(|word| std::iter::once(' ').chain(word.chars()))
        .skip(1);
    let line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line + "…"
    } else {
        line
    }
}
