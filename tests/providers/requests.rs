//! What goes into a request, format by format.

use serde_json::{Value, json};
use vaultrun::providers::{Effort, EffortSettings, Message, Reasoning, Request, Tier, wire};

use super::rig::{
    FORMATS, conversation, endpoint, illustrated_conversation, model, parse, provider, results_for,
};
use crate::support::{Response, Server, assert_has, assert_lacks};

fn body(name: &str, settings: Value, request: &Request) -> Value {
    let (provider, _) = name.split_once('/').unwrap();
    wire::request(&endpoint(provider, settings), &model(name), request).unwrap()
}

fn in_format(api: &str, request: &Request) -> Value {
    body("local/m", json!({"api": api}), request)
}

#[test]
fn nothing_optional_is_sent_unless_it_is_set() {
    let tuned = Request {
        temperature: Some(0.25),
        reasoning: Some(Reasoning::At(Effort::High)),
        ..conversation()
    };
    for api in FORMATS {
        let plain = in_format(api, &conversation()).to_string();
        for word in [
            "temperature",
            "reasoning",
            "think",
            "effort",
            "tool_choice",
            "toolConfig",
            "flex",
            "cache",
        ] {
            assert_lacks(&plain, word);
        }
        let tuned = in_format(api, &tuned).to_string();
        assert_has(&tuned, "\"temperature\":0.25");
        assert_has(&tuned, "\"high\"");
    }
}

#[test]
fn another_models_turn_goes_without_its_opaque_state_or_its_ids() {
    for api in FORMATS {
        let sent = in_format(api, &conversation()).to_string();
        assert_lacks(&sent, "opaque");
        assert_lacks(&sent, "functions.read:0");
        assert_has(&sent, "A.md");
        assert_eq!(
            sent.matches("t0001c000").count(),
            if api == "gemini" { 0 } else { 2 },
            "{sent}"
        );
    }
    let turn = &body("deepseek/m", json!({}), &conversation())["messages"][2];
    assert_eq!(turn["reasoning_content"], "");
}

#[test]
fn the_last_request_forbids_calls() {
    let last = Request {
        answer_only: true,
        ..conversation()
    };
    assert_eq!(in_format("openai-chat", &last)["tool_choice"], "none");
    assert_eq!(in_format("openai-responses", &last)["tool_choice"], "none");
    assert_eq!(in_format("anthropic", &last)["tool_choice"]["type"], "none");
    assert_eq!(
        in_format("gemini", &last)["toolConfig"]["functionCallingConfig"]["mode"],
        "NONE"
    );
    // Ollama has no such switch, and would evaluate a prompt without the tools all over again.
    assert_eq!(
        in_format("ollama", &last),
        in_format("ollama", &conversation())
    );
}

#[test]
fn pictures_reach_every_format_from_prompts_and_from_results() {
    for api in FORMATS {
        let sent = in_format(api, &illustrated_conversation()).to_string();
        assert_has(&sent, "cHJvbXB0");
        assert_has(&sent, "cmVzdWx0");
    }
}

#[test]
fn a_gateways_sloppy_call_is_read_and_goes_back_in_standard_form() {
    let calls = json!([{"function": {"name": "read", "arguments": {"path": "A.md"}}}, {"function": {"name": "read", "arguments": "{\"path\": "}}]);
    let response = json!({"choices": [{"message": {"content": "<think>Hm.</think>\nReading.", "tool_calls": calls}, "finish_reason": "stop"}]});
    let reply = parse("openai-chat", &response.to_string()).unwrap();
    assert_eq!(reply.text, "Reading.");
    assert_ne!(reply.calls[0].id, reply.calls[1].id);

    let mut request = Request::plain("Go.", 100);
    let results = results_for(&reply.calls);
    request.messages.extend([
        Message::Assistant(reply.into_turn(model("local/m"))),
        results,
    ]);
    let messages = &in_format("openai-chat", &request)["messages"];
    for (index, arguments) in ["{\"path\":\"A.md\"}", "{}"].into_iter().enumerate() {
        let call = &messages[1]["tool_calls"][index];
        assert_eq!(
            (&call["id"], &call["function"]["arguments"]),
            (&messages[2 + index]["tool_call_id"], &json!(arguments))
        );
    }
}

#[test]
fn claude_caches_the_system_prompt_the_job_and_the_conversation_so_far() {
    let request = Request {
        cache_key: Some("job".into()),
        ..conversation()
    };
    let marks = |body: &Value| body.to_string().matches("cache_control").count();
    let sent = body("anthropic/m", json!({}), &request);
    for block in [
        &sent["system"][0],
        &sent["messages"][0]["content"][0],
        &sent["messages"][2]["content"][0],
    ] {
        assert_eq!(block["cache_control"]["type"], "ephemeral");
    }
    assert_eq!(marks(&sent), 3);
    assert_eq!(
        marks(&body(
            "anthropic/m",
            json!({}),
            &Request {
                tools: Vec::new(),
                ..request.clone()
            }
        )),
        1
    );
    assert_eq!(
        marks(&body("anthropic/m", json!({"cache": false}), &request)),
        0
    );
    assert_eq!(
        marks(&body("openrouter/anthropic/m", json!({}), &request)),
        2
    );
    assert_eq!(marks(&body("openrouter/openai/m", json!({}), &request)), 0);
    assert_eq!(
        body("openai/m", json!({}), &request)["prompt_cache_key"],
        "job"
    );
}

