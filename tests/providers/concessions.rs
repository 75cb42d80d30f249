//! Optional parameters are given up when a model refuses them, and only then.

use serde_json::{Value, json};
use vaultrun::providers::{Effort, ErrorKind, Reasoning, Request};

use super::rig::{
    FORMATS, chat_body, conversation, illustrated_conversation, local, model, provider, reply_body,
};
use crate::support::{Response, Server, assert_has};

fn refusing(complaint: fn(&Value) -> Option<&'static str>) -> Server {
    Server::start(move |request| match complaint(&request.json()) {
        Some(message) => Response::json(400, json!({"error": {"message": message}})),
        None => Response::json(200, chat_body("Hi")),
    })
}

fn sent(server: &Server, field: &str) -> Value {
    server
        .received()
        .iter()
        .map(|request| request.json()[field].clone())
        .collect()
}

#[tokio::test]
async fn a_refused_reasoning_level_steps_down_and_is_remembered() {
    let server = refusing(|body| {
        body.get("reasoning_effort")
            .map(|_| "Unsupported parameter: 'reasoning_effort'")
    });
    let providers = local("openai-chat", &server);
    let request = Request {
        reasoning: Some(Reasoning::At(Effort::Max)),
        ..conversation()
    };
    for name in ["local/m", "local/m", "local/other"] {
        providers.chat(&model(name), &request).await.unwrap();
    }
    assert_eq!(
        sent(&server, "reasoning_effort"),
        json!(["max", "high", null, null, "max", "high", null])
    );
}

#[tokio::test]
async fn the_output_limit_is_renamed_and_lowered_to_suit_but_never_dropped() {
    let server = refusing(|body| match body["max_completion_tokens"].as_u64() {
        None => Some(
            "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
        ),
        Some(limit) => (limit > 5000).then_some("max_completion_tokens is too large"),
    });
    local("openai-chat", &server)
        .chat(&model("local/m"), &Request::plain("Hello", 16_000))
        .await
        .unwrap();
    assert_eq!(
        sent(&server, "max_completion_tokens"),
        json!([null, 16_000, 8000, 4000])
    );
}

#[tokio::test]
async fn a_model_without_flex_runs_at_the_standard_tier() {
    let server = refusing(|body| {
        body.get("service_tier")
            .map(|_| "Invalid service_tier argument")
    });
    provider("local", &server.url(), json!({"flex": true}))
        .chat(&model("local/m"), &conversation())
        .await
        .unwrap();
    assert_eq!(sent(&server, "service_tier"), json!(["flex", null]));
}

#[tokio::test]
async fn a_blind_model_is_told_of_a_picture_it_fetched_but_fails_on_one_it_was_given() {
    let server = refusing(|body| {
        body.to_string()
            .contains("image_url")
            .then_some("unknown variant `image_url`")
    });
    let providers = local("openai-chat", &server);
    let mut request = illustrated_conversation();
    assert_eq!(
        providers
            .chat(&model("local/m"), &request)
            .await
            .unwrap_err()
            .kind,
        ErrorKind::Rejected
    );

    request.messages[0] = conversation().messages.remove(0);
    providers.chat(&model("local/m"), &request).await.unwrap();
    assert_has(
        &server.received().last().unwrap().text(),
        "could not be shown",
    );
}

#[tokio::test]
async fn a_server_that_refuses_everything_is_not_asked_for_ever() {
    let server =
        refusing(|_| Some("max_tokens flex cache_control stream image reasoning temperature"));
    let request = Request {
        max_output: 64_000,
        reasoning: Some(Reasoning::At(Effort::Max)),
        temperature: Some(1.0),
        ..illustrated_conversation()
    };
    let providers = provider(
        "local",
        &server.url(),
        json!({"flex": true, "stream": true}),
    );
    assert_eq!(
        providers
            .chat(&model("local/m"), &request)
            .await
            .unwrap_err()
            .kind,
        ErrorKind::Rejected
    );
    assert!(server.count() < 15);
}

#[tokio::test]
async fn a_concession_that_did_not_help_is_forgotten() {
    let server = refusing(|body| {
        body.get("tools")
            .map(|_| "no tools here, whatever max_tokens is")
    });
    let providers = local("openai-chat", &server);
    providers
        .chat(&model("local/m"), &conversation())
        .await
        .unwrap_err();
    providers
        .chat(&model("local/m"), &Request::plain("Hello", 4096))
        .await
        .unwrap();
    assert_eq!(sent(&server, "max_tokens"), json!([4096, 2048, 1024, 4096]));
}

