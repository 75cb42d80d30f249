//! One thing goes wrong, and the work around it is kept.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering::SeqCst};

use jiff::Timestamp;
use serde_json::json;
use vaultrun::vault::Clock;

use super::{FINE, dismiss, due, minutes, statuses, tick_property};
use crate::support::{Response, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks};

fn look_at(sandbox: &Sandbox, now: Timestamp) {
    sandbox.due_by(Clock::new(move || now)).unwrap();
}

#[test]
fn a_revision_that_fails_is_tried_again_with_its_comment() {
    for source in [
        "for-each: Inbox",
        "gather: Inbox",
        "schedule: 2099-01-01T00:00:00Z",
    ] {
        let is_mute = Arc::new(AtomicBool::new(false));
        let model = ScriptedModel::new({
            let is_mute = is_mute.clone();
            move |chat| match chat.turn() {
                _ if is_mute.load(SeqCst) => Turn::say(""),
                0 => Turn::call("edit", json!({"path": "Log.md", "new": "a long line"})),
                _ => Turn::say("Done."),
            }
        });
        let sandbox = Sandbox::new();
        sandbox
            .use_model(&model)
            .write("Log.md", "# Log\n")
            .write("Inbox/A.md", "a");
        sandbox
            .job(
                "Log",
                &format!("{source}\nallowed-tools: [edit]"),
                "Log it.",
            )
            .ok(&["run", "Log"]);
        sandbox.replace(
            &sandbox.approval_note(),
            "- [ ] Revise:",
            "- [x] Revise: in French",
        );
        is_mute.store(true, SeqCst);
        sandbox.run(&["run", "--due"]).exits(1);

        is_mute.store(false, SeqCst);
        look_at(&sandbox, Timestamp::now() + minutes(5));
        assert_eq!(
            statuses(&sandbox),
            ["replaced", "failed", "waiting"],
            "{source}"
        );
        assert_has(&model.chats().last().unwrap().prompt(), "in French");
    }
}

#[test]
fn a_clock_that_was_far_ahead_costs_no_real_slot_and_what_ran_early_is_named() {
    let sandbox = Sandbox::new();
    sandbox
        .job("Daily", "model: none\nschedule: every day at 7", "ran")
        .job("Once", "model: none\nschedule: 2031-06-01T09:00:00Z", "ran");
    for time in [
        "2031-03-01T06:00Z",
        "2031-03-01T07:00Z",
        "2032-03-01T12:00Z",
        "2031-03-02T07:00Z",
    ] {
        look_at(&sandbox, time.parse().unwrap());
    }
    assert_eq!(
        sandbox
            .json(&["runs", "--job", "Daily"])
            .as_array()
            .unwrap()
            .len(),
        3
    );
    assert_has(&sandbox.status(), "Once]]: its next slot has run early");
}

#[test]
fn a_job_follows_the_good_answers_of_a_pass_in_which_one_note_failed() {
    let sandbox = Sandbox::new();
    due(sandbox
        .job(
            "First",
            "model: none\nfor-each: Inbox",
            "{{ note.properties.key }}",
        )
        .job(
            "Second",
            "model: none\nafter: First\noutput: Out",
            "{{ input }}",
        ));
    sandbox
        .write("Inbox/A.md", "---\nkey: good\n---\na")
        .write("Inbox/B.md", "b");
    sandbox.run(&["run", "--due"]).exits(1);
    assert_has(&sandbox.read("Out.md"), "good");
    assert_has(&sandbox.status(), "`| default");
}

#[test]
fn jobs_whose_folder_is_renamed_are_a_problem() {
    let sandbox = Sandbox::new();
    due(sandbox.job("Daily", "model: none\nschedule: every day at 7", "ran"));
    let folder = sandbox.vault().join("Automation");
    fs::rename(folder.join("Jobs"), folder.join("My jobs")).unwrap();
    due(&sandbox);
    assert_has(
        &sandbox.status(),
        "My jobs/Daily|Daily]]: this job no longer runs",
    );
    assert_lacks(&sandbox.status(), FINE);
}

#[test]
fn an_undo_that_leaves_a_change_in_place_says_so() {
    let sandbox = Sandbox::new();
    let body = "{{ edit(path='A.md', new='added') }}{{ edit(path='B.md', new='added') }}";
    sandbox.write("A.md", "a\n").write("B.md", "b\n");
    sandbox
        .job("Add", "model: none\npermission: vault", body)
        .ok(&["run", "Add"]);
    let note = &sandbox.run_notes()[0];
    tick_property(
        sandbox.replace("B.md", "added", "added, then reworded"),
        note,
        "run_undo",
    );
    due(&sandbox);
    assert_eq!(sandbox.read("A.md"), "a\n");
    assert_has(
        &sandbox.read(note),
        "**Add could not be undone in full.** Still in place: 1 change.",
    );
    assert_has(
        &sandbox.status(),
        "a change by Add (Edit B.md) was not undone",
    );
    dismiss(&sandbox);
    due(&sandbox);
    assert_has(&sandbox.status(), FINE);
}

#[test]
fn a_day_that_failed_is_still_named_after_the_next_has_succeeded() {
    let sandbox = Sandbox::new();
    sandbox.job(
        "Daily",
        "model: none\nschedule: every day at 7",
        "{{ read(path='A.md') }}",
    );
    let look = |time| look_at(&sandbox, format!("2031-03-{time}Z").parse().unwrap());
    ["01T06:00", "01T07:00", "01T07:05", "01T07:30"]
        .into_iter()
        .for_each(look);
    sandbox.write("A.md", "a");
    look("02T07:00");
    assert_eq!(
        statuses(&sandbox),
        ["failed", "failed", "failed", "succeeded"]
    );
    assert_has(&sandbox.status(), "failed, and was not made up");
    dismiss(&sandbox);
    look("02T08:00");
    assert_lacks(&sandbox.status(), "was not made up");
}

#[test]
fn dismissing_does_not_hide_how_a_parked_run_fails_later() {
    let sandbox = Sandbox::new();
    let status = Arc::new(AtomicU16::new(504));
    let given = status.clone();
    let model = ScriptedModel::new(move |_| {
        let status = given.load(SeqCst);
        let error = json!({"error": {"message": "not today"}});
        Turn::Respond(Response::json(status, error).header("retry-after", "600"))
    });
    sandbox
        .use_model(&model)
        .job("Broken", "model: none", "{{ read(path='Nowhere.md') }}")
        .job("Ask", "allowed-tools: []", "Why?");
    for job in ["Broken", "Ask"] {
        sandbox.run(&["run", job]);
    }
    sandbox.run(&["run", "--due"]);
    dismiss(&sandbox);
    sandbox.run(&["run", "--due"]);

    status.store(400, SeqCst);
    sandbox.due_in_days(1);
    assert_has(&sandbox.status(), "not today");
    assert_lacks(&sandbox.status(), FINE);
}
