//! Undo gives every byte back, and spares whatever came later.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use vaultrun::changes::{JournalError, UndoOutcome};

use super::rig::{Rig, append, path, positions, properties, rewrite};
use crate::support::{assert_has, assert_lacks, files_below};

#[test]
fn random_plans_are_undone_to_the_byte_after_a_restart() {
    const NAMES: [&str; 10] = [
        "A.md",
        "B.md",
        "a.md",
        "In/A.md",
        "In/C.md",
        "In/Deep/D.md",
        "New/Er/E.md",
        "In",
        "New",
        "In/Pic.png",
    ];
    for seed in 0..40 {
        let rig = Rig::with(&[
            (
                "A.md",
                "\u{feff}---\r\nup: '[[B]]' # why\r\n---\r\n[[C]] ![[Pic.png]] [[E]]",
            ),
            ("B.md", "[d](In/Deep/D.md) [[A]]\n"),
            ("In/C.md", "[[../B|b]]\n"),
            ("In/Deep/D.md", ""),
        ]);
        rig.write("In/Pic.png", b"\x89PNG\xff");
        let before = rig.everything();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut draft = rig.draft();
        for step in 0..20 {
            let [one, other] = [(); 2].map(|()| path(NAMES[random.usize(..NAMES.len())]));
            let _ = match random.u8(..8) {
                0 => draft.create(&one, format!("new {step} [[A]]")),
                1 => draft.edit(&one, append("[[B]]")),
                2 => draft.edit(&one, properties(json!({"add_tags": [format!("t{step}")]}))),
                3 => draft.delete(&one),
                _ => draft.move_to(&one, &other),
            };
        }
        let plan = draft.plan();
        let story: Vec<_> = plan
            .changes
            .iter()
            .map(|change| change.describe())
            .collect();
        let view = draft.view();
        let drafted: Vec<_> = view
            .files()
            .iter()
            .map(|file| (file.to_string(), view.bytes(file).unwrap()))
            .collect();
        let applied = rig.approve(&plan);
        assert_eq!(
            Vec::from_iter(rig.owner_files()),
            drafted,
            "seed {seed}: {story:#?} {applied:?}"
        );
        let rig = rig.restarted();
        let undone = rig
            .journal
            .undo_some(applied.id, &positions(&applied))
            .unwrap();
        assert_eq!(
            rig.everything(),
            before,
            "seed {seed}: {story:#?} {undone:?}"
        );
    }
}

#[test]
fn later_edits_stay() {
    let rig = Rig::with(&[("A.md", "mine\n"), ("B.md", "body\n"), ("C.md", "old\n")]);
    let applied = rig.change(|draft| {
        draft.edit(&path("A.md"), append("ours"))?;
        draft.edit(&path("B.md"), properties(json!({"add_tags": ["ours"]})))?;
        draft.edit(&path("C.md"), rewrite("new\n"))?;
        draft.create(&path("D.md"), "ours\n")
    });
    rig.write("A.md", rig.read("A.md") + "later\n");
    rig.write(
        "B.md",
        "---\ntags:\n  - ours\n  - later\nrating: 5\n---\nbody\n",
    );
    rig.write("C.md", "new, improved\n")
        .write("D.md", "ours\nlater\n");
    let outcomes = rig
        .journal
        .undo_some(applied.id, &positions(&applied))
        .unwrap()
        .outcomes;
    assert!(
        matches!(
            outcomes[..],
            [
                (0, UndoOutcome::Undone),
                (1, UndoOutcome::Undone),
                (2, UndoOutcome::Kept(_)),
                (3, UndoOutcome::Kept(_))
            ]
        ),
        "{outcomes:?}"
    );
    assert_eq!(rig.read("A.md"), "mine\nlater\n");
    assert_eq!(
        rig.read("B.md"),
        "---\ntags:\n  - later\nrating: 5\n---\nbody\n"
    );
    assert_eq!(
        [rig.read("C.md"), rig.read("D.md")],
        ["new, improved\n", "ours\nlater\n"]
    );
}

