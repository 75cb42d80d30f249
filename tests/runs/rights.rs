//! A file that cannot be read or written is reported, and holds up nothing else.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use super::{IDEA, filing_model, inbox, only_run_note};
use crate::changes::rig::wrapped;
use crate::support::{Finished, Sandbox, assert_has};

fn set_mode(sandbox: &Sandbox, path: &str, mode: u32) {
    fs::set_permissions(sandbox.vault().join(path), Permissions::from_mode(mode)).unwrap();
}

/// In a namespace of its own, even root is held to the mode.
fn pass(sandbox: &Sandbox) {
    let command = sandbox.command(&["run", "--due"]);
    Finished::of(&mut wrapped(&["unshare", "-U"], &command)).exits(0);
}

#[test]
#[ignore = "needs user namespaces"]
fn changes_that_cannot_be_written_wait_in_a_note_that_says_why() {
    let model = filing_model();
    let sandbox = inbox(&model, "permission: vault");
    set_mode(sandbox.write("Notes/Other.md", "Text\n"), "Notes", 0o555);
    pass(&sandbox);
    assert!(sandbox.exists("Inbox/Idea.md"));
    assert_has(&sandbox.read(&sandbox.approval_note()), "Permission denied");

    set_mode(&sandbox, "Notes", 0o755);
    pass(sandbox.tick(&sandbox.approval_note(), "Approve"));
    assert_has(&sandbox.read("Notes/Idea.md"), "garden");
    assert_eq!(model.count(), 2);
}

#[test]
#[ignore = "needs user namespaces"]
fn an_undo_that_cannot_be_written_says_so_and_can_be_ticked_again() {
    let model = filing_model();
    let sandbox = inbox(&model, "permission: vault");
    pass(&sandbox);
    for mode in [0o555, 0o755] {
        set_mode(&sandbox, "Inbox", mode);
        pass(sandbox.replace(&sandbox.run_notes()[0], "run_undo: false", "run_undo: true"));
        assert_eq!(
            only_run_note(&sandbox).contains("Permission denied"),
            mode == 0o555
        );
    }
    assert_eq!(sandbox.read("Inbox/Idea.md"), IDEA);
}

#[test]
#[ignore = "needs user namespaces"]
fn unreadable_notes_of_our_own_are_replaced_or_named() {
    let model = filing_model();
    let sandbox = inbox(&model, "");
    pass(&sandbox);
    set_mode(&sandbox, &sandbox.approval_note(), 0);
    set_mode(&sandbox, &sandbox.run_notes()[0], 0);
    pass(&sandbox);
    assert_has(&sandbox.read(&sandbox.approval_note()), "Asking again");
    pass(sandbox.tick(&sandbox.approval_note(), "Approve"));
    assert!(sandbox.exists("Notes/Idea.md"));
    assert_has(&sandbox.status(), "cannot be read");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_folder_that_cannot_be_listed_is_named() {
    let sandbox = Sandbox::new();
    set_mode(sandbox.write("Locked/Note.md", "Text\n"), "Locked", 0);
    pass(&sandbox);
    assert_has(&sandbox.status(), "Locked cannot be read");
    set_mode(&sandbox, "Locked", 0o755);
    pass(&sandbox);
    assert!(!sandbox.status().contains("Locked"));
}

#[test]
#[ignore = "needs user namespaces"]
fn a_note_that_the_trash_refuses_is_kept_and_explained() {
    let sandbox = Sandbox::new();
    sandbox
        .configure("max-permission: full")
        .write("Old.md", "Text\n");
    sandbox.job(
        "Tidy",
        "model: none\npermission: full\nrun-now: true",
        "{{ delete(path='Old.md') }}",
    );
    set_mode(sandbox.write(".trash/Other.md", ""), ".trash", 0o555);
    pass(&sandbox);
    assert_has(
        &sandbox.status(),
        "is the deleted Old.md, which could not be moved to `.trash/`",
    );
    assert!(
        sandbox
            .owner_files()
            .keys()
            .any(|path| path.starts_with("Old (conflicted copy"))
    );
}