#[tokio::test]
async fn a_request_above_the_limit_per_minute_asks_for_less_output() {
    let server = Server::start(|request| match request.json()["max_tokens"].as_u64() {
        Some(30_000..) => Response::json(
            429,
            json!({"error": {"message":
            "Request too large for m on tokens per min (TPM): Limit 30000. The input or output tokens must be reduced."}}),
        ),
        _ => Response::json(200, chat_body("Hi")),
    });
    local("openai-chat", &server)
        .chat(&model("local/m"), &Request::plain("Hello", 32_000))
        .await
        .unwrap();
    assert_eq!(sent(&server, "max_tokens"), json!([32_000, 16_000]));
}

#[tokio::test]
async fn a_tools_picture_is_dropped_where_no_user_message_may_follow_a_tools() {
    let server = refusing(|body| {
        let last = body["messages"].as_array()?.last()?;
        (last["role"] == "user").then_some("Unexpected role 'user' after role 'tool'")
    });
    local("openai-chat", &server)
        .chat(&model("local/m"), &illustrated_conversation())
        .await
        .unwrap();
    assert_has(&server.received()[1].text(), "could not be shown");
}

#[tokio::test]
async fn groqs_tokens_a_minute_lower_the_output_limit_for_good() {
    let server = Server::start(|request| {
        let asked = request.body.len() as u64 / 4 + request.json()["max_tokens"].as_u64().unwrap();
        let message = format!(
            "Request too large for model `m` on tokens per minute (TPM): Limit 8000, Requested {asked}, please reduce your message size and try again."
        );
        match asked > 8_000 {
            true => Response::json(
                413,
                json!({"error": {"message": message, "code": "rate_limit_exceeded"}}),
            ),
            false => Response::json(200, chat_body("Hi")),
        }
    });
    let providers = local("openai-chat", &server);
    let ask = async |bytes| {
        providers
            .chat(&model("local/m"), &Request::plain("w".repeat(bytes), 8_192))
            .await
    };
    for bytes in [300, 300, 18_000] {
        ask(bytes).await.unwrap();
    }
    assert_eq!(ask(40_000).await.unwrap_err().kind, ErrorKind::ContextFull);
    assert_eq!(
        sent(&server, "max_tokens"),
        json!([8_192, 4_000, 4_000, 2_000, 1_024])
    );
}

#[tokio::test]
async fn a_refused_picture_is_dropped_whatever_the_status() {
    for (status, message) in [
        (404, "No endpoints found that support image input"),
        (500, "image input is not supported"),
    ] {
        let server = Server::start(move |request| match request.text().contains("image_url") {
            true => Response::json(
                status,
                json!({"error": {"message": message, "code": status}}),
            ),
            false => Response::json(200, chat_body("Hi")),
        });
        let mut request = illustrated_conversation();
        request.messages[0] = conversation().messages.remove(0);
        local("openai-chat", &server)
            .chat(&model("local/m"), &request)
            .await
            .unwrap();
        assert_has(&server.received()[1].text(), "could not be shown");
    }
}

#[tokio::test]
async fn a_model_that_must_think_or_takes_no_temperature_still_answers() {
    let server = refusing(|body| match body.get("temperature") {
        Some(_) => Some("Unsupported value: 'temperature'"),
        None => (body["reasoning_effort"] == "none").then_some("'none' is not supported"),
    });
    let request = Request {
        reasoning: Some(Reasoning::Off),
        temperature: Some(0.2),
        ..conversation()
    };
    local("openai-chat", &server)
        .chat(&model("local/m"), &request)
        .await
        .unwrap();
    assert_eq!(
        sent(&server, "reasoning_effort"),
        json!(["none", "none", "low"])
    );
}

#[tokio::test]
async fn a_model_without_tools_or_a_system_prompt_gets_both_as_text() {
    let call = r#"<tool_call>{"name": "read", "arguments": {"path": "B.md"}}</tool_call>"#;
    for api in FORMATS {
        let server = Server::start(move |request| {
            let body = request.json();
            let has_system = ["system", "instructions", "systemInstruction"]
                .iter()
                .any(|key| body.get(key).is_some())
                || body["messages"][0]["role"] == "system";
            if body.get("tools").is_some() {
                Response::json(500, json!({"error": "tools param requires --jinja flag"}))
            } else if has_system {
                Response::json(400, json!({"error": "System role not supported"}))
            } else {
                Response::json(200, reply_body(api, call))
            }
        });
        let providers = local(api, &server);
        for _ in 0..2 {
            let reply = providers.chat(&model("local/m"), &conversation()).await;
            assert_eq!(reply.unwrap().calls[0].arguments, r#"{"path":"B.md"}"#);
        }
        assert_eq!(server.count(), 4, "{api}");
        let sent = server.received()[3].text();
        for text in ["Be brief.", "Reads a note.", "A.md", "The note is empty."] {
            assert_eq!(sent.matches(text).count(), 1, "{text} in {sent}");
        }
    }
}
