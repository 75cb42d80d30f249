//! What each answer to an approval note does.

use serde_json::json;

use super::{IDEA, filing_model, inbox, last_run, only_run_note, pass};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has};

/// A pass has run, and its approval note waits.
fn pending(model: &ScriptedModel) -> (Sandbox, String) {
    let sandbox = inbox(model, "trigger: changed");
    pass(&sandbox);
    let note = sandbox.approval_note();
    (sandbox, note)
}

#[test]
fn the_property_approves_as_the_box_does() {
    let model = filing_model();
    let (sandbox, note) = pending(&model);
    assert_has(&only_run_note(&sandbox), "run_status: waiting");
    sandbox.replace(&note, "run_approve: false", "run_approve: true");
    pass(&sandbox);
    assert_has(&sandbox.read("Notes/Idea.md"), "garden");
}

#[test]
fn a_pending_note_is_never_rewritten() {
    let model = filing_model();
    let (sandbox, note) = pending(&model);
    let stamp = || {
        std::fs::metadata(sandbox.vault().join(&note))
            .unwrap()
            .modified()
            .unwrap()
    };
    let written = stamp();
    sandbox.write("Other.md", "Something else changed.\n");
    pass(&sandbox);
    assert_eq!(
        (stamp(), sandbox.approval_notes().len(), model.count()),
        (written, 1, 2)
    );
}

#[test]
fn rejecting_or_deleting_drops_it_until_the_note_changes() {
    for delete in [false, true] {
        let model = filing_model();
        let (sandbox, note) = pending(&model);
        if delete {
            sandbox.remove(&note);
        } else {
            sandbox.tick(&note, "Reject");
        }
        pass(&sandbox);
        pass(&sandbox);
        assert_eq!(
            (sandbox.read("Inbox/Idea.md").as_str(), model.count()),
            (IDEA, 2)
        );
        assert!(sandbox.approval_notes().is_empty());
        assert_has(&only_run_note(&sandbox), "Rejected");

        sandbox.write("Inbox/Idea.md", "Plant garlic in November.\n");
        pass(&sandbox);
        assert_eq!(sandbox.approval_notes().len(), 1);
    }
}

#[test]
fn skipping_a_change_skips_what_builds_on_it() {
    let model = ScriptedModel::playing([
        Turn::call("create", json!({"path": "A.md", "content": "a"}))
            .and("edit", json!({"path": "A.md", "new": "more"}))
            .and("create", json!({"path": "B.md", "content": "b"})),
        Turn::say(""),
    ]);
    let (sandbox, note) = pending(&model);
    sandbox.tick(&note, "Skip change 1").tick(&note, "Approve");
    pass(&sandbox);
    assert!(!sandbox.exists("A.md") && sandbox.exists("B.md"));
    let stages: Vec<_> = last_run(&sandbox)["changes"]
        .as_array()
        .unwrap()
        .iter()
        .map(|c| c["stage"].clone())
        .collect();
    assert_eq!(stages, ["skipped", "skipped", "applied"]);
}

#[test]
fn revise_runs_the_job_again_with_the_comment() {
    let model = ScriptedModel::new(|chat| {
        match (chat.turn(), chat.prompt().contains("use Garden instead")) {
            (0, false) => Turn::call(
                "move",
                json!({"from": "Inbox/Idea.md", "to": "Notes/Idea.md"}),
            ),
            (0, true) => Turn::call(
                "move",
                json!({"from": "Inbox/Idea.md", "to": "Garden/Idea.md"}),
            ),
            _ => Turn::say("Done."),
        }
    });
    let (sandbox, note) = pending(&model);
    sandbox.replace(
        &note,
        "- [ ] Revise: (write what should be different)",
        "- [x] Revise: use Garden instead",
    );
    pass(&sandbox);
    let revised = sandbox.approval_note();
    assert_ne!(revised, note);
    assert_has(
        &model.chats()[2].prompt(),
        "Move Inbox/Idea.md to Notes/Idea.md",
    );
    sandbox.tick(&revised, "Approve");
    pass(&sandbox);
    assert_eq!(sandbox.read("Garden/Idea.md"), IDEA);
}

