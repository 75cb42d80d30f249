//! What a pass may not apply by itself, however wide its permission.

use serde_json::json;

use super::{IDEA, filing_model, inbox, last_run, only_run_note, pass};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has};

const TAG: &str = "{{ properties(path=note, add_tags=['seen']) }}";

fn notes(count: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    for number in 0..count {
        sandbox.write(&format!("Inbox/{number}.md"), format!("Note {number}\n"));
    }
    sandbox
}

fn tagged(sandbox: &Sandbox) -> usize {
    sandbox
        .list("Inbox")
        .iter()
        .filter(|note| sandbox.read(note).contains("seen"))
        .count()
}

#[test]
fn a_pass_within_max_changes_is_applied_and_writes_one_run_note() {
    let sandbox = notes(3);
    sandbox.configure("max-changes: 3").job(
        "Tag",
        "for-each: Inbox\nmodel: none\npermission: vault",
        TAG,
    );
    pass(&sandbox);
    assert_eq!(tagged(&sandbox), 3);
    assert_has(&only_run_note(&sandbox), "run_status: succeeded");
}

#[test]
fn a_pass_over_max_changes_is_queued_whole() {
    let sandbox = notes(4);
    sandbox.configure("max-changes: 3").job(
        "Tag",
        "for-each: Inbox\nmodel: none\npermission: vault",
        TAG,
    );
    pass(&sandbox);
    assert_eq!(tagged(&sandbox), 0);
    assert_has(&sandbox.read(&sandbox.approval_note()), "max-changes");
    sandbox.tick(&sandbox.approval_note(), "Approve");
    pass(&sandbox);
    assert_eq!(tagged(&sandbox), 4);
}

#[test]
fn a_job_with_ten_pending_notes_waits_for_a_decision() {
    let sandbox = Sandbox::new();
    sandbox.job("Tag", "for-each: Inbox\nmodel: none", TAG);
    for number in 0..11 {
        pass(sandbox.write(&format!("Inbox/{number}.md"), format!("Note {number}\n")));
    }
    assert_eq!(sandbox.approval_notes().len(), 10);
    sandbox.tick(&sandbox.approval_note(), "Approve");
    pass(&sandbox);
    assert_eq!((tagged(&sandbox), sandbox.approval_notes().len()), (1, 10));
}

#[test]
fn the_changes_of_a_run_that_was_cut_short_are_queued() {
    let model = ScriptedModel::new(|chat| {
        Turn::call(
            "edit",
            json!({"path": "Inbox/Idea.md", "new": format!("step {}", chat.turn())}),
        )
    });
    let sandbox = inbox(&model, "permission: vault\nmax-turns: 3");
    sandbox.run(&["run", "--due"]);
    assert_eq!(
        (sandbox.read("Inbox/Idea.md").as_str(), model.count()),
        (IDEA, 3)
    );
    assert_has(&sandbox.read(&sandbox.approval_note()), "cut short");
    assert_has(&only_run_note(&sandbox), "run_status: limited");
}

#[test]
fn an_allow_rule_applies_its_share_and_the_rest_waits() {
    let model = filing_model();
    let sandbox = inbox(&model, "allow: [\"edit(Inbox/**)\"]");
    pass(&sandbox);
    assert_has(&sandbox.read("Inbox/Idea.md"), "garden");
    let audit = sandbox.json(&["audit"]);
    let verdict = |effect: &str| {
        audit
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["effect"] == effect)
            .unwrap()
            .clone()
    };
    assert_eq!(
        (
            verdict("edit")["decision"].as_str(),
            verdict("move")["decision"].as_str()
        ),
        (Some("allow"), Some("ask"))
    );
    assert_has(verdict("edit")["rule"].as_str().unwrap(), "edit(Inbox/**)");

    sandbox.tick(&sandbox.approval_note(), "Approve");
    pass(&sandbox);
    sandbox.ok(&["undo", last_run(&sandbox)["run_id"].as_str().unwrap()]);
    assert_eq!(
        sandbox.read("Inbox/Idea.md"),
        IDEA,
        "undo spans both applies"
    );
}

#[test]
fn a_dry_run_shows_its_changes_and_makes_none() {
    let model = filing_model();
    let sandbox = inbox(&model, "permission: vault\noutput: Log");
    let before = sandbox.owner_files();
    assert_has(
        &sandbox.ok(&["run", "Triage", "--dry-run"]).stdout,
        "garden",
    );
    assert_eq!(sandbox.owner_files(), before);
    assert!(sandbox.approval_notes().is_empty());
    pass(&sandbox);
    assert!(sandbox.exists("Notes/Idea.md"), "the note was still due");
}

#[test]
fn unattended_changes_wait_for_a_note_that_is_being_written() {
    let sandbox = Sandbox::new();
    sandbox.write("Log.md", "start\n").job(
        "Add",
        "model: none",
        "{{ edit(path='Log.md', new='line') }}",
    );
    sandbox.ok(&["run", "Add"]);
    sandbox
        .configure("settle: 1h")
        .tick(&sandbox.approval_note(), "Approve");
    crate::support::wait_until("the tick to count", || {
        pass(&sandbox);
        sandbox.approval_notes().is_empty()
    });
    assert_eq!(sandbox.read("Log.md"), "start\n");
    assert_has(&only_run_note(&sandbox), "lie still");
    pass(sandbox.configure("settle: 0s"));
    assert_has(&sandbox.read("Log.md"), "line");
}
