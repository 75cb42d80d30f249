//! What the ordinary tools do to keep a move of text whole, and what they say of its side effects.

use super::{approve, run, undo_last, vault};
use crate::support::assert_has;

const SHORT: &str = "Monday.\n\n- [ ] Water the beans\n- [ ] Call the plumber\n";
const ADD: &str =
    r#"{{ edit(path="B", new="- [ ] Water the beans (from Monday)\n- [ ] Call the plumber") }}"#;
const REMOVE: &str =
    r#"{{ edit(path="A", old="- [ ] Water the beans\n- [ ] Call the plumber\n", new="") }}"#;

#[test]
fn tasks_moved_by_two_edits_are_one_change() {
    for body in [[ADD, REMOVE], [REMOVE, ADD]] {
        let sandbox = vault(&[("A.md", SHORT), ("B.md", "B\n")]);
        let before = sandbox.owner_files();
        let report = run(&sandbox, "vault", &body.concat());
        assert_eq!(report["changes"].as_array().unwrap().len(), 1);
        assert_eq!(sandbox.owner_files(), before);
        approve(&sandbox);
        assert_eq!(sandbox.read("A.md"), "Monday.\n\n");
        assert_has(&sandbox.read("B.md"), "plumber");
        undo_last(&sandbox);
        assert_eq!(sandbox.owner_files(), before);
    }
}

#[test]
fn a_conflict_in_one_half_stops_both_and_an_unrelated_change_goes_ahead() {
    let sandbox = vault(&[("A.md", SHORT), ("B.md", "B\n")]);
    run(
        &sandbox,
        "vault",
        &[ADD, r#"{{ create(path="C", content="Other") }}"#, REMOVE].concat(),
    );
    assert!(sandbox.exists("C.md"));
    let before = sandbox
        .replace("A.md", "[ ] Water", "[x] Water")
        .owner_files();
    approve(&sandbox);
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn a_move_between_the_halves_goes_and_is_undone_with_them() {
    let sandbox = vault(&[("A.md", SHORT), ("B.md", "B\n"), ("L.md", "[[B]]\n")]);
    let before = sandbox.owner_files();
    run(
        &sandbox,
        "vault",
        &[ADD, r#"{{ move(from="B", to="C") }}"#, REMOVE].concat(),
    );
    assert_eq!(sandbox.owner_files(), before);
    approve(&sandbox);
    assert_has(&sandbox.read("C.md"), "plumber");
    undo_last(&sandbox);
    assert_eq!(sandbox.owner_files(), before);
}

#[test]
fn an_approval_names_the_links_that_an_edit_or_a_delete_breaks() {
    let sandbox = vault(&[
        ("A.md", "## Keep\n\n## Go\ntext\n"),
        ("B.md", "b"),
        ("L.md", "[[A#Go]]"),
        ("M.md", "[[A#Keep]] [[B]]"),
    ]);
    run(
        &sandbox,
        "ask",
        r###"{{ edit(path="A", old="## Go\n", new="") }}{{ delete(path="B") }}"###,
    );
    let note = sandbox.read(&sandbox.approval_note());
    assert_has(&note, "breaks links to a heading or block of it, in L.md.");
    assert_has(&note, "Links to it are left in M.md.");
}

#[test]
fn a_renamed_destination_folder_is_said() {
    for call in [
        r#"move(from="A", to="Archive/")"#,
        r#"create(path="Archive/N")"#,
        r#"extract(path="A", line=1, to="Archive/N")"#,
    ] {
        let sandbox = vault(&[("A.md", "a\n"), ("Archive/Old.md", "old\n")]);
        sandbox.ok(&["run", "--due"]);
        std::fs::rename(
            sandbox.vault().join("Archive"),
            sandbox.vault().join("Attic"),
        )
        .unwrap();
        run(&sandbox, "vault", &format!("{{{{ {call} }}}}"));
        assert_has(
            &sandbox.read(&sandbox.run_notes()[0]),
            "Archive is now called Attic",
        );
    }
}
