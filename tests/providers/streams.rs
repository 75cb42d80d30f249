//! A streamed reply is the same as an unstreamed one, or an error.

use serde_json::{Value, json};
use vaultrun::providers::{ErrorKind, Request, Stop, Usage, wire};

use super::rig::{endpoint, model, parse};

fn stream(events: &[Value]) -> String {
    let events = events
        .iter()
        .map(|event| format!("event: any\r\ndata: {event}\r\n\r\n"));
    format!(": waiting\n\n{}", events.collect::<String>())
}

fn anthropic_events() -> Vec<Value> {
    let start = |index: u32, block: Value| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta = |index: u32, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    vec![
        json!({"type": "message_start", "message": {"content": [], "usage": {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 1}}}),
        start(
            0,
            json!({"type": "thinking", "thinking": "", "signature": ""}),
        ),
        delta(0, json!({"type": "thinking_delta", "thinking": "Hm."})),
        delta(0, json!({"type": "signature_delta", "signature": "sig"})),
        json!({"type": "ping"}),
        start(
            1,
            json!({"type": "tool_use", "id": "t1", "name": "read", "input": {}}),
        ),
        delta(
            1,
            json!({"type": "input_json_delta", "partial_json": "{\"path\":"}),
        ),
        delta(
            1,
            json!({"type": "input_json_delta", "partial_json": "\"笔记.md\"}"}),
        ),
        json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"input_tokens": null, "output_tokens": 25}}),
        json!({"type": "message_stop"}),
    ]
}

fn chat_events() -> Vec<Value> {
    let delta =
        |delta: Value| json!({"choices": [{"delta": delta, "finish_reason": null}], "usage": null});
    let call = |call: Value| delta(json!({"role": "assistant", "tool_calls": [call]}));
    vec![
        delta(json!({"role": "assistant", "content": "Look", "reasoning_content": "H"})),
        delta(json!({"content": "ing.", "reasoning_content": "m."})),
        call(
            json!({"index": 0, "id": "a", "type": "function", "function": {"name": "read", "arguments": "{\"path\":"}}),
        ),
        call(
            json!({"index": 1, "id": "b", "type": "function", "function": {"name": "list", "arguments": ""}}),
        ),
        call(json!({"index": 0, "id": "", "function": {"arguments": "\"A.md\"}"}})),
        json!({"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 10, "completion_tokens": 5}}),
    ]
}

#[test]
fn only_a_long_reply_is_streamed() {
    for api in ["openai-chat", "openai-responses", "anthropic"] {
        for (max_output, streamed) in [(16_384, Value::Null), (32_000, json!(true))] {
            let body = wire::request(
                &endpoint("local", json!({"api": api})),
                &model("local/m"),
                &Request::plain("Hi", max_output),
            );
            assert_eq!(body.unwrap()["stream"], streamed);
        }
    }
}

#[test]
fn anthropic_blocks_are_rebuilt_with_their_signatures() {
    let reply = parse("anthropic", &stream(&anthropic_events())).unwrap();
    let blocks = json!([
        {"type": "thinking", "thinking": "Hm.", "signature": "sig"},
        {"type": "tool_use", "id": "t1", "name": "read", "input": {"path": "笔记.md"}},
    ]);
    assert_eq!((reply.raw, reply.stop), (blocks, Stop::ToolCalls));
    assert_eq!(
        reply.usage,
        Some(Usage {
            input: 10,
            cache_read: 90,
            output: 25,
            ..Usage::default()
        })
    );
}

#[test]
fn interleaved_chat_calls_are_rebuilt() {
    let reply = parse(
        "openai-chat",
        &(stream(&chat_events()) + "data: [DONE]\n\n"),
    )
    .unwrap();
    let calls: Vec<_> = reply
        .calls
        .iter()
        .map(|call| format!("{} {} {}", call.id, call.name, call.arguments))
        .collect();
    assert_eq!(calls, ["a read {\"path\":\"A.md\"}", "b list {}"]);
    assert_eq!(
        (
            reply.text.as_str(),
            &reply.raw["reasoning_content"],
            &reply.raw["role"]
        ),
        ("Looking.", &json!("Hm."), &json!("assistant"))
    );
    assert_eq!(reply.usage.unwrap().output, 5);
}

#[test]
fn a_stream_that_stops_anywhere_before_its_end_is_an_error() {
    for (api, events) in [
        ("anthropic", anthropic_events()),
        ("openai-chat", chat_events()[..6].to_vec()),
    ] {
        let whole = stream(&events);
        for (cut, _) in whole.trim_end().char_indices().skip(1) {
            let error = parse(api, &whole[..cut]).unwrap_err();
            assert!(
                error.retryable && error.maybe_billed,
                "{api} at {cut}: {error}"
            );
        }
    }
}

#[test]
fn an_error_event_is_an_error() {
    let overloaded =
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}});
    let error = parse(
        "anthropic",
        &stream(&[anthropic_events().remove(0), overloaded]),
    )
    .unwrap_err();
    assert_eq!(
        (error.kind, error.message.as_str(), error.maybe_billed),
        (ErrorKind::Outage, "Overloaded", true)
    );

    let failed = json!({"type": "response.failed", "response": {"status": "failed", "output": [], "error": {"code": "invalid_prompt", "message": "No"}}});
    assert_eq!(
        parse("openai-responses", &stream(&[failed]))
            .unwrap_err()
            .kind,
        ErrorKind::Rejected
    );
}
