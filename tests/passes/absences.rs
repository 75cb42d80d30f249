//! A note that sync takes away for a while decides nothing.

use super::{minutes, statuses, tick_property};
use crate::support::{Sandbox, assert_has};

const JOB: &str = "Automation/Jobs/Add.md";

/// At the default `settle`, with one approval note.
fn pending() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.configure("settle: 60s").write("A.md", "a\n");
    sandbox
        .job("Add", "model: none", "{{ edit(path='A.md', new='added') }}")
        .ok(&["run", "Add"]);
    sandbox.due_in(minutes(2));
    let note = sandbox.approval_note();
    (sandbox, note)
}

fn ticked(sandbox: &Sandbox, note: &str) -> String {
    sandbox.read(note).replace("- [ ] Approve", "- [x] Approve")
}

#[test]
fn an_approval_note_that_comes_back_ticked_counts_however_long_it_was_away() {
    for away in [1, 4, 600] {
        let (sandbox, note) = pending();
        let text = ticked(&sandbox, &note);
        sandbox.remove(&note);
        sandbox.due_in(minutes(3));
        sandbox.due_in(minutes(3 + away));
        assert_eq!(
            statuses(&sandbox),
            [if away < 5 { "waiting" } else { "rejected" }]
        );
        sandbox.write(&note, text).due_in(minutes(4 + away));
        assert_has(&sandbox.read("A.md"), "added");
        assert_eq!(statuses(&sandbox), ["succeeded"]);
    }
}

#[test]
fn an_emptied_approval_note_waits_and_is_then_asked_again() {
    let (sandbox, note) = pending();
    sandbox.write(&note, "").due_in(minutes(3));
    assert_eq!(sandbox.approval_notes(), [note.as_str()]);
    sandbox.due_in(minutes(9));
    assert_has(&sandbox.read(&sandbox.approval_note()), "was emptied");
    assert_eq!(statuses(&sandbox), ["waiting"]);
}

#[test]
fn a_renamed_approval_note_is_followed() {
    for (name, is_ticked_at_once) in [
        ("Automation/Approvals/Later.md", false),
        ("To decide.md", false),
        ("Automation/Approvals/Now.md", true),
    ] {
        let (sandbox, note) = pending();
        std::fs::rename(sandbox.vault().join(&note), sandbox.vault().join(name)).unwrap();
        if !is_ticked_at_once {
            sandbox.due_in(minutes(3));
            sandbox.due_in(minutes(20));
        }
        sandbox.tick(name, "Approve").due_in(minutes(21));
        assert_has(&sandbox.read("A.md"), "added");
        assert!(!sandbox.exists(name));
    }
}

#[test]
fn a_tick_waits_for_a_job_or_a_target_that_is_away() {
    for absent in [JOB, "A.md"] {
        let (sandbox, note) = pending();
        let text = sandbox.read(absent);
        sandbox.remove(absent);
        sandbox.tick(&note, "Approve").due_in(minutes(3));
        assert_eq!(statuses(&sandbox), ["waiting"]);
        sandbox.write(absent, text).due_in(minutes(5));
        assert_has(&sandbox.read("A.md"), "added");
    }
}

#[test]
fn a_pause_outlasts_a_status_note_that_is_absent_or_empty() {
    for is_emptied in [false, true] {
        let (sandbox, status) = (Sandbox::new(), "Automation/Status.md");
        sandbox
            .job("Echo", "model: none\nfor-each: /", "{{ title }}")
            .ok(&["run", "--due"]);
        tick_property(&sandbox, status, "run_paused");
        sandbox.ok(&["run", "--due"]);
        sandbox.write(status, "");
        if !is_emptied {
            sandbox.remove(status);
        }
        sandbox.write("A.md", "a").ok(&["run", "--due"]);
        assert!(statuses(&sandbox).is_empty());
        assert_has(&sandbox.status(), "run_paused: true");
    }
}
