//! Turn, time, dollar and output limits, and replies that are no answer.

use serde_json::json;

use super::{NOTE, append, ending, is_last, run_note, vault_with_job};
use crate::support::{Response, Sandbox, ScriptedModel, Server, Turn, assert_has, assert_lacks};

/// Appends a new line on every turn for as long as it is allowed to.
fn tireless_model() -> ScriptedModel {
    ScriptedModel::new(|chat| {
        if is_last(chat) {
            Turn::say("Half done.")
        } else {
            append(&format!("Line {}.", chat.turn()))
        }
    })
}

#[track_caller]
fn assert_limited(sandbox: &Sandbox, advice: &str) {
    let note = run_note(sandbox);
    assert_has(&note, "run_status: limited");
    assert_has(&note, advice);
    assert_eq!(sandbox.read("Dentist.md"), NOTE);
}

#[test]
fn the_last_turn_is_kept_for_the_answer_and_the_changes_wait() {
    let model = tireless_model();
    let sandbox = vault_with_job(&model, "max-turns: 3");
    sandbox.run(&["run", "Work"]);

    assert_eq!(
        model.chats().iter().map(is_last).collect::<Vec<_>>(),
        [false, false, true]
    );
    assert_limited(&sandbox, "max-turns");
    assert_has(&run_note(&sandbox), "Half done.");
    assert_has(&sandbox.read(&sandbox.approval_note()), "+Line 1.");
}

#[test]
fn a_call_in_the_last_turn_is_not_run() {
    let model = ScriptedModel::new(|chat| append(&format!("Line {}.", chat.turn())));
    let sandbox = vault_with_job(&model, "max-turns: 2");
    sandbox.run(&["run", "Work"]);

    assert_eq!(model.count(), 2);
    assert_lacks(&sandbox.read(&sandbox.approval_note()), "Line 1.");
}

#[test]
fn plain_chat_needs_only_one_turn() {
    let model = ScriptedModel::playing([Turn::say("Hello.")]);
    let sandbox = vault_with_job(&model, "max-turns: 1\nallowed-tools: []");
    sandbox.ok(&["run", "Work"]);
    assert_has(&run_note(&sandbox), "run_status: succeeded");
}

#[test]
fn the_last_request_that_the_budget_allows_is_kept_for_the_answer() {
    let model = tireless_model();
    let sandbox = vault_with_job(&model, "budget: 0.02\nmax-turns: 100");
    sandbox.run(&["run", "Work"]);

    assert!(
        model.count() > 2 && model.count() as f64 * 0.0014 <= 0.02,
        "{} requests",
        model.count()
    );
    assert_limited(&sandbox, "budget");
    assert_has(&run_note(&sandbox), "Half done.");
}

#[test]
fn a_request_that_never_ends_is_cut_off_at_the_timeout() {
    let model = Server::start(|_| Response::Stall);
    let sandbox = vault_with_job(&model, "timeout: 1s");
    sandbox.run(&["run", "Work"]);
    assert_has(&run_note(&sandbox), "run_status: failed");
    assert_has(&run_note(&sandbox), "timeout");
}

#[test]
fn a_truncated_reply_is_no_success_and_its_calls_are_not_run() {
    let call = json!({"id": "a", "function": {"name": "edit", "arguments": r#"{"path":"Dentist.md","new":"Cut"}"#}});
    let model = ScriptedModel::playing([ending(
        json!({"content": "I was about to", "tool_calls": [call]}),
        "length",
    )]);
    let sandbox = vault_with_job(&model, "");
    sandbox.run(&["run", "Work"]);

    assert_limited(&sandbox, "output limit");
    assert_eq!(sandbox.approval_notes(), [""; 0]);
}

fn only_thinking() -> Turn {
    ending(json!({"content": "", "reasoning_content": "Hmm"}), "length")
}

#[test]
fn a_reply_that_is_all_thinking_is_asked_for_again_with_more_room() {
    let model = ScriptedModel::new(|chat| match chat.0["max_tokens"].as_u64() {
        Some(..=8192) => only_thinking(),
        _ => Turn::say("At last."),
    });
    let sandbox = vault_with_job(&model, "");
    sandbox.ok(&["run", "Work"]);

    assert_eq!(model.count(), 2);
    assert_has(&run_note(&sandbox), "At last.");
}

#[test]
fn a_model_that_only_ever_thinks_fails_the_run() {
    for (properties, requests) in [("", 3), ("max-turns: 1", 1), ("max-turns: 2", 2)] {
        let model = ScriptedModel::playing([only_thinking()]);
        let sandbox = vault_with_job(&model, &format!("allowed-tools: []\n{properties}"));
        sandbox.run(&["run", "Work"]).exits(1);

        assert_eq!(model.count(), requests);
        assert_has(&run_note(&sandbox), "run_status: failed");
        assert_has(&run_note(&sandbox), "on thinking");
    }
}

#[test]
fn a_refusal_fails_the_run_and_nothing_is_applied() {
    let model = ScriptedModel::playing([
        append("Early."),
        ending(json!({"refusal": "I will not"}), "stop"),
    ]);
    let sandbox = vault_with_job(&model, "");
    sandbox.run(&["run", "Work"]).exits(1);

    assert_has(&run_note(&sandbox), "refused (I will not)");
    assert_eq!(
        (
            sandbox.read("Dentist.md").as_str(),
            sandbox.approval_notes().len()
        ),
        (NOTE, 0)
    );
}

#[test]
fn an_unreadable_reply_is_asked_for_again_but_not_for_ever() {
    let model = Server::start(|_| {
        Response::json(
            200,
            json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}),
        )
    });
    let sandbox = vault_with_job(&model, "");
    sandbox.configure(
        &json!({"providers": {"local": {"api": "gemini", "base-url": model.url()}}}).to_string(),
    );
    sandbox.run(&["run", "Work"]).exits(1);

    assert_eq!(model.count(), 3);
    assert_has(&run_note(&sandbox), "unusable replies");
}

#[test]
fn an_effort_level_sends_what_the_config_says_it_means() {
    let model = tireless_model();
    let sandbox = vault_with_job(&model, "effort: high");
    sandbox
        .configure("effort: {high: {turns: 2, max-output: 777, temperature: 0.5}}")
        .run(&["run", "Work"]);

    let sent = &model.chats()[0].0;
    assert_eq!(
        json!([
            sent["max_tokens"],
            sent["temperature"],
            sent["reasoning_effort"]
        ]),
        json!([777, 0.5, "high"])
    );
    assert_eq!(model.count(), 2);
}

#[test]
fn each_request_begins_with_the_one_before() {
    let model = tireless_model();
    vault_with_job(&model, "max-turns: 4").run(&["run", "Work"]);

    for [earlier, later] in model.chats().array_windows() {
        assert_eq!(earlier.0["tools"], later.0["tools"]);
        assert!(
            later.0["messages"]
                .as_array()
                .unwrap()
                .starts_with(earlier.0["messages"].as_array().unwrap())
        );
    }
    assert_eq!(model.count(), 4);
}