#[test]
fn contradictory_ticks_or_an_edited_preview_apply_nothing() {
    for (old, new) in [("- [ ] Reject", "- [x] Reject"), ("garden", "kitchen")] {
        let model = filing_model();
        let (sandbox, note) = pending(&model);
        sandbox.tick(&note, "Approve").replace(&note, old, new);
        pass(&sandbox);
        assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);
        let fresh = sandbox.approval_notes();
        assert!(fresh.len() == 1 && fresh[0] != note, "{fresh:?}");
        assert_has(&sandbox.read(&fresh[0]), "nothing was applied");
        assert_eq!(
            sandbox.list(".trash").len(),
            usize::from(new == "kitchen"),
            "what the owner typed is kept"
        );

        sandbox.tick(&fresh[0], "Approve");
        pass(&sandbox);
        assert_eq!((sandbox.exists("Notes/Idea.md"), model.count()), (true, 2));
    }
}

#[test]
fn a_resurrected_or_forged_note_decides_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("Log.md", "start\n").job(
        "Add",
        "model: none",
        "{{ edit(path='Log.md', new='line') }}",
    );
    sandbox.ok(&["run", "Add"]);
    let note = sandbox.approval_note();
    let ticked = sandbox.tick(&note, "Approve").read(&note);
    pass(&sandbox);
    let applied = sandbox.read("Log.md");
    assert_has(&applied, "line");

    sandbox
        .write(&note, &ticked)
        .write("Automation/Approvals/Add abcdefgh.md", &ticked);
    pass(&sandbox);
    assert_eq!(sandbox.read("Log.md"), applied);
    assert_eq!(
        sandbox.approval_notes(),
        ["Automation/Approvals/Add abcdefgh.md"]
    );
}

#[test]
fn an_approval_is_judged_by_the_job_as_it_is_today() {
    let model = filing_model();
    let (sandbox, note) = pending(&model);
    sandbox
        .job(
            "Triage",
            "for-each: Inbox\npermision: ask",
            "File this note.",
        )
        .tick(&note, "Approve");
    sandbox.run(&["run", "--due"]);
    assert_eq!(
        sandbox.approval_notes(),
        [note],
        "the tick waits while the job is broken"
    );
    assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);

    sandbox.job(
        "Triage",
        "for-each: Inbox\nenabled: false\ndeny: [\"move(Inbox/**)\"]",
        "File this note.",
    );
    pass(&sandbox);
    assert_has(&sandbox.read("Inbox/Idea.md"), "garden");
    assert_has(&only_run_note(&sandbox), "no longer permitted");
}

#[test]
fn nothing_is_applied_for_a_job_that_was_deleted() {
    let model = filing_model();
    let (sandbox, note) = pending(&model);
    sandbox
        .tick(&note, "Approve")
        .remove("Automation/Jobs/Triage.md");
    pass(&sandbox);
    assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);
    assert_has(&only_run_note(&sandbox), "job is gone");
}

#[test]
fn a_proposal_ends_with_its_target() {
    let model = filing_model();
    let (sandbox, _) = pending(&model);
    sandbox.remove("Inbox/Idea.md");
    pass(&sandbox);
    assert!(sandbox.approval_notes().is_empty());
    assert_has(&only_run_note(&sandbox), "note is gone");
}

#[test]
fn a_job_without_notes_of_its_own_does_not_ask_twice() {
    let sandbox = Sandbox::new();
    sandbox.write("Old.md", "done\n").job(
        "Archive",
        "model: none",
        "{{ move(from='Old.md', to='Archive/Old.md') }}",
    );
    sandbox.ok(&["run", "Archive"]);
    sandbox.ok(&["run", "Archive"]);
    assert_eq!(sandbox.approval_notes().len(), 1);
    sandbox.tick(&sandbox.approval_note(), "Reject");
    pass(&sandbox);
    sandbox.ok(&["run", "Archive"]);
    assert!(sandbox.approval_notes().is_empty());
    sandbox.ok(&["run", "Archive", "--again"]);
    assert_eq!(sandbox.approval_notes().len(), 1);
}

