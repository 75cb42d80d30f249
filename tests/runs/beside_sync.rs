//! Changes beside a sync tool, and in notes that cannot or should not be edited.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use jiff::SignedDuration;

use super::{only_run_note, pass};
use crate::support::{Sandbox, assert_has, assert_lacks};

const LOG: &str = "# Log\n\n- Dug the bed\n- Sowed the beans\n- Watered them\n";
const APPEND: &str = "{{ edit(path='Log', new='Added.') }}";

fn run(sandbox: &Sandbox, permission: &str, body: &str) {
    let properties = format!("model: none\npermission: {permission}");
    sandbox.job("Job", &properties, body).ok(&["run", "Job"]);
}

fn approve(sandbox: &Sandbox) {
    sandbox.tick(&sandbox.approval_note(), "Approve");
    pass(sandbox);
}

#[test]
fn an_approved_change_waits_for_the_text_that_sync_took() {
    for torn in ["", "\0\0\0\0", &LOG[..7], &LOG[..LOG.len() - 6]] {
        let sandbox = Sandbox::new();
        run(sandbox.write("Log.md", LOG), "ask", APPEND);
        approve(sandbox.write("Log.md", torn));
        pass(&sandbox);
        assert_eq!(sandbox.read("Log.md"), torn);
        assert_has(&sandbox.status(), "Log.md has been emptied or cut short");
        assert_has(&only_run_note(&sandbox), "emptied or cut short");

        pass(sandbox.write("Log.md", LOG));
        assert_eq!(sandbox.read("Log.md"), format!("{LOG}\nAdded.\n"));
        assert_lacks(&sandbox.status(), "emptied");
    }
}

#[test]
fn an_allowed_change_waits_too_but_not_for_a_note_that_never_had_text() {
    let sandbox = Sandbox::new();
    pass(sandbox.write("Log.md", LOG).write("New.md", ""));
    pass(sandbox.write("Log.md", ""));
    run(&sandbox, "vault", APPEND);
    run(&sandbox, "vault", &APPEND.replace("Log", "New"));
    assert_eq!(
        [sandbox.read("Log.md"), sandbox.read("New.md")],
        ["", "Added.\n"]
    );
    pass(sandbox.write("Log.md", LOG));
    assert_eq!(sandbox.read("Log.md"), format!("{LOG}\nAdded.\n"));
}

#[test]
fn a_note_that_stays_empty_becomes_a_question() {
    let sandbox = Sandbox::new();
    run(sandbox.write("Log.md", LOG), "ask", APPEND);
    approve(sandbox.write("Log.md", ""));
    sandbox.due_in(SignedDuration::from_mins(59));
    assert!(sandbox.approval_notes().is_empty());
    sandbox.due_in(SignedDuration::from_mins(61));
    assert_has(&sandbox.read(&sandbox.approval_note()), "has been emptied");
    approve(&sandbox);
    assert_eq!(sandbox.read("Log.md"), "Added.\n");
}

#[test]
fn a_note_that_a_job_has_emptied_does_not_wait() {
    let sandbox = Sandbox::new();
    run(
        sandbox.write("Log.md", "One\n"),
        "vault",
        "{{ edit(path='Log', old='One\\n', new='') }}",
    );
    run(&sandbox, "vault", APPEND);
    assert_eq!(sandbox.read("Log.md"), "Added.\n");
}

#[test]
fn a_note_that_the_owner_has_shortened_does_not_wait() {
    let sandbox = Sandbox::new();
    run(sandbox.write("Log.md", LOG), "ask", APPEND);
    approve(sandbox.write("Log.md", "All done"));
    assert_eq!(sandbox.read("Log.md"), "All done\nAdded.");
}

#[test]
fn a_read_only_note_waits_for_approval_at_every_level() {
    for (body, changed) in [
        (APPEND, "Log.md"),
        ("{{ move(from='Log', to='Old/Log') }}", "Old/Log.md"),
        ("{{ move(from='Beans', to='Peas') }}", "Log.md"),
    ] {
        let sandbox = Sandbox::new();
        sandbox
            .write("Log.md", "[[Beans]]\n")
            .write("Beans.md", "Tall\n");
        std::fs::set_permissions(
            sandbox.vault().join("Log.md"),
            Permissions::from_mode(0o444),
        )
        .unwrap();
        let before = sandbox.owner_files();
        run(&sandbox, "vault", body);
        assert_eq!(sandbox.owner_files(), before);
        assert_has(&sandbox.read(&sandbox.approval_note()), "read-only");
        approve(&sandbox);
        assert_ne!(sandbox.owner_files(), before);
        assert!(
            sandbox
                .vault()
                .join(changed)
                .metadata()
                .unwrap()
                .permissions()
                .readonly()
        );
    }
}

