//! The vault's edges: symlinks, hidden paths, sync debris and names that travel.

use std::fs;
use std::os::unix::fs::symlink;

use vaultrun::changes::{ChangeOutcome, DraftError};
use vaultrun::vault::{VaultError, VaultPath, check_name, is_debris};

use super::rig::{Rig, append, path};
use crate::support::files_below;

#[test]
fn no_path_names_anything_outside_or_hidden() {
    for text in [
        "../A.md",
        "A/../../B.md",
        "/etc/A.md",
        ".obsidian/app.json",
        "A/.git/x",
        "A\\B.md",
        "A\0.md",
        "",
    ] {
        assert!(VaultPath::parse(text).is_err(), "{text:?}");
    }
}

#[test]
fn symlinks_are_neither_listed_nor_followed() {
    let rig = Rig::with(&[("Real/A.md", "a")]);
    symlink(rig.vault().join("Real"), rig.vault().join("Linked")).unwrap();
    symlink(rig.config(), rig.vault().join("Config.md")).unwrap();
    assert_eq!(rig.draft().view().files(), [path("Real/A.md")]);
    for at in ["Linked/A.md", "Config.md"] {
        assert!(
            matches!(rig.files.read(&path(at)), Err(VaultError::Symlink(_))),
            "{at}"
        );
        assert!(rig.files.write_own(&path(at), "b").is_err());
        assert!(rig.draft().create(&path(at), "b").is_err());
    }
    let mut draft = rig.draft();
    assert!(draft.create(&path("linked/New.md"), "b").is_err());
    assert!(
        draft
            .move_to(&path("Real/A.md"), &path("Linked/Deep/B.md"))
            .is_err()
    );
    assert_eq!(rig.read("Real/A.md"), "a");
}

#[test]
fn a_folder_that_becomes_a_symlink_before_approval_is_not_written_through() {
    let rig = Rig::with(&[("Inbox/A.md", "a\n"), ("B.md", "b"), ("C.md", "c")]);
    let plan = rig.plan(|draft| {
        draft
            .edit(&path("Inbox/A.md"), append("x"))
            .and(draft.create(&path("Inbox/New.md"), "n"))
    });
    let outside = rig.root().join("outside");
    fs::rename(rig.vault().join("Inbox"), &outside).unwrap();
    symlink(&outside, rig.vault().join("Inbox")).unwrap();
    let before = files_below(&outside);
    assert!(
        rig.approve(&plan)
            .outcomes
            .iter()
            .all(|outcome| matches!(outcome, ChangeOutcome::Conflict(_)))
    );
    assert_eq!(files_below(&outside), before);
}

#[test]
fn sync_debris_is_not_part_of_the_vault() {
    let debris = [
        "N (Conflicted copy Pixel 202601021530).md",
        "N (Conflicted copy).md",
        "N.sync-conflict-20260102-153000-ABCDEFG.md",
        "N (Sam's conflicted copy 2026-01-02).md",
        "N (conflicted copy 2026-01-02 153000).md",
        "N (Case Conflict).md",
        "N (Unicode Encoding Conflict (1)).md",
        "N_NAS_Jan-03-0901-2013_CaseConflict_1.md",
        "N (SFConflict phone 2027-01-01-10-10-10).md",
        "N_conflict-20270101-101010.md",
        "N (case clash from 2027-01-01 101010).md",
        "N (In Konflikt stehende Kopie von Jo 2027-01-01).md",
        "N (# Edit conflict 2027-01-01 a1b2c3C #).md",
        "N (conflict #1_on_2027-01-01).md",
        "N (conflict 2027-01-01-10-10-10).md",
        "N [Conflict 2].md",
        "N 2 (conflicted).md",
        "N.Conflict.md",
        "N.md.conflict1",
        "N.conflict2.md",
        "N.md..path1",
        "N.dup.md",
        "N-DESKTOP-4F7K2QX.md",
        "N-nas-safeBackup-0001.md",
        "N.md.!sync",
        "~syncthing~N.md.tmp",
        "._N.md",
        "N.md~",
        "N.md.part",
        "@eaDir/N.md",
        "#recycle/N.md",
    ];
    let notes = [
        "Conflict resolution.md",
        "Essay (conflict of interest).md",
        "Feelings (conflicted).md",
        "Law (case conflict in tort).md",
        "Meeting (conflict 2027-01-01).md",
        "My_Team_Conflict.md",
        "N 2.md",
        "N-DESKTOP-setup.md",
        "team.conflict.md",
        "war_conflict-notes.md",
    ];
    let rig = Rig::with(
        &debris
            .iter()
            .chain(&notes)
            .map(|name| (*name, "text"))
            .collect::<Vec<_>>(),
    );
    assert_eq!(rig.draft().view().files(), notes.map(path));
    assert!(notes.iter().all(|name| !is_debris(name)));
}

#[test]
fn new_names_suit_every_device() {
    let long = format!("{}.md", "é".repeat(120));
    for name in [
        "a:b.md", "why?.md", "a|b.md", "C#.md", "[a].md", "a%%b.md", "con.md", "LPT1", "a.", "a ",
        &long, "a.tmp",
    ] {
        assert!(check_name(name).is_err(), "{name}");
    }
    for name in [
        "Console.md",
        "COM10.md",
        "100% done.md",
        "日记.md",
        "a.b.md",
    ] {
        assert_eq!(check_name(name), Ok(()));
    }
}

#[test]
fn new_names_are_unique_ignoring_case_and_unicode_form() {
    let rig = Rig::with(&[
        ("Cafe\u{301}/Re\u{301}sume\u{301}.md", "a"),
        ("Odd: name/Why?.md", "b"),
    ]);
    let mut draft = rig.draft();
    assert!(matches!(
        draft.create(&path("CAF\u{c9}/r\u{e9}sum\u{e9}.md"), "x"),
        Err(DraftError::Exists(_))
    ));
    let created = draft.create(&path("caf\u{e9}/Ne\u{301}.md"), "x").unwrap();
    assert_eq!(created.path, path("Cafe\u{301}/N\u{e9}.md"));
    assert!(matches!(
        draft.create(&path("Caf\u{e9}/n\u{c9}.md"), "x"),
        Err(DraftError::Exists(_))
    ));
    // Names that the owner chose are not ours to refuse.
    draft.create(&path("Odd: name/Fine.md"), "x").unwrap();
    draft
        .move_to(&path("Odd: name/Why?.md"), &path("Why?.md"))
        .unwrap();
}

#[test]
fn a_name_taken_in_another_case_since_the_draft_is_a_conflict() {
    let rig = Rig::with(&[("A.md", "a")]);
    let plan = rig.plan(|draft| draft.create(&path("Idea.md"), "ours"));
    rig.write("IDEA.md", "theirs");
    assert!(matches!(
        rig.approve(&plan).outcomes[..],
        [ChangeOutcome::Conflict(_)]
    ));
    assert_eq!(rig.list(""), ["A.md", "IDEA.md"]);
}

#[test]
fn an_identical_write_of_our_own_note_is_skipped() {
    let rig = Rig::with(&[]);
    let status = path("Automation/Status.md");
    assert!(rig.files.write_own(&status, "same").unwrap());
    let before = rig.files.stat(&status).unwrap();
    assert!(!rig.files.write_own(&status, "same").unwrap());
    assert_eq!(rig.files.stat(&status).unwrap(), before);
}
