//! Where keys come from, and where they must never go.

use serde_json::{Value, json};
use tempfile::TempDir;
use vaultrun::providers::{ErrorKind, Providers};

use super::rig::{answering, ask, chat_body, provider};
use crate::support::{Finished, Response, Sandbox, Server, assert_has, assert_lacks};

const KEY: &str = "sk-test-0123456789abcdef";

fn with_key_file(api: &str, server: &Server, content: &str) -> (Providers, TempDir) {
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("key");
    std::fs::write(&file, content).unwrap();
    (
        provider(
            "local",
            &server.url(),
            json!({"api": api, "key-file": file}),
        ),
        dir,
    )
}

#[tokio::test]
async fn each_format_sends_the_key_in_its_own_header_only() {
    let bearer = format!("Bearer {KEY}");
    for (api, header, value) in [
        ("openai-chat", "authorization", bearer.as_str()),
        ("openai-responses", "authorization", &bearer),
        ("ollama", "authorization", &bearer),
        ("anthropic", "x-api-key", KEY),
        ("gemini", "x-goog-api-key", KEY),
    ] {
        let server = answering(json!({}));
        // As Notepad saves it.
        let (providers, _dir) = with_key_file(api, &server, &format!("\u{feff}{KEY}\r\n"));
        let _ = ask(&providers).await;
        let request = &server.received()[0];
        assert_eq!(request.headers[header], value);
        assert_eq!(
            format!("{request:?}{}", request.text())
                .matches(KEY)
                .count(),
            1
        );
    }
}

#[tokio::test]
async fn a_key_that_the_provider_echoes_is_removed() {
    let refusing = Server::start(|_| {
        Response::json(
            401,
            json!({"error": {"message": format!("Incorrect key {KEY}")}}),
        )
    });
    let (providers, _dir) = with_key_file("openai-chat", &refusing, KEY);
    let error = ask(&providers).await.unwrap_err();
    assert_has(&error.to_string(), "Incorrect key [key]");

    let echoing = answering(chat_body(&format!("You sent {KEY}")));
    let (providers, _dir) = with_key_file("openai-chat", &echoing, KEY);
    assert_lacks(&format!("{:?}", ask(&providers).await.unwrap()), KEY);
}

#[tokio::test]
async fn a_placeholder_key_does_not_censor_the_answer() {
    let server = answering(chat_body("Install lm-studio first."));
    let (providers, _dir) = with_key_file("openai-chat", &server, "lm-studio");
    assert_eq!(
        ask(&providers).await.unwrap().text,
        "Install lm-studio first."
    );
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = answering(json!({}));
    let target = elsewhere.url();
    let server = Server::start(move |_| Response::json(307, json!({})).header("location", &target));
    let (providers, _dir) = with_key_file("anthropic", &server, KEY);
    assert_has(
        &ask(&providers).await.unwrap_err().to_string(),
        "redirects are not followed",
    );
    assert_eq!(elsewhere.count(), 0);
}

#[tokio::test]
async fn a_key_command_runs_once_until_its_key_is_refused() {
    let dir = TempDir::new().unwrap();
    let runs = dir.path().join("runs");
    let command = format!(
        "echo run >> '{}'; printf '{KEY}\\nlogin: me\\n'",
        runs.display()
    );
    let calls = std::sync::atomic::AtomicUsize::new(0);
    let server =
        Server::start(
            move |_| match calls.fetch_add(1, std::sync::atomic::Ordering::SeqCst) {
                2 => Response::json(401, json!({})),
                _ => Response::json(200, chat_body("Hi")),
            },
        );
    let providers = provider("local", &server.url(), json!({"key-command": command}));
    let mut run_counts = Vec::new();
    for _ in 0..4 {
        let _ = ask(&providers).await;
        run_counts.push(std::fs::read_to_string(&runs).unwrap().lines().count());
    }
    assert_eq!(run_counts, [1, 1, 1, 2]);
    assert_eq!(
        server.received()[0].headers["authorization"],
        format!("Bearer {KEY}")
    );
}

