//! The slot ledger, through the real binary.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::{NOTHING, daily, due, in_state, vault_with_model, was_down_for};
use crate::support::{Running, Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, wait_until};

#[test]
fn a_new_job_waits_and_missed_slots_collapse_as_catch_up_says() {
    let sandbox = Sandbox::new();
    for (name, catch_up) in [
        ("Always", "true"),
        ("Never", "false"),
        ("Narrow", "1h"),
        ("Wide", "3h"),
    ] {
        sandbox.job(
            name,
            &format!("model: none\n{}\ncatch-up: {catch_up}", daily(120)),
            "ran",
        );
    }
    assert_eq!(due(&sandbox), NOTHING);
    was_down_for(&sandbox, 24 * 30);
    assert_eq!(due(&sandbox), ["Always: ran", "Wide: ran"]);
    assert_eq!(due(&sandbox), NOTHING);
}

#[test]
fn a_slot_runs_once_however_many_processes_look() {
    let (sandbox, model) = vault_with_model();
    sandbox.job("Daily", &daily(120), "Say hello.");
    due(&sandbox);
    was_down_for(&sandbox, 24);
    let mut peers: Vec<_> = (0..4)
        .map(|_| Running::start(&mut sandbox.command(&["run", "--due"])))
        .collect();
    assert!(peers.iter_mut().all(|peer| peer.wait().success()));
    // As if the clock had been far ahead and was put right, and then the slot came round again.
    was_down_for(&sandbox, -24 * 365);
    assert_eq!(due(&sandbox), NOTHING);
    was_down_for(&sandbox, 24);
    assert_eq!(due(&sandbox), NOTHING);
    assert_eq!(model.count(), 1);
}

#[test]
fn a_clock_set_back_a_little_is_waited_for_and_one_that_was_years_ahead_is_not() {
    let sandbox = Sandbox::new();
    sandbox.job("Daily", &format!("model: none\n{}", daily(120)), "ran");
    due(&sandbox);
    was_down_for(&sandbox, -5);
    due(&sandbox);
    assert_has(&sandbox.status(), "the clock was set back");
    was_down_for(&sandbox, -24 * 3650);
    due(&sandbox);
    assert_has(&sandbox.status(), "Everything is fine");
    crate::support::assert_lacks(&sandbox.status(), "the clock was set back");
}

#[test]
fn a_new_schedule_or_switching_a_job_on_owes_nothing_to_the_past() {
    let sandbox = Sandbox::new();
    sandbox.job("Moved", &format!("model: none\n{}", daily(600)), "ran");
    sandbox.job(
        "Woken",
        &format!("model: none\nenabled: false\n{}", daily(120)),
        "ran",
    );
    sandbox.job("Reworded", &format!("model: none\n{}", daily(120)), "old");
    due(&sandbox);
    was_down_for(&sandbox, 5);
    sandbox.job("Moved", &format!("model: none\n{}", daily(120)), "ran");
    sandbox
        .replace("Automation/Jobs/Woken.md", "false", "true")
        .replace("Automation/Jobs/Reworded.md", "old", "new");
    assert_eq!(due(&sandbox), ["Reworded: new"]);
}

#[test]
fn a_slot_that_had_nothing_to_do_is_not_later_taken_for_a_missed_one() {
    let sandbox = Sandbox::new();
    sandbox.job(
        "Evening",
        &format!("model: none\nfor-each: Inbox\n{}", daily(120)),
        "ran",
    );
    due(&sandbox);
    was_down_for(&sandbox, 5);
    sandbox.write("Inbox/a.md", "written after the slot");
    assert_eq!(due(&sandbox), NOTHING);
}

#[test]
fn typing_on_past_a_slot_does_not_lose_it() {
    let sandbox = Sandbox::new();
    sandbox.job(
        "Evening",
        &format!("model: none\ngather: Journal\n{}", daily(120)),
        "ran",
    );
    due(sandbox.write("Journal/a.md", "begun before the slot"));
    in_state(
        &sandbox,
        "UPDATE service_notes SET due_since = due_since - 3 * 3600000",
    );
    was_down_for(&sandbox, 5);
    assert_eq!(
        due(sandbox.write("Journal/a.md", "finished after it")),
        ["Evening: ran"]
    );
    assert_eq!(
        due(sandbox.write("Journal/a.md", "for the next one")),
        NOTHING
    );
}

