//! The protocol's reference servers and its official client.

use std::fs;
use std::process::Command;

use serde_json::json;

use super::rig::{model_calling, npm, results, sandbox_with};
use crate::support::*;

#[test]
#[ignore = "needs the npm packages"]
fn server_everything_works_through_allowed_and_approved_calls() {
    let model = model_calling(&[
        ("all__echo", json!({"message": "hello"})),
        ("all__get-sum", json!({"a": 2, "b": 40})),
        ("all__get-env", json!({})),
        (
            "all__get-structured-content",
            json!({"location": "Chicago"}),
        ),
        ("all__get-sum", json!({"a": "two"})),
        ("all__get-tiny-image", json!({})),
    ]);
    let server = json!({"command": npm(".bin/mcp-server-everything"), "args": ["stdio"]});
    let sandbox = sandbox_with(&model, json!({"mcp": {"all": server}}));
    sandbox.job(
        "Use",
        "allowed-tools: mcp:all\nallow: mcp:all:*\nask: mcp:all:get-sum",
        "Use it.",
    );
    let run = |args: &[&str]| {
        Finished::of(
            sandbox
                .command(args)
                .env("ANTHROPIC_API_KEY", "dummy-model-key"),
        )
        .exits(0)
    };
    run(&["run", "Use"]);
    assert!(
        model.chats()[0]
            .tool_names()
            .contains(&"all__echo".to_owned())
    );
    assert_eq!(results(&model).len(), 1);
    for _ in 0..2 {
        sandbox.tick(&sandbox.approval_note(), "Approve");
        run(&["run", "--due"]);
    }
    let results = results(&model);
    for (result, wanted) in
        results
            .iter()
            .zip(["Echo: hello", "42", "PATH", "temperature", "Error: "])
    {
        assert_has(result, wanted);
    }
    assert_lacks(&results[2], "dummy-model-key");
    assert_has(
        &model.received().last().unwrap().text(),
        "data:image/png;base64,",
    );
}

#[test]
#[ignore = "needs the npm packages"]
fn server_filesystem_reads_when_allowed_and_writes_only_once_approved() {
    let folder = tempfile::tempdir().unwrap();
    let (existing, new) = (folder.path().join("in.txt"), folder.path().join("out.txt"));
    fs::write(&existing, "from outside").unwrap();
    let model = model_calling(&[
        ("files__read_text_file", json!({"path": existing})),
        (
            "files__write_file",
            json!({"path": new, "content": "written"}),
        ),
    ]);
    let server = json!({"command": npm(".bin/mcp-server-filesystem"), "args": [folder.path()]});
    let sandbox = sandbox_with(&model, json!({"mcp": {"files": server}}));
    sandbox
        .job(
            "Preview",
            "allowed-tools: mcp:files\nallow: mcp:files:*",
            "Use it.",
        )
        .ok(&["run", "Preview", "--dry-run"]);
    assert_has(&results(&model)[0], "from outside");
    sandbox
        .job(
            "Use",
            "allowed-tools: mcp:files\nallow: mcp:files:read_*",
            "Use it.",
        )
        .ok(&["run", "Use"]);
    assert_has(&results(&model)[0], "from outside");
    assert!(!new.exists());
    sandbox
        .tick(&sandbox.approval_note(), "Approve")
        .ok(&["run", "--due"]);
    assert_eq!(fs::read_to_string(new).unwrap(), "written");
}

#[test]
#[ignore = "needs the npm packages, and a network namespace"]
fn server_everything_works_over_streamable_http() {
    // It listens on every interface, so it gets a network with only one.
    if !super::rig::is_in_loopback_namespace() {
        return;
    }
    let mut server = Command::new(npm(".bin/mcp-server-everything"));
    let server = Running::start(server.arg("streamableHttp").env("PORT", "3001"));
    wait_until("the server to listen", || {
        server.log().contains("listening")
    });
    let model = model_calling(&[("all__echo", json!({"message": "over HTTP"}))]);
    let sandbox = sandbox_with(
        &model,
        json!({"mcp": {"all": {"type": "http", "url": "http://127.0.0.1:3001/mcp"}}}),
    );
    sandbox
        .job("Use", "allowed-tools: all__echo", "Use it.")
        .ok(&["run", "Use"]);
    sandbox
        .tick(&sandbox.approval_note(), "Approve")
        .ok(&["run", "--due"]);
    assert_has(&results(&model)[0], "Echo: over HTTP");
}

#[test]
#[ignore = "needs the npm packages"]
fn the_official_client_lists_and_calls_our_tools() {
    let sandbox = Sandbox::new();
    sandbox.write("Plan.md", "Sow peas.\n");
    let calls = json!([
        {"name": "search", "arguments": {"query": "peas"}},
        {"name": "properties", "arguments": {"path": "Plan", "add_tags": ["garden"]}},
        {"name": "read", "arguments": {"path": "Missing"}},
    ]);
    let vaultrun = sandbox.command(&[]);
    let mut node = Command::new("node");
    node.env_clear().envs(
        vaultrun
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    node.arg(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/outside/official_client.mjs"
    ));
    node.arg(npm("@modelcontextprotocol/sdk"))
        .arg(vaultrun.get_program())
        .arg(calls.to_string());
    let seen = Finished::of(&mut node).exits(0).json();
    assert_eq!(seen["tools"].as_array().unwrap().len(), 18);
    assert_eq!(seen["tools"][0]["annotations"]["readOnlyHint"], true);
    assert_has(&seen["results"][0].to_string(), "Sow peas");
    assert_has(&sandbox.read(&sandbox.approval_note()), "garden");
    assert_eq!(seen["results"][2]["isError"], true);
}
