//! What these tests share: scripted MCP servers, and the npm packages that `.ci/run` installs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Received, Response, Sandbox, ScriptedModel, Server, Turn};

/// An MCP server over HTTP with the tools `send` and `look`, of which `look` says that it only reads.
pub fn http_mcp(on_call: impl Fn(&Value) -> Option<Value> + Send + Sync + 'static) -> Server {
    let schema = json!({"type": "object"});
    let tools = json!([
        {"name": "send", "description": "Send a message", "inputSchema": schema},
        {"name": "look", "description": "Look at the post", "inputSchema": schema, "annotations": {"readOnlyHint": true}},
    ]);
    http_mcp_with(tools, on_call)
}

/// A call that `on_call` gives no result for is never answered.
pub fn http_mcp_with(
    tools: Value,
    on_call: impl Fn(&Value) -> Option<Value> + Send + Sync + 'static,
) -> Server {
    Server::start(move |request| {
        if request.method != "POST" {
            return Response::new(405, "text/plain", "");
        }
        let message = request.json();
        let result = match message["method"].as_str() {
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}},
                "serverInfo": {"name": "post", "version": "1"},
            }),
            Some("tools/list") => json!({"tools": tools}),
            Some("tools/call") => match on_call(&message["params"]) {
                Some(result) => result,
                None => return Response::Stall,
            },
            _ => return Response::new(202, "text/plain", ""),
        };
        Response::json(
            200,
            json!({"jsonrpc": "2.0", "id": message["id"], "result": result}),
        )
    })
}

pub fn says(text: &str) -> Option<Value> {
    Some(json!({"content": [{"type": "text", "text": text}]}))
}

/// The `name` and `arguments` of each call that a server got.
pub fn calls_to(server: &Server) -> Vec<Value> {
    let posts = server
        .received()
        .into_iter()
        .filter(|request| request.method == "POST");
    (posts.map(|request| Received::json(&request)).filter(|message| message["method"] == "tools/call"))
        .map(|message| json!({"name": message["params"]["name"], "arguments": message["params"]["arguments"]}))
        .collect()
}

/// Makes these calls, one a turn, and then answers "Done."
pub fn model_calling(calls: &[(&str, Value)]) -> ScriptedModel {
    let calls = calls
        .iter()
        .map(|(tool, arguments)| Turn::call(tool, arguments.clone()));
    ScriptedModel::playing(calls.chain([Turn::say("Done.")]).collect::<Vec<_>>())
}

/// The tool results in the model's latest request.
pub fn results(model: &ScriptedModel) -> Vec<String> {
    model.chats().last().unwrap().tool_results()
}

pub fn sandbox_with(model: &ScriptedModel, config: Value) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.use_model(model).configure(&config.to_string());
    sandbox
}

/// Each record of the audit log as "effect target decision", oldest first.
pub fn audit(sandbox: &Sandbox) -> Vec<String> {
    let line = |record: &Value| {
        ["effect", "target", "decision"]
            .map(|key| record[key].as_str().unwrap())
            .join(" ")
    };
    sandbox
        .json(&["audit"])
        .as_array()
        .unwrap()
        .iter()
        .rev()
        .map(line)
        .collect()
}

pub fn shell_script(sandbox: &Sandbox, name: &str, body: &str) -> PathBuf {
    let path = sandbox.root().join(name);
    fs::write(&path, format!("#!/bin/sh\n{body}\n")).unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
    path
}

pub fn is_running(id: &str) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", id.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}

/// A path below the `node_modules` that `VAULTRUN_TEST_NPM` names.
pub fn npm(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("VAULTRUN_TEST_NPM").expect("VAULTRUN_TEST_NPM is set"))
        .join(path)
}

/// Runs the calling test again in a network namespace that has only loopback, with an empty
/// environment. True in that second run. False in the first, once the second has passed.
pub fn is_in_loopback_namespace() -> bool {
    const MARK: &str = "VAULTRUN_TEST_OUTER_NETWORK";
    let network = fs::read_link("/proc/self/ns/net").unwrap();
    if let Some(outer) = std::env::var_os(MARK) {
        assert_ne!(
            outer,
            network.as_os_str(),
            "the test did not get a namespace"
        );
        return true;
    }
    let mut command = std::process::Command::new("unshare");
    command.arg(if rustix::process::geteuid().is_root() {
        "-n"
    } else {
        "-rn"
    });
    command.args([
        "sh",
        "-c",
        r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#,
        "sh",
    ]);
    command.arg(std::env::current_exe().unwrap()).args([
        "--include-ignored",
        "--exact",
        std::thread::current().name().unwrap(),
    ]);
    command.env_clear().env(MARK, network);
    command.envs(["PATH", "VAULTRUN_TEST_NPM"].map(|name| (name, std::env::var_os(name).unwrap())));
    crate::support::assert_has(
        &crate::support::Finished::of(&mut command).exits(0).stdout,
        "1 passed",
    );
    false
}
