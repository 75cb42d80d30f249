//! Codex's flags and events.

use serde_json::{Value, json};
use tokio::process::Command;

use super::launch::{Launch, SERVER};
use super::{SessionEnd, SessionReport};
use crate::providers::{Effort, Usage};

const SWITCHED_OFF: [&str; 16] = [
    "shell_tool",
    "unified_exec",
    "shell_snapshot",
    "view_image",
    "apps",
    "plugins",
    "multi_agent",
    "image_generation",
    "browser_use",
    "computer_use",
    "goals",
    "hooks",
    "sleep_tool",
    "tool_suggest",
    "skill_mcp_dependency_install",
    "unbounded_connection_retries",
];
const KEY_VARIABLE: &str = "CODEX_API_KEY";

pub(super) fn command(launch: &Launch) -> Command {
    let server = |key: &str| format!("mcp_servers.{SERVER}.{key}");
    let mut settings = vec![
        ("web_search".to_owned(), json!("disabled")),
        ("agents.enabled".to_owned(), json!(false)),
        ("project_doc_max_bytes".to_owned(), json!(0)),
        // `apply_patch` cannot be switched off, and under the usual read-only sandbox its errors tell
        // whether a file holds a given line. This profile shows it the system's own files and no others.
        ("default_permissions".to_owned(), json!("vaultrun")),
        (
            "permissions.vaultrun.filesystem.:minimal".to_owned(),
            json!("read"),
        ),
        ("approval_policy".to_owned(), json!("never")),
        ("include_permissions_instructions".to_owned(), json!(false)),
        ("skills.include_instructions".to_owned(), json!(false)),
        ("skills.bundled.enabled".to_owned(), json!(false)),
        (
            "model_instructions_file".to_owned(),
            json!(launch.room.system_prompt().to_string_lossy()),
        ),
    ];
    if let Some((relay, arguments)) = launch.relay() {
        settings.extend([
            (server("command"), json!(relay)),
            (server("args"), json!(arguments)),
            (server("required"), json!(true)),
            (
                server("tool_timeout_sec"),
                json!(launch.terms.timeout.as_secs().max(1)),
            ),
            // The run's policy judges each call. Without this they fail, and the turn still completes.
            (server("default_tools_approval_mode"), json!("approve")),
        ]);
    }
    let effort = launch
        .effort()
        .map(|effort| if effort == Effort::Low { "low" } else { "high" });
    settings.extend(effort.map(|effort| ("model_reasoning_effort".to_owned(), json!(effort))));
    if let Some(address) = launch.address_other_than("api.openai.com") {
        let provider = |key: &str| format!("model_providers.vaultrun.{key}");
        settings.extend([
            ("model_provider".to_owned(), json!("vaultrun")),
            (provider("name"), json!("vaultrun")),
            (provider("base_url"), json!(address)),
        ]);
        settings.extend(
            launch
                .key
                .map(|_| (provider("env_key"), json!(KEY_VARIABLE))),
        );
    }
    let mut command = launch.program("codex", &["CODEX_HOME"]);
    command
        .args([
            "exec",
            "--json",
            "--ephemeral",
            "--skip-git-repo-check",
            "--ignore-user-config",
            "--ignore-rules",
        ])
        // These JSON values are also TOML. Unlike `--disable`, a setting may name a feature that has gone.
        .args(
            settings
                .iter()
                .flat_map(|(key, value)| ["-c".to_owned(), format!("{key}={value}")]),
        )
        .args(
            SWITCHED_OFF
                .iter()
                .flat_map(|feature| ["-c".to_owned(), format!("features.{feature}=false")]),
        )
        .args(launch.model.map(|model| format!("--model={model}")))
        .arg("-")
        .envs(launch.key.map(|key| (KEY_VARIABLE, key.expose())));
    command
}

pub(super) fn read(event: &Value, report: &mut SessionReport) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match event["type"].as_str() {
        // A remark before a call looks the same, so only the end of the turn makes it the answer.
        Some("item.completed") if event["item"]["type"] == "agent_message" => {
            report.said = text(&event["item"]["text"])
        }
        Some("item.started") if event["item"]["type"] == "mcp_tool_call" => report.said.clear(),
        Some("turn.completed") => {
            let count = |name: &str| event["usage"][name].as_u64().unwrap_or(0);
            let (cache_read, cache_write) = (
                count("cached_input_tokens"),
                count("cache_write_input_tokens"),
            );
            report.usage = Some(Usage {
                input: count("input_tokens")
                    .saturating_sub(cache_read)
                    .saturating_sub(cache_write),
                cache_read,
                cache_write,
                output: count("output_tokens"),
                reasoning: count("reasoning_output_tokens"),
                ..Usage::default()
            });
            report.ending = Some(SessionEnd::Answer(std::mem::take(&mut report.said)));
        }
        Some("turn.failed") => {
            let message = text(&event["error"]["message"]);
            let status = message
                .split_once("status")
                .and_then(|(_, rest)| rest.trim_start_matches([':', ' ']).get(..3)?.parse().ok());
            report.ending = Some(SessionEnd::Error { message, status });
        }
        _ => {}
    }
}