#[test]
fn what_the_owner_adds_to_a_run_note_outlasts_the_outcome() {
    let model = filing_model();
    let (sandbox, note) = pending(&model);
    let run_note = sandbox.run_notes().remove(0);
    let annotated = sandbox
        .read(&run_note)
        .replacen("---\n", "---\nrating: 5\n", 1)
        + "\nI liked this one.\n";
    sandbox.write(&run_note, annotated).tick(&note, "Approve");
    pass(&sandbox);
    for kept in ["run_status: succeeded", "I liked this one.", ": 5\n"] {
        assert_has(&only_run_note(&sandbox), kept);
    }
}

#[test]
fn a_run_note_says_what_was_not_proposed_again() {
    let model = filing_model();
    let sandbox = Sandbox::new();
    sandbox.use_model(&model).write("Inbox/Idea.md", IDEA);
    sandbox.job("Tidy", "run-now: true", "Tidy up.");
    pass(&sandbox);
    pass(sandbox.tick(&sandbox.approval_note(), "Reject"));
    pass(sandbox.job("Tidy", "run-now: true", "Tidy up."));
    let note = sandbox.read(last_run(&sandbox)["note"].as_str().unwrap());
    assert_has(&note, "Left out: Edit Inbox/Idea.md");
}

#[test]
fn what_the_owner_wrote_in_a_rejected_note_goes_to_the_trash() {
    let model = filing_model();
    let (sandbox, note) = pending(&model);
    pass(sandbox.replace(&note, "[ ] Reject", "[x] Reject\nA thought of mine."));
    let trash = crate::support::files_below(&sandbox.vault().join(".trash"));
    let kept = trash.into_values().next().unwrap();
    assert_has(str::from_utf8(&kept).unwrap(), "A thought of mine.");
}

#[test]
fn a_late_approval_keeps_the_owners_newer_value_of_a_property() {
    for (edited, expected) in [
        ("status: mine\nother: 1", "status: mine\nother: 1"),
        ("status: open\nother: 2", "status: done\nother: 2"),
        ("status: done\nother: 1", "status: done\nother: 1"),
    ] {
        let note = |properties: &str| format!("---\n{properties}\n---\n");
        let sandbox = Sandbox::new();
        sandbox.write("A.md", note("status: open\nother: 1"));
        sandbox.ok(&[
            "tool",
            "properties",
            r#"{"path": "A.md", "set": {"status": "done"}}"#,
        ]);
        pass(
            sandbox
                .write("A.md", note(edited))
                .tick(&sandbox.approval_note(), "Approve"),
        );
        assert_eq!(sandbox.read("A.md"), note(expected));
        assert_eq!(
            only_run_note(&sandbox).contains("could not be applied"),
            edited.contains("mine")
        );
    }
}

#[test]
fn a_newer_answer_for_the_same_place_withdraws_the_one_that_waits() {
    let sandbox = Sandbox::new();
    sandbox.write("Home.md", "## A\nMine.\n\n## B\nMine too.\n");
    let answer = |heading: &str, text: &str| {
        let keys = format!("model: none\noutput: \"Home#{heading}\"");
        sandbox.job("Fill", &keys, text).ok(&["run", "Fill"]);
        sandbox.approval_notes().len()
    };
    let waiting = [
        ("A", "Monday"),
        ("A", "Monday"),
        ("B", "Other"),
        ("A", "Tuesday"),
    ]
    .map(|(heading, text)| answer(heading, text));
    assert_eq!(waiting, [1, 1, 2, 2]);
    assert_eq!(sandbox.json(&["runs"])[3]["status"], "replaced");

    for note in sandbox.approval_notes() {
        sandbox.tick(&note, "Approve");
    }
    pass(&sandbox);
    assert_eq!(sandbox.read("Home.md"), "## A\nTuesday\n\n## B\nOther\n");
}