#[test]
fn a_move_repairs_what_it_safely_can_and_names_the_rest() {
    let sandbox = Sandbox::new();
    let utf16: Vec<u8> = "\u{feff}[[Café]]\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    sandbox
        .configure("private: [Journal/**]")
        .write("Café.md", "Text\n")
        .write(
            "Invalid.md",
            "---\nup: \"[[Café]]\"\nmood: [open\n---\nBody\n",
        )
        .write("Latin.md", b"See [[Caf\xe9]]\n")
        .write("Wide.md", utf16)
        .write("Unrelated.md", b"Caf\xe9 [[Other]]\n")
        .write("Journal/Secret.md", b"[[Caf\xe9]]\n")
        .write(
            "Large.md",
            "filler\n".repeat(1_600_000) + "[a](Caf%C3%A9.md)\n",
        )
        .job("Digest", "model: none", "![[Café]]");
    run(&sandbox, "ask", "{{ move(from='Café', to='Bar') }}");
    let asked = sandbox.read(&sandbox.approval_note());
    approve(&sandbox);
    for note in [asked, only_run_note(&sandbox)] {
        for named in [
            "Latin.md (not UTF-8",
            "Wide.md (not UTF-8",
            "Large.md (too large",
            "Jobs/Digest.md",
            "a private note",
        ] {
            assert_has(&note, named);
        }
        assert_lacks(&note, "Unrelated");
        assert_lacks(&note, "Secret");
    }
    assert_eq!(
        sandbox.read("Invalid.md"),
        "---\nup: \"[[Bar]]\"\nmood: [open\n---\nBody\n"
    );
}

#[test]
fn a_tick_survives_a_rename_but_not_a_link_turned_to_another_note() {
    for is_renamed in [true, false] {
        let sandbox = Sandbox::new();
        run(sandbox.write("Log.md", LOG), "ask", APPEND);
        if is_renamed {
            sandbox.remove("Log.md");
        }
        sandbox
            .write("Diary.md", LOG)
            .replace(&sandbox.approval_note(), "[[Log]]", "[[Diary]]");
        approve(&sandbox);
        assert_eq!(sandbox.read("Diary.md").contains("Added."), is_renamed);
        assert_eq!(sandbox.approval_notes().is_empty(), is_renamed);
        assert_lacks(&sandbox.try_read("Log.md").unwrap_or_default(), "Added.");
    }
}

#[test]
fn the_owners_text_in_the_status_and_the_cost_report_stays_and_lets_them_rest() {
    let model = super::filing_model();
    let sandbox = super::inbox(&model, "permission: ask");
    pass(&sandbox);
    let mine = "\nMine.\n\n---\n\nMine.\n";
    let notes = [
        "Automation/Status.md",
        &sandbox.list("Automation/Reports")[0],
        &sandbox.run_notes()[0],
    ];
    for note in notes {
        sandbox.write(
            note,
            sandbox
                .read(note)
                .replacen("---\n", "---\nupdated: 2027-01-02\n", 1)
                + mine,
        );
    }
    approve(&sandbox);
    pass(sandbox.write("Inbox/Idea.md", "Another idea entirely.\n"));
    for note in notes {
        assert!(sandbox.read(note).ends_with(mine), "{note}");
        assert_has(&sandbox.read(note), "updated: 2027-01-02\n");
    }
    assert_has(&sandbox.read(notes[2]), "Applied");
    pass(&sandbox);
    let status = sandbox
        .replace(notes[0], "2027-01-02\n", "2027-01-03\n")
        .status();
    pass(&sandbox);
    pass(&sandbox);
    assert_eq!(sandbox.status(), status);
}

#[test]
fn a_gated_job_is_still_free_under_the_linters_title() {
    let model = super::filing_model();
    let sandbox = Sandbox::new();
    let body = "# Nightly Check\n\n{% if false %}Go.{% endif %}";
    sandbox
        .use_model(&model)
        .job("Nightly check", "permission: vault", body)
        .ok(&["run", "Nightly check"]);
    assert_eq!(model.count(), 0);
}
