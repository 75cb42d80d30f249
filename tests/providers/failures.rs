//! What each kind of failure tells the caller to do.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use vaultrun::providers::ErrorKind::{self, *};
use vaultrun::providers::{Message, ProviderError, Stop, wire};

use super::rig::{
    FORMATS, ask, conversation, endpoint, local, model, parse, provider, results_for,
};
use crate::support::{Response, Server, assert_has};

async fn failure(response: Response) -> ProviderError {
    let server = Server::start(move |_| response.clone());
    let error = ask(&local("openai-chat", &server)).await.unwrap_err();
    assert_eq!(server.count(), 1);
    error
}

#[tokio::test]
async fn errors_are_sorted_by_what_to_do_next() {
    let cases: [(u16, Value, ErrorKind, bool); 17] = [
        (
            429,
            json!({"code": "rate_limit_exceeded", "message": "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 30233."}),
            ContextFull,
            false,
        ),
        (
            429,
            json!({"message": "Quota exceeded for metric: free_tier_requests, limit: 0, model: m", "details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}),
            Rejected,
            false,
        ),
        (
            403,
            json!({"code": "model_not_found", "message": "Project `p` does not have access to model `m`"}),
            UnknownModel,
            false,
        ),
        (429, json!({"code": "rate_limit_exceeded"}), RateLimit, true),
        (429, json!({"code": "insufficient_quota"}), Funds, false),
        (
            429,
            json!({"type": "rate_limit_error", "details": {"error_code": "enforced_spend_limit_reached"}}),
            Funds,
            false,
        ),
        (
            429,
            json!({"details": [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}]}),
            Quota,
            false,
        ),
        (
            400,
            json!({"message": "Your credit balance is too low to access the API"}),
            Funds,
            false,
        ),
        (
            402,
            json!({"message": "Insufficient Balance"}),
            Funds,
            false,
        ),
        (
            403,
            json!({"message": "Your input was flagged by moderation"}),
            Rejected,
            false,
        ),
        (
            400,
            json!({"code": "context_length_exceeded"}),
            ContextFull,
            false,
        ),
        (
            400,
            json!({"message": "prompt is too long: 210000 tokens > 200000 maximum"}),
            ContextFull,
            false,
        ),
        (529, json!({"type": "overloaded_error"}), Outage, true),
        (408, json!("took too long"), Outage, true),
        (
            200,
            json!({"code": 429, "message": "busy"}),
            RateLimit,
            true,
        ),
        (
            200,
            json!({"code": 402, "message": "no credits"}),
            Funds,
            false,
        ),
        (
            200,
            json!({"code": "server_error", "message": "oops"}),
            Outage,
            true,
        ),
    ];
    for (status, detail, kind, retryable) in cases {
        let error = failure(Response::json(status, json!({"error": detail}))).await;
        assert_eq!(
            (error.kind, error.retryable),
            (kind, retryable),
            "{status} {detail}"
        );
    }
}

#[tokio::test]
async fn the_providers_wish_about_retrying_is_passed_on() {
    let busy = || Response::json(429, json!({"error": {"message": "busy"}}));
    let wait = async |response| failure(response).await.retry_after;
    assert_eq!(
        wait(busy().header("retry-after", "7")).await,
        Some(Duration::from_secs(7))
    );
    assert_eq!(
        wait(
            busy()
                .header("retry-after", "7")
                .header("retry-after-ms", "1500")
        )
        .await,
        Some(Duration::from_millis(1500))
    );
    assert_eq!(
        wait(busy().header("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT")).await,
        Some(Duration::ZERO)
    );
    assert_eq!(
        wait(busy().header("retry-after", "1e99")).await,
        Some(Duration::from_secs(31 * 24 * 3600))
    );
    assert_eq!(wait(busy().header("retry-after", "NaN")).await, None);
    assert_eq!(
        wait(Response::json(
            429,
            json!({"error": {"details": [{"retryDelay": "34s"}]}})
        ))
        .await,
        Some(Duration::from_secs(34))
    );
    assert!(
        !failure(busy().header("x-should-retry", "false"))
            .await
            .retryable
    );
    assert_eq!(
        failure(Response::json(402, json!({})).header("retry-after", "5"))
            .await
            .kind,
        RateLimit
    );
}

#[tokio::test]
async fn a_page_of_html_becomes_one_short_line() {
    let page = format!(
        "<html>\n<h1>Bad gateway</h1>\n{}",
        "<p>padding</p>\n".repeat(1000)
    );
    let error = failure(Response::new(502, "text/html", page.clone()))
        .await
        .to_string();
    assert_has(&error, "local: HTTP 502: <html> <h1>Bad gateway");
    assert!(error.len() < 600 && !error.contains('\n'));
    assert_eq!(
        failure(Response::new(200, "text/html", page)).await.kind,
        Malformed
    );
}

#[tokio::test]
async fn only_a_request_that_reached_the_provider_may_have_been_billed() {
    let cut_off = failure(Response::Raw(
        b"HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{\"choi".to_vec(),
    ))
    .await;
    assert_eq!(
        (cut_off.kind, cut_off.retryable, cut_off.maybe_billed),
        (Outage, true, true)
    );

    let stalled = Server::start(|_| Response::Stall);
    let error = ask(&provider(
        "local",
        &stalled.url(),
        json!({"timeout": "200ms"}),
    ))
    .await
    .unwrap_err();
    assert_eq!((error.kind, error.maybe_billed), (Timeout, true));

    // Bound but not listening, so connections are refused and nobody else can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let url = format!("http://{}", closed.local_addr().unwrap());
    let error = ask(&provider("local", &url, json!({}))).await.unwrap_err();
    assert_eq!((error.kind, error.maybe_billed), (Outage, false));
    assert_has(&error.to_string(), &format!("cannot connect to {url}"));
}

#[test]
fn a_broken_turn_keeps_its_usage_and_loses_its_calls() {
    let usage = json!({"input_tokens": 9, "output_tokens": 3});
    let anthropic = |reason| json!({"content": [{"type": "tool_use", "id": "a", "name": "delete", "input": {}}], "stop_reason": reason, "usage": usage});
    let gemini = |reason| {
        json!({
            "candidates": [{"content": {"parts": [{"functionCall": {"name": "delete"}}]}, "finishReason": reason}],
            "usageMetadata": {"promptTokenCount": 9},
        })
    };
    let cases = [
        (
            "anthropic",
            anthropic("model_context_window_exceeded"),
            Stop::Truncated,
        ),
        (
            "anthropic",
            anthropic("refusal"),
            Stop::Refused("no reason given".into()),
        ),
        (
            "anthropic",
            anthropic("schema_enforcement_failed"),
            Stop::Garbled("schema_enforcement_failed".into()),
        ),
        ("gemini", gemini("SAFETY"), Stop::Refused("SAFETY".into())),
        (
            "gemini",
            gemini("MALFORMED_FUNCTION_CALL"),
            Stop::Garbled("MALFORMED_FUNCTION_CALL".into()),
        ),
        (
            "gemini",
            json!({"promptFeedback": {"blockReason": "OTHER"}, "usageMetadata": {"promptTokenCount": 9}}),
            Stop::Refused("OTHER".into()),
        ),
    ];
    for (api, body, stop) in cases {
        let reply = parse(api, &body.to_string()).unwrap();
        assert_eq!(
            (reply.stop, reply.calls.len(), reply.usage.unwrap().input),
            (stop, 0, 9)
        );
    }
}

#[test]
fn a_reply_that_the_server_abandoned_is_an_error_with_its_usage() {
    let body = json!({
        "choices": [{"message": {"content": "Half"}, "finish_reason": "insufficient_system_resource"}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 1},
    });
    let error = parse("openai-chat", &body.to_string()).unwrap_err();
    assert_eq!((error.retryable, error.usage.unwrap().input), (true, 9));
}

#[test]
fn usage_that_is_missing_or_zero_is_unknown() {
    for usage in [
        json!(null),
        json!({}),
        json!({"prompt_tokens": 0, "completion_tokens": 0}),
        json!({"prompt_tokens": 5}),
    ] {
        let body = json!({"choices": [{"message": {"content": "Hi"}}], "usage": usage});
        assert_eq!(parse("openai-chat", &body.to_string()).unwrap().usage, None);
    }
}

#[test]
fn an_upstream_bill_counts_only_with_the_owners_own_upstream_key() {
    for (is_byok, cost) in [(false, 0.25), (true, 1.25)] {
        let usage = json!({"cost": 0.25, "is_byok": is_byok, "cost_details": {"upstream_inference_cost": 1.0}});
        let body = json!({"choices": [{"message": {"content": "Hi"}}], "usage": usage});
        assert_eq!(
            parse("openai-chat", &body.to_string())
                .unwrap()
                .reported_cost,
            Some(cost)
        );
    }
}

/// JSON made of the words that the formats use, so that it gets some way into each parser.
fn plausible_json() -> impl Strategy<Value = Value> {
    let word = || {
        let words = "choices message content tool_calls function name arguments usage prompt_tokens input_tokens \
            output_tokens output type text tool_use input function_call candidates parts functionCall index delta \
            finish_reason content_block content_block_start content_block_delta message_stop partial_json response.completed response";
        prop::sample::select(words.split(' ').collect::<Vec<_>>())
    };
    let leaf = prop_oneof![
        word().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        Just(json!(0)),
        Just(Value::Null)
    ];
    leaf.prop_recursive(5, 120, 12, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((word(), inner), 0..12).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_response_is_an_error_or_a_turn_that_can_be_sent_back(values in prop::collection::vec(plausible_json(), 1..4)) {
        let stream: String = values.iter().map(|value| format!("data: {value}\n\n")).collect();
        for api in FORMATS {
            for reply in [values[0].to_string(), stream.clone()].iter().filter_map(|body| parse(api, body).ok()) {
                prop_assert_eq!(reply.stop == Stop::ToolCalls, !reply.calls.is_empty());
                let mut request = conversation();
                let results = results_for(&reply.calls);
                request.messages.extend([Message::Assistant(reply.into_turn(model("local/m"))), results]);
                let endpoint = endpoint("local", json!({"api": api}));
                prop_assert!(wire::request(&endpoint, &model("local/m"), &request).is_ok());
            }
        }
    }
}

#[test]
fn a_call_that_the_server_lost_is_not_an_empty_answer() {
    let stop = |reason: &str| {
        let body = json!({"choices": [{"message": {"content": null, "tool_calls": []}, "finish_reason": reason}]});
        parse("openai-chat", &body.to_string()).unwrap().stop
    };
    assert!(matches!(stop("tool_calls"), Stop::Garbled(_)));
    assert_eq!(stop("stop"), Stop::Finished);
}
