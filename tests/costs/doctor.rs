//! `vaultrun doctor`

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use serde_json::{Value, json};

use super::rig::{error, usual};
use crate::support::{
    Finished, Response, Sandbox, Server, assert_has, assert_lacks, files_below, ollama_url,
};

fn listing(models: Value) -> Server {
    Server::start(move |request| match request.method.as_str() {
        "GET" => Response::json(200, json!({"data": models})),
        _ => usual(request),
    })
}

#[test]
fn a_sound_set_up_passes_for_free_and_leaves_the_vault_as_it_was() {
    let (server, sandbox) = (listing(json!([{"id": "scripted"}])), Sandbox::new());
    sandbox
        .use_model(&server)
        .write("Note.md", "Text")
        .job("Ask", "", "Hello.");
    let before = files_below(&sandbox.vault());
    let findings = sandbox.json(&["doctor"]);
    let of = |subject: &str| {
        findings
            .as_array()
            .unwrap()
            .iter()
            .find(|finding| finding["subject"] == subject)
            .unwrap()
    };
    for subject in [
        "config",
        "vault",
        "state",
        "local",
        "local/scripted",
        "budget",
    ] {
        assert_eq!(of(subject)["verdict"], "ok", "{findings:#}");
    }
    assert!(
        server
            .received()
            .iter()
            .all(|request| request.method == "GET")
    );
    assert_eq!(files_below(&sandbox.vault()), before);

    assert_has(
        &sandbox.ok(&["doctor", "--ask"]).stdout,
        "answered a question for $0.0014",
    );
    assert_eq!(sandbox.json(&["cost"])["by_job"][0]["name"], "doctor");
}

#[test]
fn a_refused_or_missing_key_fails_without_showing_it() {
    let server = Server::start(|request| error(401, &request.headers["authorization"]));
    let sandbox = Sandbox::new();
    sandbox.configure(&format!(
        "{{model: local/m, providers: {{local: {{base-url: '{}', key-env: LOCAL_KEY}}}}}}",
        server.url()
    ));
    assert_has(&sandbox.run(&["doctor"]).exits(1).stdout, "LOCAL_KEY");
    let refused = Finished::of(
        sandbox
            .command(&["doctor"])
            .env("LOCAL_KEY", "sk-0123456789abcdef"),
    )
    .exits(1);
    assert_has(&refused.stdout, "Check the provider's key");
    assert_lacks(&refused.text(), "0123456789abcdef");
}

#[test]
fn a_provider_that_hangs_up_fails() {
    let (server, sandbox) = (Server::start(|_| Response::Raw(Vec::new())), Sandbox::new());
    assert_has(
        &sandbox.use_model(&server).run(&["doctor"]).exits(1).stdout,
        "failed  local: ",
    );
}

#[test]
fn it_warns_when_a_job_needs_what_its_model_lacks() {
    let server = listing(
        json!([{"id": "scripted", "supported_parameters": [], "architecture": {"input_modalities": ["text"]}}]),
    );
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&server)
        .job("Tools", "", "Tidy up.")
        .job("Chat", "allowed-tools: []", "Hello.")
        .job(
            "Scans",
            "for-each: Scans/*.png\nallowed-tools: []",
            "Read it.",
        )
        .job(
            "Typo",
            "model: local/scriptde\nallowed-tools: []\nbudget: 0.001",
            "Hello.",
        );
    // With half a price, the other half is guessed.
    sandbox
        .configure("prices: {local/scripted: {input: 1, output: 4}, local/scriptde: {input: 5}}");
    let text = sandbox.ok(&["doctor"]).stdout;
    for line in [
        "Tools.md: it offers tools, which local/scripted cannot call",
        "Scans.md: it is about pictures",
        "The nearest is `scripted`",
        "`local/scriptde` has no known price",
        "Typo.md: its budget of $0.001 is less than",
    ] {
        assert_has(&text, line);
    }
    assert_lacks(&text, "Chat.md");
}

#[test]
fn missing_rights_are_named() {
    let sandbox = Sandbox::new();
    sandbox.write("Locked/Note.md", "Text");
    let set_mode = |path: &std::path::Path, mode| {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap()
    };
    // Root may do anything, so the test drops to `nobody`, who needs a way to the program.
    let program = sandbox.root().join("vaultrun");
    fs::copy(env!("CARGO_BIN_EXE_vaultrun"), &program).unwrap();
    set_mode(sandbox.root(), 0o777);
    for (folder, mode) in [("Locked", 0o000), ("", 0o555)] {
        set_mode(&sandbox.vault().join(folder), mode);
    }
    let mut command = std::process::Command::new(program);
    command.arg("doctor").env_clear().envs(
        sandbox
            .command(&[])
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    if rustix::process::geteuid().is_root() {
        command.uid(65_534).gid(65_534);
    }
    // Another test's fork may still hold the copy open for writing.
    let output = crate::support::wait_for("the copy to start", || command.output().ok());
    for folder in ["", "Locked"] {
        set_mode(&sandbox.vault().join(folder), 0o755);
    }
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1), "{text}");
    assert_has(&text, "failed  vault: ");
    assert_has(&text, "Locked cannot be read");
}

#[test]
fn an_unusable_state_folder_is_a_finding() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.state(), "a file is in the way").unwrap();
    assert_has(&sandbox.run(&["doctor"]).exits(1).stdout, "failed  state: ");
}

#[test]
#[ignore = "needs a real Ollama"]
fn a_real_ollama_is_examined_and_listed() {
    let sandbox = Sandbox::new();
    let providers = format!("providers: {{ollama: {{base-url: '{}'}}}}", ollama_url());
    sandbox
        .configure(&providers)
        .configure("{model: ollama/smol, embeddings: ollama/minilm}");
    let text = sandbox.ok(&["doctor"]).stdout;
    assert_has(&text, "ok      ollama/smol: listed");
    assert_has(&text, "ok      ollama/minilm: listed");
    let rows = sandbox.json(&["models", "--free", "--filter", "smol"]);
    assert_eq!(
        (&rows[0]["price_source"], &rows[0]["tools"]),
        (&json!("local"), &json!(true))
    );
    assert_has(
        &sandbox
            .configure("model: ollama/absent")
            .run(&["doctor"])
            .exits(1)
            .stdout,
        "ollama pull absent",
    );
}

#[test]
fn mcp_servers_are_started_and_the_search_key_is_looked_for() {
    let (server, sandbox, served) = (Server::start(usual), Sandbox::new(), Sandbox::new());
    let args = json!([
        "mcp",
        "--vault",
        served.vault(),
        "--state",
        served.state(),
        "--config",
        served.config()
    ]);
    let config = json!({
        "mcp": {"notes": {"command": env!("CARGO_BIN_EXE_vaultrun"), "args": args}, "gone": {"command": sandbox.root().join("absent")}},
        "web-search": {"base-url": server.url(), "key-env": "SEARCH_KEY"},
    });
    sandbox.configure(&config.to_string()).job(
        "News",
        "model: none\nallowed-tools: [web_search]",
        "Text",
    );
    let text = sandbox.run(&["doctor"]).exits(1).stdout;
    for line in [
        "ok      mcp:notes: it answers",
        "failed  mcp:gone: ",
        "failed  web-search: ",
        "SEARCH_KEY",
    ] {
        assert_has(&text, line);
    }
    assert_eq!(server.count(), 0);
}