#[test]
fn flex_is_asked_for_when_configured_and_reported_as_served() {
    assert_eq!(
        body("openai/m", json!({"flex": true}), &conversation())["service_tier"],
        "flex"
    );
    assert_eq!(
        body("gemini/m", json!({"flex": true}), &conversation())["serviceTier"],
        "flex"
    );
    for (served, tier) in [("flex", Tier::Flex), ("default", Tier::Standard)] {
        let response = json!({"output": [], "status": "completed", "service_tier": served});
        assert_eq!(
            parse("openai-responses", &response.to_string())
                .unwrap()
                .tier,
            tier
        );
    }
}

#[test]
fn gemini_gets_the_thinking_setting_that_its_version_takes() {
    let request = Request {
        reasoning: Some(Reasoning::At(Effort::Max)),
        ..conversation()
    };
    let thinking =
        |name| body(name, json!({}), &request)["generationConfig"]["thinkingConfig"].clone();
    assert_eq!(
        thinking("gemini/gemini-2.5-flash"),
        json!({"thinkingBudget": 2048})
    );
    assert_eq!(
        thinking("gemini/gemini-3-flash"),
        json!({"thinkingLevel": "high"})
    );
}

#[tokio::test]
async fn a_model_name_cannot_leave_its_place_in_the_address() {
    let server = Server::start(|_| Response::json(404, json!({})));
    let providers = provider(
        "local",
        &format!("{}/v1beta?team=a", server.url()),
        json!({"api": "gemini"}),
    );
    providers
        .chat(&model("local/../../files?x=#"), &conversation())
        .await
        .unwrap_err();
    assert_eq!(
        server.received()[0].path,
        "/v1beta/models/files%3Fx=%23:generateContent?team=a"
    );
}

#[tokio::test]
async fn the_anthropic_version_suits_the_server_and_can_be_set() {
    for (name, settings, version) in [
        ("anthropic", json!({}), "2026-10-21"),
        ("local", json!({"api": "anthropic"}), "2023-06-01"),
        (
            "anthropic",
            json!({"headers": {"Anthropic-Version": "2030-01-01"}}),
            "2030-01-01",
        ),
    ] {
        let server = Server::start(|_| Response::json(200, json!({"content": []})));
        provider(name, &server.url(), settings)
            .chat(&model(&format!("{name}/m")), &conversation())
            .await
            .unwrap();
        assert_eq!(server.received()[0].headers["anthropic-version"], version);
    }
}

#[tokio::test]
async fn a_request_that_nvidia_queues_is_polled_to_its_end() {
    let server = Server::start(|request| match request.path.as_str() {
        "/status/r-1" => Response::json(200, super::rig::chat_body("At last.")),
        _ => Response::json(202, json!({})).header("NVCF-REQID", "r-1"),
    });
    let reply = provider("nvidia", &server.url(), json!({}))
        .chat(&model("nvidia/m"), &conversation())
        .await;
    assert_eq!(reply.unwrap().text, "At last.");
}

#[test]
fn thinking_is_switched_off_in_each_providers_own_way() {
    let settings: EffortSettings = serde_yaml::from_str("low: {reasoning: off}").unwrap();
    let request = Request {
        reasoning: settings.profile(Effort::Low).reasoning,
        ..conversation()
    };
    for (name, place, value) in [
        ("openai/m", "/reasoning/effort", json!("none")),
        ("openrouter/m", "/reasoning/effort", json!("none")),
        ("anthropic/m", "/thinking/type", json!("disabled")),
        ("deepseek/m", "/thinking/type", json!("disabled")),
        (
            "gemini/gemini-3.8-flash",
            "/generationConfig/thinkingConfig/thinkingLevel",
            json!("minimal"),
        ),
        ("ollama/m", "/think", json!(false)),
        (
            "local/m",
            "/chat_template_kwargs/enable_thinking",
            json!(false),
        ),
    ] {
        assert_eq!(
            body(name, json!({}), &request).pointer(place),
            Some(&value),
            "{name}"
        );
    }
}

#[test]
fn claude_gets_no_temperature_through_any_server() {
    let request = Request {
        temperature: Some(0.2),
        ..conversation()
    };
    let is_sent = |name| body(name, json!({}), &request).get("temperature").is_some();
    assert_eq!(
        [
            "anthropic/m",
            "openrouter/anthropic/claude-haiku-5.5",
            "local/m"
        ]
        .map(is_sent),
        [false, false, true]
    );
}

#[test]
fn openai_is_told_not_to_cache_what_nothing_will_read() {
    let once = Request::plain("Hello", 100);
    for api in ["openai-responses", "openai-chat"] {
        let mode = |name, request| {
            body(name, json!({"api": api}), request)["prompt_cache_options"]["mode"].take()
        };
        assert_eq!(
            ["openai/gpt-5.6-sol", "openai/gpt-6-luna"].map(|name| mode(name, &once)),
            ["explicit"; 2]
        );
        let going_on = conversation();
        for (name, request) in [
            ("openai/gpt-5.5", &once),
            ("local/gpt-6-luna", &once),
            ("openai/gpt-6-luna", &going_on),
        ] {
            assert!(
                body(name, json!({"api": api}), request)
                    .get("prompt_cache_options")
                    .is_none()
            );
        }
    }
}

#[test]
fn a_picture_is_sent_at_a_detail_that_has_a_bound() {
    for api in ["openai-responses", "openai-chat"] {
        let sent = in_format(api, &illustrated_conversation()).to_string();
        assert_eq!(sent.matches(r#""detail":"high""#).count(), 2);
    }
}
