//! How soon a job starts, how much it takes on, and what shows meanwhile.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use jiff::SignedDuration;

use super::{due, vault_with_model};
use crate::support::{Sandbox, ScriptedModel, Turn, assert_has, assert_lacks, wait_until};

#[test]
fn a_run_now_tick_does_not_wait_for_settle() {
    let (sandbox, model) = vault_with_model();
    sandbox
        .configure("settle: 1h")
        .job("Brief", "run-now: true", "Go.");
    sandbox.due_in(SignedDuration::from_secs(4));
    assert_eq!(model.count(), 1);
}

#[test]
fn a_long_run_shows_in_the_status_until_it_ends() {
    let gate = Arc::new(Mutex::new(()));
    let (closed, passage) = (gate.lock().unwrap(), gate.clone());
    let model = ScriptedModel::new(move |_| {
        drop(passage.lock());
        Turn::say("Done.")
    });
    let sandbox = Sandbox::new();
    sandbox
        .use_model(&model)
        .write("Inbox/A.md", "a")
        .write("Inbox/B.md", "b");
    sandbox.job("Slow", "for-each: Inbox", "Go.");
    std::thread::scope(|scope| {
        scope.spawn(|| sandbox.due_in_days(0));
        wait_until("the run to show", || {
            sandbox.status().contains("## Running\n- Slow, since ")
        });
        assert_has(&sandbox.status(), ": 0% of 2 notes");
        drop(closed);
    });
    assert_lacks(&sandbox.status(), "Running");
}

fn five_notes(keys: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for name in ["A", "B", "C", "D", "E"] {
        sandbox.write(&format!("Inbox/{name}.md"), name);
    }
    sandbox.job(
        "List",
        &format!("for-each: Inbox\nmodel: none\n{keys}"),
        "{{ note.body }}",
    );
    sandbox
}

#[test]
fn a_slot_takes_its_limit_and_the_rest_stay_due() {
    for (trigger, expected) in [
        ("changed", ["AB", "CD", "E", ""]),
        ("always", ["AB", "CD", "AE", "BC"]),
    ] {
        let sandbox = five_notes(&format!(
            "limit: 2\nconcurrency: 1\nschedule: every day at 07:00\ntrigger: {trigger}"
        ));
        sandbox.configure("backlog: 3").due_in_days(0);
        let taken = [1, 2, 3, 4].map(|day| {
            let passes = sandbox.due_in_days(day).passes;
            let mut names: Vec<_> = passes
                .iter()
                .flat_map(|pass| pass.answer.split_whitespace())
                .collect();
            names.sort();
            names.concat()
        });
        assert_eq!(taken[..2], expected[..2]);
        assert_eq!(taken.each_ref().map(String::len), expected.map(str::len));
        assert_has(&taken[2], "E");
    }
}

#[test]
fn a_job_that_runs_at_once_goes_on_in_further_passes_but_still_asks_about_a_backlog() {
    assert_eq!(
        due(&five_notes("limit: 2")),
        ["List: A B", "List: C D", "List: E"]
    );

    let sandbox = five_notes("limit: 2");
    assert!(due(sandbox.configure("backlog: 3")).is_empty());
    assert_has(&sandbox.read(&sandbox.approval_note()), "5 notes");
    assert_eq!(due(sandbox.tick(&sandbox.approval_note(), "All")).len(), 3);
}

#[test]
fn a_job_can_lower_the_concurrency_and_not_raise_it() {
    for (config, job, most) in [(4, 1, 1), (2, 9, 2)] {
        let counts = Arc::new([0, 0].map(AtomicUsize::new));
        let seen = counts.clone();
        let model = ScriptedModel::new(move |_| {
            let [now, peak] = &*seen;
            peak.fetch_max(now.fetch_add(1, Ordering::SeqCst) + 1, Ordering::SeqCst);
            std::thread::sleep(std::time::Duration::from_millis(100));
            now.fetch_sub(1, Ordering::SeqCst);
            Turn::say("Done.")
        });
        let sandbox = five_notes("");
        sandbox
            .use_model(&model)
            .configure(&format!("concurrency: {config}"));
        due(sandbox.job(
            "List",
            &format!("for-each: Inbox\nconcurrency: {job}"),
            "Go.",
        ));
        assert_eq!(model.count(), 5);
        assert!(counts[1].load(Ordering::SeqCst) <= most);
    }
}
