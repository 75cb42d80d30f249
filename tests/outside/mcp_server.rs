//! `vaultrun mcp`, spoken to in raw JSON-RPC.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::support::*;

pub struct Client {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
}

impl Client {
    pub fn start(sandbox: &Sandbox, options: &[&str]) -> Self {
        let mut server = sandbox
            .command(&[&["mcp"], options].concat())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut client = Self {
            replies: BufReader::new(server.stdout.take().unwrap()).lines(),
            server,
        };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        assert_eq!(
            client.ask("initialize", hello)["serverInfo"]["name"],
            "vaultrun"
        );
        client.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        client
    }

    fn send(&mut self, message: impl ToString) {
        writeln!(
            self.server.stdin.as_mut().unwrap(),
            "{}",
            message.to_string()
        )
        .unwrap();
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(
            json!({"jsonrpc": "2.0", "id": fastrand::u32(..), "method": method, "params": params}),
        );
        serde_json::from_str::<Value>(&self.replies.next().unwrap().unwrap()).unwrap()["result"]
            .take()
    }

    pub fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let result = self.ask("tools/call", json!({"name": name, "arguments": arguments}));
        let text = result["content"][0]["text"].as_str().unwrap().to_owned();
        if result["isError"] == true {
            Err(text)
        } else {
            Ok(text)
        }
    }

    fn tools(&mut self) -> Vec<Value> {
        self.ask("tools/list", json!({}))["tools"]
            .as_array()
            .unwrap()
            .iter()
            .map(|tool| tool["name"].clone())
            .collect()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        drop(self.server.stdin.take());
        let status = self.server.wait().unwrap();
        assert!(std::thread::panicking() || status.success());
    }
}

#[test]
fn a_change_waits_in_an_approval_note_and_the_client_sees_the_vault_as_it_is() {
    let sandbox = Sandbox::new();
    sandbox.write("Plan.md", "Sow peas.\n");
    let mut client = Client::start(&sandbox, &[]);
    let said = client
        .call(
            "edit",
            json!({"path": "Plan", "old": "peas", "new": "beans"}),
        )
        .unwrap();
    assert_has(&said, &sandbox.approval_note());
    assert_has(
        &client.call("read", json!({"path": "Plan"})).unwrap(),
        "peas",
    );

    sandbox
        .tick(&sandbox.approval_note(), "Approve")
        .ok(&["run", "--due"]);
    assert_has(
        &client.call("read", json!({"path": "Plan"})).unwrap(),
        "beans",
    );
}

