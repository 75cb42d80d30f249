//! The owner's own servers: their price, their memory, and one model failing among several.

use serde_json::{Value, json};
use vaultrun::gateway::{Money, PriceSource, Purchase, Wait};
use vaultrun::providers::Request;

use super::rig::*;
use crate::support::{Response, Sandbox, Server, assert_has, assert_lacks};

#[test]
fn a_keyless_private_server_is_free_unless_its_model_is_only_sold() {
    let server = Server::start(usual);
    // Prices are looked up without a connection.
    let is_free = |provider: Value, name: &str| {
        let rig = Rig::new(&server).with(&json!({"providers": {"own": provider}}).to_string());
        let tariff = rig
            .open()
            .tariff(&model(&format!("own/{name}")), Purchase::Chat);
        tariff.source == PriceSource::Local
    };
    let at = |host: &str| json!({"base-url": format!("http://{host}:8080/v1")});
    for host in [
        "127.0.0.1",
        "192.168.1.20",
        "100.100.1.2",
        "[fd00::1]",
        "llama",
        "nas.local",
        "a.b.ts.net",
    ] {
        assert!(is_free(at(host), "qwen3.5-8b"), "{host}");
    }
    for host in [
        "203.0.113.9",
        "100.128.0.1",
        "llm.example.org",
        "[2001:db8::1]",
    ] {
        assert!(!is_free(at(host), "qwen3.5-8b"), "{host}");
    }
    for name in [
        "openai/gpt-oss-20b",
        "gemma-4",
        "Qwen3-Claude-Distill.gguf",
        "whisper-large-v3",
    ] {
        assert!(is_free(at("nas"), name), "{name}");
    }
    for name in [
        "gpt-6-luna",
        "anthropic/claude-opus-5",
        "us.anthropic.claude-x",
        "gemini-4",
        "kimi:cloud",
    ] {
        assert!(!is_free(at("nas"), name), "{name}");
    }
    for (key, value) in [
        ("key-env", json!("KEY")),
        ("headers", json!({"api-key": "secret"})),
    ] {
        let mut provider = at("nas");
        provider[key] = value;
        assert!(!is_free(provider, "qwen3"), "{key}");
    }
}

#[tokio::test]
async fn a_proxy_that_answers_with_a_sold_model_is_paid_and_capped() {
    let server = Server::start(|_| {
        let mut body = completion(json!({"prompt_tokens": 1000, "completion_tokens": 100}));
        body["model"] = "claude-opus-5".into();
        Response::json(200, body)
    });
    let rig = Rig::new(&server).with("{providers: {own: {base-url: URL}}, budget: {day: 0.01}}");
    assert_eq!(
        ask(&rig.open(), "own/smart").await.unwrap().cost,
        dollars("0.008")
    );
    waiting(ask(&rig.open(), "own/smart").await);
    assert_eq!(server.count(), 1);
}

#[test]
fn doctor_and_models_say_why_it_is_free() {
    let server = Server::start(|_| Response::json(200, json!({"data": [{"id": "qwen3"}]})));
    let sandbox = Sandbox::new();
    let config = json!({"model": "own/qwen3", "providers": {"own": {"base-url": server.url(), "context": 9000}}});
    sandbox.configure(&config.to_string());
    for command in ["doctor", "models"] {
        let shown = sandbox.ok(&[command]).stdout;
        assert_has(&shown, "on your own server");
        assert_lacks(&shown, "no known price");
    }
    assert_eq!(sandbox.json(&["models"])[0]["context"], 9000);
}

#[tokio::test]
async fn a_failing_model_is_paused_alone_and_its_neighbour_answers() {
    let server = Server::start(|request| match request.json()["model"] == "busy" {
        true => error(503, "overloaded").header("retry-after-ms", "1"),
        false => usual(request),
    });
    let (rig, models) = (Rig::new(&server), ["local/busy", "local/m"].map(model));
    for requests in [5, 6] {
        let answer = rig.open().chat(&payer("Job"), &models, &question()).await;
        assert_eq!(
            (answer.unwrap().model, server.count()),
            (model("local/m"), requests)
        );
    }
    assert_eq!(waiting(ask(&rig.open(), "local/busy").await).0, Wait::Pause);
    let problems = rig.open().standing(rig.now()).unwrap().problems();
    assert_has(&problems[0].message, "is paused for `busy`");
}

/// Takes a token for each `!` of the prompt, and wants to reply with a thousand for each `?`.
fn ollama() -> Server {
    Server::start(|request| {
        let window = request.json()["options"]["num_ctx"].as_u64().unwrap();
        let [prompt, thousands] =
            ['!', '?'].map(|sign| request.text().matches(sign).count() as u64);
        if prompt > window.min(40_000) {
            return Response::json(
                400,
                json!({"error": "the input length exceeds the context length"}),
            );
        }
        let output = (thousands * 1_000).min(window - prompt);
        let reason = if output < thousands * 1_000 {
            "length"
        } else {
            "stop"
        };
        Response::json(
            200,
            json!({"message": {"content": "Done."}, "done_reason": reason, "prompt_eval_count": prompt, "eval_count": output}),
        )
    })
}

async fn windows(rig: &Rig, server: &Server, prompt: String) -> Vec<u64> {
    let before = server.count();
    let request = Request::plain(prompt, 16_000);
    let answer = rig
        .open()
        .chat(&payer("Job"), &[model("ollama/m")], &request)
        .await;
    assert!(answer.ok().is_none_or(|answer| answer.cost == Money::ZERO));
    (server.received()[before..].iter())
        .map(|sent| sent.json()["options"]["num_ctx"].as_u64().unwrap())
        .collect()
}

#[tokio::test]
async fn ollamas_window_starts_small_grows_when_it_must_and_stays_for_the_day() {
    let server = ollama();
    let rig = Rig::new(&server);
    let sent = async |prompt: &str, times| windows(&rig, &server, prompt.repeat(times)).await;
    assert_eq!(sent("word ", 700).await, [8_192]);
    assert_eq!(sent("?", 10).await, [8_192, 16_384]);
    assert_eq!(sent("word ", 1).await, [16_384]);
    assert_eq!(sent("!", 20_000).await, [16_384, 32_768]);
    // More than the model itself can hold teaches nothing.
    assert_eq!(sent("!", 50_000).await, [32_768, 65_536, 131_072]);
    assert_eq!(sent("word ", 1).await, [32_768]);
    rig.set_clock("2027-01-16T13:00:00Z");
    assert_eq!(sent("word ", 1).await, [8_192]);

    let fixed = Rig::new(&server).with("providers: {ollama: {base-url: URL, context: 2048}}");
    assert_eq!(windows(&fixed, &server, "!".repeat(3_000)).await, [2_048]);
    assert_eq!(fixed.open().context_window(&model("ollama/m")), Some(2_048));
}
