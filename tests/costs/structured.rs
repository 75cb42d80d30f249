//! Answers in a given shape, from servers that enforce it, refuse it or ignore it.

use std::os::unix::fs::PermissionsExt;

use proptest::prelude::*;
use serde_json::{Value, json};
use vaultrun::gateway::{AskError, GatewayError, Wait};
use vaultrun::providers::{Reply, Request, Schema, Stop, interpret};

use super::batch_api::BatchApi;
use super::rig::*;
use crate::providers::rig::reply_body;
use crate::support::{Response, Server, assert_has, assert_lacks, seeded};

const FITTING: &str = r#"{"folder":"Garden","tags":["herb"],"year":null}"#;
const SPELLED_OUT: &str = "must fit this JSON Schema";

fn schema() -> Schema {
    Schema::object([
        ("folder", Schema::choice(["Garden", "Food"])),
        ("tags", Schema::Text.list(Some(2))),
        ("year", Schema::Integer.optional()),
    ])
}

fn filing() -> Request {
    Request {
        schema: Some(schema()),
        ..Request::plain("File it.", 1_000)
    }
}

async fn file(rig: &Rig, names: &[&str]) -> Result<String, AskError> {
    let models: Vec<_> = names.iter().map(|name| model(name)).collect();
    let answer = rig
        .open()
        .ask(&payer("Job"), &models, &filing(), false)
        .await?;
    Ok(answer.value.to_string())
}

fn saying(text: &str) -> Response {
    Response::json(200, reply_body("openai-chat", text))
}

fn read(text: &str) -> Reply {
    let text = text.to_owned();
    interpret(
        Reply {
            text,
            ..Reply::default()
        },
        &filing(),
    )
}

#[tokio::test]
async fn each_format_carries_the_schema_in_its_own_place() {
    for (name, api, place) in [
        (
            "local/m",
            "openai-chat",
            "/response_format/json_schema/schema",
        ),
        (
            "openai/gpt-6-luna",
            "openai-responses",
            "/text/format/schema",
        ),
        (
            "anthropic/claude-haiku-5-5",
            "anthropic",
            "/output_config/format/schema",
        ),
        (
            "gemini/gemini-3.8-flash",
            "gemini",
            "/generationConfig/responseJsonSchema",
        ),
        ("ollama/m", "ollama", "/format"),
    ] {
        let server = Server::start(move |_| Response::json(200, reply_body(api, FITTING)));
        assert_eq!(file(&Rig::new(&server), &[name]).await.unwrap(), FITTING);
        let mut wanted = schema().json();
        if api == "anthropic" {
            wanted["properties"]["tags"]
                .as_object_mut()
                .unwrap()
                .remove("maxItems");
        }
        assert_eq!(server.received()[0].json().pointer(place), Some(&wanted));
        assert_lacks(&server.received()[0].text(), SPELLED_OUT);
    }
}

#[tokio::test]
async fn a_server_that_refuses_schemas_gets_them_in_the_prompt_until_a_month_has_passed() {
    for (status, refusal) in [
        (400, "This response_format type is unavailable now"),
        (422, "Extra inputs"),
        (500, "failed to parse grammar"),
    ] {
        let server = Server::start(move |request| match request.json().get("response_format") {
            Some(_) => Response::json(status, json!({"error": {"message": refusal}})),
            None => saying(FITTING),
        });
        let rig = Rig::new(&server);
        for day in [NOON, NOON, "2027-03-01T12:00:00Z"] {
            rig.set_clock(day);
            assert_eq!(file(&rig, &["local/m"]).await.unwrap(), FITTING);
        }
        let spelled: Vec<_> = (server.received().iter())
            .map(|sent| sent.text().matches(SPELLED_OUT).count())
            .collect();
        assert_eq!(spelled, [0, 1, 1, 0, 1]);
    }
}

#[tokio::test]
async fn a_server_that_ignores_schemas_costs_one_more_request_once() {
    let server = Server::start(|request| match request.text().contains(SPELLED_OUT) {
        true => saying(&format!("Sure!\n```json\n{FITTING}\n```")),
        false => saying("It belongs in Garden."),
    });
    let rig = Rig::new(&server);
    for requests in [2, 3] {
        assert_eq!(file(&rig, &["local/m"]).await.unwrap(), FITTING);
        assert_eq!(server.count(), requests);
    }
}