#[test]
fn one_change_is_undone_alone_and_only_once() {
    let rig = Rig::with(&[("Inbox/A.md", "a\n")]);
    let before = rig.everything();
    let applied = rig.change(|draft| {
        draft.edit(&path("Inbox/A.md"), append("ours"))?;
        draft.move_to(&path("Inbox/A.md"), &path("Notes/B.md"))
    });
    rig.journal.undo_some(applied.id, &[0]).unwrap();
    assert_eq!(rig.read("Notes/B.md"), "a\n");
    let outcomes = rig
        .journal
        .undo_some(applied.id, &positions(&applied))
        .unwrap()
        .outcomes;
    assert_eq!(
        outcomes,
        [(0, UndoOutcome::AlreadyUndone), (1, UndoOutcome::Undone)]
    );
    assert_eq!(rig.everything(), before);
    assert!(matches!(
        rig.journal.undo_some(applied.id, &[2]),
        Err(JournalError::NoChange(2))
    ));
}

#[test]
fn links_written_since_a_move_follow_the_note_back() {
    let rig = Rig::with(&[("A.md", "a\n"), ("Index.md", "[[A]]\n")]);
    let applied = rig.change(|draft| draft.move_to(&path("A.md"), &path("B.md")));
    rig.write("Index.md", "[[B]] and more\n")
        .write("New.md", "[[B]]")
        .write("B.md", "a\nmore\n");
    rig.write("Automation/Runs/Run.md", "Moved to [[B]]");
    rig.journal
        .undo_some(applied.id, &positions(&applied))
        .unwrap();
    assert_eq!(
        [rig.read("A.md"), rig.read("Index.md"), rig.read("New.md")],
        ["a\nmore\n", "[[A]] and more\n", "[[A]]"]
    );
    assert_eq!(rig.read("Automation/Runs/Run.md"), "Moved to [[B]]");
}

#[test]
fn a_note_that_has_taken_the_old_name_is_not_overwritten() {
    let rig = Rig::with(&[("A.md", "a"), ("B.md", "b"), ("Z.md", "z")]);
    let applied = rig.change(|draft| {
        draft
            .move_to(&path("A.md"), &path("C.md"))
            .and(draft.delete(&path("B.md")))
    });
    rig.write("A.md", "new a").write("b.md", "new b");
    let before = rig.everything();
    for (_, outcome) in rig
        .journal
        .undo_some(applied.id, &positions(&applied))
        .unwrap()
        .outcomes
    {
        assert_has(&outcome.to_string(), "already exists");
    }
    assert_eq!(rig.everything(), before);
}

#[test]
fn a_permanently_deleted_attachment_comes_back_until_it_is_pruned() {
    let rig = Rig::with(&[
        ("A.md", "secret"),
        ("B.md", ""),
        (".obsidian/app.json", r#"{"trashOption":"none"}"#),
    ]);
    let film: Vec<u8> = (0..3_000_000).map(|index| (index % 251) as u8).collect();
    rig.write("Film.mp4", &film);
    let delete = || rig.change(|draft| draft.delete(&path("Film.mp4")));
    let applied = delete();
    assert_lacks(&format!("{:?}", rig.list("")), "Film");
    assert_eq!(
        rig.journal
            .prune(
                Timestamp::now() - SignedDuration::from_hours(1),
                &Default::default()
            )
            .unwrap(),
        0
    );
    rig.journal
        .undo_some(applied.id, &positions(&applied))
        .unwrap();
    assert!(fs::read(rig.vault().join("Film.mp4")).unwrap() == film);

    let applied = delete();
    assert_eq!(
        rig.journal
            .prune(Timestamp::MAX, &Default::default())
            .unwrap(),
        3
    );
    assert!(files_below(&rig.state().join("snapshots")).is_empty());
    assert!(matches!(
        rig.journal.undo_some(applied.id, &positions(&applied)),
        Err(JournalError::Pruned)
    ));
}

#[test]
fn a_link_follows_an_undone_move_past_a_namesake_made_since() {
    let rig = Rig::with(&[
        ("In/Idea.md", "idea"),
        ("Index.md", "[[Idea]]"),
        ("In/Near.md", "[[In/Idea]]"),
    ]);
    let moved = rig.change(|draft| draft.move_to(&path("In/Idea.md"), &path("Plan.md")));
    rig.write("Idea.md", "another");
    rig.journal.undo_some(moved.id, &positions(&moved)).unwrap();
    assert_eq!(
        [rig.read("Index.md"), rig.read("In/Near.md")],
        ["[[In/Idea]]"; 2]
    );
}
