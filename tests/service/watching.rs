//! `watch` and `health`.

use super::vault_with_model;
use crate::support::{assert_has, wait_until};

#[test]
fn a_note_and_a_new_job_are_taken_up_and_a_broken_job_stops_nothing() {
    let (sandbox, model) = vault_with_model();
    sandbox.job("Broken", "permision: ask", "x");
    let mut watch = sandbox.watch();
    wait_until("the status", || sandbox.status().contains("permision"));
    sandbox
        .job("Read", "for-each: Inbox", "Read it.")
        .write("Inbox/a.md", "alpha");
    wait_until("the run", || sandbox.run_notes().len() == 1);
    assert_has(&model.chats()[0].prompt(), "alpha");
    sandbox.ok(&["health"]);
    assert_has(&sandbox.run(&["watch"]).exits(1).stderr, "already uses");
    assert!(watch.stop().success());
    assert_eq!(model.count(), 1);
    assert_has(
        &sandbox.run(&["health"]).exits(1).stdout,
        "no `vaultrun watch`",
    );
}