#[tokio::test]
async fn a_model_that_keeps_missing_is_told_why_and_then_passed_over() {
    let server = Server::start(|request| match request.json()["model"].as_str() {
        Some("good") => saying(FITTING),
        _ => saying(r#"{"folder": "Cellar", "tags": []}"#),
    });
    let rig = Rig::new(&server);
    let error = file(&rig, &["local/m"]).await.unwrap_err();
    assert!(matches!(error, AskError::Unusable { .. }));
    assert_has(&error.to_string(), "`folder` must be one of its choices");
    assert_has(
        &server.received()[1].text(),
        "`folder` must be one of its choices",
    );
    assert_eq!(
        file(&rig, &["local/m", "local/good"]).await.unwrap(),
        FITTING
    );
    assert_eq!(server.count(), 5);
}

#[tokio::test]
async fn a_batch_carries_the_schema_and_its_reply_is_checked() {
    let api = BatchApi::start();
    api.state().status = Some("completed");
    let (rig, payer) = (Rig::new(&api.server), payer("Job"));
    let mut request = filing();
    request.tell(r#"{"folder":"garden","tags":"herb"}"#);
    let ask = async || {
        rig.open()
            .ask(&payer, &[model("local/m")], &request, true)
            .await
    };
    let waits = ask().await;
    assert!(matches!(
        waits,
        Err(AskError::Gateway(GatewayError::Waiting {
            cause: Wait::Batch,
            ..
        }))
    ));
    rig.open().advance_batches().await.unwrap();
    assert_eq!(ask().await.unwrap().value.to_string(), FITTING);
    assert_eq!(
        api.state().batches[0].1[0]["body"]["response_format"]["type"],
        "json_schema"
    );
}

#[tokio::test]
async fn a_cli_back_end_gets_the_schema_in_its_prompt_and_no_tools() {
    let rig = Rig::new(&Server::start(usual));
    let (program, folder) = (
        rig.dir.path().join("claude"),
        rig.dir.path().display().to_string(),
    );
    let result =
        json!({"type": "result", "subtype": "success", "result": format!("Here: {FITTING}")});
    let script =
        format!("#!/bin/sh\necho \"$@\" > {folder}/seen\ncat >> {folder}/seen\necho '{result}'\n");
    std::fs::write(&program, script).unwrap();
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    let rig = rig.with(&format!(
        "providers: {{claude-cli: {{command: {folder}/claude, base-url: URL}}}}"
    ));
    assert_eq!(file(&rig, &["claude-cli/default"]).await.unwrap(), FITTING);
    let seen = std::fs::read_to_string(format!("{folder}/seen")).unwrap();
    assert_has(&seen, SPELLED_OUT);
    assert_has(&seen, r#"{"mcpServers":{}}"#);
}

#[test]
fn slips_with_one_reading_are_mended() {
    for text in [
        r##"{"Folder": "[[garden]]", "tags": ["herb", "herb"], "year": "none", "why": "So."}"##,
        r#"<think>{"folder": "Food", "tags": []}</think>{folder: 'Garden', tags: 'herb',}"#,
        r#"{"answer": {"folder": "Garden", "tags": ["<think>Hm.</think>herb<|im_end|>"]}}"#,
        &format!("The schema is {}, so: {FITTING}", schema().json()),
    ] {
        assert_eq!(read(text).text, FITTING, "{text}");
    }
    assert_eq!(
        read(r#"{"folder": "Food", "tags": [1, "b", "c"], "year": "2020.0"}"#).text,
        r#"{"folder":"Food","tags":["1","b"],"year":2020}"#
    );
    for text in [
        "",
        "{}",
        r#"{"folder": "Food"}"#,
        r#"{"folder": "Food", "tags": [], "year": 1.5}"#,
        &schema().json().to_string(),
    ] {
        assert!(matches!(read(text).stop, Stop::Garbled(_)), "{text}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_conforms_is_valid_by_another_checker(fields in prop::collection::vec(0..9usize, 3)) {
        let values = json!(["Garden", "food", null, 3, "4", 2.5, ["a", "b", "c"], [[]], {"a": true}]);
        let given = json!({"folder": values[fields[0] % 3], "tags": values[fields[1]], "year": values[fields[2]]});
        let checker = jsonschema::validator_for(&schema().json()).unwrap();
        let conformed: Option<Value> = schema().conform(&given).ok();
        prop_assert!(conformed.as_ref().is_none_or(|value| checker.is_valid(value)));
        prop_assert!(!checker.is_valid(&given) || conformed == Some(given));
    }
}
