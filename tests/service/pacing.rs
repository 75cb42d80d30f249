//! How soon a job starts, how much it takes on, and what shows meanwhile.

use std::sync::{Arc, Mutex};

use jiff::{SignedDuration, Timestamp};
use vaultrun::vault::Clock;

use super::vault_with_model;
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
        scope.spawn(|| sandbox.due_by(Clock::new(Timestamp::now)).unwrap());
        wait_until("the run to show", || {
            sandbox.status().contains("## Running\n- Slow, since ")
        });
        assert_has(&sandbox.status(), ": 0% of 2 notes");
        drop(closed);
    });
    assert_lacks(&sandbox.status(), "Running");
}