#[test]
fn status_says_when_catch_up_drops_a_slot_that_had_work() {
    let sandbox = Sandbox::new();
    let keys = format!("model: none\ncatch-up: false\n{}", daily(10));
    due(sandbox.job("Idle", &format!("{keys}\nfor-each: Inbox"), "x"));
    was_down_for(&sandbox, 1);
    due(&sandbox);
    assert_lacks(&sandbox.status(), "was missed");
    due(sandbox.job("Late", &keys, "x"));
    was_down_for(&sandbox, 1);
    assert_eq!(due(&sandbox), NOTHING);
    assert_has(&sandbox.status(), "was missed");
}

#[test]
fn jobs_make_up_missed_slots_one_at_a_time() {
    let (sandbox, model, most) = vault_that_counts_overlap();
    for name in ["A", "B", "C"] {
        sandbox.job(name, &daily(120), name);
    }
    due(&sandbox);
    was_down_for(&sandbox, 24 * 7);
    assert_eq!(
        (due(&sandbox).len(), model.count(), most.load(SeqCst)),
        (3, 3, 1)
    );
}

#[test]
fn runs_go_in_parallel_up_to_concurrency() {
    let (sandbox, model, most) = vault_that_counts_overlap();
    sandbox
        .configure("concurrency: 3")
        .job("A", "for-each: A", "x")
        .job("B", "for-each: B", "x");
    for number in 0..6 {
        sandbox
            .write(&format!("A/{number}.md"), format!("a{number}"))
            .write(&format!("B/{number}.md"), format!("b{number}"));
    }
    due(&sandbox);
    assert_eq!(model.count(), 12);
    assert!((2..=3).contains(&most.load(SeqCst)), "{most:?}");
}

#[test]
fn runs_of_two_jobs_on_one_note_take_turns() {
    let (sandbox, model, most) = vault_that_counts_overlap();
    sandbox
        .job("A", "for-each: Inbox", "x")
        .job("B", "for-each: Inbox", "y")
        .write("Inbox/a.md", "a");
    due(&sandbox);
    assert_eq!((model.count(), most.load(SeqCst)), (2, 1));
}

#[test]
fn a_command_waits_for_another_pass_on_its_note_and_sees_what_that_did() {
    let (sandbox, released) = (Sandbox::new(), Arc::new(AtomicUsize::new(0)));
    let gate = released.clone();
    let model = ScriptedModel::new(move |chat| {
        wait_until("the release", || gate.load(SeqCst) > 0);
        match chat.turn() {
            0 => Turn::call(
                "move",
                serde_json::json!({"from": "Inbox/a.md", "to": "Done/a.md"}),
            ),
            _ => Turn::say("Done."),
        }
    });
    sandbox.use_model(&model).write("Inbox/a.md", "a");
    sandbox.job("File", "for-each: Inbox\npermission: vault", "x");
    sandbox.job("Find", "model: none\noutput: Found.md", "{{ note.path }}");
    let mut first = Running::start(&mut sandbox.command(&["run", "File"]));
    wait_until("the first request", || model.count() == 1);
    let mut second = Running::start(&mut sandbox.command(&["run", "Find", "--note", "a"]));
    wait_until("the second to wait", || second.log().contains("waiting"));
    released.store(1, SeqCst);
    assert!(first.wait().success() && second.wait().success());
    assert_has(&sandbox.read("Found.md"), "Done/a.md");
}

#[test]
fn a_scheduled_run_that_fails_is_tried_three_times_with_pauses() {
    let sandbox = Sandbox::new();
    sandbox.job(
        "Daily",
        &format!("model: none\n{}", daily(120)),
        "{{ read(path='Missing.md') }}",
    );
    due(&sandbox);
    was_down_for(&sandbox, 5);
    for _ in 0..3 {
        sandbox.run(&["run", "--due"]).exits(1);
        assert_eq!(due(&sandbox), NOTHING);
        in_state(&sandbox, "UPDATE passes SET finished = finished - 3600000");
    }
    assert_eq!(due(&sandbox), NOTHING);
    assert_has(&sandbox.status(), "its last run failed");
}

/// With the most requests that the model has had in flight at once.
fn vault_that_counts_overlap() -> (Sandbox, ScriptedModel, Arc<AtomicUsize>) {
    let (sandbox, most, flying) = (
        Sandbox::new(),
        Arc::new(AtomicUsize::new(0)),
        AtomicUsize::new(0),
    );
    let seen = most.clone();
    let model = ScriptedModel::new(move |_| {
        seen.fetch_max(flying.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(300));
        flying.fetch_sub(1, SeqCst);
        Turn::say("Done.")
    });
    sandbox.use_model(&model);
    (sandbox, model, most)
}
