//! One job with a tool call, in every wire format and across a fallback between two.

use serde_json::{Value, json};

use super::{run_note, vault_with_job};
use crate::support::{Response, Sandbox, Server, assert_has, assert_lacks};

const STATE: &str = "opaque-state";

/// A reply that appends to the note, with reasoning state, and a reply that answers.
fn replies(api: &str) -> [Value; 2] {
    let arguments = json!({"path": "Dentist.md", "new": "Bring the card."});
    let text = arguments.to_string();
    match api {
        "openai-chat" => [
            json!({"reasoning_content": STATE, "tool_calls": [{"id": "c1", "function": {"name": "edit", "arguments": text}}]}),
            json!({"content": "Noted."}),
        ]
        .map(|message| json!({"choices": [{"message": message}], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}})),
        "openai-responses" => [
            json!([{"type": "reasoning", "encrypted_content": STATE}, {"type": "function_call", "call_id": "c1", "name": "edit", "arguments": text}]),
            json!([{"type": "message", "content": [{"type": "output_text", "text": "Noted."}]}]),
        ]
        .map(|output| json!({"status": "completed", "output": output, "usage": {"input_tokens": 1000, "output_tokens": 100}})),
        "anthropic" => [
            json!([{"type": "thinking", "thinking": "", "signature": STATE}, {"type": "tool_use", "id": "c1", "name": "edit", "input": arguments}]),
            json!([{"type": "text", "text": "Noted."}]),
        ]
        .map(|content| json!({"content": content, "usage": {"input_tokens": 1000, "output_tokens": 100}})),
        "gemini" => [json!({"functionCall": {"name": "edit", "args": arguments}, "thoughtSignature": STATE}), json!({"text": "Noted."})]
            .map(|part| json!({
                "candidates": [{"content": {"parts": [part]}, "finishReason": "STOP"}],
                "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 60, "thoughtsTokenCount": 40},
            })),
        _ => [json!({"thinking": STATE, "tool_calls": [{"function": {"name": "edit", "arguments": arguments}}]}), json!({"content": "Noted."})]
            .map(|message| json!({"message": message, "done": true, "prompt_eval_count": 1000, "eval_count": 100})),
    }
}

fn calling_then(api: &str, next: Response) -> Server {
    let [call, _] = replies(api);
    Server::start(move |request| {
        if request.text().contains("Bring the card.") {
            next.clone()
        } else {
            Response::json(200, call.clone())
        }
    })
}

fn calling_then_answering(api: &str) -> Server {
    calling_then(api, Response::json(200, replies(api)[1].clone()))
}

#[track_caller]
fn assert_done(sandbox: &Sandbox) {
    sandbox.ok(&["run", "Work"]);
    assert_eq!(
        sandbox
            .read("Dentist.md")
            .matches("Bring the card.")
            .count(),
        1
    );
    assert_has(&run_note(sandbox), "Noted.");
}

#[test]
fn every_format_carries_a_job_through_at_the_same_cost() {
    for api in [
        "openai-chat",
        "openai-responses",
        "anthropic",
        "gemini",
        "ollama",
    ] {
        let server = calling_then_answering(api);
        let sandbox = vault_with_job(&server, "");
        sandbox.configure(
            &json!({"providers": {"local": {"api": api, "base-url": server.url()}}}).to_string(),
        );

        assert_done(&sandbox);
        assert_has(&run_note(&sandbox), "run_cost: 0.0028\n");
        assert_has(&server.received()[1].text(), STATE);
    }
}

#[test]
fn a_fallback_in_mid_run_takes_the_work_over_without_the_reasoning_state() {
    let first = calling_then(
        "anthropic",
        Response::json(402, json!({"error": {"type": "billing_error"}})),
    );
    let second = calling_then_answering("gemini");
    let sandbox = vault_with_job(&first, "model: [local/scripted, spare/m]");
    let providers = json!({"local": {"api": "anthropic", "base-url": first.url()}, "spare": {"api": "gemini", "base-url": second.url()}});
    sandbox.configure(&json!({"providers": providers}).to_string());

    assert_done(&sandbox);
    assert_eq!(second.count(), 1);
    assert_has(&second.received()[0].text(), "functionResponse");
    assert_lacks(&second.received()[0].text(), STATE);
}
