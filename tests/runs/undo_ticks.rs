//! `run_undo` is read whatever else happens to its note.

use std::fs;

use super::{IDEA, filing_model, inbox, pass};

#[test]
fn a_tick_outlasts_an_update_of_its_note() {
    let model = filing_model();
    let sandbox = inbox(&model, "allow: edit(Inbox/**)");
    pass(&sandbox);
    sandbox.replace(&sandbox.run_notes()[0], "run_undo: false", "run_undo: true");
    pass(sandbox.tick(&sandbox.approval_note(), "Reject"));
    pass(&sandbox);
    assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);
}

#[test]
fn a_moved_run_note_keeps_its_undo() {
    let model = filing_model();
    let sandbox = inbox(&model, "permission: vault");
    pass(&sandbox);
    pass(&sandbox);
    let vault = sandbox.vault();
    fs::rename(vault.join(&sandbox.run_notes()[0]), vault.join("Kept.md")).unwrap();
    pass(&sandbox);
    pass(sandbox.replace("Kept.md", "run_undo: false", "run_undo: true"));
    assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);
    assert!(sandbox.run_notes().is_empty());
}
