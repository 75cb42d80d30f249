//! CLI back ends, with shell scripts in place of the programs.

use std::fs;

use serde_json::{Value, json};

use super::rig::{is_running, model_calling, sandbox_with, shell_script};
use crate::support::*;

const ANSWER: &str = r#"echo '{"type":"result","subtype":"success","is_error":false,"result":"From the CLI.","total_cost_usd":0.25,"usage":{"input_tokens":900,"output_tokens":50}}'"#;

/// `claude-cli` is `script`, and `local/scripted` is `model`.
fn with_program(model: &ScriptedModel, script: &str, mut provider: Value) -> Sandbox {
    let sandbox = sandbox_with(model, json!({}));
    provider["command"] = json!(shell_script(&sandbox, "claude", script));
    let local = json!({"base-url": format!("{}/v1", model.url())});
    sandbox.configure(&json!({"providers": {"claude-cli": provider, "local": local}}).to_string());
    sandbox.job("Ask", "model: claude-cli/sonnet", "A private question.");
    sandbox
}

fn noted(sandbox: &Sandbox, name: &str) -> String {
    fs::read_to_string(sandbox.root().join(name)).unwrap_or_default()
}

#[test]
fn the_program_gets_the_prompt_on_its_input_an_empty_folder_and_no_key() {
    let script = format!(
        r#"cat > ~/prompt; env > ~/env; echo "$@" > ~/args; ls -A > ~/files; pwd > ~/folder; {ANSWER}"#
    );
    let sandbox = with_program(&model_calling(&[]), &script, json!({}));
    let mut run = sandbox.command(&["run", "Ask", "--json"]);
    let pass = Finished::of(run.envs([
        ("ANTHROPIC_API_KEY", "dummy-key"),
        ("OPENAI_API_KEY", "dummy-key"),
    ]))
    .exits(0)
    .json();
    assert_eq!(
        (&pass["answer"], &pass["cost"]),
        (&json!("From the CLI."), &json!(0.0))
    );
    assert_eq!(
        (
            noted(&sandbox, "prompt").as_str(),
            noted(&sandbox, "files").as_str()
        ),
        ("A private question.", "")
    );
    for told in [noted(&sandbox, "env"), noted(&sandbox, "args")] {
        [
            "dummy-key",
            "private question",
            sandbox.vault().to_str().unwrap(),
        ]
        .iter()
        .for_each(|text| assert_lacks(&told, text));
    }
    assert!(!fs::exists(noted(&sandbox, "folder").trim()).unwrap());
}

#[test]
fn a_provider_with_a_key_is_billed_and_held_to_the_budget() {
    let sandbox = with_program(
        &model_calling(&[]),
        &format!(r#"echo "$@" $ANTHROPIC_API_KEY > ~/args; {ANSWER}"#),
        json!({"key-env": "MINE"}),
    );
    let pass = Finished::of(
        sandbox
            .command(&["run", "Ask", "--json"])
            .env("MINE", "dummy-key"),
    )
    .exits(0)
    .json();
    assert_eq!(pass["cost"], 0.25);
    assert_has(&noted(&sandbox, "args"), "--max-budget-usd 0.5 dummy-key");
}

#[test]
fn sessions_are_capped_per_day_and_the_next_model_takes_over() {
    let model = model_calling(&[]);
    let sandbox = with_program(&model, &format!("echo >> ~/sessions; {ANSWER}"), json!({}));
    sandbox.configure("backlog: 50").job(
        "Each",
        "model: claude-cli/sonnet\nfor-each: Inbox",
        "Go.",
    );
    (0..22).for_each(|number| {
        _ = sandbox.write(&format!("Inbox/{number}.md"), format!("Note {number}"))
    });
    assert_has(
        &sandbox.run(&["run", "Each"]).exits(1).text(),
        "It resets at",
    );
    assert_eq!(noted(&sandbox, "sessions").len(), 20);

    sandbox.job(
        "Either",
        "model: [claude-cli/sonnet, local/scripted]",
        "Go.",
    );
    assert_eq!(sandbox.json(&["run", "Either"])["answer"], "Done.");
    sandbox
        .configure("quotas: {claude-cli: {requests-per-day: 30}}")
        .ok(&["run", "Each"]);
    assert_eq!(noted(&sandbox, "sessions").len(), 22);
}

#[test]
fn a_cli_takes_over_from_a_provider_that_fails() {
    let model = ScriptedModel::playing([Turn::Respond(Response::json(
        401,
        json!({"error": {"message": "bad key"}}),
    ))]);
    let sandbox = with_program(&model, ANSWER, json!({}));
    sandbox.job(
        "Either",
        "model: [local/scripted, claude-cli/default]",
        "Go.",
    );
    assert_eq!(sandbox.json(&["run", "Either"])["answer"], "From the CLI.");
}

#[test]
fn a_program_that_is_missing_or_crashes_fails_the_run_clearly() {
    let sandbox = with_program(
        &model_calling(&[]),
        "echo 'error: unknown option --tools' >&2; exit 2",
        json!({}),
    );
    assert_has(
        &sandbox.run(&["run", "Ask"]).exits(1).text(),
        "ended without a result: error: unknown option --tools",
    );
    fs::remove_file(sandbox.root().join("claude")).unwrap();
    assert_has(
        &sandbox.run(&["run", "Ask"]).exits(1).text(),
        "Install it, or set the provider's `command`",
    );
}

#[test]
fn a_program_that_hangs_is_ended_at_the_timeout_with_its_children() {
    let sandbox = with_program(
        &model_calling(&[]),
        "sleep 600 & echo $! > ~/child; wait",
        json!({}),
    );
    sandbox.job("Ask", "model: claude-cli/sonnet\ntimeout: 3s", "Go.");
    assert_has(
        &sandbox.run(&["run", "Ask"]).exits(1).text(),
        "ran out of time",
    );
    let child = noted(&sandbox, "child");
    assert!(!child.is_empty());
    wait_until("its child to end", || !is_running(&child));
}

#[test]
fn a_program_ends_with_its_children_when_vaultrun_is_killed() {
    let sandbox = with_program(
        &model_calling(&[]),
        "cat > /dev/null; sleep 600 & echo $! > ~/child; wait",
        json!({}),
    );
    let mut run = Running::start(
        sandbox
            .command(&["run", "Ask"])
            .env("TMPDIR", sandbox.root()),
    );
    wait_until("the session", || noted(&sandbox, "child").ends_with('\n'));
    run.kill();
    wait_until("its child to end", || {
        !is_running(&noted(&sandbox, "child"))
    });
}

#[test]
fn an_answer_counts_although_a_child_of_the_program_keeps_its_output_open() {
    let sandbox = with_program(
        &model_calling(&[]),
        &format!("sleep 600 & {ANSWER}"),
        json!({}),
    );
    sandbox.job("Ask", "model: claude-cli/sonnet\ntimeout: 60s", "Go.");
    assert_eq!(sandbox.json(&["run", "Ask"])["answer"], "From the CLI.");
}