#[test]
fn permission_applies_changes_that_can_be_undone_and_the_ceiling_still_holds() {
    let sandbox = Sandbox::new();
    sandbox
        .configure("private: [Journal/**]")
        .write("Plan.md", "Sow peas.\n")
        .write("Journal/Day.md", "peas");
    let before = sandbox.owner_files();
    let mut client = Client::start(&sandbox, &["--permission", "full"]);
    let said = client
        .call("create", json!({"path": "New.md", "content": "Text."}))
        .unwrap();
    assert!(sandbox.exists("New.md"));
    assert_has(
        &client.call("delete", json!({"path": "Plan.md"})).unwrap(),
        "waits for the owner's approval",
    );
    assert_lacks(
        &client.call("search", json!({"query": "peas"})).unwrap(),
        "Journal",
    );
    client.send("not json");
    for (tool, arguments) in [
        ("read", json!({"path": "Journal/Day.md"})),
        (
            "create",
            json!({"path": "Automation/Jobs/Mine.md", "content": "Go."}),
        ),
        ("create", json!({"path": "../Out.md", "content": "x"})),
        ("read", json!({"file": "Plan.md"})),
        ("web_search", json!({"query": "peas"})),
    ] {
        assert!(client.call(tool, arguments).is_err(), "{tool}");
    }
    sandbox.ok(&["undo", said.rsplit(' ').next().unwrap()]);
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn on_a_large_vault_each_call_sees_what_was_saved_just_before_it() {
    let sandbox = Sandbox::new();
    for number in 0..2_100 {
        sandbox.write(&format!("F{}/N{number}.md", number % 9), "Plain.");
    }
    let mut client = Client::start(&sandbox, &[]);
    let mut tagged = |tag: &str| {
        let filter = json!({"where": format!("tag:#{tag}"), "folder": "F0"});
        client.call("list", filter).unwrap()
    };
    for round in 0..40 {
        sandbox.write("F0/N0.md", format!("#t{round}"));
        assert_has(&tagged(&format!("t{round}")), "F0/N0.md");
    }
    sandbox.write("F0/New/Deep/A.md", "Plain.");
    assert_has(&tagged("deep"), "0 notes");
    sandbox.write("F0/New/Deep/A.md", "#deep");
    assert_has(&tagged("deep"), "F0/New/Deep/A.md");
    let (old, new) = (
        sandbox.vault().join("F0/New"),
        sandbox.vault().join("F0/Old"),
    );
    std::fs::rename(old, new).unwrap();
    assert_has(&tagged("deep"), "F0/Old/Deep/A.md");
    sandbox.write("F0/Old/Deep/A.md", "#deep #private");
    assert_has(&tagged("deep"), "0 notes");
    sandbox.remove("F0/N0.md");
    assert_has(&tagged("t39"), "0 notes");
}

#[test]
fn the_list_follows_the_options() {
    let sandbox = Sandbox::new();
    assert_eq!(
        Client::start(&sandbox, &[]).tools()[11..],
        [
            "delete", "rename", "merge", "extract", "task", "patch", "canvas"
        ]
    );
    assert_eq!(
        Client::start(&sandbox, &["--permission", "read-only"]).tools(),
        ["search", "match", "read", "links", "list", "tasks", "query"]
    );
    assert_eq!(
        Client::start(&sandbox, &["--tools", "read,patch"]).tools(),
        ["read", "patch"]
    );
}

#[test]
fn requests_piped_in_at_once_are_all_answered() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(&sandbox, &["--permission", "vault"]);
    for id in 0..5 {
        let call = json!({"name": "create", "arguments": {"path": format!("{id}.md"), "content": "Text."}});
        client.send(json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": call}));
    }
    drop(client.server.stdin.take());
    assert_eq!(
        client
            .replies
            .by_ref()
            .filter(|line| line.as_ref().unwrap().contains("Applied"))
            .count(),
        5
    );
}

fn note(path: &str) -> Value {
    json!({"path": path, "content": "Text."})
}

#[test]
fn max_changes_counts_the_notes_of_a_whole_session() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(
        sandbox.configure("max-changes: 2"),
        &["--permission", "vault"],
    );
    for (tool, arguments, outcome) in [
        ("create", note("A.md"), "Applied"),
        ("move", json!({"from": "A.md", "to": "Z.md"}), "Applied"),
        ("create", note("B.md"), "Applied"),
        ("create", note("C.md"), "waits for the owner"),
        ("edit", json!({"path": "Z.md", "new": "More."}), "Applied"),
        ("create", note("D.md"), "waits for the owner"),
    ] {
        assert_has(&client.call(tool, arguments).unwrap(), outcome);
    }
    assert!(!sandbox.exists("C.md") && !sandbox.exists("D.md"));
    let waiting = sandbox.approval_note();
    assert_has(&sandbox.read(&waiting), "max-changes");
    sandbox.tick(&waiting, "Approve").ok(&["run", "--due"]);
    assert!(sandbox.exists("C.md") != sandbox.exists("D.md"));
}

#[test]
fn a_session_follows_the_config_and_refuses_calls_while_it_is_unusable() {
    let sandbox = Sandbox::new();
    let mut client = Client::start(sandbox.write("Journal/Day.md", "peas"), &[]);
    let mut read = |path: &str| client.call("read", json!({"path": path}));
    assert_has(&read("Journal/Day.md").unwrap(), "peas");
    sandbox
        .configure("private: [Journal]")
        .write("Plan.md", "beans");
    assert_has(&read("Journal/Day.md").unwrap_err(), "there is no file");
    for unusable in ["", "private: [Journal"] {
        std::fs::write(sandbox.config(), unusable).unwrap();
        for _ in 0..2 {
            let said = read("Journal/Day.md").unwrap_err();
            assert_has(&said, "config cannot be used");
            assert_lacks(&said, "Journal");
        }
    }
    std::fs::write(sandbox.config(), "private: [Journal]").unwrap();
    assert_has(&read("Plan.md").unwrap(), "beans");
}

#[test]
fn a_session_signs_for_its_changes_and_stops_when_another_runner_takes_over() {
    let sandbox = Sandbox::new();
    sandbox.ok(&["run", "--due"]);
    let status = sandbox.status();
    let mut client = Client::start(&sandbox, &["--permission", "vault"]);
    client.call("create", note("A.md")).unwrap();
    assert_ne!(sandbox.status(), status);
    let other = sandbox.root().join("other-state");
    sandbox.ok(&[
        "run",
        "--due",
        "--take-over",
        "--state",
        other.to_str().unwrap(),
    ]);
    assert_has(
        &client.call("create", note("B.md")).unwrap_err(),
        "another state folder",
    );
    assert!(!sandbox.exists("B.md"));
}
