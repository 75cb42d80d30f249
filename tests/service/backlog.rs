//! A job that matches more notes than `backlog` at once.

use super::{NOTHING, daily, due, vault_with_model, was_down_for};
use crate::support::{Sandbox, ScriptedModel, assert_has};

fn with_backlog(notes: usize) -> (Sandbox, ScriptedModel) {
    let (sandbox, model) = vault_with_model();
    sandbox
        .configure("backlog: 4")
        .job("Tag", "for-each: Inbox\ntrigger: changed", "Tag it.");
    for number in 0..notes {
        sandbox.write(&format!("Inbox/{number}.md"), format!("note {number}"));
    }
    assert_eq!(due(&sandbox), NOTHING);
    (sandbox, model)
}

#[track_caller]
fn answer(sandbox: &Sandbox, label: &str) {
    assert_eq!(sandbox.approval_notes().len(), 1);
    sandbox.tick(&sandbox.approval_note(), label);
    due(sandbox);
}

#[test]
fn trying_three_asks_again_with_their_real_price() {
    let (sandbox, model) = with_backlog(6);
    assert_has(&sandbox.read(&sandbox.approval_note()), "$");
    assert_eq!((due(&sandbox).len(), model.count()), (0, 0));
    answer(&sandbox, "Try three");
    assert_eq!(model.count(), 3);
    assert_has(&sandbox.read(&sandbox.approval_note()), "$0.0042");
    answer(&sandbox, "All");
    assert_eq!((model.count(), sandbox.approval_notes().len()), (6, 0));
}

#[test]
fn new_notes_go_on_while_the_question_waits_and_after_only_new() {
    let (sandbox, model) = with_backlog(6);
    due(sandbox.write("Inbox/meanwhile.md", "meanwhile"));
    answer(&sandbox, "Only new");
    assert_eq!((model.count(), sandbox.approval_notes().len()), (1, 0));
    due(sandbox
        .write("Inbox/later.md", "later")
        .write("Inbox/0.md", "edited"));
    assert_eq!(model.count(), 3);
}

#[test]
fn a_command_asks_too_and_all_counts_max_changes_for_each_run() {
    let sandbox = Sandbox::new();
    sandbox.configure("backlog: 4\nmax-changes: 2");
    sandbox.job(
        "Mark",
        "model: none\nfor-each: Inbox\npermission: vault",
        "{{ edit(path=note.path, new='marked') }}",
    );
    for number in 0..6 {
        sandbox.write(&format!("Inbox/{number}.md"), format!("note {number}\n"));
    }
    assert_has(
        &sandbox.run(&["run", "Mark", "--dry-run"]).exits(1).stderr,
        "matches 6 notes",
    );
    let asked = sandbox.json(&["run", "Mark"]);
    assert_eq!(asked["status"], "waiting");
    sandbox.ok(&["approve", asked["approvals"][0]["id"].as_str().unwrap()]);
    sandbox.ok(&["run", "Mark"]);
    assert!(
        sandbox
            .list("Inbox")
            .iter()
            .all(|note| sandbox.read(note).contains("marked"))
    );
    assert_eq!(
        (sandbox.approval_notes().len(), sandbox.run_notes().len()),
        (0, 1)
    );
}

#[test]
fn a_scheduled_job_goes_first_and_keeps_a_share_of_the_budget() {
    let (sandbox, model) = with_backlog(60);
    sandbox
        .configure("concurrency: 1")
        .job("Urgent", &daily(120), "The briefing.");
    due(&sandbox);
    was_down_for(&sandbox, 5);
    // A wave of 25 runs costs $0.035, so that after two less than a fifth is left.
    sandbox.configure("budget: {day: 0.087}");
    answer(&sandbox, "All");
    let briefing = model
        .chats()
        .iter()
        .position(|chat| chat.prompt().contains("briefing"));
    assert!(briefing.is_some_and(|place| place < 25), "{briefing:?}");
    assert_eq!(model.count(), 51);
    assert_has(&sandbox.status(), "kept for scheduled jobs");
}
