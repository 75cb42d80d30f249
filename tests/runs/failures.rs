//! What goes wrong is said in a note, changes nothing, and leaves the service running.

use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::json;

use super::{IDEA, filing_model, inbox, only_run_note, pass};
use crate::support::{Response, Sandbox, ScriptedModel, Turn, assert_has, wait_until};

/// Proves that `watch` still serves: a job saved now is run.
fn assert_still_serves(sandbox: &Sandbox) {
    sandbox.job("Ping", "model: none\nrun-now: true\noutput: Pong", "pong");
    wait_until("another job to run", || sandbox.exists("Pong.md"));
}

#[test]
fn a_broken_job_is_named_with_its_line_and_fix() {
    let model = filing_model();
    let sandbox = inbox(&model, "permision: vault");
    sandbox.job("Unclosed", "model: none", "Fine.\n{% if true %}");
    sandbox.job("No such tool", "allowed-tools: [serach]", "Look.");
    let _watch = sandbox.watch();
    wait_until("Status.md", || sandbox.status().contains("permision"));
    for wanted in [
        "Triage",
        "line 3",
        "`permission`",
        "Unclosed",
        "line 5",
        "did you mean `search`",
    ] {
        assert_has(&sandbox.status(), wanted);
    }
    assert_still_serves(&sandbox);
    assert_eq!(
        (sandbox.read("Inbox/Idea.md").as_str(), model.count()),
        (IDEA, 0)
    );
    sandbox.run(&["check"]).exits(1);
}

#[test]
fn an_unreachable_provider_is_reported() {
    // It hangs up on every request, which keeps the port ours for the whole test.
    let model = ScriptedModel::playing([Turn::Respond(Response::Raw(Vec::new()))]);
    let sandbox = inbox(&model, "permission: vault");
    let _watch = sandbox.watch();
    wait_until("a run note", || !sandbox.run_notes().is_empty());
    assert_has(&only_run_note(&sandbox), "local");
    wait_until("Status.md to say so", || {
        sandbox.status().contains("127.0.0.1")
    });
    assert_still_serves(&sandbox);
    assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);
}

#[test]
fn malformed_arguments_go_back_to_the_model_and_into_the_trace() {
    let model = ScriptedModel::playing([
        Turn::Call(vec![(
            "move".to_owned(),
            "{\"from\": \"Inbox/Idea.md\", ".to_owned(),
        )]),
        Turn::call("move", json!({"source": "Inbox/Idea.md"})).and("shell", json!({})),
        Turn::say("I moved the note."),
    ]);
    let sandbox = inbox(&model, "permission: vault");
    let _watch = sandbox.watch();
    wait_until("a run note", || !sandbox.run_notes().is_empty());
    let results = model.chats()[2].tool_results();
    for (result, wanted) in results
        .iter()
        .zip(["JSON", "unknown argument", "there is no tool"])
    {
        assert_has(result, wanted);
        assert_has(&only_run_note(&sandbox), wanted);
    }
    assert_still_serves(&sandbox);
    assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);
}

#[test]
fn a_failed_run_applies_nothing() {
    let model = ScriptedModel::playing([
        Turn::call("edit", json!({"path": "Inbox/Idea.md", "new": "half done"})),
        Turn::Respond(Response::json(
            400,
            json!({"error": {"message": "this request is nonsense"}}),
        )),
    ]);
    let sandbox = inbox(&model, "permission: vault");
    assert_has(
        &sandbox.run(&["run", "Triage"]).exits(1).text(),
        "this request is nonsense",
    );
    assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);
    assert!(sandbox.approval_notes().is_empty());
    assert_has(&only_run_note(&sandbox), "run_status: failed");
}

#[test]
fn a_job_that_needs_a_model_says_how_to_set_one() {
    let sandbox = Sandbox::new();
    let finished = sandbox
        .job("Think", "description: x", "Think.")
        .run(&["run", "Think"]);
    assert_has(&finished.exits(1).text(), "VAULTRUN_MODEL");
}

#[test]
fn a_killed_run_goes_on_from_its_last_request() {
    let has_stalled = AtomicBool::new(false);
    let model = ScriptedModel::new(move |chat| match chat.turn() {
        0 => Turn::call("edit", json!({"path": "Inbox/Idea.md", "new": "Once."})),
        _ if !has_stalled.swap(true, Ordering::SeqCst) => Turn::Respond(Response::Stall),
        _ => Turn::say("Done."),
    });
    let sandbox = inbox(&model, "permission: vault");
    let mut watch = sandbox.watch();
    wait_until("the second request", || model.count() == 2);
    watch.kill();
    pass(&sandbox);
    assert_eq!(sandbox.read("Inbox/Idea.md").matches("Once.").count(), 1);
    assert_eq!(model.count(), 3);
    assert_has(&only_run_note(&sandbox), "run_status: succeeded");
}

#[test]
fn sigterm_stops_cleanly_with_a_request_in_flight() {
    let model = ScriptedModel::playing([Turn::Respond(Response::Stall)]);
    let sandbox = inbox(&model, "");
    let mut watch = sandbox.watch();
    wait_until("a request", || model.count() == 1);
    assert!(watch.stop().success(), "{}", watch.log());
    let answering = filing_model();
    pass(sandbox.use_model(&answering));
    assert_eq!(
        (sandbox.approval_notes().len(), sandbox.run_notes().len()),
        (1, 1)
    );
}

#[test]
fn a_note_is_not_done_with_when_time_ran_out_before_any_reply() {
    let model = ScriptedModel::new(|_| {
        std::thread::sleep(std::time::Duration::from_secs(3));
        Turn::say("Late.")
    });
    let sandbox = super::inbox(&model, "timeout: 1s");
    sandbox.run(&["run", "--due"]);
    sandbox.job("Triage", "for-each: Inbox\nmodel: none", "Second try.");
    sandbox.ok(&["run", "Triage"]);
    assert_eq!(super::last_run(&sandbox)["answer"], "Second try.");
}

#[test]
fn a_note_too_dense_to_parse_in_little_memory_is_named_and_can_still_be_moved() {
    let sandbox = Sandbox::new();
    let dense = "- [ ] [[Other]] #t\n".repeat(160_000);
    pass(sandbox.write("Dense.md", &dense).write("Other.md", "x"));
    assert_has(&sandbox.status(), "750,000");
    assert_has(
        &sandbox
            .run(&["tool", "read", r#"{"path": "Dense"}"#])
            .exits(1)
            .stderr,
        "Split it",
    );
    for (from, to) in [("Dense.md", "Old/Dense.md"), ("Other.md", "Old/Other.md")] {
        sandbox.ok(&[
            "tool",
            "move",
            &json!({"from": from, "to": to}).to_string(),
            "--permission",
            "vault",
        ]);
    }
    assert_eq!(sandbox.read("Old/Dense.md"), dense);
    assert_eq!(
        sandbox.json(&["search", "dense"])[0]["path"],
        "Old/Dense.md"
    );
}
