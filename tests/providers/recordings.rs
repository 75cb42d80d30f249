//! Saving exchanges, and answering from them.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tempfile::TempDir;
use vaultrun::providers::{Providers, Recording, Request};

use super::rig::{chat_body, model, provider};
use crate::support::{Response, Server, assert_has, assert_lacks};

const KEY: &str = "sk-test-0123456789abcdef";

async fn answer(providers: &Providers, prompt: &str) -> String {
    let outcome = providers
        .chat(&model("local/m"), &Request::plain(prompt, 100))
        .await;
    outcome.map_or_else(|error| error.to_string(), |reply| reply.text)
}

#[tokio::test]
async fn a_recording_answers_in_any_order_on_any_day_with_no_key_and_no_server() {
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("run.jsonl");
    let server =
        Server::start(
            |request| match request.json()["messages"][0]["content"].as_str().unwrap() {
                "Fail" => Response::new(502, "text/html", "<h1>Down</h1>"),
                prompt => Response::json(200, chat_body(&format!("Re: {prompt}"))),
            },
        );
    let live = provider(
        "local",
        &server.url(),
        json!({"key-command": ["echo", KEY], "headers": {"x-team": "hush"}}),
    );
    live.use_recording(Recording::create(&file).unwrap());
    for prompt in [
        "On 2027-01-01",
        "On 2027-01-02",
        "Today is Saturday 2027-01-02 10:00",
        "Fail",
        KEY,
    ] {
        answer(&live, prompt).await;
    }
    let saved = std::fs::read_to_string(&file).unwrap();
    assert_lacks(&saved, KEY);
    assert_lacks(&saved, "hush");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);

    let offline = provider("local", &server.url(), json!({"key-command": ["false"]}));
    offline.use_recording(Recording::replay(&file).unwrap());
    assert_has(&answer(&offline, "Fail").await, "HTTP 502: <h1>Down</h1>");
    assert_eq!(answer(&offline, "On 2027-01-02").await, "Re: On 2027-01-02");
    assert_has(
        &answer(&offline, "Today is Monday 2027-03-01 18:30").await,
        "Re: Today is Saturday",
    );
    assert_has(
        &answer(&offline, "Something else").await,
        "at `/messages/0/content`",
    );
    assert_eq!(server.count(), 5);
}

#[test]
fn a_file_is_never_overwritten_and_a_damaged_one_is_named_with_its_line() {
    let dir = TempDir::new().unwrap();
    let file = dir.path().join("note.md");
    std::fs::write(&file, "\n# Years of notes").unwrap();
    assert_has(
        &Recording::create(&file).err().unwrap().to_string(),
        "already exists",
    );
    assert_has(
        &Recording::replay(&file).err().unwrap().to_string(),
        "note.md, line 2",
    );
    assert_eq!(
        std::fs::read_to_string(&file).unwrap(),
        "\n# Years of notes"
    );
}
