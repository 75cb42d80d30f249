//! A job that is edited while it has work under way.

use super::{NOTHING, due, vault_with_model};
use crate::support::{Sandbox, ScriptedModel, assert_has};

/// Thirty notes in `Inbox` and three in `Inbox/Now`, about which the job has asked.
fn asked() -> (Sandbox, ScriptedModel) {
    let (sandbox, model) = vault_with_model();
    sandbox.job("Tag", "for-each: Inbox", "Tag it.");
    for number in 0..33 {
        let folder = if number < 30 { "Inbox" } else { "Inbox/Now" };
        sandbox.write(&format!("{folder}/{number}.md"), format!("note {number}"));
    }
    assert_eq!(due(&sandbox), NOTHING);
    (sandbox, model)
}

/// All of them are released, and wait at a cap that has since been raised.
fn released() -> (Sandbox, ScriptedModel) {
    let (sandbox, model) = asked();
    sandbox
        .configure("budget: {day: 0.00001}")
        .tick(&sandbox.approval_note(), "All");
    sandbox.run(&["run", "--due"]);
    assert_eq!(model.count(), 0);
    sandbox.configure("budget: {day: 2}");
    (sandbox, model)
}

#[test]
fn narrowing_it_withdraws_its_backlog_question() {
    let (sandbox, model) = asked();
    due(sandbox.job("Tag", "for-each: Inbox/Now", "Tag it."));
    assert_eq!((model.count(), sandbox.approval_notes().len()), (3, 0));
}

#[test]
fn narrowing_it_ends_the_runs_on_other_notes_and_widening_it_asks_again() {
    let (sandbox, model) = released();
    due(sandbox.job("Tag", "for-each: Inbox/Now", "Tag it."));
    assert_eq!(model.count(), 3);
    assert_has(&sandbox.read(&sandbox.run_notes()[0]), "no longer selects");
    assert_eq!(
        due(sandbox.job("Tag", "for-each: Inbox", "Tag it.")),
        NOTHING
    );
    assert_has(&sandbox.read(&sandbox.approval_note()), "30 notes");
}

#[test]
fn ticking_dry_run_holds_what_is_left_of_a_real_pass() {
    let (sandbox, model) = released();
    due(sandbox.job("Tag", "for-each: Inbox\ndry-run: true", "Tag it."));
    sandbox.ok(&["run", "Tag"]);
    assert_eq!(model.count(), 0);
    assert_has(&sandbox.status(), "once `dry-run` is unticked");
    due(sandbox.job("Tag", "for-each: Inbox", "Tag it."));
    assert_eq!(model.count(), 33);
}
