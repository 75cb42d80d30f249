//! Claude Code's flags and result.

use serde_json::{Value, json};
use tokio::process::Command;

use super::launch::{Launch, SERVER};
use super::{SessionEnd, SessionReport};
use crate::providers::Usage;

const SWITCHED_OFF: [&str; 7] = [
    // Or `@/a/path` in a note would make it read that file into the prompt.
    "CLAUDE_CODE_DISABLE_FILE_MENTIONS",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS",
    "CLAUDE_CODE_DISABLE_CLAUDE_MDS",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
    "DISABLE_AUTOUPDATER",
];

pub(super) fn command(launch: &Launch) -> Command {
    let mut servers = json!({"mcpServers": {}});
    if let Some((relay, arguments)) = launch.relay() {
        servers["mcpServers"][SERVER] = json!({"command": relay, "args": arguments});
    }
    let mut command = launch.program("claude", &["CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN"]);
    command
        .envs(SWITCHED_OFF.map(|name| (name, "1")))
        // The gateway pauses a provider that is down, which holds up no other run.
        .env("CLAUDE_CODE_MAX_RETRIES", "2")
        .env("ENABLE_TOOL_SEARCH", "false")
        .args([
            "-p",
            "--output-format",
            "json",
            "--tools",
            "",
            "--setting-sources",
            "",
        ])
        .args(["--strict-mcp-config", "--mcp-config", &servers.to_string()])
        .args([
            "--allowedTools",
            &format!("mcp__{SERVER}"),
            "--permission-mode",
            "dontAsk",
        ])
        .args(["--disable-slash-commands", "--no-session-persistence"])
        .args(["--max-turns", &launch.terms.turns.to_string()])
        .arg("--system-prompt-file")
        .arg(launch.room.system_prompt())
        .args(launch.model.map(|model| format!("--model={model}")))
        .args(
            launch
                .effort()
                .map(|effort| format!("--effort={}", effort.as_str())),
        );
    if launch.terms.budget > 0.0 {
        command.args(["--max-budget-usd", &launch.terms.budget.to_string()]);
    }
    if let Some(key) = launch.key {
        command.env("ANTHROPIC_API_KEY", key.expose());
    }
    if let Some(address) = launch.address_other_than("api.anthropic.com") {
        command.env("ANTHROPIC_BASE_URL", address.trim_end_matches("/v1"));
    }
    command
}

pub(super) fn read(line: &Value, report: &mut SessionReport) {
    if line["type"] != "result" {
        return;
    }
    let count = |name: &str| line["usage"][name].as_u64().unwrap_or(0);
    report.usage = Some(Usage {
        input: count("input_tokens"),
        cache_read: count("cache_read_input_tokens"),
        cache_write: count("cache_creation_input_tokens"),
        output: count("output_tokens"),
        ..Usage::default()
    });
    report.cost = line["total_cost_usd"].as_f64();
    let text = line["result"]
        .as_str()
        .or(line["errors"][0].as_str())
        .unwrap_or_default()
        .to_owned();
    report.ending = Some(match line["subtype"].as_str() {
        Some("error_max_turns") => SessionEnd::OutOfTurns,
        Some("error_max_budget_usd") => SessionEnd::OutOfBudget,
        // A failed request has this subtype too.
        Some("success") if line["is_error"] != true => SessionEnd::Answer(text),
        _ => SessionEnd::Error {
            message: text,
            status: line["api_error_status"]
                .as_u64()
                .and_then(|status| status.try_into().ok()),
        },
    });
}
