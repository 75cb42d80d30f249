//! What is asked again, and what is asked together.

use super::{FINE, dismiss, due, statuses};
use crate::support::{Sandbox, assert_has, assert_lacks};

fn collecting() -> Sandbox {
    let sandbox = Sandbox::new();
    let body = "{% for note in notes %}{{ edit(path='Actions.md', new='- ' ~ note.body | trim) }}{% endfor %}";
    sandbox.write("Actions.md", "# Actions\n").job(
        "Collect",
        "model: none\ngather: Meetings",
        body,
    );
    due(sandbox.write("Meetings/Monday.md", "Call Ann"));
    sandbox
}

#[test]
fn another_change_to_a_note_is_proposed_while_the_first_waits_or_was_rejected() {
    for rejects in [false, true] {
        let sandbox = collecting();
        if rejects {
            sandbox.ok(&["reject", &sandbox.pending_id()]);
        }
        due(sandbox.write("Meetings/Tuesday.md", "Book the hall"));
        assert_eq!(sandbox.approval_notes().len(), if rejects { 1 } else { 2 });
        for note in sandbox.approval_notes() {
            sandbox.tick(&note, "Approve");
        }
        due(&sandbox);
        let actions = sandbox.read("Actions.md");
        assert_has(&actions, "- Book the hall");
        assert_eq!(actions.contains("- Call Ann"), !rejects);
    }
}

#[test]
fn the_same_change_is_a_repeat_unless_a_new_one_builds_on_it() {
    let sandbox = collecting();
    due(sandbox.write("Meetings/Tuesday.md", "Call Ann"));
    assert_eq!(sandbox.approval_notes().len(), 1);

    sandbox.ok(&["reject", &sandbox.pending_id()]);
    due(sandbox
        .write("Meetings/Thursday.md", "Call Ann")
        .write("Meetings/Wednesday.md", "Pay the rent"));
    assert_has(&sandbox.read(&sandbox.approval_note()), "Pay the rent");
}

#[test]
fn a_declined_change_is_remembered_after_its_run_is_pruned() {
    let sandbox = collecting();
    sandbox.ok(&["reject", &sandbox.pending_id()]);
    sandbox.due_in_days(40);
    sandbox.due_in_days(42);
    assert!(sandbox.run_notes().is_empty());
    due(sandbox.write("Meetings/Tuesday.md", "Call Ann"));
    assert!(sandbox.approval_notes().is_empty());
}

#[test]
fn changes_that_build_on_each_other_are_never_parted() {
    let sandbox = Sandbox::new();
    let body = "{% for n in range(30) %}{{ create(path='N' ~ n ~ '.md', content='made') }}{% endfor %}\
                {{ edit(path='N0.md', new='edited') }}";
    sandbox
        .job("Make", "model: none", body)
        .ok(&["run", "Make"]);
    assert_eq!(sandbox.approval_notes().len(), 1);
    due(sandbox.tick(&sandbox.approval_note(), "Approve"));
    assert_eq!(sandbox.owner_files().len(), 30);
    assert_has(&sandbox.read("N0.md"), "edited");
    assert_eq!(statuses(&sandbox), ["succeeded"]);
}

#[test]
fn each_end_of_a_proposal_has_a_status_of_its_own() {
    let proposing = || {
        let sandbox = Sandbox::new();
        let body = "{{ edit(path='A.md', old='one', new='two') }}";
        sandbox
            .write("A.md", "one\n")
            .job("Edit", "model: none", body)
            .ok(&["run", "Edit"]);
        sandbox
    };
    let says = |sandbox: &Sandbox, status: &str, headline: &str| {
        assert_eq!(statuses(sandbox)[0], status);
        let note = sandbox.json(&["runs"]).as_array().unwrap().last().unwrap()["note"].clone();
        let note = sandbox.read(note.as_str().unwrap());
        assert_has(&note, &format!("run_status: {status}"));
        assert_has(&note, headline);
    };

    let sandbox = proposing();
    due(sandbox.tick(&sandbox.approval_note(), "Reject"));
    says(
        &sandbox,
        "rejected",
        "**Edit was rejected.** Nothing changed.",
    );

    let sandbox = proposing();
    due(sandbox.replace(
        &sandbox.approval_note(),
        "- [ ] Revise:",
        "- [x] Revise: shorter",
    ));
    says(&sandbox, "replaced", "was replaced by a later run");

    let sandbox = proposing();
    sandbox.ok(&["approve", &sandbox.pending_id()]);
    sandbox.ok(&["undo", &super::run_id(&sandbox, "Edit")]);
    says(&sandbox, "undone", "**Edit was undone.**");

    let sandbox = proposing();
    due(sandbox
        .write("A.md", "three\n")
        .tick(&sandbox.approval_note(), "Approve"));
    says(&sandbox, "conflict", "1 change could not be applied");
    assert_has(
        &sandbox.status(),
        "a change by Edit was not applied (Edit A.md)",
    );
    assert_lacks(&sandbox.status(), FINE);
    dismiss(&sandbox);
    due(&sandbox);
    assert_has(&sandbox.status(), FINE);
    assert_lacks(&sandbox.status(), "run_dismiss");
}