#[tokio::test]
async fn a_key_that_cannot_be_had_is_explained_and_nothing_is_sent() {
    let server = answering(chat_body("Hi"));
    let cases: [(Value, &str); 5] = [
        (
            json!({"key-env": "VAULTRUN_TEST_UNSET_KEY"}),
            "set VAULTRUN_TEST_UNSET_KEY",
        ),
        (
            json!({"key-env": KEY.replace('-', "_") + "0123"}),
            "the variable that `key-env` names",
        ),
        (
            json!({"key-file": "no/such/key"}),
            "cannot read the `key-file` no/such/key",
        ),
        (
            json!({"key-command": format!("echo {KEY}; echo {KEY} >&2; exit 3")}),
            "failed (exit status: 3)",
        ),
        (
            json!({"key-command": format!("echo Bearer {KEY}")}),
            "should hold only the key",
        ),
    ];
    for (settings, explanation) in cases {
        let error = ask(&provider("local", &server.url(), settings))
            .await
            .unwrap_err();
        assert_eq!(error.kind, ErrorKind::BadKey);
        assert_has(&error.to_string(), explanation);
        assert_lacks(&error.to_string(), "0123456789abcdef");
    }
    assert_eq!(server.count(), 0);
}

#[test]
fn a_key_file_is_found_from_the_config_or_home_and_is_refused_in_the_vault() {
    let server = answering(chat_body("Hi"));
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&server)
        .job("Work", "allowed-tools: []", "Say hello.")
        .write("Key.md", KEY);
    std::fs::write(sandbox.root().join("key"), KEY).unwrap();
    let run_with = |file: &str| {
        sandbox.configure(
            &json!({"providers": {"local": {"base-url": server.url(), "key-file": file}}})
                .to_string(),
        );
        Finished::of(
            sandbox
                .command(&["run", "Work"])
                .current_dir(sandbox.vault()),
        )
    };

    assert_has(
        &run_with("vault/Key.md").exits(2).text(),
        "inside the vault",
    );
    run_with("key").exits(0);
    run_with("~/key").exits(0);
    assert_eq!(server.count(), 2);
}

#[test]
fn a_key_command_inherits_no_other_key() {
    let server = answering(chat_body("Hi"));
    let sandbox = Sandbox::new();
    let config = json!({"providers": {"local": {"base-url": server.url(), "key-command": "echo own-$OPENAI_API_KEY"}}});
    sandbox
        .use_model(&server)
        .configure(&config.to_string())
        .job("Work", "allowed-tools: []", "Say hello.");
    Finished::of(sandbox.command(&["run", "Work"]).env("OPENAI_API_KEY", KEY)).exits(0);
    assert_eq!(server.received()[0].headers["authorization"], "Bearer own-");
}

#[tokio::test]
async fn a_header_or_a_password_that_the_provider_echoes_is_removed() {
    let headers = json!({
        "authorization": "Bearer gateway/s3cret+value", "cookie": "session=c00kie-value; theme=dark",
        "x-team": "hush-hush", "x-route": "pk-9f8e7d6c5b4a39281706", "anthropic-beta": "long-context",
    });
    let echo = "gateway/s3cret+value gateway%2Fs3cret%2Bvalue c00kie-value pk-9f8e7d6c5b4a39281706 open-sesame hush-hush long-context";
    let told = async |server: Server| {
        let url = server.url().replace("//", "//me:open-sesame@");
        let providers = super::rig::provider("local", &url, json!({"headers": headers}));
        format!("{:?}", ask(&providers).await)
    };
    let body = json!({"error": {"message": echo}})
        .to_string()
        .replace('/', "\\/");
    let refusing = Server::start(move |_| Response::new(401, "application/json", body.clone()));
    assert_has(
        &told(refusing).await,
        &format!("{}long-context", "[key] ".repeat(6)),
    );
    // What may be no secret stays in an answer.
    let answer = told(answering(chat_body(echo))).await;
    assert_has(
        &answer,
        &format!("{}hush-hush long-context", "[key] ".repeat(5)),
    );
}
