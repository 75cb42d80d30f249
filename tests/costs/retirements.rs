//! Models that their provider shuts down.

use std::path::Path;

use regex::Regex;
use serde_json::{Value, json};
use vaultrun::gateway::Purchase;
use vaultrun::providers::SUGGESTED_MODELS;

use super::rig::*;
use crate::providers::rig::reply_body;
use crate::support::{Response, Sandbox, Server, assert_has, assert_lacks, files_below};

fn using_model(provider: &str, api: &'static str, listed: Value) -> (Server, Sandbox) {
    let server = Server::start(move |request| match request.method.as_str() {
        "GET" => Response::json(200, json!({"data": [listed]})),
        _ => Response::json(200, reply_body(api, "Done.")),
    });
    let sandbox = Sandbox::new();
    let config = json!({
        "model": format!("{provider}/old"),
        "providers": {provider: {"base-url": server.url(), "key-command": ["echo", "placeholder"]}},
        "prices": {provider: {"input": 1, "output": 1}},
    });
    sandbox.configure(&config.to_string());
    (server, sandbox)
}

#[test]
fn status_names_the_day_once_a_job_has_used_the_model() {
    let day = (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(30 * 24))
        .strftime("%F")
        .to_string();
    let listed = json!({"id": "old-20250101", "retires_at": format!("{day}T00:00:00Z")});
    let (server, sandbox) = using_model("anthropic", "anthropic", listed);
    sandbox
        .job("Ask", "enabled: true", "Hello.")
        .ok(&["run", "--due"]);
    assert_eq!(server.count(), 0);
    sandbox.ok(&["run", "Ask"]);
    for _ in 0..2 {
        sandbox.ok(&["run", "--due"]);
        assert_has(
            &sandbox.status(),
            &format!("will be shut down by its provider on {day}"),
        );
        assert_eq!(server.count(), 2);
    }
    sandbox
        .configure("model: anthropic/new")
        .ok(&["run", "--due"]);
    assert_lacks(&sandbox.status(), "shut down");
}

#[test]
fn doctor_fails_on_a_model_that_has_been_shut_down() {
    let listed = json!({"id": "old", "shutdown_date": "2026-12-11"});
    let (_server, sandbox) = using_model("openai", "openai-responses", listed);
    let said = "`openai/old` was shut down by its provider on 2026-12-11";
    assert_has(&sandbox.run(&["doctor"]).exits(1).stdout, said);
    assert_has(&sandbox.ok(&["models"]).stdout, "shut down on 2026-12-11");
    sandbox.run(&["run", "--due"]);
    assert_has(
        &sandbox.status(),
        "was shut down by its provider on 2026-12-11",
    );
}

#[test]
fn init_and_the_manual_name_only_the_suggested_models_and_those_have_a_price() {
    let server = Server::start(usual);
    let (rig, sandbox) = (Rig::new(&server), Sandbox::new());
    let _ = std::fs::remove_file(sandbox.config());
    sandbox.ok(&["init"]);
    for name in SUGGESTED_MODELS {
        assert!(
            !rig.open().tariff(&model(name), Purchase::Chat).is_guess(),
            "{name}"
        );
        assert_has(
            &std::fs::read_to_string(sandbox.config()).unwrap(),
            &format!("# model: {name}\n"),
        );
    }
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let folders = ["docs", "container", "jobs-examples"].map(|name| files_below(&root.join(name)));
    let readme = (
        "README.md".to_owned(),
        std::fs::read(root.join("README.md")).unwrap(),
    );
    let chat_model =
        Regex::new(r"\b(openai/gpt-\d|anthropic/claude-|gemini/gemini-\d)[\w.-]*\w").unwrap();
    for (file, text) in folders.into_iter().flatten().chain([readme]) {
        for name in chat_model.find_iter(&String::from_utf8_lossy(&text)) {
            let name = name.as_str();
            assert!(
                SUGGESTED_MODELS.contains(&name)
                    || ["transcribe", "-tts", "-image"]
                        .iter()
                        .any(|kind| name.ends_with(kind)),
                "{file} names {name}"
            );
        }
    }
}
